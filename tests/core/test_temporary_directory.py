import subprocess
import sys

from pyimos.core.temporary_directory import NAME_PREFIX, TemporaryDirectory

OWNER_SCRIPT = """
import sys
from pathlib import Path
from pyimos.core.temporary_directory import TemporaryDirectory
with TemporaryDirectory(Path(sys.argv[1])) as path:
    print(path, flush=True)
    input()
"""


def test_only_directory_of_dead_owner_is_reclaimed(tmp_path):
    foreign_directory = tmp_path / f"{NAME_PREFIX}foreign"
    (foreign_directory / "content").mkdir(parents=True)
    command = [sys.executable, "-c", OWNER_SCRIPT, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as owner:
        owner.stdout.readline()
        with TemporaryDirectory(tmp_path), TemporaryDirectory(tmp_path):
            assert len(list(tmp_path.iterdir())) == 4
        owner.kill()
        owner.wait()
    assert len(list(tmp_path.iterdir())) == 2
    TemporaryDirectory(tmp_path).close()
    assert list(tmp_path.iterdir()) == [foreign_directory]
