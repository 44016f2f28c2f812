"""Microphone input through sounddevice."""

import contextlib
import math
import queue
import time
from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING, Any

from pyimos.core.errors import InputError, PyimosError, format_value, validate_integer
from pyimos_hardware.extras import require_hardware_extra

if TYPE_CHECKING:
    from pyimos.core.arrays import Float32Array

READ_TIMEOUT_SECONDS = 3.0  # without a block for this long, the device counts as disconnected
_BLOCKS_PER_SECOND = 20


def list_microphones() -> list[str]:
    """List the input devices, each with its index, name and default sample rate."""
    return [
        f"{device['index']}: {device['name']} ({device['default_samplerate']:,.0f} Hz)"
        for device in _import_sounddevice().query_devices()
        if device["max_input_channels"]
    ]


class Microphone:
    """The first channel of an input device.

    `device` is an index or part of a name, or None for the system's default. `rate` defaults to
    the device's native rate, since many devices do not support 4,000 Hz.
    """

    def __init__(self, device: int | str | None = None, rate: int | None = None) -> None:
        self._sounddevice = _import_sounddevice()
        query = int(device) if isinstance(device, str) and device.strip().isdecimal() else device
        try:
            device_info = self._sounddevice.query_devices(query, "input")
        except (ValueError, OverflowError, self._sounddevice.PortAudioError) as error:
            cause = (
                "There is no default microphone"
                if device is None
                else f"microphone must match exactly one input, and {format_value(device)} does not"
            )
            choices = "; ".join(list_microphones()) or "none"
            raise InputError(f"{cause}. The inputs are: {choices}.") from error
        self.name: str = device_info["name"]
        if rate is None:
            rate = round(device_info["default_samplerate"])
        self.rate = validate_integer("rate", rate, 1000, 384_000)
        self._device_index = device_info["index"]

    def iterate_blocks(
        self, seconds: float | None = None
    ) -> Generator[tuple["Float32Array", bool], None, None]:
        """Yield each block of samples, with whether a dropout occurred shortly before it."""
        block_queue: queue.SimpleQueue[tuple[Float32Array, bool]] = queue.SimpleQueue()
        target_count = None if seconds is None else round(seconds * self.rate)
        captured_count = yielded_count = 0
        detector = _DropoutDetector()

        def enqueue_block(samples: Any, frame_count: int, time_info: object, status: Any) -> None:
            nonlocal captured_count
            remaining_count = None if target_count is None else target_count - captured_count
            block = samples[:remaining_count, 0].copy()
            captured_count += len(block)
            has_dropout = detector.detect_dropout(captured_count / self.rate, status.input_overflow)
            block_queue.put((block, has_dropout))
            if captured_count == target_count:
                raise self._sounddevice.CallbackStop

        with self._open_stream(enqueue_block):
            empty_poll_count = 0
            while yielded_count != target_count:
                try:
                    block, has_dropout = block_queue.get(timeout=1 / _BLOCKS_PER_SECOND)
                except queue.Empty:
                    # Count polls, not elapsed time, so that a suspended process does not time out.
                    empty_poll_count += 1
                    if empty_poll_count < READ_TIMEOUT_SECONDS * _BLOCKS_PER_SECOND:
                        continue
                    raise PyimosError(
                        f"The microphone {self.name!r} was disconnected after "
                        f"{yielded_count / self.rate:.1f} s."
                    ) from None
                yielded_count += len(block)
                empty_poll_count = 0
                yield block, has_dropout

    @contextlib.contextmanager
    def _open_stream(self, callback: object) -> Iterator[None]:
        with contextlib.ExitStack() as exit_stack:
            try:
                stream = self._sounddevice.InputStream(
                    device=self._device_index,
                    samplerate=self.rate,
                    channels=1,
                    dtype="float32",
                    blocksize=self.rate // _BLOCKS_PER_SECOND,
                    dither_off=True,
                    callback=callback,
                )
                exit_stack.callback(stream.close)
                stream.start()
            except self._sounddevice.PortAudioError as error:
                raise PyimosError(
                    f"The microphone {self.name!r} cannot be opened at {self.rate:,} Hz. "
                    f"{error.args[0]}."
                ) from error
            yield


class _DropoutDetector:
    """Detects dropped samples from the overflow flag, or from lag behind the system clock.

    PulseAudio never sets the flag. Lag from scheduling is transient, so only the minimum lag in
    each second is compared.
    """

    TOLERANCE_SECONDS = 0.25

    def __init__(self) -> None:
        self._interval_start = time.monotonic()
        self._min_lag = self._previous_min_lag = math.inf

    def detect_dropout(self, captured_seconds: float, has_overflow: bool) -> bool:
        now = time.monotonic()
        self._min_lag = min(self._min_lag, now - captured_seconds)
        if not has_overflow and now - self._interval_start < 1:
            return False
        has_lag_increased = self._min_lag > self._previous_min_lag + self.TOLERANCE_SECONDS
        self._previous_min_lag = math.inf if has_overflow else self._min_lag
        self._interval_start, self._min_lag = now, math.inf
        return has_overflow or has_lag_increased


def _import_sounddevice() -> Any:
    try:
        with require_hardware_extra("A microphone"):
            import sounddevice
    except OSError as error:
        raise PyimosError(
            f"A microphone requires PortAudio ({error}). "
            "On Debian or Ubuntu, install libportaudio2."
        ) from error
    return sounddevice
