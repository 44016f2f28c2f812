"""Validating a trace and selecting its steps."""

import pytest

import pyimos
from pyimos.analysis.lives import select_life
from tests.support.scripted_agents import build_trace


@pytest.mark.parametrize(
    ("corrupt_trace", "message"),
    [
        (lambda trace: "trace.parquet", "read_trace"),
        (lambda trace: trace.drop(columns="outcome"), "no column outcome"),
        (lambda trace: trace.head(0), "no steps"),
        (lambda trace: trace.assign(proclivity="high"), "proclivity in row 1"),
        (lambda trace: trace.assign(action=None), "no action in row 1"),
        (lambda trace: trace.assign(step=1), "two different rows for step 1"),
    ],
)
def test_invalid_trace_raises_input_error(corrupt_trace, message):
    with pytest.raises(pyimos.InputError, match=message):
        pyimos.criteria(corrupt_trace(pyimos.run("corridor", steps=30)))


@pytest.mark.parametrize(("step_count", "expected"), [(1, 1), (3, 1), (4, 2), (1000, 334)])
def test_last_third_rounds_up(step_count, expected):
    life = select_life(build_trace(["at"] * step_count))
    assert len(life.select_last_third()) == expected
