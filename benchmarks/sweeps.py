"""Measure a sweep's scaling with workers, its overhead and its peak memory.

python benchmarks/sweeps.py [workers|short] [--size 0.1]

Each measurement covers the whole command, from start-up to the report, in a new directory.
"""

import argparse
import contextlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

import pyimos

EXPERIMENT_TEMPLATE = """
world = "corridor"
steps = {steps}
seeds = {seeds}
[vary]
threshold = [2, 3, 5, 8, 12]
noise = [0, 0.05]
"""
CONDITION_COUNT = 10


def measure_sweep(experiment, workers, *, memory=False):
    """Run the TOML text `experiment`, and return the seconds, the results and the peak memory.

    If `memory` is true, the peaks are the MB of the main process while it runs the lives and
    while it writes the report, and of the largest worker.
    """
    with tempfile.TemporaryDirectory() as directory:
        experiment_path = Path(directory, "experiment.toml")
        output_directory = Path(directory, "out")
        experiment_path.write_text(experiment)
        command = [sys.executable, "-m", "pyimos", "sweep", experiment_path]
        command += ["--out", output_directory, "--workers", str(workers)]
        peak_megabytes = {"running": 0, "report": 0, "worker": 0}
        start_time = time.perf_counter()
        process = psutil.Popen(command, stdout=subprocess.DEVNULL)
        while memory and process.poll() is None:  # optional, because polling costs CPU time
            with contextlib.suppress(psutil.Error):
                update_peak_memory(peak_megabytes, process)
            time.sleep(0.1)
        process.wait()
        seconds = time.perf_counter() - start_time
        results = pyimos.read_sweep(output_directory)
    if process.returncode or (results["status"] != "ok").any():
        sys.exit("The sweep failed.")
    return seconds, results, peak_megabytes


def update_peak_memory(peak_megabytes, main_process):
    children = main_process.children()
    stage = "running" if children or not peak_megabytes["worker"] else "report"
    for name, process in [(stage, main_process), *(("worker", child) for child in children)]:
        peak_megabytes[name] = max(peak_megabytes[name], process.memory_info().rss / 1e6)


def get_background_cpu_seconds():
    """Return the CPU time of all other processes, which distorts a timing."""
    system_times, process_times = psutil.cpu_times(), psutil.Process().cpu_times()
    total_seconds = system_times.user + system_times.system + getattr(system_times, "steal", 0)
    return total_seconds - sum(process_times[:4])


def benchmark_sweep(life_count, step_count, worker_count, *, memory=False):
    """Print the measurements of one sweep, and return its seconds and its results."""
    seed_count = max(1, int(life_count) // CONDITION_COUNT)
    experiment = EXPERIMENT_TEMPLATE.format(steps=step_count, seeds=seed_count)
    initial_background_seconds = get_background_cpu_seconds()
    seconds, results, peak_megabytes = measure_sweep(experiment, worker_count, memory=memory)
    background_seconds = get_background_cpu_seconds() - initial_background_seconds
    life_seconds = results["seconds"].sum() / worker_count
    print(
        f"{len(results):,} lives of {step_count:,} steps, {worker_count} workers: {seconds:.1f} s, "
        f"{seconds / life_seconds - 1:.1%} more than the {life_seconds:.1f} s in lives. "
        f"Other programs took {background_seconds:.1f} s of CPU time."
    )
    if memory:
        peaks = (f"{name} {megabytes:.0f}" for name, megabytes in peak_megabytes.items())
        print("  Peak MB:", ", ".join(peaks))
    return seconds, results.drop(columns="seconds")


def benchmark_worker_scaling(scale):
    serial_seconds, serial_results = benchmark_sweep(4500 * scale, 3000, 1)
    parallel_seconds, parallel_results = benchmark_sweep(4500 * scale, 3000, 2)
    print(
        f"Two workers are {serial_seconds / parallel_seconds:.2f} times as fast. "
        f"Equal rows: {serial_results.equals(parallel_results)}"
    )


def benchmark_short_lives(scale):
    for life_count in (10_000, 100_000):
        benchmark_sweep(life_count * scale, 60, 1, memory=True)


BENCHMARKS = {"workers": benchmark_worker_scaling, "short": benchmark_short_lives}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=list(BENCHMARKS), help="both by default")
    parser.add_argument("--size", type=float, default=1, help="a fraction of the full life count")
    arguments = parser.parse_args()
    for name, run_benchmark in BENCHMARKS.items():
        if arguments.part in (None, name):
            run_benchmark(arguments.size)
