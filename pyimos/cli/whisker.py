"""`pyimos whisker`."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pyimos.cli.options import add_output_options, drop_unset_options
from pyimos.cli.whisker_rig import add_rig_options, classify_live, record_takes
from pyimos.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from pyimos.whisker.texture_classifier import TextureClassifier

    ClassifierAndPredictions = tuple[TextureClassifier, pd.DataFrame | None]

PATH_TYPE = click.Path(path_type=Path)
LEARN_FILE_NAMES = ("code.json", "measures.csv", "neurons.csv", "report.html")
CLASSIFY_FILE_NAMES = ("classifier.json", "validation.csv", "predictions.csv", "report.html")


add_seed_option = click.option("--seed", default=0, show_default=True, help="The random seed.")
add_motion_option = click.option(
    "--motion",
    "motions",
    multiple=True,
    type=click.Choice(["1hz", "4hz", "drum"], case_sensitive=False),
    help="The motion of the simulated whisker. Repeatable.  [default: 1hz and 4hz]",
)


@click.group()
def whisker() -> None:
    """Record vibrations, learn a sparse code for them, and classify textures."""


whisker.add_command(record_takes)


@whisker.command("learn")
@click.argument("paths", nargs=-1, type=PATH_TYPE, metavar="[FILE_OR_DIRECTORY]...")
@click.option("--neurons", default=32, show_default=True, help="The number of neurons, 1 to 100.")
@click.option(
    "--solver",
    type=click.Choice(["fixed-point", "lbfgs", "paper"], case_sensitive=False),
    default="fixed-point",
    show_default=True,
    help="paper is lbfgs with the paper's settings.",
)
@click.option(
    "--test",
    "test_paths",
    multiple=True,
    type=PATH_TYPE,
    help="Test recordings, instead of a held-out quarter. Repeatable.",
)
@click.option(
    "--band",
    type=(float, float),
    default=(1, 512),
    metavar="LOW HIGH",
    help="The frequency range in Hz.  [default: 1 512, as in the paper]",
)
@click.option("--rate", type=float, help="The sample rate in Hz of tables that state none.")
@add_motion_option
@add_seed_option
@add_output_options
def learn_code(
    paths: tuple[Path, ...],
    neurons: int,
    solver: str,
    test_paths: tuple[Path, ...],
    band: tuple[float, float],
    rate: float | None,
    motions: tuple[str, ...],
    seed: int,
    out: Path | None,
    overwrite: bool,
) -> None:
    """Learn receptive fields from recordings or, by default, from the simulator."""
    from tqdm import tqdm

    from pyimos.core.output_directory import OutputDirectory
    from pyimos.experiments.whisker_learning import build_report_data, study_code
    from pyimos.whisker.reports import format_measures, write_code_report
    from pyimos.whisker.whisker_code import WhiskerCode

    if paths and motions:
        raise InputError("--motion applies only to the simulator. Omit it, or omit the recordings.")
    if solver == "paper":
        code = WhiskerCode.paper(neurons, band=band, seed=seed)
    else:
        code = WhiskerCode(neurons, solver=solver, band=band, seed=seed)
    default_path = Path("runs", "whisker-learn")
    with (
        OutputDirectory(out, default_path, LEARN_FILE_NAMES, overwrite=overwrite) as output,
        tqdm(desc="Reading", bar_format="{desc}…", leave=False, disable=None) as status_line,
        _collect_skipped_files() as skipped_files,
    ):
        study = study_code(
            paths or None,
            rate,
            code=code,
            held_out=test_paths or None,
            motions=motions,
            progress=status_line.set_description_str,
        )
        status_line.set_description_str("Plotting")
        with output.stage_files() as directory:
            code.save(directory / "code.json")
            _write_csv(study.measures.reset_index(), directory / "measures.csv")
            _write_csv(study.neurons, directory / "neurons.csv")
        report = build_report_data(study)
        with output.stage_files() as directory:
            write_code_report(directory / "report.html", report, skipped_files)
    table = format_measures(report.measures, report.paper_measures)
    click.echo(f"{table.to_string(index=False)}\n\n{report.summary}")
    click.echo("".join(f"\n{path}" for path in output.list_files()))


@whisker.command("classify")
@click.argument("examples", required=False, type=PATH_TYPE)
@click.argument("new_paths", nargs=-1, type=PATH_TYPE, metavar="[NEW]...")
@click.option(
    "--features",
    type=click.Choice(["bands", "spectrum", "code"], case_sensitive=False),
    default="bands",
    show_default=True,
    help="Bands of every channel, the paper's spectrum up to 512 Hz, or a sparse code of that.",
)
@click.option(
    "--columns",
    metavar="A,B,...",
    help="The columns or variables of a table to train on.  [default: all but times and labels]",
)
@click.option("--live", is_flag=True, help="Then classify the rig's signal until Ctrl-C.")
@click.option("--seconds", type=click.FloatRange(1, 10**6), help="The duration of --live.")
@add_rig_options
@add_seed_option
@add_output_options
def classify_textures(
    examples: Path | None,
    new_paths: tuple[Path, ...],
    features: str,
    columns: str | None,
    live: bool,
    seconds: float | None,
    seed: int,
    out: Path | None,
    overwrite: bool,
    **rig_options: Any,
) -> None:
    """Train a texture classifier on EXAMPLES, then classify NEW recordings or the live rig.

    EXAMPLES is a directory with a subdirectory of recordings for each texture (optionally
    under train/ and test/), or the classifier.json of an earlier run. By default, the simulator's
    textures are used. A recording is an audio, CSV, NumPy or MATLAB file. --rate also gives the
    sample rate of tables that state none.
    """
    from pyimos.whisker.recordings import RECORDING_SUFFIXES

    rate = rig_options["rate"]
    live_options = drop_unset_options({"seconds": seconds, **rig_options, "rate": None})
    if live_options and not live:
        raise InputError(f"--{next(iter(live_options))} applies only to the rig. Add --live.")
    if live and not examples:
        raise InputError("--live requires EXAMPLES that were recorded with the same rig.")
    is_saved_classifier = (
        examples and examples.is_file() and examples.suffix.lower() not in RECORDING_SUFFIXES
    )
    if is_saved_classifier and not (new_paths or live):
        raise InputError(f"Pass recordings to classify after {examples}, or --live.")
    if is_saved_classifier and columns:
        raise InputError(f"--columns applies only to training: {examples} stores its columns.")
    column_names = [name.strip() for name in columns.split(",")] if columns else []

    with _collect_skipped_files() as skipped_files:
        if examples and is_saved_classifier:
            classifier, predictions = _load_and_predict(examples, new_paths, rate, out, overwrite)
        else:
            classifier, predictions = _train_and_predict(
                examples,
                new_paths,
                rate,
                features,
                column_names,
                seed,
                out,
                overwrite,
                skipped_files,
            )
    if predictions is not None:
        click.echo(f"\n{predictions.to_string(index=False, float_format='{:.2f}'.format)}")
    if live:
        classify_live(classifier, seconds, drop_unset_options(rig_options))


def _load_and_predict(
    classifier_path: Path,
    new_paths: tuple[Path, ...],
    rate: float | None,
    output_path: Path | None,
    overwrite: bool,
) -> "ClassifierAndPredictions":
    from pyimos.core.output_directory import OutputDirectory
    from pyimos.whisker.texture_classifier import TextureClassifier

    classifier = TextureClassifier.load(classifier_path)
    if not (output_path and new_paths):
        return classifier, classifier.predict(new_paths, rate) if new_paths else None
    with OutputDirectory(
        output_path, output_path, ["predictions.csv"], overwrite=overwrite
    ) as output:
        predictions = classifier.predict(new_paths, rate)
        with output.stage_files() as directory:
            _write_csv(predictions, directory / "predictions.csv")
    return classifier, predictions


def _train_and_predict(
    examples: Path | None,
    new_paths: tuple[Path, ...],
    rate: float | None,
    features: str,
    columns: list[str],
    seed: int,
    output_path: Path | None,
    overwrite: bool,
    skipped_files: list[str],
) -> "ClassifierAndPredictions":
    from pyimos.core.output_directory import OutputDirectory
    from pyimos.whisker.classification import study_textures
    from pyimos.whisker.recordings import find_recording_files
    from pyimos.whisker.reports import format_accuracy, write_texture_report

    for path in new_paths:
        find_recording_files(path)  # fail before training
    default_path = Path("runs", "whisker-classify")
    with OutputDirectory(
        output_path, default_path, CLASSIFY_FILE_NAMES, overwrite=overwrite
    ) as output:
        study = study_textures(examples, rate, features=features, columns=columns, seed=seed)
        predictions = study.classifier.predict(new_paths, rate) if new_paths else None
        with output.stage_files() as directory:
            study.classifier.save(directory / "classifier.json")
            _write_csv(study.predictions, directory / "validation.csv")
            if predictions is not None:
                _write_csv(predictions, directory / "predictions.csv")
        with output.stage_files() as directory:
            write_texture_report(directory / "report.html", study, predictions, skipped_files)
    click.echo(f"{study.compute_confusion_matrix().to_string()}\n\n{format_accuracy(study)}")
    click.echo(f"The features are from {study.classifier.describe_input()}.")
    click.echo("".join(f"\n{path}" for path in output.list_files()))
    return study.classifier, predictions


@whisker.command("simulate")
@click.argument("directory", type=click.Path(file_okay=False, path_type=Path))
@add_motion_option
@add_seed_option
def write_simulated_recordings(directory: Path, motions: tuple[str, ...], seed: int) -> None:
    """Write simulated recordings to a new DIRECTORY, with a subdirectory for each texture."""
    import soundfile

    from pyimos.core.files import write_atomically
    from pyimos.core.output_directory import OutputDirectory
    from pyimos.whisker.simulator import simulate_recordings

    directory = directory.expanduser()
    if existing_path := next(directory.glob("[!.]*"), None):
        raise InputError(
            f"{directory} is not empty: it contains {existing_path.name}. Choose a new directory."
        )
    with OutputDirectory(directory, directory, ["*/*.wav"]) as output:
        groups = simulate_recordings(motions, seed=seed)
        with output.stage_files() as staging_directory:
            for texture, recordings in groups.items():
                for recording in recordings:
                    # soundfile would not report a failed write to a file as an OSError.
                    samples, buffer = recording.read_samples(), io.BytesIO()
                    soundfile.write(buffer, samples, round(recording.rate), "FLOAT", format="WAV")
                    path = staging_directory / texture / f"{recording.name}.wav"
                    with write_atomically(path) as temporary_path:
                        temporary_path.write_bytes(buffer.getvalue())
    click.echo(f"Wrote {sum(map(len, groups.values()))} recordings to {output.path}.")


@contextmanager
def _collect_skipped_files() -> Iterator[list[str]]:
    """Print warnings as plain lines, and yield a list that collects the skipped-file messages."""
    from tqdm import tqdm

    from pyimos.core.input_directory import SKIPPED_FILE_PREFIX, SkippedFileWarning

    skipped_files: list[str] = []

    def print_warning(message: Warning | str, *args: Any, **kwargs: Any) -> None:
        with tqdm.external_write_mode():
            click.echo(message, err=True)
        if isinstance(message, SkippedFileWarning):
            skipped_files.append(str(message).removeprefix(SKIPPED_FILE_PREFIX))

    with warnings.catch_warnings(action="always", category=SkippedFileWarning):
        warnings.showwarning = print_warning
        yield skipped_files


def _write_csv(table: "pd.DataFrame", path: Path) -> None:
    from pyimos.core.files import write_atomically
    from pyimos.traces.csv_files import FORMULA_PATTERN

    # A leading apostrophe stops a spreadsheet from evaluating a name as a formula.
    escaped_table = table.replace(re.compile(FORMULA_PATTERN), r"'\1", regex=True)
    with write_atomically(path) as temporary_path:
        escaped_table.to_csv(temporary_path, index=False, float_format="%.6g", errors="replace")
