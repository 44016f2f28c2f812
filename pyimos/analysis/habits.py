"""Habits: the interaction sequences that a life repeats, and their onset."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from pyimos.analysis.lives import EncodedLife, factorize_rows, find_onset_index, split_lives
from pyimos.core.arrays import BoolArray, Int64Array
from pyimos.core.errors import validate_integer
from pyimos.core.interactions import InteractionKey
from pyimos.traces.notation import format_label

MAX_LATE_STEPS = 3000
MAX_MOTIF_LENGTH = 64  # a motif is a habit that is not an uninterrupted cycle
MIN_MOTIF_COUNT = 5
MIN_MOTIF_COVERAGE = 0.1
CYCLE_WINDOW_STEPS = 12_000
MIN_CYCLE_REPETITIONS = 3
MIN_CYCLE_STEPS = 20


class Habit(NamedTuple):
    interactions: tuple[InteractionKey, ...]
    is_cycle: bool  # it repeats without interruption to the end of the life
    coverage: float  # the fraction of the late steps
    satisfaction: float
    first_step: int
    onset_step: int

    @property
    def text(self) -> str:
        return "  ".join(format_label(*interaction) for interaction in self.interactions)


def habits(trace: pd.DataFrame, count: int = 3) -> pd.DataFrame:
    """Find the interaction sequences that cover most of the last third of each life.

    Parameters
    ----------
    trace : pandas.DataFrame
        A trace of one or more lives.
    count : int, default 3
        The maximum number of habits per life.

    Returns
    -------
    pandas.DataFrame
        A row for each `life` and habit. `habit` is the sequence as text, `interactions` as
        (action, outcome) pairs, and `length` its number of steps. `share` is the fraction of the
        late steps that it covers, and `satisfaction` its mean proclivity. `first_step` is its
        first occurrence, and `settled` the step from which it is frequent. A life that ends in
        an uninterrupted `cycle` has only that habit. A life that repeats nothing above chance
        level has no row.
    """
    count = validate_integer("count", count, 1, 1000)
    rows = [
        (
            life.life_id,
            habit.text,
            len(habit.interactions),
            habit.is_cycle,
            habit.coverage,
            habit.satisfaction,
            habit.first_step,
            habit.onset_step,
            habit.interactions,
        )
        for life in split_lives(trace)
        for habit in find_habits(life, count)
    ]
    columns = ["life", "habit", "length", "cycle", "share", "satisfaction", "first_step", "settled"]
    return pd.DataFrame(rows, columns=[*columns, "interactions"])


def find_habits(life: EncodedLife, max_count: int = 3) -> list[Habit]:
    """Return up to `max_count` habits of `life`, by decreasing coverage."""
    late = life.select_last_third()[-MAX_LATE_STEPS:]
    if cycle := _find_final_cycle(life, len(late)):
        return [cycle]
    motifs: list[Habit] = []
    is_uncovered = np.ones(len(late), bool)
    action_count = len(np.unique(life.actions))
    # Greedy dictionary compression: extract the motif that saves the most symbols, and repeat.
    while len(motifs) < max_count and (best := _find_best_motif(late, is_uncovered, action_count)):
        late_starts, length = best
        is_uncovered &= ~_compute_coverage_mask(late_starts, length, len(late))
        occurrence = late[late_starts[-1] : late_starts[-1] + length]
        all_starts = _find_occurrences(life.interactions, occurrence.interactions)
        is_covered = _compute_coverage_mask(all_starts, length, len(life))
        motifs.append(
            _build_habit(
                life,
                occurrence,
                is_cycle=False,
                coverage=len(late_starts) * length / len(late),
                first_index=int(all_starts[0]),
                onset_index=find_onset_index(is_covered, float(is_covered[-len(late) :].mean())),
            )
        )
    return sorted(motifs, key=lambda habit: -habit.coverage)


def _build_habit(
    life: EncodedLife,
    occurrence: EncodedLife,
    *,
    is_cycle: bool,
    coverage: float,
    first_index: int,
    onset_index: int,
) -> Habit:
    # A proclivity can vary between occurrences, so average it over the occurrence's phases.
    is_sample = np.isin(life.phases, occurrence.phases)
    is_sample[: max(0, len(life) - len(life.select_last_third()) - len(occurrence))] = False
    mean_proclivities = (
        pd.Series(life.proclivities[is_sample]).groupby(life.interactions[is_sample]).mean()
    )
    return Habit(
        interactions=tuple(life.encoder.interactions[code] for code in occurrence.interactions),
        is_cycle=is_cycle,
        coverage=coverage,
        satisfaction=float(mean_proclivities[occurrence.interactions].mean()),
        first_step=int(life.steps[first_index]),
        onset_step=int(life.steps[onset_index]),
    )


def _find_final_cycle(life: EncodedLife, late_step_count: int) -> Habit | None:
    """Return the cycle in which `life` ends, if it covers at least half of `late_step_count`."""
    codes = life.interactions
    periods = _compute_prefix_periods(codes[-CYCLE_WINDOW_STEPS:][::-1])
    lengths = np.arange(1, len(periods) + 1)
    min_length = max(late_step_count / 2, MIN_CYCLE_STEPS)
    is_periodic = (lengths >= MIN_CYCLE_REPETITIONS * periods) & (lengths >= min_length)
    if not is_periodic.any():
        return None
    period = int(periods[is_periodic][-1])
    mismatches = np.flatnonzero(codes[period:] != codes[:-period])
    onset_index = int(mismatches[-1]) + 1 if len(mismatches) else 0
    # The last complete repetition has the current proclivities.
    last_start = onset_index + ((len(life) - onset_index) // period - 1) * period
    occurrence = life[last_start : last_start + period]
    starts = _find_occurrences(codes[: onset_index + period], occurrence.interactions)
    return _build_habit(
        life,
        occurrence,
        is_cycle=True,
        coverage=min(1.0, (len(life) - onset_index) / late_step_count),
        first_index=int(starts[0]),
        onset_index=onset_index,
    )


def _compute_prefix_periods(codes: Int64Array) -> Int64Array:
    """Return the shortest period of each prefix, from the Knuth-Morris-Pratt failure function."""
    symbols, borders, border = codes.tolist(), [0], 0
    for symbol in symbols[1:]:
        while border and symbol != symbols[border]:
            border = borders[border - 1]
        border += symbol == symbols[border]
        borders.append(border)
    return np.array([length - border for length, border in enumerate(borders, 1)])


def _find_best_motif(
    late: EncodedLife, is_uncovered: BoolArray, action_count: int
) -> tuple[Int64Array, int] | None:
    """Return the non-overlapping start indices and the length of the most compressing motif."""
    codes = np.where(is_uncovered, late.interactions, -1)
    best_motif, best_saving = None, 0
    ngrams, is_available = codes, is_uncovered
    for length in range(2, min(MAX_MOTIF_LENGTH, len(late) // MIN_MOTIF_COUNT) + 1):
        ngrams = factorize_rows(ngrams[:-1], codes[length - 1 :])
        is_available = is_available[:-1] & is_uncovered[length - 1 :]
        counts = np.bincount(ngrams[is_available], minlength=1)
        if counts.max() < MIN_MOTIF_COUNT:
            break
        starts = _drop_overlaps(np.flatnonzero(ngrams == counts.argmax()), length)
        saving = (len(starts) - 1) * (length - 1)
        chance_count = len(late) * (1 / action_count) ** length
        is_above_chance = counts.max() > chance_count + 5 * chance_count**0.5
        is_frequent = len(starts) >= max(MIN_MOTIF_COUNT, MIN_MOTIF_COVERAGE * len(late) / length)
        if is_frequent and is_above_chance and saving > best_saving:
            best_motif, best_saving = (starts, length), saving
    if best_motif is None:
        return None
    # A motif that occurs as a tandem repeat is reduced to its period.
    starts, length = best_motif
    pattern = codes[starts[0] :][:length]
    unit = pattern[: _compute_prefix_periods(pattern)[-1]]
    if 2 * len(_find_occurrences(codes, np.tile(unit, 2))) >= len(starts):
        return _drop_overlaps(_find_occurrences(codes, unit), len(unit)), len(unit)
    return best_motif


def _find_occurrences(codes: Int64Array, pattern: Int64Array) -> Int64Array:
    """Return every index at which `pattern` starts in `codes`."""
    starts = np.arange(len(codes) - len(pattern) + 1)
    for offset, code in enumerate(pattern):
        starts = starts[codes[starts + offset] == code]
    return starts


def _drop_overlaps(starts: Int64Array, length: int) -> Int64Array:
    disjoint_starts: list[int] = []
    for start in starts.tolist():
        if not disjoint_starts or start >= disjoint_starts[-1] + length:
            disjoint_starts.append(start)
    return np.array(disjoint_starts)


def _compute_coverage_mask(starts: Int64Array, length: int, step_count: int) -> BoolArray:
    opened = np.bincount(starts, minlength=step_count + 1)
    closed = np.bincount(starts + length, minlength=step_count + 1)
    return np.cumsum(opened - closed)[:step_count] > 0
