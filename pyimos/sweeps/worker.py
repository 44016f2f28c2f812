"""The process that runs a sweep's tasks. `WorkerProcess` starts it and sends pickles to stdin.

It receives a pickled `SweepJob` and then batches of tasks. It answers each batch with a
`BatchReply`, or with a string that describes a fatal error.
"""

import errno
import json
import os
import pickle
import queue
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

from pyimos.core.errors import InputError, PyimosError, format_exception, format_value
from pyimos.core.operating_system import request_kill_on_parent_exit
from pyimos.core.stdio import detach_stdio
from pyimos.sweeps.experiment import Settings
from pyimos.sweeps.input_tracker import INPUTS_COLUMN, MISSING_DIGEST, InputTracker
from pyimos.sweeps.job_bundle import PACKED_PATH_PREFIX_PATTERN, REGISTRIES
from pyimos.sweeps.messages import (
    BASE_TIMEOUT_SECONDS,
    STACK_DUMP_FILE_NAME,
    STATUS_ERROR,
    STATUS_OK,
    STATUS_REFUSED,
    TASK_INDEX_FILE_NAME,
    BatchReply,
    SweepJob,
    SweepTask,
    TaskResult,
)
from pyimos.sweeps.module_dependencies import SnapshotImporter
from pyimos.sweeps.overlay import OVERLAY_DIRECTORY_NAME, Overlay
from pyimos.sweeps.runner import encode_measure
from pyimos.sweeps.watchdog import Watchdog
from pyimos.sweeps.working_directory import FileAccess, WorkingDirectory
from pyimos.version import __version__

IDLE_TIMEOUT_SECONDS = 3600  # a Dask worker is not notified when a sweep is killed
MAX_BATCH_SECONDS = 1  # tasks that have not started by then are returned to the scheduler
MAX_MESSAGE_LENGTH = 2000
DISK_FULL_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def main() -> None:
    request_kill_on_parent_exit()
    request_pipe, reply_pipe = detach_stdio()
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_read_requests, args=[request_pipe, requests], daemon=True).start()
    try:
        _serve_requests(requests, reply_pipe)
    except queue.Empty:  # the idle timeout has expired
        pass
    except Exception as error:
        pickle.dump(_format_error(error), reply_pipe)
        reply_pipe.flush()
    os._exit(0)


def _read_requests(request_pipe: IO[bytes], requests: "queue.SimpleQueue[Any]") -> None:
    try:
        while True:
            requests.put(pickle.load(request_pipe))
    finally:
        os._exit(1)  # the parent has closed the pipe


def _serve_requests(requests: "queue.SimpleQueue[Any]", reply_pipe: IO[bytes]) -> None:
    temporary_directory = Path.cwd()
    job: SweepJob = pickle.loads(requests.get())
    trace_path = temporary_directory / "trace.parquet" if job.records_traces else None
    with (
        (temporary_directory / TASK_INDEX_FILE_NAME).open("wb", 0) as task_index_file,
        (temporary_directory / STACK_DUMP_FILE_NAME).open("w", encoding="utf-8") as stack_dump_file,
    ):
        watchdog = Watchdog(stack_dump_file)
        watchdog.start(BASE_TIMEOUT_SECONDS)
        input_tracker = InputTracker(temporary_directory)
        input_tracker.add_named_files(job.named_files)
        if job.runs_user_code:
            sys.addaudithook(input_tracker.handle_audit_event)
        working_directory = _unpack_job(job, input_tracker)
        with input_tracker.pause():  # an external program is identified by its version
            versions = {"pyimos": __version__, **job.runner.open()}
        while True:
            tasks: list[SweepTask] = requests.get(timeout=IDLE_TIMEOUT_SECONDS)
            results: list[TaskResult | None] = [None] * len(tasks)
            batch_start_time = time.monotonic()
            for index, task in enumerate(tasks):
                if index and time.monotonic() - batch_start_time > MAX_BATCH_SECONDS:
                    break
                task_index_file.seek(0)
                task_index_file.write(b"%9d" % index)
                if task.seed is not None and (warm_up := job.runner.get_warm_up(task.settings)):
                    watchdog.start(BASE_TIMEOUT_SECONDS)
                    with input_tracker.pause(), suppress(Exception):  # the life reports an error
                        warm_up()
                watchdog.start(job.compute_timeout_seconds(task))
                results[index] = _execute_task(
                    job, task, trace_path, working_directory, input_tracker
                )
            watchdog.cancel()
            task_index_file.truncate(0)
            pickle.dump(BatchReply(versions, results), reply_pipe)
            reply_pipe.flush()


