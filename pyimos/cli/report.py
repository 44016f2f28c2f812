"""The command `pyimos report`."""

import glob
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pyimos.cli.options import add_sensors_option
from pyimos.core.errors import InputError, PyimosError
from pyimos.core.files import iterate_numbered_paths

if TYPE_CHECKING:
    import pandas as pd


@click.command()
@click.argument("source", metavar="FILE_OR_DIR", type=click.Path(path_type=Path))
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    help="The HTML file to write, or a directory for it.  [default: a new file next to the input]",
)
@click.option("--overwrite", is_flag=True, help="Replace an earlier report.")
@click.option(
    "--control",
    type=click.Path(path_type=Path),
    help="A trace of random actions in the same world, for the proclivities of untried actions.",
)
@add_sensors_option
def report(
    source: Path,
    out: Path | None,
    overwrite: bool,
    control: Path | None,
    sensor_names: list[str] | None,
) -> None:
    """Write an HTML report on what was learned.

    FILE_OR_DIR is a trace, a directory of traces, the directory of a run, an experiment or a
    sweep, or a BehaviorSpace file, also compressed or as a workbook. For a saved learner, the
    report shows its policy.
    """
    from pyimos.core.output_directory import OutputDirectory
    from pyimos.core.output_manifest import is_report
    from pyimos.sweeps.directory import RESULTS_FILE_NAME, is_sweep_directory

    source = source.expanduser()
    if source.name == RESULTS_FILE_NAME and is_sweep_directory(source.parent):
        source = source.parent
    path = _resolve_output_path(source, out, overwrite)
    with OutputDirectory(
        path.parent,
        path.parent,
        [glob.escape(path.name)],
        overwrite=overwrite,
        recognize_output=is_report,
    ) as output:
        write_report = _load_report(source, control, sensor_names)
        with output.stage_files() as directory:
            write_report(directory / path.name)
    click.echo(output.path / path.name)


def _load_report(
    source: Path, control: Path | None, sensor_names: list[str] | None
) -> Callable[[Path], Path]:
    """Read the inputs, and return a function that writes their report to a path."""
    from pyimos.learners.serialization import is_learner_file
    from pyimos.reports.life_report import write_report
    from pyimos.sweeps.directory import is_sweep_directory
    from pyimos.sweeps.reading import read_sweep
    from pyimos.sweeps.report import write_sweep_report
    from pyimos.sweeps.series_summary import summarize_stored_series

    if is_learner_file(source):
        if control:
            raise InputError(f"--control applies to traces, not to the learner {source}.")
        return _load_policy_report(source, sensor_names)
    if is_sweep_directory(source):
        if control or sensor_names:
            option = "--control" if control else "--sensors"
            raise InputError(
                f"{option} applies to traces, not to the sweep {source}. "
                f"Its traces are in {source / 'traces'}."
            )
        results = read_sweep(source)
        series, statistics = summarize_stored_series(source, results)
        return partial(write_sweep_report, results, series=series, statistics=statistics)
    inputs = _read_inputs(source, control)
    return partial(write_report, inputs.pop("results"), sensor_names=sensor_names, **inputs)


def _read_inputs(source: Path, control: Path | None) -> dict[str, Any]:
    """Return the arguments of `write_report`, with what a command saved beside the trace."""
    from pyimos.experiments.run_directory import CONTROL_FILE_NAME, TRACE_FILE_NAME
    from pyimos.traces.files import NoTraceError, read_trace

    directory = source if source.is_dir() else source.parent
    is_saved_run = source.is_dir() or source.stem == Path(TRACE_FILE_NAME).stem
    if is_saved_run and all(
        (directory / n).is_file() for n in (TRACE_FILE_NAME, CONTROL_FILE_NAME)
    ):
        control = control or directory / CONTROL_FILE_NAME
        source = directory / TRACE_FILE_NAME if source.is_dir() else source
    table = _read_experiment_table(source) if source.is_dir() else None
    try:
        results = _read_results(source)
    except NoTraceError:
        if table is None:
            raise
        return {"results": table}
    name = results.attrs.get("experiment")
    has_table = name and table is not None and table.attrs["experiment"] == name and "run" in table
    return {
        "results": results,
        "control": read_trace(control) if control else None,
        "experiment": table if has_table else None,
        "learner": _load_run_learner(directory, results) if is_saved_run else None,
    }


def _load_run_learner(directory: Path, trace: "pd.DataFrame") -> object:
    """Return the learner that `pyimos run` saved with `trace`, or None."""
    from pyimos.experiments.run_directory import LEARNER_FILE_NAME
    from pyimos.learners.registry import get_learner_name
    from pyimos.learners.serialization import load

    path = directory / LEARNER_FILE_NAME
    if not path.is_file() or len(trace.attrs.get("lives", ())) != 1:
        return None
    try:
        learner = load(path)
    except PyimosError as error:  # as for a custom learner that is not installed
        click.echo(f"Warning: the report omits the learner. {error}", err=True)
        return None
    return learner if get_learner_name(learner) == trace.attrs.get("learner") else None


def _load_policy_report(source: Path, sensor_names: list[str] | None) -> Callable[[Path], Path]:
    from pyimos.learners.policy import fit_policy
    from pyimos.learners.serialization import load
    from pyimos.reports.policy_section import write_policy_report

    policy = fit_policy(load(source), sensor_names)
    if policy is None:
        raise InputError(
            f"The learner {source} has made no decision from an observation, so it has no policy "
            "to show. Pass a trace of its life instead."
        )
    return partial(write_policy_report, policy, title=source.name)


def _read_results(source: Path) -> "pd.DataFrame":
    from pyimos.behaviorspace import is_behaviorspace, read_behaviorspace
    from pyimos.behaviorspace.sources import is_container
    from pyimos.traces.files import read_trace

    if not (source.is_file() and (is_container(source) or is_behaviorspace(source))):
        return read_trace(source)
    with warnings.catch_warnings(record=True) as caught_warnings:
        warnings.simplefilter("always", UserWarning)
        results = read_behaviorspace(source)
    for warning in caught_warnings:
        click.echo(f"Warning: {warning.message}", err=True)
    return results


def _read_experiment_table(directory: Path) -> "pd.DataFrame | None":
    """Read the table.csv that `pyimos netlogo experiment` wrote, if there is one."""
    from pyimos.behaviorspace import is_behaviorspace

    path = directory / "table.csv"
    return _read_results(path) if path.is_file() and is_behaviorspace(path) else None


def _resolve_output_path(source: Path, out: Path | None, overwrite: bool) -> Path:
    stem = "report" if source.is_dir() or source.stem == "trace" else f"{source.stem}-report"
    destination = (out or (source if source.is_dir() else source.parent)).expanduser()
    if out is None or destination.is_dir() or not (destination.suffix or destination.exists()):
        candidates = (
            path.with_name(f"{path.name}.html")
            for path in iterate_numbered_paths(destination / stem)
        )
        return next(path for path in candidates if overwrite or not path.exists())
    if destination.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out must be a directory or a file name that ends in .html, not {out}.")
    return destination
