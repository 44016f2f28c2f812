"""Executors that run batches of tasks in local processes or on a Dask cluster."""

import pkgutil
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple

from pyimos.core.errors import InputError, PyimosError, validate_integer
from pyimos.core.operating_system import count_available_cores
from pyimos.sweeps.messages import BatchReply, SweepJob, SweepTask
from pyimos.sweeps.worker_pool import WorkerPool
from pyimos.version import __version__

MAX_WORKERS = 1024
CONNECT_TIMEOUT_SECONDS = 10


class BatchExecutor(NamedTuple):
    submit_batch: Callable[[list[SweepTask]], Future[BatchReply]]
    count_workers: Callable[[], int]  # a cluster's count may change during a sweep


def resolve_worker_count(workers: object) -> int:
    """Validate `workers`, or return the number of available cores if it is None."""
    if workers is not None:
        return validate_integer("workers", workers, 1, MAX_WORKERS)
    return count_available_cores()


@contextmanager
def open_local_executor(job: SweepJob, worker_count: int) -> Iterator[BatchExecutor]:
    worker_pool, thread_pool = WorkerPool(job), ThreadPoolExecutor(worker_count, "pyimos-sweep")
    try:
        yield BatchExecutor(
            lambda tasks: thread_pool.submit(worker_pool.run_batch, tasks), lambda: worker_count
        )
    finally:
        worker_pool.close()
        thread_pool.shutdown(cancel_futures=True)


@contextmanager
def open_dask_executor(
    job: SweepJob, scheduler: Any, plugin_name: str, print_message: Callable[[str], object]
) -> Iterator[BatchExecutor]:
    """Yield an executor on `scheduler`, which is an address or a `distributed.Client`.

    If this process is killed, the next sweep with the same `plugin_name` closes its workers.
    """
    try:
        import distributed
    except ImportError as error:
        raise PyimosError(
            "Running on a scheduler requires Dask. Install pyimos with its extra: "
            'pip install ".[cluster]".'
        ) from error
    from pyimos.sweeps.cluster import WorkerPoolPlugin, run_batch_on_dask_worker

    with ExitStack() as exit_stack:
        client = scheduler
        if not isinstance(client, distributed.Client):
            try:
                client = distributed.Client(
                    scheduler, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False
                )
            except (OSError, ValueError, TypeError) as error:
                raise InputError(
                    f"Cannot connect to the Dask scheduler at {scheduler}: {error}"
                ) from error
            exit_stack.enter_context(client)
        if not client.nthreads():
            print_message("Waiting for a Dask worker to join.")
            client.wait_for_workers(1)
        _require_same_pyimos_version(client)
        client.register_plugin(WorkerPoolPlugin(job), name=plugin_name)
        executor = client.get_executor(pure=False)
        try:
            yield BatchExecutor(
                partial(executor.submit, run_batch_on_dask_worker, plugin_name),
                lambda: max(1, sum(client.nthreads().values())),
            )
        finally:
            with suppress(Exception):  # the scheduler itself may have failed
                executor.shutdown(wait=False)
                client.unregister_worker_plugin(plugin_name)


def _require_same_pyimos_version(client: Any) -> None:
    # Call a standard library function, so that a worker without pyimos can also reply.
    versions = client.run(pkgutil.resolve_name, "pyimos.version:__version__", on_error="return")
    for address, version in versions.items():
        if version != __version__:
            installation = f"pyimos {version}" if isinstance(version, str) else "no pyimos"
            raise PyimosError(
                f"The Dask worker {address} has {installation}. Install pyimos {__version__} there."
            )
