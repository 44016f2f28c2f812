"""An exact model of discrete observations, solved by value iteration.

Untried actions have an optimistic value, as in R-max (Brafman and Tennenholtz 2002), so a
deterministic task is explored once and then solved.
"""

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
from pyimos.core.arrays import BoolArray, Float64Array, Int32Array
from pyimos.core.jit import compile_kernel
from pyimos.learners.fitted_q.bandit import (
    COUNT,
    REWARD_SUM,
    SQUARE_SUM,
    BanditPrior,
    fit_bandit_prior,
)

TERMINAL_STATE = -1
MAX_PAIR_COUNT = 200  # a pair's statistics are then halved, so that a lasting change shows
# Work is counted in visits of an edge or of a state-action pair.
WORK_PER_DECISION = 3000
MAX_WORK_PER_CALL = 8_000_000
PLANNING_INTERVAL = 10  # decisions, while nothing new is tried
CONFIDENCE_WIDTH = 2.0  # standard errors
_ARRAY_NAMES = ("statistics", "availability", "values", "edges", "edge_counts")


class _StoredTable(msgspec.Struct, omit_defaults=True):
    states: list[list[float]]
    reward_range: tuple[float, float]
    work_credit: int
    unplanned_count: int
    deviation: float
    arrays: dict[str, StoredArray]
    bandit_prior: BanditPrior | None = None


