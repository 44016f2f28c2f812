"""The whisker rig protocol and its registry."""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from pyimos.core.registry import Registry, validate_options

if TYPE_CHECKING:
    from pyimos.core.arrays import Float32Array

RIGS = Registry("rig", "pyimos.rigs", {})
DEFAULT_RIG_NAME = "whisker"


@dataclass
class Take:
    """The progress and statistics of one recording. Levels are fractions of full scale.

    Attributes
    ----------
    path : Path
        The WAV file.
    seconds : float
        The duration recorded so far.
    level : float
        The peak level of the latest block.
    peak : float
        The peak level of the recording.
    clipped_samples : int
        The number of samples at full scale.
    dropouts_at : list of float
        The times at which dropped samples were detected, in seconds.
    complete : bool
        Whether the requested duration was recorded.
    """

    path: Path
    seconds: float = 0
    level: float = 0
    peak: float = 0
    clipped_samples: int = 0
    dropouts_at: list[float] = field(default_factory=list)
    complete: bool = False


class Rig(Protocol):
    """A whisker on a microphone, with optional servos that sweep it and turn a texture wheel."""

    @property
    def rate(self) -> int:
        """The sample rate in Hz."""

    @staticmethod
    def microphones() -> list[str]:
        """List the available input devices.

        Returns
        -------
        list of str
            The lines that `pyimos whisker record --list` prints.
        """

    def listen(self, seconds: float | None = None) -> Generator["Float32Array", None, None]:
        """Sweep the whisker and stream its signal. Closing the generator stops the sweep.

        Parameters
        ----------
        seconds : float, optional
            The duration. By default, until the generator is closed.

        Yields
        ------
        ndarray
            The next 1-D block of samples, at `rate`.
        """

    def record(self, take: Take, seconds: float, progress: Callable[[], object]) -> None:
        """Record a new WAV file, and write the rig's settings next to it.

        Parameters
        ----------
        take : Take
            Has the output path. Its other fields are updated after each block.
        seconds : float
            The duration.
        progress : callable
            Called without arguments after each update of `take`.
        """

    def present(self, index: int, count: int) -> None:
        """Turn the wheel, if there is one, to put a texture under the whisker.

        Parameters
        ----------
        index : int
            The 0-based index of the texture.
        count : int
            The number of textures on the wheel.
        """

    def close(self) -> None:
        """Release the devices."""


def open_rig(kind: str = DEFAULT_RIG_NAME, **options: Any) -> "closing[Rig]":
    """Open a rig by name.

    Parameters
    ----------
    kind : str, default "whisker"
        A name in `RIGS`.
    **options
        Keyword arguments for the rig's constructor.

    Returns
    -------
    context manager
        Yields the `Rig`, and closes it on exit.

    Raises
    ------
    InputError
        If `kind` or an option is unknown.
    """
    factory = RIGS.get_factory(str(kind))
    validate_options("rig", factory, options, positional_count=0)
    return closing(factory(**options))
