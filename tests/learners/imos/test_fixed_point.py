import pytest
from hypothesis import given
from hypothesis import strategies as st

import pyimos
from tests.support.random_machines import SEEDS, RandomMachine, run_steps


@given(SEEDS, st.sampled_from([0.1, 0.01, 1e-5]))
def test_fractional_proclivities_give_same_decisions_as_integers(seed, scale):
    action_sequences = []
    for unit in (1, scale):
        world = RandomMachine(seed, scale=unit)
        # The extra interaction ensures that the finest decimal place is that of `unit`.
        learner = pyimos.Imos([*world.interactions, ("a", "never", unit)], threshold=2)
        action_sequences.append(run_steps(learner, world, 300))
    assert action_sequences[0] == action_sequences[1]


@pytest.mark.parametrize(
    ("proclivity", "expected_value"),
    [(0.1 + 0.2, 0.3), (1 / 3, 0.333333), (1e-9, 1e-9), (1234567, 1234567), (123456.5, 123456.5)],
)
def test_rounding_keeps_six_significant_digits_and_integer_part(proclivity, expected_value):
    learner = pyimos.Imos([("a", "t", proclivity)])
    learner.start()
    learner.step("t")
    learner.step("t")
    assert learner.schemas()["value"].tolist() == [2 * expected_value]


def test_higher_precision_proclivity_rescales_existing_values():
    learner = pyimos.Imos([("a", "t", 2)])
    learner.start()
    learner.step("t")
    learner.step("t")
    learner.step("u", 0.0005)
    values = learner.schemas().set_index(["pre", "post"])["value"]
    assert (values["at", "at"], values["at", "au"]) == (4, 2.0005)


def test_very_small_proclivity_determines_selection():
    world = pyimos.make_world("alternate", proclivities={"at": 1e-7, "bt": 1e-7, "af": 0, "bf": 0})
    assert (pyimos.run(world, steps=300)["outcome"].tail(50) == "t").all()
