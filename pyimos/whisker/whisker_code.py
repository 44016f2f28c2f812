"""A sparse code for whisker vibrations."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Self

import msgspec
import numpy as np

from pyimos.core.arrays import Float32Array
from pyimos.core.errors import InputError, format_value, validate_integer, validate_number
from pyimos.core.files import PathLike
from pyimos.core.numerics import limit_to_one_thread
from pyimos.whisker.receptive_fields import measure_localisedness
from pyimos.whisker.recordings import (
    ReadOptions,
    Recording,
    Signals,
    format_recording_names,
    load_recordings,
    load_single_recording,
    validate_rate,
)
from pyimos.whisker.serialization import decode_array, read_state, write_state
from pyimos.whisker.sparse_coder import SparseCoder
from pyimos.whisker.spectrogram import (
    COLUMN_MS,
    PAPER_BAND,
    PAPER_HOP,
    SAMPLE_RATE,
    WINDOW_SECONDS,
    WINDOW_SHAPE,
    Band,
    iterate_spectrogram_columns,
    iterate_windows,
)

if TYPE_CHECKING:
    import pandas as pd

PRINCIPAL_COMPONENT_COUNT = 100
MIN_WINDOWS = 2 * PRINCIPAL_COMPONENT_COUNT
MAX_WINDOWS = 30_000
MAX_HOP_COLUMNS = 10**6
MAX_BAND_HZ = 48_000
_MODEL_NAME = "whisker code"


class WhiskerCodeState(msgspec.Struct):
    options: dict[str, Any]
    mean: list[list[float]]
    fields: list[list[list[float]]]


class WhiskerCode:
    """Neurons with spectrotemporal receptive fields, after Hafner et al. (2004).

    Parameters
    ----------
    neurons : int, default 32
        The number of neurons. At most 100, the number of principal components.
    solver : {"fixed-point", "lbfgs"}, default "fixed-point"
        As for `SparseCoder`.
    decorrelation : float, default 10.0
        As for `SparseCoder`.
    hop : int, optional
        The interval between training windows, in spectrogram columns of 10 ms. By default it is
        2, or more if that would give over 30,000 windows.
    band : (float, float), default (1, 512)
        The lowest and the highest frequency of the 64 logarithmic bins, in Hz. The default is
        the paper's. The band must span an octave, within 1 to 48,000 Hz.
    seed : int, default 0
        Seed for the initial weights.

    Attributes
    ----------
    fields_ : ndarray of shape (neurons, 64, 25)
        The receptive fields, indexed by rising frequency and time. A neuron's activity is
        the sum of ``field * (window - mean_)``.
    mean_ : ndarray of shape (64, 25)
        The mean training window.
    coder_ : SparseCoder
        The fitted estimator, which has the principal components. It is not saved.
    """

    def __init__(
        self,
        neurons: int = 32,
        *,
        solver: str = "fixed-point",
        decorrelation: float = 10.0,
        hop: int | None = None,
        band: Sequence[float] = PAPER_BAND,
        seed: int = 0,
    ) -> None:
        self.neurons = validate_integer("neurons", neurons, 1, PRINCIPAL_COMPONENT_COUNT)
        self.solver = solver
        self.decorrelation = decorrelation
        self.hop = None if hop is None else validate_integer("hop", hop, 1, MAX_HOP_COLUMNS)
        self.band = _validate_band(band)
        self.seed = seed
        self._make_coder().validate_parameters()

    @classmethod
    def paper(cls, neurons: int = 32, *, band: Sequence[float] = PAPER_BAND, seed: int = 0) -> Self:
        """Create a code with the paper's loss, penalty weight and window overlap.

        Parameters
        ----------
        neurons : int, default 32
            The number of neurons.
        band : (float, float), default (1, 512)
            As for the constructor.
        seed : int, default 0
            Seed for the initial weights.

        Returns
        -------
        WhiskerCode
            An unfitted code with ``solver="lbfgs"``, ``decorrelation=1`` and ``hop=15``.
        """
        return cls(neurons, solver="lbfgs", decorrelation=1.0, hop=PAPER_HOP, band=band, seed=seed)

    def options(self) -> dict[str, Any]:
        """Return the constructor arguments.

        Returns
        -------
        dict
            Keyword arguments that create an unfitted copy of this code.
        """
        return {
            "neurons": self.neurons,
            "solver": self.solver,
            "decorrelation": float(self.decorrelation),
            "hop": self.hop,
            "band": tuple(self.band),
            "seed": int(self.seed),
        }

    def fit(self, signals: Signals, rate: float | None = None) -> Self:
        """Learn the receptive fields.

        Parameters
        ----------
        signals : path, array-like or list
            A file, a directory or an array, or a list of these. Channels are averaged.
        rate : float, optional
            The sample rate in Hz. Required for arrays, and for tables that state none.

        Returns
        -------
        WhiskerCode
            This code.

        Raises
        ------
        InputError
            If a signal is invalid, or there are fewer than 200 windows. An invalid file in a
            directory is skipped with a warning.
        """
        recordings = load_recordings(signals, rate, self.read_options)
        nyquist_hz = max(recording.rate for recording in recordings) / 2
        if self.band != PAPER_BAND and self.band.high_hz > nyquist_hz:
            raise InputError(
                f"band ends at {self.band.high_hz:,g} Hz, but {format_recording_names(recordings)} "
                f"has nothing above {nyquist_hz:,g} Hz. Lower the band."
            )
        windows = gather_windows(recordings, self.hop, self.band)
        if len(windows) < MIN_WINDOWS:
            raise InputError(
                f"There is too little data in {format_recording_names(recordings)}: "
                f"{len(windows)} training windows, and the minimum is {MIN_WINDOWS}. "
                "The paper used four minutes."
            )
        self.coder_ = self._make_coder().fit(windows)
        self.fields_: Float32Array = self.coder_.components_.reshape(-1, *WINDOW_SHAPE)
        self.mean_: Float32Array = self.coder_.mean_.reshape(WINDOW_SHAPE)
        return self

    def transform(
        self, signal: Signals, rate: float | None = None, *, hop: int = PAPER_HOP
    ) -> Float32Array:
        """Compute the activity of the neurons for one signal.

        Parameters
        ----------
        signal : path or array-like
            A file or an array. Channels are averaged.
        rate : float, optional
            The sample rate in Hz. Required for an array, or a table that states none.
        hop : int, default 15
            The interval between windows, in columns of 10 ms.

        Returns
        -------
        ndarray of shape (windows, neurons)
            The activity.
        """
        recording = load_single_recording(signal, rate, self.read_options)
        with limit_to_one_thread():
            return np.concatenate(
                list(self.stream(recording.iterate_blocks(), recording.rate, hop=hop))
            )

    def stream(
        self, blocks: Iterable[Any], rate: float, *, hop: int = PAPER_HOP
    ) -> Iterator[Float32Array]:
        """Compute the activity incrementally, as the blocks of a signal arrive.

        Parameters
        ----------
        blocks : iterable of array-like
            Consecutive 1-D blocks of samples, of any length.
        rate : float
            The sample rate in Hz.
        hop : int, default 15
            The interval between windows, in columns of 10 ms.

        Returns
        -------
        iterator of ndarray of shape (windows, neurons)
            The rows of `transform`, each as soon as its window is complete.
        """
        column_batches = iterate_spectrogram_columns(blocks, validate_rate(rate), self.band)
        return self.encode_columns(column_batches, hop=hop)

    def encode_columns(
        self, column_batches: Iterable[Float32Array], *, hop: int = PAPER_HOP
    ) -> Iterator[Float32Array]:
        self._check_fitted()
        filters, mean = self.fields_.reshape(len(self.fields_), -1).T, self.mean_.ravel()
        batches = iterate_windows(column_batches, validate_integer("hop", hop, 1, MAX_HOP_COLUMNS))
        return ((batch - mean) @ filters for batch in batches)

    def localisedness(self) -> "pd.DataFrame":
        """Measure the main peak of each receptive field.

        Returns
        -------
        pandas.DataFrame
            A row per neuron. `time_ms` and `octaves` are the full widths at half maximum,
            `peak_hz` is the peak frequency, and `kind` is the paper's category, "A" to "E".
        """
        self._check_fitted()
        return measure_localisedness(self.fields_, self.band)

    def save(self, path: PathLike) -> None:
        """Write the fitted code as JSON.

        Parameters
        ----------
        path : str or path-like
            The file to create or replace.
        """
        write_state(path, _MODEL_NAME, self.get_state())

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a saved code.

        Parameters
        ----------
        path : str or path-like
            A file written by `save` or `pyimos whisker learn`.

        Returns
        -------
        WhiskerCode
            The fitted code, without `coder_`.

        Raises
        ------
        InputError
            If the file is corrupt, has another format, or has a later format version.
        """
        with read_state(path, _MODEL_NAME, WhiskerCodeState) as state:
            return cls.from_state(state)

    @property
    def read_options(self) -> ReadOptions:
        return ReadOptions(is_full_signal=self.band.sample_rate > SAMPLE_RATE)

    def get_state(self) -> WhiskerCodeState:
        self._check_fitted()
        return WhiskerCodeState(self.options(), self.mean_.tolist(), self.fields_.tolist())

    @classmethod
    def from_state(cls, state: WhiskerCodeState) -> Self:
        options: dict[str, Any] = {"band": PAPER_BAND} | state.options  # version 1 has no band
        if options.keys() != (expected_keys := cls().options().keys()):
            raise ValueError(f"field 'options' must have the keys {', '.join(expected_keys)}")
        code = cls(**options)
        code.mean_ = decode_array("mean", state.mean, WINDOW_SHAPE)
        code.fields_ = decode_array("fields", state.fields, (len(state.fields), *WINDOW_SHAPE))
        return code

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self.options().items())
        return f"WhiskerCode({arguments})"

    def _make_coder(self) -> SparseCoder:
        return SparseCoder(
            self.neurons,
            solver=self.solver,
            principal_components=PRINCIPAL_COMPONENT_COUNT,
            decorrelation=self.decorrelation,
            seed=self.seed,
        )

    def _check_fitted(self) -> None:
        if not hasattr(self, "fields_"):
            raise InputError("This WhiskerCode is not fitted. Call fit first.")


