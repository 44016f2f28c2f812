"""The scenarios of the planner's benchmarks, and a parallel runner for their lives."""

from itertools import count
from typing import NamedTuple

import pandas as pd

import pyimos

FIRST_SEED = 2000  # of lives and of generated mazes; lower seeds are for tuning
EARLY_END_STEP, LATE_END_STEP = 3000, 10_000  # of the two measurement windows
WINDOW_END_STEPS = EARLY_END_STEP, LATE_END_STEP
WINDOW_STEPS = 1000


class BenchmarkScenario(NamedTuple):
    world_name: str
    noise: float = 0
    has_generated_map: bool = False

    @property
    def is_room(self):
        return self.world_name in ("open-space", "continuous")

    def build_world_options(self, seed):
        options = {"noise": self.noise}
        if self.has_generated_map:
            options["map"] = generate_benchmark_maze(self.world_name, seed)
        return options


MAZE_SCENARIOS = {
    "simple-loop": BenchmarkScenario("simple-loop"),
    "corridor": BenchmarkScenario("corridor"),
    "small-loop": BenchmarkScenario("small-loop"),
    "generated, corridor's rules": BenchmarkScenario("corridor", has_generated_map=True),
    "generated, small-loop's rules": BenchmarkScenario("small-loop", has_generated_map=True),
}
NOISY_SCENARIOS = {
    f"corridor, {100 * noise:g}% noise": BenchmarkScenario("corridor", noise)
    for noise in (0.002, 0.01, 0.02, 0.05)
}
ROOM_SCENARIOS = {name: BenchmarkScenario(name) for name in ("open-space", "continuous")}
SCENARIOS = MAZE_SCENARIOS | NOISY_SCENARIOS | ROOM_SCENARIOS


def generate_benchmark_maze(world_name, seed):
    """Return a maze of 12 to 20 cells, resampled until its optimum exceeds 1."""
    mazes = (pyimos.generate_maze(12 + seed % 9, maze_seed) for maze_seed in count(seed, 10**6))
    return next(maze for maze in mazes if pyimos.optimum(world_name, map=maze) > 1)


def measure_life(scenario_name, learner_name, learner_options, step_count, seed):
    """Run one life, and return a row of metrics for each window within `step_count`."""
    scenario = SCENARIOS[scenario_name]
    world_name, world_options = scenario.world_name, scenario.build_world_options(seed)
    options = {"learner_options": learner_options, "world_options": world_options}
    trace = pyimos.run(world_name, learner_name, step_count, seed, **options)
    optimum = float("nan") if scenario.is_room else pyimos.optimum(world_name, **world_options)
    rows = []
    for end_step in (step for step in WINDOW_END_STEPS if step <= step_count):
        window = trace.iloc[end_step - WINDOW_STEPS : end_step]
        satisfaction = window["proclivity"].mean()
        row = {"seed": seed, "end_step": end_step, "satisfaction": satisfaction, "optimum": optimum}
        if scenario.is_room:
            row |= pyimos.strategies(window)[["targets", "forages"]].iloc[0].to_dict()
        rows.append(row | {"optimum_fraction": satisfaction / optimum})
    return rows


class BenchmarkRunner:
    """Runs lives in a process pool, and caches their metrics for reuse across tables."""

    def __init__(self, pool, life_count, first_seed=FIRST_SEED):
        self.seeds = range(first_seed, first_seed + life_count)
        self._pool = pool
        self._cache = {}

    def map_seeds(self, function, *arguments, seeds=None):
        """Return `function(*arguments, seed)` for each of `seeds`, by default `self.seeds`."""
        seeds = self.seeds if seeds is None else seeds
        futures = [self._pool.submit(function, *arguments, seed) for seed in seeds]
        return [future.result() for future in futures]

    def measure_window(
        self,
        scenario_name,
        learner_name,
        end_step,
        options=None,
        *,
        step_count=LATE_END_STEP,
        seeds=None,
    ):
        """Return one row per life, for the WINDOW_STEPS steps up to `end_step`."""
        key = scenario_name, learner_name, repr(options), step_count, seeds
        if key not in self._cache:
            lives = self.map_seeds(
                measure_life, scenario_name, learner_name, options, step_count, seeds=seeds
            )
            self._cache[key] = pd.DataFrame([row for rows in lives for row in rows])
        table = self._cache[key]
        return table[table["end_step"] == end_step]
