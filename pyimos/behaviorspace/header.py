"""Detecting a file's format, dialect and metadata."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from pyimos.behaviorspace.sources import Source, iterate_sources
from pyimos.core.errors import InputError
from pyimos.core.files import PathLike
from pyimos.traces import csv_dialect
from pyimos.traces.csv_dialect import HEADER_BYTES, CsvDialect, split_line

RUN, STEP, REPORTER = "[run number]", "[step]", "[reporter]"
TITLE_REGEX = re.compile(r"BehaviorSpace results \(NetLogo (?:3D )?([^)]*)\)", re.IGNORECASE)
TIME_FORMAT = "%m/%d/%Y %H:%M:%S:%f %z"


@dataclass
class FileHeader:
    source: Source
    start: int  # byte offset of the header row
    dialect: CsvDialect
    is_wrapped: bool  # a spreadsheet read each line as one cell, and quoted it
    is_resaved: bool
    metadata: dict[str, Any]
    unread_names: list[str] = field(default_factory=list)  # of other sources with results

    @property
    def path(self) -> Path:
        return self.source.path


def is_behaviorspace(path: PathLike) -> bool:
    """Return whether `path` contains BehaviorSpace results, by each stream's first 64 kB."""
    with suppress(InputError):
        for source in iterate_sources(Path(path), "utf-8"):
            prefix = _read_prefix(source)
            has_title = TITLE_REGEX.search(prefix[:64].decode(errors="replace"))
            if has_title or _parse_header(source, prefix):
                return True
    return False


def read_header(path: Path, encoding: str) -> FileHeader:
    """Return the header of the first member or sheet of `path` that has one."""
    headers, prefixes = [], []
    for source in iterate_sources(path, encoding):
        prefixes.append(_read_prefix(source))
        if header := _parse_header(source, prefixes[-1]):
            headers.append(header)
    if headers:
        headers[0].unread_names = [header.source.name for header in headers[1:]]
        return headers[0]
    if len(prefixes) != 1:
        raise InputError(f"{path} has no member or sheet with BehaviorSpace's {RUN} or {STEP}.")
    [prefix] = prefixes
    if b"\0" in prefix:
        raise InputError(f"{path} is not {encoding} text. Save it as CSV in UTF-8.")
    if not prefix.strip():
        raise InputError(f"{path} is empty. Until an experiment ends, NetLogo writes only tables.")
    raise InputError(f"{path} is truncated or not a BehaviorSpace file: it has no {RUN} or {STEP}.")


def is_header_row(cells: list[str]) -> bool:
    return any(cell.strip().lower() in (RUN, STEP) for cell in cells)


def _read_prefix(source: Source) -> bytes:
    with source.open_as_utf8() as file:
        return bytes(file.read(HEADER_BYTES)[:HEADER_BYTES])


def _parse_header(source: Source, prefix: bytes) -> FileHeader | None:
    for is_wrapped, split in [(False, split_line), (True, csv_dialect.split_wrapped_line)]:
        if row := csv_dialect.find_header_row(prefix, is_header_row, split):
            preamble = prefix[: row.start].decode("utf-8-sig", errors="replace")
            rows = [split(line, row.dialect.delimiter) for line in re.split(r"[\r\n]", preamble)]
            metadata = _parse_metadata([list(filter(None, cells)) for cells in rows if any(cells)])
            # NetLogo quotes even the world's bounds, and programs that resave its files do not.
            is_resaved = not re.search(r'[\r\n]"-?\d+"(,"-?\d+"){3}[\r\n]', preamble)
            dialect = row.dialect._replace(decimal_mark=".")
            return FileHeader(source, row.start, dialect, is_wrapped, is_resaved, metadata)
    return None


def _parse_metadata(rows: list[list[str]]) -> dict[str, Any]:
    """Parse NetLogo's six metadata rows. The value of a missing row is None."""
    metadata = dict.fromkeys(["netlogo_version", "model", "experiment", "time", "world"])
    pending_keys: list[str] = []
    for index, row in enumerate(rows):
        with suppress(ValueError):
            time = datetime.strptime(row[0], TIME_FORMAT).isoformat(timespec="milliseconds")
            metadata["time"], pending_keys = metadata["time"] or time, []
        if pending_keys:
            metadata[pending_keys.pop(0)] = row[0]
        if title := TITLE_REGEX.match(row[0]):
            metadata["netlogo_version"], pending_keys = title[1], ["model", "experiment"]
        elif row[0].lower() == "min-pxcor":
            with suppress(ValueError, IndexError):
                metadata["world"] = dict(zip(row[:4], map(int, rows[index + 1]), strict=False))
    return metadata
