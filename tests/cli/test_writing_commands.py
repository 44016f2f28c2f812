"""Every command that writes files, with a foreign file, a failure and each signal."""

import errno
import itertools
import os
import pkgutil
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
import pytest
import soundfile

import pyimos
from pyimos.cli.main import main
from pyimos.core.signals import TERMINATION_SIGNALS
from pyimos.senses.rigs import RIGS
from pyimos_hardware.recording_writer import write_take
from tests.support.bridge_commands import invoke_cli, write_experiment_model
from tests.support.papers import make_coin_study, patch_studies
from tests.support.paths import DATA_DIRECTORY
from tests.support.vision import generate_texture, shorten_calibration, write_video

PROGRESS_BAR_UPDATE = "tqdm:tqdm.update"
NETLOGO_STUB_SCRIPT = """
import sys, uuid
with open(sys.argv[1], "w") as table:
    print(uuid.uuid4(), file=table)
"""


class Row(NamedTuple):
    arguments: str  # which write to the directory out
    file_name: str  # of one output file
    midpoint: str  # a function that the command calls in mid-run
    saves_partial_results: bool = False
    rerun_arguments: str | None = "--overwrite"  # None if the command never replaces a file


ROWS = {
    "run": Row("run alternate --steps 30 --out out", "trace.parquet", PROGRESS_BAR_UPDATE, True),
    "assess": Row(
        "assess alternate --steps 30 --seeds 2 --out out", "trace.parquet", PROGRESS_BAR_UPDATE
    ),
    "gaze": Row("gaze --steps 30 --out out", "table.csv", PROGRESS_BAR_UPDATE, True),
    "gaze --camera": Row(
        "gaze --camera still.avi --steps 5 --out out",
        "view.png",
        "pyimos.cli.gaze_display:GazeDisplay.update",
        True,
    ),
    "whisker learn": Row(
        "whisker learn sounds --neurons 2 --out out", "neurons.csv", "tqdm:tqdm.set_description_str"
    ),
    "whisker classify": Row(
        "whisker classify sounds --out out",
        "validation.csv",
        "pyimos.whisker.classification:study_textures",
    ),
    "whisker simulate": Row(
        "whisker simulate out --motion drum", "wood/mine.wav", "soundfile:write", False, None
    ),
    "whisker record": Row(
        "whisker record out/take.wav --kind stub", "take.wav", PROGRESS_BAR_UPDATE, True, None
    ),
    "report": Row(
        "report trace.parquet --out out/page.html", "page.html", "pyimos.cli.report:_read_results"
    ),
    "reproduce": Row(
        "reproduce 2012 --workers 1 --out out", "claims.csv", PROGRESS_BAR_UPDATE, True
    ),
    "sweep": Row(
        "sweep sweep.toml --workers 1 --out out", "results.parquet", PROGRESS_BAR_UPDATE, True, ""
    ),
    "netlogo experiment": Row(
        "netlogo experiment model.nlogo e --out out",
        "table.csv",
        "pyimos_bridge.host.experiments:_wait_for_exit",
        True,
    ),
    "netlogo policy": Row(
        "netlogo policy q_learning.imos --out out/policy.nls",
        "policy.nls",
        "pyimos.learners.policy:distill_policy",
    ),
    "netlogo models": Row("netlogo models out", "maze.nlogo", "os:fsync", False, None),
}
COMMANDS_WITHOUT_RESULTS = {"doctor", "rig", "netlogo install", "netlogo open"}


class StubRig:
    def record(self, take, seconds, progress):
        blocks = itertools.repeat((np.full(800, 0.1, np.float32), False), 3)
        write_take(take, blocks, {"rate": 8000}, progress)

    def close(self):
        pass


def launch_experiment_stub(netlogo, request, environment):
    command = [sys.executable, "-c", NETLOGO_STUB_SCRIPT, request.table]
    return subprocess.Popen(command, text=True, stdin=subprocess.PIPE, stderr=subprocess.PIPE)


def write_report_stub(*arguments, **options):
    path = next(argument for argument in arguments if isinstance(argument, Path))
    path.write_text(os.urandom(8).hex())
    return path


