import csv
import io
import re
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import pyimos
from tests.support.paths import DATA_DIRECTORY
from tests.support.random_machines import RandomMachine

FORMAT_1_DIRECTORY = DATA_DIRECTORY / "format_1"
FORMAT_2_DIRECTORY = DATA_DIRECTORY / "format_2"
SPECIAL_LABELS = [
    "=1+1",
    "+x",
    "-t",
    "@a",
    "'",
    "NA",
    "007",
    "",
    " ",
    "a\nb",
    '"',
    "1,5",
    "日本",
    "\t=1",
]
for_each_format = pytest.mark.parametrize("name", ["trace.parquet", "trace.csv"])


@pytest.fixture(scope="module")
def trace():
    changes = {20: {"proclivities": {"closer": 2.5}}}
    return pyimos.run("continuous", steps=40, seed=1, noise=0.1, changes=changes)


@for_each_format
def test_trace_round_trips(trace, name, tmp_path):
    for expected in (trace, pyimos.run("alternate", "random", 5), pyimos.run("alternate", steps=0)):
        pyimos.write_trace(expected, tmp_path / name)
        actual = pyimos.read_trace(tmp_path / name)
        assert_frame_equal(actual, expected, check_exact=True)
        assert actual.attrs == expected.attrs or expected.empty
    assert [path.name for path in tmp_path.iterdir()] == [name]


@for_each_format
@pytest.mark.parametrize("directory", [FORMAT_1_DIRECTORY, FORMAT_2_DIRECTORY])
def test_stored_trace_is_read(trace, directory, name):
    stored = pyimos.read_trace(directory / name)
    assert_frame_equal(stored.drop(columns="life"), trace.drop(columns="life"))
    assert stored.attrs["phases"] == trace.attrs["phases"]


@for_each_format
@given(
    st.lists(
        st.sampled_from(SPECIAL_LABELS) | st.text(max_size=4), min_size=7, max_size=7, unique=True
    )
)
def test_arbitrary_labels_round_trip(name, tmp_path, labels):
    world = RandomMachine(0, labels[:4], labels[4:])
    world.columns, world.observe = ["note"], lambda: [labels[world.state]]
    trace = pyimos.run(world, steps=30)
    pyimos.write_trace(trace, tmp_path / name)
    assert_frame_equal(pyimos.read_trace(tmp_path / name), trace)


TEXTS = st.sampled_from([*SPECIAL_LABELS, "Total", "\0", "\ud800"]) | st.text(max_size=4)
COLUMN_NAMES = TEXTS | st.sampled_from(
    ["life", "run", "cycle", "intention", "Step", "metadata", "file", "a, b", "x ", "1", 1]
)
CELL_VALUES = [
    TEXTS,
    st.integers(),
    st.sampled_from([2**53 + 1, 2**63 - 1, -(2**63), 2**63]),
    st.floats(),
    st.booleans(),
    st.binary(max_size=2),
    st.dates(),
    st.datetimes(),
    st.timedeltas(),
    st.decimals(),
    st.lists(st.integers(0, 3), max_size=2),
    st.dictionaries(st.just("a"), st.integers(0, 3)),
    TEXTS | st.floats(),
]
JSON_VALUES = st.recursive(
    st.none() | st.integers() | st.floats() | TEXTS,
    lambda items: (
        st.lists(items, max_size=3)
        | st.dictionaries(st.sampled_from(["map", "phase", "interactions", 1]), items, max_size=2)
    ),
    max_leaves=4,
)
ATTRS_KEYS = ["learner", "phases", "lives", "types", "part", "format_version", "parameters", 1]


