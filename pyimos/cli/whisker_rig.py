"""The commands that use a rig: `pyimos whisker record` and `pyimos whisker classify --live`."""

import math
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pyimos.cli.options import combine_decorators, drop_unset_options
from pyimos.core.errors import InputError

if TYPE_CHECKING:
    from pyimos.senses.rigs import Rig, Take
    from pyimos.whisker.texture_classifier import TextureClassifier

MIN_PEAK_LEVEL = 0.001  # as a fraction of full scale


add_rig_options = combine_decorators(
    click.option("--kind", help="The name of an installed rig type.  [default: whisker]"),
    click.option("--microphone", help="Device index or part of its name.  [default: the system's]"),
    click.option("--rate", type=float, help="The sample rate in Hz.  [default: the device's]"),
    click.option("--servo", metavar="KIND:PORT", help="firmata:/dev/ttyACM0 or maestro:COM4."),
    click.option("--channel", type=int, help="The servo's Arduino pin or Maestro channel."),
    click.option("--hz", type=float, help="The sweep frequency.  [default: 4]"),
    click.option("--degrees", type=float, help="The sweep amplitude, each way.  [default: 15]"),
)


@click.command("record")
@click.argument("path", required=False, type=click.Path(path_type=Path))
@click.option("--seconds", default=10.0, show_default=True, help="The duration of each take.")
@click.option(
    "--takes",
    "take_count",
    type=click.IntRange(1),
    default=1,
    help="The number of takes.  [default: 1]",
)
@add_rig_options
@click.option("--list", "list_only", is_flag=True, help="List the microphones and exit.")
def record_takes(
    path: Path | None, seconds: float, take_count: int, list_only: bool, **rig_options: Any
) -> None:
    """Record the rig to a WAV file, or to numbered files in a directory.

    PATH is recordings/ by default. For `classify`, use a directory for each texture, such as
    recordings/wool. No file is overwritten, and Ctrl-C keeps the partial recording.
    """
    from pyimos.senses.rigs import DEFAULT_RIG_NAME, RIGS, Take, open_rig

    if list_only:
        rig_class: Any = RIGS.get_factory(rig_options["kind"] or DEFAULT_RIG_NAME)
        click.echo("\n".join(rig_class.microphones()) or "There are no microphones.")
        return
    path = (path or Path("recordings")).expanduser()
    is_file = path.suffix.lower() == ".wav"
    if path.suffix.lower() in (".flac", ".mp3", ".ogg") or (is_file and take_count > 1):
        raise InputError(f"PATH must be a directory or, for one take, a .wav file, not {path}.")
    with open_rig(**drop_unset_options(rig_options)) as rig:
        for _ in range(take_count):
            _record_take(rig, Take(path if is_file else _find_next_take_path(path)), seconds)


def _record_take(rig: "Rig", take: "Take", seconds: float) -> None:
    from tqdm import tqdm

    bar_format = "{desc}  {n:.1f} of {total:g} s"
    with tqdm(total=seconds, bar_format=bar_format, leave=False, disable=None, miniters=0) as bar:

        def update_level_meter() -> None:
            level_db = _convert_to_decibels(take.level)
            filled_width = round(30 * max(0, 1 + level_db / 60))
            meter = f"[{'#' * filled_width:<30.30}] {level_db:4.0f} dB"
            bar.set_description_str(meter + " CLIPPED" * bool(take.clipped_samples), refresh=False)
            bar.update(take.seconds - bar.n)

        try:
            rig.record(take, seconds, update_level_meter)
        finally:
            bar.close()
            if take.seconds:
                _print_take_summary(take)


def _print_take_summary(take: "Take") -> None:
    click.echo(
        f"{take.path}: {take.seconds:.1f} s{'' if take.complete else ' (incomplete)'}, "
        f"peak {_convert_to_decibels(take.peak):z.0f} dB, "
        f"{take.clipped_samples:,} clipped samples, {len(take.dropouts_at):,} dropouts"
    )
    if take.clipped_samples:
        click.echo("The signal clipped. Reduce the microphone's gain.", err=True)
    if take.dropouts_at:
        click.echo(
            f"Samples were dropped, first detected at {take.dropouts_at[0]:.1f} s. "
            "Close other programs.",
            err=True,
        )
    if take.peak < MIN_PEAK_LEVEL:
        click.echo("The recording is nearly silent. Check the microphone and its gain.", err=True)


def _convert_to_decibels(level: float) -> float:
    return 20 * math.log10(level) if level else -math.inf


def _find_next_take_path(directory: Path) -> Path:
    numbers = [path.stem.removeprefix("take-") for path in directory.glob("take-*")]
    last_number = max((int(number) for number in numbers if number.isdecimal()), default=0)
    return directory / f"take-{last_number + 1:03}.wav"


def classify_live(
    classifier: "TextureClassifier", seconds: float | None, rig_options: dict[str, Any]
) -> None:
    """Print the predicted texture for each second of the rig's signal."""
    from pyimos.core.numerics import limit_to_one_thread
    from pyimos.senses.rigs import open_rig

    with (
        open_rig(**rig_options) as rig,
        closing(rig.listen(seconds)) as blocks,
        limit_to_one_thread(),
    ):
        for second, (texture, probability) in enumerate(classifier.stream(blocks, rig.rate), 1):
            label = "(silence)" if texture is None else f"{texture}  {probability:.2f}"
            click.echo(f"{second:4} s  {label}")
