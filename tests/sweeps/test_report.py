"""The HTML report and the terminal summary of a sweep."""

import numpy as np
import pandas as pd
import pytest

from pyimos.sweeps.report import format_sweep_summary, write_sweep_report
from tests.support.report_inputs import read_lead
from tests.support.sweeps import build_sweep_results


@pytest.mark.parametrize(
    ("varied_values", "seed_count", "compute_score", "expected_text"),
    [
        (
            {"a": [1, 2, 3]},
            3,
            lambda rows: rows["a"] * 2 + rows["seed"],
            "it rises from 3.00 to 7.00 as a goes from 1 to 3",
        ),
        ({"a": [1, 2, 3]}, 1, lambda rows: rows["a"], "at least two seeds"),
        ({"a": [1, 2]}, 2, lambda rows: rows["a"], "Every seed gave the same"),
        ({"a": [1, 2]}, 4, lambda rows: rows["seed"] % 2 == 0, "No setting has a statistically"),
        ({}, 3, lambda rows: rows["seed"], "The mean of score is 1.00 ± 2.48"),
        ({"a": [1, 2, 3]}, 2, lambda rows: np.inf, "6 lives"),
        ({"a": ["<script>", "b"]}, 2, lambda rows: "<script>", "&lt;script&gt;"),
        ({"a": [1]}, 0, lambda rows: 0.0, "0 lives"),
    ],
)
def test_report_summarizes_results(
    varied_values, seed_count, compute_score, expected_text, tmp_path
):
    results = build_sweep_results(varied_values, seed_count, compute_score)
    html = write_sweep_report(results, tmp_path / "report.html").read_text(encoding="utf-8")
    assert expected_text in html
    assert "<script>" not in html
    assert "nan" not in html
    assert "nan" not in format_sweep_summary(results)


def test_report_defines_built_in_measures(tmp_path):
    results = build_sweep_results({"a": [1, 2]}, 2, lambda rows: rows["a"])
    results["satisfaction"] = results["life_satisfaction"] = results["score"]
    results.attrs["measures"] = ["satisfaction", "life_satisfaction"]
    html = write_sweep_report(results, tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<dt>satisfaction</dt><dd>The mean proclivity per step over the last third" in html
    assert "<dt>life_satisfaction</dt><dd>The mean proclivity per step over the whole" in html


def test_report_compares_time_series(tmp_path):
    results = build_sweep_results({"a": [10, 20]}, 5, lambda rows: 0)
    series = pd.DataFrame(
        [(run, step, a * (step == 1)) for run, a in results["a"].items() for step in range(3)],
        columns=["run", "step", "score"],
    )
    path = write_sweep_report(results, tmp_path / "report.html", series)
    assert "the peak of score is that of a: it rises from 10 to 20" in read_lead(path)
    assert "<h2>Over time</h2>" in path.read_text(encoding="utf-8")
