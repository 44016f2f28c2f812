"""The displacement of the gaze for each action."""

import numpy as np

from pyimos.core.arrays import Float64Array
from pyimos.core.errors import validate_number
from pyimos.vision.edge_filters import Filters

STEP_LENGTH = 7.0  # pixels, for the default filter_size


def resolve_step_length(filters: Filters, step_length: float | None) -> float:
    """Return `step_length` or, if it is None, the paper's value scaled to `filters`."""
    default_length = STEP_LENGTH * filters.filter_size / Filters.filter_size
    return default_length if step_length is None else step_length


def validate_step_length(step_length: object) -> float:
    return validate_number("step_length", step_length, 0.5, 1000)


def compute_move_vectors(action_count: int, step_length: float) -> Float64Array:
    """Return each action's (dx, dy), counterclockwise from the positive x axis (equation 11)."""
    length = validate_step_length(step_length)
    angles = np.arange(action_count) * 2 * np.pi / action_count
    return np.column_stack([length * np.cos(angles), length * np.sin(angles)])
