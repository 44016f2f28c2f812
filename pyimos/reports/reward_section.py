"""The report's sections on lives that chose from observations: their rewards and policies."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pyimos.analysis.conditions import group_by_condition
from pyimos.analysis.curves import DEFAULT_WINDOW_COUNT, compute_quantile_band, compute_window_ends
from pyimos.analysis.lives import EncodedLife
from pyimos.analysis.recorded_choices import RecordedChoices
from pyimos.analysis.rewards import has_ticks, is_decision_life, tabulate_decisions
from pyimos.reports.charts import MAX_CHART_LINES, Chart, build_chart
from pyimos.reports.page import count_decimal_places, format_number, render_table
from pyimos.reports.policy_section import build_policy_section

MAX_CONDITION_ROWS = 200
CHART_TITLES = {"reward": "Reward per decision", "episode_return": "Return per episode"}
EARLY_COLUMN, LATE_COLUMN = "Early reward", "Late reward"


def build_reward_section(
    trace: pd.DataFrame,
    lives: Sequence[EncodedLife],
    sensor_names: Sequence[str] | None,
    *,
    fits_policies: bool,
) -> dict[str, Any]:
    """Return the variable `rewards` of templates/rewards.html."""
    uses_ticks = has_ticks(trace, lives)
    lives_by_name = group_by_condition(lives)
    decisions = {
        name: tabulate_decisions(trace, group, uses_ticks=uses_ticks)
        for name, group in lives_by_name.items()
    }
    table = pd.DataFrame(
        _summarize_condition(name, len(lives_by_name[name]), frame)
        for name, frame in decisions.items()
    ).sort_values(LATE_COLUMN, ascending=False, kind="stable")
    best_decisions = {name: decisions[name] for name in table["Condition"][:MAX_CHART_LINES]}
    choices = {
        name: RecordedChoices(trace, frame.index[frame["is_late"]].tolist())
        for name, frame in best_decisions.items()
        if fits_policies and is_decision_life(trace, lives_by_name[name][0])
    }
    return {
        "summary": _describe_rewards(table),
        "table": render_table(
            table[:MAX_CONDITION_ROWS].dropna(axis="columns", how="all"), decimal_places=None
        ),
        "condition_count": len(table),
        "charts": _build_charts(best_decisions),
        "time_unit": "tick" if uses_ticks else "step",
        "run_unit": "runs" if uses_ticks else "lives",
        "policies": _fit_policies(choices, sensor_names),
    }


def _summarize_condition(name: str, life_count: int, frame: pd.DataFrame) -> dict[str, Any]:
    late_rows = frame[frame["is_late"]]
    return {
        "Condition": name,
        "Lives": life_count,
        "Decisions": len(frame),
        "Ended episodes": frame["episode_return"].count(),
        EARLY_COLUMN: frame.loc[frame["is_early"], "reward"].mean(),
        LATE_COLUMN: late_rows["reward"].mean(),
        "Late return": late_rows["episode_return"].mean(),
    }


def _describe_rewards(table: pd.DataFrame) -> str:
    decimal_places = count_decimal_places(table[[EARLY_COLUMN, LATE_COLUMN]].abs().to_numpy().max())
    names = table["Condition"].tolist()
    early, late = (
        [format_number(value, decimal_places) for value in table[column]]
        for column in (EARLY_COLUMN, LATE_COLUMN)
    )
    if len(table) == 1:
        return (
            f"The mean reward per decision went from {early[0]} in the first third to {late[0]} "
            "in the last."
        )
    return (
        f"The late reward per decision is highest with {names[0]} ({late[0]}), and lowest with "
        f"{names[-1]} ({late[-1]})."
    )


def _build_charts(decisions: dict[str, pd.DataFrame]) -> list[Chart]:
    last_time = max(int(np.ceil(frame["time"].max())) for frame in decisions.values())
    window = max(1, -(-last_time // DEFAULT_WINDOW_COUNT))
    bands: dict[str, dict[str, pd.DataFrame]] = {column: {} for column in CHART_TITLES}
    for name, frame in decisions.items():
        # Tick 0 completes only fatal decisions, so it is not a window of its own.
        times = np.ceil(frame["time"].to_numpy()).astype(np.int64).clip(min=1)
        windowed = frame.assign(time=compute_window_ends(times, window, last_time))
        means = windowed.groupby(["run", "time"])[list(CHART_TITLES)].mean().reset_index()
        for column in CHART_TITLES:
            bands[column][name] = compute_quantile_band(means["time"], means[column])
    charts = (build_chart(title, bands[column]) for column, title in CHART_TITLES.items())
    return [chart for chart in charts if chart]


def _fit_policies(
    choices: dict[str, RecordedChoices], sensor_names: Sequence[str] | None
) -> dict[str, dict[str, Any]]:
    """Name the sensors of the conditions that have as many as `sensor_names`, or else raise."""
    named_conditions = {
        name
        for name, item in choices.items()
        if len(item.encoder.sensor_types or ()) == len(sensor_names or ())
    } or set(choices)
    policies = {
        name: build_policy_section(item, sensor_names if name in named_conditions else None)
        for name, item in choices.items()
    }
    return {
        name: policy
        | {"is_chance": len(policy["rules"]) > 1 and not choices[name].depends_on_observations()}
        for name, policy in policies.items()
        if policy
    }
