"""The results of the lives of one condition, and their description in a report."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pyimos.analysis.criteria.table import aggregate_verdicts, evaluate_life
from pyimos.analysis.habits import Habit
from pyimos.analysis.life_summary import (
    LifeSummary,
    compute_optimum_fraction,
    is_assessment,
    summarize_life,
)
from pyimos.analysis.lives import EncodedLife, get_optional_column
from pyimos.analysis.strategies import STRATEGY_WINDOW_STEPS
from pyimos.core.interactions import InteractionKey
from pyimos.reports.page import format_number, join_words

MAX_HABITS = 5
MAX_PHASES = 6
MAX_EVIDENCE_LINKS = 5  # per criterion
STRATEGY_DESCRIPTIONS = {
    "tangential": "it passes the target, turns back and goes straight at it",
    "diagonal": "it approaches the target in a staircase pattern",
    "glancing": "it turns away and back between moves toward the target",
    "orbit": "it circles a target and never reaches it",
}


class SharedHabit(NamedTuple):
    habit: Habit
    life_id: Any  # of the first life that has the habit
    life_count: int


class ConditionSummary:
    """The criteria, habits, strategies and mean satisfaction of `lives`, which share settings."""

    def __init__(
        self,
        name: str,
        trace: pd.DataFrame,
        lives: Sequence[EncodedLife],
        controls: Sequence[EncodedLife],
    ) -> None:
        self.name = name
        self.lives = lives
        self.life_summaries = summaries = [summarize_life(trace, life) for life in lives]
        self.life_verdicts = [evaluate_life(life, controls) for life in lives]
        self.early_satisfaction = float(
            np.mean([summary.early_segment.proclivities.mean() for summary in summaries])
        )
        self.late_satisfaction = float(
            np.mean([summary.late_segment.proclivities.mean() for summary in summaries])
        )

        optima = [summary.optimum for summary in summaries if summary.optimum is not None]
        self.optimum = float(np.mean(optima)) if len(optima) == len(lives) else None
        self.is_noisy_maze = self.optimum is not None and bool(
            (get_optional_column(trace, "flipped", lives[0].row_indices) == 1).any()
        )
        fraction = compute_optimum_fraction(summaries)
        self.optimum_percent = None if fraction is None else f"{format_number(100 * fraction, 0)}%"

        verdicts = aggregate_verdicts(lives, self.life_verdicts)
        self.criterion_rows: list[dict[str, Any]] = [
            {str(key): None if value is pd.NA else value for key, value in row.items()}
            for row in verdicts.reset_index().to_dict("records")
        ]
        for row in self.criterion_rows:
            # Of consecutive steps, link only to the first.
            run_starts = [step for step in row["steps"] if step - 1 not in row["steps"]]
            row["steps"] = run_starts[-MAX_EVIDENCE_LINKS:]
        self.met_criteria = [row["name"].lower() for row in self.criterion_rows if row["met"]]

        self.shared_habits = _count_shared_habits(summaries)
        strategy_names = (summary.strategy.name for summary in summaries if summary.strategy)
        self.strategy_counts = Counter(strategy_names).most_common()

    def describe_results(self) -> str:
        """Return the report's opening paragraph for this condition."""
        is_plural = len(self.lives) > 1
        scope = " of the first phase" if self._has_readaptation_phases() else ""
        sentences = [
            f"{'Mean satisfaction' if is_plural else 'Satisfaction'} went from "
            f"{format_number(self.early_satisfaction)} early in life to "
            f"{format_number(self.late_satisfaction)} in the last third{scope}.",
            self._describe_optimum(),
            self._describe_phases(),
            self._describe_behaviors() if is_plural else _describe_behavior(self.life_summaries[0]),
            self._describe_criteria(),
        ]
        return " ".join(filter(None, sentences))

    def _has_readaptation_phases(self) -> bool:
        return is_assessment(self.lives[0]) and len(self.lives[0].find_phase_slices()) > 1

    def _describe_optimum(self) -> str:
        if self.optimum is None:
            return ""
        name = f"maze's optimum{' without noise' if self.is_noisy_maze else ''}"
        if self.optimum_percent is None:
            return f"The {name} is {format_number(self.optimum)}."
        return f"That is {self.optimum_percent} of the {name}, {format_number(self.optimum)}."

    def _describe_phases(self) -> str:
        phase_means = [
            [life.proclivities[phase].mean() for phase in life.find_phase_slices()]
            for life in self.lives
        ]
        if len(set(map(len, phase_means))) > 1 or len(phase_means[0]) > MAX_PHASES:
            return "The world changed in mid-life."
        if len(phase_means[0]) == 1:
            return ""
        means_text = ", ".join(map(format_number, np.mean(phase_means, axis=0)))
        return f"The world changed in mid-life; by phase, satisfaction was {means_text}."

    def _describe_behaviors(self) -> str:
        life_count = len(self.lives)
        if self.strategy_counts:
            counts_text = ", ".join(f"{name} {count:,}" for name, count in self.strategy_counts)
            return f"Final strategies of the {life_count:,} lives: {counts_text}."
        main_habits = [summary.habits[0] for summary in self.life_summaries if summary.habits]
        cycle_count = sum(habit.is_cycle for habit in main_habits)
        return (
            f"Of {life_count:,} lives, {len(main_habits):,} formed habits and {cycle_count:,} "
            "ended in an uninterrupted cycle."
        )

    def _describe_criteria(self) -> str:
        names = self.met_criteria
        if names:
            subject = "Most lives meet" if len(self.lives) > 1 else "It meets"
            text = f"{subject} {len(names)} of the seven criteria: {join_words(names)}."
        else:
            text = "No criterion is shown to be met."
        if inconclusive_count := sum(row["met"] is None for row in self.criterion_rows):
            text += f" For {inconclusive_count}{' more' * bool(names)}, the trace is inconclusive."
        return text


