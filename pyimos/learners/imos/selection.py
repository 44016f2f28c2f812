"""The select phase: finding the schema with the highest total vote from the active acts."""

from random import Random

from pyimos.core.random_streams import choose_uniformly
from pyimos.learners.imos.memory import SchemaMemory
from pyimos.learners.imos.ranking import (
    ZeroTotalCandidates,
    find_best_composites,
    find_oldest_supporter_index,
    get_supported_candidate,
    update_ranking,
)
from pyimos.learners.imos.schemas import Act, Schema, Tally

MAX_SCANNED_CANDIDATES = 128  # up to this count, a scan is faster than the rankings


def select_winner(memory: SchemaMemory, active_acts: list[Act], random: Random | None) -> Schema:
    """Return the candidate with the highest total.

    A tie is broken with `random` or, if that is None, in favor of the earliest candidate. Actions
    come first, in order of declaration, and then composites, in order of their oldest supporters.
    """
    if not active_acts:
        actions = list(memory.initial_totals)
        return actions[_break_tie(len(actions), random)]

    tallies = []
    candidate_count = 0
    for act in active_acts:
        tally = act.tally
        if tally is None:
            # This tally may be used only once, so it is no reason to build rankings.
            tally = memory.count_votes(act)
        else:
            candidate_count += len(tally.totals)
        tally.remaining_updates = len(act.schemas_by_post_act)
        tallies.append(tally)
    if candidate_count > MAX_SCANNED_CANDIDATES:
        return _search_rankings(memory, tallies, random)

    # The last active act is the shortest and has the most candidates, so copy those in bulk.
    totals = memory.initial_totals | tallies[-1].totals
    for tally in tallies[:-1]:
        for candidate, total in tally.totals.items():
            if candidate in totals:
                totals[candidate] += total
            else:
                totals[candidate] = total

    max_total = max(totals.values())
    best_candidates = []
    for candidate, total in totals.items():
        if total == max_total:
            best_candidates.append(candidate)
    if len(best_candidates) == 1:
        return best_candidates[0]
    if best_candidates[-2].length > 1:
        best_candidates.sort(key=lambda candidate: find_oldest_supporter_index(candidate, tallies))
    return best_candidates[_break_tie(len(best_candidates), random)]


def _search_rankings(memory: SchemaMemory, tallies: list[Tally], random: Random | None) -> Schema:
    action_totals = memory.initial_totals.copy()
    for tally in tallies:
        totals = tally.totals
        for action in action_totals:
            if action in totals:
                action_totals[action] += totals[action]
    tallies.sort(key=lambda tally: -len(tally.totals))
    rankings = [update_ranking(tally) for tally in tallies]

    max_total, indices = find_best_composites(
        memory, tallies, rankings, max(action_totals.values())
    )
    best_actions = [action for action, total in action_totals.items() if total == max_total]
    sorted_indices = (
        sorted(indices)
        if max_total
        else ZeroTotalCandidates(rankings, indices, len(memory.composite_schemas))
    )
    position = _break_tie(len(best_actions) + len(sorted_indices), random)
    if position < len(best_actions):
        return best_actions[position]
    return get_supported_candidate(memory, sorted_indices[position - len(best_actions)])


def _break_tie(candidate_count: int, random: Random | None) -> int:
    if random is None or candidate_count == 1:
        return 0
    return choose_uniformly(random, range(candidate_count))
