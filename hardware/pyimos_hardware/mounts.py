"""Pan and tilt mounts. Angles are (pan, tilt) in degrees from home, the initial position."""

import http.client
import shutil
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar
from urllib.parse import urlsplit

import cv2
import numpy as np

from pyimos.core.arrays import Float64Array
from pyimos.core.errors import (
    InputError,
    PyimosError,
    format_value,
    make_unknown_name_error,
    validate_number,
)
from pyimos.core.operating_system import CTRL_C_ISOLATION_OPTIONS
from pyimos.core.signals import defer_interrupt
from pyimos_hardware.camera import DEVICE_TIMEOUT_SECONDS, Camera
from pyimos_hardware.servos import CONTROLLERS, MAX_DEGREES, open_servos, validate_angle


class Mount(ABC):
    """Two motors that are never commanded past `travel`. Calibration finds their directions."""

    resolution_degrees: ClassVar[float]
    default_travel_degrees: ClassVar[float] = 20.0

    def __init__(self, travel: Any) -> None:
        limits = np.ravel(
            np.array(self.default_travel_degrees if travel is None else travel, object)
        )
        if len(limits) not in (1, 2):
            raise InputError(
                f"travel must be one angle, or two for pan and tilt, not {format_value(travel)}."
            )
        degrees = [validate_number("travel", limit, 1, MAX_DEGREES) for limit in limits]
        self.travel: Float64Array = np.resize(degrees, 2)
        self.angles: Float64Array = np.zeros(2)

    def quantize_angles(self, angles: Float64Array) -> Float64Array:
        """Round `angles` to the mount's resolution, and clip them to its travel."""
        max_steps = np.floor(self.travel / self.resolution_degrees + 1e-9)
        steps = np.round(angles / self.resolution_degrees).clip(-max_steps, max_steps)
        return np.asarray(steps * self.resolution_degrees)

    def set_angles(self, angles: Float64Array) -> bool:
        """Start moving to the quantized `angles` without waiting. Return False if already there."""
        angles = self.quantize_angles(angles)
        if (angles == self.angles).all():
            return False
        with defer_interrupt():  # a move that is sent but not recorded would offset the home
            self._send_command(angles)
            self.angles = angles
        return True

    def close(self) -> None:
        """Return to the home position and release the device."""
        self.set_angles(np.zeros(2))

    @abstractmethod
    def _send_command(self, angles: Float64Array) -> None: ...


class UvcAbsoluteMount(Mount):
    """A webcam's absolute pan and tilt controls, set through OpenCV."""

    resolution_degrees = 1.0
    default_travel_degrees = 10.0  # the full range of many webcams
    UNITS_PER_DEGREE: ClassVar = {"V4L2": 3600, "DSHOW": 1}
    CONTROLS = (cv2.CAP_PROP_PAN, cv2.CAP_PROP_TILT)

    def __init__(self, camera: Camera, travel: Any) -> None:
        super().__init__(travel)
        self._camera = camera
        backend = camera.call_with_capture(lambda capture: capture.getBackendName())
        if backend not in self.UNITS_PER_DEGREE:
            raise InputError(
                f"The mount uvc needs a webcam on Linux or Windows, but {camera.name} is read "
                f"through {backend}. The mount digital works with every camera."
            )
        self._units_per_degree = self.UNITS_PER_DEGREE[backend]
        self._home_values = np.array(
            camera.call_with_capture(lambda capture: list(map(capture.get, self.CONTROLS)))
        )

    def _send_command(self, angles: Float64Array) -> None:
        values = (self._home_values + angles * self._units_per_degree).tolist()
        if not self._camera.call_with_capture(
            lambda capture: all(map(capture.set, self.CONTROLS, values))
        ):
            raise PyimosError(
                f"{self._camera.name} rejected a pan or tilt command. Reduce --travel, or try the "
                "mount uvc-relative or digital."
            )


class UvcRelativeMount(Mount):
    """Linux's relative pan and tilt controls, which the paper's Logitech Orbit uses.

    OpenCV does not expose them, so they are set with the program v4l2-ctl.
    """

    resolution_degrees = 1.0
    UNITS_PER_DEGREE = 64
    MAPPINGS_HINT = (
        "On most kernels, a Logitech camera has these controls only once uvcdynctrl has loaded its "
        "mappings: install uvcdynctrl, and reconnect the camera."
    )

    def __init__(self, camera: Camera, travel: Any) -> None:
        super().__init__(travel)
        if camera.device is None:
            raise InputError(f"The mount uvc-relative needs a device, not {camera.name}.")
        if shutil.which("v4l2-ctl") is None:
            raise PyimosError("The mount uvc-relative needs v4l2-ctl, from Linux's v4l-utils.")
        self._device = str(camera.device)

    def _send_command(self, angles: Float64Array) -> None:
        pan, tilt = np.round((angles - self.angles) * self.UNITS_PER_DEGREE).astype(int)
        # Set both in one call, since the camera implements them as a single control.
        argument = f"--set-ctrl=pan_relative={pan},tilt_relative={tilt}"
        try:
            subprocess.run(
                ["v4l2-ctl", f"--device={self._device}", argument],
                capture_output=True,
                text=True,
                check=True,
                timeout=DEVICE_TIMEOUT_SECONDS,
                **CTRL_C_ISOLATION_OPTIONS,
            )
        except subprocess.CalledProcessError as error:
            reason = (error.stderr or error.stdout).strip()
            hint = f" {self.MAPPINGS_HINT}" if "unknown control" in reason else ""
            raise PyimosError(f"v4l2-ctl could not move the camera: {reason}.{hint}") from error
        except subprocess.TimeoutExpired as error:
            raise PyimosError(f"v4l2-ctl timed out after {DEVICE_TIMEOUT_SECONDS:g} s.") from error


