"""A Gymnasium environment as a world."""

import copy
import difflib
import importlib
import inspect
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec, load_env_creator

from pyimos.core.errors import (
    InputError,
    PyimosError,
    format_value,
    make_unknown_name_error,
    validate_integer,
    validate_number,
)
from pyimos.core.interactions import MAX_PROCLIVITY
from pyimos.core.random_streams import validate_seed
from pyimos.core.registry import Factory
from pyimos.gym.driver import ObservationDriver
from pyimos.gym.spaces import (
    DISCRETIZING_WRAPPERS,
    enumerate_actions,
    flatten_observation,
    is_continuous,
    make_labeller,
)
from pyimos.learners.controls import Random
from pyimos.learners.observations import Scalar
from pyimos.learners.observing import ObservationLearner
from pyimos.learners.protocol import Learner
from pyimos.worlds.episodes import EPISODE_COLUMNS, EpisodeStep

# With an outcome for each value of a continuous reward, no interaction would ever recur.
MAX_LABELLED_REWARDS = 20
UNLABELLED_REWARD_SUFFIX = " ~"
CONTINUOUS_OBSERVATION_LABEL = "~"


class GymWorld:
    """An environment's episodes, chained into one life.

    An action is its numbers, as in ``2``. An outcome is the observation (``:14``), then the
    proclivity unless it is 0, and at an episode's end how it ended and the next episode's first
    observation: ``:15 +1 end:0`` if terminated, and ``:6 cut:0`` if truncated. After 20
    distinct nonzero proclivities, any other is labelled ``~``, and learners estimate its mean.

    ``fitted-q`` and ``q-learning`` receive the observations, rewards and episode ends instead of
    outcomes. Only they and ``random`` accept continuous observations, which an outcome shows
    as ``:~``.

    Parameters
    ----------
    env : gymnasium.Env or str
        An environment, or an id to make with `options`.
    seed : int, default 0
        Seeds the first reset. Later resets continue the environment's stream.
    end_bonus : float, default 0
        Added to the proclivity of a step that terminates an episode.
    reward_digits : int, optional
        The decimals to round rewards to.
    **options
        Passed to ``gymnasium.make``.
    """

    columns = EPISODE_COLUMNS

    def __init__(
        self,
        env: gymnasium.Env[Any, Any] | str,
        /,
        *,
        seed: int = 0,
        end_bonus: float = 0,
        reward_digits: int | None = None,
        **options: Any,
    ) -> None:
        seed = validate_seed(seed) % 2**64  # Gymnasium takes no negative seed
        self.end_bonus = validate_number("end_bonus", end_bonus, -MAX_PROCLIVITY, MAX_PROCLIVITY)
        self.reward_digits = (
            None
            if reward_digits is None
            else validate_integer("reward_digits", reward_digits, -15, 15)
        )
        self._owns_env = isinstance(env, str)
        with ExitStack() as cleanup:
            if isinstance(env, str):
                env = cleanup.enter_context(_make_environment(env, options))
            elif not isinstance(env, gymnasium.Env):
                raise InputError(
                    f"env must be one Gymnasium environment or its id, not {format_value(env)}."
                )
            elif options:
                raise InputError(f"env is an instance, so it takes no option {min(options)}.")
            self.env = env
            self._actions = enumerate_actions(env.action_space)
            self._format_observation = make_labeller(env.observation_space, "observation")
            self._is_continuous = is_continuous(env.observation_space)
            self._observation = env.reset(seed=seed)[0]
            first_text = self._format_observation(self._observation)
            cleanup.pop_all()
        # These declare the actions to the learner; an outcome with no reward suffix has value 0.
        self.interactions = [(action, self._get_label(first_text), 0.0) for action in self._actions]
        # A Discrete action is its number, so that the learner also works in a plain Agent loop.
        self.labels_by_action: dict[Scalar, str] = {
            value if type(value) is int else label: label for label, value in self._actions.items()
        }
        self._reward_suffixes = {0.0: ""}
        self._episode = 1
        self._state = EpisodeStep(1, first_text, 0.0, False, False)

    def enact(self, action: str) -> tuple[str, float]:
        if action not in self._actions:
            raise make_unknown_name_error("action", action, self._actions)
        value = self._actions[action]
        # An environment may modify its argument.
        result = self.env.step(value if type(value) is int else copy.deepcopy(value))
        self._observation, reward, terminated, truncated, _ = result
        # Converting through a string keeps a 32-bit 0.1 equal to 0.1.
        reward = float(str(reward) if isinstance(reward, np.floating) else reward)
        text = self._format_observation(self._observation)
        self._state = EpisodeStep(self._episode, text, reward, bool(terminated), bool(truncated))
        proclivity = self._compute_proclivity(reward, terminated)
        outcome = self._get_label(text) + self._assign_reward_suffix(proclivity)
        if terminated or truncated:
            self._episode += 1
            self._observation = self.env.reset()[0]
            first_label = self._get_label(self._format_observation(self._observation))
            outcome += f" {'end' if terminated else 'cut'}{first_label}"
        return outcome, proclivity

    def observe(self) -> EpisodeStep:
        return self._state

    def read_sensors(self) -> list[Scalar]:
        return flatten_observation(self.env.observation_space, self._observation)

    def adapt_learner(self, learner: Learner) -> Learner:
        # Returns the object that a life steps in place of `learner`.
        if isinstance(learner, ObservationLearner):
            return ObservationDriver(learner, self)
        if self._is_continuous and type(learner) is not Random:  # which ignores its outcomes
            raise InputError(
                "The environment's observations are continuous: it has a Box space, and the "
                f"learner {type(learner).__name__} needs discrete ones. Use the learner fitted-q, "
                f"or wrap the environment, as in {DISCRETIZING_WRAPPERS['observation']}, and pass "
                "that object."
            )
        return learner

    def close(self) -> None:
        """Close the environment, if it was made from its id."""
        if self._owns_env:
            self.env.close()

    def _get_label(self, observation_text: str) -> str:
        return f":{CONTINUOUS_OBSERVATION_LABEL if self._is_continuous else observation_text}"

    def _compute_proclivity(self, reward: float, terminated: bool) -> float:
        proclivity = reward if self.reward_digits is None else round(reward, self.reward_digits)
        if terminated:
            proclivity += self.end_bonus
        if proclivity not in self._reward_suffixes:
            validate_number("The environment's reward", proclivity, -MAX_PROCLIVITY, MAX_PROCLIVITY)
            # Rewards that differ only by a rounding error are one outcome.
            proclivity = float(f"{proclivity:.13g}")
        return proclivity + 0.0  # never -0.0

    def _assign_reward_suffix(self, proclivity: float) -> str:
        suffixes = self._reward_suffixes
        if proclivity not in suffixes and len(suffixes) <= MAX_LABELLED_REWARDS:
            suffixes[proclivity] = f" {proclivity:+.13g}"
        return suffixes.get(proclivity, UNLABELLED_REWARD_SUFFIX)


