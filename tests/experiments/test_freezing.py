"""Training, then evaluation: learner files and `freeze`."""

import pytest

import pyimos
from tests.support.sweeps import run_sweep


@pytest.fixture(params=["fitted-q", "q-learning"])
def learner_name(request):
    return request.param


def save_trained_learner(path, name="q-learning", step_count=300):
    pyimos.Life("alternate", name).run(step_count).learner.save(path)
    return path


def test_frozen_file_acts_greedily_without_learning(learner_name, tmp_path):
    path = save_trained_learner(tmp_path / "trained.imos", learner_name, 1000)
    life = pyimos.Life("alternate", str(path), freeze=True).run(200)
    assert life.learner.memory()["model"] == pyimos.load(path).memory()["model"]
    assert set(life.trace()["proclivity"][10:]) == {1}
    assert life.trace().attrs["frozen"]


def test_freeze_restores_mode_of_object():
    learner = pyimos.QLearning()  # takes the world's interactions
    pyimos.run("alternate", learner, 10, freeze=True)
    assert not learner.frozen
    learner.freeze()
    assert pyimos.run("alternate", learner, 10).attrs["frozen"]
    pyimos.run("alternate", learner, 10, freeze=True)
    assert learner.frozen


def test_file_saved_frozen_learns_without_freeze(tmp_path):
    pyimos.Life("alternate", pyimos.QLearning(), freeze=True).learner.save(tmp_path / "a.imos")
    life = pyimos.Life("alternate", tmp_path / "a.imos").run(10)
    assert life.learner.schema_count > 0
    assert "frozen" not in life.trace().attrs


def test_invalid_freeze_names_cause(tmp_path):
    with pytest.raises(pyimos.InputError, match="imos cannot be frozen"):
        pyimos.run("alternate", save_trained_learner(tmp_path / "a.imos", "imos"), freeze=True)
    with pytest.raises(pyimos.InputError, match="needs a trained learner, but 'fitted-q'"):
        pyimos.run("alternate", "fitted-q", freeze=True)
    with pytest.raises(pyimos.InputError, match="freeze must be true or false, not 'no'"):
        pyimos.run("alternate", pyimos.QLearning(), freeze="no")


def test_protocols_accept_name_and_frozen_file(learner_name, tmp_path, monkeypatch):
    monkeypatch.setattr("pyimos.experiments.protocols.CONTROL_STEPS", 500)
    path = save_trained_learner(tmp_path / "trained.imos", learner_name)
    assert len(pyimos.assess("corridor", learner_name, 300, 2, history=1)) == 7
    assert len(pyimos.assess("alternate", path, 300, 2, freeze=True, noise=0.1)) == 7
    assert pyimos.run_lives("alternate", path, 20, 2, freeze=True).attrs["frozen"]


def test_revalued_proclivity_changes_behavior(learner_name):
    changes = {300: {"proclivities": {"af": 3, "bf": 3}}}
    trace = pyimos.run("alternate", learner_name, 3000, changes=changes)
    assert trace["proclivity"].tail(300).mean() > 2


def test_sweep_freezes_only_files_and_tracks_their_digest(tmp_path):
    path = save_trained_learner(tmp_path / "trained.imos")
    (tmp_path / "experiment.toml").write_text(
        'world = "alternate"\nsteps = 90\nseeds = [4]\n'
        '[vary]\nlearner = ["trained.imos", "random"]\nfreeze = [true, false]\n'
    )
    results = run_sweep(tmp_path / "experiment.toml", tmp_path / "out")
    assert results["freeze"].isna().tolist() == [False, False, True]
    for row in results.iloc[:2].itertuples():
        trace = pyimos.run("alternate", path, 90, 4, freeze=row.freeze)
        assert row.life_satisfaction == pytest.approx(trace["proclivity"].mean())
    save_trained_learner(path, step_count=301)
    with pytest.raises(pyimos.InputError, match=r"trained\.imos has changed"):
        run_sweep(tmp_path / "experiment.toml", tmp_path / "out")


@pytest.mark.parametrize(
    ("learner", "message"), [("imos", "needs a trained learner"), ("a.imos", "cannot be frozen")]
)
def test_sweep_rejects_invalid_freeze(learner, message, tmp_path):
    save_trained_learner(tmp_path / "a.imos", "imos")
    (tmp_path / "experiment.toml").write_text(
        f'world = "alternate"\nlearner = "{learner}"\nfreeze = true\n'
    )
    with pytest.raises(pyimos.PyimosError, match=message):
        run_sweep(tmp_path / "experiment.toml", tmp_path / "out")
