"""Reading and writing traces."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pyimos.core.errors import InputError
from pyimos.core.files import PathLike, write_atomically
from pyimos.traces.columns import COLUMNS, REQUIRED_COLUMNS, build_custom_column, to_frame
from pyimos.traces.csv_files import find_trace_header, read_csv_trace, write_csv_trace
from pyimos.traces.identity import build_life_column
from pyimos.traces.merging import TraceFile, merge_files
from pyimos.traces.metadata import (
    SETTINGS_ERRORS,
    build_metadata,
    make_attrs_error,
    parse_metadata,
)
from pyimos.traces.settings import LifeSettings, encode_settings, settings_from_attrs

if TYPE_CHECKING:
    import pandas as pd

METADATA_KEY = b"pyimos"
MAX_ROWS = 500_000_000  # per file: ten lives of the maximum length
MAX_BYTES = 50 * 10**9
MAX_FOOTER_BYTES = 2**31 - 1  # Parquet's limit; format 1 can exceed Arrow's default of 100 MB
StoredTrace = tuple[pa.Table, dict[str, LifeSettings]]


class NoTraceError(InputError):
    """A directory has no trace."""


def write_trace(trace: pd.DataFrame, path: PathLike) -> None:
    """Write a trace with its settings, as Parquet or CSV.

    Parameters
    ----------
    trace : pandas.DataFrame
        A trace, with at least the columns `step`, `action`, `outcome` and `proclivity`.
    path : str or path-like
        The output file, which is CSV if it ends in .csv and otherwise Parquet. It is written
        atomically, and replaces an existing file.

    Raises
    ------
    InputError
        If a required column is missing, or the file could not be read back with this frame's
        columns, values or `attrs`.
    """
    _require_columns(list(trace.columns), "The data frame")
    columns = {}
    try:
        for name, values in trace.items():
            if str(name) in columns:
                raise InputError(f"The data frame has two columns named {str(name)!r}. Rename one.")
            try:
                columns[str(name)] = pa.array(values, COLUMNS.get(str(name)))
            except (pa.ArrowException, OverflowError, TypeError, ValueError):
                columns[str(name)] = build_custom_column(list(values))
        table = _standardize_columns(pa.table(columns), "The data frame")
    except UnicodeError as error:
        raise InputError(f"The data frame has text that is not valid Unicode: {error}.") from error
    try:
        lives = settings_from_attrs(trace.attrs, table["life"].unique().to_pylist())
    except SETTINGS_ERRORS as error:
        raise make_attrs_error(error) from error
    write_table(table, lives, path)


def write_table(table: pa.Table, lives: Mapping[str, LifeSettings], path: PathLike) -> None:
    path = Path(path).expanduser()
    _validate_size(path, row_count=len(table))
    with write_atomically(path) as temporary_path:
        try:
            if path.suffix.lower() == ".csv":
                write_csv_trace(table, lives, temporary_path)
            else:
                _write_parquet(table, lives, temporary_path)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError) as error:
            raise InputError(
                f"{path} cannot store a column of the trace: {error}. Convert it to text."
            ) from error
        _validate_size(path, byte_count=temporary_path.stat().st_size)


def _write_parquet(table: pa.Table, lives: Mapping[str, LifeSettings], path: Path) -> None:
    pq.write_table(
        table.replace_schema_metadata({METADATA_KEY: encode_settings(build_metadata(lives))}),
        path,
        compression="zstd",
        row_group_size=2**17,
        write_page_checksum=True,
    )


def _validate_size(path: Path, *, row_count: int = 0, byte_count: int = 0) -> None:
    if row_count > MAX_ROWS:
        raise InputError(f"{path} has more than {MAX_ROWS:,} rows, the limit for a trace.")
    if byte_count > MAX_BYTES:
        raise InputError(f"{path} is larger than {MAX_BYTES // 10**9} GB, the limit for a trace.")


def read_trace(path: PathLike) -> pd.DataFrame:
    """Read a Parquet or CSV trace, or all the traces in a directory tree.

    Parameters
    ----------
    path : str or path-like
        A trace file, or a directory that is searched recursively.

    Returns
    -------
    pandas.DataFrame
        One row per step, with the settings in `attrs`. For a directory, the column `file` gives
        each row's source. A step that is in several files is read once, and different lives with
        the same `life` value get their file's name appended to it.

    Raises
    ------
    InputError
        If `path` contains no trace, or a trace is corrupt or has a newer format.
    """
    path = Path(path).expanduser()
    return to_frame(*(_read_directory(path) if path.is_dir() else _read_file(path)))


def is_trace(path: Path) -> bool:
    """Return whether the header of the file at `path` has the columns of a trace."""
    if not _is_parquet(path):
        return find_trace_header(path) is not None
    try:
        with _open_parquet(path) as file:
            return set(REQUIRED_COLUMNS) <= set(file.schema_arrow.names)
    except (pa.ArrowException, OSError) as error:
        raise _make_corrupt_parquet_error(path, error) from error


def _is_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PAR1" or path.suffix.lower() == ".parquet"


def _read_file(path: Path) -> StoredTrace:
    if not path.exists():
        raise InputError(f"There is no trace at {path}.")
    _validate_size(path, byte_count=path.stat().st_size)
    table, lives = _read_parquet(path) if _is_parquet(path) else read_csv_trace(path)
    _require_columns(table.column_names, str(path))
    return _standardize_columns(table, str(path)), lives


def _open_parquet(path: Path) -> pq.ParquetFile:
    return pq.ParquetFile(
        path, page_checksum_verification=True, thrift_string_size_limit=MAX_FOOTER_BYTES
    )


def _read_parquet(path: Path) -> StoredTrace:
    try:
        with _open_parquet(path) as file:
            _validate_size(path, row_count=file.metadata.num_rows)
            table = file.read()
        metadata = table.schema.metadata or {}
        # DataFrame.to_parquet stores `attrs` under a different key.
        text = metadata.get(METADATA_KEY) or metadata.get(b"PANDAS_ATTRS")
        attrs = msgspec.json.decode(text or b"{}", type=dict[str, Any])
    except (pa.ArrowException, OSError, msgspec.DecodeError, UnicodeError) as error:
        raise _make_corrupt_parquet_error(path, error) from error
    table = table.replace_schema_metadata()
    if "format_version" not in attrs:
        return table, {}
    return table, parse_metadata(attrs, path, is_attrs=METADATA_KEY not in metadata)


def _read_directory(directory: Path) -> StoredTrace:
    paths = [
        path
        for path in directory.rglob("*")
        if path.suffix.lower() in (".parquet", ".csv")
        # Hidden directories hold uncommitted output, or copies such as Jupyter's checkpoints.
        and not any(part.startswith(".") for part in path.relative_to(directory).parts)
    ]
    files = [
        TraceFile(Path(os.path.relpath(path, directory)).as_posix(), *_read_file(path))
        for path in sorted(paths, key=lambda path: (path.suffix.lower() == ".csv", path))
        if path.is_file() and is_trace(path)
    ]
    if not files:
        raise NoTraceError(f"There is no trace in the directory {directory}.")
    return merge_files(files)


def _make_corrupt_parquet_error(path: Path, error: Exception) -> InputError:
    return InputError(f"{path} is truncated, corrupt or not a Parquet file: {error}")


def _require_columns(names: list[Any], source: str) -> None:
    if missing_names := [name for name in REQUIRED_COLUMNS if name not in names]:
        raise InputError(f"{source} is not a trace: it has no column {', '.join(missing_names)}.")


def _standardize_columns(table: pa.Table, source: str) -> pa.Table:
    """Return `table` with all `COLUMNS`, typed and in order, followed by the custom columns."""
    defaults: dict[str, Any] = {"life": None, "run": 0, "agent": 0, "phase": 1}
    columns = {}
    for name, column_type in COLUMNS.items():
        if name not in table.column_names:
            columns[name] = pa.repeat(pa.scalar(defaults.get(name), column_type), len(table))
            continue
        try:
            columns[name] = table[name].cast(column_type)
        except pa.ArrowException as error:
            raise InputError(f"{source} has an invalid value in column {name}: {error}") from error
        if columns[name].null_count and (name in REQUIRED_COLUMNS or name in defaults):
            row = columns[name].is_null().index(True).as_py() + 1
            raise InputError(f"{source} has no {name} in row {row:,} of its data.")
    if (row := pc.is_finite(columns["proclivity"]).index(False).as_py()) >= 0:
        raise InputError(f"{source} has NaN or infinity as the proclivity in row {row + 1:,}.")
    if "life" not in table.column_names:
        # From the typed columns, so that a CSV file and its Parquet copy agree.
        typed_columns = {name: columns[name] for name in columns if name in table.column_names}
        columns["life"] = build_life_column(pa.table(typed_columns)).cast(COLUMNS["life"])
    custom_columns = {name: table[name] for name in table.column_names if name not in COLUMNS}
    return pa.table(columns | custom_columns)
