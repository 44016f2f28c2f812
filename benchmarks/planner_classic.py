"""Compare the planner, IMOS and Q-learning on problems that others published.

    python benchmarks/planner_classic.py [--pomdp DIRECTORY] [--lives N] [--problem NAME ...]

A score is (reward - random) / (reference - random) over the last 3,000 steps, with exploration.
Q-learning has its best history length for each problem, chosen on other seeds.

DIRECTORY, by default PYIMOS_POMDP_FILES, holds the .pomdp files, which are skipped without it:
those of github.com/abaisero/gym-pomdps, and tmaze5 of github.com/brownirl/lambda_discrepancy.
--other scores every .pomdp file of another directory instead, for 10,000 steps.
--references recomputes the random and reference rewards from the true models instead.
"""

import argparse
import functools
import os
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

import pyimos
from classic_domains import DOMAIN_BUILDERS
from classic_models import World, convert_pomdp_world
from classic_references import compute_references
from planner import format_number, format_verdict, print_header, print_row
from planner_lives import BenchmarkRunner
from pyimos.learners.registry import make_learner

WINDOW_STEPS = 3000
MAX_IMOS_STEPS = 10_000  # a longer life under chance can take minutes
HISTORY_LENGTHS, TUNING_SEEDS = (1, 2, 3, 4), range(2)


class Problem(NamedTuple):
    random_reward: float
    reference_reward: float
    step_count: int = 10_000
    target_score: float | None = 0.95


PROBLEMS = {
    "1d-maze": Problem(0.25, 0.4998),
    "cheese maze": Problem(-5.75, 1.5594),
    "tiger": Problem(-30.3333, 1.0842),
    "extended tiger": Problem(-56.1667, 4.7915),
    "4x4 grid": Problem(0.0205, 0.2415),
    "rock-paper-scissors": Problem(0, 0.25),
    "Kuhn poker": Problem(-0.1333, 1 / 18),  # the exact optimum
    "1d.pomdp": Problem(0.2, 0.3338),
    "4x3.pomdp": Problem(-0.0491, 0.1039),
    "4x4.pomdp": Problem(0.0201, 0.1946),
    "cheese.pomdp": Problem(0.0103, 0.1884),
    "loadunload.pomdp": Problem(0.05, 0.25),
    "network.pomdp": Problem(-13.6403, 19.7215),
    "tiger.pomdp": Problem(-30.3333, 1.0842),
    "tmaze5.pomdp": Problem(0.0199, 0.572),
    "TicTacToe": Problem(-0.7892, 0.6289, 50_000, 0.9),
    "gym:FrozenLake-v1": Problem(0.0018, 0.018, 50_000, 0.9),
    "gym:Taxi-v4": Problem(-3.91, 0.607, 50_000, 0.9),
    "hallway.pomdp": Problem(0.0012, 0.0644, 50_000, 0.5),
    "heavenhell.pomdp": Problem(0, 0.091, 50_000, None),
}


@functools.cache
def get_domain(name):
    return DOMAIN_BUILDERS[name]()


def create_world(name, directory, seed):
    if name in DOMAIN_BUILDERS:
        return World(get_domain(name), seed)
    return pyimos.make_world(directory / name if name.endswith(".pomdp") else name, seed=seed)


def measure_life(name, directory, step_count, learner_name, options, seed):
    """Return the window's mean reward, and the learner's mean and longest CPU time per step."""
    world = create_world(name, directory, seed)
    learner = make_learner(learner_name, world.interactions, seed, options)
    action = learner.start()
    rewards, seconds = np.empty((2, step_count))
    for step in range(len(rewards)):
        outcome, rewards[step] = result = world.enact(action)
        start_time = time.thread_time()
        action = learner.step(outcome, result[1])
        seconds[step] = time.thread_time() - start_time
    return rewards[-WINDOW_STEPS:].mean(), seconds.mean(), seconds.max()


def build_q_learning_options(problem, history):
    return {
        "history": history,
        "discount": 0.95,
        "rate": 0.05,
        "rate_schedule": "harmonic",
        "exploration": 1,
        "exploration_decay": problem.step_count / 7,
    }


