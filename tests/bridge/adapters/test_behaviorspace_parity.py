"""A sweep gives the values of stock BehaviorSpace, whatever files the model uses."""

import shutil
import subprocess
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal

import pyimos
from tests.support.netlogo import (
    build_plot_widget,
    build_slider_widget,
    run_stock_experiment,
    write_model,
)
from tests.support.sweeps import start_dask_cluster

MODEL_CODE = """
globals [ scenario plot-count measure-count ]
to setup
  let name scenario
  clear-all
  random-seed behaviorspace-run-number
  let path (word "../data/" name ".txt")
  if not file-exists? path [ user-message "No data." stop ]
  file-open path create-turtles file-read file-close
  reset-ticks
end
to go
  if ticks = 6 and not any? turtles [ stop ]
  ask turtles [ forward 1 if random 100 < death-rate [ die ] ]
  every 100 [ ask turtles [ right 10 ] ]
  tick
end
to-report count-measure set measure-count measure-count + 1 report measure-count end
"""
METRICS = [
    *("count turtles", "mean [xcor] of turtles", "random 1000", "world-width"),
    *("plot-count", "count-measure", "behaviorspace-run-number", "behaviorspace-experiment-name"),
]
EXPERIMENT_XML = f"""
<experiment name="e" repetitions="2" sequentialRunOrder="{{order}}" runMetricsEveryStep="true">
  <setup>setup</setup><go>go</go>
  <postRun>export-plot "clock" (word "plots/" behaviorspace-run-number ".csv")</postRun>
  <timeLimit steps="9"/><exitCondition>random 12 = 0</exitCondition>
  {"".join(f"<metric>{metric}</metric>" for metric in METRICS)}
  <enumeratedValueSet variable="scenario">
    <value value="&quot;small&quot;"/><value value="&quot;large&quot;"/></enumeratedValueSet>
  <enumeratedValueSet variable="death-rate"><value value="5"/></enumeratedValueSet>
  <enumeratedValueSet variable="max-pxcor"><value value="4"/></enumeratedValueSet>
  <subExperiment><steppedValueSet variable="death-rate" first="0" step="100" last="100"/></subExperiment>
  <subExperiment><enumeratedValueSet variable="max-pxcor"><value value="9"/></enumeratedValueSet></subExperiment>
</experiment>"""  # noqa: E501


def write_project(directory, order="true"):
    """Write a model that computes the name of its data file, and return its path."""
    for name in ("model/plots", "data"):
        (directory / name).mkdir(parents=True)
    (directory / "data/small.txt").write_text("12")
    (directory / "data/large.txt").write_text("30")
    widgets = [
        build_slider_widget("death-rate", 0),
        build_plot_widget("clock", "plot ticks set plot-count plot-count + 1"),
        build_plot_widget("stale", "plot count rabbits"),
    ]
    experiments = [EXPERIMENT_XML.format(order=order)]
    return write_model(
        directory / "model", MODEL_CODE, experiments=experiments, extensions="", widgets=widgets
    )


def build_experiment(model, netlogo, scenarios, **table):
    table = {"version": netlogo.home, "metrics": ["count turtles"], **table}
    vary = {"scenario": scenarios}
    return {"model": model, "steps": 3, "seeds": 2, "netlogo": table, "vary": vary}


def test_sweep_of_stored_experiment_equals_stock_behaviorspace(netlogo, home, tmp_path):
    model = write_project(tmp_path / "project", "true" if netlogo.release < (7,) else "false")
    experiment = {"model": model, "netlogo": {"experiment": "e", "version": netlogo.home}}
    results = pyimos.sweep(experiment, "out", workers=1)
    assert set(results["status"]) == {"ok"}
    assert not any((model.parent / "plots").iterdir())

    options = ["--update-plots", *["--error-behavior", "ignore"] * (netlogo.release >= (7, 1))]
    table, _ = run_stock_experiment(netlogo, model, "e", *options)
    columns = ["step", "scenario", "death-rate", "max-pxcor", *METRICS]
    expected = pyimos.read_behaviorspace(table)[columns]
    actual = pyimos.read_sweep_series("out").sort_values(["behaviorspace-run-number", "step"])
    assert_frame_equal(
        actual[columns].reset_index(drop=True).astype(object),
        expected.astype(object),
        check_exact=True,
    )
    assert expected["mean [xcor] of turtles"].isna().any()
    assert expected.groupby("behaviorspace-run-number")["step"].max().nunique() > 2

    extinct = results[results["count turtles"] == 0]
    assert extinct["message"].str.startswith("The metric mean [xcor] of turtles failed").all()
    for outputs, number in zip(
        results["outputs"], results["behaviorspace-run-number"], strict=True
    ):
        paths = (Path(base, f"plots/{number:.0f}.csv") for base in (f"out/{outputs}", model.parent))
        actual_plot, expected_plot = (path.read_text().splitlines()[3:] for path in paths)
        assert actual_plot == expected_plot


def test_series_resume_and_changed_data_is_refused(one_netlogo, tmp_path):
    model, output_directory = write_project(tmp_path / "project"), tmp_path / "out"
    experiment = build_experiment(model, one_netlogo, ["small", "absent"], every=2)
    experiment["netlogo"]["go"] = "if any? turtles [ go ]"
    results = pyimos.sweep(experiment, output_directory, workers=1)
    assert list(results["count turtles"]) == [12, 12, 0, 0]
    assert "looked for ../data/absent.txt" in results["message"][2]
    series = pyimos.read_sweep_series(output_directory)
    assert list(series["step"]) == [0, 2, 3] * 4

    (output_directory / results["series_file"][0]).unlink()
    model = (tmp_path / "project").rename(tmp_path / "moved") / "model" / model.name
    experiment |= {"model": model, "seeds": 3}
    assert pyimos.sweep(experiment, output_directory, workers=1).attrs["run"] == 3
    resumed_series = pyimos.read_sweep_series(output_directory)
    assert resumed_series.query("seed < 2").reset_index(drop=True).equals(series)

    (tmp_path / "moved/data/small.txt").write_text("13")
    with pytest.raises(pyimos.InputError, match=r"small\.txt, which its lives read, has changed"):
        pyimos.sweep(experiment, output_directory, workers=1)


def test_worker_without_shared_disk_gets_files_or_fails(one_netlogo, tmp_path):
    pytest.importorskip("distributed")
    model = write_project(tmp_path / "project")
    # In its own mount namespace, the cluster sees an empty directory in place of the project.
    script = 'mount -t tmpfs none "$0" && exec "$@"'
    prefix = ["unshare", "-rm", "sh", "-c", script, str(tmp_path / "project")]
    if not shutil.which("unshare") or subprocess.run([*prefix, "true"]).returncode:
        pytest.skip("Mount namespaces are unavailable.")
    absolute_path = tmp_path / "project/data/small.txt"
    setup = f"""
    if scenario = "absolute" [ __ignore file-exists? "{absolute_path}" set scenario "small" ]
    setup file-open "plots/log.txt" file-print 1"""
    experiment = build_experiment(model, one_netlogo, ["small", "large", "absolute"], setup=setup)
    with start_dask_cluster(tmp_path, 1, prefix) as (address, _):
        results = pyimos.sweep(experiment, tmp_path / "out", scheduler=address)
    assert list(results["status"]) == ["ok"] * 4 + ["error"] * 2
    assert list(results["count turtles"][:4]) == [12, 12, 30, 30]
    assert f"{absolute_path}, which the model uses, is missing" in results["message"][4]
    assert (tmp_path / "out" / results["outputs"][0] / "plots/log.txt").read_text() == "1\n"
