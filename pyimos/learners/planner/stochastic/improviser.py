"""Learning and acting on a stochastic model, within a budget of operations per step."""

import math
from random import Random
from typing import Annotated

import msgspec
import numpy as np

from pyimos.core.random_streams import choose_uniformly
from pyimos.learners.planner.alphabet import Alphabet
from pyimos.learners.planner.state_merging import NONE
from pyimos.learners.planner.stochastic.belief_filter import BeliefFilter
from pyimos.learners.planner.stochastic.belief_policy import BeliefPolicy, start_policy
from pyimos.learners.planner.stochastic.challengers import make_generator
from pyimos.learners.planner.stochastic.experience import ACTION, INTERACTION, Experience
from pyimos.learners.planner.stochastic.exploration import (
    BURST_REPEAT_PROBABILITY,
    LOST_THRESHOLD_NATS,
    MAX_DISCOUNTED_STEPS,
    TIME_CONSTANT_STEPS,
    ExplorationState,
)
from pyimos.learners.planner.stochastic.layout import NEXT_CONTEXT
from pyimos.learners.planner.stochastic.markov_policy import STATISTICS_INTERVAL_STEPS, MarkovPolicy
from pyimos.learners.planner.stochastic.search import ModelSearch

OPERATIONS_PER_STEP = 52_000
MAX_PLANNING_OPERATIONS = 26_000  # of those; the search gets the rest
MAX_PLANNING_CREDIT = 10_000_000  # saved up, so that most plans finish in one step
# The search slows down in proportion to its consecutive failures beyond this count.
FULL_SPEED_FAILURES, MAX_SLOWDOWN = 120, 8
MIN_HISTORY_STEPS = 200  # before the search starts
# With more distinct interactions or transitions, the state is always the last outcome.
MAX_SEARCH_INTERACTIONS, MAX_SEARCH_TRANSITIONS = 400, 10_000
REPLANNING_FRACTION = 0.025  # the growth of the history between plans on the same model
MIN_PLAN_STEPS = 150  # added to that
FILTER_STEPS = 200  # replayed to find the belief of a new model

LOST_MARKOV_PROBABILITY = 0.5  # of acting on the last outcome, whose counts are always current
# A world is deterministic if at most this many steps of the history have a lower probability.
MAX_DETERMINISTIC_SURPRISES, SURPRISE_PROBABILITY = 8, 0.7
MIN_MEMORY_NATS = 10.0  # of a model's score over the memoryless model's
DISCOUNTED_FRACTION = 0.6  # of the steps of a failed attempt

# The CUSUM test for a changed world
MAX_SURPRISAL_NATS, SURPRISAL_ALLOWANCE_NATS, CHANGE_THRESHOLD_NATS = 5.0, 0.7, 300.0


_Credit = Annotated[int, msgspec.Meta(le=2 * MAX_PLANNING_CREDIT)]


class ImproviserState(ExplorationState):
    """The scalar variables of an `Improviser`. Work is done while its credit is positive."""

    search_credit: _Credit = 0  # operations
    planning_credit: _Credit = 0
    steps_until_plan: int = 0
    mean_surprisal: float = 0.0


