"""Classifying approaches and strategies."""

import pytest

import pyimos
from tests.support.scripted_agents import approach_tangentially, build_trace, run_policy

TANGENTIAL_LABELS = [">t |+", ">t |o", "vt |*", "vt*|o"]

DIAGONAL_LABELS = [">t |+", "vt*|o", ">t+| ", "^to|*"]

GLANCING_LABELS = [">t |+", "vt*|o", "^to|*", ">t |+"]

ARRIVAL_LABELS = [">t+|+", ">tx|x", "vto|o"]


@pytest.mark.parametrize(
    ("labels", "strategy"),
    [
        (TANGENTIAL_LABELS + ARRIVAL_LABELS, "tangential"),
        (DIAGONAL_LABELS + ARRIVAL_LABELS, "diagonal"),
        (GLANCING_LABELS + ARRIVAL_LABELS, "glancing"),
        (GLANCING_LABELS + DIAGONAL_LABELS + TANGENTIAL_LABELS + ARRIVAL_LABELS, "tangential"),
        (TANGENTIAL_LABELS + ARRIVAL_LABELS + (DIAGONAL_LABELS + ARRIVAL_LABELS) * 2, "diagonal"),
        (TANGENTIAL_LABELS, "orbit"),
        (ARRIVAL_LABELS, "none"),
        (DIAGONAL_LABELS + ARRIVAL_LABELS + ["vt"] * 60, "none"),
        (["at", "bother"], "none"),
    ],
)
def test_strategy_is_classified_from_labels(labels, strategy):
    assert pyimos.strategies(build_trace(labels * 300))["strategy"].tolist() == [strategy]


def test_strategy_onset_is_the_change_point():
    row = pyimos.strategies(
        build_trace(
            (DIAGONAL_LABELS + ARRIVAL_LABELS) * 100 + (TANGENTIAL_LABELS + ARRIVAL_LABELS) * 200
        )
    ).iloc[0]
    assert (row["strategy"], row["settled"], row["targets"]) == ("tangential", 706, 143)


def test_scripted_policy_is_classified_as_tangential_in_open_space():
    assert (
        pyimos.strategies(run_policy("open-space", approach_tangentially)).iloc[0]["strategy"]
        == "tangential"
    )
