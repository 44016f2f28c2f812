"""Traces as CSV files that a spreadsheet can open safely and resave.

Text that a spreadsheet would evaluate as a formula is prefixed with an apostrophe. The last
column holds each life's settings as JSON, in that life's first rows.
"""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from pyimos.core.errors import InputError, format_value
from pyimos.traces.columns import COLUMNS, METADATA_COLUMN, REQUIRED_COLUMNS, TEXT_TYPE
from pyimos.traces.csv_dialect import (
    HEADER_BYTES,
    SUMMARY_LABEL_REGEX,
    CsvDialect,
    HeaderRow,
    find_header_row,
)
from pyimos.traces.csv_metadata import build_metadata_cells, parse_metadata_cells
from pyimos.traces.csv_numbers import (
    AMBIGUITY_HINT,
    AMBIGUOUS_NUMBER,
    NUMBER_LIKE_REGEX,
    detect_decimal_mark,
    detect_mark_from_integers,
    normalize_numbers,
)
from pyimos.traces.settings import LifeSettings

# A formula, a leading apostrophe, or an empty string. A lone - or + is safe.
FORMULA_PATTERN = r"(?s)^(\s*[=+@-].|['\t\r]|$)"
BLOCK_BYTES = 2**25  # a block must hold a whole row
MAX_BLOCK_BYTES = 2**31 - 1
MAX_PADDING_BYTES = 1024  # between a delimiter and an opening quote


def write_csv_trace(table: pa.Table, lives: Mapping[str, LifeSettings], path: Path) -> None:
    types = {field.name: str(field.type) for field in table.schema if field.name not in COLUMNS}
    names = _escape_formulas(pa.array([*table.column_names, METADATA_COLUMN])).to_pylist()
    schema = pa.schema(zip(names, [*table.schema.types, TEXT_TYPE], strict=True))
    pending_cells = {
        life: iter(build_metadata_cells(lives.get(life, {}), types, row_count))
        for life, row_count in map(dict.values, table["life"].value_counts().to_pylist())
    }
    # The writer does not close a file that it opens, and Windows could not then remove it.
    with pa.OSFile(str(path), "wb") as file, arrow_csv.CSVWriter(file, schema) as writer:
        for batch in table.to_batches(2**16):
            metadata = [next(pending_cells[life], None) for life in batch["life"].to_pylist()]
            columns = [_escape_formulas(column) for column in batch.columns]
            writer.write(pa.record_batch([*columns, pa.array(metadata, TEXT_TYPE)], schema=schema))
    _validate_header(path, table.column_names)


def _validate_header(path: Path, names: list[str]) -> None:
    """Check that each of `names` is read back from `path` as a column of its own."""
    header = find_trace_header(path)
    read_names = header.names if header else []
    counts = Counter(read_names)
    for name, read_name in zip_longest(names, read_names[: len(names)]):
        is_lost = not read_name or (counts[read_name] > 1 and name not in COLUMNS)
        if "\n" in name or "\r" in name or (header and is_lost):
            raise InputError(
                f"A CSV trace cannot have a column named {format_value(name)}: a name must be one "
                "line, and not blank, repeated or reserved. Rename it, or write Parquet."
            )
    if header is None or header.end - header.start >= HEADER_BYTES:
        raise InputError(f"The column names exceed {HEADER_BYTES:,} bytes. Write Parquet instead.")


def _escape_formulas(column: pa.Array) -> pa.Array:
    if not (pa.types.is_string(column.type) or pa.types.is_large_string(column.type)):
        return column
    apostrophe, separator = pa.scalar("'", column.type), pa.scalar("", column.type)
    escaped = pc.binary_join_element_wise(apostrophe, column, separator)
    return pc.if_else(pc.match_substring_regex(column, FORMULA_PATTERN), escaped, column)


def _unescape_formulas(column: pa.ChunkedArray) -> pa.ChunkedArray:
    has_apostrophe = pc.starts_with(column, "'")
    if not pc.any(has_apostrophe).as_py():
        return column
    unescaped = pc.utf8_slice_codeunits(column, 1)
    is_escaped = pc.and_(has_apostrophe, pc.match_substring_regex(unescaped, FORMULA_PATTERN))
    return pc.if_else(is_escaped, unescaped, column)


def find_trace_header(path: Path) -> HeaderRow | None:
    """Return the row that has the required column names, which may be below a title."""
    with path.open("rb") as file:
        prefix = file.read(HEADER_BYTES)
    if (header := find_header_row(prefix, _has_required_columns)) is None:
        # Without zero bytes and the byte order mark, the names in such a file are ASCII.
        if find_header_row(prefix.translate(None, b"\0\xfe\xff"), _has_required_columns):
            raise InputError(f"{path} is a trace in UTF-16 or UTF-32. Save it as UTF-8.")
        return None
    dialect = header.dialect
    if _is_first_row_padded(prefix[header.end :], dialect.delimiter):
        dialect = dialect._replace(has_leading_spaces=True)
    return header._replace(names=list(map(_parse_column_name, header.names)), dialect=dialect)


