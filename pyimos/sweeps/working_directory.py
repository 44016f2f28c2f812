"""A worker's working directory, which is restored after every life."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

FileStats = dict[str, tuple[int, int]]  # the modification time and the size, by path


class SuppliedEntry(NamedTuple):
    """The state of a path on the sweep's computer, for a worker whose disk differs."""

    digest: str
    data: bytes | None  # None for a directory or a missing file


class FileAccess(NamedTuple):
    """Digests by path, which is relative to the model's directory unless the model's was not."""

    resolved: dict[str, str]  # the state of each path before the life
    read: dict[str, str]  # without directories, and without the files that the life created


class WorkingDirectory:
    """Writes `files` to the current directory, and collects what each life writes there."""

    def __init__(self, files: dict[str, bytes]) -> None:
        self._files = files
        for relative_path, data in files.items():
            Path(relative_path).parent.mkdir(parents=True, exist_ok=True)
            Path(relative_path).write_bytes(data)
        self._initial_stats = _scan_file_stats()

    @contextmanager
    def record_access(self, supplied_entries: Mapping[str, SuppliedEntry]) -> Iterator[FileAccess]:
        """Yield an object that has the paths that a model has used, once the block ends."""
        yield FileAccess({}, {})

    def collect_output_files(self) -> dict[str, bytes]:
        """Remove and return the new or modified files, and restore the original ones."""
        current_stats = _scan_file_stats()
        if current_stats == self._initial_stats:
            return {}
        output_files = {}
        for name, _ in current_stats.items() - self._initial_stats.items():
            path = Path(name)
            output_files[self._get_output_name(path)] = path.read_bytes()
            path.unlink()
        for name in {name for name, _ in current_stats.items() ^ self._initial_stats.items()}:
            self._restore_file(Path(name))
        self._initial_stats = _scan_file_stats()
        return output_files

    def _get_output_name(self, path: Path) -> str:
        return path.as_posix()

    def _restore_file(self, path: Path) -> None:
        """Restore the relative `path`, which a life has created, modified or deleted."""
        if (data := self._files.get(path.as_posix())) is not None:
            path.write_bytes(data)

    def _keep_file(self, path: Path) -> None:
        """Count the file `path`, as it is now, among the original ones."""
        self._initial_stats[_get_stats_key(path)] = path.stat().st_mtime_ns, path.stat().st_size

    def _forget_file(self, path: Path) -> None:
        del self._initial_stats[_get_stats_key(path)]


def _get_stats_key(path: Path) -> str:
    return f".{os.sep}{os.path.relpath(path)}"


def _scan_file_stats(directory: str = ".") -> FileStats:
    stats = {}
    for entry in os.scandir(directory):
        if entry.is_file(follow_symlinks=False):
            stats[entry.path] = entry.stat().st_mtime_ns, entry.stat().st_size
        elif entry.is_dir(follow_symlinks=False) and entry.name != "__pycache__":
            stats |= _scan_file_stats(entry.path)
    return stats
