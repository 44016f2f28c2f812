"""The most recent decisions of all agents that share a learner."""

from typing import Any

import msgspec
import numpy as np

from pyimos.core.array_storage import (
    StoredArray,
    decode_array,
    encode_array,
    pad_array,
    validate_indices,
)
from pyimos.core.arrays import Int64Array

MAX_CAPACITY = 160_000
MAX_CELLS = 4_000_000  # decisions × (sensors + actions)
PENDING, TERMINAL = -1, -2  # in place of a successor
_ARRAY_NAMES = ("features", "availability", "actions", "rewards", "successors")


class _StoredExperience(msgspec.Struct):
    count: int
    arrays: dict[str, StoredArray]


class Experience:
    """A ring buffer in which decision number n has row ``n % capacity``.

    A successor is newer than its decision, so it is never overwritten first.

    Attributes
    ----------
    count : int
        The number of decisions so far, including those that were overwritten.
    successors : ndarray
        The row of the same agent's next decision, or PENDING or TERMINAL.
    """

    def __init__(self) -> None:
        self.count = 0
        self._capacity = MAX_CAPACITY
        self.features = np.zeros((0, 0), np.float32)
        self.availability = np.zeros((0, 0), np.bool_)  # by action code
        self.actions = np.zeros(0, np.int32)
        self.rewards = np.zeros(0, np.float64)
        self.successors = np.zeros(0, np.int32)
        # The availability in the latest decision, which most decisions repeat.
        self._mask, self._mask_codes = np.zeros(0, np.bool_), list[int]()

    def __len__(self) -> int:
        return min(self.count, self._capacity)

    def add_decision(self, features: list[float], codes: list[int], action_count: int) -> int:
        """Append a decision, whose action the caller then sets, and return its row."""
        if self.count == len(self.actions) or action_count != len(self._mask):
            self._reserve_arrays(len(features), action_count)
        if codes != self._mask_codes:
            self._mask_codes = codes
            self._mask[:] = [code in codes for code in range(action_count)]
        row = self.count % self._capacity
        self.count += 1
        self.features[row], self.availability[row] = features, self._mask
        self.successors[row] = PENDING
        return row

    def _reserve_arrays(self, sensor_count: int, action_count: int) -> None:
        """Extend the arrays to the next row, unless the buffer wraps there, and to all actions."""
        row_count = len(self.actions)
        if self.count <= self._capacity:  # it is fixed once the buffer wraps
            max_rows = min(MAX_CAPACITY, MAX_CELLS // (sensor_count + action_count))
            self._capacity = max(self.count, max_rows)
            row_count = min(self._capacity, max(64, row_count, 2 * self.count))
        column_counts = {"features": [sensor_count], "availability": [action_count]}
        for name in _ARRAY_NAMES:
            array = getattr(self, name)[:row_count]
            setattr(self, name, pad_array(array, (row_count, *column_counts.get(name, ()))))
        self._mask, self._mask_codes = np.zeros(action_count, np.bool_), []

    def complete_decision(self, number: int, reward: float, successor: int) -> None:
        """Record the result of decision `number`, unless it has been overwritten."""
        if 0 <= number < self.count <= number + self._capacity:
            row = number % self._capacity
            self.rewards[row], self.successors[row] = reward, successor

    def list_arrays(self) -> tuple[Any, Any, Any, Any, Any]:
        return self.features, self.availability, self.actions, self.rewards, self.successors

    def list_rows(self, stop: int, start: int) -> Int64Array:
        """Return the rows of the decision numbers from `stop` - 1 down to `start`."""
        return np.arange(stop - 1, start - 1, -1) % self._capacity

    def sample_rows(self, max_count: int) -> Int64Array:
        """Return up to `max_count` rows, evenly spaced from the newest decision to the oldest."""
        ages = np.linspace(0, len(self) - 1, min(max_count, len(self))).astype(np.int64)
        return (self.count - 1 - ages) % self._capacity

    def export_state(self) -> Any:
        arrays = {name: encode_array(getattr(self, name)[: len(self)]) for name in _ARRAY_NAMES}
        return _StoredExperience(self.count, arrays)

    def restore_state(self, state: Any, sensor_count: int, action_count: int) -> None:
        stored = msgspec.convert(state, _StoredExperience)
        self.count = stored.count
        for name in _ARRAY_NAMES:
            setattr(self, name, decode_array(stored.arrays[name], getattr(self, name)))
        if self.count > len(self.actions) > 0:
            self._capacity = len(self.actions)
        if (
            {len(getattr(self, name)) for name in _ARRAY_NAMES} != {len(self)}
            or (self.count and self.features.shape[1] != sensor_count)
            or self.availability.shape[1] > action_count
        ):
            raise ValueError("stored field 'experience' has arrays of inconsistent shapes")
        validate_indices("actions", self.actions, self.availability.shape[1])
        validate_indices("successors", self.successors, len(self), TERMINAL)
