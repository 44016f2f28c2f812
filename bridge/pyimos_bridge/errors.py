"""The exceptions of the NetLogo bridge."""

from typing import Any

from pyimos.core.errors import PyimosError


class NetLogoError(PyimosError):
    """NetLogo failed to start, or a model or command failed to compile or run."""


class NetLogoNotFound(NetLogoError):
    """No NetLogo installation, or no Java runtime that can run it, was found."""


class UnsupportedNetLogo(NetLogoNotFound):
    """The requested NetLogo, or the only one, is too old."""


class CompileError(NetLogoError):
    """The piece of code that an experiment calls `key` does not compile."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


class PartialFailureError(Exception):
    """A primitive failed for one agent of an agentset, with the error in `__cause__`.

    `results` holds the results of the preceding agents, which NetLogo must still apply.
    """

    def __init__(self, results: list[Any]) -> None:
        self.results = results
