"""The data that the stochastic models are fitted to.

A transition is a pair of consecutive steps, reduced to the first's outcome (its source) and the
second's interaction. The history is a sequence of transition indices.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyimos.core.array_storage import pad_array
from pyimos.core.arrays import Int32Array
from pyimos.learners.planner.alphabet import Alphabet
from pyimos.learners.planner.state_merging import NONE

MAX_HISTORY_STEPS = 32_000  # on reaching this, the second eighth is dropped
MAX_TRANSITIONS = 100_000  # further ones are not recorded
MAX_ROW_COUNT = 2000  # of an action after an outcome; halving there tracks a changing world
PRIOR_COUNT = 0.5  # the total pseudocount of a distribution over interactions

# The fields of a transition. PREVIOUS links the transitions of one source and action.
SOURCE, ACTION, INTERACTION, TARGET, PREVIOUS = range(5)


def ensure_capacity(array: NDArray[Any], row_count: int, fill_value: float = 0) -> NDArray[Any]:
    """Return `array`, extended with spare rows if it has fewer than `row_count`."""
    if row_count <= len(array):
        return array
    return pad_array(array, (len(array) + row_count,), fill_value)


class Experience:
    """The recent history, and the count of each transition.

    The arrays have spare capacity: `transition_count` transitions are in use.

    Attributes
    ----------
    last_transitions : ndarray
        By outcome and action, the head of the linked list of transitions.
    row_counts : ndarray
        By outcome and action, the sum of `counts`.
    first_proclivities : dict
        The proclivity of each observed interaction when it first occurred.
    """

    def __init__(self, alphabet: Alphabet) -> None:
        self.alphabet = alphabet
        self.transitions = np.zeros((0, 5), np.int32)
        self.counts = np.zeros(0)
        self.last_transitions = np.zeros((0, len(alphabet.actions)), np.int32)
        self.row_counts = np.zeros((0, len(alphabet.actions)))
        self.first_proclivities: dict[int, float] = {}
        self.outcome = NONE  # of the last step
        self.outcome_count = 0  # the highest outcome so far, plus 1
        self.observed_outcomes: set[int] = set()
        self.step_count = 0
        self._transition_indices: dict[tuple[int, int], int] = {}  # by (source, interaction)
        self._history_buffer = np.zeros(0, np.int32)
        self._history_length = 0

    @property
    def transition_count(self) -> int:
        return len(self._transition_indices)

    @property
    def history(self) -> Int32Array:
        return self._history_buffer[: self._history_length]

    def set_history(self, history: Int32Array) -> None:
        self._history_buffer, self._history_length = history.copy(), len(history)

    def add_step(self, interaction: int) -> None:
        source = self.outcome
        self.set_outcome(self.alphabet.interaction_outcomes[interaction])
        self.step_count += 1
        if source == NONE:
            return
        index = self._transition_indices.get((source, interaction))
        if index is None:
            if self.transition_count == MAX_TRANSITIONS:
                return
            index = self._add_transition(source, interaction)
        if self._add_count(index, 1) >= MAX_ROW_COUNT:
            self._halve_row(source, self.transitions[index, ACTION])
        if self._history_length == MAX_HISTORY_STEPS:
            # The first steps stay, since only they show what the policy has learned to avoid.
            self.set_history(
                np.delete(self.history, np.s_[MAX_HISTORY_STEPS // 8 : MAX_HISTORY_STEPS // 4])
            )
        self._history_buffer = ensure_capacity(self._history_buffer, self._history_length + 1)
        self._history_buffer[self._history_length] = index
        self._history_length += 1

    def set_outcome(self, outcome: int) -> None:
        self.outcome = outcome
        self._add_outcome(outcome)

    def set_count(self, source: int, interaction: int, count: float) -> None:
        index = self._transition_indices.get((source, interaction))
        if index is None:
            index = self._add_transition(source, interaction)
        self._add_count(index, count - self.counts.item(index))

    def list_row(self, source: int, action: int) -> list[int]:
        """Return the transitions of `action` after the outcome `source`, which may be NONE."""
        indices = []
        index = NONE if source == NONE else self.last_transitions.item(source, action)
        while index != NONE:
            indices.append(index)
            index = self.transitions.item(index, PREVIOUS)
        return indices

    def compute_probability(self, interaction: int) -> float:
        """Return the probability of `interaction`, given its action and the last outcome."""
        if self.outcome == NONE:
            return 0.5
        index = self._transition_indices.get((self.outcome, interaction))
        count = 0.0 if index is None else self.counts.item(index)
        action = self.alphabet.interaction_actions.item(interaction)
        row_count = self.row_counts.item(self.outcome, action)
        return float((count + PRIOR_COUNT / 2) / (row_count + PRIOR_COUNT))

    def _add_transition(self, source: int, interaction: int) -> int:
        """Return the index of a new transition, whose count is 0."""
        alphabet, index = self.alphabet, self.transition_count
        action = alphabet.interaction_actions[interaction]
        target = alphabet.interaction_outcomes[interaction]
        self._add_outcome(source)
        self._add_outcome(target)
        self.transitions = ensure_capacity(self.transitions, index + 1)
        self.counts = ensure_capacity(self.counts, index + 1)
        previous = self.last_transitions[source, action]
        self.transitions[index] = source, action, interaction, target, previous
        self.last_transitions[source, action] = index
        self._transition_indices[source, interaction] = index
        self.first_proclivities.setdefault(interaction, float(alphabet.proclivities[interaction]))
        return index

    def _add_count(self, index: int, count: float) -> float:
        """Add `count` to a transition, and return the new count of its source and action."""
        row = self.transitions.item(index, SOURCE), self.transitions.item(index, ACTION)
        self.counts[index] += count
        self.row_counts[row] = row_count = self.row_counts.item(row) + count
        return float(row_count)

    def _add_outcome(self, outcome: int) -> None:
        self.observed_outcomes.add(outcome)
        if outcome >= self.outcome_count:
            self.outcome_count = outcome + 1
            self.last_transitions = ensure_capacity(self.last_transitions, outcome + 1, NONE)
            self.row_counts = ensure_capacity(self.row_counts, outcome + 1)

    def _halve_row(self, source: int, action: int) -> None:
        indices = self.list_row(source, action)
        # Rounding keeps every sum of counts exact, regardless of the order of summation.
        self.counts[indices] = np.ceil(self.counts[indices] * 512) / 1024
        self.row_counts[source, action] = self.counts[indices].sum()
