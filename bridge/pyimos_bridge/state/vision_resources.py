"""The images and the camera that one NetLogo workspace has open."""

import functools
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np

from pyimos.core.errors import InputError, make_unknown_name_error
from pyimos.core.temporary_directory import TemporaryDirectory
from pyimos.senses.eye import Eye, open_eye
from pyimos.vision.edge_filters import Filters, Retina
from pyimos.vision.filtered_views import (
    downscale_image,
    render_eye_view,
    to_grayscale_levels,
    write_view,
)
from pyimos.vision.images import read_grayscale
from pyimos.vision.scenes import generate_line_image, get_photo_path

RETINA_CACHE_SIZE = 16
FILTER_OPTION_NAMES = [field.name for field in fields(Filters)]
MOUNT_OPTION_NAMES = ["mount", "travel", "settle", "channels"]


class VisionResources:
    """Cached retinas, at most one open camera, and a temporary directory for rendered views."""

    def __init__(self) -> None:
        # NetLogo imports images only from files.
        self._temporary_directory = TemporaryDirectory()
        self._load_cached_retina = functools.lru_cache(RETINA_CACHE_SIZE)(_load_retina)
        self._camera: tuple[Eye, Filters] | None = None

    def get_sample_path(self, name: str) -> Path:
        if name != "lines":
            return get_photo_path(name)
        path = self._temporary_directory.path / "lines.png"
        return path if path.exists() else write_view(path, generate_line_image())

    def load_retina(self, path: str, options: dict[str, Any]) -> Retina:
        _validate_option_names("picture", options, FILTER_OPTION_NAMES)
        file = Path(path).expanduser()
        status = file.stat() if file.is_file() else None  # Retina reports a missing file
        file_version = status and (status.st_mtime_ns, status.st_size)
        return self._load_cached_retina(path, file_version, **vars(Filters(**options)))

    def write_image_view(self, path: str, filtered: bool, options: dict[str, Any]) -> Path:
        if filtered:
            view = to_grayscale_levels(downscale_image(self.load_retina(path, options).filtered))
        else:
            image = downscale_image(read_grayscale(path))
            view = np.interp(image, (image.min(), image.max()), (0, 255)).astype(np.uint8)
        return self._write_view_file(view)

    @property
    def camera(self) -> tuple[Eye, Filters]:
        if self._camera is None:
            raise InputError("No camera is open. Call imos:open-camera first.")
        return self._camera

    def open_camera(self, source: str, options: dict[str, Any]) -> None:
        _validate_option_names("camera", options, FILTER_OPTION_NAMES + MOUNT_OPTION_NAMES)
        filters = Filters(
            **{name: options.pop(name) for name in FILTER_OPTION_NAMES if name in options}
        )
        self.close_camera()
        self._camera = open_eye(source, window=filters.window, **options), filters

    def write_camera_view(self) -> Path:
        return self._write_view_file(render_eye_view(*self.camera))

    def close_camera(self) -> None:
        camera, self._camera = self._camera, None
        if camera:
            eye, _ = camera
            eye.close()

    def close(self) -> None:
        with self._temporary_directory:
            self.close_camera()

    def _write_view_file(self, view: Any) -> Path:
        """Write a new file, since NetLogo keeps the last one open, which locks it on Windows."""
        for path in self._temporary_directory.path.glob("view-*.png"):
            with suppress(OSError):
                path.unlink()
        return write_view(self._temporary_directory.path / f"view-{uuid4().hex}.png", view)


def _load_retina(path: str, file_version: object, **options: Any) -> Retina:
    """Load a retina. `file_version` is only part of the cache key."""
    return Retina(path, **options)


def _validate_option_names(category: str, options: dict[str, Any], valid_names: list[str]) -> None:
    for name in options.keys() - valid_names:
        netlogo_names = [valid_name.replace("_", "-") for valid_name in valid_names]
        raise make_unknown_name_error(f"{category} option", name, netlogo_names)
