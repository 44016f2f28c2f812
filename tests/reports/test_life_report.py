"""Reports on traces, in a real browser."""

import csv
import json
import re

import pandas as pd
import pytest

import pyimos
from pyimos.reports import replay
from pyimos.traces.notation import format_label
from tests.support.browser import DESKTOP_WIDTH, PHONE_WIDTH
from tests.support.report_inputs import EXPERIMENT_CSV, invoke_cli, read_lead
from tests.support.scripted_agents import SPECIAL_LABELS, SpecialLabelWorld


@pytest.fixture(scope="module")
def run_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("run")
    assert "report.html" in invoke_cli("run", "small-loop", "--out", directory).output
    return directory


def capture_canvas(page, canvas_id):
    return page.evaluate(f"document.getElementById('{canvas_id}').toDataURL()")


def go_to_step(page, step):
    page.fill("#step", str(step))
    page.press("#step", "Enter")


@pytest.mark.parametrize("width", [DESKTOP_WIDTH, PHONE_WIDTH])
def test_report_shows_verdicts_and_replays_evidence(run_directory, open_page, width):
    trace = pyimos.read_trace(run_directory).set_index("step", drop=False)
    verdicts = pyimos.criteria(trace)
    with open_page(run_directory / "report.html", width) as page:
        assert f"{verdicts['met'].sum()} of the seven criteria" in page.inner_text(".lead")
        badge_texts = verdicts["met"].map({True: "met", False: "not met"}).fillna("inconclusive")
        assert page.locator(".badge").all_inner_texts() == badge_texts.tolist()

        page.locator("[data-criterion='b.4'] a").last.click()
        step = verdicts.loc["b.4", "steps"][-1]
        assert page.input_value("#step") == str(step)
        assert page.inner_text("#enacted") == "".join(trace.loc[step, ["action", "outcome"]])
        initial_pixels = capture_canvas(page, "map"), capture_canvas(page, "band")

        page.locator("#slider").fill("999")
        assert page.input_value("#step") == "1000"
        assert page.inner_text("#intended .current") == "".join(
            trace.loc[1000, ["action", "expected"]]
        )
        notation = page.locator("#notation span").all_text_contents()
        assert " ".join(notation) == pyimos.step_notation(trace, 993, 1000)
        assert capture_canvas(page, "map") != initial_pixels[0]
        assert capture_canvas(page, "band") != initial_pixels[1]

        page.select_option("#speed", "100")
        page.click("#play")
        page.wait_for_function("() => document.getElementById('step').value > 1010")


def test_replay_draws_agent_at_its_position(run_directory, open_page):
    x, y = pyimos.read_trace(run_directory).loc[499, ["x", "y"]]
    with open_page(run_directory / "report.html") as page:
        go_to_step(page, 500)
        color = page.evaluate(
            """([x, y]) => {
                const map = document.getElementById("map"), cellSize = map.height / 6;
                const pixelX = map.width / 2 + (x - 2.5) * cellSize;
                const pixelY = map.height / 2 - (y - 2.5) * cellSize;
                return [...map.getContext("2d").getImageData(pixelX, pixelY, 1, 1).data];
            }""",
            [x, y],
        )
        assert color == [0x1C, 0x24, 0x30, 255]


@pytest.mark.parametrize("width", [DESKTOP_WIDTH, PHONE_WIDTH])
def test_special_labels_are_escaped_in_csv_and_report(tmp_path, open_page, width):
    trace = pyimos.run(SpecialLabelWorld(), steps=400)
    pyimos.write_trace(trace, tmp_path / "trace.csv")
    reloaded = pyimos.read_trace(tmp_path / "trace.csv")
    pd.testing.assert_frame_equal(reloaded[["action", "outcome"]], trace[["action", "outcome"]])
    with (tmp_path / "trace.csv").open(newline="") as file:
        assert not [cell for row in csv.reader(file) for cell in row if cell.startswith("=")]

    invoke_cli("report", tmp_path / "trace.csv")
    with open_page(tmp_path / "report.html", width) as page:
        assert (page.locator("script").count(), page.locator("img").count()) == (2, 0)
        habits = pyimos.habits(trace)["interactions"].sum()
        assert page.locator(".habit .chip").all_text_contents() == [
            format_label(*pair) for pair in habits
        ]
        assert page.is_hidden("#map")
        for row in trace.head(len(SPECIAL_LABELS)).itertuples():
            go_to_step(page, row.step)
            assert page.text_content("#enacted") == format_label(row.action, row.outcome)


