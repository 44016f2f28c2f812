import signal
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import pyimos
from pyimos.cli.main import main
from tests.support.paths import DATA_DIRECTORY

pytestmark = pytest.mark.usefixtures("home")

PLUGIN_DIRECTORY = DATA_DIRECTORY / "user_package"
INTERRUPTED_RUN_SCRIPT = """
import signal, sys, pyimos
from pyimos.cli.main import main

class InterruptingWorld:
    interactions, step_count = [("a", "t", 1)], 0
    def __init__(self, seed): pass
    def enact(self, action):
        self.step_count += 1
        if self.step_count == 700:
            signal.raise_signal(signal.SIGINT)
        return "t"

pyimos.register_world("interrupting", InterruptingWorld)
main(["run", "interrupting", "--out", "out"])
"""


def invoke_cli(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def test_run_prints_summary_and_file_names():
    result = invoke_cli("run", "corridor", "--csv")
    trace = pyimos.read_trace("runs/corridor-imos-seed0/trace.parquet")
    assert trace.equals(pyimos.run("corridor"))
    assert f"{trace['proclivity'].tail(1000).mean():.2f}" in result.stdout
    for text in ("early", "late", "habits", "trace.parquet", "trace.csv", "learner.imos"):
        assert text in result.stdout


def test_run_applies_options_proclivities_and_changes():
    options = ["--set", "max-length=2", "--set", "noise=0.1", "--proclivity", ">f=-2.5"]
    changes = ["--change", "50", "map=small-loop", "--change", "70", ">t=1"]
    invoke_cli("run", "corridor", "--steps", "100", "--out", "out", *options, *changes)
    expected = pyimos.run(
        "corridor",
        steps=100,
        max_length=2,
        noise=0.1,
        proclivities={">f": -2.5},
        changes={50: {"map": "small-loop"}, 70: {"proclivities": {">t": 1}}},
    )
    assert pyimos.read_trace("out/trace.parquet").equals(expected)


def test_run_resumes_saved_learner():
    invoke_cli("run", "corridor", "--steps", "200", "--out", "first")
    invoke_cli(
        "run", "small-loop", "--steps", "9", "--learner", "first/learner.imos", "--out", "out"
    )
    schema_count = pyimos.load("first/learner.imos").schema_count
    assert pyimos.read_trace("out")["schemas"].iloc[0] == schema_count > 0


def test_run_keeps_earlier_output_unless_overwrite_is_set():
    arguments = ("run", "alternate", "--steps", "5")
    for _ in range(2):
        invoke_cli(*arguments)
    assert len(list(Path("runs").glob("*/trace.parquet"))) == 2
    invoke_cli(*arguments, "--out", "out", "--csv")
    result = invoke_cli(*arguments, "--out", "out", "--seed", "1")
    assert result.exit_code == 1
    assert "already contains trace.parquet" in result.stderr
    assert pyimos.read_trace("out").attrs["seed"] == 0
    invoke_cli(*arguments, "--out", "out", "--seed", "1", "--overwrite")
    assert pyimos.read_trace("out").attrs["seed"] == 1
    assert not Path("out/trace.csv").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["coridor"], "Did you mean 'corridor'?"),
        (["empty.txt"], "has no agent"),
        (["invalid.txt"], "invalid character 'o' in line 2"),
        (["undeclared"], "undeclared and has no proclivity"),
        (["corridor", "--proclivity", ">t=nan"], "not NaN"),
        (["corridor", "--set", "noise=NaN"], "not NaN"),
        (["corridor", "--steps", "-5"], "steps must be from 0"),
        (["corridor", "--learner", "truncated.imos"], "truncated.imos is truncated"),
        (["corridor", "--learner", "invalid.txt"], "invalid.txt is not a pyimos learner file"),
        (["corridor", "--learner", "missing.imos"], "missing.imos: No such file"),
        (["corridor", "--set", "threshold"], "NAME=VALUE"),
        (["corridor", "--set", "seed=3"], "--seed"),
        (["corridor", "--set", "recorder=3"], "Unknown option 'recorder'"),
        (["corridor", "--set", "map=a=b.txt"], "no map file a=b.txt"),
        (["corridor", "--set", "noise=" + "[" * 5000], "must be a number"),
        (["corridor", "--engine", "netlogo"], "NETLOGO_HOME is"),
    ],
)
def test_invalid_argument_prints_single_line_error(arguments, message, monkeypatch):
    class UndeclaredOutcomeWorld:
        interactions = (("a", "t", 1),)

        def __init__(self, seed):
            self.enact = lambda action: "u"

    pyimos.register_world("undeclared", UndeclaredOutcomeWorld)
    monkeypatch.setenv("NETLOGO_HOME", "nowhere")
    Path("empty.txt").write_text("###\n#.#\n")
    Path("invalid.txt").write_text("###\n#^o\n")
    pyimos.Life("corridor").run(50).learner.save("complete.imos")
    Path("truncated.imos").write_bytes(Path("complete.imos").read_bytes()[:500])
    result = invoke_cli("run", *arguments)
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr
    assert result.stderr.count("\n") == 1
    assert not list(Path().glob("runs/*"))


def test_sigint_saves_partial_trace():
    process = subprocess.run(
        [sys.executable, "-c", INTERRUPTED_RUN_SCRIPT], capture_output=True, text=True
    )
    assert process.returncode == 128 + signal.SIGINT
    assert "Traceback" not in process.stderr
    assert "stopped after 700" in process.stdout
    assert len(pyimos.read_trace("out")) == 700


def test_run_finds_entry_point_learner_by_name(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(PLUGIN_DIRECTORY))
    command = ["run", "corridor", "--learner", "rota", "--set", "repeats=2", "--steps", "6"]
    subprocess.run([sys.executable, "-m", "pyimos", *command, "--out", "out"], check=True)
    assert "".join(pyimos.read_trace("out")["action"]) == ">>vv^^"
