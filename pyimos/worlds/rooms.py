"""Rooms with targets, which the agent senses with two eyes."""

import math
from collections.abc import Iterable
from typing import ClassVar

from pyimos.core.errors import validate_number
from pyimos.core.interactions import InteractionKey
from pyimos.core.random_streams import choose_uniformly, make_random_stream
from pyimos.worlds.embedded import EmbeddedWorld, Proclivities
from pyimos.worlds.eyes import FEATURES, MAX_CACHE_ENTRIES, Eyes
from pyimos.worlds.grid import Cell, round_like_netlogo
from pyimos.worlds.map_files import MapLike, read_map

PROCLIVITIES = {">": (0, -8), "v": (0, -5), "^": (0, -5)}

Move = tuple[float, float, float, bool]  # the new x, y and heading, and whether ahead is free


class Room(EmbeddedWorld):
    """An agent with eyes. A target that it reaches is replaced at random a step later."""

    MAP: ClassVar[str]
    FEATURES: ClassVar = {"reached": 15, "closer": 10, "appear": 15, "disappear": -15}

    def __init__(
        self,
        map: MapLike | None,
        proclivities: Proclivities,
        noise: float,
        seed: int,
        *,
        turn: float,
        stride: float,
        eyes: Eyes,
    ) -> None:
        columns = ["x", "y", "heading", "target_x", "target_y"]
        self._proclivity_cache: dict[InteractionKey, float] = {}
        super().__init__(PROCLIVITIES, proclivities, noise, seed, columns)
        self.turn = turn
        self.stride = stride
        self.eyes = eyes
        self.x = self.y = self.heading = 0.0
        self._target_stream = make_random_stream("targets", seed)
        self.set_map(self.MAP if map is None else map, needs_agent=True)

    def set_map(self, map: MapLike, *, needs_agent: bool = False) -> None:
        """Change the map and its targets. The agent moves to the map's start, if any."""
        grid = read_map(map, needs_agent=needs_agent)
        if grid.start is None:
            grid.require_free(self.x, self.y)
        else:
            self.x, self.y, self.heading = (float(value) for value in grid.start)
        self.grid = grid
        self._move_cache: dict[tuple[str, float, float, float], Move] = {}
        self.map_rows = grid.rows
        self.targets = list(grid.targets)
        self._pending_target_count = 0 if self.targets else 1
        # A repositioned agent resets its eyes; one that stays senses the change.
        if grid.start is not None:
            self._sense_targets()

    def enact(self, action: str) -> tuple[str, float]:
        self.validate_action(action)
        key = action, self.x, self.y, self.heading
        move = self._move_cache.get(key)
        if move is None:
            if len(self._move_cache) >= MAX_CACHE_ENTRIES:
                self._move_cache.clear()
            move = self._move_cache[key] = self._compute_move(action)
        self.x, self.y, self.heading, is_free_ahead = move
        features = self._sense_targets()
        if self.eyes.has_reached_target or self._pending_target_count:
            self._replace_targets()
        outcome = self.encode_outcome(is_free_ahead) + features
        if (action, outcome) not in self._proclivity_cache:
            self._proclivity_cache[action, outcome] = self.compute_proclivity(action, outcome)
        return outcome, self._proclivity_cache[action, outcome]

    def _compute_move(self, action: str) -> Move:
        heading = self.heading
        if action != ">":
            turn = self.turn if action == "v" else -self.turn
            heading = round_like_netlogo((heading + turn) % 360, 6) % 360
        angle = math.radians(heading)
        x = round_like_netlogo(self.x + round_like_netlogo(self.stride * math.sin(angle), 9), 9)
        y = round_like_netlogo(self.y + round_like_netlogo(self.stride * math.cos(angle), 9), 9)
        is_free_ahead = self.grid.is_free(x, y)
        if is_free_ahead and action == ">":
            return x, y, heading, True
        return self.x, self.y, heading, is_free_ahead

    def _sense_targets(self) -> str:
        return self.eyes.sense_targets(self.grid, self.x, self.y, self.heading, self.targets)

    def _replace_targets(self) -> None:
        remaining_targets = [
            target for target in self.targets if self.eyes.compute_distance(self.x, self.y, target)
        ]
        reached_count = len(self.targets) - len(remaining_targets)
        self.targets = remaining_targets
        if self._pending_target_count and (cell := self.sample_target_cell()) is not None:
            self.targets.append(cell)
            self._pending_target_count -= 1
        self._pending_target_count += reached_count

    def sample_target_cell(self) -> Cell | None:
        """Sample a cell that the agent must and can travel to, or return None after 100 tries."""
        for _ in range(100):
            cell = choose_uniformly(self._target_stream, self.grid.cells)
            if (
                cell not in self.targets
                and self.eyes.compute_distance(self.x, self.y, cell)
                and self.grid.is_reachable(self.x, self.y, cell)
            ):
                return cell
        return None

    def revalue(
        self, proclivities: Proclivities, interaction_keys: Iterable[InteractionKey] = ()
    ) -> dict[InteractionKey, float]:
        self._proclivity_cache.clear()
        return super().revalue(proclivities, interaction_keys)

    def list_components(self, action: str, outcome: str) -> list[str | InteractionKey]:
        return [
            (action, outcome[:1]),
            *(FEATURES[symbol] for symbol in outcome[1:] if symbol in FEATURES),
        ]

    def get_state(self) -> tuple[float | None, ...]:
        if not self.targets:
            return self.x, self.y, self.heading, None, None
        target_x, target_y = self.targets[-1]
        return self.x, self.y, self.heading, float(target_x), float(target_y)


class OpenSpace(Room):
    """A grid room, seen through two eyes that each cover a quarter plane.

    Map: open-space.
    Interactions: move and turn, each with what the eyes report.
    Expected behaviour: most IMOS lives learn to reach targets; others circle one for ever.
    Source: Fig. 4 of Georgeon and Sakellariou (2012).
    """

    MAP = "open-space"

    def __init__(
        self,
        *,
        map: MapLike | None = None,
        proclivities: Proclivities = (),
        noise: float = 0,
        seed: int = 0,
    ) -> None:
        super().__init__(map, proclivities, noise, seed, turn=90, stride=1, eyes=Eyes(0, 90, 0))


class Continuous(Room):
    """The same agent with a real-valued position and heading.

    Map: continuous, a room of 12 by 12.
    Interactions: as in open-space.
    Expected behaviour: most IMOS lives learn to reach targets.
    Source: Fig. 6 of Georgeon and Sakellariou (2012), which gives no parameters.
    """

    MAP = "continuous"

    def __init__(
        self,
        *,
        map: MapLike | None = None,
        proclivities: Proclivities = (),
        noise: float = 0,
        turn: float = 30,
        stride: float = 0.5,
        eye_span: float = 60,
        eye_overlap: float = 15,
        reach: float = 0.5,
        seed: int = 0,
    ) -> None:
        super().__init__(
            map,
            proclivities,
            noise,
            seed,
            turn=validate_number("turn", turn, 0.01, 180),
            stride=validate_number("stride", stride, 0.001, 1),  # a longer one could jump a wall
            eyes=Eyes(
                validate_number("eye_overlap", eye_overlap, 0, 90),
                validate_number("eye_span", eye_span, 0, 179),
                validate_number("reach", reach, 0, 10),
            ),
        )
