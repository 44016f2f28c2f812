"""Gymnasium, both ways."""

import subprocess
import sys
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env
from hypothesis import given, settings
from hypothesis import strategies as st

import pyimos
from pyimos.gym import GymWorld
from pyimos.gym.spaces import enumerate_actions, make_labeller
from tests.support.manual import read_examples

WORLDS_BY_ID = {
    name: spec.kwargs["world"]
    for name, spec in gymnasium.registry.items()
    if spec.namespace == "pyimos"
}
LAKE = "gym:FrozenLake-v1"


class EchoEnv(gymnasium.Env):
    """Returns the action as its observation, with the reward from `get_reward`."""

    def __init__(self, space, get_reward=lambda env: 0):
        self.action_space = self.observation_space = space
        self.get_reward = get_reward
        self.closed = False

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(0)
        return self.observation_space.sample(), {}

    def step(self, action):
        assert action in self.action_space
        return action, self.get_reward(self), False, False, {}

    def close(self):
        self.closed = True


def run_python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=100)


def test_built_in_worlds_are_registered():
    assert list(WORLDS_BY_ID.values()) == list(pyimos.worlds.catalog.WORLDS.built_in)


@pytest.mark.parametrize("name", WORLDS_BY_ID)
@pytest.mark.parametrize("noise", [0, 0.2])
def test_environment_passes_check_env(name, noise):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gymnasium.make(name, noise=noise).unwrapped)


@pytest.mark.parametrize("name", WORLDS_BY_ID)
def test_environment_episode_equals_run_trace(name):
    steps = 30 if WORLDS_BY_ID[name] == "textures" else 600
    trace = pyimos.run(WORLDS_BY_ID[name], steps=steps, seed=7, noise=0.1)
    env = gymnasium.make(name, noise=0.1)
    unwrapped = env.unwrapped
    assert unwrapped.outcomes[env.reset(seed=7)[0]] == ""
    learner = pyimos.Imos(unwrapped.world.interactions, seed=7)
    action = learner.start()
    for row in trace.replace({np.nan: None}).to_dict("records"):
        observation, reward, terminated, truncated, info = env.step(unwrapped.actions.index(action))
        outcome = unwrapped.outcomes[observation]
        assert (action, outcome, reward) == (row["action"], row["outcome"], row["proclivity"])
        assert info == {column: row[column] for column in [*unwrapped.world.columns, "outcome"]}
        assert not terminated
        assert not truncated
        action = learner.step(outcome, reward)


def test_unseeded_resets_differ_reproducibly():
    def iterate_episodes():
        env = gymnasium.make("pyimos/Alternate-v0", noise=0.5)
        for seed in (3, None, None):
            env.reset(seed=seed)
            yield tuple(env.step(0)[0] for _ in range(40))

    assert list(iterate_episodes()) == list(iterate_episodes())
    assert len(set(iterate_episodes())) == 3


def test_environment_applies_options_and_time_limit():
    env = gymnasium.make("pyimos/SmallLoop-v0", map=">..", proclivities={">t": 2})
    env.reset()
    assert [env.step(0)[1] for _ in range(3)] == [2, 2, -10]
    env.reset(options={"map": ">."})
    assert [env.step(0)[1] for _ in range(2)] == [2, -10]
    assert env.reset()[1] == {"x": 0, "y": 0, "heading": 90, "outcome": ""}
    assert env.unwrapped.world.map_rows == [">.."]
    assert [env.step(1)[3] for _ in range(3000)] == [False] * 2999 + [True]


def test_vector_environment_observations_are_in_space():
    envs = gymnasium.make_vec("pyimos/OpenSpace-v0", 3)
    envs.reset(seed=0)
    envs.action_space.seed(0)
    for _ in range(1000):
        observations, *_ = envs.step(envs.action_space.sample())
        assert observations in envs.observation_space


def test_render_shows_agent_and_target():
    text, image = (
        gymnasium.make("pyimos/OpenSpace-v0", map=["#>..", "#..+"], render_mode=mode)
        for mode in ("ansi", "rgb_array")
    )
    for env in (text, image):
        env.reset()
        env.step(0)
    assert text.render() == "#.>.\n#..+\n>t |+  +10\n"
    centres = image.render()[16:64:32, 16::32]
    assert centres[0, 2].tolist() == [0x1C, 0x24, 0x30]  # the agent
    assert centres[1, 3].tolist() == [0xE6, 0x9F, 0x00]  # the target
    assert centres[0, 0].tolist() != centres[0, 1].tolist() == centres[1, 1].tolist()


