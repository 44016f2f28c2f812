"""Point-based value iteration on a hidden Markov model.

The value of a belief is its largest inner product with an alpha vector. There is one such vector
for each *point*: a belief that occurred in the history. Rewards are in standard deviations.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from pyimos.core.arrays import Float32Array, Float64Array, Int32Array
from pyimos.learners.planner.stochastic.hidden_model import HiddenModel
from pyimos.learners.planner.stochastic.layout import EDGE_INTERACTION
from pyimos.learners.planner.stochastic.value_kernels import (
    OBSERVABLE_SWEEPS,
    back_up_points,
    find_best_action,
    select_best_vectors,
    select_distant_points,
    solve_observable_model,
)

# Both exploration bonuses are divided by the root of a count. The planned one draws the agent from
# afar, but lasts until the next plan, so it must stay small. The local one falls at every trial.
PLANNED_BONUS, PLANNED_BONUS_PSEUDOCOUNT = 0.2, 5
LOCAL_BONUS = 0.5
MIN_BONUS_VISITS = 20  # of a state, for half of its planned bonus
CANDIDATE_COUNT = 400
MIN_POINTS, POINTS_PER_STATE, MAX_POINTS = 24, 2, 160  # in addition to one per context
COLD_SWEEPS, WARM_SWEEPS = 25, 8


@dataclass
class BeliefPolicy:
    """The alpha vectors of `model`. Arrays over states are padded as the model's are.

    Attributes
    ----------
    points, values : ndarray
        Shape (point, state), sorted by context: the beliefs and their alpha vectors.
    point_starts : ndarray
        The first point of each context, which is its uniform belief, and the end.
    q_values : ndarray
        Shape (point, action, state): the alpha vector of each first action.
    rewards : ndarray
        Shape (row, state): the expected reward, with the planned bonus.
    remaining_sweeps : int
        The sweeps before the policy is ready.
    """

    model: HiddenModel
    points: Float32Array
    point_starts: Int32Array
    values: Float32Array
    q_values: Float32Array
    rewards: Float32Array
    remaining_sweeps: int

    def run_sweep(self) -> int:
        """Back up every point once, and return an estimate of the number of operations."""
        model = self.model
        self.remaining_sweeps -= 1
        return back_up_points(
            model.blocks,
            model.symbols,
            model.layout.edges,
            model.layout.row_starts,
            self.rewards,
            model.unseen_probabilities,
            self.points,
            self.point_starts,
            self.values,
            self.q_values,
        )

    def choose_action(
        self, context: int, belief: Float32Array, trial_counts: Float64Array | None = None
    ) -> int:
        """Return the best action, with the local bonus for `trial_counts` if they are given."""
        bonus = 0.0 if trial_counts is None else LOCAL_BONUS
        counts = self.model.row_counts if trial_counts is None else trial_counts
        return find_best_action(self.q_values, self.point_starts, context, belief, counts, bonus)


def start_policy(
    model: HiddenModel,
    contexts: Int32Array,
    beliefs: Float32Array,
    rewards: Float64Array,
    previous: BeliefPolicy | None,
    rng: Generator,
) -> tuple[BeliefPolicy, int]:
    """Return an unsolved policy for the interactions' `rewards`, and the number of operations.

    Its points are sampled from `contexts` and `beliefs`. Its values start from those of `previous`
    if that has the same states, and otherwise from the values of observable states (QMDP).
    An interaction that the model has never seen is planned as a self-loop with the mean reward.
    """
    layout = model.layout
    row_rewards = model.compute_expectations(rewards[layout.edges[:, EDGE_INTERACTION]])
    # No action reaches a spare state, so a bonus there would never be used up.
    visit_counts = model.state_counts.repeat(layout.action_count, axis=0)
    bonuses = PLANNED_BONUS * visit_counts / (visit_counts + MIN_BONUS_VISITS)
    bonuses /= np.sqrt(model.row_counts + PLANNED_BONUS_PSEUDOCOUNT)
    row_rewards[:, : model.state_count] += bonuses

    points, point_contexts = _sample_points(model, contexts, beliefs, rng)
    point_starts = point_contexts.searchsorted(np.arange(layout.context_count + 1)).astype(np.int32)
    operation_count = 500_000 + model.width * (20 * len(layout.edges) + 100 * len(points))
    if previous is not None and previous.model.state_counts.shape == model.state_counts.shape:
        vectors, vector_starts, sweep_count = previous.values, previous.point_starts, WARM_SWEEPS
    else:
        vectors = solve_observable_model(
            model.blocks,
            model.symbols,
            layout.edges,
            row_rewards,
            model.unseen_probabilities,
            layout.action_count,
        )
        vector_starts = np.arange(0, layout.row_count + 1, layout.action_count, dtype=np.int32)
        sweep_count = COLD_SWEEPS
        operation_count += OBSERVABLE_SWEEPS * (model.blocks.size // 2 + 10 * len(layout.edges))
    values = select_best_vectors(points, point_contexts, vectors, vector_starts)
    q_values = np.zeros((len(points), layout.action_count, model.width), np.float32)
    policy = BeliefPolicy(model, points, point_starts, values, q_values, row_rewards, sweep_count)
    return policy, operation_count


def _sample_points(
    model: HiddenModel, contexts: Int32Array, beliefs: Float32Array, rng: Generator
) -> tuple[Float32Array, Int32Array]:
    """Return diverse beliefs and their contexts, sorted by context."""
    context_count = model.layout.context_count
    steps = (len(beliefs) * rng.random(CANDIDATE_COUNT)).astype(np.intp)
    uniform_beliefs = np.tile(model.make_uniform_belief(), (context_count, 1))
    candidates = np.vstack([uniform_beliefs, beliefs[steps]])
    candidates /= candidates.sum(axis=1, keepdims=True)
    contexts = np.concatenate([np.arange(context_count, dtype=np.int32), contexts[steps]])
    count = min(MIN_POINTS + POINTS_PER_STATE * model.state_counts.size, MAX_POINTS)
    indices = select_distant_points(candidates, contexts, context_count, context_count + count)
    indices = indices[contexts[indices].argsort(kind="stable")]
    return candidates[indices], contexts[indices]
