"""Summarizing a long table, which has the columns `run` and `step` and one for each metric."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from pyimos.analysis.curves import DEFAULT_WINDOW_COUNT, compute_window_ends
from pyimos.analysis.values import can_average, to_finite_floats

FINAL = "final"
# In order of preference, where several show an effect about equally well.
STATISTIC_LABELS = {
    FINAL: "{}",
    "max": "the peak of {}",
    "mean": "the mean of {} over time",
    "min": "the minimum of {}",
    "peak_step": "the step at which {} peaks",
}


class Response(NamedTuple):
    """One number per run: a statistic of a metric's time series."""

    metric: str
    statistic: str = FINAL

    @property
    def label(self) -> str:
        return STATISTIC_LABELS[self.statistic].format(self.metric)


SeriesStatistics = dict[Response, "pd.Series[float]"]  # each indexed by run


def summarize_series(table: pd.DataFrame, metrics: Sequence[str]) -> SeriesStatistics:
    """Return each statistic but the final value, by run, for the numeric `metrics` of `table`."""
    if not table["run"].duplicated().any():
        return {}
    runs, steps = table["run"].to_numpy(), table["step"].reset_index(drop=True)
    responses = {}
    for metric in (name for name in metrics if can_average(table[name])):
        values = to_finite_floats(table[metric]).reset_index(drop=True)
        groups = values.groupby(runs)
        for statistic in ("max", "mean", "min"):
            responses[Response(metric, statistic)] = groups.agg(statistic)
        peak_steps = steps.where(values == groups.transform("max")).groupby(runs).min()
        responses[Response(metric, "peak_step")] = peak_steps.astype("float64")
    return responses


def compute_window_means(table: pd.DataFrame, metrics: Sequence[str]) -> pd.DataFrame:
    """Return the means of the numeric `metrics`, indexed by run and by a window's last step."""
    steps = table["step"].fillna(0).to_numpy(np.int64)
    window = max(1, -(-int(steps.max(initial=0)) // (2 * DEFAULT_WINDOW_COUNT)))
    values = pd.DataFrame(
        {name: to_finite_floats(table[name]) for name in metrics if can_average(table[name])},
        table.index,
    )
    return values.groupby([table["run"].to_numpy(), compute_window_ends(steps, window)]).mean()
