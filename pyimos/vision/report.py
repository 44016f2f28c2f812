"""The HTML report of a gaze, and its figures."""

from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from pyimos.core.arrays import Float64Array
from pyimos.core.files import PathLike
from pyimos.plotting.style import use_plot_style
from pyimos.reports.page import render_figure, render_table, write_page
from pyimos.vision import plots
from pyimos.vision.edge_filters import Retina
from pyimos.vision.invariance import Invariance
from pyimos.vision.scores import build_ideal_table, compute_rms_error, summarize_rows

STAGE_LABELS = {"Before": True, "After": False}  # panel title: value of the argument `before`
MAX_CURVE_POINTS = 2000


class GazeReportData(Protocol):
    """The members of `GazeResult` that the report reads. That class imports this module."""

    trace: pd.DataFrame
    retina: Retina

    @property
    def history(self) -> Mapping[int, Invariance]: ...

    @property
    def final(self) -> Invariance: ...

    @property
    def rows(self) -> pd.DataFrame: ...

    def path(self, *, before: bool) -> pd.DataFrame: ...

    def rewards(self, *, before: bool) -> Float64Array: ...

    def curve(self) -> pd.DataFrame: ...

    def running_reward(self) -> "pd.Series[float]": ...


@use_plot_style()
def write_report(result: GazeReportData, path: PathLike) -> Path:
    trace, learner, retina = result.trace, result.final, result.retina
    settings, rows = trace.attrs, result.rows
    titles = [f"Edge at {angle:.4g}°" for angle in rows["edge"]]
    arrows_figure = plots.create_arrows_figure(
        retina.filters.gabors, learner.table, titles, rows["doubtful"].to_numpy()
    )
    image_figure, (axes,) = plots.create_panels(1, 6.4, _compute_panel_height(retina, 6.4))
    plots.draw_filtered_image(axes, retina.filtered)
    scalar_settings = {
        name: value for name, value in settings.items() if name not in ("skipped", "camera")
    }
    return write_page(
        path,
        "gaze.html",
        title=f"Gaze on {settings['source']}",
        settings=settings,
        displayed_settings=scalar_settings | settings.get("camera", {}),
        skipped_files=settings.get("skipped"),
        step_count=len(trace),
        summary=summarize_rows(rows),
        rows=rows,
        rms_error=compute_rms_error(learner.table),
        explores=learner.explores,
        image_names=trace["picture"].cat.categories if "picture" in trace else [],
        row_table=render_table(_format_rows(rows), decimal_places=1),
        arrows_figure=render_figure(arrows_figure, "Each filter and the moves that keep it active"),
        tables_figure=render_figure(
            create_tables_figure(result), "The table before and after learning, and the ideal table"
        ),
        curves_figure=render_figure(
            create_curves_figure(result), "RMS error, correct rows and reward by step"
        ),
        rewards_figure=render_figure(
            create_rewards_figure(result), "Histograms of reward before and after learning"
        ),
        paths_figure=render_figure(
            create_paths_figure(result), "The gaze path before and after learning", format="jpeg"
        ),
        image_figure=render_figure(image_figure, "The filtered image", format="jpeg"),
    )


def create_tables_figure(result: GazeReportData) -> Figure:
    """Plot the initial, final and ideal tables."""
    figure, panels = plots.create_panels(3, height=2.3)
    tables = {
        "Before": result.history[0].table,
        "After": result.final.table,
        "Ideal": build_ideal_table(result.final.sensors),
    }
    for axes, (title, table) in zip(panels, tables.items(), strict=True):
        plots.draw_table(axes, table, title)
    return figure


def create_curves_figure(result: GazeReportData) -> Figure:
    """Plot the RMS error, the number of correct rows and the reward by step."""
    figure, (error_axes, rows_axes, reward_axes) = plots.create_panels(3)
    curve = result.curve()
    plots.draw_curve(error_axes, curve["step"], curve["rms_error"], "RMS error of the table")
    error_axes.set_ylim(bottom=0)
    plots.draw_curve(
        rows_axes, curve["step"], curve["rows_right"], "Correct rows", drawstyle="steps-post"
    )
    rows_axes.set_ylim(0, result.final.sensors * 1.05)
    rows_axes.yaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 4, 10]))
    if result.final.explores:
        plots.draw_curve(reward_axes, curve["step"], curve["reward"], "Reward of a frozen copy")
    else:
        steps, rewards = downsample_running_reward(result)
        plots.draw_curve(reward_axes, steps, rewards, "Running average of reward")
    return figure


def downsample_running_reward(
    result: GazeReportData,
) -> tuple["pd.Series[int]", "pd.Series[float]"]:
    """Return up to MAX_CURVE_POINTS steps, and the running average of the reward at each."""
    stride = -(-len(result.trace) // MAX_CURVE_POINTS)
    indices = slice(stride - 1, None, stride)
    return result.trace["step"].iloc[indices], result.running_reward().iloc[indices]


def create_rewards_figure(result: GazeReportData) -> Figure:
    """Plot histograms of the reward before and after learning."""
    figure, panels = plots.create_panels(2)
    panels[1].sharey(panels[0])
    for axes, (title, before) in zip(panels, STAGE_LABELS.items(), strict=True):
        plots.draw_rewards(axes, result.rewards(before=before), title)
    return figure


def create_paths_figure(result: GazeReportData) -> Figure:
    """Plot the path of a frozen copy of the learner before and after learning."""
    figure, panels = plots.create_panels(2, height=_compute_panel_height(result.retina, 5.2) + 0.3)
    for axes, (title, before) in zip(panels, STAGE_LABELS.items(), strict=True):
        plots.draw_path(axes, result.path(before=before), result.retina.filtered, title)
    return figure


def _compute_panel_height(retina: Retina, width: float) -> float:
    return width * min(max(retina.height / retina.width, 0.3), 1.0)


def _format_rows(rows: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Edge (°)": rows["edge"],
            "Best move (°)": rows["best_move"],
            "Angular error (°)": rows["error"],
            "Steps as the most active": rows["visits"],
            "Evidence": np.where(rows["doubtful"], "too little", "enough"),
        }
    )
