"""Measuring a learner's step time and memory use, with garbage collection enabled."""

import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import psutil

import pyimos
from planner_lives import LATE_END_STEP, SCENARIOS
from pyimos.learners.registry import make_learner
from pyimos.worlds.protocol import split_result


def run_in_new_process(function, *arguments):
    """Call `function` in a spawned process, which has no kernels loaded."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


class TimedLife:
    """A life without a trace, in which only the learner is timed."""

    def __init__(self, scenario_name, learner_name, seed):
        scenario = SCENARIOS[scenario_name]
        world_options = scenario.build_world_options(seed)
        self.world = pyimos.make_world(scenario.world_name, seed=seed, **world_options)
        start_time = time.perf_counter()
        self.learner = make_learner(learner_name, self.world.interactions, seed, {})
        self.action = self.learner.start()
        self.setup_seconds = time.perf_counter() - start_time

    def run(self, step_count):
        """Return the CPU time of each step, in seconds."""
        seconds = np.empty(step_count)
        for step in range(step_count):
            outcome, proclivity = split_result(self.world.enact(self.action))
            start_time = time.thread_time()
            self.action = self.learner.step(outcome, proclivity)
            seconds[step] = time.thread_time() - start_time
        return seconds


def measure_step_times(scenario_name, learner_name, seeds, maps=()):
    """Return the first life's setup time, and all step times, in seconds.

    Each life runs LATE_END_STEP steps in its own map, and as many in each of `maps`.
    """
    setup_seconds, step_seconds = [], []
    for seed in seeds:
        life = TimedLife(scenario_name, learner_name, seed)
        setup_seconds.append(life.setup_seconds)
        step_seconds.append(life.run(LATE_END_STEP))
        for map_name in maps:
            life.world.set_map(map_name)
            step_seconds.append(life.run(LATE_END_STEP))
    return setup_seconds[0], np.concatenate(step_seconds)


def measure_long_life(scenario_name, learner_name, step_count, seed):
    """Return a row of metrics for each tenth of a life, and the saved learner's size in bytes."""
    life = TimedLife(scenario_name, learner_name, seed)
    initial_rss = psutil.Process().memory_info().rss
    rows = []
    for decile in range(1, 11):
        seconds = life.run(step_count // 10)
        rows.append(
            {
                "step": decile * (step_count // 10),
                "rss_growth": psutil.Process().memory_info().rss - initial_rss,
                "schema_count": getattr(life.learner, "schema_count", 0),
                "mean_seconds": seconds.mean(),
                "max_seconds": seconds.max(),
            }
        )
    # Saving allocates memory, so it follows the measurements.
    with tempfile.TemporaryDirectory() as directory:
        life.learner.save(path := Path(directory, "learner.imos"))
        return rows, path.stat().st_size
