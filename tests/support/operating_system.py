"""What the tests do differently on Windows."""

import contextlib
import ctypes
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

IS_WINDOWS = sys.platform == "win32"
IS_WINE = IS_WINDOWS and hasattr(ctypes.windll.ntdll, "wine_get_version")
# `Popen` options for a process with a terminal of its own, for `press_ctrl_c`.
TERMINAL_OPTIONS = (
    {"creationflags": subprocess.CREATE_NO_WINDOW} if IS_WINDOWS else {"start_new_session": True}
)
CTRL_C_SCRIPT = """
import ctypes, sys
kernel = ctypes.windll.kernel32
kernel.FreeConsole()
assert kernel.AttachConsole(int(sys.argv[1]))
kernel.SetConsoleCtrlHandler(None, True)
assert kernel.GenerateConsoleCtrlEvent(0, 0)
"""


def skip_on_windows(reason):
    return pytest.mark.skipif(IS_WINDOWS, reason=reason)


def can_create_symlink():
    with tempfile.TemporaryDirectory() as directory:
        try:
            (link := Path(directory, "link")).symlink_to(directory)
        except OSError:
            return False
        return link.is_symlink()


requires_windows = pytest.mark.skipif(not IS_WINDOWS, reason="Only Windows locks an open file.")
requires_sigterm = skip_on_windows("Windows cannot send SIGTERM to a process.")
requires_sighup = skip_on_windows("Windows has no SIGHUP.")
requires_pty = skip_on_windows("Windows has no pseudo-terminals.")
requires_symlinks = pytest.mark.skipif(
    not can_create_symlink(), reason="This user cannot create symbolic links."
)


def list_descendants(process):
    """Return `process.children(recursive=True)`, which fails under Wine."""
    children = []
    for candidate in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if candidate.ppid() == process.pid and candidate.create_time() >= process.create_time():
                children.append(candidate)
    return [descendant for child in children for descendant in (child, *list_descendants(child))]


def press_ctrl_c(process):
    """Interrupt every process in the terminal of `process`, which has `TERMINAL_OPTIONS`."""
    if IS_WINDOWS:
        command = [sys.executable, "-c", CTRL_C_SCRIPT, str(process.pid)]
        subprocess.run(command, check=True, capture_output=True)
    else:
        os.killpg(process.pid, signal.SIGINT)
