"""`Agent`, and the adapter through which learners of outcomes work behind it."""

import copy
import math
import random

import numpy as np
import pandas as pd
import pytest

import pyimos
from pyimos import Agent, InputError
from pyimos.learners import adapter
from pyimos.learners.labels import format_observation, round_observation
from pyimos.learners.serialization import deserialize_learner, serialize_learner

OUTCOME_KINDS = ["imos", "planner", "reactive"]
KINDS = ["q-learning", "random", *OUTCOME_KINDS]
ACTIONS = ["left", "right"]


class LoggingLearner:
    """Implements only the `Learner` protocol, and always chooses its first action."""

    def __init__(self, interactions, *, seed=0):
        self.action = interactions[0][0]
        self.steps = []

    def start(self):
        return self.action

    def step(self, outcome, proclivity=None):
        self.steps.append((outcome, proclivity))
        return self.action


@pytest.fixture
def logging_agent(monkeypatch):
    monkeypatch.setitem(pyimos.learners.registry.LEARNERS._registered, "logging", LoggingLearner)
    return Agent("logging")


def run_cue_task(agent, episode_count, seed=0):
    """Return the rewards of one-step episodes, in which the observation tells the best action."""
    generator, rewards = random.Random(seed), []
    for _ in range(episode_count):
        cue = generator.randrange(2)
        rewards.append(1 if agent.choose_action(cue, ACTIONS) == ACTIONS[cue] else -1)
        agent.add_reward(rewards[-1])
        agent.end_episode()
    return rewards


@pytest.mark.parametrize("kind", ["q-learning", *OUTCOME_KINDS])
def test_frozen_learner_solves_cue_task_and_does_not_change(kind):
    agent = Agent(kind, seed=1)
    run_cue_task(agent, 2000)
    agent.set_learning(False)
    samples = agent.learner.sample_decisions(50)
    assert run_cue_task(agent, 50) == [1] * 50
    assert agent.learner.sample_decisions(50) == samples
    assert set(agent.get_policy()["action"]) == set(ACTIONS)


@pytest.mark.parametrize("kind", KINDS)
def test_choice_is_always_an_available_item(kind):
    agent, generator = Agent(kind), random.Random(0)
    for step in range(300):
        agent.set_learning(step < 250)
        actions = generator.sample([1, "1", True, 2.5, "b"], generator.randint(1, 3))
        action = agent.choose_action([generator.random(), "x", step % 2 == 0], actions)
        assert any(action is item for item in actions)
        agent.add_reward(generator.random())


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("episode_count", [0, 60])
def test_loaded_learner_continues_exactly(kind, episode_count, tmp_path):
    agent = Agent(kind, seed=3)
    run_cue_task(agent, episode_count)
    agent.learner.save(tmp_path / "saved.imos")
    loaded_agent = Agent(pyimos.load(tmp_path / "saved.imos"))
    assert run_cue_task(loaded_agent, 80, seed=1) == run_cue_task(agent, 80, seed=1)
    assert serialize_learner(loaded_agent.learner) == serialize_learner(agent.learner)


def test_deep_copy_of_unshareable_learner_is_independent():
    agent = Agent("imos")
    run_cue_task(agent, 20)
    assert run_cue_task(Agent(copy.deepcopy(agent.learner)), 40) == run_cue_task(agent, 40)


def test_corrupt_adapter_is_rejected():
    agent = Agent("reactive")
    run_cue_task(agent, 5)
    data = serialize_learner(agent.learner).replace(b'"actions":["left","right"]', b'"actions":[]')
    with pytest.raises(InputError, match=r"corrupt.*unknown action"):
        deserialize_learner(data)


def test_adapter_passes_rounded_observations_rewards_and_episode_ends(logging_agent):
    logging_agent.add_reward(100)
    logging_agent.choose_action([0, "a"], ACTIONS)
    logging_agent.add_reward(1)
    logging_agent.add_reward(0.5)
    logging_agent.choose_action([0.26, "b"], ACTIONS)
    logging_agent.add_reward(-2)
    logging_agent.end_episode()
    logging_agent.add_reward(100)
    logging_agent.end_episode()
    logging_agent.choose_action([123.4, "c"], ACTIONS)
    expected_steps = [('[0.3 "b"] +2', 1.5), ('(end) [100 "c"] -2', -2)]
    assert logging_agent.learner.learner.steps == expected_steps


