"""The entry point, which selects the reader for a file's layout."""

import itertools
import re
import warnings
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from pyimos.behaviorspace.header import STEP, FileHeader, is_header_row, read_header
from pyimos.behaviorspace.layouts import LayoutReader, SpreadsheetReader, TableReader
from pyimos.behaviorspace.parse_issues import (
    LOSSLESS_ISSUES,
    UNREAD_SOURCES,
    BehaviorSpaceWarning,
    ParseIssues,
    format_issues,
)
from pyimos.behaviorspace.rows import ROW_REGEX, read_blocks, split_rows
from pyimos.core.errors import InputError, make_unknown_name_error
from pyimos.core.files import PathLike
from pyimos.traces.csv_numbers import detect_number_format


def read_behaviorspace(
    path: PathLike, *, text: str | Iterable[str] = (), encoding: str = "utf-8"
) -> pd.DataFrame:
    """Read a table, spreadsheet, stats or lists file of NetLogo 5 to 7.

    Parameters
    ----------
    path : str or path-like
        The file, as NetLogo wrote it or as a spreadsheet resaved it. It may be compressed
        (.gz, .bz2, .xz), an archive (.zip, .tar.gz) or a workbook (.xlsx, .xls, .ods).
    text : str or iterable of str, default ()
        Columns to keep as text, even if they look like numbers, booleans or lists.
    encoding : str, default "utf-8"
        The file's encoding. NetLogo 5 and 6 use the system's, such as "cp1252" on Windows.

    Returns
    -------
    pandas.DataFrame
        The columns `run`, `step`, the parameters and the metrics, sorted by run and step.
        A stats file has no `run`, and keeps its order. `attrs` holds `format`, `netlogo_version`,
        `model`, `experiment`, `time`, `world`, `parameters`, `metrics`, `dropped`, and
        `unfinished`: the runs in the middle of which the file ends.

    Warns
    -----
    BehaviorSpaceWarning
        If the file is truncated or ambiguous, or has errors, extra rows or extra cells.
    """
    header = read_header(path := Path(path).expanduser(), encoding)
    if header.is_resaved:
        with header.source.open_as_utf8() as file:
            header.dialect = detect_number_format(read_blocks(file, header), header.dialect)
    text = [text] if isinstance(text, str) else list(text)
    reader = _read_columns(header, text, [])
    # If only some chunks of a metric are numbers, the text of those chunks is needed again.
    mixed = [name for name, chunks in reader.metrics.items() if len({*map(type, chunks)}) > 1]
    if mixed or reader.summary_labels:
        reader = _read_columns(header, text + mixed, reader.summary_labels)
    parameters, metrics = list(reader.parameters), list(reader.metrics)
    if unknown_names := [name for name in text if name not in parameters + metrics]:
        raise make_unknown_name_error("parameter or metric", unknown_names[0], parameters + metrics)
    frame = reader.build_frame(text)
    unread_sources: ParseIssues = [(UNREAD_SOURCES, 1, name) for name in header.unread_names]
    messages = format_issues(unread_sources + reader.issues)
    dropped = [message for template, message in messages.items() if template not in LOSSLESS_ISSUES]
    frame.attrs.update(format=reader.format, **header.metadata)
    frame.attrs.update(parameters=parameters, metrics=metrics, dropped=dropped)
    frame.attrs["unfinished"] = reader.unfinished_runs
    if messages:
        warnings.warn(f"{path}: {' '.join(messages.values())}", BehaviorSpaceWarning, stacklevel=2)
    return frame


def _read_columns(header: FileHeader, raw_columns: list[str], labels: list[str]) -> LayoutReader:
    with header.source.open_as_utf8() as file:
        block = next(blocks := read_blocks(file, header))
        end = match.end() if (match := re.match(ROW_REGEX, block)) else len(block)
        row = next(split_rows(block[:end], header), None)
        if row is None or not is_header_row(row.cells):
            raise InputError(f"{header.path} has a stray quote in its header row.")
        has_step = any(cell.strip().lower() == STEP for cell in row.cells)
        reader = (TableReader if has_step else SpreadsheetReader)(header, row, raw_columns)
        reader.summary_labels = labels
        reader.read_blocks(itertools.chain([block[end:]], blocks))
    return reader
