"""Running a model's BehaviorSpace experiment, which writes a table and one trace per run."""

import os
import re
import subprocess
import threading
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from pyimos.core.errors import validate_integer
from pyimos.core.files import PathLike, sanitize_file_name
from pyimos.core.output_directory import OutputDirectory
from pyimos_bridge.child import TRACES_ENVIRONMENT_VARIABLE
from pyimos_bridge.errors import NetLogoError
from pyimos_bridge.host.experiment_log import ExperimentLog
from pyimos_bridge.host.launcher import ExperimentRequest, launch_experiment, stop_experiment
from pyimos_bridge.host.model_copies import prepare_experiment_model
from pyimos_bridge.host.model_files import model_path
from pyimos_bridge.host.stored_experiments import require_experiment
from pyimos_bridge.installation.discovery import Installation, find_netlogo

TABLE_FILE_NAME = "table.csv"
TRACES_DIRECTORY_NAME = "traces"
TRACE_FILES_GLOB = f"{TRACES_DIRECTORY_NAME}/run-*.parquet"
MAX_THREADS = 1024
PROGRESS_INTERVAL_SECONDS = 0.5
TABLE_TAIL_BYTES = 2**16


class ExperimentFiles(NamedTuple):
    """The output of `run_experiment`.

    Attributes
    ----------
    table : Path
        The BehaviorSpace table, for `pyimos.read_behaviorspace`.
    traces : Path or None
        The directory of traces, for `pyimos.read_trace`, or None if no run recorded a step.
    """

    table: Path
    traces: Path | None


def run_experiment(
    model: PathLike,
    name: str,
    out: PathLike | None = None,
    *,
    threads: int | None = None,
    traces: bool = True,
    update_plots: bool = True,
    overwrite: bool = False,
    netlogo: PathLike | Installation | None = None,
    progress: Callable[[int], object] | None = None,
) -> ExperimentFiles:
    """Run a BehaviorSpace experiment in headless NetLogo, with one Python process per thread.

    Parameters
    ----------
    model : str or path-like
        A .nlogo or .nlogox file, or the name of a bundled model. Paths in a bundled model are
        relative to the working directory, and in any other to its own directory.
    name : str
        The name of one of the model's BehaviorSpace experiments.
    out : str or path-like, optional
        The directory for table.csv and traces/. The default is a new directory in runs/.
    threads : int, optional
        The number of parallel runs, from 1 to 1,024. The default is the number of CPU cores.
    traces : bool, default True
        Write a trace of every run, even if the model does not call ``imos:record``.
    update_plots : bool, default True
        Run the code of the plots at every tick, as BehaviorSpace does in the GUI.
    overwrite : bool, default False
        Replace an earlier experiment in `out`, once this one has succeeded.
    netlogo : str, path-like or Installation, optional
        A version such as "6.4", or an installation directory. The default is
        ``NETLOGO_HOME`` if that is set, and otherwise the newest release.
    progress : callable, optional
        Called twice a second with the highest run number in the table.

    Returns
    -------
    ExperimentFiles
        A named tuple of two paths: `table`, for `pyimos.read_behaviorspace`, and `traces`, for
        `pyimos.read_trace`. `traces` is None if no run recorded a step.

    Raises
    ------
    InputError
        If `out` has an earlier run and `overwrite` is False, or a conflicting user file.
    NetLogoError
        If the model does not compile or a run fails. A note gives the partial results' directory.
    """
    path = model_path(model)
    require_experiment(path, name)
    threads = validate_integer(
        "threads", (os.cpu_count() or 1) if threads is None else threads, 1, MAX_THREADS
    )
    installation = find_netlogo(netlogo)
    default_directory = Path("runs", sanitize_file_name(f"{path.stem}-{name}"))
    patterns = TABLE_FILE_NAME, TRACE_FILES_GLOB
    with (
        OutputDirectory(out, default_directory, patterns, overwrite=overwrite) as output,
        prepare_experiment_model(path) as path,
    ):
        directory = output.create_partial_directory().absolute()
        table, trace_directory = directory / TABLE_FILE_NAME, directory / TRACES_DIRECTORY_NAME
        process = launch_experiment(
            installation,
            ExperimentRequest(path, name, table, threads, bool(update_plots)),
            {TRACES_ENVIRONMENT_VARIABLE: str(trace_directory) if traces else ""},
        )
        log = ExperimentLog(path, installation)
        try:
            _wait_for_exit(
                process, log, lambda: progress and progress(_read_last_run_number(table))
            )
        finally:
            if table.exists() and not table.stat().st_size:
                table.unlink()
        log.raise_first_error()
        if process.returncode:
            raise NetLogoError(f"NetLogo exited with code {process.returncode}.")
        _require_complete_table(table)
    has_traces = any(output.path.glob(TRACE_FILES_GLOB))
    return ExperimentFiles(
        output.path / TABLE_FILE_NAME, output.path / TRACES_DIRECTORY_NAME if has_traces else None
    )


def _require_complete_table(table: Path) -> None:
    """Detect a full disk, since NetLogo ignores errors in writing the table."""
    if not _read_tail(table).endswith(b"\n"):
        raise NetLogoError(f"NetLogo could not write all of {table.name}. Free some disk space.")


def _wait_for_exit(
    process: subprocess.Popen[str], log: ExperimentLog, report_progress: Callable[[], object]
) -> None:
    reader_thread = threading.Thread(target=log.read_lines, args=[process], daemon=True)
    reader_thread.start()
    try:
        while reader_thread.is_alive():
            reader_thread.join(PROGRESS_INTERVAL_SECONDS)
            report_progress()
    finally:
        stop_experiment(process)
        process.wait()


def _read_last_run_number(table: Path) -> int:
    return max(map(int, re.findall(rb'^"(\d+)",', _read_tail(table), re.MULTILINE)), default=0)


def _read_tail(table: Path) -> bytes:
    if not table.exists():
        return b""
    with table.open("rb") as file:
        file.seek(max(0, table.stat().st_size - TABLE_TAIL_BYTES))
        return file.read()
