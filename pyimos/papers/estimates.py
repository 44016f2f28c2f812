"""Estimators: callables that compute a value and its 95% confidence interval from a table of runs.

`expression` is a column name or an expression for `DataFrame.eval`; runs for which it is missing
are dropped. `condition` and `control` select rows by the column `condition`. Runs with the same
value in the column `group_by` are averaged into one observation.
"""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd
from scipy import stats

CONFIDENCE_LEVEL = 0.95
SIGNIFICANCE_LEVEL = 0.01
MEDIUM_EFFECT_SIZE, MIN_POWER = 0.3, 0.8  # Cohen's conventions, for w


class Estimate(NamedTuple):
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    sample_size: int = 0

    @classmethod
    def from_exact_value(cls, value: float, sample_size: int) -> "Estimate":
        return cls(value, value, value, sample_size)


Estimator = Callable[[pd.DataFrame], Estimate]


@dataclass(frozen=True)
class SampleProportion:
    """The proportion of runs for which `expression` is true, with the Wilson score interval."""

    expression: str
    condition: str

    def __call__(self, runs: pd.DataFrame) -> Estimate:
        sample = select_sample(runs, self.expression, self.condition)
        if sample.empty:
            return Estimate()
        test_result = stats.binomtest(int(sample.sum()), len(sample))
        low, high = test_result.proportion_ci(CONFIDENCE_LEVEL, "wilson")
        return Estimate(sample.mean(), low, high, len(sample))


@dataclass(frozen=True)
class DifferenceOfProportions:
    """The proportion in `condition` minus that in `control`, with Newcombe's interval."""

    expression: str
    condition: str
    control: str

    def __call__(self, runs: pd.DataFrame) -> Estimate:
        treatment = SampleProportion(self.expression, self.condition)(runs)
        control = SampleProportion(self.expression, self.control)(runs)
        difference = treatment.value - control.value
        lower_margin = math.hypot(treatment.value - treatment.low, control.high - control.value)
        upper_margin = math.hypot(treatment.high - treatment.value, control.value - control.low)
        sample_size = min(treatment.sample_size, control.sample_size)
        return Estimate(
            difference, difference - lower_margin, difference + upper_margin, sample_size
        )


@dataclass(frozen=True)
class SampleMean:
    """The mean of `expression`, with Student's t interval."""

    expression: str
    condition: str
    group_by: str | None = None

    def __call__(self, runs: pd.DataFrame) -> Estimate:
        return _estimate_mean(select_sample(runs, self.expression, self.condition, self.group_by))


@dataclass(frozen=True)
class DifferenceOfMeans:
    """The mean in `condition` minus that in `control`.

    The interval is paired if both have the same values of `group_by`, and otherwise Welch's.
    """

    expression: str
    condition: str
    control: str
    group_by: str | None = None

    def __call__(self, runs: pd.DataFrame) -> Estimate:
        treatment = select_sample(runs, self.expression, self.condition, self.group_by)
        control = select_sample(runs, self.expression, self.control, self.group_by)
        if self.group_by and treatment.index.equals(control.index):
            return _estimate_mean(treatment - control)
        difference = treatment.mean() - control.mean()
        sample_size = min(len(treatment), len(control))
        if sample_size < 2:
            return Estimate(difference, sample_size=sample_size)
        if treatment.nunique() == control.nunique() == 1:
            return Estimate.from_exact_value(difference, sample_size)
        low, high = _compute_t_interval(stats.ttest_ind, treatment, control, equal_var=False)
        return Estimate(difference, low, high, sample_size)


@dataclass(frozen=True)
class PearsonCorrelation:
    """The correlation of two expressions, with the interval from Fisher's transformation."""

    x_expression: str
    y_expression: str
    condition: str
    group_by: str

    def __call__(self, runs: pd.DataFrame) -> Estimate:
        x = select_sample(runs, self.x_expression, self.condition, self.group_by)
        y = select_sample(runs, self.y_expression, self.condition, self.group_by)
        test_result = stats.pearsonr(x, y)
        low, high = test_result.confidence_interval(CONFIDENCE_LEVEL)
        return Estimate(float(test_result.statistic), low, high, len(x))


@dataclass(frozen=True)
class ChiSquarePValue:
    """The p-value of the test that `column` has the same distribution in all `conditions`.

    A large p-value shows nothing if the test had little power. Its interval is then missing, so
    that it neither meets nor misses a bound.
    """

    column: str
    conditions: Sequence[str]

    def __call__(self, runs: pd.DataFrame) -> Estimate:
        selected_runs = runs[runs["condition"].isin(self.conditions)]
        counts = pd.crosstab(selected_runs["condition"], selected_runs[self.column])
        test_result, run_count = stats.chi2_contingency(counts), len(selected_runs)
        p_value, degrees = float(test_result.pvalue), max(1, test_result.dof)
        critical_value = stats.chi2.isf(SIGNIFICANCE_LEVEL, degrees)
        power = stats.ncx2.sf(critical_value, degrees, run_count * MEDIUM_EFFECT_SIZE**2)
        if p_value > SIGNIFICANCE_LEVEL and power < MIN_POWER:
            return Estimate(p_value, sample_size=run_count)
        return Estimate.from_exact_value(p_value, run_count)


def select_sample(
    runs: pd.DataFrame, expression: str, condition: str, group_by: str | None = None
) -> "pd.Series[float]":
    """Return the non-missing values of `expression` in the runs that have `condition`."""
    selected_runs = runs[runs["condition"] == condition]
    if selected_runs.empty:
        raise LookupError(f"No run has the condition {condition!r}.")
    raw_values: Any = selected_runs.eval(expression, engine="python")
    values: pd.Series[float] = raw_values.astype(float)
    return (values.groupby(selected_runs[group_by]).mean() if group_by else values).dropna()


def _estimate_mean(sample: "pd.Series[float]") -> Estimate:
    if len(sample) < 2:
        return Estimate(sample.mean(), sample_size=len(sample))
    low, high = _compute_t_interval(stats.ttest_1samp, sample, popmean=0)
    return Estimate(sample.mean(), low, high, len(sample))


def _compute_t_interval(
    t_test: Callable[..., Any], *samples: "pd.Series[float]", **options: object
) -> tuple[float, float]:
    # SciPy warns of precision loss in the variance of a constant or nearly constant sample. That
    # makes the t statistic unreliable, but only the interval is used.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        low, high = t_test(*samples, **options).confidence_interval(CONFIDENCE_LEVEL)
    return float(low), float(high)
