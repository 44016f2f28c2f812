"""Checking that each life of a model saw the files of this computer, wherever it ran."""

from pathlib import Path

from pyimos.sweeps.input_tracker import MISSING_DIGEST
from pyimos.sweeps.job_bundle import MAX_BUNDLE_BYTES
from pyimos.sweeps.messages import STATUS_ERROR, SweepTask, TaskResult
from pyimos.sweeps.overlay import DIRECTORY_DIGEST, compute_entry_digest
from pyimos.sweeps.working_directory import SuppliedEntry


class InputVerifier:
    """Compares the paths that lives have resolved with those under `source_directory`."""

    def __init__(self, source_directory: Path) -> None:
        self._source_directory = source_directory
        self._first_digests: dict[str, str] = {}  # so that a later edit cannot go unnoticed
        self._supplied_entries: dict[str, SuppliedEntry] = {}  # that some worker has lacked

    def verify_result(self, task: SweepTask, result: TaskResult) -> TaskResult | SweepTask:
        """Return `result`, an error in its place, or `task` with the files that it needs."""
        wrong_names = [
            name
            for name, digest in result.resolved_digests.items()
            if digest != self._get_expected_digest(name)
        ]
        if not wrong_names:
            return result
        for name in wrong_names:
            if message := self._supply_entry(name, task, result.resolved_digests[name]):
                return TaskResult(STATUS_ERROR, message, result.seconds, {}, None, {})
        return task._replace(supplied_entries=dict(self._supplied_entries))

    def _get_expected_digest(self, name: str) -> str:
        digest = self._first_digests.get(name) or compute_entry_digest(
            self._source_directory / name
        )
        if digest != MISSING_DIGEST:  # otherwise each life's output file would take memory
            self._first_digests[name] = digest
        return digest

    def _supply_entry(self, name: str, task: SweepTask, worker_digest: str) -> str | None:
        """Add `name` to the supplied entries, or return the reason why it cannot be sent."""
        path, digest = self._source_directory / name, self._get_expected_digest(name)
        if compute_entry_digest(path) != digest:
            return f"{name} has changed since the sweep started. Undo the change, and use --retry."
        state = "is missing" if worker_digest == MISSING_DIGEST else "is different"
        problem = f"{name}, which the model uses, {state} on the worker."
        if Path(name).is_absolute():
            return f"{problem} Copy it there, or use a path relative to the model."
        if name in task.supplied_entries:
            return f"{problem} List it under files."
        is_file = digest not in (MISSING_DIGEST, DIRECTORY_DIGEST)
        if name not in self._supplied_entries:
            sizes = (len(entry.data or b"") for entry in self._supplied_entries.values())
            if is_file and path.stat().st_size + sum(sizes) > MAX_BUNDLE_BYTES:
                return f"{problem} Copy it to {path} there, since it is too large to send."
            data = path.read_bytes() if is_file else None
            self._supplied_entries[name] = SuppliedEntry(digest, data)
        return None
