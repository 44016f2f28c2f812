"""The linear model of an experiment: a term for each parameter and each interaction.

Matrices have a row per condition, scaled by the square root of its run count, so their size does
not grow with the repetitions.
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache, reduce
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from pyimos.analysis.effects.factors import Factor, encode_factors
from pyimos.analysis.lives import factorize_rows
from pyimos.core.arrays import Float64Array, Int64Array

MAX_CATEGORIES = 200  # a text parameter with more values is not a factor
MAX_COLUMNS = 400
MAX_MATRIX_CELLS = 5 * 10**6
MAX_FACTORS_FOR_TRIPLES = 5
MAX_DEGREE, MAX_INTERACTION_DEGREE = 5, 2
MIN_POLYNOMIAL_LEVELS = 4
MAX_UNEVENNESS = 0.5
RANK_TOLERANCE = 1e-9

Term = tuple[str, ...]  # one parameter, or several that interact


class TermSpace(NamedTuple):
    """Orthonormal bases for testing `term`."""

    term: Term
    contrasts: Float64Array  # what the term adds to the terms that it is adjusted for
    model: Float64Array  # everything that is fitted, including `contrasts`


class Design:
    """The factors and terms of runs with these `parameters`, which has a row per run.

    Attributes
    ----------
    condition_codes : numpy.ndarray
        Each run's combination of levels.
    point_codes : numpy.ndarray or None
        Each run's combination of the levels of sampled factors, if there are any.
    confounders : dict
        For each factor, those that determine it or that it determines.
    """

    def __init__(self, parameters: pd.DataFrame) -> None:
        self.run_count = len(parameters)
        self.factors = {
            name: factor
            for name, factor in encode_factors(parameters).items()
            if factor.is_numeric or len(factor.levels) <= MAX_CATEGORIES
        }
        self.condition_codes = self._combine_codes(self.factors.values())
        sampled_factors = [factor for factor in self.factors.values() if factor.is_sampled]
        self.point_codes = self._combine_codes(sampled_factors) if sampled_factors else None
        _, self.first_runs, counts = np.unique(
            self.condition_codes, return_index=True, return_counts=True
        )
        self.weights = np.sqrt(counts)
        self.is_replicated = self.run_count > 1.25 * len(counts)
        self._unit_count = (
            self.run_count if self.point_codes is None else int(self.point_codes.max()) + 1
        )
        self._degrees = {name: self._choose_degree(f) for name, f in self.factors.items()}
        self._main_columns = {name: self._encode_columns(name) for name in self.factors}
        self.confounders = self._find_confounders()
        self.build_basis = lru_cache(2)(self._build_basis)

    def iterate_term_spaces(self) -> Iterator[TermSpace]:
        """Yield the terms to test. Each is adjusted for the others, so order is irrelevant."""
        main_terms: list[Term] = [(name,) for name in self.factors]
        pairs = self._list_interactions(2)
        column_count = 1 + sum(map(self._count_columns, main_terms + pairs))
        # If the pairs do not fit in one model, each is added to the main terms in turn.
        fits_pairs = column_count <= min(
            MAX_COLUMNS,
            MAX_MATRIX_CELLS / len(self.weights),
            self._unit_count - max(3, self._unit_count / 3),
        )
        base_terms = main_terms + pairs if fits_pairs else main_terms
        has_triples = fits_pairs and self.is_replicated and self.point_codes is None
        triples = self._list_interactions(3) if len(main_terms) <= MAX_FACTORS_FOR_TRIPLES else []
        for term in main_terms + pairs + (triples if has_triples else []):
            confounders = set().union(*(self.confounders[name] for name in term))
            terms = tuple(other for other in base_terms if confounders.isdisjoint(other))
            # A sample is not orthogonal, so an interaction would leak into its main effects. On a
            # grid, adjusting for it would erase them where a combination is missing.
            adjusters = tuple(
                other
                for other in terms
                if other != term and (not set(term) < set(other) or self._is_sampled(other))
            )
            others = self.build_basis(adjusters)
            contrasts = _orthonormalize(self._build_columns(term), others)
            model = self.build_basis(terms) if term in terms else np.hstack([others, contrasts])
            if contrasts.size:
                yield TermSpace(term, contrasts, model)

    def sum_by_condition(self, values: Float64Array) -> Float64Array:
        """Return the `values` of the runs on the scale of the matrices."""
        sums: Float64Array = np.bincount(self.condition_codes, values) / self.weights
        return sums

    def expand_to_runs(self, values: Float64Array) -> Float64Array:
        """Return, for each run, the mean that its condition has in `values`."""
        means: Float64Array = (values / self.weights)[self.condition_codes]
        return means

    def adjust_values(self, values: Float64Array, term: Term) -> tuple[Float64Array, int]:
        """Subtract the main effects of the factors outside `term`, and return their rank too."""
        excluded_names = set(term).union(*(self.confounders[name] for name in term))
        others = [(name,) for name in self.factors if name not in excluded_names]
        if not others:
            return values, 0
        own_terms = dict.fromkeys([*((name,) for name in term), term])
        own_basis = self.build_basis(tuple(own_terms))
        columns = np.hstack([self._build_columns(other) for other in others])
        residual_columns = columns - own_basis @ (own_basis.T @ columns)
        # An absolute cutoff: all of `residual_columns` may be rounding error.
        basis = _orthonormalize(columns, own_basis)
        coefficients = np.linalg.lstsq(
            basis.T @ residual_columns, basis.T @ self.sum_by_condition(values)
        )[0]
        offsets = self.expand_to_runs(columns @ coefficients)
        is_applicable = np.all([self.factors[name].codes >= 0 for name in term], axis=0)
        return values - offsets + offsets[is_applicable].mean(), basis.shape[1]

    def _is_sampled(self, term: Term) -> bool:
        """Return whether `term` has a sampled factor, and only factors that apply to every run."""
        factors = [self.factors[name] for name in term]
        return any(f.is_sampled for f in factors) and all((f.codes >= 0).all() for f in factors)

    def _combine_codes(self, factors: Iterable[Factor]) -> Int64Array:
        return factorize_rows(np.zeros(self.run_count, np.int64), *(f.codes for f in factors))

    def _choose_degree(self, factor: Factor) -> int | None:
        """Return the degree of the polynomial for `factor`, or None for a mean per level."""
        level_count = len(factor.levels)
        has_trend = factor.is_numeric and level_count >= MIN_POLYNOMIAL_LEVELS
        if not (factor.is_sampled or (has_trend and not self.is_replicated)):
            return None
        affordable_degree = self._unit_count // (3 * len(self.factors))
        max_degree = MAX_DEGREE if self._unit_count >= 20 * len(self.factors) else 3
        return max(1, min(max_degree, level_count // 2, affordable_degree))

    def _encode_columns(self, name: str) -> Float64Array:
        """Return centered columns, which are 0 where the factor does not apply."""
        factor, degree = self.factors[name], self._degrees[name]
        codes, level_count = factor.codes[self.first_runs], len(factor.levels)
        if degree is None:
            columns = np.eye(level_count)[codes, 1:]
        else:
            positions = _scale_levels(factor)[codes]
            columns = np.polynomial.legendre.legvander(positions, degree)[:, 1:].astype(np.float64)
        is_applicable = codes >= 0
        means = np.average(columns, axis=0, weights=self.weights**2 * is_applicable)
        centered_columns: Float64Array = (columns - means) * is_applicable[:, None]
        return centered_columns

    def _select_columns(self, term: Term) -> list[Float64Array]:
        degree = MAX_INTERACTION_DEGREE if self._unit_count >= 15 * len(self.factors) else 1
        return [
            self._main_columns[name][:, : degree if len(term) > 1 and self._degrees[name] else None]
            for name in term
        ]

    def _count_columns(self, term: Term) -> int:
        return int(np.prod([columns.shape[1] for columns in self._select_columns(term)]))

    def _build_columns(self, term: Term) -> Float64Array:
        return reduce(
            lambda left, right: (left[:, :, None] * right[:, None, :]).reshape(len(left), -1),
            self._select_columns(term),
            self.weights[:, None],
        )

    def _build_basis(self, terms: tuple[Term, ...]) -> Float64Array:
        return _orthonormalize(np.hstack([self._build_columns(term) for term in ((), *terms)]))

    def _list_interactions(self, order: int) -> list[Term]:
        return [
            term
            for term in combinations(self.factors, order)
            if self._count_columns(term) <= MAX_COLUMNS
            and all(self.confounders[name].isdisjoint(term) for name in term)
        ]

    def _find_confounders(self) -> dict[str, set[str]]:
        bases = {name: _orthonormalize(self._build_columns((name,))) for name in self.factors}
        confounders: dict[str, set[str]] = {name: set() for name in self.factors}
        for (first, first_basis), (second, second_basis) in combinations(bases.items(), 2):
            overlap = ((first_basis.T @ second_basis) ** 2).sum()
            if overlap > min(first_basis.shape[1], second_basis.shape[1]) - 1e-6:
                confounders[first].add(second)
                confounders[second].add(first)
        return confounders


def _scale_levels(factor: Factor) -> Float64Array:
    """Map the levels to -1 to 1: linearly if they are spread evenly, and otherwise by rank."""
    ranks = np.linspace(-1, 1, len(factor.levels))
    positions = np.interp(factor.levels, [factor.levels[0], factor.levels[-1]], [-1, 1])
    return np.where(np.abs(positions - ranks).max() < MAX_UNEVENNESS, positions, ranks)


def _orthonormalize(columns: Float64Array, basis: Float64Array | None = None) -> Float64Array:
    """Return an orthonormal basis of the part of `columns` that is orthogonal to `basis`."""
    scale = (columns**2).sum(axis=0).max()
    if basis is not None:
        columns = columns - basis @ (basis.T @ columns)
    eigenvalues, eigenvectors = np.linalg.eigh(columns.T @ columns)
    is_nonzero = eigenvalues > RANK_TOLERANCE * scale
    orthonormal: Float64Array = columns @ (
        eigenvectors[:, is_nonzero] / np.sqrt(eigenvalues[is_nonzero])
    )
    return orthonormal
