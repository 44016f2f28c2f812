"""Synthetic results with and without planted effects."""

import numpy as np
import pandas as pd
from scipy.stats import qmc

from pyimos.reports.run_comparison import RunComparison

NAMES = ["seed-dispersal", "run", "step", "a", "z", "<b>", "Runs", "mean", "value", "number of x"]
LEVELS = [[1, 2, 4, 8], [0.0, 0.5], ["east", "west"], ["imos", "planner", "random"], [False, True]]
CLAIM = "The largest effect on y is that of "
NOISE = {
    "normal": lambda generator, runs: generator.normal(size=len(runs)),
    "skewed": lambda generator, runs: generator.lognormal(0, 1.5, len(runs)),
    "binary": lambda generator, runs: generator.random(len(runs)) < 0.3,
    "unequal": lambda generator, runs: (
        generator.normal(size=len(runs)) * (1 + 9 * (get_contrast(runs.iloc[:, 0]) > 0))
    ),
    # Only the first parameter changes the random stream, so the other runs are copies.
    "shared": lambda generator, runs: generator.normal(size=len(runs))[
        runs.groupby([runs.columns[0], "seed"]).ngroup()
    ],
}


def build_grid(generator):
    names = generator.choice(NAMES, generator.integers(2, 4), replace=False).tolist()
    levels = [LEVELS[index] for index in generator.choice(len(LEVELS), len(names))]
    seeds = range(generator.choice([4, 6, 10]))
    index = pd.MultiIndex.from_product([*levels, seeds], names=[*names, "seed"])
    return index.to_frame(index=False), names


def build_sample(generator):
    names = generator.choice(NAMES, generator.integers(2, 5), replace=False).tolist()
    points = qmc.LatinHypercube(len(names), seed=generator).random(generator.choice([40, 100]))
    seeds = pd.DataFrame({"seed": range(generator.choice([1, 3]))})
    return pd.DataFrame(points, columns=names).merge(seeds, how="cross"), names


def get_contrast(values):
    """Return the rank of each value, from -1 to 1."""
    codes, levels = pd.factorize(values, sort=True)
    return np.linspace(-1, 1, len(levels))[codes]


def describe_runs(runs, names, *, has_seeds=True):
    seeds = runs["seed"] if has_seeds else None
    return " ".join(RunComparison(runs, names, ["y"], seeds=seeds).describe_effects("setting"))


def check_planted_case(build_runs, order, case):
    """Return whether the lead names the planted term, and whether shuffling leaves it the same."""
    generator = np.random.default_rng([order, case])
    runs, names = build_runs(generator)
    planted = generator.choice(names, order, replace=False).tolist()
    effect = np.prod([get_contrast(runs[name]) for name in planted], axis=0)
    decoy = get_contrast(runs[generator.choice(names)])
    runs["y"] = 10 * effect + decoy + generator.normal(size=len(runs))
    lead = describe_runs(runs, names, has_seeds=case % 2)
    term = lead.removeprefix(CLAIM).split(":")[0].removesuffix(" together")
    shuffled_runs = runs.sample(frac=1, random_state=case)
    shuffled_lead = describe_runs(shuffled_runs, names[::-1], has_seeds=case % 2)
    return sorted(term.split(" and ")) == sorted(planted), shuffled_lead == lead


def claims_effect_in_null_case(build_runs, noise, case):
    generator = np.random.default_rng(case)
    runs, names = build_runs(generator)
    runs["y"] = NOISE[noise](generator, runs)
    return CLAIM in describe_runs(runs, names, has_seeds=noise == "shared" or case % 2)
