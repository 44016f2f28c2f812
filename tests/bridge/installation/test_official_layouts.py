"""Each official installer's layout on each system, searched with JPype's real finder.

Only the system is simulated: its name, its standard directories, its registry and `java_home`.
"""

import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
from jpype import _jvmfinder

from pyimos_bridge import NetLogoNotFound, find_netlogo, operating_system
from pyimos_bridge.host import launcher
from pyimos_bridge.installation.discovery import OFFLINE_JAVA_OPTIONS
from pyimos_bridge.installation.java import find_java
from tests.support.bridge_commands import invoke_cli, write_experiment_model
from tests.support.installation_layouts import (
    LIBRARY_PATHS,
    create_fake_java,
    create_file,
    create_official_netlogo,
)

# Python's architecture, and the other one for which NetLogo has an installer.
ARCHITECTURES = {
    "linux": ("x86_64", "x86"),
    "darwin": ("arm64", "x86_64"),
    "win32": ("x86_64", "x86"),
}
VERSIONS = ["6.4.0", "7.0.0", "7.0.4", "7.1.0"]


class SimulatedSystem:
    def __init__(self, name, root, monkeypatch):
        self.name, self.root = name, root
        self.architecture, self.other_architecture = ARCHITECTURES[name]
        self.registered_java_home = None
        for variable in ("NETLOGO_HOME", "JAVA_HOME", "JAVA_TOOL_OPTIONS"):
            monkeypatch.delenv(variable, raising=False)
        monkeypatch.setenv("PATH", str(root / "usr/bin"))
        monkeypatch.setenv("DISPLAY", ":0")
        for module in (operating_system, _jvmfinder):
            monkeypatch.setattr(module, "sys", SimpleNamespace(platform=name))
        monkeypatch.setattr(operating_system, "list_search_directories", lambda: [root])
        monkeypatch.setattr("platform.machine", lambda: self.architecture)
        monkeypatch.setattr("platform.mac_ver", lambda: ("14.6.1", ("", "", ""), "arm64"))
        monkeypatch.setattr(
            operating_system, "sysconfig", SimpleNamespace(get_platform=lambda: "win-amd64")
        )
        monkeypatch.setattr(_jvmfinder.LinuxJVMFinder, "_java", str(root / "usr/bin/java"))
        for finder in (_jvmfinder.LinuxJVMFinder, _jvmfinder.DarwinJVMFinder):
            monkeypatch.setattr(finder, "_locations", [str(root / "jvm")])
        monkeypatch.setattr(subprocess, "check_output", self._run_java_home)
        registry = SimpleNamespace(
            HKEY_LOCAL_MACHINE=None,
            OpenKey=self._open_registry_key,
            QueryValueEx=lambda key, name: [str(key / LIBRARY_PATHS["win32"])],
            CloseKey=lambda key: None,
        )
        monkeypatch.setitem(sys.modules, "winreg", registry)
        if name == "darwin":
            create_file(root / "usr/bin/java")  # every Mac has this stub

    def install_jdk(self, version="21.0.4", directory="jvm/jdk"):
        home = create_fake_java(self.root / directory, version, self.name, self.architecture)
        self.registered_java_home = home
        return home

    def install_netlogo(self, version, *, is_native=True):
        architecture = self.architecture if is_native else self.other_architecture
        return create_official_netlogo(self.root, version, self.name, architecture)

    def _run_java_home(self, command):
        assert command == ["/usr/libexec/java_home"]
        if self.registered_java_home is None:
            raise subprocess.CalledProcessError(1, command)
        return os.fsencode(self.registered_java_home) + b"\n"

    def _open_registry_key(self, parent, name):
        if self.registered_java_home is None:
            raise FileNotFoundError(name)
        return self.registered_java_home


@pytest.fixture(params=ARCHITECTURES)
def system(request, home, monkeypatch):
    return SimulatedSystem(request.param, home.resolve(), monkeypatch)


