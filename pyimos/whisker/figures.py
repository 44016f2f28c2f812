"""The figures in the whisker reports."""

import math
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pyimos.core.arrays import Float32Array
from pyimos.plotting.style import BLUE, MUTED_COLOR, TEXT_COLOR, create_figure, use_plot_style
from pyimos.whisker.recordings import Recording
from pyimos.whisker.spectrogram import (
    COLUMN_MS,
    FRAME_MS,
    PAPER_BAND,
    WINDOW_SHAPE,
    Band,
    iterate_spectrogram_columns,
    resample_blocks,
)
from pyimos.whisker.whisker_code import WhiskerCode

_FIGURE_WIDTH_INCHES = 10.4
_GAUSSIAN_SPARSENESS = 0.533


def create_components_figure(code: WhiskerCode) -> Figure:
    """Plot the first ten principal components, with their explained variance ratios."""
    coder = code.coder_
    titles = [f"{ratio:.1%}" for ratio in coder.explained_variance_ratio_[:10]]
    components = coder.principal_axes_[:10].reshape(-1, *WINDOW_SHAPE)
    return _create_field_grid(components, titles, code.band, column_count=10)


def create_fields_figure(code: WhiskerCode) -> Figure:
    """Plot the receptive fields, sorted by kind."""
    neurons = code.localisedness().reset_index().sort_values(["kind", "neuron"])
    titles = [f"{row.kind} · neuron {row.neuron}" for row in neurons.itertuples()]
    return _create_field_grid(code.fields_[neurons["neuron"]], titles, code.band, column_count=8)


@use_plot_style()
def create_confusion_figure(counts: pd.DataFrame) -> Figure:
    texture_count = len(counts)
    side_inches = min(2.8 + 0.42 * texture_count, _FIGURE_WIDTH_INCHES)
    figure = create_figure(side_inches, side_inches)
    axes = figure.subplots()
    fractions = counts.div(counts.sum(axis=1).clip(lower=1), axis=0).to_numpy()
    axes.imshow(fractions, cmap="Blues", vmin=0, vmax=1)
    font_size = min(10, 350 / texture_count)
    for row, column in np.argwhere(fractions):
        color = "white" if fractions[row, column] > 0.55 else TEXT_COLOR
        text = str(counts.iat[row, column])
        axes.text(column, row, text, ha="center", va="center", color=color, size=font_size)
    labels = [_truncate_label(texture, 20) for texture in counts.index]
    axes.set_xticks(range(texture_count), labels, rotation=45, ha="right", size=font_size)
    axes.set_yticks(range(texture_count), labels, size=font_size)
    axes.set(xlabel="predicted", ylabel="true texture")
    return figure


