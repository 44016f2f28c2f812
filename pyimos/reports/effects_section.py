"""The sections on the effects of parameters, shared by sweeps and BehaviorSpace experiments."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pyimos.analysis.effects.analysis import Effect, EffectAnalysis, ResponseSample
from pyimos.analysis.effects.design import Term
from pyimos.analysis.effects.levels import DIFFERENCE_COLUMNS
from pyimos.analysis.time_series import FINAL, Response
from pyimos.analysis.values import can_average, format_parameter_value
from pyimos.reports.charts import Chart, build_chart, choose_line_colors
from pyimos.reports.effect_sentences import MIN_SHARE, format_term, order_interaction
from pyimos.reports.page import choose_decimal_places, format_interval

MAX_ANALYZED_METRICS, MAX_METRICS = 100, 12
MAX_PARAMETERS = 8
MAX_LEVELS = 20  # per parameter
MAX_CATEGORIES = 5  # of a text metric
MAX_INTERACTIONS = 3  # per metric
MAX_INTERACTION_LEVELS = 12
MIN_CHART_POINTS = 3


class EffectRow(NamedTuple):
    """The formatted mean at one level of a parameter."""

    parameter: str
    value: str
    run_count: int
    mean: str
    difference: str
    is_significant: bool  # the effect is, and the interval of this difference excludes zero
    bar_percentages: list[float]  # horizontal positions of the interval's low, high and center


class InteractionTable(NamedTuple):
    """The means at each level of `parameter` (a row), within each of `moderator` (a column)."""

    parameter: str
    moderator: str
    is_significant: bool
    column_labels: list[str]
    rows: list[tuple[str, list[EffectRow | None]]]
    chart: Chart | None


class ResponseSection(NamedTuple):
    """The variable `section` of templates/effects.html."""

    label: str
    effects: list[tuple[str, Effect]]  # the significant ones, with their names
    interactions: list[InteractionTable]
    effect_rows: list[EffectRow]
    charts: list[Chart]
    omitted_parameters: list[str]
    missing_count: int  # runs without a finite value


def collect_final_responses(
    runs: pd.DataFrame, metrics: Sequence[str]
) -> dict[Response, "pd.Series[Any]"]:
    """Return each numeric metric, and an indicator for each value of a metric with few texts."""
    responses = {}
    for name in metrics[:MAX_ANALYZED_METRICS]:
        values = runs[name]
        if can_average(values):
            responses[Response(name)] = values
        elif pd.api.types.infer_dtype(values) == "string":
            texts = sorted(values.dropna().unique())
            # Of two values, one is the complement of the other.
            for text in texts[len(texts) == 2 :] if 1 < len(texts) <= MAX_CATEGORIES else ():
                label = f"the fraction with {name} {format_parameter_value(text)}"
                responses[Response(label)] = values.eq(text).astype(float).where(values.notna())
    return responses


def select_responses(analysis: EffectAnalysis) -> list[Response]:
    """Return, for each metric, the statistic that shows its effects. Affected metrics come first.

    The final value is preferred, unless the parameters explain twice as much of another statistic.
    """
    shares_by_metric: dict[str, dict[Response, float]] = {}
    for response in analysis.samples:
        share = sum(effect.share for effect in analysis.list_significant_effects(response))
        shares_by_metric.setdefault(response.metric, {})[response] = share
    responses = [
        next(response for response, share in shares.items() if 2 * share >= max(shares.values()))
        for shares in shares_by_metric.values()
    ]
    return sorted(responses, key=lambda response: not analysis.list_significant_effects(response))


def drop_repeated_responses(
    responses: Mapping[Response, "pd.Series[Any]"],
) -> dict[Response, "pd.Series[Any]"]:
    """Drop the statistics that equal the final value, as the peak of a growing metric does."""
    return {
        response: values
        for response, values in responses.items()
        if response.statistic == FINAL
        or not (values == responses.get(Response(response.metric), np.nan)).all()
    }


def build_response_sections(
    analysis: EffectAnalysis, responses: Sequence[Response], run_count: int
) -> list[ResponseSection]:
    """Return a section for each of `responses` that depends on a varied parameter's runs."""
    return [
        _build_section(analysis, response, run_count, is_first=index == 0)
        for index, response in enumerate(responses[:MAX_METRICS])
        if analysis.effects[response]
    ]


def rank_parameters(analysis: EffectAnalysis, response: Response) -> list[str]:
    """Return the parameters by their largest effect on `response`, the significant ones first."""
    effects = sorted(analysis.effects[response], key=lambda effect: not effect.is_significant)
    sample = analysis.samples[response]
    names = [name for effect in effects for name in order_interaction(sample, effect.term)]
    return list(dict.fromkeys([*names, *sample.design.factors]))


def build_effect_rows(analysis: EffectAnalysis, response: Response) -> list[EffectRow]:
    """Return the rows of the `MAX_PARAMETERS` parameters that affect `response` most."""
    return _format_main_rows(_compare_main_levels(analysis, response))


def _compare_main_levels(analysis: EffectAnalysis, response: Response) -> dict[str, pd.DataFrame]:
    terms = {effect.term for effect in analysis.list_significant_effects(response)}
    sample = analysis.samples[response]
    return {
        name: sample.compare_levels(name).assign(parameter=name, is_significant=(name,) in terms)
        for name in rank_parameters(analysis, response)[:MAX_PARAMETERS]
    }


