"""Greedy search for the identity relations that a history supports."""

import functools
import math
from collections.abc import Iterator

import numpy as np

from pyimos.core.arrays import Float64Array
from pyimos.learners.planner.relation_kernels import (
    MAX_WORD_LENGTH,
    MergeStatistics,
    score_candidate_words,
)
from pyimos.learners.planner.relations import (
    IdentityRelation,
    RelationSet,
    Word,
    build_rotation_table,
    list_cyclic_rotations,
)
from pyimos.learners.planner.state_merging import (
    LikelihoodModel,
    PrefixTreeAcceptor,
    compress_paths,
)

MAX_WORD_CODES = 70_000  # the size of the score table
MAX_CANDIDATES = 150
MAX_APERIODIC_WORD_LENGTH = 6
MAX_RELATIONS = 15  # each costs a pass over the tree, and a maze has about 8
MAX_CONSECUTIVE_REJECTIONS = 40
# A word's score must exceed its description length by this much.
ACCEPTANCE_THRESHOLD_NATS = 3.0
# A word with conditional actions can appear to hold where a maze is repetitive. One such relation
# suffices to invert a move, so a further one needs this much more, unless it is periodic.
EXTRA_CONDITIONAL_PENALTY_NATS = 40.0
# A short history can greatly underestimate the noise, which must not reject a true relation.
MIN_ASSUMED_NOISE = 0.007


class RelationMiner:
    """Adds relations one at a time, and merges the states of an unmerged `pta` by each.

    A member of `previous_relations` needs only a non-negative score.
    """

    def __init__(
        self,
        pta: PrefixTreeAcceptor,
        node_count: int,
        likelihood: LikelihoodModel,
        noise: float,
        previous_relations: list[IdentityRelation],
    ) -> None:
        self._pta, self._node_count = pta, node_count
        self._likelihood, self._noise = likelihood, noise
        self._previous_relations = previous_relations
        self._tested_relations: set[IdentityRelation] = set()

    def extend_relations(self, relations: RelationSet) -> RelationSet:
        """Return `relations` with every candidate that is accepted."""
        self._relations = relations
        while len(self._relations.members) < MAX_RELATIONS:
            candidates = self._rank_candidates(dict(self._iterate_margins()))
            if not any(map(self._try_relation, candidates[:MAX_CONSECUTIVE_REJECTIONS])):
                break
        return self._relations

    def _rank_candidates(self, margins: dict[IdentityRelation, float]) -> list[IdentityRelation]:
        """Sort the candidates that have a non-negative margin.

        Words with conditional actions come last, when the merged tree tests them best.
        """
        relations = self._relations
        candidates = [relation for relation, margin in margins.items() if margin >= 0]
        conditional_actions = {
            relation.word[0]
            for relation in candidates
            if relation.self_loops
            and relations.copy_with(relation).count_conditional_actions(relation.word)
        }
        conditional_actions.update(
            np.flatnonzero(relations.self_loops.conditional_actions).tolist()
        )
        return sorted(
            candidates,
            key=lambda relation: (
                not conditional_actions.isdisjoint(relation.word),
                not relation.self_loops,
                -margins[relation],
            ),
        )

    def _try_relation(self, relation: IdentityRelation) -> bool:
        """Apply `relation`, roll it back if it is rejected, and return whether it was accepted."""
        self._tested_relations.add(relation)
        pta, node_count = self._pta, self._node_count
        relations = self._relations.copy_with(relation)
        old_edges, old_parents = pta.edges[:node_count].copy(), pta.parents[:node_count].copy()
        words = build_rotation_table([relation.word])
        statistics = relations.merge_endpoints(pta, self._likelihood, node_count, words)
        conditional_count = relations.count_conditional_actions(relation.word)
        if not self._is_consistent_with_noise(relation, conditional_count, statistics):
            pta.edges[:node_count], pta.parents[:node_count] = old_edges, old_parents
            return False
        self._relations = relations
        relations.merge_endpoints(pta, self._likelihood, node_count)
        compress_paths(pta, node_count)
        return True

    def _is_consistent_with_noise(
        self, relation: IdentityRelation, conditional_count: int, statistics: MergeStatistics
    ) -> bool:
        """Return whether noise can explain the failed merges in `statistics`."""
        noise = max(self._noise, MIN_ASSUMED_NOISE)
        test_count = statistics.pass_count + statistics.failure_count
        expected_misreads = 2 * conditional_count * noise * test_count
        expected_severe_failures = 2 * expected_misreads + self._noise * test_count / 2
        if statistics.severe_failure_count > _compute_poisson_bound(expected_severe_failures):
            return False
        if relation.self_loops and conditional_count:
            return True  # each of its merges must pass its own threshold
        tolerance = 2 if relation.self_loops or relation in self._previous_relations else 1
        expected_failures = 4 * noise * statistics.total_weight + expected_misreads
        max_failures = _compute_poisson_bound(tolerance * expected_failures)
        return statistics.failure_count <= min(max_failures, statistics.pass_count)

    def _iterate_margins(self) -> Iterator[tuple[IdentityRelation, float]]:
        """Yield each untested candidate, and its score minus its acceptance threshold."""
        relations = self._relations
        nats_per_action = math.log(max(len(relations.moving_actions), 1))
        has_conditional_word = any(
            relations.count_conditional_actions(word)
            for word, self_loops in relations.members
            if not self_loops
        )
        for relation, score in self._iterate_candidates():
            word, self_loops = relation
            description_length = 0 if self_loops else nats_per_action * len(word)
            margin = score - ACCEPTANCE_THRESHOLD_NATS - description_length
            if (
                has_conditional_word
                and not self_loops
                and relations.count_conditional_actions(word)
                and not _is_periodic(word)
            ):
                margin -= EXTRA_CONDITIONAL_PENALTY_NATS
            elif relation in self._previous_relations and score >= 0:
                margin = max(margin, 0)
            if relation not in self._tested_relations:
                yield relation, margin

    def _iterate_candidates(self) -> Iterator[tuple[IdentityRelation, float]]:
        """Yield each candidate and its score."""
        relations = self._relations
        base = len(relations.moving_actions) + 1
        table_sizes = (base**length for length in range(MAX_WORD_LENGTH + 1))
        word_scores = np.zeros(max(size for size in table_sizes if size <= MAX_WORD_CODES))
        self_loop_scores = np.zeros(len(relations.interaction_actions))
        score_candidate_words(
            self._pta,
            self._likelihood,
            relations.self_loops,
            relations.moving_actions,
            self._node_count,
            self_loop_scores,
            word_scores,
        )
        yield from self._iterate_self_loop_candidates(self_loop_scores)
        yield from self._iterate_word_candidates(word_scores)

    def _iterate_self_loop_candidates(
        self, scores: Float64Array
    ) -> Iterator[tuple[IdentityRelation, float]]:
        relations = self._relations
        is_move = relations.is_observed & ~relations.self_loops.interactions
        for action in relations.moving_actions.tolist():
            interactions = np.flatnonzero(is_move & (relations.interaction_actions == action))
            joint_relation = IdentityRelation((action,), tuple(interactions.tolist()))
            if (
                len(interactions)
                and scores[interactions].min() > -3
                and joint_relation not in self._tested_relations
            ):
                yield joint_relation, _combine_self_loop_scores(scores[interactions])
            elif len(interactions) > 1:
                for interaction in interactions[scores[interactions] >= 0].tolist():
                    yield IdentityRelation((action,), (interaction,)), scores[interaction]
        for relation in self._previous_relations:
            if relation.self_loops and is_move[list(relation.self_loops)].all():
                yield relation, _combine_self_loop_scores(scores[list(relation.self_loops)])

    def _iterate_word_candidates(
        self, scores: Float64Array
    ) -> Iterator[tuple[IdentityRelation, float]]:
        moving_actions = tuple(self._relations.moving_actions.tolist())
        base = len(moving_actions) + 1
        codes = np.flatnonzero(scores > 1)
        best_codes = codes[np.argsort(-scores[codes], kind="stable")[:MAX_CANDIDATES]].tolist()
        words = [_decode_word(code, moving_actions) for code in best_codes]
        words += [
            word
            for word, self_loops in self._previous_relations
            if not self_loops and set(word) <= set(moving_actions)
        ]
        for word in dict.fromkeys(words):
            if base ** len(word) <= len(scores) and (
                len(word) <= MAX_APERIODIC_WORD_LENGTH or _is_periodic(word)
            ):
                # Every rotation tests the same relation, but those tests are correlated.
                rotation_scores = [scores[code] for code in _encode_rotations(word, moving_actions)]
                yield IdentityRelation(word), sum(rotation_scores) / math.sqrt(len(rotation_scores))