@pytest.mark.parametrize("action", [-1, 6, 0.5, ">", None])
def test_step_rejects_invalid_action(action):
    env = gymnasium.make("pyimos/Corridor-v0").unwrapped
    with pytest.raises(pyimos.InputError, match="integer from 0 to 5"):
        env.step(action)


def test_gymnasium_and_pyimos_import_each_other_only_on_demand():
    by_id = run_python("import gymnasium; gymnasium.make('pyimos.gym:pyimos/Corridor-v0').reset()")
    assert (by_id.returncode, by_id.stderr) == (0, "")
    without_gym = run_python(
        "import sys, pyimos; pyimos.Life('corridor'); print('gymnasium' in sys.modules)"
    )
    assert without_gym.stdout == "False\n"


def test_gym_world_chains_episodes_and_labels_ends():
    world = pyimos.make_world(LAKE, desc=["SFG", "HFF"], is_slippery=False, max_episode_steps=3)
    assert world.interactions == [(action, ":0", 0) for action in "0123"]
    assert [world.enact(action) for action in "22" + "1" + "002"] == [
        (":1", 0),
        (":2 +1 end:0", 1),
        (":3 end:0", 0),
        (":0", 0),
        (":0", 0),
        (":1 cut:0", 0),
    ]
    assert world.observe() == (3, "1", 0, False, True)


@pytest.mark.parametrize("name", ["FrozenLake-v1", "Blackjack-v1", "CliffWalking-v1"])
def test_gym_world_trace_equals_plain_gymnasium_loop(name):
    pyimos.check_world(f"gym:{name}")
    trace = pyimos.run(f"gym:{name}", "random", 500, seed=4)
    env = gymnasium.make(name)
    env.reset(seed=4)
    for row in trace.itertuples():
        observation, reward, terminated, truncated, _ = env.step(int(row.action))
        assert row.observation == ",".join(map(str, np.ravel(observation)))
        assert (row.proclivity, row.terminated, row.truncated) == (reward, terminated, truncated)
        if terminated or truncated:
            env.reset()


def test_run_accepts_environment_object_and_leaves_it_open():
    by_name = pyimos.run(LAKE, steps=300, seed=2)
    as_object = pyimos.run(gymnasium.make("FrozenLake-v1"), steps=300, seed=2)
    assert as_object["outcome"].equals(by_name["outcome"])
    assert (by_name.attrs["world"], as_object.attrs["world"]) == (LAKE, "FrozenLakeEnv")
    env = EchoEnv(spaces.Discrete(2))
    pyimos.run(env, steps=5)
    assert not env.closed
    with pytest.raises(pyimos.InputError, match="must be one Gymnasium environment"):
        pyimos.run(gymnasium.make_vec("FrozenLake-v1", 2))


def test_distinct_rewards_give_distinct_outcomes():
    rewards = iter([np.float32(0.1), 0.1, 0.1 + 0.2, 0.3, -0.0, -2, np.array(5)])
    world = GymWorld(EchoEnv(spaces.Discrete(1), lambda env: next(rewards)))
    assert [world.enact("0") for _ in range(7)] == [
        *[(":0 +0.1", 0.1)] * 2,
        *[(":0 +0.3", 0.3)] * 2,
        (":0", 0),
        (":0 -2", -2),
        (":0 +5", 5),
    ]