def _unpack_job(job: SweepJob, input_tracker: InputTracker) -> WorkingDirectory:
    """Write the files of `job` to a new working directory, and register its code."""
    Path("work").mkdir()
    os.chdir("work")
    if job.runner.source_directory is None:
        working_directory = WorkingDirectory(job.files)
    else:
        with input_tracker.pause():
            working_directory = Overlay(job.files, job.runner.source_directory, input_tracker)
        job.runner.prepare_path = working_directory.prepare_path
    sys.meta_path.insert(0, SnapshotImporter(job.module_sources))
    for (category, name), data in job.pickled_code.items():
        if category in REGISTRIES:
            REGISTRIES[category].register(name, pickle.loads(data))
        else:
            job.runner.measure = partial(_call_measure, pickle.loads(data))
    return working_directory


def _call_measure(measure: Callable[[Any], object], trace: Any) -> Settings:
    if not isinstance(measures := measure(trace), Mapping):
        raise InputError(f"measure must return a dict of columns, not {format_value(measures)}.")
    return dict(measures)


def _execute_task(
    job: SweepJob,
    task: SweepTask,
    trace_path: Path | None,
    working_directory: WorkingDirectory,
    input_tracker: InputTracker,
) -> TaskResult:
    status, message, measures, trace_parquet = STATUS_OK, "", {}, None
    start_time = time.perf_counter()
    access = FileAccess({}, {})
    try:
        if task.seed is None:
            job.runner.validate_settings(task.settings)
        else:
            with working_directory.record_access(task.supplied_entries) as access:
                raw_measures = job.runner.run_task(task.settings, task.seed, trace_path)
            measures = {str(name): encode_measure(value) for name, value in raw_measures.items()}
    except (Exception, SystemExit) as error:
        if getattr(error, "errno", None) in DISK_FULL_ERRNOS:
            raise  # stop the sweep instead of recording a failed life
        is_invalid_setting = task.seed is None and isinstance(error, PyimosError)
        status = STATUS_REFUSED if is_invalid_setting else STATUS_ERROR
        message = _format_error(error)
    details = job.runner.pop_details()
    seconds = time.perf_counter() - start_time
    if trace_path and trace_path.exists():
        trace_parquet = trace_path.read_bytes()
        trace_path.unlink()
    if task.seed is not None and status == STATUS_OK:
        message = " ".join(filter(None, [details.message, _describe_missing_files(access)]))
        # Earlier tasks may have cached what they read, so their inputs go with this row.
        if input_digests := input_tracker.pop_digests() | access.read:
            measures[INPUTS_COLUMN] = json.dumps(input_digests)
    return TaskResult(
        status,
        message[:MAX_MESSAGE_LENGTH].encode(errors="replace").decode(),
        seconds,
        measures,
        trace_parquet,
        working_directory.collect_output_files(),
        details.series_parquet,
        access.resolved,
    )


def _describe_missing_files(access: FileAccess) -> str:
    """Name the files that a model has done without, since headless NetLogo shows no dialog."""
    names = [name for name, digest in access.read.items() if digest == MISSING_DIGEST]
    return f"The model looked for {', '.join(names)}, and found no such file." if names else ""


def _format_error(error: BaseException) -> str:
    # A worker's directories are meaningless to the user, and differ between workers.
    message = format_exception(error).replace(str(Path.cwd() / OVERLAY_DIRECTORY_NAME), "")
    return PACKED_PATH_PREFIX_PATTERN.sub("", message.replace(f"{Path.cwd()}{os.sep}", ""))


if __name__ == "__main__":
    main()
