"""The report's section on a planner's machine."""

import re
from pathlib import Path
from types import SimpleNamespace

import pytest

import pyimos
from pyimos.analysis.machines import MachineGraph
from tests.support.report_inputs import BRANCHING_MACHINE, invoke_cli


def test_machine_section_has_diagram_and_escaped_labels(tmp_path):
    learner = SimpleNamespace(machine=lambda: BRANCHING_MACHINE)
    path = pyimos.write_report(pyimos.run("alternate"), tmp_path / "a.html", learner=learner)
    section = re.search(r'<section id="machine">.*?</section>', path.read_text("utf-8"), re.S)[0]
    assert "<img" in section
    assert "Its plan branches" in section
    assert '<td class="label planned">t → 2 (65%)\nf (30%)</td>' in section
    assert "&lt;b&gt; → 1" in section


def test_planner_run_reports_machine_and_cycle(home):
    result = invoke_cli("run", "simple-loop", "--learner", "planner", "--out", "o")
    assert re.search(r"late is (98|99|100)% of it", result.output)
    html = Path("o/report.html").read_text(encoding="utf-8")
    assert "The inferred machine" in html
    assert "with satisfaction 3.00:" in html
    assert "State count" in html
    assert MachineGraph(pyimos.load("o/learner.imos")).satisfaction == pytest.approx(3)
    invoke_cli("report", "o")
    assert "The inferred machine" in Path("o/report-2.html").read_text(encoding="utf-8")
