"""The exploration policy that completes a hypothesis."""

import math
from random import Random

import numpy as np

from pyimos.core.random_streams import choose_uniformly
from pyimos.learners.planner.hypothesis import MAX_HISTORY_STEPS, Hypothesis
from pyimos.learners.planner.relation_kernels import (
    CONDITIONAL_MERGE_THRESHOLD_NATS,
    MAX_WORD_LENGTH,
)
from pyimos.learners.planner.relations import RelationSet
from pyimos.learners.planner.shortest_paths import (
    find_action_toward_unconfirmed,
    make_search_buffer,
)
from pyimos.learners.planner.state_merging import NONE, VOTE_MARGIN

REBUILD_THRESHOLD_NATS = 7.0  # for the CUSUM statistic
# The last action is repeated with probability REPEAT_SCALE_STEPS / step_count, up to 0.5.
# Repeats reveal self-loops and noise.
REPEAT_SCALE_STEPS = 50
# The probability of an extra sensing action, by the type of the last step:
PROBE_PROBABILITY_AFTER_UNTRIED = 0.3
PROBE_PROBABILITY_AFTER_TRIED = 0.2
PROBE_PROBABILITY_AFTER_ATYPICAL = 0.5
RANDOM_ACTION_PROBABILITY = 0.03
TRUSTED_MARGIN = 3  # of the votes on a move, below which its sensor is consulted first
# Preferring a recent moving action among the untried edges generates short words to test.
LAST_MOVE_PROBABILITY, SECOND_LAST_MOVE_PROBABILITY = 0.4, 0.2


class Explorer:
    """Tries every action in every state of a hypothesis, and keeps testing its merges."""

    def __init__(self, hypothesis: Hypothesis) -> None:
        self.hypothesis = hypothesis
        self.action_queue: list[int] = []
        self._search_buffer = make_search_buffer(MAX_HISTORY_STEPS + 1)
        self._cached_relations: RelationSet | None = None

    def observe_step(self, interaction: int) -> None:
        hypothesis = self.hypothesis
        hypothesis.add_step(self._correct_move(interaction))
        if self.action_queue:
            return
        sensing_actions = hypothesis.relations.sensing_actions
        max_probe_cusum = REBUILD_THRESHOLD_NATS + hypothesis.likelihood.mismatch_log_odds
        steps_since_rebuild = hypothesis.step_count - hypothesis.checkpoint.step_count
        if hypothesis.was_mismatch and hypothesis.cusum <= max_probe_cusum and sensing_actions:
            self.action_queue = list(sensing_actions)
        elif hypothesis.cusum > REBUILD_THRESHOLD_NATS:
            hypothesis.rebuild_from_history(raise_threshold=True)
        elif steps_since_rebuild > 20 + hypothesis.step_count // 16:
            hypothesis.rebuild_from_history()

    def choose_action(self, random: Random) -> int:
        """Return the next action, or NONE if every reachable edge is confirmed."""
        action = self.action_queue.pop(0) if self.action_queue else self._select_action(random)
        hypothesis = self.hypothesis
        sensor = hypothesis.move_sensors.get(action)
        if (
            sensor is not None
            and hypothesis.pta.edges[hypothesis.current_state, action, VOTE_MARGIN] < TRUSTED_MARGIN
            and sensor.needs_vote(hypothesis.history, hypothesis.relations)
        ):
            self.action_queue.insert(0, action)
            return sensor.action
        return action

    def _correct_move(self, interaction: int) -> int:
        """Return `interaction`, or what the sensor of its action has decisively predicted."""
        hypothesis = self.hypothesis
        for sensor in hypothesis.move_sensors.values():
            if interaction in sensor.predictions.values():
                prediction = sensor.predict_move(hypothesis.history, hypothesis.relations)
                return interaction if prediction == NONE else prediction
        return interaction

    def _select_action(self, random: Random) -> int:
        hypothesis, relations = self.hypothesis, self.hypothesis.relations
        sensing_actions = relations.sensing_actions
        recent_actions = relations.interaction_actions[hypothesis.history[:-12:-1]].tolist()
        if recent_actions and random.random() < min(
            0.5, REPEAT_SCALE_STEPS / hypothesis.step_count
        ):
            return int(recent_actions[0])
        recent_moves = [action for action in recent_actions if action not in sensing_actions]
        action = self._plan_action(random, recent_moves)
        if action == NONE:
            return NONE
        if (
            recent_actions
            and sensing_actions
            and random.random() < self._get_probe_probability(recent_actions[0], action)
        ):
            return choose_uniformly(random, sensing_actions)
        if action not in sensing_actions and random.random() < RANDOM_ACTION_PROBABILITY:
            return choose_uniformly(random, range(len(self._action_penalties)))
        return action

    def _get_probe_probability(self, last_action: int, planned_action: int) -> float:
        """Return the probability of an extra sensing action, which tests merges and relations."""
        hypothesis = self.hypothesis
        if last_action in hypothesis.relations.sensing_actions:
            # A moving action with a nearly constant outcome can be misclassified as sensing.
            surprisal = hypothesis.likelihood.surprisal[hypothesis.history[-1]]
            return 0 if 0.05 < surprisal < 1.5 else PROBE_PROBABILITY_AFTER_ATYPICAL
        if planned_action in hypothesis.relations.sensing_actions:
            return 0
        if hypothesis.was_untried:
            return PROBE_PROBABILITY_AFTER_UNTRIED
        return PROBE_PROBABILITY_AFTER_TRIED

    def _plan_action(self, random: Random, recent_moves: list[int]) -> int:
        """Return an action toward the nearest unconfirmed edge. `recent_moves` is newest first."""
        hypothesis = self.hypothesis
        if hypothesis.relations is not self._cached_relations:
            self._update_search_parameters(hypothesis.relations)
        jitter = [0.4 + random.random() / 2 for _ in self._action_penalties]
        penalties = self._action_penalties + jitter
        sample = random.random()
        lag = 0 if sample < LAST_MOVE_PROBABILITY else 1
        is_biased = sample < LAST_MOVE_PROBABILITY + SECOND_LAST_MOVE_PROBABILITY
        if is_biased and lag < len(recent_moves):
            penalties[recent_moves[lag]] -= 0.5
        return find_action_toward_unconfirmed(
            hypothesis.pta.edges,
            hypothesis.current_state,
            self._required_margins,
            penalties,
            self._search_buffer,
        )

    def _update_search_parameters(self, relations: RelationSet) -> None:
        self._cached_relations = relations
        # Actions with a short inverse come first, so that a location is explored before it is left.
        action_count = len(relations.self_loops.conditional_actions)
        cycle_lengths = np.full(action_count, MAX_WORD_LENGTH + 1.0)
        for word, self_loops in relations.members:
            if not self_loops:
                cycle_lengths[list(word)] = np.minimum(cycle_lengths[list(word)], len(word))
        cycle_lengths[relations.sensing_actions] = 1
        self._action_penalties = 3 * cycle_lengths
        # A move that is misread as blocked would merge two locations, so blocked moves repeat.
        log_odds = self.hypothesis.likelihood.mismatch_log_odds
        margin = math.ceil(CONDITIONAL_MERGE_THRESHOLD_NATS / log_odds)
        self._required_margins = np.where(relations.is_blocked_move, margin, 1).astype(np.int32)
