"""Plotting a planner's Mealy machine as a state diagram."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, FancyArrowPatch

from pyimos.analysis.machines import DETERMINISTIC_PROBABILITY, MachineGraph
from pyimos.core.arrays import Float64Array
from pyimos.core.errors import validate_integer
from pyimos.learners.planner.transition import Transition
from pyimos.plotting.edge_routing import (
    CURVE_FRACTIONS,
    LABEL_FRACTIONS,
    LabelPlacer,
    choose_curvature,
    compute_curve_points,
)
from pyimos.plotting.graph_layout import compute_layout
from pyimos.plotting.style import (
    BLUE,
    GREEN,
    MUTED_COLOR,
    ORANGE,
    PURPLE,
    RED,
    SKY_BLUE,
    TEXT_COLOR,
    ensure_axes,
    use_plot_style,
)
from pyimos.traces.notation import format_label

DEFAULT_STATE_LIMIT, MAX_STATE_LIMIT = 200, 1000
STOCHASTIC_STATE_LIMIT = 20  # lower, since each state has many more edges
# The mean number of off-policy edges per state. The least visited are omitted.
OFF_POLICY_DEGREE, STOCHASTIC_OFF_POLICY_DEGREE = 4, 2
# Up to these counts, every transition is labeled.
SMALL_MACHINE_STATES, SMALL_STOCHASTIC_STATES = 10, 3
INCHES_PER_CHARACTER = 0.16  # of an edge, so that the labels of a stochastic machine fit
MAX_POLICY_LABELS, MAX_STOCHASTIC_POLICY_LABELS = 60, 30
MIN_LABELED_EDGE_INCHES = 0.45
MAX_LABEL_LINES, MAX_LABEL_CHARACTERS = 4, 28
ACTION_COLORS = (MUTED_COLOR, GREEN, PURPLE, RED, SKY_BLUE)
EDGE_CURVATURE = 0.18
LABEL_POINTS = 8
TRANSIENT_LINE_STYLE = (0, (2, 1.2))

Edge = tuple[int, int]  # state, next state
TransitionsByEdge = dict[Edge, list[Transition]]


def plot_machine(learner: Any, states: int | None = None, *, ax: Axes | None = None) -> Axes:
    """Plot the states and transitions that a planner has inferred.

    The planned cycle is blue, the path to it is dashed, and the estimated current state is orange.
    Self-loops, such as touches, are drawn only in the plan or in a small machine. An arrow's label
    gives each action's most probable outcome, with its probability if that is below 95%. In a
    larger stochastic machine, it gives the planned action and the probability of that arrow.

    Parameters
    ----------
    learner : Planner or pandas.DataFrame
        A planner, or the DataFrame from its `machine()`.
    states : int, optional
        The maximum number of states to draw, up to 1,000: first those of the plan, then the most
        visited. By default 200, or the plan's next 20 if the machine is stochastic.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes of the plot.
    """
    state_limit = None if states is None else validate_integer("states", states, 1, MAX_STATE_LIMIT)
    diagram = StateDiagram(MachineGraph(learner), state_limit)
    with use_plot_style():
        return diagram.draw_on(ensure_axes(ax, *diagram.figure_size))


class StateDiagram:
    """The layout of up to `state_limit` states of `machine`, and its `figure_size` in inches."""

    def __init__(self, machine: MachineGraph, state_limit: int | None = None) -> None:
        self._machine = machine
        self._states = _select_states(machine, state_limit)
        small_count = SMALL_STOCHASTIC_STATES if machine.is_stochastic else SMALL_MACHINE_STATES
        self._is_small = len(self._states) <= small_count
        self._cycle_edges = self._group_by_edge(machine.cycle)
        self._transient_edges = self._group_by_edge(machine.transient)
        off_policy = sorted(
            set(machine.likely_transitions) - {*machine.cycle, *machine.transient},
            key=lambda transition: (-transition.visit_count, transition),
        )
        edges = self._group_by_edge(off_policy)
        self._self_loops = {edge[0]: edges[edge] for edge in edges if edge[0] == edge[1]}
        moving_edges = [edge for edge in edges if edge[0] != edge[1]]
        degree = STOCHASTIC_OFF_POLICY_DEGREE if machine.is_stochastic else OFF_POLICY_DEGREE
        edge_limit = degree * max(2 * SMALL_MACHINE_STATES, len(self._states))
        self._off_policy_edges = {edge: edges[edge] for edge in moving_edges[:edge_limit]}

        self._positions = compute_layout(
            self._states, [*self._cycle_edges, *self._transient_edges, *self._off_policy_edges]
        )
        self._position_by_state = dict(zip(self._states, self._positions, strict=True))
        self._padding = np.array([0.6, 0.6 if len(self._states) > 2 else 0.4])
        extent = np.ptp(self._positions, axis=0) if self._states else 0
        width, height = extent + 2 * self._padding
        max_scale = 1.7 if self._is_small or machine.is_stochastic else 1.05
        if machine.is_stochastic:
            label_length = max(len(_format_line(each)) for each in machine.likely_transitions)
            max_scale = max(max_scale, INCHES_PER_CHARACTER * label_length)
        self._scale = min(max_scale, 10.5 / width, 9.5 / height)  # inches per layout unit
        self._node_diameter = float(np.clip(26 * self._scale, 10, 22))  # points
        self._node_radius = self._node_diameter / 2 / 72 / self._scale  # layout units
        self._label_placer = LabelPlacer(self._positions, self._node_radius)
        self._labels: list[tuple[Float64Array, list[Transition], dict[str, Any]]] = []
        self.figure_size = max(5.0, width * self._scale), max(2.0, height * self._scale) + 0.8

    def _group_by_edge(self, transitions: Iterable[Transition]) -> TransitionsByEdge:
        """Group the `transitions` between drawn states."""
        drawn_states, edges = set(self._states), TransitionsByEdge()
        for transition in transitions:
            if drawn_states.issuperset(edge := (transition.state, transition.next_state)):
                edges.setdefault(edge, []).append(transition)
        return edges

    def draw_on(self, ax: Axes) -> Axes:
        ax.set_axis_off()
        ax.set_title(self._format_title())
        if not self._states:
            return ax
        ax.update_datalim([*(self._positions - self._padding), *(self._positions + self._padding)])
        ax.margins(0)
        ax.set_aspect("equal", adjustable="datalim")
        action_colors = self._assign_action_colors()
        self._draw_states(ax)
        self._draw_off_policy_edges(ax, action_colors)
        self._draw_legend(ax, action_colors)
        self._draw_policy_edges(ax)
        for label in reversed(self._labels):  # the plan's labels get the best positions
            self._draw_label(ax, *label)
        return ax

    def _format_title(self) -> str:
        machine, state_count = self._machine, len(self._machine.states)
        if not machine.likely_transitions:
            return "No transition yet"
        title = f"{state_count:,} state{'' if state_count == 1 else 's'}"
        if state_count > len(self._states):
            title += f", of which {len(self._states):,} are drawn"
        if machine.satisfaction is None:
            return title
        satisfaction = f"{machine.satisfaction:z.2f}".replace("-", "−")
        return f"{title}; a cycle of {len(machine.cycle):,} with satisfaction {satisfaction}"

    def _assign_action_colors(self) -> dict[str, str]:
        """Return a color for each off-policy action, or {} if edges are labeled or too diverse."""
        drawn_actions = {transitions[0].action for transitions in self._off_policy_edges.values()}
        actions = [action for action in self._machine.actions if action in drawn_actions]
        if len(actions) > len(ACTION_COLORS) or self._is_small:
            return {}
        return dict(zip(actions, ACTION_COLORS, strict=False))

    def _draw_states(self, ax: Axes) -> None:
        cycle_states = {state for state, _ in self._cycle_edges}
        fill_colors = dict.fromkeys(self._states, "white") | dict.fromkeys(cycle_states, BLUE)
        if self._machine.current_state in fill_colors:
            fill_colors[self._machine.current_state] = ORANGE
        x, y = self._positions.T
        area = self._node_diameter**2
        ax.scatter(x, y, area, list(fill_colors.values()), edgecolors=MUTED_COLOR, lw=0.6, zorder=4)
        for state, (x, y) in self._position_by_state.items():
            ax.text(
                x,
                y,
                str(state),
                color="white" if fill_colors[state] == BLUE else TEXT_COLOR,
                size=self._node_diameter * min(0.5, 1.35 / len(str(state))),
                ha="center",
                va="center_baseline",
                zorder=5,
            )
            if self._is_small and (self_loops := self._self_loops.get(state)):
                anchors = np.array([[x, y - self._node_radius], [x, y + self._node_radius]])
                self._labels.append((anchors, self_loops, {"color": MUTED_COLOR}))

    def _draw_off_policy_edges(self, ax: Axes, action_colors: dict[str, str]) -> None:
        for edge, transitions in self._off_policy_edges.items():
            color = action_colors.get(transitions[0].action, MUTED_COLOR)
            # Curve more where a policy edge joins the same states and would hide this one.
            overlaps_policy = edge in self._cycle_edges or edge in self._transient_edges
            curvature = 3 * EDGE_CURVATURE if overlaps_policy else EDGE_CURVATURE
            anchors = self._draw_edge(ax, edge, curvature, color=color, lw=0.7, alpha=0.6)
            if self._is_small:
                self._labels.append((anchors, transitions, {"color": MUTED_COLOR}))

    def _draw_policy_edges(self, ax: Axes) -> None:
        edge_count = len(self._cycle_edges) + len(self._transient_edges)
        max_count = (
            MAX_STOCHASTIC_POLICY_LABELS if self._machine.is_stochastic else MAX_POLICY_LABELS
        )
        has_labels = self._is_small or (
            self._scale >= MIN_LABELED_EDGE_INCHES and edge_count <= max_count
        )
        for edges, line_style in (
            (self._transient_edges, TRANSIENT_LINE_STYLE),
            (self._cycle_edges, "-"),
        ):
            for edge, transitions in edges.items():
                anchors = self._draw_edge(
                    ax, edge, EDGE_CURVATURE, color=BLUE, lw=2.2, ls=line_style, zorder=3
                )
                if has_labels:
                    self._labels.append((anchors, transitions, {"color": BLUE, "weight": "bold"}))

    def _draw_legend(self, ax: Axes, action_colors: dict[str, str]) -> None:
        entries = [
            (_truncate_label(action), Line2D([], [], color=color, lw=1))
            for action, color in action_colors.items()
        ]
        if self._cycle_edges:
            label = "plan" if self._machine.satisfaction is None else "planned cycle"
            entries.append((label, Line2D([], [], color=BLUE, lw=2.2)))
        if self._transient_edges:
            entries.append(
                ("transient", Line2D([], [], color=BLUE, lw=2.2, ls=TRANSIENT_LINE_STYLE))
            )
        if self._machine.current_state is not None:
            entries.append(("current", Line2D([], [], color=ORANGE, marker="o", ls="")))
        if entries:
            labels, handles = zip(*entries, strict=True)
            ax.legend(
                handles,
                labels,
                ncols=len(entries) if self.figure_size[0] > len(entries) else 3,
                fontsize=9,
                borderaxespad=0,
                loc="upper center",
                bbox_to_anchor=(0.5, 0),
            )

    def _draw_edge(self, ax: Axes, edge: Edge, curvature: float, **style: Any) -> Float64Array:
        """Draw `edge` as an arrow or a loop, and return the points at which it can be labeled."""
        start, end = (self._position_by_state[state] for state in edge)
        diameter, radius = self._node_diameter, self._node_radius
        if edge[0] == edge[1]:
            ax.add_artist(Circle((start[0], start[1] + 1.3 * radius), radius, fill=False, **style))
            return np.array([[start[0], start[1] + 2.3 * radius]])
        other_positions = self._positions[~np.isin(self._states, edge)]
        curvature = choose_curvature(start, end, curvature, other_positions, 1.4 * radius)
        ax.add_artist(
            FancyArrowPatch(
                tuple(start),
                tuple(end),
                arrowstyle="-|>",
                connectionstyle=f"arc3,rad={curvature}",
                mutation_scale=4 + 2 * style["lw"] + diameter / 8,
                shrinkA=diameter / 2,
                shrinkB=diameter / 2,
                in_layout=False,
                **style,
            )
        )
        if self._is_small or style["color"] == BLUE:
            self._label_placer.add_line(
                compute_curve_points(start, end, curvature, CURVE_FRACTIONS)
            )
        anchors = compute_curve_points(start, end, curvature, LABEL_FRACTIONS)
        ax.update_datalim(anchors)
        return anchors

    def _draw_label(
        self, ax: Axes, anchors: Float64Array, transitions: list[Transition], style: dict[str, Any]
    ) -> None:
        lines = _format_label_lines(transitions)
        if self._machine.is_stochastic and not self._is_small:  # outcomes would cover the diagram
            probability = sum(transition.probability for transition in transitions)
            lines = [f"{_truncate_label(transitions[0].action)} {probability:.0%}"]
        size_points = np.array([0.62 * max(map(len, lines)), 1.2 * len(lines)]) * LABEL_POINTS + 3
        x, y = self._label_placer.place_label(anchors, size_points / 2 / 72 / self._scale)
        box = {"boxstyle": "round,pad=0.1", "facecolor": "white", "linewidth": 0, "alpha": 0.8}
        style |= {"size": LABEL_POINTS, "family": "monospace", "ha": "center", "va": "center"}
        ax.text(x, y, "\n".join(lines), bbox=box, zorder=6, **style)


def _select_states(machine: MachineGraph, state_limit: int | None) -> list[int]:
    if state_limit is not None:
        return machine.states[:state_limit]
    if machine.is_stochastic and len(machine.states) > STOCHASTIC_STATE_LIMIT:
        # States outside the plan would look disconnected, since most edges lead to undrawn states.
        return machine.planned_states[:STOCHASTIC_STATE_LIMIT]
    return machine.states[:DEFAULT_STATE_LIMIT]


def _format_label_lines(transitions: list[Transition]) -> list[str]:
    lines_by_action: dict[str, str] = {}
    for transition in sorted(transitions, key=lambda transition: -transition.probability):
        lines_by_action.setdefault(transition.action, _format_line(transition))
    lines = list(dict.fromkeys(lines_by_action.values()))
    if len(lines) > MAX_LABEL_LINES:
        lines[MAX_LABEL_LINES - 1 :] = [f"{len(lines) - MAX_LABEL_LINES + 1} more"]
    return lines


def _format_line(transition: Transition) -> str:
    is_certain = transition.probability >= DETERMINISTIC_PROBABILITY
    suffix = "" if is_certain else f" ({transition.probability:.0%})"
    return _truncate_label(format_label(transition.action, transition.outcome)) + suffix


def _truncate_label(label: str) -> str:
    return label if len(label) <= MAX_LABEL_CHARACTERS else label[: MAX_LABEL_CHARACTERS - 1] + "…"
