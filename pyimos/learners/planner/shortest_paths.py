"""Breadth-first search for the nearest transition that needs another observation."""

import numpy as np

from pyimos.core.arrays import Float64Array, Int32Array
from pyimos.core.jit import compile_kernel
from pyimos.learners.planner.state_merging import NEXT_STATE, NONE, OUTPUT, VOTE_MARGIN

# The columns of the search buffer. The first two are indexed by queue position. The third is
# indexed by node, and is 0 for an unvisited node and 1 for the start.
QUEUED_NODE, FIRST_ACTION, DISTANCE = range(3)


def make_search_buffer(node_count: int) -> Int32Array:
    return np.zeros((node_count, 3), np.int32)


@compile_kernel
def find_action_toward_unconfirmed(
    edges: Int32Array,
    start_node: int,
    required_margins: Int32Array,
    action_penalties: Float64Array,
    buffer: Int32Array,
) -> int:
    """Return the first action of a shortest path to an unconfirmed edge, or NONE if there is none.

    An edge is unconfirmed if it is untried or its vote margin is below `required_margins[output]`.
    `action_penalties[action]` steps are added to its distance. `buffer` comes from
    `make_search_buffer` and can be reused, since its DISTANCE column is reset to 0.
    """
    best_cost, best_action = np.inf, NONE
    buffer[0, QUEUED_NODE], buffer[0, FIRST_ACTION] = start_node, NONE
    buffer[start_node, DISTANCE] = 1
    queue_head, queue_tail = 0, 1
    while queue_head < queue_tail and buffer[buffer[queue_head, QUEUED_NODE], DISTANCE] < best_cost:
        node, path_action = buffer[queue_head, QUEUED_NODE], buffer[queue_head, FIRST_ACTION]
        distance = buffer[node, DISTANCE]
        queue_head += 1
        for action in range(edges.shape[1]):
            first_action = action if path_action == NONE else path_action
            next_node = edges[node, action, NEXT_STATE]
            is_unconfirmed = (
                next_node == NONE
                or edges[node, action, VOTE_MARGIN] < required_margins[edges[node, action, OUTPUT]]
            )
            if is_unconfirmed and distance + action_penalties[action] < best_cost:
                best_cost, best_action = distance + action_penalties[action], first_action
            if next_node != NONE and buffer[next_node, DISTANCE] == 0:
                buffer[queue_tail, QUEUED_NODE] = next_node
                buffer[queue_tail, FIRST_ACTION] = first_action
                buffer[next_node, DISTANCE] = distance + 1
                queue_tail += 1
    for index in range(queue_tail):
        buffer[buffer[index, QUEUED_NODE], DISTANCE] = 0
    return best_action
