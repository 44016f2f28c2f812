"""Starting points for Baum-Welch, which finds only a local optimum."""

import math

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from pyimos.core.arrays import Int32Array, Int64Array
from pyimos.learners.planner.stochastic.hidden_model import HiddenModel
from pyimos.learners.planner.stochastic.layout import BLOCK, NEXT_CONTEXT, SYMBOL, Layout

# How strongly a persistent model keeps its state, and a persistent split keeps its copy
PERSISTENCE, SPLIT_PERSISTENCE = 0.9, 0.98
SMOOTHING_FRACTION = 0.05


def make_markov_model(layout: Layout) -> HiddenModel:
    """Return a model with one state per context, and no counts."""
    return HiddenModel(layout, np.zeros((0, 1, 1), np.float32), np.zeros((0, 1), np.float32))


def make_random_model(
    layout: Layout, history: Int32Array, state_count: int, is_persistent: bool, rng: Generator
) -> HiddenModel:
    """Return a model with the frequencies of `history`, divided at random among the states.

    If `is_persistent`, states tend to stay the same, which lets distant steps inform each other.
    """
    edges = layout.transition_edges
    counts = np.bincount(history, minlength=len(edges))
    block_weights = rng.random((len(layout.blocks), state_count, state_count)) ** 4
    block_weights /= block_weights.mean() * state_count
    if is_persistent:
        block_weights = (1 - PERSISTENCE) * block_weights + PERSISTENCE * np.eye(state_count)
    block_weights *= np.exp(rng.standard_normal((len(layout.blocks), state_count, 1)))
    block_counts = block_weights * np.bincount(edges[:, BLOCK], counts)[:, None, None]
    symbol_weights = rng.random((len(layout.symbols), state_count)) ** 2 + 0.05
    symbol_counts = symbol_weights * np.bincount(edges[:, SYMBOL], counts)[:, None]
    return _build_model(layout, block_counts / state_count, symbol_counts / state_count)


def make_labeled_model(
    layout: Layout, history: Int32Array, labels: Int64Array, max_state_count: int
) -> HiddenModel:
    """Return the model whose state after each step is given by `labels`, which are small integers.

    A label must determine its context. The rarest labels of a context share its last state.
    """
    edges, label_counts = layout.transition_edges[history], np.bincount(labels)
    label_contexts = np.zeros(len(label_counts), np.int32)
    label_contexts[labels] = edges[:, NEXT_CONTEXT]
    order = np.lexsort((-label_counts, label_contexts))
    ranks = np.arange(len(order)) - label_contexts[order].searchsorted(label_contexts[order])
    states = np.minimum(ranks[order.argsort()], max_state_count - 1)[labels]
    state_count = int(states.max()) + 1
    shape = len(layout.blocks), state_count, state_count
    cells = np.ravel_multi_index((edges[1:, BLOCK], states[:-1], states[1:]), shape)
    block_counts = np.bincount(cells, minlength=math.prod(shape)).reshape(shape)
    cells = edges[:, SYMBOL] * state_count + states
    symbol_counts = np.bincount(cells, minlength=len(layout.symbols) * state_count)
    return _build_model(layout, block_counts, symbol_counts.reshape(-1, state_count))


def smooth_model(model: HiddenModel) -> HiddenModel:
    """Spread a little of each count over all states, so that no transition stays impossible."""
    block_counts = model.block_counts[:, :, : model.state_count]
    symbol_counts = model.symbol_counts[:, : model.state_count]
    return _build_model(
        model.layout,
        block_counts + SMOOTHING_FRACTION * block_counts.mean(axis=2, keepdims=True),
        symbol_counts + SMOOTHING_FRACTION * symbol_counts.mean(axis=1, keepdims=True),
    )


