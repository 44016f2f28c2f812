"""Testing a term of a design with an ANOVA-type statistic, which allows unequal variances.

The statistic is the term's sum of squares over a sandwich estimate of its value without an effect.
The estimate needs independent units: the runs, the seeds if runs that share one are correlated, or
the points of a sample, whose runs share the polynomials' lack of fit. With seeds as the units of a
full grid, it is the repeated-measures F test with the Huynh-Feldt correction.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from pyimos.analysis.effects.design import Design, TermSpace
from pyimos.core.arrays import Float64Array, Int64Array

# With fewer seeds, using them as the units costs so much power that the need is tested first.
AMPLE_SEED_COUNT = 10
SEED_INTERACTION_LEVEL = 0.05
ROUNDING_VARIANCE = 1 / 12  # integers may agree exactly by chance, so they get at least this
MIN_DEGREES_FRACTION = 0.2
RELATIVE_TOLERANCE = 1e-9


class TermTest(NamedTuple):
    share: float  # of the variance of the runs, less what chance contributes
    p_value: float  # NaN if there are too few runs


class NoiseEstimate(NamedTuple):
    sum_of_squares: float
    term_degrees: float  # of freedom
    error_degrees: float


class TermTester:
    """Tests terms on `values`, which are finite and not all equal. `seed_codes` count from 0."""

    def __init__(self, design: Design, values: Float64Array, seed_codes: Int64Array | None) -> None:
        self._design = design
        centered_values = values - values.mean()
        scale = float(np.abs(centered_values).max())
        self._values = centered_values / scale
        self._condition_values = design.sum_by_condition(self._values)
        self._min_variance = RELATIVE_TOLERANCE**2
        if (values % 1 == 0).all():
            self._min_variance += ROUNDING_VARIANCE / scale / scale
        self._seed_codes = seed_codes
        self._has_seed_units = seed_codes is not None and self._interacts_with_seed(seed_codes)

    def test_term(self, space: TermSpace) -> TermTest:
        design = self._design
        sum_of_squares = float(((self._condition_values @ space.contrasts) ** 2).sum())
        residuals = self._values - design.expand_to_runs(
            space.model @ (self._condition_values @ space.model)
        )
        estimates = []
        if self._seed_codes is not None and self._has_seed_units:
            estimates.append(self._estimate_by_seed(space, residuals, self._seed_codes))
        if design.point_codes is not None:
            estimates.append(self._estimate_by_point(space, residuals, design.point_codes))
        estimates = estimates or [self._estimate_by_run(space, residuals)]

        total = float((self._values**2).sum())
        if min(estimate.error_degrees for estimate in estimates) < 0.99:
            return TermTest(sum_of_squares / total, math.nan)
        min_noise = self._min_variance * space.contrasts.shape[1]
        p_value = max(
            float(special.fdtrc(*degrees, sum_of_squares / max(noise, min_noise)))
            for noise, *degrees in estimates
        )
        noise = max(estimate.sum_of_squares for estimate in estimates)
        return TermTest(max(0.0, sum_of_squares - noise) / total, p_value)

    def _estimate_by_seed(
        self, space: TermSpace, residuals: Float64Array, seed_codes: Int64Array
    ) -> NoiseEstimate:
        scores = self._sum_scores(space, _subtract_group_means(residuals, seed_codes), seed_codes)
        seed_count, term_degrees = len(scores), _estimate_term_degrees(scores)
        noise = float((scores**2).sum()) * seed_count / (seed_count - 1)
        return NoiseEstimate(noise, term_degrees, term_degrees * (seed_count - 1))

    def _estimate_by_point(
        self, space: TermSpace, residuals: Float64Array, point_codes: Int64Array
    ) -> NoiseEstimate:
        points = point_codes[self._design.first_runs]
        leverages = np.bincount(points, (space.model**2).sum(axis=1)) / np.bincount(points)
        return _estimate_noise(self._sum_scores(space, residuals, point_codes), leverages)

    def _estimate_by_run(self, space: TermSpace, residuals: Float64Array) -> NoiseEstimate:
        design, seed_codes = self._design, self._seed_codes
        leverages = design.expand_to_runs((space.model**2).sum(axis=1) / design.weights)
        if seed_codes is not None:
            residuals = _subtract_group_means(residuals, seed_codes)
            leverages = leverages + 1 / np.bincount(seed_codes)[seed_codes] - 1 / len(residuals)
        scores = self._sum_scores(space, residuals, np.arange(len(residuals)))
        return _estimate_noise(scores, leverages)

    def _sum_scores(
        self, space: TermSpace, residuals: Float64Array, unit_codes: Int64Array
    ) -> Float64Array:
        """Return each unit's contribution to the error of each contrast."""
        conditions = self._design.condition_codes
        entries = residuals / self._design.weights[conditions]
        scores: Float64Array = (
            sparse.coo_array((entries, (unit_codes, conditions))) @ space.contrasts
        )
        return scores

    def _interacts_with_seed(self, seed_codes: Int64Array) -> bool:
        """Return whether the main effects may differ among the seeds."""
        design, seed_count = self._design, int(seed_codes.max()) + 1
        if seed_count >= AMPLE_SEED_COUNT:
            return True
        basis = design.build_basis(tuple((name,) for name in design.factors))
        columns = basis / design.weights[:, None]
        deviations = self._values - design.expand_to_runs(self._condition_values)
        deviations = _subtract_group_means(deviations, seed_codes)
        explained = 0.0
        for seed in range(seed_count):
            mask = seed_codes == seed
            seed_columns = columns[design.condition_codes[mask]]
            fitted = seed_columns @ np.linalg.lstsq(seed_columns, deviations[mask])[0]
            explained += float((fitted**2).sum())
        unexplained = float((deviations**2).sum()) - explained
        term_degrees = (seed_count - 1) * (basis.shape[1] - 1)
        error_degrees = design.run_count - len(columns) - (seed_count - 1) - term_degrees
        if error_degrees < 1 or unexplained <= RELATIVE_TOLERANCE:
            return True
        statistic = explained / term_degrees / (unexplained / error_degrees)
        return bool(special.fdtrc(term_degrees, error_degrees, statistic) < SEED_INTERACTION_LEVEL)


