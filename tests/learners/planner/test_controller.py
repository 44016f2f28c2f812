"""The choice between a machine and the stochastic model, in small deterministic worlds."""

import numpy as np
import pytest
from hypothesis import given, settings

import pyimos
from pyimos.learners.planner.policy_executor import ExecutorState, PolicyExecutor
from tests.support.random_machines import SEEDS
from tests.support.stochastic_worlds import (
    make_prisoner_world,
    make_random_machine_world,
    make_random_prisoner_world,
    make_shuttle_world,
)


def assert_reaches_optimum(world, seed):
    optimum = world.compute_optimum()
    trace = pyimos.run(world, "planner", 5000, seed)
    assert trace["proclivity"].tail(1000).mean() >= 0.95 * optimum


def play_tit_for_two_tats(rounds):
    return "d" if all(moves[0] == "d" for moves in rounds) else "c"


@pytest.mark.parametrize("seed", range(3))
def test_planner_exploits_tit_for_two_tats(seed):
    world = make_prisoner_world(play_tit_for_two_tats, 2)
    assert world.compute_optimum() == 4
    assert_reaches_optimum(world, seed)


@pytest.mark.parametrize("seed", range(4))
def test_planner_remembers_unsensed_load(seed):
    assert_reaches_optimum(make_shuttle_world(), seed)


@settings(max_examples=12, derandomize=True)
@given(seed=SEEDS)
def test_planner_reaches_optimum_against_forgiving_opponent(seed):
    assert_reaches_optimum(make_random_prisoner_world(seed), seed)


@settings(max_examples=12, derandomize=True)
@given(seed=SEEDS)
def test_planner_reaches_optimum_of_random_machine(seed):
    assert_reaches_optimum(make_random_machine_world(seed), seed)


def test_machine_that_predicts_worse_than_stochastic_model_is_dropped():
    world = make_prisoner_world(play_tit_for_two_tats, 2)
    life = pyimos.Life(world, "planner").run(1500)
    controller, indices = life.learner._controller, life.learner._alphabet.interaction_indices
    # One state, in which cooperation is returned and defection always punished
    edges = np.array([[[0, indices["c", "c"], 5], [0, indices["d", "d"], 5]]], np.int32)
    state = ExecutorState(0, is_touring=False)
    controller.executor = PolicyExecutor(controller.alphabet, controller.prior, edges, state)
    controller.explorer, controller.evidence, controller.random_walk_steps = None, 0.0, 0

    trace = life.run(2500).trace()
    assert trace["mode"].iloc[1500] == "planning"
    assert life.learner.mode == "improvising"
    assert trace["proclivity"].tail(500).mean() > 3.8


def test_improvising_planner_explores_again_after_world_changes():
    world = make_shuttle_world()
    life = pyimos.Life(world, "planner").run(4500)
    assert life.learner.mode == "improvising"
    longer_edges = make_shuttle_world(40).edges
    world.edges = {
        (state, action): (next_state, f"new {outcome} {state[0] * 7 % 5}", proclivity)
        for (state, action), (next_state, outcome, proclivity) in longer_edges.items()
    }
    trace = life.run(1000).trace()
    assert "exploring" in trace["mode"].tail(1000).tolist()