def _describe_behavior(summary: LifeSummary) -> str:
    if (strategy := summary.strategy) and strategy.name in STRATEGY_DESCRIPTIONS:
        return (
            f"From step {strategy.onset_step:,} its strategy is {strategy.name}: "
            f"{STRATEGY_DESCRIPTIONS[strategy.name]}. It reached {strategy.target_count:,} "
            f"target{'' if strategy.target_count == 1 else 's'} in its last "
            f"{min(STRATEGY_WINDOW_STEPS, len(summary.life)):,} steps."
        )
    if not summary.habits:
        return "It formed no habit."
    habit = summary.habits[0]
    if not habit.is_cycle:
        return f"Its strongest habit covers {habit.coverage:.0%} of its late steps."
    length = len(habit.interactions)
    cycle_text = "one interaction" if length == 1 else f"one cycle of {length:,} steps"
    return f"From step {habit.onset_step:,} it repeats {cycle_text}."


def _count_shared_habits(summaries: Sequence[LifeSummary]) -> list[SharedHabit]:
    """Return the `MAX_HABITS` habits that the most lives have."""
    shared_habits: dict[tuple[InteractionKey, ...], SharedHabit] = {}
    for summary in summaries:
        for habit in summary.habits:
            key = _canonicalize_cycle(habit.interactions) if habit.is_cycle else habit.interactions
            shared = shared_habits.get(key, SharedHabit(habit, summary.life.life_id, 0))
            shared_habits[key] = shared._replace(life_count=shared.life_count + 1)
    return sorted(
        shared_habits.values(), key=lambda shared: (-shared.life_count, -shared.habit.coverage)
    )[:MAX_HABITS]


def _canonicalize_cycle(cycle: tuple[InteractionKey, ...]) -> tuple[InteractionKey, ...]:
    """Return the lexicographically least rotation, since lives may enter `cycle` anywhere."""
    least = min(cycle)
    return min(cycle[i:] + cycle[:i] for i, interaction in enumerate(cycle) if interaction == least)
