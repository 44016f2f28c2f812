"""Searching the composite candidates in order of their totals, without visiting them all.

A candidate's key is ``index - total * INDEX_LIMIT``, where `index` is that of its oldest supporter.
Ascending keys therefore order candidates as selection does, and a total of 0 gives the index.
"""

from bisect import bisect_left, bisect_right, insort
from itertools import combinations

from pyimos.learners.imos.memory import SchemaMemory
from pyimos.learners.imos.schemas import Ranking, Schema, Tally

INDEX_BITS = 32
INDEX_LIMIT = 1 << INDEX_BITS
# Stands for a total below `min_ranked_total`. No candidate has this key: its index is too high.
UNRANKED_KEY = 2 * INDEX_LIMIT - 1


def update_ranking(tally: Tally) -> Ranking:
    """Return the ranking of `tally`, after building it or updating its changed candidates."""
    ranking = tally.ranking
    if ranking is None:
        ranking = tally.ranking = Ranking(dict.fromkeys(tally.oldest_supporters))
    keys, sorted_keys = ranking.keys_by_candidate, ranking.sorted_keys
    for candidate in ranking.changed_candidates:
        old_key, supporter = keys.get(candidate), tally.oldest_supporters.get(candidate)
        if supporter is None:
            if old_key is not None:
                del keys[candidate]
                ranking.version = object()
        else:
            if old_key is None:
                ranking.unshared_candidates[candidate] = None
            total = tally.totals[candidate]
            if total < tally.min_ranked_total:
                keys[candidate] = UNRANKED_KEY
            else:
                key = keys[candidate] = supporter.index - (total << INDEX_BITS)
                if key == old_key:
                    continue
                insort(sorted_keys, key)
        if old_key is not None and old_key != UNRANKED_KEY:
            del sorted_keys[bisect_left(sorted_keys, old_key)]
    ranking.changed_candidates.clear()
    return ranking


def get_supported_candidate(memory: SchemaMemory, supporter_index: int) -> Schema:
    candidate = memory.find_candidate(memory.composite_schemas[supporter_index].post)
    assert candidate is not None
    return candidate


def find_best_composites(
    memory: SchemaMemory, tallies: list[Tally], rankings: list[Ranking], min_total: int
) -> tuple[int, set[int]]:
    """Return the highest total, or `min_total`, and the oldest supporters of those that have it.

    A candidate's total is the sum of its terms in `tallies`, which starts with the largest.
    Candidates whose terms are all 0 are omitted, since `ZeroTotalCandidates` counts them in bulk.
    """
    max_total, best_indices = min_total, set[int]()

    def evaluate_candidate(candidate: Schema, term: int) -> None:
        nonlocal max_total, best_indices
        total = 0
        for tally in tallies:
            if candidate in tally.totals:
                total += tally.totals[candidate]
        if total > max_total:
            max_total, best_indices = total, set()
        if total == max_total and (total or term > 0):
            best_indices.add(find_oldest_supporter_index(candidate, tallies))

    # A candidate with a positive term has one that is at least its total divided by their number.
    largest = rankings[0]
    for ranking in rankings:
        for key in ranking.sorted_keys:
            term = -(key >> INDEX_BITS)
            if term > 0:
                if term * len(rankings) < max_total:
                    break
            elif ranking is not largest or max_total >= 0 or term < max_total:
                break
            evaluate_candidate(get_supported_candidate(memory, key % INDEX_LIMIT), term)
    if max_total >= 0:
        return max_total, best_indices

    # Any other has no term below its total, so it was found unless the largest ranking lacks it.
    for tally, ranking in zip(tallies[1:], rankings[1:], strict=True):
        for candidate in _update_unshared_candidates(ranking, largest):
            if tally.totals[candidate] >= max_total:
                evaluate_candidate(candidate, tally.totals[candidate])
    if max_total < tallies[0].min_ranked_total:
        _extend_ranking(tallies[0], largest, max_total)
        return find_best_composites(memory, tallies, rankings, min_total)
    return max_total, best_indices


def find_oldest_supporter_index(candidate: Schema, tallies: list[Tally]) -> int:
    """Return the index that orders `candidate` in a tie, which is -1 for an action."""
    index = -1
    for tally in tallies:
        supporter = tally.oldest_supporters.get(candidate)
        if supporter is not None and not 0 <= index < supporter.index:
            index = supporter.index
    return index


def _update_unshared_candidates(ranking: Ranking, other: Ranking) -> dict[Schema, None]:
    """Return the candidates of `ranking` that `other` lacks."""
    keys, other_keys = ranking.keys_by_candidate, other.keys_by_candidate
    candidates = ranking.unshared_candidates if ranking.compared_version is other.version else keys
    ranking.compared_version = other.version
    ranking.unshared_candidates = {
        candidate: None
        for candidate in candidates
        if candidate not in other_keys and candidate in keys
    }
    return ranking.unshared_candidates


def _extend_ranking(tally: Tally, ranking: Ranking, min_total: int) -> None:
    """Lower `min_ranked_total` past the best unranked total, or past `min_total` if higher."""
    totals = {
        candidate: tally.totals[candidate]
        for candidate, key in ranking.keys_by_candidate.items()
        if key == UNRANKED_KEY
    }
    # The margin keeps the number of extensions logarithmic.
    tally.min_ranked_total = max([min_total, *totals.values()]) * 9 // 8
    for candidate, total in totals.items():
        if total >= tally.min_ranked_total:
            ranking.changed_candidates[candidate] = None
    update_ranking(tally)


class ZeroTotalCandidates:
    """The sorted indices of the oldest supporters of all composites whose total is 0.

    With sparse proclivities that is most composites, so this sequence is never materialized.
    `rankings` starts with the largest, which is not scanned. `cancelled_indices` stands for the
    candidates whose terms are not all 0.
    """

    def __init__(self, rankings: list[Ranking], cancelled_indices: set[int], schema_count: int):
        self._schema_count = schema_count
        self._base_keys = rankings[0].sorted_keys
        self._added_keys = list(cancelled_indices)
        for ranking in rankings[1:]:
            self._added_keys += ranking.sorted_keys
        self._added_keys.sort()
        # Of a candidate's two keys, discard the later if both totals are 0, and otherwise the one
        # whose total is 0. Keys with another total are outside the range that is counted.
        removed_keys = []
        for larger, smaller in combinations(rankings, 2):
            get_key = larger.keys_by_candidate.get
            removed_keys += [
                key if other_key < key < INDEX_LIMIT or other_key >= INDEX_LIMIT else other_key
                for candidate, key in smaller.keys_by_candidate.items()
                if (other_key := get_key(candidate)) is not None
            ]
        self._removed_keys = sorted(set(removed_keys) if len(rankings) > 2 else removed_keys)
        self._offset = self._count_keys(-1)

    def __len__(self) -> int:
        return self._count_keys(self._schema_count) - self._offset

    def __getitem__(self, position: int) -> int:
        indices = range(self._schema_count)
        return bisect_right(indices, position + self._offset, key=self._count_keys)

    def _count_keys(self, max_key: int) -> int:
        return (
            bisect_right(self._base_keys, max_key)
            + bisect_right(self._added_keys, max_key)
            - bisect_right(self._removed_keys, max_key)
        )
