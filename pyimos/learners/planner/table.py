"""The planner's active model as a list of transitions."""

import numpy as np
from numpy.typing import NDArray

from pyimos.core.arrays import Int32Array
from pyimos.learners.planner.alphabet import Alphabet
from pyimos.learners.planner.controller import Controller
from pyimos.learners.planner.state_merging import NEXT_STATE, NONE, VOTE_MARGIN
from pyimos.learners.planner.stochastic.belief_filter import BeliefFilter
from pyimos.learners.planner.stochastic.improviser import Improviser
from pyimos.learners.planner.stochastic.layout import BLOCK, SYMBOL
from pyimos.learners.planner.transition import Transition

MIN_LISTED_PROBABILITY = 0.001  # smoothing makes every transition of a hidden model possible
MIN_LISTED_COUNT = 0.5


def count_states(controller: Controller) -> int:
    if controller.executor is not None:
        return len(controller.executor.edges)
    if controller.explorer is not None:
        return controller.explorer.hypothesis.state_count
    if (belief_filter := controller.improviser.belief_filter) is not None:
        return belief_filter.model.visited_state_count
    return len(controller.improviser.experience.observed_outcomes)


def list_transitions(controller: Controller) -> tuple[list[Transition], int | None]:
    """Return the transitions, sorted by state, and the current state if there is one."""
    alphabet, improviser = controller.alphabet, controller.improviser
    if (executor := controller.executor) is not None:
        rows = _convert_edges(alphabet, executor.edges, executor.visit_counts, executor.policy)
        return rows, executor.state.machine_state
    if controller.explorer is None:
        if improviser.belief_filter is None:
            return _convert_markov_model(improviser)
        return _convert_hidden_model(alphabet, improviser.belief_filter)
    hypothesis = controller.explorer.hypothesis
    roots = np.unique(hypothesis.pta.parents[: hypothesis.step_count + 1])
    edges = hypothesis.pta.edges[roots]
    next_nodes = edges[:, :, NEXT_STATE]
    edges[:, :, NEXT_STATE] = np.where(next_nodes == NONE, NONE, roots.searchsorted(next_nodes))
    rows = _convert_edges(alphabet, edges, edges[:, :, VOTE_MARGIN], [NONE] * len(edges))
    return rows, int(roots.searchsorted(hypothesis.current_state))


def _convert_edges(
    alphabet: Alphabet, edges: Int32Array, visit_counts: NDArray[np.integer], policy: list[int]
) -> list[Transition]:
    proclivities, count_rows = alphabet.proclivities.tolist(), visit_counts.tolist()
    return [
        Transition(
            state,
            alphabet.actions[action],
            alphabet.interaction_keys[output][1],
            next_state,
            count_rows[state][action],
            1.0,
            proclivities[output],
            action == policy[state],
        )
        for state, row in enumerate(edges.tolist())
        for action, (next_state, output, _) in enumerate(row)
        if next_state != NONE
    ]


def _convert_markov_model(improviser: Improviser) -> tuple[list[Transition], int | None]:
    experience, alphabet = improviser.experience, improviser.alphabet
    states = {outcome: state for state, outcome in enumerate(sorted(experience.observed_outcomes))}
    transitions = experience.transitions[: experience.transition_count].tolist()
    proclivities, row_counts = alphabet.proclivities.tolist(), experience.row_counts.tolist()
    policy = improviser.markov_policy.list_greedy_actions()
    rows = [
        Transition(
            states[source],
            alphabet.actions[action],
            alphabet.interaction_keys[interaction][1],
            states[target],
            count,
            count / row_counts[source][action],
            proclivities[interaction],
            action == policy[source],
        )
        for (source, action, interaction, target, _), count in sorted(
            zip(transitions, experience.counts.tolist(), strict=False)
        )
    ]
    return rows, states.get(experience.outcome)


def _convert_hidden_model(
    alphabet: Alphabet, belief_filter: BeliefFilter
) -> tuple[list[Transition], int | None]:
    """List the visited states' transitions, with the probabilities rescaled to sum to 1."""
    policy, model, layout = belief_filter.policy, belief_filter.model, belief_filter.model.layout
    is_visited, state_count = model.is_visited, model.state_count
    states = is_visited.cumsum().reshape(is_visited.shape) - 1
    corners = np.eye(model.width, dtype=np.float32)[:state_count]
    rows = []
    for context, state in np.argwhere(is_visited).tolist():
        best_action = policy.choose_action(context, corners[state])
        for action in range(layout.action_count):
            row = context * layout.action_count + action
            count = float(model.row_counts[row, state])
            if count < MIN_LISTED_COUNT and action != best_action:
                continue
            edges = layout.edges[layout.row_starts[row] : layout.row_starts[row + 1]]
            _, _, next_contexts, interactions, _ = edges.T
            weights = model.blocks[edges[:, BLOCK], state] * model.symbols[edges[:, SYMBOL]]
            weights = weights[:, :state_count].astype(np.float64) * is_visited[next_contexts]
            min_weight = max(MIN_LISTED_PROBABILITY, MIN_LISTED_COUNT / (count + 1))
            weights[weights < min(min_weight, weights.max(initial=0))] = 0
            total_weight = weights.sum()
            for edge, next_state in np.argwhere(weights).tolist():
                probability = float(weights[edge, next_state] / total_weight)
                rows.append(
                    Transition(
                        int(states[context, state]),
                        alphabet.actions[action],
                        alphabet.interaction_keys[interactions[edge]][1],
                        int(states[next_contexts[edge], next_state]),
                        count * probability,
                        probability,
                        float(alphabet.proclivities[interactions[edge]]),
                        action == best_action,
                    )
                )
    if belief_filter.context is None or not is_visited[belief_filter.context].any():
        return rows, None
    belief = np.where(is_visited[belief_filter.context], belief_filter.belief[:state_count], -1)
    return rows, int(states[belief_filter.context, belief.argmax()])
