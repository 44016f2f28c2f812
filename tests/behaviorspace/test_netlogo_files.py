"""Files that real NetLogo writes, and the notebook."""

import shutil
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

import nbclient
import nbformat
import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import pyimos_bridge
from pyimos import BehaviorSpaceWarning, read_behaviorspace
from tests.support.netlogo import run_stock_experiment, write_model
from tests.support.paths import DOCS_DIRECTORY

NOTEBOOK_PATH = DOCS_DIRECTORY / "tutorials/strategies.ipynb"
MODEL_CODE = """
globals [ n tag on? pair ]
to setup reset-ticks end
to go tick end
"""


def run_experiment(netlogo, formats, metrics, variables, condition=None):
    """Run an experiment whose runs last `n` steps, and return the path of each format."""
    values = "".join(
        f'<enumeratedValueSet variable="{name}">'
        + "".join(f"<value value={quoteattr(value)}/>" for value in options)
        + "</enumeratedValueSet>"
        for name, options in variables.items()
    )
    every_step = "false" if condition else "true"
    experiment = (
        f'<experiment name="trial" repetitions="3" runMetricsEveryStep="{every_step}">'
        "<setup>setup</setup><go>go</go><exitCondition>ticks = n</exitCondition>"
        + "".join(f"<metric>{escape(metric)}</metric>" for metric in metrics)
        + (f"<runMetricsCondition>{condition}</runMetricsCondition>" if condition else "")
        + f"{values}</experiment>"
    )
    model = write_model(Path.cwd(), MODEL_CODE, experiments=[experiment])
    paths = {name: Path.cwd() / f"{name}.csv" for name in formats}
    options = [part for name, path in paths.items() for part in (f"--{name}", path)]
    paths["table"], _ = run_stock_experiment(netlogo, model, "trial", "--threads", "2", *options)
    return paths


def test_netlogo_table_and_spreadsheet_give_equal_frames(netlogo, home):
    labels = ["<script>", "=1+1", "$x$", "NA", "007"]
    metrics = ["ticks / 3", "1 / (ticks - 2)", "ticks > 2", r'"a, \"b\"\n"', "list ticks [ 1 ]"]
    variables = {
        "n": ["2", "5"],
        "tag": [f'"{label}"' for label in labels],
        "on?": ["true"],
        "pair": ["[1 2]"],
    }
    paths = run_experiment(
        netlogo, ["spreadsheet"], [*metrics, "tag"], variables, "ticks mod 2 = 0"
    )
    with pytest.warns(BehaviorSpaceWarning, match="30 cell"):
        table, spreadsheet = (read_behaviorspace(paths[name]) for name in ("table", "spreadsheet"))
    assert_frame_equal(table, spreadsheet, check_exact=True)
    assert table.attrs["netlogo_version"] == netlogo.version
    assert table["tag"].unique().tolist() == table["tag.1"].unique().tolist() == labels
    assert table.loc[table["run"] == 30, "step"].tolist()[:3] == [0, 2, 4]
    row = [30, 4, 5, "007", True, (1, 2), 4 / 3, 0.5, True, 'a, "b"\n', [4, [1]], "007"]
    assert table.query("run == 30 and step == 4").iloc[0].tolist() == row
    assert len(spreadsheet.attrs["dropped"]) == 1


def test_netlogo_stats_and_lists_match_table(netlogo, home):
    metrics = ["ticks * behaviorspace-run-number", "range ticks", "list n 0.5"]
    formats = ["spreadsheet", "stats", "lists"]
    paths = run_experiment(netlogo, formats, metrics, {"n": ["3", "2"]})
    frames = {name: read_behaviorspace(path) for name, path in paths.items()}
    assert [frame.attrs["format"] for frame in frames.values()] == list(frames)
    table = frames["table"]
    assert len(table) == 3 * 4 + 3 * 3
    assert_frame_equal(frames["spreadsheet"], table)
    assert_frame_equal(frames["lists"], table.drop(columns=metrics[0]))
    stats = frames["stats"].set_index(["n", "step"]).sort_index()
    means = table.groupby(["n", "step"])[metrics[0]].mean()
    np.testing.assert_allclose(stats[f"(mean) {metrics[0]}"], means)
    assert stats["(mean) range ticks"].iloc[-1] == [0, 1, 2]


def test_notebook_is_stored_without_outputs():
    cells = nbformat.read(NOTEBOOK_PATH, 4).cells
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in cells)


def test_notebook_plots_strategy_by_initial_condition(one_netlogo, home, monkeypatch):
    monkeypatch.setenv("NETLOGO_HOME", str(one_netlogo.home))
    monkeypatch.delenv("MPLBACKEND", raising=False)
    shutil.copytree(pyimos_bridge.model_path("open-space").parent, "models")
    model = Path("models", "open-space.nlogo").absolute()
    text = model.read_text(encoding="utf-8")
    text = text.replace('repetitions="10"', 'repetitions="1"').replace('steps="30"', 'steps="4"')
    model.write_text(text, encoding="utf-8")
    notebook = nbformat.read(NOTEBOOK_PATH, 4)
    [parameter_cell] = [
        cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", [])
    ]
    parameter_cell.source += f"\nMODEL = {str(model)!r}"
    # The model also reports each strategy, as a metric of the table.
    assertion_code = (
        "assert len(lives) == 16\n"
        "assert lives.sort_values('run')['strategy'].tolist() == runs['strategy'].tolist()"
    )
    notebook.cells.append(nbformat.v4.new_code_cell(assertion_code))
    nbclient.NotebookClient(notebook, timeout=200).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 2
