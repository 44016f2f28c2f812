"""Operations on a Mealy machine: extraction, state localization and average-reward planning.

A machine is an array of edges with shape (state, action, field), as in `state_merging`.
"""

import numpy as np

from pyimos.core.arrays import Float64Array, Int32Array
from pyimos.core.jit import compile_kernel
from pyimos.learners.planner.state_merging import (
    NEXT_STATE,
    NONE,
    OUTPUT,
    REJECTION_THRESHOLD_NATS,
    LikelihoodModel,
)

MAX_BELLMAN_BACKUPS = 5_000_000  # edge visits per run of value iteration, to bound its time


def extract_reachable_machine(edges: Int32Array, start_node: int) -> Int32Array:
    """Return the edges reachable from `start_node`, with states numbered breadth-first from 0."""
    visited_nodes = {start_node}
    nodes = [start_node]
    for node in nodes:
        for next_node in edges[node, :, NEXT_STATE].tolist():
            if next_node != NONE and next_node not in visited_nodes:
                visited_nodes.add(next_node)
                nodes.append(next_node)
    machine = edges[nodes]
    node_states = np.full(len(edges) + 1, NONE, np.int32)  # the extra element maps NONE to NONE
    node_states[nodes] = np.arange(len(nodes))
    machine[:, :, NEXT_STATE] = node_states[machine[:, :, NEXT_STATE]]
    return machine


@compile_kernel
def localize_state(
    edges: Int32Array,
    likelihood: LikelihoodModel,
    history: Int32Array,
    interaction_actions: Int32Array,
) -> tuple[float, int]:
    """Return the best log-likelihood ratio of `history` over all start states, and its end state.

    The ratio is -inf if the CUSUM test rejects every start state.
    """
    best_score, end_state = -np.inf, 0
    for start_state in range(len(edges)):
        state, score, cusum = start_state, 0.0, 0.0
        for step in range(len(history)):
            interaction = history[step]
            action = interaction_actions[interaction]
            if edges[state, action, OUTPUT] == interaction:
                step_score = likelihood.surprisal[interaction]
            else:
                step_score = 1 - likelihood.mismatch_log_odds
            state, score = edges[state, action, NEXT_STATE], score + step_score
            cusum = max(0.0, cusum - step_score)
            if cusum > REJECTION_THRESHOLD_NATS:
                break
        if cusum <= REJECTION_THRESHOLD_NATS and score > best_score:
            best_score, end_state = score, state
    return best_score, end_state


def solve_average_reward(
    edges: Int32Array, proclivities: Float64Array
) -> tuple[Float64Array, Float64Array]:
    """Return the regret of each (state, action), and the optimal gain of each state.

    A regret is the total reward lost by taking the action once, and is inf for an untried edge.
    A gain is the long-run reward per step, that is, the satisfaction.
    """
    reward_range = float(np.ptp(proclivities)) or 1.0
    is_untried = edges[:, :, NEXT_STATE] == NONE
    untried_reward = proclivities.min() - reward_range
    rewards = np.where(is_untried, untried_reward, proclivities[edges[:, :, OUTPUT]])
    states = np.arange(len(edges), dtype=np.int32)
    next_states = np.where(is_untried, states[:, None], edges[:, :, NEXT_STATE])
    values, gains = np.zeros(len(edges)), np.full(len(edges), np.inf)
    _run_relative_value_iteration(next_states, rewards, values, gains, 1e-6 * reward_range)
    q_values = rewards + values[next_states]
    return np.where(is_untried, np.inf, q_values.max(axis=1, keepdims=True) - q_values), gains


@compile_kernel
def _run_relative_value_iteration(
    next_states: Int32Array,
    rewards: Float64Array,
    values: Float64Array,
    gains: Float64Array,
    tolerance: float,
) -> None:
    """Update `values` and `gains` in place, without discounting.

    Only differences of `values` are used, so no reference value is subtracted. The step size of
    1/2 is the aperiodicity transformation, which gives convergence on a periodic optimal cycle.
    """
    for _ in range(MAX_BELLMAN_BACKUPS // next_states.size):
        residual = 0.0
        for state in range(len(values)):
            best_value = best_next_gain = -np.inf
            for action in range(next_states.shape[1]):
                next_state = next_states[state, action]
                best_value = max(best_value, rewards[state, action] + values[next_state])
                best_next_gain = max(best_next_gain, gains[next_state])
            gains[state] = best_value - values[state]
            # At convergence, a state's gain equals the highest gain among its successors.
            residual = max(residual, abs(gains[state] - best_next_gain))
        for state in range(len(values)):
            values[state] += gains[state] / 2
        if residual <= tolerance:
            return
