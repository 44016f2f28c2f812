import pandas as pd
import pytest

from pyimos.papers.vision.common import compute_straightness


@pytest.mark.parametrize(
    ("actions", "expected"), [([1, 5], 1), ([0, 2], 0)], ids=["opposite", "perpendicular"]
)
def test_straightness_of_alternating_moves(actions, expected):
    path = pd.DataFrame({"action": actions * 10})
    assert compute_straightness(path, 8) == pytest.approx(expected, abs=1e-9)
