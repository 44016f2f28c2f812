"""The learning rules, action selection and serialization of `Invariance`."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pyimos
from pyimos import InputError, Invariance
from pyimos.learners.serialization import deserialize_learner, serialize_learner

RULE_OPTIONS = [{"rule": rule} for rule in ("channel", "paper", "paper-soft", "delta")]
RULE_OPTIONS.append({"geometry": True})


def generate_responses(count, sensors=3, seed=0):
    return np.random.default_rng(seed).normal(size=(count, sensors))


def feed_responses(learner, values):
    return [learner.start(values[0]), *map(learner.step, values[1:])]


def make_learner_with_gain(gain, **options):
    state = Invariance(len(gain), len(gain[0]), **options).state()
    return Invariance.from_state(state | {"gain": gain})


@pytest.mark.parametrize("options", RULE_OPTIONS, ids=str)
def test_rule_matches_its_equations(options):
    learner = Invariance(3, 8, seed=1, rate=0.1, **options)
    gain, energy, values = (
        np.array(learner.state()["gain"]),
        np.zeros((3, 8)),
        generate_responses(300),
    )
    actions = feed_responses(learner, values)
    unit_responses = values / np.linalg.norm(values, axis=1, keepdims=True)
    for before, after, action in zip(unit_responses, unit_responses[1:], actions, strict=False):
        state, reward = np.abs(before).argmax(), before @ after
        if learner.rule == "channel":
            gain[:, action] += 0.1 * before * after
            energy[:, action] += 0.1 * (before**2 + after**2) / 2
        elif learner.rule == "delta":
            gain[state, action] += 0.1 * (reward - gain[state, action])
        else:
            gain[state, action] = max(0, gain[state, action] + 0.1 * reward)
            gain[state] /= gain[state].sum()
    expected = gain.clip(min=0)
    if learner.rule == "channel":
        ratio = gain / (energy + 0.5)
        expected = np.exp(ratio / 0.08)
    if "geometry" in options:
        ratio = (ratio + np.roll(ratio, 4, 1)) / 2
        expected = np.exp((ratio / 2 + (np.roll(ratio, 1, 1) + np.roll(ratio, -1, 1)) / 4) / 0.02)
    assert learner.table == pytest.approx(expected / expected.sum(axis=1, keepdims=True))
    assert learner.reward == pytest.approx(reward)
    assert (
        learner.visits.tolist() == np.bincount(np.abs(unit_responses[:-1]).argmax(axis=1)).tolist()
    )


@pytest.mark.parametrize(
    ("rule", "weights"),
    [("paper", [1, 0.465, 0.31, 0]), ("paper-soft", [0.775, 0.465, 0.31, 0])],
)
def test_paper_rules_sample_actions_with_expected_weights(rule, weights):
    learner = make_learner_with_gain([[0.5, 0.3, 0.2, 0.0]], rule=rule, rate=0, momentum=0)
    frequencies = np.bincount(feed_responses(learner, np.ones((8000, 1))), minlength=4) / 8000
    assert frequencies == pytest.approx(np.divide(weights, sum(weights)), abs=0.02)


def test_channel_rule_uses_momentum_while_learning_and_table_when_frozen():
    learner = make_learner_with_gain([[0.06, 0.02, 0.0, -1.0]], rate=0)
    actions = np.array(feed_responses(learner, np.ones((8000, 1))))
    assert np.mean(actions[1:] == actions[:-1]) == pytest.approx(0.7 + 0.3 / 4, abs=0.02)
    learner.freeze()
    frequencies = np.bincount(feed_responses(learner, np.ones((8000, 1))), minlength=4) / 8000
    assert frequencies == pytest.approx(learner.table[0], abs=0.02)


def test_step_from_blank_is_ignored_but_step_onto_blank_is_learned():
    learner = Invariance(2, 2)
    feed_responses(learner, [[0, 1e-7], [0, 0], [0, -3]])
    assert (learner.active, learner.visits.sum()) == (1, 0)
    assert not np.any(learner.state()["energy"])
    learner.step([0, 0])
    assert (learner.active, learner.visits.tolist()) == (-1, [0, 1])
    assert np.sum(learner.state()["energy"]) == 0.5


@pytest.mark.parametrize("options", RULE_OPTIONS, ids=str)
def test_table_is_unchanged_by_start_and_while_frozen(options):
    learner = Invariance(3, **options)
    feed_responses(learner, generate_responses(50))
    table = learner.table
    learner.start([1, 2, 3])
    learner.freeze()
    feed_responses(learner, generate_responses(50))
    assert (learner.table == table).all() and learner.steps == 49
    learner.thaw()
    learner.step([1, 2, 3])
    assert (learner.table != table).any()


def test_learner_finds_invariant_actions_of_generic_sensors():
    invariant_actions = [2, 0, 4]  # the action under which each sensor keeps its value
    random, values, learner = np.random.default_rng(0), np.ones(3), Invariance(3, 5)
    action = learner.start(values)
    for _ in range(600):
        values = np.where(np.equal(invariant_actions, action), values, random.normal(size=3))
        action = learner.step(values)
    assert learner.table.argmax(axis=1).tolist() == invariant_actions
    assert not learner.doubtful.any()


@given(st.sampled_from(RULE_OPTIONS), st.integers(0, 30), st.booleans(), st.integers(0, 2**64 - 1))
def test_deserialized_learner_continues_identically(options, save_index, frozen, seed):
    learner, values = Invariance(3, seed=seed, **options), generate_responses(60)
    feed_responses(learner, values[: save_index + 1])
    if frozen:
        learner.freeze()
    clone = deserialize_learner(serialize_learner(learner))
    assert list(map(clone.step, values[save_index:])) == list(
        map(learner.step, values[save_index:])
    )
    assert clone.state() == learner.state()


@given(
    st.sampled_from(RULE_OPTIONS),
    st.floats(0, 1),
    st.lists(st.lists(st.floats(-1e100, 1e100), min_size=2, max_size=2), min_size=1, max_size=30),
)
def test_table_rows_sum_to_one(options, rate, values):
    learner = Invariance(2, rate=rate, **options)
    assert set(feed_responses(learner, values)) <= {0, 1, 2, 3}
    assert learner.table.sum(axis=1) == pytest.approx([1, 1]) and learner.table.min() >= 0


def test_copy_of_loaded_learner_repeats_actions_unless_reseeded(tmp_path):
    Invariance(3).save(tmp_path / "new.imos")
    learner, values = pyimos.load(tmp_path / "new.imos"), generate_responses(40)
    clone, reseeded_clone = learner.copy(), learner.copy()
    reseeded_clone.reseed(9)
    assert (
        feed_responses(learner, values)
        == feed_responses(clone, values)
        != feed_responses(reseeded_clone, values)
    )


def test_response_argument_is_not_modified():
    response = np.array([3.0, 4.0])
    Invariance(2).start(response)
    assert response.tolist() == [3, 4]


@pytest.mark.parametrize(
    "change",
    [
        {"action": 6},
        {"gain": [[0.0]]},
        {"visits": [1]},
        {"seen": [1.0]},
        {"random": -1},
        {"energy": [[-0.5] * 6] * 3},
        {"options": {"sensors": 10**9}},
    ],
    ids=str,
)
def test_corrupt_state_is_rejected(change):
    saved = json.loads(serialize_learner(Invariance(3)))
    saved["state"] |= change
    with pytest.raises(InputError, match="corrupt"):
        deserialize_learner(json.dumps(saved).encode())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rule": "chanel"}, "Did you mean 'channel'"),
        ({"sensors": 0}, "sensors must be"),
        ({"rate": 2}, "rate must be"),
        ({"momentum": -1}, "momentum"),
        ({"rule": "paper", "geometry": True}, "option of the rule 'channel'"),
        ({"actions": 3, "geometry": True}, "even"),
        ({"geometry": "yes"}, "true or false"),
    ],
)
def test_invalid_option_raises_input_error(options, message):
    with pytest.raises(InputError, match=message):
        Invariance(**options)


@pytest.mark.parametrize("response", [[1], [1, np.nan], [np.inf, 0], ["1", "2"], None, [[1], 2]])
def test_invalid_response_leaves_state_unchanged(response):
    learner = Invariance(2)
    learner.start([1, 0])
    state = learner.state()
    with pytest.raises(InputError, match="response must"):
        learner.step(response)
    assert learner.state() == state


def test_step_before_start_and_use_in_discrete_world_raise_input_error():
    with pytest.raises(InputError, match="start"):
        Invariance(2).step([1, 0])
    with pytest.raises(InputError, match=r"numbers|vectors|sensors"):
        pyimos.run("corridor", "invariance", steps=1)
