"""Converting columns of cells to numbers, booleans, lists or text.

From 6.0.3 NetLogo writes strings and numbers alike, so a column gets the type that fits all its
cells. A spelling that NetLogo never uses for a number, such as 007 or NA, is text.
"""

import json
import re
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pyimos.behaviorspace.header import FileHeader
from pyimos.behaviorspace.parse_issues import AMBIGUOUS, AMBIGUOUS_ITEMS, ERROR_CELLS, ParseIssues
from pyimos.traces import csv_numbers
from pyimos.traces.csv_numbers import AMBIGUOUS_NUMBER, normalize_integers, normalize_numbers

# NetLogo writes an integer of more than 16 digits with an exponent.
NUMBER_REGEX = r"^(?:-?(?:(?:0|[1-9]\d{0,15})(?:\.\d+)?(?:[eE][-+]?\d{1,3})?|Infinity)|NaN)$"
LOOSE_NUMBER_REGEX = rf"^-?(0$|0[.,]\d|[1-9])[\d.,]*([eE][-+]?\d+)?$|^{AMBIGUOUS_NUMBER}$"
DIGIT_GROUPS_REGEX = r"^-?\d{1,3}([^\d.eE]\d{3})+$"  # 100,200 may be a label that NetLogo wrote
NETLOGO_ERROR_REGEX = r"^<(\w+(Exception|Error)|null)>$"
ANY_ERROR_REGEX = rf"{NETLOGO_ERROR_REGEX}|^#(DIV/0!|N/A|NAME\?|NULL!|NUM!|REF!|VALUE!)$"
# A quoted string, an agent or agentset such as {turtle 1}, a word, or a separator.
TOKEN_REGEX = r'"(?:[^"\\]|\\.)*+"|\{(?:[^{}]|\{[^{}]*+\})*+\}|[^][ ]+| '
MAX_EXACT_INTEGER = 2**53  # of a float64


