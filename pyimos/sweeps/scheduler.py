"""Running a sweep: validating its settings, scheduling its lives and storing their results."""

from __future__ import annotations

import itertools
import platform
import socket
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import AbstractContextManager, ExitStack
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from tqdm import tqdm

from pyimos.core.errors import InputError, PyimosError
from pyimos.core.files import PathLike, sanitize_file_name, write_atomically
from pyimos.core.signals import defer_interrupt
from pyimos.sweeps.directory import (
    FORMAT_NAME,
    FORMAT_VERSION,
    OUTPUTS_DIRECTORY_NAME,
    REPORT_FILE_NAME,
    RESULTS_FILE_NAME,
    SERIES_COLUMN,
    SERIES_DIRECTORY_NAME,
    TRACES_DIRECTORY_NAME,
    SweepDirectory,
    SweepManifest,
)
from pyimos.sweeps.executors import (
    BatchExecutor,
    open_dask_executor,
    open_local_executor,
    resolve_worker_count,
)
from pyimos.sweeps.experiment import read_experiment
from pyimos.sweeps.input_verifier import InputVerifier
from pyimos.sweeps.job_bundle import compute_digest
from pyimos.sweeps.messages import STATUS_OK, STATUS_REFUSED, BatchReply, SweepTask, TaskResult
from pyimos.sweeps.plan import SweepPlan
from pyimos.sweeps.resume import find_pending_lives, require_compatible_manifest
from pyimos.version import __version__

if TYPE_CHECKING:
    import pandas as pd

TaskId = TypeVar("TaskId")

TARGET_BATCH_SECONDS = 0.25
MAX_BATCH_SIZE = 500
POLL_INTERVAL_SECONDS = 0.2
WORKER_RECOUNT_INTERVAL_SECONDS = 5
RECORDED_LIBRARIES = ("numpy", "numba", "pandas", "pyarrow")


def sweep(
    experiment: PathLike | Mapping[str, Any],
    out: PathLike | None = None,
    *,
    workers: int | None = None,
    scheduler: Any = None,
    retry: bool = False,
    measure: Callable[[pd.DataFrame], Mapping[str, Any]] | None = None,
    progress: bool | None = None,
) -> pd.DataFrame:
    """Run the lives of an experiment that are not yet stored in `out`, and return all results.

    Parameters
    ----------
    experiment : str, path or mapping
        A TOML file, or a dict with the same keys.
    out : str or path, optional
        The output directory. By default runs/NAME, where NAME is the experiment's `name` or the
        stem of its file.
    workers : int, optional
        The number of local processes. By default, one per core.
    scheduler : str or distributed.Client, optional
        A Dask scheduler's address, or a client, to use instead of local processes.
    retry : bool, default False
        Whether to rerun the lives that failed.
    measure : callable, optional
        A function from a life's trace to a dict of additional columns. It runs in the workers.
    progress : bool, optional
        Whether to show a progress bar. By default, only in a terminal or a notebook.

    Returns
    -------
    pandas.DataFrame
        The result of `read_sweep`. Its `attrs` also have "folder", the output directory, and
        "run", the number of lives that this call ran.

    Raises
    ------
    InputError
        If the experiment is invalid, or `out` is locked or contains other data.
    PyimosError
        If the workers cannot run, or the results cannot be written.
    """
    if workers is not None and scheduler is not None:
        raise InputError("Pass either workers or scheduler, not both.")
    worker_count = resolve_worker_count(workers)
    plan = SweepPlan(read_experiment(experiment), measure)
    default_path = Path("runs", sanitize_file_name(plan.experiment.name))
    path = default_path if out is None else Path(out).expanduser()
    with ExitStack() as exit_stack:
        # Lock an existing directory now, but create a new one only for a valid experiment.
        directory = exit_stack.enter_context(SweepDirectory(path)) if path.exists() else None
        with _open_executor(plan, path, worker_count, scheduler) as executor:
            versions = _validate_on_workers(plan, executor)
            manifest = _build_manifest(plan, versions)
            directory = directory or exit_stack.enter_context(SweepDirectory(path))
            if existing_manifest := directory.read_existing_manifest():
                require_compatible_manifest(
                    path, existing_manifest, manifest, plan.source_directory
                )
            directory.start_sweep(manifest)
            life_count = _run_pending_lives(plan, executor, directory, manifest, retry, progress)
        directory.save_rows()
        results = _write_summary_files(directory)
    results.attrs |= {"folder": str(path), "run": life_count}
    return results


