import copy
import json
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pyimos
from pyimos.learners.serialization import deserialize_learner, serialize_learner
from tests.support.paths import DATA_DIRECTORY


@pytest.mark.parametrize(
    ("world_name", "noise", "expected_modes"),
    [
        ("corridor", 0.002, {"exploring", "checking", "planning"}),
        ("corridor", 0.05, {"exploring"}),
        ("continuous", 0, {"exploring", "improvising"}),
    ],
)
def test_round_trip_in_any_mode_preserves_decisions(world_name, noise, expected_modes):
    results, saved_modes = [], set()
    for should_reload in (False, True):
        world = pyimos.make_world(world_name, noise=noise)
        learner, actions = pyimos.Planner(world.interactions), []
        for step in range(3400):
            if step == 2800 and world_name == "corridor":
                world.set_map("small-loop")
            if should_reload and step % 131 == 0:
                saved_modes.add(learner.mode)
                learner.machine()  # must have no side effects
                learner = deserialize_learner(serialize_learner(learner))
            actions.append(learner.start())
            result = world.enact(actions[-1])
            learner.step(*[result] if isinstance(result, str) else result)
        results.append((actions, serialize_learner(learner)))
    assert results[0] == results[1]
    assert saved_modes >= expected_modes


@pytest.mark.parametrize(
    "clone_learner", [copy.deepcopy, lambda learner: pickle.loads(pickle.dumps(learner))]
)
def test_clone_is_independent_and_repeats_decisions(clone_learner):
    life = pyimos.Life("corridor", "planner").run(600)
    clone, world = clone_learner(life.learner), copy.deepcopy(life.world)
    expected_actions = life.run(300).trace()["action"].tail(300).tolist()
    assert pyimos.run(world, clone, 300)["action"].tolist() == expected_actions


def iterate_number_locations(node):
    """Yield (container, key) for each number in the JSON data `node`."""
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        if isinstance(value, dict | list):
            yield from iterate_number_locations(value)
        elif isinstance(value, int | float):
            yield node, key


@pytest.fixture(scope="module")
def serialized_planner():
    """A planner that is revalidating an accepted machine, so that every component is stored."""
    life = pyimos.Life("simple-loop", "planner").run(2000)
    life.world.heading = (life.world.heading + 180) % 360
    for mode in ("exploring", "checking"):
        while life.run(1).learner.mode != mode:
            assert life.steps < 3000
    return serialize_learner(life.learner)


@pytest.fixture(scope="module")
def serialized_improviser():
    """A planner that acts on a hidden model, while it fits a challenger and solves a policy."""
    life = pyimos.Life("open-space", "planner").run(3500)
    while True:
        improviser = life.learner._controller.improviser
        improviser.state.planning_credit = 0  # so that a plan takes several steps
        improviser.request_plan()
        memory = life.run(1).learner.memory()["improviser"]
        if memory["belief_filter"] and memory["next_policy"] and memory["search"]["challenger"]:
            return serialize_learner(life.learner)
        assert life.steps < 5000


@settings(max_examples=120)
@given(st.data())
def test_file_with_mutated_number_is_rejected_or_runs(
    serialized_planner, serialized_improviser, data
):
    world_name = data.draw(st.sampled_from(["simple-loop", "open-space"]))
    if world_name == "simple-loop":
        document = json.loads(serialized_planner)
        memory, sections = document["state"]["memory"], ["lore", "machines", "explorer", "pilot"]
    else:
        document = json.loads(serialized_improviser)
        sections = list(memory := document["state"]["memory"]["improviser"])
    section = data.draw(st.sampled_from(sections))
    locations = list(iterate_number_locations(memory[section]))
    container, key = locations[data.draw(st.integers(0, len(locations) - 1))]
    container[key] = data.draw(st.sampled_from([-7, -1, 0, 3, 500, 10**7, 10**30]))
    try:
        learner = deserialize_learner(json.dumps(document).encode())
    except pyimos.InputError as error:
        assert "corrupt" in str(error)
    else:
        assert len(pyimos.run(world_name, learner, 60)) == 60


def drop_added_keys(node, stored):
    """Return `node` without the dictionary keys that `stored` lacks."""
    if not isinstance(stored, dict):
        return node
    return {key: drop_added_keys(node[key], value) for key, value in stored.items()}


def test_load_reads_format_3_with_hidden_model():
    path = DATA_DIRECTORY / "format_3" / "planner.imos"
    learner = pyimos.load(path)
    stored = json.loads(path.read_bytes())["state"]
    assert drop_added_keys(json.loads(json.dumps(learner.state())), stored) == stored
    assert (learner.mode, learner.schema_count) == ("improvising", 2)
