"""Opening planners that earlier releases saved."""

import json
from collections import Counter

import pytest

import pyimos
from pyimos.learners.serialization import deserialize_learner, serialize_learner
from tests.support.paths import DATA_DIRECTORY

# Saved by release 0.2.0: in simple-loop, in the corridor with 5% noise, and in third-in-a-row
PLANNING_PATH, PARTIAL_PATH, IMPROVISING_PATH = (
    DATA_DIRECTORY / "planners_0.2.0" / f"{name}.imos"
    for name in ("planning", "partial", "improvising")
)
EXPLORING_PATHS = [DATA_DIRECTORY / f"format_{version}" / "planner.imos" for version in (1, 2)]


@pytest.mark.parametrize("path", [*EXPLORING_PATHS, PLANNING_PATH, PARTIAL_PATH, IMPROVISING_PATH])
def test_migration_keeps_machines_estimates_and_counts(path):
    old_state, learner = json.loads(path.read_bytes())["state"], pyimos.load(path)
    old_memory, memory = old_state["memory"], json.loads(json.dumps(learner.memory()))
    if memory["pilot"]:
        del memory["pilot"]["course"]["age"]
    for key in old_memory.keys() - {"contexts", "failures", "rest"}:
        assert memory[key] == old_memory[key]

    tree = old_memory["contexts"]
    expected_counts = Counter()
    for (context, interaction, _), weight in zip(tree["links"], tree["weights"], strict=True):
        if context and (branch := tree["branches"][context - 1])[0] == 0:
            expected_counts[branch[1], interaction] = weight
    experience = learner._controller.improviser.experience
    keys = map(tuple, experience.transitions[: experience.transition_count, [0, 2]].tolist())
    assert dict(zip(keys, experience.counts, strict=False)) == expected_counts

    data = serialize_learner(learner)
    assert serialize_learner(deserialize_learner(data)) == data


@pytest.mark.parametrize(
    ("path", "expected_mode"),
    [(PLANNING_PATH, "planning"), (PARTIAL_PATH, "planning"), (IMPROVISING_PATH, "improvising")],
)
def test_migration_keeps_mode(path, expected_mode):
    assert pyimos.load(path).mode == expected_mode


def test_migrated_context_tree_keeps_its_longer_memory():
    # The last outcome alone earns -0.5 at best, and the optimum is 0.
    trace = pyimos.run("third-in-a-row", IMPROVISING_PATH, 600)
    assert trace["proclivity"].tail(300).mean() > -0.15


def test_corrupt_context_tree_is_rejected():
    document = json.loads(IMPROVISING_PATH.read_bytes())
    document["state"]["memory"]["contexts"]["links"][0][1] = 99
    with pytest.raises(pyimos.InputError, match=r"corrupt.*contexts\.links"):
        deserialize_learner(json.dumps(document).encode())
