"""Small files in BehaviorSpace's layouts, and their resaved variants."""

import csv
import io
from typing import NamedTuple

import pandas as pd
import pytest


class RunData(NamedTuple):
    parameters: list
    rows: list  # the metrics at steps 0, 1, ...


def format_rows(rows):
    def format_cell(value):
        return "" if value is None else '"' + str(value).replace('"', '""') + '"'

    return "".join(",".join(map(format_cell, row)) + "\n" for row in rows)


def format_preamble(version="6.4.0", layout="Table"):
    layout_title = [f"{layout} version 2.0"] if version >= "6.4" else []
    return format_rows(
        [
            [f"BehaviorSpace results (NetLogo {version})", *layout_title],
            ["model.nlogo"],
            ["trial"],
            ["01/02/2024 10:20:30:456 +0100"],
            ["min-pxcor", "max-pxcor", "min-pycor", "max-pycor"],
            [-16, 16, -8, 8],
        ]
    )


def format_netlogo_value(value, version):
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list | tuple):
        return f"[{' '.join(format_netlogo_value(item, version) for item in value)}]"
    if isinstance(value, str) and version <= "6.0.2":
        for raw, escape in zip('\\"\n\r\t', '\\"nrt', strict=True):
            value = value.replace(raw, "\\" + escape)
        return f'"{value}"'
    return str(value)


def format_table(parameters, metrics, runs, version="6.4.0"):
    """Return a table whose runs are interleaved, in descending order."""
    rows = [
        [number, *run.parameters, step, *run.rows[step]]
        for step in range(max(len(run.rows) for run in runs))
        for number, run in reversed(list(enumerate(runs, 1)))
        if step < len(run.rows)
    ]
    cells = [[format_netlogo_value(value, version) for value in row] for row in rows]
    return format_preamble(version) + format_rows(
        [["[run number]", *parameters, "[step]", *metrics], *cells]
    )


def format_spreadsheet(parameters, metrics, runs, version="6.4.0", every_step=True):
    has_step_column = version >= "6.4"
    names = ["[step]"] * has_step_column + metrics
    empty_cells = [None] * len(names)

    def build_row(label, get_run_cells):
        return [label, *(cell for run in runs for cell in get_run_cells(run))]

    def format_measurements(run, step):
        if step >= len(run.rows):
            return empty_cells
        return [step] * has_step_column + [
            format_netlogo_value(value, version) for value in run.rows[step]
        ]

    def format_final_measurements(run):
        return format_measurements(run, len(run.rows) - 1)

    rows = [["[run number]", *(number + 1 for number in range(len(runs)) for _ in names)]]
    for i, name in enumerate(parameters):
        rows.append(
            build_row(
                name,
                lambda run, i=i: [
                    format_netlogo_value(run.parameters[i], version),
                    *empty_cells[1:],
                ],
            )
        )
    if every_step:
        rows += [
            build_row("[reporter]", lambda _: names),
            build_row("[final]", format_final_measurements),
        ]
    total_label = "[total steps]" if has_step_column else "[steps]"
    rows += [build_row(total_label, lambda run: [len(run.rows) - 1] * len(names)), []]
    if every_step:
        rows.append(build_row("[all run data]", lambda _: names))
        for step in range(max(len(run.rows) for run in runs)):
            rows.append(build_row(None, lambda run, step=step: format_measurements(run, step)))
    else:
        final_label = "[final value]" if has_step_column else "[initial & final values]"
        rows += [
            build_row(final_label, lambda _: names),
            build_row(None, format_final_measurements),
        ]
    return format_preamble(version, "Spreadsheet") + format_rows(rows)


def resave_csv(text, delimiter=",", end="\r\n", decimal=".", edit=lambda rows: rows):
    """Return `text` as a spreadsheet saves it: padded, with TRUE, and minimally quoted."""

    def format_cell(value):
        if value in ("true", "false"):
            return value.upper()
        return (
            value.replace(".", decimal) if value.lstrip("-").replace(".", "").isdigit() else value
        )

    rows = edit([list(map(format_cell, row)) for row in csv.reader(io.StringIO(text))])
    width, output = max(map(len, rows)), io.StringIO()
    writer = csv.writer(output, delimiter=delimiter, lineterminator=end)
    writer.writerows(row + [""] * (width - len(row)) for row in rows)
    return output.getvalue()


def wrap_lines(text):
    """Return `text` as a spreadsheet that expects semicolons saves it: one cell per line."""
    return resave_csv(text, ";", edit=lambda _: list(csv.reader(io.StringIO(text), delimiter=";")))


def build_expected_frame(parameters, metrics, runs):
    rows = [
        [number, step, *run.parameters, *row]
        for number, run in enumerate(runs, 1)
        for step, row in enumerate(run.rows)
    ]
    return pd.DataFrame(rows, columns=["run", "step", *parameters, *metrics])


def format_one_metric(cells, version="6.4.0"):
    rows = [[1, step, cell] for step, cell in enumerate(cells)]
    return format_preamble(version) + format_rows([["[run number]", "[step]", "x"], *rows])


COLUMN_NAMES = ["rate", "on?", "mode"], ["count turtles", "mean [x] of turtles", "word"]
RUNS = [
    RunData([0.5, True, "slow, sure"], [[1200, 1234.5, "a"], [7, -0.125, 'say "b"']]),
    RunData([0.25, False, "fast"], [[3, 2.5, "é"], [4, 1e-05, " |+"], [50000, 4.75, "e"]]),
]
TABLE_CSV, SPREADSHEET_CSV = (
    format_table(*COLUMN_NAMES, RUNS),
    format_spreadsheet(*COLUMN_NAMES, RUNS),
)
OLD_SPREADSHEET_CSV = format_spreadsheet(*COLUMN_NAMES, RUNS, "5.3.1")
LISTS_CSV = format_preamble(layout="Lists") + format_rows(
    [
        ["[reporter]", "[run number]", "n", "[step]", "[0]", "[1]", "[2]"],
        ["xs", 1, 2, 0, 1.5, 2],
        ["xs", 1, 2, 1, ""],
        ["names", 1, 2, 1, "a", "007", "true"],
        ["xs", 2, 3, 0, 4, 5, 6],
    ]
)
for_each_layout = pytest.mark.parametrize(
    "text", [TABLE_CSV, SPREADSHEET_CSV, OLD_SPREADSHEET_CSV], ids=["table", "new", "old"]
)
EXPECTED_FRAME = build_expected_frame(*COLUMN_NAMES, RUNS)
