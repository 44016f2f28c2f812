import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from pyimos import BehaviorSpaceWarning, InputError
from tests.support.behaviorspace_layouts import (
    COLUMN_NAMES,
    EXPECTED_FRAME,
    LISTS_CSV,
    RUNS,
    SPREADSHEET_CSV,
    TABLE_CSV,
    RunData,
    build_expected_frame,
    for_each_layout,
    format_preamble,
    format_rows,
    format_spreadsheet,
    format_table,
    resave_csv,
)

pytestmark = pytest.mark.filterwarnings("error::pyimos.BehaviorSpaceWarning")


@pytest.mark.parametrize("version", ["5.0.5", "6.0.2", "6.0.3", "6.3.0", "6.4.0", "7.0.4"])
def test_table_and_spreadsheet_give_equal_frames(read_results, version):
    assert_frame_equal(read_results(format_table(*COLUMN_NAMES, RUNS, version)), EXPECTED_FRAME)
    assert_frame_equal(
        read_results(format_spreadsheet(*COLUMN_NAMES, RUNS, version)), EXPECTED_FRAME
    )
    final_rows = EXPECTED_FRAME.groupby("run").tail(1).reset_index(drop=True)
    assert_frame_equal(
        read_results(format_spreadsheet(*COLUMN_NAMES, RUNS, version, every_step=False)), final_rows
    )


VALUE_STRATEGIES = [
    st.integers(-(2**53), 2**53),
    st.floats(-1e15, 1e15).filter(lambda number: number % 1),
    st.booleans(),
    st.text(' ab"\\,;\n\r[é=', max_size=6).map("x{}".format),
    st.lists(st.integers(-9, 9) | st.lists(st.just(0.5), max_size=2), max_size=3),
]


@st.composite
def generate_experiments(draw):
    parameters = draw(st.lists(st.sampled_from(VALUE_STRATEGIES[:4]), max_size=3))
    metrics = draw(st.lists(st.sampled_from(VALUE_STRATEGIES), min_size=1, max_size=3))
    rows = st.lists(st.tuples(*metrics), min_size=1, max_size=4)
    runs = draw(st.lists(st.builds(RunData, st.tuples(*parameters), rows), min_size=1, max_size=3))
    return [f"p{i}" for i in range(len(parameters))], [f"m{i}" for i in range(len(metrics))], runs


@settings(max_examples=20)
@given(generate_experiments(), st.sampled_from(["5.3.1", "6.2.0", "7.0.4"]))
def test_random_experiment_round_trips(read_results, experiment, version):
    for format_layout in (format_table, format_spreadsheet):
        frame = read_results(format_layout(*experiment, version))
        assert_frame_equal(frame, build_expected_frame(*experiment), check_exact=True)


def test_table_keeps_parameter_edited_in_one_row(read_results):
    text = format_table(["p"], ["x"], [RunData([7], [[1]] * 9)]).replace('"7","4"', '"8","4"')
    assert read_results(text)["p"].tolist() == [7, 7, 7, 7, 8, 7, 7, 7, 7]


@pytest.mark.parametrize("special_cell", ["1", "007", "<EngineException>"])
def test_table_with_many_metrics(read_results, special_cell):
    rows = [
        [*range(step, step + 40), step / 4, special_cell if step == 2 else 5] for step in range(4)
    ]
    names = [f"m{i}" for i in range(42)]
    with warnings.catch_warnings(action="ignore"):
        frame = read_results(format_table([], names, [RunData([], rows)]))
    assert_frame_equal(
        frame.iloc[:, :-1], build_expected_frame([], names, [RunData([], rows)]).iloc[:, :-1]
    )
    assert str(frame["m41"][2]) == special_cell.replace("<EngineException>", "nan")


def test_stats_has_no_run_and_keeps_row_order(read_results):
    names = ["n", "[step]", "(mean) x", "(std) x", "(mean) xs", "(std) xs"]
    rows = [[9, 1, 2.5, "N/A", "[1.0 2.0]", "[0.5 N/A]"], [2, 0, 3, 0.5, "[]", "[]"]]
    frame = read_results(format_preamble(layout="Stats") + format_rows([names, *rows]))
    assert list(frame) == ["step", "n", *names[2:]]
    assert frame["n"].tolist() == [9, 2]
    np.testing.assert_equal(frame["(std) x"].tolist(), [np.nan, 0.5])
    np.testing.assert_equal(frame["(std) xs"].tolist(), [[0.5, np.nan], []])


@pytest.mark.parametrize("text", [LISTS_CSV, resave_csv(LISTS_CSV, ";", decimal=",")])
def test_lists_format_has_one_column_per_reporter(read_results, text):
    assert read_results(text).to_dict("list") == {
        "run": [1, 1, 2],
        "step": [0, 1, 0],
        "n": [2, 2, 3],
        "xs": [[1.5, 2], [], [4, 5, 6]],
        "names": [None, ["a", "007", True], None],
    }


def test_lists_format_drops_added_column(read_results):
    def add_user_cells(rows):
        return [*rows[:6], *([*row, *[""] * (7 - len(row)), "note"] for row in rows[6:])]

    with pytest.warns(BehaviorSpaceWarning, match="beside the results in 4 row"):
        assert_frame_equal(
            read_results(resave_csv(LISTS_CSV, edit=add_user_cells)), read_results(LISTS_CSV)
        )


