"""Compiled loops that estimate action values with two perceptrons, and that explore with them.

A return has two parts, the immediate reward and the discounted rest. Each has its own outputs and
scale, so that the noise in the rest does not blur what is known of the reward. For each part, one
perceptron predicts the mean over the actions, and the other each action's advantage.
"""

import math
from typing import NamedTuple

import numpy as np

from pyimos.core.arrays import BoolArray, Float32Array, Float64Array, Int32Array, Int64Array
from pyimos.core.jit import compile_kernel
from pyimos.learners.fitted_q.experience import PENDING, TERMINAL
from pyimos.learners.fitted_q.inputs import encode_inputs
from pyimos.learners.fitted_q.noise import read_noise
from pyimos.learners.fitted_q.perceptron import AVERAGE, WEIGHTS, descend_gradient, propagate

REWARD, FUTURE = range(2)
# The rows of a scale array, which has a column per part. Outputs are in these units.
OFFSET, VALUE_SCALE, ADVANTAGE_SCALE = range(3)
# The rows of a moment array, which sums a sweep's targets, less OFFSET, and its residuals.
COUNT, SUM, SQUARE_SUM, RESIDUAL_SQUARE_SUM = range(4)
MAX_ERROR = 1000.0  # in scale units; bounds a gradient until the next sweep corrects the scales


class Estimator(NamedTuple):
    """The perceptrons' parameters, and the units of their inputs and outputs."""

    value_parameters: Float32Array
    advantage_parameters: Float32Array  # the output for an action and part is 2 × code + part
    scaling: Float64Array
    scales: Float64Array
    is_categorical: BoolArray


class Decisions(NamedTuple):
    """Arrays with a row per decision, as in `Experience`."""

    features: Float32Array
    availability: BoolArray
    actions: Int32Array
    rewards: Float64Array
    successors: Int32Array
    probabilities: Float32Array  # with which each action could have been chosen
    returns: Float64Array  # the λ-return from the decision on, as its predecessor sees it
    has_return: BoolArray


@compile_kernel
def _sum_parts(
    outputs: Float32Array, column: int, scales: Float64Array, sums: Float64Array
) -> None:
    for code in range(len(sums)):
        sums[code] = (
            outputs[2 * code + REWARD, column] * scales[ADVANTAGE_SCALE, REWARD]
            + outputs[2 * code + FUTURE, column] * scales[ADVANTAGE_SCALE, FUTURE]
        )


@compile_kernel
def _find_best_value(values: Float64Array, availability: BoolArray, row: int) -> float:
    best_value = -np.inf
    for code in range(len(values)):
        if availability[row, code]:
            best_value = max(best_value, values[code])
    return best_value


@compile_kernel
def _compute_softmax(
    values: Float64Array,
    availability: BoolArray,
    row: int,
    temperature: float,
    probabilities: Float64Array,
) -> None:
    best_value, total = _find_best_value(values, availability, row), 0.0
    for code in range(len(values)):
        exponent = (values[code] - best_value) / temperature
        probabilities[code] = math.exp(max(exponent, -30.0)) if availability[row, code] else 0.0
        total += probabilities[code]
    for code in range(len(values)):
        probabilities[code] /= total


