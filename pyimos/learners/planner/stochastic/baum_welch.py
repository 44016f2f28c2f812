"""The kernels of the Baum-Welch algorithm, in the terms of `layout`.

The last axis of every array over states is padded with zeros to a multiple of LANE_COUNT.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyimos.core.arrays import Float32Array, Float64Array, Int32Array
from pyimos.core.jit import compile_kernel
from pyimos.learners.planner.stochastic.experience import PRIOR_COUNT
from pyimos.learners.planner.stochastic.layout import BLOCK, DISTRIBUTION, GROUP, LABEL, SYMBOL
from pyimos.learners.planner.stochastic.simd import (
    LANE_COUNT,
    fill_lanes,
    load_lanes,
    store_lanes,
    sum_lanes,
)

# The evidence charges a parameter for the time when it was unknown, which no longer matters to the
# next step once it has been seen often. So its penalty is weighted by its count.
RARE_WEIGHT, FREQUENT_WEIGHT, RARE_COUNT = 0.85, 0.3, 2.0
# A less probable state is pruned from the belief, as in a beam search. Time then grows with the
# states that are plausible at a step, not with the square of all states.
MIN_BELIEF = 1e-3


class Lattice(NamedTuple):
    """The buffers of a forward pass. Row 0 is before the first step.

    Attributes
    ----------
    beliefs : ndarray
        Shape (step + 1, padded state), each times the probability of its step.
    probabilities : ndarray
        Of each step, given those before it.
    beams, beam_sizes, beam_scales : ndarray
        By row of `beliefs`: the states that were not pruned, their number, and the factor that
        normalizes their beliefs.
    """

    beliefs: Float32Array
    probabilities: Float32Array
    beams: NDArray[np.uint8]
    beam_sizes: NDArray[np.uint8]
    beam_scales: Float32Array


@compile_kernel
def allocate_lattice(belief: Float32Array, state_count: int, step_count: int) -> Lattice:
    """Return buffers for `step_count` steps that start from the distribution `belief`."""
    shape = step_count + 1, len(belief)
    beliefs, beams = np.empty(shape, np.float32), np.empty(shape, np.uint8)
    for state in range(len(belief)):
        beliefs[0, state], beams[0, state] = belief[state], state
    beam_sizes, beam_scales = np.empty(shape[0], np.uint8), np.empty(shape[0], np.float32)
    beam_sizes[0], beam_scales[0] = state_count, 1
    return Lattice(beliefs, np.empty(step_count, np.float32), beams, beam_sizes, beam_scales)


@compile_kernel
def run_forward_pass(
    blocks: Float32Array,
    symbols: Float32Array,
    edges: Int32Array,
    history: Int32Array,
    lattice: Lattice,
) -> float:
    """Filter `history`, which indexes `edges`, into `lattice`, and return its log-likelihood."""
    beliefs, probabilities, beams, beam_sizes, beam_scales = lattice
    _, state_count, width = blocks.shape
    log_likelihood, likelihood = 0.0, 1.0
    for index in range(len(history)):
        step, next_step = np.uintp(index), np.uintp(index + 1)  # no test for a negative index
        edge = np.uintp(history[step])
        block, symbol = np.uintp(edges[edge, BLOCK]), np.uintp(edges[edge, SYMBOL])
        total, scale = fill_lanes(0), fill_lanes(beam_scales[step])
        for lane in range(0, width, LANE_COUNT):
            lanes = fill_lanes(0)
            for position in range(beam_sizes[step]):
                state = beams[step, np.uintp(position)]
                lanes += fill_lanes(beliefs[step, state]) * load_lanes(blocks, (block, state, lane))
            lanes = lanes * (load_lanes(symbols, (symbol, lane)) * scale)
            store_lanes(beliefs, (next_step, lane), lanes)
            total += lanes
        probabilities[step] = probability = sum_lanes(total)
        threshold, beam_size, beam_total = np.float32(MIN_BELIEF) * probability, 0, np.float32(0)
        for target in range(state_count):
            belief = beliefs[next_step, np.uintp(target)]
            beams[next_step, np.uintp(beam_size)] = target
            beam_size += belief >= threshold
            beam_total += belief * np.float32(belief >= threshold)
        beam_sizes[next_step], beam_scales[next_step] = beam_size, np.float32(1) / beam_total
        likelihood *= probability
        if likelihood < 1e-200:
            log_likelihood, likelihood = log_likelihood + math.log(likelihood), 1.0
    return log_likelihood + math.log(likelihood)


@compile_kernel
def update_belief(
    blocks: Float32Array, symbols: Float32Array, edges: Int32Array, edge: int, belief: Float32Array
) -> float:
    """Advance `belief` along `edge`, with no pruning, and return the edge's probability."""
    lattice = allocate_lattice(belief, blocks.shape[1], 1)
    run_forward_pass(blocks, symbols, edges, np.full(1, edge, np.int32), lattice)
    for state in range(len(belief)):
        belief[state] = lattice.beliefs[1, state] / lattice.probabilities[0]
    return float(lattice.probabilities[0])