class TableModel:
    """Counts of transitions between observations, and their optimistic action values.

    Attributes
    ----------
    statistics : ndarray of shape (states, actions, 3)
        COUNT, REWARD_SUM and SQUARE_SUM of each state-action pair.
    edges, edge_counts : ndarray
        (state, action, next state), and how often each occurred.
    """

    def __init__(self, discount: float) -> None:
        self.state_indices: dict[tuple[float, ...], int] = {}
        self.edge_count = 0
        self.statistics = np.zeros((0, 0, 3))
        self.availability = np.zeros((0, 0), np.bool_)
        self.values = np.zeros((0, 0))
        self.edges = np.zeros((0, 3), np.int32)
        self.edge_counts = np.zeros(0)
        self._discount = discount
        self._edge_indices: dict[tuple[int, int], dict[int, int]] = {}
        self._reward_range = 0.0, 0.0
        self._work_credit = 0
        self._unplanned_count = 0
        self._deviation = 0.0  # of a pair's returns, pooled; 0 in a deterministic task
        self._bandit_prior: BanditPrior | None = None
        self._greedy_values: Float64Array | None = None
        self._scaled_states = self._sensor_scales = np.zeros(0)  # cached with _greedy_values

    @property
    def size(self) -> int:
        """The number of distinct observations."""
        return len(self.state_indices)

    def add_state(self, features: list[float], codes: list[int], action_count: int) -> int:
        """Return the index of the observation `features`, in which `codes` are available."""
        state = self.state_indices.setdefault(tuple(features), len(self.state_indices))
        row_count = len(self.values)
        if action_count > self.values.shape[1]:
            self._bandit_prior = None
        if state == row_count or action_count > self.values.shape[1]:
            shape = max(8, 2 * row_count) if state == row_count else row_count, action_count
            self.statistics = pad_array(self.statistics, shape)
            self.availability = pad_array(self.availability, shape)
            self.values = pad_array(self.values, shape)
        self.availability[state] = [code in codes for code in range(action_count)]
        self._greedy_values = None
        return state

    def add_transition(self, state: int, code: int, reward: float, next_state: int) -> None:
        edge_indices = self._edge_indices.setdefault((state, code), {})
        if next_state not in edge_indices:
            if self.edge_count == len(self.edges):
                self.edges = pad_array(self.edges, (2 * self.edge_count + 16,))
                self.edge_counts = pad_array(self.edge_counts, (len(self.edges),))
            edge_indices[next_state] = self.edge_count
            self.edges[self.edge_count] = state, code, next_state
            self.edge_count += 1
            self._unplanned_count += PLANNING_INTERVAL
        statistics = self.statistics[state, code]
        if statistics[COUNT] < PLANNING_INTERVAL:
            self._unplanned_count += PLANNING_INTERVAL
        if statistics[COUNT] >= MAX_PAIR_COUNT:
            statistics /= 2
            self.edge_counts[list(edge_indices.values())] /= 2
        statistics += (1.0, reward, reward * reward)
        if self._bandit_prior is not None:
            self._bandit_prior.add_reward(code, reward)
        self.edge_counts[edge_indices[next_state]] += 1
        self._reward_range = min(self._reward_range[0], reward), max(self._reward_range[1], reward)
        self._work_credit = min(self._work_credit + WORK_PER_DECISION, MAX_WORK_PER_CALL)
        self._unplanned_count += 1
        self._greedy_values = None

    def compute_optimistic_values(self, state: int) -> list[float]:
        """Return an upper confidence bound for each action. An untried one has infinity."""
        if self._unplanned_count >= PLANNING_INTERVAL:
            low, high = self._reward_range
            untried_value = high / (1 - self._discount) + (high - low or 1.0)
            work, deviation = self._iterate_values(self.values, untried_value, self._work_credit)
            if work:
                self._work_credit -= work
                self._unplanned_count, self._deviation = 0, deviation
                statistics = self.statistics[: self.size]
                self._bandit_prior = fit_bandit_prior(statistics, self.values, deviation)
        if self._bandit_prior is not None:
            return self._bandit_prior.compute_bounds(self.statistics[state], CONFIDENCE_WIDTH)
        width = CONFIDENCE_WIDTH * self._deviation
        counts = self.statistics[state, :, COUNT].tolist()
        return [
            value + width * count**-0.5 if count else np.inf
            for value, count in zip(self.values[state].tolist(), counts, strict=True)
        ]

    def compute_greedy_values(self, features: list[float]) -> list[float]:
        """Return the values without optimism, of the nearest state in which an action was tried."""
        is_tried = self.statistics[:, :, COUNT]
        if self._greedy_values is None:
            states = np.array(list(self.state_indices), np.float64)
            self._sensor_scales = states.std(axis=0) + 1e-9
            self._scaled_states = states / self._sensor_scales
            self._greedy_values = np.zeros_like(self.values)
            untried_value = self._reward_range[0] / (1 - self._discount) - 1
            self._iterate_values(self._greedy_values, untried_value, MAX_WORK_PER_CALL)
        state = self.state_indices.get(tuple(features))
        if state is None or not is_tried[state].any():
            distances = np.abs(self._scaled_states - features / self._sensor_scales).sum(axis=1)
            distances[~is_tried[: len(distances)].any(axis=1)] = np.inf
            state = int(distances.argmin())
        if self._bandit_prior is not None:
            return self._bandit_prior.compute_bounds(self.statistics[state], 0)
        values: list[float] = self._greedy_values[state].tolist()
        return values

    def export_state(self) -> Any:
        row_counts = [len(self.state_indices)] * 3 + [self.edge_count] * 2
        return _StoredTable(
            [[float(value) for value in features] for features in self.state_indices],
            self._reward_range,
            self._work_credit,
            self._unplanned_count,
            self._deviation,
            {
                name: encode_array(getattr(self, name)[:row_count])
                for name, row_count in zip(_ARRAY_NAMES, row_counts, strict=True)
            },
            self._bandit_prior,
        )

    def restore_state(self, state: Any) -> None:
        stored = msgspec.convert(state, _StoredTable)
        self.state_indices = {tuple(features): i for i, features in enumerate(stored.states)}
        self._reward_range, self._deviation = stored.reward_range, stored.deviation
        self._work_credit = min(stored.work_credit, MAX_WORK_PER_CALL)
        self._unplanned_count = stored.unplanned_count
        for name in _ARRAY_NAMES:
            setattr(self, name, decode_array(stored.arrays[name], getattr(self, name)))
        self.edge_count, shape = len(self.edges), (len(self.state_indices), self.values.shape[1])
        shapes = [getattr(self, name).shape for name in _ARRAY_NAMES]
        if shapes != [(*shape, 3), shape, shape, (self.edge_count, 3), (self.edge_count,)]:
            raise ValueError("stored field 'table' has arrays of inconsistent shapes")
        validate_indices("edges", self.edges, (*shape, shape[0]), (0, 0, TERMINAL_STATE))
        self._bandit_prior = prior = stored.bandit_prior
        if prior is not None and not (
            len(prior.counts) == len(prior.reward_sums) == shape[1]
            and min(prior.prior_count, *prior.counts) > 0
        ):
            raise ValueError("stored field 'bandit_prior' does not match the table")
        for index, (source, code, target) in enumerate(self.edges.tolist()):
            self._edge_indices.setdefault((source, code), {})[target] = index

    def _iterate_values(
        self, values: Float64Array, untried_value: float, max_work: int
    ) -> tuple[int, float]:
        state_count = len(self.state_indices)
        return _iterate_values(
            self.statistics[:state_count],
            self.availability,
            self.edges[: self.edge_count],
            self.edge_counts,
            values,
            untried_value,
            self._discount,
            1e-5 * (self._reward_range[1] - self._reward_range[0] or 1.0),
            max_work,
        )


