"""Learning the meaning of edge filters by moving a camera."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pyimos.core.arrays import Float64Array
from pyimos.core.errors import InputError, make_unknown_name_error
from pyimos.core.files import PathLike
from pyimos.core.output_directory import OutputDirectory
from pyimos.core.signals import defer_interrupt
from pyimos.core.versioned_json import wrap_decode_errors
from pyimos.senses.eye import Eye, open_eye
from pyimos.vision.edge_filters import Filters, Retina
from pyimos.vision.filtered_views import render_eye_view
from pyimos.vision.gaze_loop import GazeBuffer
from pyimos.vision.gaze_moves import compute_move_vectors, resolve_step_length
from pyimos.vision.image_gaze import (
    LEARNER_OPTION_NAMES,
    build_gaze_settings,
    resolve_learner,
    validate_gaze_steps,
    validate_unchanged_options,
)
from pyimos.vision.invariance import Invariance
from pyimos.vision.result import GazeResult, LearnerHistory, compute_next_checkpoint
from pyimos.vision.run_directory import (
    GAZE_FILE_NAMES,
    is_file_of_gaze,
    load_gaze,
    save_gaze,
    save_gaze_report,
)

DEFAULT_CAMERA_STEPS = 2000
SAVE_INTERVAL_SECONDS = 3.0
_ROW_COLUMNS = ["x", "y", "state", "action", "reward"]
TraceRow = tuple[float, float, int, int, float]


def gaze_camera(
    source: PathLike | int,
    steps: int = DEFAULT_CAMERA_STEPS,
    *,
    mount: str | None = None,
    out: PathLike | None = None,
    resume: bool = False,
    overwrite: bool = False,
    travel: float | Sequence[float] | None = None,
    settle: float | None = None,
    channels: Sequence[int] | None = None,
    learner: Invariance | None = None,
    progress: "Callable[[CameraGaze], object] | None" = None,
    **options: Any,
) -> GazeResult:
    """Learn by moving a camera, saving periodically. The mount is parked however the run ends.

    Parameters
    ----------
    source : int or path-like
        Device number or path, video file, stream URL, or name of a registered eye.
    steps : int, default 2000
        Total number of steps. A resumed run takes only the remainder.
    mount : str, optional
        "digital" (the default), "uvc", "uvc-relative", "firmata:PORT", "maestro:PORT" or "rig".
    out : path-like, optional
        Output directory. The default is a new directory in runs/.
    resume : bool, default False
        Continue from the files in `out`.
    overwrite : bool, default False
        Replace an earlier run in `out`, once this run has succeeded.
    travel : float or (float, float), optional
        Maximum angle from the home position in degrees, for both axes or as (pan, tilt).
    settle : float, optional
        Seconds from a move to the first usable frame. By default, calibration measures it.
    channels : (int, int), optional
        Channels of the pan and tilt servos.
    learner : Invariance, optional
        Existing learner that continues learning or, if frozen, only selects the moves.
    progress : callable, optional
        Called with the `CameraGaze` after each step.
    **options
        `orientations`, `rule`, `seed`, `geometry`, `rate`, `momentum`, `step_length`,
        `filter_size` and `dog_size`, as in `pyimos.gaze`.

    Returns
    -------
    GazeResult
        The learned `table` and the `trace`, with positions in pixels from the home position.

    Raises
    ------
    InputError
        If an option is invalid, or the camera cannot be opened.
    PyimosError
        If the camera or the mount fails. The completed steps are saved first.
    """
    steps = validate_gaze_steps(steps)
    output_path = None if out is None else Path(out).expanduser()
    if resume and (output_path is None or learner is not None or overwrite):
        raise InputError(
            "--resume needs the run's directory in --out, and excludes --learner and --overwrite."
        )
    run = CameraGaze(learner, options, load_gaze(output_path) if resume and output_path else None)
    if run.steps >= steps:
        raise InputError(
            f"The run has taken {run.steps:,} steps, so --steps must be larger, not {steps:,}."
        )
    eye_options: dict[str, Any] = {"travel": travel, "settle": settle, "channels": channels}
    source = source if isinstance(source, int) else str(source)
    run.output = OutputDirectory(
        output_path,
        Path("runs", "gaze-camera"),
        GAZE_FILE_NAMES,
        overwrite=overwrite,
        resume=resume,
        inputs=[Path(str(source))],
        recognize_output=lambda path: resume and is_file_of_gaze(path, run.learner),
    )
    try:
        with run.output:
            try:
                with closing(
                    open_eye(source, window=run.filters.window, mount=mount, **eye_options)
                ) as eye:
                    run.run_steps(eye, steps, progress)
            finally:
                run.write_final_files()  # after the mount is parked
    except BaseException as error:
        if run.has_new_steps and run.output.has_files:
            error.add_note("To continue, pass that directory as --out, with --resume.")
        raise
    return run.build_result()


def iterate_eye_steps(
    eye: Eye, learner: Invariance, filters: Filters, move_vectors: Float64Array
) -> Iterator[TraceRow]:
    """Move `eye` by the actions of `learner` indefinitely, yielding a row per successful move."""
    action = learner.start(filters.compute_center_responses(eye.window))
    while True:
        values_before_move = (*eye.place, learner.active, action)
        move_succeeded = eye.move(*move_vectors[action])
        response = filters.compute_center_responses(eye.window)
        if move_succeeded:
            action = learner.step(response)
            yield (*values_before_move, learner.reward)
        else:
            action = learner.start(response)


def build_eye_trace(rows: Sequence[TraceRow]) -> pd.DataFrame:
    """Convert `rows` to a trace with the same columns and dtypes as that of `pyimos.gaze`."""
    buffer, columns = GazeBuffer(len(rows)), np.array(rows).T
    buffer.positions[:] = columns[:2]
    buffer.states[:], buffer.actions[:], buffer.rewards[:] = columns[2:]
    return pd.DataFrame(buffer.get_columns(), copy=False)


class CameraGaze:
    """A camera run in progress, which `pyimos.gaze_camera` passes to its `progress` callback.

    Attributes
    ----------
    learner : Invariance
        The learner that moves the camera.
    filters : Filters
        The filter parameters and kernels.
    eye : Eye
        The open camera.
    """

    output: OutputDirectory
    eye: Eye

    def __init__(
        self,
        learner: Invariance | None,
        options: dict[str, Any],
        saved_run: tuple[pd.DataFrame, LearnerHistory] | None,
    ) -> None:
        defaults = {"seed": 0, "step_length": None, "filter_size": 31, "dog_size": 15}
        option_names = [*defaults, *LEARNER_OPTION_NAMES, "orientations"]
        for name in options.keys() - option_names:
            raise make_unknown_name_error("camera option", name, option_names)
        self._rows: list[TraceRow] = []
        if saved_run:
            trace, self._history = saved_run
            if "camera" not in trace.attrs:
                raise InputError(
                    "Only a camera run can be resumed. Pass this run's learner with --learner."
                )
            with wrap_decode_errors("The run to resume"):
                saved_options = {name: trace.attrs[name] for name in option_names}
                self._rows = list(trace[_ROW_COLUMNS].itertuples(index=False, name=None))
            validate_unchanged_options(options, saved_options, "The run to resume")
            options, learner = saved_options, self._history[len(trace)].copy()
        learner_seed = None if saved_run else options.get("seed")
        options = defaults | {name: value for name, value in options.items() if value is not None}
        seed = options["seed"]
        learner_options = {name: options.get(name) for name in LEARNER_OPTION_NAMES}
        self.learner = resolve_learner(
            learner, options.get("orientations"), learner_seed, learner_options
        )
        if not saved_run:
            self._history = {0: self.learner.copy()}
        self.filters = Filters(self.learner.sensors, options["filter_size"], options["dog_size"])
        step_length = resolve_step_length(self.filters, options["step_length"])
        self._move_vectors = compute_move_vectors(self.learner.actions, step_length)
        self._settings = build_gaze_settings(
            "", self.learner, self.filters, seed, {"step_length": step_length}
        )
        self._initial_step_count = self.steps

    @property
    def output_directory(self) -> Path:
        """Directory in which the run is saved."""
        return self.output.path

    @property
    def steps(self) -> int:
        """Number of steps taken, including those before a resume."""
        return len(self._rows)

    @property
    def has_new_steps(self) -> bool:
        """Whether a step has been taken since the run was started or resumed."""
        return self.steps > self._initial_step_count

    def run_steps(
        self, eye: Eye, total_steps: int, progress: "Callable[[CameraGaze], object] | None"
    ) -> None:
        """Move `eye` until `steps` reaches `total_steps` or the user interrupts."""
        self.eye = eye
        self.output.reserve_directory()
        self._settings |= {"source": eye.name, "camera": eye.facts}
        self._first_frame = eye.frame
        checkpoint_step = compute_next_checkpoint(self.steps)
        next_save_time = time.monotonic() + SAVE_INTERVAL_SECONDS
        rows = iterate_eye_steps(eye, self.learner, self.filters, self._move_vectors)
        with defer_interrupt() as get_interrupt_count:
            while self.steps < total_steps and not get_interrupt_count():
                self._rows.append(next(rows))
                if self.steps == checkpoint_step:
                    self._history[checkpoint_step] = self.learner.copy()
                    checkpoint_step = compute_next_checkpoint(checkpoint_step)
                if (start_time := time.monotonic()) > next_save_time:
                    self._save_progress()
                    # A long trace is slow to write, so limit saving to a tenth of the run time.
                    save_seconds = time.monotonic() - start_time
                    next_save_time = start_time + max(SAVE_INTERVAL_SECONDS, 10 * save_seconds)
                if progress:
                    progress(self)

    def build_result(self) -> GazeResult:
        """Return the result so far, with the first frame as its retina."""
        retina = Retina(self._first_frame, **asdict(self.filters))
        return GazeResult(self.learner, self._build_trace(), self._build_history(), retina)

    def write_final_files(self) -> None:
        """Save the run and write its report, if it has new steps."""
        if self.has_new_steps:
            self._save_progress()
            save_gaze_report(self.output, self.build_result())

    def _build_history(self) -> LearnerHistory:
        return self._history | {self.steps: self.learner.copy()}

    def _build_trace(self) -> pd.DataFrame:
        trace = build_eye_trace(self._rows)
        trace.attrs = self._settings
        return trace

    def _save_progress(self) -> None:
        view = render_eye_view(self.eye, self.filters)
        save_gaze(self.output, self._build_trace(), self._build_history(), view)
