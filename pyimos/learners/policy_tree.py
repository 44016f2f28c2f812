"""Fitting a small decision tree that minimises regret: the value lost against the best action."""

import heapq
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pyimos.core.arrays import BoolArray, Float64Array, Int64Array
from pyimos.learners.policy_conditions import Condition, list_conditions

MAX_RANKING_STEPS = 8
# A split may save nothing until its children are split. So the tree is grown beyond its final
# size, and a split also scores for the variance of the regrets that it explains.
GROWTH_FACTOR = 2
VARIANCE_WEIGHT = 1.0
# A leaf is kept if it saves this fraction of a single leaf's regret, or of the remaining regret.
MIN_ROOT_FRACTION = 0.002
MIN_REMAINING_FRACTION = 0.05
TOLERANCE = 1e-9  # relative, for rounding errors
FLOAT32_TOLERANCE = 1e-5


@dataclass
class Node:
    """A node of a policy's tree.

    Attributes
    ----------
    rows : ndarray
        The indices of the samples that reach the node.
    ranking : list of int
        All action codes, best first.
    regret : float
        The total regret on `rows` of taking the first available action of `ranking`.
    condition : Condition or None
        The test, or None in a leaf.
    children : tuple of Node
        The nodes for a met and an unmet `condition`.
    """

    rows: Int64Array
    ranking: list[int]
    regret: float
    condition: Condition | None = None
    children: tuple["Node", ...] = ()

    def iterate_leaves(
        self, path: tuple[tuple[Condition, bool], ...] = ()
    ) -> Iterator[tuple["Node", tuple[tuple[Condition, bool], ...]]]:
        """Yield each leaf, with the (condition, is_met) pairs that lead to it."""
        if self.condition is None:
            yield self, path
            return
        for child, is_met in zip(self.children, (True, False), strict=True):
            yield from child.iterate_leaves((*path, (self.condition, is_met)))


