"""Precomputing the traversal of a schema's tree, for the enact phase."""

from pyimos.learners.imos.schemas import Act, EnactionPlan, PlanLeaf, Schema


def build_enaction_plan(winner: Schema) -> EnactionPlan:
    if winner.length == 1:
        return EnactionPlan([PlanLeaf(winner, None, (), None, None)], ())

    # Leaves are built from right to left, so that each can refer to its successors.
    leaves: list[PlanLeaf] = []
    intention = []
    stack: list[tuple[Act, tuple[Act, ...], PlanLeaf | None, PlanLeaf | None, bool]] = [
        (winner.success, (), None, None, False)
    ]
    while stack:
        act, pre_acts, on_match, on_mismatch, is_pre_act = stack.pop()
        if is_pre_act:
            on_match = leaves[-1]
        schema = act.schema
        if schema.length == 1:
            leaves.append(PlanLeaf(schema, act, pre_acts, on_match, on_mismatch))
            intention.append((schema.action, act.outcome))
            continue
        if act is schema.success:
            on_success, on_failure = on_match, on_mismatch
        else:
            on_success, on_failure = on_mismatch, on_match
        stack.append((schema.pre, pre_acts, None, on_failure, True))
        stack.append((schema.post, (schema.pre, *pre_acts), on_success, on_failure, False))
    return EnactionPlan(leaves[::-1], tuple(intention[::-1]))
