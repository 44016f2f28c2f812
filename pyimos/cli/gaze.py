"""The command `pyimos gaze`."""

import warnings
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from pyimos.cli.options import add_output_options, drop_unset_options
from pyimos.core.errors import InputError, PyimosError
from pyimos.core.files import sanitize_file_name
from pyimos.core.input_directory import SKIPPED_FILE_PREFIX, find_files

IMAGE_ONLY_OPTIONS = ("image", "noise", "motor_error")
CAMERA_ONLY_OPTIONS = ("mount", "travel", "settle", "channels", "resume", "check", "window")
MAX_MOVE_ERROR_PIXELS = 2.0


def _parse_numbers(context: click.Context, option: click.Parameter, text: str | None) -> Any:
    try:
        return None if text is None else [float(part) for part in text.split(",")]
    except ValueError:
        raise click.BadParameter(f"expected {option.metavar}, not {text!r}.") from None


@click.command()
@click.argument("image", required=False)
@click.option(
    "--rule", help="channel, paper, paper-soft or delta.  [default: channel]", metavar="RULE"
)
@click.option(
    "--geometry", is_flag=True, default=None, help="Let the rule channel use move directions."
)
@click.option(
    "--steps", type=int, help="[default: 5,000; 200,000 for the paper's rules; 2,000 on a camera]"
)
@click.option("--orientations", type=int, help="Number of filters.  [default: 8; 4 on the lines]")
@click.option("--seed", type=int, help="Random seed.  [default: 0]")
@click.option("--rate", type=float, help="Learning rate.  [default: 1; paper's rules 0.002]")
@click.option(
    "--momentum",
    type=float,
    help="Probability of repeating a move.  [default: 0.7; paper's rules 0.3]",
)
@click.option(
    "--step-length", type=float, help="Move length in pixels.  [default: 7/31 of the filter size]"
)
@click.option("--filter-size", type=int, help="Width of the Gabor filters.  [default: 31]")
@click.option("--dog-size", type=int, help="Width of the difference of Gaussians.  [default: 15]")
@click.option("--noise", type=float, help="Standard deviation of pixel noise, such as 0.1.")
@click.option("--motor-error", type=float, help="Maximum error of a move in pixels, such as 2.")
@click.option("--learner", metavar="FILE", help="Start from a saved learner.")
@click.option("--freeze", is_flag=True, help="Let the saved learner move without learning.")
@add_output_options
@click.option("--camera", metavar="SOURCE", help="A device such as 0, a video file or a stream.")
@click.option(
    "--mount",
    metavar="MOUNT",
    help="digital, uvc, uvc-relative, firmata:PORT, maestro:PORT or rig.  [default: digital]",
)
@click.option(
    "--travel",
    metavar="PAN[,TILT]",
    callback=_parse_numbers,
    help="Maximum angle from the home position, in degrees.  [default: 20; 10 for uvc]",
)
@click.option(
    "--channels",
    metavar="PAN,TILT",
    callback=_parse_numbers,
    help="Servo channels.  [default: 9,10 for firmata; 0,1 for maestro]",
)
@click.option("--settle", type=float, help="Seconds to wait after a move.  [default: measured]")
@click.option("--resume", is_flag=True, default=None, help="Continue the run in --out.")
@click.option("--check", is_flag=True, default=None, help="Only test the camera and its mount.")
@click.option(
    "--window/--no-window",
    default=None,
    help="Show the camera's filtered view.  [default: when run from a terminal]",
)
def gaze(
    camera: str | None, learner: str | None, freeze: bool, overwrite: bool, **options: Any
) -> None:
    """Learn what edge filters mean by moving a gaze.

    IMAGE is an image file or a directory of images. Without IMAGE or --camera, the gaze moves over
    the lines of Choe, Yang and Eng (2007).
    """
    options = drop_unset_options(options)
    for name in options.keys() & (CAMERA_ONLY_OPTIONS if camera is None else IMAGE_ONLY_OPTIONS):
        flag = "IMAGE" if name == "image" else f"--{name.replace('_', '-')}"
        raise InputError(f"{flag} {'needs' if camera is None else 'cannot be used with'} --camera.")
    if learner is not None:
        options["learner"] = _load_learner(learner, freeze)
    elif freeze:
        raise InputError("--freeze needs a trained learner. Pass one with --learner.")

    if camera is None:
        _run_on_images(overwrite=overwrite, **options)
    elif options.pop("check", False):
        _check_camera(camera, **options)
    else:
        _run_on_camera(camera, overwrite=overwrite, **options)


