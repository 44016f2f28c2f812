"""The families of hidden Markov models, as ways of sharing parameters between transitions.

Every family has the same form. A step multiplies the belief by one transition matrix, a *block*,
and then elementwise by one emission vector, a *symbol*. The hidden states belong to a *context*,
which is observable. An *edge* is an interaction in a context, and a *row* is an action in one.

Blocks and symbols are numbered by first occurrence, so new experience only appends to them.
"""

from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from pyimos.core.arrays import Int32Array
from pyimos.learners.planner.stochastic.experience import Experience

# The fields of an edge
BLOCK, SYMBOL, NEXT_CONTEXT, EDGE_INTERACTION, ROW = range(5)
# The fields of a block or a symbol. The items of a distribution have probabilities that sum to 1.
# Its prior is the frequency of each label within its group.
DISTRIBUTION, LABEL, GROUP = range(3)


class Family(StrEnum):
    # Each outcome is a context with its own states, as in a clone-structured cognitive graph.
    CLONED = "cloned"
    # One context, a block for each action and proclivity, and outcomes emitted by the next state.
    SHARED = "shared"
    # The same, with separate emission probabilities for each action.
    SHARED_BY_ACTION = "shared-by-action"


class Layout:
    """The index arrays of `family` for the first `transition_count` transitions of `experience`.

    Attributes
    ----------
    edges : ndarray
        Shape (edge, field), sorted by row and block.
    row_starts : ndarray
        The first edge of each row, which is ``context * action_count + action``, and the end.
    transition_edges : ndarray
        Shape (transition, field): the edge of each transition.
    blocks, symbols : ndarray
        Shape (item, field). A block's distribution is its row.
    """

    def __init__(self, family: Family, experience: Experience, transition_count: int) -> None:
        self.family, self.transition_count = family, transition_count
        self.action_count = len(experience.alphabet.actions)
        sources, actions, interactions, targets, _ = experience.transitions[:transition_count].T
        if family is Family.CLONED:
            outcomes = np.column_stack([sources, targets]).ravel()
            numbers, first_indices = _number_keys(outcomes)
            contexts, next_contexts = numbers.reshape(-1, 2).T
            self.context_outcomes: list[int] = outcomes[first_indices].tolist()
            labels, _ = _number_keys(interactions)
            group_keys = symbol_keys = np.zeros_like(actions)
        else:
            contexts = next_contexts = np.zeros_like(actions)
            self.context_outcomes = []
            proclivities = [experience.first_proclivities[key] for key in interactions.tolist()]
            classes, _ = _number_keys(np.array(proclivities))
            labels, _ = _number_keys(actions, classes)
            group_keys, symbol_keys = classes if family is Family.SHARED else labels, targets
        self.context_count = max(len(self.context_outcomes), 1)
        self._contexts = {outcome: index for index, outcome in enumerate(self.context_outcomes)}

        rows = contexts * self.action_count + actions
        blocks, block_transitions = _number_keys(contexts, labels)
        symbols, symbol_transitions = _number_keys(group_keys, symbol_keys)
        self.transition_edges = np.column_stack(
            [blocks, symbols, next_contexts, interactions, rows]
        ).astype(np.int32)
        self.blocks = np.column_stack([rows, labels, actions])[block_transitions].astype(np.int32)
        self.symbols = np.column_stack([group_keys, symbols, group_keys])[symbol_transitions]
        self.block_contexts = contexts[block_transitions]
        self.block_next_contexts = next_contexts[block_transitions]
        self.group_count = int(group_keys.max()) + 1

        edges = self.transition_edges[_number_keys(contexts, interactions)[1]]
        self.edges = edges[np.lexsort((edges[:, BLOCK], edges[:, ROW]))]
        self.row_count = self.context_count * self.action_count
        self.row_starts = self.edges[:, ROW].searchsorted(np.arange(self.row_count + 1))

    def find_context(self, outcome: int) -> int | None:
        """Return the context that follows `outcome`, or None if the layout predates it."""
        return self._contexts.get(outcome) if self.family is Family.CLONED else 0


def _number_keys(
    keys: NDArray[np.generic], minor_keys: Int32Array | None = None
) -> tuple[Int32Array, NDArray[np.intp]]:
    """Number the distinct keys by first occurrence. Return the numbers, and those occurrences."""
    if minor_keys is not None:
        keys = keys.astype(np.int64) << 32 | minor_keys
    _, first_indices, inverse = np.unique(keys, return_index=True, return_inverse=True)
    order = first_indices.argsort()
    return order.argsort().astype(np.int32)[inverse], first_indices[order]
