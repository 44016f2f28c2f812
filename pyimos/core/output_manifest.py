"""The digests that prove which files in a directory are unmodified output of pyimos."""

import contextlib
import hashlib
from collections.abc import Iterator, Mapping
from pathlib import Path

import filelock
import msgspec

from pyimos.core.errors import InputError
from pyimos.core.files import read_bytes_limited, write_atomically
from pyimos.core.versioned_json import VersionedDocument, decode_versioned_json

FORMAT_NAME = "pyimos-output"
FORMAT_VERSION = 1
MANIFEST_FILE_NAME = ".pyimos-output.json"
LOCK_FILE_NAME = ".pyimos-output.lock"
MAX_MANIFEST_BYTES = 500 * 10**6


class _ManifestDocument(VersionedDocument):
    sha256: dict[str, list[str]]  # by relative path, the digests of the last two versions


def compute_file_digest(path: Path) -> str | None:
    """Return the SHA-256 digest of a regular file, or None for anything else, such as a link."""
    if path.is_symlink() or not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_report(path: Path) -> bool:
    """Return whether the HTML file at `path` names pyimos as its generator."""
    with path.open("rb") as file:
        return b'<meta name="generator" content="pyimos ' in file.read(1000)


def read_digests(directory: Path) -> dict[str, list[str]]:
    """Return the digests that pyimos recorded for each relative path in `directory`."""
    path, description = directory / MANIFEST_FILE_NAME, "an output manifest"
    if not path.exists():
        return {}
    data = read_bytes_limited(path, MAX_MANIFEST_BYTES, description)
    try:
        return decode_versioned_json(
            data, _ManifestDocument, FORMAT_NAME, FORMAT_VERSION, path, description
        ).sha256
    except InputError as error:
        raise InputError(f"{error} To write here anyway, delete that file.") from error


def record_digests(directory: Path, new_digests: Mapping[str, str]) -> None:
    """Add `new_digests` before the files are replaced, so that either version is recognized."""
    digests = {
        name: versions
        for name, versions in read_digests(directory).items()
        if (directory / name).exists()
    }
    for name, digest in new_digests.items():
        is_recorded = (old_digest := compute_file_digest(directory / name)) in digests.get(name, ())
        digests[name] = [digest, old_digest] if old_digest and is_recorded else [digest]
    document = _ManifestDocument(FORMAT_NAME, FORMAT_VERSION, digests)
    with write_atomically(directory / MANIFEST_FILE_NAME) as temporary_path:
        temporary_path.write_bytes(msgspec.json.encode(document))


@contextlib.contextmanager
def lock_manifest(directory: Path) -> Iterator[None]:
    """Wait until no other process is changing the output files in `directory`."""
    with filelock.FileLock(directory / LOCK_FILE_NAME):
        try:
            yield
        finally:
            # Windows cannot unlink an open file; filelock removes it there on release.
            with contextlib.suppress(OSError):
                (directory / LOCK_FILE_NAME).unlink()
