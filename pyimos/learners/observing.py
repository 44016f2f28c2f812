"""The base class of learners that take observations, and that several agents can share."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import msgspec

from pyimos.core.errors import InputError, validate_integer
from pyimos.core.interactions import Interaction
from pyimos.learners.base import BaseLearner
from pyimos.learners.observations import DecisionEncoder, Observation, Scalar, StoredEncoder

MAX_HISTORY = 32
INITIAL_LABEL = "(none)"  # pads the history; not "", which is a common outcome


class Episode(msgspec.Struct):
    """One agent's pending decision. Each agent that shares a learner has its own."""

    reward: float = 0.0  # accumulated since the decision
    decision: list[int] | None = None  # the learner's reference to it, or None if there is none


class DecisionSample(NamedTuple):
    """An observation that the learner has met, with the value of each available action."""

    observation: Observation
    actions: list[Scalar]
    values: list[float]


class _StoredMemory(msgspec.Struct):
    encoder: StoredEncoder
    frozen: bool
    episode: Episode
    recent_labels: list[str]
    model: Any


class ObservationLearner(BaseLearner):
    """A learner that maps observations to actions, for `Agent`.

    It also works through `start` and `step`, where its observation is the last `history`
    interactions.

    Attributes
    ----------
    frozen : bool
        Whether it has stopped updating and exploring.
    """

    requires_interactions = False

    def __init__(
        self, interactions: Iterable[Interaction], *, history: int, seed: int, **options: Any
    ) -> None:
        history = validate_integer("history", history, 1, MAX_HISTORY)
        super().__init__(interactions, seed=seed, history=history, **options)
        self.encoder = DecisionEncoder()
        self.frozen = False
        self._episode = Episode()
        self._recent_labels = [INITIAL_LABEL] * (2 * history)  # actions and outcomes, oldest first

    def freeze(self) -> None:
        """Stop updating and exploring."""
        self.frozen = True

    def thaw(self) -> None:
        """Resume updating and exploring."""
        self.frozen = False

    def select_action(
        self, episode: Episode, observation: Observation, actions: tuple[Scalar, ...]
    ) -> int:
        # Completes the pending decision of `episode`, and returns an index into `actions`.
        features = self.encoder.encode_observation(observation, can_extend=not self.frozen)
        codes = self.encoder.encode_actions(actions)
        if self.frozen:
            code, episode.decision = self._exploit(features, codes), None
        else:
            code, episode.decision = self._learn_and_select(episode, features, codes)
        episode.reward = 0.0
        return codes.index(code)

    def close_episode(self, episode: Episode, *, is_terminal: bool = True) -> None:
        # A decision that is cut off by a time limit has an unknown return, and is discarded.
        if is_terminal and episode.decision is not None and not self.frozen:
            self._learn_terminal(episode.decision, episode.reward)
        episode.decision, episode.reward = None, 0.0

    def sample_decisions(self, max_count: int) -> list[DecisionSample]:
        # Observations in proportion to their frequency, for describing the greedy policy.
        raise NotImplementedError

    def choose(self) -> str:
        actions = tuple(self.interactions.outcomes)
        if not actions:
            raise InputError("interactions is empty. Declare at least one, or use pyimos.Agent.")
        return actions[self.select_action(self._episode, tuple(self._recent_labels), actions)]

    def learn(self, action: str, outcome: str, proclivity: float) -> None:
        self._episode.reward = proclivity
        self._recent_labels = [*self._recent_labels[2:], action, str(outcome)]

    def memory(self) -> Any:
        encoder, model = self.encoder.export_state(), self._export_model()
        stored = _StoredMemory(encoder, self.frozen, self._episode, self._recent_labels, model)
        return msgspec.to_builtins(stored, str_keys=True)

    def recall(self, memory: Any) -> None:
        stored = msgspec.convert(memory, _StoredMemory, str_keys=True)
        self.encoder.restore_state(stored.encoder)
        self.frozen, self._episode = stored.frozen, stored.episode
        self._recent_labels = stored.recent_labels
        self._restore_model(stored.model)

    def _learn_and_select(
        self, episode: Episode, features: list[float], codes: list[int]
    ) -> tuple[int, list[int]]:
        """Learn from the pending decision. Return one of `codes`, and the new decision."""
        raise NotImplementedError

    def _learn_terminal(self, decision: list[int], reward: float) -> None:
        raise NotImplementedError

    def _exploit(self, features: list[float], codes: list[int]) -> int:
        """Return the best of `codes`, without changing the model."""
        raise NotImplementedError

    def _export_model(self) -> Any:
        raise NotImplementedError

    def _restore_model(self, model: Any) -> None:
        raise NotImplementedError

    def _pick_best(self, values: list[float], codes: list[int]) -> int:
        """Return the member of `codes` with the highest `values[code]`, breaking ties at random."""
        best_value = max([values[code] for code in codes])
        best_codes = [code for code in codes if values[code] >= best_value]
        if len(best_codes) == 1:
            return best_codes[0]
        return best_codes[int(self.random.random() * len(best_codes))]
