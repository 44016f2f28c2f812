"""Guesses of the hidden state after each step of the history, as small non-negative integers."""

import math

import numpy as np
from numpy.random import Generator

from pyimos.core.arrays import Float64Array, Int32Array, Int64Array
from pyimos.core.jit import compile_kernel
from pyimos.learners.planner.stochastic.hidden_model import Filtering, HiddenModel
from pyimos.learners.planner.stochastic.layout import EDGE_INTERACTION, NEXT_CONTEXT, ROW, Layout

MAX_SUFFIX_COUNT = 256
PAIR_NATS = 2.5  # the cost of each pair of a label and a next interaction
MAX_CUES, MIN_CUE_NATS = 6, 5.0
MIN_PAIR_FRACTION = 0.005  # of the steps
SEQUENCE_TRIALS = 12  # mispredicted steps to examine
MAX_SEQUENCE_LENGTH = 14
SEQUENCE_STEP_NATS = 6.0  # what each step of a sequence must gain, since it adds a state


def label_suffixes(layout: Layout, history: Int32Array, max_length: int) -> Int64Array:
    """Return a label for each sequence of the last few interactions.

    The length is the one that best predicts the next interaction, with a cost for each pair of a
    sequence and an interaction. This finds a memory whose parts predict nothing on their own.
    """
    actions, interactions = _list_steps(layout, history)
    labels = best_labels = interactions
    base = interactions.max() + 1
    best_score = -math.inf
    for length in range(1, max_length + 1):
        score = _score_labels(labels, actions, interactions)
        if score > best_score:
            best_score, best_labels = score, labels
        labels = renumber_labels(labels * base + np.roll(interactions, length))
        if labels.max() > MAX_SUFFIX_COUNT:
            break
    return best_labels


def label_next_outcomes(layout: Layout, history: Int32Array, outcomes: Int32Array) -> Int64Array:
    """Return a label for the outcome of each next step, since a reward often reveals the state.

    An action that has only one outcome reveals nothing, so the step before it gets the commonest
    label of its interaction.
    """
    actions, interactions = _list_steps(layout, history)
    labels = np.roll(renumber_labels(outcomes), -1)
    has_outcome = np.zeros((layout.action_count, labels.max() + 1), np.bool_)
    has_outcome[np.roll(actions, -1), labels] = True
    is_revealed = np.roll(has_outcome.sum(axis=1)[actions] > 1, -1)
    counts = np.zeros((interactions.max() + 1, labels.max() + 1))
    np.add.at(counts, (interactions, labels), is_revealed)
    return renumber_labels(np.where(is_revealed, labels, counts.argmax(axis=1)[interactions]))


def label_states(model: HiddenModel, history: Int32Array, filtering: Filtering) -> Int64Array:
    """Return a label for the most probable state after each step."""
    contexts = model.layout.transition_edges[history, NEXT_CONTEXT]
    labels: Int64Array = contexts * model.state_count + filtering.beliefs[1:].argmax(axis=1)
    return labels


def combine_labels(labels: Int64Array, other_labels: Int64Array) -> Int64Array:
    """Return a label for each pair. A rare pair gets the commonest one with its first label."""
    base = other_labels.max() + 1
    pairs = labels * base + other_labels
    counts = np.bincount(pairs, minlength=(labels.max() + 1) * base)
    fallbacks = labels * base + counts.reshape(-1, base).argmax(axis=1)[labels]
    is_frequent = counts[pairs] >= MIN_PAIR_FRACTION * len(pairs)
    return renumber_labels(np.where(is_frequent, pairs, fallbacks))


def label_predictive_sequence(
    layout: Layout, history: Int32Array, filtering: Filtering, labels: Int64Array, rng: Generator
) -> Int64Array | None:
    """Give new labels to each step of a sequence that predicts what the model did not.

    Return None if no such sequence is found. This adds a chain of states, as counting needs.
    """
    actions, interactions = _list_steps(layout, history)
    cumulative_errors = (1 - filtering.probabilities.astype(np.float64)).clip(0).cumsum()
    steps = cumulative_errors[:-1].searchsorted(rng.random(SEQUENCE_TRIALS) * cumulative_errors[-1])
    lengths = np.empty(len(history), np.int32)
    _, length, step = max(
        (*_score_sequences(interactions, actions, labels, step, lengths), step)
        for step in steps.tolist()
    )
    if not length:
        return None
    _score_sequences(interactions, actions, labels, step, lengths)
    ends, labels = np.flatnonzero(lengths >= length), labels + length
    for lag in range(length, 0, -1):
        labels[ends - lag] = lag - 1
    return labels


