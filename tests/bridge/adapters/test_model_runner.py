"""Sweeps of NetLogo models, in a real NetLogo."""

import pytest

import pyimos
from pyimos.sweeps.experiment import read_experiment
from pyimos.sweeps.plan import SweepPlan
from tests.support.netlogo import write_model
from tests.support.sweeps import assert_same_lives, start_dask_cluster

MODEL_CODE = """
__includes [ "../shared/failures.nls" ]
globals [ last-tick random-value ]
to setup
  if max-pxcor != 7 [ error "The world bounds of an earlier run were not reset." ]
  resize-world 0 9 0 9
  file-open "last-tick.txt" set last-tick file-read file-close
  set random-value random 1000000
  reset-ticks
end
to go
  tick
  inject-failure
  if ticks = last-tick [ file-open "logs/end.txt" file-type random-value stop ]
end
"""
INCLUDE_CODE = """
to inject-failure
  if behaviorspace-run-number = 3 [ error "Injected error." ]
  if behaviorspace-run-number = 4 [ loop [ set random-value 0 ] ]
end
"""


@pytest.fixture
def custom_model(tmp_path):
    """The path of a model with an include, a data file and an output directory."""
    for directory in ("model/logs", "shared"):
        (tmp_path / directory).mkdir(parents=True)
    (tmp_path / "shared" / "failures.nls").write_text(INCLUDE_CODE)
    (tmp_path / "model" / "last-tick.txt").write_text("7")
    return write_model(tmp_path / "model", MODEL_CODE)


def test_sweep_runs_custom_model_with_its_dependencies(netlogo, custom_model, tmp_path):
    metrics = {"random_value": "random-value", "pair": 'list last-tick "a"'}
    experiment = {
        "model": custom_model,
        "seeds": 5,
        "steps": 20,
        "timeout": 4,
        "netlogo": {"version": netlogo.home, "metrics": metrics},
    }
    results = pyimos.sweep(experiment, tmp_path / "out", workers=1)
    assert list(results["status"]) == ["ok", "ok", "error", "timeout", "ok"]
    assert results["message"][2] == (
        "Injected error. (observer in INJECT-FAILURE, line 3 of failures.nls, called by GO)"
    )
    ok_rows = results[results["status"] == "ok"]
    assert list(ok_rows["ticks"]) == [7] * 3
    assert set(ok_rows["pair"]) == {'[7.0,"a"]'}
    assert ok_rows["random_value"].nunique() == 3
    for row in ok_rows.itertuples():
        output_file = tmp_path / "out" / row.outputs / "logs/end.txt"
        assert float(output_file.read_text()) == row.random_value
    assert results.attrs["versions"]["NetLogo"] == netlogo.version


def test_satisfaction_includes_dead_agents(one_netlogo, tmp_path):
    code = """
    to setup clear-all create-turtles 2 [ imos:create "random" [] ] reset-ticks end
    to go
      ask turtles [ __ignore imos:choose-action 0 [ 0 ] imos:add-reward ticks ]
      if ticks = 4 [ ask turtle 0 [ imos:add-reward -30 die ] ]
      tick
    end"""
    experiment = {"model": write_model(tmp_path, code), "seeds": 2, "steps": 5}
    results = pyimos.sweep(
        experiment | {"netlogo": {"version": one_netlogo.home}}, tmp_path / "out", workers=1
    )
    # The last three of nine completed decisions.
    assert list(results["satisfaction"]) == pytest.approx([(3 + 3 - 26) / 3] * 2)


def test_condition_id_changes_with_model_and_include(custom_model, tmp_path):
    paths = [custom_model, tmp_path / "shared/failures.nls"]
    condition_ids = set()
    for edited_path in (None, *paths):
        if edited_path:
            edited_path.write_bytes(edited_path.read_bytes() + b" ")
        plan = SweepPlan(read_experiment({"world": custom_model}), None)
        condition_ids.update(plan.compute_condition_ids({}))
    assert len(condition_ids) == 3


