"""Everything in the core that differs between Linux, macOS and Windows."""

import errno
import io
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

FILE_IN_USE_TIMEOUT_SECONDS = 3.0
FILE_IN_USE_RETRY_SECONDS = 0.01
PR_SET_PDEATHSIG = 1
# Windows reserves these names for devices, with any suffix.
DEVICE_NAME_PATTERN = re.compile(r"(CON|PRN|AUX|NUL|(COM|LPT)[1-9¹²³])(\.|$)", re.IGNORECASE)

# `subprocess.Popen` options for a child that Ctrl-C in the terminal does not reach.
CTRL_C_ISOLATION_OPTIONS: dict[str, Any]
# What a write to a closed terminal or pipe raises.
DISCONNECTED_ERRNOS: tuple[int, ...]
if sys.platform == "win32":
    CTRL_C_ISOLATION_OPTIONS = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    DISCONNECTED_ERRNOS = (errno.EINVAL, errno.EPIPE)
else:
    CTRL_C_ISOLATION_OPTIONS = {"start_new_session": True}
    DISCONNECTED_ERRNOS = (errno.EIO, errno.EPIPE)


def is_file_in_use(error: BaseException | None) -> bool:
    """Return whether `error` is what Windows raises for a file that another program has open."""
    return sys.platform == "win32" and isinstance(error, PermissionError)


def retry_while_in_use(operation: Callable[..., T], *arguments: object) -> T:
    """Call `operation`, and repeat it for a few seconds while its file is in use.

    Windows cannot replace, rename or remove a file that a reader or a virus scanner has open, nor
    open one that is being replaced.
    """
    deadline = time.monotonic() + FILE_IN_USE_TIMEOUT_SECONDS
    while True:
        try:
            return operation(*arguments)
        except OSError as error:
            if not is_file_in_use(error) or time.monotonic() > deadline:
                raise
        time.sleep(FILE_IN_USE_RETRY_SECONDS)


def is_device_name(file_name: str) -> bool:
    return sys.platform == "win32" and bool(DEVICE_NAME_PATTERN.match(file_name))


def is_owned_by_user(path: Path) -> bool:
    if sys.platform == "win32":
        return True  # each user has a separate temporary directory
    return path.stat().st_uid == os.getuid()


def count_available_cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))  # a cluster's job may have only some of them
    return os.cpu_count() or 1


def request_kill_on_parent_exit() -> None:
    """Have Linux kill this process with its parent, even in a call that holds the GIL."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


def set_utf8_output() -> None:
    """Make redirected output UTF-8, since Windows' default code page cannot encode most text."""
    if sys.platform == "win32" and "PYTHONIOENCODING" not in os.environ:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors=stream.errors)
