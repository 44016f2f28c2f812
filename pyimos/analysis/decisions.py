"""Grouping steps into the decision cycles that produced them."""

from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from pyimos.analysis.lives import EncodedLife, get_optional_column
from pyimos.core.interactions import InteractionKey
from pyimos.traces.notation import Intention, parse_intention

MAX_COMPOSITE_STEPS = 1000  # an upper bound on the length of a composite


class DecisionCycle(NamedTuple):
    cycle_number: int
    first_step: int
    last_step: int
    enacted: list[InteractionKey]
    intention: Intention  # empty if the learner reports none

    @property
    def has_failed(self) -> bool:
        """Whether an outcome differed from the intended one."""
        # The lengths may differ, since a life may end within a decision.
        pairs = zip(self.intention, self.enacted, strict=False)
        return any(intended[1] is not None and intended != enacted for intended, enacted in pairs)


def extract_decisions(
    trace: pd.DataFrame, life: EncodedLife, segment: EncodedLife
) -> list[DecisionCycle]:
    """Return the complete decision cycles of `life` that overlap `segment`.

    If the learner reports no cycles, each step is one decision.
    """
    first_step, last_step = int(segment.steps[0]), int(segment.steps[-1])
    padded = life.select_steps(first_step - MAX_COMPOSITE_STEPS, last_step + MAX_COMPOSITE_STEPS)
    cycles = get_optional_column(trace, "cycle", padded.row_indices)
    boundaries = np.flatnonzero(np.r_[True, cycles[1:] != cycles[:-1], True]).tolist()
    cycle_numbers = np.where(np.isnan(cycles), padded.steps, cycles).astype(np.int64).tolist()
    steps = padded.steps.tolist()
    enacted = [life.encoder.interactions[code] for code in padded.interactions.tolist()]
    intention_texts, expected_outcomes = (
        trace[name].iloc[padded.row_indices].tolist() if name in trace else [None] * len(padded)
        for name in ("intention", "expected")
    )
    parse_cached = cache(parse_intention)
    decisions = []
    for start, stop in pairwise(boundaries):
        if steps[stop - 1] < first_step or steps[start] > last_step:
            continue
        intention = parse_cached(intention_texts[start])
        if not intention and isinstance(expected_outcomes[start], str):
            intention = [(enacted[start][0], expected_outcomes[start])]
        decisions.append(
            DecisionCycle(
                cycle_numbers[start], steps[start], steps[stop - 1], enacted[start:stop], intention
            )
        )
    return decisions
