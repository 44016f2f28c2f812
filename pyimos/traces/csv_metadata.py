"""The cells of the column `metadata`: each life's settings as JSON, in that life's first rows."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from pyimos.core.errors import InputError
from pyimos.traces.columns import METADATA_COLUMN
from pyimos.traces.metadata import build_metadata, parse_metadata
from pyimos.traces.settings import FORMAT_VERSION, LifeSettings, encode_settings

# Excel truncates a cell at 32,767 characters, so long phases continue in the following rows.
MAX_PHASES_LENGTH = 16_000


def build_metadata_cells(
    settings: LifeSettings, types: Mapping[str, str], row_count: int
) -> list[bytes]:
    """Return at most `row_count` cells for one life. `types` are those of the custom columns."""
    metadata = build_metadata({"": settings})  # unnamed, since a user may rename the life
    phases = metadata["phases"]
    length = max(MAX_PHASES_LENGTH, -(-len(phases) // row_count))
    documents = [
        {"format_version": FORMAT_VERSION, "part": index, "phases": phases[start : start + length]}
        for index, start in enumerate(range(0, len(phases), length))
    ]
    documents[0] = metadata | documents[0] | {"types": types}
    return [encode_settings(document) for document in documents]


def parse_metadata_cells(
    cells: Iterable[tuple[str, str]], path: Path
) -> tuple[dict[str, LifeSettings], dict[str, str]]:
    """Return the settings by life and the types by custom column, from (life, cell) pairs."""
    documents_by_life: dict[str, dict[int, dict[str, Any]]] = {}
    lives: dict[str, LifeSettings] = {}
    types: dict[str, str] = {}
    remedy = f"Delete the column {METADATA_COLUMN!r} to read only the steps."
    for life, text in cells:
        try:
            document = msgspec.json.decode(text, type=dict[str, Any])
            types |= msgspec.convert(document.pop("types", {}), dict[str, str])
            index = 0 if document.get("format_version") == 1 else document.pop("part", 0)
            documents_by_life.setdefault(life, {})[msgspec.convert(index, int)] = document
        except msgspec.DecodeError as error:
            raise InputError(
                f"{path} has corrupt settings for life {life}: {error}. {remedy}"
            ) from error
    for life, documents in documents_by_life.items():
        if 0 not in documents:
            continue  # deleting a life's first row deletes its settings
        metadata = documents[0]
        if len(documents) > 1:
            parts = (str(documents[index].get("phases")) for index in sorted(documents))
            metadata["phases"] = "".join(parts)
        if settings := parse_metadata(metadata, path, remedy=remedy).get(""):
            lives[life] = settings
    return lives, types
