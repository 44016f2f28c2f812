"""The experiment of Hafner et al. (2004), with added controls."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from pyimos.core.arrays import Float32Array
from pyimos.core.errors import InputError
from pyimos.core.numerics import make_numpy_generator
from pyimos.whisker.receptive_fields import FIELD_KINDS, measure_localisedness
from pyimos.whisker.recordings import (
    Recording,
    Signals,
    find_overlapping,
    format_recording_names,
    load_recordings,
    sum_seconds,
)
from pyimos.whisker.simulator import simulate_recordings
from pyimos.whisker.sparse_coder import SparseCoder, compute_sparseness
from pyimos.whisker.spectrogram import PAPER_BAND, WINDOW_SHAPE, Band
from pyimos.whisker.whisker_code import MIN_WINDOWS, WhiskerCode, gather_windows

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from pyimos.whisker.reports import CodeReportData

# The conditions: the values of the `weights` column.
LEARNED_CONDITION, RANDOM_CONDITION, PCA_CONDITION, NOISE_CONDITION = (
    "learned",
    "random weights",
    "PCA",
    "white noise",
)
# The paper's results. It states the first two as lower bounds.
PAPER_MEASURES = {"variance": 0.96, "under_80_ms": 0.96, "under_1_octave": 0.81}
PAPER_KIND_COUNTS = {"A": 18, "B": 6}
MIN_GAIN, MAX_CORRELATION = 0.05, 0.5
MIN_SECONDS = 10
_MAX_NOISE_SECONDS = 600


@dataclass(frozen=True)
class CodeStudy:
    """A fitted code and its controls, evaluated on held-out signals.

    Attributes
    ----------
    code : WhiskerCode
        The fitted code.
    measures : pandas.DataFrame
        A row for the learned code and for each control.
    neurons : pandas.DataFrame
        A row for each neuron of the code and the controls.
    training : list of Recording
        The training set.
    held_out : list of Recording
        The test set.
    simulated : bool
        Whether the signals came from the simulator.
    """

    code: WhiskerCode
    measures: pd.DataFrame
    neurons: pd.DataFrame
    training: list[Recording]
    held_out: list[Recording]
    simulated: bool

    @property
    def gain(self) -> float:
        """The sparseness of random weights minus that of the code. Higher is better."""
        return float(
            self.measures["sparseness"][RANDOM_CONDITION]
            - self.measures["sparseness"][LEARNED_CONDITION]
        )

    @property
    def correlation(self) -> float:
        """The largest absolute correlation between two learned neurons."""
        return float(self.measures["largest_correlation"][LEARNED_CONDITION])

    def kinds(self) -> pd.DataFrame:
        """Count the receptive fields in each category of the paper's Fig. 6.

        Returns
        -------
        pandas.DataFrame
            A row for each kind, "A" to "E", and a column for the code and for each control.
        """
        counts = pd.crosstab(self.neurons["kind"], self.neurons["weights"])
        return counts.reindex(index=list(FIELD_KINDS), columns=self.measures.index, fill_value=0)

    def figures(self) -> dict[str, "Figure"]:
        """Plot the paper's Figs. 3 to 7, and the sparseness of each neuron.

        Returns
        -------
        dict of str to matplotlib.figure.Figure
            The keys are "signals", "components", "fields", "localisedness" and "sparseness".
        """
        from pyimos.plotting.style import use_plot_style
        from pyimos.whisker import figures

        example_recordings = list(dict.fromkeys([self.training[0], self.training[-1]]))
        with use_plot_style():
            return {
                "signals": figures.create_signals_figure(example_recordings, self.code.band),
                "components": figures.create_components_figure(self.code),
                "fields": figures.create_fields_figure(self.code),
                "localisedness": figures.create_localisedness_figure(self.neurons),
                "sparseness": figures.create_sparseness_figure(self.neurons),
            }


def study_code(
    signals: Signals | None = None,
    rate: float | None = None,
    *,
    code: WhiskerCode | None = None,
    held_out: Signals | None = None,
    motions: Iterable[str] = (),
    progress: Callable[[str], object] | None = None,
) -> CodeStudy:
    """Fit a code, and compare it with random weights, PCA and a code fitted to white noise.

    Parameters
    ----------
    signals : path, array-like or list, optional
        As for `WhiskerCode.fit`. By default, every texture is simulated in each of `motions`.
    rate : float, optional
        The sample rate in Hz. Required for arrays, and for tables that state none.
    code : WhiskerCode, optional
        The code to fit, in place. By default, ``WhiskerCode()``.
    held_out : path, array-like or list, optional
        The test signals. By default, a quarter of `signals` is held out.
    motions : iterable of str, optional
        Motions of `simulate_whisker`. By default, "1hz" and "4hz".
    progress : callable, optional
        Called with the name of each stage as it starts.

    Returns
    -------
    CodeStudy
        The code, and the measures on the test signals.

    Raises
    ------
    InputError
        If the training and test signals overlap, or either set is too short.
    """
    code = code or WhiskerCode()
    if signals is None:
        groups = simulate_recordings(motions, seed=code.seed)
        recordings = [recording for group in groups.values() for recording in group]
    else:
        recordings = load_recordings(signals, rate, code.read_options)
    if held_out is None:
        training_set, test_set = split_recordings(recordings)
    else:
        training_set, test_set = recordings, load_recordings(held_out, rate, code.read_options)
    if overlap := find_overlapping(test_set, training_set):
        raise InputError(
            f"{format_recording_names(overlap)} would be in both the training set and the test set."
        )

    progress = progress or (lambda stage: None)
    progress("Training")
    code.fit(training_set)
    progress("Testing")
    test_windows = gather_windows(test_set, band=code.band)
    if len(test_windows) < MIN_WINDOWS // 2 or not np.ptp(test_windows, axis=0).any():
        raise InputError(
            f"The held-out part of {format_recording_names(test_set)} is too short or silent. "
            "Record more, without long silences."
        )
    progress("Training on white noise")
    noise_coder, noise_windows = _fit_noise_control(code, training_set, test_set)
    coder = code.coder_
    results = {
        LEARNED_CONDITION: measure_filters(coder, coder.components_, test_windows, code.band),
        RANDOM_CONDITION: measure_filters(
            coder, coder.random_components(), test_windows, code.band
        ),
        PCA_CONDITION: measure_filters(
            coder, coder.principal_axes_[: len(code.fields_)], test_windows, code.band
        ),
        NOISE_CONDITION: measure_filters(
            noise_coder, noise_coder.components_, noise_windows, code.band
        ),
    }
    measures = pd.DataFrame({name: row for name, (row, _) in results.items()}).T
    neurons = pd.concat({name: rows for name, (_, rows) in results.items()}, names=["weights"])
    return CodeStudy(
        code,
        measures.rename_axis("weights"),
        neurons.reset_index(),
        training_set,
        test_set,
        signals is None,
    )


def split_recordings(recordings: list[Recording]) -> tuple[list[Recording], list[Recording]]:
    """Return a training set and a test set.

    The test set is every fourth recording or, if the recordings are few or very unequal in
    duration, the last quarter of each.
    """
    total_seconds = sum_seconds(recordings)
    if total_seconds < MIN_SECONDS:
        raise InputError(
            f"There is too little data in {format_recording_names(recordings)}: "
            f"{total_seconds:.1f} s, and the minimum is {MIN_SECONDS} s. "
            "The paper used four minutes."
        )
    test_set = recordings[3::4]
    if len(recordings) >= 8 and 0.1 < sum_seconds(test_set) / total_seconds < 0.4:
        return [recording for index, recording in enumerate(recordings) if index % 4 != 3], test_set
    training_set, test_set = [], []
    for recording in recordings:
        split_seconds = 0.75 * recording.seconds
        training_set.append(recording.slice_seconds(0, split_seconds))
        test_set.append(recording.slice_seconds(split_seconds, recording.seconds))
    return training_set, test_set


def measure_filters(
    coder: SparseCoder, filters: Float32Array, test_windows: Float32Array, band: Band = PAPER_BAND
) -> tuple[dict[str, float], pd.DataFrame]:
    """Return the summary measures of `filters` on `test_windows`, and a row for each neuron."""
    activity = test_windows @ filters.T.astype(np.float32)
    neurons = measure_localisedness(filters.reshape(-1, *WINDOW_SHAPE), band)
    neurons["sparseness"] = compute_sparseness(activity)
    correlations = np.triu(np.atleast_2d(np.corrcoef(activity.T)), 1)
    return {
        "sparseness": neurons["sparseness"].mean(),
        "largest_correlation": np.abs(correlations).max(),
        "under_80_ms": (neurons["time_ms"] < 80).mean(),
        "under_1_octave": (neurons["octaves"] < 1).mean(),
        "variance": float(coder.explained_variance_ratio_.sum()),
    }, neurons


def summarize_study(study: CodeStudy) -> str:
    """State the gain and the correlation, with a warning for each that fails its threshold."""
    summary = (
        f"On held-out signals the code is {abs(study.gain):.3f} "
        f"{'sparser' if study.gain >= 0 else 'less sparse'} than random weights, and no two "
        f"neurons correlate above {study.correlation:.2f}."
    )
    if study.gain < MIN_GAIN:
        summary += (
            f" A gain under {MIN_GAIN} means that little was learned: "
            "the recordings are too short, or too similar to noise."
        )
    if study.correlation > MAX_CORRELATION:
        summary += (
            f" A correlation over {MAX_CORRELATION} means that some neurons are duplicates, "
            "or that the held-out signals are few or differ from the training signals."
        )
    return summary


def build_report_data(study: CodeStudy) -> "CodeReportData":
    from pyimos.whisker.reports import CodeReportData

    return CodeReportData(
        code=study.code,
        is_simulated=study.simulated,
        training=study.training,
        held_out=study.held_out,
        summary=summarize_study(study),
        measures=study.measures,
        paper_measures=PAPER_MEASURES,
        kind_counts=study.kinds(),
        paper_kind_counts=PAPER_KIND_COUNTS,
        figures=study.figures(),
    )


def _fit_noise_control(
    code: WhiskerCode, training_set: list[Recording], test_set: list[Recording]
) -> tuple[SparseCoder, Float32Array]:
    """Fit a copy of `code` to white noise; return its coder and windows of independent noise."""
    generator = make_numpy_generator("white noise", code.seed)

    def generate_noise(references: list[Recording]) -> list[Recording]:
        seconds = min(sum_seconds(references), _MAX_NOISE_SECONDS * (code.hop or 1))
        noise = generator.standard_normal(round(seconds * code.band.sample_rate), np.float32)
        return load_recordings(noise, code.band.sample_rate)

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # noise has no sparse solution
        noise_code = WhiskerCode(**code.options()).fit(generate_noise(training_set))
        return noise_code.coder_, gather_windows(generate_noise(test_set), band=code.band)
