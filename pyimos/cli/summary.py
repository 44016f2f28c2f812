"""The summary that `pyimos run` prints."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from pyimos.analysis.habits import Habit
from pyimos.analysis.life_summary import LifeSummary, compute_optimum_fraction, summarize_life
from pyimos.analysis.lives import select_life
from pyimos.analysis.strategies import STRATEGY_WINDOW_STEPS
from pyimos.core.satisfaction import count_last_third_steps
from pyimos.traces.notation import format_label
from pyimos.worlds.episodes import EPISODE_COLUMNS

INTERACTIONS_PER_LINE = 12
MAX_HABIT_INTERACTIONS = 5 * INTERACTIONS_PER_LINE


def format_run_summary(trace: pd.DataFrame, files: Sequence[Path], *, planned_steps: int) -> str:
    """Describe the life in `trace`, and list the `files` that the run wrote."""
    attrs, step_count = trace.attrs, len(trace)
    duration = (
        f"{step_count:,} steps"
        if step_count == planned_steps
        else f"stopped after {step_count:,} of {planned_steps:,} steps"
    )
    sections = [[f"{attrs['learner']} in {attrs['world']}, seed {attrs['seed']}: {duration}"]]
    if step_count:
        summary = summarize_life(trace, select_life(trace))
        sections += [
            _format_satisfaction(summary),
            _format_episodes(trace),
            _format_strategy(summary),
            _format_habits(summary.habits),
        ]
    sections.append(["Files", *(f"  {path}" for path in files)])
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def format_assessment_summary(
    trace: pd.DataFrame, verdicts: pd.DataFrame, files: Sequence[Path]
) -> str:
    """List the `verdicts` from `criteria`, with the reason for each inconclusive one."""
    life_count = trace["life"].nunique()
    lives = "1 life" if life_count == 1 else f"{life_count:,} lives"
    lines = [f"{trace.attrs['learner']} in {trace.attrs['world']}: {lives}", ""]
    for criterion, row in verdicts.iterrows():
        if pd.isna(row["met"]):
            verdict, detail = "inconclusive", row["finding"]
        else:
            verdict = "met" if row["met"] else "not met"
            detail = "" if criterion == "b.5" else f"{row['share']:.0%} of the lives meet it"
        lines.append(f"  {criterion} {row['name']:27} {verdict:13} {detail}".rstrip())
    return "\n".join([*lines, "", "Files", *(f"  {path}" for path in files)])


def _format_satisfaction(summary: LifeSummary) -> list[str]:
    lines = ["Satisfaction (mean proclivity per step)"]
    for name, segment in (("early", summary.early_segment), ("late", summary.late_segment)):
        step_range = f"steps {segment.steps[0]:,} to {segment.steps[-1]:,}"
        lines.append(f"  {name:5} {segment.proclivities.mean():7.2f}   {step_range}")
    if summary.optimum is not None:
        fraction = compute_optimum_fraction([summary])
        suffix = "" if fraction is None else f"; late is {fraction:z.0%} of it"
        lines.append(f"  best  {summary.optimum:7.2f}   the maze's optimum, without noise{suffix}")
    return lines


def _format_episodes(trace: pd.DataFrame) -> list[str]:
    if not set(EPISODE_COLUMNS) <= set(trace.columns):
        return []
    returns = trace.groupby("episode")["reward"].sum()
    ends = trace[trace["terminated"] | trace["truncated"]]
    late_ends = ends[ends["step"] > len(trace) - count_last_third_steps(len(trace))]
    line = f"  {len(ends):,} ended, {len(late_ends):,} of them in the last third"
    if len(late_ends):
        line += f", with mean return {returns.loc[late_ends['episode']].mean():,.2f}"
    return ["Episodes", line]


def _format_strategy(summary: LifeSummary) -> list[str]:
    if (strategy := summary.strategy) is None:
        return []
    onset = "" if strategy.onset_step is None else f" from step {strategy.onset_step:,}"
    window_steps = min(STRATEGY_WINDOW_STEPS, len(summary.life))
    targets = f"targets reached in the last {window_steps:,} steps: {strategy.target_count:,}"
    return ["Strategy", f"  {strategy.name}{onset}; {targets}"]


def _format_habits(habits: Sequence[Habit]) -> list[str]:
    lines = ["Strongest habits (share of late steps, satisfaction, step settled, interactions)"]
    for habit in habits:
        prefix = f"  {habit.coverage:5.0%} {habit.satisfaction:7.2f} {habit.onset_step:7,}   "
        labels = [format_label(*interaction) for interaction in habit.interactions]
        for start in range(0, min(len(labels), MAX_HABIT_INTERACTIONS), INTERACTIONS_PER_LINE):
            lines.append(prefix + "  ".join(labels[start : start + INTERACTIONS_PER_LINE]))
            prefix = " " * len(prefix)
        if len(labels) > MAX_HABIT_INTERACTIONS:
            lines[-1] += f"  ... {len(labels):,} in all"
    return lines if habits else [*lines, "  none"]
