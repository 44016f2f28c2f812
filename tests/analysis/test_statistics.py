"""The hypothesis tests, against SciPy and against direct counting."""

from math import comb

import numpy as np
import pytest
from scipy import stats

from pyimos.analysis.criteria.statistics import MeanEstimate, compare_means, compare_within_strata


def test_welch_p_value_matches_scipy():
    random = np.random.default_rng(0)
    high, low = random.normal(1, 3, 12), random.normal(0, 1, 300)
    expected = stats.ttest_ind(high, low, equal_var=False, alternative="greater").pvalue
    assert compare_means(
        MeanEstimate.from_sample(high), MeanEstimate.from_sample(low)
    ).p_value == pytest.approx(expected)


def test_single_stratum_matches_fisher_exact_test():
    is_exposed = np.arange(40) < 30
    values = np.array([1.0] * 27 + [0] * 3 + [1] * 3 + [0] * 7)
    expected = stats.fisher_exact([[27, 3], [3, 7]], alternative="greater").pvalue
    assert compare_within_strata(np.zeros(40, int), is_exposed, values).p_value == pytest.approx(
        expected
    )


def test_two_strata_match_combinatorial_p_value():
    is_exposed = np.tile([True] * 8 + [False] * 2, 2)
    difference = compare_within_strata(np.repeat([0, 1], 10), is_exposed, is_exposed * 1.0)
    assert (difference.value, difference.case_count) == (pytest.approx(1), 4)
    assert difference.p_value == pytest.approx(comb(10, 2) ** -2)