@st.composite
def draw_frame(draw):
    row_count = draw(st.integers(0, 3))
    frame = pd.DataFrame({"step": range(row_count), "proclivity": 1.5})
    frame["action"] = frame["outcome"] = pd.Series([draw(TEXTS)] * row_count, dtype=object)
    for name in draw(st.lists(COLUMN_NAMES, max_size=2)):
        values = st.none() | draw(st.sampled_from(CELL_VALUES))
        column = pd.Series([draw(values) for _ in range(row_count)], dtype=object)
        with suppress(TypeError, UnicodeError, ArithmeticError, ValueError):
            column = column.astype(draw(st.sampled_from([object, "category"])))
        with suppress(UnicodeError):
            frame.insert(0, name, column, allow_duplicates=True)
    frame.attrs = draw(st.dictionaries(st.sampled_from(ATTRS_KEYS), JSON_VALUES, max_size=1))
    return frame


@for_each_format
@given(draw_frame())
def test_whatever_is_written_is_read(name, tmp_path, frame):
    (tmp_path / name).unlink(missing_ok=True)
    try:
        pyimos.write_trace(frame, tmp_path / name)
    except pyimos.InputError:
        assert not list(tmp_path.iterdir())
        return
    actual = pyimos.read_trace(tmp_path / name)
    assert actual["action"].tolist() == frame["action"].tolist()
    assert {str(column).strip() for column in frame} <= {column.strip() for column in actual}


def test_csv_escapes_formulas(tmp_path):
    world = RandomMachine(0, ["=1+1", "+A1", "-A1", "@SUM(A1)"], ["=x", " =y", "\t=z"])
    world.columns, world.observe = ["=name"], lambda: ["=2"]
    pyimos.write_trace(pyimos.run(world, "random", 50), tmp_path / "trace.csv")
    with (tmp_path / "trace.csv").open(newline="") as file:
        cells = {cell.strip() for row in csv.reader(file) for cell in row}
    assert "'=1+1" in cells
    assert [cell for cell in cells if cell[:1] in tuple("=+@-") and not cell[1:].isdigit()] == []


def resave_csv(
    path,
    *,
    delimiter=",",
    format_cell=str,
    title_rows=(),
    format_name=str,
    line_end="\n",
    padding=0,
):
    with path.open(newline="") as file:
        names, *rows = csv.reader(file)
    rows = [[format_name(name) for name in names], *([*map(format_cell, row)] for row in rows)]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator=line_end)
    writer.writerows(
        [*title_rows, *(row + [""] * padding for row in rows), [], [""] * len(rows[0])]
    )
    return text.getvalue()


def use_decimal_comma(cell):
    return cell.replace(".", ",") if cell.lstrip("-").replace(".", "").isdigit() else cell


@pytest.mark.parametrize(
    "options",
    [
        {"delimiter": ";", "format_cell": use_decimal_comma},
        {"delimiter": "\t", "line_end": "\r\n"},
        {"line_end": "\r"},
        {"title_rows": [["\ufeffMy agent, on Monday"], []]},
        {"format_name": str.upper},
        {"padding": 2},
        {"format_cell": lambda cell: "−15" if cell == "-15" else cell},
        {"format_cell": lambda cell: cell.upper() if cell in ("true", "false") else cell},
    ],
)
def test_resaved_csv_gives_equal_trace(options, tmp_path):
    (tmp_path / "resaved.csv").write_bytes(
        resave_csv(FORMAT_1_DIRECTORY / "trace.csv", **options).encode()
    )
    resaved, original = (
        pyimos.read_trace(tmp_path / "resaved.csv"),
        pyimos.read_trace(FORMAT_1_DIRECTORY / "trace.csv"),
    )
    assert_frame_equal(resaved, original)
    assert resaved.attrs == original.attrs


def test_files_written_by_pandas_are_read(trace, tmp_path):
    trace.to_parquet(tmp_path / "a.parquet")
    trace.to_csv(tmp_path / "b.csv")
    assert pyimos.read_trace(tmp_path / "a.parquet").attrs == trace.attrs
    for name in ("a.parquet", "b.csv"):
        assert_frame_equal(pyimos.read_trace(tmp_path / name), trace)


