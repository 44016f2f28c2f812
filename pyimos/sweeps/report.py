"""The HTML report and the terminal summary of a sweep."""

from pathlib import Path
from typing import Any

import pandas as pd

from pyimos.analysis.settings_text import format_setting
from pyimos.analysis.time_series import SeriesStatistics
from pyimos.analysis.values import format_parameter_value
from pyimos.core.files import PathLike
from pyimos.reports.effects_section import EffectRow, build_effect_rows
from pyimos.reports.page import render_table, write_page
from pyimos.reports.run_comparison import RunComparison, compute_group_indexes
from pyimos.sweeps.effects import list_measures
from pyimos.sweeps.messages import STATUS_OK

MAX_FAILURE_ROWS = 20
MAX_SUMMARY_FAILURE_ROWS = 3
MEASURE_DEFINITIONS = {
    "satisfaction": "The mean proclivity per step over the last third of a life. "
    "A proclivity is how much the agent likes an action with its outcome.",
    "life_satisfaction": "The mean proclivity per step over the whole life, including learning.",
    "schemas": "The number of schemas that IMOS has learned, or of the planner's states.",
    "targets": "The number of targets reached in the last third.",
    "episode_return": "The mean total reward of the episodes that end in the last third.",
    "ticks": "The model's tick counter when the run ended.",
    "rows_right": "The number of filters whose best move runs along their edge.",
    "rms_error": "The root mean square difference between the gaze's table and the ideal one.",
    "doubtful": "The number of filters with too little evidence.",
    "settled": "The step from which every filter's best move stayed right.",
    "reward": "The mean similarity of the responses before and after a move, in the last third.",
}
MODEL_MEASURES = ("satisfaction", "ticks")  # any other is a metric, whatever its name


def write_sweep_report(
    results: pd.DataFrame,
    path: PathLike,
    series: pd.DataFrame | None = None,
    statistics: SeriesStatistics | None = None,
) -> Path:
    """Write the HTML report of `results`, a frame from `read_sweep`, and return its path.

    `series` is a long table of metrics by `step`, whose column `run` has the index of `results`.
    If it has only a sample of the steps, `statistics` summarizes all of them.
    """
    attrs, comparison = results.attrs, _compare_lives(results, series, statistics)
    failure_table = _build_failure_table(results)
    is_model = "model" in attrs["fixed"] or "model" in attrs["varied"]
    return write_page(
        path,
        "sweep.html",
        title=attrs["sweep"],
        summary=" ".join(
            [_describe_life_count(results), *_describe_effects(results, comparison, statistics)]
        ),
        definitions={
            name: MEASURE_DEFINITIONS[name]
            for name in list_measures(results)
            if name in (MODEL_MEASURES if is_model else MEASURE_DEFINITIONS)
        },
        failure_table=render_table(failure_table) if len(failure_table) else None,
        comparison=comparison.build_sections("Lives")
        if results["status"].eq(STATUS_OK).any()
        else None,
        fixed_settings={
            key.removeprefix("model."): _format_fixed_value(value)
            for key, value in attrs["fixed"].items()
            if value != {}
        },
        versions=[f"{name} {version}" for name, version in attrs["versions"].items()],
    )


def format_sweep_summary(
    results: pd.DataFrame,
    series: pd.DataFrame | None = None,
    statistics: SeriesStatistics | None = None,
) -> str:
    """Return the report's lead, the means that it refers to and the failures, for a terminal."""
    lines = [_describe_life_count(results)]
    if earlier_count := len(results) - results.attrs.get("run", len(results)):
        lines[0] += f" {earlier_count:,} were already stored."
    comparison = _compare_lives(results, series, statistics)
    lines += _describe_effects(results, comparison, statistics)
    for response in comparison.responses[:1]:
        if effect_rows := build_effect_rows(comparison.analysis, response):
            lines += ["", *_format_text_table(response.label, effect_rows)]
    if len(failure_table := _build_failure_table(results)):
        lines += ["", "Failed lives are excluded. Pass --retry to rerun them."]
        failures = failure_table.head(MAX_SUMMARY_FAILURE_ROWS).itertuples(index=False)
        for status, life_count, _, message in failures:
            lines.append(f"  {life_count:,} × {status}: {message}")
    return "\n".join(lines)


