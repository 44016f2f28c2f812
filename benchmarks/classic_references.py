"""The rewards of the random policy and of the best known one, from a problem's true model."""

from collections.abc import Iterator

import numpy as np

from classic_models import Model, World
from pyimos.core.arrays import Float64Array


def compute_gain(model: Model, *, is_random_policy: bool, iteration_count: int = 5000) -> float:
    """Return the average reward of the uniform policy, or of the optimal state-observing policy.

    Uses value iteration with an aperiodicity transformation (self-loop probability 0.5).
    """
    shape = len(model.transitions), len(model.actions)
    entries = [
        (state * shape[1] + action_index, transition)
        for state, row in enumerate(model.transitions)
        for action_index, transitions in enumerate(row)
        for transition in transitions
    ]
    pair_indices = np.array([pair_index for pair_index, _ in entries])
    probabilities = np.array([transition.probability for _, transition in entries])
    next_states = np.array([transition.next_state for _, transition in entries])
    rewards = np.array([transition.reward for _, transition in entries])
    values = increments = np.zeros(shape[0])
    for _ in range(iteration_count):
        returns = probabilities * (rewards + values[next_states])
        action_values = np.bincount(pair_indices, returns).reshape(shape)
        backup = action_values.mean(axis=1) if is_random_policy else action_values.max(axis=1)
        increments = backup - values
        values = values + increments / 2
    return float(increments @ np.array(model.initial_distribution))


class PointBasedSolver:
    """Point-based value iteration on the true model. Beliefs are conditioned on rewards too."""

    def __init__(self, model: Model, seed: int = 0) -> None:
        outcomes = sorted({outcome for _, outcome, _ in World(model).interactions})
        state_count, action_count = len(model.transitions), len(model.actions)
        # kernel[action, outcome, state, next_state] is a joint probability.
        self.kernel = np.zeros((action_count, len(outcomes), state_count, state_count))
        self.rewards = np.zeros((action_count, state_count))
        for state, row in enumerate(model.transitions):
            for action, transitions in enumerate(row):
                for probability, next_state, outcome, reward in transitions:
                    self.kernel[action, outcomes.index(outcome), state, next_state] += probability
                    self.rewards[action, state] += probability * reward
        self.initial_belief = np.array(model.initial_distribution)
        self.alpha_vectors = np.zeros((1, state_count))
        self.alpha_actions = np.zeros(1, dtype=np.intp)
        self.generator = np.random.default_rng(seed)

    def simulate_policy(
        self, chain_count: int, step_count: int, epsilon: float
    ) -> Iterator[tuple[Float64Array, Float64Array]]:
        """Yield, for each step, the belief and the expected reward of each epsilon-greedy chain."""
        beliefs = np.tile(self.initial_belief, (chain_count, 1))
        for _ in range(step_count):
            actions = np.where(
                self.generator.random(chain_count) < epsilon,
                self.generator.integers(len(self.rewards), size=chain_count),
                self.alpha_actions[(beliefs @ self.alpha_vectors.T).argmax(axis=1)],
            )
            yield beliefs, (beliefs * self.rewards[actions]).sum(axis=1)
            joint = np.empty((self.kernel.shape[1], *beliefs.shape))
            for action, kernel in enumerate(self.kernel):
                joint[:, actions == action] = beliefs[actions == action] @ kernel
            cumulative = joint.sum(axis=2).cumsum(axis=0)
            thresholds = self.generator.random(chain_count) * cumulative[-1]
            beliefs = joint[(cumulative <= thresholds).sum(axis=0), np.arange(chain_count)]
            beliefs = beliefs / beliefs.sum(axis=1, keepdims=True)

    def sample_beliefs(self, belief_count: int, epsilon: float) -> Float64Array:
        """Return at most ``belief_count`` distinct beliefs visited by the epsilon-greedy policy."""
        visited = np.concatenate([beliefs for beliefs, _ in self.simulate_policy(20, 300, epsilon)])
        _, first_indices = np.unique(visited.round(3), axis=0, return_index=True)
        beliefs: Float64Array = visited[self.generator.permutation(first_indices)[:belief_count]]
        return beliefs

    def apply_backup(self, beliefs: Float64Array, discount: float) -> None:
        """Replace the alpha vectors with one Bellman backup at each row of ``beliefs``."""
        candidates = np.repeat(self.rewards[:, None], len(beliefs), axis=1)
        for action, kernels in enumerate(self.kernel):
            for kernel in kernels:
                projections = self.alpha_vectors @ kernel.T
                best_indices = (beliefs @ projections.T).argmax(axis=1)
                candidates[action] += discount * projections[best_indices]
        actions = (candidates * beliefs).sum(axis=2).argmax(axis=0)
        vectors = candidates[actions, np.arange(len(beliefs))]
        self.alpha_vectors, first_indices = np.unique(vectors, axis=0, return_index=True)
        self.alpha_actions = actions[first_indices]

    def estimate_gain(self, discount: float = 0.99, backup_count: int = 80) -> float:
        """Solve on three growing belief sets and simulate the greedy policy for 200,000 steps."""
        beliefs = self.initial_belief[None]
        for epsilon in (1.0, 0.3, 0.05):
            beliefs = np.concatenate([beliefs, self.sample_beliefs(120, epsilon)])
            for _ in range(backup_count):
                self.apply_backup(beliefs, discount)
        rewards = [reward for _, reward in self.simulate_policy(200, 1100, epsilon=0)]
        return float(np.mean(rewards[100:]))


def compute_references(model):
    """Return the random and the reference reward. A point-based one is a simulated lower bound."""
    if model.is_fully_observable:
        reference_reward = compute_gain(model, is_random_policy=False)
    else:
        reference_reward = PointBasedSolver(model).estimate_gain()
    return compute_gain(model, is_random_policy=True), reference_reward
