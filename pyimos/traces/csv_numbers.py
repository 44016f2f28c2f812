"""Numbers as spreadsheets write them, in traces and in BehaviorSpace results.

A file has one decimal mark, which its unambiguous numbers determine. The other mark, a space or
an apostrophe between groups of three digits is then a thousands separator.
"""

import csv
import io
from collections.abc import Iterable
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from pyimos.traces.csv_dialect import CsvDialect

AMBIGUOUS_NUMBER = "<ambiguous number>"
AMBIGUITY_HINT = "Save the file without thousands separators, and with one decimal mark."

_OTHER_MARK = {".": ",", ",": "."}
_CONVENTIONAL_MARKS = {",": ".", ";": ","}  # by delimiter
_SEPARATORS = (
    " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}'\N{RIGHT SINGLE QUOTATION MARK}"
)
_SIGN = "[-+\N{MINUS SIGN}]?"
_BATCH_CELLS = 2**14
_DECISIVE_LEAD = 1000  # in cells, at which the rest of a file need not be searched


def _build_number_regex(mark: str) -> str:
    groups = "|".join(rf"([{separator}]\d{{3}})+" for separator in _OTHER_MARK[mark] + _SEPARATORS)
    indian = r"|[1-9]\d?(,\d\d)+,\d{3}" if mark == "." else ""
    grouped = rf"([1-9]\d{{0,2}}({groups}){indian})([{mark}]\d+)?"
    return rf"^{_SIGN}({grouped}|(\d+|\d*[{mark}]\d+)([eE]{_SIGN}\d+)?)$"


_NUMBER_REGEXES = {mark: _build_number_regex(mark) for mark in _OTHER_MARK}
NUMBER_LIKE_REGEX = "|".join(_NUMBER_REGEXES.values())


def detect_decimal_mark(arrays: Iterable[pa.Array], delimiter: str) -> str | None:
    """Return the mark that most unambiguous numbers in `arrays` of trimmed strings have."""
    counts = dict.fromkeys(_OTHER_MARK, 0)
    for cells in (a.slice(i, _BATCH_CELLS) for a in arrays for i in range(0, len(a), _BATCH_CELLS)):
        numbers = _select_matches(cells, "[.,]")
        fits_point, fits_comma = (
            pc.match_substring_regex(numbers, _NUMBER_REGEXES[m]) for m in ".,"
        )
        counts["."] += len(numbers.filter(pc.and_not(fits_point, fits_comma)))
        # 1.234.567 is no evidence: it may be a version, or a decimal that a spreadsheet misread.
        counts[","] += len(_select_matches(numbers.filter(pc.and_not(fits_comma, fits_point)), ","))
        if abs(counts["."] - counts[","]) >= _DECISIVE_LEAD:
            break
    if counts["."] == counts[","]:
        return _CONVENTIONAL_MARKS.get(delimiter) if counts["."] else None
    return max(counts, key=counts.__getitem__)


def detect_number_format(blocks: Iterable[bytes], dialect: CsvDialect) -> CsvDialect:
    """Return `dialect` with the decimal mark of a file that is read in `blocks` of whole rows."""
    delimiter = dialect.delimiter

    def split_cells(block: bytes) -> pa.Array:
        rows = csv.reader(
            io.StringIO(block.decode(errors="replace"), newline=""), delimiter=delimiter
        )
        return pa.array(
            [cell.strip() for row in rows for cell in row if "," in cell or "." in cell],
            pa.string(),
        )

    return dialect._replace(decimal_mark=detect_decimal_mark(map(split_cells, blocks), delimiter))


def detect_mark_from_integers(cells: pa.Array) -> str | None:
    """Return the decimal mark that a thousands separator implies, if `cells` are integers."""
    grouped = _select_matches(cells, rf"^{_SIGN}[1-9]\d{{0,2}}([.,]\d{{3}})+$")
    # If every cell ends like 1.000, the zeros may be decimal places.
    if not len(grouped) or not len(_select_matches(cells, r"^\d+$|[.,]\d*[1-9]\d*$")):
        return None
    return _OTHER_MARK[grouped[0].as_py()[-4]]


def normalize_numbers(cells: pa.Array, dialect: CsvDialect) -> pa.Array:
    """Rewrite the numbers among trimmed strings in the notation that Arrow casts.

    A number that contradicts `dialect.decimal_mark`, or whose value depends on an undetermined
    mark, becomes `AMBIGUOUS_NUMBER`. Other text is unchanged.
    """
    mark = dialect.decimal_mark or _CONVENTIONAL_MARKS.get(dialect.delimiter)
    if mark == "." or not _contains(cells, "."):
        with suppress(pa.ArrowInvalid):  # fast path: Arrow reads every cell as it is
            cells[:16].cast(pa.float64())  # a cast is slow if many cells fail
            cells.cast(pa.float64())
            return cells
    is_number = pc.match_substring_regex(cells, NUMBER_LIKE_REGEX)
    if not pc.any(is_number).as_py():
        return cells
    is_readable = pc.match_substring_regex(cells, _NUMBER_REGEXES[mark or "."])
    separators = _OTHER_MARK[mark or "."] + _SEPARATORS
    if dialect.decimal_mark is None:
        # The delimiter's convention suffices for a decimal mark, but not to multiply by 1000.
        is_guess = pc.match_substring_regex(cells, f"[{_OTHER_MARK[mark] if mark else '.,'}]")
        is_readable = pc.and_not(is_readable, is_guess)
    numbers = pc.replace_substring_regex(cells, f"[{separators}]", "")
    numbers = pc.replace_substring(pc.replace_substring(numbers, ",", "."), "\N{MINUS SIGN}", "-")
    return pc.if_else(is_readable, numbers, pc.if_else(is_number, AMBIGUOUS_NUMBER, cells))


def normalize_integers(cells: pa.Array, dialect: CsvDialect) -> pa.Array:
    """Apply `normalize_numbers` to trimmed strings that are expected to be integers."""
    mark = dialect.decimal_mark or detect_mark_from_integers(cells)
    return normalize_numbers(cells, dialect._replace(decimal_mark=mark))


def build_number_mapping(cells: Iterable[str], dialect: CsvDialect) -> dict[str, str]:
    """Map each distinct string of `cells` to the result of `normalize_numbers`."""
    distinct = list(dict.fromkeys(cells))
    numbers = normalize_numbers(pa.array(distinct, pa.string()), dialect)
    return dict(zip(distinct, numbers.to_pylist(), strict=True))


def _contains(cells: pa.Array, text: str) -> bool:
    return bool(pc.any(pc.match_substring(cells, text)).as_py())


def _select_matches(cells: pa.Array, pattern: str) -> pa.Array:
    return cells.filter(pc.match_substring_regex(cells, pattern))
