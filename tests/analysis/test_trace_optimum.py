"""Inferring a maze's optimum from a trace."""

import numpy as np
import pytest

import pyimos
from pyimos.analysis.lives import select_life
from pyimos.analysis.trace_optimum import infer_optimum
from pyimos.worlds.mazes import Corridor


def infer_late_optimum(trace):
    life = select_life(trace)
    return infer_optimum(trace, life, life.select_last_third())


@pytest.mark.parametrize("learner", ["imos", "random"])
@pytest.mark.parametrize(
    ("world", "options"),
    [
        ("simple-loop", {}),
        ("corridor", {"noise": 0.1, "proclivities": {">t": 4}}),
        ("small-loop", {"map": "..#>..."}),
        (">....", {}),
    ],
)
def test_inferred_optimum_matches_maze(world, options, learner, tmp_path):
    pyimos.write_trace(pyimos.run(world, learner, 600, **options), tmp_path / "trace.csv")
    optimum = infer_late_optimum(pyimos.read_trace(tmp_path / "trace.csv"))
    assert optimum == pytest.approx(pyimos.optimum(world, **options))


def test_optimum_is_weighted_by_phase_length():
    trace = pyimos.run("corridor", "random", 900, changes={800: {"map": "small-loop"}})
    optima = pyimos.optimum("corridor"), pyimos.optimum("corridor", map="small-loop")
    assert infer_late_optimum(trace) == pytest.approx(np.average(optima, weights=[2, 1]))


def test_optimum_is_none_unless_a_maze_reproduces_the_trace():
    class DoubleStepCorridor(Corridor):
        def enact(self, action):
            super().enact(action)
            return super().enact(action)

    without_x = pyimos.run("corridor", steps=300).drop(columns="x")
    other_traces = (
        pyimos.run(world, steps=300) for world in (DoubleStepCorridor(), "open-space", "alternate")
    )
    assert [infer_late_optimum(trace) for trace in (without_x, *other_traces)] == [None] * 4
