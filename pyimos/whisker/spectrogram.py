"""Streaming conversion of a signal to spectrogram windows.

Each stage buffers the overlap with the next block, so the output is independent of block sizes.
"""

import functools
import itertools
import math
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy.signal import firwin, resample_poly

from pyimos.core.arrays import Float32Array, Float64Array

SAMPLE_RATE = 4000
BIN_COUNT = 64
COLUMN_MS = 10
WINDOW_COLUMNS = 25
WINDOW_SHAPE = (BIN_COUNT, WINDOW_COLUMNS)
PAPER_HOP = 15  # in columns

FRAME_MS = 128
WINDOW_SECONDS = (FRAME_MS + (WINDOW_COLUMNS - 1) * COLUMN_MS) / 1000


class Band(NamedTuple):
    """The frequencies of the first and the last of a spectrogram's 64 logarithmic bins."""

    low_hz: float
    high_hz: float

    @property
    def bins_per_octave(self) -> float:
        return (BIN_COUNT - 1) / math.log2(self.high_hz / self.low_hz)

    @property
    def frequencies_hz(self) -> Float64Array:
        return self.low_hz * 2 ** (np.arange(BIN_COUNT) / self.bins_per_octave)

    @property
    def sample_rate(self) -> int:
        """The lowest multiple of `SAMPLE_RATE` whose resampling filter passes the band."""
        return SAMPLE_RATE * math.ceil(2.5 * self.high_hz / SAMPLE_RATE)


PAPER_BAND = Band(1.0, 512.0)


def iterate_spectrogram_columns(
    blocks: Iterable[ArrayLike], rate: float, band: Band = PAPER_BAND
) -> Iterator[Float32Array]:
    """Yield batches of magnitudes, of shape (columns, 64), with a column every 10 ms."""
    float_blocks = (np.asarray(block, np.float32) for block in blocks)
    resampled_blocks = resample_blocks(float_blocks, rate, band.sample_rate)
    kernels, hop = _build_kernels(band), band.sample_rate * COLUMN_MS // 1000
    for frames in iterate_frames(resampled_blocks, len(kernels), hop):
        yield np.abs((frames @ kernels).view(np.complex64))


def iterate_windows(column_batches: Iterable[Float32Array], hop: int) -> Iterator[Float32Array]:
    """Yield batches of flattened (frequency, time) windows that start `hop` columns apart."""
    for frames in iterate_frames(column_batches, WINDOW_COLUMNS, hop):
        yield frames.reshape(len(frames), -1)


def resample_blocks(
    blocks: Iterable[Float32Array],
    rate: float,
    output_rate: float = SAMPLE_RATE,
    *,
    keep_offset: bool = False,
) -> Iterator[Float32Array]:
    """Resample along the first axis, as `resample_poly` would the entire signal.

    With `keep_offset`, the first sample is subtracted before filtering and added afterwards, so
    that a large DC offset causes neither a transient nor ripple.
    """
    ratio = Fraction(output_rate / rate)
    up, down = ratio.limit_denominator(max(1000, math.ceil(2 / ratio))).as_integer_ratio()
    blocks = (block for block in blocks if len(block))
    if up == down:
        yield from blocks
        return
    if (first_block := next(blocks, None)) is None:
        return
    offset = first_block[0] * keep_offset
    taps = _design_low_pass_filter(max(up, down))
    half_length = len(taps) // 2
    # Block boundaries are multiples of `down`, where an input and an output sample coincide.
    input_margin = math.ceil(half_length / up / down) * down
    output_margin = input_margin * up // down
    buffer = np.zeros((input_margin, *first_block.shape[1:]), np.float32)
    for block in itertools.chain([first_block], blocks):
        buffer = np.concatenate([buffer, block - offset])
        ready_count = (len(buffer) - 2 * input_margin) // down * down
        if ready_count > 0:
            output = resample_poly(buffer[: ready_count + 2 * input_margin], up, down, window=taps)
            yield output[output_margin:-output_margin] + offset
            buffer = buffer[ready_count:]
    yield resample_poly(buffer, up, down, window=taps)[output_margin:] + offset


@functools.lru_cache(maxsize=16)
def _design_low_pass_filter(factor: int) -> Float32Array:
    taps: Float32Array = firwin(20 * factor + 1, 1 / factor, window=("kaiser", 5.0)).astype(
        np.float32
    )
    return taps


def iterate_frames(
    blocks: Iterable[Float32Array], frame_length: int, hop: int
) -> Iterator[Float32Array]:
    """Yield batches of frames of `frame_length` rows, `hop` rows apart, along a new last axis."""
    buffer = None
    start = 0
    for block in blocks:
        buffer = block if buffer is None else np.concatenate([buffer, block])
        if len(buffer) - start >= frame_length:
            frames = sliding_window_view(buffer[start:], frame_length, axis=0)[::hop]
            start += len(frames) * hop
            yield np.ascontiguousarray(frames)
        consumed_count = min(start, len(buffer))
        buffer, start = buffer[consumed_count:], start - consumed_count


def iterate_chunks(
    blocks: Iterable[Float32Array], length: int, min_length: int
) -> Iterator[Float32Array]:
    """Regroup the rows of `blocks` into chunks of `length`.

    The remainder is yielded if it is at least half a chunk, or if it is the entire input and has
    `min_length` rows.
    """
    buffer = None
    for block in blocks:
        buffer = block if buffer is None else np.concatenate([buffer, block])
        while len(buffer) >= length:
            yield buffer[:length]
            buffer, min_length = buffer[length:], length // 2
    if buffer is not None and len(buffer) >= min_length:
        yield buffer


@functools.lru_cache(maxsize=4)
def _build_kernels(band: Band) -> Float32Array:
    """Return concentric Hann-windowed cosine and sine kernels, interleaved by frequency."""
    frame_length, frequencies = band.sample_rate * FRAME_MS // 1000, band.frequencies_hz
    times = (np.arange(frame_length)[:, None] - (frame_length - 1) / 2) / band.sample_rate
    # Kernels of a fixed length would miss tones between the high bins.
    durations = np.minimum(FRAME_MS / 1000, 2 * band.bins_per_octave / frequencies)
    hann = np.cos(np.pi * times / durations) ** 2 * (np.abs(times) < durations / 2)
    hann /= hann.sum(axis=0)
    complex_kernels = hann * np.exp(-2j * np.pi * frequencies * times)
    # Reject DC: an ADC's offset would dominate the bins whose window is shorter than a cycle.
    complex_kernels -= hann * complex_kernels.sum(axis=0)
    kernels: Float32Array = complex_kernels.astype(np.complex64).view(np.float32)
    return kernels
