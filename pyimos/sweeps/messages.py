"""The protocol between a sweep and its worker processes."""

from collections.abc import Mapping
from typing import NamedTuple

from pyimos.sweeps.experiment import Settings
from pyimos.sweeps.module_dependencies import ModuleSource
from pyimos.sweeps.runner import SweepRunner
from pyimos.sweeps.working_directory import SuppliedEntry

STATUS_OK = "ok"
STATUS_ERROR = "error"
STATUS_TIMEOUT = "timeout"
STATUS_CRASHED = "crashed"
STATUS_REFUSED = "refused"  # only for a validation task, so it is never stored

BASE_TIMEOUT_SECONDS = 600
TIMEOUT_SECONDS_PER_STEP = 0.01
# Validation includes a worker's one-time costs, such as compiling a kernel.
MIN_VALIDATION_TIMEOUT_SECONDS = 60

# Files in a worker's temporary directory, which its parent reads after the worker dies.
TASK_INDEX_FILE_NAME = "task-index"  # the running task's index in its batch
STACK_DUMP_FILE_NAME = "stack-dump"  # written by faulthandler on a timeout


class SweepTask(NamedTuple):
    settings: Settings
    seed: int | None  # None makes it a validation task, which runs no life
    supplied_entries: Mapping[str, SuppliedEntry] = {}


class SweepJob(NamedTuple):
    """The data that every task needs, which is sent once to each worker."""

    runner: SweepRunner
    files: dict[str, bytes]
    pickled_code: dict[tuple[str, str], bytes]
    records_traces: bool
    timeout_seconds: float | None
    module_sources: dict[str, ModuleSource]
    named_files: list[str]
    runs_user_code: bool

    def compute_timeout_seconds(self, task: SweepTask) -> float:
        step_count: int = task.settings.get("steps", 0)
        default_seconds = BASE_TIMEOUT_SECONDS + TIMEOUT_SECONDS_PER_STEP * step_count
        min_seconds = MIN_VALIDATION_TIMEOUT_SECONDS if task.seed is None else 0
        return max(self.timeout_seconds or default_seconds, min_seconds)


class TaskResult(NamedTuple):
    status: str
    message: str
    seconds: float
    measures: Settings
    trace_parquet: bytes | None
    output_files: dict[str, bytes]
    series_parquet: bytes | None = None
    resolved_digests: Mapping[str, str] = {}  # as in `FileAccess`


class BatchReply(NamedTuple):
    versions: dict[str, str]  # of pyimos and other programs in the worker
    results: list[TaskResult | None]  # None for a task that must be resubmitted
