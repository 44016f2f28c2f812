"""Importing the libraries that only the `hardware` extra installs."""

from collections.abc import Iterator
from contextlib import contextmanager

from pyimos.core.errors import PyimosError


@contextmanager
def require_hardware_extra(device: str) -> Iterator[None]:
    """Convert an ImportError to a PyimosError that says what to install for `device`."""
    try:
        yield
    except ImportError as error:
        raise PyimosError(
            f'{device} requires additional libraries ({error}). Run: pip install "pyimos[hardware]"'
        ) from error
