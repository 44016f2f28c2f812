"""Seeded maze generation."""

from collections.abc import Iterator
from random import Random

from pyimos.core.errors import validate_integer
from pyimos.core.random_streams import choose_uniformly, make_random_stream
from pyimos.worlds.grid import FREE, HEADINGS, WALL, Cell
from pyimos.worlds.mazes import HEADING_OFFSETS

MIN_CELLS, MAX_CELLS = 8, 100_000
ROOM_SIZES = [(2, 2), (2, 2), (2, 3), (3, 2), (3, 3)]
PASSAGE_LENGTHS = [1, 2, 2, 3, 3, 4]
ROOM_PROBABILITY = 0.1
CONTINUE_PROBABILITY = 0.6  # that a passage starts where the last one ended


def generate_maze(cells: int, seed: int = 0) -> list[str]:
    """Generate a connected maze, for use as any maze's ``map``.

    It has at least one room of 2 by 2 or more, one junction and one dead end, and may have cycles.

    Parameters
    ----------
    cells : int
        The number of free cells, from 8 to 100,000.
    seed : int, default 0
        Selects the maze.

    Returns
    -------
    list of str
        The map's rows, with the agent's start marked.
    """
    cells = validate_integer("cells", cells, MIN_CELLS, MAX_CELLS)
    random = make_random_stream("maze", seed)
    while True:
        free_cells = _carve_cells(cells, random)
        # A dead end off a room implies a junction, where its passage leaves the room.
        if len(free_cells) == cells and any(
            len(list(_iterate_free_neighbours(cell, free_cells))) == 1 for cell in free_cells
        ):
            return _format_rows(
                free_cells,
                choose_uniformly(random, sorted(free_cells)),
                choose_uniformly(random, list(HEADINGS)),
            )


def _carve_cells(cell_count: int, random: Random) -> set[Cell]:
    """Grow passages and rooms from a first room. Returns fewer cells if growth is blocked."""
    carved_cells = _list_room_cells(
        (0, 0),
        choose_uniformly(
            random, [size for size in ROOM_SIZES if 2 * size[0] * size[1] <= cell_count]
        ),
    )
    free_cells = set(carved_cells)
    for _ in range(100 * cell_count):
        if len(carved_cells) == cell_count:
            break
        x, y = (
            carved_cells[-1]
            if random.random() < CONTINUE_PROBABILITY
            else choose_uniformly(random, carved_cells)
        )
        if random.random() < ROOM_PROBABILITY:
            new_cells = [
                cell
                for cell in _list_room_cells((x, y), choose_uniformly(random, ROOM_SIZES))
                if cell not in free_cells
            ]
            if len(carved_cells) + len(new_cells) < cell_count and not _completes_square(
                (x, y), free_cells
            ):
                carved_cells += new_cells
                free_cells.update(new_cells)
            continue
        dx, dy = choose_uniformly(random, list(HEADING_OFFSETS.values()))
        for _ in range(
            min(choose_uniformly(random, PASSAGE_LENGTHS), cell_count - len(carved_cells))
        ):
            x, y = x + dx, y + dy
            if (x, y) in free_cells or _completes_square((x, y), free_cells):
                break
            carved_cells.append((x, y))
            free_cells.add((x, y))
    return free_cells


def _list_room_cells(corner: Cell, size: tuple[int, int]) -> list[Cell]:
    return [(corner[0] + dx, corner[1] + dy) for dx in range(size[0]) for dy in range(size[1])]


def _completes_square(cell: Cell, free_cells: set[Cell]) -> bool:
    """Return whether `cell` and three free cells form a 2 by 2 square."""
    x, y = cell
    return any(
        {(x + dx, y), (x, y + dy), (x + dx, y + dy)} <= free_cells
        for dx in (-1, 1)
        for dy in (-1, 1)
    )


def _iterate_free_neighbours(cell: Cell, free_cells: set[Cell]) -> Iterator[Cell]:
    neighbours = ((cell[0] + dx, cell[1] + dy) for dx, dy in HEADING_OFFSETS.values())
    return (neighbour for neighbour in neighbours if neighbour in free_cells)


def _format_rows(free_cells: set[Cell], start: Cell, heading: str) -> list[str]:
    symbols = dict.fromkeys(free_cells, FREE) | {start: heading}
    xs, ys = zip(*free_cells, strict=True)
    columns = range(min(xs) - 1, max(xs) + 2)
    return [
        "".join(symbols.get((x, y), WALL) for x in columns)
        for y in range(max(ys) + 1, min(ys) - 2, -1)
    ]
