"""The optimal satisfaction in a maze, as a maximum mean cycle."""

import math
import os
from array import array
from collections.abc import MutableSequence, Sequence
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from pyimos.core.errors import InputError, format_value
from pyimos.core.files import PathLike
from pyimos.worlds.catalog import make_world
from pyimos.worlds.grid import WALL
from pyimos.worlds.mazes import HEADING_OFFSETS, TOUCH_DIRECTIONS, TURNS, Maze
from pyimos.worlds.protocol import World

JIT_STATE_THRESHOLD = 20_000  # below this, loading numba takes longer than the search


class StateGraph(NamedTuple):
    """Edge ``state * len(actions) + action`` has a successor and a proclivity."""

    actions: list[str]
    successors: Sequence[int]
    proclivities: Sequence[float]


def optimum(world: PathLike | World, **options: Any) -> float:
    """Compute the best long-run satisfaction in a maze, for an agent that knows the map.

    Parameters
    ----------
    world : str, path or World
        "simple-loop", "corridor", "small-loop", a map, or a maze instance, which is not modified.
    **options
        The world's options, such as ``map`` and ``proclivities``.

    Returns
    -------
    float
        The mean proclivity of the best cycle reachable from the agent's position, without noise.
    """
    if isinstance(world, str | os.PathLike):
        maze = make_world(world, **options)
    elif options:
        raise InputError(f"world is an instance, so it takes no option {min(options)}.")
    else:
        maze = world
    if not isinstance(maze, Maze) or type(maze).enact is not Maze.enact:
        raise InputError(
            f"world must be a maze to have a known optimum, not {format_value(world)}."
        )
    next_cells = _find_next_cells(maze)
    graph = _build_state_graph(maze, next_cells)
    cycle = find_optimal_cycle(graph)
    # A touch changes nothing, so it is a self-loop, and the agent can turn to touch any side.
    touch_outcomes = "t" * bool(next_cells.min() < 0) + "f" * bool(next_cells.max() >= 0)
    touch_proclivities = [
        proclivity
        for action, outcome, proclivity in maze.interactions
        if action in TOUCH_DIRECTIONS and outcome in touch_outcomes
    ]
    return max(
        [math.fsum(graph.proclivities[edge] for edge in cycle) / len(cycle), *touch_proclivities]
    )


def _find_next_cells(maze: Maze) -> npt.NDArray[np.int32]:
    """Return the next cell's index, or -1 for a wall, by reachable cell and heading."""
    stride = len(maze.padded_rows[0])
    is_unvisited = bytearray(
        np.frombuffer("".join(maze.padded_rows).encode(), np.uint8) != ord(WALL)
    )
    offsets = [dx + dy * stride for dx, dy in HEADING_OFFSETS.values()]
    reached_cells = array("i", [maze.x + maze.y * stride])
    is_unvisited[reached_cells[0]] = False
    for cell in reached_cells:
        for offset in offsets:
            if is_unvisited[cell + offset]:
                is_unvisited[cell + offset] = False
                reached_cells.append(cell + offset)
    cells, cell_indices = np.sort(reached_cells), np.full(len(is_unvisited), -1, np.int32)
    cell_indices[cells] = np.arange(len(cells))
    next_cells: npt.NDArray[np.int32] = cell_indices[cells[:, None] + offsets]
    return next_cells


def _build_state_graph(maze: Maze, next_cells: npt.NDArray[np.int32]) -> StateGraph:
    """Build the graph of moves and turns, in which a state is a cell and a heading."""
    interaction_values = maze.interactions.proclivities
    states, free = np.arange(next_cells.size, dtype=np.int32).reshape(-1, 4), next_cells >= 0
    successors, proclivities = (
        np.empty((*next_cells.shape, 3), dtype) for dtype in (np.int32, float)
    )
    successors[..., 0] = np.where(free, 4 * next_cells + states % 4, states)
    proclivities[..., 0] = np.where(
        free, interaction_values[">", "t"], interaction_values[">", "f"]
    )
    for edge, (turn, angle) in enumerate(TURNS.items(), 1):
        successors[..., edge] = np.roll(states, -angle // 90, axis=1)
        faces_free = np.roll(free, -angle // 90, axis=1) | (not maze.TURNS_SENSE_WALLS)
        proclivities[..., edge] = np.where(
            faces_free, interaction_values[turn, "t"], interaction_values[turn, "f"]
        )
    return StateGraph([">", *TURNS], successors.ravel().data, proclivities.ravel().data)


def find_optimal_cycle(graph: StateGraph) -> list[int]:
    """Return the edges of a cycle with the maximum mean proclivity."""
    states = len(graph.successors) // len(graph.actions)
    search = _find_better_cycle
    if states > JIT_STATE_THRESHOLD:
        from pyimos.core.jit import compile_kernel

        search = compile_kernel(search)
    # Sums along a path carry rounding errors, which must not count as a gain.
    lowest, highest = float(np.min(graph.proclivities)), float(np.max(graph.proclivities))
    tolerance = 1e-10 * max(-lowest, highest)
    cycle: list[int] = []
    mean = lowest - max(1, 1e6 * tolerance)
    while True:
        gains = array("d", [0]) * states
        policy_edges, path_ids = array("i", [-1]) * states, array("i", [0]) * states
        cycle_start = search(
            graph.successors, graph.proclivities, mean, tolerance, gains, policy_edges, path_ids
        )
        if cycle_start < 0:
            return cycle
        cycle = [policy_edges[cycle_start]]
        while (state := graph.successors[cycle[-1]]) != cycle_start:
            cycle.append(policy_edges[state])
        mean = math.fsum(graph.proclivities[edge] for edge in cycle) / len(cycle)


def _find_better_cycle(
    successors: Sequence[int],
    proclivities: Sequence[float],
    mean: float,
    tolerance: float,
    gains: MutableSequence[float],
    policy_edges: MutableSequence[int],
    path_ids: MutableSequence[int],
) -> int:
    """Return a state on a cycle of `policy_edges` whose mean exceeds `mean`, or -1 if none does.

    This is Bellman-Ford on the proclivities minus `mean`. `gains` holds the best path sum from
    each state, and those paths' first edges close a cycle only if its sum is positive.
    """
    states = len(gains)
    stride = len(successors) // states
    backwards = True
    while True:
        changed = False
        for index in range(states):
            # Alternating the direction propagates updates along a whole corridor in one sweep.
            state = states - 1 - index if backwards else index
            path_ids[state] = -1
            for edge in range(state * stride, (state + 1) * stride):
                gain = proclivities[edge] - mean + gains[successors[edge]]
                if gain > gains[state] + tolerance:
                    gains[state], policy_edges[state], changed = gain, edge, True
        if not changed:
            return -1
        backwards = not backwards

        best_state, best_mean = -1, -math.inf
        for path_id in range(states):
            state = path_id
            while path_ids[state] < 0 and policy_edges[state] >= 0:
                path_ids[state] = path_id
                state = successors[policy_edges[state]]
            if path_ids[state] == path_id:
                cycle_start, total, length = state, 0.0, 0
                while length == 0 or state != cycle_start:
                    total += proclivities[policy_edges[state]]
                    length += 1
                    state = successors[policy_edges[state]]
                if total / length > best_mean:
                    best_state, best_mean = cycle_start, total / length
        if best_state >= 0:
            return best_state
