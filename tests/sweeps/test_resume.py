"""Extending a stored sweep, and rejecting an incompatible experiment."""

import os
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pyimos
from pyimos.sweeps.directory import read_manifest
from pyimos.sweeps.resume import require_compatible_manifest
from tests.support.sweeps import SMALL_EXPERIMENT, assert_same_lives, count_stored_rows, run_sweep

SCRIPT = """
import dataclasses, enum, importlib, pathlib, types, warnings
import numpy as np, pandas as pd, pyimos
DIRECTORY = pathlib.Path(__file__).parent
Mode = enum.Enum("Mode", "FAST SLOW")
@dataclasses.dataclass
class Options: mode: Mode = Mode.FAST
CONSTANTS = types.SimpleNamespace(
    labels={"a", "b", "c", "d"}, table=pd.DataFrame({"x": [1.5], "y": ["z"]}), options=Options()
)
class Custom(pyimos.BaseLearner):
    def choose(self):
        import policy
        warnings.warn("This reads the script.")
        importlib.import_module("plugin")
        assert CONSTANTS.labels and np.ones(1) and policy.ACTION
        return next(DIRECTORY.glob("*.txt")).read_text()
    def learn(self, *interaction): pass
pyimos.register_learner("custom", Custom)
experiment = dict(world="alternate", learner="custom", steps=3, seeds=1)
results = pyimos.sweep(experiment, workers=1)
print(results.attrs["run"], set(results["status"]))
"""


def test_script_resumes_in_new_process_until_its_inputs_change(tmp_path):
    def run_script(script, hash_seed):
        (tmp_path / "script.py").write_text(script)
        environment = os.environ | {"PYTHONHASHSEED": str(hash_seed)}
        command = [sys.executable, "script.py"]
        process = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        return process.stdout or process.stderr

    inputs = {"policy.py": "ACTION = 'a'", "plugin.py": "", "action.txt": "a"}
    for name, text in inputs.items():
        (tmp_path / name).write_text(text)
    assert run_script(SCRIPT, 1) == "1 {'ok'}\n"
    assert run_script("# A comment.\n" + SCRIPT.replace("seeds=1", "seeds=3"), 2) == "2 {'ok'}\n"

    output_directory = tmp_path / "runs" / "sweep"
    manifest = read_manifest(output_directory)
    for name in ("plugin.py", "action.txt"):
        (tmp_path / name).write_text("b")
        with pytest.raises(pyimos.InputError, match=f"{name}, which its lives read, has changed"):
            require_compatible_manifest(output_directory, manifest, manifest, tmp_path)
        (tmp_path / name).write_text(inputs[name])
    (tmp_path / "policy.py").write_text("ACTION = 'b'")
    assert "the module policy has changed" in run_script(SCRIPT, 3)


def test_resume_checks_file_that_native_code_reads(tmp_path):
    path = str(tmp_path / "table.parquet")
    pq.write_table(pa.table({"x": [1]}), path)

    def measure(trace):
        return {"x": pq.read_table(path)["x"][0].as_py()}

    pyimos.sweep(SMALL_EXPERIMENT, tmp_path / "out", workers=1, measure=measure)
    pq.write_table(pa.table({"x": [2]}), path)
    with pytest.raises(pyimos.InputError, match=r"table\.parquet, which its lives read"):
        pyimos.sweep(SMALL_EXPERIMENT, tmp_path / "out", workers=1, measure=measure)


def test_files_that_lives_write_do_not_prevent_resuming(tmp_path):
    log_path, cache_path = tmp_path / "log.txt", tmp_path / "cache.txt"
    log_path.touch()

    def measure(trace):
        with log_path.open("a") as log:
            log.write("x")
        try:
            cache_path.read_text()
        except FileNotFoundError:
            cache_path.write_text("x")
        return {}

    for seed_count in (1, 2):
        experiment = SMALL_EXPERIMENT | {"seeds": seed_count}
        results = pyimos.sweep(experiment, tmp_path / "out", workers=1, measure=measure)
        assert (results.attrs["run"], set(results["status"])) == (2, {"ok"})


def test_resumed_sweep_runs_only_missing_lives(tmp_path):
    output_directory = tmp_path / "out"
    extended_experiment = SMALL_EXPERIMENT | {"seeds": 3, "vary": {"threshold": [8, 5, 3]}}
    reduced_experiment = SMALL_EXPERIMENT | {"vary": {}, "threshold": 8, "seeds": [2]}
    assert run_sweep(SMALL_EXPERIMENT, output_directory).attrs["run"] == 4
    assert run_sweep(extended_experiment, output_directory).attrs["run"] == 5
    results = run_sweep(reduced_experiment, output_directory)
    assert (results.attrs["run"], list(results["seed"])) == (0, [2])
    assert run_sweep(extended_experiment, output_directory).attrs["run"] == 0
    assert count_stored_rows(output_directory) == 9

    run_sweep(extended_experiment, tmp_path / "reference", workers=3)
    assert_same_lives(output_directory, tmp_path / "reference")

    results = run_sweep(SMALL_EXPERIMENT | {"traces": True}, output_directory)
    assert results.attrs["run"] == len(results) == results["file"].count() == 4


def test_changed_experiment_is_not_mixed_with_stored_lives(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("map.txt").write_text("####\n#^.#\n####")
    experiment = SMALL_EXPERIMENT | {"vary": {"map": ["map.txt", "corridor"]}}
    original_results = run_sweep(experiment, "out")
    for change, message in [
        ({"steps": 91}, "steps was 90, and is now 91"),
        ({"noise": 1}, "noise was added"),
    ]:
        with pytest.raises(pyimos.InputError, match=message):
            run_sweep(experiment | change, "out")
    Path("map.txt").write_text("###\n#^#\n###")
    with pytest.raises(pyimos.InputError, match=r"the file map\.txt has changed"):
        run_sweep(experiment, "out")
    assert pyimos.read_sweep("out").equals(original_results)

    # The edit is detected even after a run that did not include the map.
    run_sweep(SMALL_EXPERIMENT | {"vary": {"map": ["corridor"]}}, "out")
    assert run_sweep(experiment, "out").attrs["run"] == 2
