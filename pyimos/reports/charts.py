"""Line charts as plain SVG, which fits any page width and needs no Matplotlib."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from pyimos.core.arrays import Float64Array
from pyimos.plotting.style import COLORS
from pyimos.reports.page import format_number

MAX_CHART_LINES = len(COLORS)
MAX_MARKERS = 20
MAX_CATEGORY_TICKS = 6
# Samples of viridis without its lightest end, for lines whose values have an order.
SEQUENTIAL_COLORS = np.array(
    [(68, 1, 84), (62, 74, 137), (38, 130, 142), (53, 183, 121), (200, 200, 30)]
)


class ChartLine(NamedTuple):
    name: str
    color: str
    mean_points: str  # an SVG point list, in percent of the plot area
    band_points: str
    dots: list[str]  # one point each


class Chart(NamedTuple):
    """The data for the macro `draw` in chart.html. Positions are in percent of the plot area."""

    title: str
    lines: list[ChartLine]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    marker_positions: list[float]
    x_max: float  # in data units
    x_title: str
    category_width: float | None  # the room for each label, if the x axis has categories


def build_chart(
    title: str,
    bands: Mapping[str, pd.DataFrame],
    *,
    x_markers: Iterable[int] = (),
    is_fraction: bool = False,
    from_zero: bool = True,
    has_points: bool = False,
    colors: Sequence[str] | None = None,
    x_title: str = "",
    x_categories: Sequence[str] | None = None,
    y_values: Sequence[float] = (),
) -> Chart | None:
    """Chart `bands`, which come from `compute_quantile_band`. Return None if all are empty.

    `x_markers` get vertical lines. `is_fraction` fixes the y axis at 0% to 100%, and `from_zero`
    extends the x axis to include 0. With `x_categories`, x values are indices into them. The y
    axis also covers `y_values`, so that several charts can have one scale.
    """
    nonempty_bands = [band for band in bands.values() if len(band)]
    if not nonempty_bands:
        return None
    all_y_values = np.concatenate([y_values, *(band.to_numpy().ravel() for band in nonempty_bands)])
    y_min, y_max = (0.0, 1.0) if is_fraction else _compute_limits(all_y_values)
    y_interval = _choose_tick_interval(y_max - y_min)
    y_min = math.floor(y_min / y_interval) * y_interval
    y_max = math.ceil(y_max / y_interval) * y_interval
    x_values = np.concatenate([*(band.index for band in nonempty_bands), [0] * from_zero])
    x_min, x_max = (-0.5, len(x_categories) - 0.5) if x_categories else _compute_limits(x_values)

    def scale_x(x: float) -> float:
        return 100 * (x - x_min) / (x_max - x_min)

    def scale_y(y: float) -> float:
        return 100 * (y_max - y) / (y_max - y_min)

    def format_points(values: "pd.Series[float]") -> str:
        points = zip(values.index, values, strict=True)
        return " ".join(f"{scale_x(x):.1f},{scale_y(y):.1f}" for x, y in points)

    lines = [
        ChartLine(
            name,
            color,
            # Repeat the first point, so that a line of one point renders as a dot.
            f"{format_points(band['mean'].head(1))} {format_points(band['mean'])}",
            f"{format_points(band['low'])} {format_points(band['high'].iloc[::-1])}",
            format_points(band["mean"]).split() if has_points else [],
        )
        for (name, band), color in zip(bands.items(), colors or COLORS, strict=False)
        if len(band)
    ]
    x_ticks = _compute_ticks(x_min, x_max, _choose_tick_interval(x_max - x_min))
    if x_categories:
        stride = math.ceil(len(x_categories) / MAX_CATEGORY_TICKS)
        x_ticks = [(float(index), label) for index, label in enumerate(x_categories)][::stride]
    y_ticks = _compute_ticks(y_min, y_max, y_interval)
    return Chart(
        title,
        lines,
        x_ticks=[(scale_x(x), label) for x, label in x_ticks],
        y_ticks=[(scale_y(y), f"{y:.0%}" if is_fraction else label) for y, label in y_ticks],
        marker_positions=[scale_x(x) for x in x_markers][:MAX_MARKERS],
        x_max=x_max,
        x_title=x_title,
        category_width=100 / len(x_ticks) if x_categories else None,
    )


def choose_line_colors(line_count: int, *, is_ordered: bool) -> Sequence[str]:
    """Return distinct hues, or a gradient for many lines or for several that have an order."""
    if line_count <= (3 if is_ordered else len(COLORS)):
        return COLORS
    positions = np.linspace(0, len(SEQUENTIAL_COLORS) - 1, line_count)
    channels = [np.interp(positions, range(len(values)), values) for values in SEQUENTIAL_COLORS.T]
    return [f"#{bytes(map(round, color)).hex()}" for color in zip(*channels, strict=True)]


def _compute_limits(values: Float64Array) -> tuple[float, float]:
    """Return the range of `values`, padded if they are all equal."""
    low, high = float(values.min()), float(values.max())
    padding = max(1, abs(high) / 10) if high - low <= 1e-9 * abs(high) + 1e-300 else 0
    return low - padding, high + padding


def _compute_ticks(low: float, high: float, interval: float) -> list[tuple[float, str]]:
    multiples = range(math.ceil(low / interval - 1e-6), math.floor(high / interval + 1e-6) + 1)
    values = (multiple * interval for multiple in multiples)
    return [(value, _format_tick(value, interval)) for value in values]


def _choose_tick_interval(span: float) -> float:
    """Return the least of 1, 2 or 5 times a power of ten that fits at most five times in `span`."""
    power = 10.0 ** math.floor(math.log10(span / 5))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor * 5 >= span)


def _format_tick(value: float, interval: float) -> str:
    if value and not 1e-4 <= interval < 1e9:
        return f"{value:.3g}"
    if value and interval >= 10_000:
        divisor, suffix = (1e6, "M") if abs(value) >= 1e6 else (1e3, "k")
        return f"{value / divisor:g}{suffix}".replace("-", "−")
    decimal_places = min(4, max(0, -math.floor(math.log10(interval)))) if value else 0
    return format_number(float(value), decimal_places)
