"""fitted-q learners that a release saved."""

import json
import random

import pytest

import pyimos
from pyimos.learners.serialization import deserialize_learner, serialize_learner
from tests.support.paths import DATA_DIRECTORY

FOREST_PATH = DATA_DIRECTORY / "format_2" / "fitted_q_forest.imos"


def play_cue(agent, step_count):
    """Return how often the agent chose "a" for a low cue and "b" for a high one."""
    rng, hit_count = random.Random(0), 0
    for _ in range(step_count):
        cue = rng.random()
        is_hit = agent.choose_action(cue, ["a", "b"]) == "ab"[cue > 0.5]
        agent.add_reward(float(is_hit))
        agent.end_episode()
        hit_count += is_hit
    return hit_count


def test_stored_forest_keeps_its_values_when_saved_again():
    learner = deserialize_learner(serialize_learner(pyimos.load(FOREST_PATH)))
    values = [value for sample in learner.sample_decisions(3) for value in sample.values]
    # As release 0.2.0 computed them.
    expected = [-0.03965459, 0.85047619, -0.03201471, 0.84845553, 0.90273119, 0.01359828]
    assert values == pytest.approx(expected, abs=1e-8)


def test_stored_forest_resumes_learning_without_relearning():
    agent = pyimos.Agent(pyimos.load(FOREST_PATH))
    assert play_cue(agent, 40) >= 36
    assert agent.learner.memory()["model"]["network"] is not None


@pytest.mark.parametrize("name", ["fitted_q_network", "fitted_q_bandit"])
def test_load_reads_format_3(name):
    path = DATA_DIRECTORY / "format_3" / f"{name}.imos"
    agent = pyimos.Agent(pyimos.load(path))
    assert json.loads(json.dumps(agent.learner.state())) == json.loads(path.read_bytes())["state"]
    agent.set_learning(False)
    assert play_cue(agent, 100) > 90
