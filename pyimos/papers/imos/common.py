"""Tables of lives, rules and figures that the studies of the 2012 paper share."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from pyimos.analysis.criteria.table import criteria
from pyimos.experiments.life import run
from pyimos.experiments.protocols import CONTROL_STEPS, run_lives, run_readaptation
from pyimos.papers import units
from pyimos.papers.claims import MAJORITY, POSITIVE, Bound, Claim, Measure
from pyimos.papers.estimates import DifferenceOfProportions, SampleMean, SampleProportion
from pyimos.plotting.style import BLUE, GREEN, GRID_COLOR, ORANGE, SKY_BLUE
from pyimos.plotting.trace_plots import plot_trail
from pyimos.traces.settings import life_settings
from pyimos.vision.plots import create_panels

LIFE_STEPS = 3000
LATE_STEPS = 1000
LIFE_DESCRIPTION = (
    f"A life has {LIFE_STEPS:,} steps, and “late” means its last {LATE_STEPS:,}. IMOS has its "
    "default settings and breaks ties at random."
)
SATISFACTION_GAIN_MEASURE = Measure(
    "Gain in satisfaction, mean of IMOS lives", SampleMean("a1_gain", "imos"), units.TWO_DECIMALS
)


def get_life_count(quick: bool, full_count: int = 200) -> int:
    return 2 if quick else full_count


def assess_lives(
    world: str, learner: str, life_count: int, *, readaptation: bool = False, **options: Any
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Run lives, and return their trace and a table with a row per life.

    The table has two columns per criterion, such as a1 and a1_unknown. With `readaptation`, each
    life continues in another world and then returns, as criterion b.3 requires.
    """
    protocol = run_readaptation if readaptation else run_lives
    trace = protocol(world, learner, LIFE_STEPS, life_count, **options)
    control = run(world, "random", min(CONTROL_STEPS, life_count * LATE_STEPS), -1, **options)
    verdicts = criteria(trace, control=control, per_life=True)
    is_met = verdicts["met"].unstack().rename(columns=_get_criterion_column)
    rows = is_met.fillna(False).astype(bool).join(is_met.isna().add_suffix("_unknown"))
    individuation = verdicts.xs("b.5", level="criterion")
    rows = rows.assign(
        seed=[life_settings(trace, life)["seed"] for life in rows.index],
        a1_gain=verdicts.xs("a.1", level="criterion")["value"],
        b5_value=individuation["value"],
        b5_low=individuation["low"],
    )
    return trace[trace["step"] <= LIFE_STEPS], rows.sort_values("seed")


def concatenate_conditions(runs_by_condition: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Concatenate the tables, with their keys in the column `condition`."""
    return pd.concat(runs_by_condition, names=["condition"]).reset_index(0).reset_index(drop=True)


def make_majority_measures(label: str, expression: str, condition: str = "imos") -> list[Measure]:
    """Return the default rule for a claim that `expression` is true of a life.

    The claim holds partly if that is more frequent than in the random control, and holds if it
    is also true of most lives.
    """
    return [
        Measure(label, SampleProportion(expression, condition), holds=MAJORITY),
        make_random_control_measure(expression, condition, holds=POSITIVE, partly=POSITIVE),
    ]


def make_random_control_measure(
    expression: str,
    condition: str = "imos",
    *,
    holds: Bound | None = None,
    partly: Bound | None = None,
) -> Measure:
    """Return the difference in the proportion of `expression` from the random control."""
    return Measure(
        "Their lead over random lives",
        DifferenceOfProportions(expression, condition, "random"),
        units.PERCENTAGE_POINTS,
        holds=holds,
        partly=partly,
    )


def make_criterion_claim(
    key: str,
    location: str,
    text: str,
    criterion: str,
    method: str,
    extra_measures: Sequence[Measure] = (),
) -> Claim:
    """Return the claim that IMOS lives meet `criterion`, such as "a.1"."""
    column = _get_criterion_column(criterion)
    measures = [
        *make_majority_measures(f"IMOS lives that meet {criterion}", column),
        Measure(
            "IMOS lives whose trace cannot tell",
            SampleProportion(f"{column}_unknown", "imos"),
            inconclusive=MAJORITY,
        ),
        Measure("Lives of the reactive learner that meet it", SampleProportion(column, "reactive")),
        *extra_measures,
    ]
    return Claim(key, location, text, measures, method=method)


def create_stacked_bar_figure(proportions: pd.DataFrame) -> Figure:
    """Draw a stacked bar for each row of `proportions`. Each row sums to 1."""
    figure, (axes,) = create_panels(1, height=3)
    offsets = proportions.cumsum(axis=1) - proportions
    for name, color in zip(proportions, (BLUE, GREEN, SKY_BLUE, ORANGE, GRID_COLOR), strict=False):
        axes.barh(proportions.index, proportions[name], left=offsets[name], color=color, label=name)
    axes.invert_yaxis()
    axes.set_xlim(0, 1)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside right upper")
    return figure


def create_trails_figure(traces_by_title: Mapping[str, pd.DataFrame], step_count: int) -> Figure:
    """Draw the last `step_count` steps of each trace in a separate panel."""
    panel_count = len(traces_by_title)
    figure, panels = create_panels(panel_count, height=min(3.4, 10.4 / panel_count))
    for axes, (title, trace) in zip(panels, traces_by_title.items(), strict=True):
        plot_trail(trace.tail(step_count), ax=axes).set_title(title)
    return figure


def _get_criterion_column(criterion: str) -> str:
    return criterion.replace(".", "")
