import json

import pytest

import pyimos
from pyimos.learners.serialization import deserialize_learner, serialize_learner


def get_values(agent):
    return agent.learner.sample_decisions(10)[0].values


@pytest.mark.parametrize(
    ("rate_schedule", "expected"),
    [("constant", [3, 3.9, 4.53]), ("harmonic", [5, 16 / 3, 83 / 15])],
)
def test_rate_schedule_weights_terminal_rewards(rate_schedule, expected):
    agent = pyimos.Agent("q-learning", rate=0.3, rate_schedule=rate_schedule)
    values = []
    for reward in (10, 6, 6):
        agent.choose_action(0, ["a"])
        agent.add_reward(reward)
        agent.end_episode()
        values += get_values(agent)
    assert values == pytest.approx(expected)


def test_target_discounts_best_available_value():
    agent = pyimos.Agent("q-learning", rate=1, discount=0.5, initial_value=4)
    agent.choose_action("first", ["a"])
    agent.add_reward(1)
    agent.choose_action("second", ["a"])
    assert get_values(agent) == [3]


@pytest.mark.parametrize(("decay", "is_exploring"), [(0, True), (20, False)])
def test_exploration_decay_ends_random_actions(decay, is_exploring):
    trace = pyimos.run("alternate", "q-learning", 500, exploration=1, exploration_decay=decay)
    assert (trace["proclivity"].tail(100) < 0).any() == is_exploring


def test_saved_learner_continues_its_schedules():
    options = {"rate_schedule": "harmonic", "exploration": 1, "exploration_decay": 100}
    learner = pyimos.Life("corridor", "q-learning", **options).run(100).learner
    loaded_learner = deserialize_learner(serialize_learner(learner))
    for candidate in (learner, loaded_learner):
        pyimos.run("corridor", candidate, 100)
    assert serialize_learner(loaded_learner) == serialize_learner(learner)


@pytest.mark.parametrize(
    "options", [{"rate": 2}, {"rate_schedule": "linear"}, {"exploration_decay": -1}, {"history": 0}]
)
def test_invalid_option_is_named(options):
    with pytest.raises(pyimos.InputError, match=next(iter(options))):
        pyimos.QLearning(**options)


def test_load_rejects_row_with_missing_sample_counts():
    document = json.loads(serialize_learner(pyimos.Life("alternate", "q-learning").learner))
    document["state"]["memory"]["model"][0][3].pop()
    with pytest.raises(pyimos.InputError, match="does not match 'actions'"):
        deserialize_learner(json.dumps(document).encode())


def test_samples_list_only_available_actions_also_after_loading():
    agent = pyimos.Agent("q-learning")
    for observation, actions in [(0, "ab"), (0, "ba"), (0, "c"), (1, "bc")]:
        agent.choose_action(observation, list(actions))
    for learner in (agent.learner, deserialize_learner(serialize_learner(agent.learner))):
        samples = learner.sample_decisions(10)
        decisions = [(*sample.observation, "".join(sample.actions)) for sample in samples]
        assert decisions == [(0, "ab"), (0, "ab"), (0, "c"), (1, "bc")]
