"""Saving and loading a whisker code or a texture classifier as versioned JSON."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from pyimos.core.arrays import Float32Array
from pyimos.core.files import PathLike, read_bytes_limited, write_atomically
from pyimos.core.versioned_json import VersionedDocument, decode_versioned_json, wrap_decode_errors

T = TypeVar("T")

FORMAT_VERSION = 2
MAX_FILE_BYTES = 100 * 10**6


class _WhiskerDocument(VersionedDocument):
    state: Any = None


def write_state(path: PathLike, model_name: str, state: msgspec.Struct) -> None:
    """Write `state` in the format "pyimos `model_name`"."""
    document = _WhiskerDocument(f"pyimos {model_name}", FORMAT_VERSION, state)
    with write_atomically(Path(path).expanduser()) as temporary_path:
        temporary_path.write_bytes(msgspec.json.encode(document))


@contextmanager
def read_state(path: PathLike, model_name: str, state_type: type[T]) -> Iterator[T]:
    """Yield the stored state. A ValueError in the block is reported as a corrupt file."""
    path = Path(path).expanduser()
    document = decode_versioned_json(
        read_bytes_limited(path, MAX_FILE_BYTES, f"a {model_name}"),
        _WhiskerDocument,
        f"pyimos {model_name}",
        FORMAT_VERSION,
        path,
        f"a {model_name} saved by pyimos",
    )
    with wrap_decode_errors(path):
        yield msgspec.convert(document.state, state_type)


def decode_array(field_name: str, values: list[Any], shape: tuple[int, ...]) -> Float32Array:
    """Convert the stored `values` to an array, which must be finite and have `shape`."""
    with np.errstate(over="ignore"):
        array = np.array(values, np.float32)
    if array.shape != shape or not np.isfinite(array).all():
        raise ValueError(f"field {field_name!r} must be a finite array of shape {shape}")
    return array
