"""The table's estimates in a task where rewards are noisy and actions have no lasting effect.

There, values that look ahead only add noise, and trying every action in every state wastes
decisions. Each state's mean reward is instead shrunk toward that of all states, by empirical Bayes.
Independent learners that change each other's rewards then settle into roles, where optimism would
make them all switch at once.
"""

import msgspec
import numpy as np

from pyimos.core.arrays import Float64Array
from pyimos.core.jit import compile_kernel

COUNT, REWARD_SUM, SQUARE_SUM = range(3)  # the statistics of a state-action pair
MAX_PRIOR_COUNT = 20.0
MAX_EFFECT_RATIO = 4.0  # an F statistic for the effect of actions on the next state's value


class BanditPrior(msgspec.Struct):
    """What the other states imply for one state's rewards.

    Attributes
    ----------
    prior_count : float
        The number of a state's own rewards that the prior is worth.
    deviation : float
        The standard deviation of rewards within a state-action pair.
    counts, reward_sums : list of float
        Totals over the states, by action.
    """

    prior_count: float
    deviation: float
    counts: list[float]
    reward_sums: list[float]

    def add_reward(self, code: int, reward: float) -> None:
        self.counts[code] += 1
        self.reward_sums[code] += reward

    def compute_bounds(self, statistics: Float64Array, width: float) -> list[float]:
        """Return each action's mean reward plus `width` standard errors, in one state."""
        bounds = []
        for (count, reward_sum, _), total_count, total_sum in zip(
            statistics.tolist(), self.counts, self.reward_sums, strict=True
        ):
            weight = count + self.prior_count
            mean = (reward_sum + self.prior_count * total_sum / total_count) / weight
            bounds.append(mean + width * self.deviation * min(weight, total_count) ** -0.5)
        return bounds


def fit_bandit_prior(
    statistics: Float64Array, values: Float64Array, return_deviation: float
) -> BanditPrior | None:
    """Return the prior, or None unless the task is such a bandit and every action was tried.

    `values` and `return_deviation` come from value iteration on `statistics`.
    """
    totals = np.zeros((2, statistics.shape[1]))
    prior_count, deviation = _analyze_variance(statistics, values, return_deviation, totals)
    return BanditPrior(prior_count, deviation, *totals.tolist()) if prior_count else None


@compile_kernel
def _analyze_variance(
    statistics: Float64Array, values: Float64Array, return_deviation: float, totals: Float64Array
) -> tuple[float, float]:
    """Return the prior count, or 0 if there is no prior, and the rewards' deviation.

    Also fill `totals` with the COUNT and REWARD_SUM of each action.
    """
    state_count, action_count, _ = statistics.shape
    explained_sums, pair_counts = np.zeros(action_count), np.zeros(action_count)
    square_sum = future_effect = future_degrees = 0.0
    for state in range(state_count):
        visit_count = future_sum = future_square_sum = 0.0
        for code in range(action_count):
            count, reward_sum = statistics[state, code, COUNT], statistics[state, code, REWARD_SUM]
            if count > 0:
                totals[COUNT, code] += count
                totals[REWARD_SUM, code] += reward_sum
                square_sum += statistics[state, code, SQUARE_SUM]
                explained_sums[code] += reward_sum**2 / count
                pair_counts[code] += 1
                future_degrees += visit_count > 0
                future_value = values[state, code] - reward_sum / count
                visit_count += count
                future_sum += count * future_value
                future_square_sum += count * future_value**2
        if visit_count > 0:
            future_effect += future_square_sum * (1 - 1e-12) - future_sum**2 / visit_count
    counts, residual_sum = totals[COUNT], square_sum - explained_sums.sum()
    if not counts.all() or residual_sum <= 1e-9 * square_sum:
        return 0.0, 0.0
    variance = residual_sum / max(1.0, counts.sum() - pair_counts.sum())
    future_variance = max(0.0, return_deviation**2 - variance)
    if future_effect > MAX_EFFECT_RATIO * future_variance * future_degrees:
        return 0.0, 0.0
    state_effects = explained_sums - totals[REWARD_SUM] ** 2 / counts
    state_variance = ((state_effects - (pair_counts - 1) * variance) / counts).max()
    return variance / max(state_variance, variance / MAX_PRIOR_COUNT), np.sqrt(variance)
