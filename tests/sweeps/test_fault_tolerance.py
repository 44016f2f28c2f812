"""Sweeps that are interrupted, killed or out of disk space, and lives that fail."""

import ctypes
import faulthandler
import random
import re
import time

import psutil
import pytest

import pyimos
from pyimos.learners.registry import LEARNERS
from tests.support.operating_system import (
    IS_WINDOWS,
    TERMINAL_OPTIONS,
    list_descendants,
    press_ctrl_c,
    requires_sigterm,
    skip_on_windows,
)
from tests.support.sweeps import (
    assert_same_lives,
    count_stored_rows,
    has_exited,
    kill_interpreter,
    start_dask_cluster,
    start_sweep_process,
    wait_until,
)

LIFE_COUNT = 600
MAZE_MAP = "######\n#^...#\n#.##.#\n#....#\n######\n"
EXPERIMENT_TOML = f"""
world = "maze.txt"
steps = 800
seeds = {LIFE_COUNT // 4}
[vary]
threshold = [3, 5]
noise = [0, 0.05]
"""


def write_experiment(directory):
    (directory / "maze.txt").write_text(MAZE_MAP)
    path = directory / "experiment.toml"
    path.write_text(EXPERIMENT_TOML)
    return path


@pytest.fixture(scope="module")
def reference_directory(tmp_path_factory):
    """The output directory of an uninterrupted sweep of `EXPERIMENT_TOML`."""
    directory = tmp_path_factory.mktemp("reference")
    pyimos.sweep(write_experiment(directory), directory / "out", workers=2)
    return directory / "out"


def test_interrupted_and_killed_sweep_equals_uninterrupted_sweep(reference_directory, tmp_path):
    experiment_path, output_directory = write_experiment(tmp_path), tmp_path / "out"
    generator = random.Random(0)

    def start_and_signal_sweep(send_signal, wait_for_trigger):
        process = start_sweep_process(
            experiment_path, output_directory, "--workers", 1, **TERMINAL_OPTIONS
        )
        wait_for_trigger()
        workers = list_descendants(process)
        send_signal(process)
        stderr = process.communicate()[1]
        wait_until(lambda: all(map(has_exited, workers)), 5)
        return process.returncode, stderr

    def assert_second_sweep_is_rejected():
        wait_until((output_directory / "sweep.json").exists)
        with pytest.raises(pyimos.InputError, match="Another sweep is running"):
            pyimos.sweep(experiment_path, output_directory)

    return_code, stderr = start_and_signal_sweep(press_ctrl_c, assert_second_sweep_is_rejected)
    assert return_code == 130
    assert "same command" in stderr
    assert "Traceback" not in stderr

    row_count = count_stored_rows(output_directory)
    start_and_signal_sweep(
        kill_interpreter,
        lambda: wait_until(lambda: count_stored_rows(output_directory) > row_count),
    )
    assert row_count < count_stored_rows(output_directory) < LIFE_COUNT
    for _ in range(2):
        start_and_signal_sweep(kill_interpreter, lambda: time.sleep(generator.uniform(0.2, 1.8)))

    pyimos.sweep(experiment_path, output_directory, workers=3)
    assert count_stored_rows(output_directory) == LIFE_COUNT
    assert_same_lives(output_directory, reference_directory)


@requires_sigterm
def test_sigterm_interrupts_sweep_like_sigint(tmp_path):
    process = start_sweep_process(write_experiment(tmp_path), tmp_path / "out", "--workers", 1)
    wait_until((tmp_path / "out" / "sweep.json").exists)
    process.terminate()
    stderr = process.communicate()[1]
    assert process.returncode == 143
    assert "The finished lives are saved" in stderr


@skip_on_windows("Windows has no limit on file size with which to simulate a full disk.")
def test_full_disk_leaves_stored_results_intact(tmp_path):
    import resource

    def limit_file_size():  # as on a full disk, a write is truncated and then fails
        resource.setrlimit(resource.RLIMIT_FSIZE, (3500, 3500))

    experiment_path, output_directory = tmp_path / "experiment.toml", tmp_path / "out"
    small_experiment = {"world": "corridor", "steps": 30, "seeds": 3}
    original_results = pyimos.sweep(small_experiment, output_directory, workers=1)
    experiment_path.write_text('world = "corridor"\nsteps = 30\nseeds = 500')
    process = start_sweep_process(experiment_path, output_directory, preexec_fn=limit_file_size)
    stderr = process.communicate()[1]
    assert process.returncode == 1
    assert re.fullmatch("Error: The sweep cannot write.*\n", stderr)
    assert pyimos.read_sweep(output_directory).head(3).equals(original_results)
    assert not list(tmp_path.rglob("*.part"))
    assert len(pyimos.sweep(experiment_path, output_directory, workers=1)) == 500


