"""The report on a trace: what its lives learned, which criteria they meet, and the evidence."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from pyimos.analysis.conditions import format_title, group_by_condition
from pyimos.analysis.criteria.table import split_control_lives
from pyimos.analysis.curves import (
    FRACTION_MEASURES,
    MEASURE_LABELS,
    compute_curves,
    compute_quantile_band,
)
from pyimos.analysis.lives import EncodedLife, split_lives
from pyimos.analysis.rewards import is_decision_life, is_gym_observation_life
from pyimos.analysis.settings_text import format_settings
from pyimos.core.errors import InputError
from pyimos.core.files import PathLike
from pyimos.core.interactions import InteractionKey
from pyimos.reports.charts import MAX_CHART_LINES, Chart, build_chart
from pyimos.reports.condition_summary import ConditionSummary
from pyimos.reports.experiment_report import (
    Experiment,
    is_experiment,
    write_experiment_report,
)
from pyimos.reports.key_section import build_key_section
from pyimos.reports.page import render_table, write_page
from pyimos.reports.policy_section import build_policy_section
from pyimos.reports.replay import MAX_REPLAY_LIVES, ReplayEncoder
from pyimos.reports.reward_section import build_reward_section
from pyimos.traces.columns import REQUIRED_COLUMNS
from pyimos.traces.notation import format_label

MAX_TABLE_ROWS = 200
MAX_SCHEMAS = 10
NO_SENSORS_MESSAGE = (
    "sensor_names or --sensors applies to a saved learner, or to a trace of choices from "
    "observations. These results have no such choice."
)


def write_report(
    results: pd.DataFrame,
    path: PathLike,
    *,
    control: pd.DataFrame | None = None,
    learner: object = None,
    experiment: pd.DataFrame | None = None,
    sensor_names: Sequence[str] | None = None,
) -> Path:
    """Write a self-contained HTML report on a trace or a BehaviorSpace experiment.

    For lives that chose from observations, it shows rewards and policies in place of the criteria.

    Parameters
    ----------
    results : pandas.DataFrame
        A trace of one or more lives, or a DataFrame from `read_behaviorspace`.
    path : str or path-like
        The file to write.
    control : pandas.DataFrame, optional
        A trace of random actions in the same world, as for `criteria`.
    learner : object, optional
        The life's learner. The report then also shows its schemas, machine or policy.
    experiment : pandas.DataFrame, optional
        The result of `read_behaviorspace` for the experiment that recorded the trace. The page
        then leads with its metrics, and groups lives by the parameters of their runs.
    sensor_names : sequence of str, optional
        A name for each sensor, for the policy.

    Returns
    -------
    pathlib.Path
        The path of the file.
    """
    if is_experiment(results):
        if not set(REQUIRED_COLUMNS).issubset(results.columns):
            if sensor_names:
                raise InputError(NO_SENSORS_MESSAGE)
            return write_experiment_report(results, path)
        results = results[results["step"] > 0]  # BehaviorSpace also measures before the first step
    if isinstance(results, pd.DataFrame) and "step" in results and results.empty:
        return write_page(path, "base.html", title="The trace has no steps")
    lives = split_lives(results)
    title, experiment_section = format_title(lives), None
    if experiment is not None:
        if not is_experiment(experiment) or "run" not in experiment or "run" not in results:
            raise InputError(
                "experiment must come from read_behaviorspace, "
                "and both experiment and results must have the column run."
            )
        runs = Experiment(experiment)
        lives = _attach_run_parameters(results, lives, runs.extract_run_conditions())
        title, experiment_section = runs.title, runs.build_section()
    reward_lives, outcome_lives = _partition_lives(results, lives)
    policy, rewards = build_policy_section(learner, sensor_names), None
    if reward_lives:
        rewards = build_reward_section(
            results, reward_lives, sensor_names, fits_policies=not policy
        )
    if sensor_names and not (policy or (rewards and rewards["policies"])):
        raise InputError(NO_SENSORS_MESSAGE)
    settings = format_settings(lives[0].settings, include_seed=len(lives) == 1)
    values = _describe_outcome_lives(results, outcome_lives, control) if outcome_lives else {}
    condition_count = sum(part.get("condition_count", 0) for part in (values, rewards or {}))
    return write_page(
        path,
        "report.html" if outcome_lives else "reward_report.html",
        title=title,
        experiment=experiment_section,
        life_count=len(outcome_lives or lives),
        step_count=sum(map(len, outcome_lives or lives)),
        rewards=rewards,
        schemas=_list_strongest_schemas(learner, lives[0].encoder.interactions),
        machine=_build_optional_machine_section(learner),
        policy=policy,
        settings=settings if condition_count == 1 else {},
        **values,
    )


def _partition_lives(
    trace: pd.DataFrame, lives: list[EncodedLife]
) -> tuple[list[EncodedLife], list[EncodedLife]]:
    """Return the lives to describe by their rewards, and those to which the criteria apply."""
    # Gymnasium lives stay together, so that a comparison with learners of outcomes is complete.
    if all(is_gym_observation_life(trace, life) for life in lives):
        return lives, []
    reward_lives: list[EncodedLife] = []
    outcome_lives: list[EncodedLife] = []
    for life in lives:
        (reward_lives if is_decision_life(trace, life) else outcome_lives).append(life)
    return reward_lives, outcome_lives


def _describe_outcome_lives(
    results: pd.DataFrame, lives: list[EncodedLife], control: pd.DataFrame | None
) -> dict[str, Any]:
    """Return the variables of the block `criteria` in templates/report.html."""
    controls = split_control_lives(control, lives)
    conditions = [
        ConditionSummary(name, results, group, controls)
        for name, group in group_by_condition(lives).items()
    ]
    conditions.sort(key=lambda condition: -condition.late_satisfaction)
    detailed_conditions = conditions[:MAX_CHART_LINES]
    life_names = _format_life_names(results, lives)
    replay_lives = _select_replay_lives(detailed_conditions, lives)
    replay = ReplayEncoder(
        results,
        {life_names[life.life_id]: life for life in replay_lives},
        _collect_key_steps(detailed_conditions, replay_lives),
    )
    life_table = render_table(_tabulate_lives(conditions, life_names)) if len(lives) > 1 else None
    return {
        "life_names": life_names,
        "conditions": conditions[:MAX_TABLE_ROWS],
        "condition_count": len(conditions),
        "worst_condition": conditions[-1],
        "detailed_conditions": detailed_conditions,
        "charts": _build_curve_charts(results, detailed_conditions),
        "replay": replay.to_dict(),
        "replay_indices": {life.life_id: index for index, life in enumerate(replay_lives)},
        "glyph_legend": replay.glyph_set.legend,
        "key": build_key_section(lives, replay.glyph_set),
        "lacks_settings": len(lives) > 1 and not all("phases" in life.settings for life in lives),
        "max_rows": MAX_TABLE_ROWS,
        "has_control": bool(controls),
        "life_table": life_table,
    }


def _attach_run_parameters(
    trace: pd.DataFrame, lives: Sequence[EncodedLife], parameters_by_run: dict[Any, dict[Any, str]]
) -> list[EncodedLife]:
    runs = trace["run"].iloc[[life.row_indices[0] for life in lives]]
    return [
        replace(life, settings=life.settings | {"parameters": parameters_by_run.get(run, {})})
        for life, run in zip(lives, runs, strict=True)
    ]


def _format_life_names(trace: pd.DataFrame, lives: Sequence[EncodedLife]) -> dict[Any, str]:
    """Name each life by its number and whichever of seed, run, agent and file distinguish lives."""
    first_rows = trace.iloc[[life.row_indices[0] for life in lives]]
    fields = {"seed": [life.settings.get("seed") for life in lives]}
    fields |= {
        name: first_rows[name].tolist() for name in ("run", "agent", "file") if name in trace
    }
    key_fields: dict[str, list[Any]] = {}
    for name, values in fields.items():
        old_keys = set(zip(*key_fields.values(), strict=True)) or {()}
        if len(set(zip(values, *key_fields.values(), strict=True))) > len(old_keys):
            key_fields[name] = values
    life_names = {}
    for index, life in enumerate(lives):
        details = ", ".join(
            f"{name} {values[index]}"
            for name, values in key_fields.items()
            if not pd.isna(values[index])
        )
        life_names[life.life_id] = f"Life {index + 1}" + (f" ({details})" if details else "")
    return life_names


def _select_replay_lives(
    conditions: Sequence[ConditionSummary], lives: Sequence[EncodedLife]
) -> list[EncodedLife]:
    """Return each condition's first life, then those cited as evidence, then any others."""
    lives_by_id = {life.life_id: life for life in lives}
    life_ids = [condition.lives[0].life_id for condition in conditions]
    life_ids += [
        row["life"] for condition in conditions for row in condition.criterion_rows if row["steps"]
    ]
    life_ids += [shared.life_id for condition in conditions for shared in condition.shared_habits]
    unique_ids = list(dict.fromkeys([*life_ids, *lives_by_id]))
    return [lives_by_id[life_id] for life_id in unique_ids[:MAX_REPLAY_LIVES]]


