"""Section 5 of the 2012 paper: variations of the NetLogo model."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from pyimos.analysis.strategies import CONTINUOUS_FORAGING_THRESHOLD, strategies
from pyimos.experiments.protocols import run_lives
from pyimos.papers import units
from pyimos.papers.claims import Bound, Claim, Measure, Study, StudyData
from pyimos.papers.estimates import SIGNIFICANCE_LEVEL, ChiSquarePValue, SampleProportion
from pyimos.papers.imos.common import (
    LATE_STEPS,
    LIFE_DESCRIPTION,
    LIFE_STEPS,
    concatenate_conditions,
    create_stacked_bar_figure,
    get_life_count,
    make_majority_measures,
)
from pyimos.papers.imos.open_space import STRATEGIES, create_strategy_trails_figure

SHORT_LIFE_STEPS = 1500
BASELINE_CONDITION = "the paper's settings"
REPLICATE_CONDITION = "the same, with other seeds"
PROCLIVITY_CONDITIONS: dict[str, dict[str, float]] = {
    "losing sight is free": {"disappear": 0},
    "nearing is worth 3": {"closer": 3},
    "a turn costs 3": {"vt": -3, "^t": -3},
}
# The (row, column) of the agent, which faces up, and of the first target.
START_CONDITIONS = {
    "target straight ahead": ((6, 3), (1, 3)),
    "target behind": ((2, 5), (6, 3)),
    "target on the diagonal": ((6, 2), (1, 7)),
}


def run_conditions_study(quick: bool) -> StudyData:
    conditions: dict[str, Mapping[str, Any]] = {
        BASELINE_CONDITION: {},
        REPLICATE_CONDITION: {},
        **{name: {"proclivities": values} for name, values in PROCLIVITY_CONDITIONS.items()},
        **{name: {"map": _build_room_map(*cells)} for name, cells in START_CONDITIONS.items()},
    }
    life_count = get_life_count(quick, 100)
    runs_by_condition = {}
    # The chi-square test needs independent lives, so no two conditions share a seed.
    for index, (condition, options) in enumerate(conditions.items()):
        seeds = range(index * life_count, (index + 1) * life_count)
        runs_by_condition[condition] = _classify_lives(
            "open-space", seeds, SHORT_LIFE_STEPS, **options
        )
    runs = concatenate_conditions(runs_by_condition)
    caption = "The proportion of lives with each strategy. The paper has no such figure."
    return StudyData(runs, {caption: lambda: _create_strategy_proportions_figure(runs)})


def run_continuous_study(quick: bool) -> StudyData:
    life_count = get_life_count(quick, 100)
    runs_by_condition = {
        learner: _classify_lives("continuous", range(life_count), learner=learner)
        for learner in ("imos", "random")
    }
    for turn_degrees in (15, 45):
        runs_by_condition[f"turn {turn_degrees}"] = _classify_lives(
            "continuous", range(life_count // 2), turn=turn_degrees
        )
    first_seeds = runs_by_condition["imos"].groupby("strategy")["seed"].min()
    example_seeds = {name: int(seed) for name, seed in first_seeds.items() if name in STRATEGIES}
    caption = "Our Fig. 6: the last steps of the first life with each strategy."
    return StudyData(
        concatenate_conditions(runs_by_condition),
        {caption: lambda: create_strategy_trails_figure("continuous", example_seeds, 120)},
    )


def _classify_lives(
    world: str, seeds: Iterable[int], step_count: int = LIFE_STEPS, **options: Any
) -> pd.DataFrame:
    """Run a life for each of `seeds`, and return a row per life with its strategy."""
    seeds = list(seeds)
    return strategies(run_lives(world, steps=step_count, seeds=seeds, **options)).assign(seed=seeds)


def _build_room_map(agent_cell: tuple[int, int], target_cell: tuple[int, int]) -> list[str]:
    symbols = {agent_cell: "^", target_cell: "+"}
    interior = [
        "".join(symbols.get((row, column), ".") for column in range(1, 9)) for row in range(1, 7)
    ]
    return ["#" * 10, *(f"#{row}#" for row in interior), "#" * 10]


def _create_strategy_proportions_figure(runs: pd.DataFrame) -> Figure:
    proportions = pd.crosstab(runs["condition"], runs["strategy"], normalize="index")
    proportions = proportions.reindex(runs["condition"].unique(), columns=[*STRATEGIES, "none"])
    return create_stacked_bar_figure(proportions.fillna(0))


def _make_dependence_measures(varied_conditions: Iterable[str]) -> list[Measure]:
    """Return the rule that strategies differ between conditions, but not between replicates."""
    conditions = [BASELINE_CONDITION, *varied_conditions]
    return [
        Measure(
            "p-value of the differences between the conditions",
            ChiSquarePValue("strategy", conditions),
            units.P_VALUE,
            holds=Bound(high=SIGNIFICANCE_LEVEL),
        ),
        Measure(
            "The same for two sets of seeds with equal settings",
            ChiSquarePValue("strategy", [BASELINE_CONDITION, REPLICATE_CONDITION]),
            units.P_VALUE,
            holds=Bound(low=SIGNIFICANCE_LEVEL),
        ),
        *(
            Measure(f"Diagonal lives: {name}", SampleProportion("strategy == 'diagonal'", name))
            for name in conditions
        ),
    ]


STUDIES = [
    Study(
        "conditions",
        "What decides the strategy",
        "Open space, with one proclivity or the start positions changed. Lives have "
        f"{SHORT_LIFE_STEPS:,} steps, and a chi-square test compares the counts of their "
        "strategies.",
        [
            Claim(
                "proclivities-matter",
                "Section 5",
                "The proclivities affect how the agent comes to behave.",
                _make_dependence_measures(PROCLIVITY_CONDITIONS),
            ),
            Claim(
                "start-matters",
                "Section 5",
                "Where the agent and the target start affects which strategy is learned.",
                _make_dependence_measures(START_CONDITIONS),
            ),
        ],
        run_conditions_study,
        estimated_seconds=35,
    ),
    Study(
        "continuous",
        "The continuous world",
        "The same learner and proclivities, with a real-valued position, turns of 30° and narrower "
        f"eyes. The paper gives none of these settings, so they are ours. {LIFE_DESCRIPTION}",
        [
            Claim(
                "continuous-reaches",
                "Section 5, Fig. 6",
                "The unchanged algorithm also learns to reach targets in a continuous world.",
                [
                    *make_majority_measures("IMOS lives that forage", "forages"),
                    Measure("With turns of 15°", SampleProportion("forages", "turn 15")),
                    Measure("With turns of 45°", SampleProportion("forages", "turn 45")),
                ],
                method=f"A life forages here if it reaches {CONTINUOUS_FORAGING_THRESHOLD} targets "
                f"in its last {LATE_STEPS:,} steps.",
            ),
            Claim(
                "continuous-similar",
                "Section 5, Fig. 6",
                "Its strategy there is similar to those on the grid.",
                make_majority_measures(
                    "IMOS lives that are tangential or diagonal",
                    "strategy in ('tangential', 'diagonal')",
                ),
                method="Approaches are classified by the same events as on the grid.",
            ),
        ],
        run_continuous_study,
        estimated_seconds=20,
    ),
    Study(
        "imos-beyond",
        "Beyond these experiments",
        "Other statements of the 2012 paper.",
        [
            Claim(
                "hunger-and-thirst",
                "Section 4.2, last paragraph",
                "The agent cannot seek food when hungry and water when thirsty.",
                untestable_reason="The paper describes no such world, and its agent has one kind "
                "of target and no inner state. There is nothing to run.",
            ),
            Claim(
                "netlogo-platform",
                "Sections 5 and 6",
                "As a NetLogo extension, the learner makes new worlds easy to build and study.",
                untestable_reason="Ease is a judgement. This page needs no Java: its lives run in "
                "the Python twins of pyimos's NetLogo models.",
            ),
        ],
    ),
]
