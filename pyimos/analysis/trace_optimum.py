"""Inferring the optimum of the maze in which a trace was recorded.

A world's name does not identify it as a maze, especially for a NetLogo model. The maze class is
therefore the one that reproduces the trace's steps.
"""

import functools
from itertools import product

import numpy as np
import pandas as pd

from pyimos.analysis.conditions import extract_walls
from pyimos.analysis.lives import EncodedLife, get_optional_column
from pyimos.core.errors import InputError
from pyimos.core.interactions import Interaction
from pyimos.worlds.grid import FREE, HEADINGS, WALL
from pyimos.worlds.mazes import Corridor, Maze, SimpleLoop, SmallLoop
from pyimos.worlds.optimum import optimum

MAX_FREE_CELLS = 100_000  # more would slow the report of a short life
MAX_PHASES = 6
REPLAY_STEPS = 300  # at the start of each phase
POSE_COLUMNS = ("x", "y", "heading")


def infer_optimum(trace: pd.DataFrame, life: EncodedLife, segment: EncodedLife) -> float | None:
    """Return the optimal satisfaction over `segment` of `life`, or None if no maze fits."""
    step_counts = {
        int(segment.phases[phase_slice.start]): len(segment[phase_slice])
        for phase_slice in segment.find_phase_slices()
    }
    if len(step_counts) > MAX_PHASES:
        return None
    # Replay the first phase too: early exploration distinguishes rules that a habit would not.
    phases = {
        number: life[phase_slice]
        for phase_slice in life.find_phase_slices()
        if (number := int(life.phases[phase_slice.start])) in step_counts or phase_slice.start == 0
    }
    candidate_optima = set()
    for maze_class in (SimpleLoop, Corridor, SmallLoop):
        mazes = {
            number: maze
            for number, phase in phases.items()
            if (maze := _reconstruct_maze(maze_class, trace, phase))
        }
        if len(mazes) == len(phases):
            optima = [
                _compute_optimum(maze_class, tuple(maze.map_rows), tuple(maze.interactions))
                for maze in (mazes[number] for number in step_counts)
            ]
            candidate_optima.add(float(np.average(optima, weights=list(step_counts.values()))))
    return candidate_optima.pop() if len(candidate_optima) == 1 else None


@functools.lru_cache(maxsize=64)
def _compute_optimum(
    maze_class: type[Maze], map_rows: tuple[str, ...], interactions: tuple[Interaction, ...]
) -> float:
    return optimum(maze_class(map=map_rows, proclivities=interactions))


def _reconstruct_maze(
    maze_class: type[Maze], trace: pd.DataFrame, phase: EncodedLife
) -> Maze | None:
    """Return a `maze_class` with the settings of `phase`, if it reproduces its first steps."""
    settings = phase.get_phase_settings(phase.phases[0])
    map_rows, interactions = settings.get("map"), settings.get("interactions", ())
    if not map_rows or sum(len(row) - row.count(WALL) for row in map_rows) > MAX_FREE_CELLS:
        return None
    interaction_keys = {(action, outcome) for action, outcome, _ in interactions}
    if interaction_keys != set(product(maze_class.PROCLIVITIES, "tf")):
        return None
    declared = {(action, outcome): value for action, outcome, value in interactions}
    values_by_code = np.array([declared.get(key, np.nan) for key in phase.encoder.interactions])
    if (values_by_code[phase.interactions] != phase.proclivities).any():
        return None
    prefix = phase[:REPLAY_STEPS]
    poses = np.column_stack(
        [get_optional_column(trace, name, prefix.row_indices) for name in POSE_COLUMNS]
    ).tolist()
    flipped_mask = get_optional_column(trace, "flipped", prefix.row_indices) == 1
    try:
        maze = maze_class(map=_insert_agent(map_rows, *poses[0]), proclivities=interactions)
        for code, pose, is_flipped in zip(
            prefix.interactions[1:], poses[1:], flipped_mask[1:], strict=True
        ):
            action, outcome = prefix.encoder.interactions[code]
            if (maze.enact(action) != outcome) != is_flipped or list(maze.get_state()) != pose:
                return None
    except InputError:
        return None
    return maze


def _insert_agent(map_rows: list[str], x: float, y: float, heading: float) -> list[str]:
    """Return the walls of `map_rows` with the agent at the pose, if the pose is on the grid."""
    agent_symbol = next((symbol for symbol, angle in HEADINGS.items() if angle == heading), FREE)
    rows = extract_walls(map_rows)
    if x % 1 == 0 and y % 1 == 0 and 0 <= y < len(rows):
        row = rows[-1 - int(y)]
        rows[-1 - int(y)] = row[: int(x)] + agent_symbol + row[int(x) + 1 :]
    return rows
