"""Extracting the planned cycle from a transition table."""

import pytest

import pyimos
from pyimos.analysis.machines import MachineGraph
from tests.support.report_inputs import BRANCHING_MACHINE
from tests.support.true_machines import build_true_machine


@pytest.mark.parametrize("world", ["simple-loop", "corridor", "small-loop"])
def test_cycle_of_true_machine_is_optimal(world):
    machine = MachineGraph(build_true_machine(world))
    assert machine.satisfaction == pytest.approx(pyimos.optimum(world))
    maze = pyimos.make_world(world)
    for transition in machine.transient + 2 * machine.cycle:
        assert maze.enact(transition.action) == transition.outcome


def test_branching_plan_omits_rare_transitions():
    machine = MachineGraph(BRANCHING_MACHINE)
    assert [transition.label for transition in machine.transient] == ["at"]
    assert [transition.label for transition in machine.cycle] == ["at", "af", "$b$<b>"]
    assert machine.satisfaction is None
    assert machine.states == [0, 1, 2, 3]
