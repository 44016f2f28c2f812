"""Decoding stored JSON documents, which carry a format name and a format version."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

import msgspec

from pyimos.core.errors import InputError, make_version_error


class VersionedDocument(msgspec.Struct):
    """The header fields of every stored document. A subclass adds the payload."""

    format: str
    version: int


D = TypeVar("D", bound=VersionedDocument)


def decode_versioned_json(
    data: bytes,
    document_type: type[D],
    format_name: str,
    max_version: int,
    source: object,
    description: str,
) -> D:
    """Decode `data`, which must have `format_name` and a version up to `max_version`.

    Errors refer to the data as `source`, and to the expected content as `description`.
    """
    data = data.removeprefix(b"\xef\xbb\xbf")
    wrong_format_error = InputError(f"{source} is not {description}.")
    try:
        # Decode the header alone first, since a later version may have any payload.
        header = msgspec.json.decode(data, type=VersionedDocument)
    except (ValueError, RecursionError) as error:
        if data.strip() and format_name.encode() not in data[:200] + data[-200:]:
            raise wrong_format_error from error
        raise InputError(f"{source} is truncated or corrupt: {error}.") from error
    if header.format != format_name:
        raise wrong_format_error
    if header.version > max_version:
        raise make_version_error(source, header.version, max_version)
    with wrap_decode_errors(source, RecursionError):
        return msgspec.json.decode(data, type=document_type)


@contextmanager
def wrap_decode_errors(source: object, *extra_types: type[Exception]) -> Iterator[None]:
    """Convert errors raised while interpreting stored data to an InputError naming `source`."""
    error_types: tuple[type[Exception], ...]
    error_types = (ValueError, TypeError, LookupError, OverflowError, *extra_types)
    try:
        yield
    except error_types as error:
        raise InputError(f"{source} is corrupt: {str(error).rstrip('.')}.") from error
