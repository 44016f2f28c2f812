"""Kernels that score and apply identity relations: action words that return to their start state.

A word of one action holds for the interactions that are marked as self-loops. A longer word holds
only along edges that are not self-loops, so that a blocked move does not contradict
"move, turn around, move, turn around".
"""

from typing import NamedTuple

from pyimos.core.arrays import BoolArray, Float64Array, Int32Array
from pyimos.core.jit import compile_kernel
from pyimos.learners.planner.state_merging import (
    NEXT_STATE,
    NONE,
    OUTPUT,
    REJECTION_THRESHOLD_NATS,
    VOTE_MARGIN,
    LikelihoodModel,
    PrefixTreeAcceptor,
    find_root,
    merge_states,
    score_edge_pair,
)

MAX_WORD_LENGTH = 8
# The total log-likelihood ratio required of a merge that depends on a correctly observed outcome.
CONDITIONAL_MERGE_THRESHOLD_NATS = 6.0
# A score from 0 to this does not test a word, since the outcomes were nearly certain anyway.
MAX_UNINFORMATIVE_SCORE_NATS = 0.3
MAX_SCORED_PATHS = 200_000  # per call of score_candidate_words, to bound its time


class SelfLoopMasks(NamedTuple):
    interactions: BoolArray  # the interactions that leave the state unchanged
    conditional_actions: BoolArray  # the actions for which that depends on the outcome


class MergeStatistics(NamedTuple):
    """The results of the informative merges that a relation implied."""

    pass_count: float
    failure_count: float
    severe_failure_count: float  # failures that one noisy outcome cannot explain
    total_weight: float  # the sum of the clipped absolute scores


@compile_kernel
def merge_relation_endpoints(
    pta: PrefixTreeAcceptor,
    likelihood: LikelihoodModel,
    self_loops: SelfLoopMasks,
    words: Int32Array,
    node_count: int,
    statistics: Float64Array,
) -> bool:
    """Merge the endpoints of every path that matches a word, and return whether any were merged.

    `words` has one word per row, padded with NONE. `statistics` accumulates the fields of
    `MergeStatistics`: row 1 for accepted merges, and row 0, which is reset first, for the others.
    """
    edges, parents = pta.edges, pta.parents
    for column in range(statistics.shape[1]):
        statistics[0, column] = 0
    has_merged = False
    for word_index in range(len(words)):
        is_single_action = words[word_index, 1] == NONE
        for start_node in range(node_count):
            if parents[start_node] != start_node:
                continue
            node, min_score = start_node, -REJECTION_THRESHOLD_NATS
            for position in range(MAX_WORD_LENGTH):
                action = words[word_index, position]
                if action == NONE:
                    break
                if (
                    edges[node, action, NEXT_STATE] == NONE
                    or self_loops.interactions[edges[node, action, OUTPUT]] != is_single_action
                ):
                    node = start_node
                    break
                if self_loops.conditional_actions[action]:
                    output_score = likelihood.mismatch_log_odds * edges[node, action, VOTE_MARGIN]
                    min_score = max(min_score, CONDITIONAL_MERGE_THRESHOLD_NATS - output_score)
                node = find_root(parents, edges[node, action, NEXT_STATE])
            if node != start_node:
                score, _ = merge_states(pta, likelihood, start_node, node, min_score)
                has_merged |= score >= min_score
                if not 0 <= score <= MAX_UNINFORMATIVE_SCORE_NATS:
                    row = int(score >= min_score)
                    statistics[row, 0] += score > 0
                    statistics[row, 1] += score < 0
                    statistics[row, 2] += score < -likelihood.mismatch_log_odds
                    statistics[row, 3] += min(abs(score), 5)
    return has_merged


@compile_kernel
def score_candidate_words(
    pta: PrefixTreeAcceptor,
    likelihood: LikelihoodModel,
    self_loops: SelfLoopMasks,
    moving_actions: Int32Array,
    node_count: int,
    self_loop_scores: Float64Array,
    word_scores: Float64Array,
) -> None:
    """Sum the log-likelihood ratios of each word's unmerged endpoints, by depth-first search.

    `self_loop_scores` is indexed by interaction. `word_scores` is indexed by word code: the number
    whose digits are 1-based indices into `moving_actions`. Its size limits the word length.
    """
    edges, parents, stack = pta.edges, pta.parents, pta.pair_buffer
    base, path_count = len(moving_actions) + 1, 0
    for start_node in range(node_count):
        if parents[start_node] != start_node or path_count > MAX_SCORED_PATHS:
            continue
        depth = prefix_code = 0
        stack[0, 0], stack[0, 1] = start_node, 0
        while depth >= 0:
            node, digit = stack[depth, 0], stack[depth, 1] + 1
            if digit == base:
                depth, prefix_code = depth - 1, prefix_code // base
                continue
            stack[depth, 1] = digit
            end_node = edges[node, moving_actions[digit - 1], NEXT_STATE]
            output = edges[node, moving_actions[digit - 1], OUTPUT]
            is_simple_path = end_node != NONE and not self_loops.interactions[output]
            for level in range(depth + 1):
                is_simple_path = is_simple_path and stack[level, 0] != end_node
            if not is_simple_path:
                continue
            path_count += 1
            score = 0.0
            for action in range(edges.shape[1]):
                edge_score = score_edge_pair(edges, likelihood, start_node, end_node, action)
                # A rare outcome that occurs twice is weak evidence of a self-loop.
                score += edge_score if depth else min(edge_score, 0.7)
            word_code = prefix_code * base + digit
            if depth == 0:
                self_loop_scores[output] += score
            else:
                word_scores[word_code] += score
            if word_code * base < len(word_scores):
                depth, prefix_code = depth + 1, word_code
                stack[depth, 0], stack[depth, 1] = end_node, 0
