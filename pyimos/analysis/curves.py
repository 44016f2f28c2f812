"""Learning curves: measures averaged over consecutive windows of steps."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pyimos.analysis.lives import EncodedLife, get_optional_column, split_lives
from pyimos.core.arrays import Float64Array, Int64Array
from pyimos.core.errors import validate_integer

DEFAULT_WINDOW_COUNT = 60
MIN_WINDOW_STEPS = 5
BAND_QUANTILES = (0.1, 0.9)
FRACTION_MEASURES = ("accuracy", "coverage")
MEASURE_LABELS = {
    "satisfaction": "Satisfaction",
    "accuracy": "Accuracy of anticipation",
    "schemas": "Schema count",
    "coverage": "Steps with an expectation",
}


def learning_curves(trace: pd.DataFrame, window: int | None = None) -> pd.DataFrame:
    """Compute the learning curves of each life.

    Parameters
    ----------
    trace : pandas.DataFrame
        A trace of one or more lives.
    window : int, optional
        The number of steps per point. By default a sixtieth of the longest life, and at least 5.

    Returns
    -------
    pandas.DataFrame
        A row for each `life` and window. `step` is the window's last step, `satisfaction` its
        mean proclivity, `accuracy` the fraction of the learner's expected outcomes that occurred,
        `schemas` the mean schema count, and `coverage` the fraction of steps that had an expected
        outcome. The last three are NaN if the learner does not report them.
    """
    return compute_curves(trace, split_lives(trace), window)


def compute_curves(
    trace: pd.DataFrame, lives: Sequence[EncodedLife], window: int | None
) -> pd.DataFrame:
    """Return `learning_curves` for `lives`, which are already split from `trace`."""
    first_step = min(life.steps[0] for life in lives)
    last_step = max(life.steps[-1] for life in lives)
    if window is None:
        window = max(MIN_WINDOW_STEPS, -(-int(last_step - first_step + 1) // DEFAULT_WINDOW_COUNT))
    window = validate_integer("window", window, 1, 2**62)
    accuracy = _score_expectations(trace)
    schema_counts = get_optional_column(trace, "schemas", slice(None))
    curves = []
    for life in lives:
        window_ends = compute_window_ends(life.steps, window, last_step)
        start_indices = np.flatnonzero(np.r_[True, window_ends[1:] != window_ends[:-1]])
        scores = accuracy[life.row_indices]
        is_scored = ~np.isnan(scores)
        coverage = np.where(is_scored.any(), is_scored, np.nan)
        measures = (life.proclivities, scores, schema_counts[life.row_indices], coverage)
        means = [_compute_window_means(values, start_indices) for values in measures]
        curves.append([window_ends[start_indices], *means])
    columns = map(np.concatenate, zip(*curves, strict=True))
    life_ids = [life.life_id for life, curve in zip(lives, curves, strict=True) for _ in curve[0]]
    return pd.DataFrame(
        {"life": life_ids, **dict(zip(["step", *MEASURE_LABELS], columns, strict=True))}
    )


def _compute_window_means(values: Float64Array, start_indices: Int64Array) -> Float64Array:
    """Return the mean of each window of `values`, ignoring NaN."""
    is_valid = ~np.isnan(values)
    counts = np.add.reduceat(is_valid, start_indices, dtype=np.int64)
    totals = np.add.reduceat(np.where(is_valid, values, 0), start_indices)
    return np.where(counts > 0, totals / np.maximum(counts, 1), np.nan)


def compute_window_ends(steps: Int64Array, window: int, last_step: int | None = None) -> Int64Array:
    """Round `steps` up to multiples of `window`, capped at `last_step` or at their maximum."""
    max_step = steps.max() if last_step is None else last_step
    window_ends: Int64Array = np.minimum(-(-steps // window) * window, max_step)
    return window_ends


def _score_expectations(trace: pd.DataFrame) -> Float64Array:
    """Return 1 where the outcome was as expected, 0 where not, and NaN without an expectation."""
    if "expected" not in trace or not (is_scored := trace["expected"].notna().to_numpy()).any():
        return np.full(len(trace), np.nan)
    is_correct = (trace["expected"] == trace["outcome"]).to_numpy(bool, na_value=False)
    return np.where(is_scored, is_correct, np.nan)


def compute_quantile_band(x: "pd.Series[Any]", values: "pd.Series[float]") -> pd.DataFrame:
    """Return, for each `x`, the `mean` of `values` and their `BAND_QUANTILES`, `low` and `high`."""
    grouped = values.groupby(x)
    low, high = (grouped.quantile(quantile) for quantile in BAND_QUANTILES)
    return pd.DataFrame({"mean": grouped.mean(), "low": low, "high": high}).dropna()
