"""The default texture model: kernel ridge regression on band features."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Any, Self

import msgspec
import numpy as np

from pyimos.core.arrays import Float32Array
from pyimos.core.errors import InputError
from pyimos.whisker.audio_files import average_channels
from pyimos.whisker.band_features import BandFeatures
from pyimos.whisker.kernel_ridge import KernelRidge
from pyimos.whisker.recordings import (
    MAX_CHANNELS,
    Recording,
    RecordingsByTexture,
    format_recording_names,
)
from pyimos.whisker.serialization import decode_array
from pyimos.whisker.spectrogram import SAMPLE_RATE, iterate_chunks

MIN_RATE_FRACTION = 0.9  # of the model's rate; admits 44.1 kHz for 48 kHz

FeatureCache = dict[tuple[Recording, BandFeatures, int], Float32Array]


class BandModelState(msgspec.Struct):
    features: BandFeatures
    channel_count: Annotated[int, msgspec.Meta(ge=1, le=MAX_CHANNELS)]
    low: list[float]
    high: list[float]
    scales: list[Annotated[float, msgspec.Meta(ge=1e-9)]]
    centers: bytes  # little-endian uint16
    weights: Annotated[list[list[float]], msgspec.Meta(min_length=1)]


class BandModel:
    """Classifies signals of `channel_count` channels. With one, it averages any others."""

    def __init__(self, features: BandFeatures, channel_count: int, cache: FeatureCache) -> None:
        self.features, self.channel_count, self.cache = features, channel_count, cache

    @classmethod
    def design_for_recordings(cls, recordings: Sequence[Recording], cache: FeatureCache) -> Self:
        """Create an unfitted model for the bandwidth and channels common to `recordings`."""
        first = max(
            recordings, key=lambda recording: (not recording.is_audio, recording.channel_count)
        )
        others = [item for item in recordings if item.channel_count != first.channel_count]
        if others and any(item.channel_count > 1 and not item.is_audio for item in recordings):
            raise InputError(
                f"{first.name} has {first.channel_count} channels, but {others[0].name} has "
                f"{others[0].channel_count}. Use one sensor, or select the channels (--columns or "
                "columns=)."
            )
        named = [recording for recording in recordings if recording.column_names]
        for recording in named:
            if recording.column_names != named[0].column_names:
                raise InputError(
                    f"{named[0].name} has the columns {', '.join(named[0].column_names)}, but "
                    f"{recording.name} has {', '.join(recording.column_names)}. Rename them, or "
                    "select them in one order (--columns or columns=)."
                )
        rate = min(recording.rate for recording in recordings)
        features = BandFeatures.choose_lengths(
            rate, [recording.seconds for recording in recordings]
        )
        return cls(features, 1 if others else first.channel_count, cache)

    def design_fallback(self, recordings: Sequence[Recording]) -> Self | None:
        """Create an unfitted model for mono or low-rate sound, if this one would refuse it."""
        if self.channel_count > 2 or self.accepts_signal(SAMPLE_RATE, 1, is_audio=True):
            return None
        if self.channel_count == 2 and not all(recording.is_audio for recording in recordings):
            return None
        rate = min(SAMPLE_RATE, self.features.rate)
        features = BandFeatures.choose_lengths(
            rate, [recording.seconds for recording in recordings]
        )
        return type(self)(features, 1, self.cache)

    def accepts_signal(self, rate: float, channel_count: int, *, is_audio: bool) -> bool:
        has_channels = channel_count == self.channel_count or (is_audio and self.channel_count == 1)
        return has_channels and rate >= MIN_RATE_FRACTION * self.features.rate

    def describe_input(self) -> str:
        return describe_signal(self.features.rate, self.channel_count)

    def fit(self, groups: RecordingsByTexture) -> None:
        """Fit to `groups`. A group may be empty, in which case it is never predicted."""
        class_rows = []
        for group in groups.values():
            rows = [self.extract_features(recording, store=True) for recording in group]
            class_rows.append([row for batch in rows for row in batch])
            if group and not class_rows[-1]:
                raise InputError(f"{format_recording_names(group)} is silent.")
        labels = np.repeat(np.arange(len(groups)), [len(rows) for rows in class_rows])
        features = np.array([row for rows in class_rows for row in rows])
        self._ridge = KernelRidge.fit(features, labels, len(groups))

    def extract_features(self, recording: Recording, *, store: bool = False) -> Float32Array:
        """Return a row for each segment that is not silent. `store` adds them to the cache."""
        key = recording, self.features, self.channel_count
        if key in self.cache:
            return self.cache[key]
        blocks = self._prepare_blocks(recording.iterate_channel_blocks(), recording.rate)
        rows = self.features.extract_rows(blocks, recording.seconds)
        if store:
            self.cache[key] = rows
        return rows

    def compute_votes(self, recording: Recording) -> Float32Array | None:
        """Return each texture's mean probability over the segments, or None for silence."""
        return self._average_probabilities(self.extract_features(recording))

    def stream_votes(self, blocks: Iterable[Any], rate: float) -> Iterator[Float32Array | None]:
        """Yield the votes for each second, or for each segment if that is longer."""
        length = max(round(self.features.rate), self.features.segment_length)
        resampled_blocks = self._prepare_blocks(blocks, rate)
        for chunk in iterate_chunks(resampled_blocks, length, self.features.frame_length):
            rows = self.features.extract_rows([chunk], len(chunk) / self.features.rate)
            yield self._average_probabilities(rows)

    def get_state(self) -> BandModelState:
        ridge = self._ridge
        return BandModelState(
            self.features,
            self.channel_count,
            ridge.low.tolist(),
            ridge.high.tolist(),
            ridge.scales.tolist(),
            ridge.centers.astype("<u2").tobytes(),
            ridge.weights.tolist(),
        )

    @classmethod
    def from_state(cls, state: BandModelState, texture_count: int) -> Self:
        model = cls(state.features, state.channel_count, {})
        shape = (state.features.count_features(state.channel_count),)
        model._ridge = KernelRidge(
            decode_array("low", state.low, shape),
            decode_array("high", state.high, shape),
            decode_array("scales", state.scales, shape),
            np.frombuffer(state.centers, "<u2").reshape(len(state.weights), *shape),
            decode_array("weights", state.weights, (len(state.weights), texture_count)),
        )
        return model

    def _prepare_blocks(self, blocks: Iterable[Any], rate: float) -> Iterator[Float32Array]:
        if self.channel_count == 1:
            blocks = (average_channels(block)[:, None] for block in blocks)
        return self.features.resample_signal(blocks, rate)

    def _average_probabilities(self, rows: Float32Array) -> Float32Array | None:
        return self._ridge.predict_probabilities(rows).mean(axis=0) if len(rows) else None


def describe_signal(rate: float, channel_count: int) -> str:
    return f"{channel_count} channel{'s' * (channel_count != 1)} at {rate:,.6g} Hz"
