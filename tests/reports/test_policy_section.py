"""The report's section on a learner's policy."""

from pathlib import Path

import pytest

import pyimos
from tests.support.browser import PHONE_WIDTH
from tests.support.policies import train_driver
from tests.support.report_inputs import invoke_cli


@pytest.mark.parametrize("kind", ["fitted-q", "q-learning"])
def test_run_reports_policy_on_recent_interactions(home, kind):
    invoke_cli("run", "alternate", "--learner", kind, "--steps", "300", "--out", "o")
    html = Path("o/report.html").read_text(encoding="utf-8")
    assert "Sensors that matter" in html
    assert "action[t-1] = " in html


def test_report_omits_policy_without_one(tmp_path):
    trace = pyimos.run("alternate", steps=20)
    path = pyimos.write_report(trace, tmp_path / "a.html", learner=pyimos.FittedQ())
    assert 'id="policy"' not in path.read_text(encoding="utf-8")


def test_learner_file_report_shows_rules_and_sensors_as_text(home, open_page):
    train_driver(actions=["<b>go</b>", "brake"]).learner.save("driver.saved")
    invoke_cli("report", "driver.saved", "--sensors", "speed,<i>gap")
    with open_page(Path("driver-report.html").resolve(), PHONE_WIDTH) as page:
        cells = page.locator("#policy-rules td.label").all_inner_texts()
        assert sorted(cells) == ['"<b>go</b>"', '"brake"', "<i>gap <= 2", "<i>gap > 2"]
        assert page.locator("#policy-sensors tbody td").all_inner_texts()[:2] == [
            "<i>gap",
            "100.0%",
        ]
        assert "does not need speed" in page.locator("#policy").inner_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["new.imos"], "new.imos has made no decision from an observation"),
        (["new.imos", "--control", "trace.csv"], "--control applies to traces"),
        (["trace.csv", "--sensors", "a"], "--sensors applies to a saved learner"),
    ],
)
def test_learner_file_report_invalid_input(home, arguments, message):
    pyimos.FittedQ().save("new.imos")
    pyimos.write_trace(pyimos.run("alternate", steps=5), "trace.csv")
    assert message in invoke_cli("report", *arguments).stderr
    assert not list(Path().glob("*.html"))
