"""The report's section on a planner's machine."""

from typing import Any, NamedTuple

from pyimos.analysis.machines import MachineGraph
from pyimos.learners.planner.transition import Transition
from pyimos.plotting.machine_plot import DEFAULT_STATE_LIMIT, StateDiagram
from pyimos.plotting.style import create_figure, use_plot_style
from pyimos.reports.page import render_figure
from pyimos.traces.notation import format_label

MAX_ACTION_COLUMNS = 12


class TransitionCell(NamedTuple):
    lines: list[str]
    is_planned: bool


def build_machine_section(learner: Any) -> dict[str, Any]:
    """Return the variable `machine` of templates/machine.html."""
    machine = MachineGraph(learner)
    diagram = StateDiagram(machine)
    with use_plot_style():
        figure = create_figure(*diagram.figure_size)
        diagram.draw_on(figure.subplots())
    actions = machine.actions[:MAX_ACTION_COLUMNS]
    transitions: dict[tuple[int, str], list[Transition]] = {}
    for transition in machine.likely_transitions:
        transitions.setdefault((transition.state, transition.action), []).append(transition)
    return {
        "diagram": render_figure(figure, "The machine as a state diagram", dpi=140),
        "state_count": len(machine.states),
        "is_stochastic": machine.is_stochastic,
        "current_state": machine.current_state,
        "cycle_labels": [
            format_label(transition.action, transition.outcome) for transition in machine.cycle
        ],
        "satisfaction": machine.satisfaction,
        "actions": actions,
        "omitted_action_count": len(machine.actions) - len(actions),
        "rows": {
            state: [_format_cell(transitions.get((state, action), [])) for action in actions]
            for state in machine.states[:DEFAULT_STATE_LIMIT]
        },
    }


def _format_cell(transitions: list[Transition]) -> TransitionCell:
    lines = [
        transition.outcome.removeprefix(":")
        + ("" if transition.next_state == transition.state else f" → {transition.next_state}")
        + ("" if transition.probability > 0.995 else f" ({transition.probability:.0%})")
        for transition in transitions
    ]
    return TransitionCell(lines, any(transition.best for transition in transitions))
