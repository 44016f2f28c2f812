"""Comparing the runs of a sweep or of a BehaviorSpace experiment."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pyimos.analysis.effects.analysis import EffectAnalysis
from pyimos.analysis.effects.levels import compute_confidence_intervals
from pyimos.analysis.lives import factorize_rows
from pyimos.analysis.time_series import FINAL, Response, SeriesStatistics, summarize_series
from pyimos.analysis.values import can_average, format_parameter_value, to_finite_floats
from pyimos.reports import effects_section
from pyimos.reports.effect_sentences import describe_effects
from pyimos.reports.effects_section import MAX_ANALYZED_METRICS, MAX_CATEGORIES, MAX_METRICS
from pyimos.reports.page import choose_decimal_places, format_interval, render_table
from pyimos.reports.time_section import build_time_section

MAX_CONDITION_ROWS = 100


def collect_responses(
    runs: pd.DataFrame,
    metrics: Sequence[str],
    series: pd.DataFrame | None,
    statistics: SeriesStatistics | None = None,
) -> dict[Response, "pd.Series[Any]"]:
    """Return the final values of `metrics`, and the statistics of their `series`, by run."""
    responses = effects_section.collect_final_responses(runs, metrics)
    if series is not None:
        names = _list_series_metrics(series)[:MAX_ANALYZED_METRICS]
        statistics = statistics or summarize_series(series, names)
        responses |= {
            key: values.reindex(runs.index)
            for key, values in statistics.items()
            if key.metric in names
        }
    return effects_section.drop_repeated_responses(responses)


class RunComparison:
    """The effects of parameters on the metrics of finished runs, and their presentation.

    Parameters
    ----------
    runs : pandas.DataFrame
        A row per finished run, indexed by run, with the parameters and each metric's final value.
    parameters, metrics : sequence of str
        Names of columns of `runs`.
    seeds : pandas.Series, optional
        Each run's random seed, if conditions share seeds.
    series : pandas.DataFrame, optional
        A long table with the columns `run` and `step`. Every other column is a metric.
    statistics : dict, optional
        The result of `summarize_series`, if `series` has only a sample of the rows.
    """

    def __init__(
        self,
        runs: pd.DataFrame,
        parameters: Sequence[str],
        metrics: Sequence[str],
        *,
        seeds: "pd.Series[Any] | None" = None,
        series: pd.DataFrame | None = None,
        statistics: SeriesStatistics | None = None,
    ) -> None:
        self._runs, self._metrics, self._series = runs, metrics, series
        self._parameters = runs[list(parameters)]
        self._values = collect_responses(runs, metrics, series, statistics)
        self.analysis = EffectAnalysis(self._parameters, self._values, seeds)
        self.responses = effects_section.select_responses(self.analysis)

    def describe_effects(self, parameter_noun: str) -> list[str]:
        return describe_effects(self.analysis, self.responses, parameter_noun)

    def build_sections(self, count_label: str) -> dict[str, Any]:
        """Return the variable `comparison` of templates/effects.html."""
        ranked_metrics = [*(response.metric for response in self.responses), *self._metrics]
        ranked_metrics = list(dict.fromkeys(ranked_metrics))
        condition_table = self._tabulate_conditions(ranked_metrics[:MAX_METRICS], count_label)
        return {
            "count_label": count_label,
            "sections": effects_section.build_response_sections(
                self.analysis, self.responses, len(self._runs)
            ),
            "time_section": self._build_time_section(ranked_metrics),
            "condition_table": render_table(condition_table.head(MAX_CONDITION_ROWS)),
            "condition_count": len(condition_table),
            "max_rows": MAX_CONDITION_ROWS,
            "sort_label": self.responses[0].label if self.responses else None,
            "omitted_metrics": ranked_metrics[MAX_METRICS:],
        }

    def _build_time_section(self, ranked_metrics: Sequence[str]) -> Any:
        if self._series is None or not self.responses:
            return None
        series_metrics = _list_series_metrics(self._series)
        metrics = [name for name in ranked_metrics if name in series_metrics][:MAX_METRICS]
        names = effects_section.rank_parameters(self.analysis, self.responses[0])
        parameters = self._parameters[list(dict.fromkeys([*names, *self._parameters.columns]))]
        return build_time_section(self._series, metrics, parameters)

    def _list_sampled_parameters(self) -> set[str]:
        return {
            name
            for sample in self.analysis.samples.values()
            for name, factor in sample.design.factors.items()
            if factor.is_sampled and isinstance(factor.levels[0], float)
        }

    def _tabulate_conditions(self, metrics: Sequence[str], count_label: str) -> pd.DataFrame:
        """Return a row per condition, by the first response. Only the first rows have metrics."""
        conditions = pd.Series(compute_group_indexes(self._parameters), self._runs.index)
        ranking = pd.Index(conditions.unique())
        if self.responses:
            means = to_finite_floats(self._values[self.responses[0]]).groupby(conditions).mean()
            ranking = means.sort_values(ascending=False, kind="stable").index
        top_conditions = conditions[conditions.isin(ranking[:MAX_CONDITION_ROWS])]
        first_runs = top_conditions.drop_duplicates()
        parameters = self._parameters.loc[first_runs.index].copy()
        for name in self._list_sampled_parameters():
            parameters[name] = parameters[name].map(lambda value: float(f"{value:.6g}"))
        columns: list[tuple[Any, Any]] = [
            (name, values.map(format_parameter_value, na_action="ignore").set_axis(first_runs))
            for name, values in parameters.astype(object).items()
        ]
        columns.append((count_label, conditions.value_counts()))
        values_by_label = {name: self._runs[name] for name in metrics if name in self._runs} | {
            response.label: self._values[response]
            for response in self.responses[:MAX_METRICS]
            if response.statistic != FINAL
        }
        for label, values in values_by_label.items():
            columns.append((label, _summarize_groups(values[top_conditions.index], top_conditions)))
        # A parameter may have the name of another column.
        table: pd.DataFrame = pd.concat([values.reindex(ranking) for _, values in columns], axis=1)
        return table.set_axis([name for name, _ in columns], axis=1)


def compute_group_indexes(columns: pd.DataFrame) -> Any:
    """Return, for each row, the index of its combination of values."""
    keys = [values.to_numpy() for _, values in columns.items()]
    codes = [pd.factorize(values, use_na_sentinel=False)[0] for values in keys]
    return factorize_rows(np.zeros(len(columns), np.int64), *codes)


def _list_series_metrics(series: pd.DataFrame) -> list[str]:
    return [name for name in series.columns if name not in ("run", "step")]


def _summarize_groups(values: "pd.Series[Any]", groups: "pd.Series[int]") -> "pd.Series[str]":
    """Return each group's non-breaking "mean ± margin", or its most frequent texts."""
    if not can_average(values):
        texts = values.dropna().map(format_parameter_value)
        return texts.groupby(groups).agg(_format_most_frequent)
    table = compute_confidence_intervals(to_finite_floats(values), groups)
    decimal_places = choose_decimal_places(table["mean"])
    intervals = [
        format_interval(mean, low, high, decimal_places).replace(" ", "\N{NO-BREAK SPACE}")
        for mean, low, high in table.itertuples(index=False)
    ]
    return pd.Series(intervals, table.index)


def _format_most_frequent(texts: "pd.Series[str]") -> str:
    """List the most frequent `texts` with their percentages, or return the only distinct one."""
    fractions = texts.value_counts(normalize=True).head(MAX_CATEGORIES)
    if len(fractions) == 1:
        return str(fractions.index[0])
    return ", ".join(f"{text} {fraction:.0%}" for text, fraction in fractions.items())
