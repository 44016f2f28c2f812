"""Learners whose policy is known."""

import random

import pyimos
from pyimos.learners.observations import DecisionEncoder
from pyimos.learners.observing import DecisionSample


class ScriptedValues:
    """Samples `make_observation(random)`, for which `get_values` maps each action to its value."""

    def __init__(self, make_observation, get_values):
        self._make_observation, self._get_values = make_observation, get_values
        self.encoder = DecisionEncoder()
        for observation, actions, _ in self.sample_decisions(1000):
            self.encoder.encode_observation(observation, can_extend=True)
            self.encoder.encode_actions(actions)

    def sample_decisions(self, max_count, seed=0):
        generator = random.Random(seed)
        observations = [self._make_observation(generator) for _ in range(min(1000, max_count))]
        return [
            DecisionSample(observation, list(values), list(values.values()))
            for observation, values in zip(
                observations, map(self._get_values, observations), strict=True
            )
        ]


def train_driver(kind="q-learning", actions=("accelerate", "brake")):
    """Return an agent that has learned to take the first action if sensor 1 exceeds 2."""
    agent, generator = pyimos.Agent(kind), random.Random(0)
    for _ in range(600):
        speed, gap = generator.randrange(2), generator.randrange(6)
        action = agent.choose_action([speed, gap], actions)
        agent.add_reward(1 if (action == actions[0]) == (gap > 2) else -1)
        agent.end_episode()
    return agent
