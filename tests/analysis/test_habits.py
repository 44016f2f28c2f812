"""Finding cycles and recurring sequences."""

from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import pyimos
from tests.support.scripted_agents import build_trace


@given(st.lists(st.sampled_from(["at", "af", "bt", "ct"]), max_size=150), st.integers(0, 300))
def test_cycle_of_any_length_is_one_habit(body, random_steps):
    cycle = ["dt", *body]
    labels = [
        *Random(random_steps).choices(["at", "bt"], k=random_steps),
        "zf",
        *cycle * (2000 // len(cycle)),
    ]
    (habit,) = pyimos.habits(build_trace(labels)).itertuples()
    assert ["".join(interaction) for interaction in habit.interactions] == cycle
    assert (habit.cycle, habit.share, habit.settled) == (True, 1, random_steps + 2)


def test_interrupted_habit_is_found_with_its_onset():
    random = Random(0)
    labels = random.choices(["at", "bt", "ct", "dt"], k=900)
    while len(labels) < 3000:
        labels += [
            "af",
            "bf",
            "cf",
            *random.choices(["at", "bt", "ct", "dt"], k=random.randrange(4)),
        ]
    habit = pyimos.habits(build_trace(labels)).iloc[0]
    assert (habit["habit"], habit["cycle"], habit["settled"]) == ("af  bf  cf", False, 901)
    assert habit["share"] == pytest.approx(2 / 3, abs=0.05)


@pytest.mark.parametrize("world", ["alternate", "simple-loop", "corridor", "open-space"])
def test_random_learner_has_no_habit(world):
    assert pyimos.habits(pyimos.run_lives(world, "random", seeds=5)).empty
