"""Correcting the noisy outcome of a move by a sensing action that predicts it.

Noise in a sensing action only corrupts a vote. A move that is misread as blocked, or as not
blocked, removes or adds a location, and then no later merge fits.
"""

from typing import NamedTuple

import numpy as np

from pyimos.core.arrays import Int32Array
from pyimos.learners.planner.relations import RelationSet
from pyimos.learners.planner.state_merging import NONE, OUTPUT, VOTE_MARGIN

MIN_NOISE = 0.015  # below this, the extra steps cost more than the errors
MIN_SUPPORT = 3  # states for each of the sensor's outcomes
MAX_ERROR_RATE = 0.15  # of the states, where the sensor and the move disagree
REQUIRED_MARGIN = 2  # of the sensor's votes, to overrule the move's own outcome
MAX_VOTES = 6


class MoveSensor(NamedTuple):
    """A sensing action, and the interaction of the move that each of its interactions predicts."""

    action: int
    predictions: dict[int, int]

    def predict_move(self, history: Int32Array, relations: RelationSet) -> int:
        """Return the interaction that the votes since the last move decide on, or NONE."""
        votes = self._list_votes(history, relations)
        for prediction in self.predictions.values():
            if 2 * votes.count(prediction) - len(votes) >= REQUIRED_MARGIN:
                return prediction
        return NONE

    def needs_vote(self, history: Int32Array, relations: RelationSet) -> bool:
        vote_count = len(self._list_votes(history, relations))
        return vote_count < MAX_VOTES and self.predict_move(history, relations) == NONE

    def _list_votes(self, history: Int32Array, relations: RelationSet) -> list[int]:
        votes = []
        for interaction in history[: -4 * MAX_VOTES : -1].tolist():
            action = relations.interaction_actions[interaction]
            if action == self.action:
                votes.append(self.predictions.get(interaction, NONE))
            elif action not in relations.sensing_actions:
                break
        return votes


def find_move_sensors(
    edges: Int32Array, relations: RelationSet, noise: float
) -> dict[int, MoveSensor]:
    """Return the sensor of each conditional action that has one, given each state's `edges`."""
    if noise < MIN_NOISE:
        return {}
    sensors = {}
    for move in np.flatnonzero(relations.self_loops.conditional_actions).tolist():
        min_error_rate = MAX_ERROR_RATE
        for action in relations.sensing_actions:
            pair_edges = edges[:, [action, move]]
            outputs = pair_edges[pair_edges[:, :, VOTE_MARGIN].all(axis=1), :, OUTPUT]
            pairs, counts = np.unique(outputs, axis=0, return_counts=True)
            order = np.argsort(-counts, kind="stable")[:2]
            if len(order) < 2 or counts[order[1]] < MIN_SUPPORT:
                continue
            error_rate = 1 - counts[order].sum() / len(outputs)
            if (pairs[order[0]] != pairs[order[1]]).all() and error_rate < min_error_rate:
                min_error_rate = error_rate
                sensors[move] = MoveSensor(action, dict(pairs[order].tolist()))
    return sensors
