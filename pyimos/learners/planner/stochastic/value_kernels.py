"""The kernels of point-based value iteration, in the terms of `layout` and `belief_policy`."""

import numpy as np

from pyimos.core.arrays import Float32Array, Float64Array, Int32Array, Int64Array
from pyimos.core.jit import compile_kernel
from pyimos.learners.planner.stochastic.layout import BLOCK, NEXT_CONTEXT, ROW, SYMBOL
from pyimos.learners.planner.stochastic.simd import (
    LANE_COUNT,
    fill_lanes,
    load_lanes,
    store_lanes,
    sum_lanes,
)

DISCOUNT = 0.98
STEP_SIZE = 0.8  # below 1, so that values converge quickly on a periodic cycle too
OBSERVABLE_SWEEPS = 100
MIN_POINT_DISTANCE = 0.02
# What is less probable than this at a point keeps the backup of its context's first point.
MIN_PROBABILITY = 0.003


@compile_kernel
def select_distant_points(
    candidates: Float32Array, contexts: Int32Array, required_count: int, max_count: int
) -> Int32Array:
    """Select the first `required_count` candidates, and then repeatedly the farthest one."""
    squared_distances = np.full(len(candidates), np.inf)
    indices = np.empty(max_count, np.int32)
    for count in range(max_count):
        index = count if count < required_count else int(squared_distances.argmax())
        if squared_distances[index] < MIN_POINT_DISTANCE**2:
            return indices[:count]
        indices[count] = index
        for other in range(len(candidates)):
            if contexts[other] == contexts[index]:
                total = fill_lanes(0)
                for lane in range(0, candidates.shape[1], LANE_COUNT):
                    negated = fill_lanes(-1) * load_lanes(candidates, (index, lane))
                    difference = load_lanes(candidates, (other, lane)) + negated
                    total += difference * difference
                squared_distances[other] = min(squared_distances[other], sum_lanes(total))
    return indices


@compile_kernel
def select_best_vectors(
    points: Float32Array, contexts: Int32Array, vectors: Float32Array, vector_starts: Int32Array
) -> Float32Array:
    """Return, for each point, the vector of its context with the largest inner product."""
    values = np.empty_like(points)
    for point in range(len(points)):
        start, end = vector_starts[contexts[point]], vector_starts[contexts[point] + 1]
        best = _find_best_vector(vectors, start, end, points, point)
        for state in range(points.shape[1]):
            values[point, state] = vectors[best, state]
    return values


@compile_kernel
def find_best_action(
    q_values: Float32Array,
    point_starts: Int32Array,
    context: int,
    belief: Float32Array,
    trial_counts: Float64Array,
    bonus: float,
) -> int:
    """Return the best action at `belief`, adding `bonus` over the root of its `trial_counts`."""
    _, action_count, width = q_values.shape
    vectors, beliefs = q_values.reshape(-1, width), belief.reshape(1, width)
    best_value, best_action = -np.inf, 0
    for action in range(action_count):
        value = -np.inf
        for point in range(point_starts[context], point_starts[context + 1]):
            value = max(value, _multiply_rows(vectors, point * action_count + action, beliefs, 0))
        for state in range(trial_counts.shape[1]):
            count = trial_counts[context * action_count + action, state]
            value += bonus * belief[state] / np.sqrt(count + 1)
        if value > best_value:
            best_value, best_action = value, action
    return best_action


