"""The observation-first interface."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakValueDictionary

from pyimos.core.errors import InputError, format_value, validate_number
from pyimos.learners.adapter import OutcomeAdapter
from pyimos.learners.observations import (
    MAX_MAGNITUDE,
    Observation,
    Scalar,
    normalize_actions,
    normalize_observation,
)
from pyimos.learners.observing import Episode
from pyimos.learners.policy import DEFAULT_MAX_LEAVES, distill_policy
from pyimos.learners.protocol import Learner
from pyimos.learners.registry import (
    LEARNERS,
    get_learner_factory,
    get_learner_name,
    make_learner,
    takes_observations,
    takes_vectors,
)
from pyimos.learners.warm_up import warm_up_learner

if TYPE_CHECKING:
    import pandas as pd

A = TypeVar("A")

# The agent that uses each learner that cannot be shared, by the learner's id.
_owners: WeakValueDictionary[int, "Agent"] = WeakValueDictionary()


class Agent:
    """An agent that chooses actions from observations, and learns from rewards.

    Nothing is declared in advance. Agents that share a learner pool their experience, and each
    keeps its own episode.

    Parameters
    ----------
    learner : str or learner, default "fitted-q"
        The name of any kind but "invariance", or a learner object, such as a loaded one.
        ``Agent(other.learner)`` shares a "fitted-q", "q-learning" or "random" learner.
    seed : int, default 0
        The seed of a learner that is given by name.
    **options
        The options of a learner that is given by name.

    Raises
    ------
    InputError
        If a name or an option is invalid, or `learner` is in use and cannot be shared.

    Examples
    --------
    >>> agent = Agent(seed=1)
    >>> for cue in [0, 1] * 50:
    ...     action = agent.choose_action(cue, ["left", "right"])
    ...     agent.add_reward(1 if action == ["left", "right"][cue] else 0)
    ...     agent.end_episode()
    >>> agent.set_learning(False)
    >>> agent.choose_action(1, ["left", "right"])
    'right'
    """

    def __init__(self, learner: Any = "fitted-q", *, seed: int = 0, **options: Any) -> None:
        self._learner = _resolve_learner(learner, seed, options)
        warm_up_learner(get_learner_name(self._learner))
        self.episode = Episode()
        # The observation and action of the latest choice, until its episode ends.
        self.last_choice: tuple[Observation, Scalar] | None = None
        if not is_shareable(self._learner):
            keys = [id(item) for item in (self._learner, self._learner.learner) if item is not None]
            if any(key in _owners for key in keys):
                require_shareable(self._learner)
            _owners.update(dict.fromkeys(keys, self))

    @property
    def learner(self) -> Any:
        """The learner, which ``Agent(agent.learner)`` shares and ``agent.learner.save`` saves."""
        return self._learner

    def choose_action(self, observation: Any, actions: Sequence[A]) -> A:
        """Learn from the previous choice and its reward, and choose the next action.

        Parameters
        ----------
        observation : str, float, bool or sequence of them
            Up to 256 sensor values. Their number and types must stay the same.
        actions : sequence of str, float or bool
            The available actions, which may differ at each call. A learner takes up to 128
            distinct ones.

        Returns
        -------
        str, float or bool
            An item of `actions`, unchanged.

        Raises
        ------
        InputError
            If `actions` is empty, a number is NaN or exceeds 1e15 in magnitude, or `observation`
            differs from earlier ones in length or in a type.
        """
        sensors, available_actions = normalize_observation(observation), normalize_actions(actions)
        index: int = self._learner.select_action(self.episode, sensors, available_actions)
        self.last_choice = sensors, available_actions[index]
        # A pandas Series is indexed by label, not by position.
        return (actions if type(actions) is list else list(actions))[index]

    def add_reward(self, reward: float) -> None:
        """Add to the reward of the latest choice. Before an episode's first, it has no effect.

        Parameters
        ----------
        reward : float
            At most 1e15 in magnitude.

        Raises
        ------
        InputError
            If `reward` is not such a number.
        """
        if type(reward) is not float or not abs(reward) <= MAX_MAGNITUDE:
            reward = validate_number("reward", reward, -MAX_MAGNITUDE, MAX_MAGNITUDE)
        if self.last_choice is not None:
            self.episode.reward += reward

    def end_episode(self, *, truncated: bool = False) -> None:
        """Declare that the latest choice has no successor.

        Parameters
        ----------
        truncated : bool, default False
            Whether a time limit cut the episode off, so that later rewards were possible.
        """
        self._learner.close_episode(self.episode, is_terminal=not truncated)
        self.last_choice = None

    def set_learning(self, enabled: bool) -> None:
        """Stop or resume updating and exploring, for every agent that shares the learner.

        Parameters
        ----------
        enabled : bool
            False freezes the learner.

        Raises
        ------
        InputError
            If `enabled` is not a boolean.
        """
        if enabled not in (True, False):
            raise InputError(f"enabled must be True or False, not {format_value(enabled)}.")
        (self._learner.thaw if enabled else self._learner.freeze)()

    def get_policy(
        self, sensor_names: Sequence[str] | None = None, *, max_leaves: int = DEFAULT_MAX_LEAVES
    ) -> "pd.DataFrame":
        """Return what the learner would choose, as the rules of a small decision tree.

        Parameters
        ----------
        sensor_names : sequence of str, optional
            A name for each sensor.
        max_leaves : int, default 24
            The maximum number of rules.

        Returns
        -------
        pandas.DataFrame
            The `condition`, `action`, `fallbacks` and `share` of decisions of each rule, as in
            `Policy.to_frame`. ``attrs["importance"]`` shows which sensors matter.
        """
        return distill_policy(self.learner, sensor_names, max_leaves=max_leaves).to_frame()


def is_shareable(learner: Any) -> bool:
    """Return whether several agents can use the learner of an `Agent`."""
    return not isinstance(learner, OutcomeAdapter) or learner.is_shareable


def require_shareable(learner: Any) -> None:
    if not is_shareable(learner):
        raise InputError(
            f"The {learner.kind} learner cannot be shared, because it learns from one agent's "
            "sequence of steps. Give each agent its own, or share fitted-q, q-learning or random."
        )


def _resolve_learner(learner: Any, seed: int, options: Mapping[str, Any]) -> Any:
    """Return an object with the methods of `ObservationLearner`."""
    is_name = isinstance(learner, str)
    learner_or_factory = get_learner_factory(learner, options) if is_name else learner
    if takes_vectors(learner_or_factory):
        raise InputError(
            f"The {learner if is_name else get_learner_name(learner)} learner has its own reward "
            "and actions, so it cannot choose from observations. Use another, such as fitted-q."
        )
    if is_name:
        if takes_observations(learner_or_factory):
            return make_learner(learner, (), seed, options)
        if learner in LEARNERS.built_in:  # report an invalid option now, not at the first choice
            make_learner(learner, [("", "", 0)], seed, options)
        return OutcomeAdapter(learner, seed, options)
    if isinstance(learner, type) or not (
        takes_observations(learner) or isinstance(learner, Learner)
    ):
        raise InputError(
            f"learner must be a name or a learner object, not {format_value(learner)}. "
            "Open a learner file with pyimos.load."
        )
    if options:
        raise InputError(
            f"The option {next(iter(options))!r} needs a learner's name, not a learner object."
        )
    if takes_observations(learner):
        return learner
    return OutcomeAdapter(learner, getattr(learner, "seed", seed), {})
