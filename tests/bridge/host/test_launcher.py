"""A real NetLogo without a `java` program, started by a launcher that jpackage makes, as NetLogo's
own packaging does before 7.0.4."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import pyimos_bridge
from pyimos_bridge import NetLogoError, find_netlogo
from pyimos_bridge.host.launcher import find_starter
from pyimos_bridge.installation.java import find_java
from tests.support.bridge_commands import assert_traces_match_table, write_experiment_model
from tests.support.operating_system import IS_WINDOWS, list_descendants
from tests.support.sweeps import has_exited, kill_interpreter, wait_until

ORIGINAL_PATH = os.environ["PATH"]


@pytest.fixture(scope="module")
def packaged_netlogo(netlogo, tmp_path_factory):
    if netlogo.console_launcher and not find_java(netlogo, in_process=True).executable:
        return netlogo
    jpackage = shutil.which("jpackage")
    if jpackage is None or sys.platform == "darwin":
        pytest.skip("It needs a JDK's jpackage, on Linux or Windows.")
    directory = tmp_path_factory.mktemp("image")
    ignore_programs = shutil.ignore_patterns("java", "java.exe", "jmods", "src.zip")
    jdk_home = Path(jpackage).resolve().parents[1]
    shutil.copytree(
        jdk_home, directory / "runtime", ignore=ignore_programs, ignore_dangling_symlinks=True
    )
    command = [
        jpackage,
        "--type",
        "app-image",
        "--name",
        "NetLogo_Console",
        *["--win-console"] * IS_WINDOWS,
    ]
    command += ["--runtime-image", "runtime", "--input", netlogo.jar.parent]
    command += ["--main-jar", netlogo.jar.name, "--main-class", "org.nlogo.app.App"]
    subprocess.run(command, cwd=directory, check=True)
    home = directory / "NetLogo_Console"
    if not IS_WINDOWS:
        (home / "NetLogo_Console").symlink_to("bin/NetLogo_Console")
    return find_netlogo(home)


@pytest.fixture
def netlogo_without_java(packaged_netlogo, home, monkeypatch):
    user_home = home / "Zoë O'Hara"
    user_home.mkdir()
    for name in ("HOME", "APPDATA"):
        monkeypatch.setenv(name, str(user_home))
    monkeypatch.delenv("JAVA_HOME", raising=False)
    directories = [path for path in os.get_exec_path() if not shutil.which("java", path=path)]
    monkeypatch.setenv("PATH", os.pathsep.join(directories))
    assert find_starter(packaged_netlogo, gui=False) == packaged_netlogo.console_launcher
    return packaged_netlogo


def test_launcher_runs_experiment_and_reports_runtime_error(netlogo_without_java):
    model = write_experiment_model(runs=2, go='go if behaviorspace-run-number = 3 [ error "Łoś" ]')
    files = pyimos_bridge.run_experiment(
        model, "e", "Łódź", threads=1, netlogo=netlogo_without_java
    )
    assert_traces_match_table(*files, 2)
    model = write_experiment_model(go='error "Łoś"')
    with pytest.raises(NetLogoError, match="Run #1: Łoś"):
        pyimos_bridge.run_experiment(model, "e", netlogo=netlogo_without_java)


@pytest.mark.skipif(not IS_WINDOWS, reason="Only Windows has code pages.")
def test_user_name_outside_code_page_needs_java_program_and_error_says_so(
    netlogo_without_java, home, monkeypatch
):
    monkeypatch.setenv("APPDATA", str(home / "Łukasz 李"))
    model = write_experiment_model()
    with pytest.raises(NetLogoError, match=r"outside Windows' code page.*set JAVA_HOME"):
        pyimos_bridge.run_experiment(model, "e", netlogo=netlogo_without_java)
    if (java := shutil.which("java", path=ORIGINAL_PATH)) is None:
        pytest.skip("The remedy needs a JDK.")
    monkeypatch.setenv("JAVA_HOME", str(Path(java).parents[1]))
    files = pyimos_bridge.run_experiment(model, "e", netlogo=netlogo_without_java)
    assert_traces_match_table(*files, 1)


def test_netlogo_exits_when_python_is_killed(netlogo_without_java):
    model = write_experiment_model(runs=10**5, steps=500)
    arguments = ["netlogo", "experiment", model, "e", "--threads", "1", "--out", "out"]
    process = psutil.Popen(
        [sys.executable, "-m", "pyimos", *arguments, "--netlogo", netlogo_without_java.home]
    )
    wait_until(Path("out-partial/traces/run-00002.parquet").exists, 120)
    descendants = list_descendants(process)
    kill_interpreter(process)
    process.wait()
    wait_until(lambda: all(map(has_exited, descendants)))
