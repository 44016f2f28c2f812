"""Time `Imos.step` and the original extension's learner on identical lives.

ERNEST_JAR=PATH/ernest.jar python benchmarks/imos_step.py
"""

import argparse
import statistics
import time

import pyimos
from original import find_jar, record_life, replay_in_original

STEP_COUNT = 10_000
WORLDS = [  # name, noise
    ("simple-loop", 0),
    ("corridor", 0),
    ("small-loop", 0),
    ("corridor", 0.05),
    ("open-space", 0),
]


def time_replay(life):
    """Return the seconds that pyimos takes to replay `life`."""
    learner = life.make_learner()
    declared_keys = {(action, outcome) for action, outcome, _ in life.interactions}
    step_arguments = [
        (outcome, None if (action, outcome) in declared_keys else proclivity)
        for action, outcome, proclivity in life.steps
    ]
    start_time = time.perf_counter()
    learner.start()
    for outcome, proclivity in step_arguments:
        learner.step(outcome, proclivity)
    return time.perf_counter() - start_time


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    arguments, jar_path = parser.parse_args(), find_jar()
    lives = [
        record_life(pyimos.make_world(name, noise=noise, seed=arguments.seed), STEP_COUNT)
        for name, noise in WORLDS
    ]
    # The JVM compiles the original during this life, which is not reported.
    warm_up_life = record_life(pyimos.make_world("corridor", noise=0.05, seed=99), 3000)
    reference_results = replay_in_original(jar_path, [warm_up_life, *lives])[1:]
    ratios = []
    print("| World | Original, µs | pyimos, µs | Ratio |\n|---|---|---|---|")
    for (name, noise), life, result in zip(WORLDS, lives, reference_results, strict=True):
        matched_count, reference_seconds = result
        if matched_count != STEP_COUNT:
            raise SystemExit(f"The two learners diverged at step {matched_count + 1} in {name}.")
        seconds = statistics.median(time_replay(life) for _ in range(5))
        ratios.append(reference_seconds / seconds)
        label = f"{name}, {noise:.0%} noise" if noise else name
        costs = f"{reference_seconds / STEP_COUNT * 1e6:,.0f} | {seconds / STEP_COUNT * 1e6:.1f}"
        print(f"| {label} | {costs} | {ratios[-1]:,.0f}× |")
    print(f"Geometric mean: {statistics.geometric_mean(ratios):.0f}×")


if __name__ == "__main__":
    main()
