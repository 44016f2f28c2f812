"""Reading a directory of traces."""

import shutil

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import pyimos

CHANGES = {10: {"proclivities": {"closer": 1 / 3}}, 20: {"proclivities": {"closer": 2}}}


@pytest.fixture(scope="module")
def trace():
    return pyimos.run("continuous", steps=30, seed=1, changes=CHANGES)


def write_steps(path, steps, action="a", **columns):
    path.parent.mkdir(exist_ok=True)
    required_columns = {"step": steps, "action": action, "outcome": "t", "proclivity": 1}
    pd.DataFrame({"life": 1} | required_columns | columns).to_csv(path, index=False)


def assert_directory_equals(directory, expected):
    actual = pyimos.read_trace(directory)
    assert_frame_equal(actual.drop(columns="file"), expected, check_exact=True)
    assert actual.attrs == expected.attrs


def list_actions_by_life(directory):
    return pyimos.read_trace(directory).groupby("life")["action"].agg("".join).to_dict()


@pytest.mark.parametrize(
    "column", ["action", "outcome", "proclivity", "phase", "run", "agent", "x"]
)
def test_lives_with_same_value_are_kept_apart(column, tmp_path):
    for index, name in enumerate("abc"):
        write_steps(tmp_path / f"{name}.csv", [1, 2], **{column: [1, index + 1]})
    trace = pyimos.read_trace(tmp_path)
    assert trace["life"].tolist() == [f"1 ({name}.csv)" for name in "aabbcc"]


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_life_split_by_phase_is_joined_in_step_order(trace, suffix, tmp_path):
    for phase, rows in trace.groupby("phase"):
        pyimos.write_trace(rows, tmp_path / f"phase-{phase + 8}.{suffix}")
    assert_directory_equals(tmp_path, trace)


@settings(max_examples=15)
@given(st.lists(st.tuples(st.integers(0, 29), st.integers(1, 30)), min_size=1, max_size=4))
def test_overlapping_ranges_give_each_step_once(trace, tmp_path, ranges):
    shutil.rmtree(tmp_path)
    row_indices = set()
    for index, (start, length) in enumerate(ranges):
        path = tmp_path / f"{index}.{'csv' if index % 2 else 'parquet'}"
        pyimos.write_trace(trace[start : start + length], path)
        row_indices |= set(trace.index[start : start + length])
    assert_directory_equals(tmp_path, trace.loc[sorted(row_indices)].reset_index(drop=True))


@pytest.mark.parametrize("template", ["{life}/{part}", "{part}/{life}", "{part}-{life}"])
def test_split_lives_with_same_value_are_matched_by_path(template, tmp_path):
    for life in "ab":
        for part in (1, 2):
            write_steps(tmp_path / f"{template.format(life=life, part=part)}.csv", [part], life)
    assert list(list_actions_by_life(tmp_path).values()) == ["aa", "bb"]


def test_ambiguous_continuation_raises_input_error(tmp_path):
    for name, step in (("a", 1), ("b", 1), ("c", 2)):
        write_steps(tmp_path / f"{name}.csv", [step], name)
    with pytest.raises(pyimos.InputError, match=r"c\.csv starts at step 2.*a\.csv or b\.csv"):
        pyimos.read_trace(tmp_path)


def test_resaved_copy_is_read_once_with_added_column(trace, tmp_path):
    original = trace.assign(label=["007", "true"] * 15)
    pyimos.write_trace(original, tmp_path / "trace.parquet")
    resaved = original.assign(label=["7", "TRUE"] * 15, note="seen")[::-1]
    resaved.to_csv(tmp_path / "a.csv", sep=";", decimal=",", float_format="%.9f", index=False)
    assert_directory_equals(tmp_path, original.assign(note="seen"))


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_snapshots_of_one_life_are_read_once(suffix, tmp_path):
    life = pyimos.Life("corridor")
    for index in range(3):
        trace = life.change(proclivities={">t": index}).run(10).trace()
        pyimos.write_trace(trace, tmp_path / f"{index}.{suffix}")
    assert_directory_equals(tmp_path, trace)


def test_lives_that_diverge_after_same_snapshot_are_kept_apart(tmp_path):
    for proclivity in (1, 2):
        life = pyimos.Life("corridor").run(10)
        pyimos.write_trace(life.trace(), tmp_path / "snapshot.parquet")
        life.change(proclivities={">t": proclivity}).run(30)
        pyimos.write_trace(life.trace(), tmp_path / f"{proclivity}.parquet")
    assert pyimos.read_trace(tmp_path).groupby("life").size().tolist() == [40, 40]


def test_separate_runs_with_same_seed_are_kept_apart(tmp_path):
    for step_count in (10, 20):
        pyimos.write_trace(pyimos.run("corridor", steps=step_count), tmp_path / f"{step_count}.csv")
    assert pyimos.read_trace(tmp_path).groupby("life", sort=False).size().tolist() == [10, 20]


def test_tables_without_life_are_distinguished_by_every_column(tmp_path):
    table = pd.DataFrame({"step": [1, 2], "action": "a", "outcome": "t", "proclivity": 1})
    table.assign(x=1).to_parquet(tmp_path / "a.parquet")
    table.assign(x=1).to_csv(tmp_path / "a.csv", index=False)
    table.assign(x=2).to_csv(tmp_path / "b.csv", index=False)
    trace = pyimos.read_trace(tmp_path)
    assert trace.groupby("life")["x"].agg(list).tolist() == [[1, 1], [2, 2]]


def test_repeated_steps_within_file_are_kept(tmp_path):
    for name in ("a.csv", "copy.csv"):
        write_steps(tmp_path / name, [1, 2, 1, 2], list("abcd"))
    assert list_actions_by_life(tmp_path) == {"1": "abcd"}


def test_existing_file_column_is_kept(trace, tmp_path):
    pyimos.write_trace(trace.assign(file="mine"), tmp_path / "a.parquet")
    actual = pyimos.read_trace(tmp_path)
    assert actual[["original_file", "file"]].iloc[0].tolist() == ["mine", "a.parquet"]


@pytest.mark.parametrize("column", ["proclivity", "agent", "x"])
def test_analysis_rejects_different_rows_for_one_step(trace, column):
    with pytest.raises(pyimos.InputError, match="two different rows for step 1 "):
        pyimos.criteria(pd.concat([trace, trace.assign(**{column: trace[column] + 1})]))
