"""Property tests of the lead, on synthetic results with planted effects."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import qmc

from tests.support.planted_effects import (
    CLAIM,
    NOISE,
    build_grid,
    build_sample,
    check_planted_case,
    claims_effect_in_null_case,
    describe_runs,
)


@pytest.mark.parametrize("build_runs", [build_grid, build_sample])
@pytest.mark.parametrize("order", [1, 2])
def test_lead_names_planted_effect_in_any_order(build_runs, order):
    for case in range(15):
        assert check_planted_case(build_runs, order, case) == (True, True), case


@pytest.mark.parametrize("build_runs", [build_grid, build_sample])
@pytest.mark.parametrize("noise", NOISE)
def test_lead_claims_effect_in_at_most_five_percent_of_null_cases(build_runs, noise):
    claim_count = sum(claims_effect_in_null_case(build_runs, noise, case) for case in range(60))
    assert claim_count <= 0.05 * 60


def build_runs_from_levels(levels, compute_mean, seed_count=5):
    index = pd.MultiIndex.from_product([*levels.values(), range(seed_count)])
    runs = index.to_frame(index=False, name=[*levels, "seed"])
    noise = np.random.default_rng(0).normal(0, 0.1, len(runs))
    return runs.assign(y=compute_mean(runs) + noise)


def test_lead_states_that_best_level_changes():
    means = {"imos": (40, 30), "planner": (60, 20), "reactive": (10, 10)}
    runs = build_runs_from_levels(
        {"learner": list(means), "noise": [0, 1]},
        lambda runs: [means[learner][noise] for learner, noise, _ in runs.to_numpy()],
    )
    lead = describe_runs(runs, ["noise", "learner"])
    assert lead.startswith(f"{CLAIM}learner: it is highest with planner")
    assert "depends on noise: with noise 0, it is highest with planner" in lead
    assert "with noise 1, it is highest with imos" in lead


def test_lead_names_interaction_of_three_parameters():
    levels = {name: [-1, 1] for name in "abc"}
    runs = build_runs_from_levels(levels, lambda runs: runs["a"] * runs["b"] * runs["c"])
    term = describe_runs(runs, [*levels]).removeprefix(CLAIM).split(" together")[0]
    assert sorted(term.replace(" and", ",").split(", ")) == [*levels]


def test_lead_finds_peak_inside_sampled_range():
    runs, names = build_sample(np.random.default_rng(0))
    runs["y"] = -((runs[names[1]] - 0.5) ** 2)
    assert describe_runs(runs, names).startswith(f"{CLAIM}{names[1]}: it is highest with")


def test_lead_finds_effect_of_last_of_many_parameters():
    runs = pd.DataFrame(qmc.Sobol(12, seed=0).random(128)).add_prefix("x")
    names = list(runs.columns)
    runs["y"] = runs["x11"] + np.random.default_rng(0).normal(0, 0.1, len(runs))
    assert describe_runs(runs, names, has_seeds=False).startswith(f"{CLAIM}x11: it rises")


def test_option_of_one_learner_does_not_hide_effect_of_learner():
    runs = build_runs_from_levels(
        {"learner": ["imos", "reactive"], "threshold": [3, 8]},
        lambda runs: 20 * (runs["learner"] == "imos") + runs["threshold"] / 2,
    )
    runs = runs[(runs["learner"] == "imos") | (runs["threshold"] == 3)]
    runs = runs.assign(threshold=runs["threshold"].where(runs["learner"] == "imos"))
    lead = describe_runs(runs, ["threshold", "learner"])
    assert lead.startswith(f"{CLAIM}learner: it is highest with imos (22.")
    assert lead.endswith("It also depends on threshold.")


def test_parameters_that_vary_together_are_both_named():
    runs = build_runs_from_levels({"a": [1, 2, 3]}, lambda runs: runs["a"])
    lead = describe_runs(runs.assign(b=10 * runs["a"]), ["b", "a"])
    assert lead.startswith(f"{CLAIM}a: it rises")
    assert "It varies together with b" in lead


def test_missing_runs_do_not_create_effect():
    runs = build_runs_from_levels({"a": [1, 2], "b": [0, 50, 100]}, lambda runs: runs["b"])
    lead = describe_runs(runs[(runs["a"] == 1) | (runs["b"] < 100)], ["a", "b"])
    assert lead.startswith(f"{CLAIM}b: it rises")
    assert "depends" not in lead


def test_effect_on_text_metric_is_found():
    runs = build_runs_from_levels({"a": [1, 2]}, lambda runs: 0, seed_count=10)
    lead = describe_runs(runs.assign(y=runs["a"].map({1: "extinct", 2: "stable"})), ["a"])
    assert "effect on the fraction with y stable is that of a: it rises from 0.00 to 1.00" in lead
