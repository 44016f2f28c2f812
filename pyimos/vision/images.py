"""Reading images of any bit depth and color mode as grayscale arrays."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from pyimos.core.arrays import Float64Array
from pyimos.core.errors import InputError
from pyimos.core.files import PathLike, read_bytes_limited
from pyimos.core.input_directory import find_files

ImageSource = PathLike | ArrayLike

MAX_PIXELS = 250 * 10**6
MAX_FILE_BYTES = 1000 * 10**6
HEIF_SUFFIXES = {".heic", ".heif", ".hif"}
IMAGE_SUFFIXES = {
    *HEIF_SUFFIXES,
    *(".png", ".jpg", ".jpeg", ".jfif", ".avif", ".webp", ".gif", ".tif", ".tiff"),
    *(".bmp", ".jp2", ".pbm", ".pgm", ".ppm", ".pnm", ".pfm", ".hdr"),
}
OPENCV_SILENT_LEVEL = 0
LUMA_WEIGHTS = (0.299, 0.587, 0.114)


@contextmanager
def suppress_opencv_logging() -> Iterator[None]:
    """Disable OpenCV's log, which would precede our error and could print a stream's password."""
    logging: Any = getattr(cv2.utils, "logging", cv2)  # older Macs have an OpenCV before 4.13
    previous_level = logging.setLogLevel(OPENCV_SILENT_LEVEL)
    try:
        yield
    finally:
        logging.setLogLevel(previous_level)


def is_path(source: object) -> bool:
    return isinstance(source, str) or hasattr(source, "__fspath__")


def find_image_files(directory: Path) -> list[Path]:
    """List the image files under `directory`, sorted by name. There must be at least one."""
    if paths := find_files(directory, IMAGE_SUFFIXES):
        return paths
    raise InputError(f"{directory} contains no images, such as JPEG, HEIC, PNG or TIFF files.")


def describe_image(source: Any) -> str:
    """Return the name of `source` for the start of an error message."""
    return str(source) if is_path(source) else "The image"


def read_grayscale(source: Any) -> Float64Array:
    """Convert a file, Pillow image or array to upright grayscale in [-1, 1], row 0 at the top.

    An array has shape (height, width), or a third axis with gray and alpha, RGB or RGBA.
    """
    name = describe_image(source)
    if is_path(source):
        source = _read_image_file(Path(source).expanduser())
    elif isinstance(source, Image.Image):
        image = ImageOps.exif_transpose(source)
        has_high_bit_depth = image.mode[0] in "IF"
        source = image if has_high_bit_depth else image.convert("RGBA")
    try:
        pixels = np.asarray(source)
    except ValueError as error:
        raise InputError(f"{name} must have rows of equal length.") from error
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    if pixels.dtype.kind not in "buif" or pixels.ndim != 3 or not 1 <= pixels.shape[2] <= 4:
        raise InputError(
            f"{name} must be a file path or a numeric array of shape (height, width) or "
            f"(height, width, up to 4 channels), not {pixels.dtype} of shape {pixels.shape}."
        )
    _validate_pixel_count(name, pixels.shape[1], pixels.shape[0])

    channel_count = pixels.shape[2]
    if channel_count < 3:
        grayscale = pixels[..., 0].astype(np.float64)
    else:
        grayscale = np.einsum(
            "yxc,c->yx", pixels[..., :3], LUMA_WEIGHTS, dtype=np.float64, casting="unsafe"
        )
    _normalize_in_place(grayscale, name)
    if channel_count in (2, 4):
        # Composite over mid-gray, so that both black and white drawings remain visible.
        alpha = pixels[..., -1].astype(np.float64)
        _normalize_in_place(alpha, name)
        grayscale -= 0.5
        grayscale *= alpha
    return grayscale


def _normalize_in_place(values: Float64Array, image_name: str) -> None:
    max_magnitude = max(values.max(initial=0), -values.min(initial=0))
    if not np.isfinite(max_magnitude):
        raise InputError(f"{image_name} has pixels that are NaN or infinite.")
    if max_magnitude:
        values /= max_magnitude


def _validate_pixel_count(image_name: object, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(
            f"{image_name} is {width:,} × {height:,}, more than {MAX_PIXELS // 10**6} million "
            "pixels, the limit. Crop it or scale it down."
        )


def _read_image_file(path: Path) -> NDArray[Any]:
    """Decode a file to upright pixels. Each library recognizes its formats, whatever the suffix."""
    if not path.is_file():
        raise InputError(f"There is no image file {path}.")
    data = read_bytes_limited(path, MAX_FILE_BYTES, "an image")
    try:
        pixels = _decode_with_opencv(path, data)
        return _decode_heif(path, data) if pixels is None else pixels
    except InputError:
        raise
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError, cv2.error) as error:
        raise _make_decode_error(path) from error


def _make_decode_error(path: Path) -> InputError:
    return InputError(
        f"{path} is not an image, or is corrupt. Supported formats include JPEG, HEIC, PNG and "
        "TIFF."
    )


def _decode_with_opencv(path: Path, data: bytes) -> NDArray[Any] | None:
    """Decode any format but HEIF, or return None. Pillow would lose 16-bit and float color."""
    # OpenCV cannot report the size before decoding, and it returns alpha only in a mode that
    # ignores the EXIF orientation. Pillow supplies both, except for float color formats.
    alpha = None
    with (
        _disable_pillow_checks(),
        suppress(UnidentifiedImageError),
        Image.open(io.BytesIO(data)) as image,
    ):
        _validate_pixel_count(path, *image.size)
        # OpenCV before 4.13 lacks GIF or ignores WebP's orientation, and accepts a truncated JPEG.
        if image.format in ("GIF", "WEBP"):
            mode = "RGBA" if image.has_transparency_data else "RGB"
            return np.asarray(ImageOps.exif_transpose(image).convert(mode))
        if image.format == "JPEG":
            image.draft("L", (1, 1))
            image.load()
        if image.has_transparency_data:
            alpha = np.asarray(ImageOps.exif_transpose(image).convert("RGBA").getchannel("A"))
    with suppress_opencv_logging():
        flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    if pixels is None:
        return None
    pixels = pixels if pixels.ndim == 2 else pixels[..., 2::-1]  # BGR to RGB
    return pixels if alpha is None else np.dstack([pixels, alpha])


def _decode_heif(path: Path, data: bytes) -> NDArray[Any]:
    try:
        import pi_heif
    except ImportError as error:  # its final release has no wheels for Python 3.15
        if path.suffix.lower() not in HEIF_SUFFIXES:
            raise _make_decode_error(path) from error
        raise InputError(
            f"Reading {path} needs pi-heif. Save the photo as JPEG or, with Python 3.14 or older, "
            "pip install pi-heif."
        ) from error
    image = pi_heif.open_heif(data, convert_hdr_to_8bit=False)
    _validate_pixel_count(path, *image.size)
    return np.array(image)  # libheif applies the orientation


@contextmanager
def _disable_pillow_checks() -> Iterator[None]:
    """Disable Pillow's warnings and its pixel limit, which some phones exceed (see MAX_PIXELS)."""
    previous_limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        Image.MAX_IMAGE_PIXELS = previous_limit
