"""Single trials on an open floor: the trace printed in Fig. 4, and an occluded target."""

import copy
import itertools
import re
from collections.abc import Iterable

import pandas as pd

from pyimos.analysis.strategies import strategies
from pyimos.experiments.life import Life
from pyimos.learners.protocol import Learner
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
from pyimos.papers.estimates import DifferenceOfMeans, Estimate, SampleMean, select_sample
from pyimos.papers.imos.common import LIFE_STEPS, create_trails_figure, get_life_count
from pyimos.worlds.grid import Cell, Grid
from pyimos.worlds.rooms import OpenSpace

# Steps 76 to 88 of the paper's Fig. 4: each action, followed by the events of the eyes.
PRINTED_STEPS = ("^o*", ">+", ">+", ">+", ">+", ">+", ">o", "v*", "v*o", ">+", "^*", ">++", ">xx")
# Cells are (right, ahead) offsets from the agent's start position.
FLOOR_RADIUS_CELLS = 9
TARGET_CELLS = ((-2, 6), (-1, 6), (1, 6), (2, 6))
WALL_CELLS = [(right, 4) for right in range(-3, 4)]
TRAINING_STEPS = LIFE_STEPS // 2
MAX_STEPS_BEFORE_OBSTACLE = 3  # too few to reach WALL_CELLS
TRIAL_STEPS = 30
OBSTACLES = ("nothing", "screen", "wall")


def build_floor_map(
    target_cell: Cell, wall_cells: Iterable[Cell] = (), *, include_agent: bool = True
) -> list[str]:
    symbols = dict.fromkeys(wall_cells, "#")
    symbols |= {target_cell: "+", (0, 0): "^" if include_agent else "."}
    offsets = range(-FLOOR_RADIUS_CELLS, FLOOR_RADIUS_CELLS + 1)
    return ["".join(symbols.get((x, y), ".") for x in offsets) for y in reversed(offsets)]


def run_printed_trace_study(quick: bool) -> StudyData:
    rows = []
    offsets = range(-FLOOR_RADIUS_CELLS, FLOOR_RADIUS_CELLS + 1)
    for right, ahead in sorted(set(itertools.product(offsets, repeat=2)) - {(0, 0)}):
        world = OpenSpace(map=build_floor_map((right, ahead)))
        match_count = 0
        for expected_step in PRINTED_STEPS:
            action = expected_step[0]
            eye_events = re.sub(r"[t| ]", "", world.enact(action)[0])
            match_count += action + eye_events == expected_step
        rows.append({"condition": "replay", "right": right, "ahead": ahead, "matches": match_count})
    return StudyData(pd.DataFrame(rows))


class ScreenedOpenSpace(OpenSpace):
    """A room in which the walls of `screen` block sight but not movement."""

    screen: Grid | None = None

    def _sense_targets(self) -> str:
        return self.eyes.sense_targets(
            self.screen or self.grid, self.x, self.y, self.heading, self.targets
        )


def run_hidden_target_study(quick: bool) -> StudyData:
    rows = []
    example_traces: dict[str, pd.DataFrame] = {}
    target_cells = TARGET_CELLS[:1] if quick else TARGET_CELLS
    for seed in range(get_life_count(quick, 100)):
        trained_life = Life("open-space", seed=seed).run(TRAINING_STEPS)
        if not strategies(trained_life.trace())["forages"].item():
            continue
        for target_cell, obstacle in itertools.product(target_cells, OBSTACLES):
            trace = run_obstacle_trial(copy.deepcopy(trained_life.learner), target_cell, obstacle)
            if trace is None:
                continue
            rows.append(
                {
                    "condition": obstacle,
                    "seed": seed,
                    "right": target_cell[0],
                    "reached": bool(trace["outcome"].str.contains("x").any()),
                }
            )
            example_traces.setdefault(obstacle.capitalize(), trace)
    caption = (
        "The first trial with each obstacle. The screen has the same position as the wall, and is "
        "not drawn. The paper has no such figure."
    )
    return StudyData(
        pd.DataFrame(rows), {caption: lambda: create_trails_figure(example_traces, TRIAL_STEPS)}
    )


def run_obstacle_trial(learner: Learner, target_cell: Cell, obstacle: str) -> pd.DataFrame | None:
    """Insert `obstacle` after the first move toward the target, and return the trace from there.

    The trace ends at the target or after TRIAL_STEPS. Return None if there is no such move within
    MAX_STEPS_BEFORE_OBSTACLE.
    """
    world = ScreenedOpenSpace(map=build_floor_map(target_cell))
    life = Life(world, learner)
    while "+" not in life.run(1).trace()["outcome"].iloc[-1]:
        if life.steps == MAX_STEPS_BEFORE_OBSTACLE:
            return None
    start_step = life.steps
    if obstacle == "wall":
        life.change(map=build_floor_map(target_cell, WALL_CELLS, include_agent=False))
    elif obstacle == "screen":
        world.screen = Grid(build_floor_map(target_cell, WALL_CELLS))
    trace = life.run(TRIAL_STEPS).trace().iloc[start_step - 1 :]
    is_after_target = trace["outcome"].str.contains("x").shift(fill_value=False).cummax()
    return trace[~is_after_target]


def _count_matching_positions(runs: pd.DataFrame) -> Estimate:
    is_match = select_sample(runs, f"matches >= {len(PRINTED_STEPS)}", "replay")
    return Estimate.from_exact_value(is_match.sum(), len(is_match))


PRINTED_TRACE_CLAIM = Claim(
    "printed-trace",
    "Fig. 4, steps 76 to 88",
    "Eyes that each cover a right angle give the trace that is printed.",
    [
        Measure(
            f"Places of the target from which all {len(PRINTED_STEPS)} steps replay",
            _count_matching_positions,
            units.INTEGER,
            holds=POSITIVE,
        )
    ],
    method="The count is exact. That so few positions match shows how tightly the trace "
    "constrains the model of the eyes.",
)
HIDDEN_TARGET_CLAIM = Claim(
    "hidden-target",
    "Section 4.2, last paragraph",
    "The agent has no sense that objects persist: it gives up a target that a wall hides.",
    [
        Measure(
            "Targets reached behind the wall",
            SampleMean("reached", "wall", "seed"),
            holds=Bound(high=0.25),
        ),
        Measure(
            "Reached with no obstacle", SampleMean("reached", "nothing", "seed"), holds=MAJORITY
        ),
        Measure("Reached behind the screen", SampleMean("reached", "screen", "seed")),
        make_effect_measure(
            "The loss from the screen, which only hides",
            DifferenceOfMeans("reached", "nothing", "screen", "seed"),
        ),
    ],
    method="A wall also blocks movement, so the screen is the fairer test: an agent that "
    "remembered the target could move through it. Each life is one observation.",
)

STUDIES = [
    Study(
        "printed-trace",
        "The printed trace",
        "The paper does not give the target's position. We replay its printed actions on an open "
        "floor, with the target on each cell in turn, and compare the outcomes with the paper's.",
        [PRINTED_TRACE_CLAIM],
        run_printed_trace_study,
    ),
    Study(
        "hidden-target",
        "A target behind a wall",
        f"Copies of agents that have learned to forage in {TRAINING_STEPS:,} steps start on an "
        "open floor with a target in view. After a copy has moved toward it, a wall, a screen or "
        f"nothing is inserted between them, and the trial continues for {TRIAL_STEPS} steps.",
        [HIDDEN_TARGET_CLAIM],
        run_hidden_target_study,
        estimated_seconds=25,
    ),
]
