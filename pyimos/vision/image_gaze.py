"""Learning the meaning of edge filters by moving a gaze over images."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pyimos.core.errors import InputError, format_value, validate_integer
from pyimos.core.input_directory import escape_surrogates, warn_skipped_file
from pyimos.core.random_streams import validate_seed
from pyimos.core.signals import defer_interrupt
from pyimos.learners.seeding import reseed_learner
from pyimos.version import __version__
from pyimos.vision.edge_filters import Filters, Retina
from pyimos.vision.gaze_loop import MAX_STEPS, GazeBuffer, GazeSimulator
from pyimos.vision.gaze_moves import resolve_step_length
from pyimos.vision.images import ImageSource, find_image_files, is_path
from pyimos.vision.invariance import Invariance
from pyimos.vision.result import GazeResult, compute_next_checkpoint
from pyimos.vision.scenes import LINE_ORIENTATIONS, generate_line_image
from pyimos.vision.scores import is_along_edge

LEARNER_OPTION_NAMES = ("rule", "geometry", "rate", "momentum")
CHANNEL_STEPS = 5000
PAPER_STEPS = 200_000
MIN_DEFAULT_STEPS_PER_IMAGE = 100
# A random walk stays within a few hundred pixels of its start, which in a phone photo may be a
# single wall. On an image with a longer side than this, each episode starts at a new position.
LARGE_IMAGE_SIDE_PIXELS = 1500
LARGE_IMAGE_EPISODE_STEPS = 50


def gaze(
    image: ImageSource | Retina | None = None,
    steps: int | None = None,
    *,
    orientations: int | None = None,
    rule: str | None = None,
    seed: int | None = None,
    geometry: bool | None = None,
    rate: float | None = None,
    momentum: float | None = None,
    step_length: float | None = None,
    filter_size: int = 31,
    dog_size: int = 15,
    noise: float = 0.0,
    motor_error: float = 0.0,
    learner: Invariance | None = None,
    watch: bool = False,
    progress: Callable[[int], object] | None = None,
) -> GazeResult:
    """Move a gaze over an image, and learn which moves keep each edge filter active.

    If Ctrl-C or an error ends the gaze early, the exception's attribute `result` holds the steps
    so far.

    Parameters
    ----------
    image : path-like, array_like or Retina, optional
        Image file, array, or directory whose images share the steps and one learner. A `Retina`
        avoids filtering the image again for each run. The default is the paper's line image.
    steps : int, optional
        Number of steps. The default is 5,000 for the rule "channel" and the paper's 200,000 for
        the others; for a directory, it is at least 100 per image.
    orientations : int, optional
        Number of Gabor filters. The default is 8, or 4 for the paper's line image.
    rule : {"channel", "paper", "paper-soft", "delta"}, optional
        Learning rule; see `Invariance`. The default is "channel".
    seed : int, optional
        Random seed; 0 if omitted. The same seed gives the same trace. `learner` is reseeded with
        it, unless it is omitted or is the learner's.
    geometry : bool, optional
        Let "channel" use the directions of the moves; see `Invariance`. Off by default.
    rate : float, optional
        Learning rate; see `Invariance`.
    momentum : float, optional
        Probability of repeating the last move; see `Invariance`.
    step_length : float, optional
        Length of a move in pixels. The default is 7/31 of `filter_size`.
    filter_size : int, default 31
        Width of a Gabor filter in pixels.
    dog_size : int, default 15
        Width of the difference of Gaussians in pixels.
    noise : float, default 0.0
        Standard deviation of independent noise on each pixel at each step, where white is 1.
    motor_error : float, default 0.0
        Maximum error of a move on each axis, in pixels.
    learner : Invariance, optional
        Existing learner that continues learning or, if frozen, only selects the moves.
    watch : bool, default False
        Evaluate the table after every step, in the trace column `rows_right`.
    progress : callable, optional
        Called with the number of steps taken since the previous call.

    Returns
    -------
    GazeResult
        The learned `table` and the `trace`.

    Raises
    ------
    InputError
        If no image is usable, or an option is invalid or conflicts with `learner`.
    """
    if image is None and orientations is None and learner is None:
        orientations = LINE_ORIENTATIONS
    learner_options = {"rule": rule, "geometry": geometry, "rate": rate, "momentum": momentum}
    learner = resolve_learner(learner, orientations, seed, learner_options)
    seed = 0 if seed is None else seed
    images = _ImageSequence(image)
    if steps is None:
        default_steps = CHANNEL_STEPS if learner.rule == "channel" else PAPER_STEPS
        steps = max(default_steps, MIN_DEFAULT_STEPS_PER_IMAGE * len(images.paths))
    steps = validate_gaze_steps(steps)
    filters = Filters(learner.sensors, filter_size, dog_size)
    step_length = resolve_step_length(filters, step_length)
    motion_options = {"step_length": step_length, "noise": noise, "motor_error": motor_error}

    buffer = GazeBuffer(steps, learner.sensors if watch else 0)
    history = {0: learner.copy()}
    step, checkpoint_step = 0, compute_next_checkpoint(0)
    episodes = itertools.count()
    settings = build_gaze_settings(images.name, learner, filters, seed, motion_options)

    def build_result() -> GazeResult:
        history[step] = learner.copy()
        columns: dict[str, Any] = buffer.get_columns()
        if watch:
            columns["rows_right"] = is_along_edge(buffer.best_actions[:step]).sum(axis=1)
        if images.paths:
            step_counts = images.step_counts
            codes = np.repeat(np.arange(len(step_counts)), list(step_counts.values()))
            columns["picture"] = pd.Categorical.from_codes(codes, pd.Index(list(step_counts)))
        trace = pd.DataFrame({name: values[:step] for name, values in columns.items()}, copy=False)
        trace.attrs = settings | {"skipped": images.skip_reasons}
        return GazeResult(learner, trace, history, retina)

    try:
        for retina, image_end_step in images.iterate_retinas(filters, steps):
            simulator = GazeSimulator(retina, learner, seed=seed, **motion_options)
            is_episodic = (
                learner.explores and max(retina.width, retina.height) > LARGE_IMAGE_SIDE_PIXELS
            )
            reset_step = step
            with defer_interrupt() as is_interrupted:
                while step < image_end_step and not is_interrupted():
                    if step == reset_step:
                        simulator.reset_position(next(episodes))
                        reset_step = step + (LARGE_IMAGE_EPISODE_STEPS if is_episodic else steps)
                    start, stop = step, min(checkpoint_step, reset_step, image_end_step)
                    simulator.run_steps(buffer, start, stop)
                    step = stop
                    if step == checkpoint_step:
                        history[step] = learner.copy()
                        checkpoint_step = compute_next_checkpoint(step)
                    if progress:
                        progress(stop - start)
        return build_result()
    except BaseException as error:
        if step:
            vars(error)["result"] = build_result()
        raise


def validate_gaze_steps(steps: object) -> int:
    return validate_integer("steps", steps, 1, MAX_STEPS)


def resolve_learner(
    learner: object, orientations: int | None, seed: int | None, options: Mapping[str, Any]
) -> Invariance:
    """Return a new learner, or `learner` if it matches every option that is not None."""
    explicit_options = {name: value for name, value in options.items() if value is not None}
    if learner is None:
        sensor_count = Filters(8 if orientations is None else orientations).orientations
        return Invariance(sensor_count, seed=0 if seed is None else seed, **explicit_options)
    if not isinstance(learner, Invariance):
        raise InputError(f"learner must be an invariance learner, not {format_value(learner)}.")
    if learner.actions != 2 * learner.sensors:
        raise InputError(
            f"A gaze needs two actions for each sensor, but learner has {learner.actions} actions "
            f"and {learner.sensors} sensors."
        )
    validate_unchanged_options(
        {"orientations": orientations, **explicit_options},
        {"orientations": learner.sensors, **learner.options},
        "The learner",
    )
    if seed is not None:
        reseed_learner(learner, seed)
    return learner


def validate_unchanged_options(
    requested_options: Mapping[str, Any], existing_options: Mapping[Any, Any], owner: str
) -> None:
    """Raise InputError if a requested value is neither None nor the value that `owner` has."""
    for name, value in requested_options.items():
        if value is not None and value != existing_options[name]:
            raise InputError(
                f"{owner} has {name} {format_value(existing_options[name])}, which cannot be "
                f"changed to {format_value(value)}."
            )


def build_gaze_settings(
    source_name: str,
    learner: Invariance,
    filters: Filters,
    seed: int,
    motion_options: Mapping[str, float],
) -> dict[Any, Any]:
    """Return the settings that a trace stores in its `attrs`."""
    return {
        "pyimos": __version__,
        "source": source_name,
        "seed": validate_seed(seed),
        **{name: learner.options[name] for name in LEARNER_OPTION_NAMES},
        "frozen": learner.frozen,
        **asdict(filters),
        **{name: float(value) for name, value in motion_options.items()},
    }


class _ImageSequence:
    """The images of one gaze, loaded one at a time."""

    def __init__(self, image: Any) -> None:
        self._source: Any = generate_line_image() if image is None else image
        self.name = "the paper's lines" if image is None else "an array"
        self.paths: list[Path] = []  # empty unless `image` is a directory
        if is_path(image):
            if not str(image):
                raise InputError("The image path is empty.")
            self._source = Path(image).expanduser()
            self.name = escape_surrogates(self._source.absolute().name)
            self.paths = find_image_files(self._source) if self._source.is_dir() else []
        self.step_counts: dict[str, int] = {}  # by relative path
        self.skip_reasons: list[str] = []

    def iterate_retinas(self, filters: Filters, steps: int) -> Iterator[tuple[Retina, int]]:
        """Yield each usable image, and the step at which the gaze leaves it."""
        if isinstance(self._source, Retina):
            validate_unchanged_options(asdict(filters), asdict(self._source.filters), "The retina")
            yield self._source, steps
            return
        if not self.paths:
            yield Retina(self._source, **asdict(filters)), steps
            return
        if len(self.paths) > steps:
            raise InputError(
                f"steps must be at least the number of images, {len(self.paths):,}, not {steps:,}."
            )
        end_step = 0
        for index, path in enumerate(self.paths):
            relative_path = path.relative_to(self._source).as_posix()
            try:
                retina = Retina(path, **asdict(filters))
            except InputError as error:
                reason = str(error).replace(str(path), relative_path)
                self.skip_reasons.append(escape_surrogates(reason))
                continue
            name = escape_surrogates(relative_path)
            self.step_counts[name] = (steps - end_step) // (len(self.paths) - index)
            end_step += self.step_counts[name]
            yield retina, end_step
        if not self.step_counts:
            raise InputError(f"No image in {self._source} is usable. {self.skip_reasons[0]}")
        if end_step < steps:  # the last file was skipped
            self.step_counts[name] += steps - end_step
            yield retina, steps
        for reason in self.skip_reasons:
            warn_skipped_file(reason)
