"""The perceptron's loops, against NumPy."""

import numpy as np
import pytest

from pyimos.learners.fitted_q import perceptron


def compute_outputs(weights, inputs):
    *hidden_matrices, output_matrix = perceptron.split_layers.py_func(weights, len(inputs))
    for matrix in hidden_matrices:
        inputs = np.vstack([np.maximum(0, matrix @ inputs), np.ones(inputs.shape[1])])
    return output_matrix @ inputs


@pytest.mark.parametrize(("input_count", "output_count", "sample_count"), [(1, 2, 1), (7, 6, 13)])
def test_gradient_matches_finite_differences(input_count, output_count, sample_count):
    rng = np.random.default_rng(0)
    parameters = np.zeros((4, perceptron.count_weights(input_count, output_count)), np.float32)
    parameters[perceptron.WEIGHTS] = rng.normal(0, 0.3, parameters.shape[1])
    weights = parameters[perceptron.WEIGHTS].astype(float)
    inputs = rng.normal(size=(input_count, sample_count)).astype(np.float32)
    inputs[-1] = 1
    errors = rng.normal(size=(output_count, sample_count)).astype(np.float32)

    activations = perceptron.propagate(parameters[perceptron.WEIGHTS], inputs)
    assert activations[-1] == pytest.approx(compute_outputs(weights, inputs), abs=1e-4)

    def compute_loss(weights):
        return (errors * compute_outputs(weights, inputs)).sum() + 0.25 * weights @ weights

    perceptron.descend_gradient(parameters, activations, errors, 0.5, 1.0, 1)
    gradient = parameters[perceptron.FIRST_MOMENT] / (1 - perceptron.FIRST_DECAY)
    for direction in rng.normal(0, 1e-7, (5, len(weights))):
        difference = compute_loss(weights + direction) - compute_loss(weights - direction)
        assert 2 * gradient @ direction == pytest.approx(difference, rel=1e-3)
