"""The data structures of IMOS: schemas, acts, and the plans that enact schemas."""

from __future__ import annotations

from typing import Any, NamedTuple

import msgspec

ABSENT: Any = None  # the value of a field that only another variant of its class uses


class _Untracked(msgspec.Struct, eq=False, gc=False):
    """An object that the garbage collector ignores, so that its pauses do not grow with a life.

    `SchemaMemory` breaks the reference cycles among these objects when it is deleted.
    """

    __hash__ = object.__hash__  # the same result as Struct's, without its checks

    def __repr__(self) -> str:
        return object.__repr__(self)  # the fields lead to the entire graph


class Schema(_Untracked):
    """An action (length 1) or a composite of two acts."""

    index: int  # in order of creation, among the actions or among the composites
    length: int

    # A composite:
    pre: Act = ABSENT
    post: Act = ABSENT
    weight: int = 0
    success: Act = ABSENT
    failure: Act | None = None
    next_supporter: Schema | None = None  # the next oldest with the same pre act and candidate

    # An action:
    action: str = ABSENT
    acts: dict[str, Act] = ABSENT  # by outcome

    plan: EnactionPlan | None = None  # built when the schema is first selected


class Act(_Untracked):
    """One result of a schema, with its fixed-point value."""

    schema: Schema
    value: int
    is_reliable: bool
    revision: int  # of the proclivities that `value` reflects
    schemas_by_pre_act: dict[Act, Schema]  # the schemas with this post act
    # The schemas with this pre act, oldest first. Absent on an act longer than max_length.
    schemas_by_post_act: dict[Act, Schema]
    tally: Tally | None = None  # their votes, counted when this act is active

    # Only on a failing act: at least the schemas (a, (b, this act)) whose vote in a tally requires
    # this act's value to be positive.
    dependent_schemas: dict[Schema, None] = ABSENT

    # Only on a primitive act:
    outcome: str = ABSENT
    outcome_index: int = ABSENT  # in order of declaration, among the outcomes of its action


class Tally(_Untracked):
    """The votes of the schemas with one pre act. A schema is a supporter of its candidate."""

    totals: dict[Schema, int]  # by candidate
    oldest_supporters: dict[Schema, Schema]  # by composite candidate
    remaining_updates: int = 0  # before the tally is discarded, unless it is used again
    ranking: Ranking | None = None  # built when selection has too many candidates to scan
    min_ranked_total: int = -1  # a lower total is not sorted, so changing it is cheap


class Ranking(_Untracked):
    """The composite candidates of a tally, by descending total and then by oldest supporter."""

    changed_candidates: dict[Schema, None]  # those whose keys are out of date
    keys_by_candidate: dict[Schema, int] = {}
    sorted_keys: list[int] = []
    version: object = msgspec.field(default_factory=object)  # replaced when a candidate is removed
    # At least all candidates that are missing from the ranking whose version is `compared_version`.
    unshared_candidates: dict[Schema, None] = {}
    compared_version: object = None


class PlanLeaf:
    """One primitive step of an enaction plan."""

    __slots__ = ("action", "acts", "expected_act", "next_on_match", "next_on_mismatch", "pre_acts")

    def __init__(
        self,
        action_schema: Schema,
        expected_act: Act | None,
        pre_acts: tuple[Act, ...],
        next_on_match: PlanLeaf | None,
        next_on_mismatch: PlanLeaf | None,
    ) -> None:
        self.action = action_schema.action
        self.acts = action_schema.acts
        self.expected_act = expected_act  # None if the plan is a single action
        self.pre_acts = pre_acts  # of the ancestors whose post act contains this, innermost first
        self.next_on_match = next_on_match  # None ends the decision cycle
        self.next_on_mismatch = next_on_mismatch  # None unless an ancestor is expected to fail


class EnactionPlan(NamedTuple):
    """The leaves of a schema's tree, in order of enaction."""

    leaves: list[PlanLeaf]
    intention: tuple[tuple[str, str], ...]  # (action, expected outcome); empty for a single action


def format_act(act: Act) -> str:
    """Return a label such as ``>t``, ``(>t vf)`` or, for a failing act, ``[>t vf]``."""
    tokens = []
    stack: list[Act | str] = [act]
    while stack:
        item = stack.pop()
        if isinstance(item, str):
            tokens.append(item)
        elif (schema := item.schema).length == 1:
            tokens.append(schema.action + item.outcome)
        else:
            opening_bracket, closing_bracket = "()" if item is schema.success else "[]"
            stack += closing_bracket, schema.post, " ", schema.pre, opening_bracket
    return "".join(tokens)
