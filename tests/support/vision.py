"""Images and simulated devices for the tests of the gaze."""

from contextlib import closing

import cv2
import numpy as np
import pytest

from pyimos.core.errors import PyimosError
from pyimos.senses.eye import open_eye
from pyimos.vision.scenes import get_photo_path
from pyimos_hardware import calibration
from pyimos_hardware.rig import Rig

WINDOW_PIXELS = 45
ZIGZAG_MOVES = [(7, 0), (-7, 0), (0, 7), (5, -5), (-5, -5), (-2.7, 6.5), (6.5, 2.7), (-7, 0)]


def generate_stripes(degrees, size=200):
    """Return bright bars at an angle of `degrees`, counterclockwise in the displayed image."""
    image = np.zeros((size, size), np.uint8)
    direction = np.array([np.cos(np.radians(degrees)), -np.sin(np.radians(degrees))])
    normal = np.array([-direction[1], direction[0]])
    for offset in range(-size, size, 23):
        center = size / 2 + offset * normal
        endpoints = [
            tuple(np.round((center + sign * size * direction) * 16).astype(int)) for sign in (-1, 1)
        ]
        cv2.line(image, *endpoints, 255, 6, cv2.LINE_AA, shift=4)
    return image


def generate_texture(size=200, seed=0):
    """Return an image from 0 to 1 with edges of every orientation."""
    image = cv2.GaussianBlur(np.random.default_rng(seed).random((size, size)), (0, 0), 2.5)
    return (image - image.min()) / np.ptp(image)


def get_photo_path_or_skip(name):
    try:
        return get_photo_path(name)
    except PyimosError as error:
        pytest.skip(str(error))


def write_png(path, image):
    path.write_bytes(cv2.imencode(".png", np.uint8(image / max(image.max(), 1) * 255))[1])


def write_video(path, frames):
    writer = cv2.VideoWriter(
        str(path), cv2.VideoWriter.fourcc(*"MJPG"), 30, frames[0].shape[::-1], False
    )
    for frame in frames:
        writer.write(np.uint8(frame.clip(0, 1) * 255))
    writer.release()
    return path


def make_fast_rig(picture=None, **options):
    defaults = {"size": (160, 120), "fps": 250, "latency": 0.008, "speed": 4000, "scale": 10}
    return Rig(generate_texture(600) if picture is None else picture, **defaults | options)


def open_rig_eye(rig, mount="rig", **options):
    return closing(open_eye(rig.address, window=WINDOW_PIXELS, mount=mount, **options))


def shorten_calibration(monkeypatch):
    """Reduce the wait for further motion, since a fast rig completes a move within one frame."""
    monkeypatch.setattr(calibration, "MIN_STILL_SECONDS", 0.02)


def shorten_timeouts(monkeypatch):
    monkeypatch.setattr(calibration, "WARM_UP_TIMEOUT_SECONDS", 0.1)
    monkeypatch.setattr(calibration, "MAX_LATENCY_SECONDS", 0.1)
    monkeypatch.setattr("pyimos_hardware.eye.MAX_LATENCY_SECONDS", 0.1)


def measure_position_error(eye, rig):
    """Return the pixels between `eye.place` and the position of `eye.window` in the scene."""
    window = eye.window.astype(np.float32)
    scores = cv2.matchTemplate(rig.scene, window, cv2.TM_CCOEFF_NORMED)
    column, row = np.add(cv2.minMaxLoc(scores)[3], len(window) // 2)
    height, width = rig.scene.shape
    return np.hypot(column - width // 2 - eye.place[0], height // 2 - row - eye.place[1])


def measure_move_errors(eye, rig, moves):
    """Make `moves`, which must succeed, and return the position error after each."""
    errors = []
    for move in moves:
        assert eye.move(*move)
        errors.append(measure_position_error(eye, rig))
    return errors