def _load_learner(path: str, freeze: bool) -> Any:
    from pyimos.learners.serialization import load
    from pyimos.vision.image_gaze import resolve_learner

    learner = resolve_learner(load(path), None, None, {})
    if freeze:
        learner.freeze()
    else:
        learner.thaw()
    return learner


def _run_on_images(*, overwrite: bool, out: Path | None = None, **options: Any) -> None:
    from tqdm import tqdm

    from pyimos.core.output_directory import OutputDirectory
    from pyimos.vision.image_gaze import gaze
    from pyimos.vision.images import IMAGE_SUFFIXES
    from pyimos.vision.run_directory import GAZE_FILE_NAMES, save_gaze, save_gaze_report

    image_path = Path(options.get("image", "lines")).expanduser()
    default_path = Path("runs", sanitize_file_name(f"gaze-{image_path.stem}"))
    is_directory = options.get("image") and image_path.is_dir()
    inputs = find_files(image_path, IMAGE_SUFFIXES) if is_directory else [image_path]
    with OutputDirectory(
        out, default_path, GAZE_FILE_NAMES, overwrite=overwrite, inputs=inputs
    ) as output:
        result = None
        try:
            with (
                tqdm(total=options.get("steps"), unit=" steps", leave=False, disable=None) as bar,
                warnings.catch_warnings(action="ignore"),
            ):
                result = gaze(progress=bar.update, **options)
        except BaseException as error:
            result = getattr(error, "result", None)
            raise
        finally:
            if result is not None:
                save_gaze(output, result.trace, result.history)
                save_gaze_report(output, result)
    for reason in result.trace.attrs["skipped"]:
        click.echo(f"{SKIPPED_FILE_PREFIX}{reason}", err=True)
    _print_summary(result, output.list_files())


def _run_on_camera(source: str, *, window: bool | None = None, **options: Any) -> None:
    from pyimos.cli.gaze_display import GazeDisplay
    from pyimos.vision.camera_gaze import DEFAULT_CAMERA_STEPS, gaze_camera
    from pyimos.vision.run_directory import GAZE_FILE_NAMES

    display = GazeDisplay(options.setdefault("steps", DEFAULT_CAMERA_STEPS), show_window=window)
    click.echo("Opening and calibrating the camera. Keep the scene still.", err=True)
    with display:
        result = gaze_camera(source, progress=display.update, **options)
    assert display.run is not None
    _print_summary(result, [display.run.output_directory / name for name in GAZE_FILE_NAMES])


def _check_camera(source: str, **options: Any) -> None:
    from pyimos.cli.gaze_display import format_calibration
    from pyimos.senses.eye import open_eye
    from pyimos.vision.edge_filters import Filters
    from pyimos.vision.gaze_moves import resolve_step_length

    def select_options(*names: str) -> dict[str, Any]:
        return {name: options[name] for name in names if name in options}

    filters = Filters(**select_options("filter_size", "dog_size"))
    mount_options = select_options("mount", "travel", "settle", "channels")
    with closing(open_eye(source, window=filters.window, **mount_options)) as eye:
        click.echo(format_calibration(eye))
        errors = eye.check(resolve_step_length(filters, options.get("step_length")))
    mean_error, max_error = sum(errors) / len(errors), max(errors)
    click.echo(
        f"Error of {len(errors)} moves: mean {mean_error:.1f} px, maximum {max_error:.1f} px."
    )
    if max_error > MAX_MOVE_ERROR_PIXELS:
        raise PyimosError(
            f"The check failed: the error of a move exceeds {MAX_MOVE_ERROR_PIXELS:g} px. Keep the "
            "scene still, tighten the mount, or increase --settle."
        )
    click.echo("The check passed.")


def _print_summary(result: Any, paths: Sequence[Path]) -> None:
    from pyimos.vision.scores import summarize_rows

    attrs = result.trace.attrs
    lines = [
        f"{attrs['rule']} on {attrs['source']}, seed {attrs['seed']}: {len(result.trace):,} steps",
        "",
        "    edge  best move    visits",
    ]
    for row in result.rows.itertuples():
        note = "  too little evidence" if row.doubtful else "" if row.right else "  wrong"
        best_move = f"{row.best_move:.1f}°".replace("nan°", "none")
        lines.append(f"  {row.edge:5.1f}° {best_move:>10} {row.visits:9,}{note}")
    lines += ["", summarize_rows(result.rows), "", "Files", *(f"  {path}" for path in paths)]
    click.echo("\n".join(lines))
