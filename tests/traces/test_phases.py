"""Traces with many phases: their size, and their settings in `attrs`."""

import copy
import csv
import json
import pickle
import tracemalloc
from random import Random

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pyimos
from pyimos.core.interactions import Interactions
from pyimos.traces.files import write_table
from pyimos.traces.log import LifeLog
from pyimos.traces.recorder import Recorder

for_each_format = pytest.mark.parametrize("name", ["trace.parquet", "trace.csv"])


def make_cells(side_length, seed=0):
    random = Random(seed)
    return [random.choices(".#", k=side_length) for _ in range(side_length)]


def start_log(recorder, cells, agent=0, outcome_count=2):
    interactions = Interactions(("a", str(index), 0) for index in range(outcome_count))
    log = LifeLog(pyimos.Random(interactions), interactions, {}, cells)
    log.start_recording(recorder, agent=agent)
    return log


def record_phases(log, cells, phase_count):
    """Toggle a wall and revalue an interaction in each phase."""
    random, rows = Random(0), [*map("".join, cells)]
    for phase in range(phase_count):
        y, x = random.randrange(len(cells)), random.randrange(len(cells))
        cells[y][x] = "#" if cells[y][x] == "." else "."
        rows[y] = "".join(cells[y])
        log.set_map(rows)
        log.interactions.revalue("a", "0", phase / 7)
        log.step("0", None)


@pytest.fixture
def trace():
    return pyimos.run("corridor", steps=4, changes={2: {"map": "small-loop"}})


@for_each_format
def test_3000_phases_take_under_1_mb(name, tmp_path):
    recorder, cells = Recorder(), make_cells(60)
    record_phases(start_log(recorder, cells), cells, 3000)
    table, lives = recorder.build_table_and_settings()
    write_table(table, lives, tmp_path / name)
    assert (tmp_path / name).stat().st_size < 1e6
    phases = pyimos.read_trace(tmp_path / name).attrs["phases"]
    assert phases == next(iter(lives.values()))["phases"]
    assert phases[2999]["map"] == [*map("".join, cells)]
    if name.endswith(".csv"):
        with (tmp_path / name).open(newline="") as file:
            assert max(len(row[-1]) for row in csv.reader(file)) < 2**15  # Excel's limit


@for_each_format
def test_twenty_agents_that_revalue_on_each_step_give_small_file(name, tmp_path):
    recorder, cells = Recorder(), make_cells(101)
    logs = [start_log(recorder, cells, agent) for agent in range(20)]
    for tick in range(400):
        for agent, log in enumerate(logs):
            log.interactions.revalue("a", "0", agent + tick)
            log.step("0", None)
    write_table(*recorder.build_table_and_settings(), tmp_path / name)
    assert (tmp_path / name).stat().st_size < 1e6
    trace = pyimos.read_trace(tmp_path / name)
    assert pyimos.life_settings(trace, trace["life"].iloc[-1])["phases"][399] == {
        "phase": 400,
        "first_step": 400,
        "map": [*map("".join, cells)],
        "interactions": [["a", "0", 418], ["a", "1", 0]],
    }


def test_recording_memory_per_phase_is_independent_of_map_and_interactions():
    recorder, cells = Recorder(), make_cells(200)
    log = start_log(recorder, cells, outcome_count=300)
    tracemalloc.start()
    record_phases(log, cells, 500)
    byte_count, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert byte_count / 500 < 2500  # a pointer per row and interaction would take 4,000


@for_each_format
@given(st.lists(st.none() | st.lists(st.sampled_from("ab"), max_size=20), min_size=1, max_size=8))
def test_any_sequence_of_maps_round_trips(name, tmp_path, maps):
    recorder = Recorder()
    log = start_log(recorder, None)
    for index, rows in enumerate(maps):
        log.set_map(rows)
        log.step(f"new {index}", index)
    write_table(*recorder.build_table_and_settings(), tmp_path / name)
    phases = pyimos.read_trace(tmp_path / name).attrs["phases"]
    assert [phase["map"] for phase in phases] == maps
    assert [len(phase["interactions"]) for phase in phases] == [*range(3, len(maps) + 3)]


def test_format_1_metadata_over_default_arrow_limit_is_read(trace, tmp_path):
    table = pa.Table.from_pandas(trace).replace_schema_metadata(
        {"pyimos": json.dumps(trace.attrs | {"format_version": 1}) + " " * 76_000_000}
    )
    pq.write_table(table, tmp_path / "trace.parquet")
    assert pyimos.read_trace(tmp_path).attrs == trace.attrs


def test_format_1_csv_with_cell_over_one_block_is_read(trace, tmp_path, monkeypatch):
    monkeypatch.setattr("pyimos.traces.csv_files.BLOCK_BYTES", 256)
    settings = json.dumps(pyimos.life_settings(trace) | {"format_version": 1})
    trace.assign(metadata=[settings, None, None, None]).to_csv(tmp_path / "a.csv", index=False)
    assert pyimos.read_trace(tmp_path).attrs == trace.attrs


def test_pandas_operations_share_settings(trace):
    derived = pd.concat([trace.head(2), trace.tail(2)])["proclivity"]
    assert all(derived.attrs[key] is value for key, value in trace.attrs.items())


@pytest.mark.parametrize(
    "edit",
    [
        lambda attrs: attrs["phases"].pop(),
        lambda attrs: attrs["phases"][0].update(map=None),
        lambda attrs: attrs["phases"][0]["map"].reverse(),
        lambda attrs: attrs["phases"][0]["interactions"][0].clear(),
        lambda attrs: attrs["lives"].clear(),
        lambda attrs: next(iter(attrs["lives"].values())).update(seed=1),
    ],
)
def test_editing_shared_settings_raises_type_error(trace, edit):
    with pytest.raises(TypeError, match="life_settings"):
        edit(trace.head(2).attrs)


def test_edited_copy_of_settings_is_written_and_leaves_other_frames(trace, tmp_path):
    expected, edited = json.dumps(trace.attrs), trace.copy()
    settings = pyimos.life_settings(trace)
    settings["learner_options"]["threshold"] = 9
    settings["phases"][0]["map"][0] = "edited"
    edited.attrs |= settings
    pyimos.write_trace(edited, tmp_path / "trace.csv")
    assert pyimos.read_trace(tmp_path / "trace.csv").attrs == edited.attrs != trace.attrs
    assert json.dumps(trace.attrs) == expected


def test_attrs_survive_pickle_and_to_parquet(trace, tmp_path):
    trace.to_parquet(tmp_path / "trace.parquet")
    assert pd.read_parquet(tmp_path / "trace.parquet").attrs == trace.attrs
    assert pickle.loads(pickle.dumps(trace)).attrs == copy.deepcopy(trace.attrs)
