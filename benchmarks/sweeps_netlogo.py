"""A sweep of a NetLogo model, beside a pool of pynetlogo processes that steps the same learner.

python benchmarks/sweeps_netlogo.py [--netlogo 6.4] [--size 0.1]

Both have two processes with a workspace each, and run the same lives in the model maze. The
pool makes one `command` and one `report` a step. The sweep is timed as a whole command; the pool
only once its processes are ready and warm, which favours it.
"""

import argparse
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from statistics import fmean

import pyimos
from pyimos_bridge import NetLogo, literal
from sweeps import measure_sweep

STEPS, WORKERS = 1500, 2
EXPERIMENT = """
model = "maze"
steps = {steps}
seeds = {seeds}
[netlogo]
version = "{netlogo}"
"""


def open_model(netlogo):
    global model
    model = NetLogo("maze", netlogo=netlogo, record=False)


def run_life(seed, steps=STEPS):
    link = model.link  # pynetlogo's own object
    link.command(f"random-seed {seed} setup")
    # The model's learner only supplies its seed, so that this life equals the sweep's.
    model_learner = model.learner(0)
    learner = pyimos.Imos(
        model_learner.interactions, seed=model_learner.seed, **model_learner.options
    )
    action, proclivities = learner.start(), []
    for _ in range(steps):
        link.command(f"ask turtle 0 [ set outcome encode-outcome enact {literal(action)} ] tick")
        outcome = str(link.report("[outcome] of turtle 0"))
        proclivities.append(learner.interactions.proclivities[action, outcome])
        action = learner.step(outcome)
    return fmean(proclivities[-steps // 3 :])


def time_pynetlogo_pool(netlogo, lives):
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(WORKERS, context, open_model, [netlogo]) as pool:
        list(pool.map(run_life, range(WORKERS), [STEPS // 3] * WORKERS))
        start_time = time.perf_counter()
        satisfactions = list(pool.map(run_life, range(lives)))
        return time.perf_counter() - start_time, satisfactions


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--netlogo", default="6.4")
    parser.add_argument(
        "--size", type=float, default=1, help="a fraction of the full number of lives"
    )
    arguments = parser.parse_args()
    seeds, pool_life_count = int(1200 * arguments.size), max(1, round(2 * arguments.size)) * WORKERS
    experiment = EXPERIMENT.format(steps=STEPS, seeds=seeds, netlogo=arguments.netlogo)
    seconds, rows, _ = measure_sweep(experiment, WORKERS)
    print(
        f"sweep: {seeds:,} lives in {seconds:.1f} s, {seeds / seconds:.2f} a second; "
        f"{rows['seconds'].sum():.1f} s in lives"
    )
    pool_seconds, satisfactions = time_pynetlogo_pool(arguments.netlogo, pool_life_count)
    print(
        f"pynetlogo pool: {pool_life_count} lives in {pool_seconds:.1f} s, "
        f"{pool_life_count / pool_seconds:.3f} a second"
    )
    is_equal = (rows["satisfaction"].head(pool_life_count) - satisfactions).abs().max() < 1e-9
    print(
        f"The sweep is {seeds / seconds / (pool_life_count / pool_seconds):.0f} times as fast. "
        f"Same lives: {is_equal}"
    )
