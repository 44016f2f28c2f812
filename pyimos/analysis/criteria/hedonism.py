"""Criteria a.1 and b.3: whether satisfaction exceeds that of a life's first steps."""

from pyimos.analysis.conditions import compute_walls_digest
from pyimos.analysis.criteria.statistics import MeanEstimate, compare_means
from pyimos.analysis.criteria.verdict import (
    MAX_EVIDENCE_STEPS,
    SIGNIFICANCE_LEVEL,
    CriterionVerdict,
)
from pyimos.analysis.lives import EncodedLife

BASELINE_STEPS = 60
MIN_WINDOW_COUNT = 4
BATCH_STEPS = 5  # consecutive steps are correlated, so the test uses batch means


def evaluate_hedonism(life: EncodedLife) -> CriterionVerdict:
    first_phase = life.select_first_phase()
    if len(first_phase) < 2 * BASELINE_STEPS:
        return CriterionVerdict(None, f"The first phase has fewer than {2 * BASELINE_STEPS} steps.")
    segment = first_phase[len(first_phase) // 2 :]
    description = "in the last half"
    if len(first_phase) < len(life):
        description += f" of the first phase (steps {segment.steps[0]:,} to {segment.steps[-1]:,})"
    return _compare_with_baseline(life, segment, description)


def evaluate_readaptation(life: EncodedLife) -> CriterionVerdict:
    phases = [life[phase_slice] for phase_slice in life.find_phase_slices()]
    return_phases = (
        phase
        for phase in phases[2:]
        if len(phase) >= BASELINE_STEPS and _is_same_world(phases[0], phase)
    )
    return_phase = next(return_phases, None)
    if return_phase is None or len(phases[0]) < BASELINE_STEPS:
        return CriterionVerdict(
            None,
            "It needs a world that changes and changes back, "
            f"with {BASELINE_STEPS} steps before and after.",
        )
    description = f"in the first {BASELINE_STEPS} steps back in its first world"
    return _compare_with_baseline(life, return_phase[:BASELINE_STEPS], description)


def _compare_with_baseline(
    life: EncodedLife, segment: EncodedLife, segment_description: str
) -> CriterionVerdict:
    if life.steps[0] > 1:
        return CriterionVerdict(None, f"The trace starts at step {life.steps[0]:,}, not at step 1.")
    baseline = _estimate_satisfaction(life[:BASELINE_STEPS])
    satisfaction = _estimate_satisfaction(segment)
    # Correlation can outlast a batch, as when an agent is stuck in a corner.
    baseline_variance = max(baseline.variance, _compute_window_variance(life))
    gain = compare_means(satisfaction, baseline._replace(variance=baseline_variance))
    is_met = gain.p_value <= SIGNIFICANCE_LEVEL
    finding = (
        f"Satisfaction was {baseline.value:z.2f} in the first {BASELINE_STEPS} steps and "
        f"{satisfaction.value:z.2f} {segment_description}"
    )
    finding += "." if is_met or gain.value <= 0 else ", an increase that is not significant."
    evidence_steps = tuple(segment.steps[:MAX_EVIDENCE_STEPS].tolist())
    return CriterionVerdict(is_met, finding, gain.value, gain.margin, gain.p_value, evidence_steps)


def _estimate_satisfaction(segment: EncodedLife) -> MeanEstimate:
    batches = segment.proclivities[len(segment) % BATCH_STEPS :].reshape(-1, BATCH_STEPS)
    return MeanEstimate.from_sample(batches.mean(axis=1))


def _compute_window_variance(life: EncodedLife) -> float:
    """Return the variance of satisfaction among `BASELINE_STEPS` windows of phase one.

    It is that of the steadier half, because the half in which the agent learned varies with the
    improvement itself.
    """
    proclivities = life.select_first_phase().proclivities
    window_count = len(proclivities) // 2 // BASELINE_STEPS
    if window_count < MIN_WINDOW_COUNT:
        return 0.0
    half_steps = window_count * BASELINE_STEPS
    return min(
        float(half.reshape(window_count, BASELINE_STEPS).mean(axis=1).var(ddof=1))
        for half in (proclivities[:half_steps], proclivities[-half_steps:])
    )


def _is_same_world(first: EncodedLife, second: EncodedLife) -> bool:
    """Return whether two phases have equal walls and proclivities, as far as the trace records."""
    walls = [compute_walls_digest(phase.get_map_rows(phase.phases[0])) for phase in (first, second)]
    return walls[0] == walls[1] and first.find_proclivity_mismatch(second) is None
