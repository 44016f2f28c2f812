"""Live display of a camera run: a progress bar, and a window with the filtered view."""

import sys
import time
from typing import Any, Self

import click
from tqdm import tqdm

from pyimos.plotting.style import use_plot_style
from pyimos.senses.eye import Eye
from pyimos.vision.camera_gaze import CameraGaze
from pyimos.vision.filtered_views import render_eye_view
from pyimos.vision.plots import draw_table
from pyimos.vision.run_directory import VIEW_FILE_NAME
from pyimos.vision.scores import find_correct_rows

REFRESH_INTERVAL_SECONDS = 0.3


def format_calibration(eye: Eye) -> str:
    lines = (f"  {name.replace('_', ' '):18} {value}" for name, value in eye.facts.items())
    return "\n".join([eye.name, *lines])


class GazeDisplay:
    """Provides the `progress` callback of `gaze_camera`. `show_window=None` means in a terminal."""

    def __init__(self, total_steps: int, *, show_window: bool | None) -> None:
        self.run: CameraGaze | None = None  # known after the first step
        self._total_steps = total_steps
        self._show_window = sys.stderr.isatty() if show_window is None else show_window
        self._progress_bar: Any = None
        self._figure: Any = None
        self._last_refresh_time = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._progress_bar is not None:
            self._progress_bar.close()

    def update(self, run: CameraGaze) -> None:
        if self._progress_bar is None:
            self._open_display(run)
        self._progress_bar.update(run.steps - self._progress_bar.n)
        if time.monotonic() - self._last_refresh_time > REFRESH_INTERVAL_SECONDS:
            correct_row_count = find_correct_rows(run.learner.table).sum()
            status = f"{correct_row_count} of {run.learner.sensors} rows correct"
            self._progress_bar.set_postfix_str(status, refresh=False)
            if self._figure is not None:
                self._redraw_window(run, status)
            self._last_refresh_time = time.monotonic()

    def _open_display(self, run: CameraGaze) -> None:
        self.run = run
        click.echo(format_calibration(run.eye), err=True)
        view_path = run.output_directory / VIEW_FILE_NAME
        click.echo(f"The filtered view is saved in {view_path}.", err=True)
        self._progress_bar = tqdm(
            total=self._total_steps, initial=run.steps, unit=" steps", leave=False, disable=None
        )
        if self._show_window:
            import matplotlib.pyplot as plt

            figure = plt.figure("pyimos gaze", (10, 4), layout="constrained")
            if figure.canvas.required_interactive_framework:  # None for a headless backend
                figure.subplots(1, 2)
                figure.show()
                self._figure = figure

    @use_plot_style()
    def _redraw_window(self, run: CameraGaze, status: str) -> None:
        import matplotlib.pyplot as plt

        if not plt.fignum_exists(self._figure.number):  # the user has closed the window
            self._figure = None
            return
        view_axes, table_axes = self._figure.axes
        view = render_eye_view(run.eye, run.filters)
        if view_axes.images:
            view_axes.images[0].set_data(view)
        else:
            view_axes.imshow(view)
            view_axes.set_axis_off()
        view_axes.set_title(f"Step {run.steps:,}")
        table_axes.clear()
        draw_table(table_axes, run.learner.table, status)
        self._figure.canvas.draw_idle()
        self._figure.canvas.flush_events()
