"""A sweep's directory: its manifest, and one row per life in numbered Parquet parts."""

import contextlib
import itertools
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import filelock
import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from pyimos.core.errors import FILE_IN_USE_HINT, InputError, PyimosError
from pyimos.core.files import TEMPORARY_FILE_PATTERN, read_bytes_limited, write_atomically
from pyimos.core.operating_system import is_file_in_use, retry_while_in_use
from pyimos.core.output_directory import OutputDirectory
from pyimos.core.output_manifest import is_report
from pyimos.core.versioned_json import VersionedDocument, decode_versioned_json
from pyimos.traces.columns import TEXT_TYPE, build_custom_column

FORMAT_NAME = "pyimos-sweep"
FORMAT_VERSION = 1
MANIFEST_FILE_NAME = "sweep.json"
RESULTS_FILE_NAME = "results.parquet"
REPORT_FILE_NAME = "report.html"
LOCK_FILE_NAME = ".pyimos-sweep.lock"
PARTS_DIRECTORY_NAME = "lives"
TRACES_DIRECTORY_NAME = "traces"
OUTPUTS_DIRECTORY_NAME = "outputs"
SERIES_DIRECTORY_NAME = "series"
SERIES_COLUMN = "series_file"
STANDARD_COLUMNS = ("condition", "seed", "status", "message", "seconds", "file")
MAX_MANIFEST_BYTES = 500 * 10**6
MAX_PART_ROWS = 2000
SAVE_INTERVAL_SECONDS = 1

Row = dict[str, Any]


class SweepManifest(VersionedDocument):
    """The experiment as it was last run. The parts may also hold lives that it no longer has."""

    name: str
    values: dict[str, list[Any]]  # the values of each setting
    columns: dict[str, str]  # the column name of each varied setting
    shared: dict[str, Any]  # other data that affects every life
    seeds: int | list[int]
    digests: dict[str, str]  # of files and user code, by description
    versions: dict[str, str]  # of the programs that are part of the condition IDs
    libraries: dict[str, str]  # versions that are recorded for information only
    conditions: dict[str, list[Any]]  # by condition ID, a value for each of `columns`

    @property
    def fixed_settings(self) -> dict[str, Any]:
        settings = {
            key: values[0] for key, values in self.values.items() if key not in self.columns
        }
        return settings | self.shared

    @property
    def seed_values(self) -> range | list[int]:
        return range(self.seeds) if isinstance(self.seeds, int) else self.seeds


def is_sweep_directory(directory: Path) -> bool:
    return (directory / MANIFEST_FILE_NAME).is_file()


def read_manifest(directory: Path) -> SweepManifest:
    if not is_sweep_directory(directory):
        raise InputError(f"There is no sweep in {directory}: it has no {MANIFEST_FILE_NAME}.")
    path = directory / MANIFEST_FILE_NAME
    data = read_bytes_limited(path, MAX_MANIFEST_BYTES, "a sweep manifest")
    return decode_versioned_json(
        data, SweepManifest, FORMAT_NAME, FORMAT_VERSION, path, "a pyimos sweep manifest"
    )


def _list_part_paths(directory: Path) -> list[Path]:
    paths = (directory / PARTS_DIRECTORY_NAME).glob("*.parquet")
    return sorted(
        (path for path in paths if path.stem.isdecimal()), key=lambda path: int(path.stem)
    )


def read_parts(directory: Path) -> Iterator[pa.Table]:
    """Yield the parts, oldest first. A later row for the same life supersedes an earlier one."""
    for path in _list_part_paths(directory):
        data = retry_while_in_use(path.read_bytes)  # briefly, since it blocks a sweep on Windows
        try:
            with pq.ParquetFile(pa.BufferReader(data), page_checksum_verification=True) as file:
                table = file.read(use_threads=False)
            table.select(list(STANDARD_COLUMNS))  # raises KeyError if a column is missing
        except (pa.ArrowException, OSError, KeyError) as error:
            raise InputError(
                f"{path} is corrupt: {error}. Delete it, and the sweep will rerun its lives."
            ) from error
        yield table.replace_schema_metadata()


def build_column(values: list[Any]) -> pa.Array:
    """Build a column. Mixed types become the same strings as when parts are concatenated."""
    types = {float if type(value) is int else type(value) for value in values if value is not None}
    if len(types) > 1:
        values = [build_custom_column([value]).cast(TEXT_TYPE)[0].as_py() for value in values]
    return build_custom_column(values)


def _is_summary_file(path: Path) -> bool:
    if path.name == REPORT_FILE_NAME:
        return is_report(path)
    try:
        schema = pq.read_schema(path)
    except pa.ArrowException:
        return False
    attrs = msgspec.json.decode((schema.metadata or {}).get(b"PANDAS_ATTRS", b"{}"))
    return {"sweep", "varied", "fixed"} <= set(attrs)


