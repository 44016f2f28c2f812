"""Criterion b.5: whether lives converge to different actions in the same contexts."""

from collections.abc import Sequence

import numpy as np

from pyimos.analysis.criteria.statistics import Z_CRITICAL
from pyimos.analysis.criteria.verdict import SIGNIFICANCE_LEVEL, CriterionVerdict
from pyimos.analysis.lives import EncodedLife, factorize_rows
from pyimos.core.arrays import Float64Array

MIN_LIVES = 6  # fewer have too few permutations to reach the 1% level
MAX_LIVES = 200
MIN_STEPS = 200
MAX_WINDOW_STEPS = 5000
CONTEXT_LENGTH = 2  # interactions
MAX_CONTEXTS = 500
MIN_CONTEXT_VISITS = 3
MIN_DISAGREEMENT = 0.05  # the smallest excess disagreement that counts as a different habit
PERMUTATION_COUNT = 1999


def evaluate_individuation(lives: Sequence[EncodedLife]) -> CriterionVerdict:
    """Test by permutation whether disagreement between `lives` exceeds that within each."""
    phases = [phase for life in lives if len(phase := life.select_longest_phase()) >= MIN_STEPS]
    if len(phases) < MIN_LIVES:
        return CriterionVerdict(
            None, f"It needs {MIN_LIVES} lives of {MIN_STEPS} steps with equal settings."
        )
    distances = _compute_disagreement_matrix(phases[:: -(-len(phases) // MAX_LIVES)])
    is_valid_pair = ~np.eye(len(distances), dtype=bool) & np.isfinite(distances)
    is_comparable = is_valid_pair.any(axis=1) & np.isfinite(distances.diagonal())
    if is_comparable.sum() < MIN_LIVES:
        return CriterionVerdict(None, "The lives share too few late situations to be compared.")
    distances = distances[is_comparable][:, is_comparable]
    is_valid_pair = is_valid_pair[is_comparable][:, is_comparable]
    life_count = len(distances)
    within, between = distances.diagonal(), float(distances[is_valid_pair].mean())
    value = between - float(within.mean())

    # Two lives without a common context are no evidence either way.
    imputed = np.where(np.isfinite(distances), distances, between)
    identities = np.tile(np.arange(life_count), (PERMUTATION_COUNT, 1))
    permutations = np.random.default_rng(0).permuted(identities, axis=1)
    null_distribution = imputed[np.arange(life_count), permutations].mean(axis=1)
    extreme_count = int((null_distribution <= within.mean() + 1e-12).sum())
    p_value = (1 + extreme_count) / (1 + PERMUTATION_COUNT)
    influences = imputed.mean(axis=0) + imputed.mean(axis=1) - within
    margin = Z_CRITICAL * float(influences.std(ddof=1)) / life_count**0.5
    finding = (
        f"In the same situation, two lives disagree on {between:.0%} of their late actions, "
        f"and a life with itself on {within.mean():.0%}."
    )
    is_met = p_value <= SIGNIFICANCE_LEVEL and value >= MIN_DISAGREEMENT
    return CriterionVerdict(is_met, finding, value, margin, p_value)


def _compute_disagreement_matrix(lives: Sequence[EncodedLife]) -> Float64Array:
    """Return the policy distance from each life's third quarter to each life's fourth.

    The distance is total variation, averaged over shared contexts, or NaN if there are none.
    """
    windows = []
    for windows_from_end in (2, 1):
        for life in lives:
            window_steps = min(len(life) // 4, MAX_WINDOW_STEPS)
            start = len(life) - windows_from_end * window_steps
            windows.append(life[start - CONTEXT_LENGTH : start + window_steps])
    window_indices = np.repeat(
        np.arange(len(windows)), [len(window) - CONTEXT_LENGTH for window in windows]
    )
    context_columns = (
        np.concatenate([window.interactions[i : i - CONTEXT_LENGTH] for window in windows])
        for i in range(CONTEXT_LENGTH)
    )
    contexts = factorize_rows(*context_columns)
    actions = np.concatenate([window.actions[CONTEXT_LENGTH:] for window in windows])
    frequent_contexts = np.argsort(-np.bincount(contexts), kind="stable")[:MAX_CONTEXTS]
    is_frequent = np.isin(contexts, frequent_contexts)
    window_indices, contexts = window_indices[is_frequent], factorize_rows(contexts[is_frequent])
    responses = factorize_rows(contexts, actions[is_frequent])
    context_by_response = np.zeros(responses.max() + 1, np.int64)
    context_by_response[responses] = contexts

    context_counts = np.zeros((len(windows), contexts.max() + 1))
    response_counts = np.zeros((len(windows), len(context_by_response)))
    np.add.at(context_counts, (window_indices, contexts), 1)
    np.add.at(response_counts, (window_indices, responses), 1)
    policies = response_counts / np.maximum(context_counts, 1)[:, context_by_response]
    context_weights = np.sqrt(context_counts) * (context_counts >= MIN_CONTEXT_VISITS)
    weights = context_weights[:, context_by_response]
    life_count = len(lives)
    weighted_distances = [
        (np.abs(policies[life_count:] - policies[row]) * weights[life_count:]) @ weights[row] / 2
        for row in range(life_count)
    ]
    totals = context_weights[:life_count] @ context_weights[life_count:].T
    distances: Float64Array = np.array(weighted_distances) / np.where(totals > 0, totals, np.nan)
    return distances
