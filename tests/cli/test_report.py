"""The options and errors of `pyimos report`, and the report of an interrupted run."""

import shutil

import pytest

import pyimos
from tests.support.report_inputs import invoke_cli


@pytest.fixture(scope="module")
def run_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("run")
    assert "report.html" in invoke_cli("run", "small-loop", "--out", directory).output
    return directory


def test_existing_file_is_replaced_only_with_overwrite(run_directory, tmp_path):
    directory = shutil.copytree(run_directory, tmp_path / "run")
    report_path = directory / "report.html"
    earlier_report = report_path.read_bytes()
    assert invoke_cli("report", directory).stdout.strip() == str(directory / "report-2.html")
    assert "already contains" in invoke_cli("report", directory, "--out", report_path).stderr
    trace = directory / "trace.parquet"
    assert "ends in .html" in invoke_cli("report", directory, "--out", trace, "--overwrite").stderr
    assert report_path.read_bytes() == earlier_report
    (directory / ".pyimos-output.json").unlink()  # as version 0.1 left it
    assert invoke_cli("report", trace, "--overwrite").stdout.strip() == str(report_path)
    assert "Active perception" in report_path.read_text(encoding="utf-8")


def test_control_option_is_applied(run_directory, tmp_path):
    pyimos.write_trace(pyimos.run("small-loop", "random"), tmp_path / "control.parquet")
    invoke_cli(
        "report", run_directory, "--control", tmp_path / "control.parquet", "--out", tmp_path
    )
    assert "A control life gives" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_invalid_source_fails_without_writing_a_report(tmp_path):
    (tmp_path / "notes.txt").write_text("hello")
    for name, message in [("none", "no trace"), ("notes.txt", "not a trace"), (".", "no trace")]:
        result = invoke_cli("report", tmp_path / name)
        assert result.exit_code == 1
        assert message in result.stderr
    assert not list(tmp_path.glob("*.html"))


def test_interrupted_run_writes_report(tmp_path, monkeypatch):
    def raise_interrupt(bar, steps):
        raise KeyboardInterrupt

    monkeypatch.setattr("tqdm.tqdm.update", raise_interrupt)
    assert invoke_cli("run", "corridor", "--out", tmp_path).exit_code == 130
    steps = len(pyimos.read_trace(tmp_path))
    assert 0 < steps < 3000
    assert f"{steps:,} steps" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_interrupted_report_keeps_trace(tmp_path, monkeypatch):
    def raise_interrupt(*arguments, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr("pyimos.experiments.run_directory.write_report", raise_interrupt)
    assert invoke_cli("run", "corridor", "--out", tmp_path, "--overwrite").exit_code == 130
    assert {path.name for path in tmp_path.glob("[!.]*")} == {"learner.imos", "trace.parquet"}
    assert len(pyimos.read_trace(tmp_path)) == 3000
