import copy
import gc
import itertools
import json
import random
import sys
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pyimos
from pyimos.learners.imos import selection
from tests.support.paths import DATA_DIRECTORY
from tests.support.random_machines import BINARY_INTERACTIONS, SEEDS, RandomMachine, run_steps
from tests.support.reference_imos import ReferenceImos

RECORDING_PATHS = sorted(DATA_DIRECTORY.glob("imos_lives/*.json"))


@pytest.fixture(params=["scan", "rankings", "both"])
def selection_method(request, monkeypatch):
    """Make short lives use the rankings that otherwise need many candidates."""
    limit = {"scan": 10**9, "rankings": 0, "both": 8}[request.param]
    monkeypatch.setattr(selection, "MAX_SCANNED_CANDIDATES", limit)


@pytest.mark.usefixtures("selection_method")
@pytest.mark.parametrize("path", RECORDING_PATHS, ids=lambda path: path.stem)
def test_decisions_match_recording_of_original(path):
    recording = json.loads(path.read_text())
    options = {name: recording[name] for name in ("threshold", "max_length")}
    learner = pyimos.Imos(recording["interactions"], ties="first", **options)
    actions = [learner.start(), *(learner.step(*step[1:]) for step in recording["steps"])]
    assert actions[:-1] == [step[0] for step in recording["steps"]]


@settings(max_examples=120)
@given(SEEDS, st.integers(1, 5), st.sampled_from([1, 2, 4, 9]), st.integers(-9, 9))
def test_decisions_match_reference_across_revaluation(seed, threshold, max_length, proclivity):
    interactions = RandomMachine(seed).interactions
    action_sequences = []
    for learner in (
        ReferenceImos(interactions, threshold, max_length),
        pyimos.Imos(interactions, threshold=threshold, max_length=max_length, ties="first"),
    ):
        world = RandomMachine(seed)
        actions = run_steps(learner, world, 150)
        learner.revalue("a", "t", proclivity)
        world.proclivities["a", "t"] = proclivity
        action_sequences.append(actions + run_steps(learner, world, 100, actions[-1]))
    assert action_sequences[0] == action_sequences[1]


@pytest.mark.usefixtures("selection_method")
@given(
    seed=SEEDS,
    threshold=st.integers(1, 3),
    # Few distinct values, and especially 0, make ties frequent.
    values=st.sampled_from([[0], [0, 0, 0, 1], [-1, 0, 0, 1], [-1], [-2, -1, 0], range(-9, 10)]),
    revalue_probability=st.sampled_from([0, 0.05, 1]),
)
def test_decisions_match_reference_with_random_ties(seed, threshold, values, revalue_probability):
    rng, world = random.Random(seed), RandomMachine(seed)
    world.noise = rng.choice([0.1, 0.5])
    world.proclivities = {key: rng.choice(values) for key in world.proclivities}
    interactions = [(*key, proclivity) for key, proclivity in world.proclivities.items()]
    learner = pyimos.Imos(interactions, threshold=threshold, seed=seed)
    reference = ReferenceImos(interactions, threshold, 4, copy.copy(learner.random))
    action = learner.start()
    assert action == reference.start()
    for step in range(300):
        if rng.random() < revalue_probability:
            key = rng.choice(list(world.proclivities))
            world.proclivities[key] = rng.choice(values)
            learner.revalue(*key, world.proclivities[key])
            reference.revalue(*key, world.proclivities[key])
        result = world.enact(action)
        action = learner.step(*result)
        assert action == reference.step(*result)
        if step == 200:
            learner = copy.deepcopy(learner)


@pytest.mark.parametrize("seed", range(6))
def test_rankings_match_scan_in_longer_life(seed, monkeypatch):
    states = []
    for limit in (0, 10**9):
        monkeypatch.setattr(selection, "MAX_SCANNED_CANDIDATES", limit)
        life = pyimos.Life("small-loop", noise=0.2, threshold=2, seed=seed)
        states.append(life.run(2500).learner.state())
    assert states[0] == states[1]


@given(SEEDS)
def test_expected_is_earliest_outcome_with_highest_weight(seed):
    rng = random.Random(seed)
    outcomes = [f"{index:02}" for index in range(rng.choice([3, 12, 40]))]
    interactions = [(action, outcome, 0) for action in "ab" for outcome in outcomes]
    # With max_length 1, the only active act is the last interaction.
    learner = pyimos.Imos(interactions, max_length=1, seed=seed)
    history, action = [], learner.start()
    for _ in range(150):
        history.append((action, rng.choice(outcomes[: rng.choice([3, 40])])))
        action = learner.step(history[-1][1])
        pairs = list(itertools.pairwise(history))
        weights = {outcome: pairs.count((history[-1], (action, outcome))) for outcome in outcomes}
        assert learner.expected == (
            max(weights, key=weights.get) if any(weights.values()) else None
        )


