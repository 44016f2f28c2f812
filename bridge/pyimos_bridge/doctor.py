"""The checks of `pyimos doctor`: NetLogo, Java, the extension and its Python interpreter."""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pyimos.core.temporary_directory import TemporaryDirectory
from pyimos.version import __version__
from pyimos_bridge.errors import NetLogoNotFound, UnsupportedNetLogo
from pyimos_bridge.host.launcher import find_starter
from pyimos_bridge.installation.discovery import (
    Installation,
    list_installations,
    require_supported_version,
)
from pyimos_bridge.installation.installer import (
    find_active_jar,
    is_jar_up_to_date,
    is_user_jar,
    list_jar_search_paths,
)
from pyimos_bridge.installation.jar import compute_protocol_version, read_jar_metadata
from pyimos_bridge.installation.java import find_java
from pyimos_bridge.operating_system import get_python_architecture

INSTALL_HINT = "Run `pyimos netlogo install`."
PROBE_TIMEOUT_SECONDS = 120
# Only the public `__version__` is at the same path in every release.
PROTOCOL_PROBE_SCRIPT = f"""
import pyimos
if pyimos.__version__ == {__version__!r}:
    from pyimos_bridge.installation.jar import compute_protocol_version
    print(compute_protocol_version())
"""
HOSTING_PROBE_SCRIPT = """
import sys, pyimos_bridge
try:
    with pyimos_bridge.NetLogo("template", netlogo=sys.argv[1], record=False) as model:
        model.command("setup repeat 10 [ go ]")
except pyimos_bridge.NetLogoError as error:
    sys.exit(str(error))
"""


class Diagnostic(NamedTuple):
    passed: bool
    message: str  # for a failed check, ends with the remedy
    indent_level: int = 1


def run_diagnostics() -> Iterator[Diagnostic]:
    python = f"Python {sys.version.split()[0]} ({get_python_architecture()}) at {sys.executable}"
    yield Diagnostic(True, f"pyimos {__version__} on {python}", indent_level=0)
    try:
        installations = list_installations()
    except NetLogoNotFound as error:
        yield Diagnostic(False, str(error), indent_level=0)
        return
    for netlogo in installations:
        try:
            require_supported_version(netlogo)
        except UnsupportedNetLogo as error:
            yield Diagnostic(False, str(error), indent_level=0)
            continue
        suffix = " (the default)" if netlogo is installations[0] else ""
        yield Diagnostic(True, f"{netlogo}{suffix}", indent_level=0)
        yield _check_hosting(netlogo)
        yield _check_launcher(netlogo)
        yield from _check_extension(netlogo)


def _check_hosting(netlogo: Installation) -> Diagnostic:
    try:
        java = find_java(netlogo, in_process=True)
    except NetLogoNotFound as error:
        return Diagnostic(False, f"Python cannot host it. {error}")
    # Use a subprocess, since an incompatible JVM can crash the process that loads it.
    succeeded, output = _run_probe([sys.executable, "-c", HOSTING_PROBE_SCRIPT, str(netlogo.home)])
    if succeeded:
        return Diagnostic(True, f"Python ran a model in it, on {java}")
    return Diagnostic(
        False,
        f"Python could not run a model in it on {java}: {output}. Reinstall NetLogo, or set "
        "JAVA_HOME to another Java.",
    )


def _check_launcher(netlogo: Installation) -> Diagnostic:
    try:
        gui_starter, starter = (find_starter(netlogo, gui=gui) for gui in (True, False))
    except NetLogoNotFound as error:
        return Diagnostic(False, f"`open` and `experiment` cannot start it. {error}")
    if gui_starter == starter:
        return Diagnostic(True, f"`open` and `experiment` start it with {starter}")
    return Diagnostic(True, f"`open` starts it with {gui_starter}, and `experiment` with {starter}")


def _check_extension(netlogo: Installation) -> Iterator[Diagnostic]:
    jar = find_active_jar(netlogo)
    if jar is None:
        search_paths = " or ".join(map(str, list_jar_search_paths(netlogo)))
        yield Diagnostic(False, f"The extension is not at {search_paths}. {INSTALL_HINT}")
        return
    hint = INSTALL_HINT if is_user_jar(jar, netlogo) else f"Remove it, and then: {INSTALL_HINT}"
    metadata = read_jar_metadata(jar)
    if metadata is None:
        yield Diagnostic(False, f"{jar} is corrupt, or is a third-party imos extension. {hint}")
    elif not is_jar_up_to_date(jar, netlogo):
        yield Diagnostic(False, f"The extension at {jar} is from another version. {hint}")
    else:
        yield Diagnostic(True, f"The extension is at {jar}")
        yield _check_interpreter(metadata["python"], hint)


def _check_interpreter(recorded_python: str, hint: str) -> Diagnostic:
    python = os.environ.get("PYIMOS_PYTHON") or recorded_python
    if python != recorded_python:
        hint = "Set PYIMOS_PYTHON to a Python that has this version of pyimos, or unset it."
    subject = f"The extension's Python, {python},"
    succeeded, output = _run_probe([python, "-P", "-c", PROTOCOL_PROBE_SCRIPT])
    if not succeeded:
        return Diagnostic(False, f"{subject} failed to run: {output}. {hint}")
    if output != compute_protocol_version():
        return Diagnostic(False, f"{subject} has another version of pyimos. {hint}")
    suffix = "" if Path(python) == Path(sys.executable) else ", which is not this interpreter"
    return Diagnostic(True, f"It starts the Python at {python}{suffix}")


def _run_probe(command: list[str]) -> tuple[bool, str]:
    """Return whether `command` succeeded, and its last line of output without a final period."""
    try:
        # A JVM that crashes writes a log to its working directory.
        with TemporaryDirectory() as directory:
            result = subprocess.run(
                command,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                env={**os.environ, "PYTHONIOENCODING": "utf-8"},
                timeout=PROBE_TIMEOUT_SECONDS,
                cwd=directory,
            )
    except OSError as error:
        return False, str(error.strerror)
    except subprocess.TimeoutExpired:
        return False, f"timed out after {PROBE_TIMEOUT_SECONDS} seconds"
    lines = (result.stderr if result.returncode else result.stdout).strip().splitlines()
    last_line = lines[-1] if lines else f"exit code {result.returncode}"
    return not result.returncode, last_line.rstrip(".")
