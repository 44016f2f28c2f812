"""The standard streams: reserving them for a protocol, and surviving their disconnection."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, BinaryIO, TextIO

from pyimos.core.operating_system import DISCONNECTED_ERRNOS


def detach_stdio() -> tuple[BinaryIO, BinaryIO]:
    """Return private copies of stdin and stdout, and redirect the originals.

    Subsequent output goes to stderr and input is empty, so user code cannot corrupt the protocol.
    """
    sys.stdout.flush()
    pipes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return pipes


@contextmanager
def ignore_disconnected_output() -> Iterator[None]:
    """Discard the output to a closed terminal or pipe, instead of raising OSError."""
    stdout: Any = sys.stdout and _DisconnectableStream(sys.stdout)
    stderr: Any = sys.stderr and _DisconnectableStream(sys.stderr)
    with redirect_stdout(stdout), redirect_stderr(stderr):
        yield


class _DisconnectableStream:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with self._discard_if_disconnected():
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with self._discard_if_disconnected():
            self._stream.flush()

    @contextmanager
    def _discard_if_disconnected(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno not in DISCONNECTED_ERRNOS:
                raise
            # Redirect the descriptor, so that the interpreter's flush at exit also succeeds.
            null_descriptor = os.open(os.devnull, os.O_WRONLY)
            os.dup2(null_descriptor, self._stream.fileno())
            os.close(null_descriptor)