def test_higher_precision_after_revalue_keeps_decisions_and_values():
    states = []
    for should_refresh in (False, True):
        world = pyimos.make_world("corridor", noise=0.1)
        life = pyimos.Life(world).run(1000).change(proclivities={">t": 7}).run(20)
        if should_refresh:
            life.learner.schemas()
        life.learner.declare(">", "never", 0.001)
        states.append(life.run(200).learner.state())
    assert states[0] == states[1]


def train_in_noisy_loop(step_count):
    world = pyimos.make_world("small-loop", noise=0.05)
    learner = pyimos.Imos(world.interactions)
    action = learner.start()
    for _ in range(step_count):
        action = learner.step(world.enact(action))
    return learner


@pytest.mark.skipif(sys.version_info >= (3, 14), reason="the collector tracks every dict")
def test_garbage_collector_tracks_fewer_objects_than_schemas():
    train_in_noisy_loop(1)
    gc.collect()
    old_count = len(gc.get_objects())
    learner = train_in_noisy_loop(3000)
    gc.collect()
    assert len(gc.get_objects()) - old_count < learner.schema_count / 2


def test_deleted_learner_frees_its_memory():
    train_in_noisy_loop(1)
    tracemalloc.start()
    try:
        learner = train_in_noisy_loop(2000)
        used_bytes = tracemalloc.get_traced_memory()[0]
        del learner
        gc.collect()
        assert tracemalloc.get_traced_memory()[0] < used_bytes / 1000
    finally:
        tracemalloc.stop()


def test_step_declares_only_an_undeclared_outcome():
    learner = pyimos.Imos([("a", "t", 1)])
    learner.start()
    learner.step("t", 99)
    learner.step("u", 5)
    learner.step("u", 6)
    assert list(learner.interactions) == [("a", "t", 1), ("a", "u", 5)]


def test_revalue_recomputes_only_succeeding_acts():
    life = pyimos.Life("corridor", noise=0.1).run(1500)
    old_table = life.learner.schemas()
    life.learner.revalue(">", "t", 3.5)
    new_table = life.learner.schemas()
    unchanged_columns = ["pre", "post", "weight", "failing_value"]
    assert old_table["failing_value"].notna().any()
    assert new_table[unchanged_columns].equals(old_table[unchanged_columns])
    single_move_rows = new_table.query("length == 2 and (pre == '>t') != (post == '>t')").index
    assert set(old_table["value"][single_move_rows] - new_table["value"][single_move_rows]) == {6.5}


def test_revalue_changes_behavior():
    trace = pyimos.run("corridor", steps=3000, changes={1500: {"proclivities": {">t": -20}}})
    is_move = trace["action"] == ">"
    assert is_move.head(1500).tail(500).mean() > 0.1
    assert is_move.tail(500).mean() < 0.01


def test_interactions_with_equal_concatenated_labels_are_distinct():
    learner = pyimos.Imos([("a", "bc", -1), ("ab", "c", 1)], ties="first")
    action = learner.start()
    for _ in range(30):
        action = learner.step("bc" if action == "a" else "c")
    assert action == "ab"


def test_schema_count_is_constant_after_convergence():
    life = pyimos.Life("alternate", threshold=0).run(500)
    expected_count = life.learner.schema_count
    assert life.run(5000).learner.schema_count == expected_count


def test_expected_and_intention_describe_pending_step():
    trace = pyimos.run("corridor", steps=3000)
    final_steps = trace.tail(500)
    assert (final_steps["expected"] == final_steps["outcome"]).mean() > 0.95
    assert trace["expected"].isna().iloc[0]
    for _, steps in trace.head(600).groupby("cycle"):
        intention = json.loads(steps["intention"].iloc[0])
        assert [steps["action"].iloc[0]] == intention[0][:1]
        assert len(steps) <= len(intention) <= 4


def test_schema_table_is_sorted_and_references_composite_parts():
    table = pyimos.Life("corridor").run(500).learner.schemas()
    assert table["weight"].is_monotonic_decreasing
    assert (table["reliable"] == (table["weight"] > 5)).all()
    row = table[table["pre_schema"].notna()].iloc[0]
    pre_row = table.loc[row["pre_schema"]]
    assert row["pre"][1:-1] == f"{pre_row['pre']} {pre_row['post']}"
    assert pyimos.Imos(BINARY_INTERACTIONS).schemas().empty


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": -1}, "threshold must be from 0"),
        ({"threshold": 2.5}, "threshold must be an integer"),
        ({"max_length": 0}, "max_length must be from 1"),
        ({"ties": "frist"}, "Did you mean 'first'"),
        ({"seed": "x"}, "seed must be a number"),
    ],
)
def test_constructor_rejects_invalid_option(options, message):
    with pytest.raises(pyimos.InputError, match=message):
        pyimos.Imos(BINARY_INTERACTIONS, **options)