class ServoMount(Mount):
    """A pan servo and a tilt servo, whose home is their center position."""

    resolution_degrees = 0.1
    DEFAULT_CHANNELS: ClassVar = {"firmata": (9, 10), "maestro": (0, 1), "maestro-wide": (0, 1)}
    CENTERING_SECONDS = 0.6

    def __init__(self, address: str, channels: Sequence[int] | None, travel: Any) -> None:
        super().__init__(travel)
        mount_type = _parse_mount_type(address)
        validate_angle("travel", self.travel.max(), CONTROLLERS[mount_type])
        if channels is None:
            channels = self.DEFAULT_CHANNELS[mount_type]
        if np.shape(channels) != (2,):
            raise InputError(
                f"channels must be two numbers, for pan and tilt, not {format_value(channels)}."
            )
        self._servos = open_servos(address, channels)
        self._send_command(self.angles)
        time.sleep(self.CENTERING_SECONDS)

    def close(self) -> None:
        with self._servos:
            super().close()
            time.sleep(self.CENTERING_SECONDS)  # a servo stops as soon as its pulses end

    def _send_command(self, angles: Float64Array) -> None:
        for channel, degrees in zip(self._servos.channels, angles, strict=True):
            self._servos.move(channel, degrees)


class RigMount(Mount):
    """The mount of `pyimos rig`, which accepts commands at the host and port of its stream."""

    resolution_degrees = 0.1

    def __init__(self, camera: Camera, travel: Any) -> None:
        super().__init__(travel)
        url = urlsplit(camera.url or "")
        if url.scheme != "http" or not url.hostname:
            raise InputError("The mount rig needs the URL that pyimos rig prints as its camera.")
        self._connection = http.client.HTTPConnection(
            url.hostname, url.port, timeout=DEVICE_TIMEOUT_SECONDS
        )
        self._send_command(self.angles)

    def close(self) -> None:
        try:
            super().close()
        finally:
            self._connection.close()

    def _send_command(self, angles: Float64Array) -> None:
        try:
            self._connection.request("POST", f"/turn?pan={angles[0]:.3f}&tilt={angles[1]:.3f}")
            with self._connection.getresponse() as response:
                if response.status != http.HTTPStatus.NO_CONTENT:
                    raise PyimosError(
                        f"The stream is not from a rig: a move got HTTP status {response.status}."
                    )
        except (OSError, http.client.HTTPException) as error:
            self._connection.close()
            raise PyimosError(f"The connection to the rig was lost: {error}.") from error


MOUNT_FACTORIES: dict[str, Callable[[Camera, Any], Mount]] = {
    "uvc": UvcAbsoluteMount,
    "uvc-relative": UvcRelativeMount,
    "rig": RigMount,
}


def validate_mount(name: str, **options: Any) -> str:
    """Return the mount type in `name`, which must support every option that is not None."""
    mount_type = _parse_mount_type(name)
    portless_names = ["digital", *MOUNT_FACTORIES]
    if mount_type not in CONTROLLERS and name.strip().lower() not in portless_names:
        servo_names = [f"{controller}:PORT" for controller in CONTROLLERS]
        raise make_unknown_name_error("mount", name, portless_names + servo_names)
    for option, value in options.items():
        is_supported = (
            mount_type in CONTROLLERS if option == "channels" else mount_type != "digital"
        )
        if value is not None and not is_supported:
            raise InputError(f"The mount {mount_type} does not support --{option}.")
    return mount_type


def open_mount(
    name: str, camera: Camera, travel: Any, channels: Sequence[int] | None
) -> Mount | None:
    """Open the mount `name`, or return None for the digital mount, which has no motors."""
    mount_type = _parse_mount_type(name)
    if mount_type in CONTROLLERS:
        return ServoMount(name, channels, travel)
    return None if mount_type == "digital" else MOUNT_FACTORIES[mount_type](camera, travel)


def _parse_mount_type(name: str) -> str:
    return str(name).partition(":")[0].strip().lower()