@pytest.mark.parametrize("width", [DESKTOP_WIDTH, PHONE_WIDTH])
def test_directory_report_compares_conditions(tmp_path, open_page, width):
    for learner in ("reactive", "random"):
        trace = pyimos.run_readaptation("open-space", learner, 300, 2, away=100)
        pyimos.write_trace(trace, tmp_path / f"{learner}.parquet")
    invoke_cli("report", tmp_path)
    with open_page(tmp_path / "report.html", width) as page:
        assert "highest with reactive" in page.inner_text(".lead")
        assert page.locator("#life option").count() == 4
        initial_pixels = capture_canvas(page, "band")
        page.select_option("#life", index=1)
        assert capture_canvas(page, "band") != initial_pixels
        for summary in page.locator("summary").all():
            summary.click()


def test_replay_of_long_life_retains_linked_steps(tmp_path, open_page, monkeypatch):
    monkeypatch.setattr(replay, "MAX_STEPS_PER_LIFE", 5000)
    trace = pyimos.run("small-loop", steps=12_000)
    trace.attrs.clear()
    with open_page(pyimos.write_report(trace, tmp_path / "long.html")) as page:
        assert "of this life's 12,000 steps" in page.inner_text("#truncation")
        for link in page.locator("a[data-step]").all():
            link.evaluate("link => link.click()")
            assert page.input_value("#step") == link.get_attribute("data-step")


@pytest.mark.parametrize("steps", [0, 1, 7])
def test_very_short_life_has_report(tmp_path, open_page, steps):
    invoke_cli("run", "open-space", "--steps", steps, "--out", tmp_path)
    with open_page(tmp_path / "report.html") as page:
        assert page.inner_text("h1") == (
            "imos in open-space" if steps else "The trace has no steps"
        )


def test_experiment_table_groups_lives_by_parameter(tmp_path, open_page):
    (tmp_path / "table.csv").write_text(EXPERIMENT_CSV)
    for run in range(1, 7):
        trace = pyimos.run("corridor", steps=50, seed=run).assign(run=run)
        trace.attrs["experiment"] = "<b>trial</b>"
        pyimos.write_trace(trace, tmp_path / "traces" / f"{run}.parquet")
    invoke_cli("report", tmp_path)
    with open_page(tmp_path / "report.html") as page:
        assert sorted(page.locator("td.name").all_inner_texts()) == ["rate 0", "rate 1", "rate 2"]


@pytest.mark.parametrize("width", [DESKTOP_WIDTH, PHONE_WIDTH])
def test_experiment_directory_has_metrics_of_runs_without_learner(tmp_path, open_page, width):
    (tmp_path / "table.csv").write_text(EXPERIMENT_CSV)
    invoke_cli("report", tmp_path, "--out", tmp_path / "no-traces.html")
    for run in (1, 2):
        trace = pyimos.run("corridor", steps=50, seed=run).assign(run=run)
        trace.attrs["experiment"] = "<b>trial</b>"
        pyimos.write_trace(trace, tmp_path / "traces" / f"{run}.parquet")
    invoke_cli("report", tmp_path)
    with open_page(tmp_path / "report.html", width) as page:
        assert page.inner_text("h1") == "<b>trial</b>"
        assert "effect on count <i> is that of rate" in page.inner_text("header .lead")
        assert page.inner_text("header .lead") == read_lead(tmp_path / "no-traces.html")
        assert page.locator("#conditions tbody tr").count() == 3
        assert sorted(page.locator("td.name").all_inner_texts()) == ["rate 1", "rate 2"]
        assert page.is_visible("#replay")


def test_concatenated_traces_keep_their_conditions(tmp_path, open_page):
    traces = [
        pyimos.run_lives("corridor", learner, 200, 2, **options)
        for learner, options in [("imos", {}), ("random", {}), ("imos", {"threshold": 2})]
    ]
    with open_page(pyimos.write_report(pd.concat(traces), tmp_path / "a.html")) as page:
        assert sorted(page.locator("td.name").all_inner_texts()) == ["imos", "imos (3)", "random"]


def test_widget_named_like_seed_defines_conditions(tmp_path):
    for seed in range(4):
        trace = pyimos.run("corridor", steps=50, seed=seed)
        trace.attrs["parameters"] = {"seed-count": seed % 2, "world-seed": seed}
        pyimos.write_trace(trace, tmp_path / f"{seed}.parquet")
    invoke_cli("report", tmp_path)
    names = re.findall(r"with ([^(]*) \(", read_lead(tmp_path / "report.html"))
    assert sorted(names) == ["seed-count 0", "seed-count 1"]


