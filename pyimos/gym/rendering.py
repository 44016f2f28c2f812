"""Rendering a world's current state as text or as an image."""

from typing import Any

import numpy as np
import numpy.typing as npt

from pyimos.worlds.drawing import (
    AGENT_COLOR,
    FLOOR_AND_WALL_COLORS,
    TARGET_COLOR,
    compute_agent_polygon,
)
from pyimos.worlds.grid import FREE, HEADINGS, TARGET, WALL, get_cell_at

MAX_CELL_PIXELS, MAX_MAP_PIXELS = 32, 1024
CAPTION_PIXELS, MIN_WIDTH_PIXELS = 32, 128


def render_text(world: Any, caption: str) -> str:
    """Return the map in map-file symbols, with the agent at its nearest cell and heading."""
    rows = [[WALL if symbol == WALL else FREE for symbol in row] for row in _get_map_rows(world)]
    for x, y in getattr(world, "targets", ()):
        rows[-1 - y][x] = TARGET
    if rows:
        x, y = get_cell_at(world.x, world.y)
        rows[-1 - y][x] = list(HEADINGS)[round(world.heading / 90) % 4]
    return "\n".join([*map("".join, rows), caption, ""])


def render_image(world: Any, caption: str) -> npt.NDArray[np.uint8]:
    """Return an RGB image of the map in the colours of `plot_trail`, above `caption`."""
    from PIL import Image, ImageColor, ImageDraw

    rows = _get_map_rows(world)
    height, width = len(rows), len(rows[0]) if rows else 0
    cell_pixels = min(MAX_CELL_PIXELS, MAX_MAP_PIXELS // max(width, height, 1))
    image = Image.new(
        "RGB",
        (max(MIN_WIDTH_PIXELS, width * cell_pixels), height * cell_pixels + CAPTION_PIXELS),
        "white",
    )
    draw = ImageDraw.Draw(image)

    def to_pixel(x: float, y: float) -> tuple[float, float]:
        return (x + 0.5) * cell_pixels, (height - y - 0.5) * cell_pixels

    if rows:
        is_wall = np.array([list(row) for row in rows]) == WALL
        colors = np.array([*map(ImageColor.getrgb, FLOOR_AND_WALL_COLORS)], np.uint8)
        floor = Image.fromarray(colors[is_wall.astype(int)])
        image.paste(
            floor.resize((width * cell_pixels, height * cell_pixels), Image.Resampling.NEAREST)
        )
        for x, y in getattr(world, "targets", ()):
            draw.ellipse([to_pixel(x - 0.3, y + 0.3), to_pixel(x + 0.3, y - 0.3)], TARGET_COLOR)
        draw.polygon(
            [to_pixel(x, y) for x, y in compute_agent_polygon(world.x, world.y, world.heading)],
            AGENT_COLOR,
        )
    draw.text((8, height * cell_pixels + 6), caption, AGENT_COLOR, font_size=16)
    return np.array(image)


def _get_map_rows(world: Any) -> list[str]:
    return getattr(world, "map_rows", [])
