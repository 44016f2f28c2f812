"""A small multilayer perceptron, trained by Adam (Kingma and Ba 2015).

Arrays have a row per unit and a column per sample, so that inner loops vectorise over samples.
The loops fix the order of every sum, which a BLAS would choose by processor.

A weight vector holds the three layers' matrices in order. Each matrix has a row per output, and
its last column is the bias, which multiplies a final input row of ones.
"""

import numpy as np

from pyimos.core.arrays import Float32Array
from pyimos.core.jit import compile_kernel

HIDDEN_COUNT = 32
# The rows of a parameter array. AVERAGE is a moving average of WEIGHTS, without their jitter.
WEIGHTS, AVERAGE, FIRST_MOMENT, SECOND_MOMENT = range(4)
LEARNING_RATE = 0.002
FIRST_DECAY, SECOND_DECAY = 0.9, 0.99

Activations = tuple[Float32Array, Float32Array, Float32Array, Float32Array]


def count_weights(input_count: int, output_count: int) -> int:
    """Return the length of a weight vector. `input_count` includes the row of ones."""
    return HIDDEN_COUNT * input_count + (HIDDEN_COUNT + output_count) * (HIDDEN_COUNT + 1)


@compile_kernel
def split_layers(
    weights: Float32Array, input_count: int
) -> tuple[Float32Array, Float32Array, Float32Array]:
    """Return views of the three matrices in `weights`."""
    first_stop = HIDDEN_COUNT * input_count
    second_stop = first_stop + HIDDEN_COUNT * (HIDDEN_COUNT + 1)
    return (
        weights[:first_stop].reshape(-1, input_count),
        weights[first_stop:second_stop].reshape(-1, HIDDEN_COUNT + 1),
        weights[second_stop:].reshape(-1, HIDDEN_COUNT + 1),
    )


@compile_kernel
def _add_product(left: Float32Array, right: Float32Array, result: Float32Array) -> None:
    """Add ``left @ right`` to the leading rows of `result`. `left` has an even number of rows."""
    inner_count, column_count = right.shape
    # Blocks of two rows and four terms keep most operands in registers.
    for row in range(0, len(left), 2):
        for k in range(0, inner_count - 3, 4):
            a, b, c, d = left[row, k], left[row, k + 1], left[row, k + 2], left[row, k + 3]
            e, f = left[row + 1, k], left[row + 1, k + 1]
            g, h = left[row + 1, k + 2], left[row + 1, k + 3]
            for column in range(column_count):
                w, x = right[k, column], right[k + 1, column]
                y, z = right[k + 2, column], right[k + 3, column]
                result[row, column] += (a * w + b * x) + (c * y + d * z)
                result[row + 1, column] += (e * w + f * x) + (g * y + h * z)
        for k in range(inner_count - inner_count % 4, inner_count):
            a, e = left[row, k], left[row + 1, k]
            for column in range(column_count):
                result[row, column] += a * right[k, column]
                result[row + 1, column] += e * right[k, column]


@compile_kernel
def _transpose(matrix: Float32Array) -> Float32Array:
    result = np.empty((matrix.shape[1], matrix.shape[0]), np.float32)
    for row in range(result.shape[0]):
        for column in range(result.shape[1]):
            result[row, column] = matrix[column, row]
    return result


@compile_kernel
def _apply_hidden_layer(matrix: Float32Array, inputs: Float32Array) -> Float32Array:
    outputs = np.zeros((HIDDEN_COUNT + 1, inputs.shape[1]), np.float32)
    _add_product(matrix, inputs, outputs)
    for column in range(outputs.shape[1]):
        outputs[HIDDEN_COUNT, column] = 1
    values = outputs.reshape(-1)
    for index in range(len(values)):
        values[index] = max(values[index], np.float32(0))
    return outputs


@compile_kernel
def propagate(weights: Float32Array, inputs: Float32Array) -> Activations:
    """Return `inputs`, the two hidden layers' activations, and the outputs."""
    first, second, third = split_layers(weights, len(inputs))
    first_hidden = _apply_hidden_layer(first, inputs)
    second_hidden = _apply_hidden_layer(second, first_hidden)
    outputs = np.zeros((len(third), inputs.shape[1]), np.float32)
    _add_product(third, second_hidden, outputs)
    return inputs, first_hidden, second_hidden, outputs


@compile_kernel
def _add_gradient(errors: Float32Array, inputs: Float32Array, gradient: Float32Array) -> None:
    """Add ``errors @ inputs.T`` to `gradient`. The last row of `inputs` is constant."""
    products = np.zeros((len(errors), len(inputs) - 1), np.float32)
    _add_product(errors, _transpose(inputs[:-1]), products)
    biases = np.zeros(len(errors), np.float32)
    for column in range(errors.shape[1]):
        for row in range(len(errors)):
            biases[row] += errors[row, column]
    for row in range(len(errors)):
        for column in range(len(inputs) - 1):
            gradient[row, column] += products[row, column]
        gradient[row, -1] += biases[row]


@compile_kernel
def _backpropagate(
    matrix: Float32Array, errors: Float32Array, hidden: Float32Array
) -> Float32Array:
    """Return the errors of the units `hidden`, from those of the layer that `matrix` feeds."""
    hidden_errors = np.zeros((HIDDEN_COUNT, errors.shape[1]), np.float32)
    _add_product(_transpose(matrix)[:HIDDEN_COUNT], errors, hidden_errors)
    values, activations = hidden_errors.reshape(-1), hidden.reshape(-1)
    for index in range(len(values)):
        values[index] *= np.float32(activations[index] > 0)
    return hidden_errors


@compile_kernel
def descend_gradient(
    parameters: Float32Array,
    activations: Activations,
    errors: Float32Array,
    penalty: float,
    averaging_rate: float,
    step_number: int,
) -> None:
    """Take step `step_number`, counted from 1, on a loss plus `penalty` × |weights|² / 2.

    `errors` is the gradient of the loss by the outputs in `activations`.
    """
    inputs, first_hidden, second_hidden, _ = activations
    weights, average = parameters[WEIGHTS], parameters[AVERAGE]
    first_moment, second_moment = parameters[FIRST_MOMENT], parameters[SECOND_MOMENT]
    _, second, third = split_layers(weights, len(inputs))
    gradient = weights * np.float32(penalty)
    first_gradient, second_gradient, third_gradient = split_layers(gradient, len(inputs))
    _add_gradient(errors, second_hidden, third_gradient)
    errors = _backpropagate(third, errors, second_hidden)
    _add_gradient(errors, first_hidden, second_gradient)
    _add_gradient(_backpropagate(second, errors, first_hidden), inputs, first_gradient)

    correction = np.sqrt(1 - SECOND_DECAY**step_number) / (1 - FIRST_DECAY**step_number)
    rate, average_rate = np.float32(LEARNING_RATE * correction), np.float32(averaging_rate)
    first_rate, second_rate = np.float32(1 - FIRST_DECAY), np.float32(1 - SECOND_DECAY)
    # Adding and subtracting it rounds tiny weights to 0, before they become slow subnormals.
    tiny = np.float32(1e-7)
    for index in range(len(weights)):
        value = gradient[index] + np.float32(1e-12)
        first_moment[index] += first_rate * (value - first_moment[index])
        second_moment[index] += second_rate * (value * value + tiny * tiny - second_moment[index])
        weight = weights[index] - rate * first_moment[index] / np.sqrt(second_moment[index])
        weights[index] = (weight + tiny) - tiny
        average[index] = (average[index] + average_rate * (weight - average[index]) + tiny) - tiny
