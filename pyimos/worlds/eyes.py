"""Two one-pixel eyes that report only change, after the horseshoe crab's."""

import math
from collections.abc import Iterable, Sequence

from pyimos.worlds.grid import Cell, Grid, round_like_netlogo

FEATURES = {"x": "reached", "+": "closer", "*": "appear", "o": "disappear"}
NOT_VISIBLE = math.inf
MAX_CACHE_ENTRIES = 20_000  # on a large map or with real-valued positions, few entries recur


class Eyes:
    """Each eye covers from `overlap` degrees across the midline to `span` on its own side."""

    def __init__(self, overlap: float, span: float, reach: float) -> None:
        self.overlap = overlap
        self.span = span
        self.reach = reach
        self._left_distance = self._right_distance = NOT_VISIBLE
        self._cached_grid: Grid | None = None
        self._distance_cache: dict[tuple[object, ...], tuple[float, float]] = {}

    @property
    def has_reached_target(self) -> bool:
        """Whether a target was within `reach` at the last reading."""
        return self._left_distance == 0

    def sense_targets(
        self, grid: Grid, x: float, y: float, heading: float, targets: Sequence[Cell]
    ) -> str:
        """Read both eyes, and return their features as ``left|right``, if either has one."""
        if len(targets) == 1:  # a combination of targets would rarely recur
            cache, key = self._distance_cache, (x, y, heading, targets[0])
            if grid is not self._cached_grid or len(cache) >= MAX_CACHE_ENTRIES:
                self._cached_grid = grid
                cache.clear()
            distances = cache.get(key)
            if distances is None:
                distances = cache[key] = self._measure_distances(grid, x, y, heading, targets)
        else:
            distances = self._measure_distances(grid, x, y, heading, targets)
        left, right = distances
        left_symbol = _classify_change(self._left_distance, left)
        right_symbol = _classify_change(self._right_distance, right)
        features = f"{left_symbol}|{right_symbol}"
        self._left_distance, self._right_distance = distances
        return "" if features == " | " else features

    def _measure_distances(
        self, grid: Grid, x: float, y: float, heading: float, targets: Iterable[Cell]
    ) -> tuple[float, float]:
        left = right = NOT_VISIBLE
        for target in targets:
            distance = self.compute_distance(x, y, target)
            if distance == 0:
                left = right = 0
            elif distance < left or distance < right:
                direction = math.degrees(math.atan2(target[0] - x, target[1] - y))
                bearing = round_like_netlogo((direction - heading + 180) % 360 - 180, 6)
                in_left = -self.span <= bearing <= self.overlap
                in_right = -self.overlap <= bearing <= self.span
                if (in_left or in_right) and not grid.is_occluded(x, y, target):
                    left = min(left, distance) if in_left else left
                    right = min(right, distance) if in_right else right
        return left, right

    def compute_distance(self, x: float, y: float, target: Cell) -> float:
        """Return the distance to `target`, or 0 if it is within `reach`."""
        dx, dy = target[0] - x, target[1] - y
        distance = round_like_netlogo(math.sqrt(dx * dx + dy * dy), 6)
        return distance if distance > self.reach else 0


def _classify_change(old_distance: float, new_distance: float) -> str:
    if new_distance == old_distance:
        return " "
    if new_distance == 0:
        return "x"
    if old_distance == NOT_VISIBLE:
        return "*"
    if new_distance == NOT_VISIBLE:
        return "o"
    return "+" if new_distance < old_distance else " "
