"""The summary that `pyimos run` prints, and its agreement with reports and sweeps."""

import re

import pytest

import pyimos
from pyimos.cli.summary import format_run_summary


def test_summary_report_and_sweep_agree_on_last_third_of_1000_steps(tmp_path):
    trace = pyimos.run("corridor", "random", 1000, seed=0)
    expected = trace["proclivity"].tail(334).mean()
    assert f"{expected:.2f}" != f"{trace['proclivity'].tail(333).mean():.2f}"

    experiment = {"world": "corridor", "learner": "random", "steps": 1000, "seeds": [0]}
    results = pyimos.sweep(experiment, tmp_path / "sweep", workers=1)
    assert results["satisfaction"].tolist() == pytest.approx([expected])

    summary = format_run_summary(trace, [], planned_steps=1000)
    assert re.search(rf"late +{expected:.2f} +steps 667 to 1,000", summary)

    html = pyimos.write_report(trace, tmp_path / "report.html").read_text("utf-8")
    assert f"<dt>Late satisfaction</dt><dd>{expected:.2f}</dd>".replace("-", "−") in html


def test_summary_and_report_give_fraction_of_optimum(tmp_path):
    trace = pyimos.run("corridor")
    percent = f"{trace['proclivity'].tail(1000).mean() / (110 / 17):.0%}"
    html = pyimos.write_report(trace, tmp_path / "a.html").read_text("utf-8")
    assert f"<dt>Share of the optimum</dt><dd>{percent}</dd>" in html
    assert f"late is {percent} of it" in format_run_summary(trace, [], planned_steps=3000)
    assert f"That is {percent} of the maze&#39;s optimum, 6.47." in html
    negative_optimum_trace = pyimos.run("small-loop", map=">", steps=300, noise=0.1)
    html = pyimos.write_report(negative_optimum_trace, tmp_path / "b.html").read_text("utf-8")
    assert "Share of the optimum" not in html
    assert "optimum without noise is −1.00" in html
