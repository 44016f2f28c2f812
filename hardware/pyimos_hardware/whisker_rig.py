"""The rig of Hafner et al. (2004): a whisker on a microphone, swept by a servo."""

from __future__ import annotations

import contextlib
import math
import threading
import time
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

from pyimos.core.errors import InputError, validate_number
from pyimos.senses.rigs import Take
from pyimos_hardware.microphone import Microphone, list_microphones
from pyimos_hardware.recording_writer import write_take
from pyimos_hardware.servos import open_servos

if TYPE_CHECKING:  # scipy is slow to import, and recording needs none of it
    from pyimos.core.arrays import Float32Array

MAX_SECONDS = 3600
MAX_DEGREES = 45  # a Maestro's default limits allow 50
MAX_DEGREES_PER_SECOND = 600  # about the top speed of a small hobby servo
WHEEL_SETTLING_SECONDS = 0.4
_PULSE_PERIOD_SECONDS = 0.02


class WhiskerRig:
    """A `Rig` with a microphone and up to two servos.

    Parameters
    ----------
    microphone : int or str, optional
        The index of an input device, or part of its name. By default, the system's default.
    rate : int, optional
        The sample rate in Hz. By default, the device's native rate.
    servo : str, optional
        The address of a servo controller, as for `open_servos`.
    channel : int, optional
        The channel of the servo that sweeps the whisker. Required with `servo`.
    hz : float, default 4
        The sweep frequency, from 0.1 to 10.
    degrees : float, default 15
        The sweep amplitude on each side of the centre, up to 45.
    wheel : int, optional
        The channel of a second servo, which turns textures under the whisker.
    """

    microphones = staticmethod(list_microphones)

    def __init__(
        self,
        *,
        microphone: int | str | None = None,
        rate: int | None = None,
        servo: str | None = None,
        channel: int | None = None,
        hz: float = 4,
        degrees: float = 15,
        wheel: int | None = None,
    ) -> None:
        self._hz = validate_number("hz", hz, 0.1, 10)
        self._degrees = validate_number("degrees", degrees, 0, MAX_DEGREES)
        if (speed := 2 * math.pi * hz * degrees) > MAX_DEGREES_PER_SECOND:
            raise InputError(
                f"degrees={degrees:g} and hz={hz:g} give a peak speed of {speed:.0f}°/s, and "
                f"the limit is {MAX_DEGREES_PER_SECOND}°/s. Reduce degrees or hz."
            )
        if servo is not None and channel is None:
            raise InputError("servo requires channel, the Arduino pin or Maestro channel.")
        if servo is None and (channel, wheel) != (None, None):
            raise InputError(
                "channel and wheel require servo, a controller such as firmata:/dev/ttyACM0."
            )
        self._microphone = Microphone(microphone, rate)
        self.rate = self._microphone.rate
        self.settings: dict[str, Any] = {"microphone": self._microphone.name, "rate": self.rate}
        self._servos = None
        self._wheel_degrees: float | None = None
        if servo is not None and channel is not None:
            self._servos = open_servos(servo, [channel] if wheel is None else [channel, wheel])
            self.settings |= {"servo": servo, "channel": channel, "hz": hz, "degrees": degrees}

    def listen(self, seconds: float | None = None) -> Generator[Float32Array, None, None]:
        with contextlib.closing(self._iterate_blocks(seconds)) as blocks:
            for block, _ in blocks:
                yield block

    def record(self, take: Take, seconds: float, progress: Callable[[], object]) -> None:
        validate_number("seconds", seconds, 0.5, MAX_SECONDS)
        with contextlib.closing(self._iterate_blocks(seconds)) as blocks:
            write_take(take, blocks, self.settings, progress)

    def present(self, index: int, count: int) -> None:
        if self._servos and len(self._servos.channels) > 1:
            angle = MAX_DEGREES * (2 * index / (count - 1) - 1)
            if angle != self._wheel_degrees:
                self._servos.move(self._servos.channels[1], angle)
                self._wheel_degrees = angle
                time.sleep(WHEEL_SETTLING_SECONDS)

    def close(self) -> None:
        if self._servos:
            self._servos.close()

    def _iterate_blocks(
        self, seconds: float | None
    ) -> Generator[tuple[Float32Array, bool], None, None]:
        with (
            self._sweep_in_background() as check_servo,
            contextlib.closing(self._microphone.iterate_blocks(seconds)) as blocks,
        ):
            for block in blocks:
                check_servo()
                yield block

    @contextlib.contextmanager
    def _sweep_in_background(self) -> Iterator[Callable[[], object]]:
        """Sweep on a thread, and yield a function that re-raises any error from that thread."""
        stop_event = threading.Event()
        with ThreadPoolExecutor(1) as executor:
            future = executor.submit(self._run_sweep_loop, stop_event)
            try:
                yield lambda: future.done() and future.result()
            finally:
                stop_event.set()

    def _run_sweep_loop(self, stop_event: threading.Event) -> None:
        if not self._servos:
            return
        channel, start_time = self._servos.channels[0], time.monotonic()
        self._servos.move(channel, 0)
        # The interpreter joins this thread at exit, so the loop must end with the main thread.
        while not stop_event.wait(_PULSE_PERIOD_SECONDS) and threading.main_thread().is_alive():
            phase = 2 * math.pi * self._hz * (time.monotonic() - start_time)
            self._servos.move(channel, self._degrees * math.sin(phase))
        self._servos.move(channel, 0)
