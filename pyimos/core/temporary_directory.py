"""Temporary directories that a later process reclaims if their owner was killed."""

import contextlib
import functools
import os
import shutil
import tempfile
import weakref
from pathlib import Path

import filelock

from pyimos.core.operating_system import is_owned_by_user

NAME_PREFIX = ".pyimos-temporary-"
LOCK_FILE_NAME = "owner.lock"
CONTENT_DIRECTORY_NAME = "content"
ROOT_ENTRY_NAMES = {LOCK_FILE_NAME, CONTENT_DIRECTORY_NAME}


class TemporaryDirectory:
    """A private directory, `path`, under `parent` or the system's temporary directory.

    It is removed by `close`, on garbage collection or at exit. The operating system releases its
    lock however the process ends, and the next one that is created under `parent` then removes it.
    """

    def __init__(self, parent: Path | None = None) -> None:
        parent = Path(parent or tempfile.gettempdir()).absolute()
        parent.mkdir(parents=True, exist_ok=True)
        reclaim_temporary_directories(parent)
        root = Path(tempfile.mkdtemp(prefix=NAME_PREFIX, dir=parent))
        lock = filelock.FileLock(root / LOCK_FILE_NAME, thread_local=False)
        self._finalizer = weakref.finalize(self, _remove_directory, root, lock, os.getpid())
        lock.acquire()
        self.path = root / CONTENT_DIRECTORY_NAME
        self.path.mkdir()  # after locking, since only a root with this directory is reclaimed

    def close(self) -> None:
        self._finalizer()

    def __enter__(self) -> Path:
        return self.path

    def __exit__(self, *exception: object) -> None:
        self.close()


def get_shared_temporary_directory() -> Path:
    """Return one directory that lasts until exit, since each lock takes a file descriptor."""
    return _create_shared_directory(tempfile.gettempdir()).path


@functools.cache
def _create_shared_directory(parent: str) -> TemporaryDirectory:
    return TemporaryDirectory(Path(parent))


def reclaim_temporary_directories(parent: Path) -> None:
    """Remove this user's temporary directories in `parent` whose owner has exited."""
    for root in parent.glob(f"{NAME_PREFIX}*"):
        with contextlib.suppress(OSError):  # includes filelock.Timeout, if the owner is running
            if (
                not root.is_symlink()
                and is_owned_by_user(root)
                and {path.name for path in root.iterdir()} == ROOT_ENTRY_NAMES
            ):
                lock = filelock.FileLock(root / LOCK_FILE_NAME)
                lock.acquire(blocking=False)
                _remove_directory(root, lock, os.getpid())


def _remove_directory(root: Path, lock: filelock.BaseFileLock, owner_pid: int) -> None:
    if owner_pid == os.getpid():  # a forked child inherits the finalizer
        shutil.rmtree(root / CONTENT_DIRECTORY_NAME, ignore_errors=True)
        lock.release()  # Windows cannot remove an open file
        if (root / CONTENT_DIRECTORY_NAME).exists():
            # On Windows, a JVM keeps its jars open until exit. The next process reclaims them.
            with contextlib.suppress(OSError):
                (root / LOCK_FILE_NAME).touch()
        else:
            shutil.rmtree(root, ignore_errors=True)
