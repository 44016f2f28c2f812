"""The index of the page of a reproduction."""

import re

import pandas as pd

from pyimos.papers.catalog import PAPERS
from pyimos.papers.claims import MAJORITY, Claim, Measure, Study
from pyimos.papers.estimates import SampleProportion
from pyimos.papers.evaluation import StudyOutput, StudyResult, evaluate_claim
from pyimos.papers.result import Reproduction


def test_failing_claims_are_listed_with_deciding_measure(tmp_path):
    always, never = (
        Measure(name, SampleProportion(name, "all"), holds=MAJORITY) for name in ("always", "never")
    )
    context = Measure("context", always.estimator)
    claims = [
        Claim("true", "", "True.", [context, always]),
        Claim("false", "", "False.", [context, always, never]),
    ]
    output = StudyOutput(
        "study", pd.DataFrame([{"condition": "all", "always": 1, "never": 0}] * 20)
    )
    results = [evaluate_claim(claim, output) for claim in claims]
    assert results[0].summary.startswith("always: 100%")
    assert results[1].summary == "never: 0% (0 to 16); holds if over 50%"

    section = StudyResult(PAPERS[0], Study("study", "", "", claims), output, results)
    html = Reproduction([section], False, 0, []).report(tmp_path / "a.html").read_text("utf-8")
    open_list = re.search(r'<details class="verdict-list" open>.*?</details>', html, re.S)[0]
    assert re.findall(r'href="#(\w+)"', open_list) == ["false"]
    assert results[1].summary in open_list
