"""Finding which parameters and interactions affect which responses."""

import math
import re
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pyimos.analysis.effects.design import Design, Term
from pyimos.analysis.effects.levels import compare_levels
from pyimos.analysis.effects.significance import TermTester
from pyimos.analysis.values import to_finite_floats
from pyimos.core.arrays import Float64Array, Int64Array

# For all tests together. They are approximate for few runs, and this keeps errors below 5%.
FAMILY_SIGNIFICANCE_LEVEL = 0.01
BEHAVIORSPACE_SEED = "random-seed"  # reserved by BehaviorSpace, so never a model's variable
SEED_NAME_REGEX = re.compile(r"seed(.?(number|num|no|value|id))?\W*$", re.IGNORECASE)


class Effect(NamedTuple):
    term: Term
    share: float  # of the response's variance
    p_value: float  # corrected for all tests of the analysis; NaN if there are too few runs

    @property
    def is_significant(self) -> bool:
        return self.p_value <= FAMILY_SIGNIFICANCE_LEVEL


class ResponseSample(NamedTuple):
    """The runs for which a response is finite."""

    design: Design
    values: Float64Array
    seed_codes: Int64Array | None  # None unless several seeds recur among the conditions

    def compare_levels(self, name: str, **options: Any) -> pd.DataFrame:
        return compare_levels(self.design, self.values, self.seed_codes, name, **options)


class EffectAnalysis:
    """The effects of `parameters` on `responses`. Every argument has one row per run.

    Attributes
    ----------
    samples : dict
        A `ResponseSample` for each response that has a finite value.
    effects : dict
        For each of those responses, its effects by decreasing share. A constant has none.
    """

    def __init__(
        self,
        parameters: pd.DataFrame,
        responses: Mapping[Any, "pd.Series[Any]"],
        seeds: "pd.Series[Any] | None" = None,
    ) -> None:
        self.samples: dict[Any, ResponseSample] = {}
        designs: dict[bytes, Design] = {}
        for key, column in responses.items():
            values = np.asarray(to_finite_floats(column), np.float64)
            if (mask := ~np.isnan(values)).any():
                if mask.tobytes() not in designs:
                    designs[mask.tobytes()] = Design(parameters[mask])
                seed_codes = None if seeds is None else _encode_seeds(seeds[mask])
                self.samples[key] = ResponseSample(
                    designs[mask.tobytes()], values[mask], seed_codes
                )

        effects: dict[Hashable, list[Effect]] = {key: [] for key in self.samples}
        for design in designs.values():
            testers = {
                key: TermTester(*sample)
                for key, sample in self.samples.items()
                if sample.design is design and design.factors and _varies(sample.values)
            }
            for space in design.iterate_term_spaces() if testers else ():
                for key, tester in testers.items():
                    effects[key].append(Effect(space.term, *tester.test_term(space)))
        test_count = sum(not math.isnan(e.p_value) for items in effects.values() for e in items)
        self.effects: dict[Any, list[Effect]] = {
            key: sorted(
                (e._replace(p_value=float(np.minimum(1, e.p_value * test_count))) for e in items),
                key=lambda effect: (-round(effect.share, 9), len(effect.term), sorted(effect.term)),
            )
            for key, items in effects.items()
        }

    def list_significant_effects(self, response: Hashable) -> list[Effect]:
        return [effect for effect in self.effects.get(response, ()) if effect.is_significant]


def find_seed_parameters(
    parameters: pd.DataFrame, responses: Mapping[Any, "pd.Series[Any]"]
) -> list[str]:
    """Return the varied `parameters` whose values are repetitions, and not conditions.

    A name is not enough: the values must be integers, and have no effect on any of `responses`,
    which are aligned with `parameters` by index.
    """
    candidates = [
        name
        for name in parameters.columns
        if SEED_NAME_REGEX.search(name)
        and pd.api.types.is_any_real_numeric_dtype(values := parameters[name])
        and values.nunique() > 1
        and (values.dropna() % 1 == 0).all()
    ]
    if candidates in ([], [BEHAVIORSPACE_SEED]):
        return candidates
    analysis = EffectAnalysis(
        parameters, {key: values.reindex(parameters.index) for key, values in responses.items()}
    )
    effective_names = {
        name
        for response in responses
        for effect in analysis.list_significant_effects(response)
        for name in effect.term
    }
    return [name for name in candidates if name not in effective_names - {BEHAVIORSPACE_SEED}]


def _encode_seeds(seeds: "pd.Series[Any]") -> Int64Array | None:
    codes, unique_seeds = pd.factorize(seeds, use_na_sentinel=False)
    return codes.astype(np.int64) if 1 < len(unique_seeds) <= len(seeds) / 1.25 else None


def _varies(values: Float64Array) -> bool:
    """Return whether `values` differ by more than floating-point error."""
    return bool(np.ptp(values) > 1e-12 * np.abs(values).max())
