"""Handling SIGINT, SIGTERM and SIGHUP without losing completed work."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

# Windows has no SIGHUP.
TERMINATION_SIGNALS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]
# A closing terminal, `timeout` and systemd each send two signals for one request.
DUPLICATE_WINDOW_SECONDS = 5

_last_termination_time = -math.inf


class Terminated(SystemExit, KeyboardInterrupt):
    """SIGTERM or SIGHUP, handled like Ctrl-C. If uncaught, it exits with 128 + the signal."""


def get_exit_status(interrupt: KeyboardInterrupt) -> int:
    """Return 128 + the number of the signal that raised `interrupt`."""
    return int(getattr(interrupt, "code", 128 + signal.SIGINT))


def install_termination_handlers() -> Callable[[], None]:
    """Raise `Terminated` on SIGTERM and SIGHUP, and return a function that undoes this.

    A signal that is already handled or ignored, as under nohup, is left unchanged.
    """
    global _last_termination_time
    replaced_signals = _replace_handlers(TERMINATION_SIGNALS, signal.SIG_DFL, _raise_termination)
    if replaced_signals:
        _last_termination_time = -math.inf

    def uninstall_handlers() -> None:
        _replace_handlers(replaced_signals, _raise_termination, signal.SIG_DFL)

    return uninstall_handlers


@contextmanager
def defer_interrupt() -> Iterator[Callable[[], int]]:
    """Postpone a signal's exception to the end of the block, and yield a getter of their count.

    A second signal raises immediately, so that a step that hangs can be interrupted.
    """
    interrupts: list[KeyboardInterrupt] = []

    def record_signal(signal_number: int, frame: object) -> None:
        if signal_number == signal.SIGINT:
            interrupts.append(KeyboardInterrupt())
        elif termination := _create_termination(signal_number):
            interrupts.append(termination)
        else:
            return
        if len(interrupts) > 1:
            raise interrupts[-1]

    sigint = _replace_handlers([signal.SIGINT], signal.default_int_handler, record_signal)
    other_signals = _replace_handlers(TERMINATION_SIGNALS, _raise_termination, record_signal)
    try:
        yield interrupts.__len__
    finally:
        _replace_handlers(other_signals, record_signal, _raise_termination)
        _replace_handlers(sigint, record_signal, signal.default_int_handler)
    if interrupts:
        raise interrupts[0]


def _create_termination(signal_number: int) -> Terminated | None:
    """Return the exception for `signal_number`, or None if it duplicates the previous request."""
    global _last_termination_time
    if time.monotonic() - _last_termination_time < DUPLICATE_WINDOW_SECONDS:
        return None
    _last_termination_time = time.monotonic()
    return Terminated(128 + signal_number)


def _raise_termination(signal_number: int, frame: object) -> None:
    if termination := _create_termination(signal_number):
        raise termination


def _replace_handlers(
    signals: Iterable[signal.Signals],
    old_handler: "signal._HANDLER",
    new_handler: "signal._HANDLER",
) -> list[signal.Signals]:
    """Set `new_handler` for those `signals` that have `old_handler`, and return them."""
    if threading.current_thread() is not threading.main_thread():
        return []
    replaced_signals = [number for number in signals if signal.getsignal(number) is old_handler]
    for number in replaced_signals:
        signal.signal(number, new_handler)
    return replaced_signals
