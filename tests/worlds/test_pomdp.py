"""Reading POMDP files, and living in them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pyimos
from pyimos.worlds.pomdp_files import read_pomdp
from tests.support.stochastic_worlds import DOORS_POMDP

HEADER = "states: a b c\nactions: go r\nobservations: x y\n"
DEFAULTS = "T: * identity\nO: * uniform\n"


@pytest.fixture
def write_file(tmp_path):
    def write_text(text, name="world.pomdp"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return write_text


def test_world_samples_probabilities_and_rewards_of_file(write_file):
    trace = pyimos.run(write_file(DOORS_POMDP, "Doors.POMDP"), "random", 6000)
    trace["previous_state"] = trace["state"].shift()
    listening = trace[1:].query("action == 'listen'")
    assert listening["state"].equals(listening["previous_state"])
    is_true = listening["outcome"] == listening["state"].str.replace("prize", ":hear") + " -1"
    assert is_true.mean() == pytest.approx(0.9, abs=0.03)
    opening = trace[1:].query("action != 'listen'")
    is_won = "prize-" + opening["action"] == opening["previous_state"]
    assert opening["proclivity"].tolist() == np.where(is_won, 12, -60).tolist()


def test_world_declares_exactly_its_possible_interactions(write_file):
    path = write_file(DOORS_POMDP)
    steps = pyimos.run(path, "random", 500)[["action", "outcome", "proclivity"]]
    assert set(steps.itertuples(index=False)) == set(pyimos.make_world(path).interactions)


def test_seed_determines_life(write_file):
    outcomes = [
        pyimos.run(str(write_file(DOORS_POMDP)), "reactive", 50, seed)["outcome"].tolist()
        for seed in (1, 1, 2)
    ]
    assert outcomes[0] == outcomes[1] != outcomes[2]


def test_terminal_state_continues_from_start(write_file):
    text = HEADER + "values: cost\nstart: a\nT: *\n0 1 0\n0 0 1\n0 0 1\nO: *\n1 0\n0 1\n0 1\n"
    world = pyimos.make_world(write_file(text + "R: * : b : c : * 2.5"))
    assert [world.enact("go") for _ in range(3)] == [(":y", 0), (":x -2.5", -2.5), (":y", 0)]
    assert len(world.interactions) == 4


@pytest.mark.parametrize(
    ("statement", "expected_start"),
    [
        ("", [1, 1, 1]),
        ("start: uniform", [1, 1, 1]),
        ("start: b", [0, 1, 0]),
        ("start: 2", [0, 0, 1]),
        ("start:\n0.25 0 .75", [1, 0, 3]),
        ("start: 0 1 0", [0, 1, 0]),
        ("start include: a 2", [1, 0, 1]),
        ("start exclude : a", [0, 1, 1]),
    ],
)
def test_start_forms(write_file, statement, expected_start):
    start = read_pomdp(write_file(f"{HEADER}{statement}\n{DEFAULTS}")).start
    assert np.allclose(start * sum(expected_start), expected_start)


def test_entries_rows_and_matrices_override_earlier_statements(write_file):
    text = f"""{HEADER}start: c\n{DEFAULTS}
        T: r : c\n0.5 0.5 0
        T: r : a reset
        T: 0 : b : * 0\nT: go : 1 : a 1e0
        O: go : *\n1 0
        R: r : c\n1 2\n3 4\n5 6
        R: r : c : b\n7 8
        R: * : * : c : y -9"""
    pomdp = read_pomdp(write_file(text))
    assert pomdp.transitions[0].tolist() == [[1, 0, 0], [1, 0, 0], [0, 0, 1]]
    assert pomdp.transitions[1].tolist() == [[0, 0, 1], [0, 1, 0], [0.5, 0.5, 0]]
    assert pomdp.emissions[:, 0].tolist() == [[1, 0], [0.5, 0.5]]
    assert pomdp.rewards[1, 2].tolist() == [[1, 2], [7, 8], [5, -9]]
    assert pomdp.rewards[0, 0].tolist() == [[0, 0], [0, 0], [0, -9]]


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n", " \t\n\n").replace(" ", "\u00a0"),
        lambda text: text.replace(": ", ":").replace(" :", ":").replace(" -", " −"),
        lambda text: text.replace("T: listen", "t: Listen").replace("uniform", "UNIFORM"),
        str.upper,
    ],
    ids=["bom-crlf", "cr", "whitespace", "compact", "mixed-case", "uppercase"],
)
def test_saved_variants_read_the_same(write_file, edit):
    expected = read_pomdp(write_file(DOORS_POMDP))
    assert all(map(np.array_equal, read_pomdp(write_file(edit(DOORS_POMDP)))[3:], expected[3:]))


@pytest.mark.parametrize(
    ("old", "new", "expected_message"),
    [
        ("# Two", "Two", "line 1: 'Two' does not start a statement"),
        ("discount: 0.9", "discount: 9", "line 2: discount must be a number from 0 to 1"),
        ("values: reward", "values: profit", "line 3: values must be reward or cost"),
        ("values: reward", "valeus: reward", "line 3: 'valeus' does not start a statement"),
        ("values: reward", "actions: 2", "line 5: actions was already given in line 3"),
        ("states: prize-left", "states: prize-right", "line 4: 'prize-right' in states occurs"),
        ("states: prize-left prize-right", "", "line 8: 'states:' must come before T"),
        ("states: prize-left prize-right", "states: 0", "line 4: there must be 1 to 10,000"),
        ("states: prize-left prize-right", "states: 9999", "line 4: T would have 3 × 9,999"),
        ("T: listen", "start: 0.5 0.6 T: listen", "line 8: the probabilities of start sum to 1.1"),
        ("T: left", "T: lfet", "line 10: 'lfet' is not one of the actions"),
        ("T: left", "T: 3", "line 10: '3' is not one of the actions"),
        ("T: left", "T: left : 0 : 0 : 0", "line 10: T takes 1 to 3 indices"),
        ("T: left\nuniform", "\n", "line 24: the file ends with no T statement for action 'left'"),
        ("0.1 0.9\n", "0.2 0.9\n", "line 18: the probabilities of O .* sum to 1.1"),
        ("0.1 0.9\n", "0,1 0,9\n", "line 18: a probability .* decimal point"),
        ("0.1 0.9\n", "-0.1 1.1\n", "line 18: a probability must be a number from 0 to 1"),
        ("0.1 0.9\n", "0.1\n", "line 16: the O statement of line 16 needs 4 numbers, not 3"),
        ("0.1 0.9\n", "0.1 0.9\n0", "line 19: the O statement of line 16 needs 4 numbers, not 5"),
        ("* -1", "* nan", "line 20: a reward must be a number"),
        ("* -1", "*", "line 20: the R statement of line 20 needs 1 number, not 0"),
    ],
)
def test_malformed_file_is_reported_with_its_line(write_file, old, new, expected_message):
    with pytest.raises(pyimos.InputError, match=f"world.pomdp, {expected_message}"):
        pyimos.make_world(write_file(DOORS_POMDP.replace(old, new, 1)))


def test_missing_file_and_unknown_option_are_named(write_file):
    with pytest.raises(pyimos.InputError, match="no POMDP file absent"):
        pyimos.run("absent.pomdp")
    with pytest.raises(pyimos.InputError, match="noise"):
        pyimos.make_world(write_file(DOORS_POMDP), noise=0.1)


@given(st.data())
def test_edited_file_is_rejected_with_line_or_runs(write_file, data):
    words = DOORS_POMDP.replace("\n", " \n ").split(" ")
    replacements = st.sampled_from(["", ":", "*", "0", "1", "T:", "start:", "uniform", "left", "²"])
    for _ in range(data.draw(st.integers(1, 3))):
        words[data.draw(st.integers(0, len(words) - 1))] = data.draw(replacements)
    try:
        world = pyimos.make_world(write_file(" ".join(words)))
    except pyimos.InputError as error:
        assert ", line " in str(error)
    else:
        for action, _, _ in world.interactions:
            assert (action, *world.enact(action)) in world.interactions
