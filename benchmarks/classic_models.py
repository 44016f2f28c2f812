"""Finite POMDPs as tables, and a world that samples one."""

import random
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

State = TypeVar("State", bound=Hashable)
PROBABILITY_TOLERANCE = 1e-3


class Transition(NamedTuple):
    """One possible result of an action in a state."""

    probability: float
    next_state: int
    outcome: str
    reward: float


@dataclass(frozen=True)
class Model:
    """A finite POMDP. ``transitions[state][action_index]`` lists the possible results."""

    actions: Sequence[str]
    initial_distribution: Sequence[float]
    transitions: Sequence[Sequence[Sequence[Transition]]]
    is_fully_observable: bool = False


class World:
    """A simulator of ``model`` whose random stream depends only on ``seed``."""

    def __init__(self, model: Model, seed: int = 0) -> None:
        self.model = model
        self.interactions: list[tuple[str, str, float]] = list(
            dict.fromkeys(
                (action, transition.outcome, transition.reward)
                for action_index, action in enumerate(model.actions)
                for row in model.transitions
                for transition in row[action_index]
            )
        )
        self._action_indices = {action: index for index, action in enumerate(model.actions)}
        self._random = random.Random(f"world-{seed}")
        self.state = self._random.choices(
            range(len(model.transitions)), model.initial_distribution
        )[0]

    def enact(self, action: str) -> tuple[str, float]:
        """Sample one transition for ``action`` and return its outcome label and reward."""
        remainder = self._random.random()
        for transition in self.model.transitions[self.state][self._action_indices[action]]:
            remainder -= transition.probability
            if remainder < 0:
                break
        self.state = transition.next_state
        return transition.outcome, transition.reward


def build_model(
    actions: Sequence[str],
    initial_distribution: dict[State, float],
    list_results: Callable[[State, str], Iterable[tuple[float, State, str, float]]],
    *,
    is_fully_observable: bool = False,
) -> Model:
    """Enumerate the states that are reachable from ``initial_distribution``.

    ``list_results(state, action)`` yields ``(probability, next_state, observation, reward)``.
    """
    states = list(initial_distribution)
    state_indices = {state: index for index, state in enumerate(states)}
    transitions = []
    for state in states:  # Breadth-first search: the loop body appends to `states`.
        row = []
        for action in actions:
            results = [result for result in list_results(state, action) if result[0] > 0]
            total = sum(result[0] for result in results)
            if abs(total - 1) > PROBABILITY_TOLERANCE:
                raise ValueError(
                    f"probabilities for state={state!r}, action={action!r} sum to {total:g}, not 1"
                )
            entries = []
            for probability, next_state, observation, reward in results:
                if next_state not in state_indices:
                    state_indices[next_state] = len(states)
                    states.append(next_state)
                outcome = f"{observation} {reward:+g}"
                entries.append(
                    Transition(
                        probability / total, state_indices[next_state], outcome, float(reward)
                    )
                )
            row.append(entries)
        transitions.append(row)
    initial_total = sum(initial_distribution.values())
    initial = [initial_distribution.get(state, 0.0) / initial_total for state in states]
    return Model(actions, initial, transitions, is_fully_observable)


def convert_pomdp_world(world):
    """Return the model of `world`, which `pyimos.make_world` made from a POMDP file."""
    pomdp = world.pomdp
    start = {int(state): pomdp.start[state] for state in np.flatnonzero(pomdp.start)}
    rewards = np.broadcast_to(pomdp.rewards, (*pomdp.transitions.shape, len(pomdp.observations)))

    def list_results(state, action):
        index = pomdp.actions.index(action)
        for target in np.flatnonzero(pomdp.transitions[index, state]).tolist():
            for next_state, weight in (start if world.is_terminal[target] else {target: 1}).items():
                probabilities = pomdp.transitions[index, state, target] * pomdp.emissions[index]
                yield from (
                    (weight * probability, next_state, observation, reward)
                    for probability, observation, reward in zip(
                        probabilities[next_state],
                        pomdp.observations,
                        rewards[index, state, target],
                        strict=True,
                    )
                )

    return build_model(pomdp.actions, start, list_results)
