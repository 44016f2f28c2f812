"""Driving a learner that takes observations from a Gymnasium environment."""

from typing import Any, Protocol

from pyimos.core.errors import InputError, format_value
from pyimos.core.interactions import Interaction, Interactions, validate_proclivity
from pyimos.learners.agent import Agent
from pyimos.learners.observations import Scalar
from pyimos.learners.observing import ObservationLearner
from pyimos.worlds.episodes import EpisodeStep


class SensorWorld(Protocol):
    """The part of `GymWorld` that the driver reads."""

    interactions: list[Interaction]
    labels_by_action: dict[Scalar, str]

    def observe(self) -> EpisodeStep: ...

    def read_sensors(self) -> list[Scalar]: ...


class _FixedInteractions(Interactions):
    """Interactions that do not grow with the outcomes of a life."""

    def resolve_proclivity(self, action: str, outcome: str, proclivity: float | None) -> float:
        if proclivity is None:
            return super().resolve_proclivity(action, outcome, None)
        return validate_proclivity(action, outcome, proclivity)


class ObservationDriver:
    """Implements `Learner` for a life's log, and gives `learner` the sensors instead of outcomes.

    It has its own episode, so a decision that was pending in an earlier life is not continued.
    """

    def __init__(self, learner: ObservationLearner, world: SensorWorld) -> None:
        self._actions = list(world.labels_by_action)
        if extra_actions := [key for key in learner.encoder.actions if key not in self._actions]:
            raise InputError(
                f"The learner has actions that this world lacks: {format_value(extra_actions)}."
            )
        self.interactions = _FixedInteractions(world.interactions)
        self.revalue = self.interactions.revalue
        self._learner, self._world, self._agent = learner, world, Agent(learner)

    @property
    def seed(self) -> int:
        return self._learner.seed

    @property
    def options(self) -> dict[str, Any]:
        return self._learner.options

    @property
    def schema_count(self) -> int | None:
        return getattr(self._learner, "schema_count", None)

    def start(self) -> str:
        action = self._agent.choose_action(self._world.read_sensors(), self._actions)
        return self._world.labels_by_action[action]

    def step(self, outcome: str, proclivity: float | None = None) -> str:
        self._agent.add_reward(proclivity or 0.0)
        result = self._world.observe()
        if result.terminated or result.truncated:
            self._agent.end_episode(truncated=not result.terminated)
        return self.start()