@pytest.fixture(params=ROWS)
def row(request, home, monkeypatch):
    """Each row, with its inputs in the working directory, and stubs for its slow parts."""
    write_video("still.avi", [generate_texture(240)] * 20)
    shorten_calibration(monkeypatch)
    for seed, name in enumerate(["sounds/wood/a.wav", "sounds/wool/b.wav"]):
        Path(name).parent.mkdir(parents=True)
        soundfile.write(name, np.random.default_rng(seed).normal(0, 0.1, 12 * 4096), 4096)
    shutil.copy(DATA_DIRECTORY / "format_1" / "trace.parquet", ".")
    shutil.copy(DATA_DIRECTORY / "format_2" / "q_learning.imos", ".")
    Path("sweep.toml").write_text('world = "alternate"\nsteps = 9\nseeds = 1')
    write_experiment_model()
    patch_studies(monkeypatch, make_coin_study("first"), make_coin_study("second"))
    monkeypatch.setitem(RIGS._registered, "stub", StubRig)
    monkeypatch.setenv("NETLOGO_HOME", str(home))
    monkeypatch.setattr("pyimos_bridge.host.experiments.find_netlogo", lambda netlogo: None)
    monkeypatch.setattr("pyimos_bridge.host.experiments.launch_experiment", launch_experiment_stub)
    monkeypatch.setattr(pyimos.GazeResult, "report", write_report_stub)
    monkeypatch.setattr("pyimos.experiments.run_directory.write_report", write_report_stub)
    for name in ("write_code_report", "write_texture_report"):
        monkeypatch.setattr(f"pyimos.whisker.reports.{name}", write_report_stub)
    return ROWS[request.param]


def invoke_row(row, *, rerun=False):
    return invoke_cli(*row.arguments.split(), *((rerun and row.rerun_arguments) or "").split())


def read_files(directory="out"):
    paths = Path(directory).rglob("[!.]*")
    return {path: path.read_bytes() for path in paths if path.is_file()}


def inject_fault(monkeypatch, target, fault):
    """Call `fault` after the first call of the function `target` returns."""
    function, call_counter = pkgutil.resolve_name(target), itertools.count()

    def call_with_fault(*arguments, **options):
        result = function(*arguments, **options)
        if next(call_counter) == 0:
            fault()
        return result

    monkeypatch.setattr(target.replace(":", "."), call_with_fault)


def raise_disk_full():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def send_signal(signal_number):
    assert callable(signal.getsignal(signal_number))  # the default action would end pytest
    signal.raise_signal(signal_number)


def list_commands(group, prefix=""):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from list_commands(command, f"{prefix}{name} ")
        else:
            yield prefix + name


def test_every_command_has_a_row():
    row_commands = {name.partition(" --")[0] for name in ROWS}
    assert set(list_commands(main)) == row_commands | COMMANDS_WITHOUT_RESULTS


def test_foreign_file_is_named_and_kept(row):
    path = Path("out", row.file_name)
    path.parent.mkdir(parents=True)
    path.write_text("the user's")
    result = invoke_row(row, rerun=True)
    assert path.read_text() == "the user's"
    assert Path(row.file_name).parts[0] in result.output
    if row is not ROWS["netlogo models"]:  # which copies the other models
        assert result.exit_code == 1 and list(read_files()) == [path]


def test_full_disk_is_reported_with_a_file_name(row, monkeypatch):
    inject_fault(monkeypatch, "os:fsync", raise_disk_full)
    result = invoke_row(row)
    assert result.exit_code == 1
    assert f"out{os.sep}" in result.stderr and "No space left on device" in result.stderr
    assert ".pyimos-temporary" not in result.stderr
    assert not list(Path().rglob(".pyimos-temporary*"))


@pytest.mark.parametrize("fault_signal", [None, signal.SIGINT, *TERMINATION_SIGNALS])
def test_fault_saves_partial_results(row, fault_signal, monkeypatch):
    fault = raise_disk_full if fault_signal is None else lambda: send_signal(fault_signal)
    inject_fault(monkeypatch, row.midpoint, fault)
    result = invoke_row(row)
    assert result.exit_code == (1 if fault_signal is None else 128 + fault_signal)
    assert read_files() or not row.saves_partial_results
    assert not [*Path().rglob(".pyimos-temporary*"), *Path().glob("out-*")]


@pytest.mark.parametrize(
    "row", [name for name in ROWS if ROWS[name][-1] is not None], indirect=True
)
def test_earlier_run_is_replaced_only_if_unmodified_and_on_success(row, monkeypatch):
    assert invoke_row(row).exit_code == 0
    earlier_files = read_files()
    if row.rerun_arguments:
        assert "--overwrite" in invoke_row(row).stderr
        for target, fault in [
            ("os:fsync", raise_disk_full),
            (row.midpoint, raise_disk_full),
            (row.midpoint, lambda: send_signal(signal.SIGTERM)),
        ]:
            shutil.rmtree("out-partial", ignore_errors=True)
            with monkeypatch.context() as patch:
                inject_fault(patch, target, fault)
                result = invoke_row(row, rerun=True)
            assert result.exit_code != 0 and read_files() == earlier_files
        if row.saves_partial_results:
            assert read_files("out-partial") and "out-partial" in result.stderr
        shutil.rmtree("out-partial", ignore_errors=True)

    assert invoke_row(row, rerun=True).exit_code == 0
    assert read_files().keys() == earlier_files.keys() and not list(Path().glob("out-*"))

    with Path("out", row.file_name).open("ab") as file:
        file.write(b"edited")
    edited_files = read_files()
    result = invoke_row(row, rerun=True)
    assert result.exit_code == 1 and row.file_name in result.stderr
    assert read_files() == edited_files
