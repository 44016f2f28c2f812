"""A stochastic local search for the hidden Markov model that predicts best."""

import math
from random import Random

import numpy as np

from pyimos.learners.planner.stochastic.challengers import Challenger, propose_challenger
from pyimos.learners.planner.stochastic.champions import CALL_OPERATIONS, Champions
from pyimos.learners.planner.stochastic.experience import Experience
from pyimos.learners.planner.stochastic.layout import Family

# The best family's share of the work, against 1 for each other family, falls as it stalls.
MAX_BEST_SHARE, MIN_BEST_SHARE, FAILURES_PER_SHARE = 5, 2, 3

# A challenger is first fitted to short batches, which converges in a fraction of the time.
BATCH_STEPS, BATCH_RETENTION = 120, 0.8
BATCH_STEPS_PER_STATE = 12  # if that is more
FINAL_BATCH_COUNT, FINAL_SHRINKAGE = 40, 0.05  # those that also prune the smallest counts
BATCH_OPERATIONS = 3000  # beside those per step and per parameter
MAX_UNIT_OPERATIONS = 10**7

# Then it is fitted to the whole history, with Nesterov's momentum.
MAX_ITERATIONS, MAX_MOMENTUM = 40, 0.9
MIN_GAIN_PER_STEP = 1e-4  # nats per iteration
# It is abandoned if, at its current rate, it would need more than both of these to win.
REFINEMENT_OPERATIONS, MIN_CATCH_UP_ITERATIONS = 8_000_000, 5
MIN_VICTORY_NATS = 6.0  # since each change of model costs a new plan


class ModelSearch(Champions):
    """Fits one challenger at a time, and lets it replace the champion of its family.

    Attributes
    ----------
    has_new_best : bool
        Whether the best model was replaced. The caller resets it.
    workloads : dict
        The operations spent on each family, divided by its share.
    """

    def __init__(self, experience: Experience) -> None:
        super().__init__(experience)
        self.challenger: Challenger | None = None
        self.has_new_best = False
        self.workloads = dict.fromkeys(Family, 0)

    def advance(self, random: Random) -> None:
        """Do one unit of work, which takes at most a few tens of milliseconds."""
        challenger, old_operation_count = self.challenger, self.operation_count
        family = min(self.workloads, key=self.workloads.__getitem__)
        if challenger is not None:
            family = challenger.model.layout.family
        # Dropping old steps invalidates a challenger's scores.
        if challenger is None or challenger.step_count > len(self.experience.history):
            self.challenger = propose_challenger(self, family, random)
        elif challenger.remaining_batches:
            self._fit_batches(challenger, random)
        elif not challenger.step_count:
            challenger.step_count = len(self.experience.history)
            challenger.champion_score, _ = self.refit_champion(challenger.model.layout.family)
        elif not self._refine_challenger(challenger):
            self.challenger = None
            self._judge_challenger(challenger)
        share = 1
        if family is self.best_family:
            share = max(MAX_BEST_SHARE - self.failure_count // FAILURES_PER_SHARE, MIN_BEST_SHARE)
        self.workloads[family] += (self.operation_count - old_operation_count) // share

    def _fit_batches(self, challenger: Challenger, random: Random) -> None:
        model, history = self.update_layout(challenger.model), self.experience.history
        # A batch should cost more than the normalization that follows it.
        step_count = min(
            max(
                BATCH_STEPS, 2 * len(model.layout.blocks), BATCH_STEPS_PER_STATE * model.state_count
            ),
            len(history),
        )
        max_batch_operations = 5 * model.blocks.size + step_count * model.width**2
        batch_count = min(
            challenger.remaining_batches,
            FINAL_BATCH_COUNT,
            1 + MAX_UNIT_OPERATIONS // max_batch_operations,
        )
        # Multiples of the golden ratio cover the history evenly.
        positions = (random.random() + 0.618034 * np.arange(batch_count)) % 1
        starts = (positions * (len(history) + step_count) - step_count).astype(np.int32)
        starts = starts.clip(0, len(history) - step_count)
        shrinkage = FINAL_SHRINKAGE * (challenger.remaining_batches <= FINAL_BATCH_COUNT)
        challenger.model, operation_count = model.fit_batches(
            history, starts, step_count, BATCH_RETENTION, shrinkage
        )
        challenger.remaining_batches -= batch_count
        self.operation_count += CALL_OPERATIONS + operation_count
        self.operation_count += batch_count * (BATCH_OPERATIONS + 4 * model.blocks.size)

    def _refine_challenger(self, challenger: Challenger) -> bool:
        """Run one iteration on the whole history, and return whether another is worthwhile."""
        history = self.experience.history[: challenger.step_count]
        model, filtering = self.reestimate_model(challenger.model, history)
        score, previous = filtering.log_likelihood - model.penalty, challenger.last_estimate
        gain = math.inf if previous is None else score - challenger.score
        challenger.iteration_count = count = challenger.iteration_count + 1
        may_stop = count >= challenger.min_iteration_count
        if may_stop and previous is not None and gain < 0:
            challenger.model = previous
            return False
        challenger.model = challenger.last_estimate = model
        challenger.score = score
        affordable_count = REFINEMENT_OPERATIONS / (CALL_OPERATIONS + filtering.operation_count)
        deficit = challenger.champion_score + MIN_VICTORY_NATS - score
        catch_up_gain = deficit / max(affordable_count - count, MIN_CATCH_UP_ITERATIONS)
        is_slow = gain < max(MIN_GAIN_PER_STEP * len(history), catch_up_gain)
        if (may_stop and is_slow) or count >= MAX_ITERATIONS:
            return False
        if previous is not None:
            momentum = min((count - 1) / (count + 1), MAX_MOMENTUM) if may_stop else MAX_MOMENTUM
            challenger.model = model.extrapolate(self.update_layout(previous), momentum)
            self.operation_count += CALL_OPERATIONS // 2 + 10 * model.blocks.size
        return True

    def _judge_challenger(self, challenger: Challenger) -> None:
        family, best_score = challenger.model.layout.family, challenger.champion_score
        if family is not self.best_family:
            best_model = self.get_champion(self.best_family)
            filtering = self.filter_history(
                best_model, self.experience.history[: challenger.step_count]
            )
            best_score = filtering.log_likelihood - best_model.penalty
        score = challenger.champion_score
        if challenger.score > score + MIN_VICTORY_NATS:
            self.champions[family], score = challenger.model, challenger.score
        self.failure_count += 1
        if score > best_score + MIN_VICTORY_NATS:
            self.best_family, self.has_new_best, self.failure_count = family, True, 0
