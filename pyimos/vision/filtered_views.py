"""Rendering filtered images for display."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pyimos.core.files import write_atomically
from pyimos.senses.eye import Eye
from pyimos.vision.edge_filters import Filters

MAX_DISPLAY_SIDE_PIXELS = 1200
BOX_COLOR_RGB = (255, 160, 0)


def downscale_image(image: NDArray[Any]) -> NDArray[Any]:
    """Resize `image` so that no side exceeds MAX_DISPLAY_SIDE_PIXELS."""
    height, width = image.shape
    factor = max(1.0, max(height, width) / MAX_DISPLAY_SIDE_PIXELS)
    size = max(1, round(width / factor)), max(1, round(height / factor))
    return cv2.resize(np.ascontiguousarray(image), size, interpolation=cv2.INTER_AREA)


def to_grayscale_levels(filtered: NDArray[Any]) -> NDArray[np.uint8]:
    """Map signed values to 8-bit levels, with 0 at mid-gray.

    Outliers are clipped, since one highlight would otherwise reduce the contrast of the rest.
    """
    magnitudes = np.abs(filtered[::3, ::3])
    limit = max(np.quantile(magnitudes, 0.995), magnitudes.max() / 10) or 1.0
    return np.asarray((filtered / limit * 127 + 128).clip(0, 255), np.uint8)


def render_eye_view(eye: Eye, filters: Filters) -> NDArray[np.uint8]:
    """Return the filtered frame in RGB, with a box around the Gabor filters' receptive field."""
    levels = to_grayscale_levels(filters.apply_dog(eye.frame / 255))
    view = np.repeat(levels[..., None], 3, axis=2)
    (column, row), radius = eye.spot, filters.filter_size // 2 + 1
    top_left, bottom_right = (column - radius, row - radius), (column + radius, row + radius)
    cv2.rectangle(view, top_left, bottom_right, BOX_COLOR_RGB, 2)
    return view


def write_view(path: Path, view: NDArray[np.uint8]) -> Path:
    """Write a grayscale or RGB image as a PNG file, and return `path`."""
    with write_atomically(path) as temporary_path:
        Image.fromarray(view).save(temporary_path, "PNG", compress_level=1)
    return path
