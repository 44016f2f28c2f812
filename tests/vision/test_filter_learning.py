"""Measuring learned receptive fields."""

import numpy as np
import pytest

from pyimos.vision.filter_learning import estimate_field_orientations
from tests.support.vision import generate_stripes, generate_texture


def test_estimated_orientation_matches_stripe_angle():
    angles, coherence = estimate_field_orientations(
        np.array([generate_stripes(30)[::-1], generate_texture()], float)
    )
    assert angles[0] == pytest.approx(30, abs=1) and coherence[0] > 0.9 > 0.2 > coherence[1]