@compile_kernel
def solve_observable_model(
    blocks: Float32Array,
    symbols: Float32Array,
    edges: Int32Array,
    rewards: Float32Array,
    stay_probabilities: Float32Array,
    action_count: int,
) -> Float32Array:
    """Return the Q-values, with shape (row, state), of an agent that observes its state."""
    row_count, width = rewards.shape
    values = np.zeros((row_count // action_count, width), np.float32)
    q_values, next_values = np.empty_like(rewards), np.zeros((1, width), np.float32)
    for _ in range(OBSERVABLE_SWEEPS):
        for row in range(row_count):
            _start_backup(
                rewards, stay_probabilities, row, values, row // action_count, q_values, row
            )
        for edge in range(len(edges)):
            block, symbol = edges[edge, BLOCK], edges[edge, SYMBOL]
            _add_emitted_values(symbols, symbol, values, edges[edge, NEXT_CONTEXT], next_values)
            if edge + 1 == len(edges) or edges[edge + 1, BLOCK] != block:
                _add_block_values(blocks, block, next_values, q_values, edges[edge, ROW])
        for context in range(len(values)):
            for state in range(width):
                best_value = -np.inf
                for action in range(action_count):
                    best_value = max(best_value, q_values[context * action_count + action, state])
                values[context, state] += STEP_SIZE * (best_value - values[context, state])
    return q_values


@compile_kernel
def back_up_points(
    blocks: Float32Array,
    symbols: Float32Array,
    edges: Int32Array,
    row_starts: Int64Array,
    rewards: Float32Array,
    stay_probabilities: Float32Array,
    points: Float32Array,
    point_starts: Int32Array,
    values: Float32Array,
    q_values: Float32Array,
) -> int:
    """Update `q_values` and `values` once, and return an estimate of the number of operations."""
    point_count, action_count, width = q_values.shape
    block_count, state_count, _ = blocks.shape
    vectors = q_values.reshape(-1, width)
    block_probabilities = np.zeros((block_count, width), np.float32)
    for block in range(block_count):
        for state in range(state_count):
            block_probabilities[block, state] = blocks[block, state].sum()
    # Each block's term and each edge's successor at the first point. The extra row is a buffer.
    terms = np.zeros((block_count + 1, width), np.float32)
    successors = np.zeros(len(edges), np.int32)
    beliefs, next_values = np.empty((2, width), np.float32), np.zeros((1, width), np.float32)
    operation_count = 5000 + 2 * blocks.size
    for row in range(len(rewards)):
        first_point, action = point_starts[row // action_count], row % action_count
        for point in range(first_point, point_starts[row // action_count + 1]):
            index, is_first = point * action_count + action, point == first_point
            _start_backup(rewards, stay_probabilities, row, values, point, vectors, index)
            end = row_starts[row]
            while end < row_starts[row + 1]:
                start, block = end, edges[end, BLOCK]
                while end < len(edges) and edges[end, BLOCK] == block:
                    end += 1
                term, operation_count = block, operation_count + 20 + width
                probability = _multiply_rows(block_probabilities, block, points, point)
                if is_first or probability > MIN_PROBABILITY:
                    term = block if is_first else block_count
                    _predict_states(blocks, block, points, point, beliefs)
                    for edge in range(start, end):
                        symbol, context = edges[edge, SYMBOL], edges[edge, NEXT_CONTEXT]
                        best = successors[edge]
                        if _weight_states(symbols, symbol, beliefs) > MIN_PROBABILITY or is_first:
                            low, high = point_starts[context], point_starts[context + 1]
                            best = _find_best_vector(values, low, high, beliefs, 1)
                            operation_count += (high - low) * (8 + width) // 4
                        if is_first:
                            successors[edge] = best
                        _add_emitted_values(symbols, symbol, values, best, next_values)
                    for lane in range(0, width, LANE_COUNT):
                        store_lanes(terms, (term, lane), fill_lanes(0))
                    _add_block_values(blocks, block, next_values, terms, term)
                    operation_count += 30 * (end - start) + state_count * (4 + width) // 2
                for lane in range(0, width, LANE_COUNT):
                    lanes = load_lanes(vectors, (index, lane)) + load_lanes(terms, (term, lane))
                    store_lanes(vectors, (index, lane), lanes)
    for point in range(point_count):
        start = point * action_count
        best = _find_best_vector(vectors, start, start + action_count, points, point)
        for state in range(width):
            values[point, state] += STEP_SIZE * (vectors[best, state] - values[point, state])
    return int(operation_count)


@compile_kernel
def _multiply_rows(
    left: Float32Array, left_index: int, right: Float32Array, right_index: int
) -> float:
    total = fill_lanes(0)
    for lane in range(0, left.shape[1], LANE_COUNT):
        total += load_lanes(left, (left_index, lane)) * load_lanes(right, (right_index, lane))
    product: float = sum_lanes(total)
    return product


@compile_kernel
def _find_best_vector(
    vectors: Float32Array, start: int, end: int, beliefs: Float32Array, belief_index: int
) -> int:
    best_value, best_index = -np.inf, start
    for index in range(start, end):
        value = _multiply_rows(vectors, index, beliefs, belief_index)
        if value > best_value:
            best_value, best_index = value, index
    return best_index


@compile_kernel
def _predict_states(
    blocks: Float32Array, block: int, points: Float32Array, point: int, beliefs: Float32Array
) -> None:
    """Write the product of a point and a block to ``beliefs[0]``."""
    for lane in range(0, blocks.shape[2], LANE_COUNT):
        lanes = fill_lanes(0)
        for state in range(blocks.shape[1]):
            lanes += fill_lanes(points[point, state]) * load_lanes(blocks, (block, state, lane))
        store_lanes(beliefs, (0, lane), lanes)


@compile_kernel
def _weight_states(symbols: Float32Array, symbol: int, beliefs: Float32Array) -> float:
    """Write ``beliefs[0]`` times a symbol to ``beliefs[1]``, and return its sum."""
    for lane in range(0, beliefs.shape[1], LANE_COUNT):
        lanes = load_lanes(beliefs, (0, lane)) * load_lanes(symbols, (symbol, lane))
        store_lanes(beliefs, (1, lane), lanes)
    return _multiply_rows(beliefs, 0, symbols, symbol)


@compile_kernel
def _start_backup(
    rewards: Float32Array,
    stay_probabilities: Float32Array,
    row: int,
    values: Float32Array,
    value_index: int,
    results: Float32Array,
    result_index: int,
) -> None:
    """Write the reward of `row`, and the discounted value of staying, to a row of `results`."""
    for lane in range(0, rewards.shape[1], LANE_COUNT):
        lanes = load_lanes(stay_probabilities, (row, lane)) * load_lanes(
            values, (value_index, lane)
        )
        lanes = load_lanes(rewards, (row, lane)) + fill_lanes(DISCOUNT) * lanes
        store_lanes(results, (result_index, lane), lanes)


@compile_kernel
def _add_emitted_values(
    symbols: Float32Array, symbol: int, values: Float32Array, index: int, next_values: Float32Array
) -> None:
    for lane in range(0, values.shape[1], LANE_COUNT):
        lanes = load_lanes(symbols, (symbol, lane)) * load_lanes(values, (index, lane))
        store_lanes(next_values, (0, lane), load_lanes(next_values, (0, lane)) + lanes)


@compile_kernel
def _add_block_values(
    blocks: Float32Array, block: int, next_values: Float32Array, results: Float32Array, index: int
) -> None:
    """Add the discounted product of a block and `next_values` to a row, and zero `next_values`."""
    for state in range(blocks.shape[1]):
        total = fill_lanes(0)
        for lane in range(0, blocks.shape[2], LANE_COUNT):
            total += load_lanes(blocks, (block, state, lane)) * load_lanes(next_values, (0, lane))
        results[index, state] += np.float32(DISCOUNT) * sum_lanes(total)
    for lane in range(0, blocks.shape[2], LANE_COUNT):
        store_lanes(next_values, (0, lane), fill_lanes(0))
