"""The settings of each life, and their form in the `attrs` of a trace."""

import copy
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import msgspec

from pyimos.core.errors import make_unknown_name_error
from pyimos.core.json_values import to_builtin
from pyimos.traces.frozen import FrozenDict, FrozenList, freeze_value
from pyimos.traces.phases import pack_phases, unpack_phases

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 2

LifeSettings = dict[str, Any]


def encode_settings(settings: object) -> bytes:
    return msgspec.json.encode(settings, enc_hook=_encode_option)


def _encode_option(value: Any) -> Any:
    """Convert a `value` that JSON cannot encode to a built-in type, or to its type name."""
    builtin_value = to_builtin(value)
    return type(value).__name__ if builtin_value is value else builtin_value


def split_common_settings(
    lives: Mapping[str, LifeSettings],
) -> tuple[LifeSettings, dict[str, LifeSettings]]:
    """Return the settings common to all `lives`, and the remaining ones of each."""
    first, *others = list(lives.values()) or [{}]
    common = {
        key: value
        for key, value in first.items()
        if all(key in other and other[key] == value for other in others)
    }
    settings_by_life = {
        life: {key: value for key, value in settings.items() if key not in common}
        for life, settings in lives.items()
    }
    return common, settings_by_life


def settings_to_attrs(lives: Mapping[str, LifeSettings]) -> LifeSettings:
    """Return the settings common to all `lives`, with the remaining ones under "lives"."""
    plain_phases = {
        life: settings["phases"]
        for life, settings in lives.items()
        if type(settings.get("phases")) is list
    }
    shared_phases = unpack_phases(pack_phases(plain_phases))
    common, settings_by_life = split_common_settings(
        {
            life: settings | {"phases": shared_phases[life]} if life in shared_phases else settings
            for life, settings in lives.items()
        }
    )
    attrs = {"format_version": FORMAT_VERSION, **common, "lives": settings_by_life}
    return dict(freeze_value(attrs))


def settings_from_attrs(attrs: Mapping[Any, Any], lives: Iterable[str]) -> dict[str, LifeSettings]:
    """Return the complete settings of each of `lives` that `attrs` describes."""
    common = {key: value for key, value in attrs.items() if key not in ("format_version", "lives")}
    settings_by_life = attrs.get("lives", {})
    return {
        life: common | settings_by_life.get(life, {})
        for life in lives
        if life in settings_by_life or not settings_by_life
    }


def life_settings(trace: "pd.DataFrame", life: str | None = None) -> LifeSettings:
    """Return the seed, options, interactions and phases of one life.

    Parameters
    ----------
    trace : pandas.DataFrame
        A trace, from `run` or `read_trace`.
    life : str, optional
        A value of the column `life`. The default is the first life.

    Returns
    -------
    dict
        An editable copy of the settings. It is empty if `trace` has lost its `attrs`, as after
        `pandas.concat`.

    Raises
    ------
    InputError
        If `life` is not in `trace`.
    """
    if life is None:
        life = str(trace["life"].iloc[0]) if len(trace) else next(iter(trace.attrs["lives"]), "")
    elif life not in trace.attrs.get("lives", ()) and not (trace["life"] == life).any():
        raise make_unknown_name_error("life", life, trace["life"].unique()[:20])
    settings = settings_from_attrs(trace.attrs, [life]).get(life, {})
    return {key: _copy_setting(key, value) for key, value in settings.items()}


def _copy_setting(key: str, value: Any) -> Any:
    if key == "phases" and isinstance(value, FrozenList):
        # Shallow copies, which leave each interaction shared among the phases and read-only.
        return [{name: copy.copy(item) for name, item in phase.items()} for phase in value]
    if isinstance(value, FrozenDict | FrozenList):
        return msgspec.to_builtins(value, enc_hook=_encode_option)
    return copy.deepcopy(value)
