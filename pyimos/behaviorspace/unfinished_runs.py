"""Finding the runs that were still in progress when a table ended.

A table does not mark the end of a run, and a run may end early by its stop condition. However,
NetLogo appends rows as it measures them, so a run in progress has a row close to the file's end.
"""

import pandas as pd

from pyimos.core.arrays import Int64Array

TAIL_ROWS = 100_000
MIN_COMPLETE_RUNS = 2  # that must share a last step for it to count as the time limit


def find_unfinished_runs(runs: Int64Array, steps: Int64Array, *, is_truncated: bool) -> list[int]:
    """Return the unfinished runs, given each row's run and step in the order of the file."""
    last_steps = pd.Series(steps).groupby(runs).max()
    tail_runs = runs[-TAIL_ROWS:]
    positions = pd.Series(range(len(tail_runs))).groupby(tail_runs)
    # Parallel runs are interleaved. The gap is NaN if only final values were recorded.
    max_gap = positions.diff().max()
    rows_after = len(tail_runs) - 1 - positions.max()
    is_active = last_steps.index.isin(rows_after.index[rows_after < max_gap])
    if not is_active.any():
        return []
    ended_steps, active_steps = last_steps[~is_active], last_steps[is_active]
    time_limit = ended_steps.max()
    if is_truncated:
        return list(active_steps.index[active_steps != time_limit])
    # The file may be complete, so a short run is unfinished only if no earlier one ended early.
    has_time_limit = (
        ended_steps.nunique() == 1 and (last_steps == time_limit).sum() >= MIN_COMPLETE_RUNS
    )
    return active_steps.index[active_steps < time_limit].tolist() if has_time_limit else []
