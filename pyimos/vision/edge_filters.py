"""The paper's front end: a difference of Gaussians (DoG), then oriented Gabor filters."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from pyimos.core.arrays import Float32Array, Float64Array
from pyimos.core.errors import InputError, validate_integer, validate_number
from pyimos.vision.images import ImageSource, describe_image, read_grayscale
from pyimos.vision.odd_filters import build_filter_layout

MAX_ORIENTATIONS = 64
MAX_FILTER_SIZE = 255
STRIP_ROW_COUNT = 128  # must be at least MAX_FILTER_SIZE / 2
MIN_CONTRAST = 1e-9  # normalizing a lower contrast would amplify rounding error into edges


@dataclass
class Filters:
    """The parameters of the difference of Gaussians (DoG) and of the Gabor filter bank.

    Parameters
    ----------
    orientations : int, default 8
        Number of Gabor filters, from 2 to 64.
    filter_size : int, default 31
        Width of a Gabor filter in pixels: odd, from 5 to 255.
    dog_size : int, default 15
        Width of the DoG kernel in pixels: odd, from 3 to 255.
    """

    orientations: int = 8
    filter_size: int = 31
    dog_size: int = 15

    def __post_init__(self) -> None:
        self.orientations = validate_integer("orientations", self.orientations, 2, MAX_ORIENTATIONS)
        self.filter_size = _validate_odd_size("filter_size", self.filter_size, 5)
        self.dog_size = _validate_odd_size("dog_size", self.dog_size, 3)

    @property
    def window(self) -> int:
        """Width in pixels of the square region on which one response depends."""
        return self.filter_size + self.dog_size - 1

    @cached_property
    def gabors(self) -> Float64Array:
        """Gabor kernels (equation 5), of shape (orientations, y, x) with y upward.

        Kernel i is tuned to edges at i·180°/orientations.
        """
        size = self.filter_size
        y, x = np.indices((size, size)) - size // 2
        angles = np.arange(self.orientations)[:, None, None] * np.pi / self.orientations
        # The paper prints the carrier wave along the edge, which would rotate the table by 90°.
        edge_distance = y * np.cos(angles) - x * np.sin(angles)
        envelope = np.exp(-(x**2 + y**2) / (size / 2) ** 2)
        kernels: Float64Array = envelope * np.sin(4 * np.pi * edge_distance / size)
        return kernels

    def apply_dog(self, image: Float64Array) -> Float64Array:
        """Convolve an image with the difference of Gaussians (equations 1 to 3).

        Each Gaussian sums to 1, so uniform illumination gives no response.

        Parameters
        ----------
        image : ndarray of shape (height, width)
            Grayscale image.

        Returns
        -------
        ndarray of shape (height, width)
        """
        offsets = np.arange(self.dog_size) - self.dog_size // 2

        def blur_image(width: float) -> Float64Array:
            kernel = np.exp(-((offsets / width) ** 2))
            kernel /= kernel.sum()
            return np.asarray(
                cv2.sepFilter2D(image, -1, kernel, kernel, borderType=cv2.BORDER_REFLECT)
            )

        difference = blur_image(self.dog_size / 8)
        difference -= blur_image(self.dog_size / 4)
        return difference

    def apply_dog_in_place(self, image: Float64Array) -> Float64Array:
        """Overwrite an image with the result of `apply_dog`, one strip of rows at a time.

        Blurring a large photo at once would allocate gigabytes.

        Parameters
        ----------
        image : ndarray of shape (height, width)
            Grayscale image.

        Returns
        -------
        ndarray of shape (height, width)
            The same array as `image`.
        """
        radius, rows_above = self.dog_size // 2, image[:0]
        for start in range(0, len(image), STRIP_ROW_COUNT):
            stop = start + STRIP_ROW_COUNT
            padded_strip = np.concatenate([rows_above, image[start : stop + radius]])
            strip = self.apply_dog(padded_strip)[len(rows_above) :]
            rows_above = image[stop - radius : stop].copy()
            image[start:stop] = strip[:STRIP_ROW_COUNT]
        return image

    def compute_center_responses(self, window: Float64Array) -> Float64Array:
        """Return the Gabor responses at the center of an unfiltered square region.

        Parameters
        ----------
        window : ndarray
            Grayscale square whose side is `Filters.window` pixels, with row 0 at the top.

        Returns
        -------
        ndarray of shape (orientations,)
        """
        layout = build_filter_layout(self.apply_dog(window)[::-1].astype(np.float32), self.gabors)
        center = float(self.window // 2)
        return layout.compute_responses(center, center, self.orientations)


class Retina:
    """An image prepared for the agent's edge filters.

    The origin is the bottom left pixel, x points right and y points up. Both wrap around.

    Parameters
    ----------
    picture : path-like, PIL.Image.Image or array_like
        Image file, Pillow image, or array of shape (height, width) or (height, width, channels)
        with up to 4 channels.
    orientations : int, default 8
        Number of Gabor filters. Filter i is tuned to edges at i·180°/orientations.
    filter_size : int, default 31
        Width of a Gabor filter in pixels. Must be odd.
    dog_size : int, default 15
        Width of the difference of Gaussians in pixels. Must be odd.

    Attributes
    ----------
    filters : Filters
        The filter parameters and kernels.
    width, height : int
        Image size in pixels.
    contrast : float
        Largest magnitude of the difference of Gaussians, by which `filtered` is divided.

    Raises
    ------
    InputError
        If the image is unreadable, blank, smaller than the filters or over a size limit.
    """

    def __init__(
        self,
        picture: ImageSource,
        orientations: int = 8,
        *,
        filter_size: int = 31,
        dog_size: int = 15,
    ) -> None:
        self.filters = Filters(orientations, filter_size, dog_size)
        name, grayscale = describe_image(picture), read_grayscale(picture)
        self.height, self.width = grayscale.shape
        if min(grayscale.shape) < (min_side := self.filters.window):
            raise InputError(
                f"{name} is too small: it is {self.width} × {self.height} pixels, and the filters "
                f"need at least {min_side} × {min_side}. Use a larger image, or reduce "
                "filter_size or dog_size."
            )
        filtered = self.filters.apply_dog_in_place(grayscale)
        del grayscale
        filtered -= filtered.mean()  # equation 4
        self.contrast = float(max(filtered.max(), -filtered.min()))
        if self.contrast < MIN_CONTRAST:
            raise InputError(f"{name} is blank: it has no edges to learn from.")
        filtered /= self.contrast
        flipped = filtered[::-1].astype(np.float32)
        del filtered  # free the float64 array before the padded copy is allocated
        self.layout = build_filter_layout(flipped, self.filters.gabors)

    @property
    def filtered(self) -> Float32Array:
        """The image after the difference of Gaussians, from -1 to 1, with row 0 at the top."""
        interior = slice(self.layout.margin, -self.layout.margin)
        return self.layout.pixels[interior, interior][::-1]

    def responses(self, x: float, y: float) -> Float64Array:
        """Return each Gabor filter's response at the pixel nearest to a point (equation 8).

        Parameters
        ----------
        x, y : float
            Position in pixels from the bottom left corner.

        Returns
        -------
        ndarray of shape (orientations,)
        """
        x = validate_number("x", x, -1e12, 1e12) % self.width
        y = validate_number("y", y, -1e12, 1e12) % self.height
        return self.layout.compute_responses(x, y, self.filters.orientations)


def _validate_odd_size(name: str, value: object, min_size: int) -> int:
    size = validate_integer(name, value, min_size, MAX_FILTER_SIZE)
    if size % 2 == 0:
        raise InputError(f"{name} must be odd, so that the filter has a center, not {size}.")
    return size
