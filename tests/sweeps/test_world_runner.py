import pytest

import pyimos
from tests.support.stochastic_worlds import DOORS_POMDP
from tests.support.sweeps import run_sweep

EXPERIMENT_TOML = """
steps = 200
seeds = [7]
traces = true
changes.100.proclivities.">t" = 2
[vary]
world = ["ring.txt", "open-space"]
learner = ["imos", "planner", "random"]
"learner.threshold" = [2, 4]
proclivities.">f" = [-3]
"""


def test_sweep_rows_and_traces_match_single_runs(tmp_path):
    (tmp_path / "ring.txt").write_text("#####\n#^..#\n#.#.#\n#...#\n#####\n")
    (tmp_path / "experiment.toml").write_text(EXPERIMENT_TOML)
    results = run_sweep(tmp_path / "experiment.toml", tmp_path / "out")
    assert len(results) == 2 * (2 + 1 + 1)
    traces = pyimos.read_trace(tmp_path / "out")
    for row in results.itertuples():
        world = tmp_path / row.world if row.world == "ring.txt" else row.world
        options = {"threshold": row.threshold} if row.learner == "imos" else {}
        options |= {"proclivities": {">f": -3}, "changes": {100: {"proclivities": {">t": 2}}}}
        expected = pyimos.run(world, row.learner, 200, 7, **options)
        assert row.satisfaction == pytest.approx(expected["proclivity"].tail(67).mean())
        assert row.life_satisfaction == pytest.approx(expected["proclivity"].mean())
        if row.world == "open-space":
            assert row.targets == expected["outcome"].tail(67).str.contains("x").sum()
        assert list(traces["action"][traces["file"] == row.file]) == list(expected["action"])


def test_sweep_resolves_pomdp_path_relative_to_experiment(tmp_path):
    (tmp_path / "doors.pomdp").write_text(DOORS_POMDP)
    (tmp_path / "experiment.toml").write_text(
        'world = "doors.pomdp"\nlearner = "planner"\nsteps = 300\nseeds = [7]\n'
    )
    [satisfaction] = run_sweep(tmp_path / "experiment.toml", tmp_path / "out")["life_satisfaction"]
    expected = pyimos.run(tmp_path / "doors.pomdp", "planner", 300, 7)
    assert satisfaction == pytest.approx(expected["proclivity"].mean())
