"""Converting paths and NumPy values to types that JSON can encode."""

import os
from typing import Any


def to_builtin(value: Any) -> Any:
    """Convert a path to a string, and an array or array scalar to a list or a number.

    Any other `value` is returned unchanged.
    """
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if hasattr(value, "tolist") else value