class CellParser(NamedTuple):
    header: FileHeader
    is_stats: bool  # N/A is then a missing value

    def parse_counts(self, cells: Any) -> Any:
        """Parse an array or a list of run numbers or steps, with -1 for each invalid cell."""
        if isinstance(cells, list):
            cells = pa.array([cell.encode(errors="replace") for cell in cells], pa.string())
        if (numbers := self._cast_plain_numbers(cells)) is None:
            cells = normalize_integers(self._mask_missing(cells), self.header.dialect)
            is_number = pc.match_substring_regex(cells, NUMBER_REGEX)
            numbers = np.asarray(pc.if_else(is_number, cells, None).cast(pa.float64()))
        return np.where(_is_exact_integer(numbers) & (numbers >= 0), numbers, -1).astype(np.int64)

    def parse_if_numeric(self, cells: pa.Array, issues: ParseIssues) -> Any:
        """Return an int64 or a float64 array, or `cells` if any of them is not a number."""
        if (numbers := self._cast_plain_numbers(cells)) is None:
            normalized = self._normalize_numbers(cells)
            if len(cells) and (_match_all(cells, "^$") or not _match_all(normalized, NUMBER_REGEX)):
                return cells
            self._mask_errors(cells, issues)
            numbers = np.asarray(normalized.cast(pa.float64()))
        return numbers.astype(int) if len(cells) and _is_exact_integer(numbers).all() else numbers

    def parse_column(self, cells: pa.Array, issues: ParseIssues, *, hashable: bool) -> Any:
        """Return an array of the type that fits all `cells`. Lists are tuples if `hashable`."""
        if isinstance(numbers := self.parse_if_numeric(cells, issues), np.ndarray):
            return numbers
        cells = self._mask_errors(cells, issues)
        if (values := pc.if_else(pc.equal(cells, ""), None, cells)).null_count == len(cells):
            return self.parse_text(cells)
        if _match_all(values, "^(?i:true|false)$"):  # spreadsheets write TRUE, and pandas True
            booleans = np.array(pc.equal(pc.ascii_lower(values), "true"))
            return pd.array(booleans, "boolean") if values.null_count else booleans
        # A 0 is allowed among lists, since it is the initial value of a NetLogo variable.
        if _match_all(values, r"^(0$|\[)") and _match_all(values, r"(^0|\])$"):
            with suppress(ValueError, RecursionError):  # a string's brackets can hide the items
                lists = (text and self._parse_list(text) for text in np.array(values))
                return np.fromiter(map(_freeze_lists, lists) if hashable else lists, object)
        if self.header.is_resaved or _match_all(values, DIGIT_GROUPS_REGEX):
            numbers = self._normalize_numbers(values)
            if (pc.mean(pc.match_substring_regex(numbers, LOOSE_NUMBER_REGEX)).as_py() or 0) > 0.5:
                index = pc.match_substring_regex(numbers, NUMBER_REGEX).index(False).as_py()
                issues.append((AMBIGUOUS, 1, values[index].as_py()))
        return self.parse_text(cells)

    def parse_text(self, cells: pa.Array) -> Any:
        version = re.findall(r"\d{1,9}", self.header.metadata["netlogo_version"] or "")[:3]
        # NetLogo quotes strings up to 6.0.2. Without a version, every cell must have the quotes.
        if tuple(map(int, version)) <= (6, 0, 2) and (version or _match_all(cells, '(?s)^".*"$')):
            strings = list(map(_unquote_string, (distinct := cells.unique()).to_pylist()))
            cells = pa.array(strings, cells.type).take(pc.index_in(cells, distinct))
        return cells.to_pandas().array

    def format_lists(self, rows: list[list[str]], issues: ParseIssues) -> list[str]:
        """Return a list literal for each row of items in the lists format."""
        if self.header.is_resaved:
            tokens = csv_numbers.build_number_mapping(chain(*rows), self.header.dialect)
            for cell, token in tokens.items():
                if token == AMBIGUOUS_NUMBER:
                    issues.append((AMBIGUOUS_ITEMS, 1, cell))
                    tokens[cell] = f'"{cell}"'
                elif cell.lower() in ("true", "false"):
                    tokens[cell] = cell.lower()
            rows = [[tokens[item] for item in items] for items in rows]
        return [f"[{' '.join(items).rstrip(' ')}]" for items in rows]

    def _cast_plain_numbers(self, cells: pa.Array) -> Any:
        """Cast finite, unformatted numbers without matching each to a pattern, or return None."""
        may_group_with_points = self.header.dialect.decimal_mark != "."
        if len(cells) and not may_group_with_points and re.match(NUMBER_REGEX, str(cells[0])):
            with suppress(pa.ArrowInvalid):
                numbers = np.asarray(cells.cast(pa.float64()))
                # Arrow also accepts 007, +7 and .5, all of which sort before "1".
                is_plain = _match_all(cells.filter(pc.less(cells, "1")), r"^-?([1-9]|0\.|0$)")
                return numbers if is_plain and (abs(numbers) < MAX_EXACT_INTEGER).all() else None
        return None

    def _normalize_numbers(self, cells: pa.Array) -> pa.Array:
        cells = self._mask_missing(cells)
        is_label = not self.header.is_resaved and _match_all(cells, DIGIT_GROUPS_REGEX)
        return cells if is_label else normalize_numbers(cells, self.header.dialect)

    def _mask_missing(self, cells: pa.Array) -> pa.Array:
        cells = pc.ascii_trim_whitespace(cells) if self.header.is_resaved else cells
        is_missing = pc.is_in(cells, pa.array(["", "N/A"] if self.is_stats else [""]))
        return self._mask_errors(pc.if_else(is_missing, None, cells), [])

    def _mask_errors(self, cells: pa.Array, issues: ParseIssues) -> pa.Array:
        pattern = ANY_ERROR_REGEX if self.header.is_resaved else NETLOGO_ERROR_REGEX
        if errors := cells.filter(is_error := pc.match_substring_regex(cells, pattern)):
            issues.append((ERROR_CELLS, len(errors), errors[0].as_py()))
        return pc.if_else(is_error, None, cells)

    def _parse_list(self, text: str) -> Any:
        if re.fullmatch(r"[][ 0-9.eE+-]+", text):  # fast path: JSON without the commas
            with suppress(ValueError):
                return msgspec.json.decode(text.replace(" ", ","))
        return json.loads(re.sub(TOKEN_REGEX, lambda match: self._encode_token(match[0]), text))

    def _encode_token(self, token: str) -> str:
        if token in ("true", "false") or re.fullmatch(NUMBER_REGEX, token):
            return token
        if token == "N/A" and self.is_stats:
            return "NaN"
        return "," if token == " " else json.dumps(_unquote_string(token))


def _freeze_lists(value: Any) -> Any:
    return tuple(map(_freeze_lists, value)) if isinstance(value, list) else value


def _is_exact_integer(numbers: Any) -> Any:
    return (abs(numbers) <= MAX_EXACT_INTEGER) & (numbers == np.floor(numbers))


def _unquote_string(text: str | None) -> str | None:
    if text is None or not re.fullmatch('(?s)".*"', text):
        return text
    return re.sub(r'\\[nrt\\"]', lambda escape: json.loads(f'"{escape[0]}"'), text[1:-1])


def _match_all(cells: pa.Array, pattern: str) -> bool:
    return bool(pc.all(pc.match_substring_regex(cells, pattern), min_count=0).as_py())
