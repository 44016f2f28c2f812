"""Claims, the rules that decide their verdicts, and the studies that measure them.

A rule is data: the report prints the same bounds that decide the verdict, and the function that
runs the experiment has no access to them.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from enum import StrEnum
from typing import Self

import pandas as pd
from matplotlib.figure import Figure

from pyimos.papers.estimates import Estimate, Estimator
from pyimos.papers.units import PERCENT, PERCENTAGE_POINTS, Unit


class ClaimVerdict(StrEnum):
    HOLDS = "holds"
    PARTLY = "partly"
    FAILS = "does not hold"
    UNTESTED = "cannot be tested here"
    ERROR = "error"


@dataclass(frozen=True)
class Bound:
    """An open interval that must contain the entire confidence interval of an estimate."""

    low: float = -math.inf
    high: float = math.inf

    @classmethod
    def from_tolerance(cls, tolerance: float, center: float = 0) -> Self:
        return cls(center - tolerance, center + tolerance)

    def contains_interval(self, estimate: Estimate) -> bool:
        return bool(self.low < estimate.low and estimate.high < self.high)

    def excludes_interval(self, estimate: Estimate) -> bool:
        """Return whether the intervals are disjoint. A partial overlap is not excluded."""
        return bool(estimate.high <= self.low or self.high <= estimate.low)

    def format_range(self, unit: Unit) -> str:
        low, high = (f"{limit * unit.scale:g}".replace("-", "−") for limit in (self.low, self.high))
        if math.isinf(self.high):
            return f"over {low}{unit.suffix}"
        if math.isinf(self.low):
            return f"under {high}{unit.suffix}"
        return f"{low} to {high}{unit.suffix}"


MAJORITY = Bound(low=0.5)
POSITIVE = Bound(low=0)


@dataclass(frozen=True)
class Measure:
    """A statistic, and the bound that it must meet for each verdict.

    A measure without bounds only gives context. `inconclusive` is the range in which the data
    cannot decide the claim. `paper_value` is the value that the paper reports, for display only.
    `label` identifies the measure's row in measures.csv.
    """

    label: str
    estimator: Estimator
    unit: Unit = PERCENT
    _: KW_ONLY
    holds: Bound | None = None
    partly: Bound | None = None
    inconclusive: Bound | None = None
    paper_value: str = ""

    @property
    def bounds(self) -> dict[ClaimVerdict, Bound]:
        """The bounds that are set, in the order in which their verdicts are tested."""
        bounds = {
            ClaimVerdict.HOLDS: self.holds,
            ClaimVerdict.PARTLY: self.partly,
            ClaimVerdict.UNTESTED: self.inconclusive,
        }
        return {verdict: bound for verdict, bound in bounds.items() if bound}

    def compute_estimate(self, runs: pd.DataFrame) -> Estimate:
        """Apply the estimator to `runs`, and clip the interval to the limits of the unit."""
        estimate = self.estimator(runs)
        minimum, maximum = self.unit.limits
        return estimate._replace(low=max(estimate.low, minimum), high=min(estimate.high, maximum))


def make_effect_measure(
    label: str, estimator: Estimator, unit: Unit = PERCENTAGE_POINTS
) -> Measure:
    """Return a measure that must be positive for a claim to hold, even partly."""
    return Measure(label, estimator, unit, holds=POSITIVE, partly=POSITIVE)


@dataclass(frozen=True)
class Claim:
    """A paraphrased statement, with its `location` in the paper.

    A claim with an `untestable_reason` always has the verdict UNTESTED.
    """

    key: str
    location: str
    text: str
    measures: Sequence[Measure] = ()
    _: KW_ONLY
    method: str = ""
    untestable_reason: str = ""

    def __post_init__(self) -> None:
        if bool(self.untestable_reason) == any(measure.holds for measure in self.measures):
            raise ValueError(
                f"Claim {self.key!r} needs either a rule (a measure with a holds bound) or an "
                "untestable_reason, but not both."
            )

    def get_bounds(self, verdict: ClaimVerdict) -> dict[int, Bound]:
        """Return the bounds that `verdict` requires, by index in `measures`."""
        return {
            index: measure.bounds[verdict]
            for index, measure in enumerate(self.measures)
            if verdict in measure.bounds
        }

    def decide_verdict(self, estimates: Sequence[Estimate]) -> ClaimVerdict:
        """Return the verdict for `estimates`, which correspond to `measures`."""
        if self.untestable_reason:
            return ClaimVerdict.UNTESTED
        for verdict in (ClaimVerdict.HOLDS, ClaimVerdict.PARTLY, ClaimVerdict.UNTESTED):
            bounds = self.get_bounds(verdict).items()
            if bounds and all(bound.contains_interval(estimates[index]) for index, bound in bounds):
                return verdict
        # An interval that overlaps its bound, as with a small sample, does not refute the claim.
        is_refuted = any(
            bound.excludes_interval(estimates[index])
            for index, bound in self.get_bounds(ClaimVerdict.HOLDS).items()
        )
        return ClaimVerdict.FAILS if is_refuted else ClaimVerdict.UNTESTED

    def find_deciding_index(self, verdict: ClaimVerdict, estimates: Sequence[Estimate]) -> int:
        """Return the index in `measures` of the one that best explains `verdict`.

        That is one that misses its bound for HOLDS, or else one that does not meet it.
        """
        bounds = self.get_bounds(ClaimVerdict.HOLDS)
        missed = [i for i, bound in bounds.items() if bound.excludes_interval(estimates[i])]
        unmet = [i for i, bound in bounds.items() if not bound.contains_interval(estimates[i])]
        inconclusive = [
            index
            for index, bound in self.get_bounds(ClaimVerdict.UNTESTED).items()
            if verdict == ClaimVerdict.UNTESTED and bound.contains_interval(estimates[index])
        ]
        return next(iter([*inconclusive, *missed, *unmet, *bounds]), 0)


# Called after the runs are complete, so that an error in a figure loses no data.
FigureFactory = Callable[[], Figure | str]


@dataclass(frozen=True)
class StudyData:
    """The result of an experiment.

    `runs` has a column `condition`. `figure_factories` maps each caption to a function that
    returns a figure, or a trace as text.
    """

    runs: pd.DataFrame
    figure_factories: Mapping[str, FigureFactory] = field(default_factory=dict)


@dataclass(frozen=True)
class Study:
    """An experiment and the claims that it tests.

    `run` takes the flag `quick`. `simulated_device` names the device that a simulator replaces.
    Studies start in descending order of `estimated_seconds`.
    """

    key: str
    title: str
    method: str
    claims: Sequence[Claim]
    run: Callable[[bool], StudyData] | None = None
    _: KW_ONLY
    simulated_device: str = ""
    estimated_seconds: float = 0
