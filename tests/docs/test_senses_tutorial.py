"""The senses tutorial's commands on realistic files, and the gaze and whisker guides' examples."""

import re
import shlex
from pathlib import Path

import numpy as np
import soundfile
from click.testing import CliRunner
from PIL import Image
from scipy.signal import resample_poly

from pyimos import GazeResult, simulate_whisker
from pyimos.cli.main import main
from tests.support.paths import DOCS_DIRECTORY
from tests.support.vision import generate_texture


def read_code_blocks(page, language):
    blocks = re.findall(
        r"^```(\w*)\n(.*?)^```", (DOCS_DIRECTORY / page).read_text("utf-8"), re.S | re.M
    )
    return [code for block_language, code in blocks if block_language == language]


def write_recording(path, surface, sample_rate, channel_count, seed):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    signal = resample_poly(simulate_whisker(surface, 6, seed=seed), sample_rate, 4000) / (1 + seed)
    soundfile.write(path, np.tile(signal[:, None], channel_count), sample_rate)


def test_tutorial_commands_and_code_produce_expected_results(home):
    photo = Image.fromarray(np.uint8(generate_texture(300) * 255)).convert("RGB")
    exif = Image.Exif()
    exif[0x0112] = 6  # orientation: rotated by 90°
    photo.save("photo.jpg", exif=exif)
    Path("holiday/day 1").mkdir(parents=True)
    photo.save("holiday/day 1/été.JPEG")
    photo.resize((16, 16)).save("holiday/icon.png")
    write_recording("floors/carpet/take 1.wav", "wool", 44100, 2, 0)
    write_recording("floors/carpet/monday/take 2.MP3", "wool", 22050, 1, 1)
    write_recording("floors/wood/ü.flac", "wood", 48000, 1, 2)
    write_recording("floors/wood/-b.ogg", "wood", 8000, 2, 3)
    write_recording("new.mp3", "wood", 16000, 1, 4)
    for empty_file_path in ("floors/wood/failed.wav", "floors/notes.txt", "holiday/Thumbs.db"):
        Path(empty_file_path).touch()

    outputs = []
    for command in read_code_blocks("tutorials/senses.md", ""):
        cli_result = CliRunner().invoke(main, shlex.split(command)[1:], catch_exceptions=False)
        assert cli_result.exit_code == 0, cli_result.output
        outputs.append(cli_result.output)
    assert "8 of 8" in outputs[0] and "8 of 8" in outputs[1] and "Skipped: icon.png" in outputs[1]
    assert "Skipped" in outputs[2] and "100.0% of 4 held-out" in outputs[3]
    for directory in ("heard", "named"):
        assert "failed.wav is empty" in Path(directory, "report.html").read_text("utf-8")

    namespace = {}
    exec(*read_code_blocks("tutorials/senses.md", "python"), namespace)
    assert namespace["table"].shape == (8, 16) and namespace["activity"].shape[1] == 32
    assert namespace["named"]["predicted"].tolist() == ["wood"]
    assert namespace["sparseness"]["learned"] < namespace["sparseness"]["random weights"]


def test_guide_examples_run_and_save_files(home, monkeypatch):
    monkeypatch.setattr(
        GazeResult, "report", lambda result, path: None
    )  # the tutorial's test covers it
    for code in read_code_blocks("guides/gaze.md", "python") + read_code_blocks(
        "guides/whiskers.md", "python"
    ):
        exec(code, {})
    assert Path("sensing.imos").exists() and Path("code.json").exists()
