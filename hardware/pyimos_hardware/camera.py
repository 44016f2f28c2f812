"""Capturing frames from a device, a video file or a stream with OpenCV."""

import os
import queue
import re
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from pyimos.core.errors import InputError, PyimosError
from pyimos.vision.images import suppress_opencv_logging
from pyimos_hardware.operating_system import get_camera_backend, get_camera_permission_hint

T = TypeVar("T")
Frame = NDArray[np.uint8]

DEVICE_TIMEOUT_SECONDS = 5.0  # without a frame or a reply, after which a device counts as lost


class Camera:
    """A source of grayscale frames, each newer than the previous one.

    An OpenCV capture queues unread frames, so for a live camera a thread reads continuously and
    keeps only the latest. A file is read sequentially, and restarts at its end.

    Attributes
    ----------
    name : str
        The source. Of a URL, only the scheme and host, since other parts may contain a password.
    device : int, str or None
        Device number or path, if the source is a device.
    url : str or None
        Stream URL, if the source is a stream.
    frame_time : float
        The `time.monotonic()` at which the last returned frame was received.
    """

    def __init__(self, source: str | int) -> None:
        text = str(source).strip()
        self.device: int | str | None = None
        self.url: str | None = None
        path = Path(text).expanduser()
        if text.isdecimal() and len(text) < 4:
            self.device, self.name = int(text), f"camera {text}"
        elif "://" in text:
            scheme, _, remainder = text.partition("://")
            host = re.split(r"[/?#;&]", remainder.rpartition("@")[2])[0]
            self.url, self.name = text, f"{scheme}://{host}"
        elif path.is_char_device():
            self.device = self.name = str(path)
        elif path.is_file():
            self.name = path.name
        else:
            raise InputError(
                f"There is no camera or video file {text!r}. Pass a device number such as 0, "
                "a file path, or a stream URL."
            )
        self._capture = self._open_capture(path)
        self.frame_time = 0.0
        self._frame_shape: tuple[int, ...] | None = None
        self._latest_time = 0.0
        self._latest_image: Any = None
        self._is_stopped = False
        self._frame_condition = threading.Condition()
        self._pending_calls: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._reader_thread = None
        if self.is_live:
            self._reader_thread = threading.Thread(target=self._read_continuously, daemon=True)
            self._reader_thread.start()

    @property
    def is_live(self) -> bool:
        """Whether the source is a device or a stream, not a file."""
        return self.device is not None or self.url is not None

    def read_frame(self, after_time: float = 0.0) -> Frame:
        """Return the latest unread frame, waiting for one that is received after `after_time`."""
        if self._reader_thread is None:
            self.frame_time, image = time.monotonic(), self._read_file_frame()
        else:
            after_time = max(after_time, self.frame_time)
            with self._frame_condition:
                timeout = max(0.0, after_time - time.monotonic()) + DEVICE_TIMEOUT_SECONDS
                self._frame_condition.wait_for(
                    lambda: self._is_stopped or self._latest_time > after_time, timeout
                )
                frame_time, image = self._latest_time, self._latest_image
            if frame_time <= after_time:
                raise self._make_connection_error()
            self.frame_time = frame_time
        grayscale = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        self._frame_shape = self._frame_shape or grayscale.shape
        if grayscale.shape != self._frame_shape:
            raise PyimosError(
                f"The frame shape of {self.name} changed from {self._frame_shape} to "
                f"{grayscale.shape}."
            )
        return np.asarray(grayscale, np.uint8)

    def call_with_capture(self, function: Callable[[cv2.VideoCapture], T]) -> T:
        """Return `function(capture)`, called between two reads: a capture is not thread-safe."""
        future: Future[T] = Future()

        def resolve_future() -> None:
            try:
                future.set_result(function(self._capture))
            except cv2.error as error:
                future.set_exception(PyimosError(f"{self.name} rejected a control: {error}"))

        self._pending_calls.put(resolve_future)
        if self._reader_thread is None or self._is_stopped:
            self._run_pending_calls()
        try:
            return future.result(DEVICE_TIMEOUT_SECONDS)
        except TimeoutError:
            raise self._make_connection_error() from None

    def close(self) -> None:
        self._is_stopped = True
        if self._reader_thread is not None:
            self._reader_thread.join(DEVICE_TIMEOUT_SECONDS + 1)
            if self._reader_thread.is_alive():
                return  # releasing a capture during a read would crash
        self._capture.release()

    def _open_capture(self, path: Path) -> cv2.VideoCapture:
        os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # FFmpeg has a separate log
        with suppress_opencv_logging():
            if self.device is not None:
                capture = cv2.VideoCapture(self.device, get_camera_backend())
            else:
                timeout_ms = round(DEVICE_TIMEOUT_SECONDS * 1000)
                parameters = [
                    *(cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, timeout_ms),
                    *(cv2.CAP_PROP_READ_TIMEOUT_MSEC, timeout_ms),
                ]
                capture = cv2.VideoCapture(
                    self.url or str(path.absolute()), cv2.CAP_FFMPEG, parameters
                )
        if capture.isOpened():
            return capture
        if self.device is not None:
            hint = "Check that it is plugged in and not in use, and that its number is correct."
            hint += f" {get_camera_permission_hint()}"
        elif self.url is not None:
            hint = "Check the URL, and that the stream is running."
        else:
            hint = "It is not a video that OpenCV can read."
        raise InputError(f"Cannot open {self.name}. {hint}")

    def _read_file_frame(self) -> Any:
        success, image = self._capture.read()
        if not success:
            self._capture.set(cv2.CAP_PROP_POS_FRAMES, 0)
            success, image = self._capture.read()
        if not success:
            raise self._make_connection_error()
        return image

    def _read_continuously(self) -> None:
        try:
            while not self._is_stopped:
                self._run_pending_calls()
                success, image = self._capture.read()
                if not success:
                    return
                with self._frame_condition:
                    self._latest_time, self._latest_image = time.monotonic(), image
                    self._frame_condition.notify_all()
        finally:
            with self._frame_condition:
                self._is_stopped = True
                self._frame_condition.notify_all()

    def _run_pending_calls(self) -> None:
        while not self._pending_calls.empty():
            self._pending_calls.get()()

    def _make_connection_error(self) -> PyimosError:
        return PyimosError(f"The camera was lost: no frame was received from {self.name}.")