@compile_kernel
def run_iteration(
    blocks: Float32Array,
    symbols: Float32Array,
    edges: Int32Array,
    history: Int32Array,
    block_counts: Float32Array,
    symbol_counts: Float32Array,
    lattice: Lattice,
) -> float:
    """Run `run_forward_pass` and the backward pass, and add the expected counts of `history`."""
    log_likelihood = run_forward_pass(blocks, symbols, edges, history, lattice)
    beliefs, _, beams, beam_sizes, beam_scales = lattice
    # Both are by position in a beam.
    messages, weights = np.ones(blocks.shape[1], np.float32), np.empty(blocks.shape[1], np.float32)
    for index in range(len(history) - 1, -1, -1):
        step, next_step = np.uintp(index), np.uintp(index + 1)
        edge = np.uintp(history[step])
        block, symbol = np.uintp(edges[edge, BLOCK]), np.uintp(edges[edge, SYMBOL])
        for position in range(beam_sizes[next_step]):
            target = beams[next_step, np.uintp(position)]
            message = messages[np.uintp(position)] * beam_scales[next_step]
            symbol_counts[symbol, target] += message * beliefs[next_step, target]
            weights[np.uintp(position)] = message * symbols[symbol, target]
        for source_position in range(beam_sizes[step]):
            state = beams[step, np.uintp(source_position)]
            belief, message = beliefs[step, state] * beam_scales[step], np.float32(0)
            for position in range(beam_sizes[next_step]):
                target = beams[next_step, np.uintp(position)]
                term = blocks[block, state, target] * weights[np.uintp(position)]
                block_counts[block, state, target] += belief * term
                message += term
            messages[np.uintp(source_position)] = message
    return log_likelihood


@compile_kernel
def count_operations(lattice: Lattice) -> int:
    """Return the approximate nanoseconds of the iteration that filled `lattice`."""
    width, total = lattice.beliefs.shape[1], 0
    for beam_size in lattice.beam_sizes:
        total += 100 + 6 * width + beam_size * (10 + width + 4 * beam_size)
    return total // 5


