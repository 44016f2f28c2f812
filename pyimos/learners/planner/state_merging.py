"""State merging on the prefix tree acceptor (PTA) of a history.

There is one history, so the tree is a chain: node t is the time before step t. An edge leaves a
node by an action, and holds the next state, the majority output (an interaction index) and that
output's vote margin. Observations only vote on the output, so noise never redirects an edge.

A score is a log-likelihood ratio, in nats, of "one state" against "different states".
"""

from typing import NamedTuple

import numpy as np

from pyimos.core.arrays import Float64Array, Int32Array
from pyimos.core.jit import compile_kernel

NEXT_STATE, OUTPUT, VOTE_MARGIN = 0, 1, 2  # the fields of an edge
NONE = -1  # no state, action or interaction
# A merge or a machine is rejected when the CUSUM statistic of its mismatches exceeds this.
REJECTION_THRESHOLD_NATS = 10.0
MAX_SEARCHED_PAIRS = 10_000  # node pairs per call of find_best_merge, to bound its time


class PrefixTreeAcceptor(NamedTuple):
    """A prefix tree, with its partition into states as a union-find forest."""

    edges: Int32Array  # shape (node, action, field)
    parents: Int32Array  # an earlier node of the same state, or the node itself if it is a root
    # Preallocated buffers, so that the kernels allocate nothing:
    pair_buffer: Int32Array
    undo_log: Int32Array


class LikelihoodModel(NamedTuple):
    """The contribution of one observation to a score, in nats."""

    surprisal: Float64Array  # of each interaction given its action: the score of a match
    mismatch_log_odds: float  # log((1 - noise) / noise): the penalty per contradicting vote


def make_empty_pta(node_count: int, action_count: int) -> PrefixTreeAcceptor:
    edges = np.zeros((node_count, action_count, 3), np.int32)
    edges[:, :, NEXT_STATE] = NONE
    parents = np.arange(node_count, dtype=np.int32)
    pair_buffer = np.empty((node_count + 1, 2), np.int32)
    return PrefixTreeAcceptor(edges, parents, pair_buffer, np.empty_like(edges))


@compile_kernel
def find_root(parents: Int32Array, node: int) -> int:
    """Return the earliest node of the state that contains `node`."""
    while parents[node] != node:
        node = parents[node]
    return node


@compile_kernel
def add_votes(edges: Int32Array, node: int, action: int, output: int, vote_count: int) -> None:
    """Add `vote_count` votes for `output` to an edge, as in the Boyer-Moore majority vote."""
    if edges[node, action, OUTPUT] == output:
        edges[node, action, VOTE_MARGIN] += vote_count
    else:
        margin = edges[node, action, VOTE_MARGIN] - vote_count
        edges[node, action, VOTE_MARGIN] = abs(margin)
        if margin < 0:
            edges[node, action, OUTPUT] = output


@compile_kernel
def merge_states(
    pta: PrefixTreeAcceptor, likelihood: LikelihoodModel, node_a: int, node_b: int, min_score: float
) -> tuple[float, int]:
    """Merge two nodes, and fold their successors so that the machine stays deterministic.

    Return the score, which is -inf for a rejected merge, and the number of merged pairs.
    The merge is rolled back if the score is below `min_score`.
    """
    edges, parents, pairs, undo_log = pta
    pairs[0, 0], pairs[0, 1] = node_a, node_b
    queue_head, queue_tail, merged_count = 0, 1, 0
    score = cusum = 0.0
    while queue_head < queue_tail:
        root_a = find_root(parents, pairs[queue_head, 0])
        root_b = find_root(parents, pairs[queue_head, 1])
        queue_head += 1
        if root_a == root_b:
            continue
        root, child = min(root_a, root_b), max(root_a, root_b)
        # The consumed part of the queue records the merged pairs, for the rollback.
        pairs[merged_count, 0], pairs[merged_count, 1] = root, child
        parents[child] = root
        for action in range(edges.shape[1]):
            for field in range(3):
                undo_log[merged_count, action, field] = edges[root, action, field]
            if edges[child, action, NEXT_STATE] == NONE:
                continue
            output, margin = edges[child, action, OUTPUT], edges[child, action, VOTE_MARGIN]
            if edges[root, action, NEXT_STATE] == NONE:
                edges[root, action, NEXT_STATE] = edges[child, action, NEXT_STATE]
            else:
                pairs[queue_tail, 0] = edges[root, action, NEXT_STATE]
                pairs[queue_tail, 1] = edges[child, action, NEXT_STATE]
                queue_tail += 1
                edge_score = score_edge_pair(edges, likelihood, root, child, action)
                score += edge_score
                cusum = max(0.0, cusum - edge_score)
            add_votes(edges, root, action, output, margin)
        merged_count += 1
        if cusum > REJECTION_THRESHOLD_NATS:
            score = -np.inf
            break
    if score < min_score:
        for index in range(merged_count - 1, -1, -1):
            root, child = pairs[index, 0], pairs[index, 1]
            parents[child] = child
            for action in range(edges.shape[1]):
                for field in range(3):
                    edges[root, action, field] = undo_log[index, action, field]
    return score, merged_count


@compile_kernel
def score_edge_pair(
    edges: Int32Array, likelihood: LikelihoodModel, node_a: int, node_b: int, action: int
) -> float:
    """Return the log-likelihood ratio that the two nodes' edges for `action` give their merge."""
    margin = min(edges[node_a, action, VOTE_MARGIN], edges[node_b, action, VOTE_MARGIN])
    output = edges[node_a, action, OUTPUT]
    if margin == 0:
        return 0.0
    if output == edges[node_b, action, OUTPUT]:
        return float(likelihood.surprisal[output])
    return float(1 - likelihood.mismatch_log_odds * margin)


@compile_kernel
def find_best_merge(
    pta: PrefixTreeAcceptor, likelihood: LikelihoodModel, node_count: int, node: int
) -> tuple[float, int]:
    """Return the highest score of a merge with `node`, and the other node of that merge."""
    node = find_root(pta.parents, node)
    best_score, best_node, searched_pairs = 0.0, node, 0
    for candidate in range(node_count):
        if searched_pairs > MAX_SEARCHED_PAIRS:
            break
        if pta.parents[candidate] == candidate and candidate != node:
            local_score = 0.0
            for action in range(pta.edges.shape[1]):
                local_score += score_edge_pair(pta.edges, likelihood, node, candidate, action)
            if local_score >= 0:
                score, pair_count = merge_states(pta, likelihood, node, candidate, np.inf)
                searched_pairs += pair_count
                if score > best_score:
                    best_score, best_node = score, candidate
    return best_score, best_node


@compile_kernel
def compress_paths(pta: PrefixTreeAcceptor, node_count: int) -> int:
    """Point every node and edge directly at a root, and return the number of states."""
    edges, parents = pta.edges, pta.parents
    state_count = 0
    for node in range(node_count):
        parents[node] = parents[parents[node]]
    for node in range(node_count):
        if parents[node] == node:
            state_count += 1
            for action in range(edges.shape[1]):
                if edges[node, action, NEXT_STATE] != NONE:
                    edges[node, action, NEXT_STATE] = parents[edges[node, action, NEXT_STATE]]
    return state_count
