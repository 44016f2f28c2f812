"""Finding NetLogo and Java in fake installation directories. Neither program is run."""

import sys
from pathlib import Path

import pytest

from pyimos_bridge import NetLogoNotFound, find_netlogo
from pyimos_bridge.installation.jar import read_jar_metadata, write_jar
from pyimos_bridge.installation.java import find_java
from tests.support.bridge_commands import invoke_cli
from tests.support.installation_layouts import create_fake_java, create_fake_netlogo
from tests.support.operating_system import requires_windows

ARCHITECTURE_GETTER = "pyimos_bridge.installation.java.get_python_architecture"


@pytest.fixture
def search_directory(home, monkeypatch):
    """An empty directory that is the only one searched, with an x86-64 Python."""
    monkeypatch.delenv("NETLOGO_HOME", raising=False)
    monkeypatch.delenv("JAVA_HOME", raising=False)
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr("pyimos.learners.warm_up.compile_learners", lambda: None)
    monkeypatch.setattr("pyimos_bridge.operating_system.list_search_directories", lambda: [home])
    monkeypatch.setattr(ARCHITECTURE_GETTER, lambda: "x86_64")
    return home


@pytest.mark.parametrize("arguments", [("run", "corridor", "--engine", "netlogo"), ("doctor",)])
def test_missing_netlogo_error_lists_search_directories_and_remedy(arguments, search_directory):
    result = invoke_cli(*arguments)
    assert result.exit_code == 1
    assert f"named NetLogo* in {search_directory}" in result.output
    assert "set NETLOGO_HOME" in result.output


def test_find_netlogo_prefers_newest_release_and_accepts_future_versions(
    search_directory, monkeypatch
):
    old_home = create_fake_netlogo(search_directory, "6.4.0")
    create_fake_netlogo(search_directory, "10.2.1", "10.2", "app")
    create_fake_netlogo(search_directory, "11.0.0-beta1", "11.0")
    assert find_netlogo().version == "10.2.1"
    assert find_netlogo("6").home == find_netlogo(old_home).home == old_home
    with pytest.raises(NetLogoNotFound, match=r"Found: NetLogo 10\.2\.1"):
        find_netlogo("1")
    invoke_cli("netlogo", "install")
    jars = sorted(search_directory.rglob("imos.jar"))
    assert [read_jar_metadata(jar)["api"] for jar in jars] == ["6.1", "10.2", "11.0"]
    monkeypatch.setenv("NETLOGO_HOME", str(old_home))
    assert find_netlogo().home == old_home


def test_find_java_prefers_bundled_runtime_to_java_home(search_directory, monkeypatch):
    netlogo = find_netlogo(create_fake_netlogo(search_directory, "7.0.4"))
    monkeypatch.setenv("JAVA_HOME", str(create_fake_java(search_directory / "jdk", "21.0.1")))
    assert find_java(netlogo, in_process=True).version == 21
    create_fake_java(netlogo.home / "lib" / "runtime", "17.0.2")
    assert find_java(netlogo, in_process=True).version == 17


@pytest.mark.parametrize("jar_directory", ["app", "Java"])
@pytest.mark.parametrize(
    "command",
    [
        "doctor",
        "netlogo install",
        "netlogo install --to here",
        "netlogo install --netlogo 6.2",
        "netlogo open maze",
        "netlogo experiment maze learners",
        "netlogo models copies",
        "run corridor --engine netlogo",
        "sweep sweep.toml",
    ],
)
def test_every_command_refuses_old_netlogo_with_same_message(
    command, jar_directory, search_directory, monkeypatch
):
    home = create_fake_netlogo(search_directory, "6.2.2", jar_directory=jar_directory)
    if command.startswith("sweep"):  # whose workers would search the real directories
        monkeypatch.setenv("NETLOGO_HOME", str(home))
    Path("sweep.toml").write_text('model = "maze"\nsteps = 1\nseeds = 1')
    result = invoke_cli(*command.split())
    assert result.exit_code == 1
    assert f"NetLogo 6.2.2 in {home} is too old. Install NetLogo 6.4 or later" in result.output
    assert not list(Path().rglob("imos.jar"))


def test_install_skips_old_netlogo_next_to_supported_prerelease(search_directory):
    old_home = create_fake_netlogo(search_directory, "6.3.0")
    create_fake_netlogo(search_directory, "7.1.0-alpha1", "7.1")
    assert find_netlogo().version == "7.1.0-alpha1"
    with pytest.raises(NetLogoNotFound, match="too old"):
        find_netlogo(old_home)
    assert "Skipped: NetLogo 6.3.0" in invoke_cli("netlogo", "install").stdout
    assert [read_jar_metadata(jar)["api"] for jar in search_directory.rglob("imos.jar")] == ["7.1"]


@requires_windows
def test_install_over_loaded_jar_says_to_close_netlogo_unless_it_is_current(search_directory):
    netlogo = find_netlogo(create_fake_netlogo(search_directory, "6.4.0"))
    for python, expected_exit_code in [("another", 1), (sys.executable, 0)]:
        with write_jar(netlogo.user_extensions, "6.1", python).open():
            result = invoke_cli("netlogo", "install")
        assert result.exit_code == expected_exit_code
        assert ("Close NetLogo" in result.stderr) == bool(expected_exit_code)
