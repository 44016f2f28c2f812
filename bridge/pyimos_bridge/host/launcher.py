"""Starting NetLogo as a subprocess, with this Python for the learners."""

import contextlib
import json
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pyimos.core.operating_system import CTRL_C_ISOLATION_OPTIONS
from pyimos_bridge import operating_system
from pyimos_bridge.errors import NetLogoError, NetLogoNotFound
from pyimos_bridge.host.model_files import require_supported_format
from pyimos_bridge.installation.discovery import OFFLINE_JAVA_OPTIONS, Installation
from pyimos_bridge.installation.installer import ensure_installed
from pyimos_bridge.installation.jar import EXPERIMENT_CLASS
from pyimos_bridge.installation.java import JavaRuntime, find_java
from pyimos_bridge.operating_system import format_java_path

JAVA_OPTIONS_VARIABLE = "JAVA_TOOL_OPTIONS"
# `Experiment.java` reads these two.
EXPERIMENT_VARIABLE = "PYIMOS_EXPERIMENT"
EXPERIMENT_ARGUMENT = "--imos-experiment"


class ExperimentRequest(NamedTuple):
    """The input of `Experiment.java`."""

    model: Path
    name: str
    table: Path
    thread_count: int
    update_plots: bool


def find_starter(netlogo: Installation, *, gui: bool) -> JavaRuntime | Path:
    """Return the Java, or the native launcher of an official installation, that starts `netlogo`.

    The launcher sets the GUI's platform options, and before NetLogo 7.0.4 it is the only program
    that can start the bundled Java.
    """
    launcher = netlogo.console_launcher
    if launcher is None:
        return find_java(netlogo, in_process=False)
    if not gui:
        with contextlib.suppress(NetLogoNotFound):
            return find_java(netlogo, in_process=False, search_system=False)
    return launcher


def require_display() -> None:
    if not operating_system.has_display():
        raise NetLogoError(
            "There is no display for the NetLogo GUI (DISPLAY is not set). "
            "Use `pyimos netlogo experiment` to run a model headless."
        )


def launch_gui(netlogo: Installation, model: Path) -> subprocess.Popen[str]:
    """Install the extension if necessary, and open `model`.

    It takes no `OFFLINE_JAVA_OPTIONS`, which would disable Install in the Extension Manager.
    """
    require_supported_format(model, netlogo)
    ensure_installed(netlogo, model)
    if netlogo.release >= (7, 1):
        ensure_installed(netlogo)  # its BehaviorSpace opens a copy, with no imos/ beside it
    options = operating_system.list_user_home_options()
    arguments = ["--open", format_java_path(model)]
    starter = find_starter(netlogo, gui=True)
    if isinstance(starter, Path):
        return _start_process([starter, *arguments], _build_options_environment(options))
    options += [*netlogo.launch_options, "-classpath", format_java_path(netlogo.jar)]
    return _start_process([starter.executable, *options, "org.nlogo.app.App", *arguments], {})


def launch_experiment(
    netlogo: Installation, request: ExperimentRequest, environment: Mapping[str, str]
) -> subprocess.Popen[str]:
    """Install the extension if necessary, and start `Experiment.java` with `request`.

    The process reports errors on its stderr. It exits on `stop_experiment`, or when this one does.
    """
    require_supported_format(request.model, netlogo)
    jar_path = ensure_installed(netlogo, request.model)
    jar = format_java_path(jar_path)
    # ASCII JSON reaches Java unchanged in every locale and code page, unlike arguments.
    request_json = json.dumps([*request, os.getpid()], separators=(",", ":"), default=os.fspath)
    environment = {**environment, EXPERIMENT_VARIABLE: request_json}
    options = ["-Dstderr.encoding=UTF-8", *operating_system.list_user_home_options()]
    starter = find_starter(netlogo, gui=False)
    command: list[object]
    if isinstance(starter, Path):
        if not operating_system.can_load_java_agent(jar_path):
            raise NetLogoError(
                f"The launcher of NetLogo {netlogo.version} cannot load {jar_path}, which has a "
                "character outside Windows' code page. Install NetLogo 7.0.4 or later, or install "
                "Java 17 and set JAVA_HOME to its directory."
            )
        # The launcher's main class is fixed, but an agent runs before it.
        options += [*OFFLINE_JAVA_OPTIONS, f"-javaagent:{jar}"]
        environment |= _build_options_environment(options)
        command = [starter, "--headless", EXPERIMENT_ARGUMENT]
    else:
        class_path = f"{format_java_path(netlogo.jar)}{os.pathsep}{jar}"
        options += [*netlogo.java_options, "-classpath", class_path]
        command = [starter.executable, *options, EXPERIMENT_CLASS]
    pipes = dict.fromkeys(("stdin", "stderr"), subprocess.PIPE)
    return _start_process(command, environment, **pipes, **CTRL_C_ISOLATION_OPTIONS)


def stop_experiment(process: subprocess.Popen[str]) -> None:
    """Make NetLogo exit once its Python processes have written their traces.

    On Windows, `process.terminate` would not wait for them.
    """
    assert process.stdin
    with contextlib.suppress(OSError), process.stdin:  # it may have exited
        process.stdin.write("\n")


def _build_options_environment(java_options: Sequence[str]) -> dict[str, str]:
    """Return the variable that passes `java_options` through the native launcher."""
    # Java has no escape character here, but concatenates adjacent quoted strings.
    quoted_options = ('"' + option.replace('"', '"\'"\'"') + '"' for option in java_options)
    value = " ".join([os.environ.get(JAVA_OPTIONS_VARIABLE, ""), *quoted_options]).strip()
    return {JAVA_OPTIONS_VARIABLE: value} if value else {}


def _start_process(
    command: Sequence[object], extra_environment: Mapping[str, str], **popen_options: Any
) -> subprocess.Popen[str]:
    environment = {**os.environ, **operating_system.build_locale_environment(), **extra_environment}
    environment["PYIMOS_PYTHON"] = environment.get("PYIMOS_PYTHON") or sys.executable
    return subprocess.Popen(
        list(map(str, command)),
        env=environment,
        encoding="utf-8",
        errors="replace",
        **popen_options,
    )
