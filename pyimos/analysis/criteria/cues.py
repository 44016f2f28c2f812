"""Criteria b.1, b.2 and b.4: habits in which an earlier outcome determines the action.

A cue is an interaction some steps earlier, and its alternatives are the other outcomes of the
same action. The agent's actions alone are therefore never a cue, and no fixed sequence can pass.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pyimos.analysis.criteria.history import (
    MAX_TESTED_HABITS,
    MIN_CASE_COUNT,
    MIN_HABIT_COUNT,
    StepHistory,
)
from pyimos.analysis.criteria.statistics import (
    DifferenceEstimate,
    apply_bonferroni,
    compare_within_strata,
)
from pyimos.analysis.criteria.verdict import SIGNIFICANCE_LEVEL, CriterionVerdict, quote_label
from pyimos.analysis.lives import factorize_rows
from pyimos.core.arrays import BoolArray, Float64Array, Int64Array

MIN_LIFT = 0.3  # lift is P(action | cue) - P(action | alternatives)
MATCHING_DEPTH = 3  # actions up to the cue
CONFOUNDING_DEPTHS = (12, 8, 5)
LAGS = range(1, 9)
FREQUENT_HABIT_COUNT = 30  # late occurrences, rarely reached by chance


class CuedHabit(NamedTuple):
    lag: int
    cue: int
    action: int
    previous_interaction: int  # immediately before `action`; part of the context if `lag` > 1
    example_index: int
    late_count: int


class HabitCandidates(NamedTuple):
    """The (cue, action) pairs that are frequent in late life, at one lag."""

    example_indices: Int64Array
    late_counts: Int64Array
    lifts: Float64Array  # NaN for a cue without alternatives
    varying_actions: Int64Array  # those with enough cases of both a cue and its alternatives


class HabitSearchResult(NamedTuple):
    significant_habits: list[tuple[CuedHabit, DifferenceEstimate]]  # by corrected p-value
    fallback_verdict: CriterionVerdict  # applies if there are none


class HabitGain(NamedTuple):
    habit: CuedHabit
    horizon: int  # the number of steps over which proclivity is summed
    gain: DifferenceEstimate
    p_value: float  # the larger of those of the lift and the gain


class CueAnalysis:
    """Evaluates b.1, b.2 and b.4 on one `history`, sharing their intermediate results."""

    def __init__(self, history: StepHistory) -> None:
        self.history = history
        self._candidates_by_lag = {lag: _find_candidates(history, lag) for lag in LAGS}
        self._lift_cache: dict[CuedHabit, DifferenceEstimate] = {}
        self._indices_by_action = np.argsort(history.actions, kind="stable")
        self._action_offsets = np.searchsorted(
            history.actions[self._indices_by_action], np.arange(len(history.encoder.actions) + 1)
        )

    def evaluate_categorization(self) -> CriterionVerdict:
        result = self._search_habits(LAGS[:1], None, "the last outcome")
        if not result.significant_habits:
            return result.fallback_verdict
        habit, lift = result.significant_habits[0]
        finding = (
            f"{self._describe_habit(habit)}, {100 * lift.value:.0f} points more often than after "
            "another outcome of the same actions."
        )
        evidence_steps = self._find_evidence_steps(habit)
        return CriterionVerdict(
            True, finding, lift.value, lift.margin, lift.p_value, evidence_steps
        )

    def evaluate_disambiguation(self) -> CriterionVerdict:
        result = self._search_habits(LAGS[1:], None, "an outcome before the last")
        return self._evaluate_gain(result, allow_unsensed=False)

    def evaluate_active_perception(self) -> CriterionVerdict:
        life = self.history.life
        sensing_actions = np.setdiff1d(life.actions, life.actions[life.proclivities > 0])
        if not len(sensing_actions):
            return CriterionVerdict(
                None, "Every action can have a positive proclivity, so none is purely sensing."
            )
        result = self._search_habits(LAGS, sensing_actions, "the outcome of a sensing action")
        return self._evaluate_gain(result, allow_unsensed=True)

    def _search_habits(
        self, lags: Iterable[int], cue_actions: Int64Array | None, cue_description: str
    ) -> HabitSearchResult:
        """Find the habits that depend on a cue at one of `lags`, from `cue_actions` or any."""
        history = self.history
        habits: list[CuedHabit] = []
        test_count, has_variation = 0, False
        for lag in lags:
            indices, counts, lifts, varying_actions = self._candidates_by_lag[lag]
            if cue_actions is not None:
                is_eligible = np.isin(history.actions[indices - lag], cue_actions)
                indices, counts = indices[is_eligible], counts[is_eligible]
                lifts = lifts[is_eligible]
                varying_actions = np.intersect1d(varying_actions, cue_actions)
            test_count += int(np.isfinite(lifts).sum())
            has_variation |= len(varying_actions) > 0
            has_lift = lifts >= MIN_LIFT
            for index, count in zip(indices[has_lift], counts[has_lift], strict=True):
                cue, previous_interaction = history.interactions[[index - lag, index - 1]].tolist()
                action = int(history.actions[index])
                habits.append(CuedHabit(lag, cue, action, previous_interaction, index, count))
        habits.sort(key=lambda habit: (-habit.late_count, habit.example_index))
        tested_habits = [
            (habit, apply_bonferroni(self._estimate_novel_lift(habit), test_count))
            for habit in habits[:MAX_TESTED_HABITS]
        ]
        significant_habits = [
            (habit, lift)
            for habit, lift in tested_habits
            if lift.p_value <= SIGNIFICANCE_LEVEL and not self._is_confounded(habit)
        ]
        significant_habits.sort(key=lambda pair: pair[1].p_value)
        if not has_variation and not test_count:
            fallback = CriterionVerdict(None, f"Late in life, {cue_description} rarely varied.")
        elif history.is_novel[history.is_late].mean() < 0.5 and any(
            habit.late_count >= FREQUENT_HABIT_COUNT and lift.case_count < MIN_HABIT_COUNT
            for habit, lift in tested_habits
        ):
            finding = f"The life is too repetitive to show the effect of {cue_description}."
            fallback = CriterionVerdict(None, finding)
        else:
            finding = f"No late habit was shown to depend on {cue_description}."
            fallback = CriterionVerdict(False, finding, 0.0)
        return HabitSearchResult(significant_habits, fallback)

    def _get_action_indices(self, action: int) -> Int64Array:
        start, stop = self._action_offsets[action], self._action_offsets[action + 1]
        return self._indices_by_action[start:stop]

    def _filter_by_context(self, habit: CuedHabit, indices: Int64Array) -> Int64Array:
        """Return those of `indices` that follow the cue of `habit` or one of its alternatives."""
        history = self.history
        cue_action = history.actions[habit.example_index - habit.lag]
        is_match: BoolArray = history.get_lagged(history.actions, indices, habit.lag) == cue_action
        if habit.lag > 1:
            is_match &= history.interactions[indices - 1] == habit.previous_interaction
        return indices[is_match]

    def _find_context_indices(self, habit: CuedHabit) -> Int64Array:
        """Return the subject's steps after the cue or an alternative, whatever their action."""
        history = self.history
        indices: Int64Array = self._get_action_indices(history.actions[habit.example_index - 1]) + 1
        return self._filter_by_context(habit, indices[indices < len(history.life)])

    def _is_cued(self, habit: CuedHabit, indices: Int64Array) -> BoolArray:
        history = self.history
        mask: BoolArray = history.get_lagged(history.interactions, indices, habit.lag) == habit.cue
        return mask

    def _estimate_lift(
        self, habit: CuedHabit, indices: Int64Array, depth: int
    ) -> DifferenceEstimate:
        """Estimate the lift at `indices`, stratified by the `depth` actions up to the cue."""
        takes_action = (self.history.actions[indices] == habit.action).astype(np.float64)
        strata = self.history.encode_preceding_actions(indices - habit.lag + 1, depth)
        return compare_within_strata(strata, self._is_cued(habit, indices), takes_action)

    def _estimate_novel_lift(self, habit: CuedHabit) -> DifferenceEstimate:
        if habit not in self._lift_cache:
            indices = self._find_context_indices(habit)
            novel_indices = indices[self.history.is_novel[indices]]
            self._lift_cache[habit] = self._estimate_lift(habit, novel_indices, MATCHING_DEPTH)
        return self._lift_cache[habit]

    def _is_confounded(self, habit: CuedHabit) -> bool:
        """Return whether the cue only marks a position in a fixed action sequence.

        In that case the lift vanishes when the strata cover more of the preceding actions.
        """
        indices = self._find_context_indices(habit)
        for depth in CONFOUNDING_DEPTHS:
            lift = self._estimate_lift(habit, indices, depth)
            if lift.case_count >= MIN_HABIT_COUNT:
                return lift.value < MIN_LIFT / 2
        return False

    def _evaluate_gain(
        self, result: HabitSearchResult, *, allow_unsensed: bool
    ) -> CriterionVerdict:
        """Test whether a habit's action has a higher proclivity with its cue than without."""
        if not result.significant_habits:
            return result.fallback_verdict
        test_count = 2 * len(result.significant_habits)
        tests = []
        for habit, lift in result.significant_habits:
            for horizon in (1, 2):
                gain = self._estimate_gain(habit, horizon, allow_unsensed)
                gain = apply_bonferroni(gain, test_count)
                tests.append(HabitGain(habit, horizon, gain, max(gain.p_value, lift.p_value)))

        def rank_test(test: HabitGain) -> tuple[bool, int, int, float]:
            # Of the habits that pass, the simplest is the clearest evidence.
            return test.p_value > SIGNIFICANCE_LEVEL, test.horizon, test.habit.lag, test.p_value

        habit, horizon, gain, p_value = min(tests, key=rank_test)
        is_met = p_value <= SIGNIFICANCE_LEVEL
        undersampled_habits = [
            test.habit
            for test in tests
            if test.horizon == 1 and test.gain.case_count < MIN_CASE_COUNT
        ]
        if is_met:
            duration = " over two steps" if horizon == 2 else ""
            conclusion = f"which earns {gain.value:.2f} more{duration} than without that cue."
        elif undersampled_habits:
            habit = undersampled_habits[0]
            finding = (
                f"{self._describe_habit(habit)}, but it rarely did so without that cue, "
                f"so the gain is unknown.{self.history.control_hint}"
            )
            return CriterionVerdict(None, finding, evidence_steps=self._find_evidence_steps(habit))
        else:
            conclusion = "but the gain is not significant."
        finding = f"{self._describe_habit(habit)}, {conclusion}"
        evidence_steps = self._find_evidence_steps(habit)
        return CriterionVerdict(is_met, finding, gain.value, gain.margin, p_value, evidence_steps)

    def _estimate_gain(
        self, habit: CuedHabit, horizon: int, allow_unsensed: bool
    ) -> DifferenceEstimate:
        """Estimate the action's return over `horizon` after the cue, minus after an alternative.

        With `allow_unsensed`, all uncued trials are the baseline if the alternatives are too few.
        """
        history = self.history
        trials = self._get_action_indices(habit.action)
        trials = trials[history.has_successor[trials] | (horizon == 1)]

        def compare_returns(
            indices: Int64Array, is_cued: BoolArray, *covariates: Int64Array
        ) -> DifferenceEstimate:
            returns = history.proclivities[indices]
            if horizon == 2:  # a turn is rewarded only through the next move
                returns = returns + history.proclivities[indices + 1]
                covariates = (*covariates, history.actions[indices + 1])
            strata = factorize_rows(history.is_subject[indices], *covariates)
            return compare_within_strata(strata, is_cued, returns)

        indices = self._filter_by_context(habit, trials)
        # A control step counts only if the subject also took its action path from cue to action.
        is_subject = history.is_subject[indices]
        paths = history.encode_preceding_actions(indices, habit.lag)
        habit_paths = paths[is_subject & self._is_cued(habit, indices)]
        is_comparable = is_subject | np.isin(paths, habit_paths)
        indices, paths = indices[is_comparable], np.where(is_subject, -1, paths)[is_comparable]
        is_cued = self._is_cued(habit, indices)
        gain = compare_returns(indices, is_cued, paths)
        if allow_unsensed and gain.case_count < MIN_CASE_COUNT:
            return compare_returns(trials, np.isin(trials, indices[is_cued]))
        return gain

    def _find_evidence_steps(self, habit: CuedHabit) -> tuple[int, ...]:
        indices = self._find_context_indices(habit)
        is_example = self._is_cued(habit, indices) & (self.history.actions[indices] == habit.action)
        return self.history.get_evidence_steps(indices[is_example])

    def _describe_habit(self, habit: CuedHabit) -> str:
        encoder = self.history.encoder
        cue = quote_label(encoder.get_label(habit.cue))
        action = quote_label(encoder.actions[habit.action])
        if habit.lag == 1:
            return f"After {cue} it takes {action}"
        previous = quote_label(encoder.get_label(habit.previous_interaction))
        return f"After {previous} it takes {action} if it enacted {cue} {habit.lag} steps before"


