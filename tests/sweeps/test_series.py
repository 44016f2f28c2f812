"""The series of a sweep: their stored form, and their summary for the report."""

import io
import shutil
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import pyimos
from pyimos.analysis.time_series import summarize_series
from pyimos.cli.main import main
from pyimos.sweeps import series, series_summary
from tests.support.paths import DATA_DIRECTORY

# Populations that grow by `rate` a step for 10 steps, and then shrink to 0 at step 20.
STORED_SWEEP = DATA_DIRECTORY / "format_3" / "series_sweep"


def test_builder_keeps_values_of_every_type_across_batches(monkeypatch):
    monkeypatch.setattr(series, "MAX_PENDING_ROWS", 2)
    builder = series.SeriesBuilder(["step", "late", "mixed"])
    for step, values in enumerate([[0.5, None, 1.0], [1.5, None, 2.0], [2.5, True, [1.0, "a"]]]):
        builder.add_row(step, values)
    assert pd.read_parquet(io.BytesIO(builder.encode_parquet())).to_dict("list") == {
        "step": [0, 1, 2],
        "step (metric)": [0.5, 1.5, 2.5],
        "late": [None, None, True],
        "mixed": ["1", "2", '[1.0,"a"]'],
    }


def test_stored_series_is_readable_and_reported(tmp_path):
    table = pyimos.read_sweep_series(STORED_SWEEP)
    assert list(table.columns) == ["seed", "rate", "step", "count turtles"]
    peaks = table[table["step"] == 10].groupby("rate")["count turtles"].mean()
    assert list(peaks) == pytest.approx([10, 50], abs=6)
    result = CliRunner().invoke(main, ["report", str(STORED_SWEEP), "--out", str(tmp_path)])
    page = Path(result.output.strip()).read_text(encoding="utf-8")
    assert "peak of count turtles" in page
    assert "Every seed gave the same result" not in page  # only the final values are equal


def test_summary_is_bounded_and_its_statistics_are_exact(monkeypatch):
    monkeypatch.setattr(series_summary, "MAX_CHART_ROWS", 30)
    monkeypatch.setattr(series_summary, "MAX_CHART_LIVES", 4)
    monkeypatch.setattr(series_summary, "MAX_BATCH_ROWS", 50)
    results = pyimos.read_sweep(STORED_SWEEP)
    summary = series_summary.summarize_stored_series(STORED_SWEEP, results)
    assert (summary.table["run"].nunique(), len(summary.table)) == (4, 28)
    table = pyimos.read_sweep_series(STORED_SWEEP).assign(run=results.index.repeat(21))
    for response, values in summarize_series(table, ["count turtles"]).items():
        assert list(summary.statistics[response]) == list(values)


def test_missing_series_gets_remedy(tmp_path):
    with pytest.raises(pyimos.InputError, match="Set every = 1"):
        pyimos.read_sweep_series(DATA_DIRECTORY / "format_1" / "sweep")
    directory = shutil.copytree(STORED_SWEEP, tmp_path / "sweep")
    next(directory.glob("series/*")).write_text("corrupt")
    with pytest.raises(pyimos.InputError, match="Delete it, and the sweep will rerun"):
        pyimos.read_sweep_series(directory)
