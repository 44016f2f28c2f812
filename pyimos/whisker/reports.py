"""The reports of `pyimos whisker learn` and `pyimos whisker classify`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from pyimos.core.files import PathLike
from pyimos.reports.page import render_figure, render_table, write_page
from pyimos.whisker.classification import TextureStudy
from pyimos.whisker.receptive_fields import FIELD_KINDS
from pyimos.whisker.recordings import Recording
from pyimos.whisker.whisker_code import WhiskerCode

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PAPER_LABEL = "the paper"
_FIGURE_ALT_TEXTS = {
    "signals": "A second of signal above its spectrogram",
    "components": "The first ten principal components",
    "fields": "The receptive fields, sorted by kind",
    "localisedness": "Histograms of the fields' widths in frequency and in time",
    "sparseness": "The sparseness of each neuron, learned and in each control",
}
# The heading and the number format of each measure.
_MEASURE_COLUMNS = {
    "sparseness": ("Sparseness", "{:.3f}"),
    "largest_correlation": ("Largest correlation", "{:.2f}"),
    "under_80_ms": ("Under 80 ms", "{:.0%}"),
    "under_1_octave": ("Under 1 octave", "{:.0%}"),
    "variance": ("Variance kept", "{:.0%}"),
}
_PAPER_LOWER_BOUNDS = ("under_80_ms", "variance")


@dataclass(frozen=True)
class CodeReportData:
    """The content of the report on a fitted `WhiskerCode`.

    `measures` has a row, and `kind_counts` a column, for the code and for each control.
    """

    code: WhiskerCode
    is_simulated: bool
    training: Sequence[Recording]
    held_out: Sequence[Recording]
    summary: str
    measures: pd.DataFrame
    paper_measures: Mapping[str, float]
    kind_counts: pd.DataFrame
    paper_kind_counts: Mapping[str, int]
    figures: Mapping[str, "Figure"]


def format_measures(measures: pd.DataFrame, paper_measures: Mapping[str, float]) -> pd.DataFrame:
    """Format `measures` as strings, with `paper_measures` as the last row."""
    values = pd.concat([measures, pd.DataFrame([dict(paper_measures)], index=[_PAPER_LABEL])])
    table = pd.DataFrame({"Weights": values.index}, index=values.index)
    for column, (heading, number_format) in _MEASURE_COLUMNS.items():
        table[heading] = values[column].map(number_format.format, na_action="ignore").fillna("–")
        if column in _PAPER_LOWER_BOUNDS:
            table.loc[_PAPER_LABEL, heading] = f"over {paper_measures[column]:.0%}"
    return table


def format_accuracy(study: TextureStudy) -> str:
    low, high = study.accuracy_interval
    text = (
        f"{study.accuracy:.1%} of {len(study.predictions):,} held-out recordings were classified "
        f"correctly (95% interval: {low:.1%} to {high:.1%}). The chance level, from always "
        f"predicting the most frequent texture, is {study.baseline_accuracy:.1%}."
    )
    if low <= study.baseline_accuracy:
        text += " The accuracy is not clearly above chance."
    if (counts := study.predictions["texture"].value_counts()).nunique() > 1:
        text += (
            f" With the textures weighted equally, the accuracy is {study.balanced_accuracy:.1%} "
            f"and chance is {1 / len(counts):.1%}."
        )
    if study.copy_count:
        text += (
            f" Copies of other recordings ({study.copy_count:,}) were held out with their "
            "originals, and do not narrow the interval."
        )
    if study.segmented_textures:
        text += (
            f" For {', '.join(study.segmented_textures)} those are segments of a single "
            "recording, which are more similar than separate takes would be."
        )
    return text


def write_code_report(
    path: PathLike, report: CodeReportData, skipped_files: Sequence[str] = ()
) -> Path:
    kind_table = report.kind_counts.copy()
    kind_table.insert(0, "Kind", [f"{key}: {FIELD_KINDS[key]}" for key in kind_table.index])
    kind_table[_PAPER_LABEL] = pd.Series(dict(report.paper_kind_counts), dtype="Int64")
    training_sources = {recording.source_id for recording in report.training}
    return write_page(
        path,
        "whisker_code.html",
        title="A sparse code for vibrations",
        report=report,
        skipped_files=skipped_files,
        is_split_by_time=any(
            recording.source_id in training_sources for recording in report.held_out
        ),
        measure_table=render_table(format_measures(report.measures, report.paper_measures)),
        kind_table=render_table(kind_table),
        images={
            name: render_figure(figure, _FIGURE_ALT_TEXTS[name], dpi=130)
            for name, figure in report.figures.items()
        },
    )


def write_texture_report(
    path: PathLike,
    study: TextureStudy,
    predictions: pd.DataFrame | None,
    skipped_files: Sequence[str] = (),
) -> Path:
    """Write the report on `study`, with the `predictions` for any unlabelled recordings."""
    return write_page(
        path,
        "whisker_textures.html",
        title="Texture classification",
        study=study,
        skipped_files=skipped_files,
        confusion_image=render_figure(study.create_figures()["confusion"], "The confusion matrix"),
        summary=format_accuracy(study),
        misclassified_table=render_table(study.misclassified.drop(columns=["fold", "copy_of"])),
        prediction_table=None if predictions is None else render_table(predictions),
    )
