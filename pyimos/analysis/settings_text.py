"""A life's settings as display text."""

from itertools import pairwise
from pathlib import PurePath
from typing import Any

from pyimos.traces.notation import format_label
from pyimos.traces.settings import LifeSettings

MAX_DESCRIBED_INTERACTIONS = 40
MAX_DESCRIBED_CHANGES = 10


def format_setting(value: object) -> str:
    """Return `value` as text. Reports get shared, so an absolute path loses its directory."""
    return PurePath(str(value)).name if PurePath(str(value)).is_absolute() else str(value)


def format_settings(settings: LifeSettings, *, include_seed: bool) -> dict[str, str]:
    """Return a life's `settings` as display text, by name."""
    names = ["learner", "shared_learner", "world", "engine", "frozen"]
    values = {name: settings.get(name) for name in [*names, *(["seed"] if include_seed else [])]}
    values |= settings.get("learner_options", {}) | settings.get("world_options", {})
    texts = {name: format_setting(value) for name, value in values.items() if value is not None}
    phases = settings.get("phases", ())
    if phases and phases[0].get("interactions"):
        texts["proclivities"] = _format_proclivities(phases[0]["interactions"])
    for previous, phase in pairwise(phases[: MAX_DESCRIBED_CHANGES + 1]):
        if "first_step" in phase:
            texts[f"after step {phase['first_step'] - 1:,}"] = _describe_change(
                phases[0], previous, phase
            )
    if (omitted_count := len(phases) - 1 - MAX_DESCRIBED_CHANGES) > 0:
        texts["later changes"] = f"{omitted_count:,}"
    return texts


def _describe_change(first: dict[str, Any], previous: dict[str, Any], phase: dict[str, Any]) -> str:
    old_interactions = set(map(tuple, previous.get("interactions") or ()))
    changed = [row for row in phase.get("interactions") or () if tuple(row) not in old_interactions]
    parts = [_format_proclivities(changed)] if changed else []
    if phase.get("map") != previous.get("map"):
        parts.append("the first map again" if phase.get("map") == first.get("map") else "a new map")
    return "; ".join(parts) or "a new phase with the same settings"


def _format_proclivities(interactions: Any) -> str:
    items = [
        f"{format_label(action, outcome)} {proclivity:g}"
        for action, outcome, proclivity in interactions[:MAX_DESCRIBED_INTERACTIONS]
    ]
    return ",  ".join(items + ["…"] * (len(interactions) > len(items)))
