"""Section 4.2 of the 2012 paper: the agent with eyes, of Figs. 4 and 5."""

from functools import partial

import pandas as pd
from matplotlib.figure import Figure
from scipy import stats

from pyimos.analysis.criteria.individuation import MIN_DISAGREEMENT, MIN_LIVES
from pyimos.analysis.criteria.statistics import Z_CRITICAL
from pyimos.analysis.notation import step_notation
from pyimos.analysis.strategies import FORAGING_THRESHOLD, strategies
from pyimos.experiments.life import run
from pyimos.papers import units
from pyimos.papers.claims import (
    MAJORITY,
    POSITIVE,
    Bound,
    Claim,
    Measure,
    Study,
    StudyData,
    make_effect_measure,
)
from pyimos.papers.estimates import (
    CONFIDENCE_LEVEL,
    DifferenceOfMeans,
    Estimate,
    SampleMean,
    SampleProportion,
    select_sample,
)
from pyimos.papers.imos.common import (
    LATE_STEPS,
    LIFE_DESCRIPTION,
    LIFE_STEPS,
    SATISFACTION_GAIN_MEASURE,
    assess_lives,
    concatenate_conditions,
    create_trails_figure,
    get_life_count,
    make_criterion_claim,
    make_majority_measures,
    make_random_control_measure,
)

STRATEGIES = ("tangential", "diagonal", "glancing", "orbit")
PAPER_SETTLING_STEP = 88  # the step at which the agent of Fig. 4 reaches its second target