def test_condition_id_changes_with_files_under_absolute_include(tmp_path):
    for directory in ("model", "library"):
        (tmp_path / directory).mkdir()
    sources = {
        "library/outer.nls": '; "unused.nls"\n__includes [ "inner.nls" ]',
        "model/inner.nls": 'to load file-open "data.txt" end',
    }
    for name, source in sources.items():
        (tmp_path / name).write_text(source)
    model = write_model(tmp_path / "model", f'__includes [ "{tmp_path}/library/outer.nls" ]')
    condition_ids = set()
    for name in (None, *sources):
        if name:
            (tmp_path / name).write_text(f"{sources[name]} ")
        plan = SweepPlan(read_experiment({"model": model}), None)
        condition_ids.update(plan.compute_condition_ids({}))
    assert len(condition_ids) == 3


def test_resume_checks_computed_absolute_inputs_but_not_outputs(one_netlogo, tmp_path):
    (tmp_path / "data-1.txt").write_text("7")
    code = f"""
    globals [ value ]
    to setup file-open (word "{tmp_path}/data-" 1 ".txt") set value file-read end
    to go file-open (word "{tmp_path}/data-" "out" ".txt") file-print value end
    """
    netlogo_table = {"version": one_netlogo.home, "metrics": ["value"]}
    experiment = {"model": write_model(tmp_path, code), "steps": 1, "netlogo": netlogo_table}
    for seed_count in (1, 2):
        results = pyimos.sweep(experiment | {"seeds": seed_count}, tmp_path / "out", workers=1)
        assert (results.attrs["run"], set(results["value"])) == (1, {7})
    (tmp_path / "data-1.txt").write_text("8")
    with pytest.raises(pyimos.InputError, match=r"data-1\.txt, which its lives read, has changed"):
        pyimos.sweep(experiment, tmp_path / "out", workers=1)


def test_widget_sweep_gives_same_results_locally_and_on_dask(one_netlogo, tmp_path):
    pytest.importorskip("distributed")
    experiment = {
        "model": "maze",
        "steps": 200,
        "seeds": 3,
        "traces": True,
        "netlogo": {
            "version": one_netlogo.home,
            "metrics": ["moves", "bumps"],
            "stop": "bumps >= 9",
            "setup": "setup set max-length max-length + 1",  # must be undone before the next run
        },
        "vary": {"model.threshold": [2, 5], "maze": ["corridor", "small-loop"]},
    }
    with start_dask_cluster(tmp_path, workers=2) as (address, _):
        pyimos.sweep(experiment, tmp_path / "dask", scheduler=address)
    results = pyimos.sweep(experiment, tmp_path / "local", workers=1)
    assert_same_lives(tmp_path / "local", tmp_path / "dask")
    assert results["bumps"].max() == 9
    assert results["ticks"].min() < 200
    for row in results.itertuples():
        trace = pyimos.read_trace(tmp_path / "local" / row.file)
        assert trace.equals(pyimos.read_trace(tmp_path / "dask" / row.file))
        assert len(trace) == row.ticks
        assert trace.attrs["learner_options"]["threshold"] == row.threshold
        last_third = trace["proclivity"].tail(-(-len(trace) // 3))
        assert row.satisfaction == pytest.approx(last_third.mean())


@pytest.mark.parametrize(
    ("settings", "expected_suggestion"),
    [
        ({"treshold": 3}, "threshold"),
        ({"maze": "coridor"}, "corridor"),
        ({"netlogo": {"metrics": ["2 * bumbs"]}}, "bumps"),
    ],
)
def test_sweep_rejects_misspelled_name_with_suggestion(
    settings, expected_suggestion, one_netlogo, tmp_path, monkeypatch
):
    monkeypatch.setenv("NETLOGO_HOME", str(one_netlogo.home))
    with pytest.raises(pyimos.InputError, match=f"Did you mean '{expected_suggestion}'"):
        pyimos.sweep({"model": "maze", **settings}, tmp_path / "out", workers=1)
    assert not (tmp_path / "out").exists()


def test_sweep_gives_same_satisfaction_on_both_engines(one_netlogo, tmp_path, monkeypatch):
    monkeypatch.setenv("NETLOGO_HOME", str(one_netlogo.home))
    vary = {"engine": ["python", "netlogo"], "world": ["corridor", "small-loop"]}
    experiment = {"steps": 300, "seeds": 3, "timeout": 3, "vary": vary}  # less than NetLogo's start
    results = pyimos.sweep(experiment, tmp_path / "out", workers=1)
    satisfactions = results.groupby("engine")["life_satisfaction"].apply(list)
    assert satisfactions["python"] == satisfactions["netlogo"]
    assert len(set(satisfactions["python"])) == 6
