import csv
import io
import warnings

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from pyimos import BehaviorSpaceWarning, InputError, read_behaviorspace
from tests.support.behaviorspace_layouts import (
    EXPECTED_FRAME,
    LISTS_CSV,
    OLD_SPREADSHEET_CSV,
    SPREADSHEET_CSV,
    TABLE_CSV,
    RunData,
    format_one_metric,
    format_preamble,
    format_spreadsheet,
    format_table,
)

pytestmark = pytest.mark.filterwarnings("error::pyimos.BehaviorSpaceWarning")


def test_spaces_after_delimiters_are_removed(read_results):
    assert read_results('[run number], [step], x\n1, 0, "a, b"\n').iloc[0].tolist() == [
        1,
        0,
        "a, b",
    ]


@pytest.mark.parametrize(
    "text",
    [TABLE_CSV, SPREADSHEET_CSV, OLD_SPREADSHEET_CSV, LISTS_CSV],
    ids=["table", "new", "old", "lists"],
)
def test_truncated_file_gives_subset_of_cells(tmp_path, text):
    path, data = tmp_path / "truncated.csv", text.encode()

    def read_cell_set(size):
        path.write_bytes(data[:size])
        with warnings.catch_warnings(action="ignore"):
            frame = read_behaviorspace(path)
        rows = [dict(zip(frame, row, strict=True)) for row in frame.to_numpy(object)]
        cells = {
            (r["run"], r["step"], k, str(v).removesuffix(".0"))
            for r in rows
            for k, v in r.items()
            if v is not None
        }
        return cells, frame.attrs["dropped"]

    all_cells, previous_cells = read_cell_set(len(data))[0], set()
    start = data.index(b"\n", data.rindex(b"[step]" if b"[step]" in data else b"[all")) + 1
    for size in range(max(start, len(data) - 70), len(data)):
        if data[:size].endswith((b'"say "', b'""b""\\"""', b'\\""b\\"')):
            continue  # indistinguishable from a complete cell without a final newline
        cells, dropped = read_cell_set(size)
        assert previous_cells <= cells <= all_cells, data[:size]
        if cells != all_cells and data[size - 1] != 10 and data[size] != 10:
            assert dropped, data[:size]
        previous_cells = cells
    assert previous_cells == all_cells


def test_row_and_file_size_limits(read_results, monkeypatch):
    monkeypatch.setattr("pyimos.behaviorspace.rows.MAX_ROW_BYTES", 1000)
    with pytest.raises(InputError, match="a row longer"):
        read_results(format_one_metric(["x" * 5000]).rstrip())
    monkeypatch.setattr("pyimos.behaviorspace.rows.MAX_FILE_BYTES", 100)
    with pytest.raises(InputError, match="is larger than"):
        read_results(TABLE_CSV)


@given(st.lists(st.lists(st.text('a",\n ', min_size=1, max_size=40), min_size=3, max_size=3)))
def test_cells_round_trip_through_csv_writer(read_results, rows):
    output = io.StringIO()
    names = ["a", "b", "c"]
    csv.writer(output).writerows(
        [["[run number]", "[step]", *names], *([1, step, *row] for step, row in enumerate(rows))]
    )
    frame = read_results(format_preamble() + output.getvalue(), text=names)
    assert frame[names].to_numpy().tolist() == rows


def test_cell_may_exceed_default_csv_field_limit(read_results):
    values = list(range(40_000))
    frame = read_results(format_spreadsheet([], ["x"], [RunData([], [[values]])]))
    assert frame["x"].tolist() == [values]


def test_truncation_after_newline_inside_cell_warns(read_results):
    text = format_table([], ["x", "y"], [RunData([], [["a", 1], ["b\nc", 2]])])
    text = text[: text.index("b\nc") + 2]
    with pytest.warns(BehaviorSpaceWarning, match="incomplete end of its last row"):
        assert read_results(text)["x"].tolist() == ["a"]


def test_invalid_utf8_in_dropped_row_is_not_an_error(read_results):
    with pytest.warns(BehaviorSpaceWarning, match="Dropped 1 row.*r\ufffdsum\ufffd"):
        frame = read_results(TABLE_CSV.encode() + "résumé\n".encode("cp1252"))
    assert_frame_equal(frame, EXPECTED_FRAME)


@pytest.mark.parametrize("format_layout", [format_table, format_spreadsheet])
def test_truncation_after_newline_inside_last_cell_warns(read_results, format_layout):
    text = format_layout([], ["x"], [RunData([], [["a"], ["b\nc\n"]])])
    assert read_results(text)["x"].tolist() == ["a", "b\nc\n"]
    with pytest.warns(BehaviorSpaceWarning, match="incomplete end of its last row"):
        assert read_results(text[: text.rindex("b\nc") + 2])["x"].tolist() == ["a"]