def _build_section(
    analysis: EffectAnalysis, response: Response, run_count: int, *, is_first: bool
) -> ResponseSection:
    sample, effects = analysis.samples[response], analysis.list_significant_effects(response)
    pairs = [effect for effect in effects if len(effect.term) == 2 and effect.share >= MIN_SHARE]
    interacting_names = {name for effect in pairs[:MAX_INTERACTIONS] for name in effect.term}
    terms = {effect.term: True for effect in pairs[:MAX_INTERACTIONS]}
    main_names = rank_parameters(analysis, response)
    if is_first and not terms and len(main_names) > 1:
        first, second = main_names[:2]
        if second not in sample.design.confounders[first]:
            terms = {(first, second): any({first, second} == set(e.term) for e in effects)}
    tables = _compare_main_levels(analysis, response)
    all_means = [mean for table in tables.values() for mean in table["mean"]]
    # A line that pools an interaction's levels may be flat although the effect is strong.
    charts = (
        _build_level_chart(f"By {name}", sample, name, {response.label: table}, y_values=all_means)
        for name, table in tables.items()
        if sample.design.factors[name].is_numeric
        and len(table) >= MIN_CHART_POINTS
        and name not in interacting_names
    )
    interactions = (_build_interaction(sample, *item) for item in terms.items())
    return ResponseSection(
        label=response.label,
        effects=[(format_term(sample, effect.term), effect) for effect in effects],
        interactions=[table for table in interactions if table],
        effect_rows=_format_main_rows(tables),
        charts=[chart for chart in charts if chart],
        omitted_parameters=main_names[MAX_PARAMETERS:],
        missing_count=run_count - len(sample.values),
    )


def _format_main_rows(tables: Mapping[str, pd.DataFrame]) -> list[EffectRow]:
    def order_levels(table: pd.DataFrame) -> pd.DataFrame:
        is_numeric = pd.api.types.infer_dtype(table["value"]) in ("integer", "floating")
        table = table if is_numeric else table.sort_values("mean", kind="stable")
        return _select_evenly(table, MAX_LEVELS)

    return _format_rows(pd.concat(map(order_levels, tables.values()))) if tables else []


def _select_evenly(rows: pd.DataFrame, max_count: int) -> pd.DataFrame:
    """Return up to `max_count` evenly spaced `rows`, including the first and the last."""
    indices = np.linspace(0, len(rows) - 1, min(len(rows), max_count)).round().astype(int)
    return rows.take(indices)


def _format_rows(table: pd.DataFrame) -> list[EffectRow]:
    decimal_places = choose_decimal_places(table["mean"])
    bars = table[["difference_low", "difference_high", "difference"]].to_numpy()
    bars = np.where(np.isnan(bars), bars[:, 2:], bars)  # a missing interval has zero width
    bars = 50 + 48 * bars / (np.abs(np.nan_to_num(bars)).max() or 1)
    rows = []
    for row, bar in zip(table.to_dict("records"), bars, strict=True):
        difference, low, high = (row[name] for name in DIFFERENCE_COLUMNS)
        rows.append(
            EffectRow(
                parameter=row["parameter"],
                value=row["label"],
                run_count=row["runs"],
                mean=format_interval(row["mean"], row["low"], row["high"], decimal_places),
                difference=format_interval(difference, low, high, decimal_places, "+"),
                is_significant=row["is_significant"] and low * high > 0,
                bar_percentages=[] if np.isnan(bar).any() else bar.round(1).tolist(),
            )
        )
    return rows


def _build_interaction(
    sample: ResponseSample, term: Term, is_significant: bool
) -> InteractionTable | None:
    name, moderator = order_interaction(sample, term)
    if not np.all([sample.design.factors[member].codes >= 0 for member in term], axis=0).any():
        return None  # options of different learners
    table = sample.compare_levels(name, within=moderator)
    if table["within_code"].nunique() < 2 or table["code"].nunique() < 2:
        return None
    columns = _select_evenly(table.drop_duplicates("within_code"), MAX_INTERACTION_LEVELS)
    levels = _select_evenly(table.drop_duplicates("code").sort_values("code"), MAX_LEVELS)
    table = table[table["within_code"].isin(columns["within_code"])]
    formatted_rows = _format_rows(table.assign(parameter=name, is_significant=is_significant))
    keys = zip(table["code"], table["within_code"], strict=True)
    cells = dict(zip(keys, formatted_rows, strict=True))
    lines = {
        f"{moderator} {rows['within_label'].iloc[0]}": rows
        for _, rows in table.groupby("within_code")
    }
    colors = choose_line_colors(len(lines), is_ordered=sample.design.factors[moderator].is_numeric)
    return InteractionTable(
        parameter=name,
        moderator=moderator,
        is_significant=is_significant,
        column_labels=columns["within_label"].tolist(),
        rows=[
            (label, [cells.get((code, column)) for column in columns["within_code"]])
            for code, label in zip(levels["code"], levels["label"], strict=True)
        ],
        chart=_build_level_chart("", sample, name, lines, colors),
    )


def _build_level_chart(
    title: str,
    sample: ResponseSample,
    name: str,
    lines: Mapping[str, pd.DataFrame],
    colors: Sequence[str] | None = None,
    y_values: Sequence[float] = (),
) -> Chart | None:
    """Chart the tables in `lines` against the factor `name`.

    The y axis also covers `y_values`, so that noise does not look as large as an effect.
    """
    factor = sample.design.factors[name]
    bands = {
        label: rows[["mean", "low", "high"]]
        .fillna({"low": rows["mean"], "high": rows["mean"]})
        .set_axis(pd.Index(rows["value" if factor.is_numeric else "code"], dtype=float))
        for label, rows in lines.items()
    }
    return build_chart(
        title,
        bands,
        colors=colors,
        x_title=name,
        x_categories=None if factor.is_numeric else [*map(format_parameter_value, factor.levels)],
        y_values=y_values,
        from_zero=False,
        has_points=True,
    )
