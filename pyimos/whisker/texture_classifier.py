"""Classifying textures by their vibrations."""

import contextlib
import itertools
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Any, Self

import msgspec
import numpy as np
import pandas as pd

from pyimos.core.arrays import Float32Array
from pyimos.core.errors import InputError, format_value, make_unknown_name_error
from pyimos.core.files import PathLike
from pyimos.core.numerics import limit_to_one_thread
from pyimos.whisker.band_model import BandModel, BandModelState, FeatureCache, describe_signal
from pyimos.whisker.copies import find_originals
from pyimos.whisker.examples import Examples, load_examples
from pyimos.whisker.folds import assign_folds
from pyimos.whisker.recordings import (
    FULL_SIGNAL_OPTIONS,
    SPECTROGRAM_OPTIONS,
    ReadOptions,
    Recording,
    Signals,
    load_recordings,
    validate_rate,
)
from pyimos.whisker.serialization import decode_array, read_state, write_state
from pyimos.whisker.spectrogram import BIN_COUNT
from pyimos.whisker.spectrogram_model import SpectrogramModel
from pyimos.whisker.whisker_code import WhiskerCode, WhiskerCodeState

FEATURE_TYPES = ("bands", "spectrum", "code")
_MODEL_NAME = "texture classifier"

_Model = BandModel | SpectrogramModel


class _ClassifierState(msgspec.Struct, omit_defaults=True):
    """Either `band_models`, or the fields of a `SpectrogramModel`, as in format version 1."""

    textures: Annotated[list[str], msgspec.Meta(min_length=2)]
    columns: tuple[str, ...] = ()
    band_models: list[BandModelState] = []
    weights: list[list[float]] = []
    offsets: list[float] = []
    code: WhiskerCodeState | None = None