def test_minimal_csv_gets_default_columns(tmp_path):
    (tmp_path / "t.csv").write_text(
        "agent, step, action, outcome, proclivity\n1, 1, 0, NA, 2\n2, 1E+00, 1, t, 3\n"
    )
    trace = pyimos.read_trace(tmp_path / "t.csv")
    assert trace["action"].tolist() == ["0", "1"]
    assert trace["outcome"].tolist() == ["NA", "t"]
    assert trace["life"].nunique() == 2
    assert trace["phase"].tolist() == [1, 1]


def test_directory_is_read_without_duplicate_lives(tmp_path):
    for seed, world in enumerate(["corridor", "alternate"]):
        for name in ("trace.parquet", "trace.csv"):
            pyimos.write_trace(pyimos.run(world, steps=10, seed=seed), tmp_path / world / name)
    (tmp_path / "table.csv").write_text("not,a,trace\n")
    trace = pyimos.read_trace(tmp_path)
    assert len(trace) == 20
    for life, steps in trace.groupby("life"):
        assert steps["file"].str.startswith(pyimos.life_settings(trace, life)["world"]).all()


def test_directory_read_skips_hidden_subdirectories(tmp_path):
    for seed, name in enumerate([".runs/trace.csv", ".runs/.staging/trace.csv"]):
        pyimos.write_trace(pyimos.run("alternate", steps=10, seed=seed), tmp_path / name)
    assert len(pyimos.read_trace(tmp_path / ".runs")) == 10


@for_each_format
def test_concatenated_traces_round_trip(name, tmp_path):
    combined = pd.concat(
        [pyimos.run(w, steps=9) for w in ("corridor", "alternate")], ignore_index=True
    )
    pyimos.write_trace(combined, tmp_path / name)
    assert_frame_equal(pyimos.read_trace(tmp_path / name), combined)


@pytest.mark.parametrize(
    ("name", "corrupt", "message"),
    [
        ("trace.parquet", lambda data: data[:-50], "truncated"),
        ("trace.csv", lambda data: data[:-60], "truncated"),
        ("trace.csv", lambda data: data.replace(b'version"":1', b'version"":9'), "Upgrade pyimos"),
        ("trace.csv", lambda data: data.replace(b",0,0,3,", b",0,0,three,"), "column 'step'"),
        ("trace.csv", lambda data: data.replace(b",0,0,3,", b",0,0,,"), "no step in row 3"),
        ("trace.csv", lambda data: data.replace(b",-15,", b",NaN,"), "NaN or infinity"),
        ("trace.csv", lambda data: b"a,b\n1,2\n", "not a trace"),
        ("trace.csv", lambda data: data.decode().encode("utf-16"), "UTF-8"),
    ],
)
def test_invalid_file_raises_input_error(name, corrupt, message, tmp_path):
    (tmp_path / name).write_bytes(corrupt((FORMAT_1_DIRECTORY / name).read_bytes()))
    with pytest.raises(pyimos.InputError, match=message):
        pyimos.read_trace(tmp_path / name)


@pytest.mark.parametrize("delimiter", [",", ", "])
@pytest.mark.parametrize("cell", ["", "p", "p\n", "p\r\n", 'é"', ",", ',"', "p\n2,a,b,1,q\n"])
def test_csv_is_rejected_only_if_last_quote_is_unclosed(cell, delimiter, tmp_path):
    path = tmp_path / "trace.csv"
    text = 'step,action,outcome,proclivity,expected\n1,a,b,1,"'.replace(",", delimiter)
    text += cell.replace('"', '""')
    path.write_bytes(text.encode())
    with pytest.raises(pyimos.InputError, match=r"truncated.*no closing quote"):
        pyimos.read_trace(path)
    for ending in ('"', '"\n'):
        path.write_bytes((text + ending).encode())
        assert pyimos.read_trace(path)["expected"].fillna("").tolist() == [cell]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32"])
