"""Lives in a world that returns a varying proclivity with a declared outcome."""

import random

import pytest

import pyimos


class Orchard:
    """Eating gives `mean` plus noise for 500 steps, and -10 afterwards."""

    interactions = (("eat", "food", 5), ("wait", "none", -1))

    def __init__(self, seed=0, mean=5, deviation=0, ripe_steps=500):
        self.random, self.mean, self.deviation = random.Random(seed), mean, deviation
        self.remaining_ripe_steps = ripe_steps

    def enact(self, action):
        self.remaining_ripe_steps -= 1
        if action == "wait":
            return "none"
        mean = self.mean if self.remaining_ripe_steps >= 0 else -10
        return "food", self.random.gauss(mean, self.deviation)


@pytest.mark.parametrize("learner_name", ["imos", "planner", "random", "reactive"])
def test_trace_records_given_proclivity_without_new_phase(learner_name):
    trace = pyimos.run(Orchard(), learner_name, steps=1000)
    eating = trace[trace["action"] == "eat"]
    assert eating.groupby(eating["step"] > 500)["proclivity"].unique().map(list).tolist() == [
        [5],
        [-10],
    ]
    assert set(trace["phase"]) == {1}


def test_proclivities_option_overrides_given_value():
    trace = pyimos.run(Orchard(), "random", steps=1000, proclivities={("eat", "food"): 2})
    assert set(trace.loc[trace["action"] == "eat", "proclivity"]) == {2}


def test_learner_object_keeps_its_proclivities_in_room():
    learner = pyimos.Life("open-space", proclivities={"closer": 3}).run(1000).learner
    trace = pyimos.run("open-space", learner, steps=1000)
    assert set(trace.query("action == '>' and outcome == 't+|+'")["proclivity"]) == {6}


def test_checker_and_analysis_accept_varying_proclivities():
    def make_orchard(seed):
        return Orchard(seed, deviation=3, ripe_steps=10**6)

    pyimos.check_world(make_orchard)
    trace = pyimos.run(make_orchard(1), "reactive")
    control = pyimos.run(make_orchard(2), "random")
    assert len(pyimos.criteria(trace, control=control)) == 7
    assert pyimos.habits(trace)["satisfaction"][0] == pytest.approx(5, abs=0.3)
