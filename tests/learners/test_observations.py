"""Validating and encoding observations and actions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyimos import InputError
from pyimos.learners.observations import DecisionEncoder, normalize_actions, normalize_observation

SCALARS = st.text(max_size=3) | st.booleans() | st.floats(-1e15, 1e15)


@pytest.mark.parametrize(
    ("observation", "expected"),
    [(3, (3.0,)), ("a", ("a",)), (np.array([1, 2]), (1.0, 2.0)), ([np.True_, 1], (True, 1.0))],
)
def test_observation_becomes_tuple_of_builtin_scalars(observation, expected):
    actual = normalize_observation(observation)
    assert [(value, type(value)) for value in actual] == [(v, type(v)) for v in expected]


@pytest.mark.parametrize(
    ("observation", "message"),
    [
        ([0, float("nan")], r"observation\[1\].*NaN"),
        (float("inf"), "in magnitude"),
        ([[1]], "string, number or boolean"),
        (None, "string, number or boolean"),
        ([0] * 257, "limit is 256"),
    ],
)
def test_invalid_observation_error_names_cause(observation, message):
    with pytest.raises(InputError, match=message):
        normalize_observation(observation)


@pytest.mark.parametrize(
    ("actions", "message"), [([], "empty"), ("ab", "must be a list"), (range(129), "limit is 128")]
)
def test_invalid_actions_error_names_cause(actions, message):
    with pytest.raises(InputError, match=message):
        normalize_actions(actions)


@pytest.mark.parametrize(
    ("observation", "message"), [((1.0,), "1 sensors.*had 2"), ((1.0, True), r"\[1\].*string")]
)
def test_encoder_rejects_changed_length_or_type(observation, message):
    encoder = DecisionEncoder()
    encoder.encode_observation((0.0, "a"), can_extend=True)
    with pytest.raises(InputError, match=message):
        encoder.encode_observation(observation, can_extend=True)


@given(st.lists(SCALARS, max_size=5))
def test_decoding_inverts_encoding(values):
    encoder, observation = DecisionEncoder(), normalize_observation(values)
    features = encoder.encode_observation(observation, can_extend=True)
    assert encoder.decode_observations([features]) == [observation]


def test_action_codes_distinguish_booleans_and_are_limited():
    encoder = DecisionEncoder()
    assert encoder.encode_actions((1.0, True, "1", 1.0)) == [0, 1, 2, 0]
    with pytest.raises(InputError, match="128 distinct actions"):
        encoder.encode_actions(tuple(map(float, range(2, 130))))