@compile_kernel
def run_batch_iterations(
    block_counts: Float32Array,
    symbol_counts: Float32Array,
    block_items: Int32Array,
    symbol_items: Int32Array,
    row_count: int,
    group_count: int,
    edges: Int32Array,
    history: Int32Array,
    starts: Int32Array,
    retention: float,
    shrinkage: float,
    lattice: Lattice,
) -> int:
    """Run stepwise EM: for each of `starts`, decay the counts and add those of one batch.

    Return the sum of `count_operations`.
    """
    operation_count = 0
    _, state_count, width = block_counts.shape
    for start in starts:
        for counts in (block_counts.ravel(), symbol_counts.ravel()):
            for index in range(len(counts)):
                count = counts[index]
                # The cutoff avoids subnormal numbers, which are slow.
                factor = retention * count / (count + shrinkage) if count > 1e-9 else 0.0
                counts[index] = count * factor
        blocks = normalize_counts(block_counts, block_items, row_count, state_count)[0]
        columns = symbol_counts.reshape(-1, width, 1)
        symbols = normalize_counts(columns, symbol_items, group_count, 1)[0].reshape(-1, width)
        batch = history[start : start + len(lattice.probabilities)]
        run_iteration(blocks, symbols, edges, batch, block_counts, symbol_counts, lattice)
        operation_count += count_operations(lattice)
    return operation_count


@compile_kernel
def normalize_counts(
    counts: Float32Array, items: Int32Array, distribution_count: int, column_count: int
) -> tuple[Float32Array, Float64Array, Float64Array]:
    """Return the posterior means of Dirichlet distributions, their counts, and the pseudocounts.

    `counts` has shape (item, state, column). A distribution covers, for one state, the first
    `column_count` columns of its items. An item's pseudocount follows the frequency of its label
    in all states, so that a rarely visited state does not promise a rare reward.
    """
    item_count, state_count, _ = counts.shape
    totals = np.zeros((distribution_count, state_count))
    label_counts, group_counts = np.zeros(item_count), np.zeros(distribution_count)
    for item in range(item_count):
        item_total = 0.0 if label_counts[items[item, LABEL]] else 1.0
        for state in range(state_count):
            total = np.float32(0)
            for column in range(column_count):
                total += counts[item, state, column]
            totals[items[item, DISTRIBUTION], state] += total
            item_total += float(total)
        label_counts[items[item, LABEL]] += item_total
        group_counts[items[item, GROUP]] += item_total
    probabilities, pseudocounts = np.zeros_like(counts), np.empty(item_count)
    for item in range(item_count):
        frequency = label_counts[items[item, LABEL]] / group_counts[items[item, GROUP]]
        pseudocounts[item] = pseudocount = np.float32(PRIOR_COUNT * frequency / column_count)
        for state in range(state_count):
            scale = np.float32(1 / (totals[items[item, DISTRIBUTION], state] + PRIOR_COUNT))
            for column in range(column_count):
                count = counts[item, state, column] + pseudocount
                probabilities[item, state, column] = count * scale
    return probabilities, totals, pseudocounts


@compile_kernel
def compute_occam_penalty(
    counts: Float32Array, column_count: int, totals: Float64Array, pseudocounts: Float64Array
) -> float:
    """Return an estimate of how much fitting `counts` has inflated their log-likelihood.

    The arguments are those of `normalize_counts` and its results. Without the weights, this would
    be the Cheeseman-Stutz approximation of the log evidence.
    """
    penalty = 0.0
    for total in totals.ravel():
        penalty -= FREQUENT_WEIGHT * _compute_count_penalty(total, PRIOR_COUNT)
    for item in range(len(counts)):
        for state in range(counts.shape[1]):
            for column in range(column_count):
                count = counts[item, state, column]
                weight = FREQUENT_WEIGHT + (RARE_WEIGHT - FREQUENT_WEIGHT) / (
                    1 + count / RARE_COUNT
                )
                # Fractions of a count arise where the state is uncertain, and memorize nothing.
                weight *= min(count, 1)
                penalty += weight * _compute_count_penalty(count, pseudocounts[item])
    return penalty


@compile_kernel
def _compute_count_penalty(count: float, pseudocount: float) -> float:
    if count < 0.01:
        return 0.0
    if count < 1:  # a single observation with that probability
        return count * math.log(1 + count / pseudocount)
    log_evidence = math.lgamma(count + pseudocount) - math.lgamma(pseudocount)
    return count * math.log(count + pseudocount) - log_evidence
