"""Opening devices and streams."""

from contextlib import closing
from types import SimpleNamespace

import cv2
import pytest

from pyimos import InputError
from pyimos_hardware.camera import Camera
from tests.support.vision import make_fast_rig


def test_missing_device_raises_input_error(monkeypatch):
    closed_capture = cv2.VideoCapture()
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: closed_capture)
    with pytest.raises(InputError, match=r"Cannot open camera 3. Check that it is plugged in"):
        Camera("3")


def test_stream_password_is_absent_from_name_errors_and_log(capfd):
    with make_fast_rig() as rig:
        address = rig.address.replace("//", "//me:sec@ret@") + "?token=secret"
        with closing(Camera(rig.address.replace("//", "//me:secret@") + "?key=secret")) as camera:
            assert camera.name == rig.address.removesuffix("/stream")
        with pytest.raises(InputError, match="Cannot open") as error_info:
            Camera(address.replace("/stream", "/other"))
    assert "ret" not in str(error_info.value) + capfd.readouterr().err


def test_device_error_on_macos_mentions_permission_dialog(monkeypatch):
    closed_capture = cv2.VideoCapture()
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: closed_capture)
    monkeypatch.setattr("pyimos_hardware.operating_system.sys", SimpleNamespace(platform="darwin"))
    with pytest.raises(InputError, match=r"macOS asks for permission.*try again"):
        Camera("0")
