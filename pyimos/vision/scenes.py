"""Sample images: the paper's lines, and photographs that other libraries distribute."""

import functools
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyimos.core.arrays import Float64Array
from pyimos.core.errors import PyimosError, make_unknown_name_error

LINE_ORIENTATIONS = 4
LINE_IMAGE_WIDTH, LINE_IMAGE_HEIGHT = 640, 480
LINE_SPACING_PIXELS = 100  # a spacing that tiles the image would trap the gaze on a closed line

# The constants of the rule "channel" were tuned on these photos.
PHOTOS = {
    "camera": "skimage/data/camera.png",
    "astronaut": "skimage/data/astronaut.png",
    "coffee": "skimage/data/coffee.png",
    "chelsea": "skimage/data/chelsea.png",
    "rocket": "skimage/data/rocket.jpg",
    "grass": "skimage/data/grass.png",
    "gravel": "skimage/data/gravel.png",
    "china": "sklearn/datasets/images/china.jpg",
    "flower": "sklearn/datasets/images/flower.jpg",
}
HELD_OUT_PHOTOS = {
    "cell": "skimage/data/cell.png",
    "coins": "skimage/data/coins.png",
    "hubble": "skimage/data/hubble_deep_field.jpg",
    "moon": "skimage/data/moon.png",
    "motorcycle": "skimage/data/motorcycle_left.png",
    "retina": "skimage/data/retina.jpg",
    "tissue": "skimage/data/ihc.png",
}
ANISOTROPIC_PHOTOS = {"brick": "skimage/data/brick.png"}


def generate_line_image() -> NDArray[np.uint8]:
    """Return Figure 4: white lines on black, 3 pixels wide, at 0°, 45°, 90° and 135°."""
    rows, x = np.indices((LINE_IMAGE_HEIGHT, LINE_IMAGE_WIDTH))
    # The width is measured perpendicular to each line. The gaze cannot follow thinner diagonals.
    is_on_line = (compute_line_distances(x, LINE_IMAGE_HEIGHT - 1 - rows) <= 1.5).any(axis=0)
    return np.where(is_on_line, 255, 0).astype(np.uint8)


def compute_line_distances(x: NDArray[Any], y: NDArray[Any]) -> Float64Array:
    """Return the distance from (x, y), y upward, to the nearest line of each of 4 orientations."""
    rows, half_spacing = LINE_IMAGE_HEIGHT - 1 - y, LINE_SPACING_PIXELS / 2
    projections = ((rows, 1), (rows + x, 2**0.5), (x, 1), (rows - x, 2**0.5))
    return np.stack(
        [
            abs((projection + half_spacing) % LINE_SPACING_PIXELS - half_spacing) / norm
            for projection, norm in projections
        ]
    )


@functools.cache
def get_photo_path(name: str) -> Path:
    """Return the path of a sample photograph in scikit-image or scikit-learn."""
    photos = PHOTOS | HELD_OUT_PHOTOS | ANISOTROPIC_PHOTOS
    if name not in photos:
        raise make_unknown_name_error("photo", name, photos)
    package, _, relative_path = photos[name].partition("/")
    spec = find_spec(package)  # much faster than importing the package
    if spec is None or spec.origin is None:
        raise PyimosError(
            f'The photo {name!r} needs scikit-image. Run: pip install "pyimos[papers]"'
        )
    return Path(spec.origin).parent / relative_path