def _collect_key_steps(
    conditions: Sequence[ConditionSummary], lives: Sequence[EncodedLife]
) -> dict[Any, list[int]]:
    """Return, by life ID, the steps that the report links to and then the phase changes."""
    key_steps: dict[Any, list[int]] = {}
    for condition in conditions:
        for row in condition.criterion_rows:
            key_steps.setdefault(row["life"], []).extend(row["steps"])
        for habit, life_id, _ in condition.shared_habits:
            key_steps.setdefault(life_id, []).extend([habit.first_step, habit.onset_step])
    for life in lives:
        key_steps.setdefault(life.life_id, []).extend(_find_phase_change_steps(life))
    return key_steps


def _find_phase_change_steps(life: EncodedLife) -> list[int]:
    return [int(life.steps[phase.start]) for phase in life.find_phase_slices()[1:]]


def _build_curve_charts(trace: pd.DataFrame, conditions: Sequence[ConditionSummary]) -> list[Chart]:
    curves = {
        condition.name: compute_curves(trace, condition.lives, None) for condition in conditions
    }
    lives = [life for condition in conditions for life in condition.lives]
    change_steps = set.intersection(*(set(_find_phase_change_steps(life)) for life in lives))
    learner_names = {life.settings.get("learner") for life in lives}
    titles = {name: MEASURE_LABELS[name] for name in ("satisfaction", "schemas")}
    titles |= {"accuracy": "Steps predicted correctly", "coverage": "Steps with a prediction"}
    for curve in curves.values():
        # Of all steps, since a learner that rarely predicts may be right whenever it does.
        curve["accuracy"] = curve["accuracy"].fillna(0) * curve["coverage"]
    if "planner" in learner_names:  # its column "schemas" counts states
        titles["schemas"] = "Schema or state count" if "imos" in learner_names else "State count"
    charts = (
        build_chart(
            title,
            {
                name: compute_quantile_band(curve["step"], curve[measure])
                for name, curve in curves.items()
            },
            x_markers=sorted(change_steps),
            is_fraction=measure in FRACTION_MEASURES,
        )
        for measure, title in titles.items()
    )
    return [chart for chart in charts if chart]


