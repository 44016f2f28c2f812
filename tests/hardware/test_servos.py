import signal
import subprocess
import sys
import threading

import pytest

from pyimos.core.errors import InputError, PyimosError
from pyimos_hardware.fake_servos import FakeFirmata, FakeMaestro
from pyimos_hardware.mounts import ServoMount
from pyimos_hardware.servos import open_servos
from tests.support.operating_system import requires_pty

pytestmark = requires_pty


@pytest.fixture(params=[FakeFirmata, FakeMaestro])
def board(request):
    with request.param() as controller:
        yield controller


def test_firmata_sends_expected_bytes():
    with FakeFirmata() as controller:
        with open_servos(controller.address, [9, 17]) as servos:
            servos.move(9, 0)
            servos.move(9, -12.3)
            servos.move(17, 90)
        assert controller.received == bytes.fromhex(
            "f06bf7"  # capability query
            "f0700920046012f7 f06f095c0bf7"  # a servo of 544 to 2400 µs on pin 9; 1500 µs
            "f06f09610af7"  # 1377 µs
            "f0701120046012f7 f06f116012f7"  # pin 17, 2400 µs
            "f40901 f41101"  # back to output mode
        )


def test_maestro_sends_expected_bytes():
    with FakeMaestro() as controller:
        with open_servos(controller.address, [2, 5]) as servos:
            servos.move(2, 0)
            servos.move(2, 0.025)
        assert controller.received == bytes.fromhex(
            "a1 9002 9005"  # errors, then each channel's position
            "8402702e"  # the example in Pololu's guide: channel 2 to 1500 µs
            "8402712e"
            "84020000"  # channel 5 never moved, so it gets no stop command
        )


def test_open_servos_sends_no_pulses(board):
    with open_servos(board.address, [2, 3]):
        pass
    assert board.history(2) == board.history(3) == []
    assert b"\xf0\x70" not in board.received


def test_channels_on_one_port_move_independently(board):
    with open_servos(board.address, [2, 3]) as servos:
        servos.move(2, 10)
        servos.move(3, -20.5)
        assert (board.get_degrees(2), board.get_degrees(3)) == (10, -20.5)
    assert (board.get_degrees(2), board.get_degrees(3)) == (None, None)


def test_unresponsive_controller_times_out(board):
    board.answers = False
    with pytest.raises(PyimosError, match=r"No .* responds on /dev/"):
        open_servos(board.address, [2], timeout=0.1)


def test_firmata_handshake_retries_during_boot():
    with FakeFirmata(answers=False) as controller:
        threading.Timer(0.2, setattr, (controller, "answers", True)).start()
        open_servos(controller.address, [9], timeout=2).close()
        assert controller.received.count(b"\xf0\x6b\xf7") > 1


def test_missing_channel_error_names_channel(board):
    with pytest.raises(InputError, match=r"Pin 40|channel 40"):
        open_servos(board.address, [2, 40], timeout=0.5)
    with open_servos(board.address, [2]) as servos:  # the failed attempt released the port
        assert servos.channels == (2,)


def test_open_servos_rejects_port_in_use(board):
    with open_servos(board.address, [2]), pytest.raises(PyimosError, match="cannot be opened"):
        open_servos(board.address, [3])


def test_move_reports_disconnected_controller(board):
    with (
        pytest.raises(PyimosError, match="was disconnected"),
        open_servos(board.address, [2]) as servos,
    ):
        servos.move(2, 0)
        board.unplug()
        servos.move(2, 1)


@pytest.mark.parametrize(("channel", "degrees"), [(3, 0), (2, 91), (2, float("nan"))])
def test_invalid_move_sends_no_command(board, channel, degrees):
    with open_servos(board.address, [2]) as servos, pytest.raises(InputError):
        servos.move(channel, degrees)
    assert board.history(channel) == []


@pytest.mark.parametrize(
    ("address", "channels", "message"),
    [
        ("{}", [1], "for example"),
        ("mastro:{}", [1], "Did you mean 'maestro'"),
        ("maestro:{}", [1, 1], "distinct"),
        ("Maestro: {}", [1], "cannot be opened"),
    ],
)
def test_open_servos_rejects_invalid_arguments(tmp_path, address, channels, message):
    with pytest.raises(PyimosError, match=message):
        open_servos(address.format(tmp_path / "port"), channels)


@pytest.mark.parametrize(
    "final_statement",
    ["pass", "1 / 0", *(f"os.kill(os.getpid(), {number}); time.sleep(9)" for number in (1, 2, 15))],
)
def test_process_exit_stops_pulses(board, final_statement):
    script = (
        "import os, signal, sys, time; from pyimos_hardware.servos import open_servos\n"
        "signal.signal(1, signal.SIG_DFL); signal.signal(2, signal.default_int_handler)\n"
        f"open_servos(sys.argv[1], [2]).move(2, 5); {final_statement}"
    )
    subprocess.run([sys.executable, "-c", script, board.address], capture_output=True, timeout=8)
    assert board.history(2) == [5, None]


def test_close_restores_signal_handlers(board):
    original_handler = signal.getsignal(signal.SIGTERM)
    open_servos(board.address, [2]).close()
    assert signal.getsignal(signal.SIGTERM) is original_handler


def test_maestro_refuses_angle_that_its_default_limits_would_clip():
    with FakeMaestro() as controller:
        with open_servos(controller.address, [0]) as servos:
            servos.move(0, -50)
            with pytest.raises(InputError, match=r"degrees must be within ±50.*maestro-wide:PORT"):
                servos.move(0, 51)
        with pytest.raises(InputError, match="travel must be within ±50, not 60"):
            ServoMount(controller.address, None, (20, 60))
        with open_servos(controller.address.replace("maestro", "maestro-wide"), [0]) as servos:
            servos.move(0, 90)
        assert controller.history(0) == [-50, None, 90, None]
