"""The optimum of a maze, and mazes made from a seed."""

from array import array
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pyimos
from pyimos.worlds import optimum as optimum_module
from pyimos.worlds.generated import generate_maze
from pyimos.worlds.map_files import read_map
from pyimos.worlds.optimum import StateGraph, find_optimal_cycle, optimum
from tests.support.true_machines import explore_state_graph


def compute_karp_mean(graph):
    """Return the maximum cycle mean, by Karp's theorem, in exact arithmetic."""
    width = len(graph.actions)
    states = len(graph.successors) // width
    best = [[Fraction(0)] * states]
    for _ in range(states):
        sums = [
            Fraction(proclivity) + best[-1][successor]
            for successor, proclivity in zip(graph.successors, graph.proclivities, strict=True)
        ]
        best.append([max(sums[state * width :][:width]) for state in range(states)])
    return max(
        min((best[states][state] - best[k][state]) / (states - k) for k in range(states))
        for state in range(states)
    )


@pytest.mark.parametrize(
    ("world", "expected"), [("simple-loop", 3), ("corridor", 110 / 17), ("small-loop", 7 / 3)]
)
def test_optimum_of_built_in_maze(world, expected):
    assert optimum(world) == pytest.approx(expected, abs=1e-12)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.data(), st.integers(1, 8), st.integers(1, 3), st.sampled_from([1, 0.1, 1e-9, 1e14]))
def test_optimal_cycle_matches_karp_on_random_graph(data, states, width, scale):
    edges = st.tuples(st.integers(0, states - 1), st.integers(-9, 9))
    edge_list = data.draw(st.lists(edges, min_size=states * width, max_size=states * width))
    graph = StateGraph(
        list("abc"[:width]),
        array("i", [successor for successor, _ in edge_list]),
        array("d", [proclivity * scale for _, proclivity in edge_list]),
    )
    cycle = find_optimal_cycle(graph)
    assert [graph.successors[edge] for edge in cycle] == [
        edge // width for edge in cycle[1:] + cycle[:1]
    ]
    mean = sum(graph.proclivities[edge] for edge in cycle) / len(cycle)
    assert mean == pytest.approx(float(compute_karp_mean(graph)), abs=1e-9 * scale)


@settings(max_examples=80)
@given(st.sampled_from(["simple-loop", "corridor", "small-loop"]), st.integers(1, 3), st.data())
def test_optimum_matches_graph_explored_by_enact(world, width, data):
    cells = data.draw(st.permutations([">", *data.draw(st.text("..#", min_size=5, max_size=5))]))
    rows = ["".join(cells[start : start + width]) for start in range(0, 6, width)]
    maze = pyimos.make_world(world, map=rows)
    maze.revalue({(a, o): data.draw(st.integers(-9, 9)) for a, o, _ in list(maze.interactions)})
    graph = explore_state_graph(maze)
    cycle = find_optimal_cycle(graph)
    assert optimum(maze) == pytest.approx(sum(graph.proclivities[e] for e in cycle) / len(cycle))


def test_compiled_search_matches_karp(monkeypatch):
    maze = pyimos.make_world("small-loop", map=generate_maze(14, 3))
    monkeypatch.setattr(optimum_module, "JIT_STATE_THRESHOLD", 0)
    assert optimum(maze) == pytest.approx(float(compute_karp_mean(explore_state_graph(maze))))


def test_optimum_ignores_unreachable_cells():
    assert optimum("corridor", map=">#........") == 0
    assert optimum("corridor", map=".#>.......") == pytest.approx((7 * 10 - 5) / 9)


def test_optimum_uses_proclivities_and_ignores_noise():
    assert optimum("corridor", proclivities={"-t": 8}) == 8
    assert optimum("corridor", noise=0.3) == optimum("corridor")


def test_optimum_does_not_modify_world():
    measured_world, reference_world = (
        pyimos.make_world("corridor", noise=0.3, seed=1) for _ in range(2)
    )
    optimum(measured_world)
    assert [measured_world.enact(action) for action in ">v>-^" * 9] == [
        reference_world.enact(action) for action in ">v>-^" * 9
    ]
    assert measured_world.observe() == reference_world.observe()


def test_optimum_and_generate_maze_reject_invalid_arguments():
    with pytest.raises(pyimos.InputError, match="must be a maze"):
        optimum("open-space")
    with pytest.raises(pyimos.InputError, match="no option noise"):
        optimum(pyimos.make_world("corridor"), noise=0)
    with pytest.raises(pyimos.InputError, match="cells must be from 8"):
        generate_maze(3)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers(8, 60), st.integers(0, 10**6))
def test_generated_maze_has_documented_structure(cells, seed):
    rows = generate_maze(cells, seed)
    assert rows == generate_maze(cells, seed)
    free = read_map(rows).free
    assert len(free) == cells
    graph = explore_state_graph(pyimos.make_world("corridor", map=rows))
    assert len(graph.successors) == 4 * cells * len(graph.actions)  # all within reach
    exits = [len({(x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1)} & free) for x, y in free]
    assert min(exits) == 1
    assert max(exits) >= 3
    assert any({(x + 1, y), (x, y + 1), (x + 1, y + 1)} <= free for x, y in free)


def test_generated_mazes_are_distinct_with_positive_optimum():
    mazes = [generate_maze(12 + seed % 9, seed) for seed in range(30)]
    assert len(set(map(tuple, mazes))) == 30
    assert min(optimum("small-loop", map=maze) for maze in mazes) > 1
