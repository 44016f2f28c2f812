"""Plots of traces: learning curves, the glyph band and the trail on the map."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import LinearSegmentedColormap, ListedColormap
from matplotlib.patches import Polygon
from matplotlib.ticker import MaxNLocator, PercentFormatter

from pyimos.analysis.conditions import group_by_condition
from pyimos.analysis.curves import (
    FRACTION_MEASURES,
    MEASURE_LABELS,
    compute_curves,
    compute_quantile_band,
)
from pyimos.analysis.decisions import extract_decisions
from pyimos.analysis.lives import EncodedLife, get_positions, select_life, split_lives
from pyimos.core.arrays import Float64Array
from pyimos.core.errors import InputError, make_unknown_name_error
from pyimos.plotting.glyphs import FAILURE_COLOR, GlyphSet
from pyimos.plotting.style import (
    BLUE,
    COLORS,
    GREEN,
    GRID_COLOR,
    MUTED_COLOR,
    RED,
    TEXT_COLOR,
    ensure_axes,
    use_plot_style,
)
from pyimos.worlds.drawing import (
    AGENT_COLOR,
    FLOOR_AND_WALL_COLORS,
    TARGET_COLOR,
    compute_agent_polygon,
)
from pyimos.worlds.grid import WALL

DEFAULT_GLYPH_STEPS, DEFAULT_TRAIL_STEPS = 60, 200
MAX_GLYPH_STEPS = 5000
MAX_LEGEND_ENTRIES = 12
TRAIL_COLORMAP = LinearSegmentedColormap.from_list("trail", ["#c4dff0", BLUE])
LINE_STYLES = ("-", "--", ":", "-.")


@use_plot_style()
def plot_curve(
    trace: pd.DataFrame,
    measure: str = "satisfaction",
    *,
    by: str | None = None,
    window: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot a learning curve: the mean over lives, in a band from the 10th to the 90th percentile.

    Parameters
    ----------
    trace : pandas.DataFrame
        A trace of one or more lives.
    measure : {"satisfaction", "accuracy", "coverage", "schemas"}, default "satisfaction"
        The column of `learning_curves` to plot.
    by : str, optional
        A column of `trace`, each value of which gets a curve. By default there is a curve for
        each combination of settings that the trace records.
    window : int, optional
        The number of steps per point, as for `learning_curves`.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes of the plot.

    Raises
    ------
    InputError
        If the trace's learner does not report `measure`.
    """
    if measure not in MEASURE_LABELS:
        raise make_unknown_name_error("measure", measure, MEASURE_LABELS)
    lives = split_lives(trace)
    curves = compute_curves(trace, lives, window)
    if curves[measure].isna().all():
        raise InputError(
            f"The trace has no values for measure {measure!r}: its learner does not report it."
        )
    groups = group_by_condition(lives) if by is None else _group_by_column(trace, lives, by)
    ax = ensure_axes(ax, 6.4, 3.6)
    lines = {}
    for name, group in groups.items():
        group_curves = curves[curves["life"].isin([life.life_id for life in group])]
        if (band := compute_quantile_band(group_curves["step"], group_curves[measure])).empty:
            continue
        style_index, color_index = divmod(len(ax.lines), len(COLORS))
        color, line_style = COLORS[color_index], LINE_STYLES[style_index % len(LINE_STYLES)]
        (lines[name],) = ax.plot(
            band.index, band["mean"], label=name, color=color, linestyle=line_style
        )
        if len(group) > 1:
            ax.fill_between(band.index, band["low"], band["high"], color=color, alpha=0.18, lw=0)
    if 1 < len(lines) <= MAX_LEGEND_ENTRIES:
        ax.legend(list(lines.values()), list(lines), title=by)
    if measure in FRACTION_MEASURES:
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.set(xlabel="Step", ylabel=MEASURE_LABELS[measure])
    ax.grid(axis="y", color=GRID_COLOR)
    return ax


def _group_by_column(
    trace: pd.DataFrame, lives: list[EncodedLife], column: str
) -> dict[str, list[EncodedLife]]:
    if column not in trace:
        raise make_unknown_name_error("column", column, map(str, trace.columns))
    first_values = trace[column].iloc[[life.row_indices[0] for life in lives]]
    groups: dict[str, list[EncodedLife]] = {}
    for life, value in zip(lives, first_values, strict=True):
        groups.setdefault(str(value), []).append(life)
    return groups


def select_segment(
    life: EncodedLife, start: int | None, stop: int | None, default_length: int
) -> EncodedLife:
    """Return steps `start` to `stop`, limited to `default_length` steps if either is None."""
    segment = life.select_steps(start, stop)
    if start is None:
        return segment[-default_length:]
    return segment[:default_length] if stop is None else segment


