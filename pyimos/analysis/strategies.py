"""Classifying how an agent with two eyes approaches its targets, from interaction labels alone."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from pyimos.analysis.lives import EncodedLife, find_onset_index, get_optional_column, split_lives
from pyimos.core.arrays import BoolArray, Int64Array
from pyimos.core.errors import validate_number
from pyimos.traces.notation import MOVE, parse_outcome

STRATEGY_WINDOW_STEPS = 1000
FORAGING_THRESHOLD, CONTINUOUS_FORAGING_THRESHOLD = 20, 10  # targets per window
ORBIT_THRESHOLD = 50  # passes per window
APPROACH_NAMES = ("tangential", "diagonal", "glancing", "other")
LEFT_EYE_BIT, RIGHT_EYE_BIT = 1, 2
BOTH_EYE_BITS = LEFT_EYE_BIT | RIGHT_EYE_BIT


class StrategySummary(NamedTuple):
    """A life's strategy. The counts cover its last `STRATEGY_WINDOW_STEPS`."""

    name: str
    onset_step: int | None
    target_count: int
    is_foraging: bool
    approach_counts: list[int]  # in the order of APPROACH_NAMES


class ApproachEvents:
    """The approaches of a life, each of which ends on a target, and its passes of a target.

    Attributes
    ----------
    end_indices : numpy.ndarray
        The index of each approach's last step.
    approach_codes : numpy.ndarray
        Each approach's type, as an index into `APPROACH_NAMES`.
    pass_indices : numpy.ndarray
        The indices of the moves that lose a target immediately after nearing it.
    """

    def __init__(self, life: EncodedLife) -> None:
        interactions = life.encoder.interactions
        eye_signals = [
            parsed[1:] if (parsed := parse_outcome(outcome)) else (" ", " ")
            for _, outcome in interactions
        ]

        def compute_eye_bits(signal: str) -> Int64Array:
            bits = [
                LEFT_EYE_BIT * (left == signal) + RIGHT_EYE_BIT * (right == signal)
                for left, right in eye_signals
            ]
            return np.array(bits)[life.interactions]

        is_move = np.array([action == MOVE for action, _ in interactions])[life.interactions]
        move_indices = np.flatnonzero(is_move)
        closer_bits = compute_eye_bits("+")[move_indices]
        lost_bits = compute_eye_bits("o")[move_indices]
        previous_bits, next_bits = closer_bits[:-1], closer_bits[1:]
        turn_counts = np.diff(move_indices) - 1
        is_monocular = (previous_bits == LEFT_EYE_BIT) | (previous_bits == RIGHT_EYE_BIT)
        # A mask over consecutive moves for each of APPROACH_NAMES except "other".
        pattern_masks = (
            is_monocular & (turn_counts == 0) & (lost_bits[1:] == previous_bits),
            is_monocular & (turn_counts > 0) & (next_bits == BOTH_EYE_BITS - previous_bits),
            is_monocular & (turn_counts == 2) & (next_bits == previous_bits),
        )
        self.pass_indices = move_indices[1:][pattern_masks[0]]
        self.end_indices = np.flatnonzero(compute_eye_bits("x"))
        # The extra element receives the patterns after the last target.
        codes = np.full(len(self.end_indices) + 1, APPROACH_NAMES.index("other"))
        for code in reversed(range(len(pattern_masks))):  # so that the first match takes priority
            codes[np.searchsorted(self.end_indices, move_indices[1:][pattern_masks[code]])] = code
        self.approach_codes = codes[:-1]


def has_eyes(life: EncodedLife) -> bool:
    outcomes = (life.encoder.interactions[code][1] for code in np.unique(life.interactions))
    return any("|" in outcome and parse_outcome(outcome) for outcome in outcomes)


