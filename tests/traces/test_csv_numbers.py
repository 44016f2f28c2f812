import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import pyimos

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

# The decimal mark and the thousands separator.
LOCALE_STYLES = [
    (mark, separator)
    for mark in ".,"
    for separator in ["", ".", ",", " ", "\xa0", "\u202f", "'", "\u2019"]
    if separator != mark
]


def format_csv(rows, delimiter):
    output = io.StringIO()
    csv.writer(output, delimiter=delimiter).writerows(rows)
    return output.getvalue()


@pytest.fixture
def read_text(tmp_path):
    def read_trace_text(text):
        (tmp_path / "trace.csv").write_bytes(text.encode())
        return pyimos.read_trace(tmp_path / "trace.csv")

    return read_trace_text


@pytest.fixture
def read_columns(read_text):
    """Return a function that reads a trace with the given cells, and defaults for the others."""

    def read_trace_columns(delimiter, **columns):
        ones = ["1"] * len(next(iter(columns.values())))
        columns = dict.fromkeys(["step", "action", "outcome", "proclivity"], ones) | columns
        return read_text(format_csv([columns, *zip(*columns.values(), strict=True)], delimiter))

    return read_trace_columns


@settings(max_examples=8)
@given(
    delimiter=st.sampled_from(",;\t|"),
    numbers=st.lists(st.tuples(st.integers(-(10**10), 10**10), st.integers(0, 4)), max_size=6),
)
@pytest.mark.parametrize(("mark", "separator"), LOCALE_STYLES)
def test_locale_style_round_trips(read_columns, tmp_path, mark, separator, delimiter, numbers):
    def format_number(number, precision=0):
        return f"{number:,.{precision}f}".translate({ord("."): mark, ord(","): separator})

    numbers = [(1500, 0), (1500, 3), *numbers, (-5, 1)]  # the last determines the decimal mark
    expected = [digits / 10**precision for digits, precision in numbers]
    cells = [format_number(digits / 10**precision, precision) for digits, precision in numbers]
    steps = list(range(999, 999 + len(cells)))
    step_cells = list(map(format_number, steps))
    trace = read_columns(delimiter, step=step_cells, proclivity=cells, x=cells)
    assert trace["proclivity"].tolist() == trace["x"].tolist() == expected
    rows = [[1, *row] for row in zip(step_cells, cells, strict=True)]
    path = tmp_path / "table.csv"
    path.write_bytes(format_csv([["[run number]", "[step]", "x"], *rows], delimiter).encode())
    table = pyimos.read_behaviorspace(path)
    assert table["x"].tolist() == expected
    assert table["step"].tolist() == trace["step"].tolist() == steps


@pytest.mark.parametrize(
    ("delimiter", "columns", "expected"),
    [
        (";", {"proclivity": ["1.500", "−0,5"]}, [1500, -0.5]),
        (";", {"proclivity": ["1.500"], "x": ["0,5"]}, [1500]),
        (";", {"proclivity": ["1.500"], "x": ["0.5"]}, [1.5]),
        (";", {"proclivity": ["1.500", "2"], "step": ["999", "1.000"]}, [1500, 2]),
        (";", {"proclivity": ["1,500"]}, [1.5]),
        (";", {"proclivity": ["1,500E+03", ",5"]}, [1500, 0.5]),
        (",", {"proclivity": ["1.500"], "action": ["0,5"]}, [1.5]),
        (",", {"proclivity": ["1.500", "2"], "x": ["0,5", "label"]}, [1.5, 2]),
        (",", {"proclivity": ["1,500", "1,234,567"]}, [1500, 1234567]),
        (",", {"proclivity": ["12,34,567.5"]}, [1234567.5]),
    ],
)
def test_decimal_mark_comes_from_numeric_columns(read_columns, delimiter, columns, expected):
    assert read_columns(delimiter, **columns)["proclivity"].tolist() == expected


@pytest.mark.parametrize(
    ("delimiter", "cells"),
    [
        (";", ["2", "1.500"]),
        (",", ["2", "1,500"]),
        ("\t", ["2", "1.500"]),
        ("\t", ["2", "1,500"]),
        (";", ["0,5", "0.25"]),
    ],
)
def test_ambiguous_number_is_named(read_columns, delimiter, cells):
    with pytest.raises(pyimos.InputError, match=f"'{cells[1]}' in column 'proclivity', row 2"):
        read_columns(delimiter, proclivity=cells)
    with pytest.warns(UserWarning, match=f"'{cells[1]}' in column 'x', row 2.*as text"):
        assert read_columns(delimiter, x=cells)["x"].tolist() == cells


@pytest.mark.parametrize("cells", [["1.2.3", "1.100"], ["[1,200]", "[0,5]"], ["1 2", "a,b"]])
def test_text_is_unchanged(read_columns, cells):
    trace = read_columns(";", proclivity=["0,5", "1"], action=["1.500", "0,5"], x=cells)
    assert trace["action"].tolist() == ["1.500", "0,5"]
    assert trace["x"].tolist() == cells


def test_written_trace_keeps_number_like_text(tmp_path):
    trace = pyimos.run("corridor", steps=2).assign(proclivity=1.125, label=["0,5", "1,200"])
    pyimos.write_trace(trace, tmp_path / "trace.csv")
    assert_frame_equal(pyimos.read_trace(tmp_path / "trace.csv"), trace)


@pytest.mark.parametrize("row", ["Total,3,1,1,5", "Razem,3,,,5", ",,,,5", ",,Total,,5"])
def test_summary_row_is_dropped_with_warning(read_text, row):
    text = "life,step,action,outcome,proclivity\nmean,1,0,1,2\nmean,2,1,0,3\n"
    with pytest.warns(UserWarning, match="Dropped 1 row.*row 3"):
        assert_frame_equal(read_text(text + row + "\n"), read_text(text))
