"""Bending a diagram's edges around its nodes, and placing labels where they cover nothing.

An edge is a quadratic Bézier curve, as Matplotlib's connection style "arc3" draws it.
"""

import numpy as np
from scipy.spatial.distance import cdist

from pyimos.core.arrays import Float64Array

CURVATURE_OFFSETS = sorted(np.linspace(-0.9, 0.9, 37), key=abs)
CURVE_FRACTIONS = np.linspace(0, 1, 41)
LABEL_FRACTIONS = np.array([0.5, 0.4, 0.6, 0.3, 0.7])
LABEL_DIRECTIONS = np.array(
    [(0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, -1), (1, -1), (-1, 1), (0, 0)]
)


def compute_curve_points(
    start: Float64Array, end: Float64Array, curvature: float, fractions: Float64Array
) -> Float64Array:
    """Return the points at `fractions` of the way along an edge."""
    dx, dy = end - start
    control = (start + end) / 2 + curvature * np.array([dy, -dx])
    t = fractions[:, None]
    points: Float64Array = (1 - t) ** 2 * start + 2 * t * (1 - t) * control + t**2 * end
    return points


def choose_curvature(
    start: Float64Array,
    end: Float64Array,
    preferred: float,
    obstacles: Float64Array,
    clearance: float,
) -> float:
    """Return the curvature nearest `preferred` that keeps `clearance` from all `obstacles`.

    If none does, return the one that keeps the most.
    """
    distances = {}
    for offset in CURVATURE_OFFSETS:
        curvature = float(preferred + offset)
        points = compute_curve_points(start, end, curvature, CURVE_FRACTIONS)
        distances[curvature] = cdist(points, obstacles).min(initial=np.inf)
        if distances[curvature] >= clearance:
            return curvature
    return max(distances, key=distances.__getitem__)


class LabelPlacer:
    """Places labels among the `nodes`, which are circles with `node_radius`."""

    def __init__(self, nodes: Float64Array, node_radius: float) -> None:
        self._centers = nodes  # of the occupied rectangles
        self._half_sizes = np.full(nodes.shape, node_radius)
        self._line_points = np.empty((0, 2))

    def add_line(self, points: Float64Array) -> None:
        """Make labels avoid the line through `points`, where there is room."""
        self._line_points = np.vstack([self._line_points, points])

    def place_label(self, anchors: Float64Array, half_size: Float64Array) -> Float64Array:
        """Return the center that overlaps least: beside one of `anchors`, or else on it."""
        offsets = 1.15 * half_size * LABEL_DIRECTIONS
        candidates = (anchors[:, None] + offsets).reshape(-1, 2)
        depths = half_size + self._half_sizes - np.abs(candidates[:, None] - self._centers)
        overlaps = depths.clip(0).prod(axis=2).sum(axis=1)
        is_covered = (np.abs(candidates[:, None] - self._line_points) < half_size).all(axis=2)
        center: Float64Array = candidates[np.lexsort([is_covered.sum(axis=1), overlaps])[0]]
        self._centers = np.vstack([self._centers, center])
        self._half_sizes = np.vstack([self._half_sizes, half_size])
        return center
