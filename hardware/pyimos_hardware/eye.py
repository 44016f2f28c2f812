"""A camera on a mount, as an eye that moves in pixels.

The motors move as close to the gaze position as they can, and a window in the frame compensates
for the remainder. A mount with 1° steps or backlash therefore still makes exact moves, and the
digital mount is the special case without motors.
"""

import contextlib
import math
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from pyimos.core.arrays import Float64Array
from pyimos.core.errors import InputError, PyimosError, validate_number
from pyimos.vision.gaze_moves import validate_step_length
from pyimos_hardware.calibration import (
    AXIS_NAMES,
    MAX_LATENCY_SECONDS,
    calibrate_mount,
    measure_static_baseline,
)
from pyimos_hardware.camera import Camera
from pyimos_hardware.frames import apply_bandpass, compute_frame_difference, estimate_displacement
from pyimos_hardware.mounts import Mount, open_mount, validate_mount

RETREAT_MOVE_LENGTHS = 3  # distance moved toward home instead of a move past a limit
LATENCY_SAFETY_FACTOR = 1.2
MAX_CONSECUTIVE_FAILURES = 3


class CameraEye:
    """A `pyimos.senses.eye.Eye` whose window moves within the frame of a fixed camera."""

    def __init__(self, camera: Camera, window: int) -> None:
        self.name, self._camera, self._radius = camera.name, camera, window // 2
        self.frame = camera.read_frame()
        height, width = self.frame.shape
        if min(height, width) < 2 * window:
            raise InputError(
                f"The frames of {self.name} are too small: they are {width} × {height} pixels, "
                f"and the gaze needs at least {2 * window} × {2 * window}."
            )
        self._baseline = measure_static_baseline(camera)
        self.facts: dict[str, Any] = {"frame": f"{width} × {height} px"}
        if camera.is_live:
            self.facts["frames_per_second"] = round(1 / self._baseline.frame_period)
        self.frame = camera.read_frame()
        self.place = (0.0, 0.0)
        self.spot = self._to_frame_coordinates(np.zeros(2))

    @property
    def window(self) -> Float64Array:
        (column, row), radius = self.spot, self._radius
        rows = slice(row - radius, row + radius + 1)
        return self.frame[rows, column - radius : column + radius + 1] / 255

    def move(self, dx: float, dy: float) -> bool:
        step = np.array(
            [validate_number("dx", dx, -1e4, 1e4), validate_number("dy", dy, -1e4, 1e4)]
        )
        position, length = np.array(self.place), math.hypot(*step)
        if self._is_reachable(position + step):
            return self._set_position(position + step)
        home_distance = math.hypot(*position)
        if not home_distance:
            raise InputError(
                f"A move of {length:g} px is out of range. Shorten it, or increase --travel."
            )
        self._set_position(position * max(0.0, 1 - RETREAT_MOVE_LENGTHS * length / home_distance))
        return False

    def check(self, length: float) -> list[float]:
        length, errors = validate_step_length(length), []
        for angle in np.arange(8) * math.pi / 8:
            outward_step = length * np.array([math.cos(angle), math.sin(angle)])
            for step in (outward_step, -outward_step):
                previous_frame, previous_spot = self.frame, self.spot
                self.move(*step)
                view_shift = estimate_displacement(previous_frame, self.frame)
                window_shift = np.subtract(self.spot, previous_spot) * (1, -1)
                if view_shift is None:
                    errors.append(math.inf)
                else:
                    errors.append(math.hypot(*(view_shift + window_shift - step)))
        return errors

    def close(self) -> None:
        self._camera.close()

    def _to_frame_coordinates(self, offset: Float64Array) -> tuple[int, int]:
        """Convert an (x, y) `offset` from the frame center, y upward, to (column, row)."""
        height, width = self.frame.shape
        return width // 2 + round(offset[0]), height // 2 - round(offset[1])

    def _is_window_in_frame(self, offset: Float64Array) -> bool:
        (column, row), (height, width) = self._to_frame_coordinates(offset), self.frame.shape
        return min(column, row, width - 1 - column, height - 1 - row) >= self._radius

    def _is_reachable(self, position: Float64Array) -> bool:
        return self._is_window_in_frame(position)

    def _set_position(self, position: Float64Array) -> bool:
        """Move the gaze to `position`, capture a frame, and return whether it shows the move."""
        self.frame = self._camera.read_frame()
        self.place = float(position[0]), float(position[1])
        self.spot = self._to_frame_coordinates(position)
        return True


