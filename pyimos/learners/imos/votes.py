"""Keeping a pre act's tally up to date, as the votes of its schemas change."""

from pyimos.learners.imos.schemas import Act, Schema, Tally


def add_supporter(tally: Tally, schema: Schema, post_value: int, candidate: Schema) -> None:
    """Add the vote of `schema` for `candidate`."""
    tally.totals[candidate] = tally.totals.get(candidate, 0) + schema.weight * post_value
    if candidate.length == 1:
        return  # an action is a candidate even without supporters, and ranks as declared
    mark_changed(tally, candidate)
    previous = tally.oldest_supporters.get(candidate)
    if previous is None or schema.index < previous.index:
        tally.oldest_supporters[candidate], schema.next_supporter = schema, previous
    else:
        previous = _find_previous_supporter(previous, schema)
        previous.next_supporter, schema.next_supporter = schema, previous.next_supporter


def remove_supporter(tally: Tally, schema: Schema, post_value: int, candidate: Schema) -> None:
    """Undo `add_supporter`."""
    tally.totals[candidate] -= schema.weight * post_value
    if candidate.length == 1:
        return
    mark_changed(tally, candidate)
    oldest = tally.oldest_supporters[candidate]
    if oldest is not schema:
        _find_previous_supporter(oldest, schema).next_supporter = schema.next_supporter
    elif schema.next_supporter is not None:
        tally.oldest_supporters[candidate] = schema.next_supporter
    else:
        # With a total of 0, a composite without supporters could still be selected.
        del tally.oldest_supporters[candidate], tally.totals[candidate]


def shift_votes(post: Act, value_change: int, candidate: Schema) -> None:
    """Update the votes for `candidate`, after the value of `post` changed."""
    schemas = post.schemas_by_pre_act
    for pre in schemas:
        if pre.tally is None or (tally := claim_update(pre)) is None:
            continue
        old_total = tally.totals[candidate]
        total = tally.totals[candidate] = old_total + schemas[pre].weight * value_change
        if total >= tally.min_ranked_total or old_total >= tally.min_ranked_total:
            mark_changed(tally, candidate)


def mark_changed(tally: Tally, candidate: Schema) -> None:
    if tally.ranking is not None:
        tally.ranking.changed_candidates[candidate] = None


def claim_update(pre: Act) -> Tally | None:
    """Return the tally of `pre`, if it has one that is worth another update.

    Most pre acts are rarely active, so a tally is discarded once updating it since its last use
    has cost as much as counting it again.
    """
    tally = pre.tally
    if tally is not None and tally.remaining_updates:
        tally.remaining_updates -= 1
        return tally
    pre.tally = None
    return None


def _find_previous_supporter(oldest: Schema, schema: Schema) -> Schema:
    """Return the last supporter in the list from `oldest` that is older than `schema`."""
    previous = oldest
    while (supporter := previous.next_supporter) is not None and supporter.index < schema.index:
        previous = supporter
    return previous
