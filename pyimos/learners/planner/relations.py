"""Identity relations: action words that return to their start state, from every state."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pyimos.core.arrays import BoolArray, Int32Array
from pyimos.learners.planner.relation_kernels import (
    MAX_WORD_LENGTH,
    MergeStatistics,
    SelfLoopMasks,
    merge_relation_endpoints,
)
from pyimos.learners.planner.state_merging import NONE, LikelihoodModel, PrefixTreeAcceptor

Word = tuple[int, ...]  # action indices


class IdentityRelation(NamedTuple):
    """A word that returns to its start state.

    A word of one action holds only for the interactions in `self_loops`, which is empty for
    a longer word.
    """

    word: Word
    self_loops: tuple[int, ...] = ()


class RelationSet:
    """Identity relations, and the classification of actions that they imply.

    A sensing action is always a self-loop, and every other action is a moving action. A moving
    action is conditional if some of its outcomes, the blocked moves, are self-loops.
    """

    def __init__(
        self,
        relations: Iterable[IdentityRelation],
        interaction_actions: Int32Array,
        is_observed: BoolArray,
    ) -> None:
        self.members = list(relations)
        self.interaction_actions, self.is_observed = interaction_actions, is_observed
        is_self_loop = np.zeros(len(interaction_actions), np.bool_)
        is_self_loop[[index for relation in self.members for index in relation.self_loops]] = True
        has_self_loop = np.bincount(interaction_actions, is_self_loop) > 0
        has_move = np.bincount(interaction_actions, is_observed & ~is_self_loop) > 0
        self.self_loops = SelfLoopMasks(is_self_loop, has_self_loop & has_move)
        self._is_conditional: list[bool] = self.self_loops.conditional_actions.tolist()
        self.is_blocked_move = is_self_loop & has_move[interaction_actions]
        self.sensing_actions: list[int] = np.flatnonzero(has_self_loop & ~has_move).tolist()
        self.moving_actions = np.flatnonzero(has_move | ~has_self_loop).astype(np.int32)

    @cached_property
    def rotation_table(self) -> Int32Array:
        return build_rotation_table(relation.word for relation in self.members)

    @cached_property
    def is_reversible(self) -> bool:
        """Whether every moving action has an inverse, by being part of a relation."""
        reversible_actions = {
            action for word, self_loops in self.members if not self_loops for action in word
        }
        return reversible_actions.issuperset(self.moving_actions.tolist())

    def copy_with(self, relation: IdentityRelation) -> "RelationSet":
        return RelationSet([*self.members, relation], self.interaction_actions, self.is_observed)

    def count_conditional_actions(self, word: Word) -> int:
        return sum(map(self._is_conditional.__getitem__, word))

    def merge_endpoints(
        self,
        pta: PrefixTreeAcceptor,
        likelihood: LikelihoodModel,
        node_count: int,
        words: Int32Array | None = None,
    ) -> MergeStatistics:
        """Apply `words`, by default `rotation_table`, to `pta` until a fixed point is reached."""
        if words is None:
            words = self.rotation_table
        totals = np.zeros((2, len(MergeStatistics._fields)))
        while merge_relation_endpoints(pta, likelihood, self.self_loops, words, node_count, totals):
            pass
        return MergeStatistics(*totals.sum(axis=0).tolist())


def list_cyclic_rotations(word: Word) -> list[Word]:
    return [word[offset:] + word[:offset] for offset in range(len(word))]


def build_rotation_table(words: Iterable[Word]) -> Int32Array:
    """Return one row for each distinct cyclic rotation of `words`, padded with NONE."""
    rows = dict.fromkeys(rotation for word in words for rotation in list_cyclic_rotations(word))
    padded_rows = [(*row, *[NONE] * (MAX_WORD_LENGTH - len(row))) for row in rows]
    return np.array(padded_rows, np.int32).reshape(-1, MAX_WORD_LENGTH)
