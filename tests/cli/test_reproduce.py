import subprocess
import sys

import pandas as pd
import pytest

from pyimos.papers import catalog
from pyimos.papers.claims import MAJORITY, Claim, Measure, StudyData
from pyimos.papers.estimates import SampleProportion
from tests.support.papers import invoke_reproduce, make_coin_study, patch_studies, run_coin_tosses


@pytest.mark.parametrize(
    ("name", "expected_message"),
    [
        ("haffner", "mean 'hafner'"),
        ("2013", "mean '2012'"),
        ("wisker", "mean 'whisker'"),
        ("", "Unknown paper ''"),
    ],
)
def test_unknown_paper_fails_with_suggestion_and_choices(name, expected_message, home):
    result = invoke_reproduce(name)
    assert result.exit_code == 1 and expected_message in result.stderr
    assert "Choose from: 2012, georgeon" in result.stderr
    assert not (home.parent / "runs").exists()


def test_missing_extra_fails_before_any_study_runs(monkeypatch, home):
    monkeypatch.setattr(catalog, "find_spec", lambda name: None)
    result = invoke_reproduce()
    assert result.exit_code == 1 and 'pip install "pyimos[papers]"' in result.stderr
    assert "Measuring" not in result.stderr and not (home.parent / "runs").exists()
    assert catalog.require_extras(catalog.find_papers(["imos", "whisker"])) is None


def test_command_module_imports_neither_numpy_nor_pandas():
    code = "import sys, pyimos.cli.reproduce; print({'numpy', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_errors_in_study_figure_and_claim_are_isolated(monkeypatch, tmp_path):
    def run_with_failing_figure(quick):
        return StudyData(run_coin_tosses(quick).runs, {"A figure": lambda: {}[1]})

    invalid_measure = Measure("Tails", SampleProportion("tails", "coin"), holds=MAJORITY)
    invalid_claim = Claim("invalid-column", "p. 2", "Tails", [invalid_measure])
    patch_studies(
        monkeypatch,
        make_coin_study("failing-run", lambda quick: 1 / 0),
        make_coin_study("failing-figure", run_with_failing_figure),
        make_coin_study("valid", extra_claims=[invalid_claim]),
    )
    result = invoke_reproduce("2012", "--workers", 1, "--out", tmp_path)
    assert result.exit_code == 1
    assert "ZeroDivisionError" in result.stderr and "KeyError" in result.stderr
    assert pd.read_csv(tmp_path / "claims.csv", index_col="claim")["verdict"].to_dict() == {
        "failing-run": "error",
        "failing-figure": "holds",
        "valid": "holds",
        "invalid-column": "error",
    }
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "ZeroDivisionError" in html and "&lt;b&gt;Heads" in html and "quick run" not in html


def test_exception_without_message_fails_the_command(monkeypatch, tmp_path):
    def raise_timeout(quick):
        raise TimeoutError

    patch_studies(monkeypatch, make_coin_study("timeout", raise_timeout))
    result = invoke_reproduce("2012", "--workers", 1, "--out", tmp_path)
    assert result.exit_code == 1 and "Some parts failed" in result.stderr


def test_keyboard_interrupt_saves_completed_studies(monkeypatch, tmp_path):
    def raise_interrupt(quick):
        raise KeyboardInterrupt

    patch_studies(
        monkeypatch, make_coin_study("completed"), make_coin_study("slow", raise_interrupt)
    )
    result = invoke_reproduce("2012", "--workers", 1, "--out", tmp_path)
    assert result.exit_code == 130 and "has 1 of 2 studies" in result.stderr
    assert pd.read_csv(tmp_path / "claims.csv")["claim"].tolist() == ["completed"]
    assert "are missing: Slow." in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_default_output_directories_are_numbered(monkeypatch, home):
    patch_studies(monkeypatch, make_coin_study("valid"))
    assert [invoke_reproduce("imos").exit_code for _ in range(2)] == [0, 0]
    directory_names = sorted(path.name for path in (home.parent / "runs").iterdir())
    assert directory_names == ["reproduce-2012", "reproduce-2012-2"]
