"""The results of one life, shared by the run summary and the report."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import pandas as pd

from pyimos.analysis.habits import Habit, find_habits
from pyimos.analysis.lives import EncodedLife
from pyimos.analysis.strategies import StrategySummary, classify_strategy, has_eyes
from pyimos.analysis.trace_optimum import infer_optimum

EARLY_STEPS = 100
ASSESSMENT_PROTOCOL = "assessment"


class LifeSummary(NamedTuple):
    life: EncodedLife
    early_segment: EncodedLife
    late_segment: EncodedLife
    habits: list[Habit]
    strategy: StrategySummary | None  # None for an agent without eyes
    optimum: float | None  # over `late_segment`; None outside a maze


def is_assessment(life: EncodedLife) -> bool:
    return life.settings.get("protocol") == ASSESSMENT_PROTOCOL


def summarize_life(trace: pd.DataFrame, life: EncodedLife) -> LifeSummary:
    if is_assessment(life):  # its later phases only test readaptation
        life = life.select_first_phase()
    late_segment = life.select_last_third()
    return LifeSummary(
        life=life,
        early_segment=life[: min(EARLY_STEPS, len(late_segment))],
        late_segment=late_segment,
        habits=find_habits(life),
        strategy=classify_strategy(trace, life) if has_eyes(life) else None,
        optimum=infer_optimum(trace, life, late_segment),
    )


def compute_optimum_fraction(summaries: Sequence[LifeSummary]) -> float | None:
    """Return the mean of late satisfaction / optimum, or None if it or an optimum is negative."""
    fractions = [
        float(summary.late_segment.proclivities.mean()) / summary.optimum
        for summary in summaries
        if summary.optimum is not None and summary.optimum > 0
    ]
    is_defined = len(fractions) == len(summaries) and fmean(fractions) >= 0
    return fmean(fractions) if is_defined else None
