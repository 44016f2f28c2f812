"""A worker's private view of the file system around a model.

The overlay mirrors the path of the model's directory, and each of its directories starts as
symbolic links to the real entries. A path that the model resolves is copied before it is used.
So a life reads any file that it would read in place, and writes only to copies.
"""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from pyimos.sweeps.input_tracker import MISSING_DIGEST, InputTracker, compute_path_digest
from pyimos.sweeps.working_directory import FileAccess, SuppliedEntry, WorkingDirectory

OVERLAY_DIRECTORY_NAME = "model"
DIRECTORY_DIGEST = "directory"
PARENT_DIRECTORY_NAME = "__parent__"  # replaces ".." in the name of an output file
# The gis extension opens these beside a shapefile or a grid, without resolving their paths.
SIDECAR_SUFFIXES = {".shp": (".dbf", ".prj", ".shx"), ".asc": (".prj",)}


def get_overlay_path(path: Path) -> str:
    """Return the location of the absolute `path`, relative to a worker's working directory."""
    return Path(OVERLAY_DIRECTORY_NAME, *path.parts[1:]).as_posix()


def compute_entry_digest(path: Path) -> str:
    return DIRECTORY_DIGEST if os.path.isdir(path) else compute_path_digest(path)  # noqa: PTH112


class Overlay(WorkingDirectory):
    """A working directory that mirrors `source_directory`, and records the paths that are used.

    `files` take precedence over the real files, and are not recorded. `python_tracker` is
    paused while the overlay reads files itself.
    """

    def __init__(
        self, files: dict[str, bytes], source_directory: Path, python_tracker: InputTracker
    ) -> None:
        super().__init__(files)
        self._output_root = get_overlay_path(source_directory)
        self._directory = Path.cwd()
        self._root = self._directory / OVERLAY_DIRECTORY_NAME
        self._model_directory = self._directory / self._output_root
        self._source_root = Path(source_directory.anchor)
        self._supplied_sources: dict[Path, Path] = {}
        self._copied_digests: dict[Path, str] = {}
        self._resolved_names: set[str] = set()
        self._resolved_digests: dict[Path, str] = {}
        self._external_tracker = InputTracker(self._directory.parent)
        self._python_tracker = python_tracker
        self._error: OSError | None = None
        for directory, _, _ in list(os.walk(self._root)):
            self._link_entries(Path(directory))

    def prepare_path(self, name: str) -> None:
        """Make the absolute path `name` safe to use. It may contain ".."."""
        if name in self._resolved_names or "\0" in name:
            return
        self._resolved_names.add(name)
        try:
            with self._python_tracker.pause():
                self._prepare_path(Path(name))
        except OSError as error:  # it cannot be raised through the model
            self._error = self._error or error

    @contextmanager
    def record_access(self, supplied_entries: Mapping[str, SuppliedEntry]) -> Iterator[FileAccess]:
        access = FileAccess({}, {})
        self._supply_entries(supplied_entries)
        try:
            yield access
        finally:
            with self._python_tracker.pause():
                self._pop_digests(access)
            error, self._error = self._error, None
            if error:
                raise error

    def _supply_entries(self, entries: Mapping[str, SuppliedEntry]) -> None:
        for name, entry in sorted(entries.items()):
            path = Path(os.path.normpath(self._model_directory / name))
            source = self._directory.parent / f"supplied-{entry.digest}"
            if entry.data is not None:
                source.write_bytes(entry.data)
            elif entry.digest == DIRECTORY_DIGEST:
                source.mkdir(exist_ok=True)
            self._supplied_sources[path] = source
            if self._copied_digests.pop(path, None):
                path.unlink()
                self._forget_file(path)

    def _pop_digests(self, access: FileAccess) -> None:
        access.resolved.update(self._external_tracker.pop_digests())
        access.read.update(access.resolved)
        for path, digest in self._resolved_digests.items():
            name = Path(os.path.relpath(path, self._model_directory)).as_posix()
            access.resolved[name] = digest
            is_created = digest == MISSING_DIGEST and os.path.lexists(path)
            if digest != DIRECTORY_DIGEST and not is_created:
                access.read[name] = digest
        self._resolved_names, self._resolved_digests = set(), {}

    def _prepare_path(self, raw_path: Path) -> None:
        path = Path(os.path.normpath(raw_path))
        sidecars = [path.with_suffix(suffix) for suffix in SIDECAR_SUFFIXES.get(path.suffix, ())]
        if not path.is_relative_to(self._root):
            if not os.path.isdir(path):  # noqa: PTH112
                self._external_tracker.add_named_files(map(str, [path, *sidecars]))
            return
        parents = [Path(os.path.normpath(parent)) for parent in reversed(raw_path.parents)]
        for entry in (*parents, path, *sidecars):
            if entry.is_relative_to(self._root) and self._get_key(entry) not in self._files:
                self._resolve_entry(entry)

    def _resolve_entry(self, path: Path) -> None:
        if path in self._resolved_digests or self._model_directory.is_relative_to(path):
            return
        if path in self._copied_digests:
            self._resolved_digests[path] = self._copied_digests[path]
            return
        source = self._get_source(path)
        digest = self._resolved_digests[path] = compute_entry_digest(source)
        is_link = os.path.islink(path)  # noqa: PTH114
        if is_link:
            path.unlink()
        if digest == MISSING_DIGEST or (not is_link and os.path.lexists(path)):
            return
        if digest == DIRECTORY_DIGEST:
            path.mkdir()
            self._link_entries(path)
        else:
            shutil.copyfile(source, path)
            self._copied_digests[path] = digest
            self._keep_file(path)

    def _get_key(self, path: Path) -> str:
        return path.relative_to(self._directory).as_posix()

    def _get_source(self, path: Path) -> Path:
        if path in self._supplied_sources:
            return self._supplied_sources[path]
        return self._source_root / os.path.relpath(path, self._root)

    def _link_entries(self, directory: Path) -> None:
        # The source is missing on a cluster without a shared disk.
        with suppress(OSError):
            source = self._source_root / directory.relative_to(self._root)
            for entry in source.iterdir():
                self._link_path(directory / entry.name)

    def _link_path(self, path: Path) -> None:
        with suppress(OSError):  # the path may be a bundled file, and Windows may not permit links
            path.symlink_to(self._get_source(path))

    def _get_output_name(self, path: Path) -> str:
        if not path.is_relative_to(OVERLAY_DIRECTORY_NAME):
            return path.as_posix()
        parts = Path(os.path.relpath(path, self._output_root)).parts
        return "/".join(PARENT_DIRECTORY_NAME if part == ".." else part for part in parts)

    def _restore_file(self, path: Path) -> None:
        super()._restore_file(path)
        if path.is_relative_to(OVERLAY_DIRECTORY_NAME):
            self._copied_digests.pop(self._directory / path, None)
            if self._get_source(self._directory / path).exists():
                self._link_path(self._directory / path)
