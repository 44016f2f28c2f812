"""Atomic writes, unique paths and size-limited reads."""

import itertools
import os
import re
import secrets
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from pyimos.core.errors import InputError
from pyimos.core.operating_system import is_device_name, retry_while_in_use

PathLike = str | os.PathLike[str]
TEMPORARY_FILE_PATTERN = f".{'[0-9a-f]' * 12}.part"  # the glob of what `write_atomically` yields


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path, and rename it to `path` if the block succeeds."""
    path = path.resolve()  # replace a symbolic link's target, not the link
    if path.is_dir():
        raise InputError(f"{path} is a directory. Give the path of a file.")
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{secrets.token_hex(6)}.part")
    try:
        with name_file_in_errors(path, temporary_path):
            yield temporary_path
            with temporary_path.open("rb+") as file:
                os.fsync(file.fileno())
            retry_while_in_use(temporary_path.replace, path)
    finally:
        temporary_path.unlink(missing_ok=True)


@contextmanager
def name_file_in_errors(path: Path, temporary_path: Path | None = None) -> Iterator[None]:
    """Name `path` in an OSError that names no file, as on a full disk, or `temporary_path`."""
    try:
        yield
    except OSError as error:
        if error.errno and str(error.filename) in ("None", str(temporary_path)):
            error.filename, error.strerror = str(path), os.strerror(error.errno)
        raise


def rename_all(renames: Iterable[tuple[Path, Path]]) -> None:
    """Rename each source to its destination, which must not exist. A failure undoes them all."""
    with ExitStack() as rollback:
        for source, destination in renames:
            destination.parent.mkdir(parents=True, exist_ok=True)
            retry_while_in_use(source.rename, destination)
            rollback.callback(retry_while_in_use, destination.rename, source)
        rollback.pop_all()


def sanitize_file_name(text: str) -> str:
    """Convert `text` to a safe file or directory name of at most 80 characters."""
    name = re.sub(r"[^\w.-]+", "-", text).strip(".-")[:80] or "unnamed"
    return f"_{name}"[:80] if is_device_name(name) else name


def iterate_numbered_paths(path: Path) -> Iterator[Path]:
    """Yield `path`, then `path` with the suffixes -2, -3 and so on."""
    yield path
    for number in itertools.count(2):
        yield path.with_name(f"{path.name}-{number}")


def create_unique_directory(path: Path) -> Path:
    """Create and return the first directory of `iterate_numbered_paths` that does not exist."""
    path.parent.mkdir(parents=True, exist_ok=True)
    candidates = iterate_numbered_paths(path)
    while True:
        directory = next(candidates)
        try:
            directory.mkdir()
        except FileExistsError:
            continue
        return directory


def read_bytes_limited(path: Path, max_bytes: int, description: str) -> bytes:
    """Read a file of at most `max_bytes`. `description` names the file type in the error."""
    with retry_while_in_use(lambda: path.open("rb")) as file:
        data = b"" if (size := path.stat().st_size) > max_bytes else file.read(max_bytes + 1)
    if max(size, len(data)) > max_bytes:
        raise InputError(
            f"{path} is larger than {max_bytes // 10**6:,} MB, the limit for {description}."
        )
    return data


def read_text_limited(path: Path, max_bytes: int, description: str) -> str:
    """Read a file as `read_bytes_limited` does, and decode it as UTF-8."""
    try:
        return read_bytes_limited(path, max_bytes, description).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
