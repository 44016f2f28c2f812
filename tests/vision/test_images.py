"""Reading image files and arrays."""

import struct
import sys
import zlib
from importlib.util import find_spec

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from pyimos import InputError, Retina
from pyimos.vision.images import read_grayscale
from tests.support.paths import DATA_DIRECTORY
from tests.support.vision import generate_texture

GRAY = generate_texture()[:90, :120]
GRAY_UINT8 = np.round(GRAY * 255).astype(np.uint8)
HEIC_PATH = DATA_DIRECTORY / "sideways.heic"  # GRAY_UINT8, stored rotated by 90°
requires_heif = pytest.mark.skipif(not find_spec("pi_heif"), reason="pi-heif is not installed")


def make_opencv_writer(suffix, pixels):
    return lambda path: path.write_bytes(cv2.imencode(suffix, pixels)[1].tobytes())


def to_rgb(gray):
    return np.dstack([gray] * 3)


def make_rgba_drawing(level):
    return np.dstack(
        [np.full_like(GRAY_UINT8, level)] * 3 + [GRAY_UINT8 if level else 255 - GRAY_UINT8]
    )


# The low-contrast 16-bit images would be blank if they were reduced to 8 bits.
IMAGE_WRITERS = {
    "gray.png": make_opencv_writer(".png", GRAY_UINT8),
    "color.bmp": make_opencv_writer(".bmp", to_rgb(GRAY_UINT8)),
    "color.jpg": make_opencv_writer(".jpg", to_rgb(GRAY_UINT8)),
    "low-contrast-16.png": make_opencv_writer(".png", GRAY_UINT8.astype(np.uint16)),
    "low-contrast-color-16.png": make_opencv_writer(".png", to_rgb(GRAY_UINT8).astype(np.uint16)),
    "low-contrast-alpha-16.png": make_opencv_writer(
        ".png", np.dstack([to_rgb(GRAY_UINT8), np.full(GRAY_UINT8.shape, 65535)]).astype(np.uint16)
    ),
    "16.tif": make_opencv_writer(".tif", (GRAY * 65535).astype(np.uint16)),
    "float.tif": make_opencv_writer(".tif", (GRAY * 1e-12).astype(np.float32)),
    "float-color.tif": make_opencv_writer(".tif", to_rgb(GRAY * 900 - 400).astype(np.float32)),
    "black-ink.png": make_opencv_writer(".png", make_rgba_drawing(0)),
    "white-ink.png": make_opencv_writer(".png", make_rgba_drawing(255)),
    "gray-alpha.png": lambda path: Image.fromarray(GRAY_UINT8).convert("LA").save(path),
    "palette.gif": lambda path: Image.fromarray(GRAY_UINT8).convert("P").save(path),
    "print.jpg": lambda path: Image.fromarray(GRAY_UINT8).convert("CMYK").save(path, quality=95),
    "ça 写真 $x.PNG": make_opencv_writer(".png", GRAY_UINT8),
    "really-a-png.jpg": make_opencv_writer(".png", GRAY_UINT8),
}


def compute_correlation(first, second):
    assert first.shape == second.shape
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


def encode_png_with_header_size(width, height):
    data = bytearray(cv2.imencode(".png", GRAY_UINT8)[1])
    data[16:24] = struct.pack(">II", width, height)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    return bytes(data)


@pytest.mark.parametrize("name", IMAGE_WRITERS)
def test_file_formats_give_same_filtered_image(name, tmp_path):
    IMAGE_WRITERS[name](tmp_path / name)
    assert compute_correlation(Retina(tmp_path / name).filtered, Retina(GRAY).filtered) > 0.99


@pytest.mark.parametrize(
    "pixels",
    [
        GRAY_UINT8.tolist(),
        to_rgb(GRAY),
        make_rgba_drawing(0),
        GRAY[..., None],
        Image.fromarray(GRAY_UINT8).convert("P"),
    ],
    ids=["list", "float color", "alpha", "one channel", "pillow"],
)
def test_array_types_give_same_filtered_image(pixels):
    assert compute_correlation(Retina(pixels).filtered, Retina(GRAY).filtered) > 0.99


