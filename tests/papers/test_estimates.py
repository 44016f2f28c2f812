from math import nan

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from pyimos.papers.claims import Bound
from pyimos.papers.estimates import (
    ChiSquarePValue,
    DifferenceOfMeans,
    DifferenceOfProportions,
    SampleMean,
)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SAMPLES = st.lists(st.integers(-50, 50), min_size=3, max_size=12, unique=True)
MARGIN_OF_1_2_3 = 2.484138  # t(0.975, 2) / sqrt(3)


def build_runs(treatment, control=()):
    conditions = ["treatment"] * len(treatment) + ["control"] * len(control)
    return pd.DataFrame({"condition": conditions, "x": [*treatment, *control]})


@settings(max_examples=15)
@given(SAMPLES, SAMPLES)
def test_difference_of_means_has_welch_interval(treatment, control):
    estimate = DifferenceOfMeans("x", "treatment", "control")(build_runs(treatment, control))
    expected = stats.ttest_ind(treatment, control, equal_var=False).confidence_interval()
    assert (estimate.low, estimate.high) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("sample", "expected"),
    [
        ([2, 2, 2], (2, 2, 2, 3)),
        ([0, 0], (0, 0, 0, 2)),
        ([0.3, 0.1 + 0.2], (0.3, 0.3, 0.3, 2)),
        ([2], (2, nan, nan, 1)),
        ([nan, nan], (nan, nan, nan, 0)),
        ([1, nan, 2, 3], (2, 2 - MARGIN_OF_1_2_3, 2 + MARGIN_OF_1_2_3, 3)),
    ],
)
def test_mean_of_degenerate_sample(sample, expected):
    estimate = SampleMean("x", "treatment")(build_runs(sample))
    assert estimate == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("treatment", "control", "expected"),
    [
        ([3, 3], [1, 1, 1], (2, 2, 2, 2)),
        ([3, 3], [3, 3], (0, 0, 0, 2)),
        ([1, 2, 3], [2, 2], (0, -MARGIN_OF_1_2_3, MARGIN_OF_1_2_3, 2)),
        ([5], [1, 2, 3], (3, nan, nan, 1)),
        ([nan], [1, 2, 3], (nan, nan, nan, 0)),
    ],
)
def test_difference_of_means_of_degenerate_samples(treatment, control, expected):
    estimate = DifferenceOfMeans("x", "treatment", "control")(build_runs(treatment, control))
    assert estimate == pytest.approx(expected, nan_ok=True)


def test_difference_of_proportions_has_nominal_coverage():
    random = np.random.default_rng(0)
    estimator = DifferenceOfProportions("x", "treatment", "control")
    estimates = [
        estimator(build_runs(random.random(40) < 0.5, random.random(40) < 0.2)) for _ in range(100)
    ]
    assert 0.9 < np.mean([estimate.low < 0.3 < estimate.high for estimate in estimates]) < 0.995


def test_group_by_averages_and_pairs_runs():
    runs = build_runs([1, 1, 12, 12, 23, 23], [0, 10, 20]).assign(scene=[*"aabbcc", *"abc"])
    assert SampleMean("x", "treatment", "scene")(runs).sample_size == 3
    estimate = DifferenceOfMeans("x", "treatment", "control", "scene")(runs)
    expected = stats.ttest_1samp([1, 2, 3], 0).confidence_interval()
    assert (estimate.low, estimate.high) == pytest.approx(expected)


@pytest.mark.parametrize(("life_count", "is_decided"), [(8, False), (100, True)])
def test_large_p_value_refutes_only_with_enough_power(life_count, is_decided):
    runs = pd.DataFrame({"condition": ["a", "a", "b", "b"], "kind": ["x", "y"] * 2})
    estimate = ChiSquarePValue("kind", ["a", "b"])(pd.concat([runs] * (life_count // 2)))
    assert estimate.value == 1
    assert Bound(high=0.01).excludes_interval(estimate) == is_decided
    assert Bound(low=0.01).contains_interval(estimate) == is_decided
