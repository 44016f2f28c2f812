"""Plotting schema trees."""

import pytest
from matplotlib.figure import Figure

import pyimos


@pytest.fixture
def ax():
    return Figure().subplots()


def test_tree_leaves_match_strongest_schema(ax):
    learner = pyimos.Life("small-loop").run(1000).learner
    pyimos.plot_schemas(learner, 1, ax=ax)
    schemas = learner.schemas()
    strongest = schemas.loc[(schemas["weight"] * schemas["length"]).idxmax()]
    leaves = [text.get_text() for text in ax.texts if text.get_ha() == "right"]
    assert leaves == [
        token.strip("()[]") for token in f"{strongest['pre']} {strongest['post']}".split()
    ]
