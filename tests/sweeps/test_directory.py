"""The stored format of a sweep."""

import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

import pyimos
from pyimos.cli.main import main
from pyimos.sweeps.directory import STANDARD_COLUMNS, SweepDirectory, read_parts
from tests.support.operating_system import TERMINAL_OPTIONS, press_ctrl_c
from tests.support.paths import DATA_DIRECTORY
from tests.support.sweeps import SMALL_EXPERIMENT, run_sweep, start_sweep_process, wait_until

FORMAT_1_DIRECTORY = DATA_DIRECTORY / "format_1" / "sweep"


def test_directory_with_unrelated_files_is_not_modified(tmp_path):
    (tmp_path / "results.parquet").write_text("unrelated data")
    with pytest.raises(pyimos.InputError, match=r"contains results\.parquet and is not a sweep"):
        run_sweep(SMALL_EXPERIMENT, tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["unrelated data"]


def test_format_1_sweep_is_readable(tmp_path):
    results = pyimos.read_sweep(FORMAT_1_DIRECTORY)
    assert list(results["threshold"]) == [3, 3, 3, 5, 5, 5]
    assert list(results["seed"]) == [0, 1, 2] * 2
    assert results.attrs["fixed"]["steps"] == 300
    trace = pyimos.run("corridor", steps=300, seed=2, threshold=5)
    assert results["satisfaction"].iloc[-1] == pytest.approx(trace["proclivity"].tail(100).mean())
    result = CliRunner().invoke(main, ["report", str(FORMAT_1_DIRECTORY), "--out", str(tmp_path)])
    assert "Effects on satisfaction" in Path(result.output.strip()).read_text(encoding="utf-8")


def test_sweep_without_output_manifest_resumes(tmp_path):
    expected = run_sweep(SMALL_EXPERIMENT, tmp_path)
    (tmp_path / ".pyimos-output.json").unlink()  # as version 0.1 left it
    assert run_sweep(SMALL_EXPERIMENT, tmp_path).equals(expected)


def test_corrupt_part_is_rejected(tmp_path):
    directory = shutil.copytree(FORMAT_1_DIRECTORY, tmp_path / "out")
    part_path = directory / "lives" / "000001.parquet"
    part_path.write_bytes(part_path.read_bytes()[:-9])
    with pytest.raises(pyimos.InputError, match=r"000001\.parquet is corrupt"):
        pyimos.read_sweep(directory)


def test_newer_format_version_is_rejected_and_not_overwritten(tmp_path):
    directory = shutil.copytree(FORMAT_1_DIRECTORY, tmp_path / "out")
    manifest = json.dumps({"format": "pyimos-sweep", "version": 2, "conditions": "new schema"})
    (directory / "sweep.json").write_text(manifest)
    with pytest.raises(pyimos.InputError, match=r"format version 2.*Upgrade"):
        pyimos.read_sweep(directory)
    with pytest.raises(pyimos.InputError, match=r"format version 2.*Upgrade"):
        run_sweep(SMALL_EXPERIMENT, directory)
    assert (directory / "sweep.json").read_text() == manifest


def test_input_and_output_columns_are_not_measures(tmp_path):
    input_path = tmp_path / "input.txt"
    input_path.write_text("abc")

    def copy_file(trace):
        return {"length": Path("copy.txt").write_text(input_path.read_text())}

    results = pyimos.sweep(SMALL_EXPERIMENT, tmp_path / "out", measure=copy_file, workers=1)
    assert {"input_digests", "outputs", "length"} <= set(results.columns)
    assert {"input_digests", "outputs", "length"} & set(results.attrs["measures"]) == {"length"}


def test_sweep_is_readable_while_it_runs(tmp_path):
    experiment_path, output_directory = tmp_path / "experiment.toml", tmp_path / "out"
    experiment_path.write_text('world = "corridor"\nsteps = 2000\nseeds = 100000')
    process = start_sweep_process(
        experiment_path, output_directory, "--workers", 1, **TERMINAL_OPTIONS
    )
    row_counts = set()

    def read_until_part_was_replaced():
        assert process.poll() is None, process.communicate()[1]
        row_counts.add(len(pyimos.read_sweep(output_directory)))
        return len(row_counts) > 4

    try:
        wait_until((output_directory / "sweep.json").exists)
        wait_until(read_until_part_was_replaced, 120)
    finally:
        press_ctrl_c(process)
    assert "Traceback" not in process.communicate()[1]
    assert len(pyimos.read_sweep(output_directory)) >= max(row_counts)


def test_part_that_a_reader_keeps_open_does_not_stop_sweep(tmp_path):
    row = dict.fromkeys(STANDARD_COLUMNS, "")
    with SweepDirectory(tmp_path) as directory:
        directory.add_row(row | {"seed": 0})
        directory.save_rows()
        with (tmp_path / "lives" / "000001.parquet").open("rb"):
            directory.add_row(row | {"seed": 1})
            directory.save_rows()
    assert list(read_parts(tmp_path))[-1]["seed"].to_pylist() == [0, 1]
