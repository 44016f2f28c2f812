"""The worker processes of one computer, which are replaced when they time out or crash.

They are plain subprocesses, because `multiprocessing` imports the user's script again, and a Dask
worker may not be allowed to use it.
"""

import contextlib
import os
import pickle
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path
from typing import NamedTuple

from pyimos.core.errors import PyimosError, format_source_location
from pyimos.core.operating_system import CTRL_C_ISOLATION_OPTIONS
from pyimos.core.temporary_directory import TemporaryDirectory
from pyimos.sweeps.messages import (
    STACK_DUMP_FILE_NAME,
    STATUS_CRASHED,
    STATUS_TIMEOUT,
    TASK_INDEX_FILE_NAME,
    BatchReply,
    SweepJob,
    SweepTask,
    TaskResult,
)

THREAD_LIMIT_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
SIGKILL_RETURN_CODE = -9


class WorkerFailure(NamedTuple):
    """The timeout or crash of a worker process."""

    task_index: int | None  # None if no task was running
    result: TaskResult


class WorkerProcess:
    """A subprocess that runs `pyimos.sweeps.worker` in its own temporary directory."""

    def __init__(self, job: SweepJob) -> None:
        self._job = job
        self._temporary_directory = TemporaryDirectory()
        environment = {
            **dict.fromkeys(THREAD_LIMIT_VARIABLES, "1"),
            **os.environ,
            "PYTHONHASHSEED": "0",  # so that sets iterate in the same order in every worker
            "PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path),
            "TMPDIR": str(self._temporary_directory.path),
        }
        self._process = subprocess.Popen(
            [sys.executable, "-m", "pyimos.sweeps.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=self._temporary_directory.path,
            env=environment,
            **CTRL_C_ISOLATION_OPTIONS,  # only the main process handles Ctrl-C
        )
        assert self._process.stdin and self._process.stdout
        self._request_pipe, self._reply_pipe = self._process.stdin, self._process.stdout
        self._unsent_requests = [pickle.dumps(job)]

    def run_batch(self, tasks: list[SweepTask]) -> BatchReply | WorkerFailure:
        # A process that has exited may still have left an error message in the reply pipe.
        with contextlib.suppress(OSError):
            for request in (*self._unsent_requests, tasks):
                pickle.dump(request, self._request_pipe)
            self._request_pipe.flush()
        self._unsent_requests = []
        try:
            reply: BatchReply | str = pickle.load(self._reply_pipe)
        except (EOFError, pickle.UnpicklingError):
            return self._diagnose_failure(tasks)
        if isinstance(reply, str):
            raise PyimosError(reply)
        return reply

    def _diagnose_failure(self, tasks: list[SweepTask]) -> WorkerFailure:
        return_code = self._process.wait()
        index_text = self._read_state_file(TASK_INDEX_FILE_NAME)
        stack_dump = self._read_state_file(STACK_DUMP_FILE_NAME)
        task_index = int(index_text) if index_text else None
        if stack_dump and task_index is not None:
            seconds = self._job.compute_timeout_seconds(tasks[task_index])
            # Threads are listed newest first, so the main thread is last.
            main_thread_stack = stack_dump.rpartition("Thread 0x")[2]
            match = re.search(r'File "(.*)", line (\d+) in (.*)', main_thread_stack)
            location = f" ({format_source_location(*match.groups())})" if match else ""
            message = f"The life was stopped at the timeout of {seconds:g} s{location}."
            result = TaskResult(STATUS_TIMEOUT, message, seconds, {}, None, {})
        else:
            result = TaskResult(STATUS_CRASHED, _describe_crash(return_code), 0, {}, None, {})
        return WorkerFailure(task_index, result)

    def _read_state_file(self, name: str) -> str:
        path = self._temporary_directory.path / name
        return path.read_text("utf-8", "replace") if path.exists() else ""

    def kill_process(self) -> None:
        """Kill the process and remove its directory. Another thread may still use the pipes."""
        self._process.kill()
        self._process.wait()
        self._temporary_directory.close()

    def close(self) -> None:
        self.kill_process()
        for pipe in (self._request_pipe, self._reply_pipe):
            with contextlib.suppress(OSError):
                pipe.close()


def _describe_crash(return_code: int) -> str:
    if return_code >= 0:
        return f"The worker ended with exit code {return_code}."
    hint = " It may have run out of memory." if return_code == SIGKILL_RETURN_CODE else ""
    return f"The worker ended with the signal {signal.strsignal(-return_code)}.{hint}"


class WorkerPool:
    """Keeps one worker process for each thread that calls `run_batch` concurrently."""

    def __init__(self, job: SweepJob) -> None:
        self._job = job
        self._idle_workers: list[WorkerProcess] = []
        self._busy_workers: set[WorkerProcess] = set()
        self._is_closed = False
        self._lock = threading.Lock()

    def run_batch(self, tasks: list[SweepTask]) -> BatchReply:
        """Run `tasks`. If the worker dies, only the task that it was running has a result."""
        outcome = self._run_on_worker(tasks, reuse_worker=True)
        if isinstance(outcome, BatchReply):
            return outcome
        index = outcome.task_index or 0
        # A crash may be unrelated to the task, so retry the task once in a new process.
        if outcome.result.status == STATUS_CRASHED:
            outcome = self._run_on_worker(tasks[index : index + 1], reuse_worker=False)
            if isinstance(outcome, WorkerFailure) and outcome.task_index is None:
                raise PyimosError(f"A worker could not start. {outcome.result.message}")
        reply = BatchReply({}, [outcome.result]) if isinstance(outcome, WorkerFailure) else outcome
        results: list[TaskResult | None] = [None] * len(tasks)
        if tasks:
            results[index] = reply.results[0]
        return BatchReply(reply.versions, results)

    def _run_on_worker(
        self, tasks: list[SweepTask], *, reuse_worker: bool
    ) -> BatchReply | WorkerFailure:
        with self._lock:
            if self._is_closed:
                raise PyimosError("The sweep has stopped.")
            can_reuse = reuse_worker and self._idle_workers
            worker = self._idle_workers.pop() if can_reuse else WorkerProcess(self._job)
            self._busy_workers.add(worker)
        outcome = None
        try:
            outcome = worker.run_batch(tasks)
            return outcome
        finally:
            with self._lock:
                self._busy_workers.remove(worker)
                if isinstance(outcome, BatchReply) and not self._is_closed:
                    self._idle_workers.append(worker)
                else:
                    worker.close()

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            for worker in self._busy_workers:
                worker.kill_process()
            while self._idle_workers:
                self._idle_workers.pop().close()
