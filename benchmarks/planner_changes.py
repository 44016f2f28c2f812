"""Lives in which the maze is changed and then restored."""

import numpy as np

import pyimos
from planner_lives import LATE_END_STEP, WINDOW_STEPS, generate_benchmark_maze
from pyimos.worlds.grid import FREE, HEADINGS, WALL
from pyimos.worlds.map_files import read_map

PHASES = "initial", "changed", "restored"
PHASE_STEPS = LATE_END_STEP
RECOVERY_FRACTION = 0.9  # of the optimum
RECOVERY_WINDOW_STEPS = 300


def toggle_walls(map_name, *cells):
    """Return a built-in map with `cells`, each (row, column) from the top left, inverted."""
    rows = [list(row) for row in read_map(map_name).rows]
    for row, column in cells:
        rows[row][column] = FREE if rows[row][column] == WALL else WALL
    return ["".join(row) for row in rows]


# The world, its changed map (None for a generated one), and whether the agent keeps its position.
MAP_CHANGES = {
    "corridor to small-loop's map": ("corridor", "small-loop", False),
    "corridor to a generated maze": ("corridor", None, False),
    "small-loop to a generated maze": ("small-loop", None, False),
    "corridor, a wall across it": ("corridor", toggle_walls("corridor", (3, 1)), True),
    "corridor, a corner moved": ("corridor", toggle_walls("corridor", (1, 4), (2, 3)), True),
    "corridor, a wall taken away": ("corridor", toggle_walls("corridor", (2, 2)), True),
    "small-loop, its corner turned out": (
        "small-loop",
        toggle_walls("small-loop", (4, 1), (3, 2)),
        True,
    ),
}


def measure_map_change(change_name, learner_name, seed):
    """Run one life through PHASES, and return its metrics by (phase, metric name)."""
    world_name, changed_map, keeps_position = MAP_CHANGES[change_name]
    maps = changed_map or generate_benchmark_maze(world_name, seed), world_name
    with pyimos.Life(world_name, learner_name, seed=seed) as life:
        optima = [pyimos.optimum(life.world)]
        life.run(PHASE_STEPS)
        for grid in map(read_map, maps):
            rows = grid.rows
            if keeps_position and grid.is_free(life.world.x, life.world.y):
                rows = [row.translate(dict.fromkeys(map(ord, HEADINGS), FREE)) for row in rows]
            optima.append(pyimos.optimum(life.change(map=rows).world))
            life.run(PHASE_STEPS)
        phase_proclivities = life.trace()["proclivity"].to_numpy().reshape(-1, PHASE_STEPS)
    metrics = {}
    for phase, proclivities, optimum in zip(PHASES, phase_proclivities, optima, strict=True):
        metrics[phase, "optimum"] = optimum
        metrics[phase, "optimum_fraction"] = proclivities[-WINDOW_STEPS:].mean() / optimum
        metrics[phase, "recovery_steps"] = count_recovery_steps(proclivities / optimum)
    return metrics


def count_recovery_steps(fractions):
    """Return the steps until the moving average reaches RECOVERY_FRACTION, or else all steps."""
    kernel = np.full(RECOVERY_WINDOW_STEPS, 1 / RECOVERY_WINDOW_STEPS)
    indices = np.flatnonzero(np.convolve(fractions, kernel, "valid") >= RECOVERY_FRACTION)
    return int(indices[0]) + RECOVERY_WINDOW_STEPS if len(indices) else len(fractions)
