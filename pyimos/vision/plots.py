"""Plotting the images, tables, learning curves and paths of a gaze."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator
from numpy.typing import NDArray

from pyimos.core.arrays import BoolArray, Float64Array
from pyimos.plotting.style import BLUE, MUTED_COLOR, ORANGE, TEXT_COLOR, create_figure
from pyimos.vision.filtered_views import (
    MAX_DISPLAY_SIDE_PIXELS,
    downscale_image,
    to_grayscale_levels,
)
from pyimos.vision.gaze_moves import compute_move_vectors

PATH_MARGIN_PIXELS = 40


def draw_filtered_image(axes: Axes, filtered: NDArray[Any], left: int = 0, bottom: int = 0) -> None:
    """Draw `filtered`, whose row 0 is the top, from (`left`, `bottom`) in gaze coordinates."""
    height, width = filtered.shape
    extent = (left - 0.5, left + width - 0.5, bottom - 0.5, bottom + height - 0.5)
    axes.imshow(
        to_grayscale_levels(downscale_image(filtered)), cmap="gray", vmin=0, vmax=255, extent=extent
    )
    axes.set_axis_off()


def draw_path(axes: Axes, path: pd.DataFrame, filtered: NDArray[Any], title: str) -> None:
    """Draw `path` from red to yellow. A large image is cropped to the visited region."""
    points = path[["x", "y"]].to_numpy()
    if max(filtered.shape) > MAX_DISPLAY_SIDE_PIXELS:
        left, bottom = (points.min(axis=0) - PATH_MARGIN_PIXELS).clip(min=0).astype(int)
        right, top = (points.max(axis=0) + PATH_MARGIN_PIXELS).astype(int)
        draw_filtered_image(axes, filtered[::-1][bottom:top, left:right][::-1], left, bottom)
    else:
        draw_filtered_image(axes, filtered)
    segments = np.stack([points[:-1], points[1:]], axis=1)
    lengths = np.hypot(*np.diff(points, axis=0).T)
    # A long segment is a wraparound or a retreat from a travel limit, not an action.
    is_action = lengths <= 2 * np.median(lengths) if len(lengths) else np.zeros(0, bool)
    lines = LineCollection(list(segments[is_action]), cmap="autumn", linewidths=1.0)
    lines.set_array(np.flatnonzero(is_action))
    axes.add_collection(lines, autolim=False)
    axes.set_title(title)


def draw_table(axes: Axes, table: Float64Array, title: str) -> None:
    """Draw `table` as the paper does: a row per state, a column per move, and black for 0."""
    row_count, column_count = table.shape
    axes.imshow(table, cmap="gray", vmin=0, vmax=max(table.max(), 2 / column_count))
    row_stride = -(-row_count // 4)
    for axis, ticks in (
        (axes.yaxis, range(0, row_count, row_stride)),
        (axes.xaxis, range(0, column_count, 2 * row_stride)),
    ):
        axis.set_ticks(ticks, [f"{tick * 180 / row_count:.0f}°" for tick in ticks])
    axes.tick_params(labelsize=8)
    axes.set(title=title, xlabel="move", ylabel="edge")


def draw_curve(axes: Axes, steps: Any, values: Any, title: str, **style: Any) -> None:
    axes.plot(steps, values, **style)
    axes.set(title=title, xlabel="step")
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.grid(True)


def draw_rewards(axes: Axes, rewards: Float64Array, title: str) -> None:
    axes.hist(rewards.clip(-1, 1), bins=40, range=(-1, 1), color=BLUE)
    axes.set(title=f"{title}: mean {rewards.mean():z.2f}", xlabel="reward", ylabel="steps")


def create_arrows_figure(
    filters: Float64Array, table: Float64Array, titles: Sequence[str], doubtful: BoolArray
) -> Figure:
    """Draw each filter (y upward) next to its table row as arrows, orange if `doubtful`."""
    column_count = min(4, len(table))
    row_count = -(-len(table) // column_count)
    figure = create_figure(2.6 * column_count, 1.4 * row_count)
    directions = compute_move_vectors(table.shape[1], 1)
    for index, (kernel, row) in enumerate(zip(filters, table, strict=True)):
        axes = figure.add_subplot(row_count, column_count, index + 1)
        limit = np.abs(kernel).max()
        extent = (-2.9, -1.2, -0.85, 0.85)
        axes.imshow(kernel, cmap="gray", origin="lower", vmin=-limit, vmax=limit, extent=extent)
        dx, dy = (directions * (row / row.max())[:, None]).T
        color = ORANGE if doubtful[index] else BLUE
        axes.quiver(
            *np.zeros((2, len(row))),
            dx,
            dy,
            color=[color if weight > row.max() / 2 else MUTED_COLOR for weight in row],
            angles="xy",
            scale_units="xy",
            scale=1,
            width=0.012,
            minlength=0,
        )
        axes.set(xlim=(-2.95, 1.8), ylim=(-1.05, 1.05))
        suffix = ", little evidence" if doubtful[index] else ""
        axes.set_title(titles[index] + suffix, color=TEXT_COLOR)
        axes.set_axis_off()
    return figure


def create_panels(
    column_count: int, width: float = 10.4, height: float = 2.8, row_count: int = 1
) -> tuple[Figure, Any]:
    """Return a figure with `rows` rows of `count` panels, and its axes: 1-D if `rows` is 1."""
    figure = create_figure(width, height * row_count)
    axes = figure.subplots(row_count, column_count, squeeze=False)
    return figure, axes[0] if row_count == 1 else axes
