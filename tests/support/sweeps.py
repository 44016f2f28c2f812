"""Helpers for sweep tests: experiments, subprocesses and a real Dask cluster on loopback."""

import contextlib
import json
import subprocess
import sys
import time

import pandas as pd
import psutil
import pytest
from pandas.testing import assert_frame_equal

import pyimos
from pyimos.sweeps.directory import read_parts
from tests.support.operating_system import IS_WINDOWS, IS_WINE, list_descendants

SMALL_EXPERIMENT = {"world": "corridor", "steps": 90, "seeds": 2, "vary": {"threshold": [3, 5]}}


def run_sweep(experiment, output_directory, workers=1):
    return pyimos.sweep(experiment, output_directory, workers=workers)


def start_sweep_process(experiment_path, output_directory, *arguments, **popen_options):
    command = [sys.executable, "-m", "pyimos", "sweep", experiment_path]
    command += ["--out", output_directory, *map(str, arguments)]
    return psutil.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8", **popen_options
    )


def kill_interpreter(process):
    """Kill the interpreter of `process`, and wait until it has exited."""
    # On Windows, a virtual environment's python.exe starts the interpreter as its child.
    interpreters = [process, *(list_descendants(process)[:1] if IS_WINDOWS else ())]
    process.kill()
    wait_until(lambda: all(map(has_exited, interpreters)))


def build_sweep_results(varied_values, seed_count, compute_score):
    """Return a frame like that of `read_sweep`, with the single measure "score"."""
    index = pd.MultiIndex.from_product(
        [*varied_values.values(), range(seed_count)], names=[*varied_values, "seed"]
    )
    results = index.to_frame(index=False).assign(status="ok", message="")
    results["score"] = compute_score(results)
    results.attrs = {
        "sweep": "synthetic",
        "varied": list(varied_values),
        "measures": ["score"],
        "fixed": {},
        "planned": len(results),
        "versions": {},
    }
    return results


def wait_until(predicate, timeout_seconds=60):
    """Poll `predicate`, and return its first true result."""
    deadline = time.monotonic() + timeout_seconds
    while not (result := predicate()):
        assert time.monotonic() < deadline, f"predicate is still false after {timeout_seconds} s"
        time.sleep(0.02)
    return result


def count_stored_rows(output_directory):
    """Count the rows in all parts, including superseded ones."""
    return sum(map(len, read_parts(output_directory)))


def has_exited(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def assert_same_lives(actual_directory, expected_directory):
    """Assert that two sweeps are complete and equal, apart from their timings."""
    actual, expected = map(pyimos.read_sweep, (actual_directory, expected_directory))
    assert len(actual) == actual.attrs["planned"]
    assert_frame_equal(actual.drop(columns="seconds"), expected.drop(columns="seconds"))


@contextlib.contextmanager
def start_dask_cluster(directory, workers, command_prefix=()):
    """Yield the scheduler's address, and the processes of the scheduler and the workers."""
    if IS_WINE:
        pytest.skip("Dask waits forever for the coarse ticks of Windows' clock, which Wine lacks.")
    # Otherwise Dask listens on every interface and looks up the computer's external address.
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    processes = []

    def start_dask_process(*arguments):
        working_directory = directory / f"dask-{len(processes)}"
        working_directory.mkdir()
        command = [*command_prefix, sys.executable, "-m", "dask", *map(str, arguments), *loopback]
        processes.append(psutil.Popen(command, cwd=working_directory, stderr=subprocess.DEVNULL))

    try:
        path = directory / "scheduler.json"
        start_dask_process("scheduler", "--port", 0, "--scheduler-file", path)
        for _ in range(workers):
            start_dask_process("worker", "--scheduler-file", path, "--nthreads", 1, "--no-nanny")
        wait_until(lambda: path.exists() and path.read_text().rstrip().endswith("}"), 120)
        yield json.loads(path.read_text())["address"], processes
    finally:
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
            process.wait()
