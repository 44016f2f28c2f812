"""The adapter through which a learner of outcomes works behind `Agent`."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

import msgspec

from pyimos.core.errors import InputError, format_value
from pyimos.core.files import PathLike
from pyimos.core.interactions import MAX_PROCLIVITY, Interaction, Interactions
from pyimos.core.random_streams import choose_uniformly, make_random_stream, validate_seed
from pyimos.learners import serialization
from pyimos.learners.controls import Random
from pyimos.learners.interaction_updates import declare_interaction, get_current_interactions
from pyimos.learners.labels import END_LABEL, format_observation, format_scalar, round_observation
from pyimos.learners.observations import DecisionEncoder, Observation, Scalar, StoredEncoder
from pyimos.learners.observing import DecisionSample, Episode
from pyimos.learners.registry import get_learner_name, make_learner
from pyimos.learners.seeding import reseed_learner

MAX_OBSERVATIONS = 1000  # after rounding; further ones share OTHER_LABEL
OTHER_LABEL = "(other)"
INITIAL_LABEL = "(initial)"  # declares an action whose outcomes are not yet known
REWARD_DECIMALS = 4
CHOICE_DECAY = 0.9  # of an observation's choice frequencies, per visit
_FORWARDED_ATTRIBUTES = frozenset(
    ("expected", "intention", "machine", "mode", "schema_count", "schemas", "strongest")
)


class _Choices(msgspec.Struct, array_like=True):
    """What the learner has recently chosen for one rounded observation."""

    observation: Observation
    visit_count: Annotated[int, msgspec.Meta(ge=0)] = 0
    codes: list[int] = []  # of the actions that were last available
    frequencies: list[float] = []  # by action code


class _StoredAdapter(msgspec.Struct):
    kind: str
    seed: int
    options: dict[str, Any]
    learner: Any  # in the format of a learner file; None before the first decision
    interactions: list[Interaction]
    encoder: StoredEncoder
    frozen: bool
    choices: list[_Choices]
    final_reward: float | None
    random: list[int]


class OutcomeAdapter:
    """Gives a learner of outcomes the methods of `ObservationLearner` that `Agent` calls.

    The outcome of an action is the next observation and the reward, both rounded, and its
    proclivity is the exact reward.
    The outcome of an episode's last action is `END_LABEL` with the next episode's first
    observation. An unavailable action is enacted as an available one, so the learner finds it no
    better than that one. While frozen, the adapter repeats the learner's recent choices.

    Attributes
    ----------
    kind : str
        The name of the learner's class.
    learner : Learner or None
        The wrapped learner. One that is given by name is constructed at the first decision.
    """

    is_adapter = True

    def __init__(self, learner: Any, seed: int, options: Mapping[str, Any]) -> None:
        is_name = isinstance(learner, str)
        self.learner: Any = None if is_name else learner
        self.kind: str = learner if is_name else get_learner_name(learner)
        self.options = dict(options) if is_name else getattr(learner, "options", {})
        self.encoder = DecisionEncoder()
        self.frozen = False
        self._interactions = get_current_interactions(self.learner, Interactions())
        self._action_labels: list[str] = []  # by action code
        self._choices: dict[Observation, _Choices] = {}
        self._final_reward: float | None = None  # of an ended episode, until the next one begins
        self._is_random = learner == "random" if is_name else type(learner) is Random
        self.seed = validate_seed(seed)
        self.random = make_random_stream("adapter", self.seed)

    def __getattr__(self, name: str) -> Any:
        if name in _FORWARDED_ATTRIBUTES:
            return getattr(self.learner, name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    @property
    def is_shareable(self) -> bool:
        """False if the learner's memory is of a single sequence of steps."""
        return self._is_random

    @property
    def has_memory(self) -> bool:
        return self.learner is None or serialization.can_save(self.learner)

    def freeze(self) -> None:
        self.frozen, self._final_reward = True, None

    def thaw(self) -> None:
        self.frozen = False

    def reseed(self, seed: int) -> None:
        self.seed = validate_seed(seed)
        self.random = make_random_stream("adapter", self.seed)
        reseed_learner(self.learner, self.seed)

    def select_action(
        self, episode: Episode, observation: Observation, actions: tuple[Scalar, ...]
    ) -> int:
        self.encoder.encode_observation(observation, can_extend=False)  # checks the types
        codes = self.encoder.encode_actions(actions)
        observation = round_observation(observation)
        choices = self._choices.get(observation)
        if choices is None and not self.frozen and len(self._choices) < MAX_OBSERVATIONS:
            choices = _Choices(observation)

        if self._is_random or (self.frozen and choices is None):
            code = choose_uniformly(self.random, codes)
        elif self.frozen and choices is not None:
            values = _list_frequencies(choices, codes)
            best_value = max(values)
            best_codes = [code for i, code in enumerate(codes) if values[i] == best_value]
            code = choose_uniformly(self.random, best_codes)
        else:
            label = OTHER_LABEL if choices is None else format_observation(observation)
            code = self._step_learner(episode, label, codes)

        if choices is not None and not self.frozen:
            self._count_choice(choices, codes, code)
        episode.decision, episode.reward = None if self.frozen else [code], 0.0
        return codes.index(code)

    def close_episode(self, episode: Episode, *, is_terminal: bool = True) -> None:
        if episode.decision is not None and not self.frozen:
            self._final_reward = episode.reward
        episode.decision, episode.reward = None, 0.0

    def sample_decisions(self, max_count: int) -> list[DecisionSample]:
        """Return observations in proportion to their frequency, valued by the recent choices."""
        total_count = sum(choices.visit_count for choices in self._choices.values())
        scale = min(1, max_count / max(1, total_count))
        samples: list[DecisionSample] = []
        cumulative_count = 0
        for observation, choices in self._choices.items():
            cumulative_count += choices.visit_count
            actions = [self.encoder.actions[code] for code in choices.codes]
            sample = DecisionSample(observation, actions, _list_frequencies(choices, choices.codes))
            samples += [sample] * (round(cumulative_count * scale) - len(samples))
        return samples

    def save(self, path: PathLike) -> None:
        serialization.save_learner(self, path)

    def state(self) -> dict[str, Any]:
        data = b"null" if self.learner is None else serialization.serialize_learner(self.learner)
        stored = _StoredAdapter(
            self.kind,
            self.seed,
            self.options,
            msgspec.json.decode(data),
            list(self._interactions),
            self.encoder.export_state(),
            self.frozen,
            list(self._choices.values()),
            self._final_reward,
            list(self.random.getstate()[1]),
        )
        state: dict[str, Any] = msgspec.to_builtins(stored, str_keys=True)
        return state

    @classmethod
    def from_state(cls, state: Any) -> Self:
        stored = msgspec.convert(state, _StoredAdapter, str_keys=True)
        learner: Any = stored.kind
        if stored.learner is not None:
            learner = serialization.deserialize_learner(msgspec.json.encode(stored.learner))
        adapter = cls(learner, stored.seed, stored.options)
        adapter._interactions = get_current_interactions(learner, Interactions(stored.interactions))
        adapter.options = stored.options
        adapter.encoder.restore_state(stored.encoder)
        adapter.frozen, adapter._final_reward = stored.frozen, stored.final_reward
        adapter.random.setstate((adapter.random.VERSION, tuple(stored.random), None))
        for choices in stored.choices:
            if not all(0 <= code < len(adapter.encoder.actions) for code in choices.codes):
                raise ValueError("stored field 'choices' refers to an unknown action")
            adapter._choices[choices.observation] = choices
        return adapter

    def _step_learner(self, episode: Episode, outcome: str, codes: list[int]) -> int:
        """Pass `outcome` to the learner, and return the member of `codes` that it enacts."""
        if len(self._action_labels) < len(self.encoder.actions):
            self._declare_new_actions()
        reward = None if episode.decision is None else episode.reward
        if self._final_reward is not None:
            outcome, reward = f"{END_LABEL} {outcome}", self._final_reward
        action = self._validate_action(self.learner.start())
        if reward is not None:
            outcome += _format_reward_suffix(reward)
            proclivity = max(-MAX_PROCLIVITY, min(reward, MAX_PROCLIVITY))
            proclivity = self._interactions.resolve_proclivity(action, outcome, float(proclivity))
            self._final_reward = None
            action = self._validate_action(self.learner.step(outcome, proclivity))
        labels = self._action_labels
        code = labels.index(action) if action in labels else 0
        # The substitute is not random, so that a deterministic world remains deterministic.
        return code if code in codes else codes[code % len(codes)]

    def _declare_new_actions(self) -> None:
        labels = self._action_labels.copy()
        for action in self.encoder.actions[len(labels) :]:
            label = format_scalar(action)
            while label in labels:  # as with 1 and "1"
                label += "'"
            labels.append(label)
        new_interactions = [
            (label, INITIAL_LABEL, 0.0)
            for label in labels
            if label not in self._interactions.outcomes
        ]
        if self.learner is None:
            self.learner = make_learner(self.kind, new_interactions, self.seed, self.options)
            interactions = Interactions(new_interactions)
            self._interactions = get_current_interactions(self.learner, interactions)
        else:
            for interaction in new_interactions:
                declare_interaction(self.learner, self._interactions, *interaction)
        self._action_labels = labels

    def _validate_action(self, action: object) -> str:
        if not isinstance(action, str) or action not in self._interactions.outcomes:
            raise InputError(
                f"The {self.kind} learner chose {format_value(action)}, which is not one of its "
                f"actions: {format_value(self._interactions.actions)}."
            )
        return action

    def _count_choice(self, choices: _Choices, codes: list[int], code: int) -> None:
        self._choices[choices.observation] = choices
        choices.visit_count += 1
        choices.codes = codes
        if not self._is_random:
            frequencies = [frequency * CHOICE_DECAY for frequency in choices.frequencies]
            frequencies += [0.0] * (code + 1 - len(frequencies))
            frequencies[code] += 1 - CHOICE_DECAY
            choices.frequencies = frequencies


def _format_reward_suffix(reward: float) -> str:
    """Return the reward to one significant digit, as the end of an outcome.

    A learner has one value per interaction. Without the suffix, it would average the rewards that
    an action earns after different observations, and could not tell when to choose it.
    """
    rounded_reward = float(f"{round(reward, REWARD_DECIMALS):.0e}")
    return f" {rounded_reward:+g}" if rounded_reward else ""


def _list_frequencies(choices: _Choices, codes: list[int]) -> list[float]:
    frequencies = choices.frequencies
    return [frequencies[code] if code < len(frequencies) else 0.0 for code in codes]
