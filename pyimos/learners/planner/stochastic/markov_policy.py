"""Optimistic value iteration on the model whose state is the last outcome.

It reads the counts as they are at each step, and its cost per step is bounded, so it also serves
worlds with thousands of outcomes. The bonuses that enter a state's value draw the agent to that
state from afar. The local ones only decide among the actions of a state that it visits anyway.
"""

import math
from random import Random
from typing import Annotated

import msgspec
import numpy as np

from pyimos.core.arrays import Float64Array, Int32Array
from pyimos.core.jit import compile_kernel
from pyimos.core.random_streams import choose_uniformly
from pyimos.learners.planner.state_merging import NONE
from pyimos.learners.planner.stochastic.experience import (
    ACTION,
    INTERACTION,
    PREVIOUS,
    SOURCE,
    TARGET,
    Experience,
    ensure_capacity,
)

DISCOUNT = 0.98
BACKUPS_PER_STEP = 1500  # transitions and actions visited
STATISTICS_INTERVAL_STEPS = 100
# In standard deviations of the reward
UNTRIED_BONUS = 1.0
LOCAL_UNTRIED_BONUS = 0.5  # times the root of the state's count, since a rare state matters little
COUNT_BONUS = 0.3  # divided by the action's count
# In standard errors of the action's value
ERROR_BONUS, LOCAL_ERROR_BONUS = 0.5, 0.5


class RewardStatistics(msgspec.Struct):
    mean: float = 0.0  # of the proclivities so far
    sd: Annotated[float, msgspec.Meta(gt=0)] = 1.0
    mean_value: float = 0.0  # of the recent outcomes


class MarkovPolicy:
    """The value of each outcome, and the statistics that stand in for untried actions.

    Attributes
    ----------
    values : ndarray
        By outcome, with spare capacity. An outcome that was never acted on has NaN.
    cursor : int
        The last outcome of the background sweep.
    action_rewards : ndarray
        The mean proclivity of each action's distinct transitions.
    """

    def __init__(self, experience: Experience) -> None:
        self._experience = experience
        self.values = np.zeros(0)
        self.cursor = 0
        self.statistics = RewardStatistics()
        self.action_rewards = np.zeros(len(experience.alphabet.actions))

    def update_statistics(self) -> None:
        experience, alphabet = self._experience, self._experience.alphabet
        if not experience.transition_count:
            return
        transitions = experience.transitions[: experience.transition_count]
        weights = experience.counts[: len(transitions)]
        rewards = alphabet.proclivities[transitions[:, INTERACTION]]
        self.statistics.mean = float((weights * rewards).sum() / weights.sum())
        scale = alphabet.proclivity_range or 1.0
        variance = (weights * ((rewards - self.statistics.mean) / scale) ** 2).sum() / weights.sum()
        self.statistics.sd = scale * math.sqrt(variance) or scale
        actions, action_count = transitions[:, ACTION], len(self.action_rewards)
        totals = np.bincount(actions, rewards, action_count) + self.statistics.mean
        self.action_rewards = totals / (np.bincount(actions, minlength=action_count) + 1)
        self._reserve_values()
        values = self.values[transitions[experience.history[-1000:], TARGET]]
        if len(values := values[~np.isnan(values)]):
            self.statistics.mean_value = float(values.mean())

    def choose_action(self, random: Random) -> int:
        experience = self._experience
        self._reserve_values()
        q_values = np.empty(len(self.action_rewards))
        self.cursor = _back_up_outcomes(
            experience.transitions,
            experience.counts,
            experience.last_transitions,
            experience.row_counts,
            experience.alphabet.proclivities,
            self.action_rewards,
            self.statistics.sd,
            self.statistics.mean_value,
            self.values,
            self.cursor,
            experience.outcome,
            experience.outcome_count,
            min(BACKUPS_PER_STEP, 2 * experience.transition_count),
            q_values,
        )
        values = q_values.tolist()
        max_value = max(values)
        return choose_uniformly(
            random, [action for action, value in enumerate(values) if not value < max_value]
        )

    def list_greedy_actions(self) -> list[int]:
        """Return each outcome's best tried action, without any bonus."""
        experience = self._experience
        transitions = experience.transitions[: experience.transition_count]
        values = ensure_capacity(self.values, experience.outcome_count, np.nan)
        returns = experience.alphabet.proclivities[transitions[:, INTERACTION]]
        returns += DISCOUNT * np.nan_to_num(
            values[transitions[:, TARGET]], nan=self.statistics.mean_value
        )
        totals, counts = np.zeros_like(experience.row_counts), experience.row_counts
        rows = transitions[:, SOURCE], transitions[:, ACTION]
        np.add.at(totals, rows, returns * experience.counts[: len(transitions)])
        q_values = np.divide(totals, counts, out=np.full_like(totals, -np.inf), where=counts > 0)
        actions: list[int] = q_values.argmax(axis=1).tolist()
        return actions

    def _reserve_values(self) -> None:
        self.values = ensure_capacity(self.values, self._experience.outcome_count, np.nan)


@compile_kernel
def _back_up_outcomes(
    transitions: Int32Array,
    counts: Float64Array,
    last_transitions: Int32Array,
    row_counts: Float64Array,
    rewards: Float64Array,
    action_rewards: Float64Array,
    reward_sd: float,
    mean_value: float,
    values: Float64Array,
    cursor: int,
    current_outcome: int,
    outcome_count: int,
    budget: int,
    q_values: Float64Array,
) -> int:
    """Continue the sweep from `cursor` for `budget` visits, and return the new cursor.

    Then back up `current_outcome`, and leave its Q-values with the local bonuses in `q_values`.
    """
    while True:
        is_current = budget <= 0
        if not is_current:
            cursor, budget = cursor + 1 if cursor + 1 < outcome_count else 0, budget - 1
            if np.isnan(values[cursor]):
                continue
        outcome = current_outcome if is_current else cursor
        best_value, visit_count, pooled_squares = -np.inf, 0.0, 0.0
        for action in range(len(q_values)):
            count, index = row_counts[outcome, action], last_transitions[outcome, action]
            total = squares = 0.0
            while index != NONE:
                value = values[transitions[index, TARGET]]
                # Centering avoids cancellation in the variance.
                value = 0 if np.isnan(value) else value - mean_value
                value = rewards[transitions[index, INTERACTION]] + DISCOUNT * value
                total += counts[index] * value
                squares += counts[index] * value * value
                index, budget = transitions[index, PREVIOUS], budget - 1
            if count:
                squares = max(squares - total * total / count, 0.0)
                value = (total + COUNT_BONUS * reward_sd + ERROR_BONUS * math.sqrt(squares)) / count
                visit_count, pooled_squares = visit_count + count, pooled_squares + squares
            else:
                value = action_rewards[action] + UNTRIED_BONUS * reward_sd
            q_values[action], best_value, budget = value, max(best_value, value), budget - 1
        values[outcome] = best_value + DISCOUNT * mean_value
        if is_current:
            break
    # The variance is pooled over the actions, since a few unlucky trials can have none.
    confidence_variance = pooled_squares / (visit_count + 1) * math.log(visit_count + 1)
    for action in range(len(q_values)):
        count = row_counts[current_outcome, action]
        if count:
            q_values[action] += LOCAL_ERROR_BONUS * math.sqrt(confidence_variance / count)
        else:
            q_values[action] += LOCAL_UNTRIED_BONUS * reward_sd * math.sqrt(visit_count)
    return cursor