def split_states(
    model: HiddenModel, split_count: int, is_persistent: bool, rng: Generator
) -> HiddenModel:
    """Duplicate `split_count` states of each context, preferring frequent ones, and add noise."""
    layout, old_count = model.layout, model.state_count
    priorities = np.sqrt(model.state_counts) * rng.random((layout.context_count, old_count))
    originals = np.argsort(-priorities, axis=1, kind="stable")[:, :split_count]
    parents = np.hstack([np.indices(priorities.shape)[1], originals])
    # By context and new state: -1 for a split original, 1 for its duplicate, and otherwise 0.
    signs = np.zeros(parents.shape)
    signs[:, old_count:] = 1
    np.put_along_axis(signs, originals, -1, axis=1)
    sources, targets = layout.block_contexts, layout.block_next_contexts
    source_signs, target_signs = signs[sources, :, None], signs[targets, None, :]
    block_counts = model.block_counts[
        np.arange(len(sources))[:, None, None], parents[sources, :, None], parents[targets, None, :]
    ] / ((1 + abs(source_signs)) * (1 + abs(target_signs)))
    is_split = (source_signs != 0) | (target_signs != 0)
    block_counts *= 1 + is_split * 0.9 * (2 * rng.random(block_counts.shape) - 1)
    block_counts *= np.exp(source_signs * rng.standard_normal(source_signs.shape) / 2)
    if is_persistent:
        block_counts *= 1 + SPLIT_PERSISTENCE * source_signs * target_signs
    symbol_counts = model.symbol_counts[:, parents[0]] / (1 + abs(signs[0]))
    symbol_counts *= 1 + signs[0] * (rng.random(symbol_counts.shape) - 0.5)
    return _build_model(layout, block_counts, symbol_counts)


def merge_similar_states(model: HiddenModel, merge_count: int, rng: Generator) -> HiddenModel:
    """Merge `merge_count` disjoint pairs of states in each context, preferring similar ones."""
    layout, old_count = model.layout, model.state_count
    sources, targets = layout.block_contexts, layout.block_next_contexts
    block_counts = model.block_counts[:, :, :old_count].astype(np.float64)
    symbol_counts = model.symbol_counts[:, :old_count].astype(np.float64)
    # The squared Hellinger distance of two states' distributions, weighted by their counts
    row_roots = np.sqrt(model.row_counts).reshape(layout.context_count, -1, old_count)
    losses = row_roots.transpose(0, 2, 1) @ row_roots
    block_roots = np.sqrt(block_counts)
    np.subtract.at(losses, sources, block_roots @ block_roots.transpose(0, 2, 1))
    if layout.context_count == 1:
        group_roots = np.sqrt(model.group_counts[:, :old_count])
        losses += group_roots.T @ group_roots - np.sqrt(symbol_counts).T @ np.sqrt(symbol_counts)
    losses = (losses + 0.1) * (0.3 + rng.random(losses.shape))
    losses[:, *np.tril_indices(old_count)] = np.inf

    contexts = np.arange(layout.context_count)
    mapping = np.tile(np.eye(old_count), (layout.context_count, 1, 1))  # (context, new, old)
    is_kept = np.ones((layout.context_count, old_count), np.bool_)
    for _ in range(merge_count):
        kept, removed = np.divmod(losses.reshape(len(contexts), -1).argmin(axis=1), old_count)
        mapping[contexts, kept, removed], is_kept[contexts, removed] = 1, False
        for states in (kept, removed):
            losses[contexts, states] = losses[contexts, :, states] = np.inf
    mapping = mapping[is_kept].reshape(layout.context_count, -1, old_count)
    block_counts = mapping[sources] @ block_counts @ mapping[targets].transpose(0, 2, 1)
    return _build_model(layout, block_counts, symbol_counts @ mapping[0].T)


def _build_model(
    layout: Layout, block_counts: NDArray[np.number], symbol_counts: NDArray[np.number]
) -> HiddenModel:
    return HiddenModel(
        layout,
        np.ascontiguousarray(block_counts, np.float32),
        np.ascontiguousarray(symbol_counts, np.float32),
    )
