"""Executing the optimal policy of a Mealy machine, while monitoring the machine's validity."""

import math
from random import Random
from typing import Annotated

import msgspec
import numpy as np

from pyimos.core.arrays import Int32Array
from pyimos.learners.planner.alphabet import Alphabet
from pyimos.learners.planner.hypothesis import Prior
from pyimos.learners.planner.likelihood import (
    MAX_NOISE,
    compute_mismatch_log_odds,
    fit_likelihood_model,
    update_cusum,
)
from pyimos.learners.planner.mealy_machine import solve_average_reward
from pyimos.learners.planner.relations import RelationSet
from pyimos.learners.planner.shortest_paths import (
    find_action_toward_unconfirmed,
    make_search_buffer,
)
from pyimos.learners.planner.state_merging import (
    NEXT_STATE,
    NONE,
    OUTPUT,
    REJECTION_THRESHOLD_NATS,
    VOTE_MARGIN,
    add_votes,
)
from pyimos.learners.planner.validation import Count

VALIDATION_STEPS = 200  # policy steps after the first transition tour, before acceptance
PROBE_THRESHOLD_NATS = 4.5  # the CUSUM statistic above which a mismatch queues the sensing actions
NOISE_TIME_CONSTANT_STEPS = 400  # of the moving average of mismatches
MIN_MISMATCH_RATE = 2e-4  # to which one mismatch decays in about 1,000 steps
MAX_VOTE_MARGIN = 5  # so that a permanently changed output soon wins the vote
# The optimal cycle may sense little, so fractions of the gain are spent on change detection.
# Exploratory actions find removed walls, and blocked-move checks of every move find new walls.
EXPLORATION_BUDGET_FRACTION, CHECK_BUDGET_FRACTION = 0.008, 0.003
MIN_CHECK_INTERVAL_STEPS = 1000
TOUR_INTERVAL_STEPS_PER_STATE = 3000

_Rate = Annotated[float, msgspec.Meta(ge=0, le=1)]


class ExecutorState(msgspec.Struct):
    """The variables of a `PolicyExecutor` that are stored."""

    machine_state: int = msgspec.field(name="state")
    is_touring: bool = msgspec.field(default=True, name="touring")
    policy_steps: int = msgspec.field(default=0, name="steps")  # since the last transition tour
    step_count: Count = msgspec.field(default=0, name="age")
    cusum: float = msgspec.field(default=0.0, name="doubt")
    mismatch_rate: _Rate = msgspec.field(default=0.0, name="misses")  # a moving average
    exploration_budget: float = msgspec.field(default=0.0, name="allowance")
    check_budget: float = msgspec.field(default=0.0, name="fund")
    action_queue: list[int] = msgspec.field(default_factory=list, name="queue")