class MountedEye(CameraEye):
    """An eye whose camera is moved by motors."""

    def __init__(self, camera: Camera, window: int, mount: Mount, settle: float | None) -> None:
        super().__init__(camera, window)
        self._mount = mount
        calibration = calibrate_mount(camera, mount, self._baseline, settle)
        self._pixels_per_degree = calibration.pixels_per_degree
        self._degrees_per_pixel = np.linalg.inv(calibration.pixels_per_degree)
        self._half_backlash = calibration.backlash / 2
        self._shaft_angles = self._half_backlash.copy()  # actual, as opposed to commanded
        if settle is None:
            settle = calibration.latency * LATENCY_SAFETY_FACTOR + self._baseline.frame_period
        self._settle_seconds = settle
        self._failure_count = 0
        self._capture_frame()
        self.spot = self._to_frame_coordinates(-self._pixels_per_degree @ self._shaft_angles)
        for axis, name in enumerate(AXIS_NAMES):
            x, y = self._pixels_per_degree[:, axis]
            direction = round(math.degrees(math.atan2(y, x))) % 360
            self.facts[name] = (
                f"{math.hypot(x, y):.1f} px a degree towards {direction}°, "
                f"backlash {calibration.backlash[axis]:.1f}°, travel ±{mount.travel[axis]:g}°"
            )
        self.facts["wait_after_a_move"] = f"{self._settle_seconds:.3f} s"

    def close(self) -> None:
        try:
            _park_mount(self._mount)
        finally:
            super().close()

    def _predict_shaft_angles(self, position: Float64Array) -> Float64Array:
        angles = self._mount.quantize_angles(self._degrees_per_pixel @ position)
        return self._shaft_angles.clip(angles - self._half_backlash, angles + self._half_backlash)

    def _is_reachable(self, position: Float64Array) -> bool:
        is_within_travel = (np.abs(self._degrees_per_pixel @ position) <= self._mount.travel).all()
        offset = position - self._pixels_per_degree @ self._predict_shaft_angles(position)
        return bool(is_within_travel) and self._is_window_in_frame(offset)

    def _set_position(self, position: Float64Array) -> bool:
        shaft_angles, start_time = self._predict_shaft_angles(position), time.monotonic()
        is_moving = self._mount.set_angles(self._degrees_per_pixel @ position)
        view_shift = self._pixels_per_degree @ (shaft_angles - self._shaft_angles)
        dx, dy = np.round(view_shift).astype(int).tolist()
        settle_time = start_time + self._settle_seconds if is_moving else 0.0
        move_succeeded = self._wait_for_view_shift(settle_time, dx, dy)
        self._shaft_angles, self.place = shaft_angles, (float(position[0]), float(position[1]))
        self.spot = self._to_frame_coordinates(position - self._pixels_per_degree @ shaft_angles)
        if self._failure_count >= MAX_CONSECUTIVE_FAILURES:
            raise PyimosError(
                "The mount has stopped moving the view. It may be jammed, unpowered or at the "
                "end of its range, which a lower --travel avoids."
            )
        return move_succeeded

    def _wait_for_view_shift(self, settle_time: float, dx: int, dy: int) -> bool:
        """Capture frames after `settle_time` until one shows the shift, or return False on timeout.

        One frame is not sufficient, because a stream's latency can exceed the calibrated value.
        """
        previous_view, is_late = self._view, False
        self._capture_frame(settle_time)
        if math.hypot(dx, dy) < 2:
            return True
        while (
            compute_frame_difference(previous_view, self._view)
            < compute_frame_difference(previous_view, self._view, dx, dy) / 2
        ):
            if self._camera.frame_time > settle_time + MAX_LATENCY_SECONDS:
                self._failure_count += 1
                return False
            is_late = True
            self._capture_frame()
        if is_late:  # the last frame may show the move in progress
            self._capture_frame(self._camera.frame_time + self._settle_seconds)
        self._failure_count = 0
        return True

    def _capture_frame(self, after_time: float = 0.0) -> None:
        self.frame = self._camera.read_frame(after_time)
        self._view = apply_bandpass(self.frame)


def open_eye(
    source: str | int,
    *,
    window: int,
    mount: str = "digital",
    travel: float | Sequence[float] | None = None,
    settle: float | None = None,
    channels: Sequence[int] | None = None,
) -> CameraEye:
    """Open and calibrate a camera and its mount. The options are those of `pyimos.gaze_camera`."""
    mount_type = validate_mount(mount, travel=travel, settle=settle, channels=channels)
    settle = None if settle is None else validate_number("settle", settle, 0, 60)
    with contextlib.ExitStack() as cleanup_on_failure:
        camera = Camera(source)
        cleanup_on_failure.callback(camera.close)
        if mount_type != "digital" and not camera.is_live:
            raise InputError(f"No mount can move the file {camera.name}. Omit --mount.")
        motorized_mount = open_mount(mount, camera, travel, channels)
        if motorized_mount is None:
            eye = CameraEye(camera, window)
        else:
            cleanup_on_failure.callback(_park_mount, motorized_mount)
            eye = MountedEye(camera, window, motorized_mount, settle)
        eye.facts = {"mount": mount_type, **eye.facts}
        cleanup_on_failure.pop_all()
    return eye


def _park_mount(mount: Mount) -> None:
    # An error from a disconnected mount must not mask the original error.
    with contextlib.suppress(PyimosError):
        mount.close()
