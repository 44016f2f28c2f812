"""Kernel ridge regression on class indicators, with a bounded number of centres."""

import functools
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.linalg
from numpy.typing import NDArray
from scipy.special import softmax

from pyimos.core.arrays import Float32Array

MAX_CENTERS = 1500
_RIDGE = 0.1
_BETWEEN_WEIGHT = 0.02
_MIN_RELEVANCE = 0.1
_MIN_SCALE = 1e-3
_SOFTMAX_GAIN = 6
_BATCH_ROWS = 2000
_MAX_LEVEL = 2**16 - 1


@dataclass(frozen=True)
class KernelRidge:
    """A Gaussian kernel classifier. With over `MAX_CENTERS` rows it is a Nyström approximation.

    Attributes
    ----------
    low, high : ndarray of shape (features,)
        The range of the training rows. Inputs are clipped to it, so that one feature far out of
        range, such as a new microphone's offset, cannot outweigh the others.
    scales : ndarray of shape (features,)
        The kernel's width along each feature.
    centers : ndarray of shape (centers, features)
        Training rows, as 16-bit fractions of the range.
    weights : ndarray of shape (centers, classes)
    """

    low: Float32Array
    high: Float32Array
    scales: Float32Array
    centers: NDArray[np.uint16]
    weights: Float32Array

    @classmethod
    def fit(cls, rows: Float32Array, labels: NDArray[np.intp], class_count: int) -> Self:
        """Fit to `rows` with the class indices `labels`. All classes have equal total weight."""
        class_rows = [np.flatnonzero(labels == label) for label in np.unique(labels)]
        within = np.mean([rows[indices].var(axis=0) for indices in class_rows], axis=0)
        between = np.var([rows[indices].mean(axis=0) for indices in class_rows], axis=0)
        total = within + between
        # A feature counts for more if it varies less within the classes than between them.
        scales = np.sqrt(within + _BETWEEN_WEIGHT * between) + _MIN_SCALE
        scales /= np.sqrt(between / (total + _MIN_SCALE**2) + _MIN_RELEVANCE)
        # The mean squared distance between two rows becomes 1.
        scales *= np.sqrt(2 * (total / scales**2).sum()) or 1
        low, high = rows.min(axis=0), rows.max(axis=0)
        fractions = (rows[_select_centers(class_rows)] - low) / np.maximum(high - low, 1e-30)
        centers = np.round(fractions * _MAX_LEVEL).astype(np.uint16)
        model = cls(low, high, scales, centers, np.zeros((len(centers), class_count), np.float32))

        root_weights = np.sqrt(len(rows) / len(class_rows) / np.bincount(labels)[labels])[:, None]
        targets = root_weights * (np.eye(class_count)[labels] - 1 / class_count)
        gram = _RIDGE * model._compute_kernel(model._decode_centers()).astype(np.float64)
        gram[np.diag_indices_from(gram)] += 1e-4  # equal rows make the matrix singular
        moments = np.zeros(model.weights.shape)
        for start in range(0, len(rows), _BATCH_ROWS):
            batch = slice(start, start + _BATCH_ROWS)
            kernel = root_weights[batch] * model._compute_kernel(rows[batch])
            gram += kernel.T @ kernel
            moments += kernel.T @ targets[batch]
        model.weights[:] = scipy.linalg.cho_solve(scipy.linalg.cho_factor(gram), moments)
        return model

    def predict_probabilities(self, rows: Float32Array) -> Float32Array:
        """Return the softmax of each row's class scores. It is not calibrated."""
        batches = np.split(rows, range(_BATCH_ROWS, len(rows), _BATCH_ROWS))
        scores = np.concatenate([self._compute_kernel(batch) @ self.weights for batch in batches])
        probabilities: Float32Array = softmax(_SOFTMAX_GAIN * scores, axis=1)
        return probabilities

    def _decode_centers(self) -> Float32Array:
        rows: Float32Array = self.low + self.centers * ((self.high - self.low) / _MAX_LEVEL)
        return rows

    def _standardize_rows(self, rows: Float32Array) -> Float32Array:
        points: Float32Array = rows.clip(self.low, self.high) - (self.low + self.high) / 2
        return points / self.scales

    @functools.cached_property
    def _standardized_centers(self) -> Float32Array:
        return self._standardize_rows(self._decode_centers())

    def _compute_kernel(self, rows: Float32Array) -> Float32Array:
        points, centers = self._standardize_rows(rows), self._standardized_centers
        norms = np.einsum("ij,ij->i", points, points), np.einsum("ij,ij->i", centers, centers)
        kernel: Float32Array = np.exp(2 * points @ centers.T - norms[0][:, None] - norms[1])
        return kernel


def _select_centers(class_rows: list[NDArray[np.intp]]) -> NDArray[np.intp]:
    """Choose evenly spaced rows of each class. A small class leaves its quota to the others."""
    selected: list[int] = []
    for index, indices in enumerate(sorted(class_rows, key=len)):
        quota = max(1, (MAX_CENTERS - len(selected)) // (len(class_rows) - index))
        positions = np.linspace(0, len(indices) - 1, min(quota, len(indices)))
        selected.extend(indices[positions.round().astype(int)])
    return np.array(selected)
