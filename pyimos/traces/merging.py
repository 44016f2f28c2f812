"""Joining the traces of several files, with each step of each life once.

A `life` value does not identify a life across files: users number lives from 1 in every file, split
a life over files, and keep copies. Files hold the same life only if their shared steps agree.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from os.path import commonprefix
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pyimos.core.arrays import BoolArray, Float64Array, Int64Array
from pyimos.core.errors import InputError
from pyimos.traces.columns import TEXT_TYPE, concatenate_tables
from pyimos.traces.settings import LifeSettings

FILE_COLUMN = "file"
SAMPLE_STEP_COUNT = 32  # compared first, which rules out most other lives
NO_ROW = -1


class TraceFile(NamedTuple):
    name: str
    table: pa.Table
    lives: dict[str, LifeSettings]


@dataclass
class _Part:
    """The rows that one file has for one `life` value, in step order."""

    file_name: str
    life: str
    settings: LifeSettings
    rows: Int64Array  # indices into the concatenated table
    steps: Int64Array
    run_and_agent: tuple[int, int]
    step_codes: Int64Array  # equal for the same step in different parts


@dataclass
class _Life:
    parts: list[_Part]
    row_by_step_code: Int64Array


def merge_files(files: Sequence[TraceFile]) -> tuple[pa.Table, dict[str, LifeSettings]]:
    """Return the rows and settings of `files`, with the column `file`."""
    table = concatenate_tables([_add_file_column(file) for file in files])
    related_files: dict[str, set[str]] = {}
    for file in files:
        for life in file.table["life"].unique().to_pylist():
            related_files.setdefault(_get_origin(life, file), set()).add(file.name)
    if all(len(names) == 1 for names in related_files.values()):
        return table, {life: settings for file in files for life, settings in file.lives.items()}
    table = table.combine_chunks()
    parts_by_origin: dict[str, list[_Part]] = {}
    first_row = 0
    for file in files:
        for part in _split_file(file, first_row):
            parts_by_origin.setdefault(_get_origin(part.life, file), []).append(part)
        first_row += len(file.table)
    lives = [life for parts in parts_by_origin.values() for life in _group_parts(parts, table)]
    return _build_merged_trace(lives, table)


def _add_file_column(file: TraceFile) -> pa.Table:
    names, new_name = file.table.column_names, FILE_COLUMN
    while new_name in names:
        new_name = f"original_{new_name}"
    table = file.table.rename_columns([new_name if name == FILE_COLUMN else name for name in names])
    return table.append_column(FILE_COLUMN, pa.repeat(file.name, len(table)))


def _get_origin(life: str, file: TraceFile) -> str:
    """Return the identifier that all snapshots of `life` share."""
    return str(file.lives.get(life, {}).get("first_snapshot", life))


def _split_file(file: TraceFile, first_row: int) -> list[_Part]:
    lives = file.table["life"].combine_chunks().dictionary_encode()
    codes = lives.indices.to_numpy()
    steps, runs, agents = (file.table[name].to_numpy() for name in ("step", "run", "agent"))
    rows_by_life = np.split(np.lexsort((steps, codes)), np.cumsum(np.bincount(codes)))
    return [
        _Part(
            file_name=file.name,
            life=life,
            settings=file.lives.get(life, {}),
            rows=rows + first_row,
            steps=steps[rows],
            run_and_agent=(runs[rows[0]], agents[rows[0]]),
            step_codes=np.arange(len(rows)),
        )
        for life, rows in zip(lives.dictionary.to_pylist(), rows_by_life[:-1], strict=True)
    ]


def _assign_step_codes(parts: Sequence[_Part]) -> int:
    """Set the `step_codes` of `parts`, and return the code count. A repeated step has several."""
    all_steps = np.unique(np.concatenate([part.steps for part in parts]))
    indices = [np.searchsorted(all_steps, part.steps) for part in parts]
    repeats = [np.arange(len(index)) - np.searchsorted(index, index) for index in indices]
    code_counts = np.zeros(len(all_steps), np.int64)
    np.maximum.at(code_counts, np.concatenate(indices), np.concatenate(repeats) + 1)
    first_codes = np.cumsum(code_counts) - code_counts
    for part, index, repeat in zip(parts, indices, repeats, strict=True):
        part.step_codes = first_codes[index] + repeat
    return int(code_counts.sum())


def _group_parts(parts: Sequence[_Part], table: pa.Table) -> list[_Life]:
    """Group `parts`, which have the same `life` value or origin, into lives."""
    code_count = _assign_step_codes(parts)
    lives: list[_Life] = []
    for part in sorted(parts, key=lambda part: (part.steps[0], -len(part.steps))):
        candidates = [life for life in lives if life.parts[0].run_and_agent == part.run_and_agent]
        for stride in (1 + len(part.rows) // SAMPLE_STEP_COUNT, 1):
            candidates = _select_consistent_lives(candidates, part, stride, table)
        candidates = [life for life in candidates if _have_same_settings(life.parts[0], part)]
        if not candidates:
            lives.append(_Life([], np.full(code_count, NO_ROW)))
        life = _select_closest_life(candidates, part) if candidates else lives[-1]
        life.parts.append(part)
        life.row_by_step_code[part.step_codes] = part.rows
    return lives


def _have_same_settings(first: _Part, second: _Part) -> bool:
    keys = (first.settings.keys() & second.settings.keys()) - {"phases"}
    return all(first.settings[key] == second.settings[key] for key in keys)


def _select_consistent_lives(
    lives: list[_Life], part: _Part, stride: int, table: pa.Table
) -> list[_Life]:
    """Return the `lives` whose rows agree with every `stride`-th row of `part`."""
    if not lives:
        return lives
    step_codes = part.step_codes[::stride]
    known_rows = np.array([life.row_by_step_code[step_codes] for life in lives])
    is_consistent = np.ones(len(lives), bool)
    life_indices, step_indices = np.nonzero(known_rows != NO_ROW)
    pairs = np.stack([known_rows[life_indices, step_indices], part.rows[::stride][step_indices]])
    for name, column in zip(table.column_names, table.columns, strict=True):
        if name not in ("life", FILE_COLUMN) and len(life_indices):
            is_different = _find_different_values(column.take(pairs[0]), column.take(pairs[1]))
            if is_different.any():
                is_consistent[life_indices[is_different]] = False
                is_open = is_consistent[life_indices]
                life_indices, pairs = life_indices[is_open], pairs[:, is_open]
    return [lives[index] for index in np.flatnonzero(is_consistent)]


def _find_different_values(first: pa.ChunkedArray, second: pa.ChunkedArray) -> BoolArray:
    """Return where both have a value, and resaving in a spreadsheet cannot explain a difference."""
    if pa.types.is_floating(first.type):
        return find_different_numbers(first.to_numpy(), second.to_numpy())
    if pa.types.is_nested(first.type) or isinstance(first.type, pa.BaseExtensionType):
        first, second = (
            pa.chunked_array([[value and repr(value) for value in column.to_pylist()]], TEXT_TYPE)
            for column in (first, second)
        )
    is_different: BoolArray = np.array(pc.not_equal(first, second).fill_null(False))
    if first.type == pa.type_for_alias(TEXT_TYPE) and is_different.any():
        first, second = (
            _normalize_labels(column.filter(is_different)) for column in (first, second)
        )
        is_different[is_different] = first != second
    return is_different


def _normalize_labels(labels: pa.ChunkedArray) -> Any:
    """Return `labels` as a spreadsheet resaves them: 007 is the number 7, and true is TRUE."""

    def normalize_label(label: str) -> str:
        try:
            return repr(float(label))
        except ValueError:
            return label.upper() if label.upper() in ("TRUE", "FALSE") else label

    encoded = labels.combine_chunks().dictionary_encode()
    distinct_labels = np.array([*map(normalize_label, encoded.dictionary.to_pylist())], object)
    return distinct_labels[encoded.indices.to_numpy()]


def find_different_numbers(first: Float64Array, second: Float64Array) -> BoolArray:
    """Return where neither is NaN, and they differ by more than a spreadsheet's rounding.

    A spreadsheet may save 10 digits, or 6 in scientific notation. Integers must be equal.
    """
    with np.errstate(invalid="ignore", over="ignore"):
        magnitude = np.minimum(np.abs(first), np.abs(second))
        tolerance = np.maximum(1e-9 * magnitude, np.minimum(1e-5 * magnitude, 1e-9))
        is_different: BoolArray = np.abs(first - second) > np.minimum(tolerance, 0.5)
    return is_different


def _select_closest_life(lives: Sequence[_Life], part: _Part) -> _Life:
    """Return the life that shares steps with `part`, or else has the most similar file name."""

    def compute_similarity(life: _Life) -> tuple[bool, int]:
        names = [life.parts[-1].file_name, part.file_name]
        reversed_names = [name[::-1] for name in names]
        shared_length = len(commonprefix(names) + commonprefix(reversed_names))  # noqa: RUF071
        return bool((life.row_by_step_code[part.step_codes] != NO_ROW).any()), shared_length

    best, *others = sorted(lives, key=compute_similarity, reverse=True)
    similarity = compute_similarity(best)
    if others and not similarity[0] and compute_similarity(others[0]) == similarity:
        raise InputError(
            f"Life {part.life!r} in {part.file_name} starts at step {part.steps[0]:,}, and could "
            f"continue either {best.parts[-1].file_name} or {others[0].parts[-1].file_name}. "
            "Give each life a distinct value in the column life, or its own directory."
        )
    return best


def _build_merged_trace(
    lives: Sequence[_Life], table: pa.Table
) -> tuple[pa.Table, dict[str, LifeSettings]]:
    kept_rows = np.arange(len(table))  # for each row, the copy of it that is kept
    positions = np.arange(len(table))
    life_codes = np.zeros(len(table), np.int64)
    latest_parts = [max(life.parts, key=lambda part: part.steps[-1]) for life in lives]
    name_counts = Counter(part.life for part in latest_parts)
    names: list[str] = []
    settings_by_life = {}
    for life, latest_part in zip(lives, latest_parts, strict=True):
        name = latest_part.life
        while name_counts[name] > (name == latest_part.life):
            name += f" ({life.parts[0].file_name})"
        name_counts[name] = 1
        # The last to be assigned is kept: Parquet is exact, and a longer part is more recent.
        for part in sorted(life.parts, key=_rank_part):
            life.row_by_step_code[part.step_codes] = part.rows
        for part in life.parts:
            kept_rows[part.rows] = life.row_by_step_code[part.step_codes]
        rows = life.row_by_step_code[life.row_by_step_code != NO_ROW]
        life_codes[rows] = len(names)
        if not np.array_equal(rows, max(life.parts, key=_rank_part).rows):
            positions[rows] = np.sort(rows)  # step order, whatever the order of the file names
        names.append(name)
        if described_parts := [part for part in life.parts if part.settings]:
            settings_by_life[name] = max(described_parts, key=lambda part: part.steps[-1]).settings
    is_kept = kept_rows == np.arange(len(table))
    rows = np.flatnonzero(is_kept)[np.argsort(positions[is_kept])]
    columns = {
        name: _take_with_fallback(table[name], rows, kept_rows) for name in table.column_names[1:]
    }
    life_column = pa.array(names, TEXT_TYPE).take(life_codes[rows])
    return pa.table({"life": life_column} | columns), settings_by_life


def _rank_part(part: _Part) -> tuple[bool, int, int]:
    return not part.file_name.lower().endswith(".csv"), len(part.rows), -part.rows[0]


def _take_with_fallback(
    column: pa.ChunkedArray, rows: Int64Array, kept_rows: Int64Array
) -> pa.ChunkedArray:
    """Return `column` at `rows`. A missing value comes from a copy, which may have more columns."""
    if not column.null_count:
        return column.take(rows)
    is_valid = column.is_valid().to_numpy()
    donor_rows = np.flatnonzero(is_valid & ~is_valid[kept_rows])
    source_rows = np.arange(len(column))
    source_rows[kept_rows[donor_rows]] = donor_rows
    return column.take(source_rows[rows])
