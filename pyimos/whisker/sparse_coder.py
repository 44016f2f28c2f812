"""Sparse coding as a scikit-learn estimator."""

import warnings
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import eigh
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from pyimos.core.errors import (
    InputError,
    make_unknown_name_error,
    validate_integer,
    validate_number,
)
from pyimos.core.numerics import limit_to_one_thread, make_numpy_generator
from pyimos.whisker.sparse_solvers import (
    FloatArray,
    orthonormalize_columns,
    solve_fixed_point,
    solve_lbfgs,
)

SOLVERS = ("fixed-point", "lbfgs")
MAX_COMPONENTS = 10_000
_SUBSAMPLE_SIZE = 16_000
_BLOCK_ROWS = 2048
_FLOAT_DTYPES = [np.float64, np.float32]


class SparseCoder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Linear neurons trained to maximise the sparseness of their activity.

    The estimator centres the data, projects it on its leading principal components and whitens
    it. The filters include those steps: ``transform(X) == (X - mean_) @ components_.T``.

    Parameters
    ----------
    neurons : int, default 32
        The number of filters. It is capped at the number of principal components.
    solver : {"fixed-point", "lbfgs"}, default "fixed-point"
        "fixed-point" keeps the neurons exactly uncorrelated. "lbfgs" minimises the paper's loss.
    principal_components : int, default 100
        The maximum number of principal components.
    decorrelation : float, default 10.0
        The weight of the covariance penalty in the "lbfgs" loss. The paper's value, 1, yields
        duplicate neurons.
    max_iter : int, default 1000
        The maximum number of solver iterations.
    tol : float, default 1e-5
        The solver stops when the improvement per iteration is below `tol`.
    seed : int, default 0
        Seed for the initial weights.

    Attributes
    ----------
    components_ : ndarray of shape (neurons, features)
        The filters, sparsest first, signed so that the activity has positive skewness.
    mean_ : ndarray of shape (features,)
        The mean of the training data.
    principal_axes_ : ndarray of shape (components, features)
        The principal axes, in order of decreasing variance.
    explained_variance_ : ndarray of shape (components,)
        The variance along each principal axis.
    explained_variance_ratio_ : ndarray of shape (components,)
        `explained_variance_` as a fraction of the total variance.
    n_iter_ : int
        The number of solver iterations on the full data.

    References
    ----------
    Hafner, Fend, König and Körding (2004). Predicting properties of the rat somatosensory system
    by sparse coding. Neural Information Processing – Letters and Reviews 4(1), 11–18.
    """

    def __init__(
        self,
        neurons: int = 32,
        *,
        solver: str = "fixed-point",
        principal_components: int = 100,
        decorrelation: float = 10.0,
        max_iter: int = 1000,
        tol: float = 1e-5,
        seed: int = 0,
    ) -> None:
        self.neurons = neurons
        self.solver = solver
        self.principal_components = principal_components
        self.decorrelation = decorrelation
        self.max_iter = max_iter
        self.tol = tol
        self.seed = seed

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn the filters from `X`.

        Parameters
        ----------
        X : array-like of shape (samples, features)
            The training data.
        y : object, optional
            Ignored.

        Returns
        -------
        SparseCoder
            This estimator.

        Raises
        ------
        InputError
            If a parameter is invalid, `X` is constant, or both its dimensions exceed 10,000.
        """
        self.validate_parameters()
        samples = validate_data(self, X, dtype=_FLOAT_DTYPES, ensure_min_samples=2)
        with limit_to_one_thread():
            self._fit_principal_components(samples)
            whitening = (self.principal_axes_.T / np.sqrt(self.explained_variance_)).astype(
                samples.dtype
            )
            whitened = np.concatenate(
                [block @ whitening for block in _iterate_centred_blocks(samples, self.mean_)],
                dtype=np.float32,
            )
            if whitened.shape[1] < self.neurons:
                warnings.warn(
                    f"neurons is {self.neurons}, but the data has only {whitened.shape[1]} "
                    "principal components, so only that many are learned. Reduce neurons.",
                    stacklevel=2,
                )
            weights = _orient_and_sort_weights(self._optimize_weights(whitened), whitened)
            self.components_ = (whitening @ weights).T.astype(samples.dtype)
        return self

    def transform(self, X: ArrayLike) -> FloatArray:
        """Compute the activity of the neurons.

        Parameters
        ----------
        X : array-like of shape (samples, features)
            The input data.

        Returns
        -------
        ndarray of shape (samples, neurons)
            The activity.
        """
        check_is_fitted(self)
        samples = validate_data(self, X, dtype=_FLOAT_DTYPES, reset=False)
        return np.concatenate(
            [block @ self.components_.T for block in _iterate_centred_blocks(samples, self.mean_)]
        )

    def validate_parameters(self) -> None:
        if self.solver not in SOLVERS:
            raise make_unknown_name_error("solver", self.solver, SOLVERS)
        validate_integer("neurons", self.neurons, 1, MAX_COMPONENTS)
        validate_integer("principal_components", self.principal_components, 1, MAX_COMPONENTS)
        validate_integer("max_iter", self.max_iter, 1, 10**9)
        validate_number("decorrelation", self.decorrelation, 0, 10**6)
        validate_number("tol", self.tol, 0, 1)

    def random_components(self) -> FloatArray:
        """Return the initial filters, which are random orthonormal directions in whitened space.

        Returns
        -------
        ndarray of shape (neurons, features)
            An untrained control for `components_`.
        """
        check_is_fitted(self)
        weights = self._make_initial_weights().T / np.sqrt(self.explained_variance_)
        filters: FloatArray = weights @ self.principal_axes_
        return filters

    def _fit_principal_components(self, samples: FloatArray) -> None:
        sample_count, feature_count = samples.shape
        self.mean_ = samples.mean(axis=0, dtype=np.float64).astype(samples.dtype)
        if min(sample_count, feature_count) > MAX_COMPONENTS:
            raise InputError(
                f"X has shape {samples.shape}, but only one dimension may exceed "
                f"{MAX_COMPONENTS:,}."
            )
        # For wide data, the Gram matrix has the covariance's eigenvalues and is much smaller.
        wide_data = samples - self.mean_ if 2 * sample_count < feature_count else None
        size = feature_count if wide_data is None else sample_count
        blocks = (
            _iterate_centred_blocks(samples, self.mean_) if wide_data is None else [wide_data.T]
        )
        moments = np.zeros((size, size), samples.dtype)
        for block in blocks:
            moments += block.T @ block
        moments /= sample_count
        component_count = min(int(self.principal_components), feature_count, sample_count - 1)
        variances, axes = eigh(moments, subset_by_index=[size - component_count, size - 1])
        # Whitening would amplify directions that contain only rounding error.
        epsilon = np.finfo(samples.dtype).eps
        noise_floor = 10 * epsilon * variances[-1] + np.sum((100 * epsilon * self.mean_) ** 2)
        indices = np.flatnonzero(variances > noise_floor)[::-1]
        if not len(indices):
            raise InputError("All samples in X are equal, so there is nothing to learn.")
        axes = axes.T[indices]
        if wide_data is not None:
            axes = axes @ wide_data / np.sqrt(sample_count * variances[indices, None])
        largest_loadings = axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)]
        self.principal_axes_ = axes * np.sign(largest_loadings)[:, None]
        self.explained_variance_ = variances[indices]
        self.explained_variance_ratio_ = variances[indices] / np.trace(moments)

    def _make_initial_weights(self) -> FloatArray:
        generator = make_numpy_generator("sparse coder", self.seed)
        component_count = len(self.principal_axes_)
        shape = (component_count, min(int(self.neurons), component_count))
        return orthonormalize_columns(generator.standard_normal(shape))

    def _optimize_weights(self, whitened: FloatArray) -> FloatArray:
        weights, max_iter = self._make_initial_weights(), int(self.max_iter)
        # A warm start on a subsample does most of the optimisation at a fraction of the cost.
        stride = len(whitened) // _SUBSAMPLE_SIZE
        subsamples = [np.ascontiguousarray(whitened[::stride])] if stride > 1 else []
        for data in [*subsamples, whitened]:
            if self.solver == "lbfgs":
                weights, self.n_iter_ = solve_lbfgs(
                    data, weights, self.decorrelation, max_iter, self.tol
                )
            else:
                weights, self.n_iter_ = solve_fixed_point(data, weights, max_iter, self.tol)
        if self.n_iter_ >= max_iter:
            warnings.warn(
                f"The solver did not converge in {max_iter} iterations. Raise max_iter or tol, or "
                "use more samples. Gaussian data has no sparse solution.",
                ConvergenceWarning,
                stacklevel=3,
            )
        return weights

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def compute_sparseness(activity: FloatArray) -> FloatArray:
    """Return the mean of ln(1 + a²) for each standardised column a of `activity`.

    Lower is sparser, and a Gaussian gives 0.533.
    """
    standardized = (activity - activity.mean(axis=0)) / activity.std(axis=0)
    sparseness: FloatArray = np.log1p(standardized**2).mean(axis=0, dtype=np.float64)
    return sparseness


def _iterate_centred_blocks(samples: FloatArray, mean: FloatArray) -> Iterator[FloatArray]:
    """Yield `samples - mean` in blocks, to avoid a full copy."""
    for start in range(0, len(samples), _BLOCK_ROWS):
        yield samples[start : start + _BLOCK_ROWS] - mean


def _orient_and_sort_weights(weights: FloatArray, whitened: FloatArray) -> FloatArray:
    """Give each neuron's activity positive skewness, and put the sparsest neuron first."""
    activity = whitened[:: max(1, len(whitened) // _SUBSAMPLE_SIZE)] @ weights.astype(np.float32)
    signs = np.where(np.sum(activity * activity * activity, axis=0) < 0, -1, 1)
    order = np.argsort(compute_sparseness(activity), kind="stable")
    sorted_weights: FloatArray = (weights * signs)[:, order]
    return sorted_weights
