"""Evaluating a table whose row i is the edge at i·180°/n and column j the move at j·180°/n."""

from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pyimos.core.arrays import BoolArray, Float64Array
from pyimos.vision.evidence import CHANCE_LEVEL
from pyimos.vision.invariance import Invariance
from pyimos.vision.rules import BLANK_STATE


def build_ideal_table(orientations: int) -> Float64Array:
    """Return the table of Figure 6: 0.5 for each of the two moves along the edge."""
    return np.tile(np.eye(orientations), 2) / 2


def compute_rms_error(table: Float64Array) -> float:
    """Return the root mean square difference between `table` and the ideal table."""
    return float(np.sqrt(np.mean((table - build_ideal_table(len(table))) ** 2)))


def is_along_edge(best_actions: NDArray[Any]) -> BoolArray:
    """Return whether each row's best action is along its edge. The last axis indexes the rows."""
    row_count = best_actions.shape[-1]
    mask: BoolArray = best_actions % row_count == np.arange(row_count, dtype=best_actions.dtype)
    return mask


def find_correct_rows(table: Float64Array) -> BoolArray:
    """Return the mask of rows whose best move is along the edge. A uniform row has no best move."""
    mask: BoolArray = is_along_edge(table.argmax(axis=1)) & (np.ptp(table, axis=1) > 0)
    return mask


def compute_orientation_difference(first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
    """Return the angle, from 0° to 90°, between lines at `first` and `second` degrees."""
    return np.asarray(abs((first - second + 90) % 180 - 90))


def find_settling_step(is_correct: BoolArray) -> float:
    """Return the 1-based step from which `is_correct` stays true, or infinity if it ends false."""
    if not len(is_correct) or not is_correct[-1]:
        return np.inf
    incorrect_indices = np.flatnonzero(~is_correct)
    return float(incorrect_indices[-1] + 2) if len(incorrect_indices) else 1.0


def find_doubtful_rows(learner: Invariance, trace: pd.DataFrame) -> BoolArray:
    """Extend `learner.doubtful` to chance results of the paper's rules, which keep no statistics.

    That needs a `trace` of all the steps from which `learner` learned.
    """
    doubtful = learner.doubtful
    if learner.rule == "channel" or len(trace) != learner.steps or trace.attrs.get("frozen"):
        return doubtful
    from scipy.special import fdtrc  # slow to import

    # One-way analysis of variance of each state's rewards by action.
    cells = trace["reward"].astype(float).groupby([trace["state"], trace["action"]])
    for state, rows in cells.agg(["size", "mean", "var"]).fillna(0).groupby(level=0):
        sizes, means, variances = rows.to_numpy().T
        degrees = len(sizes) - 1, sizes.sum() - len(sizes)
        between = sizes @ (means - np.average(means, weights=sizes)) ** 2
        if (row_index := cast(int, state)) != BLANK_STATE and min(degrees) > 0:
            within = max((sizes - 1) @ variances, 1e-12)
            p_value = fdtrc(*degrees, between / degrees[0] / (within / degrees[1]))
            doubtful[row_index] |= p_value > CHANCE_LEVEL
    return doubtful


def score_rows(learner: Invariance, doubtful: BoolArray) -> pd.DataFrame:
    """Return each row's edge angle, best move, angular error and evidence."""
    table, spacing_degrees = learner.table, 180 / learner.sensors
    edge_angles = np.arange(learner.sensors) * spacing_degrees
    has_best_move = np.ptp(table, axis=1) > 0
    move_angles = np.where(has_best_move, table.argmax(axis=1) * spacing_degrees, np.nan)
    columns = {
        "edge": edge_angles,
        "best_move": move_angles,
        "error": compute_orientation_difference(edge_angles, move_angles),
        "right": find_correct_rows(table),
        "visits": learner.visits,
        "doubtful": doubtful,
    }
    return pd.DataFrame(columns).rename_axis("state")


def summarize_rows(rows: pd.DataFrame) -> str:
    """Describe `rows` from `score_rows` in prose. A doubtful row may be right by chance."""
    doubtful_angles, reliable_rows = rows["edge"][rows["doubtful"]], rows[~rows["doubtful"]]
    if reliable_rows.empty:
        return (
            "There is too little evidence for any row of the table: its best moves may be chance. "
            "Take more steps, or reduce the noise."
        )
    scope = " with enough evidence" if len(doubtful_angles) else ""
    text = (
        f"For {reliable_rows['right'].sum()} of {len(reliable_rows)} filters{scope}, "
        "the best move runs along the edge."
    )
    if len(doubtful_angles):
        angles = ", ".join(f"{angle:.4g}°" for angle in doubtful_angles)
        text += (
            f" The scene gave too little evidence for the edges at {angles}, so those rows are "
            "unreliable. Take more steps, or use a scene with edges of every orientation."
        )
    return text