def _validate_band(band: Any) -> Band:
    if not isinstance(band, Sequence) or len(band) != 2:
        raise InputError(f"band must be (lowest Hz, highest Hz), not {format_value(band)}.")
    low_hz = validate_number("band's lowest frequency", band[0], 1, MAX_BAND_HZ // 2)
    high_hz = validate_number("band's highest frequency", band[1], 2 * low_hz, MAX_BAND_HZ)
    return Band(low_hz, high_hz)


def gather_windows(
    recordings: Sequence[Recording], hop: int | None = None, band: Band = PAPER_BAND
) -> Float32Array:
    """Return flattened windows, `hop` columns apart. No window spans two recordings."""
    # The resampling ratio is accurate to 0.1%, so these counts are upper bounds.
    start_counts = [
        int(max(0, 1.001 * recording.seconds - WINDOW_SECONDS) * 1000 / COLUMN_MS) + 2
        for recording in recordings
    ]
    if hop is None:
        hop = max(2, math.ceil(sum(start_counts) / MAX_WINDOWS))
        # A hop with a factor in common with the whisking period would sample few of its phases.
        while hop > 2 and math.gcd(hop, 10) > 1:
            hop += 1
    capacity = sum(start_count // hop + 2 for start_count in start_counts)
    windows = np.empty((capacity, math.prod(WINDOW_SHAPE)), np.float32)
    window_count = 0
    with limit_to_one_thread():
        for recording in recordings:
            column_batches = iterate_spectrogram_columns(
                recording.iterate_blocks(), recording.rate, band
            )
            for batch in iterate_windows(column_batches, hop):
                windows[window_count : window_count + len(batch)] = batch
                window_count += len(batch)
    return windows[:window_count]
