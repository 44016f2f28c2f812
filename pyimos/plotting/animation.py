"""Animating a life as a GIF."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.patches import Polygon
from PIL import Image

from pyimos.analysis.lives import EncodedLife, get_positions, select_life
from pyimos.core.errors import InputError, validate_number
from pyimos.core.files import PathLike, write_atomically
from pyimos.plotting.style import BLUE, SKY_BLUE, create_figure, use_plot_style
from pyimos.plotting.trace_plots import draw_glyph_band, draw_map, select_segment
from pyimos.worlds.drawing import AGENT_COLOR, TARGET_COLOR, compute_agent_polygon

DEFAULT_FRAME_COUNT, MAX_FRAME_COUNT = 120, 3000
VISIBLE_TRAIL_STEPS, VISIBLE_BAND_STEPS = 40, 24
DPI = 90


@use_plot_style()
def write_gif(
    trace: pd.DataFrame,
    path: PathLike,
    start: int | None = None,
    stop: int | None = None,
    *,
    life: Any = None,
    fps: float = 8,
) -> Path:
    """Write an animated GIF of the glyph band and, if the trace has positions, the map.

    Parameters
    ----------
    trace : pandas.DataFrame
        A trace of one or more lives.
    path : str or path-like
        The file to write.
    start, stop : int, optional
        The first and last step numbers, inclusive, spanning at most 3,000 steps. If one is
        omitted, the range has 120 steps. By default the last 120.
    life : hashable, optional
        A value of the column `life`. By default the first life.
    fps : float, default 8
        Frames per second, from 0.1 to 50. Each step is one frame.

    Returns
    -------
    pathlib.Path
        The path of the file.
    """
    duration_ms = 1000 / validate_number("fps", fps, 0.1, 50)
    encoded_life = select_life(trace, life)
    segment = select_segment(encoded_life, start, stop, DEFAULT_FRAME_COUNT)
    if len(segment) > MAX_FRAME_COUNT:
        raise InputError(
            f"start and stop must span at most {MAX_FRAME_COUNT:,} steps, not {len(segment):,}."
        )
    path = Path(path).expanduser()
    frames = _render_frames(trace, encoded_life, segment)
    with write_atomically(path) as temporary_path:
        next(frames).save(
            temporary_path, "GIF", save_all=True, append_images=frames, duration=duration_ms, loop=0
        )
    return path


def _render_frames(
    trace: pd.DataFrame, life: EncodedLife, segment: EncodedLife
) -> Iterator[Image.Image]:
    x, y, heading, target_x, target_y = get_positions(trace, segment).T
    has_positions = not np.isnan(x + y).all()
    figure = create_figure(4.4, 4.6 if has_positions else 1.3)
    figure.set_layout_engine("none")
    canvas: Any = FigureCanvasAgg(figure)
    figure.set_dpi(DPI)
    band_ax = figure.add_axes((0.02, 0.01, 0.96, 0.2 if has_positions else 0.75))
    draw_glyph_band(band_ax, trace, life, segment)
    band_ax.set_axis_off()
    cursor = band_ax.axvline(0, color=SKY_BLUE, linewidth=12, alpha=0.3, zorder=0)
    title = figure.text(0.03, 0.98, "", va="top", family="monospace")
    map_ax = figure.add_axes((0.08, 0.26, 0.84, 0.66), visible=has_positions)
    for phase in segment.find_phase_slices():
        map_ax.clear()
        if has_positions:
            draw_map(map_ax, segment.get_map_rows(segment.phases[phase.start]), x, y)
        (trail,) = map_ax.plot([], [], color=BLUE, alpha=0.6, linewidth=2.5)
        (target,) = map_ax.plot([], [], "o", color=TARGET_COLOR, markersize=10)
        agent = Polygon(np.zeros((4, 2)), color=AGENT_COLOR, zorder=4)
        map_ax.add_artist(agent)
        for index in range(phase.start, phase.stop):
            step = segment.steps[index]
            trail_slice = slice(max(phase.start, index - VISIBLE_TRAIL_STEPS), index + 1)
            trail.set_data(x[trail_slice], y[trail_slice])
            target.set_data([target_x[index]], [target_y[index]])
            agent.set_xy(compute_agent_polygon(x[index], y[index], heading[index]))
            cursor.set_xdata([step, step])
            band_ax.set_xlim(step - VISIBLE_BAND_STEPS + 3, step + 3)
            title.set_text(f"Step {step:,}   {life.encoder.get_label(segment.interactions[index])}")
            pixels, size = canvas.print_to_buffer()
            image = Image.frombytes("RGBA", size, pixels).convert("RGB")
            yield image.quantize(128, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)
