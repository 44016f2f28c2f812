"""Listing the input files in a directory tree, and reporting those that are skipped."""

import os
import warnings
from collections.abc import Collection
from pathlib import Path

from pyimos.core.errors import InputError

MAX_FILES = 100_000
SKIPPED_FILE_PREFIX = "Skipped: "


class SkippedFileWarning(UserWarning):
    """A file in an input directory was unusable, and processing continued without it."""


def warn_skipped_file(reason: object) -> None:
    warnings.warn(f"{SKIPPED_FILE_PREFIX}{reason}", SkippedFileWarning, stacklevel=3)


def find_files(directory: Path, suffixes: Collection[str]) -> list[Path]:
    """List the files with `suffixes` under `directory`, sorted by name, excluding hidden ones."""
    files: list[Path] = []
    visited_directories = set()
    for parent, subdirectories, names in os.walk(directory, followlinks=True):
        subdirectories[:] = sorted(name for name in subdirectories if not name.startswith("."))
        if (resolved_parent := Path(parent).resolve()) in visited_directories:
            subdirectories.clear()
            continue
        visited_directories.add(resolved_parent)
        paths = (Path(parent, name) for name in sorted(names) if not name.startswith("."))
        files += [path for path in paths if path.suffix.lower() in suffixes and path.is_file()]
        if len(files) > MAX_FILES:
            raise InputError(
                f"{directory} contains more than {MAX_FILES:,} input files, the limit."
            )
    return files


def escape_surrogates(name: object) -> str:
    """Return `name` as valid Unicode, which a file name need not be, for storing or printing."""
    return str(name).encode(errors="backslashreplace").decode()
