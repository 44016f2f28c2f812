import numpy as np
import pytest

import pyimos
from pyimos.vision.evidence import find_contested_rows, find_rows_sharing_moves
from pyimos.vision.scenes import get_photo_path
from pyimos.vision.scores import build_ideal_table


@pytest.mark.parametrize("name", ["horse", "text", "microaneurysms"])
def test_wrong_rows_of_sample_images_are_doubtful(name):
    pytest.importorskip("skimage")
    retina = pyimos.Retina(get_photo_path("brick").with_name(f"{name}.png"))
    runs = [pyimos.gaze(retina, seed=seed).rows[["right", "doubtful"]] for seed in range(4)]
    is_right, is_doubtful = np.concatenate(runs).T
    assert not is_right.all() and is_doubtful[~is_right].all()
    assert is_doubtful[is_right].mean() < 0.15


def test_row_is_contested_by_neighboring_move_or_other_sensor():
    scores, step_counts = build_ideal_table(4), np.full(8, 1000.0)
    scores[0, 1] = 0.499
    assert find_contested_rows(scores, step_counts).tolist() == [True, True, False, False]
    assert not find_contested_rows(scores, 1e6 * step_counts).any()
    scores[2] = 0.8 * scores[3]
    assert find_contested_rows(scores, 1e6 * step_counts).tolist() == [False, False, True, False]


def test_rows_with_opposite_best_moves_share_them():
    table = build_ideal_table(4)
    table[1, 4] = 1
    assert find_rows_sharing_moves(table).tolist() == [True, True, False, False]
