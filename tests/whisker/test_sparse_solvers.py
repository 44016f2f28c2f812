import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime

from pyimos.whisker.sparse_solvers import compute_loss_and_gradient, orthonormalize_columns


def make_whitened_data(sample_count, component_count, seed):
    data = np.random.default_rng(seed).laplace(size=(sample_count, component_count))
    return orthonormalize_columns(data - data.mean(axis=0)) * np.sqrt(sample_count)


@given(st.integers(1, 6), st.floats(0, 20), st.integers(0, 99))
def test_gradient_matches_finite_differences(neuron_count, decorrelation, seed):
    data = make_whitened_data(1500, 5, seed)
    weights = np.random.default_rng(seed).standard_normal((5, neuron_count))

    def compute_loss(flat_weights):
        return compute_loss_and_gradient(flat_weights.reshape(5, -1), data, decorrelation)[0]

    expected = approx_fprime(weights.ravel(), compute_loss, 1e-7)
    _, gradient = compute_loss_and_gradient(weights, data, decorrelation)
    assert gradient.ravel() == pytest.approx(expected, rel=1e-4, abs=1e-5 * np.abs(expected).max())


def test_loss_matches_paper_formula():
    data = make_whitened_data(1500, 8, 0)
    weights = np.random.default_rng(1).standard_normal((8, 5))
    activity = data @ weights
    covariances = np.cov(activity.T, bias=True)[~np.eye(5, dtype=bool)]
    expected = (
        np.log(1 + activity**2).mean()
        + np.mean((activity.std(axis=0) - 1) ** 2)
        + 3 * np.sum(covariances**2) / (4 * 3)
    )
    assert compute_loss_and_gradient(weights, data, 3)[0] == pytest.approx(expected)
