"""A map, and the geometry of its cells.

As in NetLogo, x runs right, y runs up, and a heading is in degrees clockwise from up.
"""

import math
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from pyimos.core.errors import InputError

Cell = tuple[int, int]

WALL, FREE, TARGET = "#", ".", "+"
HEADINGS = {"^": 0, ">": 90, "v": 180, "<": 270}
SYMBOLS = frozenset([WALL, FREE, TARGET, *HEADINGS])
WALLS_ONLY = str.maketrans(dict.fromkeys([TARGET, *HEADINGS], FREE))


class Grid:
    """The cells of a validated map. Everything beyond its edge is wall."""

    def __init__(self, rows: Sequence[str]) -> None:
        self.rows = list(rows)
        self.targets = [(x, y) for x, y, _ in self._find_symbols(TARGET)]
        agents = [
            (x, y, HEADINGS[symbol]) for x, y, symbol in self._find_symbols("".join(HEADINGS))
        ]
        self.start = agents[0] if agents else None  # x, y, heading

    def _find_symbols(self, symbols: str) -> Iterator[tuple[int, int, str]]:
        find_matches = re.compile(f"[{re.escape(symbols)}]").finditer
        for y, row in zip(range(len(self.rows) - 1, -1, -1), self.rows, strict=True):
            yield from ((match.start(), y, match[0]) for match in find_matches(row))

    @cached_property
    def cells(self) -> list[Cell]:
        """The free cells, in reading order."""
        rows = zip(range(len(self.rows) - 1, -1, -1), self.rows, strict=True)
        return [(x, y) for y, row in rows for x, symbol in enumerate(row) if symbol != WALL]

    @cached_property
    def free(self) -> set[Cell]:
        return set(self.cells)

    @cached_property
    def padded_rows(self) -> list[str]:
        """The rows from the bottom up, with a wall beyond each edge: ``[y][x]``, from -1."""
        return [*(row + WALL for row in reversed(self.rows)), WALL * (len(self.rows[0]) + 1)]

    @cached_property
    def _is_single_rectangle(self) -> bool:
        rows = [row.translate(WALLS_ONLY) for row in self.rows]
        free_row_indices = [index for index, row in enumerate(rows) if FREE in row]
        first, *other_rows = set(rows[free_row_indices[0] : free_row_indices[-1] + 1])
        return not other_rows and WALL not in first.strip(WALL)

    @cached_property
    def _region_labels(self) -> Any:
        from scipy.ndimage import label  # slow to import

        return label([[symbol != WALL for symbol in row] for row in self.padded_rows])[0]

    def is_reachable(self, x: float, y: float, cell: Cell) -> bool:
        """Return whether a path of adjacent free cells leads from (x, y) to the free `cell`."""
        if self._is_single_rectangle:
            return True
        column, row = get_cell_at(x, y)
        return bool(self._region_labels[row, column] == self._region_labels[cell[1], cell[0]])

    def is_free(self, x: float, y: float) -> bool:
        column, row = get_cell_at(x, y)
        rows = self.padded_rows
        return 0 <= row < len(rows) and 0 <= column < len(rows[0]) and rows[row][column] != WALL

    def require_free(self, x: float, y: float) -> None:
        if not self.is_free(x, y):
            raise InputError(
                f"The new map has a wall at ({x:g}, {y:g}), the agent's position. "
                "Mark the agent's new cell with one of ^ > v <."
            )

    def is_occluded(self, x: float, y: float, target: Cell) -> bool:
        """Return whether the line from (x, y) to the target crosses the inside of a wall cell."""
        if self._is_single_rectangle:
            return False
        dx, dy = target[0] - x, target[1] - y
        left, right = sorted((x, target[0]))
        low, high = sorted((y, target[1]))
        half_width = (abs(dx) + abs(dy)) / 2
        for column in range(math.floor(left + 0.5), math.ceil(right + 0.5)):
            # Only the cells of this column that the line comes near need the exact test.
            boundary_ys = (
                [y + (column + side - x) * dy / dx for side in (-0.5, 0.5)] if dx else [low, high]
            )
            first = max(math.floor(min(boundary_ys)), math.floor(low + 0.5))
            last = min(math.ceil(max(boundary_ys)), math.ceil(high - 0.5))
            for row in range(first, last + 1):
                if self.padded_rows[row][column] == WALL and (
                    abs(dx * (row - y) - dy * (column - x)) < half_width - 1e-9
                ):
                    return True
        return False


def get_cell_at(x: float, y: float) -> Cell:
    return math.floor(x + 0.5), math.floor(y + 0.5)


def round_like_netlogo(number: float, decimal_places: int) -> float:
    """Round as NetLogo's `precision` does, since the engines' sines differ in the last bit."""
    scale = 10.0**decimal_places
    return math.floor(number * scale + 0.5) / scale
