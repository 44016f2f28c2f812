"""Compare the cost of an IMOS step late in a stochastic life with its cost at the start.

python benchmarks/imos_scaling.py [CASE ...]

A step is `expected` and `step`, as in a recorded life, without the world. The early and late steps
run in alternating batches and are timed in CPU time, so that both meet the same load.
"""

import argparse
import gc
import itertools
import random
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import pyimos
from pyimos.worlds.protocol import split_result

STEP_COUNT = 100_000
WINDOW_STEPS = 3000
BATCH_STEPS = 100


class ManyOutcomes:
    """Three actions with 3,000 outcomes each. Outcome k has the weight ``(k + 1) ** -skew``."""

    def __init__(self, skew, seed):
        self.interactions = [(action, "0", -3) for action in "abc"]
        weights = [(index + 1) ** -skew for index in range(3000)]
        self._indices = iter(random.Random(seed).choices(range(3000), weights, k=STEP_COUNT))

    def enact(self, action):
        index = next(self._indices)
        return str(index), index % 7 - 3


class Case(NamedTuple):
    make_world: Callable
    step_count: int = STEP_COUNT
    is_revalued: bool = False  # whether the proclivity of moving changes at every step


CASES = {
    "small-loop-noise": Case(partial(pyimos.make_world, "small-loop", noise=0.05)),
    "frozen-lake": Case(partial(pyimos.make_world, "gym:FrozenLake-v1")),
    "many-outcomes": Case(partial(ManyOutcomes, 0)),
    "many-outcomes-skewed": Case(partial(ManyOutcomes, 1)),
    "open-space": Case(partial(pyimos.make_world, "open-space")),
    "revalue-corridor": Case(partial(pyimos.make_world, "corridor"), 10_000, True),
    "revalue-corridor-noise": Case(
        partial(pyimos.make_world, "corridor", noise=0.05), 10_000, True
    ),
    "revalue-small-loop-noise": Case(
        partial(pyimos.make_world, "small-loop", noise=0.05), 10_000, True
    ),
}


class TimedLife:
    def __init__(self, case, seed):
        self._world = case.make_world(seed=seed)
        self._proclivities = itertools.cycle([4, 5, 6]) if case.is_revalued else None
        self.learner = pyimos.Imos(self._world.interactions, seed=seed)
        self.learner.start()

    def time_steps(self, step_count):
        """Take `step_count` steps, and return the learner's CPU seconds."""
        learner, seconds = self.learner, 0
        for _ in range(step_count):
            outcome, proclivity = split_result(self._world.enact(learner.action))
            start_time = time.process_time()
            if self._proclivities:
                learner.revalue(">", "t", next(self._proclivities))
            _ = learner.expected
            learner.step(outcome, proclivity)
            stop_time = time.process_time()
            # A third reading measures the clock's own cost, which is subtracted.
            seconds += (stop_time - start_time) - (time.process_time() - stop_time)
        return seconds


def measure_case(case, seed):
    """Return the early and late µs per step, the schemas, and the ms of a full collection."""
    early, late = TimedLife(case, seed), TimedLife(case, seed)
    late.time_steps(case.step_count - WINDOW_STEPS)
    early_seconds = late_seconds = 0
    for _ in range(WINDOW_STEPS // BATCH_STEPS):
        early_seconds += early.time_steps(BATCH_STEPS)
        late_seconds += late.time_steps(BATCH_STEPS)
    start_time = time.process_time()
    gc.collect()
    collection_ms = (time.process_time() - start_time) * 1e3
    scale = 1e6 / WINDOW_STEPS
    return early_seconds * scale, late_seconds * scale, late.learner.schema_count, collection_ms


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if unknown_names := [name for name in arguments.names if name not in CASES]:
        parser.error(f"There is no case {unknown_names[0]}. There are {', '.join(CASES)}.")
    print("| Case | Steps | Schemas | Early, µs | Late, µs | Ratio | Full collection, ms |")
    print("|---|---|---|---|---|---|---|")
    for name in arguments.names or CASES:
        early, late, schema_count, collection_ms = measure_case(CASES[name], arguments.seed)
        print(
            f"| {name} | {CASES[name].step_count:,} | {schema_count:,} | {early:.0f} | {late:.0f} "
            f"| {late / early:.1f} | {collection_ms:.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
