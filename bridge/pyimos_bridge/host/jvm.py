"""The Java virtual machine of this process. JPype can start only one."""

import os
import threading
from pathlib import Path
from typing import NamedTuple

import jpype
import pynetlogo

from pyimos.core.files import PathLike
from pyimos.core.temporary_directory import get_shared_temporary_directory
from pyimos_bridge.errors import NetLogoError
from pyimos_bridge.installation.discovery import Installation, find_netlogo
from pyimos_bridge.installation.jar import write_jar
from pyimos_bridge.installation.java import find_java
from pyimos_bridge.operating_system import build_locale_environment


class Jvm(NamedTuple):
    netlogo: Installation
    extensions_directory: Path  # a temporary copy of the extension, so none need be installed
    owner_pid: int


_running_jvm: Jvm | None = None
_startup_lock = threading.Lock()


def ensure_jvm(requested_netlogo: PathLike | Installation | None) -> Jvm:
    """Start the JVM with NetLogo's classes, or check that the running JVM is usable."""
    global _running_jvm
    with _startup_lock:
        if _running_jvm is None:
            _running_jvm = _start_jvm(find_netlogo(requested_netlogo))
    if _running_jvm.owner_pid != os.getpid():
        raise NetLogoError(
            "This process was forked from one that runs a JVM, and a JVM is unusable after a fork. "
            'Start workers with multiprocessing.get_context("spawn").'
        )
    if requested_netlogo is not None and find_netlogo(requested_netlogo) != _running_jvm.netlogo:
        raise NetLogoError(
            f"This process already hosts {_running_jvm.netlogo}, and cannot start a second JVM. "
            f"Use another process for netlogo={requested_netlogo}."
        )
    return _running_jvm


def _start_jvm(netlogo: Installation) -> Jvm:
    if jpype.isJVMStarted():
        raise NetLogoError(
            "A JVM is already running in this process without the pyimos classes. Create a "
            "pyimos_bridge.NetLogo before any other code starts JPype or pynetlogo."
        )
    java = find_java(netlogo, in_process=True)
    extensions_directory = get_shared_temporary_directory() / "extensions"
    extensions_directory.mkdir(exist_ok=True)
    # Classes on the class path take precedence over those of an outdated installed imos.jar.
    class_path = [
        write_jar(extensions_directory, netlogo.api_version),
        netlogo.jar,
        *sorted(set(netlogo.jar.parent.glob("*.jar")) - {netlogo.jar}),
        Path(pynetlogo.__file__).parent / "java" / "netlogolink.jar",
    ]
    os.environ.update(build_locale_environment())
    try:
        jpype.startJVM(
            *netlogo.java_options,
            "-Djava.awt.headless=true",
            "-Xrs",  # leave signals to Python; JPype's SIGTERM handler crashes the process
            "-XX:+ExplicitGCInvokesConcurrent",  # JPype requests collections, which would pause
            "-Xss16m",  # learners run on NetLogo's threads, and Python expects a larger stack
            jvmpath=str(java.library),
            classpath=list(map(str, class_path)),
            interrupt=False,
        )
    except (OSError, RuntimeError) as error:
        raise NetLogoError(
            f"{java} failed to start: {error}. Run `pyimos doctor` to find the cause."
        ) from error
    return Jvm(netlogo, extensions_directory, os.getpid())
