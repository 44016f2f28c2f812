"""Measure traces with many phases: file size, time, and the cost of `attrs` in pandas.

    python benchmarks/trace_phases.py [PHASE_COUNT]

One life on a 60 by 60 map gains or loses a wall, and revalues an interaction, in each phase.
"""

import sys
import tempfile
import time
import timeit
from pathlib import Path
from random import Random

import pandas as pd

import pyimos

SIDE_LENGTH = 60
STEPS_PER_PHASE = 5
OPERATIONS = {
    "column": lambda trace, copy: trace["proclivity"],
    "tail and mean": lambda trace, copy: trace["proclivity"].tail(1000).mean(),
    "slice": lambda trace, copy: trace.iloc[10:20],
    "filter": lambda trace, copy: trace[trace["proclivity"] > 0],
    "groupby": lambda trace, copy: trace.groupby("phase")["proclivity"].mean(),
    "copy": lambda trace, copy: trace.copy(),
    "concat": lambda trace, copy: pd.concat([trace, copy]),
}


def record_trace(phase_count):
    random = Random(0)
    cells = [["."] * SIDE_LENGTH for _ in range(SIDE_LENGTH)]
    cells[0][0] = ">"
    life = pyimos.Life("small-loop", map=[*map("".join, cells)])
    for phase in range(phase_count):
        life.run(STEPS_PER_PHASE)
        row, column = random.choice(cells[1:]), random.randrange(SIDE_LENGTH)
        row[column] = "#" if row[column] == "." else "."
        life.change(map=[*map("".join, cells)], proclivities={">t": 5 + phase / 1000})
    return life.trace()


def run_timed(description, function, *arguments):
    start = time.perf_counter()
    result = function(*arguments)
    print(f"{description}: {time.perf_counter() - start:.2f} s", flush=True)
    return result


def compare_operations(trace, copy):
    bare_trace, bare_copy = trace.copy(), copy.copy()
    bare_trace.attrs, bare_copy.attrs = {}, {}
    trace, copy = trace.copy(), copy.copy()  # the same memory layout as the bare frames
    for name, operation in OPERATIONS.items():
        timers = [
            timeit.Timer(lambda operation=operation, frames=frames: operation(*frames))
            for frames in ((trace, copy), (bare_trace, bare_copy))
        ]
        rounds = [[timer.timeit(10) / 10 for timer in timers] for _ in range(30)]
        seconds, bare_seconds = map(min, zip(*rounds, strict=True))
        print(
            f"{name}: {seconds * 1e6:,.0f} µs, and {bare_seconds * 1e6:,.0f} µs without attrs: "
            f"{seconds / bare_seconds:.2f} times"
        )


if __name__ == "__main__":
    trace = run_timed("record", record_trace, int(sys.argv[1]) if sys.argv[1:] else 3000)
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        for name in ("trace.parquet", "trace.csv"):
            run_timed(f"write {name}", pyimos.write_trace, trace, directory / name)
            copy = run_timed(f"read {name}", pyimos.read_trace, directory / name)
            print(f"{name}: {(directory / name).stat().st_size / 1e6:.2f} MB")
        run_timed("read the directory", pyimos.read_trace, directory)
        run_timed("life_settings", pyimos.life_settings, trace)
        run_timed("report", pyimos.write_report, trace, directory / "report.html")
    compare_operations(trace, copy)