def report_problem(runner, name, problem, arguments):
    def measure_lives(learner_name, options, seeds=None):
        settings = (
            name,
            arguments.other or arguments.pomdp,
            problem.step_count,
            learner_name,
            options,
        )
        return np.array(runner.map_seeds(measure_life, *settings, seeds=seeds)).T

    def compute_scores(rewards):
        random_reward, reference_reward = problem[:2]
        return (rewards - random_reward) / (reference_reward - random_reward)

    def format_mean(values):
        return f"{values.mean():z.3f} ± {values.std(ddof=1) / len(values) ** 0.5:.3f}"

    peer_cells = []
    if arguments.peer_lives:
        seeds = range(runner.seeds.start, runner.seeds.start + arguments.peer_lives)
        options = max(
            (build_q_learning_options(problem, history) for history in HISTORY_LENGTHS),
            key=lambda options: measure_lives("q-learning", options, TUNING_SEEDS)[0].mean(),
        )
        imos_score = None
        if problem.step_count <= MAX_IMOS_STEPS:
            imos_score = compute_scores(measure_lives("imos", {}, seeds)[0]).mean()
        q_scores = compute_scores(measure_lives("q-learning", options, seeds)[0])
        peer_cells = [
            format_number(imos_score),
            f"{format_number(q_scores.mean())} ({options['history']})",
        ]
    planner_cells = []
    if arguments.lives:
        rewards, mean_seconds, max_seconds = measure_lives("planner", {})
        scores, target = compute_scores(rewards), problem.target_score
        planner_cells = [
            format_mean(scores),
            format_number(scores.min()),
            format_mean(rewards),
            f"{mean_seconds.mean() * 1e6:.0f}",
            f"{max_seconds.max() * 1e3:.0f}",
            "no target" if target is None else format_verdict(scores.mean() >= target),
        ]
    print_row(name, f"{problem.step_count:,}", *peer_cells, *planner_cells)


def solve_pomdp_files(directory):
    problems = {}
    for path in sorted(directory.glob("*.pomdp")):
        references = compute_references(convert_pomdp_world(pyimos.make_world(path)))
        problems[path.name] = Problem(*references, target_score=0.9)
    return problems


def report_references(names, directory):
    print_header("Problem", "Random", "Reference")
    for name in names:
        if not name.startswith("gym:"):
            world = create_world(name, directory, 0)
            model = world.model if name in DOMAIN_BUILDERS else convert_pomdp_world(world)
            print_row(name, *(f"{reward:.4f}" for reward in compute_references(model)))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--pomdp", type=Path, default=os.environ.get("PYIMOS_POMDP_FILES"))
    parser.add_argument("--other", type=Path, metavar="DIRECTORY")
    parser.add_argument("--problem", action="append", choices=PROBLEMS, help="default: all")
    parser.add_argument("--lives", type=int, default=20, help="of the planner")
    parser.add_argument("--peer-lives", type=int, default=3, help="of IMOS and of Q-learning")
    parser.add_argument("--workers", type=int, help="default: one per core")
    parser.add_argument("--references", action="store_true")
    arguments = parser.parse_args()
    problems = solve_pomdp_files(arguments.other) if arguments.other else {}
    for name in () if arguments.other else arguments.problem or PROBLEMS:
        if name.endswith(".pomdp") and not (arguments.pomdp and (arguments.pomdp / name).exists()):
            print(f"Skipping {name}: pass its directory as --pomdp.")
        else:
            problems[name] = PROBLEMS[name]
    if arguments.references:
        report_references(problems, arguments.other or arguments.pomdp)
        return
    peer_titles = ["IMOS", "Q-learning (history)"] * bool(arguments.peer_lives)
    planner_titles = ["planner ± se", "Worst life", "Reward ± se", "Mean, µs", "Worst, ms", "Met"]
    print_header("Problem", "Steps", *peer_titles, *planner_titles * bool(arguments.lives))
    with ProcessPoolExecutor(arguments.workers) as pool:
        runner = BenchmarkRunner(pool, arguments.lives)
        for name, problem in problems.items():
            report_problem(runner, name, problem, arguments)


if __name__ == "__main__":
    main()
