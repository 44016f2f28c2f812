"""The seed of a life or a gaze reaches a learner that was loaded from a file."""

import pytest
from click.testing import CliRunner

import pyimos
from pyimos.cli.main import main


@pytest.fixture
def saved_path(tmp_path, learner_name):
    pyimos.Life("small-loop", learner_name, seed=7).run(5).learner.save(tmp_path / "saved.imos")
    return tmp_path / "saved.imos"


def list_actions(path, **options):
    return tuple(pyimos.run("small-loop", pyimos.load(path), 300, **options)["action"])


def test_different_seeds_give_different_lives(saved_path):
    assert len({list_actions(saved_path, seed=seed) for seed in range(5)}) == 5
    assert list_actions(saved_path, seed=1) == list_actions(saved_path, seed=1)


@pytest.mark.parametrize("options", [{}, {"seed": 7}])
def test_omitted_or_original_seed_resumes_exactly(saved_path, learner_name, options):
    expected = pyimos.run("small-loop", learner_name, 305, seed=7)["action"].tolist()[5:]
    world = pyimos.Life("small-loop", learner_name, seed=7).run(5).world
    assert pyimos.run(world, pyimos.load(saved_path), 300, **options)["action"].tolist() == expected


@pytest.mark.parametrize("learner_name", ["random"])
@pytest.mark.parametrize("options", [{}, {"seed": 0}])
def test_run_command_reseeds_only_with_seed_flag(saved_path, tmp_path, options):
    arguments = ["run", "small-loop", "--learner", saved_path, "--steps", 300]
    arguments += ["--out", tmp_path / "run", *(f"--seed={seed}" for seed in options.values())]
    assert CliRunner().invoke(main, list(map(str, arguments))).exit_code == 0
    actions = tuple(pyimos.read_trace(tmp_path / "run" / "trace.parquet")["action"])
    assert actions == list_actions(saved_path, **options)
    assert (actions == list_actions(saved_path)) == (not options)


def test_gaze_reseeds_learner_object():
    def list_moves(**options):
        learner = pyimos.Invariance(4, seed=7)
        return tuple(pyimos.gaze(steps=100, learner=learner, **options).trace["action"])

    assert len({list_moves(seed=seed) for seed in range(3)}) == 3
    assert pyimos.gaze(steps=100, learner=pyimos.Invariance(4, seed=7)).learner.seed == 7