def test_spreadsheet_without_metrics_gives_step_counts(read_results):
    rows = [["[run number]", 1, 2], ["n", 5, 6], ["[total steps]", 10, 20]]
    assert read_results(format_preamble() + format_rows(rows)).to_dict("list") == {
        "run": [1, 2],
        "step": [10, 20],
        "n": [5, 6],
    }


def test_paused_spreadsheet_is_realigned(read_results):
    """NetLogo shifts the earlier runs' parameters, and drops their cells from the last rows."""
    rows = [
        ["[run number]", 1, 1, 2, 2],
        ["n", None, 5, 6, None],
        ["[total steps]", 0, 0, 1, 1],
        ["[all run data]", "[step]", "x", "[step]", "x"],
        [None, 0, 10, 0, 20],
        [None, 1, 21],
    ]
    assert read_results(format_preamble() + format_rows(rows)).to_numpy().tolist() == [
        [1, 0, 5, 10],
        [2, 0, 6, 20],
        [2, 1, 6, 21],
    ]


def test_duplicate_column_names_get_suffixes(read_results):
    frame = read_results(format_table(["n"], ["n", "step", "n"], [RunData([1], [[2, 3, 4]])]))
    assert frame.iloc[0].to_dict() == {"run": 1, "step": 0, "n": 1, "n.1": 2, "step.1": 3, "n.2": 4}


@for_each_layout
def test_user_rows_and_cells_are_dropped_with_warning(read_results, text):
    def add_user_cells(rows):
        width = max(map(len, rows))
        rows[-1] += [""] * (width - len(rows[-1])) + ["check this"]
        return [*rows, ["average", *["2"] * (width - 1)], ["", *["1"] * (width - 1)]]

    with pytest.warns(BehaviorSpaceWarning) as records:
        frame = read_results(resave_csv(text, edit=add_user_cells))
    assert_frame_equal(frame, EXPECTED_FRAME)
    assert len(records) == 1
    assert len(frame.attrs["dropped"]) == 2
    assert "Dropped 2 row(s)" in str(records[0].message)


def test_spreadsheet_truncated_before_measurements_warns(read_results):
    with pytest.warns(BehaviorSpaceWarning, match="ends before its measurements"):
        assert read_results(SPREADSHEET_CSV[: SPREADSHEET_CSV.index("[final]") + 20]).empty


def test_table_drops_row_with_surplus_cell(read_results):
    with pytest.warns(BehaviorSpaceWarning, match="Dropped 1 row.*1,1,2,5"):
        assert len(read_results("[run number],[step],x\n1,0,1\n1,1,2,5\n")) == 1


def test_concatenated_tables_keep_runs_distinct(read_results):
    expected = build_expected_frame(*COLUMN_NAMES, RUNS + RUNS)
    assert_frame_equal(read_results(TABLE_CSV + TABLE_CSV), expected)
    renumbered = TABLE_CSV.replace('\n"1",', '\n"3",').replace('\n"2",', '\n"4",')
    assert_frame_equal(
        read_results(renumbered + TABLE_CSV), expected
    )  # run numbers that do not collide are kept
    with pytest.warns(BehaviorSpaceWarning, match="5 row.*repeat a run and step"):
        assert len(read_results(TABLE_CSV + TABLE_CSV.split("\n", 7)[7])) == 10
    with pytest.raises(InputError, match="second experiment with other columns"):
        read_results(TABLE_CSV + TABLE_CSV.replace("rate", "speed"))


STATS_CSV = format_preamble(layout="Stats") + format_rows(
    [["n", "[step]", "(mean) x"], [1, 5, 2], [2, 5, 4]]
)


@pytest.mark.parametrize(
    ("text", "row"),
    [
        (LISTS_CSV, "Total,5,9,2,5.5,7,6"),
        (LISTS_CSV, "Razem,5,,2,,,"),
        (LISTS_CSV, ",5,9,2,5.5,7,6"),
        (resave_csv(LISTS_CSV), "Average,1,2,1,2.75,3.5,6"),
        (STATS_CSV, "Total,10,6"),
        (STATS_CSV, ",10,6"),
        (STATS_CSV.replace('"1"', '"a"'), "Total,10,6"),
        (resave_csv(STATS_CSV), "Mean,5,3"),
        (resave_csv(TABLE_CSV), "8,Total,,,4,51214,,"),
    ],
    ids=lambda value: value[-20:],
)
def test_summary_row_with_valid_keys_is_dropped(read_results, text, row):
    with pytest.warns(BehaviorSpaceWarning, match=f"Dropped 1 row.*{row.rstrip(',')}"):
        frame = read_results(f"{text}{row}\n")
    assert_frame_equal(frame, read_results(text))


def test_reporter_or_parameter_value_may_be_total(read_results):
    assert "total" in read_results(resave_csv(LISTS_CSV.replace('"xs"', '"total"')))
    assert len(read_results(STATS_CSV.replace('"2","5"', '"total","5"'))) == 2
    text = STATS_CSV.replace('"1"', '"local"').replace('"2","5"', '"total","5"')
    assert read_results(resave_csv(text))["n"].tolist() == ["local", "total"]
