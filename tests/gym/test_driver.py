"""Gymnasium environments with the learners that take observations."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
from click.testing import CliRunner
from gymnasium import spaces

import pyimos
from pyimos.cli.main import main
from pyimos.gym import GymWorld
from pyimos.gym.spaces import flatten_observation
from pyimos.learners.serialization import serialize_learner
from tests.support.sweeps import run_sweep

POLE = "gym:CartPole-v1"


class SignEnv(gymnasium.Env):
    """Pays the observed number for action 1, and its negation for action 0."""

    action_space, observation_space = spaces.Discrete(2), spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation = self.np_random.uniform(-1, 1, 1).astype(np.float32)
        return self.observation, {}

    def step(self, action):
        return self.observation, float(self.observation[0]) * (2 * action - 1), True, False, {}


def compute_late_return(trace):
    ends = trace[(trace["terminated"] | trace["truncated"]) & (trace["step"] > len(trace) * 2 / 3)]
    return trace.groupby("episode")["reward"].sum()[ends["episode"]].mean()


@pytest.mark.parametrize("name", ["fitted-q", "q-learning"])
@pytest.mark.parametrize(
    ("env_id", "to_sensors"), [("CartPole-v1", np.ndarray.tolist), ("FrozenLake-v1", str)]
)
def test_life_equals_plain_agent_loop(name, env_id, to_sensors):
    life = pyimos.Life(f"gym:{env_id}", name, seed=3, max_episode_steps=15).run(700)
    trace = life.trace()
    assert trace["terminated"].any()
    assert (trace["truncated"] & ~trace["terminated"]).any()
    assert (trace.attrs["learner"], trace.attrs["learner_seed"]) == (name, 3)

    env, agent = gymnasium.make(env_id, max_episode_steps=15), pyimos.Agent(name, seed=3)
    actions = list(range(env.action_space.n))
    action = agent.choose_action(to_sensors(env.reset(seed=3)[0]), actions)
    for row in trace.itertuples():
        observation, reward, terminated, truncated, _ = env.step(action)
        assert (row.action, row.reward, row.terminated) == (str(action), reward, terminated)
        assert (np.array(row.observation.split(","), np.float32) == observation).all()
        agent.add_reward(reward)
        if terminated or truncated:
            agent.end_episode(truncated=not terminated)
            observation, _ = env.reset()
        action = agent.choose_action(to_sensors(observation), actions)
    assert life.learner.memory() == agent.learner.memory()


def test_real_rewards_are_learned_without_storing_interactions():
    life = pyimos.Life(SignEnv(), "fitted-q").run(1500)
    assert life.trace()["proclivity"].nunique() > 1400
    assert len(life.learner.interactions) == len(life._interactions) == 2
    assert life.trace()["outcome"].iloc[-1] == ":~ ~ end:~"
    evaluation = pyimos.run(SignEnv(), life.learner, 300, seed=1, freeze=True)
    assert (evaluation["reward"] > 0).mean() > 0.9


def test_flatten_observation_keeps_order_and_sensor_types():
    members = spaces.Discrete(3, start=-1), spaces.MultiDiscrete([2, 5]), spaces.MultiBinary(1)
    space = spaces.Dict(a=spaces.Tuple(members), b=spaces.Box(0, 9, (2, 1), np.uint8))
    sensors = flatten_observation(space, {"b": np.array([[7], [8]]), "a": (-1, [1, 4], [1])})
    assert list(map(repr, sensors)) == ["'-1'", "'1'", "'4'", "True", "7.0", "8.0"]


def test_learner_saved_in_mid_episode_starts_new_episode(tmp_path):
    life = pyimos.Life("gym:CliffWalking-v1", "q-learning", initial_value=5).run(1)
    life.learner.save(tmp_path / "saved.imos")
    loaded_learner = pyimos.Life("gym:CliffWalking-v1", tmp_path / "saved.imos").learner
    assert loaded_learner._values == life.learner._values


@pytest.mark.parametrize(
    "copy_learner",
    [copy.deepcopy, lambda learner: pickle.loads(pickle.dumps(learner))],
    ids=["deepcopy", "pickle"],
)
def test_copied_network_continues_identically(copy_learner):
    learner = pyimos.Life(POLE, "fitted-q").run(800).learner
    learners = [copy_learner(learner), learner]
    actions = [pyimos.run(POLE, learner, 300)["action"].tolist() for learner in learners]
    assert actions[0] == actions[1]
    assert serialize_learner(learners[0]) == serialize_learner(learners[1])


def test_learner_with_other_actions_or_sensors_is_rejected():
    agent = pyimos.Agent("q-learning")
    agent.choose_action([0, 0, 0, 0], ["left", "right"])
    with pytest.raises(pyimos.InputError, match=r"actions that this world lacks: \['left'"):
        pyimos.run(POLE, agent.learner)
    with pytest.raises(pyimos.InputError, match="4 sensors, but earlier ones had 1"):
        pyimos.run(POLE, pyimos.Life(SignEnv(), "q-learning").learner)


def test_continuous_world_object_rejects_outcome_learner():
    with pytest.raises(pyimos.InputError, match=r"continuous.*fitted-q"):
        pyimos.run(GymWorld(SignEnv()), "reactive")


def test_random_is_baseline_for_continuous_observations():
    trace = pyimos.run(GymWorld(SignEnv()), "random", 400)
    assert trace["action"].value_counts(normalize=True)["1"] == pytest.approx(0.5, abs=0.08)
    assert trace["reward"].mean() == pytest.approx(0, abs=0.1)


def test_command_and_sweep_evaluate_trained_learner(tmp_path):
    def run_command(directory_name, *arguments):
        arguments = ["run", POLE, "--steps", 900, "--out", tmp_path / directory_name, *arguments]
        result = CliRunner().invoke(main, list(map(str, arguments)))
        assert result.exit_code == 0, result.output
        return result.output

    run_command("training", "--learner", "fitted-q")
    output = run_command("evaluation", "--learner", tmp_path / "training/learner.imos", "--freeze")
    trace = pyimos.read_trace(tmp_path / "evaluation/trace.parquet")
    assert trace.attrs["frozen"]
    html = (tmp_path / "evaluation/report.html").read_text(encoding="utf-8")
    assert ("Return per episode" in html, "inconclusive" in html) == (True, False)
    assert f"mean return {compute_late_return(trace):.2f}" in output

    (tmp_path / "experiment.toml").write_text(
        f'world = "{POLE}"\nlearner = "training/learner.imos"\nfreeze = true\n'
        "steps = 900\nseeds = [0]\n"
    )
    results = run_sweep(tmp_path / "experiment.toml", tmp_path / "sweep")
    assert results["episode_return"].tolist() == [pytest.approx(compute_late_return(trace))]
