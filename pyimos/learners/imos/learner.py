"""The IMOS decision cycle: select, enact, assess, learn, shift."""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import msgspec

from pyimos.core.errors import InputError, make_unknown_name_error, validate_integer
from pyimos.core.interactions import Interaction, InteractionKey
from pyimos.core.random_streams import choose_uniformly
from pyimos.learners.estimating import EstimatingLearner
from pyimos.learners.imos.enaction import build_enaction_plan
from pyimos.learners.imos.memory import SchemaMemory
from pyimos.learners.imos.prediction import predict_outcome
from pyimos.learners.imos.schemas import Act, PlanLeaf, Schema, format_act
from pyimos.learners.imos.selection import select_winner
from pyimos.learners.imos.serialization import (
    ActCodec,
    StoredImos,
    encode_schemas,
    restore_schemas,
)

if TYPE_CHECKING:
    import pandas as pd

MAX_SCHEMA_LENGTH = 1000
RECOMPUTED_SCHEMAS_PER_STEP = 8  # the amortized cost of applying estimates


class Imos(EstimatingLearner):
    """The intrinsically motivated schema mechanism.

    It learns hierarchical sequences of interactions, and enacts those that it predicts to be the
    most satisfying in the current context.

    Parameters
    ----------
    interactions : iterable of (str, str, float)
        The initial (action, outcome, proclivity) triples.
    threshold : int, default 5
        A sequence becomes reliable once it has been observed more than `threshold` times.
    max_length : int, default 4
        The length of the longest sequence that is enacted as one decision, at most 1,000.
    ties : {"random", "first"}, default "random"
        How to select among candidates with equal totals. "first" selects the earliest, as the
        original implementation does.
    keep_first_proclivity : bool, default False
        The rule of the 2011 extension, which ``imos:init`` selects: decisions ignore the
        proclivity that is given with a declared outcome.
    seed : int, default 0
        The seed for breaking ties.

    Attributes
    ----------
    cycle : int
        The number of the current decision cycle, starting at 1.
    schema_count : int
        The number of composite schemas.

    References
    ----------
    Georgeon and Sakellariou (2012), Designing environment-agnostic agents.
    """

    def __init__(
        self,
        interactions: Iterable[Interaction],
        *,
        threshold: int = 5,
        max_length: int = 4,
        ties: str = "random",
        keep_first_proclivity: bool = False,
        seed: int = 0,
    ) -> None:
        threshold = validate_integer("threshold", threshold, 0, 10**9)
        max_length = validate_integer("max_length", max_length, 1, MAX_SCHEMA_LENGTH)
        if ties not in ("random", "first"):
            raise make_unknown_name_error("value of ties", ties, ["random", "first"])
        super().__init__(
            interactions, seed=seed, threshold=threshold, max_length=max_length, ties=ties
        )
        if keep_first_proclivity:
            self.options["keep_first_proclivity"] = True
        self._keeps_first_proclivity = bool(keep_first_proclivity)
        self.cycle = 0
        self._has_random_ties = ties == "random"
        self._memory = SchemaMemory(threshold, max_length)
        self._active_acts: list[Act] = []
        self._context: list[Act] = []
        self._previous_context: list[Act] = []
        self._baseline = 0.0  # subtracted from every proclivity
        self._winner: Schema
        self._leaf: PlanLeaf
        for interaction in self.interactions:
            self._add_primitive_act(*interaction)

    def choose(self) -> str:
        """Start a decision cycle by selecting the schema with the highest total vote.

        Returns
        -------
        str
            The first action of that schema.
        """
        self.cycle += 1
        if self._estimates and self._draw_exploration():
            winner = choose_uniformly(self.random, list(self._memory.initial_totals))
        else:
            random = self.random if self._has_random_ties else None
            winner = select_winner(self._memory, self._active_acts, random)
        self._winner = winner
        if winner.plan is None:
            winner.plan = build_enaction_plan(winner)
        self._leaf = leaf = winner.plan.leaves[0]
        return leaf.action

    def step(self, outcome: str, proclivity: float | None = None) -> str:
        """Process the outcome of the pending action, and return the next action.

        Parameters
        ----------
        outcome : str
            The outcome of the pending action.
        proclivity : float, optional
            This step's proclivity. By default it is the declared one, so it is required if the
            interaction is undeclared.

        Returns
        -------
        str
            The next action of the current sequence, or the first action of a new decision.
        """
        action = self._get_pending_action()
        proclivity = self.interactions.resolve_proclivity(action, outcome, proclivity)
        leaf, memory = self._leaf, self._memory
        act = leaf.acts.get(outcome) or self._add_primitive_act(action, str(outcome), proclivity)
        if not self._keeps_first_proclivity:
            self._observe_proclivity((action, act.outcome), proclivity)

        # Enact.
        enacted = act
        for pre in leaf.pre_acts:
            schema = enacted.schemas_by_pre_act.get(pre) or memory.create_composite(pre, enacted)
            enacted = schema.success
        next_leaf = leaf.next_on_match if act is leaf.expected_act else leaf.next_on_mismatch
        if next_leaf is not None:
            self._leaf = next_leaf
            self.action = next_leaf.action
            return next_leaf.action

        # Assess and learn.
        context, schema = self._context, enacted.schema
        if schema is self._winner:
            chained_acts = memory.learn_act(enacted, context, self._previous_context)
            active_acts = [enacted]
        else:
            performed = memory.update_failing_act(
                self._winner, memory.values.compute_value(enacted)
            )
            chained_acts = memory.learn_act(performed, context, self._previous_context)
            memory.learn_act(enacted, context, self._previous_context)
            active_acts = [enacted, performed]

        # Shift. The enacted act never ends in a failing act, so `active_acts` has no duplicates.
        if schema.length > 1:
            active_acts.append(schema.post)
        self._active_acts = active_acts
        self._previous_context = context
        self._context = context = active_acts.copy()
        for act in chained_acts:
            # A longer act can never become active, and would only grow the context.
            if act.schema.length <= memory.max_length and act not in active_acts:
                context.append(act)

        self.action = action = self.choose()
        return action

    def declare(self, action: str, outcome: str, proclivity: float) -> None:
        old_count = len(self.interactions)
        proclivity = self.interactions.declare(action, outcome, proclivity)
        if len(self.interactions) > old_count:
            self._add_primitive_act(str(action), str(outcome), proclivity)

    @property
    def expected(self) -> str | None:
        """The predicted outcome of the pending action, or None.

        This is the outcome that the current composite schema requires or, for a single action,
        the outcome with the highest total weight after the active acts.
        """
        if self.action is None:
            return None
        leaf = self._leaf
        if leaf.expected_act is not None:
            return leaf.expected_act.outcome
        return predict_outcome(leaf.acts, self._active_acts)

    @property
    def intention(self) -> tuple[tuple[str, str | None], ...] | None:
        """The (action, expected outcome) pairs of the current decision, or None before `start`."""
        if self.action is None or self._winner.plan is None:
            return None
        return self._winner.plan.intention or ((self.action, self.expected),)

    @property
    def schema_count(self) -> int:
        return len(self._memory.composite_schemas)

    def strongest(self, count: int) -> list[tuple[str, str, int, float]]:
        """Return the composite schemas with the highest weights.

        Parameters
        ----------
        count : int
            The maximum number of schemas.

        Returns
        -------
        list of (str, str, int, float)
            The pre act, post act, weight and value of each schema.
        """
        self._memory.refresh_values()
        scale = 10**self._memory.decimal_places
        schemas = heapq.nlargest(
            count, self._memory.composite_schemas, key=lambda schema: schema.weight
        )
        return [
            (
                format_act(schema.pre),
                format_act(schema.post),
                schema.weight,
                schema.success.value / scale,
            )
            for schema in schemas
        ]

    def schemas(self) -> pd.DataFrame:
        """Return the composite schemas, sorted by descending weight.

        Returns
        -------
        pandas.DataFrame
            The index is the order of creation. The columns are `pre`, `post`, `length`, `weight`,
            `value`, `reliable`, `failing_value`, and `pre_schema` and `post_schema`, which are
            the indices of the parts that are composite.
        """
        from pyimos.learners.imos.table import build_schema_table

        self._memory.refresh_values()
        return build_schema_table(self._memory)

    def memory(self) -> Any:
        self._memory.refresh_values()
        encode_act = ActCodec(self._memory).encode_act
        plan = None if self.action is None or self._winner.length == 1 else self._winner.plan
        stored = StoredImos(
            decimal_places=self._memory.decimal_places,
            schemas=encode_schemas(self._memory),
            active_acts=[encode_act(act) for act in self._active_acts],
            context=[encode_act(act) for act in self._context],
            previous_context=[encode_act(act) for act in self._previous_context],
            cycle=self.cycle,
            winner_index=None if plan is None else self._winner.index,
            leaf_index=0 if plan is None else plan.leaves.index(self._leaf),
            baseline=self._baseline,
        )
        return msgspec.to_builtins(stored) | self._export_estimates()

    def recall(self, memory: Any) -> None:
        stored = msgspec.convert(memory, StoredImos)
        self._restore_estimates(memory)
        self._baseline = stored.baseline
        if self._estimates:
            self._set_primitive_values(self.interactions.proclivities | self._estimates)
        restore_schemas(self._memory, stored)
        decode_act = ActCodec(self._memory).decode_act
        self._active_acts = [decode_act(code) for code in stored.active_acts]
        self._context = [decode_act(code) for code in stored.context]
        self._previous_context = [decode_act(code) for code in stored.previous_context]
        self.cycle = stored.cycle
        if self.action is None:
            return
        if stored.winner_index is None:
            self._winner = self._memory.action_schemas[self.action]
        else:
            self._winner = decode_act(2 * stored.winner_index).schema
        self._winner.plan = plan = build_enaction_plan(self._winner)
        leaf_index = stored.leaf_index
        if leaf_index >= len(plan.leaves) or plan.leaves[leaf_index].action != self.action:
            raise InputError(
                f"stored field 'leaf' is {leaf_index}, which does not match the pending action"
            )
        self._leaf = plan.leaves[leaf_index]

    def __reduce__(self) -> tuple[Any, ...]:
        # The graph of schemas is too deep for the recursion in pickle and deepcopy.
        return self.from_state, (self.state(),)

    def _apply_values(self, values: dict[InteractionKey, float]) -> None:
        if self._estimates or self._baseline:
            all_values = self.interactions.proclivities | self._estimates
            # IMOS repeats any positive act, so it cannot rank estimates that share a sign.
            low, high = min(all_values.values()), max(all_values.values())
            baseline = (low + high) / 2 if self._estimates and not low < 0 < high else 0.0
            if baseline != self._baseline:
                self._baseline, values = baseline, all_values
        self._set_primitive_values(values)
        self._memory.invalidate_values()

    def _set_primitive_values(self, values: dict[InteractionKey, float]) -> None:
        for (action, outcome), value in values.items():
            encoded_value = self._memory.encode_proclivity(self._subtract_baseline(value))
            self._memory.action_schemas[action].acts[outcome].value = encoded_value

    def _subtract_baseline(self, value: float) -> float:
        # Ignore a rounding residue, which would raise the fixed-point precision.
        return 0.0 if math.isclose(value, self._baseline) else value - self._baseline

    def _count_update_interval_steps(self) -> int:
        return (self.schema_count + len(self.interactions)) // RECOMPUTED_SCHEMAS_PER_STEP

    def _add_primitive_act(self, action: str, outcome: str, proclivity: float) -> Act:
        return self._memory.add_primitive_act(action, outcome, self._subtract_baseline(proclivity))
