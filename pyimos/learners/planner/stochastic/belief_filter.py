"""Tracking the belief of a hidden Markov model one step at a time, and acting on it."""

from pyimos.core.arrays import Float32Array, Float64Array
from pyimos.core.jit import compile_kernel
from pyimos.learners.planner.state_merging import NONE
from pyimos.learners.planner.stochastic.baum_welch import update_belief
from pyimos.learners.planner.stochastic.belief_policy import BeliefPolicy
from pyimos.learners.planner.stochastic.layout import EDGE_INTERACTION, ROW

UNSEEN_PROBABILITY = 1e-3  # of an interaction that the model has no edge for


class BeliefFilter:
    """The belief under the model of `policy`.

    Attributes
    ----------
    context : int or None
        The context whose states the belief is over. None after an outcome that the model lacks.
    trial_counts : ndarray
        The model's `row_counts`, plus the steps since it was fitted.
    """

    def __init__(self, policy: BeliefPolicy, outcome: int, belief: Float32Array) -> None:
        self.policy, self.model = policy, policy.model
        model, layout = policy.model, policy.model.layout
        self.context = layout.find_context(outcome)
        self.belief = belief.copy()
        self.trial_counts = model.row_counts.copy()
        contexts = layout.edges[:, ROW] // layout.action_count
        keys = zip(contexts.tolist(), layout.edges[:, EDGE_INTERACTION].tolist(), strict=True)
        self._edge_indices: dict[tuple[int | None, int], int] = {
            key: index for index, key in enumerate(keys)
        }

    def choose_action(self) -> int:
        """Return the policy's action, or NONE if there is no context."""
        if self.context is None:
            return NONE
        return self.policy.choose_action(self.context, self.belief, self.trial_counts)

    def observe_step(self, action: int, interaction: int, outcome: int) -> float:
        """Update the belief, and return the probability that it gave to `interaction`."""
        model = self.model
        edge = self._edge_indices.get((self.context, interaction))
        if self.context is not None:
            row = self.context * model.layout.action_count + action
            _add_to_row(self.trial_counts, row, self.belief)
        self.context = model.layout.find_context(outcome)
        if edge is None:
            self.belief = model.make_uniform_belief()
            return UNSEEN_PROBABILITY
        return update_belief(model.blocks, model.symbols, model.layout.edges, edge, self.belief)

    def predict_interaction(self, action: int) -> int:
        """Return the most probable interaction of `action`, or NONE if it is untried."""
        if self.context is None:
            return NONE
        model, layout = self.model, self.model.layout
        row = self.context * layout.action_count + action
        start, end = layout.row_starts[row : row + 2].tolist()
        if start == end:
            return NONE
        probabilities = model.edge_probabilities[start:end] @ self.belief[: model.state_count]
        return int(layout.edges[start + probabilities.argmax(), EDGE_INTERACTION])


@compile_kernel
def _add_to_row(counts: Float64Array, row: int, belief: Float32Array) -> None:
    # NumPy takes several microseconds for this, which is a tenth of a step.
    for state in range(counts.shape[1]):
        counts[row, state] += belief[state]
