"""Checking that an experiment can resume a stored sweep, and finding its pending lives."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from pyimos.core.arrays import BoolArray
from pyimos.core.errors import InputError, format_value
from pyimos.sweeps.directory import SERIES_COLUMN, SweepManifest, read_parts
from pyimos.sweeps.input_tracker import INPUTS_COLUMN, MISSING_DIGEST, compute_path_digest
from pyimos.sweeps.messages import STATUS_OK
from pyimos.sweeps.module_dependencies import VERSION_PREFIX


def require_compatible_manifest(
    directory: Path, old: SweepManifest, new: SweepManifest, source_directory: Path
) -> None:
    """Raise InputError if `new` differs from `old` by more than its seeds and varied values.

    Condition IDs keep the old lives separate, and this check prevents them from silently
    disappearing from the results. The files that lives found for themselves are checked only here.
    """
    difference = next(_describe_differences(old, new), None) or _find_changed_input(
        directory, source_directory
    )
    # No result is lost if every life failed, as it does when a learner's code has a bug.
    if difference and any(
        STATUS_OK in part["status"].to_pylist() for part in read_parts(directory)
    ):
        raise InputError(
            f"{directory} contains the lives of another experiment: {difference}. Only seeds and "
            "varied values may change within a directory. Choose a new one, or undo the change."
        )


def _find_changed_input(directory: Path, source_directory: Path) -> str | None:
    """Describe a file that differs from what a stored life read, if there is one."""
    recorded_digests: set[tuple[str, str]] = set()
    for part in read_parts(directory):
        if INPUTS_COLUMN in part.column_names:
            for text in part[INPUTS_COLUMN].drop_null().unique().to_pylist():
                recorded_digests.update(json.loads(text).items())
    for name, recorded_digest in sorted(recorded_digests):
        if (digest := compute_path_digest(source_directory / name)) != recorded_digest:
            change = "is missing on this computer" if digest == MISSING_DIGEST else "has changed"
            return f"{name}, which its lives read, {change}"
    return None


def _describe_differences(old: SweepManifest, new: SweepManifest) -> Iterator[str]:
    # Versions come first, because they also change the digests of code.
    yield from _describe_changed_values(old.versions, new.versions)
    for description, digest in new.digests.items():
        if (old_digest := old.digests.get(description, digest)) == digest:
            continue
        if description.startswith(VERSION_PREFIX):
            yield f"{description} was {old_digest}, and is now {digest}"
        else:
            yield f"{description} has changed"
    yield from _describe_changed_values(old.fixed_settings, new.fixed_settings)
    if old.conditions.keys().isdisjoint(new.conditions):
        old_keys, new_keys = [*old.values, *old.shared], [*new.values, *new.shared]
        yield from (f"{key} was added" for key in new_keys if key not in old_keys)
        yield from (f"{key} was removed" for key in old_keys if key not in new_keys)


def _describe_changed_values(old: dict[str, Any], new: dict[str, Any]) -> Iterator[str]:
    for key, value in new.items():
        if old.get(key, value) != value:
            yield f"{key} was {format_value(old[key])}, and is now {format_value(value)}"


def find_pending_lives(
    directory: Path, manifest: SweepManifest, *, needs_traces: bool, retry: bool
) -> BoolArray:
    """Return a mask of the lives that must be run, of shape (seed count, condition count)."""
    seeds = manifest.seed_values
    condition_indexes = {key: index for index, key in enumerate(manifest.conditions)}
    # In a range, which starts from 0, each seed is its own index.
    seed_indexes = (
        {} if isinstance(seeds, range) else {seed: index for index, seed in enumerate(seeds)}
    )
    pending_mask = np.ones((len(seeds), len(condition_indexes)), bool)
    for part in read_parts(directory):
        columns = (part[name].to_pylist() for name in ("condition", "seed", "status", "file"))
        has_series = SERIES_COLUMN in part.column_names
        series_paths = part[SERIES_COLUMN].to_pylist() if has_series else [None] * len(part)
        for condition_id, seed, status, trace_path, series_path in zip(
            *columns, series_paths, strict=True
        ):
            if condition_id in condition_indexes and seed in (seed_indexes or seeds):
                lacks_trace = needs_traces and not (
                    trace_path and (directory / trace_path).exists()
                )
                lacks_series = (
                    isinstance(series_path, str) and not (directory / series_path).exists()
                )
                life_index = seed_indexes.get(seed, seed), condition_indexes[condition_id]
                pending_mask[life_index] = (
                    (lacks_trace or lacks_series) if status == STATUS_OK else retry
                )
    return pending_mask
