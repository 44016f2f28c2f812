"""Estimating the output noise and the likelihood model, and CUSUM change detection.

`noise` is the probability that an observed outcome differs from the machine's output.
"""

import math

import numpy as np

from pyimos.core.arrays import BoolArray, Float64Array, Int32Array
from pyimos.learners.planner.relations import RelationSet
from pyimos.learners.planner.state_merging import LikelihoodModel

INITIAL_NOISE = 0.05
MAX_NOISE = 0.1
# Rare outcomes occur in runs, so a match is weaker evidence than its surprisal suggests.
MAX_SURPRISAL_NATS = 3.0


def fit_likelihood_model(
    interaction_counts: Float64Array, interaction_actions: Int32Array, noise: float
) -> LikelihoodModel:
    action_counts = np.bincount(interaction_actions, interaction_counts)
    probabilities = (interaction_counts + 0.5) / (action_counts[interaction_actions] + 1)
    surprisal = np.minimum(-np.log(probabilities), MAX_SURPRISAL_NATS)
    return LikelihoodModel(surprisal, compute_mismatch_log_odds(noise))


def compute_mismatch_log_odds(noise: float) -> float:
    return math.log((1 - noise) / noise)


def estimate_noise_from_repeats(history: Int32Array, interaction_actions: Int32Array) -> float:
    """Estimate the noise from actions that were taken twice in succession."""
    actions = interaction_actions[history]
    is_repeat = actions[1:] == actions[:-1]
    return _estimate_noise(actions[1:], is_repeat, history[1:] != history[:-1], INITIAL_NOISE)


def estimate_noise_from_states(
    history: Int32Array, states: Int32Array, relations: RelationSet, prior_noise: float
) -> float:
    """Estimate the noise from actions that were taken more than once in the same state."""
    actions = relations.interaction_actions[history]
    order = np.lexsort((actions, states))
    history, states, actions = history[order], states[order], actions[order]
    is_repeat = (actions[1:] == actions[:-1]) & (states[1:] == states[:-1])
    # A merge that depends on an outcome selects matching outcomes, which would bias the estimate.
    is_repeat &= ~relations.self_loops.conditional_actions[actions[1:]]
    prior_noise = max(prior_noise, INITIAL_NOISE / 10)
    return _estimate_noise(actions[1:], is_repeat, history[1:] != history[:-1], prior_noise)


def _estimate_noise(
    actions: Int32Array, is_repeat: BoolArray, is_mismatch: BoolArray, prior_noise: float
) -> float:
    """Return half the mismatch rate of repeated actions, up to MAX_NOISE.

    In an unchanged state an action repeats its outcome, unless either observation is noisy.
    So the action with the lowest rate measures the noise, pooled with those whose rate is not
    significantly higher.
    """
    repeat_counts = np.bincount(actions, is_repeat)
    mismatch_counts = np.bincount(actions, is_repeat & is_mismatch)
    pooled_mismatches, pooled_repeats = 1.0, 1 / (2 * prior_noise)
    mismatch_rates = (mismatch_counts + 1) / (repeat_counts + 2)
    for rank, action in enumerate(np.argsort(mismatch_rates, kind="stable")):
        total_mismatches = pooled_mismatches + mismatch_counts[action]
        total_repeats = pooled_repeats + repeat_counts[action]
        expected_count = total_mismatches / total_repeats * repeat_counts[action]
        standard_deviation = math.sqrt(expected_count * pooled_repeats / total_repeats)
        if rank == 0 or mismatch_counts[action] <= expected_count + 3.5 * standard_deviation:
            pooled_mismatches, pooled_repeats = total_mismatches, total_repeats
    return min(float(pooled_mismatches / pooled_repeats / 2), MAX_NOISE)


def update_cusum(
    statistic: float, is_mismatch: bool, likelihood: LikelihoodModel, interaction: int
) -> float:
    """Return the CUSUM `statistic`, in nats, after one observation.

    A mismatch adds `likelihood.mismatch_log_odds - 1`. A match subtracts the surprisal of
    `interaction`, down to 0.
    """
    if is_mismatch:
        return statistic + likelihood.mismatch_log_odds - 1
    return statistic and max(0.0, statistic - float(likelihood.surprisal[interaction]))
