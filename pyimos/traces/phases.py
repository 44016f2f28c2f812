"""Delta encoding of phases, whose maps and interactions mostly repeat those of earlier phases.

A packed phase has an index into a list of deltas in place of its map and of its interactions.
"""

import operator
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from itertools import compress, count
from typing import Annotated, Any, NamedTuple

import msgspec

from pyimos.traces.frozen import FrozenDict, FrozenList, freeze_value

# A version in which this fraction of the items changed is also looked up by its content.
MIN_REPLACED_FRACTION = 1 / 8

Phase = dict[str, Any]
Index = Annotated[int, msgspec.Meta(ge=0)]
# The index of the base version, the new length, and the (index, item) pairs that differ.
MapDelta = tuple[Index | None, Index, list[tuple[Index, str]]]
InteractionsDelta = tuple[Index | None, Index, list[tuple[Index, tuple[str, str, float]]]]


class PackedPhases(msgspec.Struct):
    maps: list[MapDelta]
    interactions: list[InteractionsDelta]
    lives: dict[str, list[Phase]]


class Version(NamedTuple):
    delta_index: int | None = None
    items: tuple[Hashable, ...] = ()


class DeltaEncoder:
    """Stores versions of a sequence. `convert_item` gives the stored form of an item."""

    def __init__(self, convert_item: Callable[[Any], Any] = lambda item: item) -> None:
        self.deltas: list[Any] = []
        self._convert_item = convert_item
        self._index_by_key: dict[Hashable, int] = {}

    def add_version(self, base: Version, items: tuple[Hashable, ...]) -> Version:
        """Store `items` as their difference from `base`, unless that is already stored."""
        if base.delta_index is not None and (items is base.items or items == base.items):
            return base
        changed_indices = [
            *compress(count(), map(operator.ne, base.items, items)),
            *range(len(base.items), len(items)),
        ]
        changes = tuple((index, self._convert_item(items[index])) for index in changed_indices)
        delta = base.delta_index, len(items), changes
        is_replacement = len(changes) >= MIN_REPLACED_FRACTION * len(items)
        index = self._index_by_key.setdefault(items if is_replacement else delta, len(self.deltas))
        if index == len(self.deltas):
            self.deltas.append(delta)
        return Version(index, items)


def pack_phases(phases_by_life: Mapping[str, Iterable[Phase]]) -> PackedPhases:
    encoders = {"map": DeltaEncoder(), "interactions": DeltaEncoder()}
    lives: dict[str, list[Phase]] = {}
    for life, phases in phases_by_life.items():
        lives[life] = [dict(phase) for phase in phases]
        for key, encoder in encoders.items():
            version, previous_items = Version(), None
            for phase in lives[life]:
                if (items := phase.get(key)) is None:
                    continue
                if items is not previous_items:
                    hashable_items = tuple(items if key == "map" else map(tuple, items))
                    version, previous_items = encoder.add_version(version, hashable_items), items
                phase[key] = version.delta_index
    return PackedPhases(encoders["map"].deltas, encoders["interactions"].deltas, lives)


def unpack_phases(packed: PackedPhases) -> dict[str, FrozenList]:
    """Return the read-only phases of each life. They share whatever did not change."""
    versions = {
        "map": _apply_deltas(packed.maps),
        "interactions": _apply_deltas(packed.interactions),
    }

    def unpack_value(key: str, value: Any) -> Any:
        is_index = key in versions and value is not None
        return versions[key][value] if is_index else freeze_value(value)

    return {
        life: FrozenList(
            FrozenDict({key: unpack_value(key, value) for key, value in phase.items()})
            for phase in phases
        )
        for life, phases in packed.lives.items()
    }


def _apply_deltas(deltas: Sequence[MapDelta | InteractionsDelta]) -> list[FrozenList]:
    versions: list[FrozenList] = []
    for base_index, length, changes in deltas:
        items = [] if base_index is None else versions[base_index][:length]
        for index, item in changes:
            items[index : index + 1] = [freeze_value(item)]  # appends at the end
        versions.append(FrozenList(items))
    return versions
