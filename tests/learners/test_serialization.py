import copy
import json
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

import pyimos
from pyimos.learners.registry import make_learner
from pyimos.learners.serialization import deserialize_learner, serialize_learner
from tests.support.paths import DATA_DIRECTORY
from tests.support.random_machines import SEEDS, RandomMachine, run_steps

FORMAT_1_DIRECTORY = DATA_DIRECTORY / "format_1"


@given(seed=SEEDS, save_step=st.integers(0, 300), proclivity=st.sampled_from([None, -4, 0.125]))
def test_learner_saved_at_any_step_continues_identically(
    learner_name, seed, save_step, proclivity, tmp_path
):
    results = []
    for should_reload in (False, True):
        world = RandomMachine(seed)
        learner = make_learner(learner_name, world.interactions, seed, {})
        run_steps(learner, world, save_step)
        if proclivity is not None:
            learner.revalue("a", "t", proclivity)
        if should_reload:
            learner.save(tmp_path / "ernest.imos")
            learner = pyimos.load(tmp_path / "ernest.imos")
        results.append((run_steps(learner, world, 200), serialize_learner(learner)))
    assert results[0] == results[1]


@pytest.mark.parametrize(
    "copy_learner",
    [copy.deepcopy, lambda learner: pickle.loads(pickle.dumps(learner))],
    ids=["deepcopy", "pickle"],
)
def test_copy_continues_identically_and_independently(learner_name, copy_learner):
    life = pyimos.Life("corridor", learner_name).run(300)
    learner, world = copy_learner(life.learner), copy.deepcopy(life.world)
    expected_actions = life.run(200).trace()["action"].tolist()[300:]
    assert pyimos.run(world, learner, 200)["action"].tolist() == expected_actions


@pytest.mark.parametrize("learner_name", ["imos", "planner", "random", "reactive"])
def test_load_reads_format_1(learner_name):
    learner = pyimos.load(FORMAT_1_DIRECTORY / f"{learner_name}.imos")
    expected_learner = pyimos.Life("corridor", learner_name, seed=1).run(150).learner
    states = [learner.state(), expected_learner.state()]
    for state in states:
        (state["memory"] or {}).pop("estimates", None)  # added in format 2
    assert states[0] == states[1]


@pytest.mark.parametrize("name", ["imos", "reactive"])
def test_load_reads_format_2_with_estimates(name):
    path = DATA_DIRECTORY / "format_2" / f"{name}.imos"
    learner = pyimos.load(path)
    assert json.loads(json.dumps(learner.state())) == json.loads(path.read_bytes())["state"]
    assert learner.step("x", 2) in ("a", "b")


@pytest.mark.parametrize("name", ["fitted_q_table", "fitted_q_forest", "q_learning"])
def test_load_reads_format_2_observation_learners(name):
    path = DATA_DIRECTORY / "format_2" / f"{name}.imos"
    agent = pyimos.Agent(pyimos.load(path))
    state = json.loads(json.dumps(agent.learner.state()))
    if name != "q_learning":
        assert state["memory"]["model"].pop("network") is None  # added in format 3
    assert state == json.loads(path.read_bytes())["state"]
    agent.set_learning(False)
    assert [agent.choose_action(cue, ["a", "b"]) for cue in (0.1, 0.9)] == ["a", "b"]


@pytest.mark.parametrize(
    ("version", "ties", "seed", "expected"),
    [
        (1, "first", 0, True),
        (1, "first", 1, False),
        (1, "random", 0, False),
        (2, "first", 0, False),
    ],
)
def test_format_1_learner_from_imos_init_keeps_2011_rule(version, ties, seed, expected):
    document = json.loads((FORMAT_1_DIRECTORY / "imos.imos").read_bytes())
    document["version"], document["state"]["seed"] = version, seed
    document["state"]["options"]["ties"] = ties
    learner = deserialize_learner(json.dumps(document).encode())
    assert learner.options.get("keep_first_proclivity", False) == expected


@given(st.data())
def test_deserialize_rejects_truncated_file(data):
    content = (FORMAT_1_DIRECTORY / "imos.imos").read_bytes()
    with pytest.raises(pyimos.InputError, match="truncated"):
        deserialize_learner(content[: data.draw(st.integers(30, len(content) - 2))])


@pytest.mark.parametrize(
    "content",
    [b"PAR1\0\xff", b'{"a": 1}', b"[" * 10**5, b"\x80\x04pickle"],
    ids=["parquet", "other-json", "deep-nesting", "pickle"],
)
def test_deserialize_rejects_other_format(content):
    with pytest.raises(pyimos.InputError, match="not a pyimos learner"):
        deserialize_learner(content)


def test_deserialize_suggests_upgrade_for_newer_version():
    with pytest.raises(pyimos.InputError, match="Upgrade pyimos"):
        deserialize_learner(b'{"format": "pyimos-learner", "version": 99}')