def test_directory_with_utf16_trace_is_rejected(encoding, tmp_path):
    text = "step,action,outcome,proclivity\n1,a,b,1\n"
    (tmp_path / "a.csv").write_text(text)
    (tmp_path / "unrelated.csv").write_text("x,y\n1,2\n", encoding)
    assert len(pyimos.read_trace(tmp_path)) == 1
    (tmp_path / "b.csv").write_text(text, encoding)
    with pytest.raises(pyimos.InputError, match=r"b\.csv.*Save it as UTF-8"):
        pyimos.read_trace(tmp_path)


def test_spaces_before_unquoted_cells_are_ignored(tmp_path):
    expected = pyimos.read_trace(FORMAT_2_DIRECTORY / "trace.csv")
    text = (FORMAT_2_DIRECTORY / "trace.csv").read_text("utf-8")
    text = re.sub(r'("[^"]*")|,(?!")', lambda match: match[1] or ", ", text)
    (tmp_path / "trace.csv").write_text(text, "utf-8")
    actual = pyimos.read_trace(tmp_path / "trace.csv")
    assert_frame_equal(actual, expected)
    assert actual.attrs == expected.attrs


def test_leading_space_of_label_is_kept_in_unpadded_csv(tmp_path):
    (tmp_path / "trace.csv").write_text("step,action,outcome,proclivity\n1, a, b,1\n")
    assert pyimos.read_trace(tmp_path / "trace.csv")["action"].tolist() == [" a"]


def test_newer_parquet_format_is_rejected(trace, tmp_path):
    newer = trace.copy()
    newer.attrs["format_version"] += 1
    newer.to_parquet(tmp_path / "newer.parquet")
    with pytest.raises(pyimos.InputError, match="Upgrade pyimos"):
        pyimos.read_trace(tmp_path / "newer.parquet")


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_BYTES"])
def test_row_and_byte_limits(limit, monkeypatch):
    monkeypatch.setattr(f"pyimos.traces.files.{limit}", 39)
    with pytest.raises(pyimos.InputError, match="the limit for a trace"):
        pyimos.read_trace(FORMAT_1_DIRECTORY / "trace.parquet")


@for_each_format
@pytest.mark.parametrize("directory", [FORMAT_1_DIRECTORY, FORMAT_2_DIRECTORY])
@given(st.floats(0, 1), st.text('",;\n 1[{\0é', max_size=3), st.integers(0, 20))
def test_corrupt_file_gives_trace_or_input_error(
    directory, name, tmp_path, position, patch, deleted_count
):
    data = (directory / name).read_bytes()
    start = int(position * len(data))
    (tmp_path / name).write_bytes(data[:start] + patch.encode() + data[start + deleted_count :])
    with suppress(pyimos.InputError):
        assert pyimos.read_trace(tmp_path / name)["proclivity"].notna().all()


@pytest.mark.parametrize(
    "attrs",
    [
        {"lives": 3},
        {"lives": {"L": []}},
        {"phases": [1]},
        {"phases": [{"map": "#"}]},
        {"phases": [{"interactions": [["a"]]}]},
        {"world_options": []},
        {"learner": {}},
    ],
)
def test_settings_of_wrong_type_are_rejected(trace, attrs, tmp_path):
    edited = trace.copy()
    edited.attrs |= attrs
    edited.to_parquet(tmp_path / "edited.parquet")
    with pytest.raises(pyimos.InputError, match="corrupt settings"):
        pyimos.read_trace(tmp_path / "edited.parquet")


def test_failed_write_preserves_existing_file(trace, tmp_path, monkeypatch):
    def raise_disk_full(table, path, **options):
        Path(path).write_bytes(b"half")
        raise OSError("No space left on device")

    pyimos.write_trace(trace, tmp_path / "trace.parquet")
    monkeypatch.setattr("pyarrow.parquet.write_table", raise_disk_full)
    with pytest.raises(OSError, match="No space"):
        pyimos.write_trace(trace.head(3), tmp_path / "trace.parquet")
    assert len(pyimos.read_trace(tmp_path)) == len(trace)
    assert len(list(tmp_path.iterdir())) == 1
