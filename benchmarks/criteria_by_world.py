"""The tables of docs/reference/criteria.md and docs/guides/analysis.md.

    python benchmarks/criteria_by_world.py [verdicts] [alone] [chance] [cycles] [strategies]

verdicts    `pyimos.assess` by world and learner: percent of lives that meet each criterion
alone       the same for IMOS, from the trace alone, with no control
chance      random actions, which should meet nothing
cycles      fixed cycles with 10% random actions, which should not meet b.1, b.2 or b.4
strategies  the strategies in the two rooms
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from random import Random

import pandas as pd

import pyimos

CRITERIA = ["a.1", "a.2", "b.1", "b.2", "b.3", "b.4", "b.5"]
GAIN_CRITERIA, HABIT_CRITERIA = ["a.2", "b.2", "b.4"], ["a.2", "b.1", "b.2", "b.4"]
STRATEGIES = ["tangential", "diagonal", "glancing", "orbit", "none"]
WORLDS = {
    "corridor": ("corridor", {}),
    "corridor, 5% noise": ("corridor", {"noise": 0.05}),
    "small-loop": ("small-loop", {}),
    "open-space": ("open-space", {}),
    "continuous": ("continuous", {}),
}


class NoisyCycleLearner(pyimos.BaseLearner):
    def __init__(self, interactions, *, seed=0):
        super().__init__(interactions, seed=seed)
        self.action_cycle = Random(seed).choices(self.interactions.actions, k=3 + seed % 14)
        self.step_count = 0

    def choose(self):
        if self.random.random() < 0.1:
            return self.random.choice(self.interactions.actions)
        return self.action_cycle[self.step_count % len(self.action_cycle)]

    def learn(self, action, outcome, proclivity):
        self.step_count += 1


def format_row(*cells):
    return f"| {' | '.join(cells)} |"


def format_percent(verdicts, criterion):
    """Format the percent of lives that meet `criterion` and, in parentheses, the inconclusive."""
    met_fraction, inconclusive_fraction = verdicts.loc[criterion, ["share", "unknown"]]
    if inconclusive_fraction == 1:
        return "–"
    if criterion == "b.5":
        return "yes" if met_fraction else "no"
    return f"{100 * met_fraction:g}" + (
        f" ({100 * inconclusive_fraction:g})" if inconclusive_fraction else ""
    )


def measure_verdicts(world_name, learner, seeds=100):
    world, options = WORLDS[world_name]
    results = pyimos.assess(world, learner, seeds=seeds, **options)
    return [format_percent(results, criterion) for criterion in CRITERIA]


def measure_without_control(world_name, learner):
    world, options = WORLDS[world_name]
    results = pyimos.criteria(pyimos.run_lives(world, learner, seeds=100, **options))
    return [format_percent(results, criterion) for criterion in GAIN_CRITERIA]


def measure_noisy_cycles(world_name, learner):
    pyimos.register_learner(learner, NoisyCycleLearner)
    world, options = WORLDS[world_name]
    results = pyimos.criteria(pyimos.run_lives(world, learner, seeds=100, **options))
    return [format_percent(results, criterion) for criterion in HABIT_CRITERIA]


def measure_strategies(world, learner):
    results = pyimos.strategies(pyimos.run_lives(world, learner, seeds=300))
    percents = [f"{(results['strategy'] == strategy).mean():.0%}" for strategy in STRATEGIES]
    targets = results["targets"].astype(float)
    statistics = [targets[results["forages"]].mean(), targets.mean(), results["settled"].median()]
    return [*percents, *("–" if pd.isna(value) else f"{value:.0f}" for value in statistics)]


# For each table: the function that computes a row, the columns, the worlds and the learners.
TABLES = {
    "verdicts": (measure_verdicts, CRITERIA, WORLDS, ["imos", "planner", "reactive"]),
    "alone": (measure_without_control, GAIN_CRITERIA, WORLDS, ["imos"]),
    "chance": (partial(measure_verdicts, seeds=200), CRITERIA, WORLDS, ["random"]),
    "cycles": (measure_noisy_cycles, HABIT_CRITERIA, WORLDS, ["noisy-cycle"]),
    "strategies": (
        measure_strategies,
        [*STRATEGIES, "Targets, foragers", "Targets, all", "Median step settled"],
        ["open-space", "continuous"],
        ["imos", "reactive"],
    ),
}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("tables", nargs="*", help="all by default")
    parser.add_argument("--world", action="append", choices=WORLDS)
    parser.add_argument("--learner", action="append")
    parser.add_argument("--workers", type=int, help="one for each core by default")
    arguments = parser.parse_args()
    with ProcessPoolExecutor(arguments.workers) as pool:
        tables = {}
        for name in arguments.tables or TABLES:
            measure_row, _, worlds, learners = TABLES[name]
            cases = product(arguments.world or worlds, arguments.learner or learners)
            tables[name] = {case: pool.submit(measure_row, *case) for case in cases}
        for name, rows in tables.items():
            column_names = ["World", "Learner", *TABLES[name][1]]
            print(
                "",
                name,
                format_row(*column_names),
                format_row(*["---"] * len(column_names)),
                sep="\n",
            )
            for case, future in rows.items():
                print(format_row(*case, *future.result()), flush=True)


if __name__ == "__main__":
    main()
