"""Splitting a trace into lives, with actions and interactions encoded as integers."""

from bisect import bisect_left
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
import numpy.typing as npt
import pandas as pd

from pyimos.core.arrays import BoolArray, Float64Array, Int64Array
from pyimos.core.errors import InputError, format_value, make_unknown_name_error, validate_integer
from pyimos.core.interactions import InteractionKey
from pyimos.core.satisfaction import count_last_third_steps
from pyimos.traces.columns import REQUIRED_COLUMNS
from pyimos.traces.identity import parse_life_id
from pyimos.traces.merging import find_different_numbers
from pyimos.traces.notation import format_label
from pyimos.traces.settings import LifeSettings, settings_from_attrs

# The expected number of distinct values. Without a hint, pandas allocates one slot per row.
FACTORIZE_SIZE_HINT = 1024
POSITION_COLUMNS = ("x", "y", "heading", "target_x", "target_y")


@dataclass
class InteractionEncoder:
    """Assigns codes in order of first appearance, so that results do not depend on label text.

    A code is an index into `actions` or `interactions`.
    """

    actions: list[str] = field(default_factory=list)
    interactions: list[InteractionKey] = field(default_factory=list)

    def encode_columns(
        self, actions: "pd.Series[Any]", outcomes: "pd.Series[Any]"
    ) -> tuple[Int64Array, Int64Array]:
        """Return the action code and the interaction code of each row, registering new labels."""
        action_codes, unique_actions = pd.factorize(actions)
        outcome_codes, unique_outcomes = pd.factorize(outcomes)
        outcome_count = len(unique_outcomes)
        interaction_codes, unique_pairs = pd.factorize(
            action_codes * outcome_count + outcome_codes, size_hint=FACTORIZE_SIZE_HINT
        )
        action_labels = [str(action) for action in unique_actions]
        outcome_labels = [str(outcome) for outcome in unique_outcomes]
        interactions = [
            (action_labels[pair // outcome_count], outcome_labels[pair % outcome_count])
            for pair in unique_pairs
        ]
        return (
            _register_labels(self.actions, action_labels)[action_codes],
            _register_labels(self.interactions, interactions)[interaction_codes],
        )

    def get_label(self, interaction_code: int) -> str:
        return format_label(*self.interactions[interaction_code])


def _register_labels(vocabulary: list[Any], labels: list[Any]) -> Int64Array:
    """Return the index of each of `labels` in `vocabulary`, appending those that are new."""
    code_by_label = {label: code for code, label in enumerate(vocabulary)}
    codes = [code_by_label.setdefault(label, len(code_by_label)) for label in labels]
    vocabulary[:] = code_by_label
    return np.array(codes, np.int64)


@dataclass(frozen=True)
class EncodedLife:
    """A life, or a contiguous segment of one, as parallel arrays in step order.

    `row_indices` are positions in the trace. `actions` and `interactions` are codes of `encoder`.
    """

    life_id: Any
    encoder: InteractionEncoder
    settings: LifeSettings
    row_indices: Int64Array
    steps: Int64Array
    phases: Int64Array
    actions: Int64Array
    interactions: Int64Array
    proclivities: Float64Array

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, index_range: slice) -> Self:
        arrays: dict[str, Any] = {
            name: value[index_range]
            for name, value in vars(self).items()
            if type(value) is np.ndarray
        }
        return replace(self, **arrays)

    def find_phase_slices(self) -> list[slice]:
        boundaries = [0, *(np.flatnonzero(np.diff(self.phases)) + 1).tolist(), len(self)]
        return [slice(start, stop) for start, stop in pairwise(boundaries)]

    def select_first_phase(self) -> Self:
        return self[self.find_phase_slices()[0]]

    def select_longest_phase(self) -> Self:
        return self[max(self.find_phase_slices(), key=lambda phase: phase.stop - phase.start)]

    def select_last_third(self) -> Self:
        return self[-count_last_third_steps(len(self)) :]

    def select_steps(self, start: int | None, stop: int | None) -> Self:
        """Return the steps numbered `start` to `stop`, inclusive. None leaves an end open."""
        for name, step in (("start", start), ("stop", stop)):
            if step is not None:
                validate_integer(name, step, -(2**62), 2**62)
        start_index = 0 if start is None else int(np.searchsorted(self.steps, start))
        stop_index = len(self) if stop is None else int(np.searchsorted(self.steps, stop, "right"))
        if start_index >= stop_index:
            raise InputError(
                f"start={start} and stop={stop} select no step: "
                f"the life has steps {self.steps[0]:,} to {self.steps[-1]:,}."
            )
        return self[start_index:stop_index]

    def find_proclivity_mismatch(self, other: "EncodedLife") -> int | None:
        """Return the code of an interaction whose proclivity differs in `other`, or None.

        Proclivities that vary within either life are samples, and are not compared.
        """
        own, others = self._constant_proclivities, other._constant_proclivities
        return min(
            (code for code, value in others.items() if own.get(code, value) != value), default=None
        )

    @cached_property
    def _constant_proclivities(self) -> dict[int, float]:
        """The proclivities by interaction code, or {} if any of them varies."""
        codes, unique_codes = pd.factorize(self.interactions, size_hint=FACTORIZE_SIZE_HINT)
        proclivities = np.empty(len(unique_codes))
        proclivities[codes] = self.proclivities
        if (proclivities[codes] != self.proclivities).any():
            return {}
        return dict(zip(unique_codes.tolist(), proclivities.tolist(), strict=True))

    def get_phase_settings(self, phase: int) -> dict[str, Any]:
        """Return the settings of `phase`, which are empty if the trace has lost them."""
        entries = self.settings.get("phases", ())
        index = bisect_left(entries, phase, key=lambda entry: entry.get("phase", 1))
        return next(
            (entry for entry in entries[index : index + 1] if entry.get("phase") == phase), {}
        )

    def get_map_rows(self, phase: int) -> list[str] | None:
        return self.get_phase_settings(phase).get("map")


def split_lives(
    trace: pd.DataFrame, encoder: InteractionEncoder | None = None
) -> list[EncodedLife]:
    """Return the lives of `trace` in order of first appearance. Its rows may be in any order."""
    _validate_trace(trace)
    encoder = encoder or InteractionEncoder()
    life_codes, life_ids = _factorize_lives(trace)
    steps = _get_finite_column(trace, "step").astype(np.int64)
    row_indices = np.arange(len(trace))
    order: Int64Array | slice = slice(None)  # a sorted trace, the common case, needs no copies
    is_same_life = life_codes[1:] == life_codes[:-1]
    if not ((life_codes[1:] > life_codes[:-1]) | (is_same_life & (steps[1:] > steps[:-1]))).all():
        order = row_indices = _sort_unique_rows(trace, life_codes, steps)
    actions, interactions = encoder.encode_columns(
        trace["action"].iloc[order], trace["outcome"].iloc[order]
    )
    phases = _get_finite_column(trace, "phase") if "phase" in trace else np.ones(len(trace))
    all_lives = EncodedLife(
        life_id=None,
        encoder=encoder,
        settings={},
        row_indices=row_indices,
        steps=steps[order],
        phases=phases[order].astype(np.int64),
        actions=actions,
        interactions=interactions,
        proclivities=_get_finite_column(trace, "proclivity")[order],
    )
    settings = settings_from_attrs(trace.attrs, life_ids) if "format_version" in trace.attrs else {}
    boundaries = np.searchsorted(life_codes[order], np.arange(len(life_ids) + 1))
    return [
        replace(
            all_lives[start:stop],
            life_id=life_id,
            settings=settings.get(life_id) or parse_life_id(life_id),
        )
        for life_id, (start, stop) in zip(life_ids, pairwise(boundaries), strict=True)
    ]


def select_life(trace: pd.DataFrame, life_id: Any = None) -> EncodedLife:
    """Return the life `life_id` of `trace`, or the first life if `life_id` is None."""
    lives = split_lives(trace)
    for life in lives:
        if life_id is None or life.life_id == life_id:
            return life
    raise make_unknown_name_error("life", life_id, [str(life.life_id) for life in lives[:20]])


def _sort_unique_rows(trace: pd.DataFrame, life_codes: Int64Array, steps: Int64Array) -> Int64Array:
    """Return row indices sorted by life and step, without the duplicates that a concat can add."""
    order = np.lexsort((steps, life_codes))
    is_duplicate = (np.diff(life_codes[order]) == 0) & (np.diff(steps[order]) == 0)
    if is_duplicate.any():
        _, interactions = InteractionEncoder().encode_columns(trace["action"], trace["outcome"])
        is_conflict = np.diff(interactions[order]) != 0
        for name in ("run", "agent", "phase", "proclivity", *POSITION_COLUMNS):
            values = get_optional_column(trace, name, order)
            is_conflict |= find_different_numbers(values[:-1], values[1:])
        is_conflict &= is_duplicate
        if is_conflict.any():
            raise InputError(
                f"trace has two different rows for step {steps[order[is_conflict.argmax()]]:,} "
                "of one life. Give each life a distinct value in the column life."
            )
    return order[np.r_[True, ~is_duplicate]]


def _validate_trace(trace: pd.DataFrame) -> None:
    if not isinstance(trace, pd.DataFrame):
        raise InputError(
            f"trace must be a DataFrame, not {format_value(trace)}. "
            "Read a file with pyimos.read_trace, and join traces with pandas.concat."
        )
    if missing_columns := [name for name in REQUIRED_COLUMNS if name not in trace]:
        raise InputError(
            f"The DataFrame is not a trace: it has no column {', '.join(missing_columns)}."
        )
    if not len(trace):
        raise InputError("The trace has no steps.")
    for name in ("action", "outcome"):
        if (is_missing := trace[name].isna().to_numpy()).any():
            raise InputError(f"The trace has no {name} in row {is_missing.argmax() + 1:,}.")


def _factorize_lives(trace: pd.DataFrame) -> tuple[Int64Array, list[Any]]:
    """Return the life code of each row, and the life ID of each code."""
    keys = ["life"] if "life" in trace else [name for name in ("run", "agent") if name in trace]
    if not keys:
        return np.zeros(len(trace), np.int64), [0]
    column = trace[keys[0]] if len(keys) == 1 else pd.MultiIndex.from_frame(trace[keys])
    life_codes, life_ids = column.factorize(use_na_sentinel=False)
    return life_codes.astype(np.int64), life_ids.tolist()


def _get_finite_column(trace: pd.DataFrame, name: str) -> Float64Array:
    values = pd.to_numeric(trace[name], errors="coerce").to_numpy(np.float64, na_value=np.nan)
    if (is_invalid := ~np.isfinite(values)).any():
        row = int(is_invalid.argmax())
        raise InputError(
            f"The trace's {name} in row {row + 1:,} must be a finite number, "
            f"not {format_value(trace[name].iloc[row])}."
        )
    return values


def get_optional_column(
    trace: pd.DataFrame, name: str, row_indices: Int64Array | slice
) -> Float64Array:
    """Return column `name` at `row_indices`, with NaN where it is absent or not a finite number."""
    if name not in trace:
        return np.full(len(trace.index[row_indices]), np.nan)
    column = pd.to_numeric(trace[name].iloc[row_indices], errors="coerce")
    values = column.to_numpy(np.float64, na_value=np.nan)
    return np.where(np.isfinite(values), values, np.nan)


def get_positions(trace: pd.DataFrame, life: EncodedLife) -> Float64Array:
    """Return a row of `POSITION_COLUMNS` for each step of `life`."""
    return np.column_stack(
        [get_optional_column(trace, name, life.row_indices) for name in POSITION_COLUMNS]
    )


def find_onset_index(is_present: BoolArray, late_rate: float) -> int:
    """Return the change point from which `is_present` averages over half of `late_rate`."""
    suffix_surplus = np.cumsum((is_present - late_rate / 2)[::-1])[::-1]
    return int(suffix_surplus.argmax())


def factorize_rows(*columns: npt.NDArray[Any]) -> Int64Array:
    """Return a code for each row of integer `columns`, whose values are at least -1.

    Equal rows get equal codes, which count from 0 in order of first appearance.
    """
    codes, cardinality = np.zeros(len(columns[0]), np.int64), 1
    for column in columns:
        radix = int(column.max(initial=0)) + 2
        if cardinality * radix >= 2**62:
            codes, unique_codes = pd.factorize(codes, size_hint=FACTORIZE_SIZE_HINT)
            cardinality = len(unique_codes)
        codes *= radix
        codes += column
        codes += 1
        cardinality *= radix
    return pd.factorize(codes, size_hint=FACTORIZE_SIZE_HINT)[0].astype(np.int64, copy=False)
