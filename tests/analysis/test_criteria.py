"""Each criterion is met by an agent scripted for it, and by none of its near misses."""

from functools import cache
from random import Random

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pyimos
from tests.support.scripted_agents import (
    AlwaysRewardedWorld,
    CuedDoorsWorld,
    DelayedPenaltyWorld,
    DelayedRewardWorld,
    RandomCueWorld,
    RandomRewardWorld,
    approach_tangentially,
    make_cued_policy,
    make_cyclic_policy,
    pick_greedily,
    run_control,
    run_policy,
    wait_then_pick,
)

CRITERIA = ["a.1", "a.2", "b.1", "b.2", "b.3", "b.4", "b.5"]

SMALL_LOOP_CYCLE = "->v>>v>>^>"

get_control = cache(run_control)


def get_verdict(criterion, trace, **options):
    met = pyimos.criteria(trace, **options).loc[criterion, "met"]
    return None if met is pd.NA else bool(met)


def run_reactive(world, seed):
    return pyimos.run(world(Random(seed)), "reactive", seed=seed)


@pytest.mark.parametrize("seed", range(3))
class TestScriptedAgents:
    @pytest.mark.parametrize(
        ("criterion", "world", "policy", "options"),
        [
            ("a.1", CuedDoorsWorld, make_cued_policy(0), {"random_steps": 100}),
            ("a.2", DelayedRewardWorld, wait_then_pick, {"random_steps": 100}),
            ("a.2", DelayedPenaltyWorld, make_cyclic_policy(["bread"]), {"epsilon": 0.1}),
            ("b.1", CuedDoorsWorld, make_cued_policy(0), {}),
            ("b.2", CuedDoorsWorld, make_cued_policy(1), {"epsilon": 0.1}),
            ("b.2", CuedDoorsWorld, make_cued_policy(4), {"epsilon": 0.1}),
            ("b.4", CuedDoorsWorld, make_cued_policy(0), {"random_steps": 100}),
        ],
    )
    def test_criterion_is_met(self, criterion, world, policy, options, seed):
        assert get_verdict(criterion, run_policy(world, policy, seed=seed, **options)) is True

    @pytest.mark.parametrize(
        ("criterion", "world", "policy", "options"),
        [
            ("a.1", CuedDoorsWorld, make_cued_policy(0), {}),
            ("a.1", CuedDoorsWorld, make_cued_policy(0), {"epsilon": 0.1}),
            ("a.2", DelayedRewardWorld, pick_greedily, {"random_steps": 100}),
            ("a.2", RandomRewardWorld, wait_then_pick, {"random_steps": 100}),
            ("a.2", AlwaysRewardedWorld, make_cued_policy(1), {"epsilon": 0.1}),
            ("b.1", CuedDoorsWorld, make_cyclic_policy(["look", "left"]), {}),
            ("b.1", "small-loop", make_cyclic_policy(SMALL_LOOP_CYCLE), {}),
            ("b.1", "small-loop", make_cyclic_policy(SMALL_LOOP_CYCLE), {"epsilon": 0.1}),
            ("b.2", "small-loop", make_cyclic_policy(SMALL_LOOP_CYCLE), {"epsilon": 0.1}),
            ("b.2", RandomCueWorld, make_cued_policy(1), {"epsilon": 0.1}),
            ("b.2", AlwaysRewardedWorld, make_cued_policy(1), {"random_steps": 100}),
            ("b.4", "small-loop", make_cyclic_policy(SMALL_LOOP_CYCLE), {}),
            ("b.4", "small-loop", make_cyclic_policy(SMALL_LOOP_CYCLE), {"epsilon": 0.1}),
            ("b.4", CuedDoorsWorld, make_cyclic_policy(["look", "left"]), {"random_steps": 100}),
            ("b.4", RandomCueWorld, make_cued_policy(0), {"epsilon": 0.1}),
        ],
    )
    def test_near_miss_is_not_met(self, criterion, world, policy, options, seed):
        trace = run_policy(world, policy, seed=seed, **options)
        assert not get_verdict(criterion, trace)
        assert not get_verdict(criterion, trace, control=get_control(world))

    @pytest.mark.parametrize(
        ("criterion", "policy", "positive_world", "negative_world"),
        [
            ("a.2", wait_then_pick, DelayedRewardWorld, RandomRewardWorld),
            ("b.2", make_cued_policy(1), CuedDoorsWorld, AlwaysRewardedWorld),
            ("b.4", make_cued_policy(0), CuedDoorsWorld, AlwaysRewardedWorld),
        ],
    )
    def test_control_decides_verdict_for_error_free_agent(
        self, criterion, policy, positive_world, negative_world, seed
    ):
        for world, met in ((positive_world, True), (negative_world, False)):
            trace = run_policy(world, policy, seed=seed)
            assert get_verdict(criterion, trace) is None
            assert get_verdict(criterion, trace, control=get_control(world, 30_000)) is met

    def test_reactive_learner_meets_neither_disambiguation_nor_temperance(self, seed):
        for world in (CuedDoorsWorld, DelayedRewardWorld):
            trace = run_reactive(world, seed)
            assert not get_verdict("b.2", trace, control=get_control(world))
            assert not get_verdict("a.2", trace, control=get_control(world))

    def test_readaptation_requires_retained_policy(self, seed):
        def run_three_phases(random_steps_on_return):
            phases = [
                run_policy(CuedDoorsWorld, make_cued_policy(0), 500, seed, random_steps=100),
                run_policy(RandomCueWorld, make_cued_policy(0), 200, seed + 10),
                run_policy(
                    CuedDoorsWorld,
                    make_cued_policy(0),
                    200,
                    seed + 20,
                    random_steps=random_steps_on_return,
                ),
            ]
            trace = pd.concat(
                [phase.assign(phase=number) for number, phase in enumerate(phases, 1)]
            )
            return trace.assign(life="one", step=range(1, 901))

        assert get_verdict("b.3", run_three_phases(0)) is True
        assert get_verdict("b.3", run_three_phases(100)) is False


