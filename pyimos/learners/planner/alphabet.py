"""Integer indices for a learner's labels, in order of declaration."""

import itertools
from collections.abc import Mapping

import numpy as np

from pyimos.core.interactions import InteractionKey, Interactions


class Alphabet:
    """The input alphabet (actions) and output alphabet (interactions) of the Mealy machine.

    `interaction_keys`, `interaction_actions`, `interaction_outcomes` and `proclivities` are
    indexed by interaction. `estimates` overrides declared proclivities; after changing it, call
    `invalidate_proclivities`.
    """

    def __init__(
        self, interactions: Interactions, estimates: Mapping[InteractionKey, float]
    ) -> None:
        self._estimates = estimates
        self._interactions = interactions
        self._is_stale = False
        self._outcome_indices: dict[str, int] = {}
        self.actions: list[str] = []
        self.interaction_keys: list[InteractionKey] = []
        self.interaction_indices: dict[InteractionKey, int] = {}
        self.interaction_outcomes: list[int] = []
        self.interaction_actions = np.empty(0, np.int32)
        self.proclivities = np.empty(0)
        self.update()

    @property
    def outcome_count(self) -> int:
        return len(self._outcome_indices)

    def invalidate_proclivities(self) -> None:
        self._is_stale = True

    def update(self) -> bool:
        """Add new interactions and changed proclivities, and return whether there were any."""
        interactions = self._interactions
        new_count = len(interactions) - len(self.interaction_keys)
        if not new_count and not self._is_stale:
            return False
        self.actions = interactions.actions
        new_keys = list(itertools.islice(reversed(interactions.proclivities), new_count))
        new_keys.reverse()
        for key in new_keys:
            self.interaction_indices[key] = len(self.interaction_keys)
            self.interaction_keys.append(key)
            outcome_index = self._outcome_indices.setdefault(key[1], len(self._outcome_indices))
            self.interaction_outcomes.append(outcome_index)
        self.action_indices = {action: index for index, action in enumerate(self.actions)}
        new_actions = np.array([self.action_indices[action] for action, _ in new_keys], np.int32)
        self.interaction_actions = np.append(self.interaction_actions, new_actions)
        if not self._is_stale:
            new_proclivities = [interactions.proclivities[key] for key in new_keys]
            self.proclivities = np.append(self.proclivities, new_proclivities)
        else:
            values = {**interactions.proclivities, **self._estimates}.values()
            self.proclivities = np.fromiter(values, np.float64)
        self._is_stale = False
        self.proclivity_range = float(np.ptp(self.proclivities))
        return True
