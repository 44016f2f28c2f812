"""The forest of regression trees that fitted-q stored in format 2, in place of a network.

It makes the choices of such a learner while that is frozen, so that published results stand. When
learning resumes, a network is fitted to the same experience.
"""

from typing import Any

import msgspec
import numpy as np

from pyimos.core.array_storage import StoredArray, decode_array, validate_indices
from pyimos.core.arrays import BoolArray

LEAF = 0  # in place of a left child. A right child follows the left one.


class _StoredTrees(msgspec.Struct):
    arrays: dict[str, StoredArray]


class StoredForest:
    """Trees with a value per action in each node. Arrays are indexed by tree and node."""

    def __init__(self, is_categorical: BoolArray) -> None:
        self._is_categorical = is_categorical.tolist()

    def restore_state(self, state: Any) -> None:
        self._state, arrays = state, msgspec.convert(state, _StoredTrees).arrays
        children, sensors, thresholds = (
            decode_array(arrays[name], np.zeros((0, 0), dtype))
            for name, dtype in (("left_children", "i4"), ("sensors", "i4"), ("thresholds", "f4"))
        )
        self._values = decode_array(arrays["values"], np.zeros((0, 0, 0)))
        shapes = {children.shape, sensors.shape, thresholds.shape, self._values.shape[:2]}
        if len(shapes) > 1 or not children.size:
            raise ValueError("stored field 'forest' has arrays of inconsistent shapes")
        _, nodes = branches = np.nonzero(children != LEAF)
        validate_indices("left_children", children[branches], children.shape[1] - 1, nodes + 1)
        validate_indices("sensors", sensors[branches], len(self._is_categorical))
        self.size = len(nodes) // len(children) + 1  # the mean number of leaves
        self._trees = list(
            zip(children.tolist(), sensors.tolist(), thresholds.tolist(), strict=True)
        )

    def export_state(self) -> Any:
        return self._state

    def compute_greedy_values(self, features: list[float]) -> list[float]:
        features = np.array(features, np.float32).tolist()
        totals = np.zeros(self._values.shape[2])
        for tree, (children, sensors, thresholds) in enumerate(self._trees):
            node = 0
            while children[node] != LEAF:
                value, threshold = features[sensors[node]], thresholds[node]
                is_category = self._is_categorical[sensors[node]]
                node = children[node] + (value == threshold if is_category else value > threshold)
            totals += self._values[tree, node] / len(self._trees)
        values: list[float] = totals.tolist()
        return values
