"""The directory to which a command writes its results."""

import contextlib
import glob
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Self

from pyimos.core.errors import InputError
from pyimos.core.files import PathLike, create_unique_directory, rename_all
from pyimos.core.operating_system import retry_while_in_use
from pyimos.core.output_manifest import (
    MANIFEST_FILE_NAME,
    compute_file_digest,
    lock_manifest,
    read_digests,
    record_digests,
)
from pyimos.core.signals import defer_interrupt
from pyimos.core.temporary_directory import TemporaryDirectory

PARTIAL_SUFFIX = "partial"


class OutputDirectory:
    """A context manager around a run, which replaces only unmodified output of pyimos.

    The constructor refuses a directory with conflicting files, before the work starts. If an
    earlier run is to be overwritten, the new files collect in a sibling, NAME-partial. They replace
    the earlier run when the block succeeds, and otherwise stay there.

    Parameters
    ----------
    path : path-like or None
        The requested directory. If None, `default_path` or a numbered variant is created.
    default_path : pathlib.Path
        See `path`.
    patterns : sequence of str
        Glob patterns of every file that the run may write, in the order in which to replace them.
    overwrite : bool, default False
        Allow an earlier run in `path`.
    resume : bool, default False
        Continue the run in `path`, whose files are then updated in place.
    inputs : iterable of pathlib.Path, optional
        Files that the run reads, which are never replaced.
    recognize_output : callable, optional
        Returns whether a file that the manifest does not list is output of pyimos.

    Attributes
    ----------
    path : pathlib.Path
        The directory that has this run's files. It is final after the block.
    has_files : bool
        Whether this run has committed a file.
    """

    def __init__(
        self,
        path: PathLike | None,
        default_path: Path,
        patterns: Sequence[str],
        *,
        overwrite: bool = False,
        resume: bool = False,
        inputs: Iterable[Path] = (),
        recognize_output: Callable[[Path], bool] = lambda path: False,
    ) -> None:
        self.path = self._target = default_path if path is None else Path(path).expanduser()
        self._patterns, self._overwrite, self._resume = patterns, overwrite, resume
        self._recognize_output = recognize_output
        self._needs_unique_target = path is None  # deferred, so that a killed run takes no name
        self._is_target_new = path is None or not self._target.exists()
        self._staging_parent = self._target.parent if path is None else self._target
        self._run_digests: dict[Path, str | None] = {}  # of the files that belong to this run
        self.has_files = self._has_failed = False
        if path is not None:
            self._validate_target(inputs)
        try:
            TemporaryDirectory(self._staging_parent).close()  # also reclaims a killed run's
        except OSError as error:
            raise InputError(f"Cannot write to {self._target}: {error.strerror}.") from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, error: BaseException | None, traceback: object) -> None:
        try:
            if self.path != self._target:
                with defer_interrupt():
                    self._merge_partial_directory(is_complete=not (error or self._has_failed))
        except OSError as merge_error:
            merge_error.add_note(f"The new results are in {self.path}.")
            raise
        finally:
            if self._is_target_new and not self._needs_unique_target:
                with contextlib.suppress(OSError):
                    self._target.rmdir()  # succeeds only if nothing was written
        if error and self.path != self._target:
            error.add_note(f"The results so far are in {self.path}; {self._target} is unchanged.")
        elif error and self.has_files:
            error.add_note(f"The results so far are in {self.path}.")

    def mark_failed(self) -> None:
        """Keep an earlier run, even though the block raises no exception."""
        self._has_failed = True

    def list_files(self) -> list[Path]:
        """Return the files in `path` that match the patterns."""
        return [self.path / name for name in self._list_names(self.path)]

    def reserve_directory(self) -> Path:
        """Create and return the directory to which `stage_files` will commit."""
        self._create_unique_target()
        if self.path == self._target and not self._can_replace(include_earlier_run=self._resume):
            self.create_partial_directory()
        return self.path

    def create_partial_directory(self) -> Path:
        """Create and return NAME-partial, to which another program can write incrementally."""
        target = self._target
        if target.is_symlink() or target.name in ("", ".."):
            target = target.resolve()
        # Renames cannot leave a file system, and nothing is written above the working directory.
        if not self._needs_unique_target and (
            os.path.ismount(target) or target == Path.cwd() or not os.access(target.parent, os.W_OK)
        ):
            path = self._target / PARTIAL_SUFFIX
        else:
            path = target.with_name(f"{target.name}-{PARTIAL_SUFFIX}")
        self.path = create_unique_directory(path)
        return self.path

    @contextlib.contextmanager
    def stage_files(self) -> Iterator[Path]:
        """Yield an empty directory, and add its files to the run if the block succeeds.

        A first signal waits for the block.
        """
        with defer_interrupt(), TemporaryDirectory(self._staging_parent) as staging_directory:
            try:
                yield staging_directory
            except OSError as error:
                if (path := Path(str(error.filename))).is_relative_to(staging_directory.resolve()):
                    error.filename = str(self.path / path.relative_to(staging_directory.resolve()))
                raise
            self._create_unique_target()
            with lock_manifest(self._target):
                self._move_files(staging_directory, self.reserve_directory())

    def remove_files(self) -> None:
        """Remove the unmodified output files, which have become outdated."""
        if self._list_names(self._target):
            with lock_manifest(self._target):
                for path, _, is_output in self._inspect_target():
                    if is_output:
                        retry_while_in_use(path.unlink)

    def _validate_target(self, inputs: Iterable[Path]) -> None:
        files = list(self._inspect_target())
        input_paths = {path.resolve() for path in inputs} if files else ()
        for path, digest, is_output in files:
            if path.resolve() in input_paths:
                raise InputError(f"{path} is both an input and an output. Choose another --out.")
            if not is_output:
                raise InputError(
                    f"{path} already exists and will not be replaced: it is not recorded as output "
                    "of pyimos, or was modified since. Move or delete it, or choose another --out."
                )
            if self._resume:
                self._run_digests[path] = digest
        if files and not (self._overwrite or self._resume):
            raise InputError(
                f"{self._target} already contains {files[0][0].name} from an earlier run. "
                "Choose another --out, or pass --overwrite."
            )

    def _inspect_target(self) -> Iterator[tuple[Path, str | None, bool]]:
        """Yield each matching path, its digest, and whether it is unmodified output."""
        recorded_digests = read_digests(self._target)
        for name in self._list_names(self._target):
            digest = compute_file_digest(path := self._target / name)
            if name in recorded_digests:
                yield path, digest, digest in recorded_digests[name]
            else:
                yield path, digest, digest is not None and self._recognize_output(path)

    def _can_replace(self, *, include_earlier_run: bool) -> bool:
        """Check the target again, since the user or another run may have written to it."""
        return all(
            (digest is not None and digest == self._run_digests.get(path))
            or (is_output and self._overwrite and include_earlier_run)
            for path, digest, is_output in self._inspect_target()
        )

    def _create_unique_target(self) -> None:
        if self._needs_unique_target:
            target = create_unique_directory(self._target)
            self.path = target if self.path == self._target else self.path
            self._target, self._needs_unique_target = target, False

    def _list_names(self, directory: Path) -> list[str]:
        return [
            Path(name).as_posix()
            for pattern in self._patterns
            for name in sorted(glob.glob(pattern, root_dir=directory))  # noqa: PTH207
        ]

    def _compute_digests(self, directory: Path) -> dict[str, str]:
        names = self._list_names(directory)
        return {name: digest for name in names if (digest := compute_file_digest(directory / name))}

    def _move_files(
        self, source: Path, destination: Path, obsolete_names: Iterable[str] = ()
    ) -> None:
        """Move all the files of `source` and remove `obsolete_names`, or change nothing."""
        digests = self._compute_digests(source)
        record_digests(destination, digests)
        with TemporaryDirectory(self._staging_parent) as backup_directory:
            renames = []
            for name in dict.fromkeys([*digests, *obsolete_names]):
                if (destination / name).exists():
                    renames.append((destination / name, backup_directory / name))
                if name in digests:
                    renames.append((source / name, destination / name))
            rename_all(renames)
        self._run_digests |= {destination / name: digest for name, digest in digests.items()}
        self.has_files = True

    def _merge_partial_directory(self, *, is_complete: bool) -> None:
        """Move the run to the target if that loses nothing, and remove the emptied directory."""
        partial_directory = self.path
        if self._list_names(partial_directory):
            self._create_unique_target()
            with lock_manifest(self._target):
                old_names = self._list_names(self._target)
                if not self._can_replace(include_earlier_run=is_complete):
                    record_digests(partial_directory, self._compute_digests(partial_directory))
                    if is_complete:
                        message = f"{self._target} changed during the run, which is in {self.path}."
                        warnings.warn(message, stacklevel=3)
                    return
                self._move_files(partial_directory, self._target, old_names)
        self.path = self._target
        (partial_directory / MANIFEST_FILE_NAME).unlink(missing_ok=True)
        for directory, _, _ in os.walk(partial_directory, topdown=False):
            with contextlib.suppress(OSError):
                Path(directory).rmdir()