def label_last_cues(
    layout: Layout,
    history: Int32Array,
    outcomes: Int32Array,
    filtering: Filtering,
    labels: Int64Array,
) -> Int64Array | None:
    """Combine `labels` with the last cue at each step. Return None if no cue improves on them.

    Information arrives with a surprise, so the cues are chosen among the most surprising outcomes.
    Baum-Welch alone seldom learns to carry one through many states.
    """
    actions, interactions = _list_steps(layout, history)
    step_outcomes, steps = renumber_labels(outcomes), np.arange(len(history))
    errors = np.bincount(step_outcomes, (1 - filtering.probabilities) ** 2)
    cues = np.argsort(-errors / np.sqrt(np.bincount(step_outcomes)), kind="stable")[:MAX_CUES]
    values = np.zeros(len(errors), np.int64)  # by outcome; 0 unless it is a cue
    values[cues] = np.arange(1, len(cues) + 1)

    def recall_cues(values: Int64Array) -> Int64Array:
        step_values = values[step_outcomes]
        memory: Int64Array = step_values[np.maximum.accumulate(steps * (step_values > 0))]
        return memory

    def score_cues(values: Int64Array) -> float:
        return _score_labels(labels * (MAX_CUES + 1) + recall_cues(values), actions, interactions)

    for value in range(len(cues), 0, -1):
        # The cue is kept, dropped, or equated with a more surprising one.
        candidates = [np.where(values == value, other, values) for other in range(value + 1)]
        values = max(candidates, key=score_cues)
    if score_cues(values) < _score_labels(labels, actions, interactions) + MIN_CUE_NATS:
        return None
    return combine_labels(labels, recall_cues(values))


def _list_steps(layout: Layout, history: Int32Array) -> tuple[Int32Array, Int64Array]:
    """Return each step's action, and a small number for its interaction."""
    edges = layout.transition_edges[history]
    return edges[:, ROW] % layout.action_count, renumber_labels(edges[:, EDGE_INTERACTION])


def _score_labels(labels: Int64Array, actions: Int32Array, interactions: Int64Array) -> float:
    """Return how well each label and the next action predict the next interaction, in nats."""
    pair_counts = np.bincount(labels[:-1] * (interactions.max() + 1) + interactions[1:])
    row_counts = np.bincount(labels[:-1] * (actions.max() + 1) + actions[1:])
    log_likelihood = _sum_entropy_terms(pair_counts) - _sum_entropy_terms(row_counts)
    return log_likelihood - PAIR_NATS * int(np.count_nonzero(pair_counts))


def renumber_labels(labels: Int32Array | Int64Array) -> Int64Array:
    """Return consecutive labels from 0, in the same order."""
    numbers: Int64Array = (np.bincount(labels) > 0).cumsum()[labels] - 1
    return numbers


def _sum_entropy_terms(counts: Int64Array) -> float:
    counts = counts[counts > 1]
    return float((counts * np.log(counts)).sum())


@compile_kernel
def _score_sequences(
    interactions: Int64Array,
    actions: Int32Array,
    labels: Int64Array,
    step: int,
    lengths: Int32Array,
) -> tuple[float, int]:
    """Return the gain and length of the best sequence before `step` for predicting that step.

    The gain is the log-likelihood ratio of treating its occurrences apart from the other steps
    with the same label and action. `lengths` receives the length that matches before each step.
    """
    counts = np.zeros((MAX_SEQUENCE_LENGTH + 1, interactions.max() + 1))  # by length
    for other in range(len(interactions)):
        length, max_length = 0, min(step, other, MAX_SEQUENCE_LENGTH)
        while (
            length < max_length
            and interactions[other - length - 1] == interactions[step - length - 1]
        ):
            length += 1
        lengths[other] = length
        if max_length and labels[other - 1] == labels[step - 1] and actions[other] == actions[step]:
            counts[length, interactions[other]] += 1
    other_counts = counts.sum(axis=0)
    sequence_counts, baseline = np.zeros_like(other_counts), _compute_log_evidence(other_counts)
    best_gain, best_length = 0.0, 0
    for length in range(MAX_SEQUENCE_LENGTH, 0, -1):
        sequence_counts += counts[length]
        other_counts -= counts[length]
        gain = _compute_log_evidence(sequence_counts) + _compute_log_evidence(other_counts)
        gain -= baseline + SEQUENCE_STEP_NATS * length
        if gain > best_gain:
            best_gain, best_length = gain, length
    return best_gain, best_length


@compile_kernel
def _compute_log_evidence(counts: Float64Array) -> float:
    """Return the log-likelihood of `counts` under their own frequencies, less 1 per frequency."""
    total = evidence = 0.0
    for count in counts:
        if count:
            total, evidence = total + count, evidence + count * math.log(count) - 1
    return evidence - total * math.log(max(total, 1))
