"""Predicting the outcome of a single action, for the trace. It affects no decision."""

from collections.abc import Iterable

from pyimos.learners.imos.schemas import Act

MAX_SCANNED_OUTCOMES = 8


def predict_outcome(acts_by_outcome: dict[str, Act], active_acts: list[Act]) -> str | None:
    """Return the earliest declared outcome with the highest weight after `active_acts`, if any."""
    acts: Iterable[Act] = acts_by_outcome.values()
    if len(acts_by_outcome) > MAX_SCANNED_OUTCOMES:
        successor_count = 0
        for pre in active_acts:
            successor_count += len(pre.schemas_by_post_act)
        if successor_count < len(acts_by_outcome):
            acts = [
                post
                for pre in active_acts
                for post in pre.schemas_by_post_act
                if post.schema.acts is acts_by_outcome
            ]
    best_act, max_weight = None, 0
    for act in acts:
        weight = 0
        for pre in active_acts:
            if act in pre.schemas_by_post_act:
                weight += pre.schemas_by_post_act[act].weight
        if weight > max_weight or (
            weight == max_weight and best_act and act.outcome_index < best_act.outcome_index
        ):
            best_act, max_weight = act, weight
    return None if best_act is None else best_act.outcome