def test_color_file_and_array_have_same_channel_order(tmp_path):
    pixels = np.dstack([GRAY_UINT8, GRAY_UINT8[::-1], GRAY_UINT8[:, ::-1]])
    Image.fromarray(pixels).save(tmp_path / "a.png")
    assert read_grayscale(tmp_path / "a.png") == pytest.approx(read_grayscale(pixels))
    assert (
        compute_correlation(read_grayscale(pixels), np.array(Image.fromarray(pixels).convert("L")))
        > 0.999
    )


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("a.jpg", "RGB"),
        ("a.png", "L"),
        ("a.png", "RGBA"),
        ("a.tif", "RGB"),
        ("a.tif", "RGBA"),
        ("a.webp", "RGB"),
    ],
)
@pytest.mark.parametrize(
    ("orientation", "stored_pixels"),
    [(6, np.rot90(GRAY_UINT8)), (8, np.rot90(GRAY_UINT8, -1)), (2, GRAY_UINT8[:, ::-1])],
    ids="682",
)
def test_exif_orientation_is_applied(name, mode, orientation, stored_pixels, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(stored_pixels).convert(mode).save(tmp_path / name, exif=exif)
    assert compute_correlation(read_grayscale(tmp_path / name), GRAY) > 0.99


@requires_heif
def test_heic_is_read_upright():
    assert compute_correlation(read_grayscale(HEIC_PATH), GRAY) > 0.99


def test_heic_without_pi_heif_names_package_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "pi_heif", None)
    with pytest.raises(InputError, match="pip install pi-heif"):
        read_grayscale(HEIC_PATH)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "not an image"),
        (b"Dear reader,", "not an image"),
        (cv2.imencode(".png", GRAY_UINT8)[1].tobytes()[:2000], "corrupt"),
        (cv2.imencode(".jpg", GRAY_UINT8)[1].tobytes()[:2000], "corrupt"),
        pytest.param(HEIC_PATH.read_bytes()[:900], "corrupt", marks=requires_heif),
        (encode_png_with_header_size(16_000, 16_000), "more than 250 million pixels"),
        (encode_png_with_header_size(60_000, 60_000), "more than 250 million pixels"),
    ],
    ids=["empty", "text", "truncated png", "truncated jpeg", "truncated heic", "large", "huge"],
)
def test_invalid_file_raises_input_error_without_logging(data, message, tmp_path, capfd):
    (tmp_path / "a.png").write_bytes(data)
    with pytest.raises(InputError, match=f"a.png.*{message}"):
        Retina(tmp_path / "a.png")
    assert not capfd.readouterr().err


# HEIC is omitted because pi-heif 1.4 crashes if the name of a metadata block is not UTF-8.
@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif", ".gif", ".webp"])
@settings(max_examples=20)
@given(byte_index=st.integers(0, 200), byte=st.integers(0, 255))
def test_corrupt_header_decodes_or_raises_input_error(suffix, byte_index, byte, tmp_path):
    data = bytearray(cv2.imencode(suffix, to_rgb(GRAY_UINT8))[1])
    data[byte_index] = byte
    (tmp_path / "corrupt-header").write_bytes(data)
    try:
        assert read_grayscale(tmp_path / "corrupt-header").ndim == 2
    except InputError as error:
        assert "corrupt-header" in str(error)


@pytest.mark.parametrize(
    ("pixels", "message"),
    [
        (np.zeros((99, 99)), "blank"),
        (np.full((99, 99, 3), 0.3), "blank"),
        (np.full((99, 99), 1e9), "blank"),
        (np.dstack([to_rgb(GRAY_UINT8), 0 * GRAY_UINT8]), "blank"),
        (GRAY[:44], "too small"),
        (np.zeros((0, 0)), "too small"),
        (np.where(GRAY > 0.9, np.nan, GRAY), "NaN"),
        (np.zeros((3, 99, 99)), "shape"),
        (np.broadcast_to(0, (16_000, 16_000)), "million pixels"),
        ([[1, 2], [3]], "rows of equal length"),
        ("no-such.png", "no image file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_image_raises_input_error(pixels, message):
    with pytest.raises(InputError, match=message):
        Retina(pixels)


@requires_heif
def test_heic_is_read_despite_wrong_suffix(tmp_path):
    (tmp_path / "a.jpg").write_bytes(HEIC_PATH.read_bytes())
    assert np.array_equal(read_grayscale(tmp_path / "a.jpg"), read_grayscale(HEIC_PATH))


def test_png_with_heic_suffix_is_read_without_pi_heif(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pi_heif", None)
    make_opencv_writer(".png", GRAY_UINT8)(tmp_path / "a.heic")
    assert np.array_equal(read_grayscale(tmp_path / "a.heic"), read_grayscale(GRAY_UINT8))