class SweepDirectory:
    """A context manager that locks a sweep's directory and writes its files atomically."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._rows: list[Row] = []  # of the current part
        self._saved_row_count = 0
        self._last_save_time = time.monotonic()
        self._part_metadata = b""

    def __enter__(self) -> Self:
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file. A sweep needs a directory.")
        self.path.mkdir(parents=True, exist_ok=True)
        existing_path = next(self.path.glob("[!.]*"), None)
        if existing_path and not is_sweep_directory(self.path):
            raise InputError(
                f"{self.path} contains {existing_path.name} and is not a sweep directory. "
                "Choose a new or empty directory."
            )
        self.summary_output = OutputDirectory(
            self.path,
            self.path,
            (RESULTS_FILE_NAME, REPORT_FILE_NAME),
            overwrite=True,
            resume=True,
            recognize_output=_is_summary_file,
        )
        self._lock = filelock.FileLock(self.path / LOCK_FILE_NAME)
        try:
            self._lock.acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(
                f"Another sweep is running in {self.path}. "
                "Wait for it to finish, or choose another directory."
            ) from None
        part_numbers = (int(path.stem) for path in _list_part_paths(self.path))
        self._part_number = max(part_numbers, default=0) + 1
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            self.save_rows()
        finally:
            self._lock.release()

    def read_existing_manifest(self) -> SweepManifest | None:
        return read_manifest(self.path) if is_sweep_directory(self.path) else None

    def start_sweep(self, manifest: SweepManifest) -> None:
        """Remove the temporary files of a killed sweep, and store `manifest` if it has changed."""
        for temporary_path in self.path.rglob(TEMPORARY_FILE_PATTERN):
            temporary_path.unlink()
        if manifest != self.read_existing_manifest():
            self.summary_output.remove_files()
            self.write_file(MANIFEST_FILE_NAME, msgspec.json.encode(manifest))
        # Each part records its provenance, without the lists that grow with the sweep.
        self._part_metadata = msgspec.json.encode(
            {
                "format": FORMAT_NAME,
                "version": FORMAT_VERSION,
                "name": manifest.name,
                "fixed": manifest.fixed_settings,
                "versions": manifest.versions | manifest.libraries,
            }
        )

    def add_row(self, row: Row) -> None:
        self._rows.append(row)
        if len(self._rows) >= MAX_PART_ROWS:
            self.save_rows()

    def save_rows_if_due(self) -> None:
        if time.monotonic() - self._last_save_time >= SAVE_INTERVAL_SECONDS:
            self.save_rows()

    def save_rows(self) -> None:
        """Rewrite the current part, so that slow lives do not create one file each."""
        rows = self._rows
        if len(rows) in (0, self._saved_row_count):
            return
        self.summary_output.remove_files()
        column_names = dict.fromkeys(itertools.chain.from_iterable(rows))
        columns = {name: build_column([row.get(name) for row in rows]) for name in column_names}
        sink = pa.BufferOutputStream()
        table = pa.table(columns, metadata={"pyimos": self._part_metadata})
        pq.write_table(table, sink, compression="zstd", write_page_checksum=True)
        data = sink.getvalue().to_pybytes()
        try:
            self._write_part(data)
        except PyimosError as error:
            if not is_file_in_use(error.__cause__):
                raise
            self._part_number += 1  # its rows supersede those of the part that a reader holds
            self._write_part(data)
        if len(rows) >= MAX_PART_ROWS:
            self._rows, self._part_number = [], self._part_number + 1
        self._saved_row_count, self._last_save_time = len(self._rows), time.monotonic()

    def _write_part(self, data: bytes) -> None:
        self.write_file(f"{PARTS_DIRECTORY_NAME}/{self._part_number:06}.parquet", data)

    def write_file(self, relative_path: str, data: bytes) -> None:
        with (
            self.wrap_write_errors(),
            write_atomically(self.path / relative_path) as temporary_path,
        ):
            temporary_path.write_bytes(data)

    @contextlib.contextmanager
    def wrap_write_errors(self) -> Iterator[None]:
        """Convert an OSError to a PyimosError that says how to resume."""
        try:
            yield
        except OSError as error:
            remedy = FILE_IN_USE_HINT if is_file_in_use(error) else "Free some disk space."
            raise PyimosError(
                f"The sweep cannot write to {error.filename or self.path}: "
                f"{error.strerror or error}. The files saved earlier are intact. "
                f"{remedy} Rerun the sweep to resume."
            ) from error
