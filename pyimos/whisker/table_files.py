"""Reading the columns of a CSV, NumPy or MATLAB file that holds one recording."""

import re
import statistics
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pyimos.core.errors import InputError
from pyimos.traces.csv_dialect import HEADER_BYTES, split_line

TABLE_SUFFIXES = {".csv", ".tsv", ".npy", ".npz", ".mat"}
MAX_TABLE_BYTES = 500 * 10**6
_NUMBER_PATTERN = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_NUMBER_LIKE_REGEX = "[-+\u2212(]?\\d[\\d.,' \u00a0\u202f]*([eE][-+]?\\d+)?[-)]?"
_DELIMITERS = "\t;|, "  # a comma is a decimal mark beside those before it

# Arrays by name. The columns of a file without names have the keys 1, 2 and so on.
Columns = dict[str | int, NDArray[Any]]


def read_columns(path: Path) -> Columns:
    if not (size := path.stat().st_size):
        raise InputError(f"{path} is empty.")
    if size > MAX_TABLE_BYTES:
        raise InputError(
            f"{path} is larger than {MAX_TABLE_BYTES // 10**6} MB, the limit for a table. "
            "Split it, or save it as WAV."
        )
    suffix = path.suffix.lower()
    if suffix in (".csv", ".tsv"):
        return _read_csv(path)
    from scipy.io.matlab import MatReadError, loadmat

    with path.open("rb") as file:
        try:
            content = loadmat(file, simplify_cells=True) if suffix == ".mat" else np.load(file)
            if isinstance(content, np.ndarray):
                return _split_array(content, path)
            return dict(_iterate_variables(content))
        except InputError:
            raise
        except NotImplementedError as error:
            raise InputError(f"{path} is a MATLAB 7.3 file. Save it with -v7.") from error
        except (
            *(ValueError, TypeError, LookupError, OSError, EOFError),
            *(MatReadError, zipfile.BadZipFile, zlib.error),
        ) as error:
            raise InputError(f"{path} is corrupt, or does not hold numeric arrays.") from error


def _split_array(array: NDArray[Any], path: Path) -> Columns:
    if array.dtype.names:
        return {name: array[name] for name in array.dtype.names}
    if (array := array.squeeze()).ndim not in (1, 2):
        raise InputError(
            f"{path} has the shape {array.shape}, but a recording is (samples, channels). "
            "Save each recording in its own file."
        )
    return dict(enumerate(orient_samples(array).T, 1))


def orient_samples(array: NDArray[Any]) -> NDArray[Any]:
    """Return a 1-D or 2-D `array` as (samples, channels). The longer axis is time."""
    if array.ndim == 1:
        return array[:, None]
    return array.T if array.shape[0] < array.shape[1] else array


def _iterate_variables(variables: Mapping[str, Any]) -> Iterator[tuple[str, NDArray[Any]]]:
    """Yield the numeric variables, including the fields of MATLAB structs."""
    for name, value in variables.items():
        if isinstance(value, Mapping):
            yield from _iterate_variables(value)
        elif not isinstance(value, list) and np.asarray(value).dtype.kind in "iuf":
            yield name, np.asarray(value).squeeze()


class _CsvLayout(NamedTuple):
    delimiter: str
    decimal_mark: str
    names: list[str]
    first_data_line: int  # 0-based


def _read_csv(path: Path) -> Columns:
    layout = _detect_layout(path)
    try:
        table = pd.read_csv(
            path,
            sep=r"\s+" if layout.delimiter == " " else layout.delimiter,
            decimal=layout.decimal_mark,
            header=None,
            skiprows=layout.first_data_line,
            skipinitialspace=True,
            encoding="utf-8-sig",
            encoding_errors="replace",
            low_memory=False,
        )
    except ValueError as error:
        raise InputError(f"{path} has rows of unequal length. {str(error).strip()}.") from error
    names = [name.lstrip("# ") for name in layout.names] + [""] * table.shape[1]
    columns: Columns = {}
    for number, (_, values) in enumerate(table.dropna(how="all").items(), 1):
        if (name := names[number - 1] or number) in columns:
            raise InputError(f"{path} has two columns named {name!r}.")
        if values.notna().any():
            _reject_malformed_numbers(values, f"Column {name!r} of {path}", layout.decimal_mark)
            columns[name] = values.to_numpy()
    return columns


def _reject_malformed_numbers(values: "pd.Series[Any]", source: str, decimal_mark: str) -> None:
    """Raise if pandas read a column of numbers as text, which would then be ignored."""
    if values.dtype.kind in "iuf":
        return
    texts = values.dropna().astype(str).str.strip()
    if texts.str.fullmatch(_NUMBER_LIKE_REGEX).mean() > 0.5:
        is_valid = texts.str.fullmatch(_NUMBER_PATTERN.pattern.replace(".,", decimal_mark))
        raise InputError(
            f"{source} has a value that is not a plain number: {texts[~is_valid].max()!r}. "
            "Correct or delete that row, and use no thousands separators."
        )


def _detect_layout(path: Path) -> _CsvLayout:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = [line.strip(" ") for line in file.read(HEADER_BYTES).split("\n")]
    if "\0" in lines[0]:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV in UTF-8.")
    sample_line = re.sub(r'"[^"]*"', "", lines[len(lines) * 2 // 3 - 1])
    delimiter = next((mark for mark in _DELIMITERS if mark in sample_line), ";")
    rows = [split_line(line, delimiter) for line in lines]
    numbers = [[cell for cell in row if _NUMBER_PATTERN.fullmatch(cell)] for row in rows]
    # Lines of metadata, such as "Gain,10", may precede the header.
    min_count = max(1, statistics.median_low(map(len, numbers)))
    start = next((index for index, row in enumerate(numbers) if len(row) >= min_count), None)
    if start is None:
        raise InputError(f"{path} has no rows of numbers.")
    width = max(number for number, cell in enumerate(rows[start], 1) if cell)
    indices = [index for index in range(start) if any(rows[index]) and len(rows[index]) >= width]
    if not indices and any(line and line[0] != "#" for line in lines[:start]):
        raise InputError(
            f"{path} has {width} values in line {start + 1}, but fewer names in its header. "
            "Name every column, and use a point as the decimal mark."
        )
    # A row of data with a missing value is not the header.
    while len(indices) > 1 and numbers[indices[-1]] and not all(numbers[i] for i in indices):
        start = indices.pop()
    digits = "".join(cell for row in numbers for cell in row)
    decimal_mark = "," if digits.count(",") > digits.count(".") else "."
    return _CsvLayout(delimiter, decimal_mark, _choose_names([rows[i] for i in indices]), start)


def _choose_names(header_rows: list[list[str]]) -> list[str]:
    """Return the last row above the data or, if that is a row of units, the names with them."""
    if not header_rows:
        return []
    *upper_rows, last_row = header_rows
    units = [cell.strip("()[]") for cell in last_row]
    has_names_above = upper_rows and all(upper_rows[-1]) and len(upper_rows[-1]) == len(units)
    if has_names_above and (
        units[0] in ("s", "ms", "us", "µs", "ns") or len({*units}) < len(units)
    ):
        return [f"{name} ({unit})" for name, unit in zip(upper_rows[-1], units, strict=True)]
    return last_row