def _open_executor(
    plan: SweepPlan, output_directory: Path, worker_count: int, scheduler: Any
) -> AbstractContextManager[BatchExecutor]:
    if scheduler is None:
        life_count = len(plan.conditions) * len(plan.experiment.seeds)
        return open_local_executor(plan.job, min(worker_count, life_count))
    sweep_id = compute_digest([socket.gethostname(), str(output_directory.resolve())])
    return open_dask_executor(plan.job, scheduler, f"pyimos-sweep-{sweep_id}", tqdm.write)


def _validate_on_workers(plan: SweepPlan, executor: BatchExecutor) -> dict[str, str]:
    """Validate each value of each setting in a worker, and return the workers' versions.

    A value is rejected only if both the first and the last condition that use it are invalid,
    because a single failure may be a conflict with another setting's value.
    """
    first_and_last_indexes: dict[object, list[int]] = {}
    for index, (_, value_indexes) in enumerate(plan.conditions):
        learner_and_world = value_indexes.get("learner"), value_indexes.get("world")
        for item in value_indexes.items() or [None]:
            first_and_last_indexes.setdefault((learner_and_world, item), [index, index])[1] = index
    # Empty batches start all the workers concurrently, and return their versions.
    startup_futures = [executor.submit_batch([]) for _ in range(executor.count_workers())]
    indexes = sorted({index for pair in first_and_last_indexes.values() for index in pair})
    tasks = ((index, SweepTask(plan.conditions[index].settings, None)) for index in indexes)
    versions = _get_reply(startup_futures[0]).versions | {"pyimos": __version__}
    error_messages = {
        index: result.message
        for results in _execute_tasks(plan, executor, tasks, len(indexes), versions)
        for index, result in results
        if result.status == STATUS_REFUSED
    }
    for first_index, last_index in first_and_last_indexes.values():
        if first_index in error_messages and last_index in error_messages:
            raise InputError(error_messages[first_index])
    return versions


def _build_manifest(plan: SweepPlan, versions: dict[str, str]) -> SweepManifest:
    seeds = plan.experiment.seeds
    library_versions = {name: metadata.version(name) for name in RECORDED_LIBRARIES}
    column_values = map(plan.get_column_values, plan.conditions)
    return SweepManifest(
        FORMAT_NAME,
        FORMAT_VERSION,
        name=plan.experiment.name,
        values=plan.values,
        columns=plan.columns,
        shared=plan.shared,
        seeds=len(seeds) if seeds == range(len(seeds)) else list(seeds),
        digests=plan.digests,
        versions=versions,
        libraries={"Python": platform.python_version(), **library_versions},
        conditions=dict(zip(plan.compute_condition_ids(versions), column_values, strict=True)),
    )


def _run_pending_lives(
    plan: SweepPlan,
    executor: BatchExecutor,
    directory: SweepDirectory,
    manifest: SweepManifest,
    retry: bool,
    show_progress: bool | None,
) -> int:
    """Run and store the lives that `directory` lacks, and return their number."""
    pending_mask = find_pending_lives(
        directory.path, manifest, needs_traces=plan.experiment.traces, retry=retry
    )
    pending_count = int(pending_mask.sum())
    condition_ids = list(manifest.conditions)
    # In order of seed, so that an interrupted sweep has covered its conditions evenly.
    tasks = (
        ((condition_ids[index], seed), SweepTask(plan.conditions[index].settings, seed))
        for seed, condition_mask in zip(plan.experiment.seeds, pending_mask, strict=True)
        for index in np.flatnonzero(condition_mask)
    )
    if show_progress is None and "ipykernel" in sys.modules:
        show_progress = True
    progress_bar = tqdm(
        total=pending_mask.size,
        initial=pending_mask.size - pending_count,
        unit=" lives",
        smoothing=0.05,
        disable=None if show_progress is None else not show_progress,
    )
    failure_count = 0
    with progress_bar, defer_interrupt() as is_interrupted:
        for results in _execute_tasks(plan, executor, tasks, pending_count, manifest.versions):
            for (condition_id, seed), result in results:
                _store_result(directory, condition_id, seed, result)
                failure_count += result.status != STATUS_OK
            directory.save_rows_if_due()
            if failure_count:
                progress_bar.set_postfix(failed=failure_count, refresh=False)
            progress_bar.update(len(results))
            if is_interrupted():
                break
    return pending_count