class FailingLearner(pyimos.Random):
    """Fails in the way that `failure_mode` selects, but only with seed 1."""

    def __init__(self, interactions, *, seed=0, failure_mode="", marker_path=""):
        super().__init__(interactions, seed=seed)
        self.failure_mode, self.marker_path = failure_mode, marker_path

    def learn(self, action, outcome, proclivity):
        import os

        if self.seed != 1:
            return
        if self.failure_mode == "crash-once" and not os.path.exists(self.marker_path):  # noqa: PTH110
            os.mkdir(self.marker_path)  # noqa: PTH102
            psutil.Process().kill()
        if self.failure_mode == "raise":
            raise KeyError("missing")
        if self.failure_mode == "segfault":
            faulthandler._sigsegv()  # on Windows, ctypes would turn the fault into OSError
        if self.failure_mode == "hang":  # PyDLL holds the GIL, as numba does
            ctypes.PyDLL("kernel32").Sleep(10**6) if IS_WINDOWS else ctypes.PyDLL(None).sleep(1000)


def test_failed_life_is_stored_with_status_and_message(tmp_path, monkeypatch):
    monkeypatch.setitem(LEARNERS._registered, "failing", FailingLearner)
    output_directory = tmp_path / "out"
    experiment = {
        "world": "corridor",
        "learner": "failing",
        "steps": 20,
        "seeds": 3,
        "timeout": 1,
        "marker_path": tmp_path / "marker",
        "vary": {"failure_mode": ["raise", "segfault", "hang", "crash-once"]},
    }
    results = pyimos.sweep(experiment, output_directory, workers=2)
    assert list(results["status"][results["seed"] != 1]) == ["ok"] * 8
    failing_rows = results[results["seed"] == 1]
    assert list(failing_rows["status"]) == ["error", "crashed", "timeout", "ok"]
    crash_text = "exit code" if IS_WINDOWS else "Segmentation"
    expected_texts = ["KeyError: 'missing' (learn, line", crash_text, "1 s (learn, line", ""]
    for expected_text, message in zip(expected_texts, failing_rows["message"], strict=True):
        assert expected_text in message
    assert "of which 3 failed" in (output_directory / "report.html").read_text(encoding="utf-8")

    experiment["vary"] = {"failure_mode": ["raise"]}
    for retry, expected_count in [(False, 0), (True, 1)]:
        results = pyimos.sweep(experiment, output_directory, workers=1, retry=retry)
        assert results.attrs["run"] == expected_count


def test_slow_import_does_not_count_against_timeout(tmp_path, monkeypatch):
    (tmp_path / "slow_module.py").write_text("import time\ntime.sleep(1.5)")
    monkeypatch.syspath_prepend(tmp_path)

    def measure(trace):
        import slow_module  # noqa: F401

        return {}

    experiment = {"world": "corridor", "steps": 5, "seeds": 1, "timeout": 1}
    results = pyimos.sweep(experiment, tmp_path / "out", workers=1, measure=measure)
    assert list(results["status"]) == ["ok"]


def test_compilation_does_not_count_against_timeout(tmp_path):
    def measure(trace):
        import numba

        def get_one():
            pass

        @numba.extending.overload(get_one)
        def compile_slowly():
            time.sleep(1.5)
            return lambda: 1

        return {"one": numba.njit(lambda: get_one())()}

    experiment = {"world": "corridor", "steps": 5, "seeds": 1, "timeout": 1}
    results = pyimos.sweep(experiment, tmp_path / "out", workers=1, measure=measure)
    assert results[["status", "one"]].to_numpy().tolist() == [["ok", 1]]


def test_dask_sweep_survives_killed_worker_and_rejects_other_version(reference_directory, tmp_path):
    distributed = pytest.importorskip("distributed")
    experiment_path, output_directory = write_experiment(tmp_path), tmp_path / "out"
    with start_dask_cluster(tmp_path, workers=2) as (address, (scheduler, *workers)):
        process = start_sweep_process(experiment_path, output_directory, "--scheduler", address)
        wait_until((output_directory / "sweep.json").exists)
        (tmp_path / "maze.txt").unlink()  # the workers must use the copy that was sent to them
        # On Windows, the interpreter of each process is a child of its python.exe.
        idle_count = len(list_descendants(scheduler))

        def count_sweep_processes(worker):
            return len(list_descendants(worker)) - idle_count

        wait_until(lambda: count_sweep_processes(workers[0]) > 0)
        children = list_descendants(workers[0])
        workers[0].kill()
        assert count_stored_rows(output_directory) < LIFE_COUNT
        stderr = process.communicate()[1]
        assert process.returncode == 0, stderr
        wait_until(lambda: all(map(has_exited, children)), 5)
        wait_until(lambda: not count_sweep_processes(workers[1]), 5)

        with distributed.Client(address, set_as_default=False) as client:
            client.run(exec, "import pyimos.version; pyimos.version.__version__ = '0.0.1'", {})
            with pytest.raises(pyimos.PyimosError, match=r"has pyimos 0\.0\.1\. Install"):
                pyimos.sweep(write_experiment(tmp_path), tmp_path / "other", scheduler=client)
    assert count_stored_rows(output_directory) == LIFE_COUNT
    assert_same_lives(output_directory, reference_directory)
