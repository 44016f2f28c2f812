"""The two hypothesis tests of the criteria. Both are deterministic."""

import math
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from pyimos.analysis.criteria.verdict import SIGNIFICANCE_LEVEL
from pyimos.core.arrays import BoolArray, Float64Array, Int64Array

Z_CRITICAL = float(special.ndtri(1 - SIGNIFICANCE_LEVEL))
RELATIVE_TOLERANCE = 1e-9  # a smaller difference is floating-point error
MAX_EXACT_VARIANCE = 30  # above it, the normal approximation replaces the slow exact tail


class MeanEstimate(NamedTuple):
    value: float
    variance: float  # the squared standard error
    degrees_of_freedom: float

    @classmethod
    def from_sample(cls, sample: Float64Array) -> Self:
        count = len(sample)
        return cls(float(sample.mean()), float(sample.var(ddof=1)) / count, count - 1)


class DifferenceEstimate(NamedTuple):
    value: float
    margin: float
    p_value: float  # one-sided, for the alternative `value` > 0
    case_count: int = 0  # on the smaller side of the comparison


def compare_means(higher: MeanEstimate, lower: MeanEstimate) -> DifferenceEstimate:
    """Estimate `higher` - `lower`, with Welch's one-sided t-test."""
    value = higher.value - lower.value
    if abs(value) <= RELATIVE_TOLERANCE * abs(higher.value):
        value = 0.0
    variance = higher.variance + lower.variance
    if variance == 0:
        return DifferenceEstimate(value, 0.0, float(value <= 0))
    degrees_of_freedom = 1 / sum(
        (mean.variance / variance) ** 2 / mean.degrees_of_freedom for mean in (higher, lower)
    )
    standard_error = math.sqrt(variance)
    margin = standard_error * float(special.stdtrit(degrees_of_freedom, 1 - SIGNIFICANCE_LEVEL))
    p_value = float(special.stdtr(degrees_of_freedom, -value / standard_error))
    return DifferenceEstimate(value, margin, p_value)


def compare_within_strata(
    strata: Int64Array, is_exposed: BoolArray, values: Float64Array
) -> DifferenceEstimate:
    """Estimate the difference in `values` between exposed and unexposed cases of equal `strata`.

    The difference has Mantel-Haenszel weights. The p-value is that of permuting exposure within
    strata, and the statistic is the count of exposed cases above their stratum's mean. The test is
    exact, because one side often has only the two or three errors of a fast learner.
    """
    sizes = np.bincount(strata)
    exposed_counts = np.bincount(strata[is_exposed], minlength=len(sizes))
    total_weight = float((exposed_counts * (sizes - exposed_counts) / np.maximum(sizes, 1)).sum())
    if not total_weight:
        return DifferenceEstimate(math.nan, math.nan, 1.0)
    is_informative = ((exposed_counts > 0) & (exposed_counts < sizes))[strata]
    stratum_means = np.bincount(strata, values) / np.maximum(sizes, 1)
    residuals = (values - stratum_means[strata]) * is_informative
    value = float(residuals[is_exposed].sum()) / total_weight
    degrees_of_freedom = is_informative.sum() - len(np.unique(strata[is_informative]))
    pooled_variance = float((residuals**2).sum()) / degrees_of_freedom
    is_above_mean = residuals > RELATIVE_TOLERANCE * np.abs(values).max()
    p_value = _compute_hypergeometric_tail(
        sizes,
        exposed_counts,
        np.bincount(strata[is_above_mean], minlength=len(sizes)),
        int((is_above_mean & is_exposed).sum()),
    )
    return DifferenceEstimate(
        value,
        margin=Z_CRITICAL * math.sqrt(pooled_variance / total_weight),
        p_value=p_value if value > 0 else 1.0,
        case_count=int(np.minimum(exposed_counts, sizes - exposed_counts).sum()),
    )


def apply_bonferroni(difference: DifferenceEstimate, test_count: int) -> DifferenceEstimate:
    return difference._replace(p_value=min(1.0, difference.p_value * test_count))


def _compute_hypergeometric_tail(
    sizes: Int64Array, draw_counts: Int64Array, success_counts: Int64Array, observed_count: int
) -> float:
    """Return P(X >= `observed_count`), where X sums one hypergeometric variable per stratum."""
    n, k, m = (
        column[success_counts > 0].astype(np.float64)
        for column in (sizes, draw_counts, success_counts)
    )
    variance = float((k * (n - k) * m * (n - m) / (n * n * (n - 1))).sum())
    if not variance:
        return 1.0
    z = (observed_count - 0.5 - float((k * m / n).sum())) / math.sqrt(variance)
    if z < 1 or variance > MAX_EXACT_VARIANCE:
        return float(special.ndtr(-z))
    min_counts = np.maximum(0, k + m - n)
    pmf = np.ones(1)
    for size, draws, successes, min_count in zip(n, k, m, min_counts, strict=True):
        x = np.arange(min_count, min(draws, successes) + 1)
        cells = np.array([x, draws - x, successes - x, size - draws - successes + x])
        log_weights = -special.gammaln(cells + 1).sum(axis=0)
        weights = np.exp(log_weights - log_weights.max())
        pmf = np.convolve(pmf, weights / weights.sum())
    return min(1.0, float(pmf[observed_count - int(min_counts.sum()) :].sum()))