def _store_result(
    directory: SweepDirectory, condition_id: str, seed: int, result: TaskResult
) -> None:
    """Write a life's files and then its row, so that no row refers to a missing file."""
    life_id = f"{condition_id}-seed{seed}"
    trace_path = None
    if result.trace_parquet is not None:
        trace_path = f"{TRACES_DIRECTORY_NAME}/{life_id}.parquet"
        directory.write_file(trace_path, result.trace_parquet)
    outputs_path = f"{OUTPUTS_DIRECTORY_NAME}/{life_id}"
    for relative_path, data in result.output_files.items():
        directory.write_file(f"{outputs_path}/{relative_path}", data)
    row = {
        "condition": condition_id,
        "seed": seed,
        "status": result.status,
        "message": result.message,
        "seconds": float(result.seconds),
        "file": trace_path,
    }
    if result.output_files:
        row["outputs"] = outputs_path
    if result.series_parquet is not None:
        row[SERIES_COLUMN] = series_path = f"{SERIES_DIRECTORY_NAME}/{life_id}.parquet"
        directory.write_file(series_path, result.series_parquet)
    reserved_names = set(row)
    for name, value in result.measures.items():
        row[f"{name} (end)" if name in reserved_names else name] = value
    directory.add_row(row)


def _execute_tasks(
    plan: SweepPlan,
    executor: BatchExecutor,
    tasks: Iterator[tuple[TaskId, SweepTask]],
    task_count: int,
    expected_versions: dict[str, str],
) -> Iterator[list[tuple[TaskId, TaskResult]]]:
    """Run `tasks`, and yield the new results, possibly none, every `POLL_INTERVAL_SECONDS` or less.

    At most two batches per worker are in flight, so memory use does not grow with the sweep.
    """
    batches_in_flight: dict[Future[BatchReply], list[tuple[TaskId, SweepTask]]] = {}
    requeued_tasks: deque[tuple[TaskId, SweepTask]] = deque()
    verifier = InputVerifier(plan.source_directory)
    remaining_count = task_count
    seconds_per_task = TARGET_BATCH_SECONDS  # a moving average, initially for batches of one
    worker_count, last_count_time = executor.count_workers(), time.monotonic()
    while remaining_count:
        if time.monotonic() - last_count_time > WORKER_RECOUNT_INTERVAL_SECONDS:
            worker_count, last_count_time = executor.count_workers(), time.monotonic()
        target_size = int(TARGET_BATCH_SECONDS / seconds_per_task)
        batch_size = max(1, min(target_size, MAX_BATCH_SIZE, remaining_count // (4 * worker_count)))
        while len(batches_in_flight) < 2 * worker_count:
            batch = [requeued_tasks.popleft() for _ in range(min(batch_size, len(requeued_tasks)))]
            batch += itertools.islice(tasks, batch_size - len(batch))
            if not batch:
                break
            batches_in_flight[executor.submit_batch([task for _, task in batch])] = batch
        results = []
        for future in wait(batches_in_flight, POLL_INTERVAL_SECONDS, FIRST_COMPLETED).done:
            reply = _get_reply(future)
            _require_versions(reply.versions, expected_versions)
            batch = batches_in_flight.pop(future)
            for (task_id, task), result in zip(batch, reply.results, strict=True):
                outcome = task if result is None else verifier.verify_result(task, result)
                if isinstance(outcome, SweepTask):
                    requeued_tasks.append((task_id, outcome))
                else:
                    results.append((task_id, outcome))
        if results:
            mean_seconds = sum(result.seconds for _, result in results) / len(results)
            seconds_per_task = (seconds_per_task + mean_seconds + 1e-6) / 2
        remaining_count -= len(results)
        yield results


def _get_reply(future: Future[BatchReply]) -> BatchReply:
    """Wait for `future`, and convert a failure of the executor to a PyimosError."""
    try:
        return future.result()
    except (PyimosError, OSError):
        raise
    except CancelledError as error:
        raise PyimosError(
            "The Dask scheduler has stopped or was restarted. The finished lives are saved."
        ) from error
    except Exception as error:
        raise PyimosError(
            f"The workers failed: {type(error).__name__}: {error}. The finished lives are saved."
        ) from error


def _require_versions(actual_versions: dict[str, str], expected_versions: dict[str, str]) -> None:
    for program, version in actual_versions.items():
        if version != (expected_version := expected_versions.get(program)):
            raise PyimosError(
                f"A worker has {program} {version}, but the sweep uses {expected_version}. "
                "Install the same version on every worker."
            )


def _write_summary_files(directory: SweepDirectory) -> pd.DataFrame:
    """Write results.parquet and report.html, and return the results."""
    from pyimos.sweeps.reading import read_sweep
    from pyimos.sweeps.report import write_sweep_report
    from pyimos.sweeps.series_summary import summarize_stored_series

    results = read_sweep(directory.path)
    series = summarize_stored_series(directory.path, results)
    with (
        directory.wrap_write_errors(),
        directory.summary_output as output,
        output.stage_files() as staging_directory,
    ):
        with write_atomically(staging_directory / RESULTS_FILE_NAME) as temporary_path:
            results.to_parquet(temporary_path, compression="zstd")
        write_sweep_report(results, staging_directory / REPORT_FILE_NAME, *series)
    return results