def create_signals_figure(recordings: list[Recording], band: Band = PAPER_BAND) -> Figure:
    """Plot the waveform and the spectrogram of one second of each recording."""
    figure = create_figure(_FIGURE_WIDTH_INCHES, 4.4)
    grid = figure.subplots(2, len(recordings), sharex="col", squeeze=False, height_ratios=[2, 3])
    for recording, (waveform_axes, spectrogram_axes) in zip(recordings, grid.T, strict=True):
        rate = band.sample_rate
        signal = _find_loudest_second(recording.slice_seconds(0, 30), rate)
        waveform_axes.plot(np.arange(len(signal)) * 1000 / rate, signal, linewidth=0.5)
        waveform_axes.set_title(_truncate_label(PurePath(recording.name).name, 45))
        # Padding centres the first column on the first sample.
        padded_signal = np.pad(signal, rate * FRAME_MS // 2000, "reflect")
        batches = iterate_spectrogram_columns([padded_signal], rate, band)
        _draw_spectrogram(spectrogram_axes, np.concatenate(list(batches)).T, band, cmap="viridis")
        spectrogram_axes.set(xlabel="ms", ylabel="Hz")
    grid[0, 0].set_ylabel("signal")
    return figure


def create_localisedness_figure(neurons: pd.DataFrame) -> Figure:
    """Plot histograms of the field widths, in a column for each value of `weights`."""
    figure = create_figure(_FIGURE_WIDTH_INCHES, 4.2)
    groups = neurons.groupby("weights", sort=False)
    grid = figure.subplots(2, len(groups), sharex="row", sharey="row")
    histograms = [
        ("octaves", np.arange(0, max(4, neurons["octaves"].max()) + 0.6, 0.5), 1, "octaves"),
        ("time_ms", np.arange(0, 261, 20), 80, "ms"),
    ]
    for axes_row, (column, bins, threshold, unit) in zip(grid, histograms, strict=True):
        is_top_row = axes_row[0] is grid[0, 0]
        for index, (axes, (condition, rows)) in enumerate(zip(axes_row, groups, strict=True)):
            axes.hist(rows[column], bins, color=MUTED_COLOR if index else BLUE, rwidth=0.9)
            axes.axvline(threshold, color=TEXT_COLOR, linestyle=":", linewidth=1)
            axes.set(xlabel=f"width in {unit}", title=str(condition) if is_top_row else "")
        axes_row[0].set_ylabel("fields")
        axes_row[0].yaxis.get_major_locator().set_params(integer=True)
    return figure


def create_sparseness_figure(neurons: pd.DataFrame) -> Figure:
    """Plot each neuron's sparseness, in a strip for each value of `weights`."""
    figure = create_figure(_FIGURE_WIDTH_INCHES, 2.2)
    axes = figure.subplots()
    groups = neurons.groupby("weights", sort=False)
    for index, (_, rows) in enumerate(groups):
        jitter = 0.25 * np.sin(2.4 * np.arange(len(rows)))
        color = MUTED_COLOR if index else BLUE
        axes.scatter(rows["sparseness"], index + jitter, s=14, color=color, alpha=0.7)
    axes.axvline(_GAUSSIAN_SPARSENESS, color=TEXT_COLOR, linestyle=":", linewidth=1)
    axes.set_yticks(range(len(groups)), neurons["weights"].unique())
    axes.invert_yaxis()
    axes.set_xlabel("mean of ln(1 + a²) on held-out signals; lower is sparser")
    return figure


def _find_loudest_second(recording: Recording, rate: int) -> Float32Array:
    signal = np.concatenate(list(resample_blocks(recording.iterate_blocks(), recording.rate, rate)))
    starts = range(0, max(1, len(signal) - rate), rate)
    return max((signal[start : start + rate] for start in starts), key=np.std)


def _create_field_grid(
    fields: Float32Array, titles: list[str], band: Band, *, column_count: int
) -> Figure:
    row_count = math.ceil(len(fields) / column_count)
    figure = create_figure(_FIGURE_WIDTH_INCHES, 0.45 + 1.45 * row_count)
    grid = figure.subplots(row_count, column_count, squeeze=False).ravel()
    for index, (axes, field, title) in enumerate(zip(grid, fields, titles, strict=False)):
        peak = np.abs(field).max()
        _draw_spectrogram(axes, field, band, cmap="RdBu_r", vmin=-peak, vmax=peak)
        axes.set_title(title, size=8.5, pad=3)
        axes.tick_params(labelsize=8)
        is_leftmost = index % column_count == 0
        is_bottom = index + column_count >= len(fields)
        axes.set(xticks=[0, 200] if is_bottom else [], xlabel="ms" if is_bottom else "")
        axes.set_ylabel("Hz" if is_leftmost else "")
        axes.tick_params(left=is_leftmost, labelleft=is_leftmost)
    for axes in grid[len(fields) :]:
        axes.remove()
    return figure


def _draw_spectrogram(axes: Any, values: Float32Array, band: Band, **imshow_options: Any) -> None:
    extent = (0, values.shape[1] * COLUMN_MS, *np.log2(band))
    axes.imshow(values, origin="lower", aspect="auto", extent=extent, **imshow_options)
    ticks_hz = np.geomspace(band.low_hz, band.high_hz, 4)
    axes.set_yticks(np.log2(ticks_hz), [f"{hz:.0f}" for hz in ticks_hz])


def _truncate_label(label: str, max_length: int) -> str:
    return label if len(label) <= max_length else f"{label[: max_length - 1]}…"