def test_change_is_named_in_hedonism_and_settings(tmp_path, open_page):
    changes = ["--change", 500, ">t=-5", "--change", 550, "map=corridor"]
    invoke_cli("run", "small-loop", "--steps", 600, *changes, "--out", tmp_path)
    with open_page(tmp_path / "report.html") as page:
        finding = page.inner_text("[data-criterion='a.1'] .finding")
        assert "last half of the first phase (steps 251 to 500)" in finding
        settings = page.locator("section", has_text="Settings").last.inner_text()
        assert "after step 500\n>t -5\nafter step 550\na new map" in settings


def test_prediction_charts_count_steps_without_prediction(tmp_path, open_page):
    trace = pyimos.run("corridor", steps=600)
    trace["expected"] = trace["outcome"].where(trace["step"] % 10 < 3)
    with open_page(pyimos.write_report(trace, tmp_path / "a.html")) as page:
        for title in ("Steps predicted correctly", "Steps with a prediction"):
            points = page.get_attribute(f"svg[aria-label='{title}'] polyline", "points").split()
            assert {point.split(",")[1] for point in points} == {"70.0"}  # 30% from the bottom


def test_long_intention_is_complete_or_marked(tmp_path, open_page):
    trace = pyimos.run("corridor", steps=20).assign(cycle=range(20))
    for row, length in ((0, 30), (1, replay.MAX_INTENTION_LENGTH + 7)):
        trace.loc[row, "intention"] = json.dumps([[">", "t"]] * length)
    with open_page(pyimos.write_report(trace, tmp_path / "a.html")) as page:
        assert page.locator("#intended .chip").count() == 30
        go_to_step(page, 2)
        assert "and 7 more" in page.inner_text("#intended")


def test_only_failing_step_of_composite_is_marked_as_failed(run_directory, open_page):
    trace = pyimos.read_trace(run_directory)
    is_failure = trace["expected"].notna() & (trace["expected"] != trace["outcome"])
    step = int(trace["step"][is_failure & trace["cycle"].duplicated()].iloc[0])
    with open_page(run_directory / "report.html") as page:
        go_to_step(page, step - 1)
        assert page.inner_text("#intended .verdict") == "as intended"
        go_to_step(page, step)
        assert page.inner_text("#intended .verdict") == "failed at this step"


def test_replay_opens_at_first_step_and_each_step_has_url(run_directory, open_page, browser):
    with open_page(run_directory / "report.html") as page:
        assert page.input_value("#step") == "1"
        go_to_step(page, 327)
        url = page.url
    assert url.endswith("#step=327")
    with browser.new_page(offline=True) as page:
        page.goto(url)
        assert page.input_value("#step") == "327"


@pytest.mark.parametrize(
    ("world", "symbols"), [("corridor", ">^v-/\\tf"), ("open-space", ">^vtf|*+xo")]
)
def test_key_explains_every_symbol(tmp_path, open_page, world, symbols):
    with open_page(pyimos.write_report(pyimos.run(world, steps=200), tmp_path / "a.html")) as page:
        assert "".join(page.locator("#key .symbols dt").all_inner_texts()) == symbols
        terms = page.locator("#key .terms dt").all_inner_texts()
        assert {"Proclivity", "Satisfaction", "Habit", "Schema", "Inconclusive"} <= set(terms)


class WordWorld:
    interactions = (("go", "quiet", 1), ("go", "loud", -1), ("wait", "quiet", 0))

    def enact(self, action):
        return "quiet"


def test_word_labels_are_separated(tmp_path):
    life = pyimos.Life(WordWorld(), proclivities={"go:quiet": 2}).run(300)
    path = pyimos.write_report(life.trace(), tmp_path / "a.html", learner=life.learner)
    html = path.read_text(encoding="utf-8")
    assert "goquiet" not in html
    assert '<td class="label">go:quiet</td>' in html
    assert "go:quiet 2" in html


def test_negative_satisfaction_is_not_a_fraction_of_optimum(tmp_path):
    output = invoke_cli("run", "corridor", "--learner", "random", "--out", tmp_path).output
    assert "The maze's optimum is 6.47." in read_lead(tmp_path / "report.html")
    assert "% of it" not in output
