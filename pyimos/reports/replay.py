"""Encoding lives as the JSON data that templates/replay.js plays back."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from pyimos.analysis.decisions import extract_decisions
from pyimos.analysis.lives import POSITION_COLUMNS, EncodedLife, get_positions
from pyimos.core.arrays import Float64Array, Int64Array
from pyimos.plotting.glyphs import GlyphSet
from pyimos.traces.notation import Intention, format_interaction, format_label

MAX_REPLAY_LIVES = 12
MAX_TOTAL_STEPS = 48_000
MAX_STEPS_PER_LIFE = 20_000
CONTEXT_STEPS = 40  # retained on each side of a key step
MAX_MAP_CELLS = 2_000_000
MAX_INTENTION_LENGTH = 100


class ReplayEncoder:
    """Encodes `lives`, keyed by display name, with shared tables of interactions and maps.

    A long life is reduced to its start, its end, and the context of its `key_steps`, which are
    keyed by life ID.
    """

    def __init__(
        self,
        trace: pd.DataFrame,
        lives: Mapping[str, EncodedLife],
        key_steps: Mapping[Any, Sequence[int]],
    ) -> None:
        self._trace = trace
        self._interaction_codes: dict[tuple[str, str | None], int] = {}
        self._intention_codes: dict[tuple[int, ...], int] = {}
        self._map_codes: dict[tuple[str, ...], int] = {}
        self._map_cell_count = 0
        max_steps = min(MAX_STEPS_PER_LIFE, MAX_TOTAL_STEPS // len(lives))
        self._life_records = [
            self._encode_life(
                name, life, _select_indices(life, key_steps.get(life.life_id, ()), max_steps)
            )
            for name, life in lives.items()
        ]
        self.glyph_set = GlyphSet(next(iter(lives.values())).encoder)

    def to_dict(self) -> dict[str, Any]:
        interactions = [
            {"label": format_label(action, "?"), "notation": "", "polygons": []}
            if outcome is None
            else {
                "label": format_label(action, outcome),
                "notation": format_interaction(action, outcome),
                "polygons": self.glyph_set.make_glyph(action, outcome),
            }
            for action, outcome in self._interaction_codes
        ]
        return {
            "lives": self._life_records,
            "interactions": interactions,
            "intentions": list(self._intention_codes),
            "maps": list(self._map_codes),
        }

    def _encode_life(self, name: str, life: EncodedLife, indices: Int64Array) -> dict[str, Any]:
        boundaries = np.flatnonzero(np.r_[True, np.diff(indices) > 1, True])
        segments = [
            life[indices[start] : indices[stop - 1] + 1] for start, stop in pairwise(boundaries)
        ]
        positions = np.concatenate([get_positions(self._trace, segment) for segment in segments])
        phases = life.phases[indices].tolist()
        return {
            "name": name,
            "length": len(life),
            "step": life.steps[indices].tolist(),
            "interaction": self._encode_interactions(
                life.encoder.interactions[code] for code in life.interactions[indices].tolist()
            ),
            "proclivity": _to_compact_numbers(life.proclivities[indices], 12),
            "phase": phases,
            "maps": {
                phase: self._encode_map(life.get_map_rows(phase)) for phase in dict.fromkeys(phases)
            },
            "decisions": [
                [
                    decision.first_step,
                    decision.last_step,
                    self._encode_intention(decision.intention),
                    int(decision.has_failed),
                    len(decision.intention),
                ]
                for segment in segments
                for decision in extract_decisions(self._trace, life, segment)
                if decision.intention
            ],
            **{
                column: None if np.isnan(values).all() else _to_compact_numbers(values, 2)
                for column, values in zip(POSITION_COLUMNS, positions.T, strict=True)
            },
        }

    def _encode_interactions(self, interactions: Iterable[tuple[str, str | None]]) -> list[int]:
        codes = self._interaction_codes
        return [codes.setdefault(interaction, len(codes)) for interaction in interactions]

    def _encode_intention(self, intention: Intention) -> int:
        key = tuple(self._encode_interactions(intention[:MAX_INTENTION_LENGTH]))
        return self._intention_codes.setdefault(key, len(self._intention_codes))

    def _encode_map(self, map_rows: list[str] | None) -> int | None:
        """Return the map's code, or None if it is missing or the maps exceed `MAX_MAP_CELLS`."""
        key = tuple(map_rows or ())
        if key and key not in self._map_codes:
            self._map_cell_count += sum(map(len, key))
            if self._map_cell_count <= MAX_MAP_CELLS:
                self._map_codes[key] = len(self._map_codes)
        return self._map_codes.get(key)


def _select_indices(life: EncodedLife, key_steps: Sequence[int], max_steps: int) -> Int64Array:
    """Return up to `max_steps` indices: at most half around `key_steps`, the rest at both ends."""
    if len(life) <= max_steps:
        return np.arange(len(life))
    is_selected = np.zeros(len(life), bool)
    for index in np.searchsorted(life.steps, key_steps[: max_steps // (4 * CONTEXT_STEPS)]):
        is_selected[max(0, index - CONTEXT_STEPS) : index + CONTEXT_STEPS] = True
    steps_per_end = (max_steps - int(is_selected.sum())) // 2
    is_selected[:steps_per_end] = is_selected[-steps_per_end:] = True
    return np.flatnonzero(is_selected)


def _to_compact_numbers(values: Float64Array, decimal_places: int) -> list[float | None]:
    """Round `values` for short JSON: NaN becomes None, and an integral float becomes an int."""
    rounded = (round(value, decimal_places) for value in values.tolist())
    return [None if x != x else int(x) if abs(x) < 2**53 and x == int(x) else x for x in rounded]
