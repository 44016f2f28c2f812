"""Reports on BehaviorSpace files."""

import random
import re

import numpy as np
import pandas as pd
import pytest

import pyimos
from tests.support.browser import DESKTOP_WIDTH, PHONE_WIDTH
from tests.support.report_inputs import (
    EXPERIMENT_CSV,
    invoke_cli,
    read_lead,
    write_behaviorspace_table,
)


@pytest.mark.parametrize("width", [DESKTOP_WIDTH, PHONE_WIDTH])
def test_truncated_table_is_reported_with_escaped_labels(tmp_path, open_page, width):
    (tmp_path / "table.csv").write_text(EXPERIMENT_CSV + '"6","0","9","1')
    result = invoke_cli("report", tmp_path / "table.csv")
    assert "Warning" in result.stderr
    with open_page(tmp_path / "table-report.html", width) as page:
        assert page.inner_text("h1") == "<b>trial</b>"
        assert page.inner_text(".lead") == (
            "6 runs, which vary rate. None finished, so all values are those up to step 10. "
            "The largest effect on count <i> is that of rate: it rises from 0 to 20 as rate goes "
            "from 0 to 2."
        )
        assert page.locator("td", has_text="<script>").count() == 3
        assert page.locator(".legend span").all_inner_texts() == ["rate 0", "rate 1", "rate 2"]
        assert "Data dropped" in page.inner_text("main")


def test_stats_file_and_table_of_interactions_are_reported(tmp_path):
    def render_report(header_lines, column_names, rows):
        lines = [",".join(f'"{cell}"' for cell in row) for row in (column_names, *rows)]
        (tmp_path / "file.csv").write_text("\n".join([*header_lines, *lines, ""]))
        assert invoke_cli("report", tmp_path / "file.csv", "--overwrite").exit_code == 0
        return (tmp_path / "file-report.html").read_text(encoding="utf-8")

    header_lines = EXPERIMENT_CSV.splitlines()[:6]
    stats_html = render_report(
        [header_lines[0].replace("Table", "Stats"), *header_lines[1:]],
        ["rate", "[step]", "(mean) x", "(std) x"],
        [(rate, step, rate * step, 1) for rate in (1, 2) for step in range(5)],
    )
    assert "2 conditions, which vary rate" in stats_html
    assert "highest with rate 2 (8.00)" in stats_html

    steps = pyimos.run("small-loop")[["step", "action", "outcome", "proclivity"]]
    steps["action"] = steps["action"].replace("\\", "r")
    rows = [(1, 0, 0, 0, 0), *((1, *row) for row in steps.itertuples(index=False))]
    trace_html = render_report(
        header_lines, ["[run number]", "[step]", "action", "outcome", "proclivity"], rows
    )
    assert "active perception" in trace_html


