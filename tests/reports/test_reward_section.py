"""The report on lives that chose from observations."""

import random
from pathlib import Path

import pandas as pd

import pyimos
from tests.support.browser import PHONE_WIDTH
from tests.support.report_inputs import invoke_cli


def record_driver(name, **options):
    """Return a trace in which braking pays at gaps of at most 2, and the speed is irrelevant."""
    agent, generator = pyimos.RecordingAgent(name, **options), random.Random(0)
    for _ in range(600):
        gap = generator.randrange(6)
        action = agent.choose_action([generator.randrange(3), gap], ["<b>go</b>", "brake"])
        agent.add_reward(int((action == "brake") == (gap <= 2)))
        agent.end_episode()
    return agent.trace()


def test_trace_report_shows_rewards_and_policy_instead_of_criteria(home, open_page):
    trace = record_driver("q-learning", exploration=0, initial_value=2, rate=1)
    pyimos.write_trace(trace, "trace.csv")
    invoke_cli("report", "trace.csv", "--sensors", "speed,<i>gap")
    early_reward = trace["proclivity"][:200].mean()
    with open_page(Path("report.html").resolve(), PHONE_WIDTH) as page:
        assert f"from {early_reward:.3f} in the first third to 1.000" in page.inner_text(".lead")
        cells = page.locator("#policy-rules td.label").all_inner_texts()
        assert sorted(cells) == ['"<b>go</b>"', '"brake"', "<i>gap <= 2", "<i>gap > 2"]
        assert "does not need speed" in page.inner_text("#policy")
        titles = page.locator("#rewards h3").all_inner_texts()
        assert titles == ["Reward per decision", "Return per episode"]
        assert "criteri" not in page.inner_text("body").lower()


def test_mixed_trace_has_criteria_only_for_lives_with_outcomes(tmp_path):
    trace = pd.concat([pyimos.run("corridor", steps=50), record_driver("random")])
    html = pyimos.write_report(trace, tmp_path / "a.html").read_text(encoding="utf-8")
    assert html.count('data-criterion="b.5"') == 1
    assert "Comparison of conditions" not in html
    assert "of 200 recorded choices" in html


def test_random_choices_have_no_sensor_that_matters(tmp_path):
    html = pyimos.write_report(record_driver("random"), tmp_path / "a.html").read_text("utf-8")
    assert "No sensor is shown to matter" in html
    assert "Sensors that matter" not in html