def test_tangential_strategy_meets_temperance():
    trace = run_policy("open-space", approach_tangentially, 12_000)
    row = pyimos.criteria(trace, control=get_control("open-space", 30_000)).loc["a.2"]
    assert row["met"]
    assert "though “>” earns 10.00 more immediately" in row["finding"]
    # The evidence is the second turn of the U-turn.
    assert set(trace.set_index("step").loc[list(row["steps"]), "outcome"]) <= {"t*|o", "to|*"}


def test_individuation_requires_different_policies_not_start_positions():
    def make_wall_follower(turn):
        return lambda history: (
            {"-f": ">", "-t": turn}.get("".join(history[-1]), "-") if history else "-"
        )

    def run_wall_followers(turns):
        traces = []
        for seed, turn in enumerate(turns):
            world = pyimos.make_world("corridor", noise=0.05, seed=seed)
            world.x, world.y = [(3, 2), (1, 6), (7, 3), (5, 5)][seed % 4]
            traces.append(run_policy(world, make_wall_follower(turn), 800, seed, epsilon=0.05))
        return pd.concat(traces)

    assert get_verdict("b.5", run_wall_followers("v^v^v^v^v^v^")) is True
    assert get_verdict("b.5", run_wall_followers("v" * 12)) is False
    assert get_verdict("b.5", run_wall_followers("v^v^v")) is None


def test_individuation_ignores_differences_between_conditions(tmp_path):
    for learner in ("random", "reactive"):
        trace = pyimos.run_lives("alternate", learner, 400, 6)
        pyimos.write_trace(trace, tmp_path / f"{learner}.parquet")
    assert not get_verdict("b.5", pyimos.read_trace(tmp_path))


def test_random_learner_rarely_meets_any_criterion():
    lives = pyimos.run_readaptation("small-loop", "random", 1000, 100, away=100)
    assert (pyimos.criteria(lives)["share"] <= 0.05).all()


def test_imos_meets_hedonism_categorization_and_perception_in_small_loop():
    met_fractions = pyimos.criteria(pyimos.run_lives("small-loop", seeds=20))["share"]
    assert met_fractions["a.1"] >= 0.7
    assert met_fractions["b.1"] >= 0.9
    assert met_fractions["b.4"] >= 0.9


@pytest.fixture(scope="module")
def lives():
    return pyimos.run_readaptation("corridor", steps=1200, seeds=6, away=100, noise=0.05)


