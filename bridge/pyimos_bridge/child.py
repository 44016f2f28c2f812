"""The pipe transport: the Python process that a stock NetLogo starts for each workspace."""

import contextlib
import gc
import os
import signal
import threading
import time
from pathlib import Path
from typing import BinaryIO

from pyimos.core.signals import TERMINATION_SIGNALS, Terminated, install_termination_handlers
from pyimos.core.stdio import detach_stdio
from pyimos_bridge import operating_system

TRACES_ENVIRONMENT_VARIABLE = "PYIMOS_TRACES"
SPIN_TIMEOUT_SECONDS = 200e-6
MAX_SKIPPED_SPINS = 255
EXIT_GRACE_SECONDS = 1
TERMINATION_TIMEOUT_SECONDS = 30


def main() -> None:
    requests, replies = detach_stdio()
    # Ctrl-C in a terminal is for NetLogo. This process exits when its input is closed.
    operating_system.ignore_ctrl_c()
    install_termination_handlers()
    threading.Thread(target=_terminate_if_orphaned, args=[requests.fileno()], daemon=True).start()

    # Learners hold many small objects. The default thresholds double the colony model's run time.
    gc.set_threshold(100_000, 2, 2)

    from pyimos_bridge.server.session import Session

    trace_directory = os.environ.get(TRACES_ENVIRONMENT_VARIABLE)
    session = Session(trace_directory=Path(trace_directory) if trace_directory else None)
    spin_waiter = _SpinWaiter(requests)
    try:
        with contextlib.suppress(Terminated, BrokenPipeError):
            for request in requests:
                replies.write(b"\2" + session.handle_request(request) + b"\n")
                replies.flush()
                spin_waiter.wait_for_request()
    finally:
        for signal_number in TERMINATION_SIGNALS:
            signal.signal(signal_number, signal.SIG_IGN)
        session.state.finish_run()


class _SpinWaiter:
    """Busy-waits briefly, since most requests arrive sooner than a blocked process can resume.

    Under load, spinning only takes the CPU from NetLogo, so each timeout doubles the number of
    spins that are skipped. Yielding the CPU is no substitute: it can cost a whole time slice.
    """

    def __init__(self, requests: BinaryIO) -> None:
        self._descriptor = requests.fileno()
        self._backoff_count = self._remaining_skips = 0

    def wait_for_request(self) -> None:
        if self._remaining_skips:
            self._remaining_skips -= 1
        else:
            deadline = time.perf_counter() + SPIN_TIMEOUT_SECONDS
            while operating_system.is_pipe_known_empty(self._descriptor):
                if time.perf_counter() > deadline:
                    self._backoff_count = min(2 * self._backoff_count + 1, MAX_SKIPPED_SPINS)
                    self._remaining_skips = self._backoff_count
                    return
            self._backoff_count = self._backoff_count * 15 // 16


def _terminate_if_orphaned(input_descriptor: int) -> None:
    """End a learner that hangs, and so never reads the end of input."""
    operating_system.wait_until_orphaned(input_descriptor)
    time.sleep(EXIT_GRACE_SECONDS)
    if _is_serving():
        operating_system.terminate_main_thread()
        time.sleep(TERMINATION_TIMEOUT_SECONDS)
    if _is_serving():  # in a call that signals do not interrupt
        os._exit(1)


def _is_serving() -> bool:
    """Return False once `main` has begun to write the trace."""
    return signal.getsignal(signal.SIGTERM) is not signal.SIG_IGN


if __name__ == "__main__":
    main()
