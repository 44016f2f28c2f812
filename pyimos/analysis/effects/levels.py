"""The mean at each level of a factor, and the differences between levels."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from pyimos.analysis.effects.design import Design
from pyimos.core.arrays import Float64Array, Int64Array

CONFIDENCE_LEVEL = 0.95
MAX_RANGES, MAX_INTERACTION_RANGES, MAX_MODERATOR_RANGES = 8, 4, 3
DIFFERENCE_COLUMNS = ["difference", "difference_low", "difference_high"]


def compare_levels(
    design: Design,
    values: Float64Array,
    seed_codes: Int64Array | None,
    name: str,
    *,
    within: str | None = None,
    baseline: Any = None,
) -> pd.DataFrame:
    """Return a row for each level of the factor `name`, at each level of the factor `within`.

    The columns are `within_code`, `within_value`, `within_label`, `code`, `value`, `label`, `runs`,
    `mean`, `low`, `high` and `DIFFERENCE_COLUMNS`. Means are adjusted for the other factors.
    Differences are from the level `baseline`: by default the lowest number, or the category with
    the lowest mean.
    """
    factor = design.factors[name]
    term = (name,) if within is None else (name, within)
    groups = factor.group_levels(MAX_RANGES if within is None else MAX_INTERACTION_RANGES)
    outer_groups = (
        groups._replace(codes=np.zeros(len(values), np.int64), values=[None], labels=[""])
        if within is None
        else design.factors[within].group_levels(MAX_MODERATOR_RANGES)
    )
    adjusted_values, adjustment_rank = design.adjust_values(values, term)

    is_sampled = any(design.factors[member].is_sampled for member in term)
    is_paired = seed_codes is not None and not is_sampled
    unit_codes = design.point_codes if is_sampled else seed_codes
    runs = pd.DataFrame(
        {
            "within_code": outer_groups.codes,
            "code": groups.codes,
            "unit": np.arange(len(values)) if unit_codes is None else unit_codes,
            "value": adjusted_values,
        }
    )
    runs = runs[(runs["within_code"] >= 0) & (runs["code"] >= 0)]
    cell_keys = ["within_code", "code"]
    unit_means = runs.groupby([*cell_keys, "unit"])["value"].mean()
    cells = unit_means.groupby(cell_keys).agg(["mean", "sem", "count"])
    if not (design.is_replicated or design.point_codes is not None):
        cells["sem"] = np.nan
    elif unit_codes is None and design.is_replicated:
        # Only the variation within conditions is noise: the rest may be an interaction.
        deviations = values - design.expand_to_runs(design.sum_by_condition(values))
        runs["square"] = deviations[runs.index] ** 2
        runs["condition"] = design.condition_codes[runs.index]
        cell_runs = runs.groupby(cell_keys)
        degrees_of_freedom = cells["count"] - cell_runs["condition"].nunique()
        variances = cell_runs["square"].sum() / degrees_of_freedom.where(degrees_of_freedom > 0)
        cells = cells.assign(sem=(variances / cells["count"]) ** 0.5, count=degrees_of_freedom + 1)
    elif not is_paired:  # the adjustment has fitted some of the noise
        cells["sem"] *= np.sqrt(len(unit_means) / max(1, len(unit_means) - adjustment_rank))

    if baseline is not None and not factor.is_sampled:
        baseline_code = factor.levels.index(baseline)
    else:
        level_means = cells["mean"].groupby("code").mean()
        baseline_code = level_means.index[0 if factor.is_numeric else int(level_means.argmin())]
    if is_paired:
        differences = _compute_paired_differences(unit_means, baseline_code)
    else:
        differences = _compute_welch_differences(cells, baseline_code)
    differences.columns = pd.Index(DIFFERENCE_COLUMNS)
    differences = differences.mask(differences.abs() < 1e-12 * np.abs(values).max(), 0.0)

    table = _build_intervals(cells["mean"], cells["sem"], cells["count"] - 1)
    table = table.assign(runs=runs.groupby(cell_keys).size()).join(differences).reset_index()
    table.loc[table["code"] == baseline_code, DIFFERENCE_COLUMNS] = np.nan
    for prefix, source in (("within_", outer_groups), ("", groups)):
        codes = table[f"{prefix}code"]
        table[f"{prefix}value"] = pd.Series([source.values[code] for code in codes], dtype=object)
        table[f"{prefix}label"] = [source.labels[code] for code in codes]
    return table


def compute_confidence_intervals(values: "pd.Series[float]", keys: Any) -> pd.DataFrame:
    """Return the `mean`, `low` and `high` of independent `values`, grouped by `keys`."""
    groups = values.groupby(keys)
    return _build_intervals(groups.mean(), groups.sem(), groups.count() - 1)


def _build_intervals(means: Any, standard_errors: Any, degrees_of_freedom: Any) -> pd.DataFrame:
    margins = standard_errors * stdtrit(degrees_of_freedom, (1 + CONFIDENCE_LEVEL) / 2)
    return pd.DataFrame({"mean": means, "low": means - margins, "high": means + margins})


def _align_baseline(table: Any, baseline_code: int) -> Any:
    """Return, for each row of `table`, the row that differs only in having `baseline_code`."""
    baseline_rows = table.xs(baseline_code, level="code")
    return baseline_rows.reindex(table.index.droplevel("code")).set_axis(table.index)


def _compute_paired_differences(unit_means: "pd.Series[float]", baseline_code: int) -> pd.DataFrame:
    differences = unit_means - _align_baseline(unit_means, baseline_code)
    return compute_confidence_intervals(differences, ["within_code", "code"])


def _compute_welch_differences(cells: pd.DataFrame, baseline_code: int) -> pd.DataFrame:
    baselines = _align_baseline(cells, baseline_code)
    variances = cells["sem"] ** 2 + baselines["sem"] ** 2
    degrees_of_freedom = 1 / sum(
        (side["sem"] ** 2 / variances).fillna(0.5) ** 2 / (side["count"] - 1)
        for side in (cells, baselines)
    )
    return _build_intervals(cells["mean"] - baselines["mean"], variances**0.5, degrees_of_freedom)
