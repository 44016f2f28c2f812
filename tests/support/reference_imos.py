"""A direct implementation of IMOS as the manual specifies it, for use as a test oracle.

It has no index, no running totals, no precomputed plans and no bound on the context.
"""


class ReferenceSchema:
    def __init__(self, action=None, pre=None, post=None):
        self.action, self.pre, self.post = action, pre, post
        self.length = pre.schema.length + post.schema.length if pre else 1
        self.weight, self.success, self.failure = 0, None, None


class ReferenceAct:
    def __init__(self, schema, value):
        self.schema, self.value = schema, value


class ReferenceImos:
    """Supports only integer proclivities. It breaks ties with `random`, if that is given."""

    def __init__(self, interactions, threshold, max_length, random=None):
        self.random = random
        self.threshold, self.max_length = threshold, max_length
        self.action_schemas, self.primitive_acts, self.composite_schemas = {}, {}, {}
        for interaction in interactions:
            self.ensure_primitive_act(*interaction)
        self.coroutine = self.run_decision_cycles()

    def start(self):
        return next(self.coroutine)

    def step(self, outcome, proclivity):
        return self.coroutine.send((outcome, proclivity))

    def revalue(self, action, outcome, proclivity):
        if self.primitive_acts[action, outcome].value != 10 * proclivity:
            self.primitive_acts[action, outcome].value = 10 * proclivity
            for schema in self.composite_schemas.values():
                schema.success.value = schema.pre.value + schema.post.value

    def ensure_primitive_act(self, action, outcome, proclivity):
        schema = self.action_schemas.setdefault(action, ReferenceSchema(action))
        new_act = ReferenceAct(schema, 10 * proclivity)
        return self.primitive_acts.setdefault((action, outcome), new_act)

    def ensure_composite(self, pre, post):
        if (pre, post) not in self.composite_schemas:
            schema = self.composite_schemas[pre, post] = ReferenceSchema(pre=pre, post=post)
            schema.success = ReferenceAct(schema, pre.value + post.value)
        return self.composite_schemas[pre, post]

    def is_reliable(self, act):
        return act is not act.schema.success or act.schema.weight > self.threshold

    def select_winner(self, active_acts):
        totals = dict.fromkeys(self.action_schemas.values(), 0)
        for schema in self.composite_schemas.values():
            if schema.pre in active_acts:
                post_schema = schema.post.schema
                if self.is_reliable(schema.post) and post_schema.length <= self.max_length:
                    candidate = post_schema
                elif post_schema.pre and post_schema.post.value > 0:
                    candidate = post_schema.pre.schema
                else:
                    continue
                totals[candidate] = totals.get(candidate, 0) + schema.weight * schema.post.value
        max_total = max(totals.values())
        best_candidates = [candidate for candidate in totals if totals[candidate] == max_total]
        if self.random is None or len(best_candidates) == 1:
            return best_candidates[0]
        return best_candidates[int(self.random.random() * len(best_candidates))]

    def enact_schema(self, schema, pre_acts):
        """Yield actions, and return the resulting act, or None for a failure that has no act."""
        if schema.action is not None:
            act = self.enacted = self.ensure_primitive_act(schema.action, *(yield schema.action))
            for pre in pre_acts:
                self.enacted = self.ensure_composite(pre, self.enacted).success
            return act
        pre_result = yield from self.enact_schema(schema.pre.schema, pre_acts)
        if pre_result is not schema.pre:
            return schema.failure
        post_result = yield from self.enact_schema(schema.post.schema, [schema.pre, *pre_acts])
        if post_result is not schema.post:
            return schema.failure
        return schema.success

    def learn_act(self, act, context, previous_context):
        chained_acts = []
        for pre in context:
            schema = self.ensure_composite(pre, act)
            schema.weight += 1
            if self.is_reliable(pre) and self.is_reliable(act):
                chained_acts.append(schema.success)
        if chained_acts and chained_acts[0].schema.weight > 1:
            for pre in previous_context:
                self.ensure_composite(pre, chained_acts[0]).weight += 1
        return chained_acts

    def run_decision_cycles(self):
        active_acts, context, previous_context = [], [], []
        while True:
            winner = self.select_winner(active_acts)
            yield from self.enact_schema(winner, [])
            performed = enacted = self.enacted
            if enacted.schema is not winner:
                if winner.failure is None:
                    winner.failure = ReferenceAct(winner, enacted.value)
                winner.failure.value = int((winner.failure.value + enacted.value) / 2)
                performed = winner.failure
            chained_acts = self.learn_act(performed, context, previous_context)
            if enacted is not performed:
                self.learn_act(enacted, context, previous_context)
            post_acts = [enacted.schema.post] if enacted.schema.pre else []
            active_acts = list(dict.fromkeys([enacted, performed, *post_acts]))
            previous_context, context = context, list(dict.fromkeys(active_acts + chained_acts))
