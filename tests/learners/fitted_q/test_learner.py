"""fitted-q through `Agent`: what it learns, its memory and its saved form."""

import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pyimos
from pyimos.learners.fitted_q import experience, learner
from pyimos.learners.serialization import deserialize_learner, serialize_learner

MOVES = {"up": (0, 1), "right": (1, 0), "down": (0, -1), "left": (-1, 0)}


def walk_cliff(agent, step_count):
    """Return the number of goals on a 12 by 5 grid, whose shortest safe path has 13 steps."""
    x = y = goal_count = 0
    for _ in range(step_count):
        dx, dy = MOVES[agent.choose_action([x, y], list(MOVES))]
        x, y = min(max(x + dx, 0), 11), min(max(y + dy, 0), 4)
        agent.add_reward(-100 if y == 0 and 0 < x < 11 else -1)
        if y == 0 and x > 0:
            goal_count, x = goal_count + (x == 11), 0
            agent.end_episode()
    return goal_count


def play_larger_sensor(agent, rng, step_count):
    """Return the rewards for choosing the larger of two numbers, or the smaller if inverted."""
    rewards = []
    for _ in range(step_count):
        values, mode = [rng.random(), rng.random()], rng.choice(["plain", "inverted"])
        index = agent.choose_action([*values, mode, rng.random() < 0.5], [0, 1])
        rewards.append(float((values[index] == max(values)) == (mode == "plain")))
        agent.add_reward(rewards[-1])
    return rewards


@pytest.fixture
def small_table(monkeypatch):
    monkeypatch.setattr(learner, "MAX_NUMERIC_STATES", 30)


def test_table_solves_cliff_walking():
    agent = pyimos.Agent(seed=0)
    assert walk_cliff(agent, 2000) >= 100
    agent.set_learning(False)
    assert walk_cliff(agent, 130) == 10


def test_network_generalises_over_numbers_and_strings():
    agent, rng = pyimos.Agent(seed=0), random.Random(0)
    play_larger_sensor(agent, rng, 6000)
    agent.set_learning(False)
    assert sum(play_larger_sensor(agent, rng, 500)) > 425


@pytest.mark.parametrize("is_continuous", [False, True])
def test_shared_learner_credits_delayed_reward_to_each_agent(is_continuous):
    shared, rng = pyimos.FittedQ(seed=0), random.Random(0)
    agents = [pyimos.Agent(shared) for _ in range(10)]

    def play_round():
        first_actions = [
            agent.choose_action(["start", rng.random() * is_continuous], ["spend", "invest"])
            for agent in agents
        ]
        for agent, action in zip(agents, first_actions, strict=True):
            agent.add_reward(float(action == "spend"))
            agent.choose_action([action, rng.random() * is_continuous], ["wait"])
            agent.add_reward(3.0 * (action == "invest"))
            agent.end_episode()
        return first_actions

    for _ in range(150):
        play_round()
    shared.freeze()
    assert play_round() == ["invest"] * 10


def test_value_ignores_unavailable_actions():
    agent = pyimos.Agent(seed=0)
    for _ in range(200):
        first_action = agent.choose_action("start", ["left", "right"])
        actions = ["small"] if first_action == "left" else ["small", "large"]
        agent.add_reward(float(first_action == "left"))
        agent.add_reward({"small": 1, "large": 5}[agent.choose_action(first_action, actions)])
        agent.end_episode()
    agent.set_learning(False)
    assert agent.choose_action("start", ["left", "right"]) == "right"


def test_frozen_table_uses_nearest_observation():
    agent = pyimos.Agent(seed=0)
    for step in range(100):
        position = 10 * (step % 2)
        agent.add_reward(float(agent.choose_action(position, [0, 10]) == position))
    agent.set_learning(False)
    assert [agent.choose_action(position, [0, 10]) for position in (1.5, 8.5)] == [0, 10]


@settings(max_examples=12)
@given(seed=st.integers(0, 99), save_step=st.integers(0, 150))
def test_saved_learner_continues_identically(small_table, monkeypatch, seed, save_step):
    monkeypatch.setattr(experience, "MAX_CAPACITY", 100)  # so that the ring buffer wraps
    results = []
    for should_reload in (False, True):
        agent, rng = pyimos.Agent(seed=seed), random.Random(seed)
        play_larger_sensor(agent, rng, save_step)
        agent.end_episode()
        if should_reload:
            agent = pyimos.Agent(deserialize_learner(serialize_learner(agent.learner)))
        results.append((play_larger_sensor(agent, rng, 100), serialize_learner(agent.learner)))
    assert results[0] == results[1]


def test_frozen_learner_keeps_its_model(small_table):
    agent, rng = pyimos.Agent(seed=0), random.Random(0)
    play_larger_sensor(agent, rng, 200)
    agent.set_learning(False)
    memory = agent.learner.memory()
    play_larger_sensor(agent, rng, 200)
    assert agent.learner.memory() == memory


def test_saved_size_levels_off(small_table, monkeypatch):
    monkeypatch.setattr(experience, "MAX_CAPACITY", 500)
    agent, rng, sizes = pyimos.Agent(seed=0), random.Random(0), []
    for _ in range(2):
        play_larger_sensor(agent, rng, 1500)
        sizes.append(len(serialize_learner(agent.learner)))
    assert sizes[1] < 1.05 * sizes[0]


