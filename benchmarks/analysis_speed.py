"""Time the criteria, the report and the optimum, on short and long lives.

    python benchmarks/analysis_speed.py [criteria] [report] [optimum] [run]

criteria  `pyimos.criteria` on one life, as the median of three calls
report    the whole `pyimos report` command on a million-step life, and the file's size
optimum   `pyimos.optimum` of a map with a quarter walls, and a whole `pyimos run` in it
run       what the report adds to `pyimos run`, imports included, in a fresh process
"""

import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from random import Random

import pyimos

# A life that converges, one that keeps varying, and one in which every context is novel.
WORLDS_AND_LEARNERS = [("small-loop", "imos"), ("open-space", "imos"), ("open-space", "random")]
REPORT_TIMING_SCRIPT = """
import sys, time, pyimos
trace = pyimos.run(sys.argv[1])
start = time.perf_counter()
pyimos.write_report(trace, sys.argv[2])
print(time.perf_counter() - start)
"""


def measure_median_seconds(function, repeats=3):
    durations = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        durations.append(time.perf_counter() - start)
    return statistics.median(durations)


def run_python(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def write_long_trace(world, learner, directory):
    path = directory / f"{world}-{learner}" / "trace.parquet"
    if not path.exists():
        pyimos.write_trace(pyimos.run(world, learner, 1_000_000, seed=4), path)
    return path


def benchmark_criteria(directory):
    for world, learner in WORLDS_AND_LEARNERS:
        trace = pyimos.read_trace(write_long_trace(world, learner, directory))
        for steps in (3000, 30_000, 300_000):
            seconds = measure_median_seconds(partial(pyimos.criteria, trace.head(steps)))
            print(f"criteria, {learner} in {world}, {steps:,} steps: {seconds:.3f} s", flush=True)


def benchmark_report(directory):
    for world, learner in WORLDS_AND_LEARNERS:
        path = write_long_trace(world, learner, directory)
        seconds = measure_median_seconds(
            partial(run_python, "-m", "pyimos", "report", path, "--overwrite"), 1
        )
        megabytes = path.with_name("report.html").stat().st_size / 1e6
        print(f"report, {learner} in {world}: {seconds:.1f} s, {megabytes:.1f} MB", flush=True)


def benchmark_optimum(directory):
    for side_length in (100, 1000):
        random = Random(0)
        rows = ["".join(random.choices(".#", [3, 1], k=side_length)) for _ in range(side_length)]
        rows[side_length // 2] = "." * (side_length - 1) + "<"
        (path := directory / "maze.txt").write_text("\n".join(rows))
        seconds = measure_median_seconds(partial(pyimos.optimum, path))
        run_seconds = measure_median_seconds(
            partial(run_python, "-m", "pyimos", "run", path, "--out", directory, "--overwrite")
        )
        print(
            f"optimum, {side_length:,} by {side_length:,}: {seconds:.2f} s; "
            f"pyimos run: {run_seconds:.1f} s",
            flush=True,
        )


def benchmark_run(directory):
    report_path = directory / "report.html"
    for world in ("small-loop", "open-space"):
        report_seconds = statistics.median(
            float(run_python("-c", REPORT_TIMING_SCRIPT, world, report_path)) for _ in range(3)
        )
        run_seconds = measure_median_seconds(
            partial(run_python, "-m", "pyimos", "run", world, "--out", directory, "--overwrite")
        )
        megabytes = report_path.stat().st_size / 1e6
        print(
            f"run, {world}: the report takes {report_seconds:.2f} s "
            f"of {run_seconds:.2f} s, {megabytes:.2f} MB"
        )


if __name__ == "__main__":
    benchmarks = {
        "criteria": benchmark_criteria,
        "report": benchmark_report,
        "optimum": benchmark_optimum,
        "run": benchmark_run,
    }
    with tempfile.TemporaryDirectory() as temporary_directory:
        for name in sys.argv[1:] or benchmarks:
            benchmarks[name](Path(temporary_directory))
