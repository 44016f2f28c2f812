"""The commands `pyimos gaze` and `pyimos rig`."""

import os
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest
from click.testing import CliRunner

import pyimos
from pyimos.cli.main import main
from tests.support.operating_system import skip_on_windows
from tests.support.vision import (
    generate_stripes,
    generate_texture,
    make_fast_rig,
    write_png,
    write_video,
)


def invoke_gaze(*arguments):
    return CliRunner().invoke(main, ["gaze", *map(str, arguments)])


def test_command_writes_files_and_escapes_html(tmp_path, monkeypatch):
    name = "<b>&é $x$.png" if os.name == "posix" else "&é.png"
    write_png(tmp_path / name, generate_stripes(90))
    output_directory = tmp_path / "out"
    cli_result = invoke_gaze(
        tmp_path / name, "--out", output_directory, "--steps", 900, "--step-length", 5
    )
    assert cli_result.exit_code == 0 and "too little evidence" in cli_result.output
    page = (output_directory / "report.html").read_text(encoding="utf-8")
    assert "<b>" not in page and "&amp;é" in page and page.count("<img") == 6
    assert "too little evidence for the edges at 0°" in page
    trace = pd.read_parquet(output_directory / "trace.parquet")
    assert (len(trace), trace.attrs["step_length"]) == (900, 5)
    table = pd.read_csv(output_directory / "table.csv", index_col="edge").filter(like="move")
    assert table.to_numpy() == pytest.approx(pyimos.load(output_directory / "learner.imos").table)
    assert "already contains" in invoke_gaze("--out", output_directory).output
    monkeypatch.setattr(pyimos.GazeResult, "report", lambda result, path: path)
    frozen_result = invoke_gaze(
        "--learner",
        output_directory / "learner.imos",
        "--freeze",
        "--out",
        output_directory / "b",
        "--steps",
        1,
    )
    assert (
        frozen_result.exit_code == 0
        and pyimos.load(output_directory / "b" / "learner.imos").steps == 900
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["no-such.png"], "no image file"),
        (["."], "contains no images"),
        ([""], "path is empty"),
        (["--steps", 0], "steps must be"),
        (["--steps", 10**9], "steps must be"),
        (["--rule", "best"], "Unknown rule"),
        (["--step-length", "nan"], "NaN"),
        (["--mount", "uvc"], "--mount needs --camera"),
        (["a.png", "--camera", "a.avi"], "IMAGE cannot be used with --camera"),
        (["--freeze"], "--learner"),
    ],
)
def test_invalid_command_prints_one_line_and_creates_no_run(arguments, message, home):
    cli_result = invoke_gaze(*arguments)
    assert (
        cli_result.exit_code == 1
        and message in cli_result.output
        and cli_result.output.count("\n") == 1
    )
    assert not list(home.parent.glob("runs/*"))


def test_overwrite_keeps_input_image(home):
    write_png(home.parent / "view.png", generate_stripes(90))
    cli_result = invoke_gaze("view.png", "--out", ".", "--overwrite")
    assert cli_result.exit_code == 1 and "view.png is both an input" in cli_result.output
    assert (home.parent / "view.png").exists()


@skip_on_windows("Windows cannot send SIGINT or SIGTERM to one process.")
@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_signal_parks_mount_and_saves_run(signal_number, tmp_path):
    with make_fast_rig() as rig:
        arguments = ["gaze", "--camera", rig.address, "--mount", "rig", "--out", tmp_path]
        arguments += ["--settle", "0.06"]
        with subprocess.Popen(
            [sys.executable, "-m", "pyimos", *arguments],
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as child:
            assert any("filtered view" in line for line in child.stderr)
            while not rig.angles.any():
                time.sleep(0.01)
            child.send_signal(signal_number)
            stderr = child.stderr.read()
        assert child.returncode == 128 + signal_number
        assert "--resume" in stderr and "Traceback" not in stderr
        assert not rig.angles.any()
    assert pyimos.load(tmp_path / "learner.imos").steps > 0 and (tmp_path / "report.html").exists()


def test_check_passes_on_rig_command_stream():
    command = [sys.executable, "-m", "pyimos", "rig", "--latency", "0.01", "--fps", "100"]
    command += ["--speed", "4000", "--size", "200", "150"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        try:
            suggested_command = next(line for line in child.stdout if "--camera" in line).split()
            cli_result = CliRunner().invoke(main, [*suggested_command[1:], "--check"])
        finally:
            child.terminate()
    assert cli_result.exit_code == 0 and "The check passed" in cli_result.output, cli_result.output


def test_check_fails_on_moving_scene(tmp_path):
    frames = [generate_texture(400)[:200, 3 * k : 3 * k + 200] for k in range(50)]
    path = write_video(tmp_path / "drift.avi", frames[:1] * 9 + frames)
    cli_result = CliRunner().invoke(main, ["gaze", "--camera", str(path), "--check"])
    assert cli_result.exit_code == 1 and "The check failed" in cli_result.output