def _has_required_columns(cells: list[str]) -> bool:
    return set(REQUIRED_COLUMNS) <= set(map(_parse_column_name, cells))


def _is_first_row_padded(rows: bytes, delimiter: str) -> bool:
    """Return whether a space precedes each unquoted cell, which a quoted header cannot show."""
    line = re.sub(r'"[^"]*"?', "", rows.decode("latin-1")).lstrip("\r\n")
    cells = re.split(r"[\r\n]", line, maxsplit=1)[0].split(delimiter)[1:]
    return {cell[0] for cell in cells if cell} == {" "}


def _parse_column_name(cell: str) -> str:
    name = cell.removeprefix("'")
    return name.lower() if name.lower() in (*COLUMNS, METADATA_COLUMN) else name


def read_csv_trace(path: Path) -> tuple[pa.Table, dict[str, LifeSettings]]:
    header = find_trace_header(path)
    if header is None:
        raise InputError(
            f"{path} is not a trace: it is neither Parquet nor UTF-8 text with a header row of "
            f"the columns {', '.join(REQUIRED_COLUMNS)}."
        )
    cells = _drop_summary_rows(_read_cells(path, header, BLOCK_BYTES), path)
    lives, types = _read_metadata(cells, path)
    # A user may have changed the case of a custom column's name, or its underscores to spaces.
    stored_names = {_normalize_name(name): name for name in types} | {name: name for name in types}
    cells = cells.rename_columns(
        [
            stored_names.get(name) or stored_names.get(_normalize_name(name), name)
            for name in cells.column_names
        ]
    )
    column_types = {
        name: COLUMNS.get(name) or types.get(name)
        for name in cells.column_names
        if name != METADATA_COLUMN
    }
    dialect = _detect_number_format(cells, column_types, header.dialect)
    columns = {
        name: _parse_column(cells[name], name, column_type, path, dialect)
        for name, column_type in column_types.items()
    }
    return pa.table(columns), lives


def _normalize_name(name: str) -> str:
    return name.lower().replace(" ", "_")


def _read_cells(path: Path, header: HeaderRow, block_bytes: int) -> pa.Table:
    """Read every cell as a string or null, omitting empty rows and unnamed columns."""
    names = [name for name in header.names if name]
    if duplicates := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{path} has two columns named {duplicates[0]!r}.")
    if header.end >= path.stat().st_size:
        return pa.table({name: pa.array([], TEXT_TYPE) for name in names})

    def handle_invalid_row(row: Any) -> str:
        return "error" if row.text.strip(f'{header.dialect.delimiter} \t"\x1a') else "skip"

    try:
        with _open_data_rows(path, header) as file:
            cells = arrow_csv.read_csv(
                file,
                arrow_csv.ReadOptions(
                    column_names=header.names, block_size=block_bytes, encoding="utf-8-sig"
                ),
                arrow_csv.ParseOptions(
                    delimiter=header.dialect.delimiter,
                    newlines_in_values=True,
                    invalid_row_handler=handle_invalid_row,
                ),
                arrow_csv.ConvertOptions(
                    column_types=dict.fromkeys(names, TEXT_TYPE),
                    include_columns=names,
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
    except (pa.ArrowException, UnicodeError, csv.Error) as error:
        if "straddl" in str(error) and block_bytes < MAX_BLOCK_BYTES:
            # A row is longer than a block, as when format 1 has a large map in every phase.
            return _read_cells(path, header, min(4 * block_bytes, MAX_BLOCK_BYTES))
        is_encoding_error = isinstance(error, UnicodeError) or "UTF8" in str(error)
        cause = (
            "is not UTF-8 text" if is_encoding_error else "has a row that is truncated or too long"
        )
        raise InputError(f"{path} {cause}: {str(error)[:300]}") from error
    if len(cells) and header.names[-1]:
        _validate_closing_quote(path, cells[names[-1]][-1].as_py() or "", header.dialect.delimiter)
    has_value = pc.field(names[0]).is_valid()
    for name in names[1:]:
        has_value |= pc.field(name).is_valid()
    return cells.filter(has_value)


def _validate_closing_quote(path: Path, last_cell: str, delimiter: str) -> None:
    """Reject a file that ends inside the quotes of `last_cell`, which Arrow accepts."""
    unclosed_cell = ('"' + last_cell.replace('"', '""')).encode()
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - len(unclosed_cell) - MAX_PADDING_BYTES))
        tail = file.read()
    preceding_bytes = tail.removesuffix(unclosed_cell)
    if preceding_bytes != tail and preceding_bytes.rstrip(b" ").endswith(delimiter.encode()):
        raise InputError(
            f"{path} is truncated: the cell {format_value(last_cell)} has no closing quote. "
            "Restore the file, or complete or delete that row."
        )


