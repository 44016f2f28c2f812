"""The preceding context of each step of a life and of its control lives."""

from collections.abc import Sequence
from typing import Any, TypeVar, cast

import numpy as np
import numpy.typing as npt

from pyimos.analysis.criteria.verdict import MAX_EVIDENCE_STEPS
from pyimos.analysis.lives import EncodedLife, factorize_rows
from pyimos.core.arrays import Int64Array

ArrayT = TypeVar("ArrayT", bound=npt.NDArray[Any])

NOVELTY_DEPTH = 12
MIN_HABIT_COUNT = 10
MIN_CASE_COUNT = 5
MAX_TESTED_HABITS = 200  # the most frequent ones, to bound the running time


def _concatenate_arrays(arrays: list[ArrayT]) -> ArrayT:
    """Concatenate `arrays`, without copying if there is only one."""
    return arrays[0] if len(arrays) == 1 else cast(ArrayT, np.concatenate(arrays))


class StepHistory:
    """The steps of `life`, followed by those of `controls`, which sample the untried actions.

    Attributes
    ----------
    ages : numpy.ndarray
        The index of each step within its life.
    has_successor : numpy.ndarray
        Whether the next step belongs to the same life.
    is_subject : numpy.ndarray
        Whether the step belongs to `life`, and not to a control.
    is_late : numpy.ndarray
        Whether the step is in the last half of `life`.
    is_novel : numpy.ndarray
        Whether the preceding `NOVELTY_DEPTH` actions form a new sequence. A converged life
        repeats itself, and the repetitions are not independent evidence.
    """

    def __init__(self, life: EncodedLife, controls: Sequence[EncodedLife] = ()) -> None:
        segments = [life, *controls]
        self.life = life
        self.encoder = life.encoder
        self.control_hint = "" if controls else " A control life of random actions would decide."
        self.actions = _concatenate_arrays([segment.actions for segment in segments])
        self.interactions = _concatenate_arrays([segment.interactions for segment in segments])
        self.proclivities = _concatenate_arrays([segment.proclivities for segment in segments])
        self.ages = _concatenate_arrays(
            [np.arange(len(segment), dtype=np.int32) for segment in segments]
        )
        self.has_successor = np.r_[self.ages[1:] > 0, False]
        self.is_subject = np.arange(len(self.ages)) < len(life)
        self.is_late = self.is_subject & (self.ages >= len(life) // 2)
        self.is_novel = ~self.is_subject
        contexts = self.encode_preceding_actions(np.arange(len(life)), NOVELTY_DEPTH)
        # Codes are assigned in order, so a first occurrence raises the running maximum.
        self.is_novel[: len(life)] = np.diff(np.maximum.accumulate(contexts), prepend=-1) > 0

    def get_lagged(self, column: Int64Array, indices: Int64Array, lag: int) -> Int64Array:
        """Return `column` at `lag` steps before `indices`, or -1 before the start of a life."""
        values = column.take(indices - lag, mode="clip")
        values[self.ages[indices] < lag] = -1
        return values

    def encode_preceding_actions(self, indices: Int64Array, depth: int) -> Int64Array:
        """Return a code for the sequence of `depth` actions before each of `indices`."""
        codes = np.zeros(len(indices), np.int64)
        # Three lags at a time, to bound the memory that a long life needs.
        for first_lag in range(1, depth + 1, 3):
            lags = range(first_lag, min(first_lag + 3, depth + 1))
            codes = factorize_rows(
                codes, *(self.get_lagged(self.actions, indices, lag) for lag in lags)
            )
        return codes

    def get_evidence_steps(self, indices: Int64Array) -> tuple[int, ...]:
        """Return the step numbers of the last `MAX_EVIDENCE_STEPS` of `indices`."""
        return tuple(self.life.steps[indices[-MAX_EVIDENCE_STEPS:]].tolist())
