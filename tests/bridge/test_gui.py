"""The models in NetLogo's window, on a virtual display."""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from pyimos_bridge.host.model_copies import copy_models, get_model_suffix
from pyimos_bridge.host.model_files import list_model_names
from pyimos_bridge.installation.discovery import OFFLINE_JAVA_OPTIONS
from pyimos_bridge.installation.installer import install_extension
from tests.support.paths import PROJECT_DIRECTORY

pytestmark = pytest.mark.skipif(
    not (shutil.which("Xvfb") and shutil.which("xdotool")), reason="Xvfb or xdotool is missing."
)


@pytest.fixture
def display(home, monkeypatch):
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", " ".join(OFFLINE_JAVA_OPTIONS))
    # Unless this is set, NetLogo 7 asks about analytics and sends the answer over the network.
    preferences = home / ".java/.userPrefs/org/nlogo/NetLogo/prefs.xml"
    preferences.parent.mkdir(parents=True)
    preferences.write_text(
        '<!DOCTYPE map SYSTEM "http://java.sun.com/dtd/preferences.dtd">'
        '<map MAP_XML_VERSION="1.0"><entry key="sendAnalytics" value="false"/></map>'
    )
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1280x900x24", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        monkeypatch.setenv("DISPLAY", f":{server.stdout.readline().strip()}")
        yield
        server.terminate()


@pytest.mark.parametrize("name", list_model_names())
def test_model_responds_to_mouse_in_gui(name, one_netlogo, display):
    if one_netlogo.release >= (7,):
        pytest.skip("The pointer is driven only through NetLogo 6's widgets.")
    install_extension(one_netlogo)
    copy_models(Path.cwd())
    driver = PROJECT_DIRECTORY / "tests" / "support" / "gui_driver.py"
    command = [sys.executable, driver, one_netlogo.home, Path(f"{name}.nlogo").resolve()]
    process = subprocess.run(command, capture_output=True, text=True, timeout=280)
    assert process.stdout, process.stderr
    observations = json.loads(process.stdout.splitlines()[-1])
    assert observations["dialogs on opening"] == observations["dialogs"] == []
    assert observations["ticks"] >= 10
    assert float(observations["learners"]) >= 1
    assert name == "template" or observations["click changed the view"]
    if "write trace" in observations["pressed"]:
        assert list(Path("traces").glob("*.parquet"))


def test_open_installs_extension_and_shows_copy_without_dialog(netlogo, display):
    command = ["-m", "pyimos", "netlogo", "open", "maze", "--netlogo", netlogo.home]
    with subprocess.Popen([sys.executable, *command]) as process:
        search = ["xdotool", "search", "--onlyvisible", "--name", "maze.*NetLogo"]
        deadline = time.monotonic() + 120
        try:
            while subprocess.run(search, capture_output=True).returncode:
                assert process.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.3)
        finally:
            for child in psutil.Process(process.pid).children():
                child.kill()
    assert Path("pyimos-models", f"maze{get_model_suffix(netlogo)}").exists()
    assert (netlogo.user_extensions / "imos" / "imos.jar").exists()
