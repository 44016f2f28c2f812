"""Detecting and removing what a spreadsheet adds when it saves a CSV file.

Traces and BehaviorSpace results share this module, which imports no heavy library.
"""

import codecs
import csv
import io
import re
from collections.abc import Callable
from typing import NamedTuple

DELIMITERS = ",;\t|"
OUTER_DELIMITERS = {",": ";", ";": ",", "\t": ",", "|": ","}  # of a file with wrapped lines
HEADER_BYTES = 2**16  # the length of the prefix of a file that is searched for the header row

# The label of a row that a user or a spreadsheet adds to aggregate the others.
SUMMARY_LABEL_REGEX = (
    r"(?i)^\s*((grand |sub-?)?totals?|sum|average|avg|mean|median|min(imum)?|max(imum)?|count|"
    r"st(d|d?dev)|gesamt(ergebnis)?|ergebnis|summe|mittelwert|somme|moyenne|suma|promedio|media|"
    r"totale|totaal|soma|итого|合计|总计|合計)\s*:?\s*$"
)


class CsvDialect(NamedTuple):
    delimiter: str
    has_trailing_spaces: bool  # before a delimiter
    has_leading_spaces: bool  # after a delimiter
    decimal_mark: str | None = None  # see csv_numbers.detect_decimal_mark


class HeaderRow(NamedTuple):
    names: list[str]
    dialect: CsvDialect
    start: int  # byte offset, after any byte order mark
    end: int  # byte offset of the next row


def split_line(line: str, delimiter: str) -> list[str]:
    """Return the cells of `line`, without surrounding whitespace."""
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def split_wrapped_line(line: str, delimiter: str) -> list[str]:
    """Return the cells of a line that a spreadsheet read as one cell, and quoted."""
    outer_cells = split_line(line, OUTER_DELIMITERS[delimiter])
    return split_line(next(filter(None, outer_cells), ""), delimiter)


def unwrap_lines(block: bytes, delimiter: str) -> bytes:
    """Undo the quoting of a spreadsheet that read each line of `block` as one cell."""
    lines = io.StringIO(block.decode("latin-1"), newline="")  # Latin-1 preserves every byte
    rows = csv.reader(lines, delimiter=OUTER_DELIMITERS[delimiter])
    terminator = "\n" if block.endswith((b"\r", b"\n")) else ""
    return "".join(row[0] + terminator for row in rows if row).encode("latin-1")


def strip_cells(block: bytes, dialect: CsvDialect) -> bytes:
    """Remove the unquoted spaces around the cells of `block`, if the header row has any."""
    if not (dialect.has_leading_spaces or dialect.has_trailing_spaces):
        return block
    content = rf"[^{re.escape(dialect.delimiter)}\r\n]"
    return re.sub(rf'("[^"]*")|(?<!{content}) +|(?<! ) ++(?!{content})'.encode(), rb"\1", block)


def find_header_row(
    prefix: bytes,
    is_header: Callable[[list[str]], bool],
    split: Callable[[str, str], list[str]] = split_line,
) -> HeaderRow | None:
    """Return the first line of `prefix` that satisfies `is_header` with one of `DELIMITERS`.

    `split` takes a line and a delimiter, and returns the cells that `is_header` receives.
    """
    end = 0
    for encoded_line in prefix.splitlines(keepends=True):
        end += len(encoded_line)
        start = end - len(encoded_line.removeprefix(codecs.BOM_UTF8))
        line = prefix[start:end].decode(errors="replace")
        for delimiter in DELIMITERS:
            if is_header(names := split(line, delimiter)):
                dialect = CsvDialect(
                    delimiter,
                    has_trailing_spaces=f" {delimiter}" in line,
                    has_leading_spaces=f"{delimiter} " in line,
                )
                return HeaderRow(names, dialect, start, end)
    return None
