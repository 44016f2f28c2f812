"""The interface between a gaze and a camera. Entry points provide the implementations."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from pyimos.core.arrays import Float64Array
from pyimos.core.registry import Registry, validate_options

EYES = Registry("eye", "pyimos.eyes", {})


class Eye(Protocol):
    """A square window on a scene. It moves in pixels, with x to the right and y upward.

    Attributes
    ----------
    name : str
        Name of the source, without credentials.
    facts : dict
        Calibration results, for display.
    frame : ndarray of uint8
        The entire latest frame, with row 0 at the top.
    place : (float, float)
        Gaze position (x, y), in pixels from the initial position.
    spot : (int, int)
        Column and row of the gaze in `frame`.
    """

    name: str
    facts: dict[str, Any]
    frame: NDArray[np.uint8]
    place: tuple[float, float]
    spot: tuple[int, int]

    @property
    def window(self) -> Float64Array:
        """The square region centered on the gaze, with values from 0 to 1."""

    def move(self, dx: float, dy: float) -> bool:
        """Move the gaze, and capture a frame once the view has settled.

        Parameters
        ----------
        dx, dy : float
            Displacement in pixels.

        Returns
        -------
        bool
            False if the actual move was not the requested one.
        """

    def check(self, length: float) -> list[float]:
        """Move in several directions, and measure the error of each move.

        Parameters
        ----------
        length : float
            Length of each move in pixels.

        Returns
        -------
        list of float
            The error of each move in pixels.
        """

    def close(self) -> None:
        """Park the mount and release the devices."""


def open_eye(source: str | int, *, window: int, **options: Any) -> Eye:
    """Open and calibrate a camera or a registered eye.

    Parameters
    ----------
    source : str or int
        Device number or path, video file, stream URL, or a registered eye as NAME or
        NAME:ARGUMENT.
    window : int
        Side of the square window in pixels.
    **options
        Passed to the eye's factory, except those that are None.

    Returns
    -------
    Eye
    """
    name, _, argument = str(source).partition(":")
    if name != "camera" and name in EYES.list_names():
        source = argument
    else:
        name = "camera"
    factory = EYES.get_factory(name)
    explicit_options = {option: value for option, value in options.items() if value is not None}
    validate_options(name, factory, explicit_options, positional_count=1)
    eye: Eye = factory(source, window=window, **explicit_options)
    return eye
