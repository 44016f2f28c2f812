"""Collecting the steps of one or more lives into a table."""

from __future__ import annotations

from collections.abc import Hashable
from itertools import zip_longest
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from pyimos.traces.columns import (
    COLUMNS,
    OPTIONAL_COLUMNS,
    TEXT_TYPE,
    build_custom_column,
    concatenate_tables,
)
from pyimos.traces.identity import compute_life_id, format_condition_suffix
from pyimos.traces.phases import DeltaEncoder, PackedPhases, unpack_phases
from pyimos.traces.settings import LifeSettings, encode_settings

if TYPE_CHECKING:
    import pyarrow as pa

BATCH_ROWS = 4096


class CompressedBatch(NamedTuple):
    column_names: list[str]
    row_count: int
    data: bytes


class Recorder:
    """Collects rows, which are tuples in the order of `COLUMNS` and then of `custom_columns`.

    A row may continue with `OPTIONAL_COLUMNS`, which a custom column overrides.
    Rows are compressed in Arrow batches as they arrive, to a few bytes per step.
    """

    def __init__(self, custom_columns: tuple[str, ...] = ()) -> None:
        self.custom_columns = custom_columns
        self.lives: dict[str, LifeSettings] = {}  # with packed phases
        self.maps = DeltaEncoder()
        self.interactions = DeltaEncoder(lambda item: (*item[0], item[1]))
        self._first_life_ids: dict[str, str] = {}  # by key in `lives`
        self._rows: list[tuple[Any, ...]] = []
        self._batches: list[CompressedBatch] = []
        self._flushed_row_count = 0
        self._interned_settings: dict[Hashable, Hashable] = {}

    def __len__(self) -> int:
        return self._flushed_row_count + len(self._rows)

    def add_row(self, row: tuple[Any, ...]) -> None:
        self._rows.append(row)
        if len(self._rows) >= BATCH_ROWS:
            self._flush_rows()

    def intern_setting(self, value: Hashable) -> Hashable:
        """Return the canonical copy of `value`, which thousands of lives may share."""
        return self._interned_settings.setdefault(value, value)

    def set_custom_columns(self, names: tuple[str, ...]) -> None:
        """Set the custom columns of subsequent rows."""
        if self._rows:
            self._flush_rows()
        self.custom_columns = names

    def build_table_and_settings(self) -> tuple[pa.Table, dict[str, LifeSettings]]:
        """Return the rows and settings so far, with each life under its final identifier."""
        import pyarrow as pa
        import pyarrow.compute as pc

        if self._rows or not self._batches:
            self._flush_rows()
        columns = dict.fromkeys(name for batch in self._batches for name in batch.column_names)
        table = pa.table({name: self._decompress_column(name) for name in columns})
        life_keys = table["life"].unique().to_pylist() or list(self.lives)[:1]
        # A JSON round trip makes the settings equal to those read back from a file.
        lives = msgspec.json.decode(encode_settings([self.lives[life] for life in life_keys]))
        life_id = compute_life_id(table, [lives, self.maps.deltas, self.interactions.deltas])
        life_ids = [
            life_id + (f"-{index}" if len(lives) > 1 else "") + format_condition_suffix(settings)
            for index, settings in enumerate(lives)
        ]
        packed_phases = {key: life["phases"] for key, life in zip(life_keys, lives, strict=True)}
        phases = unpack_phases(
            PackedPhases(self.maps.deltas, self.interactions.deltas, packed_phases)
        )
        for key, life_id, settings in zip(life_keys, life_ids, lives, strict=True):
            settings["phases"] = phases[key]
            if not isinstance(options := settings["learner_options"], dict):
                settings["learner_options"] = {"options": options}  # a custom learner's attribute
            # The identifier changes as the life goes on, so link it to its earlier snapshots.
            if len(table) and self._first_life_ids.setdefault(key, life_id) != life_id:
                settings["first_snapshot"] = self._first_life_ids[key]
        column = pa.array(life_ids, TEXT_TYPE).take(
            pc.index_in(table["life"], pa.array(life_keys, TEXT_TYPE))
        )
        return table.set_column(0, "life", column), dict(zip(life_ids, lives, strict=True))

    def _decompress_column(self, name: str) -> pa.ChunkedArray:
        """Return a column as a single chunk, since small chunks would fragment the heap."""
        import pyarrow as pa

        parts = []
        for names, row_count, data in self._batches:
            if name in names:
                options = pa.ipc.IpcReadOptions(
                    included_fields=[names.index(name)], use_threads=False
                )
                parts.append(pa.ipc.open_stream(data, options=options).read_all())
            else:
                parts.append(pa.table({name: pa.nulls(row_count)}))
        return concatenate_tables(parts).combine_chunks()[name]

    def _flush_rows(self) -> None:
        import pyarrow as pa

        rows = self._rows
        names = [*COLUMNS, *self.custom_columns]
        values = list(zip_longest(*rows)) or [()] * len(names)
        if len(values) > len(names):
            columns = dict(zip(names, values, strict=False))
            for name, column in zip(OPTIONAL_COLUMNS, values[len(names) :], strict=False):
                if any(value is not None for value in column):
                    columns.setdefault(name, column)
            names, values = list(columns), list(columns.values())
        arrays = {}
        for name, column in zip(names, values, strict=True):
            if name == "intention":
                arrays[name] = _encode_intentions(column)
            elif name == "expected":  # a custom learner may give any type
                arrays[name] = build_custom_column(column).cast(TEXT_TYPE)
            elif name in COLUMNS:
                arrays[name] = pa.array(column, COLUMNS[name])
            else:
                arrays[name] = build_custom_column(column)
        table, sink = pa.table(arrays), pa.BufferOutputStream()
        options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
        with pa.ipc.new_stream(sink, table.schema, options=options) as stream:
            stream.write_table(table)
        if not self._flushed_row_count:
            self._batches.clear()  # drop an empty batch, whose custom columns are untyped
        self._batches.append(CompressedBatch(names, len(rows), sink.getvalue().to_pybytes()))
        self._rows = []
        self._flushed_row_count += len(rows)


def _encode_intentions(column: tuple[Any, ...]) -> pa.Array:
    import pyarrow as pa

    encode = msgspec.json.Encoder(enc_hook=str).encode
    return pa.array([None if pairs is None else encode(pairs) for pairs in column], TEXT_TYPE)
