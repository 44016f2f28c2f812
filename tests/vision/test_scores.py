"""Evaluating a learned table."""

import numpy as np

from pyimos.vision.scores import find_settling_step


def test_settling_step_follows_last_incorrect_step():
    assert find_settling_step(np.array([0, 1, 0, 1, 1], bool)) == 4


def test_settling_step_is_infinite_if_last_step_is_incorrect():
    assert find_settling_step(np.array([1, 1, 0], bool)) == np.inf
