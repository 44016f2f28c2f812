import numpy as np
import pytest
from scipy import stats

import pyimos
from tests.support.sweeps import build_sweep_results


def test_confidence_intervals_match_t_tests_over_seeds():
    generator = np.random.default_rng(0)
    results = build_sweep_results(
        {"a": [1, 2], "b": ["x", "y", "z"]},
        8,
        lambda rows: rows["a"] + 5 * rows["seed"] + generator.normal(size=len(rows)),
    )
    seed_means = results.pivot_table("score", "seed", "a")
    row = pyimos.effects(results).iloc[1]
    paired_interval = stats.ttest_rel(seed_means[2], seed_means[1]).confidence_interval()
    assert (row["difference_low"], row["difference_high"]) == pytest.approx(paired_interval)
    mean_interval = stats.ttest_1samp(seed_means[2], 0).confidence_interval()
    assert (row["low"], row["high"], row["lives"]) == pytest.approx((*mean_interval, 24))


def test_failed_lives_do_not_create_spurious_difference():
    results = build_sweep_results(
        {"a": [1, 2], "b": [0, 100]}, 4, lambda rows: rows["b"] + rows["seed"] / 10
    )
    results.loc[(results["a"] == 2) & (results["b"] == 100), "score"] = np.nan
    assert pyimos.effects(results)["difference"].iloc[1] == 0


def test_within_gives_differences_at_each_value_of_another_setting():
    results = build_sweep_results(
        {"a": [2, 1], "b": [-1, 1]}, 5, lambda rows: 10 * rows["a"] * rows["b"] + rows["seed"]
    )
    table = pyimos.effects(results, within="b").dropna()
    assert table[["within", "value"]].to_numpy().tolist() == [[-1, 1], [1, 1]]
    assert table["difference"].tolist() == pytest.approx([10, -10])
    assert (table["p_value"] < 0.01).all()
    with pytest.raises(pyimos.InputError, match="varied setting 'c'"):
        pyimos.effects(results, within="c")


def test_sampled_setting_has_row_per_range():
    generator = np.random.default_rng(0)
    results = build_sweep_results({"a": generator.random(64)}, 1, lambda rows: 0)
    results["b"] = generator.random(64)
    results["score"] = 10 * results["a"] + 100 * results["b"]
    results.attrs["varied"] = ["a", "b"]
    rows = pyimos.effects(results).query("setting == 'a'")
    assert rows["lives"].tolist() == [8] * 8
    expected = 10 * (rows["value"].iloc[-1] - rows["value"].iloc[0])
    assert rows["difference"].iloc[-1] == pytest.approx(expected)