@functools.lru_cache(4096)
def _is_periodic(word: Word) -> bool:
    """Return whether `word` repeats a shorter word at least 3 times, as a square path does."""
    return len(set(list_cyclic_rotations(word))) * 3 <= len(word)


def _compute_poisson_bound(expected_count: float) -> float:
    """Return the mean plus 2 standard deviations of a Poisson count."""
    return expected_count + 2 * math.sqrt(expected_count)


def _combine_self_loop_scores(scores: Float64Array) -> float:
    """Return the sum, capped by the minimum so that many blocked moves cannot mask a few moves."""
    return float(min(scores.sum(), 3 * scores.min() + 2))


@functools.lru_cache(4096)
def _decode_word(code: int, moving_actions: Word) -> Word:
    """Return the lexicographically smallest rotation of the word with `code`."""
    word: Word = ()
    while code:
        code, digit = divmod(code, len(moving_actions) + 1)
        word = (moving_actions[digit - 1], *word)
    return min(list_cyclic_rotations(word))


@functools.lru_cache(4096)
def _encode_rotations(word: Word, moving_actions: Word) -> list[int]:
    """Return the code of each distinct cyclic rotation of `word`."""
    codes = []
    for rotation in dict.fromkeys(list_cyclic_rotations(word)):
        code = 0
        for action in rotation:
            code = code * (len(moving_actions) + 1) + moving_actions.index(action) + 1
        codes.append(code)
    return codes
