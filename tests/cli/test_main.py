import subprocess
import sys

import pytest

pytestmark = pytest.mark.usefixtures("home")


@pytest.mark.parametrize(
    "code",
    [
        "from pyimos.cli.main import main; main(['--help'], standalone_mode=False)",
        "from pyimos_bridge.server.session import Session; Session()",
    ],
)
def test_startup_imports_no_heavy_library(code):
    script = f"{code}; import sys; print(*sys.modules)"
    module_names = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    heavy_modules = {"numpy", "pandas", "pyarrow", "numba", "matplotlib", "cv2", "jpype", "scipy"}
    assert not heavy_modules.intersection(module_names)
