"""Small random worlds with hidden states, for property tests."""

import random

from hypothesis import strategies as st

SEEDS = st.integers(0, 10**6)
# Two actions with two outcomes each, for tests that need a learner but no world.
BINARY_INTERACTIONS = [("a", "t", 1), ("a", "f", -1), ("b", "t", 1), ("b", "f", -1)]


class RandomMachine:
    """A random Mealy machine with noisy outputs. `outcomes[2]` is undeclared."""

    def __init__(self, seed, actions="abcd", outcomes="tfx", scale=1):
        self._rng = rng = random.Random(seed)
        self.actions, self.outcomes = list(actions)[: rng.randint(2, 4)], list(outcomes)
        keys = [(action, outcome) for action in self.actions for outcome in self.outcomes]
        self.proclivities = {key: rng.randint(-9, 9) * scale for key in keys}
        self.interactions = [
            (action, outcome, self.proclivities[action, outcome])
            for action, outcome in keys
            if outcome != self.outcomes[2]
        ]
        states = range(rng.randint(1, 6))
        self.transitions = {
            (state, action): (rng.choice(states), rng.choice(self.outcomes))
            for state in states
            for action in self.actions
        }
        self.noise, self.state = rng.choice([0, 0.05, 0.2]), 0

    def enact(self, action):
        self.state, outcome = self.transitions[self.state, action]
        if self._rng.random() < self.noise:
            outcome = self._rng.choice(self.outcomes)
        return outcome, self.proclivities[action, outcome]


def run_steps(learner, world, step_count, pending_action=None):
    """Return the `step_count` enacted actions, followed by the pending action."""
    actions = [learner.start() if pending_action is None else pending_action]
    for _ in range(step_count):
        actions.append(learner.step(*world.enact(actions[-1])))
    return actions