def make_world_factory(env_id: str) -> Factory:
    """Return a factory of worlds for `env_id`, whose signature includes its options."""

    def create_world(**options: Any) -> GymWorld:
        return GymWorld(env_id, **options)

    with _wrap_creation_errors(env_id):
        creator: Any = _find_spec(env_id).entry_point
        creator = load_env_creator(creator) if isinstance(creator, str) else creator
        environment_parameters = inspect.signature(creator).parameters if creator else {}
    world_parameter_names = list(inspect.signature(GymWorld).parameters)[1:-1]
    variadic_parameters = [
        parameter
        for parameter in environment_parameters.values()
        if parameter.kind is parameter.VAR_KEYWORD
    ]
    names = dict.fromkeys([*world_parameter_names, "max_episode_steps", *environment_parameters])
    keyword = inspect.Parameter.KEYWORD_ONLY
    named_parameters = [
        inspect.Parameter(name, keyword, default=None)
        for name in names
        if not any(name == parameter.name for parameter in variadic_parameters)
    ]
    vars(create_world)["__signature__"] = inspect.Signature(named_parameters + variadic_parameters)
    return create_world


def _find_spec(env_id: str) -> EnvSpec:
    module, _, name = env_id.rpartition(":")
    if module:
        importlib.import_module(module)
    if name not in gymnasium.registry:
        ids_by_lowercase = {
            registered_id.lower(): registered_id for registered_id in gymnasium.registry
        }
        matches = difflib.get_close_matches(name.lower()[:200], ids_by_lowercase, n=1)
        hint = f" Did you mean {ids_by_lowercase[matches[0]]!r}?" if matches else ""
        raise InputError(
            f"Gymnasium has no environment {format_value(name)}.{hint} "
            "Name one that another package registers as gym:PACKAGE:ID."
        )
    return gymnasium.registry[name]


def _make_environment(env_id: str, options: dict[str, Any]) -> gymnasium.Env[Any, Any]:
    with _wrap_creation_errors(env_id):
        return gymnasium.make(_find_spec(env_id), **options)


@contextmanager
def _wrap_creation_errors(env_id: str) -> Iterator[None]:
    """Convert any exception to InputError, since environments raise arbitrary types."""
    try:
        yield
    except PyimosError:
        raise
    except Exception as error:
        raise InputError(
            f"Gymnasium could not make {format_value(env_id)}. {type(error).__name__}: {error}"
        ) from error
