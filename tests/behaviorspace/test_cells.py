import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from pyimos import BehaviorSpaceWarning, InputError, read_behaviorspace
from tests.support.behaviorspace_layouts import (
    TABLE_CSV,
    RunData,
    build_expected_frame,
    format_one_metric,
    format_spreadsheet,
    format_table,
)

pytestmark = pytest.mark.filterwarnings("error::pyimos.BehaviorSpaceWarning")


def test_low_cardinality_columns_keep_types_and_share_no_lists(tmp_path):
    rows = [[step % 2 == 0, "ab"[step % 2], [1]] for step in range(1500)]
    experiment = [], ["flag", "word", "list"], [RunData([], rows)]
    (tmp_path / "long.csv").write_text(format_table(*experiment, "5.3.1"))
    frame = read_behaviorspace(tmp_path / "long.csv")
    assert_frame_equal(frame, build_expected_frame(*experiment))
    assert frame["list"][0] is not frame["list"][1]


LABELS = ["<script>", "=1+1", "$x$", "NA", "N/A", "007", "-007", "+7", "nan", "0x1F", "1,5", " 1"]


@pytest.mark.parametrize("label", [*LABELS, "12345678901234567890", "[a  b]", "[a] [b]", '"x"'])
def test_label_is_read_as_text(read_results, label):
    assert read_results(format_one_metric([label]))["x"].tolist() == [label]
    assert read_results(format_one_metric([*["1.0E-4"] * 20, label]))["x"].tolist() == [
        *["1.0E-4"] * 20,
        label,
    ]
    assert read_results(format_spreadsheet(["p"], ["x"], [RunData([label], [[1]])]))[
        "p"
    ].tolist() == [label]


def test_text_option_keeps_columns_as_text(read_results):
    assert read_results(format_one_metric(["1.10", "1.1"]), text="x")["x"].tolist() == [
        "1.10",
        "1.1",
    ]
    assert read_results(TABLE_CSV, text=["on?"])["on?"].tolist() == ["true"] * 2 + ["false"] * 3
    with pytest.raises(InputError, match="Did you mean 'rate'"):
        read_results(TABLE_CSV, text="rates")


def test_quoted_strings_of_old_versions_are_text(read_results):
    assert read_results(format_one_metric(['"1"', '"true"'], "6.0.2"))["x"].tolist() == [
        "1",
        "true",
    ]
    assert read_results(format_one_metric(['["a b" 1]'], "5.3.1"))["x"].tolist() == [["a b", 1]]


def test_extreme_numbers_are_exact(read_results):
    cells = ["1", "1.0E18", "-Infinity", "4.9E-324", "NaN"]
    np.testing.assert_equal(
        read_results(format_one_metric(cells))["x"].tolist(), list(map(float, cells))
    )
    integers = [127, 128, -128, -129, 2**15, 2**31, -(2**53)]
    assert read_results(format_one_metric(integers))["x"].tolist() == integers


def test_list_literals_become_lists_or_tuples(read_results):
    cells = ["0", "[[1 2] []]", "[{turtle 1} nobody]"]
    assert read_results(format_one_metric(cells))["x"].tolist() == [
        0,
        [[1, 2], []],
        ["{turtle 1}", "nobody"],
    ]
    deep = "[" * 5000 + "]" * 5000
    assert read_results(format_one_metric([deep]))["x"].tolist() == [deep]
    frame = read_results(format_table(["p"], ["x"], [RunData([[1, [2]]], [[5], [7]])]))
    assert frame.groupby("p")["x"].mean().to_dict() == {(1, (2,)): 6}


@pytest.mark.parametrize(
    ("cell", "dtype"), [("1", "float64"), ("true", "boolean"), ("[1]", "object")]
)
def test_error_cells_are_missing_values(read_results, cell, dtype):
    with pytest.warns(BehaviorSpaceWarning, match="2 cell.*<EngineException>"):
        column = read_results(format_one_metric(["<EngineException>"] * 2 + [cell] * 9))["x"]
    assert column.dtype == dtype
    assert column.isna().tolist() == [True] * 2 + [False] * 9


@pytest.mark.parametrize("rows", ["1;0;1.200;0,5\n1;1;7;1,250\n", '1,0,"1,200",0.5\n1,1,7,1.250\n'])
def test_thousands_separator_is_not_decimal_mark(read_results, rows):
    frame = read_results(rows[1].join(["[run number]", "[step]", "x", "y\n"]) + rows)
    assert frame[["x", "y"]].to_dict("list") == {"x": [1200, 7], "y": [0.5, 1.25]}


@pytest.mark.parametrize("cell", ["1,200", "3.899.980.862", "about 3"])
def test_ambiguous_number_is_text_with_warning(read_results, cell):
    with pytest.warns(BehaviorSpaceWarning, match=f"read as text.*{cell}"):
        frame = read_results(f"[run number]\t[step]\tx\n1\t0\t5\n1\t1\t6\n1\t2\t{cell}\n")
    assert frame["x"].tolist() == ["5", "6", cell]


@pytest.mark.parametrize(
    ("cells", "expected"), [(["1,200.5"], [1200.5]), (["1,200"] * 20 + ["7"], [1200] * 20 + [7])]
)
def test_thousands_separator_in_fully_quoted_file(read_results, cells, expected):
    assert read_results(format_one_metric(cells))["x"].tolist() == expected


def test_digit_groups_in_fully_quoted_file_are_text_with_warning(read_results):
    with pytest.warns(BehaviorSpaceWarning, match="read as text.*100,200"):
        assert read_results(format_one_metric(["100,200"]))["x"].tolist() == ["100,200"]


def test_decimal_mark_may_come_from_last_row(read_results, monkeypatch):
    monkeypatch.setattr("pyimos.behaviorspace.header.HEADER_BYTES", 100)
    rows = "".join(f"1;{step};1.500;1\n" for step in range(30))
    frame = read_results(f"[run number];[step];x;y\n{rows}1;30;1.500;-0,5\n")
    assert frame["x"].tolist() == [1500] * 31


def test_point_in_semicolon_file_is_ambiguous_except_in_steps(read_results):
    with pytest.warns(BehaviorSpaceWarning, match="read as text.*1.500"):
        frame = read_results("[run number];[step];x\n1;999;1.500\n1;1.000;7\n")
    assert frame[["step", "x"]].to_dict("list") == {"step": [999, 1000], "x": ["1.500", "7"]}


def test_list_items_follow_number_format(read_results):
    text = "[reporter];[run number];[step];[0];[1];[2]\nxs;1;0;1.500;1 200;{}\n"
    assert read_results(text.format("-0,5"))["xs"].tolist() == [[1500, 1200, -0.5]]
    with pytest.warns(BehaviorSpaceWarning, match="list item.*1.500"):
        assert read_results(text.format("1.2.3"))["xs"].tolist() == [["1.500", 1200, "1.2.3"]]
