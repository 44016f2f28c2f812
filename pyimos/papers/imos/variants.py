"""Secondary claims of the 2012 paper: other proclivities, an open floor and long episodes."""

from typing import Any

import pandas as pd

from pyimos.experiments.life import run
from pyimos.papers import units
from pyimos.papers.claims import (
    MAJORITY,
    POSITIVE,
    Claim,
    Measure,
    Study,
    StudyData,
    make_effect_measure,
)
from pyimos.papers.estimates import (
    DifferenceOfMeans,
    DifferenceOfProportions,
    SampleMean,
    SampleProportion,
)
from pyimos.papers.imos.common import (
    LATE_STEPS,
    LIFE_DESCRIPTION,
    LIFE_STEPS,
    concatenate_conditions,
    create_stacked_bar_figure,
    get_life_count,
    make_majority_measures,
)
from pyimos.worlds.map_files import read_map
from pyimos.worlds.mazes import TOUCH_DIRECTIONS
from pyimos.worlds.sequences import SequenceWorld

MIN_SPIN_FRACTION = 0.9  # of the late steps that are turns
MIN_REWARD_FRACTION = 0.9  # of the optimal policy's reward rate
RUN_LENGTHS = (2, 3, 4, 6, 8)
MAX_SCHEMA_LENGTH = 2 * max(RUN_LENGTHS)
SPINS_EXPRESSION = f"turns >= {MIN_SPIN_FRACTION}"
LEARNS_RUN_EXPRESSION = f"of_best >= {MIN_REWARD_FRACTION}"


def run_variants_study(quick: bool) -> StudyData:
    empty_room_map = [row.replace("+", ".") for row in read_map("open-space").rows]
    conditions: dict[str, dict[str, Any]] = {
        "corridor": {},
        "random": {"learner": "random"},
        "turns −1": _make_turn_options(-1),
        "turns +1": _make_turn_options(1),
        "turns +5": _make_turn_options(5),
        "turns +10": _make_turn_options(10),
        "open floor": {"map": empty_room_map},
    }
    seeds = range(get_life_count(quick, 100))
    runs = concatenate_conditions(
        {
            condition: pd.DataFrame(_measure_late_steps(seed, options) for seed in seeds)
            for condition, options in conditions.items()
        }
    )
    step_types = ["moves", "turns", "touches", "bumps"]
    proportions = runs.groupby("condition", sort=False)[step_types].mean()
    caption = "The mean proportion of late steps of each type. The paper has no such figure."
    return StudyData(runs, {caption: lambda: create_stacked_bar_figure(proportions)})


def _make_turn_options(proclivity: float) -> dict[str, Any]:
    return {"proclivities": dict.fromkeys(("vt", "vf", "^t", "^f"), proclivity)}


def _measure_late_steps(seed: int, options: dict[str, Any]) -> dict[str, float]:
    late_trace = run("corridor", steps=LIFE_STEPS, seed=seed, **options).tail(LATE_STEPS)
    is_move_attempt = late_trace["action"] == ">"
    return {
        "seed": seed,
        "satisfaction": late_trace["proclivity"].mean(),
        "turns": late_trace["action"].isin(["^", "v"]).mean(),
        "touches": late_trace["action"].isin(list(TOUCH_DIRECTIONS)).mean(),
        "moves": (is_move_attempt & (late_trace["outcome"] == "t")).mean(),
        "bumps": (is_move_attempt & (late_trace["outcome"] == "f")).mean(),
    }


def run_episodes_study(quick: bool) -> StudyData:
    rows = []
    for length in RUN_LENGTHS:
        # The reward grows with the length, so that the optimal policy has a positive return.
        world_class = type(
            "NthInARow", (SequenceWorld,), {"REWARDED_RUN_LENGTH": length, "REWARD": length}
        )
        for learner, options in {"imos": {"max_length": MAX_SCHEMA_LENGTH}, "random": {}}.items():
            for seed in range(1 if quick else 50):
                trace = run(world_class(), learner, LIFE_STEPS, seed, **options)  # type: ignore[arg-type]
                reward_fraction = (trace["outcome"].tail(LATE_STEPS) == "t").mean() * length
                rows.append(
                    {"condition": f"{learner} {length}", "seed": seed, "of_best": reward_fraction}
                )
    return StudyData(pd.DataFrame(rows))


