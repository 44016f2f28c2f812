"""BehaviorSpace on one thread and on two, start-up included.

python benchmarks/netlogo_threads.py [--netlogo 6.4] [--model maze] [--experiment learners]
"""

import argparse
import tempfile
import time

import pyimos
import pyimos_bridge
from netlogo_common import parse_with_netlogo


def time_experiment(options, threads):
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        files = pyimos_bridge.run_experiment(
            options.model, options.experiment, out, threads=threads, netlogo=options.netlogo
        )
        seconds = time.perf_counter() - start
        table = pyimos.read_behaviorspace(files.table).sort_values("run", ignore_index=True)
        return seconds, table, pyimos.read_trace(files.traces)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="open-space")
    parser.add_argument("--experiment", default="initial-conditions")
    options = parse_with_netlogo(parser)
    (one_thread_seconds, *first), (two_thread_seconds, *second) = (
        time_experiment(options, threads) for threads in (1, 2)
    )
    is_identical = all(a.equals(b) for a, b in zip(first, second, strict=True))
    print(
        f"{len(first[0])} runs: one thread {one_thread_seconds:.1f} s, "
        f"two {two_thread_seconds:.1f} s, {one_thread_seconds / two_thread_seconds:.2f}×"
    )
    print(f"Tables and traces are {'identical' if is_identical else 'DIFFERENT'}")


if __name__ == "__main__":
    main()
