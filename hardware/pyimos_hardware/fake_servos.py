"""Fake servo controllers on a pseudo-terminal, for tests on Linux and macOS."""

import os
import re
import select
import threading
from abc import ABC, abstractmethod
from typing import ClassVar, Self

from pyimos_hardware.operating_system import open_pseudo_terminal
from pyimos_hardware.servos import CENTRE_MICROSECONDS, MICROSECONDS_PER_DEGREE


class FakeController(ABC):
    """A servo controller that records the commands it receives. It is a context manager.

    Each accessor first processes all pending input, so tests need not wait.

    Parameters
    ----------
    answers : bool, default True
        If False, the controller sends no responses.

    Attributes
    ----------
    address : str
        The address to pass to `open_servos`.
    """

    controller_name: ClassVar[str]
    message_pattern: ClassVar[re.Pattern[bytes]]

    def __init__(self, *, answers: bool = True) -> None:
        self.answers = answers
        self._master_fd, self._slave_fd, port = open_pseudo_terminal()
        self.address = f"{self.controller_name}:{port}"
        self._received = bytearray()
        self._parse_offset = 0
        self._pulses: list[tuple[int, float | None]] = []
        self._lock = threading.Lock()
        self._unplugged = threading.Event()
        self._reader_thread = threading.Thread(target=self._poll_input, daemon=True)
        self._reader_thread.start()

    @property
    def received(self) -> bytes:
        self._process_input()
        return bytes(self._received)

    def history(self, channel: int) -> list[float | None]:
        """Return the target angles that a channel has received.

        Parameters
        ----------
        channel : int
            The pin or channel number.

        Returns
        -------
        list of float or None
            The angles in degrees, in order, with None where the pulses stopped.
        """
        self._process_input()
        return [
            None if pulse is None else (pulse - CENTRE_MICROSECONDS) / MICROSECONDS_PER_DEGREE
            for pulse_channel, pulse in self._pulses
            if pulse_channel == channel
        ]

    def get_degrees(self, channel: int) -> float | None:
        """Return the current target angle of `channel`, or None if it has no pulses."""
        return next(reversed(self.history(channel)), None)

    def unplug(self) -> None:
        if not self._unplugged.is_set():
            self._process_input()
            self._unplugged.set()
            self._reader_thread.join()
            os.close(self._master_fd)
            os.close(self._slave_fd)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.unplug()

    def _poll_input(self) -> None:
        while not self._unplugged.is_set():
            select.select([self._master_fd], [], [], 0.02)
            self._process_input()

    def _process_input(self) -> None:
        with self._lock:
            while not self._unplugged.is_set() and select.select([self._master_fd], [], [], 0)[0]:
                self._received += os.read(self._master_fd, 4096)
            while message_match := self.message_pattern.match(self._received, self._parse_offset):
                self._parse_offset = message_match.end()
                response = self._handle_message(bytes(message_match[0]))
                if response and self.answers:
                    os.write(self._master_fd, response)

    @abstractmethod
    def _handle_message(self, message: bytes) -> bytes | None:
        """Execute `message`, and return the response, if any."""


class FakeFirmata(FakeController):
    """An Uno with StandardFirmata: pins 2 to 19 can drive servos."""

    controller_name = "firmata"
    message_pattern = re.compile(rb"\xf0[\x00-\x7f]*\xf7|\xf4[\x00-\x7f]{2}")

    def __init__(self, *, answers: bool = True) -> None:
        self._attached_pins: set[int] = set()
        super().__init__(answers=answers)

    def _handle_message(self, message: bytes) -> bytes | None:
        match list(message):
            case [0xF0, 0x6B, 0xF7]:
                return b"\xf0\x6c" + b"\x7f" * 2 + b"\x00\x01\x01\x01\x04\x0e\x7f" * 18 + b"\xf7"
            case [0xF0, 0x70, pin, _, _, _, _, 0xF7]:
                self._attached_pins.add(pin)
            case [0xF0, 0x6F, pin, low, high, 0xF7] if pin in self._attached_pins:
                self._pulses.append((pin, low | high << 7))
            case [0xF4, pin, mode] if mode != 0x04 and pin in self._attached_pins:
                self._attached_pins.remove(pin)
                self._pulses.append((pin, None))
        return None


class FakeMaestro(FakeController):
    """A Micro Maestro, with channels 0 to 5."""

    controller_name = "maestro"
    message_pattern = re.compile(rb"\x84[\x00-\x7f]{3}|\x90[\x00-\x7f]|\xa1")

    def _handle_message(self, message: bytes) -> bytes | None:
        match list(message):
            case [0xA1]:
                return bytes(2)
            case [0x90, channel] if channel < 6:
                pulse = dict(self._pulses).get(channel) or 0
                return round(pulse * 4).to_bytes(2, "little")
            case [0x84, channel, low, high] if channel < 6:
                self._pulses.append((channel, (low | high << 7) / 4 or None))
        return None
