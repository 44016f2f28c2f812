"""`pyimos.effects`: the effect of each varied setting of a sweep, as a data frame."""

import math

import pandas as pd

from pyimos.analysis.effects.analysis import EffectAnalysis
from pyimos.analysis.effects.levels import DIFFERENCE_COLUMNS
from pyimos.analysis.values import can_average
from pyimos.core.errors import InputError, make_unknown_name_error

LEVEL_COLUMNS = ["setting", "value", "lives", "mean", "low", "high", *DIFFERENCE_COLUMNS]


def list_measures(results: pd.DataFrame) -> list[str]:
    """List the sweep's measures that are still columns of `results`."""
    return [name for name in results.attrs["measures"] if name in results]


def list_numeric_measures(results: pd.DataFrame) -> list[str]:
    """List the measures that can be averaged, including Boolean ones."""
    return [name for name in list_measures(results) if can_average(results[name])]


def effects(
    results: pd.DataFrame, measure: str | None = None, *, within: str | None = None
) -> pd.DataFrame:
    """Estimate the effect of each varied setting on a measure. Failed lives are excluded.

    Parameters
    ----------
    results : pandas.DataFrame
        A frame from `read_sweep` or `sweep`, with its `attrs`.
    measure : str, optional
        The name of a column. By default, the first numeric measure.
    within : str, optional
        A varied setting. The others are then compared at each of its values, which are in the
        column `within`, and `share` and `p_value` are those of their interactions with it.

    Returns
    -------
    pandas.DataFrame
        One row per `setting` and `value`, with the number of `lives`. `mean` is averaged over all
        other settings, and `difference` is relative to the setting's first value. Their 95%
        confidence intervals are in `low` and `high`, and in `difference_low` and
        `difference_high`. `share` is the fraction of the variance that the setting explains, and
        `p_value` is corrected for all settings and interactions; neither depends on the order of
        the values. A setting with over 20 numbers, or a sampled one, has a row per range of
        values, and `value` is the range's mean.

    Raises
    ------
    InputError
        If `results` is not from a sweep, `measure` is not a numeric column, `within` is not
        varied, or no setting is.
    """
    if not (isinstance(results, pd.DataFrame) and {"sweep", "varied"} <= results.attrs.keys()):
        raise InputError("results must be a frame from pyimos.read_sweep, with its attrs.")
    numeric_measures, settings = list_numeric_measures(results), results.attrs["varied"]
    measure = next(iter(numeric_measures), "") if measure is None else measure
    if measure not in results or not can_average(results[measure]):
        raise make_unknown_name_error("measure", measure, numeric_measures)
    analysis = EffectAnalysis(results[settings], {measure: results[measure]}, results["seed"])
    factors = analysis.samples[measure].design.factors if analysis.samples else {}
    if within is not None and within not in factors:
        raise make_unknown_name_error("varied setting", within, factors)
    tables = [
        _tabulate_setting(results, analysis, measure, setting, within)
        for setting in factors
        if setting != within
    ]
    if not tables:
        subject = "setting" if within is None else f"setting but {within}"
        raise InputError(f"The lives that have {measure} vary no {subject}, so it has no effects.")
    return pd.concat(tables, ignore_index=True)


def _tabulate_setting(
    results: pd.DataFrame, analysis: EffectAnalysis, measure: str, setting: str, within: str | None
) -> pd.DataFrame:
    sample = analysis.samples[measure]
    factor = sample.design.factors[setting]
    levels = set(factor.levels)
    values = [value for value in results[setting].dropna().unique() if value in levels]
    table = sample.compare_levels(setting, within=within, baseline=values[0])
    if not factor.is_sampled:
        table = table.assign(order=table["value"].map(values.index))
        table = table.sort_values(["within_code", "order"])
    term = {setting} if within is None else {setting, within}
    effect = next((each for each in analysis.effects[measure] if set(each.term) == term), None)
    table = table.assign(setting=setting, lives=table["runs"], within=table["within_value"])
    return table[["within"] * (within is not None) + LEVEL_COLUMNS].assign(
        share=effect.share if effect else math.nan, p_value=effect.p_value if effect else math.nan
    )
