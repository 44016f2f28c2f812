"""Splitting a file into blocks of complete rows, and a block into ragged rows."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import numpy as np

from pyimos.behaviorspace.header import FileHeader
from pyimos.core.errors import InputError, format_value
from pyimos.traces.csv_dialect import strip_cells, unwrap_lines

BLOCK_BYTES = 2**23
MAX_ROW_BYTES = 256 * 10**6
MAX_FILE_BYTES = 20 * 10**9
ROW_REGEX = rb'(?:[^"\r\n]++|"[^"]*+")*+[\r\n]'


class Row(NamedTuple):
    cells: list[str]  # a byte that is not UTF-8 is a surrogate, and an error only if it is used
    width: int  # excludes padding, and a last cell that may be truncated
    filled_width: int  # excludes trailing empty cells, unless they are quoted
    is_terminated: bool
    text: str  # for messages


def split_rows(block: bytes, header: FileHeader, min_width: int = 0) -> Iterator[Row]:
    """Yield the non-empty rows of `block`, padded to `min_width`, the width of a complete row."""
    delimiter = header.dialect.delimiter
    lines = io.StringIO(block.decode(errors="surrogateescape"), newline="").readlines()
    reader, start = csv.reader(lines, delimiter=delimiter), 0
    for cells in reader:
        line, start = "".join(lines[start : reader.line_num]), reader.line_num
        if not (content := line.rstrip("\r\n")).strip(delimiter):
            continue
        is_open = line.count('"') % 2 == 1
        is_terminated = line != content and not (is_open and cells[-1].endswith(line[-1]))
        if header.is_resaved:
            is_complete = line.endswith('"') or len(cells) >= min_width
        else:  # a truncation may split a doubled quote
            is_complete = line.endswith('"') and cells[-1] != "" and cells[-1].count('"') % 2 == 0
        width = len(cells) if is_terminated or (is_complete and not is_open) else len(cells) - 1
        filled_width = len(cells) - (len(content) - len(content.rstrip(delimiter)))
        text = re.sub("[\udc80-\udcff]", "\ufffd", delimiter.join(cells).rstrip(f" \t{delimiter}"))
        yield Row(cells + [""] * (min_width - len(cells)), width, filled_width, is_terminated, text)


def read_blocks(file: BinaryIO, header: FileHeader) -> Iterator[bytes]:
    """Yield standard CSV from the header row on. An unterminated last row is a separate block."""
    csv.field_size_limit(2**31 - 1)  # a list in one cell can exceed the default of 128 kB
    # A transcoding stream may return more bytes than requested.
    path, remainder, byte_count = header.path, file.read(header.start)[header.start :], 0
    while chunk := file.read(max(BLOCK_BYTES, len(remainder))):
        if max(byte_count := byte_count + len(chunk), path.stat().st_size) > MAX_FILE_BYTES:
            raise InputError(f"{path} is larger than {MAX_FILE_BYTES // 10**9} GB, the limit.")
        text = remainder + chunk
        end = max(text.rfind(b"\n"), text.rfind(b"\r")) + 1
        if np.count_nonzero(np.frombuffer(text, np.uint8, end) == ord('"')) % 2:  # inside a cell
            end = match.end() if (match := re.match(b"(?:%b)+" % ROW_REGEX, text)) else 0
        if end:
            yield _normalize_block(text[:end], header)
        if len(remainder := text[end:]) > MAX_ROW_BYTES:
            raise InputError(f"{path} has a row longer than {MAX_ROW_BYTES:,} bytes, the limit.")
    delimiter = re.escape(header.dialect.delimiter)
    row_start = rf'[\r\n](?:"?\d+"?{delimiter}|{delimiter}"?\d|"[^"\r\n]+"{delimiter})'
    # A crash can leave NULs or half a character, and DOS an end-of-file mark.
    last_row = codecs.getincrementaldecoder("utf-8")().decode(remainder.rstrip(b"\0\x1a"))
    if next_row := re.search(row_start, last_row):
        line = format_value(last_row[: next_row.start()])
        raise InputError(f"{path} has a quote that is never closed, in the row {line}.")
    yield _normalize_block(last_row.encode(), header)


def _normalize_block(block: bytes, header: FileHeader) -> bytes:
    block = unwrap_lines(block, header.dialect.delimiter) if header.is_wrapped else block
    return strip_cells(block, header.dialect) if header.is_resaved else block
