"""Recording the files that lives read from outside their working directory."""

import hashlib
import importlib.util
import os
import sys
import zoneinfo
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pyimos.sweeps.module_dependencies import PYIMOS_PACKAGES, is_installed_path

INPUTS_COLUMN = "input_digests"
MISSING_DIGEST = "missing"
LISTING_EVENTS = ("os.listdir", "os.scandir")
TRACKED_EVENTS = frozenset(("open", *LISTING_EVENTS))
SYSTEM_PATHS = ("/dev", "/proc", "/sys", os.path.abspath(os.devnull), *zoneinfo.TZPATH)  # noqa: PTH100
# Bytecode, numba's cache and package metadata.
DERIVED_SUFFIXES = ("__pycache__", ".nbi", ".nbc", ".egg-info", ".dist-info")


def compute_path_digest(path: Path) -> str:
    """Return the digest of a file's contents or a directory's names, or `MISSING_DIGEST`."""
    with suppress(OSError, ValueError):
        if path.is_dir():
            names = sorted(os.fsencode(child.name) for child in filter(_is_input, path.iterdir()))
            return hashlib.sha256(b"/".join(names)).hexdigest()[:16]
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    return MISSING_DIGEST


def _is_input(path: Path) -> bool:
    """Return False for an entry that running a sweep may add to a project's directory."""
    from pyimos.sweeps.directory import MANIFEST_FILE_NAME  # pyarrow is slow to import

    manifests = (path.glob(f"{parent}{MANIFEST_FILE_NAME}") for parent in ("", "*/"))
    return not (path.name.startswith((".", "__pycache__")) or any(map(any, manifests)))


class InputTracker:
    """Digests the files that this process reads, other than libraries and `temporary_directory`."""

    def __init__(self, temporary_directory: Path) -> None:
        self._ignored_directories = [temporary_directory, *map(Path, SYSTEM_PATHS)]
        for spec in filter(None, map(importlib.util.find_spec, PYIMOS_PACKAGES)):
            self._ignored_directories += map(Path, spec.submodule_search_locations or ())
        self._digests: dict[Path, str] = {}
        self._digests_by_state: dict[tuple[Path, object], str] = {}
        self._named_states: dict[Path, object] = {}
        self._written_paths: set[Path] = set()
        self._is_paused = False

    @contextmanager
    def pause(self) -> Iterator[None]:
        self._is_paused = True
        try:
            yield
        finally:
            self._is_paused = False

    def add_named_files(self, names: Iterable[str]) -> None:
        """Assume that the files `names` are read, since native code and Java raise no event."""
        for path in map(Path, names):
            if self._is_tracked(path):
                self._named_states.setdefault(path, _get_file_state(path))

    def handle_audit_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        """The hook for `sys.addaudithook`."""
        if event not in TRACKED_EVENTS or self._is_paused or isinstance(arguments[0], int | None):
            return
        caller = sys._getframe().f_back
        caller_name = str(caller.f_globals.get("__name__")) if caller else ""
        is_listing = event in LISTING_EVENTS
        # A traceback reads the script through `tokenize`, and imports list all of `sys.path`.
        if caller_name == "tokenize" or (is_listing and "importlib" in caller_name):
            return
        name = os.path.abspath(os.fsdecode(arguments[0]))  # noqa: PTH100
        if name.endswith(".pyc"):
            with suppress(ValueError):
                name = importlib.util.source_from_cache(name)
        if not self._is_tracked(path := Path(name)):
            return
        if not is_listing and arguments[2] & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
            self._written_paths.add(path)
        elif path not in self._written_paths and (is_listing or not path.is_dir()):
            self._record_digest(path)

    def pop_digests(self) -> dict[str, str]:
        """Return the digests of the files read since the last call, by path."""
        for path, state in self._named_states.items():
            if _get_file_state(path) == state:
                self._record_digest(path)
            else:  # it is an output, such as a log
                self._digests.pop(path, None)
        digests = {
            str(path): digest
            for path, digest in sorted(self._digests.items())
            # A file that was missing and now exists is a cache, which the life has created.
            if digest != MISSING_DIGEST or not os.path.isfile(path)  # noqa: PTH113
        }
        self._digests, self._named_states = {}, {}
        return digests

    def _is_tracked(self, path: Path) -> bool:
        return not (
            any(map(path.is_relative_to, self._ignored_directories))
            or any(part.endswith(DERIVED_SUFFIXES) for part in path.parts)
            or is_installed_path(str(path))
            or (path.suffix == ".zip" and str(path) in sys.path)
        )

    def _record_digest(self, path: Path) -> None:
        key = path, _get_file_state(path)
        if key not in self._digests_by_state:
            with self.pause():
                self._digests_by_state[key] = compute_path_digest(path)
        self._digests.setdefault(path, self._digests_by_state[key])


def _get_file_state(path: Path) -> tuple[int, int] | None:
    with suppress(OSError, ValueError):
        status = path.stat()
        return status.st_mtime_ns, status.st_size
    return None
