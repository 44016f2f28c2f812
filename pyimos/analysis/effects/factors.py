"""Encoding parameters as factors, whose levels do not depend on the order of the runs."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pyimos.analysis.lives import factorize_rows
from pyimos.analysis.values import format_parameter_value
from pyimos.core.arrays import Float64Array, Int64Array

MAX_GRID_LEVELS = 20  # a numeric parameter with more values counts as sampled
MIN_SAMPLED_LEVELS = 6
MIN_LEVELS_PER_RANGE = 4


class LevelGroups(NamedTuple):
    """The levels of a factor, or consecutive ranges of them."""

    codes: Int64Array  # of each run; -1 where the parameter does not apply
    values: list[Any]  # the level, or the mean level of a range
    labels: list[str]


@dataclass(frozen=True)
class Factor:
    """A varied parameter. `codes` index the sorted `levels`, and are -1 where it does not apply.

    A sampled factor has values that cover a range, as in a Latin hypercube, and not a grid.
    """

    name: str
    codes: Int64Array
    levels: list[Any]
    is_numeric: bool
    is_sampled: bool = False

    def group_levels(self, max_range_count: int) -> LevelGroups:
        """Return the levels, or for a sampled factor up to `max_range_count` equal-count ranges."""
        if not self.is_sampled:
            return LevelGroups(self.codes, self.levels, [*map(format_parameter_value, self.levels)])
        return self.split_into_ranges(
            max(2, min(max_range_count, len(self.levels) // MIN_LEVELS_PER_RANGE))
        )

    def split_into_ranges(self, range_count: int) -> LevelGroups:
        """Group the levels of a numeric factor into `range_count` ranges."""
        levels = np.array(self.levels, np.float64)
        range_codes = np.arange(len(levels)) * range_count // len(levels)
        ranges = [levels[range_codes == code] for code in range(range_count)]
        decimal_places = max(0, 1 - math.floor(math.log10(np.ptp(levels) / 3)))

        def format_range(values: Float64Array) -> str:
            limits = values[[0, -1]].round(decimal_places) + 0.0  # not -0.0
            if limits[0] == limits[1]:  # as at the low end of a logarithmic scale
                limits = np.array([float(f"{limit:.3g}") for limit in values[[0, -1]]])
            return "–".join(dict.fromkeys(map(format_parameter_value, limits)))

        return LevelGroups(
            np.where(self.codes >= 0, range_codes[self.codes], -1),
            [float(values.mean()) for values in ranges],
            [format_range(values) for values in ranges],
        )


def encode_factors(parameters: pd.DataFrame) -> dict[str, Factor]:
    """Return a factor for each column of `parameters` that has at least two values."""
    factors = [_encode_factor(str(name), values) for name, values in parameters.items()]
    factors = [factor for factor in factors if len(factor.levels) > 1]
    candidates = [f for f in factors if f.is_numeric and len(f.levels) >= MIN_SAMPLED_LEVELS]

    def is_sampled(factor: Factor) -> bool:
        # On a grid, a value occurs with several values of each other parameter.
        return len(factor.levels) > MAX_GRID_LEVELS or any(
            other is not factor and _determines(factor, other) for other in candidates
        )

    sampled_names = {factor.name for factor in candidates if is_sampled(factor)}
    return {f.name: replace(f, is_sampled=f.name in sampled_names) for f in factors}


def _encode_factor(name: str, values: "pd.Series[Any]") -> Factor:
    codes, unique_values = pd.factorize(values)
    levels = unique_values.tolist()
    is_numeric = pd.api.types.is_any_real_numeric_dtype(values) and all(map(math.isfinite, levels))
    keys = levels if is_numeric else [*map(str, levels)]
    order = sorted(range(len(levels)), key=keys.__getitem__)
    sorted_codes = np.append(np.argsort(order), -1).astype(np.int64)[codes]
    return Factor(name, sorted_codes, [levels[index] for index in order], is_numeric)


def _determines(factor: Factor, other: Factor) -> bool:
    mask = (factor.codes >= 0) & (other.codes >= 0)
    pair_count = factorize_rows(factor.codes[mask], other.codes[mask]).max(initial=-1) + 1
    return bool(pair_count == len(np.unique(factor.codes[mask])) > 0)