class TreeFitter:
    """Fits a tree to samples.

    `columns` has an array for each sensor. `regrets` and `availability` are indexed by sample and
    action code, and the regret of an unavailable action is 0.
    """

    def __init__(
        self,
        columns: Sequence[Any],
        regrets: Float64Array,
        availability: BoolArray,
        max_conditions: int,
    ) -> None:
        self._columns, self._regrets, self._availability = columns, regrets, availability
        self.mean_regrets = regrets.sum(axis=1) / availability.sum(axis=1)
        self._advantages = (self.mean_regrets[:, None] - regrets) * availability
        self._conditions = list_conditions(columns, self._advantages, max_conditions)
        results = np.array([condition.evaluate(columns) for condition in self._conditions], bool)
        self._results = np.ascontiguousarray(results.reshape(-1, len(regrets)).T)

    def fit_tree(self, max_leaves: int) -> Node:
        root = self._create_leaf(np.arange(len(self._regrets)))
        self._grow_tree(root, GROWTH_FACTOR * max_leaves)
        _prune_tree(root, max_leaves)
        root = self._refine_tree(root, root.rows)
        _prune_tree(root, max_leaves)
        return root

    def compute_regrets(self, node: Node, columns: Sequence[Any], rows: Int64Array) -> Float64Array:
        """Return the regret of the tree `node` on each of `rows`, if the sensors are `columns`."""
        if node.condition is None or not len(rows):
            return self._compute_ranking_regrets(node.ranking, rows)
        is_met, regrets = node.condition.evaluate(columns)[rows], np.empty(len(rows))
        for child, mask in zip(node.children, (is_met, ~is_met), strict=True):
            regrets[mask] = self.compute_regrets(child, columns, rows[mask])
        return regrets

    def _grow_tree(self, root: Node, leaf_count: int) -> None:
        """Split the leaf with the highest score, until there are `leaf_count` leaves."""
        queue: list[tuple[float, int, int, Node]] = []
        serial_numbers = itertools.count()
        new_leaves: Sequence[Node] = [root]
        for _ in range(leaf_count - 1):
            for leaf in new_leaves:
                if leaf.regret > TOLERANCE * root.regret and (split := self._find_split(leaf)):
                    heapq.heappush(queue, (-split[0], next(serial_numbers), split[1], leaf))
            if not queue:
                return
            _, _, index, node = heapq.heappop(queue)
            is_met = self._results[node.rows, index]
            node.condition = self._conditions[index]
            new_leaves = node.children = tuple(
                self._create_leaf(node.rows[mask]) for mask in (is_met, ~is_met)
            )

    def _refine_tree(self, node: Node, rows: Int64Array) -> Node:
        """Return `node` refitted to `rows`, with the best condition for each pair of subtrees."""
        refined = self._create_leaf(rows)
        if node.condition is None:
            return refined
        met, unmet = (self.compute_regrets(child, self._columns, rows) for child in node.children)
        savings, condition = unmet - met, node.condition
        tolerance = TOLERANCE * np.abs(savings).sum()
        saving = savings[condition.evaluate(self._columns)[rows]].sum()
        is_affected = savings != 0
        candidate_savings = savings[is_affected] @ self._results[rows[is_affected]]
        if candidate_savings.max() > saving + tolerance:
            saving = candidate_savings.max()
            condition = self._conditions[np.argmax(candidate_savings >= saving - tolerance)]
        if saving <= max(0, savings.sum()) + tolerance:  # one subtree does as well alone
            return self._refine_tree(node.children[0 if savings.sum() > 0 else 1], rows)
        is_met = condition.evaluate(self._columns)[rows]
        refined.condition = condition
        refined.children = tuple(
            self._refine_tree(child, rows[mask])
            for child, mask in zip(node.children, (is_met, ~is_met), strict=True)
        )
        return refined

    def _find_split(self, leaf: Node) -> tuple[float, int] | None:
        """Return the score and index of the best condition, or None if none divides `leaf`."""
        rows = leaf.rows
        savings = self._compute_savings(leaf.ranking, rows)
        # This product dominates the duration, so it is in single precision and also counts rows.
        weights = np.vstack([savings.T, np.ones(len(rows))], dtype=np.float32)
        sums = (weights @ self._results[rows].astype(np.float32)).astype(np.float64)
        met_savings, met_counts = sums[:-1], sums[-1]
        count_products = met_counts * (len(rows) - met_counts)
        if not count_products.any():
            return None
        total_savings = savings.sum(axis=0)[:, None]
        scores = met_savings.max(axis=0) + (total_savings - met_savings).max(axis=0)
        deviations = met_savings - total_savings * (met_counts / len(rows))
        explained = np.square(deviations).sum(axis=0) / np.maximum(1, count_products)
        if variance := savings.var(axis=0).sum():
            scores += VARIANCE_WEIGHT * leaf.regret * explained / variance
        scores[count_products == 0] = -np.inf
        best_score = scores.max()
        is_best = scores >= best_score - FLOAT32_TOLERANCE * abs(best_score)
        return float(best_score), int(is_best.argmax())

    def _create_leaf(self, rows: Int64Array) -> Node:
        """Rank the actions by their advantage, and then correct for their availability."""
        ranking = np.argsort(-self._advantages[rows].sum(axis=0), kind="stable").tolist()
        position, remaining_rows = 0, rows
        for _ in range(MAX_RANKING_STEPS):
            savings = self._compute_savings(ranking, remaining_rows).sum(axis=0)
            if savings.max() > TOLERANCE * np.abs(savings).max():
                ranking.insert(position, ranking.pop(ranking.index(int(savings.argmax()))))
                continue
            remaining_rows = remaining_rows[~self._availability[remaining_rows, ranking[position]]]
            position += 1
            if not len(remaining_rows):
                break
        return Node(rows, ranking, float(self._compute_ranking_regrets(ranking, rows).sum()))

    def _compute_savings(self, ranking: list[int], rows: Int64Array) -> Float64Array:
        """Return, by row and action, the regret saved by moving that action to the front."""
        current_regrets = self._compute_ranking_regrets(ranking, rows)
        return (current_regrets[:, None] - self._regrets[rows]) * self._availability[rows]

    def _compute_ranking_regrets(self, ranking: list[int], rows: Int64Array) -> Float64Array:
        codes = np.array(ranking)
        chosen_codes: Int64Array = codes[self._availability[rows][:, codes].argmax(axis=1)]
        return self._regrets[rows, chosen_codes]


def _prune_tree(root: Node, max_leaves: int) -> None:
    """Collapse the subtree that saves least per leaf, until the rest fit and are worth keeping."""
    while root.children:
        subtrees: list[tuple[float, Node]] = []
        regret, leaf_count = _measure_subtrees(root, subtrees)
        saving, node = min(subtrees, key=lambda subtree: subtree[0])
        min_saving = min(MIN_ROOT_FRACTION * root.regret, MIN_REMAINING_FRACTION * regret)
        if leaf_count <= max_leaves and saving > min_saving + TOLERANCE * root.regret:
            return
        node.condition, node.children = None, ()


def _measure_subtrees(node: Node, subtrees: list[tuple[float, Node]]) -> tuple[float, int]:
    """Return the regret and leaf count of `node`, and append each subtree's saving per leaf."""
    if not node.children:
        return node.regret, 1
    met, unmet = (_measure_subtrees(child, subtrees) for child in node.children)
    regret, leaf_count = met[0] + unmet[0], met[1] + unmet[1]
    subtrees.append(((node.regret - regret) / (leaf_count - 1), node))
    return regret, leaf_count
