import pytest

from pyimos import InputError
from pyimos.papers.catalog import PAPERS, find_papers


@pytest.mark.parametrize(
    ("names", "expected_years"),
    [
        (2012, [2012]),
        ("IMOS", [2012]),
        ("georgeon", [2012]),
        ("environment-agnostic agents", [2012]),
        ("Georgeon and Sakellariou (2012)", [2012]),
        ("2007", [2007]),
        ("Choe", [2007]),
        ("gaze", [2007]),
        ("sensory invariance", [2007]),
        ("2004", [2004]),
        (["Hafner"], [2004]),
        ("König", [2004]),
        ("sparse coding", [2004]),
        (["whisker", "2012", "touch"], [2012, 2004]),
        ("all", [2012, 2007, 2004]),
        (None, [2012, 2007, 2004]),
    ],
)
def test_find_papers_resolves_aliases(names, expected_years):
    assert [paper.year for paper in find_papers(names)] == expected_years


def test_each_alias_selects_only_its_paper_in_upper_case():
    for paper in PAPERS:
        for alias in paper.aliases:
            assert find_papers(alias.upper()) == [paper]


@pytest.mark.parametrize("name", ["choe2007", "semantics", 1999])
def test_find_papers_rejects_name_that_is_not_an_alias(name):
    with pytest.raises(InputError, match=r"Unknown paper .* Choose from: 2012, .*, all\."):
        find_papers(name)


def test_find_papers_rejects_empty_list():
    with pytest.raises(InputError, match="paper must contain"):
        find_papers([])
