"""Compare every IMOS decision with the original implementation's, in random worlds.

ERNEST_JAR=PATH/ernest.jar python benchmarks/imos_agreement.py
"""

import argparse
import random
import sys

import pyimos
from original import find_jar, record_life, replay_in_original


class RandomMealyWorld:
    """A world with hidden states, noisy outputs and undeclared outcomes."""

    def __init__(self, rng):
        self._rng = rng
        actions = "abcdef"[: rng.randint(2, 6)]
        outcomes = ["t", "f", "p", "q"][: rng.randint(2, 4)]
        scale = rng.choice([1, 3, 10, 30])
        self.proclivities = {
            (action, outcome): rng.randint(-scale, scale)
            for action in actions
            for outcome in outcomes
        }
        self.interactions = [
            (action, outcome, proclivity)
            for (action, outcome), proclivity in self.proclivities.items()
            if outcome in "tf"
        ]
        states = range(rng.randint(1, 12))
        self.transitions = {
            (state, action): (rng.choice(states), rng.choice(outcomes))
            for state in states
            for action in actions
        }
        self.outcomes, self.state = outcomes, 0
        self.noise = rng.choice([0, 0, 0.02, 0.1, 0.3])

    def enact(self, action):
        self.state, outcome = self.transitions[self.state, action]
        if self._rng.random() < self.noise:
            outcome = self._rng.choice(self.outcomes)
        return outcome, self.proclivities[action, outcome]


def make_random_world(rng):
    if rng.random() < 0.7:
        return RandomMealyWorld(rng)
    name = rng.choice(["corridor", "small-loop", "simple-loop", "open-space", "continuous"])
    world = pyimos.make_world(name, seed=rng.randrange(10**6), noise=rng.choice([0, 0.05]))
    world.revalue(
        {
            (action, outcome): proclivity + rng.randint(-2, 2)
            for action, outcome, proclivity in world.interactions
        }
    )
    return world


def record_random_life(seed):
    rng = random.Random(seed)
    threshold = rng.choice([0, 1, 2, 3, 5, 5, 8])
    # The original's memory grows quadratically at low thresholds.
    step_count = {0: 100, 1: 250, 2: 400}.get(threshold, 800)
    world = make_random_world(rng)
    return record_life(world, step_count, threshold, rng.choice([1, 2, 3, 4, 6, 10, 50]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worlds", type=int, default=400)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments, jar_path = parser.parse_args(), find_jar()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.worlds)
    lives = [record_random_life(seed) for seed in seeds]
    matched_counts = [step_count for step_count, _ in replay_in_original(jar_path, lives)]
    divergence_steps = {
        seed: matched_count + 1
        for seed, life, matched_count in zip(seeds, lives, matched_counts, strict=True)
        if matched_count < len(life.steps)
    }
    print(
        f"{len(lives) - len(divergence_steps)} of {len(lives)} lives agree at every step "
        f"({sum(matched_counts):,} steps)"
    )
    for seed, step in divergence_steps.items():
        print(f"seed {seed} diverges at step {step}")
    sys.exit(bool(divergence_steps))


if __name__ == "__main__":
    main()
