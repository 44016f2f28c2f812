"""Compiling functions with numba, with an on-disk cache."""

import inspect
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import is_jitted

F = TypeVar("F", bound=Callable[..., Any])


def compile_kernel(function: F, *, fastmath: set[str] | bool = False) -> F:
    """Wrap `function` in `numba.njit`, caching the machine code if a directory is writable.

    Division by zero gives inf or NaN, as in NumPy. `fastmath` is numba's option of that name.
    """
    # numba invalidates a cache when the function's own file changes, but not when an imported
    # kernel does. The cache file is named after __qualname__, so a checksum there covers those.
    if dependencies := _find_kernel_files(function) - {inspect.getfile(function)}:
        sources = b"".join(Path(name).read_bytes() for name in sorted(dependencies))
        function.__qualname__ += f"_{zlib.crc32(sources):x}"
    options = {"error_model": "numpy", "nogil": True, "forceinline": True, "fastmath": fastmath}
    try:
        return cast(F, numba.njit(function, cache=True, **options))
    except RuntimeError:  # neither the installation nor the user's cache directory is writable
        return cast(F, numba.njit(function, **options))


def _find_kernel_files(function: Callable[..., Any]) -> set[str]:
    """Return the source files of `function` and of the kernels that it imports, transitively.

    Only kernels that are imported by name (`from module import kernel`) are detected.
    """
    file_names: set[str] = set()
    pending = [function]
    while pending:
        current = pending.pop()
        if (file_name := inspect.getfile(current)) not in file_names:
            file_names.add(file_name)
            pending += [value.py_func for value in current.__globals__.values() if is_jitted(value)]
    return file_names
