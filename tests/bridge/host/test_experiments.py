"""`run_experiment` and `pyimos netlogo experiment`, in a real NetLogo."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import pyimos
import pyimos_bridge
from pyimos_bridge import NetLogoError
from tests.support.bridge_commands import (
    assert_traces_match_table,
    invoke_cli,
    write_experiment_model,
)
from tests.support.netlogo import build_experiment_xml, build_plot_widget, write_model
from tests.support.operating_system import TERMINAL_OPTIONS, press_ctrl_c
from tests.support.paths import DATA_DIRECTORY

pytestmark = pytest.mark.usefixtures("home")


def test_experiment_is_independent_of_thread_count_and_overwrites_only_on_request(netlogo):
    model = write_experiment_model(runs=6, steps=50)
    traces = []
    for threads in (1, 2):
        options = ["--netlogo", netlogo.version, "--threads", threads, "--out", threads]
        assert invoke_cli("netlogo", "experiment", model, "e", *options).exit_code == 0
        assert_traces_match_table(f"{threads}/table.csv", f"{threads}/traces", 6)
        traces.append(pyimos.read_trace(f"{threads}/traces"))
    assert traces[0].equals(traces[1])
    assert "already contains" in invoke_cli("netlogo", "experiment", model, "e", "--out", 1).stderr
    model = write_experiment_model(runs=2)
    options = ["--netlogo", netlogo.version, "--out", 1, "--overwrite"]
    assert invoke_cli("netlogo", "experiment", model, "e", *options).exit_code == 0
    assert_traces_match_table("1/table.csv", "1/traces", 2)
    model = write_experiment_model(go="og")
    assert invoke_cli("netlogo", "experiment", model, "e", *options).exit_code == 1
    assert_traces_match_table("1/table.csv", "1/traces", 2)


@pytest.mark.parametrize(
    ("go_code", "expected_message"),
    [("go show 1 / (ticks - 2)", "Run #1.*Division by zero"), ("og", "Nothing named OG")],
)
def test_experiment_raises_runtime_and_compile_errors(go_code, expected_message, netlogo):
    with pytest.raises(NetLogoError, match=expected_message):
        pyimos_bridge.run_experiment(write_experiment_model(go=go_code), "e", netlogo=netlogo)


def test_interrupted_experiment_has_only_complete_runs_in_table(netlogo):
    model = write_experiment_model(runs=5000, steps=500)
    arguments = ["netlogo", "experiment", model, "e", "--out", "out", "--netlogo", netlogo.home]
    with subprocess.Popen(
        [sys.executable, "-m", "pyimos", *arguments],
        stderr=subprocess.PIPE,
        encoding="utf-8",
        **TERMINAL_OPTIONS,
    ) as process:
        while process.poll() is None and not Path("out-partial/traces/run-00004.parquet").exists():
            time.sleep(0.02)
        press_ctrl_c(process)
        _, stderr = process.communicate(timeout=60)
    assert process.returncode == 130
    assert "Exception" not in stderr
    step_counts = pyimos.read_trace("out/traces").groupby("run").size()
    assert set(step_counts[pyimos.read_behaviorspace("out/table.csv")["run"]]) == {500}


def test_nlogox_model_runs_in_netlogo_7_and_is_rejected_by_6(netlogo, host):
    path = Path(shutil.copy(DATA_DIRECTORY / "small.nlogox", "small.nlogox")).resolve()
    if netlogo.release < (7,):
        with pytest.raises(pyimos.InputError, match="needs NetLogo 7"):
            host.call_function(pyimos_bridge.NetLogo, path)
        with pytest.raises(pyimos.InputError, match="needs NetLogo 7"):
            pyimos_bridge.run_experiment(path, "e", netlogo=netlogo)
        return
    model = host.open(path)
    model.command("setup repeat 5 [ go ]")
    assert len(model.trace()) == 5
    assert_traces_match_table(*pyimos_bridge.run_experiment(path, "e", netlogo=netlogo), 2)


def test_experiment_updates_plots_and_survives_failed_metric_in_c_locale(netlogo):
    code = """
    to setup clear-all reset-ticks end
    to go tick if ticks = 3 [ export-plot "clock" "clock.csv" ] end"""
    widgets = [build_plot_widget("clock", "plot ticks"), build_plot_widget("stale", "plot og")]
    experiment = build_experiment_xml("año", runs=1, steps=3, metrics=["ticks", "1 / count links"])
    experiment = experiment.replace('EveryStep="false"', 'EveryStep="true"')
    Path("país").mkdir()
    model = write_model("país", code, experiments=[experiment], widgets=widgets)
    arguments = ["netlogo", "experiment", model, "año", "--out", "out", "--netlogo", netlogo.home]
    result = subprocess.run(
        [sys.executable, "-m", "pyimos", *arguments],
        env=os.environ | {"LC_ALL": "C"},
        capture_output=True,
        encoding="utf-8",
    )
    assert result.returncode == 0, result.stderr
    assert "Run #1: Division by zero." in result.stderr
    table = pyimos.read_behaviorspace("out/table.csv")
    assert list(table["ticks"]) == [0, 1, 2, 3]
    assert table["1 / count links"].isna().all()
    assert Path("país/clock.csv").read_text().count('"0","true"') == 4


def test_experiment_error_names_agent_procedure_and_include(netlogo):
    Path("movement.nls").write_text("to move\n  ask turtles [ forward 1 / xcor ]\nend\n")
    code = '__includes [ "movement.nls" ] to setup create-turtles 1 end to go move end'
    model = write_model(".", code, experiments=[build_experiment_xml("e", runs=1, steps=1)])
    with pytest.raises(NetLogoError, match=r"turtle 0 in MOVE, line 2 of movement\.nls"):
        pyimos_bridge.run_experiment(model, "e", netlogo=netlogo)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("NetLogo 6.4.0", "NetLogo 5.1.0", "saved by NetLogo 5.1.0.*To convert it"),
        ("one-of", "two-of", r"TWO-OF.*\(GO, line 16 of model\.nlogo\)"),
    ],
)
def test_experiment_explains_model_that_does_not_open(old, new, message, one_netlogo):
    model = write_experiment_model()
    model.write_text(model.read_text().replace(old, new))
    with pytest.raises(NetLogoError, match=message):
        pyimos_bridge.run_experiment(model, "e", netlogo=one_netlogo)


def test_experiment_with_duplicate_name_is_refused():
    model = write_model(".", "", experiments=[build_experiment_xml("e", runs=1, steps=1)] * 2)
    with pytest.raises(pyimos.InputError, match="has 2 experiments with the name 'e'"):
        pyimos_bridge.run_experiment(model, "e")
