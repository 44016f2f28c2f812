"""Hobby servos on a serial port, through an Arduino with Firmata or a Pololu Maestro."""

import atexit
import contextlib
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import ClassVar, Self

from pyimos.core.errors import (
    InputError,
    PyimosError,
    format_value,
    make_unknown_name_error,
    validate_integer,
    validate_number,
)
from pyimos.core.signals import install_termination_handlers
from pyimos_hardware.extras import require_hardware_extra

CENTRE_MICROSECONDS = 1500
MICROSECONDS_PER_DEGREE = 10
MAX_DEGREES = 90


class Servos(ABC):
    """A connection to channels of one servo controller. Create it with `open_servos`.

    Connecting verifies that the controller responds, and moves no servo. The pulses stop on
    `close`, at the end of a `with` block, at interpreter exit, and on SIGTERM or SIGHUP.

    Attributes
    ----------
    port : str
        The serial port.
    channels : tuple of int
        The channels that `move` accepts.
    """

    name: ClassVar[str]
    setup_hint: ClassVar[str]
    default_timeout: ClassVar[float]
    max_degrees: ClassVar[float] = MAX_DEGREES
    _open_connections: ClassVar[set["Servos"]] = set()
    _signal_handlers: ClassVar = contextlib.ExitStack()

    def __init__(self, port: str, channels: Sequence[int], *, timeout: float | None = None) -> None:
        with require_hardware_extra("A servo"):
            import serial

        self.port = port
        self.channels = tuple(validate_integer("channel", channel, 0, 127) for channel in channels)
        if not self.channels or len(set(self.channels)) < len(self.channels):
            raise InputError(
                f"channels must be non-empty and distinct, not {format_value(channels)}."
            )
        self._active_channels: set[int] = set()
        self._lock = threading.RLock()
        try:
            self._serial = serial.Serial(port, 57600, write_timeout=1, exclusive=True)
        except (OSError, ValueError) as error:
            raise PyimosError(
                f"The servo port {format_value(port)} cannot be opened: {error}"
            ) from error
        try:
            with self._lock_port():
                self._perform_handshake(timeout or self.default_timeout)
        except BaseException:
            self._serial.close()
            raise
        self._open_connections.add(self)
        atexit.register(self.close)
        # By default, SIGTERM ends the process without cleanup, which leaves the servos driven.
        self._signal_handlers.callback(install_termination_handlers())

    def move(self, channel: int, degrees: float) -> None:
        """Set the target angle of one servo, without waiting for it to arrive.

        Parameters
        ----------
        channel : int
            One of `channels`.
        degrees : float
            The angle from the servo's centre, from -90 to 90, or from -50 to 50 for "maestro".

        Raises
        ------
        InputError
            If `channel` or `degrees` is invalid.
        PyimosError
            If the controller was disconnected.
        """
        if channel not in self.channels:
            raise InputError(
                f"channel must be one of {list(self.channels)}, not {format_value(channel)}."
            )
        degrees = validate_angle("degrees", degrees, type(self))
        pulse_microseconds = CENTRE_MICROSECONDS + degrees * MICROSECONDS_PER_DEGREE
        with self._lock_port():
            message = self._encode_pulse_command(channel, pulse_microseconds)
            self._active_channels.add(channel)
            self._serial.write(message)

    def close(self) -> None:
        """Stop the pulses of every servo that was moved, and close the port."""
        with self._lock:
            # A write to a disconnected port must not mask the original error.
            with contextlib.suppress(OSError):
                self._serial.write(
                    b"".join(map(self._encode_stop_command, sorted(self._active_channels)))
                )
            self._serial.close()
        atexit.unregister(self.close)
        self._open_connections.discard(self)
        if not self._open_connections:
            self._signal_handlers.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @contextlib.contextmanager
    def _lock_port(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except OSError as error:
                raise PyimosError(
                    f"The {self.name} on {self.port} was disconnected: {error}"
                ) from error

    def _make_timeout_error(self) -> PyimosError:
        return PyimosError(f"No {self.name} responds on {self.port}. {self.setup_hint}")

    @abstractmethod
    def _perform_handshake(self, timeout: float) -> None:
        """Raise unless the controller responds and can drive every channel."""

    @abstractmethod
    def _encode_pulse_command(self, channel: int, microseconds: float) -> bytes: ...

    @abstractmethod
    def _encode_stop_command(self, channel: int) -> bytes: ...


class Firmata(Servos):
    """An Arduino that runs StandardFirmata. A channel is a pin number."""

    name = "Firmata board"
    setup_hint = "Check the port, and upload StandardFirmata to the board."
    default_timeout = 8.0

    START_SYSEX, END_SYSEX, SET_PIN_MODE = 0xF0, 0xF7, 0xF4
    CAPABILITY_QUERY, CAPABILITY_RESPONSE = 0x6B, 0x6C
    EXTENDED_ANALOG, SERVO_CONFIG = 0x6F, 0x70
    OUTPUT_MODE, SERVO_MODE, PIN_DELIMITER = 0x01, 0x04, 0x7F
    PULSE_LIMITS_MICROSECONDS = (544, 2400)

    def _perform_handshake(self, timeout: float) -> None:
        # Opening the port restarts most Arduinos, which ignore requests while they boot.
        attempt_count = 4
        self._serial.timeout = timeout / attempt_count
        response_prefix = bytes([self.START_SYSEX, self.CAPABILITY_RESPONSE])
        for _ in range(attempt_count):
            self._serial.write(self._encode_sysex(self.CAPABILITY_QUERY))
            if self._serial.read_until(response_prefix).endswith(response_prefix):
                break
        else:
            raise self._make_timeout_error()
        pins = self._serial.read_until(bytes([self.END_SYSEX])).split(bytes([self.PIN_DELIMITER]))
        # Each pin lists pairs of a mode and its resolution.
        servo_pins = [pin for pin, modes in enumerate(pins) if self.SERVO_MODE in modes[::2]]
        for channel in self.channels:
            if channel not in servo_pins:
                raise InputError(
                    f"Pin {channel} of the board on {self.port} cannot drive a servo. "
                    f"Servo-capable pins: {', '.join(map(str, servo_pins)) or 'none'}."
                )

    def _encode_pulse_command(self, channel: int, microseconds: float) -> bytes:
        # The board reads values from 544 as microseconds, which are finer than integer degrees.
        message = self._encode_sysex(
            self.EXTENDED_ANALOG, channel, *_split_into_7_bit_bytes(round(microseconds))
        )
        if channel in self._active_channels:
            return message
        # Configuring starts the pulses, so it is deferred until the first target angle.
        min_pulse, max_pulse = map(_split_into_7_bit_bytes, self.PULSE_LIMITS_MICROSECONDS)
        return self._encode_sysex(self.SERVO_CONFIG, channel, *min_pulse, *max_pulse) + message

    def _encode_stop_command(self, channel: int) -> bytes:
        return bytes([self.SET_PIN_MODE, channel, self.OUTPUT_MODE])

    def _encode_sysex(self, *body: int) -> bytes:
        return bytes([self.START_SYSEX, *body, self.END_SYSEX])


class Maestro(Servos):
    """A Pololu Maestro on its command port, in the compact protocol."""

    name = "Maestro"
    setup_hint = 'Use its command port, and set its serial mode to "USB Dual Port".'
    default_timeout = 1.0
    max_degrees = 50  # it silently clips a pulse to a channel's limits, by default 992 to 2000 µs

    SET_TARGET, GET_POSITION, GET_ERRORS = 0x84, 0x90, 0xA1

    def _perform_handshake(self, timeout: float) -> None:
        self._serial.timeout = timeout
        error_flags = self._query_uint16(self.GET_ERRORS)
        if error_flags is None or error_flags >= 1 << 9:  # the Maestro has nine flags
            raise self._make_timeout_error()
        for channel in self.channels:
            if self._query_uint16(self.GET_POSITION, channel) is None:
                raise InputError(f"The Maestro on {self.port} has no channel {channel}.")

    def _query_uint16(self, *request: int) -> int | None:
        self._serial.write(bytes(request))
        response = self._serial.read(2)
        return int.from_bytes(response, "little") if len(response) == 2 else None

    def _encode_pulse_command(self, channel: int, microseconds: float) -> bytes:
        return bytes([self.SET_TARGET, channel, *_split_into_7_bit_bytes(round(microseconds * 4))])

    def _encode_stop_command(self, channel: int) -> bytes:
        return self._encode_pulse_command(channel, 0)


class WideMaestro(Maestro):
    """A Maestro whose channels' limits the user has set to 600 and 2400 µs."""

    max_degrees = MAX_DEGREES


CONTROLLERS: dict[str, type[Servos]] = {
    "firmata": Firmata,
    "maestro": Maestro,
    "maestro-wide": WideMaestro,
}


def open_servos(address: str, channels: Sequence[int], *, timeout: float | None = None) -> Servos:
    """Connect to a servo controller.

    Parameters
    ----------
    address : str
        "firmata:PORT" or "maestro:PORT", such as "maestro:COM4". "maestro-wide:PORT" is a Maestro
        whose limits are set to 600 and 2400 µs.
    channels : sequence of int
        Distinct Arduino pins or Maestro channels.
    timeout : float, optional
        The handshake timeout in seconds. By default, 8 for Firmata and 1 for a Maestro.

    Returns
    -------
    Servos
        The connection, which is a context manager.

    Raises
    ------
    InputError
        If `address` is malformed, or the controller cannot drive one of `channels`.
    PyimosError
        If the port cannot be opened, or the controller does not respond.
    """
    controller_name, _, port = (part.strip() for part in address.partition(":"))
    if not port:
        raise InputError(
            f"The servo address must be CONTROLLER:PORT, not {format_value(address)}. "
            "Use, for example, firmata:/dev/ttyACM0 or maestro:COM4."
        )
    if controller_name.lower() not in CONTROLLERS:
        raise make_unknown_name_error("servo controller", controller_name, CONTROLLERS)
    return CONTROLLERS[controller_name.lower()](port, channels, timeout=timeout)


def validate_angle(name: str, degrees: float, controller: type[Servos]) -> float:
    """Return `degrees` as a float, if `controller` can reach it. Errors refer to `name`."""
    degrees = validate_number(name, degrees, -MAX_DEGREES, MAX_DEGREES)
    if abs(degrees) > controller.max_degrees:
        raise InputError(
            f"{name} must be within ±{controller.max_degrees}, not {degrees:g}, which a Maestro's "
            "default limits would clip. For more, set its channels' limits to 600 and 2400 µs in "
            "its Control Center, and use maestro-wide:PORT."
        )
    return degrees


def _split_into_7_bit_bytes(value: int) -> tuple[int, int]:
    return value & 0x7F, value >> 7