def _tabulate_lives(
    conditions: Sequence[ConditionSummary], life_names: dict[Any, str]
) -> pd.DataFrame:
    rows = {}
    for condition in conditions:
        for summary, verdicts in zip(
            condition.life_summaries, condition.life_verdicts, strict=True
        ):
            behavior = summary.strategy or next(iter(summary.habits), None)
            rows[summary.life.life_id] = {
                "Life": life_names[summary.life.life_id],
                "Condition": condition.name if len(conditions) > 1 else None,
                "Steps": len(summary.life),
                "Late satisfaction": summary.late_segment.proclivities.mean(),
                "Strategy": summary.strategy and summary.strategy.name,
                "Settled at": behavior and behavior.onset_step,
                "Criteria met": " ".join(sorted(key for key in verdicts if verdicts[key].is_met)),
            }
    frame = pd.DataFrame([rows[life_id] for life_id in list(life_names)[:MAX_TABLE_ROWS]])
    return frame.astype({"Settled at": "Int64"}).dropna(axis="columns", how="all")


def _list_strongest_schemas(
    learner: Any, interactions: Sequence[InteractionKey]
) -> list[tuple[str, str, int, float]]:
    if not hasattr(learner, "strongest"):
        return []
    # The learner concatenates action and outcome.
    labels = {"".join(interaction): format_label(*interaction) for interaction in interactions}
    pattern = re.compile("|".join(map(re.escape, sorted(labels, key=len, reverse=True))))

    def relabel_act(text: str) -> str:
        return pattern.sub(lambda match: labels[match[0]], text)

    return [
        (relabel_act(pre), relabel_act(post), weight, value)
        for pre, post, weight, value in learner.strongest(MAX_SCHEMAS)
    ]


def _build_optional_machine_section(learner: Any) -> dict[str, Any] | None:
    if not callable(getattr(learner, "machine", None)):
        return None
    # Only this section needs Matplotlib and NetworkX, which are slow to import.
    from pyimos.reports.machine_section import build_machine_section

    return build_machine_section(learner)