@use_plot_style()
def plot_glyphs(
    trace: pd.DataFrame,
    start: int | None = None,
    stop: int | None = None,
    *,
    life: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the glyph band: one glyph for each step's interaction.

    A bracket above the glyphs spans each composite, in red if it failed. Bars below them show
    the proclivities.

    Parameters
    ----------
    trace : pandas.DataFrame
        A trace of one or more lives.
    start, stop : int, optional
        The first and last step numbers, inclusive, spanning at most 5,000 steps. If one is
        omitted, the range has 60 steps. By default the last 60.
    life : hashable, optional
        A value of the column `life`. By default the first life.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes of the plot.
    """
    encoded_life = select_life(trace, life)
    segment = select_segment(encoded_life, start, stop, DEFAULT_GLYPH_STEPS)
    if len(segment) > MAX_GLYPH_STEPS:
        raise InputError(
            f"start and stop must span at most {MAX_GLYPH_STEPS:,} steps, not {len(segment):,}."
        )
    ax = ensure_axes(ax, min(16, max(4, 0.18 * len(segment))), 1.5)
    draw_glyph_band(ax, trace, encoded_life, segment)
    return ax


def draw_glyph_band(ax: Axes, trace: pd.DataFrame, life: EncodedLife, segment: EncodedLife) -> None:
    """Draw the glyphs, composite brackets and proclivity bars of `segment`, a part of `life`."""
    glyph_set = GlyphSet(life.encoder)
    polygons = [
        (np.add(polygon.vertices, (step, 0)), polygon.fill_color)
        for step, code in zip(segment.steps, segment.interactions, strict=True)
        for polygon in glyph_set.make_glyph(*life.encoder.interactions[code])
    ]
    vertices, fill_colors = zip(*polygons, strict=True)
    ax.add_collection(
        PolyCollection(vertices, facecolors=fill_colors, edgecolors=TEXT_COLOR, linewidths=0.6)
    )

    decisions = extract_decisions(trace, life, segment)
    composites = [decision for decision in decisions if len(decision.intention) > 1]
    spans = [(decision.first_step - 0.38, decision.last_step + 0.38) for decision in composites]
    brackets = [[(left, 1.05), (left, 1.35), (right, 1.35), (right, 1.05)] for left, right in spans]
    colors = [FAILURE_COLOR if decision.has_failed else MUTED_COLOR for decision in composites]
    ax.add_collection(LineCollection(brackets, colors=colors, linewidths=1))

    heights = segment.proclivities / (np.abs(segment.proclivities).max() or 1)
    bars = [
        [(step - 0.3, -2), (step + 0.3, -2), (step + 0.3, top), (step - 0.3, top)]
        for step, top in zip(segment.steps, heights - 2, strict=True)
    ]
    ax.add_collection(PolyCollection(bars, facecolors=list(np.where(heights > 0, GREEN, RED))))
    ax.axhline(-2, color=GRID_COLOR, linewidth=0.8, zorder=0)
    ax.set(xlim=(segment.steps[0] - 0.6, segment.steps[-1] + 0.6), ylim=(-3.2, 1.6), yticks=[])
    ax.set(xlabel="Step", aspect="equal" if len(segment) <= 2 * DEFAULT_GLYPH_STEPS else "auto")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.ticklabel_format(axis="x", style="plain", useOffset=False)
    ax.spines[["left", "top", "right"]].set_visible(False)


@use_plot_style()
def plot_trail(
    trace: pd.DataFrame,
    start: int | None = None,
    stop: int | None = None,
    *,
    life: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot a life's trajectory on its map.

    The trail darkens with time, and targets are orange. Only the last phase of the range is drawn.

    Parameters
    ----------
    trace : pandas.DataFrame
        A trace of one or more lives, with the columns `x` and `y`.
    start, stop : int, optional
        The first and last step numbers, inclusive. If one is omitted, the range has 200 steps.
        By default the last 200.
    life : hashable, optional
        A value of the column `life`. By default the first life.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes of the plot.

    Raises
    ------
    InputError
        If the trace has no positions.
    """
    segment = select_segment(select_life(trace, life), start, stop, DEFAULT_TRAIL_STEPS)
    segment = segment[segment.find_phase_slices()[-1]]
    x, y, heading, target_x, target_y = get_positions(trace, segment).T
    if np.isnan(x + y).all():
        raise InputError("The trace has no positions: a trail needs the columns x and y.")
    ax = ensure_axes(ax, 4.5, 4)
    draw_map(ax, segment.get_map_rows(segment.phases[0]), x, y)
    points = np.c_[x, y]
    line_segments = list(np.stack([points[:-1], points[1:]], 1))
    trail = LineCollection(line_segments, cmap=TRAIL_COLORMAP, linewidths=2.5)
    trail.set(array=np.arange(len(points) - 1), capstyle="round")
    ax.add_collection(trail)
    targets = pd.DataFrame({"x": target_x, "y": target_y}).dropna().drop_duplicates()
    ax.scatter(targets["x"], targets["y"], s=50, color=TARGET_COLOR, zorder=3)
    ax.add_patch(
        Polygon(compute_agent_polygon(x[-1], y[-1], heading[-1]), color=AGENT_COLOR, zorder=4)
    )
    ax.set_title(f"Steps {segment.steps[0]:,} to {segment.steps[-1]:,}")
    return ax


def draw_map(ax: Axes, map_rows: list[str] | None, x: Float64Array, y: Float64Array) -> None:
    """Draw the walls of `map_rows` or, without a map, fit the axis limits to `x` and `y`."""
    if map_rows:
        is_wall = np.array([list(row) for row in map_rows]) == WALL
        ax.imshow(
            is_wall[::-1], ListedColormap(FLOOR_AND_WALL_COLORS), vmin=0, vmax=1, origin="lower"
        )
        ax.set_axis_off()
    else:
        ax.set(xlim=(np.nanmin(x) - 1, np.nanmax(x) + 1), ylim=(np.nanmin(y) - 1, np.nanmax(y) + 1))
        ax.set_aspect("equal")
