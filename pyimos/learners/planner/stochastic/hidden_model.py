"""An action-conditioned hidden Markov model, represented by its expected counts."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from pyimos.core.array_storage import pad_array
from pyimos.core.arrays import BoolArray, Float32Array, Float64Array, Int32Array
from pyimos.learners.planner.stochastic.baum_welch import (
    Lattice,
    allocate_lattice,
    compute_occam_penalty,
    count_operations,
    normalize_counts,
    run_batch_iterations,
    run_forward_pass,
    run_iteration,
)
from pyimos.learners.planner.stochastic.layout import BLOCK, ROW, SYMBOL, Family, Layout
from pyimos.learners.planner.stochastic.simd import pad_to_lanes

STATE_PENALTY_NATS = 2.5  # so that a state must earn the time that it costs


class Filtering(NamedTuple):
    """The result of a forward pass."""

    beliefs: Float32Array  # before the first step, and after each times that step's probability
    probabilities: Float32Array
    log_likelihood: float
    operation_count: int  # if the backward pass follows


class HiddenModel:
    """An immutable model. Counts that predate `layout` are padded with zeros.

    Attributes
    ----------
    block_counts, blocks : ndarray
        Shape (block, state, padded next state): counts, and the probabilities that they give.
    symbol_counts, symbols : ndarray
        The same, with shape (symbol, padded next state).
    row_counts : ndarray
        Shape (row, state): how often each action was taken in each state.
    """

    def __init__(
        self, layout: Layout, block_counts: Float32Array, symbol_counts: Float32Array
    ) -> None:
        self.layout = layout
        state_count: int = block_counts.shape[1]
        self.state_count = state_count  # per context
        self.width = width = pad_to_lanes(state_count)
        self.block_counts = _ensure_shape(block_counts, (len(layout.blocks), state_count, width))
        self.symbol_counts = _ensure_shape(symbol_counts, (len(layout.symbols), width))
        self.blocks, self.row_counts, self._block_pseudocounts = normalize_counts(
            self.block_counts, layout.blocks, layout.row_count, state_count
        )
        symbols, self.group_counts, self._symbol_pseudocounts = normalize_counts(
            self.symbol_counts.reshape(-1, width, 1), layout.symbols, layout.group_count, 1
        )
        self.symbols = symbols.reshape(-1, width)

    @property
    def is_markov(self) -> bool:
        """Whether the state is the last outcome."""
        return self.layout.family is Family.CLONED and self.state_count == 1

    @cached_property
    def edge_probabilities(self) -> Float32Array:
        """Shape (edge, state): the probability of the edge's interaction, given its action."""
        edges = self.layout.edges
        blocks, symbols = self.blocks[edges[:, BLOCK]], self.symbols[edges[:, SYMBOL]]
        probabilities: Float32Array = np.einsum("esn,en->es", blocks, symbols)
        return probabilities

    @cached_property
    def unseen_probabilities(self) -> Float32Array:
        """Shape (row, padded state): the probability of an interaction that has no edge."""
        probabilities = -self.compute_expectations(np.ones(len(self.layout.edges)))
        probabilities[:, : self.state_count] += 1
        return probabilities

    @property
    def state_counts(self) -> Float64Array:
        """Shape (context, state): the number of visits."""
        counts = self.row_counts.reshape(self.layout.context_count, -1, self.state_count)
        return np.asarray(counts.sum(axis=1))

    @cached_property
    def is_visited(self) -> BoolArray:
        """Shape (context, state): False for a spare state, which the fit has left unused."""
        return self.state_counts >= 1

    @cached_property
    def visited_state_count(self) -> int:
        return int(self.is_visited.sum())

    def compute_expectations(self, edge_values: Float64Array) -> Float32Array:
        """Return the expectation of `edge_values`, with shape (row, padded state)."""
        expectations = np.zeros((self.layout.row_count, self.width), np.float32)
        terms = self.edge_probabilities * edge_values[:, None].astype(np.float32)
        np.add.at(expectations[:, : self.state_count], self.layout.edges[:, ROW], terms)
        return expectations

    def extrapolate(self, previous: HiddenModel, momentum: float) -> HiddenModel:
        """Repeat the fraction `momentum` of the change in log-probabilities since `previous`."""
        block_ratios = (self.blocks / (previous.blocks + 1e-20)).clip(1 / 3, 3)
        symbol_ratios = (self.symbols / (previous.symbols + 1e-20)).clip(1 / 3, 3)
        return HiddenModel(
            self.layout,
            self.block_counts * block_ratios**momentum,
            self.symbol_counts * symbol_ratios**momentum,
        )

    def make_uniform_belief(self) -> Float32Array:
        belief = np.zeros(self.width, np.float32)
        belief[: self.state_count] = 1 / self.state_count
        return belief

    def filter_history(self, history: Int32Array) -> Filtering:
        lattice, edges = self._allocate_lattice(len(history)), self.layout.transition_edges
        log_likelihood = run_forward_pass(self.blocks, self.symbols, edges, history, lattice)
        return _summarize_lattice(lattice, log_likelihood)

    def fit_batches(
        self,
        history: Int32Array,
        starts: Int32Array,
        step_count: int,
        retention: float,
        shrinkage: float,
    ) -> tuple[HiddenModel, int]:
        """Run an iteration on `step_count` steps from each of `starts`, and count the operations.

        Each keeps the fraction `retention` of the previous counts, and less of those that are not
        well above `shrinkage`.
        """
        layout, counts = self.layout, (self.block_counts.copy(), self.symbol_counts.copy())
        operation_count = run_batch_iterations(
            *counts,
            layout.blocks,
            layout.symbols,
            layout.row_count,
            layout.group_count,
            layout.transition_edges,
            history,
            starts,
            retention,
            shrinkage,
            self._allocate_lattice(step_count),
        )
        return HiddenModel(layout, *counts), operation_count

    def reestimate(self, history: Int32Array) -> tuple[HiddenModel, Filtering]:
        """Return the result of one Baum-Welch iteration, and this model's forward pass."""
        lattice, edges = self._allocate_lattice(len(history)), self.layout.transition_edges
        counts = np.zeros_like(self.block_counts), np.zeros_like(self.symbol_counts)
        log_likelihood = run_iteration(self.blocks, self.symbols, edges, history, *counts, lattice)
        return HiddenModel(self.layout, *counts), _summarize_lattice(lattice, log_likelihood)

    @cached_property
    def penalty(self) -> float:
        """How much the log-likelihood of the fitted history overstates that of new steps."""
        symbol_counts = self.symbol_counts.reshape(-1, self.width, 1)
        return STATE_PENALTY_NATS * self.state_count + (
            compute_occam_penalty(
                self.block_counts, self.state_count, self.row_counts, self._block_pseudocounts
            )
            + compute_occam_penalty(symbol_counts, 1, self.group_counts, self._symbol_pseudocounts)
        )

    def _allocate_lattice(self, step_count: int) -> Lattice:
        return allocate_lattice(self.make_uniform_belief(), self.state_count, step_count)


def _summarize_lattice(lattice: Lattice, log_likelihood: float) -> Filtering:
    operation_count = count_operations(lattice)
    return Filtering(lattice.beliefs, lattice.probabilities, log_likelihood, operation_count)


def _ensure_shape(array: Float32Array, shape: tuple[int, ...]) -> Float32Array:
    array = array.astype(np.float32, copy=False)
    return array if array.shape == shape else pad_array(array, shape)