class Improviser:
    """Records every step, searches for the best model of them, and acts on that model.

    Attributes
    ----------
    belief_filter : BeliefFilter or None
        The hidden Markov model in use, with its policy. None if `markov_policy` acts.
    next_policy : BeliefPolicy or None
        The policy that is being solved, to replace that one.
    """

    def __init__(self, alphabet: Alphabet) -> None:
        self.alphabet = alphabet
        self.experience = Experience(alphabet)
        self.search = ModelSearch(self.experience)
        self.markov_policy = MarkovPolicy(self.experience)
        self.belief_filter: BeliefFilter | None = None
        self.next_policy: BeliefPolicy | None = None
        self.state = ImproviserState(is_on_trial=True)

    @property
    def has_detected_change(self) -> bool:
        return self.state.cusum > CHANGE_THRESHOLD_NATS

    @property
    def can_search(self) -> bool:
        experience = self.experience
        return (
            len(experience.history) >= MIN_HISTORY_STEPS
            and len(experience.first_proclivities) <= MAX_SEARCH_INTERACTIONS
            and experience.transition_count <= MAX_SEARCH_TRANSITIONS
        )

    def choose_action(self, random: Random) -> int:
        experience, belief_filter = self.experience, self.belief_filter
        state, step_count = self.state, experience.step_count
        probability = state.compute_scheduled_probability(step_count)
        if belief_filter is not None:
            probability = max(probability, state.compute_recovery_probability(step_count))
        if random.random() < probability or experience.outcome == NONE:
            if state.burst_steps and random.random() < BURST_REPEAT_PROBABILITY:
                return int(experience.transitions[experience.history[-1], ACTION])
            return choose_uniformly(random, range(len(self.alphabet.actions)))
        action = NONE
        if belief_filter is not None and not (
            state.is_lost and random.random() < LOST_MARKOV_PROBABILITY
        ):
            action = belief_filter.choose_action()
        return self.markov_policy.choose_action(random) if action == NONE else action

    def observe_step(self, interaction: int) -> float:
        """Record a step, and return its surprisal under the model in use, in nats."""
        experience, state = self.experience, self.state
        if self.belief_filter is None:
            probability = experience.compute_probability(interaction)
        else:
            action = self.alphabet.interaction_actions.item(interaction)
            outcome = self.alphabet.interaction_outcomes[interaction]
            probability = self.belief_filter.observe_step(action, interaction, outcome)
        experience.add_step(interaction)
        if experience.step_count % STATISTICS_INTERVAL_STEPS == 0:
            self.markov_policy.update_statistics()
        surprisal = -math.log(probability)
        step_count = experience.step_count
        state.observe_reward(self._standardize_proclivity(interaction) > 0, step_count)
        excess = min(surprisal, MAX_SURPRISAL_NATS) - state.mean_surprisal
        state.mean_surprisal += excess / min(step_count, TIME_CONSTANT_STEPS)
        state.cusum = max(0.0, state.cusum + excess - SURPRISAL_ALLOWANCE_NATS)
        if step_count < TIME_CONSTANT_STEPS:  # a young model is often surprised
            state.cusum = min(state.cusum, 2 * LOST_THRESHOLD_NATS)
        return surprisal

    def evaluate_step(self, interaction: int) -> None:
        """Count the last observed step, which this improviser chose, toward its policy's trial."""
        if self.state.is_on_trial:
            score = self._standardize_proclivity(interaction)
            self.state.advance_trial(score, self.experience.step_count)

    def predict_interaction(self, action: int) -> int:
        """Return the most probable interaction of `action`, or NONE if it is untried."""
        if self.belief_filter is not None:
            return self.belief_filter.predict_interaction(action)
        experience = self.experience
        if not (indices := experience.list_row(experience.outcome, action)):
            return NONE
        return int(experience.transitions[max(indices, key=experience.counts.item), INTERACTION])

    def discount_steps(self, step_count: int) -> None:
        """Prolong random exploration, after `step_count` steps that favored a few actions."""
        discounted_steps = int(DISCOUNTED_FRACTION * step_count)
        self.state.discounted_steps = min(discounted_steps, MAX_DISCOUNTED_STEPS)

    def request_plan(self) -> None:
        """Plan again as soon as the budget allows, after a proclivity has changed."""
        self.state.steps_until_plan = 0

    def improve_model(self, random: Random) -> None:
        """Spend one step's budget on planning and on the search."""
        state, search = self.state, self.search
        if not self.can_search:
            self.belief_filter = self.next_policy = None
            state.may_have_hidden_state = False
            return
        state.search_credit += OPERATIONS_PER_STEP
        state.steps_until_plan -= 1
        if state.planning_credit < MAX_PLANNING_CREDIT:
            state.planning_credit += MAX_PLANNING_OPERATIONS
        while state.planning_credit > 0 and self._is_plan_due():
            operation_count = self._advance_plan(random) + search.pop_operation_count()
            state.planning_credit -= operation_count
            state.search_credit -= operation_count
        while state.search_credit > 0:
            search.advance(random)
            slowdown = min(max(search.failure_count / FULL_SPEED_FAILURES, 1), MAX_SLOWDOWN)
            state.search_credit -= int(slowdown * search.pop_operation_count())

    def _standardize_proclivity(self, interaction: int) -> float:
        statistics = self.markov_policy.statistics
        return float(self.alphabet.proclivities.item(interaction) - statistics.mean) / statistics.sd

    def _is_plan_due(self) -> bool:
        return (
            self.next_policy is not None
            or self.search.has_new_best
            or self.state.steps_until_plan <= 0
            or self.state.cusum > LOST_THRESHOLD_NATS
        )

    def _advance_plan(self, random: Random) -> int:
        """Start a policy or run one of its sweeps, and return the number of operations."""
        if (policy := self.next_policy) is None:
            return self._start_plan(random)
        operation_count = policy.run_sweep()
        if not policy.remaining_sweeps:
            self._adopt_policy(policy)
        return operation_count

    def _start_plan(self, random: Random) -> int:
        search, history = self.search, self.experience.history
        self.state.steps_until_plan = MIN_PLAN_STEPS + int(REPLANNING_FRACTION * len(history))
        score, filtering = search.refit_champion(search.best_family)
        surprise_count = int(np.count_nonzero(filtering.probabilities < SURPRISE_PROBABILITY))
        self.state.may_have_hidden_state = (
            self.state.is_on_trial
            and surprise_count > MAX_DETERMINISTIC_SURPRISES
            and score > search.score_memoryless_model() + MIN_MEMORY_NATS
        )
        model = search.champions[search.best_family]
        previous_policy = None
        if self.belief_filter is not None and not search.has_new_best:
            previous_policy = self.belief_filter.policy
        search.has_new_best = False
        if model.is_markov:
            self.belief_filter = None
            return 0
        self.markov_policy.update_statistics()
        # Standardized rewards fit float32 at any scale.
        mean, sd = self.markov_policy.statistics.mean, self.markov_policy.statistics.sd
        self.next_policy, operation_count = start_policy(
            model,
            model.layout.transition_edges[history, NEXT_CONTEXT],
            filtering.beliefs[1:],
            (self.alphabet.proclivities - mean) / sd,
            previous_policy,
            make_generator(random),
        )
        if self.state.compute_scheduled_probability(self.experience.step_count) >= 1:
            self.next_policy.remaining_sweeps = 1  # only its belief is used
        return operation_count

    def _adopt_policy(self, policy: BeliefPolicy) -> None:
        model, history = policy.model, self.experience.history[-FILTER_STEPS:]
        new_steps = np.flatnonzero(history >= model.layout.transition_count)
        belief = model.filter_history(history[new_steps.max(initial=-1) + 1 :]).beliefs[-1]
        self.next_policy = None
        self.belief_filter = BeliefFilter(policy, self.experience.outcome, belief / belief.sum())
