"""Measure the command's start-up time, and IMOS's step time and memory use in long lives.

python benchmarks/long_lives.py
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyimos
from original import record_life

PYIMOS_EXECUTABLE = Path(sys.executable).with_name("pyimos")
WORLDS = [("corridor", 0.05), ("open-space", 0)]  # name, noise


def time_early_and_late_steps(world_name, noise, seed):
    """Return the microseconds per step over steps 1 to 3,000 and 290,001 to 300,000."""
    life = record_life(pyimos.make_world(world_name, noise=noise, seed=seed), 300_000)
    learner = life.make_learner()
    learner.start()
    costs = []
    for start, stop in ((0, 3000), (3000, 290_000), (290_000, 300_000)):
        steps = life.steps[start:stop]
        start_time = time.perf_counter()
        for _, outcome, proclivity in steps:
            learner.step(outcome, proclivity)
        costs.append((time.perf_counter() - start_time) / len(steps) * 1e6)
    return costs[0], costs[2]


def measure_command(*arguments):
    """Return the seconds, the CPU seconds and the peak resident megabytes of a command."""
    start_time = time.perf_counter()
    process = subprocess.Popen([PYIMOS_EXECUTABLE, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"pyimos {' '.join(arguments)} failed")
    cpu_seconds = usage.ru_utime + usage.ru_stime
    return time.perf_counter() - start_time, cpu_seconds, usage.ru_maxrss * 1024 / 1e6


def main():
    # The commands run first, since a child's peak memory includes what it inherits.
    help_seconds = statistics.median(measure_command("--help")[0] for _ in range(9))
    print(f"pyimos --help: {help_seconds:.2f} s")
    cpu_seconds = {}
    for name, noise in WORLDS:
        with tempfile.TemporaryDirectory() as output_directory:
            options = ["--steps", "1000000", "--set", f"noise={noise}", "--out", output_directory]
            seconds, cpu_seconds[name], peak_megabytes = measure_command("run", name, *options)
        print(
            f"{name}, noise {noise}, a million steps with all files: "
            f"{seconds:.0f} s, {peak_megabytes:.0f} MB"
        )
    ratio = cpu_seconds["open-space"] / cpu_seconds["corridor"]
    print(f"open-space against the corridor, in CPU time: {ratio:.1f}×")
    for name, noise in WORLDS:
        costs = [time_early_and_late_steps(name, noise, seed) for seed in range(3)]
        cost_text = ", ".join(f"{early:.1f} to {late:.1f}" for early, late in costs)
        max_ratio = max(late / early for early, late in costs)
        print(f"{name}, noise {noise}, µs early and late: {cost_text}; worst ratio {max_ratio:.2f}")


if __name__ == "__main__":
    main()
