"""Latin hypercube and Sobol samples."""

import numpy as np
import pytest
from scipy.stats import qmc

import pyimos
from pyimos.sweeps.experiment import read_experiment
from pyimos.sweeps.plan import SweepPlan
from pyimos.sweeps.sampling import draw_sample
from tests.support.sweeps import run_sweep

NOISE_RANGE = {"from": 0, "to": 0.1}


@pytest.mark.parametrize("method", ["latin-hypercube", "sobol"])
@pytest.mark.parametrize("seed", range(5))
def test_sample_has_one_point_in_each_stratum(method, seed):
    ranges = {
        "linear": {"from": -4, "to": 12},
        "logarithmic": {"from": 1, "to": 2**16, "log": True},
        "integer": {"from": 0, "to": 15, "by": 1},
        "choice": ["a", "b"],
    }
    options = {"method": method, "points": 16, "design_seed": seed}
    points = draw_sample(options | ranges)
    columns = {key: [point[key] for point in points] for key in ranges}
    strata = np.add(columns["linear"], 4), np.log2(columns["logarithmic"]), columns["integer"]
    assert [sorted(np.floor(values)) for values in strata] == [list(range(16))] * 3
    assert columns["choice"].count("a") == 8
    assert draw_sample(dict(reversed(ranges.items())) | options) == points


def test_sobol_sample_equals_scipy():
    points = draw_sample({"method": "sobol", "points": 8, "a": NOISE_RANGE, "b": NOISE_RANGE})
    expected = qmc.Sobol(2, seed=0).random(8) * 0.1
    assert np.array([list(point.values()) for point in points]) == pytest.approx(expected)


def test_sobol_sweep_is_crossed_with_vary_and_resumes_with_more_points(tmp_path):
    sample = {
        "method": "sobol",
        "points": 3,
        "noise": NOISE_RANGE,
        "world": ["corridor", "small-loop"],
    }
    experiment = {"steps": 30, "seeds": 2, "sample": sample, "vary": {"threshold": [3, 5]}}
    first = run_sweep(experiment, tmp_path)
    assert (len(first), first.attrs["varied"]) == (12, ["noise", "world", "threshold"])
    second = run_sweep(experiment | {"sample": sample | {"points": 4}}, tmp_path)
    assert (second.attrs["run"], second["noise"].nunique()) == (4, 4)
    assert second.head(12).equals(first)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"method": "sobel"}, "Did you mean 'sobol'"),
        ({"points": 10**6}, "points must be from 1 to 100,000"),
        ({"size": 3}, "size in .sample. must be a range or a list"),
        ({"noise": {"from": 1, "to": 0}}, "needs from < to"),
        ({"noise": NOISE_RANGE | {"log": True}}, "needs 0 < from < to"),
        ({"noise": {"min": 0, "max": 1}}, "Unknown key in the range of noise"),
        ({"nosie": NOISE_RANGE}, "Did you mean 'noise'"),
        ({"threshold": [1, 2]}, "sets learner.threshold twice"),
    ],
)
def test_invalid_sample_is_refused(changes, message):
    sample = {"points": 4, "noise": NOISE_RANGE} | changes
    with pytest.raises(pyimos.InputError, match=message):
        SweepPlan(read_experiment({"world": "corridor", "threshold": 3, "sample": sample}), None)
