"""End-to-end tests of the planner's inference, planning and change detection."""

import random
import sys

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pyimos
from tests.support.random_machines import SEEDS, RandomMachine, run_steps


def run_planner(world_name, step_count=3000, **options):
    return pyimos.Life(world_name, "planner", **options).run(step_count)


def measure_satisfaction(life, step_count):
    """Run `step_count` more steps, and return their mean proclivity."""
    return life.run(step_count).trace()["proclivity"].tail(step_count).mean()


@pytest.mark.parametrize(
    ("world_name", "state_count"), [("simple-loop", 8), ("corridor", 44), ("small-loop", 48)]
)
def test_planner_finds_minimal_machine_and_optimal_cycle(world_name, state_count):
    life = run_planner(world_name)
    assert (life.learner.mode, life.learner.schema_count) == ("planning", state_count)
    assert measure_satisfaction(life, 1000) > 0.95 * pyimos.optimum(life.world)


def test_machine_predicts_outcomes_of_random_actions():
    life = run_planner("corridor", 4000, map=pyimos.generate_maze(14, 3))
    table = life.learner.machine()
    edges = table.set_index(["state", "action"])[["outcome", "next_state"]].T.to_dict("list")
    state = table.attrs["state"]
    assert table.groupby("state")["best"].sum().eq(1).all()
    for action in random.Random(0).choices(life.world.interactions.actions, k=3000):
        outcome, state = edges[state, action]
        assert life.world.enact(action) == outcome


def test_planner_finds_minimal_machine_under_low_noise():
    life = run_planner("corridor", 4000, noise=0.01)
    assert life.learner.schema_count == 44
    assert measure_satisfaction(life, 1000) > 5.8


def test_planner_finds_machine_under_high_noise():
    lives = [run_planner("corridor", 5000, noise=0.05, seed=seed) for seed in range(3)]
    assert np.median([measure_satisfaction(life, 1000) for life in lives]) > 5.3


def test_planner_exploits_mapped_part_of_large_maze():
    # The best cycle of the mapped part depends on where the life happened to explore.
    maze = pyimos.generate_maze(150, 0)
    lives = [run_planner("corridor", 6200, map=maze, seed=seed) for seed in range(4)]
    assert {life.learner.mode for life in lives} == {"planning"}
    satisfaction = np.mean([measure_satisfaction(life, 500) for life in lives])
    assert satisfaction > 0.75 * pyimos.optimum(lives[0].world)


def test_planner_learns_new_maze_and_reuses_previous_machine():
    life = run_planner("corridor")
    life.change(map="small-loop").run(3000)
    assert measure_satisfaction(life, 500) > 0.95 * pyimos.optimum(life.world)
    life.change(map="corridor").run(500)
    assert measure_satisfaction(life, 300) > 0.9 * pyimos.optimum(life.world)


def test_planner_detects_new_transition_outside_optimal_cycle():
    ring_map = ["#####", "#...#", "#.#.#", "#^..#", "#####"]
    open_map = ["##########", "#........#", "#.#.######", "#...######", "##########"]
    old_optimum = pyimos.optimum("small-loop", map=ring_map)
    # An exploratory action finds the opening by chance, so some lives need longer.
    lives = [run_planner("small-loop", map=ring_map, seed=seed) for seed in range(3)]
    lives = [life.change(map=open_map).run(8000) for life in lives]
    assert pyimos.optimum(lives[0].world) > 1.15 * old_optimum
    assert np.median([measure_satisfaction(life, 1000) for life in lives]) > 1.1 * old_optimum


def test_planner_detects_new_wall_outside_optimal_cycle():
    life = run_planner("small-loop")
    while (life.world.x, life.world.y) == (2, 2):
        life.run(1)
    life.change(map=["######", "#....#", "#.##.#", "#.##.#", "#....#", "######"]).run(4000)
    assert measure_satisfaction(life, 500) > 0.95 * pyimos.optimum(life.world) > 2.8


def test_planner_keeps_satisfaction_when_noise_increases():
    life = run_planner("corridor", noise=1e-9)
    life.world.noise = 0.02
    life.run(2000)
    assert measure_satisfaction(life, 2000) > 5.3


def test_revalue_updates_policy_immediately():
    life = run_planner("corridor")
    life.change(proclivities={">f": 50}).run(10)
    assert measure_satisfaction(life, 100) > 45


def test_planner_selects_newly_declared_action():
    learner = pyimos.Planner([("a", "t", 0)])
    learner.start()
    learner.declare("b", "t", 5)
    actions = [learner.step("t") for _ in range(2500)]
    assert actions[-100:].count("b") > 90


def test_planner_finds_machine_with_short_memory():
    life = run_planner("third-in-a-row", 1500)
    assert life.learner.mode == "planning"
    assert measure_satisfaction(life, 600) > -0.03


@pytest.mark.parametrize(
    ("world_name", "noise", "min_satisfaction"),
    [("open-space", 0, 6), ("second-in-a-row", 0.2, -0.12)],
)
def test_planner_improvises_where_no_machine_is_found(world_name, noise, min_satisfaction):
    life = run_planner(world_name, 3500, noise=noise)
    assert measure_satisfaction(life, 500) > min_satisfaction
    assert life.learner.mode == "improvising"
    table = life.learner.machine()
    assert np.allclose(table.groupby(["state", "action"])["probability"].sum(), 1)


def test_planner_finds_best_of_100_actions():
    learner = pyimos.Planner([(str(index), "t", -abs(index - 60)) for index in range(100)])
    learner.start()
    actions = [learner.step("t") for _ in range(5000)][-200:]
    assert actions.count("60") > 170


def test_trace_records_mode_of_each_step():
    modes = run_planner("small-loop").trace()["mode"]
    assert modes.unique().tolist() == ["exploring", "checking", "planning"]
    assert "mode" not in pyimos.run("small-loop", "imos", 5)


def test_expected_matches_outcome_in_planning_mode():
    trace = run_planner("small-loop").trace()
    assert trace["expected"].head(5).isna().any()
    assert trace["expected"].tail(500).equals(trace["outcome"].tail(500))


@settings(max_examples=15)
@given(seed=SEEDS, scale=st.sampled_from([1e-300, 1, 1e14]))
def test_planner_has_no_floating_point_errors_at_any_scale(seed, scale):
    world = RandomMachine(seed, scale=scale)
    learner = pyimos.Planner(world.interactions, seed=seed)
    with np.errstate(all="raise", under="ignore"):
        assert set(run_steps(learner, world, 1700)) <= set(world.actions)
    assert learner.machine()["state"].nunique() <= learner.schema_count


def test_steps_trigger_no_compilation():
    lives = [pyimos.Life(world_name, "planner") for world_name in ("corridor", "continuous")]
    kernels = [
        kernel
        for name, module in sys.modules.items()
        if name.startswith("pyimos.learners.planner.")
        for kernel in vars(module).values()
        if numba.extending.is_jitted(kernel)
    ]
    expected_counts = [len(kernel.signatures) for kernel in kernels]
    for life in lives:
        life.run(2500)
    assert [len(kernel.signatures) for kernel in kernels] == expected_counts
