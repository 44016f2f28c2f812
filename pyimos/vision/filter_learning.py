"""Learning the receptive fields together with the actions, as in the paper's Figure 19."""

from dataclasses import dataclass

import cv2
import numpy as np
import pandas as pd

from pyimos.core.arrays import Float64Array
from pyimos.core.random_streams import make_random_stream
from pyimos.vision.edge_filters import Retina
from pyimos.vision.gaze_moves import STEP_LENGTH, compute_move_vectors
from pyimos.vision.invariance import Invariance
from pyimos.vision.scores import compute_orientation_difference

HEBBIAN_RATE = 0.01


@dataclass
class LearnedFilters:
    fields: Float64Array  # (filters, y, x), with y upward
    learner: Invariance

    def score_fields(self) -> pd.DataFrame:
        """Return each field's orientation, its coherence, and the angle to its best move."""
        angles, coherence = estimate_field_orientations(self.fields)
        best_move_angles = self.learner.table.argmax(axis=1) * 360 / self.learner.actions
        errors = compute_orientation_difference(angles, best_move_angles)
        return pd.DataFrame({"edge": angles, "coherence": coherence, "error": errors})


def estimate_field_orientations(fields: Float64Array) -> tuple[Float64Array, Float64Array]:
    """Return each field's orientation in degrees and coherence (0 to 1), by structure tensor."""
    # Plain finite differences would bias the angles toward the diagonals.
    dx, dy = (
        np.array([cv2.Scharr(field, -1, *order) for field in fields]) for order in ((1, 0), (0, 1))
    )
    double_angle_sums = ((dx + 1j * dy) ** 2).sum(axis=(1, 2))
    coherence = np.abs(double_angle_sums) / (dx**2 + dy**2).sum(axis=(1, 2))
    return (np.angle(double_angle_sums, deg=True) / 2 + 90) % 180, coherence


def learn_filters(
    retina: Retina, steps: int, *, seed: int = 0, rule: str = "paper", gated: bool = True
) -> LearnedFilters:
    """Train random fields by moving the most active field toward each image patch.

    If `gated`, the update is scaled by the positive part of the next move's reward. Otherwise this
    is plain competitive Hebbian learning.
    """
    filter_count, size = retina.filters.orientations, retina.filters.filter_size
    random = np.random.default_rng(int(make_random_stream("filters", seed).random() * 2**53))
    fields = random.standard_normal((filter_count, size * size))
    fields /= np.linalg.norm(fields, axis=1, keepdims=True)
    image = np.pad(retina.filtered[::-1], size // 2 + 1, mode="wrap")[1:, 1:]
    gaussian = np.exp(-(((np.arange(size) - size // 2) / (size / 2)) ** 2))
    window = np.outer(gaussian, gaussian)

    def extract_unit_patch(x: float, y: float) -> Float64Array:
        column, row = round(x), round(y)
        patch: Float64Array = (image[row : row + size, column : column + size] * window).ravel()
        norm = np.sqrt(patch @ patch)
        return patch / norm if norm > 1e-6 else 0 * patch

    learner = Invariance(filter_count, rule=rule, seed=seed)
    move_vectors = compute_move_vectors(learner.actions, STEP_LENGTH).tolist()
    x, y = random.random() * retina.width, random.random() * retina.height
    patch = extract_unit_patch(x, y)
    action = learner.start(fields @ patch)
    for _ in range(steps):
        # The blank state, -1, selects the last field, but its zero patch causes no update.
        active_field, previous_patch = fields[learner.active], patch
        dx, dy = move_vectors[action]
        x, y = (x + dx) % retina.width, (y + dy) % retina.height
        patch = extract_unit_patch(x, y)
        action = learner.step(fields @ patch)
        if (gate := learner.reward if gated else 1.0) > 0:
            sign = np.sign(active_field @ previous_patch)
            active_field += HEBBIAN_RATE * gate * sign * previous_patch
            active_field /= np.sqrt(active_field @ active_field)
    return LearnedFilters(fields.reshape(filter_count, size, size), learner)