VARIANT_CLAIMS = [
    Claim(
        "costly-turns",
        "Section 4",
        "If turning costs and moving pays, the agent mostly moves, and turns only as it must.",
        [
            Measure(
                "Lives that move more often than they turn",
                SampleProportion("moves > turns", "turns −1"),
                holds=MAJORITY,
            ),
            make_effect_measure(
                "Late steps that are moves, less those of random lives",
                DifferenceOfMeans("moves", "turns −1", "random"),
            ),
        ],
        method="Every turn has a proclivity of −1, and a move keeps its proclivity of 10.",
    ),
    Claim(
        "spinning",
        "Section 4",
        "If turning has a positive value, the agent learns to spin in place.",
        [
            *make_majority_measures(
                "Lives that spin when a turn is worth 5", SPINS_EXPRESSION, "turns +5"
            ),
            Measure(
                "Lives that stay put and mostly turn, touching in between or not",
                SampleProportion("moves == 0 and turns > 0.5", "turns +5"),
            ),
            Measure(
                "Lives that spin when it is worth 1", SampleProportion(SPINS_EXPRESSION, "turns +1")
            ),
            Measure(
                "Lives that spin when it is worth 10",
                SampleProportion(SPINS_EXPRESSION, "turns +10"),
            ),
            Measure(
                "Lives that spin with the paper's values",
                SampleProportion(SPINS_EXPRESSION, "corridor"),
            ),
        ],
        method=f"A life spins if at least {MIN_SPIN_FRACTION:.0%} of its late steps are turns. The "
        "paper gives no proclivity for turns, so the verdict uses half that of a move.",
    ),
    Claim(
        "open-floor",
        "Section 4.1, last paragraph",
        "The agent that only touches has difficulties in an open space.",
        [
            Measure(
                "Late satisfaction in the corridor, less that on an open floor",
                DifferenceOfMeans("satisfaction", "corridor", "open floor"),
                units.TWO_DECIMALS,
                holds=POSITIVE,
            ),
            Measure(
                "Late steps that are bumps on the floor, less those in the corridor",
                DifferenceOfMeans("bumps", "open floor", "corridor"),
                units.PERCENTAGE_POINTS,
                partly=POSITIVE,
            ),
            Measure(
                "Late satisfaction on the floor",
                SampleMean("satisfaction", "open floor"),
                units.TWO_DECIMALS,
            ),
        ],
        method="The corridor's agent runs in the empty room of Fig. 4. The paper does not specify "
        "the difficulties. We interpret them as lower satisfaction or, at least, more bumps. "
        "Longer straight paths favour the room.",
    ),
]

EPISODE_CLAIM = Claim(
    "long-episodes",
    "Section 2.2",
    "IMOS can learn episodes of any length, without being told the length.",
    [
        *(
            Measure(
                f"IMOS lives that learn a run of {length}",
                SampleProportion(LEARNS_RUN_EXPRESSION, f"imos {length}"),
                holds=MAJORITY,
            )
            for length in RUN_LENGTHS
        ),
        make_effect_measure(
            f"Lead over random lives, for a run of {RUN_LENGTHS[1]}",
            DifferenceOfProportions(
                LEARNS_RUN_EXPRESSION, f"imos {RUN_LENGTHS[1]}", f"random {RUN_LENGTHS[1]}"
            ),
        ),
        *(
            Measure(
                f"Share of the possible rewards for a run of {length}, by {learner_label}",
                SampleMean("of_best", f"{learner} {length}"),
            )
            for length in RUN_LENGTHS[-3:]
            for learner, learner_label in (("imos", "IMOS"), ("random", "random actions"))
        ),
    ],
    method="A life has learned the run if its late reward rate is at least "
    f"{MIN_REWARD_FRACTION:.0%} of the optimum. That is strict: a life that finds the run but "
    "takes one extra step each time fails, so the last rows give the reward rates too. No finite "
    "test can show “any length”.",
)

STUDIES = [
    Study(
        "variants",
        "Other proclivities, and an open floor",
        f"The corridor's agent, with one setting changed at a time. {LIFE_DESCRIPTION}",
        VARIANT_CLAIMS,
        run_variants_study,
        estimated_seconds=15,
    ),
    Study(
        "episodes",
        "Long episodes",
        "A world with two actions, which is not in the paper. Exactly the nth consecutive use of "
        f"an action has proclivity n, and every other step −1. {LIFE_DESCRIPTION} Its schemas may "
        f"have up to {MAX_SCHEMA_LENGTH} steps here.",
        [EPISODE_CLAIM],
        run_episodes_study,
        estimated_seconds=10,
    ),
]