@compile_kernel
def _iterate_values(
    statistics: Float64Array,
    availability: BoolArray,
    edges: Int32Array,
    edge_counts: Float64Array,
    values: Float64Array,
    untried_value: float,
    discount: float,
    tolerance: float,
    max_work: int,
) -> tuple[int, float]:
    """Update `values` in place. Return the work done, and the pooled deviation of returns."""
    state_count, action_count, _ = statistics.shape
    sweep_work = len(edges) + 2 * state_count * action_count + 1
    state_values = np.zeros(state_count + 1)  # the last is TERMINAL_STATE
    future_sums = np.zeros((state_count, action_count))
    work, max_change = 0, np.inf
    while max_change > tolerance and work + 2 * sweep_work <= max_work:
        for state in range(state_count):
            state_values[state] = -np.inf
            for code in range(action_count):
                future_sums[state, code] = 0
                if statistics[state, code, COUNT] == 0:
                    values[state, code] = untried_value
                if availability[state, code]:
                    state_values[state] = max(state_values[state], values[state, code])
        for edge in range(len(edges)):
            future_value = discount * state_values[edges[edge, 2]]
            future_sums[edges[edge, 0], edges[edge, 1]] += edge_counts[edge] * future_value
        max_change = 0.0
        for state in range(state_count):
            for code in range(action_count):
                count = statistics[state, code, COUNT]
                if count > 0:
                    value = (statistics[state, code, REWARD_SUM] + future_sums[state, code]) / count
                    max_change = max(max_change, abs(value - values[state, code]))
                    values[state, code] = value
        work += sweep_work
    if not work:
        return 0, 0.0

    square_sum = repeat_count = 0.0
    for edge in range(len(edges)):
        state, code = edges[edge, 0], edges[edge, 1]
        mean = future_sums[state, code] / statistics[state, code, COUNT]
        square_sum += edge_counts[edge] * (discount * state_values[edges[edge, 2]] - mean) ** 2
    for state in range(state_count):
        for code in range(action_count):
            count = statistics[state, code, COUNT]
            if count > 0:
                reward_sum = statistics[state, code, REWARD_SUM]
                square_sum += statistics[state, code, SQUARE_SUM] - reward_sum**2 / count
                repeat_count += count - 1
    return work + sweep_work, np.sqrt(max(square_sum, 0.0) / max(repeat_count, 1.0))
