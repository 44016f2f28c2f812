"""Ending a worker process whose task exceeds its timeout."""

import faulthandler
import importlib
import math
import sys
import threading
import time
from typing import IO, Any

from pyimos.learners.warm_up import WARM_UP_EVENT
from pyimos.sweeps.messages import BASE_TIMEOUT_SECONDS

TIMEOUT_TOLERANCE_SECONDS = 0.1


class Watchdog:
    """Dumps the stack and exits at a deadline, which imports and numba's compilation postpone.

    It does not need the GIL, so it also ends a hang in native code.
    """

    def __init__(self, stack_dump_file: IO[str]) -> None:
        self._stack_dump_file = stack_dump_file
        self._deadline = math.inf
        self._pauses: list[tuple[float, float]] = []  # the deadline and start time of each
        if "numba" in sys.modules:
            self._listen_to_numba()
        # Unlike `builtins.__import__`, this also serves `import_module`, and only for new modules.
        # It is private, but audit hooks and `sys.meta_path` report only the start of an import.
        bootstrap: Any = importlib.import_module("importlib._bootstrap")
        self._find_and_load, bootstrap._find_and_load = bootstrap._find_and_load, self._load_module

    def start(self, timeout_seconds: float) -> None:
        deadline = time.monotonic() + timeout_seconds
        # Restarting the timer creates a thread, so short tasks share one deadline.
        if not 0 <= self._deadline - deadline <= TIMEOUT_TOLERANCE_SECONDS:
            self._deadline = deadline + TIMEOUT_TOLERANCE_SECONDS
            self._start_timer(timeout_seconds + TIMEOUT_TOLERANCE_SECONDS)

    def cancel(self) -> None:
        self._deadline = math.inf
        faulthandler.cancel_dump_traceback_later()

    def _start_timer(self, seconds: float) -> None:
        faulthandler.dump_traceback_later(max(seconds, 1e-6), file=self._stack_dump_file, exit=True)

    def _load_module(self, name: str, *arguments: Any) -> Any:
        if name in sys.modules:
            return self._find_and_load(name, *arguments)
        self._pause()
        is_loaded = False
        try:
            module = self._find_and_load(name, *arguments)
            is_loaded = True
            if name == "numba":
                self._listen_to_numba()
            return module
        finally:
            self._resume(is_excluded=is_loaded)  # a failure can repeat forever

    def _listen_to_numba(self) -> None:
        from numba.core import event

        class Listener(event.Listener):  # type: ignore[misc]
            on_start = staticmethod(lambda _: self._pause())
            on_end = staticmethod(lambda _: self._resume(is_excluded=True))

        # numba holds its compiler lock while it compiles a kernel or reads one from its cache.
        for kind in ("numba:compiler_lock", WARM_UP_EVENT):
            event.register(kind, Listener())

    def _pause(self) -> None:
        if threading.current_thread() is threading.main_thread():
            deadline, start_time = self._deadline, time.monotonic()
            self._pauses.append((deadline, start_time))
            if start_time < deadline < math.inf:
                self._deadline = math.inf  # nested pauses are part of this one
                self._start_timer(BASE_TIMEOUT_SECONDS)

    def _resume(self, *, is_excluded: bool) -> None:
        if threading.current_thread() is threading.main_thread():
            deadline, start_time = self._pauses.pop()
            if start_time < deadline < math.inf:
                self._deadline = deadline + (time.monotonic() - start_time if is_excluded else 0)
                self._start_timer(self._deadline - time.monotonic())
