"""The CSV streams in a file: the file itself, an archive's members or a workbook's sheets."""

import bz2
import codecs
import csv
import gzip
import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from python_calamine import CalamineError, CalamineWorkbook

from pyimos.core.errors import InputError, format_value

DECOMPRESSORS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
TAR_SUFFIXES = (".tar", ".tgz", *(f".tar{suffix}" for suffix in DECOMPRESSORS))
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
READ_ERRORS = (
    OSError,
    EOFError,
    CalamineError,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
)


class Source(NamedTuple):
    path: Path
    name: str  # of the member or sheet
    encoding: str
    open_bytes: Callable[[], AbstractContextManager[Any]]

    @contextmanager
    def open_as_utf8(self) -> Iterator[Any]:
        """Yield a binary UTF-8 stream, and convert I/O and decoding errors to InputError."""
        try:
            with _wrap_read_errors(self.path), self.open_bytes() as file:
                is_utf8 = codecs.lookup(self.encoding).name == "utf-8"
                yield file if is_utf8 else codecs.EncodedFile(file, "utf-8", self.encoding)
        except UnicodeError as error:
            hint = "Save it as UTF-8, or pass its encoding, such as encoding='cp1252' for Windows."
            raise InputError(f"{self.path} is not {self.encoding} text. {hint}") from error


def is_container(path: Path) -> bool:
    """Return whether `path` has the suffix of a compressed file, an archive or a workbook."""
    return path.name.lower().endswith((*DECOMPRESSORS, *TAR_SUFFIXES, *WORKBOOK_SUFFIXES, ".zip"))


def iterate_sources(path: Path, encoding: str) -> Iterator[Source]:
    """Yield the streams in `path`, whose suffix gives its format."""
    try:
        codecs.lookup(encoding)
    except LookupError:
        raise InputError(f"Unknown encoding {format_value(encoding)}.") from None
    suffix = path.suffix.lower()
    with _wrap_read_errors(path):
        if suffix in WORKBOOK_SUFFIXES:
            with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
                for name in workbook.sheet_names:
                    sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
                    data = _encode_rows(sheet.to_python())
                    yield Source(path, name, "utf-8", partial(io.BytesIO, data))
        elif suffix == ".zip":
            with zipfile.ZipFile(path) as archive:
                for name in archive.namelist():
                    yield Source(path, name, encoding, partial(_open_zip_member, path, name))
        elif path.name.lower().endswith(TAR_SUFFIXES):
            with tarfile.open(path) as tar:
                for member in filter(tarfile.TarInfo.isfile, tar):
                    open_member = partial(_open_tar_member, path, member)
                    yield Source(path, member.name, encoding, open_member)
        else:
            open_file = DECOMPRESSORS.get(suffix, partial(Path.open, mode="rb"))
            yield Source(path, path.name, encoding, partial(open_file, path))


@contextmanager
def _wrap_read_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except READ_ERRORS as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {cause}.") from error


def _open_zip_member(path: Path, name: str) -> Any:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.open(name)  # the member keeps the file open
    except RuntimeError as error:  # a password, or an unsupported compression method
        raise InputError(f"Cannot read {path}: {error}. Extract {name} first.") from error


@contextmanager
def _open_tar_member(path: Path, member: tarfile.TarInfo) -> Iterator[Any]:
    with tarfile.open(path) as archive:
        yield archive.extractfile(member)


def _encode_rows(rows: list[list[Any]]) -> bytes:
    """Return a sheet as CSV. A workbook stores every number as a float."""
    text = io.StringIO()
    csv.writer(text).writerows(
        [repr(cell).removesuffix(".0") if isinstance(cell, float) else cell for cell in row]
        for row in rows
    )
    return text.getvalue().encode()
