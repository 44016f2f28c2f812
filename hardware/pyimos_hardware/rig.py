"""A simulated camera on a pan and tilt mount, served as an MJPEG stream on the loopback address."""

import contextlib
import math
import threading
import time
from collections import deque
from collections.abc import Sequence
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple, Self
from urllib.parse import parse_qsl, urlsplit

import cv2
import numpy as np

from pyimos.core.arrays import Float32Array, Float64Array
from pyimos.core.errors import PyimosError, validate_integer, validate_number
from pyimos.vision.images import ImageSource, read_grayscale
from pyimos.vision.scenes import get_photo_path
from pyimos_hardware.camera import Frame

HOST = "127.0.0.1"


class _ShaftMotion(NamedTuple):
    start_time: float
    start_angles: Float64Array
    end_angles: Float64Array


class Rig:
    """A simulated camera and mount, which serves `address` until it is closed.

    `POST /turn?pan=…&tilt=…` sets the angles, in degrees.

    Parameters
    ----------
    picture : path-like or array_like, optional
        The scene, which is mirrored beyond its borders. The default is a sample photograph.
    port : int, default 0
        TCP port on 127.0.0.1. 0 selects a free port.
    size : (int, int), default (320, 240)
        Frame width and height in pixels.
    fps : float, default 30
        Frames per second.
    latency : float, default 0.1
        Seconds from the capture of a frame to its transmission.
    backlash : float, default 0.3
        Degrees that a motor loses on reversing.
    noise : float, default 0.02
        Standard deviation of pixel noise, where white is 1.
    speed : float, default 200
        Motor speed in degrees per second.
    scale : float, default 8
        Pixels per degree.
    roll : float, default 0
        Counterclockwise angle from the frame's axes to the motors' axes, in degrees.

    Attributes
    ----------
    address : str
        URL of the stream.
    angles : ndarray of shape (2,)
        The last commanded pan and tilt, in degrees.
    farthest : ndarray of shape (2,)
        The largest commanded magnitudes of pan and tilt, in degrees.

    Raises
    ------
    PyimosError
        If `port` is unavailable, or a parameter is invalid.
    """

    def __init__(
        self,
        picture: ImageSource | None = None,
        *,
        port: int = 0,
        size: Sequence[int] = (320, 240),
        fps: float = 30,
        latency: float = 0.1,
        backlash: float = 0.3,
        noise: float = 0.02,
        speed: float = 200,
        scale: float = 8,
        roll: float = 0,
    ) -> None:
        self.size = tuple(validate_integer("size", side, 16, 4096) for side in size)
        self.fps = validate_number("fps", fps, 1, 1000)
        self.latency = validate_number("latency", latency, 0, 10)
        self.backlash = validate_number("backlash", backlash, 0, 10)
        self.noise = validate_number("noise", noise, 0, 1)
        self.speed = validate_number("speed", speed, 1, 1e6)
        roll = math.radians(validate_number("roll", roll, -360, 360))
        rotation = np.array([[math.cos(roll), -math.sin(roll)], [math.sin(roll), math.cos(roll)]])
        self._pixels_per_degree = validate_number("scale", scale, 0.1, 1000) * rotation
        source = get_photo_path("china") if picture is None else picture
        self.scene = read_grayscale(source).astype(np.float32)
        self.scene -= min(0.0, float(self.scene.min()))
        self.angles, self.max_angles = np.zeros(2), np.zeros(2)
        self._motions = deque([_ShaftMotion(-math.inf, self.angles, self.angles)], maxlen=4096)
        self._lock = threading.RLock()
        self.closed = threading.Event()
        port = validate_integer("port", port, 0, 65535)
        try:
            self._server = _RigServer((HOST, port), _RigRequestHandler)
        except OSError as error:
            raise PyimosError(f"The rig cannot use port {port}: {error.strerror}.") from error
        self._server.rig = self
        self.address = f"http://{HOST}:{self._server.server_port}/stream"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def set_angles(self, pan: float, tilt: float) -> None:
        """Start moving the motors, without waiting.

        Parameters
        ----------
        pan, tilt : float
            Target angles in degrees, from -180 to 180.
        """
        angles = np.array(
            [validate_number("pan", pan, -180, 180), validate_number("tilt", tilt, -180, 180)]
        )
        with self._lock:
            now, half_backlash = time.monotonic(), self.backlash / 2
            end_angles = self._motions[-1].end_angles.clip(
                angles - half_backlash, angles + half_backlash
            )
            self._motions.append(_ShaftMotion(now, self._compute_shaft_angles(now), end_angles))
            self.angles, self.max_angles = angles, np.maximum(self.max_angles, np.abs(angles))

    def render_frame(self) -> Frame:
        """Render the view of `latency` seconds ago, with noise.

        Returns
        -------
        ndarray of uint8
            Grayscale frame of shape (height, width).
        """
        view = self._render_view(time.monotonic() - self.latency)
        noise = np.empty_like(view)
        cv2.randn(noise, np.zeros(1), np.full(1, self.noise))
        return np.asarray(((view + noise) * 255 + 0.5).clip(0, 255), np.uint8)

    def close(self) -> None:
        """Stop the server."""
        if not self.closed.is_set():
            self.closed.set()
            self._server.shutdown()
            self._server.server_close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _render_view(self, timestamp: float) -> Float32Array:
        """Return the noise-free view, from 0 to 1, at the `time.monotonic()` value `timestamp`."""
        x, y = self._pixels_per_degree @ self._compute_shaft_angles(timestamp)  # y upward
        width, height = self.size
        left = self.scene.shape[1] // 2 - width // 2 + x
        top = self.scene.shape[0] // 2 - height // 2 - y
        translation = np.array([[1, 0, left], [0, 1, top]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        view = cv2.warpAffine(self.scene, translation, self.size, None, flags, cv2.BORDER_REFLECT)
        return np.asarray(view, np.float32)

    def _compute_shaft_angles(self, timestamp: float) -> Float64Array:
        with self._lock:
            start_time, start_angles, end_angles = next(
                (motion for motion in reversed(self._motions) if motion.start_time <= timestamp),
                self._motions[0],
            )
        max_degrees = self.speed * max(0.0, timestamp - start_time)
        rotation = (end_angles - start_angles).clip(-max_degrees, max_degrees)
        return np.asarray(start_angles + rotation)


class _RigServer(ThreadingHTTPServer):
    rig: Rig


class _RigRequestHandler(BaseHTTPRequestHandler):
    server: _RigServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # the client has disconnected
            super().handle()

    def do_GET(self) -> None:
        if urlsplit(self.path).path != "/stream":
            self.send_error(HTTPStatus.NOT_FOUND)
            return
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.send_header("Connection", "close")
        self.end_headers()
        rig, next_frame_time = self.server.rig, time.monotonic()
        while not rig.closed.wait(max(0.0, next_frame_time - time.monotonic())):
            next_frame_time = max(next_frame_time + 1 / rig.fps, time.monotonic())
            _, jpeg = cv2.imencode(".jpg", rig.render_frame(), [cv2.IMWRITE_JPEG_QUALITY, 85])
            header = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
            self.wfile.write(header.encode() + jpeg.tobytes() + b"\r\n")

    def do_POST(self) -> None:
        rig, url = self.server.rig, urlsplit(self.path)
        if url.path != "/turn" or rig.closed.is_set():
            self.close_connection = True
            if not rig.closed.is_set():
                self.send_error(HTTPStatus.NOT_FOUND)
            return
        try:
            query = dict(parse_qsl(url.query))
            rig.set_angles(float(query["pan"]), float(query["tilt"]))
        except (KeyError, ValueError):
            self.send_error(HTTPStatus.BAD_REQUEST, "pan and tilt must be angles in degrees")
            return
        self.send_response(HTTPStatus.NO_CONTENT)
        self.end_headers()

    def log_message(self, format: str, *arguments: Any) -> None:
        pass
