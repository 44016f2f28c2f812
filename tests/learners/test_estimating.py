"""Proclivities that are given with an outcome and vary from step to step."""

import random
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

import pyimos
from pyimos.learners.imos.memory import SchemaMemory
from pyimos.learners.registry import make_learner
from pyimos.learners.serialization import deserialize_learner, serialize_learner
from tests.support.random_machines import SEEDS, RandomMachine

ARMS = [("a", "x", 0), ("b", "x", 0)]
for_each_estimating_learner = pytest.mark.parametrize("name", ["imos", "reactive", "planner"])


def play_bandit(learner, means, step_count, rng):
    """Return the fraction of the last 500 steps that took the better arm."""
    best_action = max(means, key=means.get)
    actions = [learner.start()]
    for _ in range(step_count):
        actions.append(learner.step("x", rng.gauss(means[actions[-1]], 1)))
    return fmean(action == best_action for action in actions[-500:])


@for_each_estimating_learner
@pytest.mark.parametrize(("low", "high"), [(-1, 1), (0, 1), (10, 11), (-2, -1)])
def test_learner_finds_better_gaussian_arm_and_follows_swap(name, low, high):
    for seed in range(3):
        learner, rng = make_learner(name, ARMS, seed, {}), random.Random(seed)
        assert play_bandit(learner, {"a": low, "b": high}, 2500, rng) > 0.85
        assert play_bandit(learner, {"a": high, "b": low}, 3000, rng) > 0.85


@for_each_estimating_learner
@given(seed=SEEDS)
def test_constant_given_proclivity_leaves_decisions_unchanged(name, seed):
    histories = []
    for should_give in (False, True):
        world = RandomMachine(seed)
        interactions = [(*key, value) for key, value in world.proclivities.items()]
        learner = make_learner(name, interactions, seed, {})
        actions = [learner.start()]
        for _ in range(150):
            outcome, proclivity = world.enact(actions[-1])
            actions.append(learner.step(outcome, proclivity if should_give else None))
        histories.append(actions)
    assert histories[0] == histories[1]


@for_each_estimating_learner
@given(seed=SEEDS, save_step=st.integers(0, 200), offset=st.sampled_from([0, 20]))
def test_learner_with_estimates_resumes_identically(name, seed, save_step, offset):
    results = []
    for should_reload in (False, True):
        world, rng = RandomMachine(seed), random.Random(seed)
        learner = make_learner(name, [(a, o, v + offset) for a, o, v in world.interactions], 1, {})
        actions = [learner.start()]
        for step in range(save_step + 100):
            if step == save_step and should_reload:
                learner = deserialize_learner(serialize_learner(learner))
            if step == 50:
                learner.revalue("a", "t", 0.5 + offset)
            outcome, proclivity = world.enact(actions[-1])
            actions.append(learner.step(outcome, rng.gauss(proclivity + offset, 2)))
        results.append((actions, serialize_learner(learner)))
    assert results[0] == results[1]


def test_one_outlier_does_not_override_long_constant_history():
    learner = pyimos.Imos([("eat", "food", 5), ("wait", "none", -1)])
    actions = [learner.start()]
    for step in range(400):
        is_eating = actions[-1] == "eat"
        proclivity = -10 if step == 200 else 5
        actions.append(learner.step("food", proclivity) if is_eating else learner.step("none"))
    assert actions[200] == "eat"
    assert actions[200:].count("eat") > 0.9 * actions[:200].count("eat")


def test_imos_recomputes_bounded_number_of_schemas_per_step(monkeypatch):
    sizes, invalidate = [], SchemaMemory.invalidate_values

    def record_size(memory):
        sizes.append(len(memory.composite_schemas))
        invalidate(memory)

    monkeypatch.setattr(SchemaMemory, "invalidate_values", record_size)
    world, rng = pyimos.make_world("small-loop", noise=0.05), random.Random(0)
    learner = pyimos.Imos(world.interactions)
    action = learner.start()
    for _ in range(5000):
        outcome = world.enact(action)
        action = learner.step(outcome, rng.gauss(world.compute_proclivity(action, outcome), 1))
    assert max(sizes) > 1000
    assert sum(sizes) / 5000 <= 8


def test_keep_first_proclivity_ignores_given_values():
    learners = [pyimos.Imos(ARMS, keep_first_proclivity=True), pyimos.Imos(ARMS)]
    rng = random.Random(0)
    assert learners[0].start() == learners[1].start()
    for _ in range(200):
        assert learners[0].step("x", rng.gauss(0, 5)) == learners[1].step("x")


def test_subclass_learns_given_proclivity():
    class RecordingLearner(pyimos.BaseLearner):
        def choose(self):
            return "a"

        def learn(self, action, outcome, proclivity):
            received.append(proclivity)

    received, learner = [], RecordingLearner([("a", "x", 1)])
    learner.start()
    for proclivity in (50, None, -3):
        learner.step("x", proclivity)
    assert received == [50, 1, -3]


def test_conflicting_declaration_error_names_revalue(learner_name):
    learner = make_learner(learner_name, ARMS * 2, 0, {})
    with pytest.raises(pyimos.InputError, match=r"proclivity 0, not 2.*revalue"):
        learner.declare("a", "x", 2)
    with pytest.raises(pyimos.InputError, match="revalue"):
        make_learner(learner_name, [*ARMS, ("a", "x", 2)], 0, {})