@compile_kernel
def compute_advantages(
    parameters: Float32Array,
    scaling: Float64Array,
    scales: Float64Array,
    is_categorical: BoolArray,
    features: Float32Array,
    row: int,
) -> tuple[Float64Array, Float32Array]:
    """Return each action's advantage, and the inputs, for one row of `features`."""
    inputs = encode_inputs(scaling, is_categorical, features, np.full(1, row, np.int64))
    outputs = propagate(parameters[AVERAGE], inputs)[3]
    advantages = np.empty(len(outputs) // 2)
    _sum_parts(outputs, 0, scales, advantages)
    return advantages, inputs


@compile_kernel
def sample_action(
    parameters: Float32Array,
    scaling: Float64Array,
    scales: Float64Array,
    is_categorical: BoolArray,
    features: Float32Array,
    availability: BoolArray,
    probabilities: Float32Array,
    row: int,
    temperature: float,
    uniform_fraction: float,
    noise_stream: int,
) -> int:
    """Draw from the softmax of the advantages, and store its mixture with a uniform choice.

    The draw adds Gumbel noise that is a smooth function of the observation and `noise_stream`. An
    agent that keeps its stream therefore deviates consistently (Raffin, Kober and Stulp 2021). The
    effects of its deviations add up, where independent ones would cancel and be lost in the noise.
    """
    advantages, inputs = compute_advantages(
        parameters, scaling, scales, is_categorical, features, row
    )
    softmax = np.empty_like(advantages)
    _compute_softmax(advantages, availability, row, temperature, softmax)
    input_count, available_count = len(inputs), np.count_nonzero(availability[row])
    inputs[-1, 0] = math.sqrt(max(1, input_count - 1))  # half of the noise ignores the sensors
    square_sum = 0.0
    for index in range(input_count):
        square_sum += inputs[index, 0] ** 2
    best_code, best_score = 0, -np.inf
    for code in range(len(advantages)):
        probabilities[row, code] = 0
        if availability[row, code]:
            share = uniform_fraction / available_count
            probabilities[row, code] = (1 - uniform_fraction) * softmax[code] + share
            noise = 0.0
            for index in range(input_count):
                noise += inputs[index, 0] * read_noise(noise_stream, code * input_count + index)
            uniform = 0.5 * math.erfc(noise / math.sqrt(2 * square_sum))
            score = softmax[code] / -math.log(min(max(uniform, 1e-9), 1 - 1e-9))
            if score > best_score:
                best_code, best_score = code, score
    return best_code


@compile_kernel
def _compute_target(
    rewards: Float64Array,
    successors: Int32Array,
    returns: Float64Array,
    row: int,
    part: int,
    discount: float,
) -> float:
    if part == REWARD:
        return float(rewards[row])
    return 0.0 if successors[row] == TERMINAL else float(discount * returns[successors[row]])


@compile_kernel
def _has_target(successors: Int32Array, has_return: BoolArray, row: int) -> bool:
    successor = successors[row]
    return bool(successor == TERMINAL or (successor != PENDING and has_return[successor]))


@compile_kernel
def _average_advantage(
    outputs: Float32Array, column: int, part: int, probabilities: Float32Array, row: int
) -> float:
    total = 0.0
    for code in range(probabilities.shape[1]):
        total += probabilities[row, code] * outputs[2 * code + part, column]
    return total


@compile_kernel
def update_returns(
    estimator: Estimator,
    decisions: Decisions,
    rows: Int64Array,
    moments: Float64Array,
    temperature: float,
    discount: float,
    trace_decay: float,
    trace_tolerance: float,
) -> None:
    """Recompute the returns of `rows`, which are newest first, and add to `moments`.

    As in Retrace (Munos et al. 2016), a trace is cut after an action that has become unlikely, but
    only beyond a ratio of `trace_tolerance`, so that long traces survive small changes of policy.
    """
    scales, probabilities = estimator.scales, decisions.probabilities
    availability, successors = decisions.availability, decisions.successors
    rewards, returns, has_return = decisions.rewards, decisions.returns, decisions.has_return
    inputs = encode_inputs(estimator.scaling, estimator.is_categorical, decisions.features, rows)
    means = propagate(estimator.value_parameters[WEIGHTS], inputs)[3]
    outputs = propagate(estimator.advantage_parameters[AVERAGE], inputs)[3]
    advantages, softmax = np.empty(len(outputs) // 2), np.empty(len(outputs) // 2)
    for column in range(len(rows)):
        row = rows[column]
        action, has_target = decisions.actions[row], _has_target(successors, has_return, row)
        _sum_parts(outputs, column, scales, advantages)
        greedy_value, total = _find_best_value(advantages, availability, row), 0.0
        for part in range(2):
            mean = means[part, column] * scales[VALUE_SCALE, part]
            center = _average_advantage(outputs, column, part, probabilities, row)
            greedy_value += scales[OFFSET, part] + mean - center * scales[ADVANTAGE_SCALE, part]
            if has_target:
                target = _compute_target(rewards, successors, returns, row, part, discount)
                total += target
                deviation = target - scales[OFFSET, part]
                advantage = outputs[2 * action + part, column] - center
                residual = deviation - mean - advantage * scales[ADVANTAGE_SCALE, part]
                moments[COUNT, part] += 1
                moments[SUM, part] += deviation
                moments[SQUARE_SUM, part] += deviation * deviation
                moments[RESIDUAL_SQUARE_SUM, part] += residual * residual
        returns[row], has_return[row] = greedy_value, True
        if has_target:
            _compute_softmax(advantages, availability, row, temperature, softmax)
            ratio = min(1.0, trace_tolerance * softmax[action] / probabilities[row, action])
            returns[row] += trace_decay * ratio * (total - greedy_value)


@compile_kernel
def fit_batch(
    estimator: Estimator,
    decisions: Decisions,
    rows: Int64Array,
    discount: float,
    value_penalty: float,
    advantage_penalty: float,
    averaging_rate: float,
    step_number: int,
) -> None:
    """Take a gradient step on the squared errors of those `rows` that have a target.

    Advantages are centred on each decision's own probabilities (Robinson 1988). An action is then
    not credited for the good states, or the late stage of training, in which it was preferred.
    """
    scales, probabilities = estimator.scales, decisions.probabilities
    rewards, successors, returns = decisions.rewards, decisions.successors, decisions.returns
    inputs = encode_inputs(estimator.scaling, estimator.is_categorical, decisions.features, rows)
    value_activations = propagate(estimator.value_parameters[WEIGHTS], inputs)
    advantage_activations = propagate(estimator.advantage_parameters[WEIGHTS], inputs)
    means, outputs = value_activations[3], advantage_activations[3]
    value_errors = np.zeros(means.shape, np.float32)
    advantage_errors = np.zeros(outputs.shape, np.float32)
    for column in range(len(rows)):
        row = rows[column]
        if not _has_target(successors, decisions.has_return, row):
            continue
        action = decisions.actions[row]
        for part in range(2):
            value_scale, advantage_scale = scales[VALUE_SCALE, part], scales[ADVANTAGE_SCALE, part]
            center = _average_advantage(outputs, column, part, probabilities, row)
            error = (
                scales[OFFSET, part]
                - _compute_target(rewards, successors, returns, row, part, discount)
                + means[part, column] * value_scale
                + (outputs[2 * action + part, column] - center) * advantage_scale
            )
            value_errors[part, column] = _clip_error(error / value_scale) / len(rows)
            error = _clip_error(error / advantage_scale) / len(rows)
            for code in range(probabilities.shape[1]):
                weight = (code == action) - probabilities[row, code]
                advantage_errors[2 * code + part, column] = weight * error
    descend_gradient(
        estimator.value_parameters, value_activations, value_errors, value_penalty, 1.0, step_number
    )
    descend_gradient(
        estimator.advantage_parameters,
        advantage_activations,
        advantage_errors,
        advantage_penalty,
        averaging_rate,
        step_number,
    )


@compile_kernel
def _clip_error(error: float) -> float:
    return min(max(error, -MAX_ERROR), MAX_ERROR)
