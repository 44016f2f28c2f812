"""The installed extension in a NetLogo that is started by its own launch script."""

import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import pyimos
from pyimos_bridge import literal
from pyimos_bridge.installation.jar import write_jar
from tests.support.bridge_commands import (
    assert_traces_match_table,
    invoke_cli,
    write_experiment_model,
)
from tests.support.netlogo import USER_PACKAGE_PATH, run_stock_experiment, start_stock_netlogo
from tests.support.operating_system import IS_WINDOWS, skip_on_windows

pytestmark = pytest.mark.usefixtures("home")


def capture_experiment_stderr(netlogo, model, **environment):
    """Run the experiment "e". A jar in the model's directory overrides the installed one."""
    _, stderr = run_stock_experiment(netlogo, model, "e", **environment)
    return stderr


@pytest.mark.parametrize(
    "setup_code", ["setup", 'start-learner "imos"'], ids=["clear-all", "no clear-all"]
)
def test_traces_of_parallel_runs_match_table(setup_code, netlogo):
    model = write_experiment_model(runs=9, steps=101, setup=f'{setup_code} imos:record "traces"')
    for trace_directory in ("traces/e", "traces/e-2"):
        table, _ = run_stock_experiment(netlogo, model, "e", "--threads", "3")
        assert_traces_match_table(table, trace_directory, 9)


def test_custom_learner_runs_in_behaviorspace(netlogo):
    model = write_experiment_model(setup='start-learner "rota"', steps=7, metrics=["action"])
    table, _ = run_stock_experiment(netlogo, model, "e", PYTHONPATH=USER_PACKAGE_PATH)
    assert pyimos.read_behaviorspace(table)["action"].tolist() == ["b"]


@pytest.mark.parametrize("step_seconds", [0.01, 999], ids=["stepping", "hanging"])
def test_child_writes_trace_and_exits_when_netlogo_is_killed(step_seconds, one_netlogo):
    pid_file = Path.cwd() / "child.pid"
    outcome = literal(f"sleep {step_seconds} {pid_file}")
    model = write_experiment_model(
        setup='start-learner "fault-injecting" imos:record "traces"',
        go=f"set action (imos:next-action {outcome} 1) tick",
        steps=10**6,
    )
    arguments = ["--model", model, "--experiment", "e"]
    environment = {"PYTHONPATH": USER_PACKAGE_PATH}
    with start_stock_netlogo(one_netlogo, *arguments, environment=environment) as script:
        while script.poll() is None and not (pid_file.exists() and (pid := pid_file.read_text())):
            time.sleep(0.05)
        java = child = psutil.Process(int(pid))
        # On Windows, a virtual environment's python.exe starts the interpreter as its child.
        while "pyimos_bridge.child" in java.cmdline():
            java = psutil.Process(java.ppid())
        java.kill()
    deadline = time.monotonic() + 60
    while child.is_running() and child.status() != psutil.STATUS_ZOMBIE:
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert len(pyimos.read_trace("traces")) >= 1


def test_missing_or_unsuitable_python_error_includes_remedy(one_netlogo, tmp_path):
    model = write_experiment_model()
    write_jar(tmp_path, one_netlogo.api_version, python="/missing/my python")
    stderr = capture_experiment_stderr(one_netlogo, model)
    assert "/missing/my python cannot be started. Run `pyimos netlogo install`" in stderr
    stderr = capture_experiment_stderr(one_netlogo, model, PYIMOS_PYTHON=sys.executable)
    assert "ERROR" not in stderr
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "empty-venv"], check=True)
    python_without_pyimos = str(
        tmp_path / "empty-venv" / ("Scripts" if IS_WINDOWS else "bin") / "python"
    )
    stderr = capture_experiment_stderr(one_netlogo, model, PYIMOS_PYTHON=python_without_pyimos)
    assert "No module named 'pyimos_bridge'" in stderr
    assert "Set PYIMOS_PYTHON" in stderr


@skip_on_windows("A file name on Windows cannot contain a quote or a backslash.")
def test_paths_with_special_characters_reach_python_unchanged(one_netlogo, home, tmp_path):
    python = tmp_path / 'my "py\\thon" é'
    python.write_text(f'#!/bin/sh\necho "a banner"\nexec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    write_jar(tmp_path, one_netlogo.api_version, python=str(python))
    file_name = 'it\'s "a" b\\c.imos'
    model = write_experiment_model(setup=f"setup imos:save {literal(f'~/{file_name}')}")
    assert "a banner" in capture_experiment_stderr(one_netlogo, model)
    assert isinstance(pyimos.load(home / file_name), pyimos.Imos)


def test_outdated_jar_fails_in_stock_netlogo_but_not_when_hosted(one_netlogo, hosts, monkeypatch):
    model = write_experiment_model()
    with monkeypatch.context() as patch:
        patch.setattr("pyimos_bridge.installation.jar.compute_protocol_version", lambda: "0.old")
        write_jar(Path.cwd(), one_netlogo.api_version)
    assert "uses protocol 0.old" in capture_experiment_stderr(one_netlogo, model)
    assert "Remove it" in invoke_cli("netlogo", "experiment", model, "e").stderr
    hosted_model = hosts(one_netlogo).open_untracked(model)
    hosted_model.command("setup go")
    assert hosted_model.report("imos:age") == 1
    hosted_model.close()
