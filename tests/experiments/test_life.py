import os
import signal
import subprocess
import sys

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import pyimos
from pyimos.worlds.map_files import read_map
from tests.support.random_machines import RandomMachine

STANDARD_HEADER = (
    "life run agent step phase action outcome proclivity expected cycle intention schemas"
)
PRINT_TRACES_SCRIPT = """
import pyimos
for world in ("corridor", "open-space", "continuous"):
    for learner in ("imos", "random", "reactive"):
        trace = pyimos.run(world, learner, steps=300, seed=7, noise=0.05)
        print(trace.to_csv(lineterminator="\\n"))
"""


def test_trace_has_row_per_step_and_settings():
    trace = pyimos.run("corridor", steps=200, seed=3, threshold=2)
    assert list(trace) == [*STANDARD_HEADER.split(), "x", "y", "heading"]
    assert trace["step"].tolist() == list(range(1, 201))
    assert trace.attrs["seed"] == 3
    assert trace.attrs["learner_options"] == {"threshold": 2, "max_length": 4, "ties": "random"}
    assert trace.attrs["phases"][0]["map"] == read_map("corridor").rows
    assert pyimos.run("corridor", steps=0).empty


def test_seed_gives_same_trace_in_another_process(capsys):
    exec(PRINT_TRACES_SCRIPT)
    environment = {**os.environ, "PYTHONHASHSEED": "12345"}
    output = subprocess.check_output(
        [sys.executable, "-c", PRINT_TRACES_SCRIPT], env=environment, text=True
    )
    assert output == capsys.readouterr().out


def test_learner_and_world_draw_from_separate_streams():
    flips = [
        pyimos.run("corridor", learner, 300, noise=0.3)["flipped"] for learner in ("imos", "random")
    ]
    assert flips[0].equals(flips[1])


def test_concatenated_lives_have_distinct_names():
    variants = [{}, {"seed": 1}, {"threshold": 6}, {"ties": "first"}, {"ties": "first", "seed": 1}]
    traces = [pyimos.run("corridor", steps=20, **options) for options in variants]
    assert pd.concat(traces)["life"].nunique() == len(variants)


def test_life_run_in_stages_equals_single_run():
    life = pyimos.Life("open-space", seed=2).run(5000)
    life.trace()
    assert_frame_equal(life.run(700).trace(), pyimos.run("open-space", steps=5700, seed=2))


def test_map_change_starts_phase():
    changes = {100: {"map": "small-loop"}, 200: {"map": "corridor", "proclivities": {">f": -1}}}
    trace = pyimos.run("corridor", "random", 300, changes=changes)
    assert trace["phase"].tolist() == [1] * 100 + [2] * 100 + [3] * 100
    phases = trace.attrs["phases"]
    assert [phase["first_step"] for phase in phases] == [1, 101, 201]
    assert phases[1]["map"] == read_map("small-loop").rows
    assert (
        set(zip(trace["x"][100:200], trace["y"][100:200], strict=True))
        <= read_map("small-loop").free
    )
    bumps = trace.query("action == '>' and outcome == 'f'")
    assert bumps.groupby("phase")["proclivity"].max().tolist() == [-10, -10, -1]


def test_map_without_agent_keeps_agent_position():
    life = pyimos.Life("^..")
    assert life.change(map=["..#"]).world.observe() == (0, 0, 0)
    with pytest.raises(pyimos.InputError, match="agent's position"):
        life.change(map=["#.."])


def test_feature_change_revalues_all_outcomes_with_feature():
    trace = pyimos.run("open-space", steps=2000, changes={1000: {"proclivities": {"closer": 1}}})
    approach_steps = trace.query("action == '>' and outcome == 't+|+'")
    assert approach_steps.groupby("phase")["proclivity"].unique().map(list).tolist() == [[20], [2]]


def test_revaluing_learner_directly_starts_phase():
    life = pyimos.Life("alternate").run(10)
    life.learner.revalue("a", "t", 1)
    life.run(10).learner.revalue("a", "t", 2)
    assert life.run(10).trace()["phase"].tolist() == [1] * 20 + [2] * 10


def test_learner_object_keeps_its_proclivities_and_memory():
    world = pyimos.make_world("corridor")
    learner = pyimos.Imos(
        [(action, outcome, 2 * value) for action, outcome, value in world.interactions]
    )
    first_trace, second_trace = (pyimos.run(world, learner, 300) for _ in range(2))
    assert first_trace["proclivity"].max() == 20
    assert second_trace["schemas"].iloc[0] >= first_trace["schemas"].iloc[-1] > 0


def test_custom_world_runs_with_minimal_learner():
    class MinimalLearner:
        def start(self):
            return "a"

        def step(self, outcome, proclivity=None):
            return "b" if proclivity > 0 else "a"

    world = RandomMachine(1)
    world.columns, world.observe = ["state"], lambda: [world.state]
    trace = pyimos.run(world, MinimalLearner(), 100)
    pairs = zip(trace["action"], trace["outcome"], strict=True)
    assert trace["proclivity"].tolist() == [world.proclivities[pair] for pair in pairs]
    assert trace["state"].iloc[-1] == world.state
    with pytest.raises(pyimos.InputError, match=r"no revalue\(\)"):
        pyimos.Life(world, MinimalLearner()).change(proclivities={("a", "t"): 99})


@pytest.mark.parametrize("exception_type", [KeyboardInterrupt, ZeroDivisionError])
def test_exception_during_life_carries_partial_trace(exception_type):
    class FailingWorld:
        interactions, step_count = [("a", "t", 1)], 0

        def enact(self, action):
            self.step_count += 1
            if self.step_count == 8 and exception_type is KeyboardInterrupt:
                signal.raise_signal(signal.SIGINT)
            return "t" if self.step_count <= 8 else 1 / 0

    with pytest.raises(exception_type) as exception_info:
        pyimos.run(FailingWorld())
    assert len(exception_info.value.trace) == 8
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


@pytest.mark.parametrize(
    ("world", "options", "message"),
    [
        ("coridor", {}, "Did you mean 'corridor'"),
        ("corridor", {"learner": "IMOS"}, "Did you mean 'imos'"),
        ("corridor", {"steps": -1}, "steps must be from 0"),
        ("corridor", {"steps": 10**12}, "steps must be from 0"),
        ("corridor", {"treshold": 3}, "Did you mean 'threshold'"),
        ("corridor", {"noise": 2}, "noise must be from 0 to 1"),
        ("corridor", {"engine": "logo"}, "Did you mean 'netlogo'"),
        ("corridor", {"proclivities": {">x": 1}}, "Unknown interaction"),
        ("corridor", {"changes": {10**5: {"map": "corridor"}}}, "step in changes"),
        ("corridor", {"changes": {9: {"maps": "corridor"}}}, "Did you mean 'map'"),
        ("corridor", {"changes": {9: {"map": "#X\n##"}}}, "invalid character 'X'"),
        ("alternate", {"changes": {9: {"map": "corridor"}}}, "no map to change"),
        ("alternate", {"learner": pyimos.Imos([(">", "t", 1)])}, "actions that this world lacks"),
        ("alternate", {"learner": "invariance"}, "takes sensor vectors"),
        ("alternate", {"learner": pyimos.Invariance(2)}, "takes sensor vectors"),
        ("alternate", {"engine": "netlogo"}, "no NetLogo model"),
        (RandomMachine, {}, "Pass an instance"),
    ],
)
def test_invalid_argument_is_rejected_before_first_step(world, options, message):
    with pytest.raises(pyimos.InputError, match=message) as exception_info:
        pyimos.run(world, **options)
    assert not hasattr(exception_info.value, "trace")
