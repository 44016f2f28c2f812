"""Linear discriminants on the paper's spectrogram, or on the activity of a sparse code."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from pyimos.core.arrays import Float32Array
from pyimos.core.errors import InputError
from pyimos.whisker.audio_files import average_channels
from pyimos.whisker.recordings import Recording, RecordingsByTexture, format_recording_names
from pyimos.whisker.spectrogram import (
    COLUMN_MS,
    WINDOW_COLUMNS,
    iterate_chunks,
    iterate_spectrogram_columns,
)
from pyimos.whisker.whisker_code import WhiskerCode

_SEGMENT_COLUMNS = 1000 // COLUMN_MS
_CODE_HOP_COLUMNS = 5
_SHRINKAGE = 0.1


class SpectrogramModel:
    """Classifies each second of the mean of the channels. With a `code`, `fit` also fits that."""

    weights: Float32Array
    offsets: Float32Array

    def __init__(self, code: WhiskerCode | None) -> None:
        self.code = code
        self._cache: dict[Recording, Float32Array] = {}

    def fit(self, groups: RecordingsByTexture) -> None:
        """Fit to `groups`. A group may be empty, in which case it is never predicted."""
        recordings = [recording for group in groups.values() for recording in group]
        if self.code:
            self.code.fit(recordings)
            self._cache = {}
        self._cache |= {recording: self._extract_features(recording) for recording in recordings}
        class_rows = [
            [row for recording in group for row in self._cache[recording]]
            for group in groups.values()
        ]
        for group, rows in zip(groups.values(), class_rows, strict=True):
            if group and len(rows) < 2:
                raise InputError(
                    f"There is too little data in {format_recording_names(group)}: a texture "
                    "requires at least 2 one-second segments. Record several more seconds."
                )
        labels = np.repeat(np.arange(len(groups)), [len(rows) for rows in class_rows])
        classes = np.unique(labels)
        # Equal priors avoid a bias towards textures with longer recordings.
        priors = np.full(len(classes), 1 / len(classes))
        model = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=_SHRINKAGE, priors=priors)
        model.fit(np.array([row for rows in class_rows for row in rows], np.float64), labels)
        # With two classes, scikit-learn has coefficients only for the second.
        padding = len(classes) - len(model.coef_)
        self.weights = np.zeros((len(groups), model.coef_.shape[1]), np.float32)
        self.offsets = np.full(len(groups), -np.inf, np.float32)
        self.weights[classes] = np.pad(model.coef_, [(padding, 0), (0, 0)])
        self.offsets[classes] = np.pad(model.intercept_, (padding, 0))

    def compute_votes(self, recording: Recording) -> Float32Array | None:
        """Return each texture's mean probability over the seconds, or None for silence."""
        rows = self._extract_features(recording)
        return self._predict_probabilities(rows).mean(axis=0) if len(rows) else None

    def stream_votes(self, blocks: Iterable[Any], rate: float) -> Iterator[Float32Array | None]:
        """Yield the votes for each second of `blocks`, of shape (samples, channels)."""
        for vector in self._iterate_features(map(average_channels, blocks), rate):
            yield None if vector is None else self._predict_probabilities(vector[None])[0]

    def _predict_probabilities(self, rows: Float32Array) -> Float32Array:
        probabilities: Float32Array = softmax(rows @ self.weights.T + self.offsets, axis=1)
        return probabilities

    def _extract_features(self, recording: Recording) -> Float32Array:
        """Return a row for each segment of `recording` that is not silent."""
        if recording in self._cache:
            return self._cache[recording]
        vectors = self._iterate_features(recording.iterate_blocks(), recording.rate)
        return np.array([vector for vector in vectors if vector is not None])

    def _iterate_features(
        self, blocks: Iterable[Any], rate: float
    ) -> Iterator[Float32Array | None]:
        """Yield the feature vector of each segment, or None for a silent segment."""
        column_batches = iterate_spectrogram_columns(blocks, rate)
        for columns in iterate_chunks(column_batches, _SEGMENT_COLUMNS, WINDOW_COLUMNS):
            if not columns.any():
                yield None
            elif self.code:
                batches = self.code.encode_columns([columns], hop=_CODE_HOP_COLUMNS)
                yield np.log(np.abs(np.concatenate(list(batches))).mean(axis=0) + 1e-30)
            else:
                log_power = np.log(np.square(columns).mean(axis=0) + 1e-30)
                # Subtracting the mean makes the features invariant to the microphone's gain.
                yield log_power - log_power.mean()
