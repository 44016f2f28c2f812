"""Expanding an experiment into conditions. These tests start no worker."""

import numpy as np
import pytest

import pyimos
from pyimos.learners.registry import LEARNERS
from pyimos.sweeps.directory import read_manifest
from pyimos.sweeps.experiment import read_experiment
from pyimos.sweeps.plan import SweepPlan
from tests.support.paths import DATA_DIRECTORY

VALID_TOML = 'world = "corridor"\nseeds = 3\nnoise = 0.1\n[vary]\nmax_length = [3, 5]\n'


def build_plan(text, directory):
    path = directory / "experiment.toml"
    path.write_bytes(text.encode())
    return SweepPlan(read_experiment(path), None)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + VALID_TOML.replace("\n", " \r\n\r\n"),
        VALID_TOML.replace("world", "World").replace("vary", "VARY").replace("max_l", "Max-L"),
        VALID_TOML.replace("max_length", "learner.max_length"),
        VALID_TOML.replace("max_length", '"learner.max_length"'),
        VALID_TOML.replace("[vary]", "[vary.learner]"),
        VALID_TOML.replace("noise", "[set]\nworld.noise"),
        VALID_TOML.replace("[3, 5]", "{ from = 3, to = 6, by = 2 }"),
        VALID_TOML.replace("[3, 5]", "[3.0, 5, 3,]"),
        VALID_TOML.replace("seeds = 3\n", "") + "seeds = [0, 1, 2]",
        VALID_TOML.replace("seeds = 3", "seeds = { from = 0, to = 2 }"),
        'learner = "imos"\nsteps = 3e3\n' + VALID_TOML,
    ],
)
def test_equivalent_experiment_files_have_same_condition_ids(text, tmp_path):
    expected, actual = build_plan(VALID_TOML, tmp_path), build_plan(text, tmp_path)
    assert actual.compute_condition_ids({}) == expected.compute_condition_ids({})
    assert list(actual.experiment.seeds) == [0, 1, 2]
    assert list(actual.columns.values()) == ["max_length"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (VALID_TOML + "treshold = [1]", "Did you mean 'threshold'"),
        (VALID_TOML + "learner.treshold = [1]", "Did you mean 'learner.threshold'"),
        (VALID_TOML + 'learner = ["imos", "reactiv"]', "Did you mean 'reactive'"),
        (VALID_TOML.replace("corridor", "coridor"), "Did you mean 'corridor'"),
        (VALID_TOML.replace("world", "wrold"), "Did you mean 'world'"),
        (VALID_TOML.replace("vary", "varry"), "Did you mean 'vary'"),
        (VALID_TOML.replace("seeds", "seads"), "Did you mean 'seeds'"),
        ('engine = "pyton"\n' + VALID_TOML, "Did you mean 'python'"),
        ('learner = "random"\n' + VALID_TOML, "Unknown key 'max_length'"),
        ('learner = ["imos"]\n' + VALID_TOML, r"under \[vary\]"),
        ("[gaze]\nrul = 'delta'", "Did you mean 'rule'"),
        ("[gaze]\nimage = 'none.png'", "image must be a file"),
        ("[netlogo]\nmodel = 'maze'\nmetric = []", "Did you mean 'metrics'"),
        ("model = 'mase'", "Did you mean 'maze'"),
        ("model = 'maze'\nseeds = [3000000000]", "seeds must be from"),
        ("", "names nothing to run"),
        (VALID_TOML + "noise = [0]", "noise twice"),
        (VALID_TOML + "world.noise = [0]", "noise twice"),
        (VALID_TOML + "threshold = []", "no values"),
        (VALID_TOML + "threshold = { from = 5, to = 1 }", "never reaches"),
        (VALID_TOML + "threshold = { from = 1, too = 5 }", "Did you mean 'to'"),
        (VALID_TOML + "threshold = [nan]", "finite"),
        ("files = ['*.csv']\n" + VALID_TOML, "No file"),
        (VALID_TOML.replace("= 3", "= 3000000"), "6,000,000 lives, and the limit is 5,000,000"),
        (VALID_TOML.replace("= 3", "= 99999999999"), "limit"),
        (VALID_TOML + "threshold = { from = 0, to = 1e15 }", "limit is 100,000"),
        (VALID_TOML + "threshold = { from = 0, to = 60000 }", "120,002 combinations"),
    ],
)
def test_invalid_experiment_error_names_cause(text, message, tmp_path):
    with pytest.raises(pyimos.InputError, match=message):
        build_plan(text, tmp_path)


def test_option_of_both_learner_and_world_requires_prefix(tmp_path, monkeypatch):
    monkeypatch.setitem(LEARNERS._registered, "noisy", lambda interactions, seed, noise=0: None)
    text = 'world = "corridor"\nlearner = "noisy"\n[vary]\n'
    with pytest.raises(pyimos.InputError, match=r"Use learner\.noise or world\.noise"):
        build_plan(text + "noise = [0, 1]", tmp_path)
    plan = build_plan(text + "learner.noise = [0, 1]\nworld.noise = [0, 1]", tmp_path)
    assert list(plan.columns.values()) == ["learner.noise", "world.noise"]


def test_option_is_varied_only_for_learners_that_accept_it():
    vary = {"learner": ["imos", "random"], "threshold": np.array([3, 5])}
    plan = SweepPlan(read_experiment({"world": "corridor", "vary": vary}), None)
    column_values = list(map(plan.get_column_values, plan.conditions))
    assert column_values == [["imos", 3], ["imos", 5], ["random", None]]


def test_absolute_files_pattern_is_digested_but_not_copied(tmp_path):
    (tmp_path / "data.bin").write_text("1")
    plan = build_plan(f"files = ['{tmp_path / '*.bin'}']\n{VALID_TOML}", tmp_path)
    assert (list(plan.digests), plan.job.files) == ([f"the file {tmp_path / 'data.bin'}"], {})


def test_condition_ids_match_stored_sweep():
    manifest = read_manifest(DATA_DIRECTORY / "format_1" / "sweep")
    experiment = {"world": "corridor", "steps": 300, "vary": {"threshold": [3, 5]}}
    plan = SweepPlan(read_experiment(experiment), None)
    assert plan.compute_condition_ids(manifest.versions) == list(manifest.conditions)