class PolicyExecutor:
    """Runs a transition tour, and then the optimal policy until a CUSUM test rejects the machine.

    A machine with untried edges gets neither tours nor exploratory actions.
    """

    def __init__(
        self, alphabet: Alphabet, prior: Prior, edges: Int32Array, state: ExecutorState
    ) -> None:
        self._alphabet, self._prior = alphabet, prior
        self.edges, self.state = edges, state
        is_observed = prior.pad_counts(len(alphabet.interaction_keys)) > 0
        relations = RelationSet(prior.relations, alphabet.interaction_actions, is_observed)
        self._sensing_actions = relations.sensing_actions
        is_move = edges[:, :, NEXT_STATE] != np.arange(len(edges))[:, None]
        self._is_blockable = is_move & relations.self_loops.conditional_actions
        self.visit_counts = edges[:, :, VOTE_MARGIN].astype(np.int64)
        self._search_buffer = make_search_buffer(len(edges))
        self._action_penalties = np.full(edges.shape[1], 2.0)
        self._action_penalties[self._sensing_actions] = 0
        self.is_complete = bool((edges[:, :, NEXT_STATE] != NONE).all())
        self.update_policy()

    @property
    def is_rejected(self) -> bool:
        return self.state.cusum > REJECTION_THRESHOLD_NATS or self.state.machine_state == NONE

    @property
    def is_touring(self) -> bool:
        return self.is_complete and self.state.is_touring

    @property
    def has_recent_mismatch(self) -> bool:
        return self.state.mismatch_rate > MIN_MISMATCH_RATE

    @property
    def noise(self) -> float:
        return min(max(self._prior.noise, self.state.mismatch_rate), MAX_NOISE)

    @property
    def is_validated(self) -> bool:
        return self.state.policy_steps >= VALIDATION_STEPS

    def update_policy(self) -> None:
        """Compute the optimal action of each state under the current proclivities."""
        alphabet = self._alphabet
        counts = self._prior.pad_counts(len(alphabet.interaction_keys))
        self._likelihood = fit_likelihood_model(
            counts, alphabet.interaction_actions, self._prior.noise
        )
        self._regrets, self.gains = solve_average_reward(self.edges, alphabet.proclivities)
        self.policy: list[int] = self._regrets.argmin(axis=1).tolist()
        self._reference_gain = max(float(self.gains.max()), alphabet.proclivity_range / 10)
        self._required_margins = np.full(len(alphabet.interaction_keys), 2, np.int32)

    def start_transition_tour(self) -> None:
        """Lower the vote margins, so that every edge needs another observation."""
        self.state.is_touring, self.state.policy_steps = True, 0
        np.minimum(self.edges[:, :, VOTE_MARGIN], 1, out=self.edges[:, :, VOTE_MARGIN])

    def choose_action(self, random: Random) -> int:
        state = self.state
        if state.action_queue:
            return state.action_queue.pop(0)
        if not self.is_complete:
            return self.policy[state.machine_state]
        if state.policy_steps > TOUR_INTERVAL_STEPS_PER_STATE * len(self.policy):
            self.start_transition_tour()
        if state.is_touring:
            action = find_action_toward_unconfirmed(
                self.edges,
                state.machine_state,
                self._required_margins,
                self._action_penalties,
                self._search_buffer,
            )
            if action != NONE:
                if state.policy_steps:  # a blocked-move check, not a full tour
                    state.check_budget -= float(self._regrets[state.machine_state, action])
                return action
            state.is_touring = False
        state.policy_steps += 1
        state.exploration_budget += EXPLORATION_BUDGET_FRACTION * self._reference_gain
        state.check_budget += CHECK_BUDGET_FRACTION * self._reference_gain
        if state.check_budget > 0 and state.policy_steps % MIN_CHECK_INTERVAL_STEPS == 0:
            state.is_touring = True
            self.edges[self._is_blockable, VOTE_MARGIN] = 1
        if state.exploration_budget > 0 and random.random() < 0.1:
            return self._sample_exploratory_action(random)
        return self.policy[state.machine_state]

    def observe_step(self, action: int, interaction: int) -> float:
        """Follow an edge, and return the surprisal of `interaction`, in nats."""
        state, source_state = self.state, self.state.machine_state
        state.machine_state, output, vote_margin = self.edges[source_state, action].tolist()
        is_mismatch = output != interaction
        self.visit_counts[source_state, action] += 1
        likelihood = self._likelihood
        # The weights of the moving average sum to less than 1 at first, so the prior fills in.
        prior_weight = math.exp(-state.step_count / NOISE_TIME_CONSTANT_STEPS)
        noise = state.mismatch_rate + prior_weight * self._prior.noise
        probability = max(noise, MIN_MISMATCH_RATE) if is_mismatch else 1 - min(noise, MAX_NOISE)
        state.step_count += 1
        if is_mismatch:
            log_odds = compute_mismatch_log_odds(self.noise)
            likelihood = likelihood._replace(mismatch_log_odds=log_odds)
        state.cusum = update_cusum(state.cusum, is_mismatch, likelihood, interaction)
        state.mismatch_rate += (is_mismatch - state.mismatch_rate) / NOISE_TIME_CONSTANT_STEPS
        if is_mismatch or vote_margin < MAX_VOTE_MARGIN:
            add_votes(self.edges, source_state, action, interaction, 1)
        if is_mismatch and state.cusum > PROBE_THRESHOLD_NATS and not state.action_queue:
            state.action_queue = [
                sensing_action
                for sensing_action in self._sensing_actions
                if self.edges[state.machine_state, sensing_action, NEXT_STATE] != NONE
            ]
        if is_mismatch and self.edges[source_state, action, OUTPUT] != output:
            self.update_policy()
        return -math.log(probability)

    def _sample_exploratory_action(self, random: Random) -> int:
        """Sample an off-policy action, favoring low regret, and charge it to the budget."""
        machine_state = self.state.machine_state
        reward_range = self._alphabet.proclivity_range or 1.0
        costs = np.maximum(self._regrets[machine_state] / reward_range, 0.01)
        weights = costs**-3.0
        weights[self.policy[machine_state]] = 0
        cumulative_weights = weights.cumsum()
        sample = random.random() * cumulative_weights[-1]
        action = int(cumulative_weights[:-1].searchsorted(sample, "right"))
        self.state.exploration_budget -= float(costs[action]) * reward_range
        return action
