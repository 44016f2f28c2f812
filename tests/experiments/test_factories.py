import pytest

import pyimos
from pyimos.experiments.factories import route_option

NAMES_BY_OWNER = {"learner": ["threshold", "noise"], "world": ["map", "noise"]}


@pytest.mark.parametrize(
    ("key", "expected"),
    [
        ("threshold", ("learner", "threshold")),
        ("map", ("world", "map")),
        ("world.noise", ("world", "noise")),
        ("learner.unlisted", ("learner", "unlisted")),
        ("unlisted", None),
        ("engine.threshold", None),
    ],
)
def test_route_option_selects_owner_by_prefix_or_name(key, expected):
    assert route_option(key, NAMES_BY_OWNER) == expected


def test_route_option_rejects_ambiguous_name():
    with pytest.raises(pyimos.InputError, match=r"learner\.noise or world\.noise"):
        route_option("noise", NAMES_BY_OWNER)
