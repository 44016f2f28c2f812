import copy
import json
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

import pyimos
from pyimos.learners.serialization import deserialize_learner, serialize_learner
from tests.support.paths import DATA_DIRECTORY


def test_round_trip_preserves_position_in_sequence():
    life = pyimos.Life("corridor").run(2000)
    leaf_indices = set()
    for _ in range(12):
        clone = deserialize_learner(serialize_learner(life.run(1).learner))
        assert (clone.intention, clone.expected) == (life.learner.intention, life.learner.expected)
        leaf_indices.add(clone.state()["memory"]["leaf"])
    assert len(leaf_indices) > 1


@given(st.data())
def test_file_with_mutated_number_is_rejected_or_runs(data):
    document = json.loads((DATA_DIRECTORY / "format_1" / "imos.imos").read_text())
    memory = document["state"]["memory"]
    row = data.draw(st.sampled_from([*memory["schemas"], memory["active"], memory["context"]]))
    row[data.draw(st.integers(0, len(row) - 1))] = data.draw(st.integers(-20, 400))
    try:
        learner = deserialize_learner(json.dumps(document).encode())
    except pyimos.InputError as error:
        assert "corrupt" in str(error)
    else:
        assert len(pyimos.run("corridor", learner, 200)) == 200


@pytest.mark.parametrize(
    "clone_learner", [copy.deepcopy, lambda learner: pickle.loads(pickle.dumps(learner))]
)
def test_learner_with_deep_schema_graph_can_be_copied(clone_learner):
    learner = pyimos.Life("corridor", noise=0.1).run(5000).learner
    assert clone_learner(learner).state() == learner.state()