@pytest.mark.parametrize("has_jdk", [False, True], ids=["no JDK", "JDK"])
@pytest.mark.parametrize("version", VERSIONS)
def test_official_installation_runs_on_its_own_java(version, has_jdk, system):
    home, java_home, native_launcher = system.install_netlogo(version)
    if has_jdk:
        system.install_jdk()
    netlogo = find_netlogo()
    assert (netlogo.home, netlogo.version) == (home, version)
    java = find_java(netlogo, in_process=True)
    assert java.home == java_home
    assert launcher.find_starter(netlogo, gui=True) == native_launcher
    expected_starter = java if version >= "7.0.4" else native_launcher
    assert launcher.find_starter(netlogo, gui=False) == expected_starter


@pytest.mark.parametrize("version", VERSIONS)
def test_hosting_other_architecture_needs_jdk_and_says_so(version, system):
    system.install_netlogo(version, is_native=False)
    netlogo = find_netlogo()
    with pytest.raises(NetLogoNotFound) as error_info:
        find_java(netlogo, in_process=True)
    message = str(error_info.value)
    assert f"built for {system.other_architecture}, and this Python for" in message
    assert f"Install Java 17 or later for {system.architecture}, and set JAVA_HOME" in message
    output = invoke_cli("doctor").stdout
    assert message in output and "cannot start it" not in output
    jdk_home = system.install_jdk()
    assert find_java(netlogo, in_process=True).home == jdk_home


def test_jdk_that_is_too_old_is_named(system):
    system.install_netlogo("7.0.4", is_native=False)
    system.install_jdk("1.8.0_381")
    with pytest.raises(NetLogoNotFound, match=r"Java 8 in .*jdk.* is too old"):
        find_java(find_netlogo(), in_process=True)


@pytest.mark.parametrize("system", ["darwin"], indirect=True)
def test_jdk_that_only_java_home_program_knows_is_found(system):
    system.install_netlogo("6.4.0", is_native=False)
    jdk_home = system.install_jdk(directory="user/Library/Java/JavaVirtualMachines/jdk")
    assert find_java(find_netlogo(), in_process=True).home == jdk_home


def test_java_home_variable_takes_precedence_over_launcher_for_experiments(system, monkeypatch):
    system.install_netlogo("6.4.0")
    monkeypatch.setenv("JAVA_HOME", str(jdk_home := system.install_jdk()))
    assert launcher.find_starter(find_netlogo(), gui=False).home == jdk_home


@pytest.mark.parametrize("has_launcher", [True, False], ids=["official", "source build"])
@pytest.mark.parametrize("system", ["linux", "darwin"], indirect=True)
def test_open_leaves_extension_manager_enabled(has_launcher, system, monkeypatch):
    native_launcher = system.install_netlogo("7.0.4")[2]
    if not has_launcher:
        native_launcher.unlink()
    monkeypatch.setattr(subprocess, "Popen", lambda command, env, **options: (command, env))
    command, environment = launcher.launch_gui(find_netlogo(), write_experiment_model())
    assert (command[0] == str(native_launcher)) == has_launcher
    options = " ".join([*command, environment.get("JAVA_TOOL_OPTIONS", "")])
    assert "-Duser.home" in options
    assert not any(option in options for option in OFFLINE_JAVA_OPTIONS)


@pytest.mark.parametrize("system", ["linux"], indirect=True)
def test_open_in_7_1_installs_for_user_despite_jar_in_model_directory(system, monkeypatch):
    system.install_netlogo("7.1.0")
    model = write_experiment_model()
    monkeypatch.setattr("pyimos.learners.warm_up.compile_learners", lambda: None)
    invoke_cli("netlogo", "install", "--to", model.parent)
    monkeypatch.setattr(subprocess, "Popen", lambda command, **options: None)
    launcher.launch_gui(find_netlogo(), model)
    assert (system.root / ".netlogo/extensions/7.1/extensions/imos/imos.jar").exists()


@pytest.mark.parametrize(
    ("system", "expected_directory"),
    [
        ("linux", ".netlogo"),
        ("darwin", "Library/Application Support/NetLogo"),
        ("win32", "NetLogo"),  # in APPDATA
    ],
    indirect=["system"],
)
def test_user_extensions_directory_is_that_of_each_version(system, expected_directory):
    for version, name in zip(VERSIONS, ["6.4", "7.0", "7.0", "extensions/7.1"], strict=True):
        netlogo = find_netlogo(system.install_netlogo(version)[0])
        assert (
            netlogo.user_extensions.resolve()
            == system.root / expected_directory / name / "extensions"
        )