def compute_verdicts(trace):
    return pyimos.criteria(trace, per_life=True).drop(columns="finding")


def test_verdicts_are_invariant_to_labels_row_order_and_settings(lives):
    action_labels = dict(
        zip("><v^-\\/", ["z", "", "NA", "007", "=1+1", "$x$", "<script>"], strict=True)
    )
    renamed = lives[["life", "step", "phase", "proclivity"]].assign(
        action=lives["action"].map(action_labels),
        outcome=lives["outcome"].map({"t": "a", "f": "Z"}),
    )
    renamed.attrs.clear()
    interleaved = renamed.sort_values("step", kind="stable")
    pd.testing.assert_frame_equal(compute_verdicts(interleaved), compute_verdicts(lives))
    pd.testing.assert_frame_equal(
        compute_verdicts(pd.concat([lives, lives])), compute_verdicts(lives)
    )


def test_life_verdicts_are_independent_of_other_lives(lives):
    per_life = pyimos.criteria(lives, per_life=True)
    for life_id, life in lives.groupby("life"):
        alone = pyimos.criteria(life).drop(index="b.5")[per_life.columns]
        pd.testing.assert_frame_equal(alone, per_life.loc[life_id].drop(index="b.5"))


def test_pooled_verdict_is_the_majority(lives):
    pooled, per_life = pyimos.criteria(lives), pyimos.criteria(lives, per_life=True)
    assert list(pooled.index) == CRITERIA
    met_fractions = per_life["met"].fillna(False).groupby("criterion").mean()
    assert pooled["share"].tolist() == pytest.approx(met_fractions.tolist())
    assert pooled["met"].fillna(False).tolist() == (met_fractions > 0.5).tolist()


def test_evidence_steps_are_occurrences_of_the_habit():
    trace = run_policy(CuedDoorsWorld, make_cued_policy(0), random_steps=100).set_index(
        "step", drop=False
    )
    row = pyimos.criteria(trace).loc["b.4"]
    steps = np.array(row["steps"])
    assert len(steps) == 100
    assert set(trace.loc[steps - 1, "action"]) == {"look"}
    assert set(trace.loc[steps, "outcome"]) == {"food"}
    assert row["low"] < row["value"] < row["high"]


def test_inconclusive_verdict_is_missing():
    assert pyimos.criteria(pyimos.run("corridor", steps=50))["met"].isna().all()
    assert get_verdict("a.1", pyimos.run("small-loop").tail(2000)) is None
    for last_change in ({"map": "simple-loop"}, {"map": "small-loop", "proclivities": {">t": 50}}):
        trace = pyimos.run(
            "small-loop", steps=900, changes={500: {"map": "corridor"}, 700: last_change}
        )
        assert get_verdict("b.3", trace) is None


@pytest.mark.parametrize("world", ["corridor", "alternate"])
def test_control_from_another_world_is_rejected(world):
    with pytest.raises(pyimos.InputError, match="another world"):
        pyimos.criteria(pyimos.run("small-loop", steps=200), control=get_control(world, 200))


@given(
    st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("xyz")), min_size=1, max_size=30),
    st.integers(1, 400),
    st.floats(0, 1),
    st.sampled_from([0, 0.1, 1e15]),
)
def test_verdicts_match_p_values_for_arbitrary_lives(pattern, steps, noise, scale):
    random = Random(steps)
    interactions = [
        random.choice(pattern) if random.random() < noise else pattern[step % len(pattern)]
        for step in range(steps)
    ]
    trace = pd.DataFrame(interactions, columns=["action", "outcome"]).assign(
        step=range(1, steps + 1),
        proclivity=[scale * (ord(action) - ord(outcome) + 23) for action, outcome in interactions],
    )
    with np.errstate(all="raise", under="ignore"):
        verdicts = pyimos.criteria(trace)
    assert list(verdicts.index) == CRITERIA
    assert verdicts["met"].fillna(False).tolist() == (verdicts["p_value"] <= 0.01).tolist()


@pytest.mark.parametrize("onset_step", [300, 1400, 1900, 2300])
def test_hedonism_does_not_take_sudden_improvement_for_chance(onset_step):
    trace = pyimos.run("corridor", "random")
    trace["proclivity"] += 7 * (trace["step"] > onset_step)
    assert get_verdict("a.1", trace) is True