class GaussianBandit(gymnasium.Env):
    action_space, observation_space = spaces.Discrete(2), spaces.Discrete(1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, self.np_random.normal(2 * action - 1), False, False, {}


@pytest.mark.parametrize("learner", ["imos", "reactive", "planner"])
def test_continuous_rewards_are_learned_by_default(learner):
    trace = pyimos.run(GaussianBandit(), learner, steps=2500)
    assert (trace["action"].tail(300) == "1").mean() > 0.9
    assert set(trace["outcome"][20:]) == {":0 ~"}
    np.testing.assert_allclose(trace["proclivity"], trace["reward"], rtol=1e-12)


def test_reward_digits_rounds_proclivities():
    def make_env():
        return EchoEnv(spaces.Discrete(2), lambda env: env.np_random.normal())

    trace = pyimos.run(GymWorld(make_env(), reward_digits=0), "random")
    assert trace["proclivity"].equals(trace["reward"].round() + 0)
    assert trace["reward"].nunique() == len(trace)
    with pytest.raises(pyimos.InputError, match="reward must be a number"):
        GymWorld(EchoEnv(spaces.Discrete(1), lambda env: np.nan)).enact("0")


def test_end_bonus_applies_only_on_termination():
    trace = pyimos.run(LAKE, "random", 500, end_bonus=-3, max_episode_steps=5)
    assert trace["terminated"].any()
    assert (trace["truncated"] & ~trace["terminated"]).any()
    assert trace["proclivity"].equals(trace["reward"] - 3 * trace["terminated"])


SIMPLE_SPACES = st.one_of(
    st.builds(spaces.Discrete, st.integers(1, 3), start=st.integers(-5, 5)),
    st.builds(spaces.MultiBinary, st.sampled_from([1, 2, (2, 1)])),
    st.builds(lambda: spaces.MultiDiscrete([[2], [2]], start=[[-1], [7]])),
    st.builds(lambda: spaces.Box(254, 255, (2,), np.uint8)),
)
SPACES = st.recursive(
    SIMPLE_SPACES,
    lambda inner: (
        st.lists(inner, min_size=1, max_size=2).map(spaces.Tuple)
        | st.dictionaries(st.sampled_from("ba"), inner, min_size=1).map(spaces.Dict)
    ),
    max_leaves=4,
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(SPACES)
def test_discrete_space_values_have_unique_labels(space):
    actions = enumerate_actions(space)
    flat = {spaces.flatten(space, action).tobytes() for action in actions.values()}
    assert len(flat) == len(actions)
    space.seed(0)
    for value in (space.sample() for _ in range(20)):
        assert spaces.flatten(space, value).tobytes() in flat
        assert make_labeller(space, "observation")(value) in actions
    world = GymWorld(EchoEnv(space))
    assert all(world.enact(action) == (f":{action}", 0) for action in actions)


@pytest.mark.parametrize(
    ("space", "message"),
    [
        (spaces.Tuple([spaces.Discrete(2), spaces.Box(0, 1)]), "actions are continuous"),
        (spaces.Text(3), "not discrete: it has a Text space"),
        (spaces.Discrete(2**62), "limit of 1,000 actions"),
        (spaces.MultiBinary(200), "limit of 1,000 actions"),
        (spaces.Box(0, 255, (84, 84), np.uint8), "7,056 numbers"),
    ],
)
def test_gym_world_rejects_unsupported_space(space, message):
    with pytest.raises(pyimos.InputError, match=message):
        GymWorld(EchoEnv(space))


@pytest.mark.parametrize(
    ("world", "options", "message"),
    [
        ("gym:CartPole-v1", {}, "observations are continuous.*fitted-q.*DiscretizeObservation"),
        ("gym:frozenlake", {}, "Did you mean 'FrozenLake-v1'"),
        ("gym:", {}, "no environment ''"),
        ("gym:no_such_package:Lake-v0", {}, "No module named 'no_such_package'"),
        (LAKE, {"slippery": False}, "Did you mean 'is_slippery'"),
        (LAKE, {"map_name": "5x5"}, "could not make 'FrozenLake-v1'. KeyError: '5x5'"),
        (LAKE, {"changes": {1: {"map": "corridor"}}}, "no map to change"),
    ],
)
def test_run_rejects_invalid_gym_id_or_option(world, options, message):
    with pytest.raises(pyimos.InputError, match=message):
        pyimos.run(world, steps=5, **options)


def test_run_command_needs_gymnasium_and_passes_options(home):
    command = "import sys; {}from pyimos.cli.main import main; sys.argv[1:] = {!r}; main()"
    arguments = ["run", LAKE, "--steps", "300", "--set", "is_slippery=false", "--out", "lake"]
    missing = run_python(command.format("sys.modules['gymnasium'] = None; ", arguments))
    assert missing.returncode != 0
    assert 'pip install "pyimos[gym]"' in missing.stderr
    assert "Traceback" not in missing.stderr
    process = run_python(command.format("", arguments))
    assert process.returncode == 0, process.stderr
    assert pyimos.read_trace("lake/trace.parquet").attrs["world_options"] == {"is_slippery": False}


def test_gymnasium_guide_examples_run(home):
    namespace = {"__name__": "example"}
    exec(read_examples("docs/guides/gymnasium.md"), namespace)
    assert namespace["returns"].max() == 1
    assert namespace["observation"] in (1, 2)
