"""Learning curves."""

import pytest

import pyimos


@pytest.fixture(scope="module")
def lives():
    return pyimos.run_lives("small-loop", steps=600, seeds=4)


def test_curve_points_are_window_means(lives):
    curves = pyimos.learning_curves(lives, window=250)
    assert curves["step"].tolist() == [250, 500, 600] * 4
    window = lives.iloc[250:500]
    with_expectation = window.dropna(subset="expected")
    assert curves.iloc[1, 2:].tolist() == pytest.approx(
        [
            window["proclivity"].mean(),
            (with_expectation["expected"] == with_expectation["outcome"]).mean(),
            window["schemas"].mean(),
            len(with_expectation) / len(window),
        ]
    )