def run_open_space_study(quick: bool) -> StudyData:
    life_counts = {
        "imos": max(get_life_count(quick), MIN_LIVES),
        "random": get_life_count(quick),
        "reactive": get_life_count(quick, 50),
    }
    runs_by_condition = {}
    for learner, life_count in life_counts.items():
        trace, rows = assess_lives("open-space", learner, life_count)
        early_rows = strategies(trace[trace["step"] <= LIFE_STEPS // 2])
        rows = rows.join(strategies(trace))
        early_strategies = early_rows["strategy"][early_rows["forages"]]
        # As a control, each life that foraged early is paired with the next such life.
        next_life_strategies = rows["strategy"][early_strategies.index].shift(-1).dropna()
        runs_by_condition[learner] = rows.assign(
            quick_start=rows["forages"] & (rows["settled"] <= PAPER_SETTLING_STEP).fillna(False),
            early_strategy=early_strategies,
            kept=_compare_strategies(early_strategies, rows["strategy"]),
            shared=_compare_strategies(early_strategies, next_life_strategies),
        )
    first_seeds = runs_by_condition["imos"].groupby("strategy")["seed"].min()
    example_seeds = {name: int(first_seeds[name]) for name in STRATEGIES if name in first_seeds}
    trace_seed = example_seeds.get("tangential", 0)
    figure_caption = (
        "Our Figs. 4 and 5: the last steps of the first life with each strategy. The trail darkens "
        "with time, and targets are orange. The paper reports only the tangential and the diagonal "
        "strategy."
    )
    trace_caption = (
        f"The first {PAPER_SETTLING_STEP + 1} steps of the life with seed {trace_seed}, in the "
        "notation of Fig. 4. Left and right of the bar are the eyes: * appear, + closer, "
        "x reached, o disappear. Square brackets mark a wall."
    )
    return StudyData(
        concatenate_conditions(runs_by_condition),
        {
            figure_caption: lambda: create_strategy_trails_figure("open-space", example_seeds, 45),
            trace_caption: lambda: step_notation(
                run("open-space", steps=PAPER_SETTLING_STEP + 1, seed=trace_seed)
            ),
        },
    )


def create_strategy_trails_figure(
    world: str, seeds_by_strategy: dict[str, int], step_count: int
) -> Figure:
    """Draw the last `step_count` steps of the life with each seed, or with seed 0 if none."""
    traces_by_title = {
        f"{strategy.capitalize()}, seed {seed}": run(world, seed=seed)
        for strategy, seed in seeds_by_strategy.items()
    }
    return create_trails_figure(traces_by_title or {"Seed 0": run(world)}, step_count)


def _compare_strategies(early: "pd.Series[str]", late: "pd.Series[str]") -> "pd.Series[float]":
    """Return 1 for equal and 0 for different strategies, for the lives in both series."""
    early, late = early.align(late, join="inner")
    return (early == late).astype(float)


def _estimate_individuation(condition: str, runs: pd.DataFrame) -> Estimate:
    """Return the value of b.5, which all lives share, with a margin rescaled from Z_CRITICAL."""
    sample = select_sample(runs, "b5_value", condition)
    value = sample.mean()
    z_score = float(stats.norm.ppf((1 + CONFIDENCE_LEVEL) / 2))
    margin = (value - select_sample(runs, "b5_low", condition).mean()) * z_score / Z_CRITICAL
    return Estimate(value, value - margin, value + margin, len(sample))


def _make_strategy_measures(strategy: str) -> list[Measure]:
    """Return a rule without a majority bound: the paper claims a strategy of some lives only."""
    expression = f"strategy == '{strategy}'"
    return [
        Measure("IMOS lives with this strategy", SampleProportion(expression, "imos")),
        make_random_control_measure(expression, holds=POSITIVE),
        Measure("Lives of the reactive learner with it", SampleProportion(expression, "reactive")),
    ]


CLAIMS = [
    Claim(
        "reaches-targets",
        "Section 4.2, Fig. 4",
        "With eyes that report only change, the agent learns to reach targets.",
        [
            *make_majority_measures("IMOS lives that forage", "forages"),
            Measure(
                "IMOS lives that circle a target for ever",
                SampleProportion("strategy == 'orbit'", "imos"),
            ),
            Measure("Late targets reached by IMOS", SampleMean("targets", "imos"), units.INTEGER),
            Measure(
                "How many more the reactive learner reaches",
                DifferenceOfMeans("targets", "reactive", "imos"),
                units.INTEGER,
            ),
        ],
        method=f"A life forages if it reaches {FORAGING_THRESHOLD} targets in its last "
        f"{LATE_STEPS:,} steps. The proclivities also reward circling a target, which the paper "
        "does not mention.",
    ),
    Claim(
        "learns-quickly",
        "Fig. 4",
        f"The strategy is in place by step {PAPER_SETTLING_STEP}.",
        make_majority_measures(
            "IMOS lives whose foraging strategy is usual by then", "quick_start"
        ),
        method="A strategy is “usual” from the step after which the rate of its approaches stays "
        "above half the late rate.",
    ),
    Claim(
        "tangential",
        "Section 4.2, Fig. 4",
        "Some agents go straight until the target drops out of view, turn back, and line up on it.",
        _make_strategy_measures("tangential"),
        method="A life that forages is classified by its most frequent late approach. In a "
        "tangential approach, a move that brings the target closer in one eye is immediately "
        "followed by a move that makes it disappear.",
    ),
    Claim(
        "diagonal",
        "Section 4.2, Fig. 5",
        "Others approach in stair steps.",
        _make_strategy_measures("diagonal"),
        method="In a diagonal approach, moves bring the target closer in each eye alternately.",
    ),
    Claim(
        "strategy-persists",
        "Section 4.2, Fig. 4",
        "An agent keeps its strategy when new targets appear.",
        [
            Measure(
                "Foragers that keep it",
                SampleProportion("kept", "imos"),
                holds=Bound(low=0.8),
                partly=MAJORITY,
            ),
            Measure(
                "Foragers whose strategy is another life's later one",
                SampleProportion("shared", "imos"),
            ),
            make_effect_measure("The difference", SampleMean("kept - shared", "imos")),
        ],
        method=f"The strategy in the {LATE_STEPS:,} steps up to mid-life is compared with the late "
        "strategy. Each target that is reached reappears at a random position.",
    ),
    make_criterion_claim(
        "open-space-temperance",
        "Section 4.2, criterion a.2",
        "Turning back for a target shows temperance.",
        "a.2",
        "The criterion is the same as in the corridor, and any temperate habit counts.",
    ),
    make_criterion_claim(
        "open-space-perception",
        "Section 4.2, criterion b.4",
        "Moving until the target disappears is active vision.",
        "b.4",
        "The criterion needs an action that is taken only for information. Here every action can "
        "also be rewarded, and a trace cannot separate the two reasons.",
    ),
    Claim(
        "individuation",
        "Section 4.2, criterion b.5",
        "Different runs of the same agent grow different habits.",
        [
            Measure(
                "Extra disagreement between IMOS lives",
                partial(_estimate_individuation, "imos"),
                units.PERCENTAGE_POINTS,
                holds=Bound(low=MIN_DISAGREEMENT),
            ),
            Measure(
                "That of random actions",
                partial(_estimate_individuation, "random"),
                units.PERCENTAGE_POINTS,
            ),
            Measure(
                "That of the reactive learner",
                partial(_estimate_individuation, "reactive"),
                units.PERCENTAGE_POINTS,
            ),
        ],
        method="The measure is how much more often two lives choose different actions after the "
        "same two interactions than one life does at different times.",
    ),
    make_criterion_claim(
        "open-space-hedonism",
        "Section 6, with criterion a.1 of Section 3.1",
        "The agents meet the developmental principles, so satisfaction grows here too.",
        "a.1",
        "The criterion requires a significant increase over the initial steps of a single life. "
        "Here initial satisfaction has high variance and is often high already, so the criterion "
        "misses many lives whose satisfaction does increase.",
        [
            Measure(
                "IMOS lives whose satisfaction rises at all",
                SampleProportion("a1_gain > 0", "imos"),
            ),
            SATISFACTION_GAIN_MEASURE,
        ],
    ),
]

STUDIES = [
    Study(
        "open-space",
        "Open space",
        f"The room, eyes and proclivities of Fig. 4. {LIFE_DESCRIPTION} The controls and the "
        "default rule are those of the corridor.",
        CLAIMS,
        run_open_space_study,
        estimated_seconds=30,
    )
]
