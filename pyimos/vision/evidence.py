"""Tests of whether the rows of an invariance table, of shape (sensors, actions), are reliable."""

import numpy as np

from pyimos.core.arrays import BoolArray, Float64Array

CHANCE_LEVEL = 0.001  # per row, so that a table of noise rarely has any row that passes
# In standard errors. Chosen on OpenCV's sample images.
MIN_LEAD_OVER_MOVES, MIN_LEAD_OVER_SENSORS = 0.5, 1.0


def find_chance_rows(correlations: Float64Array, step_counts: Float64Array) -> BoolArray:
    """Test whether each sensor's autocorrelation depends on the action, by Fisher's z."""
    from scipy.special import chdtrc  # slow to import, and not needed to learn

    z = _transform_correlations(correlations)
    deviations = z - np.average(z, axis=1, weights=step_counts)[:, None]
    mask: BoolArray = chdtrc(z.shape[1] - 1, deviations**2 @ step_counts) > CHANCE_LEVEL
    return mask


def find_contested_rows(scores: Float64Array, step_counts: Float64Array) -> BoolArray:
    """Find the rows whose best move does not lead its neighbours in both directions of the table.

    Along the row, it must lead every move but one, which may be its opposite. Along the column,
    it must preserve this sensor better than any other. That detects a scene's dominant edge,
    which attracts the best moves of the neighbouring filters however many steps are taken.
    """
    z, rows, best = _transform_correlations(scores), np.arange(len(scores)), scores.argmax(axis=1)
    best_z, best_counts = z[rows, best], step_counts[best]
    errors = np.sqrt(1 / best_counts[:, None] + 1 / step_counts)
    move_leads = np.sort((best_z[:, None] - z) / errors, axis=1)[:, 2]
    rival_z = np.where(np.eye(len(z), dtype=bool), -np.inf, z[:, best]).max(axis=0)
    sensor_leads = (best_z - rival_z) * np.sqrt(best_counts / 2)
    mask: BoolArray = (move_leads < MIN_LEAD_OVER_MOVES) | (sensor_leads < MIN_LEAD_OVER_SENSORS)
    return mask


def find_rows_sharing_moves(table: Float64Array) -> BoolArray:
    """Find the rows whose best move is the same as another's, or its opposite."""
    axes = table.argmax(axis=1) % len(table)
    mask: BoolArray = np.bincount(axes)[axes] > 1
    return mask


def _transform_correlations(correlations: Float64Array) -> Float64Array:
    z: Float64Array = np.arctanh(correlations.clip(-0.999, 0.999))
    return z
