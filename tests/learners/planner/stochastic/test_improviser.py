"""The planner in worlds with chance."""

import random

import numpy as np
import pytest

import pyimos
from pyimos.learners.planner.stochastic import experience
from tests.support.stochastic_worlds import DOORS_POMDP


@pytest.fixture
def doors_path(tmp_path):
    path = tmp_path / "doors.pomdp"
    path.write_text(DOORS_POMDP)
    return path


def test_planner_listens_until_confident(doors_path):
    life = pyimos.Life(doors_path, "planner").run(8000)
    trace = life.trace().tail(3000)
    # Opening after a majority of 2 earns 2.52 a step, of 1 earns 1.9, and of 3 earns 1.72.
    assert trace["proclivity"].mean() > 2.2
    assert set(trace["mode"]) == {"improvising"}
    # After one hint, the next agrees with it 82% of the time.
    is_second_hint = (trace["action"] == "listen") & (trace["action"].shift(2) != "listen")
    second_hints = trace[is_second_hint & (trace["action"].shift() == "listen")]
    assert (second_hints["expected"] == second_hints["outcome"]).mean() > 0.75


def test_machine_shows_hidden_states_and_their_probabilities(doors_path):
    learner = pyimos.Life(doors_path, "planner").run(5000).learner
    table = learner.machine()
    assert learner.schema_count == table["state"].nunique() == 2
    assert table.attrs["state"] in (0, 1)
    listening = table[table["action"] == "listen"]
    likeliest = listening.loc[listening.groupby("state")["probability"].idxmax()]
    assert likeliest["state"].equals(likeliest["next_state"])
    assert set(likeliest["outcome"]) == {":hear-left -1", ":hear-right -1"}
    assert np.allclose(likeliest["probability"], 0.9, atol=0.05)
    assert set(table[table["best"]]["action"]) == {"left", "right"}


def test_revalue_changes_improvised_policy(doors_path):
    life = pyimos.Life(doors_path, "planner").run(3000)
    life.change(proclivities={"listen:hear-left -1": 50, "listen:hear-right -1": 50}).run(100)
    assert (life.trace()["action"].tail(80) == "listen").mean() > 0.9


def test_agent_interface_learns_hidden_state_and_records_mode():
    agent, rng = pyimos.RecordingAgent("planner"), random.Random(0)
    side, observation, rewards = "left", "none", []
    for _ in range(6000):
        action = agent.choose_action(observation, ["listen", "left", "right"])
        if action == "listen":
            observation = side if rng.random() < 0.9 else {"left": "right", "right": "left"}[side]
            rewards.append(-1)
        else:
            rewards.append(12 if action == side else -60)
            side, observation = rng.choice(["left", "right"]), "none"
        agent.add_reward(rewards[-1])
    assert np.mean(rewards[-2500:]) > 2.1
    assert agent.trace()["mode"].iloc[[0, -1]].tolist() == ["exploring", "improvising"]


def test_planner_finds_hidden_state_that_idling_would_conceal():
    # Only the rare sequence peek, unlock, guess shows that a peek predicts the guess's reward.
    agent, rng = pyimos.Agent("planner"), random.Random(0)
    side, is_unlocked, observation, rewards = "left", False, "none", []
    for _ in range(8000):
        action = agent.choose_action(observation, ["peek", "unlock", "left", "right"])
        observation, reward = "none", 0
        if action == "peek" and not is_unlocked:
            observation = side if rng.random() < 0.8 else {"left": "right", "right": "left"}[side]
            reward = -1
        elif action == "unlock":
            is_unlocked = True
        elif action != "peek" and is_unlocked:
            reward = 30 if action == side else -100
            side, is_unlocked = rng.choice(["left", "right"]), False
        agent.add_reward(reward)
        rewards.append(reward)
    assert np.mean(rewards[-2000:]) > 2  # idling earns 0, and the best policy about 3.9


def test_memoryless_world_gets_no_bursts_of_random_actions():
    agent, rng, actions = pyimos.Agent("planner"), random.Random(0), []
    for _ in range(2500):
        actions.append(agent.choose_action("none", ["good", "poor"]))
        agent.add_reward(int(rng.random() < {"good": 0.6, "poor": 0.4}[actions[-1]]))
    assert actions[-500:].count("good") > 450


class SignpostWorld:
    """500 observable places in random order, each of which rewards one of two actions."""

    def __init__(self):
        self.interactions = [(action, "0", 0) for action in "ab"]
        self._rng, self._place = random.Random(0), 0

    def enact(self, action):
        reward = int(action == "ab"[self._place % 2])
        self._place = (self._place * 3 + self._rng.choice([1, 2])) % 500
        return f"{self._place}{'!' * reward}", reward


def test_planner_acts_on_last_outcome_among_many():
    life = pyimos.Life(SignpostWorld(), "planner").run(9000)
    assert life.trace()["proclivity"].tail(1000).mean() > 0.9
    table = life.learner.machine()
    assert table["state"].nunique() > 500
    assert (table[table["best"]]["proclivity"] == 1).mean() > 0.8


def test_history_and_counts_are_bounded(doors_path, monkeypatch):
    monkeypatch.setattr(experience, "MAX_HISTORY_STEPS", 2000)
    monkeypatch.setattr(experience, "MAX_ROW_COUNT", 200)
    life = pyimos.Life(doors_path, "planner").run(5000)
    recorded = life.learner._controller.improviser.experience
    assert 1750 <= len(recorded.history) <= 2000
    assert recorded.row_counts.max() < 200
    assert life.trace()["proclivity"].tail(2000).mean() > 1