class TextureClassifier:
    """Classifies short segments of a recording, which then vote. The gain is ignored.

    Parameters
    ----------
    features : {"bands", "spectrum", "code"}, default "bands"
        "bands" is kernel ridge regression on statistics of logarithmic frequency bands, from every
        channel and the full bandwidth. The others are less accurate: they are linear
        discriminants on the mean of the channels, up to 512 Hz. "spectrum" is the log power in
        the paper's spectrogram, and "code" the log mean absolute activity of a `WhiskerCode`.
    columns : list of str, optional
        The columns or variables of a table that hold the channels, by name or, in a table without
        names, by number from 1. By default, all that are numeric, except times and labels.
    seed : int, default 0
        Seed for the code and for the assignment of recordings to folds.

    Attributes
    ----------
    textures_ : list of str
        The class labels.
    """

    def __init__(
        self, features: str = "bands", *, columns: Sequence[str | int] = (), seed: int = 0
    ) -> None:
        if features not in FEATURE_TYPES:
            raise make_unknown_name_error("features", features, FEATURE_TYPES)
        if isinstance(columns, str) or not isinstance(columns, Iterable):
            raise InputError(f"columns must be a list of names, not {format_value(columns)}.")
        self.features = features
        self.columns = tuple(map(str, columns))
        self.seed = seed
        self._models: list[_Model] = []  # in order of preference
        self._fitted_columns = self.columns
        self._cache: FeatureCache = {}  # from `validate`, for a subsequent `fit`

    @property
    def read_options(self) -> ReadOptions:
        options = FULL_SIGNAL_OPTIONS if self.features == "bands" else SPECTROGRAM_OPTIONS
        return options._replace(columns=self.columns)

    def fit(self, examples: Examples, rate: float | None = None) -> Self:
        """Fit the classifier to labelled recordings.

        Parameters
        ----------
        examples : path or mapping
            A directory with a subdirectory for each texture, or ``{texture: signals}``, with
            signals as for `predict`. Of a directory with ``train`` and ``test`` subdirectories,
            only ``train`` is used.
        rate : float, optional
            The sample rate in Hz. Required for arrays, and for tables that state none.

        Returns
        -------
        TextureClassifier
            This classifier.

        Raises
        ------
        InputError
            If there are fewer than two textures, or a texture has too little data.
        """
        groups = load_examples(examples, rate, self.read_options).training
        recordings = [recording for group in groups.values() for recording in group]
        models = [model := self._design_model(recordings)]
        with limit_to_one_thread():
            model.fit(groups)
            if isinstance(model, BandModel) and (fallback := model.design_fallback(recordings)):
                with contextlib.suppress(InputError):  # the mean of the channels may be silent
                    fallback.fit(groups)
                    models.append(fallback)
        self._cache.clear()
        self._models, self.textures_ = models, list(groups)
        self._fitted_columns = self.columns or max(item.column_names for item in recordings)
        return self

    def predict(self, signals: Signals, rate: float | None = None) -> pd.DataFrame:
        """Predict the texture of each recording.

        Parameters
        ----------
        signals : path, array-like or list
            An audio, CSV, NumPy or MATLAB file, a directory, a DataFrame, a 1-D array or an array
            of shape (samples, channels), or a list of these.
        rate : float, optional
            The sample rate in Hz. Required for arrays, and for tables that state none.

        Returns
        -------
        pandas.DataFrame
            A row per recording, with the columns `recording`, `predicted` and `vote`. The vote
            is the predicted texture's mean probability over the segments.

        Raises
        ------
        InputError
            If a recording lacks channels or bandwidth that the classifier requires.
        """
        self._check_fitted()
        options = self.read_options._replace(columns=self._fitted_columns)
        rows = []
        with limit_to_one_thread():
            for recording in load_recordings(signals, rate, options):
                model = self._select_model(
                    recording.name, recording.rate, recording.channel_count, recording.is_audio
                )
                rows.append((recording.name, *_predict_texture(model, recording, self.textures_)))
        return pd.DataFrame(rows, columns=["recording", "predicted", "vote"])

    def stream(self, blocks: Iterable[Any], rate: float) -> Iterator[tuple[str | None, float]]:
        """Classify each second of a live signal, or each 100 samples below 100 Hz.

        Parameters
        ----------
        blocks : iterable of array-like
            Consecutive blocks of any length: 1-D, or of shape (samples, channels).
        rate : float
            The sample rate in Hz.

        Yields
        ------
        texture : str or None
            The most probable texture, or None for silence.
        probability : float
            Its probability, or 0 for silence.
        """
        self._check_fitted()
        rate = validate_rate(rate, self.read_options)
        arrays = (np.asarray(block, np.float32) for block in blocks)
        channel_blocks = (array.reshape(len(array), -1) for array in arrays if len(array))
        if (first_block := next(channel_blocks, None)) is None:
            return
        model = self._select_model("The signal", rate, first_block.shape[1], is_audio=True)
        for votes in model.stream_votes(itertools.chain([first_block], channel_blocks), rate):
            yield (None, 0.0) if votes is None else _find_winner(votes, self.textures_)

    def validate(self, examples: Examples, rate: float | None = None) -> pd.DataFrame:
        """Predict each recording with a classifier that was fitted to neither it nor a copy.

        This is five-fold cross-validation or, for a directory with ``train`` and ``test``
        subdirectories, one fold. If a texture has a single recording, it is split into five
        parts, which are treated as separate recordings.

        Parameters
        ----------
        examples : path or mapping
            As for `fit`.
        rate : float, optional
            The sample rate in Hz. Required for arrays, and for tables that state none.

        Returns
        -------
        pandas.DataFrame
            The columns of `predict`, with the true `texture`, the `fold`, and `copy_of`: the
            first recording with the same waveform, or an empty string.
        """
        example_set = load_examples(examples, rate, self.read_options)
        textures, rows = list(example_set.training), []
        self._cache.clear()
        with limit_to_one_thread():
            entries = assign_folds(example_set, self._find_originals, self.seed)
            model = self._design_model([entry.recording for entry in entries])
            for fold in {entry.fold for entry in entries} - {None}:
                groups: dict[str, list[Recording]] = {texture: [] for texture in textures}
                for entry in entries:
                    if entry.fold != fold:
                        groups[entry.texture].append(entry.recording)
                model.fit(groups)
                for recording, texture, entry_fold, original in entries:
                    if entry_fold == fold:
                        prediction = _predict_texture(model, recording, textures)
                        copy_of = "" if original is recording else original.name
                        rows.append((recording.name, texture, *prediction, fold, copy_of))
        columns = ["recording", "texture", "predicted", "vote", "fold", "copy_of"]
        return pd.DataFrame(rows, columns=columns).sort_values(columns[1::-1], ignore_index=True)

    def describe_input(self) -> str:
        """State which part of a signal the fitted classifier uses.

        Returns
        -------
        str
            The channels and the sample rate or bandwidth, such as "3 channels at 500 Hz".
        """
        self._check_fitted()
        if isinstance(model := self._models[0], SpectrogramModel):
            return "the mean of the channels, up to 512 Hz"
        names = f" ({', '.join(self._fitted_columns)})" if self._fitted_columns else ""
        return model.describe_input() + names

    def save(self, path: PathLike) -> None:
        """Write the fitted classifier as JSON.

        Parameters
        ----------
        path : str or path-like
            The file to create or replace.
        """
        self._check_fitted()
        state = _ClassifierState(self.textures_, self._fitted_columns)
        for model in self._models:
            if isinstance(model, BandModel):
                state.band_models.append(model.get_state())
            else:
                state.weights, state.offsets = model.weights.tolist(), model.offsets.tolist()
                state.code = model.code.get_state() if model.code else None
        write_state(path, _MODEL_NAME, state)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a saved classifier.

        Parameters
        ----------
        path : str or path-like
            A file written by `save` or `pyimos whisker classify`.

        Returns
        -------
        TextureClassifier
            The fitted classifier.

        Raises
        ------
        InputError
            If the file is corrupt, has another format, or has a later format version.
        """
        with read_state(path, _MODEL_NAME, _ClassifierState) as state:
            features = "bands" if state.band_models else "code" if state.code else "spectrum"
            classifier = cls(features, columns=state.columns)
            classifier.textures_ = state.textures
            classifier._models = [
                BandModel.from_state(model, len(state.textures)) for model in state.band_models
            ] or [_decode_spectrogram_model(state)]
            return classifier

    def _design_model(self, recordings: Sequence[Recording]) -> _Model:
        if self.features == "bands":
            return BandModel.design_for_recordings(recordings, self._cache)
        return SpectrogramModel(WhiskerCode(seed=self.seed) if self.features == "code" else None)

    def _find_originals(self, recordings: Sequence[Recording]) -> list[int]:
        model = BandModel.design_for_recordings(recordings, self._cache)
        features = [model.extract_features(recording, store=True) for recording in recordings]
        means = [rows.sum(axis=0) / max(1, len(rows)) for rows in features]
        return find_originals(recordings, np.array(means))

    def _select_model(self, name: str, rate: float, channel_count: int, is_audio: bool) -> _Model:
        for index, model in enumerate(self._models):
            if isinstance(model, SpectrogramModel):
                return model
            if model.accepts_signal(rate, channel_count, is_audio=is_audio):
                if index:
                    warnings.warn(
                        f"The classifier was fitted to {self.describe_input()}. Recordings with "
                        f"less are classified from {model.describe_input()}, which may be less "
                        "accurate than the validation shows.",
                        stacklevel=3,
                    )
                return model
        raise InputError(
            f"{name} has {describe_signal(rate, channel_count)}, but the classifier was fitted to "
            f"{self.describe_input()}. Record it as the examples were, or fit to examples like it."
        )

    def _check_fitted(self) -> None:
        if not self._models:
            raise InputError("This TextureClassifier is not fitted. Call fit first.")


def _predict_texture(model: _Model, recording: Recording, textures: list[str]) -> tuple[str, float]:
    if (votes := model.compute_votes(recording)) is None:
        raise InputError(f"{recording.name} is silent.")
    return _find_winner(votes, textures)


def _find_winner(votes: Float32Array, textures: list[str]) -> tuple[str, float]:
    return textures[votes.argmax()], float(votes.max())


def _decode_spectrogram_model(state: _ClassifierState) -> SpectrogramModel:
    model = SpectrogramModel(WhiskerCode.from_state(state.code) if state.code else None)
    shape = (len(state.textures), len(model.code.fields_) if model.code else BIN_COUNT)
    model.weights = decode_array("weights", state.weights, shape)
    model.offsets = decode_array("offsets", state.offsets, shape[:1])
    return model
