"""Camera runs, through OpenCV captures of video files and of the simulated rig."""

import itertools
import re

import cv2
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import pyimos
from pyimos import InputError, PyimosError
from pyimos.cli.main import main
from pyimos.senses.eye import EYES
from pyimos.vision import camera_gaze
from pyimos.vision.camera_gaze import iterate_eye_steps
from pyimos.vision.edge_filters import Filters
from pyimos.vision.gaze_moves import compute_move_vectors
from pyimos.vision.run_directory import load_gaze
from pyimos.vision.scores import find_correct_rows
from pyimos_hardware.camera import Camera
from pyimos_hardware.eye import CameraEye
from tests.support.vision import (
    generate_texture,
    make_fast_rig,
    open_rig_eye,
    shorten_calibration,
    shorten_timeouts,
    write_video,
)


@pytest.fixture(autouse=True)
def fast_calibration(monkeypatch):
    shorten_calibration(monkeypatch)


@pytest.fixture
def video_path(tmp_path):
    return write_video(tmp_path / "still.avi", [generate_texture(240)] * 20)


@pytest.fixture
def disabled_report(monkeypatch):
    monkeypatch.setattr(pyimos.GazeResult, "report", lambda result, path: None)


def test_learner_finds_correct_table_through_rig():
    learner = pyimos.Invariance(8, geometry=True)
    with make_fast_rig(latency=0.002) as rig, open_rig_eye(rig) as eye:
        eye._settle_seconds = 0  # each frame is still checked for the move
        rows = iterate_eye_steps(eye, learner, Filters(), compute_move_vectors(16, 7))
        assert len(list(itertools.islice(rows, 250))) == learner.steps
    assert find_correct_rows(learner.table).all()


def test_digital_mount_learns_from_video_and_resumes(video_path, tmp_path, disabled_report):
    output_directory = tmp_path / "out"
    arguments = ["gaze", "--camera", str(video_path), "--out", str(output_directory)]
    cli_result = CliRunner().invoke(main, [*arguments, "--steps", "300", "--geometry"])
    assert cli_result.exit_code == 0, cli_result.output
    angles = re.findall(r"([\d.]+)° +([\d.]+)°", cli_result.output)
    assert [float(move) % 180 == float(edge) for edge, move in angles] == [True] * 8
    first_trace = pd.read_parquet(output_directory / "trace.parquet")
    assert first_trace[["x", "y"]].abs().max().max() <= 120 - 22
    view_bytes = np.fromfile(output_directory / "view.png", np.uint8)  # imread needs an ASCII path
    assert cv2.imdecode(view_bytes, cv2.IMREAD_COLOR).shape == (240, 240, 3)

    (output_directory / ".pyimos-output.json").unlink()  # as version 0.1 left it
    table_path = output_directory / "table.csv"
    table = table_path.read_text()
    table_path.write_text(table.replace("0.", "1.", 1))
    with pytest.raises(InputError, match=r"table\.csv already exists"):
        pyimos.gaze_camera(video_path, 450, out=output_directory, resume=True)
    table_path.write_text(table)
    result = pyimos.gaze_camera(video_path, 450, out=output_directory, resume=True)
    assert result.trace.head(300).equals(first_trace) and result.trace["step"].iloc[-1] == 450
    assert (
        result.learner.options["geometry"]
        and pyimos.load(output_directory / "learner.imos").steps == 450
    )
    for extra_arguments, message in [
        ([], "already contains"),
        (["--resume", "--steps", "450"], "has taken 450 steps"),
        (["--resume", "--rule", "paper"], "has rule 'channel'"),
    ]:
        assert message in CliRunner().invoke(main, arguments + extra_arguments).output


def test_run_saves_periodically_and_when_camera_is_lost(tmp_path, monkeypatch, disabled_report):
    monkeypatch.setattr(camera_gaze, "SAVE_INTERVAL_SECONDS", 0.02)
    saved_step_counts = []

    def disconnect_camera(run):
        if run.steps == 40:
            saved_step_counts.append(len(load_gaze(tmp_path)[0]))
            rig.close()

    with (
        make_fast_rig() as rig,
        pytest.raises(PyimosError, match=r"(?s)lost.* so far are in .*--resume"),
    ):
        pyimos.gaze_camera(rig.address, out=tmp_path, progress=disconnect_camera)
    steps = pyimos.load(tmp_path / "learner.imos").steps
    assert 0 < saved_step_counts[0] <= 40 <= steps == len(load_gaze(tmp_path)[0])


def test_unusable_source_or_option_raises_input_error(video_path, tmp_path, monkeypatch):
    shorten_timeouts(monkeypatch)
    noise = np.random.default_rng(0).normal(0.1, 0.03, (20, 120, 160))
    (tmp_path / "notes.avi").write_text("not a video")
    for source, options, message in [
        (tmp_path / "no-such.avi", {}, "no camera or video file"),
        (tmp_path / "notes.avi", {}, "not a video"),
        (write_video(tmp_path / "black.avi", noise * 0), {}, "blank, dark"),
        (write_video(tmp_path / "capped.avi", noise), {}, "blank, dark"),
        (write_video(tmp_path / "tiny.avi", [generate_texture(64)] * 9), {}, "too small"),
        (video_path, {"mount": "uvc"}, "No mount can move the file"),
        (video_path, {"mount": "servo"}, "Unknown mount"),
        (video_path, {"travel": 5}, "does not support --travel"),
        (video_path, {"step_length": 500}, "out of range"),
        (video_path, {"color": 1}, "Unknown camera option"),
    ]:
        with pytest.raises(InputError, match=message):
            pyimos.gaze_camera(source, out=tmp_path / "out", **options)
        assert not (tmp_path / "out").exists()


def test_registered_eye_is_selected_by_name(video_path, home, monkeypatch, disabled_report):
    def open_custom_eye(source, *, window):
        return CameraEye(Camera(source), window)

    monkeypatch.setitem(EYES._registered, "custom", open_custom_eye)
    arguments = ["gaze", "--camera", f"custom:{video_path}", "--steps", "9"]
    assert "on still.avi" in CliRunner().invoke(main, arguments).output
    assert (
        "Unknown custom option" in CliRunner().invoke(main, [*arguments, "--mount", "uvc"]).output
    )