def build_table(levels, compute_metric, steps=(100,), repetitions=3):
    """Return the rows of a table, in the order in which one thread writes them."""
    index = pd.MultiIndex.from_product([*levels.values(), range(repetitions), steps])
    rows = index.to_frame(index=False, name=[*levels, "repetition", "step"])
    rows.insert(0, "run", rows.index // len(steps) + 1)
    noise = np.random.default_rng(0).normal(0, 0.01, len(rows))
    return rows.assign(y=compute_metric(rows) + noise).drop(columns="repetition")


def write_table_report(directory, rows, cut_byte_count=0):
    path = write_behaviorspace_table(directory / "table.csv", rows)
    path.write_bytes(path.read_bytes()[: -cut_byte_count or None])
    assert invoke_cli("report", path).exit_code == 0
    return directory / "table-report.html"


@pytest.mark.parametrize("name", ["seed-dispersal-distance", "initial-seeds", "seed"])
def test_parameter_named_like_seed_keeps_its_effect(tmp_path, name):
    rows = build_table({name: [1, 5, 10, 20]}, lambda rows: 10 * rows[name])
    lead = read_lead(write_table_report(tmp_path, rows))
    assert lead.endswith(f"it rises from 10 to 200 as {name} goes from 1 to 20.")


@pytest.mark.parametrize("name", ["random-seed", "my-seed"])
def test_seed_without_effect_counts_as_repetitions(tmp_path, name):
    levels = {"rate": [10, 20], name: range(8)}
    path = write_table_report(tmp_path, build_table(levels, lambda rows: rows["rate"], [1], 1))
    assert read_lead(path).startswith("16 runs, which vary rate. The largest effect")
    assert f"The values of {name} count as repetitions" in path.read_text(encoding="utf-8")


@pytest.mark.parametrize("width", [DESKTOP_WIDTH, PHONE_WIDTH])
def test_crossed_effects_get_table_and_line_per_level(tmp_path, open_page, width):
    rows = build_table(
        {"density": [20, 60, 100], "wind": ["<i>east", "west"]},
        lambda rows: rows["density"].where(rows["wind"] != "west", 120 - rows["density"]),
    )
    with open_page(write_table_report(tmp_path, rows), width) as page:
        lead = page.inner_text(".lead")
        assert "with wind <i>east, it rises from 20" in lead
        assert "with wind west, it falls from 100" in lead
        assert page.locator(".legend span").all_inner_texts() == ["wind <i>east", "wind west"]
        assert page.locator("polyline").count() == 2
        differences = page.locator(".interaction .significant .difference").all_inner_texts()
        assert [text[:3] for text in differences] == ["+40", "−40", "+80", "−80"]


@pytest.mark.parametrize("cut_byte_count", [0, 4])
@pytest.mark.parametrize("thread_count", [1, 3])
def test_unfinished_runs_are_left_out(tmp_path, thread_count, cut_byte_count):
    rows = build_table(
        {"growth": [1, 2, 3]}, lambda rows: rows["growth"] * rows["step"], range(101), 4
    )
    rows = rows.iloc[np.lexsort([rows["step"], (rows["run"] - 1) // thread_count])]
    path = write_table_report(tmp_path, rows[: -90 * thread_count], cut_byte_count)
    assert f"{thread_count} did not finish" in read_lead(path)
    assert "rises from 100 to 300" in read_lead(path)


def test_runs_that_stop_early_count_as_ended(tmp_path):
    rows = build_table({"rate": [10, 20]}, lambda rows: rows["rate"], range(50), 4)
    rows = rows[rows["step"] < 50 - 4 * rows["run"]]
    path = write_table_report(tmp_path, rows)
    assert "finish" not in read_lead(path)
    assert "Runs ended at steps 17 to 45" in path.read_text(encoding="utf-8")


def test_transient_effect_leads_and_each_condition_has_a_line(tmp_path, open_page):
    rows = build_table(
        {"size": range(10, 120, 10)},
        lambda rows: rows["size"] * (1 - abs(rows["step"] / 10 - 1)),
        range(21),
        repetitions=1,
    )
    with open_page(write_table_report(tmp_path, rows)) as page:
        assert "the peak of y is that of size: it rises from 10 to 110" in page.inner_text(".lead")
        lines = page.locator("#time polyline").all()
        assert len({line.get_attribute("stroke") for line in lines}) == 11


PARAMETER_POOLS = [
    [1, 2, 3, 4, 5, 6, 7],
    [0.001, 0.01, 1e9, ""],
    ["a", "<script>", ""],
    ["true", "false"],
    ["[1 2]", "[3]"],
    list(np.linspace(-1, 1, 40)),
]
METRIC_POOLS = [[0], [0, 1], [1e-12, 5.5, 1e15], [2, "Infinity", "<EngineException>"], ["x", "y"]]


@pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::pyimos.BehaviorSpaceWarning")
@pytest.mark.parametrize("case", range(25))
def test_arbitrary_table_has_page_with_finite_numbers(tmp_path, case):
    generator = random.Random(case)
    parameter_pools = generator.choices(PARAMETER_POOLS, k=generator.randrange(5))
    parameters = generator.sample(["a", "seed", "Runs", "b", "random-seed"], len(parameter_pools))
    metric_pools = generator.choices(METRIC_POOLS, k=generator.randrange(3))
    max_step_count = generator.choice([1, 4])
    rows = [
        [run, *values, step, *map(generator.choice, metric_pools)]
        for run in range(1, 1 + generator.choice([1, 2, 3, 6, 20, 60]))
        for values in [[*map(generator.choice, parameter_pools)]]
        for step in range(generator.randint(1, max_step_count))
    ]
    columns = ["run", *parameters, "step", *["y", "z"][: len(metric_pools)]]
    path = write_behaviorspace_table(tmp_path / "table.csv", pd.DataFrame(rows, columns=columns))
    html = pyimos.write_report(pyimos.read_behaviorspace(path), tmp_path / "a.html").read_text(
        "utf-8"
    )
    assert not re.search(r"\b(nan|inf)\b|<script>", html)
