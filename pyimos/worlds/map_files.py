"""Reading map files, as typed by hand or saved by a spreadsheet."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from pyimos.core.errors import InputError, format_value
from pyimos.core.files import PathLike, read_text_limited
from pyimos.worlds.grid import HEADINGS, SYMBOLS, WALL, Grid

MapLike = PathLike | Sequence[str]
NumberedLine = tuple[int, str]

MAPS_DIRECTORY = Path(__file__).with_name("maps")
MAX_SIDE = 1000
MAX_BYTES = 5 * 10**6
SYMBOL_HINT = (
    "Use # for a wall, . for a free cell, + for a target, and one of ^ > v < for the agent."
)


def list_built_in_maps() -> list[str]:
    return sorted(path.stem for path in MAPS_DIRECTORY.glob("*.txt"))


def read_map(source: MapLike, *, needs_agent: bool = True) -> Grid:
    """Read a built-in map's name, a file, a map's text, or a list of its rows."""
    if isinstance(source, str) and source in list_built_in_maps():
        source = MAPS_DIRECTORY / f"{source}.txt"
    if isinstance(source, str) and ("\n" in source or is_one_row(source)):
        return parse_map(source, "The map", needs_agent)
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        if not path.exists():
            raise InputError(
                f"There is no map file {path}. "
                f"The built-in maps are {', '.join(list_built_in_maps())}."
            )
        return parse_map(
            read_text_limited(path, MAX_BYTES, "a map"), f"The map {path}", needs_agent
        )
    if isinstance(source, Sequence) and all(isinstance(row, str) for row in source):
        return parse_map("\n".join(source), "The map", needs_agent)
    raise InputError(
        f"map must be a name, a file, its text or a list of rows, not {format_value(source)}."
    )


def is_one_row(text: str) -> bool:
    return SYMBOLS.issuperset(text) and not HEADINGS.keys().isdisjoint(text)


def parse_map(text: str, source_name: str, needs_agent: bool) -> Grid:
    if len(text) > MAX_BYTES:
        raise _make_size_error(source_name)
    # Spreadsheets quote cells and pad rows; none of that is ever part of a map.
    lines = [
        (line_number, stripped)
        for line_number, line in enumerate(text.splitlines(), 1)
        if (stripped := line.replace('"', "").strip().rstrip(",;").rstrip())
    ]
    if len(lines) > 2 * MAX_SIDE:
        raise _make_size_error(source_name)
    lines = _remove_separators(_drop_title(lines), source_name)
    if not lines:
        raise InputError(f"{source_name} is empty. {SYMBOL_HINT}")
    if max(len(lines), *(len(row) for _, row in lines)) > MAX_SIDE:
        raise _make_size_error(source_name)

    rows = [(line_number, row.replace("V", "v")) for line_number, row in lines]
    for line_number, row in rows:
        if not SYMBOLS.issuperset(row):
            column, symbol = next((i, c) for i, c in enumerate(row, 1) if c not in SYMBOLS)
            description = "a space" if symbol == " " else f"the invalid character {symbol!r}"
            raise InputError(
                f"{source_name} has {description} in line {line_number}, cell {column}. "
                f"{SYMBOL_HINT}"
            )
    widths = [len(row) for _, row in rows]
    width = max(dict.fromkeys(widths), key=widths.count)
    for line_number, row in rows:
        if len(row) != width:
            raise InputError(
                f"{source_name} has {len(row)} cells in line {line_number}, "
                f"and {width} in its other rows. Make every row the same length."
            )
    agent_line_numbers = [
        line_number for line_number, row in rows for _ in range(sum(map(row.count, HEADINGS)))
    ]
    if len(agent_line_numbers) > 1:
        raise InputError(
            f"{source_name} has a second agent in line {agent_line_numbers[1]}. "
            "Keep one of ^ > v <."
        )
    if not agent_line_numbers and needs_agent:
        raise InputError(
            f"{source_name} has no agent. Mark its cell and heading with one of ^ > v <."
        )
    if all(set(row) == {WALL} for _, row in rows):
        raise InputError(f"{source_name} has no free cell. {SYMBOL_HINT}")
    return Grid([row for _, row in rows])


def _make_size_error(source_name: str) -> InputError:
    return InputError(f"{source_name} is larger than the limit of {MAX_SIDE} by {MAX_SIDE} cells.")


def _drop_title(lines: list[NumberedLine]) -> list[NumberedLine]:
    """Drop the lines of text above the map."""
    for index, (_, line) in enumerate(lines):
        cells = sum(symbol in SYMBOLS for symbol in line)
        # A mistyped top row must raise its error, so keep anything that resembles a row.
        resembles_row = line[0] == line[-1] == WALL or len(set(line.lower())) == 1
        if resembles_row or 2 * cells >= len(line) or not re.search(r"[^\W\d_]{3}", line):
            return lines[index:]
    return lines


def _remove_separators(lines: list[NumberedLine], source_name: str) -> list[NumberedLine]:
    """Remove the commas, semicolons, tabs or spaces between cells."""
    separator_pattern = re.compile(r"[,;\t]")
    if any(separator_pattern.search(row) for _, row in lines[:1]):
        joined_lines = []
        for line_number, row in lines:
            cells = [cell.strip() for cell in separator_pattern.split(row)]
            for column, cell in enumerate(cells, 1):
                if len(cell) != 1:
                    raise InputError(
                        f"{source_name} has {format_value(cell) if cell else 'nothing'} "
                        f"in line {line_number}, "
                        f"cell {column}. {SYMBOL_HINT}"
                    )
            joined_lines.append((line_number, "".join(cells)))
        return joined_lines
    if all(not row[1::2].strip() for _, row in lines):
        return [(line_number, row[::2]) for line_number, row in lines]
    return lines