def test_adapter_limits_distinct_outcomes(logging_agent, monkeypatch):
    monkeypatch.setattr(adapter, "MAX_OBSERVATIONS", 3)
    for step in range(20):
        logging_agent.choose_action(step, ACTIONS)
    outcomes = {outcome for outcome, _ in logging_agent.learner.learner.steps}
    assert outcomes == {"1", "2", "(other)"}


def test_new_action_needs_declare_method(logging_agent):
    logging_agent.choose_action(0, ["left"])
    with pytest.raises(InputError, match="no declare"):
        logging_agent.choose_action(0, ACTIONS)


def test_labels_are_coarse_and_unambiguous():
    assert round_observation((0.04, -0.55001, 7.6, 1234.0, True)) == (0, -0.6, 8, 1234, True)
    assert format_observation(("a b", "c")) != format_observation(("a", "b c"))
    assert format_observation((-0.0, True, 0.25)) == "[0 true 0.25]"


def test_sharing_agents_keep_their_own_episodes():
    first = Agent("q-learning", rate=1, exploration=0)
    second = Agent(first.learner)
    for agent, observation in ((first, "a"), (second, "b")):
        agent.choose_action(observation, ["go"])
    for agent, reward in ((first, 1), (second, 2)):
        agent.add_reward(reward)
        agent.end_episode()
    samples = first.learner.sample_decisions(2)
    assert {sample.observation: sample.values for sample in samples} == {("a",): [1], ("b",): [2]}


def test_frozen_shared_random_stays_random():
    agent = Agent("random")
    other_agent = Agent(agent.learner)
    agent.choose_action(0, ACTIONS)
    agent.set_learning(False)
    assert {other_agent.choose_action(0, ACTIONS) for _ in range(40)} == set(ACTIONS)


def test_sharing_outcome_learner_is_rejected():
    learner = pyimos.Imos([("left", "", 0)])
    agent = Agent(learner)
    for shared_learner in (learner, agent.learner):
        with pytest.raises(InputError, match="imos learner cannot be shared"):
            Agent(shared_learner)


@pytest.mark.parametrize("actions", [np.array([3, 4]), range(3, 5), pd.Series([3, 4], [7, 8])])
def test_actions_may_be_any_sequence(actions):
    assert Agent("random").choose_action(np.zeros(2), actions) in (3, 4)


@pytest.mark.parametrize(
    ("learner", "options", "message"),
    [
        ("fited-q", {}, "fitted-q"),
        ("invariance", {}, "cannot choose from observations"),
        ("imos", {"threshold": -1}, "threshold"),
        ("random", {"rate": 1}, "rate"),
        (pyimos.Imos, {}, "name or a learner object"),
        (pyimos.QLearning(), {"rate": 1}, "needs a learner's name"),
    ],
)
def test_invalid_learner_is_rejected(learner, options, message):
    with pytest.raises(InputError, match=message):
        Agent(learner, **options)


@pytest.mark.parametrize("kind", ["q-learning", "reactive", "random"])
@pytest.mark.parametrize(
    ("method_name", "arguments", "message"),
    [
        ("choose_action", ([math.nan, 0], ACTIONS), "NaN"),
        ("choose_action", ([0, 0], []), "actions is empty"),
        ("choose_action", ([0], ACTIONS), "earlier ones had 2"),
        ("choose_action", ([0, "0"], ACTIONS), "was a number earlier"),
        ("add_reward", (math.nan,), "NaN"),
        ("set_learning", ("false",), "True or False"),
    ],
)
def test_invalid_call_is_rejected_and_changes_nothing(kind, method_name, arguments, message):
    agent = Agent(kind)
    agent.choose_action([0, 0], ACTIONS)
    expected_state = serialize_learner(agent.learner), copy.copy(agent.episode)
    with pytest.raises(InputError, match=message):
        getattr(agent, method_name)(*arguments)
    assert (serialize_learner(agent.learner), agent.episode) == expected_state
