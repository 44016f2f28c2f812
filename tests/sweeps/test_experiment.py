"""Parsing an experiment."""

import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

import pyimos
from pyimos.sweeps.experiment import read_experiment

VALID_PREFIX = 'world = "corridor"\n[vary]\nlearner = ["imos"]\n'


@pytest.mark.parametrize("suffix", ["", "\n", "\r\nnoise = [0]\r\n"])
@pytest.mark.parametrize(
    "line",
    [
        "threshold = [1 2]",
        "threshold = [1..5]",
        "ties = [“first”]",
        'map = ["C:\\maps\\a.txt"]',
        "proclivities.>f = [1]",
        'learner.ties = ["first"]',
        "threshold = [1]\N{NO-BREAK SPACE}",
    ],
)
def test_syntax_error_includes_tomllib_message_and_source_line(line, suffix, tmp_path):
    text, path = VALID_PREFIX + line + suffix, tmp_path / "experiment.toml"
    path.write_bytes(text.encode())
    with pytest.raises(tomllib.TOMLDecodeError) as toml_error:
        tomllib.loads(text)
    with pytest.raises(pyimos.InputError) as input_error:
        read_experiment(path)
    assert str(input_error.value) == f"{path} is not valid TOML: {toml_error.value}: {line!r}."


def test_unclosed_array_error_quotes_last_non_blank_line(tmp_path):
    path = tmp_path / "experiment.toml"
    path.write_text(VALID_PREFIX + "threshold = [1, 2\n\n")
    with pytest.raises(pyimos.InputError, match=r"end of document\): 'threshold = \[1, 2'"):
        read_experiment(path)


@given(st.integers(-50, 50), st.integers(1, 30), st.integers(-9, 9).filter(bool))
def test_range_values_equal_decimal_literals(start, count, step):
    expected = [(start + index * step) / 100 for index in range(count)]
    noise = {"from": expected[0], "to": expected[-1], "by": step / 100}
    assert read_experiment({"vary": {"noise": noise}}).values["noise"] == expected
