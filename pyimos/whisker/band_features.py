"""Features of short segments of a signal, from every channel and its full bandwidth."""

import functools
import statistics
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Self

import msgspec
import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from pyimos.core.arrays import Float32Array
from pyimos.whisker.spectrogram import iterate_frames, resample_blocks

BAND_COUNT = 48
# Rates from time columns differ slightly between files, which is not worth resampling.
_RATE_TOLERANCE = 0.02
_SEGMENT_SECONDS, MIN_SEGMENT_SAMPLES = 0.5, 100
_FRAME_SECONDS, _MIN_FRAME_SAMPLES = 1 / 32, 32
_LONG_FRAME_FACTOR = 4
_MAX_OVERLAPPED_SECONDS = 120
_POWER_FLOOR = 1e-9  # relative to the variance of the segment
_SPREAD_FLOOR = 0.05


class BandFeatures(msgspec.Struct, frozen=True):
    """The sample rate and the lengths, in samples, at which features are computed."""

    rate: Annotated[float, msgspec.Meta(ge=1, le=10**6)]
    segment_length: Annotated[int, msgspec.Meta(ge=16, le=10**6)]

    @classmethod
    def choose_lengths(cls, rate: float, durations: Sequence[float]) -> Self:
        """Use half-second segments: longer at a low `rate`, and shorter for short `durations`."""
        length = max(_SEGMENT_SECONDS * rate, MIN_SEGMENT_SAMPLES)
        # Two thirds of a recording gives two overlapping segments.
        return cls(rate, max(16, int(min(length, 2 / 3 * statistics.median(durations) * rate))))

    @property
    def frame_length(self) -> int:
        length = max(round(_FRAME_SECONDS * self.rate), _MIN_FRAME_SAMPLES)
        return max(8, min(length, self.segment_length // 3))

    def count_features(self, channel_count: int) -> int:
        return len(
            self.compute_rows(np.empty((0, channel_count, self.segment_length), np.float32)).T
        )

    def resample_signal(
        self, blocks: Iterable[Float32Array], rate: float
    ) -> Iterator[Float32Array]:
        """Convert `blocks` of shape (samples, channels) from `rate` to this object's rate."""
        if abs(rate / self.rate - 1) <= _RATE_TOLERANCE:
            return iter(blocks)
        return resample_blocks(blocks, rate, self.rate, keep_offset=True)

    def extract_rows(self, blocks: Iterable[Float32Array], seconds: float) -> Float32Array:
        """Return a row for each segment, unless it is silent, of resampled `blocks`."""
        length = self.segment_length
        hop = length if seconds > _MAX_OVERLAPPED_SECONDS else length // 2
        if seconds * self.rate < 2 * length:
            samples = np.concatenate(list(blocks))
            blocks = [np.pad(samples, [(0, max(0, length - len(samples))), (0, 0)], "reflect")]
        return np.concatenate(
            [self.compute_rows(batch) for batch in iterate_frames(blocks, length, hop)]
        )

    def compute_rows(self, segments: Float32Array) -> Float32Array:
        """Map `segments` of shape (segments, channels, samples) to rows that ignore the gain."""
        segments = segments[np.ptp(segments, axis=2).any(axis=1)]
        offsets = segments.mean(axis=2, keepdims=True, dtype=np.float64).astype(np.float32)
        signals = segments - offsets
        scales = np.abs(signals).max(axis=(1, 2), keepdims=True)
        signals, offsets = signals / scales, offsets / scales
        variances = np.square(signals).mean(axis=2, keepdims=True)
        floor = _POWER_FLOOR * variances.mean(axis=1, keepdims=True)
        total_power = (variances + np.square(offsets)).mean(axis=1, keepdims=True)

        log_power = np.log(_compute_band_power(signals, self.frame_length) + floor[..., None])
        long_frame_length = min(_LONG_FRAME_FACTOR * self.frame_length, self.segment_length)
        long_power = _compute_band_power(signals, long_frame_length).mean(axis=2)
        frame_shapes = log_power - log_power.mean(axis=3, keepdims=True)
        changes = np.abs(np.diff(log_power, axis=2)).mean(axis=2)
        groups = [
            _subtract_level(log_power.mean(axis=2)),
            _subtract_level(np.log(long_power + floor)),
            np.log(frame_shapes.std(axis=2) + _SPREAD_FLOOR),
            np.log(changes + _SPREAD_FLOOR),
            # A force sensor's offsets give the direction of the force, and so the friction.
            offsets / np.sqrt(total_power),
            np.log((variances + floor) / total_power) / 2,
            _measure_impulsiveness(signals),
        ]
        features = np.concatenate(groups, axis=2, dtype=np.float32)
        return features.reshape(len(features), features.shape[1] * features.shape[2])


def _compute_band_power(signals: Float32Array, frame_length: int) -> Float32Array:
    """Return the power density by (segment, channel, frame, band), with frames half overlapping."""
    frames = sliding_window_view(signals, frame_length, axis=2)[:, :, :: frame_length // 2]
    window, fft_length, edges = _design_bands(frame_length)
    frames = frames - frames.mean(axis=3, keepdims=True)
    frames *= window
    power = np.square(np.abs(scipy.fft.rfft(frames, fft_length)))
    band_power: Float32Array = np.add.reduceat(power, edges[:-1], axis=3)
    band_power /= np.diff(edges) * frame_length
    return band_power


@functools.lru_cache(maxsize=16)
def _design_bands(frame_length: int) -> tuple[Float32Array, int, NDArray[np.intp]]:
    """Return a Hann window, the FFT length, and the bin indices of logarithmic band edges."""
    fft_length = 1 << (frame_length - 1).bit_length()
    edges = np.unique(np.geomspace(1, fft_length // 2 + 1, BAND_COUNT + 1).round().astype(np.intp))
    return np.hanning(frame_length + 2)[1:-1].astype(np.float32), fft_length, edges


def _subtract_level(log_power: Float32Array) -> Float32Array:
    """Subtract the median channel's level, which a dead channel does not affect."""
    shape: Float32Array = log_power - np.median(log_power.mean(axis=2), axis=1)[:, None, None]
    return shape


def _measure_impulsiveness(signals: Float32Array) -> Float32Array:
    """Return the kurtosis, skewness and mean magnitude of the standardised first difference."""
    steps = np.diff(signals, axis=2)
    steps -= steps.mean(axis=2, keepdims=True)
    steps /= steps.std(axis=2, keepdims=True) + 1e-12
    squares = np.square(steps)
    moments = [
        np.log(np.maximum(np.square(squares).mean(axis=2), 1)),
        np.arcsinh((squares * steps).mean(axis=2)),
        np.log(np.abs(steps).mean(axis=2) + _SPREAD_FLOOR),
    ]
    return np.stack(moments, axis=2)
