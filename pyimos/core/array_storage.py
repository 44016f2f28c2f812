"""Growing arrays, and storing them in JSON."""

import base64
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyimos.core.arrays import Int32Array

StoredArray = tuple[list[int], str]  # the shape, and base64 of the little-endian values
MAX_STORED_VALUE = 1e50  # above any sum of squared returns


def pad_array(array: NDArray[Any], shape: tuple[int, ...], fill_value: float = 0) -> NDArray[Any]:
    """Return a copy of `array`, extended to `shape` along its leading axes."""
    padded = np.full((*shape, *array.shape[len(shape) :]), fill_value, array.dtype)
    padded[tuple(map(slice, array.shape))] = array
    return padded


def encode_array(array: NDArray[Any]) -> StoredArray:
    data = array.astype(array.dtype.newbyteorder("<")).tobytes()
    return list(array.shape), base64.b64encode(data).decode()


def decode_array(stored: StoredArray, template: NDArray[Any]) -> NDArray[Any]:
    """Return the array in `stored`, which has the dtype and rank of `template`."""
    shape, text = stored
    array = np.frombuffer(base64.b64decode(text), template.dtype.newbyteorder("<")).reshape(shape)
    extremes = np.array([array.min(initial=0), array.max(initial=0)], float)
    if array.ndim != template.ndim or not (np.abs(extremes) < MAX_STORED_VALUE).all():
        raise ValueError("a stored array has the wrong rank, or a value that is NaN or too large")
    return array.astype(template.dtype)


def validate_indices(key: str, values: Any, stop: Any, start: Any = 0) -> Int32Array:
    """Return `values` as an array, all in [`start`, `stop`). The bounds are broadcast.

    Kernels check no index, so every stored one is validated. `key` names it in the error.
    """
    array = np.asarray(values)
    is_in_range = (array >= start) & (array < stop)
    if not is_in_range.all():
        raise ValueError(
            f"stored field {key!r} has {array[~is_in_range][0]}, which is out of range"
        )
    return array.astype(np.int32)
