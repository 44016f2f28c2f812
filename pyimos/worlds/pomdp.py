"""A partially observable Markov decision process (POMDP) from a file, as a world."""

from bisect import bisect_right

import numpy as np

from pyimos.core.arrays import Float64Array
from pyimos.core.errors import InputError, make_unknown_name_error
from pyimos.core.files import PathLike
from pyimos.core.interactions import Interaction
from pyimos.core.random_streams import make_random_stream
from pyimos.worlds.pomdp_files import read_pomdp

MAX_INTERACTIONS = 100_000
MAX_RESULTS = 50 * 10**6  # combinations of a possible transition and an observation


class PomdpWorld:
    """The process in a file of Cassandra's format, as one life that never ends.

    An outcome is the observation, and then the reward unless it is 0, as in ``:hear-left -1``.
    A state that every action keeps with no reward is terminal: a step into it keeps its reward,
    and continues from the start distribution. The file's discount is ignored.
    """

    columns = ("state",)

    def __init__(self, path: PathLike, /, *, seed: int = 0) -> None:
        self.pomdp = pomdp = read_pomdp(path)
        self._action_indices = {action: index for index, action in enumerate(pomdp.actions)}
        shape = *pomdp.transitions.shape, len(pomdp.observations)
        self._rewards = np.broadcast_to(pomdp.rewards, shape)
        is_absorbing = (pomdp.transitions.diagonal(axis1=1, axis2=2) == 1).all(axis=0)
        self.is_terminal = is_absorbing & ~pomdp.rewards.any(axis=(0, 2, 3))
        self.interactions = self._list_interactions(path)
        self._random = make_random_stream("pomdp", seed)
        self._state = self._sample_index(pomdp.start)

    def enact(self, action: str) -> tuple[str, float]:
        if (action_index := self._action_indices.get(action)) is None:
            raise make_unknown_name_error("action", action, self._action_indices)
        pomdp, source = self.pomdp, self._state
        target = self._sample_index(pomdp.transitions[action_index, source])
        self._state = self._sample_index(pomdp.start) if self.is_terminal[target] else target
        emissions = pomdp.emissions[action_index, self._state]
        # A file need not give the observations of a start state that no transition enters.
        observation = self._sample_index(
            emissions if emissions.any() else pomdp.emissions[action_index, target]
        )
        reward = self._rewards.item(action_index, source, target, observation)
        return self._format_outcome(observation, reward), reward

    def observe(self) -> tuple[str]:
        return (self.pomdp.states[self._state],)

    def _sample_index(self, weights: Float64Array) -> int:
        cumulative_weights = weights.cumsum()
        return bisect_right(cumulative_weights, self._random.random() * cumulative_weights[-1])

    def _format_outcome(self, observation: int, reward: float) -> str:
        suffix = f" {reward:+}".removesuffix(".0") if reward else ""
        return f":{self.pomdp.observations[observation]}{suffix}"

    def _list_interactions(self, path: PathLike) -> list[Interaction]:
        pomdp = self.pomdp
        result_count = np.count_nonzero(pomdp.transitions) * len(pomdp.observations)
        if result_count > MAX_RESULTS:
            raise InputError(
                f"{path} has {result_count:,} combinations of a transition and an observation, "
                f"over the limit of {MAX_RESULTS:,}."
            )
        interactions: list[Interaction] = []
        is_source = ~self.is_terminal | (pomdp.start > 0)
        for index, action in enumerate(pomdp.actions):
            is_emitted = pomdp.emissions[index] > 0
            is_start_emitted = is_emitted[pomdp.start > 0]
            is_emitted[self.is_terminal] &= not is_start_emitted.any(axis=1).all()
            is_emitted[self.is_terminal] |= is_start_emitted.any(axis=0)
            sources, targets = (pomdp.transitions[index] * is_source[:, None]).nonzero()
            for observation in np.flatnonzero(is_emitted.any(axis=0)).tolist():
                mask = is_emitted[targets, observation]
                rewards = np.unique(self._rewards[index, sources[mask], targets[mask], observation])
                if len(interactions) + len(rewards) > MAX_INTERACTIONS:
                    raise InputError(
                        f"{path} has more than the limit of {MAX_INTERACTIONS:,} combinations of "
                        "an action, an observation and a reward."
                    )
                interactions += [
                    (action, self._format_outcome(observation, reward), reward)
                    for reward in rewards.tolist()
                ]
        return interactions