def _compare_lives(
    results: pd.DataFrame, series: pd.DataFrame | None, statistics: SeriesStatistics | None
) -> RunComparison:
    lives = results[results["status"] == STATUS_OK]
    return RunComparison(
        lives,
        results.attrs["varied"],
        list_measures(results),
        seeds=lives["seed"],
        series=series,
        statistics=statistics,
    )


def _describe_effects(
    results: pd.DataFrame, comparison: RunComparison, statistics: SeriesStatistics | None
) -> list[str]:
    sentences = [
        *comparison.describe_effects("setting"),
        *_describe_zero_variance(results, statistics or {}),
    ]
    designs = [sample.design for sample in comparison.analysis.samples.values()]
    if results["seed"].nunique() == 1 and any(d.factors and d.point_codes is None for d in designs):
        sentences.append("Confidence intervals require at least two seeds.")
    return sentences


def _format_text_table(measure: str, effect_rows: list[EffectRow]) -> list[str]:
    rows = [("", measure, "difference")]
    rows += [(f"{row.parameter} {row.value}", row.mean, row.difference) for row in effect_rows]
    label_width, mean_width = (max(len(row[index]) for row in rows) for index in (0, 1))
    return [
        f"  {label:{label_width}}  {mean:>{mean_width}}  {difference}".rstrip()
        for label, mean, difference in rows
    ]


def _describe_life_count(results: pd.DataFrame) -> str:
    life_count, planned_count = len(results), results.attrs["planned"]
    text = f"{life_count:,}" + (f" of {planned_count:,}" if life_count < planned_count else "")
    text += " life" if planned_count == 1 else " lives"
    if failure_count := int(results["status"].ne(STATUS_OK).sum()):
        text += f", of which {failure_count:,} failed"
    return f"{text}."


def _describe_zero_variance(results: pd.DataFrame, statistics: SeriesStatistics) -> list[str]:
    """Return a warning if the seed has no effect, since zero-width intervals suggest certainty."""
    measures = list_measures(results)
    success_mask = results["status"].eq(STATUS_OK).to_numpy()
    condition_indexes = compute_group_indexes(results[results.attrs["varied"]])
    values = results[measures].assign(**{key.label: column for key, column in statistics.items()})
    groups = values[success_mask].groupby(condition_indexes[success_mask])
    if measures and (groups.size() > 1).any() and (groups.nunique() <= 1).all(axis=None):
        return [
            "Every seed gave the same result: the lives are deterministic, "
            "or the model sets its own seed."
        ]
    return []


def _build_failure_table(results: pd.DataFrame) -> pd.DataFrame:
    """Group the failed lives by status and message, the most frequent first."""
    failures = results[results["status"] != STATUS_OK]
    group_indexes = pd.Series(
        compute_group_indexes(failures[["status", "message"]]), failures.index
    )
    rows = []
    for group_index, life_count in group_indexes.value_counts().head(MAX_FAILURE_ROWS).items():
        first_failure = failures[group_indexes == group_index].iloc[0]
        settings = first_failure[[*results.attrs["varied"], "seed"]].dropna()
        description = ", ".join(
            f"{key} {format_parameter_value(value)}" for key, value in settings.items()
        )
        rows.append((first_failure["status"], life_count, description, first_failure["message"]))
    return pd.DataFrame(rows, columns=["Status", "Lives", "First failure", "Message"])


def _format_fixed_value(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(
            key if key == item else f"{key}: {_format_fixed_value(item)}"
            for key, item in value.items()
        )
    return format_parameter_value(format_setting(value) if isinstance(value, str) else value)
