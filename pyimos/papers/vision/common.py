"""Scores and claims that the studies of the 2007 paper share."""

from typing import Any

import numpy as np
import pandas as pd

from pyimos.core.arrays import Float64Array
from pyimos.papers import units
from pyimos.papers.claims import Bound, Claim, Measure, make_effect_measure
from pyimos.papers.estimates import DifferenceOfMeans, SampleMean
from pyimos.vision.image_gaze import PAPER_STEPS
from pyimos.vision.result import HISTOGRAM_STEPS, GazeResult
from pyimos.vision.scenes import LINE_ORIENTATIONS, PHOTOS, compute_line_distances
from pyimos.vision.scores import (
    compute_orientation_difference,
    compute_rms_error,
    find_correct_rows,
)

EXAMPLE_PHOTOS = ("flower", "china", "astronaut", "coffee")
MAX_LINE_DISTANCE_PIXELS = 10
STRAIGHTNESS_WINDOW_MOVES = 10
REWARD_BLOCK_STEPS = 1000
PEAK_BOUND = Bound(low=1.25)
# With such a large motor error, the next gaze position is independent of the selected move.
PASSIVE_OPTIONS: dict[str, Any] = {"motor_error": 1000}
RUN_DESCRIPTION = (
    f"Each run uses the paper's rule and its {PAPER_STEPS:,} steps, and “first” and “last” mean "
    f"{HISTOGRAM_STEPS:,} of them. A row of the table is “right” if its best move is parallel to "
    "its edge. In the passive control the gaze position is random, whichever move is selected."
)


def get_photo_names(quick: bool) -> tuple[str, ...]:
    return EXAMPLE_PHOTOS[:2] if quick else tuple(PHOTOS)


def score_table(table: Float64Array) -> dict[str, float]:
    """Return the columns of a run that compare the learned `table` with the ideal table."""
    spacing_degrees = 180 / len(table)
    angular_errors = compute_orientation_difference(
        np.arange(len(table)) * spacing_degrees, table.argmax(axis=1) * spacing_degrees
    )
    return {
        "rows_right": find_correct_rows(table).mean(),
        "degrees_off": angular_errors.mean(),
        "rms_error": compute_rms_error(table),
    }


def score_run(result: GazeResult) -> dict[str, float]:
    """Return the columns of a run: `score_table`, and statistics of errors, rewards and paths."""
    first_rewards, last_rewards = result.rewards(before=True), result.rewards()
    errors = pd.Series(
        {step: compute_rms_error(snapshot.table) for step, snapshot in result.history.items()}
    )
    total_decrease = errors.iloc[0] - errors.iloc[-1]
    late_decrease = np.interp(0.9 * len(result.trace), errors.index, errors) - errors.iloc[-1]
    block_means = result.trace["reward"].to_numpy().reshape(-1, REWARD_BLOCK_STEPS).mean(axis=1)
    plateau_block_index = int((block_means >= 0.9 * last_rewards.mean()).argmax())
    return {
        **score_table(result.table),
        "rms_error_first": errors.iloc[0],
        "late_fall": late_decrease / total_decrease,
        "reward_first": first_rewards.mean(),
        "reward_last": last_rewards.mean(),
        "plateau": REWARD_BLOCK_STEPS * (1 + plateau_block_index),
        "negative_peak": _compute_peak_height(first_rewards, sign=-1),
        "positive_peak": _compute_peak_height(first_rewards, sign=1),
        "positive_peak_last": _compute_peak_height(last_rewards, sign=1),
        "lowest_first": (first_rewards < -0.8).mean(),
        "negative_first": (first_rewards < -0.5).mean(),
        "negative_last": (last_rewards < -0.5).mean(),
        "highest_last": (last_rewards > 0.8).mean(),
        "straight_before": compute_straightness(result.path(before=True), result.final.actions),
        "straight_after": compute_straightness(result.path(), result.final.actions),
    }


def _compute_peak_height(rewards: Float64Array, sign: int) -> float:
    """Return the density in the outermost fifth of one side of 0, relative to that side's mean."""
    return float(5 * (sign * rewards > 0.8).sum() / max(1, (sign * rewards > 0).sum()))