@pytest.mark.parametrize("step_count", [20, 100])
@given(data=st.data())
def test_corrupt_array_is_rejected_or_runs(small_table, step_count, data):
    agent = pyimos.Agent(seed=0)
    play_larger_sensor(agent, random.Random(0), step_count)
    document = json.loads(serialize_learner(agent.learner))
    parts = [part for part in document["state"]["memory"]["model"].values() if part]
    array = data.draw(st.sampled_from([a for part in parts for a in part["arrays"].values()]))
    offset = data.draw(st.integers(0, len(array[1]) - 4))
    array[1] = array[1][:offset] + data.draw(st.sampled_from("/f9")) + array[1][offset + 1 :]
    try:
        agent = pyimos.Agent(deserialize_learner(json.dumps(document).encode()))
    except pyimos.InputError as error:
        assert "corrupt" in str(error)
    else:
        assert len(play_larger_sensor(agent, random.Random(1), 30)) == 30


@pytest.mark.parametrize(
    ("sensor_scale", "reward_scale", "reward_offset"),
    [(1e-9, 1e12, 0), (1e6, 1e-9, 0), (1, 1, 1e4)],
)
def test_network_ignores_units(sensor_scale, reward_scale, reward_offset):
    agent, rng, hit_count = pyimos.Agent(seed=0), random.Random(0), 0
    for step in range(3200):
        agent.set_learning(step < 3000)
        values = [sensor_scale * rng.lognormvariate(0, 3) for _ in range(2)]
        is_hit = values[agent.choose_action(values, [0, 1])] == max(values)
        agent.add_reward(reward_offset + reward_scale * is_hit)
        hit_count += is_hit and step >= 3000
    assert hit_count > 170


@settings(max_examples=25)
@given(
    numbers=st.lists(st.floats(-1e15, 1e15), min_size=1, max_size=6),
    quiet_count=st.integers(0, 300),
    seed=st.integers(0, 99),
)
def test_extreme_values_and_new_actions_keep_network_finite(numbers, quiet_count, seed):
    agent, rng = pyimos.Agent(seed=seed), random.Random(seed)
    for step in range(600):
        actions = rng.sample(range(2 + step // 100), 2)
        assert agent.choose_action([rng.random(), rng.choice(numbers)], actions) in actions
        agent.add_reward(rng.choice(numbers) if step > quiet_count else 0)
        if rng.random() < 0.1:
            agent.end_episode()
    data = serialize_learner(agent.learner)  # loading rejects arrays that are not finite
    assert serialize_learner(deserialize_learner(data)) == data


def test_network_finds_reward_that_needs_a_persistent_action():
    """A random walk seldom covers the 30 steps to the goal within an episode."""
    shared, rng = pyimos.FittedQ(seed=0), random.Random(0)

    def run_episode():
        agent, position = pyimos.Agent(shared), 0
        for _ in range(50):
            position += agent.choose_action(rng.random(), [-1, 1])
            if position == 30:
                agent.add_reward(1)
                agent.end_episode()
                return True
        return False

    for _ in range(100):
        run_episode()
    shared.freeze()
    assert all(run_episode() for _ in range(10))


def test_continuous_sensor_is_learned_within_a_short_life():
    agent, rng, rewards = pyimos.Agent(seed=0), random.Random(0), []
    for _ in range(500):
        cue = rng.uniform(-1, 1)
        rewards.append(cue * agent.choose_action(cue, [-1, 1]))
        agent.add_reward(rewards[-1])
        agent.end_episode()
    assert sum(rewards[-200:]) > 0.8 * 200 * 0.5


def test_table_pools_noisy_rewards_over_irrelevant_observations():
    agent, rng, actions = pyimos.Agent(seed=0), random.Random(0), []
    for _ in range(1000):
        actions.append(agent.choose_action(rng.randrange(200), [0, 1, 2]))
        agent.add_reward(rng.gauss(actions[-1], 1))
    assert actions[500:].count(2) > 450


def test_table_keeps_relevant_observations_apart_under_noise():
    agent, rng = pyimos.Agent(seed=0), random.Random(0)
    for _ in range(2000):
        cue = rng.randrange(10)
        is_risky = agent.choose_action(cue, [False, True])
        agent.add_reward(rng.gauss(1 if cue == 7 else -1, 1) if is_risky else 0)
    agent.set_learning(False)
    assert [cue for cue in range(10) if agent.choose_action(cue, [False, True])] == [7]


def test_saved_bandit_table_continues_identically():
    def play(agent, rng):
        for _ in range(203):
            agent.add_reward(rng.gauss(agent.choose_action(rng.randrange(5), [0, 1]), 3))
        agent.end_episode()
        return serialize_learner(agent.learner)

    agent = pyimos.Agent(seed=0)
    data = play(agent, random.Random(0))
    assert b"bandit_prior" in data
    loaded_agent = pyimos.Agent(deserialize_learner(data))
    assert play(loaded_agent, random.Random(1)) == play(agent, random.Random(1))


def test_network_recovers_once_outlier_is_forgotten(monkeypatch):
    monkeypatch.setattr(experience, "MAX_CAPACITY", 1000)
    agent, rng, rewards = pyimos.Agent(seed=0), random.Random(0), []
    for step in range(6000):
        cue = rng.uniform(-1, 1)
        rewards.append(cue * agent.choose_action(cue, [-1, 1]))
        agent.add_reward(1e12 if step == 300 else rewards[-1])
        agent.end_episode()
    assert sum(rewards[-500:]) > 0.8 * 500 * 0.5


def test_network_learns_after_long_period_without_reward():
    agent, rng = pyimos.Agent(seed=0), random.Random(0)
    for _ in range(15_000):
        agent.choose_action([rng.random(), rng.random(), "idle", False], [0, 1])
    play_larger_sensor(agent, rng, 10_000)
    agent.set_learning(False)
    assert sum(play_larger_sensor(agent, rng, 500)) > 425
