"""The columns of a trace, and the conversion of Arrow tables to data frames."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from pyimos.core.errors import InputError, format_value
from pyimos.traces.settings import LifeSettings, settings_to_attrs

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

TEXT_TYPE = "large_string"
COLUMNS = {
    "life": TEXT_TYPE,
    "run": "int64",
    "agent": "int64",
    "step": "int64",
    "phase": "int64",
    "action": TEXT_TYPE,
    "outcome": TEXT_TYPE,
    "proclivity": "float64",
    "expected": TEXT_TYPE,
    "cycle": "int64",
    "intention": TEXT_TYPE,
    "schemas": "int64",
}
DECISION_COLUMNS = ("observation", "episode")  # only with the observation-first interface
OPTIONAL_COLUMNS = ("mode", *DECISION_COLUMNS)  # present only if they have values
REQUIRED_COLUMNS = ("step", "action", "outcome", "proclivity")
NULLABLE_INTEGER_COLUMNS = ("cycle", "schemas")
METADATA_COLUMN = "metadata"  # only in CSV files


def validate_custom_columns(names: Iterable[object]) -> tuple[str, ...]:
    """Return the `names` of a world's custom columns, which must be unique and not reserved."""
    valid_names: list[str] = []
    for name in names:
        if not isinstance(name, str) or not name.strip():
            raise InputError(f"A column name must be a non-empty string, not {format_value(name)}.")
        if name.lower() in (*COLUMNS, METADATA_COLUMN) or name in valid_names:
            raise InputError(f"The trace already has a column named {name!r}. Choose another name.")
        valid_names.append(name)
    return tuple(valid_names)


def build_custom_column(values: Sequence[Any]) -> pa.Array:
    """Return `values` as an array of their common scalar type or, if there is none, as text."""
    import pyarrow as pa

    try:
        array = pa.array(values)
        if not pa.types.is_nested(array.type):
            return array.cast(TEXT_TYPE) if pa.types.is_string(array.type) else array
    except (pa.ArrowException, OverflowError, TypeError, ValueError):
        pass
    return pa.array([None if value is None else str(value) for value in values], TEXT_TYPE)


def concatenate_tables(tables: Sequence[pa.Table]) -> pa.Table:
    """Concatenate `tables`. A column whose types are incompatible becomes text."""
    import pyarrow as pa

    types_by_name: dict[str, set[Any]] = {}
    for schema in {table.schema.remove_metadata() for table in tables}:
        for field in schema:
            is_numeric = pa.types.is_integer(field.type) or pa.types.is_floating(field.type)
            if not pa.types.is_null(field.type):
                types_by_name.setdefault(field.name, set()).add(
                    "number" if is_numeric else field.type
                )
    mixed_names = {name for name, types in types_by_name.items() if len(types) > 1}
    if mixed_names:
        tables = [
            table.cast(
                pa.schema(
                    [(f.name, TEXT_TYPE) if f.name in mixed_names else f for f in table.schema]
                )
            )
            for table in tables
        ]
    combined = pa.concat_tables(tables, promote_options="permissive")
    for index, field in enumerate(combined.schema):
        if pa.types.is_null(field.type):
            combined = combined.set_column(index, field.name, combined[index].cast("float64"))
    return combined


def compact_table(table: pa.Table) -> pa.Table:
    """Halve the memory of one life's `table` for its report, by dictionary-encoding its labels."""
    for name in ("life", "action", "intention"):
        table = table.set_column(list(COLUMNS).index(name), name, table[name].dictionary_encode())
    return table.drop_columns(["run", "agent"])


def to_frame(table: pa.Table, lives: Mapping[str, LifeSettings]) -> pd.DataFrame:
    """Convert `table` to a data frame. This frees its buffers, so it must not be used again."""
    import pyarrow as pa

    frame: pd.DataFrame = table.to_pandas(
        self_destruct=True, split_blocks=True, ignore_metadata=True
    )
    for name in frame.select_dtypes("number"):
        # Arrow's buffers are read-only. Copying one column at a time limits peak memory.
        is_nullable = name in NULLABLE_INTEGER_COLUMNS
        frame[name] = frame[name].astype("Int64") if is_nullable else frame[name].copy()
        pa.default_memory_pool().release_unused()
    frame.attrs.update(settings_to_attrs(lives))
    return frame
