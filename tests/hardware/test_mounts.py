"""The UVC and servo mounts, with fake devices."""

from contextlib import closing

import cv2
import numpy as np
import pytest

from pyimos import InputError, PyimosError
from pyimos.senses.eye import open_eye
from pyimos_hardware import fake_servos
from pyimos_hardware.mounts import ServoMount, UvcRelativeMount
from tests.support.operating_system import requires_pty, skip_on_windows
from tests.support.vision import (
    WINDOW_PIXELS,
    ZIGZAG_MOVES,
    make_fast_rig,
    measure_move_errors,
    open_rig_eye,
    shorten_calibration,
)


@pytest.fixture(autouse=True)
def fast_calibration(monkeypatch):
    shorten_calibration(monkeypatch)


class FakeUvcCapture:
    """A fake UVC capture with the rig's frames, whose pan and tilt controls move the rig."""

    def __init__(self, rig, backend, units):
        self._rig, self._units, self._capture = rig, units, cv2.VideoCapture(rig.address)
        self.getBackendName = lambda: backend
        self.home = {cv2.CAP_PROP_PAN: 4 * units, cv2.CAP_PROP_TILT: -2 * units}
        self.controls = dict(self.home)
        self.get = self.controls.get

    def set(self, control, value):
        assert value % self._units == 0
        self.controls[control] = value
        self._rig.set_angles(
            *((self.controls[axis] - self.home[axis]) / self._units for axis in self.home)
        )
        return True

    def __getattr__(self, name):
        return getattr(self._capture, name)


@pytest.mark.parametrize(("backend", "units"), [("V4L2", 3600), ("DSHOW", 1)])
def test_uvc_absolute_makes_pixel_moves_with_one_degree_resolution(backend, units, monkeypatch):
    with make_fast_rig() as rig:
        webcam = FakeUvcCapture(rig, backend, units)
        monkeypatch.setattr(cv2, "VideoCapture", lambda *_: webcam)
        with closing(open_eye(0, window=WINDOW_PIXELS, mount="uvc")) as eye:
            assert max(measure_move_errors(eye, rig, ZIGZAG_MOVES[3:])) < 1.5
        assert webcam.controls == webcam.home and rig.max_angles.all()


def test_uvc_absolute_rejects_backend_without_pan_control():
    with make_fast_rig() as rig, pytest.raises(InputError, match="read through FFMPEG"):
        open_rig_eye(rig, "uvc")


@skip_on_windows("v4l2-ctl is a Linux program.")
def test_uvc_relative_sends_differences_and_returns_home(tmp_path, monkeypatch):
    camera = type("Device", (), {"device": 2})
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(PyimosError, match="needs v4l2-ctl"):
        UvcRelativeMount(camera, None)
    program = tmp_path / "v4l2-ctl"
    program.write_text('#!/bin/sh\necho "$@" >> "$0.log"\n')
    program.chmod(0o755)
    mount = UvcRelativeMount(camera, 5)
    for angles in [(2.2, -1), (1.8, -1.2), (40, 0)]:
        mount.set_angles(np.array(angles))
    mount.close()
    assert (tmp_path / "v4l2-ctl.log").read_text().splitlines() == [
        f"--device=2 --set-ctrl=pan_relative={pan},tilt_relative={tilt}"
        for pan, tilt in [(128, -64), (192, 64), (-320, 0)]
    ]
    program.write_text("#!/bin/sh\necho \"unknown control 'pan_relative'\" >&2\nexit 1\n")
    with pytest.raises(PyimosError, match=r"unknown control.*install uvcdynctrl"):
        mount.set_angles(np.ones(2))


@requires_pty
@pytest.mark.parametrize(
    ("board_class_name", "channels"), [("FakeFirmata", (9, 10)), ("FakeMaestro", (0, 1))]
)
def test_servo_mount_moves_view_then_centers_and_releases(board_class_name, channels, monkeypatch):
    pytest.importorskip("serial")

    send_command = ServoMount._send_command

    def send_command_and_move_rig(mount, angles):
        send_command(mount, angles)
        # A pan servo that is mounted upside down.
        rig.set_angles(-board.get_degrees(channels[0]), board.get_degrees(channels[1]))

    monkeypatch.setattr(ServoMount, "_send_command", send_command_and_move_rig)
    monkeypatch.setattr(ServoMount, "CENTERING_SECONDS", 0)
    with getattr(fake_servos, board_class_name)() as board, make_fast_rig() as rig:
        with open_rig_eye(rig, board.address) as eye:
            assert max(measure_move_errors(eye, rig, ZIGZAG_MOVES[4:])) < 1.5
        assert [board.history(channel)[-2:] for channel in channels] == [[0, None]] * 2
