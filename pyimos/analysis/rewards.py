"""Rewards over time, for lives that choose from observations and may begin and end in mid-run."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pyimos.analysis.lives import EncodedLife, get_optional_column
from pyimos.core.arrays import Int64Array
from pyimos.core.satisfaction import count_last_third_steps
from pyimos.learners.labels import END_LABEL
from pyimos.traces.columns import DECISION_COLUMNS
from pyimos.worlds.episodes import EPISODE_COLUMNS

OBSERVATION_LEARNER_NAMES = ("fitted-q", "q-learning")


def is_decision_life(trace: pd.DataFrame, life: EncodedLife) -> bool:
    """Return whether `life` was recorded through `imos:choose-action` or `RecordingAgent`."""
    if life.settings.get("interactions") or _has_gym_columns(trace, life):
        return False
    return _has_values(trace, life, DECISION_COLUMNS)


def is_gym_observation_life(trace: pd.DataFrame, life: EncodedLife) -> bool:
    """Return whether the learner of `life` took a Gymnasium environment's observations."""
    return life.settings.get("learner") in OBSERVATION_LEARNER_NAMES and _has_gym_columns(
        trace, life
    )


def tabulate_decisions(
    trace: pd.DataFrame, lives: Sequence[EncodedLife], *, uses_ticks: bool
) -> pd.DataFrame:
    """Return a row per decision of `lives`, indexed by its position in `trace`.

    `run` numbers the repetitions: NetLogo's runs if `uses_ticks`, and otherwise the lives. `time`
    is the tick or the step. `is_early` and `is_late` mark the first and last third of a run's
    decisions. `episode_return` is NaN except at the end of an episode.
    """
    row_indices = np.concatenate([life.row_indices for life in lives])
    life_codes = np.repeat(np.arange(len(lives)), list(map(len, lives)))
    rewards = pd.Series(np.concatenate([life.proclivities for life in lives]), row_indices)
    is_end = (trace["outcome"].iloc[row_indices] == END_LABEL).to_numpy(bool)
    for name in ("terminated", "truncated"):
        is_end = is_end | (get_optional_column(trace, name, row_indices) == 1)
    episodes: Int64Array = np.cumsum(is_end) - is_end
    frame = pd.DataFrame(
        {
            "run": life_codes,
            "time": np.concatenate([life.steps for life in lives]),
            "reward": rewards,
            "episode_return": rewards.groupby([life_codes, episodes]).cumsum().where(is_end),
        }
    )
    if uses_ticks:
        keys = [name for name in ("run", "file") if name in trace]
        runs = trace[keys].iloc[row_indices].groupby(keys, dropna=False).ngroup() if keys else 0
        frame["run"] = np.asarray(runs)
        ticks = get_optional_column(trace, "tick", row_indices)
        frame["time"], frame["is_end"] = ticks, is_end
        frame = frame.sort_index()
        frame["time"] = pd.concat([_accumulate_ticks(run) for _, run in frame.groupby("run")])
    groups = frame.groupby("run")
    third_counts = groups["run"].transform("size").map(count_last_third_steps)
    frame["is_early"] = groups.cumcount() < third_counts
    frame["is_late"] = groups.cumcount(ascending=False) < third_counts
    return frame


def has_ticks(trace: pd.DataFrame, lives: Sequence[EncodedLife]) -> bool:
    """Return whether every step of `lives` has a tick, and the ticks advance."""
    row_indices = np.concatenate([life.row_indices for life in lives])
    return bool(np.ptp(get_optional_column(trace, "tick", row_indices)) > 0)


def _accumulate_ticks(run: pd.DataFrame) -> "pd.Series[float]":
    """Return the ticks of `run`, continued across any `reset-ticks`."""
    ticks: pd.Series[float] = run["time"]
    # The row of a death has the tick of its choice, so a decrease there is no reset.
    decreases = -ticks[~run["is_end"]].diff().clip(upper=0)
    return ticks + decreases.reindex(ticks.index).fillna(0).cumsum()


def _has_gym_columns(trace: pd.DataFrame, life: EncodedLife) -> bool:
    return _has_values(trace, life, EPISODE_COLUMNS)


def _has_values(trace: pd.DataFrame, life: EncodedLife, names: Sequence[str]) -> bool:
    return all(name in trace and pd.notna(trace[name].iat[life.row_indices[0]]) for name in names)
