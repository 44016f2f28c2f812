"""The loss of Hafner et al. (2004), and two solvers that minimise it.

`data` has shape (samples, components), and is centred and whitened. `weights` has shape
(components, neurons). The activity is a = `data @ weights`.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

FloatArray = NDArray[np.floating[Any]]

_BLOCK_ROWS = 1024  # small enough for a block's activity to fit in the CPU cache
# A solver stops if the loss changes by less than `tol` per iteration over this many iterations.
_N_ITER_NO_CHANGE = 10


def compute_loss_and_gradient(
    weights: FloatArray, data: FloatArray, decorrelation: float
) -> tuple[float, FloatArray]:
    """Return the loss and its gradient with respect to `weights`.

    The loss is the mean of ln(1 + a²), plus a penalty on standard deviations other than 1, plus
    `decorrelation` times a penalty on covariances.
    """
    neuron_count = weights.shape[1]
    cauchy_loss, gradient = 0.0, np.zeros_like(weights)
    for block, activity, one_plus_square in _iterate_activity_blocks(data, weights):
        gradient += block.T @ np.divide(activity, one_plus_square, out=activity)
        cauchy_loss += float(np.log(one_plus_square, out=one_plus_square).sum())
    gradient *= 2 / (len(data) * neuron_count)

    covariance = weights.T @ weights  # of the activity, since the data is whitened
    std = np.sqrt(np.diag(covariance))
    np.fill_diagonal(covariance, 0)
    pair_weight = decorrelation / max(1, (neuron_count - 1) * (neuron_count - 2))
    gradient += weights * (2 * (std - 1) / (std * neuron_count))
    gradient += 4 * pair_weight * weights @ covariance
    penalties = np.mean((std - 1) ** 2) + pair_weight * np.sum(covariance**2)
    return cauchy_loss / (len(data) * neuron_count) + float(penalties), gradient


def solve_lbfgs(
    data: FloatArray,
    weights: FloatArray,
    decorrelation: float,
    max_iter: int,
    tol: float,
    callback: Callable[[float], None] = lambda loss: None,
) -> tuple[FloatArray, int]:
    """Minimise the penalised loss, and return the weights and the iteration count.

    `callback` receives the loss after each iteration.
    """
    losses: list[float] = []

    def evaluate_objective(flat_weights: FloatArray) -> tuple[float, FloatArray]:
        loss, gradient = compute_loss_and_gradient(
            flat_weights.reshape(weights.shape), data, decorrelation
        )
        return loss, gradient.ravel()

    def check_convergence(intermediate_result: Any) -> None:
        losses.append(intermediate_result.fun)
        callback(losses[-1])
        if (
            len(losses) > _N_ITER_NO_CHANGE
            and losses[-1 - _N_ITER_NO_CHANGE] - losses[-1] < _N_ITER_NO_CHANGE * tol
        ):
            raise StopIteration

    result = minimize(
        evaluate_objective,
        weights.astype(np.float64).ravel(),
        jac=True,
        method="L-BFGS-B",
        callback=check_convergence,
        options={"maxiter": max_iter, "gtol": 0, "maxcor": 5},
    )
    return result.x.reshape(weights.shape), len(losses)


def solve_fixed_point(
    data: FloatArray, weights: FloatArray, max_iter: int, tol: float
) -> tuple[FloatArray, int]:
    """Minimise the mean of ln(1 + a²) over orthonormal weights; return them and the iterations.

    This is Hyvärinen's symmetric fixed-point iteration. It stops when the weights converge, or
    when the loss does while the weights drift among equally sparse solutions.
    """
    previous_loss = np.inf
    for iteration in range(max_iter):
        if iteration % _N_ITER_NO_CHANGE == _N_ITER_NO_CHANGE - 1:
            loss, _ = compute_loss_and_gradient(weights, data, 0)
            if abs(previous_loss - loss) < _N_ITER_NO_CHANGE * tol:
                return weights, iteration
            previous_loss = loss
        gradient, curvature = np.zeros_like(weights), np.zeros(weights.shape[1])
        for block, activity, one_plus_square in _iterate_activity_blocks(data, weights):
            reciprocal = np.reciprocal(one_plus_square, out=one_plus_square)
            activity *= reciprocal
            gradient += block.T @ activity
            # The derivative of a / (1 + a²) is r − 2 (a r)², where r = 1 / (1 + a²).
            derivative = reciprocal
            derivative -= 2 * np.square(activity, out=activity)
            curvature += np.ones(len(block), data.dtype) @ derivative
        previous_weights, weights = weights, orthonormalize_columns(weights * curvature - gradient)
        if 1 - np.abs(np.sum(weights * previous_weights, axis=0)).min() < tol:
            return weights, iteration + 1
    return weights, max_iter


def orthonormalize_columns(matrix: FloatArray) -> FloatArray:
    """Return the matrix with orthonormal columns that is nearest to `matrix`."""
    left_vectors, _, right_vectors = np.linalg.svd(matrix, full_matrices=False)
    orthonormal_matrix: FloatArray = left_vectors @ right_vectors
    return orthonormal_matrix


def _iterate_activity_blocks(
    data: FloatArray, weights: FloatArray
) -> Iterator[tuple[FloatArray, FloatArray, FloatArray]]:
    """Yield each block of `data` with its activity a and 1 + a²."""
    weights = weights.astype(data.dtype)
    for start in range(0, len(data), _BLOCK_ROWS):
        block = data[start : start + _BLOCK_ROWS]
        activity = block @ weights
        one_plus_square = np.square(activity)
        one_plus_square += 1
        yield block, activity, one_plus_square