def compute_straightness(path: pd.DataFrame, action_count: int) -> float:
    """Return the mean axial resultant length of the moves in a window, from 0 to 1.

    The angles are doubled, so that opposite moves along one axis count as aligned.
    """
    vectors = np.exp(4j * np.pi * path["action"].to_numpy() / action_count)
    return float(np.abs(vectors.reshape(-1, STRAIGHTNESS_WINDOW_MOVES).mean(axis=1)).mean())


def compute_line_following_fraction(trace: pd.DataFrame, action_count: int) -> float:
    """Return the fraction of moves that are parallel to a nearby line of the synthetic image."""
    distances = compute_line_distances(trace["x"].to_numpy(), trace["y"].to_numpy())
    is_near = distances <= MAX_LINE_DISTANCE_PIXELS
    angles = trace["action"].to_numpy() * 360 / action_count % 180
    is_parallel = angles == np.arange(LINE_ORIENTATIONS)[:, None] * 180 / LINE_ORIENTATIONS
    return float((is_near & is_parallel).any(axis=0).mean())


def make_learning_claims(
    key_prefix: str, locations: tuple[str, str, str, str], group_by: str | None = None
) -> list[Claim]:
    """Return the claims that the paper makes of both the lines and the photographs.

    `locations` names the paper's figures of the error, the reward, its histogram and the paths.
    """
    error_location, reward_location, histogram_location, path_location = locations

    def make_gain_measures(label: str, expression: str) -> list[Measure]:
        return [
            make_effect_measure(
                label, SampleMean(expression, "paper", group_by), units.THREE_DECIMALS
            ),
            make_effect_measure(
                "Its lead over the passive control",
                DifferenceOfMeans(expression, "paper", "passive", group_by),
                units.THREE_DECIMALS,
            ),
        ]

    return [
        Claim(
            f"{key_prefix}-error",
            error_location,
            "The table's distance from the ideal falls, and levels off.",
            [
                *make_gain_measures("Fall in RMS error", "rms_error_first - rms_error"),
                Measure(
                    "Part of the fall that comes in the last tenth of the run",
                    SampleMean("late_fall", "paper", group_by),
                    units.PERCENTAGE_POINTS._replace(suffix="%"),
                    holds=Bound(high=0.05),
                ),
                Measure(
                    "RMS error at the end",
                    SampleMean("rms_error", "paper", group_by),
                    units.THREE_DECIMALS,
                ),
            ],
        ),
        Claim(
            f"{key_prefix}-reward",
            reward_location,
            "The reward rises.",
            [
                *make_gain_measures("Last rewards less the first", "reward_last - reward_first"),
                Measure(
                    "Mean of the last rewards",
                    SampleMean("reward_last", "paper", group_by),
                    units.THREE_DECIMALS,
                ),
            ],
        ),
        Claim(
            f"{key_prefix}-two-peaks",
            histogram_location,
            "At first the rewards have two peaks, one at each end.",
            [
                Measure(
                    f"Height of the peak at {reward}",
                    SampleMean(column, "paper", group_by),
                    units.TWO_DECIMALS,
                    holds=PEAK_BOUND,
                )
                for reward, column in (("−1", "negative_peak"), ("+1", "positive_peak"))
            ],
            method="A peak's height is the density in the outermost fifth of its side of 0, "
            "divided by that side's mean density. A flat histogram gives 1.",
        ),
        Claim(
            f"{key_prefix}-one-peak",
            histogram_location,
            "In the end only the positive peak is left.",
            [
                Measure(
                    "Height of the last rewards' peak at +1",
                    SampleMean("positive_peak_last", "paper", group_by),
                    units.TWO_DECIMALS,
                    holds=PEAK_BOUND,
                ),
                Measure(
                    "Last rewards below −0.5, as a multiple of the first",
                    SampleMean("negative_last / negative_first", "paper", group_by),
                    units.TWO_DECIMALS,
                    holds=Bound(high=0.5),
                    partly=Bound(high=1),
                ),
                Measure(
                    "The same in the passive control",
                    SampleMean("negative_last / negative_first", "passive", group_by),
                    units.TWO_DECIMALS,
                ),
            ],
        ),
        Claim(
            f"{key_prefix}-paths",
            path_location,
            "The gaze starts as a random walk, and comes to move in long straight runs.",
            make_gain_measures("Gain in straightness", "straight_after - straight_before"),
            method=f"Straightness is 1 if {STRAIGHTNESS_WINDOW_MOVES} consecutive moves lie on one "
            "axis. It is measured on frozen copies of the agent from before and after learning.",
        ),
    ]
