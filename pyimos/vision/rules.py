"""Compiled learning rules and action selection, shared by `Invariance.step` and the gaze loop.

A learner consists of four arrays, which these functions modify in place:

- `state_record`: one `LEARNER_DTYPE` record, with the parameters and the scalar state.
- `tables`: shape (3, sensors, actions), indexed by `GAIN`, `ENERGY` and `ACTION_WEIGHTS`.
- `previous_response`: the last response, normalized to unit length.
- `visits`: for each sensor, the number of learning steps that began with it the most active.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyimos.core.arrays import Float64Array, Int64Array
from pyimos.core.jit import compile_kernel

RecordArray = NDArray[Any]

RULES = ("channel", "paper", "paper-soft", "delta")
CHANNEL, PAPER, PAPER_SOFT, DELTA = range(len(RULES))

# GAIN is the paper's R or the channel rule's U, and ENERGY is V. ACTION_WEIGHTS holds the
# unnormalized probabilities of the next action.
GAIN, ENERGY, ACTION_WEIGHTS = range(3)

BLANK_STATE = -1  # no sensor is active
NO_ACTION = -1  # before the first response
MIN_RESPONSE_NORM = 1e-6
MAX_L1_NORM = 1e150  # its square is still finite
ACCEPTANCE_SCALE = 1.55  # the paper's c
PRIOR_ENERGY = 0.5

LEARNER_DTYPE = np.dtype(
    [
        ("rule", np.int64),
        ("rate", np.float64),
        ("momentum", np.float64),
        ("random_state", np.uint64),
        ("state", np.int64),
        ("action", np.int64),
        ("reward", np.float64),
        ("steps", np.int64),
        ("geometry", np.bool_),
        ("frozen", np.bool_),
    ],
    align=True,
)


@compile_kernel
def draw_uniform(record: Any) -> float:
    """Advance `record.random_state` by SplitMix64 and return a number in [0, 1)."""
    record.random_state += np.uint64(0x9E3779B97F4A7C15)
    bits = record.random_state
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11))) * 2.0**-53


@compile_kernel
def find_active_sensor(response: Float64Array) -> int:
    """Return the index of the largest magnitude, so that edge polarity does not alter the state."""
    active_sensor, max_magnitude = BLANK_STATE, 0.0
    for i in range(len(response)):
        if abs(response[i]) > max_magnitude:
            active_sensor, max_magnitude = i, abs(response[i])
    return active_sensor


@compile_kernel
def is_bounded(values: Float64Array) -> bool:
    """Return whether `values` contains no NaN and can be squared without overflow."""
    l1_norm = 0.0
    for i in range(len(values)):
        l1_norm += abs(values[i])
    return l1_norm < MAX_L1_NORM


@compile_kernel
def normalize_response(response: Float64Array) -> None:
    """Apply equation 9 in place. A response with a norm up to MIN_RESPONSE_NORM becomes zero."""
    squared_norm = 0.0
    for i in range(len(response)):
        squared_norm += response[i] * response[i]
    scale = 1 / math.sqrt(squared_norm) if squared_norm > MIN_RESPONSE_NORM**2 else 0.0
    for i in range(len(response)):
        response[i] *= scale


@compile_kernel
def update_tables(
    learner: Any, tables: Float64Array, previous_response: Float64Array, response: Float64Array
) -> None:
    """Apply the learning rule to the transition from `previous_response` to `response`."""
    state, action, rate = learner.state, learner.action, learner.rate
    if learner.rule == CHANNEL:
        for i in range(len(response)):
            tables[GAIN, i, action] += rate * previous_response[i] * response[i]
            tables[ENERGY, i, action] += rate * (previous_response[i] ** 2 + response[i] ** 2) / 2
    elif learner.rule == DELTA:
        tables[GAIN, state, action] += rate * (learner.reward - tables[GAIN, state, action])
    else:  # equations 13 and 14
        tables[GAIN, state, action] = max(0.0, tables[GAIN, state, action] + rate * learner.reward)
        row_sum = 0.0
        for a in range(tables.shape[2]):
            row_sum += tables[GAIN, state, a]
        scale = 1 / row_sum if row_sum > 0 else 0.0
        for a in range(tables.shape[2]):
            tables[GAIN, state, a] *= scale


@compile_kernel
def select_action(learner: Any, tables: Float64Array) -> int:
    """Sample the next action for `learner.state`."""
    state, action_count = learner.state, tables.shape[2]
    if state == BLANK_STATE:
        return int(draw_uniform(learner) * action_count)
    uses_momentum = not (learner.rule == CHANNEL and learner.frozen)
    if uses_momentum and learner.action != NO_ACTION and draw_uniform(learner) < learner.momentum:
        return int(learner.action)
    if learner.rule == CHANNEL and not learner.frozen:
        return int(draw_uniform(learner) * action_count)
    if learner.rule != CHANNEL:
        # These weights give the same distribution as the paper's rejection sampling.
        best_action, max_gain = 0, -np.inf
        for a in range(action_count):
            gain = tables[GAIN, state, a]
            tables[ACTION_WEIGHTS, state, a] = min(max(ACCEPTANCE_SCALE * gain, 0.0), 1.0)
            if gain > max_gain:
                best_action, max_gain = a, gain
        if learner.rule != PAPER_SOFT:
            tables[ACTION_WEIGHTS, state, best_action] = 1.0
    total_weight = 0.0
    for a in range(action_count):
        total_weight += tables[ACTION_WEIGHTS, state, a]
    if total_weight <= 0:
        return int(draw_uniform(learner) * action_count)
    remaining_weight, action = draw_uniform(learner) * total_weight, 0
    for a in range(action_count - 1):
        remaining_weight -= tables[ACTION_WEIGHTS, state, a]
        action += remaining_weight >= 0
    return action


@compile_kernel
def process_response(
    state_record: RecordArray,
    tables: Float64Array,
    previous_response: Float64Array,
    visits: Int64Array,
    response: Float64Array,
    is_outcome: bool,
) -> int:
    """Return the next action for `response`, which is normalized in place.

    If `is_outcome`, the response resulted from the last action, and the learner learns from it.
    """
    learner = state_record[0]
    normalize_response(response)
    if is_outcome:
        learner.reward = 0.0
        for i in range(len(response)):
            learner.reward += previous_response[i] * response[i]  # equation 12
        if not learner.frozen:
            learner.steps += 1
            if learner.state != BLANK_STATE:
                visits[learner.state] += 1
                update_tables(learner, tables, previous_response, response)
    for i in range(len(response)):
        previous_response[i] = response[i]
    learner.state = find_active_sensor(previous_response)
    learner.action = select_action(learner, tables)
    return int(learner.action)


@compile_kernel
def write_scores(state_record: RecordArray, tables: Float64Array, scores: Float64Array) -> None:
    """Fill `scores`, of shape (sensors, actions), with each sensor's invariance to each action."""
    learner = state_record[0]
    sensor_count, action_count = scores.shape
    for i in range(sensor_count):
        for a in range(action_count):
            scores[i, a] = tables[GAIN, i, a]
            if learner.rule == CHANNEL:
                scores[i, a] /= tables[ENERGY, i, a] + PRIOR_ENERGY
        if learner.geometry:
            # Average opposite actions into the second half, smooth that into the first, and copy.
            half = action_count // 2
            for a in range(half):
                scores[i, a + half] = (scores[i, a] + scores[i, a + half]) / 2
            for a in range(half):
                previous_score = scores[i, half + a - 1 if a else action_count - 1]
                next_score = scores[i, half + a + 1 if a + 1 < half else half]
                scores[i, a] = (previous_score + next_score) / 4 + scores[i, half + a] / 2
            for a in range(half):
                scores[i, a + half] = scores[i, a]
