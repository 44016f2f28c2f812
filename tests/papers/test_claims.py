import math

import pytest

from pyimos.papers.claims import MAJORITY, Bound, Claim, ClaimVerdict, Measure
from pyimos.papers.estimates import Estimate


@pytest.mark.parametrize(
    ("low", "high", "inconclusive_fraction", "expected_verdict"),
    [
        (0.6, 0.8, 0.9, ClaimVerdict.HOLDS),
        (0.4, 0.8, 0, ClaimVerdict.PARTLY),
        (0.2, 0.3, 0.9, ClaimVerdict.PARTLY),
        (0, 0.3, 0, ClaimVerdict.FAILS),
        (0, 0.3, 0.9, ClaimVerdict.UNTESTED),
        (0, 0.8, 0, ClaimVerdict.UNTESTED),
        (math.nan, math.nan, 0, ClaimVerdict.UNTESTED),
    ],
)
def test_verdict_depends_on_entire_interval(low, high, inconclusive_fraction, expected_verdict):
    measures = [
        Measure("a", None, holds=MAJORITY, partly=Bound(low=0.1)),
        Measure("b", None, inconclusive=MAJORITY),
    ]
    estimates = [Estimate(high, low, high, 9), Estimate.from_exact_value(inconclusive_fraction, 9)]
    assert Claim("key", "p. 1", "Text", measures).decide_verdict(estimates) == expected_verdict


def test_claim_requires_rule_or_untestable_reason():
    with pytest.raises(ValueError, match="rule"):
        Claim("key", "p. 1", "Text", [Measure("context", None)])
