"""Mazes, which the agent senses only by touch."""

from collections.abc import Mapping
from typing import ClassVar

from pyimos.core.errors import InputError
from pyimos.worlds.embedded import EmbeddedWorld, Proclivities
from pyimos.worlds.grid import WALL
from pyimos.worlds.map_files import MapLike, read_map

HEADING_OFFSETS = {0: (0, 1), 90: (1, 0), 180: (0, -1), 270: (-1, 0)}
TURNS = {"v": 90, "^": -90}
TOUCH_DIRECTIONS = {"-": 0, "\\": 90, "/": -90}


class Maze(EmbeddedWorld):
    """An agent on a grid that moves, turns and touches, and gets one bit back."""

    MAP: ClassVar[str]
    PROCLIVITIES: ClassVar[Mapping[str, tuple[float, float]]]  # of t and of f
    TURNS_SENSE_WALLS: ClassVar[bool]

    def __init__(
        self,
        *,
        map: MapLike | None = None,
        proclivities: Proclivities = (),
        noise: float = 0,
        seed: int = 0,
    ) -> None:
        super().__init__(self.PROCLIVITIES, proclivities, noise, seed, ["x", "y", "heading"])
        self.x = self.y = self.heading = 0
        self.set_map(self.MAP if map is None else map, needs_agent=True)

    def set_map(self, map: MapLike, *, needs_agent: bool = False) -> None:
        """Change the map. The agent moves to the map's start, if it has one."""
        grid = read_map(map, needs_agent=needs_agent)
        if grid.targets:
            raise InputError(
                "The map has a target (+), which an agent in a maze cannot see. "
                "Remove it, or use the map with open-space."
            )
        if grid.start is None:
            grid.require_free(self.x, self.y)
        else:
            self.x, self.y, self.heading = grid.start
        self.padded_rows = grid.padded_rows
        self.map_rows = grid.rows

    def enact(self, action: str) -> str:
        self.validate_action(action)
        if action in TOUCH_DIRECTIONS:
            return self.encode_outcome(not self._is_free(TOUCH_DIRECTIONS[action]))
        if action in TURNS:
            self.heading = (self.heading + TURNS[action]) % 360
            return self.encode_outcome(not self.TURNS_SENSE_WALLS or self._is_free(0))
        can_move = self._is_free(0)
        if can_move:
            dx, dy = HEADING_OFFSETS[self.heading]
            self.x += dx
            self.y += dy
        return self.encode_outcome(can_move)

    def _is_free(self, side: int) -> bool:
        dx, dy = HEADING_OFFSETS[(self.heading + side) % 360]
        return self.padded_rows[self.y + dy][self.x + dx] != WALL

    def get_state(self) -> tuple[float, float, float]:
        return float(self.x), float(self.y), float(self.heading)


class SimpleLoop(Maze):
    """Eight cells around one wall.

    Map: simple-loop.
    Interactions: move, turn and touch ahead. A turn is always t.
    Expected behaviour: IMOS learns to go round, or back and forth, with few bumps.
    Source: Georgeon and Ritter (2012).
    """

    MAP = "simple-loop"
    PROCLIVITIES: ClassVar = {">": (5, -5), "v": (-1, -1), "^": (-1, -1), "-": (-1, 0)}
    TURNS_SENSE_WALLS = False


class Corridor(Maze):
    """A winding circuit, one cell wide.

    Map: corridor.
    Interactions: move, turn, and touch on three sides. A turn toward a wall is f.
    Expected behaviour: IMOS stops bumping, and some lives touch ahead before they move.
    Source: Fig. 3 of Georgeon and Sakellariou (2012).
    """

    MAP = "corridor"
    PROCLIVITIES: ClassVar = {
        ">": (10, -10),
        "v": (0, -5),
        "^": (0, -5),
        "-": (0, -1),
        "\\": (0, -1),
        "/": (0, -1),
    }
    TURNS_SENSE_WALLS = True


class SmallLoop(Maze):
    """A short circuit with one inward corner, where every action but a move has a cost.

    Map: small-loop.
    Interactions: move, turn, and touch on three sides. A turn is always t.
    Expected behaviour: IMOS learns to touch before it moves, and about breaks even.
    Source: Georgeon's small loop problem.
    """

    MAP = "small-loop"
    PROCLIVITIES: ClassVar = {
        ">": (5, -10),
        "v": (-3, -3),
        "^": (-3, -3),
        "-": (-1, -1),
        "\\": (-1, -1),
        "/": (-1, -1),
    }
    TURNS_SENSE_WALLS = False
