"""The stored form of the settings of a trace's lives.

Format 1 is the JSON of `attrs`, as `DataFrame.to_parquet` also stores them. Format 2 is
`_Document`, whose phases are delta-encoded and compressed.
"""

import zlib
from collections.abc import Mapping
from typing import Any

import msgspec

from pyimos.core.errors import InputError, make_version_error
from pyimos.traces.phases import PackedPhases, pack_phases, unpack_phases
from pyimos.traces.settings import (
    FORMAT_VERSION,
    LifeSettings,
    encode_settings,
    settings_from_attrs,
    split_common_settings,
)

SETTINGS_ERRORS = (AttributeError, LookupError, RecursionError, TypeError, ValueError, zlib.error)


class _Document(msgspec.Struct):
    format_version: int
    common: LifeSettings
    lives: dict[str, LifeSettings]
    phases: bytes  # the zlib-compressed JSON of `PackedPhases`


class _PhaseSchema(msgspec.Struct):
    phase: int = 1
    map: list[str] | None = None
    interactions: list[tuple[str, str, float]] = []


class _PackedPhaseSchema(msgspec.Struct):
    phase: int = 1
    map: int | None = None
    interactions: int = 0


class _SettingsSchema(msgspec.Struct):
    """The types of the settings that pyimos reads."""

    learner: str | None = None
    world: str | None = None
    first_snapshot: str = ""
    learner_options: dict[str, Any] = {}
    world_options: dict[str, Any] = {}
    parameters: dict[str, Any] = {}
    phases: list[_PhaseSchema] = []
    lives: "dict[str, _SettingsSchema]" = {}


def build_metadata(lives: Mapping[str, LifeSettings]) -> dict[str, Any]:
    """Return the JSON document for `lives`. Settings that could not be read back are an error."""
    try:
        phases = {
            life: settings["phases"] for life, settings in lives.items() if "phases" in settings
        }
        other_settings = {
            life: {key: value for key, value in settings.items() if key != "phases"}
            for life, settings in lives.items()
        }
        # After a JSON round trip, every value can be compared.
        common, settings_by_life = split_common_settings(
            msgspec.json.decode(encode_settings(other_settings))
        )
        packed_phases = zlib.compress(encode_settings(pack_phases(phases)))
        document = _Document(FORMAT_VERSION, common, settings_by_life, packed_phases)
        _validate_document(document)
    except SETTINGS_ERRORS as error:
        raise make_attrs_error(error) from error
    metadata: dict[str, Any] = msgspec.to_builtins(document)
    return metadata


def make_attrs_error(error: Exception) -> InputError:
    return InputError(
        f"The trace's attrs are not valid settings: {error}. Correct or delete that entry."
    )


def parse_metadata(
    metadata: dict[str, Any], source: object, *, is_attrs: bool = False, remedy: str = ""
) -> dict[str, LifeSettings]:
    """Return the settings of each life. `is_attrs` is for the metadata that pandas stores."""
    version = metadata.get("format_version")
    if not isinstance(version, int):
        raise InputError(f"{source} is corrupt: its metadata has no format version.")
    if version > FORMAT_VERSION:
        raise make_version_error(source, version, FORMAT_VERSION)
    try:
        if is_attrs or version == 1:
            msgspec.convert(metadata, _SettingsSchema)
            # A CSV cell has the settings of one life, and does not name it.
            return settings_from_attrs(metadata, metadata.get("lives", [""]))
        document = msgspec.convert(metadata, _Document)
        phases = unpack_phases(_validate_document(document))
    except SETTINGS_ERRORS as error:
        raise InputError(f"{source} has corrupt settings: {error}. {remedy}".rstrip()) from error
    return {
        life: document.common | settings | ({"phases": phases[life]} if life in phases else {})
        for life, settings in document.lives.items()
    }


def _validate_document(document: _Document) -> PackedPhases:
    msgspec.convert(document.common | {"lives": document.lives}, _SettingsSchema)
    packed = msgspec.json.decode(zlib.decompress(document.phases), type=PackedPhases)
    msgspec.convert(packed.lives, dict[str, list[_PackedPhaseSchema]])
    return packed
