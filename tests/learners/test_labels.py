from hypothesis import given
from hypothesis import strategies as st

from pyimos.learners.labels import format_observation, parse_observations

scalars = st.floats(-1e15, 1e15) | st.booleans() | st.text()


@given(st.lists(scalars, min_size=2).map(tuple))
def test_parse_observations_inverts_formatting(observation):
    (parsed,) = parse_observations([format_observation(observation)])
    assert [(type(value), value) for value in parsed] == [(type(v), v) for v in observation]


def test_single_sensor_is_string_if_any_value_is_no_literal():
    assert parse_observations(["1", "-2.5e-07"]) == [(1.0,), (-2.5e-07,)]
    assert parse_observations(["1", "[wall]", "true"]) == [("1",), ("[wall]",), ("true",)]
