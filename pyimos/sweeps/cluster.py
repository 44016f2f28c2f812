"""The part of a sweep that runs inside a Dask worker."""

from typing import Any

import distributed

from pyimos.sweeps.messages import BatchReply, SweepJob, SweepTask
from pyimos.sweeps.worker_pool import WorkerPool


class WorkerPoolPlugin(distributed.WorkerPlugin):  # type: ignore[misc]
    """Sends the job and its files once to each Dask worker, including those that join later."""

    def __init__(self, job: SweepJob) -> None:
        self.job = job

    def setup(self, worker: Any) -> None:
        self.pool = WorkerPool(self.job)

    def teardown(self, worker: Any) -> None:
        self.pool.close()


def run_batch_on_dask_worker(plugin_name: str, tasks: list[SweepTask]) -> BatchReply:
    reply: BatchReply = distributed.get_worker().plugins[plugin_name].pool.run_batch(tasks)
    return reply