def approaches(trace: pd.DataFrame) -> pd.DataFrame:
    """Classify the approach to each target that a life reached.

    Parameters
    ----------
    trace : pandas.DataFrame
        A trace of one or more lives of an agent with two eyes.

    Returns
    -------
    pandas.DataFrame
        A row for each `life` and target. `first_step` follows the previous target, `last_step`
        reaches this one, and `approach` is "tangential", "diagonal", "glancing" or "other".
    """
    frames = []
    for life in split_lives(trace):
        events = ApproachEvents(life)
        columns = {
            "life": [life.life_id] * len(events.end_indices),
            "first_step": life.steps[np.r_[0, events.end_indices + 1][:-1]],
            "last_step": life.steps[events.end_indices],
            "approach": np.array(APPROACH_NAMES)[events.approach_codes],
        }
        frames.append(pd.DataFrame(columns))
    return pd.concat(frames, ignore_index=True)


def strategies(trace: pd.DataFrame, *, forages: float | None = None) -> pd.DataFrame:
    """Classify each life's strategy in its last 1,000 steps.

    A foraging life's strategy is its most frequent approach: "tangential", "diagonal" or
    "glancing". That of a life that repeatedly passes a target and reaches none is "orbit".
    Any other is "none".

    Parameters
    ----------
    trace : pandas.DataFrame
        A trace of one or more lives of an agent with two eyes.
    forages : float, optional
        The number of targets per 1,000 steps from which a life counts as foraging. By default
        20, or 10 for an agent that is not on a grid.

    Returns
    -------
    pandas.DataFrame
        A row for each life, indexed by `life`. `settled` is the step from which `strategy` was
        frequent, and `forages` whether the life is foraging. `targets` counts the targets reached,
        and `tangential`, `diagonal`, `glancing` and `other` count them by approach.
    """
    if forages is not None:
        forages = validate_number("forages", forages, 0, STRATEGY_WINDOW_STEPS)
    lives = split_lives(trace)
    summaries = (classify_strategy(trace, life, forages) for life in lives)
    frame = pd.DataFrame(
        [(*fields, *approach_counts) for *fields, approach_counts in summaries],
        columns=["strategy", "settled", "targets", "forages", *APPROACH_NAMES],
    )
    frame.index = pd.Index([life.life_id for life in lives], name="life", tupleize_cols=False)
    return frame.astype({"settled": "Int64"})


def classify_strategy(
    trace: pd.DataFrame, life: EncodedLife, foraging_threshold: float | None = None
) -> StrategySummary:
    events, window_steps = ApproachEvents(life), min(STRATEGY_WINDOW_STEPS, len(life))
    window_start = len(life) - window_steps
    if foraging_threshold is None:
        x = get_optional_column(trace, "x", life.row_indices[window_start:])
        is_off_grid = (x % 1 > 0).any()
        foraging_threshold = CONTINUOUS_FORAGING_THRESHOLD if is_off_grid else FORAGING_THRESHOLD
    approach_counts = np.bincount(
        events.approach_codes[events.end_indices >= window_start], minlength=len(APPROACH_NAMES)
    )
    target_count = int(approach_counts.sum())
    pass_count = (events.pass_indices >= window_start).sum()
    is_foraging = (
        target_count > 0
        and target_count * STRATEGY_WINDOW_STEPS >= foraging_threshold * window_steps
    )
    is_orbiting = target_count == 0 and pass_count * STRATEGY_WINDOW_STEPS >= ORBIT_THRESHOLD * max(
        window_steps, 100
    )
    name, event_indices = "none", None
    if is_foraging and approach_counts[:-1].any():
        code = int(approach_counts[:-1].argmax())
        name = APPROACH_NAMES[code]
        event_indices = events.end_indices[events.approach_codes == code]
    elif is_orbiting:
        name, event_indices = "orbit", events.pass_indices
    onset_step = None
    if event_indices is not None:
        is_event: BoolArray = np.zeros(len(life), bool)
        is_event[event_indices] = True
        late_rate = float(is_event[window_start:].mean())
        onset_step = int(life.steps[find_onset_index(is_event, late_rate)])
    return StrategySummary(name, onset_step, target_count, is_foraging, approach_counts.tolist())
