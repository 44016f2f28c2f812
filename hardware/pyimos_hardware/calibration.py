"""Estimating from the frames alone how a mount moves the view of its camera."""

import time
from dataclasses import dataclass

import numpy as np

from pyimos.core.arrays import Float64Array
from pyimos.core.errors import InputError, PyimosError
from pyimos_hardware.camera import Camera, Frame
from pyimos_hardware.frames import apply_bandpass, compute_frame_difference, estimate_displacement
from pyimos_hardware.mounts import Mount

WARM_UP_TIMEOUT_SECONDS = 3.0  # for the automatic exposure to converge
MAX_LATENCY_SECONDS = 3.0  # from a move command until a frame shows the end of the move
MIN_STILL_SECONDS = 0.2  # seconds without change, after which a move has ended
MIN_TEXTURE_GRAY_LEVELS = 0.15  # standard deviation of a band-passed frame
MAX_FRAME_NOISE = 0.5
MIN_PROBE_PIXELS = 8
AXIS_NAMES = ("pan", "tilt")


@dataclass
class StaticBaseline:
    """Measurements of a stationary camera."""

    frame_period: float  # seconds
    frame_noise: float  # median `compute_frame_difference` of consecutive frames


@dataclass
class MountCalibration:
    pixels_per_degree: Float64Array  # (2, 2): the view's (dx, dy), a column each for pan and tilt
    backlash: Float64Array  # degrees that each motor loses on reversing
    latency: float  # seconds from a move command until a frame shows the end of the move


def measure_static_baseline(camera: Camera) -> StaticBaseline:
    """Wait until the frames are textured and stable, and return their period and noise."""
    deadline = time.monotonic() + WARM_UP_TIMEOUT_SECONDS
    while True:
        # Skip the frames that may have been queued while the capture was opening.
        views = [apply_bandpass(camera.read_frame(time.monotonic() + 0.1), crop=False)]
        start_time = camera.frame_time
        frames = [camera.read_frame() for _ in range(6)]
        frame_period = (camera.frame_time - start_time) / len(frames)
        views += [apply_bandpass(frame, crop=False) for frame in frames]
        frame_noise = float(np.median(list(map(compute_frame_difference, views, views[1:]))))
        if frame_noise < MAX_FRAME_NOISE and views[-1].std() > MIN_TEXTURE_GRAY_LEVELS:
            return StaticBaseline(frame_period, frame_noise)
        if time.monotonic() > deadline:
            raise InputError(
                f"The view of {camera.name} is blank, dark or constantly changing. Uncover the "
                "camera, and point it at a still scene with edges of many orientations."
            )


def calibrate_mount(
    camera: Camera, mount: Mount, baseline: StaticBaseline, settle: float | None
) -> MountCalibration:
    """Move each motor in both directions. Each ends at home, approached from a positive angle."""
    calibrator = _AxisCalibrator(camera, mount, baseline, settle)
    columns, backlash = zip(*(calibrator.measure_axis(axis) for axis in range(2)), strict=True)
    matrix = np.column_stack(columns)
    if abs(np.linalg.det(matrix)) < 0.5 * np.prod(np.hypot(*matrix)):
        raise PyimosError(
            "Pan and tilt move the view in the same direction. Check the mount and the scene."
        )
    return MountCalibration(matrix, np.array(backlash), calibrator.max_latency)


class _AxisCalibrator:
    def __init__(
        self, camera: Camera, mount: Mount, baseline: StaticBaseline, settle: float | None
    ) -> None:
        self._camera, self._mount, self._settle_seconds = camera, mount, settle
        self._min_still_seconds = max(MIN_STILL_SECONDS, 4 * baseline.frame_period)
        self._change_threshold = 2 * baseline.frame_noise + 0.02
        self.max_latency = 0.0

    def measure_axis(self, axis: int) -> tuple[Float64Array, float]:
        """Return one motor's (dx, dy) in pixels per degree, and its backlash in degrees."""
        unit_vector = np.eye(2)[axis]
        max_angle = self._mount.quantize_angles(self._mount.travel)[axis]
        angle = 1.0
        while True:
            negative_frame = self._move_and_capture(-angle * unit_vector)
            home_frame = self._move_and_capture(0 * unit_vector)
            reversal_shift = _measure_shift(negative_frame, home_frame)
            if np.hypot(*reversal_shift) >= MIN_PROBE_PIXELS:
                break
            if angle >= max_angle:
                raise PyimosError(
                    f"The view hardly moves after a command to {AXIS_NAMES[axis]} by {angle:g}°. "
                    "Check the mount's type, power and wiring, or increase --travel."
                )
            angle = min(2 * angle, max_angle)
        # The reversal absorbed the backlash, so a further move in that direction has full length.
        full_shift = _measure_shift(home_frame, self._move_and_capture(angle * unit_vector))
        self._move_and_capture(0 * unit_vector)
        ratio = float(reversal_shift @ full_shift) / max(float(full_shift @ full_shift), 1e-9)
        residual = reversal_shift - ratio * full_shift
        if ratio > 1.3 or np.hypot(*residual) > 0.25 * np.hypot(*reversal_shift):
            raise PyimosError(
                f"The mount does not {AXIS_NAMES[axis]} linearly. It may be at the end of its "
                "travel, or the scene may be moving or periodic."
            )
        return full_shift / angle, max(0.0, angle * (1 - ratio))

    def _move_and_capture(self, angles: Float64Array) -> Frame:
        """Move to `angles`, and return a frame from after the view has settled."""
        reference_view = apply_bandpass(self._camera.read_frame())
        start_time = time.monotonic()
        self._mount.set_angles(angles)
        if self._settle_seconds is not None:
            return self._camera.read_frame(start_time + self._settle_seconds)
        change_time = None
        while True:
            frame = self._camera.read_frame()
            view, frame_time = apply_bandpass(frame), self._camera.frame_time
            has_timed_out = frame_time - start_time > MAX_LATENCY_SECONDS
            if compute_frame_difference(reference_view, view) > self._change_threshold:
                reference_view, change_time = view, frame_time
                if has_timed_out:
                    raise PyimosError(
                        f"The view does not settle within {MAX_LATENCY_SECONDS:g} s of a move. "
                        "Keep the scene still, or set the delay with --settle."
                    )
            elif change_time is None and has_timed_out:
                return frame
            elif change_time is not None and frame_time - change_time > self._min_still_seconds:
                self.max_latency = max(self.max_latency, change_time - start_time)
                return frame


def _measure_shift(before: Frame, after: Frame) -> Float64Array:
    shift = estimate_displacement(before, after)
    if shift is None:
        raise PyimosError(
            "Calibration cannot track the view. Center the camera on a still, textured scene."
        )
    return shift
