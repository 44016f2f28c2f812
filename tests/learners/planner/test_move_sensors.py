import numpy as np
import pytest

from pyimos.learners.planner.move_sensors import MoveSensor, find_move_sensors
from pyimos.learners.planner.relations import IdentityRelation, RelationSet
from pyimos.learners.planner.state_merging import NONE

MOVED, BUMPED, WALL_AHEAD, FREE_AHEAD, WALL_LEFT, FREE_LEFT = range(6)
RELATIONS = RelationSet(
    [
        IdentityRelation((0,), (BUMPED,)),
        IdentityRelation((1,), (WALL_AHEAD, FREE_AHEAD)),
        IdentityRelation((2,), (WALL_LEFT, FREE_LEFT)),
    ],
    np.array([0, 0, 1, 1, 2, 2], np.int32),
    np.ones(6, np.bool_),
)
SENSOR = MoveSensor(1, {WALL_AHEAD: BUMPED, FREE_AHEAD: MOVED})


@pytest.mark.parametrize(("noise", "expected_sensors"), [(0.05, {0: SENSOR}), (0.001, {})])
def test_sensor_is_action_that_agrees_with_noisy_move(noise, expected_sensors):
    outputs = [
        [*ahead, left]
        for ahead in [(MOVED, FREE_AHEAD), (BUMPED, WALL_AHEAD)] * 4
        for left in (WALL_LEFT, FREE_LEFT)
    ]
    outputs[0][0] = BUMPED
    edges = np.ones((len(outputs), 3, 3), np.int32)
    edges[:, :, 1] = outputs
    assert find_move_sensors(edges, RELATIONS, noise) == expected_sensors


@pytest.mark.parametrize(
    ("history", "expected_prediction", "needs_vote"),
    [
        ([WALL_AHEAD, WALL_LEFT, WALL_AHEAD], BUMPED, False),
        ([WALL_AHEAD, MOVED, WALL_AHEAD], NONE, True),
        ([FREE_AHEAD, WALL_AHEAD, FREE_AHEAD], NONE, True),
        ([FREE_AHEAD, WALL_AHEAD] * 3, NONE, False),
    ],
)
def test_prediction_needs_margin_of_two_since_last_move(history, expected_prediction, needs_vote):
    history = np.array(history, np.int32)
    assert SENSOR.predict_move(history, RELATIONS) == expected_prediction
    assert SENSOR.needs_vote(history, RELATIONS) == needs_vote