def _subtract_group_means(values: Float64Array, codes: Int64Array) -> Float64Array:
    deviations: Float64Array = values - (np.bincount(codes, values) / np.bincount(codes))[codes]
    return deviations


def _estimate_noise(scores: Float64Array, leverages: Float64Array) -> NoiseEstimate:
    """Return the HC2 estimate, for units that have one degree of freedom each."""
    freedoms = (1 - leverages).clip(RELATIVE_TOLERANCE)
    scores = scores / np.sqrt(freedoms)[:, None]
    contributions = (scores**2).sum(axis=1)
    noise, error_degrees = float(contributions.sum()), float(freedoms.sum())
    if noise > RELATIVE_TOLERANCE and error_degrees > 1:
        # Satterthwaite: fewer degrees of freedom if a few units have most of the variance.
        effective_count = 3 * noise**2 / float((contributions**2).sum())
        # That count is noisy, so the fraction has a lower bound.
        fraction = np.clip(effective_count / len(scores), MIN_DEGREES_FRACTION, 1)
        error_degrees = max(1.0, error_degrees * float(fraction))
    return NoiseEstimate(noise, _estimate_term_degrees(scores), error_degrees)


def _estimate_term_degrees(scores: Float64Array) -> float:
    """Return the Huynh-Feldt degrees of freedom, which are fewer if the variances are unequal."""
    unit_count, contrast_count = scores.shape
    covariance = scores.T @ scores
    if covariance.trace() <= RELATIVE_TOLERANCE:
        return float(contrast_count)
    box_degrees = covariance.trace() ** 2 / (covariance**2).sum()
    degrees = (unit_count * box_degrees - 2) / max(unit_count - 1 - box_degrees, 1e-6)
    return float(np.clip(degrees, 1, contrast_count))
