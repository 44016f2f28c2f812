"""Plotting a planner's machine."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.bezier import BezierSegment
from matplotlib.colors import to_hex
from scipy.spatial.distance import cdist, pdist

import pyimos
from pyimos.analysis.machines import MachineGraph
from pyimos.plotting.machine_plot import StateDiagram, plot_machine
from pyimos.plotting.style import BLUE, ORANGE, create_figure
from tests.support.report_inputs import build_machine_table
from tests.support.true_machines import build_true_machine


def draw_machine(table, *arguments):
    ax = plot_machine(table, *arguments, ax=create_figure(6, 6).subplots())
    ax.figure.draw_without_rendering()
    return ax


def test_diagram_marks_cycle_and_current_state():
    table = build_true_machine("small-loop")
    ax = draw_machine(table)
    assert ax.get_title("left") == "48 states; a cycle of 18 with satisfaction 2.33"
    (states,) = ax.collections
    fill_colors = [to_hex(color) for color in states.get_facecolors()]
    assert fill_colors[0] == ORANGE
    assert fill_colors.count(BLUE) == len(
        {transition.state for transition in MachineGraph(table).cycle} - {0}
    )
    assert pdist(states.get_offsets()).min() > 0.5
    assert len(ax.patches) == (table["state"] != table["next_state"]).sum()
    assert np.array_equal(states.get_offsets(), draw_machine(table).collections[0].get_offsets())


def test_large_machine_is_limited_to_planned_and_most_visited_states():
    chain = build_machine_table(
        [(state, "a", "t", state + 1, state, 1.0, 0, state < 3) for state in range(1000)]
    )
    ax = draw_machine(chain, 6)
    assert ax.get_title("left") == "1,001 states, of which 6 are drawn"
    state_labels = [text.get_text() for text in ax.texts if text.get_text().isdigit()]
    assert state_labels == ["0", "1", "2", "3", "999", "998"]


STATES = st.integers(0, 14)

TRANSITION_ROWS = st.tuples(
    STATES,
    st.sampled_from("abcdefg"),
    st.sampled_from(["t", "$", "long" * 20]),
    STATES,
    st.just(1.0),
    st.sampled_from([0.1, 0.5, 1.0]),
    st.just(-1.0),
    st.booleans(),
)


@pytest.mark.filterwarnings("error")
@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.lists(TRANSITION_ROWS, max_size=25), st.none() | STATES)
def test_arbitrary_table_has_finite_layout(rows, state):
    ax = draw_machine(build_machine_table(rows, state))
    states = {row[column] for row in rows for column in (0, 3)} | {state} - {None}
    positions = np.concatenate(
        [np.empty((0, 2)), *(collection.get_offsets() for collection in ax.collections)]
    )
    assert len(positions) == len(states)
    assert np.isfinite(positions).all()


def test_stochastic_machine_is_limited_to_next_planned_states():
    rows = [
        (state, "a", str(offset), (state + offset) % 90, state, 0.5, 0, True)
        for state in range(90)
        for offset in (1, 7)
    ]
    assert sorted(MachineGraph(build_machine_table(rows)).states[:6]) == [0, 1, 2, 7, 8, 14]
    assert (
        draw_machine(build_machine_table(rows)).get_title("left")
        == "90 states, of which 20 are drawn"
    )


def test_learner_without_machine_is_rejected():
    with pytest.raises(pyimos.InputError, match="learner must be a planner"):
        plot_machine(pyimos.Life("corridor").learner)


@pytest.mark.parametrize(
    ("world", "steps"),
    [("corridor", 0), ("corridor", 300), ("open-space", 1000), ("gym:FrozenLake-v1", 1000)],
)
def test_planner_is_plotted_at_any_step_count_in_any_world(world, steps):
    learner = pyimos.Life(world, "planner").run(steps).learner
    ax = pyimos.plot_schemas(learner, ax=create_figure(6, 6).subplots())
    assert ("state" if steps else "No transition yet") in ax.get_title("left")


def test_stochastic_labels_give_likeliest_outcome_and_keep_divided_arrow():
    rows = [(0, "a", "t", 0, 7, 0.7, 0, True), (0, "a", "f", 0, 1, 0.12, 0, True)]
    rows += [(0, "a", outcome, 1, 1, 0.06, 0, True) for outcome in "xyz"]
    ax = draw_machine(build_machine_table([*rows, (1, "a", "t", 0, 1, 1.0, 0, True)]))
    assert {text.get_text() for text in ax.texts} == {"0", "1", "at (70%)", "ax (6%)", "at"}


@pytest.mark.parametrize("world", ["simple-loop", "small-loop", "corridor"])
def test_plan_avoids_other_states_and_labels_do_not_overlap(world):
    diagram = StateDiagram(MachineGraph(build_true_machine(world)))
    ax = diagram.draw_on(create_figure(*diagram.figure_size).subplots())
    ax.figure.draw_without_rendering()
    (states,) = ax.collections
    centers = ax.transData.transform(states.get_offsets())
    radius = np.sqrt(states.get_sizes()[0]) / 2 * ax.figure.dpi / 72
    arrows = [patch for patch in ax.patches if to_hex(patch.get_edgecolor()) == BLUE]
    assert arrows
    for arrow in arrows:
        curve = BezierSegment(ax.transData.transform(arrow.get_path().vertices[:3]))
        assert cdist(curve(np.linspace(0.1, 0.9, 30)), centers).min() > radius
    boxes = [text.get_window_extent() for text in ax.texts]
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
