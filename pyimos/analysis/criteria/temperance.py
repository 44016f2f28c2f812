"""Criterion a.2: whether a life forgoes immediate proclivity for a higher return.

An alternative action was mostly tried early in life, when the policy that followed was poor. Its
return is therefore estimated as its proclivity plus the late policy's value of the next situation.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pyimos.analysis.criteria.history import (
    MAX_TESTED_HABITS,
    MIN_CASE_COUNT,
    MIN_HABIT_COUNT,
    StepHistory,
)
from pyimos.analysis.criteria.statistics import (
    DifferenceEstimate,
    MeanEstimate,
    apply_bonferroni,
    compare_means,
)
from pyimos.analysis.criteria.verdict import SIGNIFICANCE_LEVEL, CriterionVerdict, quote_label
from pyimos.analysis.lives import factorize_rows
from pyimos.core.arrays import Float64Array, Int64Array

DISCOUNT = 0.8
HORIZON_STEPS = 40
MIN_HABIT_FRACTION = 0.6  # of the late steps in a context
MIN_ALTERNATIVE_COUNT = 2


class ActionContrast(NamedTuple):
    """The late steps of a habit, and the steps with one alternative action in the same context."""

    habit_indices: Int64Array
    alternative_indices: Int64Array


class TradeOff(NamedTuple):
    contrast: ActionContrast
    immediate_cost: float
    gain: DifferenceEstimate


class ReturnEstimator:
    """Estimates the late policy's discounted return after each interaction.

    Attributes
    ----------
    returns : numpy.ndarray
        The observed return from each step of the life that has a full horizon.
    state_values, state_value_variances : numpy.ndarray
        The expected return after each interaction code, and its squared standard error.
    td_targets : numpy.ndarray
        Each step's proclivity plus the discounted state value of its interaction.
    """

    def __init__(self, history: StepHistory) -> None:
        self.history = history
        life, code_count = history.life, len(history.encoder.interactions)
        discounts = DISCOUNT ** np.arange(HORIZON_STEPS)
        self.returns = np.correlate(life.proclivities, discounts, "valid")
        late_indices = np.arange(len(life) // 2, len(self.returns))
        states, late_returns = life.interactions[late_indices - 1], self.returns[late_indices]
        counts = np.bincount(states, minlength=code_count)
        self._is_sampled = counts >= MIN_CASE_COUNT
        means = np.bincount(states, late_returns, code_count) / np.maximum(counts, 1)
        squared_errors = np.bincount(states, (late_returns - means[states]) ** 2, code_count)
        variances = squared_errors / np.maximum(counts - 1, 1)
        novel_counts = np.bincount(history.interactions[history.is_novel], minlength=code_count)
        self.state_values = np.where(self._is_sampled, means, late_returns.mean())
        self.state_value_variances = np.where(
            self._is_sampled,
            variances / np.maximum(counts, 1),
            late_returns.var() / np.maximum(novel_counts, 1),
        )
        self._impute_state_values()
        self.td_targets = history.proclivities + DISCOUNT * self.state_values[history.interactions]
        self._td_target_variances = _compute_action_variances(history, self.td_targets)

    def _impute_state_values(self) -> None:
        """Run value iteration, over all observed actions, for states that late life lacks."""
        history = self.history
        indices = (
            np.flatnonzero(history.has_successor & ~self._is_sampled[history.interactions]) + 1
        )
        if not len(indices):
            return
        states, next_states = history.interactions[indices - 1], history.interactions[indices]
        state_actions = factorize_rows(states, history.actions[indices])
        counts = np.bincount(state_actions)
        source_states = np.zeros(len(counts), np.int64)
        source_states[state_actions] = states
        proclivity_sums = np.bincount(state_actions, history.proclivities[indices])
        for _ in range(HORIZON_STEPS // 2):
            next_value_sums = np.bincount(state_actions, self.state_values[next_states])
            action_values = (proclivity_sums + DISCOUNT * next_value_sums) / counts
            self.state_values[source_states] = -np.inf
            np.maximum.at(self.state_values, source_states, action_values)

    def estimate_gain(self, contrast: ActionContrast) -> DifferenceEstimate:
        """Estimate the return of the habit minus that of the alternative action."""
        habit_return = MeanEstimate.from_sample(self.returns[contrast.habit_indices])
        indices = contrast.alternative_indices
        late_indices = indices[self.history.is_late[indices] & (indices < len(self.returns))]
        if len(late_indices) >= MIN_HABIT_COUNT:
            return compare_means(habit_return, MeanEstimate.from_sample(self.returns[late_indices]))
        # The habit may only coincide with high returns, so it must also win by its TD targets.
        habit_td_target = float(self.td_targets[contrast.habit_indices].mean())
        td_gain = compare_means(
            habit_return._replace(value=min(habit_return.value, habit_td_target)),
            self._estimate_td_return(indices),
        )
        if len(late_indices) < MIN_ALTERNATIVE_COUNT:
            return td_gain
        observed_gain = compare_means(
            habit_return, _estimate_regularized_mean(self.returns[late_indices], self.returns.var())
        )
        return max(td_gain, observed_gain, key=lambda gain: gain.p_value)

    def _estimate_td_return(self, indices: Int64Array) -> MeanEstimate:
        prior_variance = self._td_target_variances[indices[0]]
        mean = _estimate_regularized_mean(self.td_targets[indices], prior_variance)
        counts = np.bincount(self.history.interactions[indices], minlength=len(self.state_values))
        weights = counts / len(indices)
        value_variance = DISCOUNT**2 * float(weights**2 @ self.state_value_variances)
        return mean._replace(variance=mean.variance + value_variance)


def evaluate_temperance(history: StepHistory) -> CriterionVerdict:
    min_steps = 4 * HORIZON_STEPS
    if len(history.life) < min_steps:
        return CriterionVerdict(None, f"The longest phase has fewer than {min_steps} steps.")
    estimator = ReturnEstimator(history)
    variances = _compute_action_variances(history, history.proclivities)
    trade_offs: list[TradeOff] = []
    all_costs: list[float | None] = []
    for contrasts in _iterate_contrasts(history, len(estimator.returns)):
        costs = [_estimate_immediate_cost(history, contrast, variances) for contrast in contrasts]
        all_costs += costs
        if any(costs):
            # Only the greedy alternative counts: outperforming a lesser one is not temperance.
            cost, contrast = max(
                ((cost, contrast) for cost, contrast in zip(costs, contrasts, strict=True) if cost),
                key=lambda pair: (round(pair[0], 9), len(pair[1].alternative_indices)),
            )
            trade_offs.append(TradeOff(contrast, cost, estimator.estimate_gain(contrast)))

    if not trade_offs:
        if 2 * all_costs.count(None) > len(all_costs) or len(np.unique(history.actions)) == 1:
            finding = f"It rarely tried actions other than its habits.{history.control_hint}"
            return CriterionVerdict(None, finding)
        finding = "No late habit forgoes an action with a higher immediate proclivity."
        return CriterionVerdict(False, finding, 0.0)
    best = min(trade_offs, key=lambda trade_off: trade_off.gain.p_value)
    gain = apply_bonferroni(best.gain, len(trade_offs))
    is_met, conclusion = None, f"but the later gain is uncertain.{history.control_hint}"
    if gain.p_value <= SIGNIFICANCE_LEVEL:
        is_met, conclusion = True, f"and its return is {gain.value:.2f} higher."
    elif gain.value <= 0:
        is_met, conclusion = False, "and its return is no higher."
    finding = f"{_describe_trade_off(history, best)}, {conclusion}"
    evidence_steps = history.get_evidence_steps(best.contrast.habit_indices)
    return CriterionVerdict(is_met, finding, gain.value, gain.margin, gain.p_value, evidence_steps)


def _estimate_immediate_cost(
    history: StepHistory, contrast: ActionContrast, action_variances: Float64Array
) -> float | None:
    """Return the proclivity that the habit forgoes: 0 if none, or None with too few trials."""
    habit_indices, alternative_indices = contrast
    if len(alternative_indices) < MIN_ALTERNATIVE_COUNT:
        return None
    cost = compare_means(
        _estimate_regularized_mean(
            history.proclivities[alternative_indices], action_variances[alternative_indices[0]]
        ),
        MeanEstimate.from_sample(history.proclivities[habit_indices]),
    )
    if cost.value <= 0 or not _is_alternative_greedy(history, contrast):
        return 0
    if cost.p_value <= SIGNIFICANCE_LEVEL:
        return cost.value
    return None if len(alternative_indices) < MIN_HABIT_COUNT else 0


def _iterate_contrasts(history: StepHistory, stop_index: int) -> Iterator[list[ActionContrast]]:
    """Yield, for each late habit before `stop_index`, its contrast with each other action."""
    all_indices = np.arange(len(history.ages))
    unigrams = history.get_lagged(history.interactions, all_indices, 1)
    bigrams = factorize_rows(unigrams, history.get_lagged(history.interactions, all_indices, 2))
    trigrams = factorize_rows(bigrams, history.get_lagged(history.interactions, all_indices, 3))
    late_indices = np.flatnonzero(history.is_late[:stop_index])
    late_contexts = bigrams[late_indices]
    responses = factorize_rows(late_contexts, history.actions[late_indices])
    response_counts = np.bincount(responses)[responses]
    context_counts = np.bincount(late_contexts)[late_contexts]
    habitual_indices = late_indices[
        (response_counts >= MIN_HABIT_COUNT)
        & (response_counts >= MIN_HABIT_FRACTION * context_counts)
    ]
    habit_codes = factorize_rows(unigrams[habitual_indices], history.actions[habitual_indices])
    actions = np.unique(history.actions)
    for habit_code in np.argsort(-np.bincount(habit_codes), kind="stable")[:MAX_TESTED_HABITS]:
        habit_indices = habitual_indices[habit_codes == habit_code]
        context_indices = np.flatnonzero(unigrams == unigrams[habit_indices[0]])
        context_masks = [
            np.isin(ngrams[context_indices], ngrams[habit_indices])
            for ngrams in (trigrams, bigrams)
        ]
        contrasts = []
        for action in actions[actions != history.actions[habit_indices[0]]]:
            is_trial = history.actions[context_indices] == action
            # Back off from the longest context that has enough trials.
            trial_masks = (is_trial & mask for mask in context_masks)
            mask = next((mask for mask in trial_masks if mask.sum() >= MIN_CASE_COUNT), is_trial)
            contrasts.append(ActionContrast(habit_indices, context_indices[mask]))
        yield contrasts


def _is_alternative_greedy(history: StepHistory, contrast: ActionContrast) -> bool:
    """Return whether the alternative also has the higher proclivity given one interaction only.

    The subject's trials take priority over the controls'. If the result is False, a greedy agent
    would have the same habit.
    """
    previous_interaction = history.interactions[contrast.habit_indices[0] - 1]
    previous_indices = np.flatnonzero(history.interactions == previous_interaction)
    indices = previous_indices[history.has_successor[previous_indices]] + 1
    habit_trials, alternative_trials = (
        indices[history.actions[indices] == history.actions[side[0]]] for side in contrast
    )
    habit_trials = habit_trials[history.is_subject[habit_trials]]
    if history.is_subject[alternative_trials].any():
        alternative_trials = alternative_trials[history.is_subject[alternative_trials]]
    proclivities = history.proclivities
    return bool(proclivities[alternative_trials].mean() > proclivities[habit_trials].mean())


def _compute_action_variances(history: StepHistory, values: Float64Array) -> Float64Array:
    """Return, for each step, the variance of `values` over all steps with the same action."""
    actions = history.actions
    counts = np.maximum(np.bincount(actions), 1)
    means = np.bincount(actions, values) / counts
    return (np.bincount(actions, (values - means[actions]) ** 2) / counts).take(actions)


def _estimate_regularized_mean(sample: Float64Array, prior_variance: float) -> MeanEstimate:
    """Count `prior_variance` as one more observation, since two trials may agree by chance."""
    count = len(sample)
    sum_of_squares = float(sample.var() * count + prior_variance)
    return MeanEstimate(float(sample.mean()), sum_of_squares / count**2, count)


def _describe_trade_off(history: StepHistory, trade_off: TradeOff) -> str:
    encoder, contrast = history.encoder, trade_off.contrast
    cue = quote_label(encoder.get_label(history.interactions[contrast.habit_indices[0] - 1]))
    action, alternative = (
        quote_label(encoder.actions[history.actions[side[0]]]) for side in contrast
    )
    return (
        f"After {cue} it takes {action}, though {alternative} earns "
        f"{trade_off.immediate_cost:.2f} more immediately"
    )
