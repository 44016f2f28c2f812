"""The result of testing one criterion."""

from math import nan
from typing import NamedTuple

SIGNIFICANCE_LEVEL = 0.01
CRITERION_NAMES = {
    "a.1": "Objective hedonism",
    "a.2": "Hedonistic temperance",
    "b.1": "Situational categorization",
    "b.2": "Situational disambiguation",
    "b.3": "Graceful readaptation",
    "b.4": "Active perception",
    "b.5": "Individuation",
}
MAX_EVIDENCE_STEPS = 100


class CriterionVerdict(NamedTuple):
    is_met: bool | None  # None if the trace is inconclusive
    finding: str
    value: float = nan
    margin: float = nan  # from `value` to each bound, one-sided at SIGNIFICANCE_LEVEL
    p_value: float = nan
    evidence_steps: tuple[int, ...] = ()


def quote_label(label: str) -> str:
    return f"“{label}”"
