"""Comparing frames, to detect a change of view and to measure its displacement."""

import cv2
import numpy as np

from pyimos.core.arrays import Float32Array, Float64Array
from pyimos_hardware.camera import Frame

CENTER_CROP_SHAPE = (240, 320)  # rows and columns; sufficient to detect a change of view
MIN_MATCH_CORRELATION = 0.5


def apply_bandpass(frame: Frame, *, crop: bool = True) -> Float32Array:
    """Remove pixel noise and slow exposure changes from `frame` or, if `crop`, from its center."""
    if crop:
        crop_height, crop_width = CENTER_CROP_SHAPE
        top = max(0, (frame.shape[0] - crop_height) // 2)
        left = max(0, (frame.shape[1] - crop_width) // 2)
        frame = frame[top : top + crop_height, left : left + crop_width]
    denoised = cv2.GaussianBlur(frame.astype(np.float32), (0, 0), 1.2)
    return np.asarray(denoised - cv2.blur(denoised, (11, 11)), np.float32)


def compute_frame_difference(
    before: Float32Array, after: Float32Array, dx: int = 0, dy: int = 0
) -> float:
    """Return the normalized squared difference of two band-passed frames.

    It is 0 if `after` is the view of `before` moved by (`dx`, `dy`), y upward, and about 1 if the
    frames are unrelated.
    """
    height, width = before.shape
    if abs(dx) >= width or abs(dy) >= height:
        return 1.0

    def crop_overlap(view: Float32Array, right: int, down: int) -> Float32Array:
        return view[max(down, 0) : height + min(down, 0), max(right, 0) : width + min(right, 0)]

    before, after = crop_overlap(before, dx, -dy), crop_overlap(after, -dx, dy)
    energy = cv2.norm(before, cv2.NORM_L2SQR) + cv2.norm(after, cv2.NORM_L2SQR)
    return cv2.norm(before, after, cv2.NORM_L2SQR) / energy if energy else 1.0


def estimate_displacement(before: Frame, after: Frame) -> Float64Array | None:
    """Return the view's (dx, dy) over the scene, y upward, or None if the frames do not match.

    This uses template matching, since phase correlation would lock onto the fixed block grid of a
    compressed stream.
    """
    top, left = (side // 4 for side in after.shape)
    template = apply_bandpass(after, crop=False)[top:-top, left:-left]
    scores = cv2.matchTemplate(apply_bandpass(before, crop=False), template, cv2.TM_CCOEFF_NORMED)
    _, max_score, _, (column, row) = cv2.minMaxLoc(scores)
    is_interior = 0 < row < scores.shape[0] - 1 and 0 < column < scores.shape[1] - 1
    if max_score < MIN_MATCH_CORRELATION or not is_interior:
        return None
    x = column + _interpolate_peak(*scores[row, column - 1 : column + 2])
    y = row + _interpolate_peak(*scores[row - 1 : row + 2, column])
    return np.array([x - left, top - y])


def _interpolate_peak(left: float, center: float, right: float) -> float:
    """Return the offset from the center sample to the vertex of a parabola through all three."""
    curvature = left - 2 * center + right
    return float((left - right) / (2 * curvature)) if curvature else 0.0
