"""Recording through real sounddevice, from a PulseAudio null sink or ALSA's file plugin."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import wave
from pathlib import Path

import numpy as np
import pytest
import soundfile

from pyimos import TextureClassifier, simulate_whisker
from pyimos.core.errors import InputError
from pyimos.senses.rigs import open_rig
from pyimos_hardware.fake_servos import FakeFirmata, FakeMaestro

pytestmark = pytest.mark.skipif(
    sys.platform != "linux", reason="The virtual microphones are Linux's."
)

SAMPLE_RATE = 44100


class AudioEnvironment:
    """Runs processes in a home directory whose ALSA configuration defines the default input."""

    def __init__(self, home, pcm):
        try:
            import sounddevice  # noqa: F401
        except (ImportError, OSError) as error:
            pytest.skip(f"sounddevice or PortAudio is not installed: {error}")
        self.home = home
        (home / ".asoundrc").write_text(f"pcm.!default {{ {pcm} }}")
        self.env = os.environ | {
            "HOME": str(home),
            "XDG_RUNTIME_DIR": str(home),
            "XDG_CONFIG_HOME": str(home),
            "PULSE_SERVER": f"unix:{home}/socket",
        }
        self.processes = []
        self.python_arguments = ("-m", "pyimos")

    def start_process(self, *command):
        process = subprocess.Popen(
            list(map(str, command)),
            env=self.env,
            cwd=self.home,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        self.processes.append(process)
        return process

    def start_whisker(self, *arguments):
        return self.start_process(sys.executable, *self.python_arguments, "whisker", *arguments)

    def start_recording(self, *arguments):
        """Start a long recording, and wait until samples have been written."""
        process = self.start_whisker("record", "take.wav", "--seconds", 60, *arguments)
        take_path = self.home / "take.wav"
        wait_until(lambda: take_path.exists() and take_path.stat().st_size > SAMPLE_RATE)
        return process

    def close(self):
        for process in self.processes:
            process.kill()
            process.communicate()


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def wait_for_output(process, exit_code=0):
    output, _ = process.communicate(timeout=60)
    assert process.returncode == exit_code, output
    assert "Traceback" not in output
    return output


@pytest.fixture
def pulse():
    if not (shutil.which("pulseaudio") and shutil.which("paplay")):
        pytest.skip("PulseAudio is not installed")
    if not any(Path("/usr").glob("lib*/**/alsa-lib/libasound_module_pcm_pulse.so")):
        pytest.skip("ALSA's PulseAudio plugin is not installed")
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as home:
        environment = AudioEnvironment(Path(home), 'type pulse device "test_sink.monitor"')
        environment.server = environment.start_process(
            *("pulseaudio", "-n", "--exit-idle-time=-1", "--realtime=no", "--high-priority=no"),
            *("-L", f"module-native-protocol-unix socket={home}/socket auth-anonymous=1"),
            *(
                "-L",
                f"module-null-sink sink_name=test_sink rate={SAMPLE_RATE} channels=1 norewinds=1",
            ),
        )
        try:
            wait_until(lambda: environment.start_process("pactl", "info").wait() == 0)
            yield environment
        finally:
            environment.close()


@pytest.fixture
def alsa(tmp_path):
    """A microphone that replays the samples of `set_input` on each open, faster than real time."""
    source = tmp_path / "source.raw"
    pcm = f'type file slave.pcm null file "/dev/null" infile "{source}" format raw'
    environment = AudioEnvironment(tmp_path, pcm)
    environment.set_input = lambda samples: np.asarray(samples, "<f4").tofile(source)
    environment.set_input(np.zeros(10))
    yield environment
    environment.close()


def read_metadata(path):
    return json.loads(path.with_suffix(".json").read_text())


def read_wav_seconds(path):
    """Return the duration in the WAV header, and assert that libsndfile agrees within a block."""
    with wave.open(str(path)) as reader:
        frame_count = reader.getnframes()
    assert 0 <= len(soundfile.read(path)[0]) - frame_count <= SAMPLE_RATE // 20
    return frame_count / SAMPLE_RATE


def test_recording_is_bit_exact_while_servo_sweeps(pulse):
    played = np.random.default_rng(0).integers(-8000, 8000, 20 * SAMPLE_RATE).astype(np.int16)
    soundfile.write(pulse.home / "played.wav", played, SAMPLE_RATE)
    pulse.start_process("paplay", "--latency-msec=500", "played.wav")
    with FakeFirmata() as board:
        arguments = ("--servo", board.address, "--channel", 9, "--hz", 2, "--degrees", 20)
        output = wait_for_output(
            pulse.start_whisker("record", "take.wav", "--seconds", 1.5, *arguments)
        )
        *angles, centre, final_command = board.history(9)
    assert "1.5 s, peak -12 dB, 0 clipped samples, 0 dropouts" in output

    recorded, rate = soundfile.read(pulse.home / "take.wav", dtype="int16")
    assert (rate, len(recorded)) == (SAMPLE_RATE, 1.5 * SAMPLE_RATE)
    assert recorded[SAMPLE_RATE // 2 :].tobytes() in played.tobytes()
    assert (angles[0], centre, final_command) == (0, 0, None)
    assert 17 < max(angles) <= 20 and -20 <= min(angles) < -17
    assert np.count_nonzero(np.diff(np.sign([angle for angle in angles if angle]))) >= 5
    expected = {"rate": SAMPLE_RATE, "hz": 2, "degrees": 20, "channel": 9, "complete": True}
    assert expected.items() <= read_metadata(pulse.home / "take.wav").items()


@pytest.mark.parametrize(
    ("signal_number", "exit_code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)]
)
def test_interrupt_leaves_valid_wav_and_stops_servo(pulse, signal_number, exit_code):
    with FakeMaestro() as board:
        process = pulse.start_recording("--servo", board.address, "--channel", 0)
        process.send_signal(signal_number)
        assert "(incomplete)" in wait_for_output(process, exit_code)
        assert board.history(0)[-2:] == [0, None]
    take_path = pulse.home / "take.wav"
    assert read_wav_seconds(take_path) == read_metadata(take_path)["seconds"] > 0.3
    assert not read_metadata(take_path)["complete"]


def test_sigkill_leaves_valid_wav(pulse):
    process = pulse.start_recording()
    process.kill()
    process.wait()
    assert read_wav_seconds(pulse.home / "take.wav") > 0.25


def test_microphone_disconnect_leaves_valid_wav(pulse):
    short_timeout_script = (
        "import pyimos_hardware.microphone as m; m.READ_TIMEOUT_SECONDS = 1; import pyimos.__main__"
    )
    pulse.python_arguments = ("-c", short_timeout_script)
    process = pulse.start_recording()
    pulse.server.kill()
    assert "was disconnected after" in wait_for_output(process, 1)
    assert read_wav_seconds(pulse.home / "take.wav") > 0.3


def test_dropout_during_process_suspension_is_reported(pulse):
    # At this rate PulseAudio's buffer holds under 3 s, and it drops the rest without a flag.
    process = pulse.start_recording("--rate", 384_000, "--seconds", 4.8)
    process.send_signal(signal.SIGSTOP)
    time.sleep(3.7)
    process.send_signal(signal.SIGCONT)
    output = wait_for_output(process)
    assert "1 dropouts" in output and "Samples were dropped" in output


def test_servo_disconnect_ends_recording(pulse):
    with FakeMaestro() as board:
        process = pulse.start_recording("--servo", board.address, "--channel", 0)
    assert "Maestro on /dev/" in wait_for_output(process, 1)
    assert read_wav_seconds(pulse.home / "take.wav") > 0.3


def test_clipping_is_reported_and_takes_are_numbered(alsa):
    alsa.set_input(np.r_[np.ones(7), -np.ones(5), np.full(2 * SAMPLE_RATE, 0.25)])
    (alsa.home / "wool").mkdir()
    (alsa.home / "wool/take-007.wav").write_text("earlier")
    output = wait_for_output(alsa.start_whisker("record", "wool", "--seconds", 1, "--takes", 2))
    assert output.count("12 clipped samples") == 2 and "Reduce the microphone's gain" in output
    assert (alsa.home / "wool/take-007.wav").read_text() == "earlier"
    assert read_metadata(alsa.home / "wool/take-009.wav")["clipped_samples"] == 12


def test_level_meter_is_displayed_on_terminal(alsa):
    import pty
    import termios

    alsa.set_input(np.full(SAMPLE_RATE, 0.1))
    master_fd, slave_fd = pty.openpty()
    termios.tcsetwinsize(slave_fd, (24, 100))
    command = [sys.executable, "-m", "pyimos", "whisker", "record", "--seconds", "0.5"]
    env = alsa.env | {"TQDM_MININTERVAL": "0"}
    subprocess.run(command, env=env, cwd=alsa.home, stderr=slave_fd, check=True, timeout=60)
    assert f"[{'#' * 20:30}]  -20 dB" in os.read(master_fd, 9999).decode()
    os.close(master_fd)
    os.close(slave_fd)


def test_unknown_microphone_error_lists_inputs(alsa):
    output = wait_for_output(alsa.start_whisker("record", "--microphone", "banjo"), 1)
    assert "'banjo'" in output and "default (44,100 Hz)" in output
    assert not (alsa.home / "recordings").exists()


def test_live_classification_labels_every_second(alsa):
    textures = ["wool", "sandpaper"]
    examples = {texture: simulate_whisker(texture) for texture in textures}
    TextureClassifier().fit(examples, 4000).save(alsa.home / "classifier.json")
    alsa.set_input(np.concatenate([simulate_whisker(texture, 2.1, seed=1) for texture in textures]))
    arguments = ("classifier.json", "--live", "--seconds", 4.2, "--rate", 4000)
    lines = wait_for_output(alsa.start_whisker("classify", *arguments)).splitlines()
    assert [line.split()[2] for line in lines[-4:]] == ["wool"] * 2 + ["sandpaper"] * 2


def test_textures_world_uses_live_rig_signal(alsa):
    for texture in ("sandpaper", "wool"):
        (alsa.home / "textures" / texture).mkdir(parents=True)
        soundfile.write(alsa.home / "textures" / texture / "1.wav", simulate_whisker(texture), 4000)
    # Wool is ahead, but the microphone's input is sandpaper, so the cluster shows the source.
    alsa.set_input(simulate_whisker("sandpaper", 2, seed=1))
    script = (
        "import sys, pyimos.whisker.touch\n"
        "pyimos.whisker.touch.TRAINING_WHISK_COUNT = 20\n"
        "rig = dict(rate=4000, servo=sys.argv[1], channel=0, wheel=1)\n"
        "for options in {}, {'rig': rig}:\n"
        "    world = pyimos.make_world('textures', recordings='textures', **options)\n"
        "    print(world.get_texture_ahead(), world.enact('~'))\n"
    )
    with FakeMaestro() as board:
        output = wait_for_output(alsa.start_process(sys.executable, "-c", script, board.address))
        assert board.history(1) == [45, None]
    assert output.splitlines()[-2:] == ["wool 2", "wool 1"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hz": 8, "degrees": 40}, "Reduce degrees or hz"),
        ({"servo": "maestro:port"}, "channel"),
        ({"channel": 1}, "controller"),
        ({"degres": 1}, "Did you mean 'degrees'"),
    ],
)
def test_open_rig_rejects_invalid_options(options, message):
    with pytest.raises(InputError, match=message):
        open_rig(**options)
