"""Time `read_behaviorspace` and pandas on synthetic files in NetLogo's layouts.

    python benchmarks/behaviorspace.py [CASE ...] [--megabytes N] [--repeats N]

A fresh process reads the file twice. Imports are not timed. Memory is the process's peak after
the first read.
pandas only parses: it neither sorts the runs, reshapes a spreadsheet nor reads lists.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from pyimos.behaviorspace import read_behaviorspace

PREAMBLE = (
    '"BehaviorSpace results (NetLogo 6.4.0)","{} version 2.0"\n"model.nlogo"\n"experiment"\n'
    '"01/02/2024 10:00:00:000 +0000"\n"min-pxcor","max-pxcor","min-pycor","max-pycor"\n'
    '"-16","16","-16","16"\n'
)
TIMEOUT_SECONDS = 30
READERS = {
    "pyimos": lambda path, skipped_rows: read_behaviorspace(path),
    "pandas": lambda path, skipped_rows: pd.read_csv(path, skiprows=skipped_rows),
    "pandas, pyarrow": lambda path, skipped_rows: pd.read_csv(
        path, header=skipped_rows, engine="pyarrow"
    ),
}


def format_row(cells):
    return ",".join("" if cell is None else f'"{cell}"' for cell in cells) + "\n"


def generate_metric(rng, index, rows):
    """Return integers for an even `index`, and floats for an odd one."""
    return rng.random(rows) * 100 if index % 2 else rng.integers(0, 5000, rows)


def generate_parameter(index, runs):
    if index % 5 == 3:
        return pa.array(runs // 7 % 2 == 0)
    if index % 5 == 4:
        return pa.array(["sheep-wolves", "sheep-wolves-grass"]).take(runs // 3 % 2)
    return pa.array((runs // (index + 1) % 20) * (0.25 if index % 2 else 5))


def write_table(path, byte_count, *, parameters, metrics, steps, item_count=0):
    """Write a table that interleaves eight runs, and return the number of preamble rows."""
    rng = np.random.default_rng(0)
    names = [f"p{i}" for i in range(parameters)], [f"m{i}" for i in range(metrics)]
    options = csv.WriteOptions(include_header=False, quoting_style="all_valid")
    with path.open("wb") as file:
        file.write(
            (
                PREAMBLE.format("Table")
                + format_row(["[run number]", *names[0], "[step]", *names[1]])
            ).encode()
        )
        rows = np.arange(8000)
        while file.tell() < byte_count:
            runs = 1 + rows // (8 * steps) * 8 + rows % 8
            columns = [
                runs,
                *(generate_parameter(i, runs) for i in range(parameters)),
                rows // 8 % steps,
            ]
            columns += [generate_metric(rng, i, len(rows)) for i in range(metrics)]
            if item_count:
                item_texts = pa.array(generate_metric(rng, 1, len(rows) * item_count)).cast(
                    pa.string()
                )
                lists = pa.ListArray.from_arrays(np.arange(len(rows) + 1) * item_count, item_texts)
                columns[-1] = pc.binary_join_element_wise("[", pc.binary_join(lists, " "), "]", "")
            csv.write_csv(
                pa.table(columns, names=list(map(str, range(len(columns))))), file, options
            )
            rows += len(rows)
    return 6


def write_spreadsheet(path, byte_count, *, runs, metrics=4):
    rng = np.random.default_rng(0)
    steps = max(1, byte_count // (runs * (6 + 14 * metrics)))
    numbers = np.arange(1, runs + 1)
    names = ["[step]", *(f"m{i}" for i in range(metrics))] * runs
    with path.open("w") as file:
        file.write(
            PREAMBLE.format("Spreadsheet")
            + format_row(["[run number]", *numbers.repeat(metrics + 1)])
        )
        for index in range(5):
            values = generate_parameter(index, numbers).cast(pa.string()).to_pylist()
            file.write(
                format_row([f"p{index}", *(c for v in values for c in [v, *[None] * metrics])])
            )
        file.write(format_row(["[total steps]", *[steps - 1] * len(names)]) + "\n")
        file.write(format_row(["[all run data]", *names]))
        for step in range(steps):
            cells = np.empty((runs, metrics + 1))
            cells[:, 0] = step
            for index in range(metrics):
                cells[:, index + 1] = generate_metric(rng, index, runs)
            file.write(format_row([None, *pa.array(cells.ravel()).cast(pa.string()).to_pylist()]))
    return 14


# The writer of each file, and its size in megabytes.
CASES = {
    "table": (partial(write_table, parameters=10, metrics=6, steps=1000), 500),
    "small-table": (partial(write_table, parameters=10, metrics=6, steps=1000), 1),
    "final-values": (partial(write_table, parameters=10, metrics=6, steps=1), 100),
    "many-metrics": (partial(write_table, parameters=2, metrics=200, steps=1000), 100),
    "list-metric": (partial(write_table, parameters=10, metrics=2, steps=1000, item_count=20), 100),
    "spreadsheet": (partial(write_spreadsheet, runs=1000), 100),
    "wide-spreadsheet": (partial(write_spreadsheet, runs=20_000), 50),
}


def time_two_reads(reader, path, skipped_rows):
    def time_read():
        start = time.perf_counter()
        READERS[reader](path, int(skipped_rows))
        return time.perf_counter() - start

    first = time_read()
    peak_memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(first, time_read(), peak_memory / (1e6 if sys.platform == "darwin" else 1e3))


def run_trial(reader, path, skipped_rows):
    command = [sys.executable, __file__, "--child", reader, path, str(skipped_rows)]
    try:
        return [float(x) for x in subprocess.check_output(command, timeout=TIMEOUT_SECONDS).split()]
    except subprocess.TimeoutExpired:
        return None


def compare_readers(case, megabytes, repeats):
    write, default_megabytes = CASES[case]
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "results.csv")
        skipped_rows = write(path, int((megabytes or default_megabytes) * 1e6))
        print(f"{case}, {path.stat().st_size / 1e6:.0f} MB")
        trials = {name: [] for name in READERS if case == "table" or "arrow" not in name}
        for _ in range(repeats):
            for reader, measurements in trials.items():
                if None not in measurements:
                    measurements.append(run_trial(reader, path, skipped_rows))
    pyimos_medians = np.median(trials["pyimos"], axis=0)
    for reader, measurements in trials.items():
        if None in measurements:
            print(f"  {reader:16} timed out after {TIMEOUT_SECONDS} s", flush=True)
            continue
        first, second, peak_memory = np.median(measurements, axis=0)
        print(
            f"  {reader:16} first {first:6.3f} s {first / pyimos_medians[0]:4.1f}×"
            f"  second {second:6.3f} s {second / pyimos_medians[1]:4.1f}× {peak_memory:6.0f} MB",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--megabytes", type=float)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--child", nargs=3, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.child:
        time_two_reads(*arguments.child)
        return
    for case in arguments.cases or CASES:
        compare_readers(case, arguments.megabytes, arguments.repeats)


if __name__ == "__main__":
    main()