def _drop_summary_rows(cells: pa.Table, path: Path) -> pa.Table:
    """Drop rows such as "Total", with a warning."""
    missing_counts = sum(np.array(cells[name].is_null()) for name in ("step", "action", "outcome"))
    is_summary = np.array(missing_counts >= 2)
    first_name, labels = cells.column_names[0], cells[0]
    # If actions and outcomes are numbers, they may have been summed too.
    distinct = labels.unique()
    for label in distinct.filter(pc.match_substring_regex(distinct, SUMMARY_LABEL_REGEX)):
        has_label = np.array(pc.equal(labels, label).fill_null(False))
        is_one_row_life = first_name == "life" and has_label.sum() == 1
        if is_one_row_life or first_name in ("run", "agent", "step"):
            is_summary |= has_label
        is_summary |= has_label & (missing_counts > 0)
    if METADATA_COLUMN in cells.column_names:
        is_summary &= np.array(cells[METADATA_COLUMN].is_null())
    if not is_summary.any() or is_summary.all():
        return cells
    row = int(is_summary.argmax())
    example = ", ".join(filter(None, cells.slice(row, 1).to_pylist()[0].values()))
    warnings.warn(
        f"{path}: Dropped {is_summary.sum():,} row(s) that are not steps, the first being "
        f"{format_value(example)} in row {row + 1:,} of its data.",
        stacklevel=2,
    )
    return cells.filter(~is_summary)


def _open_data_rows(path: Path, header: HeaderRow) -> Any:
    file = pa.OSFile(str(path))
    file.seek(header.end)
    if not header.dialect.has_leading_spaces:
        return file
    # Arrow cannot skip spaces after delimiters, and they would become part of the labels.
    output = io.StringIO()
    with io.TextIOWrapper(file, "utf-8", newline="") as text:
        rows = csv.reader(text, delimiter=header.dialect.delimiter, skipinitialspace=True)
        csv.writer(output, delimiter=header.dialect.delimiter).writerows(rows)
    return io.BytesIO(output.getvalue().encode())


def _read_metadata(cells: pa.Table, path: Path) -> tuple[dict[str, LifeSettings], dict[str, str]]:
    if not {"life", METADATA_COLUMN} <= set(cells.column_names):
        return {}, {}
    first_rows = cells.filter(pc.field(METADATA_COLUMN).is_valid())
    life_ids = _unescape_formulas(first_rows["life"]).to_pylist()
    texts = first_rows[METADATA_COLUMN].to_pylist()
    return parse_metadata_cells(zip(life_ids, texts, strict=True), path)


def _detect_number_format(
    cells: pa.Table, column_types: Mapping[str, str | None], dialect: CsvDialect
) -> CsvDialect:
    """Add the decimal mark to `dialect`. Columns of a known numeric type take precedence."""

    def select_columns(types: set[str | None]) -> Iterator[pa.ChunkedArray]:
        names = (name for name, column_type in column_types.items() if column_type in types)
        return (pc.utf8_trim_whitespace(cells[name]) for name in names)

    float_types: set[str | None] = {"float64", "double", "float"}
    mark = (
        detect_decimal_mark(select_columns(float_types | {"int64"}), dialect.delimiter)
        or next(filter(None, map(detect_mark_from_integers, select_columns({"int64"}))), None)
        or detect_decimal_mark(filter(_is_number_like, select_columns({None})), dialect.delimiter)
    )
    return dialect._replace(decimal_mark=mark)


def _is_number_like(cells: pa.ChunkedArray) -> bool:
    pattern = rf"{NUMBER_LIKE_REGEX}|(?i)^[-+]?(nan|inf|infinity)$"
    return bool(pc.all(pc.match_substring_regex(cells, pattern)).as_py())


def _parse_column(
    cells: pa.ChunkedArray, name: str, column_type: str | None, path: Path, dialect: CsvDialect
) -> pa.ChunkedArray:
    """Cast `cells` to `column_type`. A custom column falls back to other types, or to text."""
    if column_type in ("string", TEXT_TYPE):
        return _unescape_formulas(cells)
    trimmed = pc.utf8_trim_whitespace(cells)
    numbers = normalize_numbers(trimmed, dialect)
    row = pc.equal(numbers, AMBIGUOUS_NUMBER).index(True).as_py()
    if row >= 0 and (name in COLUMNS or _is_number_like(trimmed)):
        message = (
            f"{path} has the ambiguous number {format_value(trimmed[row].as_py())} in column "
            f"{format_value(name)}, row {row + 1:,} of its data. {AMBIGUITY_HINT}"
        )
        if name in COLUMNS:
            raise InputError(message)
        warnings.warn(f"{message} The column is read as text.", stacklevel=2)
    fallback_types = [] if name in COLUMNS else ["float64", "bool"]
    for target_type in [column_type or "int64", *fallback_types]:
        try:
            if target_type == column_type == "int64":
                with suppress(pa.ArrowInvalid):
                    return numbers.cast("int64")  # exact above 2**53
                # pandas writes 3.0 beside missing values, and a spreadsheet may write 3E+00.
                return numbers.cast("float64").cast("int64")
            return numbers.cast(target_type)
        except (pa.ArrowException, ValueError) as error:
            if name in COLUMNS:
                raise InputError(
                    f"{path} has an invalid value in column {format_value(name)}: {error}"
                ) from error
    return _unescape_formulas(cells)
