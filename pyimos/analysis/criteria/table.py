"""`pyimos.criteria`: the verdicts of one or more lives, as a DataFrame."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pyimos.analysis.conditions import group_by_condition
from pyimos.analysis.criteria.cues import CueAnalysis
from pyimos.analysis.criteria.hedonism import evaluate_hedonism, evaluate_readaptation
from pyimos.analysis.criteria.history import StepHistory
from pyimos.analysis.criteria.individuation import evaluate_individuation
from pyimos.analysis.criteria.statistics import MeanEstimate, compare_means
from pyimos.analysis.criteria.temperance import evaluate_temperance
from pyimos.analysis.criteria.verdict import CRITERION_NAMES, CriterionVerdict
from pyimos.analysis.lives import EncodedLife, split_lives
from pyimos.core.errors import InputError, format_value

MIN_STEPS = 100
FRACTION_CRITERIA = ("b.1", "b.5")  # their values cannot exceed 1

VerdictsByCriterion = dict[str, CriterionVerdict]


def criteria(
    trace: pd.DataFrame, *, control: pd.DataFrame | None = None, per_life: bool = False
) -> pd.DataFrame:
    """Evaluate lives by the seven criteria of Georgeon and Sakellariou (2012).

    Parameters
    ----------
    trace : pandas.DataFrame
        A trace of one or more lives. Only the columns `life`, `step`, `phase`, `action`,
        `outcome` and `proclivity` are used.
    control : pandas.DataFrame, optional
        A trace of random actions in the same world. It gives the proclivities of the actions
        that a life never tried, which a.2, b.2 and b.4 may need.
    per_life : bool, default False
        Whether to return a row for each life and criterion.

    Returns
    -------
    pandas.DataFrame
        Indexed by criterion, "a.1" to "b.5". `met` is the verdict at the 1% level, and is missing
        if the trace is inconclusive. `value` has the 98% confidence interval `low` to `high`.
        `finding` describes the evidence, and `steps` locates it. For several lives, `met` is the
        majority verdict, `share` the fraction that met the criterion and `unknown` the fraction
        that is inconclusive; `finding` and `steps` are those of the life named in `life`.

    Raises
    ------
    InputError
        If `trace` or `control` is not a trace, or they are from different worlds.
    """
    lives = split_lives(trace)
    controls = split_control_lives(control, lives)
    life_verdicts = [evaluate_life(life, controls) for life in lives]
    if not per_life:
        return aggregate_verdicts(lives, life_verdicts)
    individuation_by_life: dict[Any, CriterionVerdict] = {}
    for group in group_by_condition(lives).values():
        life_ids = (life.life_id for life in group)
        individuation_by_life |= dict.fromkeys(life_ids, evaluate_individuation(group))
    rows = []
    for life, verdicts in zip(lives, life_verdicts, strict=True):
        verdicts["b.5"] = individuation_by_life[life.life_id]
        rows += [
            {"life": life.life_id, **_build_row(criterion, verdicts[criterion])}
            for criterion in CRITERION_NAMES
        ]
    return _build_frame(rows).set_index(["life", "criterion"])


def split_control_lives(
    control: pd.DataFrame | None, lives: Sequence[EncodedLife]
) -> list[EncodedLife]:
    """Return the longest phase of each life of `control`, with the same codes as `lives`."""
    if control is None:
        return []
    encoder = lives[0].encoder
    action_count = len(encoder.actions)
    controls = [life.select_longest_phase() for life in split_lives(control, encoder)]
    if not any((life.actions < action_count).any() for life in controls):
        raise InputError("control is from another world: it has none of the trace's actions.")
    return controls


def evaluate_life(life: EncodedLife, controls: Sequence[EncodedLife] = ()) -> VerdictsByCriterion:
    """Evaluate every criterion except b.5, which needs several lives."""
    verdicts = {"a.1": evaluate_hedonism(life), "b.3": evaluate_readaptation(life)}
    phase = life.select_longest_phase()
    if len(phase) < MIN_STEPS:
        verdict = CriterionVerdict(None, f"The longest phase has fewer than {MIN_STEPS} steps.")
        return verdicts | dict.fromkeys(("a.2", "b.1", "b.2", "b.4"), verdict)
    _validate_control_proclivities(phase, controls)
    history = StepHistory(phase, controls)
    cue_analysis = CueAnalysis(history)
    return verdicts | {
        "a.2": evaluate_temperance(history),
        "b.1": cue_analysis.evaluate_categorization(),
        "b.2": cue_analysis.evaluate_disambiguation(),
        "b.4": cue_analysis.evaluate_active_perception(),
    }


def _validate_control_proclivities(life: EncodedLife, controls: Sequence[EncodedLife]) -> None:
    for control in controls:
        if (code := life.find_proclivity_mismatch(control)) is not None:
            raise InputError(
                "control is from another world: its proclivity of "
                f"{format_value(life.encoder.get_label(code))} differs from the trace's."
            )


def aggregate_verdicts(
    lives: Sequence[EncodedLife], life_verdicts: Sequence[VerdictsByCriterion]
) -> pd.DataFrame:
    """Return a row for each criterion, pooled over `lives`."""
    rows = []
    life_ids: list[Any]
    for criterion in CRITERION_NAMES:
        if criterion == "b.5":
            # Different settings alone make lives differ, so each condition is tested separately.
            groups = group_by_condition(lives).values()
            verdicts = [evaluate_individuation(group) for group in groups]
            life_ids = [None] * len(groups)
        else:
            verdicts = [by_criterion[criterion] for by_criterion in life_verdicts]
            life_ids = [life.life_id for life in lives]
        rows.append(_pool_verdicts(criterion, verdicts, life_ids))
    return _build_frame(rows).set_index("criterion")


def _pool_verdicts(
    criterion: str, verdicts: Sequence[CriterionVerdict], life_ids: Sequence[Any]
) -> dict[str, Any]:
    count = len(verdicts)
    votes = [verdict.is_met for verdict in verdicts]
    met_count, unmet_count = votes.count(True), votes.count(False)
    is_met = True if met_count > count / 2 else False if unmet_count >= count / 2 else None
    example_index = votes.index(is_met if is_met in votes else True)
    pooled = verdicts[example_index]
    if count > 1:
        values = np.array([verdict.value for verdict in verdicts if np.isfinite(verdict.value)])
        if 2 * len(values) < count:  # a minority of the lives is not representative
            values = values[:0]
        margin = np.nan
        if len(values) > 1:
            margin = compare_means(MeanEstimate.from_sample(values), MeanEstimate(0, 0, 1)).margin
        p_values = np.nan_to_num([verdict.p_value for verdict in verdicts], nan=1)
        pooled = pooled._replace(
            is_met=is_met,
            value=float(values.mean()) if len(values) else np.nan,
            margin=margin,
            p_value=float(np.sort(p_values)[count // 2]) if met_count or unmet_count else np.nan,
        )
    return _build_row(
        criterion,
        pooled,
        share=met_count / count,
        unknown=(count - met_count - unmet_count) / count,
        life=life_ids[example_index],
    )


def _build_row(criterion: str, verdict: CriterionVerdict, **extra_columns: Any) -> dict[str, Any]:
    max_value = 1 if criterion in FRACTION_CRITERIA else np.inf
    return {
        "criterion": criterion,
        "name": CRITERION_NAMES[criterion],
        "met": verdict.is_met,
        "value": verdict.value,
        "low": verdict.value - verdict.margin,
        "high": min(verdict.value + verdict.margin, max_value),
        "p_value": verdict.p_value,
        **extra_columns,
        "finding": verdict.finding,
        "steps": verdict.evidence_steps,
    }


def _build_frame(rows: list[dict[str, Any]]) -> pd.DataFrame:
    return pd.DataFrame(rows).astype({"met": "boolean"})
