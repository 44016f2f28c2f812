"""Inputs that the tests of machines, plots and reports share."""

import csv
import html
import re

import pandas as pd
from click.testing import CliRunner

from pyimos.cli.main import main
from pyimos.learners.planner.transition import TRANSITION_COLUMNS

EXPERIMENT_CSV = """\
"BehaviorSpace results (NetLogo 6.4.0)","Table version 2.0"
"model.nlogo"
"<b>trial</b>"
"01/02/2024 10:00:00:000 +0000"
"min-pxcor","max-pxcor","min-pycor","max-pycor"
"-16","16","-16","16"
"[run number]","rate","size","[step]","count <i>","mood"
""" + "".join(
    f'"{run}","{run % 3}","9","{step}","{step * (run % 3)}","<script>"\n'
    for step in range(11)
    for run in range(1, 7)
)


def invoke_cli(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def build_machine_table(rows, current_state=0):
    frame = pd.DataFrame(rows, columns=TRANSITION_COLUMNS)
    frame.attrs["state"] = current_state
    return frame


BRANCHING_MACHINE = build_machine_table(
    [
        (0, "a", "t", 1, 9, 1.0, 0, True),
        (0, "b", "f", 0, 1, 1.0, -1, False),
        (1, "a", "t", 2, 6, 0.65, 1, True),
        (1, "a", "f", 1, 3, 0.3, -1, True),
        (1, "a", "<i>", 3, 1, 0.05, -9, True),
        (2, "$b$", "<b>", 1, 6, 1.0, 2, True),
    ]
)


def write_behaviorspace_table(path, rows):
    """Write `rows`, whose columns are run, parameters, step and metrics, as NetLogo does."""
    table = rows.rename(columns={"run": "[run number]", "step": "[step]"})
    header = "\n".join(EXPERIMENT_CSV.splitlines()[:6])
    text = table.to_csv(index=False, quoting=csv.QUOTE_ALL, lineterminator="\n")
    path.write_text(f"{header}\n{text}", encoding="utf-8")
    return path


def read_lead(path):
    """Return the text of the opening paragraph of the page at `path`."""
    match = re.search(r'<p class="lead">(.*?)</p>', path.read_text(encoding="utf-8"), re.S)
    return " ".join(html.unescape(match[1]).split())
