"""The store of schemas, and the learn phase that creates and reinforces them."""

import sys
from collections.abc import Iterator

from pyimos.learners.imos.fixed_point import count_required_decimal_places, to_fixed_point
from pyimos.learners.imos.schemas import ABSENT, Act, Schema, Tally
from pyimos.learners.imos.values import LazyValues
from pyimos.learners.imos.votes import add_supporter, claim_update, remove_supporter, shift_votes


class SchemaMemory:
    """All acts and schemas, with running totals that spare selection a scan of the schemas.

    Every method maintains this invariant: if the pre act of a composite schema has a tally, the
    schema contributes ``weight * post.value`` to its total for ``find_candidate(post)``.
    """

    def __init__(self, threshold: int, max_length: int) -> None:
        self.threshold = threshold
        self.max_length = max_length
        self.decimal_places = 1  # values are in units of 10 ** -decimal_places
        self.action_schemas: dict[str, Schema] = {}
        self.initial_totals: dict[Schema, int] = {}  # 0 for each action, in order of declaration
        self.primitive_acts: list[Act] = []
        self.composite_schemas: list[Schema] = []
        self.values = LazyValues()
        self._tallied_acts: dict[Act, None] = {}  # at least all those that have a tally

    def __del__(self) -> None:
        # Every reference cycle passes through an act, and the garbage collector sees none of them.
        for act in self._iterate_acts():
            act.schema.next_supporter = act.tally = None
            act.schema = act.dependent_schemas = ABSENT
            act.schemas_by_pre_act = act.schemas_by_post_act = ABSENT

    def add_primitive_act(self, action: str, outcome: str, proclivity: float) -> Act:
        schema = self.action_schemas.get(action)
        if schema is None:
            schema = Schema(len(self.action_schemas), 1, action=action, acts={})
            self.action_schemas[action] = schema
            self.initial_totals[schema] = 0
        act = _create_reliable_act(schema, self.encode_proclivity(proclivity))
        act.outcome, act.outcome_index = outcome, len(schema.acts)
        schema.acts[outcome] = act
        self.primitive_acts.append(act)
        return act

    def encode_proclivity(self, proclivity: float) -> int:
        """Return `proclivity` in fixed point, first increasing the precision if it needs more."""
        self.ensure_precision(count_required_decimal_places(proclivity))
        return to_fixed_point(proclivity, self.decimal_places)

    def ensure_precision(self, decimal_places: int) -> None:
        """Rescale all values, if they have fewer than `decimal_places`."""
        if decimal_places > self.decimal_places:
            factor = 10 ** (decimal_places - self.decimal_places)
            self.decimal_places = decimal_places
            for act in self._iterate_acts():
                act.value *= factor
            for act in self.values.old_failing_values:
                self.values.old_failing_values[act] *= factor
            self._discard_tallies()

    def create_composite(self, pre: Act, post: Act) -> Schema:
        """Create the schema (`pre`, `post`), with weight 0."""
        length, revision = pre.schema.length + post.schema.length, self.values.revision
        if pre.revision < revision or post.revision < revision:
            self.values.compute_value(pre)
            self.values.compute_value(post)
        schema = Schema(len(self.composite_schemas), length, pre, post)
        successors = {} if length <= self.max_length else ABSENT
        schema.success = Act(schema, pre.value + post.value, False, revision, {}, successors)
        self.composite_schemas.append(schema)
        post.schemas_by_pre_act[pre] = pre.schemas_by_post_act[post] = schema
        tally = pre.tally
        if tally is not None:
            if (candidate := self.find_candidate(post)) is not None:
                add_supporter(tally, schema, post.value, candidate)
            if candidate is not post.schema and post.schema.post.dependent_schemas is not ABSENT:
                post.schema.post.dependent_schemas[schema] = None
        return schema

    def find_candidate(self, post: Act) -> Schema | None:
        """Return the schema that the schemas ending in `post` vote for, if any."""
        schema = post.schema
        if post.is_reliable and schema.length <= self.max_length:
            return schema
        last = schema.post
        if last.revision < self.values.revision:
            self.values.compute_value(last)
        return schema.pre.schema if last.value > 0 else None

    def count_votes(self, pre: Act) -> Tally:
        """Create the tally of `pre`."""
        totals: dict[Schema, int] = {}
        oldest_supporters: dict[Schema, Schema] = {}
        revision, compute_value = self.values.revision, self.values.compute_value
        for post, schema in reversed(pre.schemas_by_post_act.items()):
            # This inlines `find_candidate`, since it is the inner loop after every revaluation.
            candidate = post.schema
            if not post.is_reliable or candidate.length > self.max_length:
                last = candidate.post
                if last.dependent_schemas is not ABSENT:
                    last.dependent_schemas[schema] = None
                if (compute_value(last) if last.revision < revision else last.value) <= 0:
                    continue
                candidate = candidate.pre.schema
            vote = schema.weight * (compute_value(post) if post.revision < revision else post.value)
            if candidate.length > 1:
                schema.next_supporter = oldest_supporters.get(candidate)
                oldest_supporters[candidate] = schema
            totals[candidate] = totals[candidate] + vote if candidate in totals else vote
        pre.tally = Tally(totals, oldest_supporters)
        self._tallied_acts[pre] = None
        return pre.tally

    def learn_act(self, act: Act, context: list[Act], previous_context: list[Act]) -> list[Act]:
        """Record that `act` followed `context`, and return the chained acts."""
        chained_acts = self._reinforce_schemas(context, act)
        if chained_acts and chained_acts[0].schema.weight > 1:
            self._reinforce_schemas(previous_context, chained_acts[0])
        return chained_acts

    def update_failing_act(self, winner: Schema, value: int) -> Act:
        """Return the failing act of `winner`, created with `value` or moved halfway to it."""
        act = winner.failure
        if act is None:
            act = winner.failure = _create_reliable_act(winner, value)
            act.dependent_schemas = {}
            return act
        old_value = act.value
        total = old_value + value
        new_value = total // 2 if total >= 0 else -(-total // 2)  # truncate toward zero
        if new_value != old_value:
            act.value = new_value
            self.values.old_failing_values.setdefault(act, old_value)
            shift_votes(act, new_value - old_value, winner)
            if (new_value > 0) != (old_value > 0):
                self._update_support_for_sign_change(act)
        return act

    def invalidate_values(self) -> None:
        """Make each succeeding act the sum of its parts, after a primitive act's value changed."""
        self.values.start_revision()
        self._discard_tallies()

    def refresh_values(self) -> None:
        """Recompute every stale value."""
        for schema in self.composite_schemas:
            self.values.compute_value(schema.success)

    def _discard_tallies(self) -> None:
        for act in self._tallied_acts:
            act.tally = None
        self._tallied_acts.clear()

    def _iterate_acts(self) -> Iterator[Act]:
        yield from self.primitive_acts
        for schema in self.composite_schemas:
            yield schema.success
            if schema.failure is not None:
                yield schema.failure

    def _reinforce_schemas(self, pre_acts: list[Act], post: Act) -> list[Act]:
        """Increment the weight of each schema (pre, `post`), and return the chained acts."""
        chained_acts = []
        schemas_by_pre_act, threshold = post.schemas_by_pre_act, self.threshold
        if post.revision < self.values.revision:
            self.values.compute_value(post)
        candidate, value = self.find_candidate(post), post.value
        for pre in pre_acts:
            schema = schemas_by_pre_act.get(pre)
            if schema is None:
                schema = self.create_composite(pre, post)
            tally = pre.tally
            if tally is not None and candidate is not None:
                tally.totals[candidate] += value
                if tally.ranking is not None:
                    tally.ranking.changed_candidates[candidate] = None
            if schema.weight == threshold:
                self._mark_reliable(schema)
            schema.weight += 1
            if pre.is_reliable:
                chained_acts.append(schema.success)
        return chained_acts if post.is_reliable else []

    def _update_support_for_sign_change(self, failing_act: Act) -> None:
        """Add or remove the support that requires `failing_act.value` to be positive."""
        update_supporter = add_supporter if failing_act.value > 0 else remove_supporter
        for schema in list(failing_act.dependent_schemas):
            post = schema.post
            is_own_candidate = post.is_reliable and post.schema.length <= self.max_length
            if is_own_candidate or (tally := claim_update(schema.pre)) is None:
                del failing_act.dependent_schemas[schema]
            else:
                value = self.values.compute_value(post)
                update_supporter(tally, schema, value, post.schema.pre.schema)

    def _mark_reliable(self, schema: Schema) -> None:
        """Make the succeeding act reliable. Up to `max_length`, `schema` becomes its candidate."""
        act = schema.success
        if schema.length <= self.max_length:
            value = self.values.compute_value(act)
            old_candidate = self.find_candidate(act)
            for pre, supporter in act.schemas_by_pre_act.items():
                if (tally := claim_update(pre)) is not None:
                    if old_candidate is not None:
                        remove_supporter(tally, supporter, value, old_candidate)
                    add_supporter(tally, supporter, value, schema)
        act.is_reliable = True


def _create_reliable_act(schema: Schema, value: int) -> Act:
    """Return a primitive or failing act, whose value never becomes stale."""
    return Act(schema, value, True, sys.maxsize, {}, {})
