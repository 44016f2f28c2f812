import pytest

from pyimos.papers.imos.single_trials import run_obstacle_trial
from tests.support.papers import GeneratorLearner


@pytest.mark.parametrize(
    ("obstacle", "expected_target_count"), [("nothing", 1), ("screen", 1), ("wall", 0)]
)
def test_screen_occludes_target_and_wall_also_blocks_movement(obstacle, expected_target_count):
    script = (action for action in ">>>>>>v" + ">" * 99)
    trace = run_obstacle_trial(GeneratorLearner("open-space", script), (2, 6), obstacle)
    assert trace["outcome"].str.contains("x").sum() == expected_target_count
    assert ("o" in trace["outcome"].iloc[1]) == (obstacle != "nothing")