def _find_candidates(history: StepHistory, lag: int) -> HabitCandidates:
    indices = np.arange(min(lag, len(history.life)), len(history.life))
    cue_actions, is_late = history.actions[indices - lag], history.is_late[indices]
    # A context comprises a cue and its alternatives.
    if lag == 1:
        contexts = factorize_rows(cue_actions)
    else:
        contexts = factorize_rows(cue_actions, history.interactions[indices - 1])
    cues = factorize_rows(contexts, history.interactions[indices - lag])
    responses = factorize_rows(contexts, history.actions[indices])
    habits = factorize_rows(cues, history.actions[indices])

    def count_codes(codes: Int64Array, rows: BoolArray | slice) -> Int64Array:
        return np.bincount(codes[rows], minlength=len(indices))

    example_by_habit = np.zeros(len(indices), np.int64)
    example_by_habit[habits] = np.arange(len(indices))
    examples = example_by_habit[count_codes(habits, is_late) >= MIN_HABIT_COUNT]

    def count_cases(rows: BoolArray | slice) -> tuple[Int64Array, ...]:
        """Count the habit, its cue, its action after the alternatives, and the alternatives."""
        habit_counts, cue_counts, response_counts, context_counts = (
            count_codes(codes, rows)[codes[examples]]
            for codes in (habits, cues, responses, contexts)
        )
        return habit_counts, cue_counts, response_counts - habit_counts, context_counts - cue_counts

    habit_counts, cue_counts, uncued_counts, alternative_counts = count_cases(is_late)
    # A converged life may no longer encounter the alternatives; then use the whole life.
    _, _, total_uncued_counts, total_alternative_counts = count_cases(slice(None))
    is_sparse = alternative_counts < MIN_CASE_COUNT
    alternative_counts = np.where(is_sparse, total_alternative_counts, alternative_counts)
    uncued_counts = np.where(is_sparse, total_uncued_counts, uncued_counts)
    denominators = np.where(alternative_counts >= MIN_CASE_COUNT, alternative_counts, np.nan)
    lifts = habit_counts / cue_counts - uncued_counts / denominators

    cue_sizes, context_sizes = (count_codes(codes, is_late)[codes] for codes in (cues, contexts))
    is_varying = (cue_sizes >= MIN_HABIT_COUNT) & (context_sizes - cue_sizes >= MIN_CASE_COUNT)
    varying_actions = np.flatnonzero(np.bincount(cue_actions[is_varying]))
    return HabitCandidates(indices[examples], habit_counts, lifts, varying_actions)
