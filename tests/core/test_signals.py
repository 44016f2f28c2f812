import os
import signal
import subprocess
import sys

import pytest

import pyimos
from pyimos.core.signals import (
    TERMINATION_SIGNALS,
    Terminated,
    defer_interrupt,
    install_termination_handlers,
)
from tests.support.operating_system import requires_pty, requires_sighup


def test_duplicate_termination_is_deferred_once_and_sigint_forces():
    uninstall_handlers = install_termination_handlers()
    try:
        with pytest.raises(Terminated, match="143"), defer_interrupt() as get_count:
            for signal_number in (*TERMINATION_SIGNALS[::-1], signal.SIGTERM):
                signal.raise_signal(signal_number)
        assert get_count() == 1
        with pytest.raises(KeyboardInterrupt), defer_interrupt():
            signal.raise_signal(signal.SIGINT)
            signal.raise_signal(signal.SIGINT)
            pytest.fail("The second SIGINT was deferred.")
    finally:
        uninstall_handlers()
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL


@requires_sighup
def test_ignored_sighup_stays_ignored():
    previous_handler = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    uninstall_handlers = install_termination_handlers()
    handler = signal.getsignal(signal.SIGHUP)
    uninstall_handlers()
    assert handler is signal.signal(signal.SIGHUP, previous_handler) is signal.SIG_IGN


@requires_pty
def test_closed_terminal_saves_run(tmp_path):
    import fcntl
    import termios

    def acquire_terminal():
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)
        termios.tcsetwinsize(0, (24, 80))

    master, slave = os.openpty()
    arguments = ["run", "corridor", "--steps", "20000000", "--out", tmp_path]
    with subprocess.Popen(
        [sys.executable, "-m", "pyimos", *arguments],
        **dict.fromkeys(["stdin", "stdout", "stderr"], slave),
        start_new_session=True,
        preexec_fn=acquire_terminal,
    ) as process:
        os.close(slave)
        output = b""
        while output.count(b"steps/s") < 2:  # the progress bar has advanced
            output += os.read(master, 1000)
        os.close(master)
    assert process.returncode == 128 + signal.SIGHUP
    assert len(pyimos.read_trace(tmp_path)) > 0 and (tmp_path / "report.html").exists()
