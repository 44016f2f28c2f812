"""Assigning labelled recordings to folds, so that no fold is tested on its training data."""

import dataclasses
import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pyimos.core.errors import InputError
from pyimos.core.input_directory import warn_skipped_file
from pyimos.core.random_streams import make_random_stream
from pyimos.whisker.examples import ExampleSet
from pyimos.whisker.recordings import Recording

FOLD_COUNT = 5
PIECE_SUFFIX = ", piece {}"


class FoldEntry(NamedTuple):
    recording: Recording
    texture: str
    fold: int | None  # None for a recording that is never tested
    original: Recording  # the first recording with the same waveform


def assign_folds(
    examples: ExampleSet, find_originals: Callable[[Sequence[Recording]], list[int]], seed: int
) -> list[FoldEntry]:
    """Use the test set of `examples` as the only fold or, without one, make five folds."""
    labelled = [
        (recording, texture, fold)
        for groups, fold in ((examples.training, None), (examples.test, 0))
        for texture, group in groups.items()
        for recording in group
    ]
    original_indices = find_originals([recording for recording, _, _ in labelled])
    entries = [
        FoldEntry(*row, original=labelled[index][0])
        for row, index in zip(labelled, original_indices, strict=True)
    ]
    return _drop_leaked_entries(entries) if examples.test else _deal_folds(entries, seed)


def _drop_leaked_entries(entries: list[FoldEntry]) -> list[FoldEntry]:
    training = {entry.recording for entry in entries if entry.fold is None}
    leaked = [entry for entry in entries if entry.fold is not None and entry.original in training]
    for entry in leaked:
        warn_skipped_file(
            f"{entry.recording.name} is a copy of the training recording {entry.original.name}."
        )
    kept = [entry for entry in entries if entry.fold is None or entry.original not in training]
    if all(entry.fold is None for entry in kept):
        raise InputError("Every test recording is a copy of a training recording. Add new ones.")
    return kept


def _deal_folds(entries: list[FoldEntry], seed: int) -> list[FoldEntry]:
    """Shuffle each texture's distinct recordings, and assign fold indices round-robin."""
    folds: dict[Recording, int] = {}
    fold_indices = itertools.cycle(range(FOLD_COUNT))
    random = make_random_stream("folds", seed)
    result = []
    for _, texture_entries in itertools.groupby(entries, lambda entry: entry.texture):
        group = list(texture_entries)
        if len({entry.original for entry in group}) == 1:
            group = _split_entry(group[0])
        originals = dict.fromkeys(entry.original for entry in group if entry.original not in folds)
        shuffled = sorted(originals, key=lambda _: random.random())
        folds.update(zip(shuffled, fold_indices, strict=False))
        result += [entry._replace(fold=folds[entry.original]) for entry in group]
    return result


def _split_entry(entry: FoldEntry) -> list[FoldEntry]:
    recording = entry.recording
    if recording.seconds < FOLD_COUNT:
        raise InputError(
            f"{recording.name} is the only recording of {entry.texture}, apart from any copies, "
            f"and is shorter than {FOLD_COUNT} s. Record more, so that it can be split for "
            "cross-validation."
        )
    boundaries = np.linspace(0, recording.seconds, FOLD_COUNT + 1)
    pieces = [
        dataclasses.replace(
            recording.slice_seconds(begin, end), name=recording.name + PIECE_SUFFIX.format(number)
        )
        for number, (begin, end) in enumerate(itertools.pairwise(boundaries), 1)
    ]
    return [FoldEntry(piece, entry.texture, None, piece) for piece in pieces]
