"""Helpers for tests of `pyimos reproduce`: stub studies, and a scripted learner."""

import pandas as pd
from click.testing import CliRunner

import pyimos
from pyimos.cli.main import main
from pyimos.papers.catalog import Paper
from pyimos.papers.claims import MAJORITY, Claim, Measure, Study, StudyData
from pyimos.papers.estimates import SampleProportion


def invoke_reproduce(*arguments):
    return CliRunner().invoke(main, ["reproduce", *map(str, arguments)])


def run_coin_tosses(quick):
    return StudyData(pd.DataFrame({"condition": "coin", "heads": [True] * 20}))


def make_coin_study(key, run=run_coin_tosses, extra_claims=()):
    """Return a study whose first claim, also named `key`, is that most tosses are heads."""
    measure = Measure("Heads", SampleProportion("heads", "coin"), holds=MAJORITY)
    claim = Claim(key, "p. 1", "<b>Heads</b>", [measure])
    return Study(key, key.title(), "Tosses.", [claim, *extra_claims], run)


def patch_studies(monkeypatch, *studies):
    """Replace the studies of the 2012 paper by `studies`, and remove those of the other papers."""
    monkeypatch.setattr(
        Paper, "load_studies", lambda paper: list(studies) if paper.year == 2012 else []
    )


class GeneratorLearner(pyimos.BaseLearner):
    """Follows `script`, a generator that yields actions and receives their outcomes."""

    def __init__(self, world_name, script):
        super().__init__(pyimos.make_world(world_name).interactions)
        self.script, self.outcome = script, None

    def choose(self):
        return self.script.send(self.outcome)

    def learn(self, action, outcome, proclivity):
        self.outcome = outcome
