"""Grouping lives by experimental condition: the settings that they share."""

import functools
import hashlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pyimos.analysis.effects.analysis import find_seed_parameters
from pyimos.analysis.lives import EncodedLife
from pyimos.analysis.settings_text import format_setting
from pyimos.traces.settings import LifeSettings, encode_settings

MAX_COMPARED_INTERACTIONS = 100  # a life's most frequent ones
MAX_CANDIDATE_GROUPS = 1000  # with equal settings but different proclivities
MAX_PROCLIVITIES_IN_NAME = 4
WALLS_TRANSLATION = str.maketrans("^>v<+", ".....")


class ConditionGroup(NamedTuple):
    condition: dict[str, Any]
    proclivities: dict[int, float]  # by interaction code, as observed in `lives`
    lives: list[EncodedLife]


def group_by_condition(lives: Sequence[EncodedLife]) -> dict[str, list[EncodedLife]]:
    """Group lives that differ only in seed and start position, keyed by a distinguishing name.

    Observed proclivities are compared too, since the settings may be missing or may omit them.
    """
    groups_by_settings: dict[bytes, list[ConditionGroup]] = {}
    seed_names = _find_seed_names(lives)
    for life in lives:
        condition = _extract_condition(life.settings, seed_names)
        proclivities = _extract_proclivities(life)
        candidates = groups_by_settings.setdefault(encode_settings(sorted(condition.items())), [])
        compatible_groups = (
            group
            for group in candidates[:MAX_CANDIDATE_GROUPS]
            if all(
                group.proclivities.get(code, value) == value for code, value in proclivities.items()
            )
        )
        if (group := next(compatible_groups, None)) is None:
            candidates.append(group := ConditionGroup(condition, {}, []))
        group.proclivities.update(proclivities)
        group.lives.append(life)

    groups = [group for candidates in groups_by_settings.values() for group in candidates]
    varied_options = _find_varied_options(groups)
    names = [_format_condition(group.condition, varied_options) for group in groups]
    lives_by_name: dict[str, list[EncodedLife]] = {}
    for name, group in zip(_disambiguate_names(names, groups), groups, strict=True):
        name = name or format_title(group.lives)
        if name in lives_by_name:
            name = f"{name} ({len(lives_by_name) + 1})"
        lives_by_name[name] = group.lives
    return lives_by_name


def _find_seed_names(lives: Sequence[EncodedLife]) -> list[str]:
    """Return the widgets of a NetLogo model whose values are repetitions, and not conditions."""
    parameters = pd.DataFrame([life.settings.get("parameters", {}) for life in lives])
    if parameters.empty:
        return []
    # The agents of one run are not independent, so each combination of values counts once.
    codes = parameters.map(str).groupby(list(parameters.columns), sort=False).ngroup()
    satisfaction = pd.Series([life.proclivities.mean() for life in lives]).groupby(codes).mean()
    distinct_rows = parameters[~codes.duplicated()].reset_index(drop=True)
    text_columns = distinct_rows.select_dtypes(exclude="number").map(str)
    return find_seed_parameters(distinct_rows.assign(**text_columns), {"": satisfaction})


def _extract_condition(settings: LifeSettings, seed_names: Sequence[str]) -> dict[str, Any]:
    phases = settings.get("phases", ())
    parameters = settings.get("parameters", {})
    return {
        "learner": settings.get("learner"),
        "world": settings.get("world"),
        "shared_learner": settings.get("shared_learner"),
        **settings.get("learner_options", {}),
        **settings.get("world_options", {}),
        **{name: value for name, value in parameters.items() if name not in seed_names},
        "options_digest": [settings.get("options_digest")],
        "proclivities": [phase.get("interactions") for phase in phases[:1]],
        "maps": [compute_walls_digest(phase.get("map")) for phase in phases],
    }


def _extract_proclivities(life: EncodedLife) -> dict[int, float]:
    """Return the first phase's proclivities by interaction code, or {} if any of them varies."""
    if not life.settings.get("interactions", True):
        return {}  # a life that declares none has rewards, which are results and not settings
    phase = life.select_first_phase()
    codes, first_indices, inverse, counts = np.unique(
        phase.interactions, return_index=True, return_inverse=True, return_counts=True
    )
    proclivities = phase.proclivities[first_indices]
    if (proclivities[inverse] != phase.proclivities).any():
        return {}
    frequent = np.argsort(-counts, kind="stable")[:MAX_COMPARED_INTERACTIONS]
    return dict(zip(codes[frequent].tolist(), proclivities[frequent].tolist(), strict=True))


def _find_varied_options(groups: Sequence[ConditionGroup]) -> list[str]:
    varied_options = []
    for key in dict.fromkeys(key for group in groups for key in group.condition):
        groups_with_key = [group for group in groups if key in group.condition]
        # A learner records all its options, but a world only those that were passed.
        is_learner_option = key in groups_with_key[0].lives[0].settings.get("learner_options", {})
        compared_groups = groups_with_key if is_learner_option else groups
        if len({str(group.condition.get(key)) for group in compared_groups}) > 1:
            varied_options.append(key)
    return varied_options


def format_title(lives: Sequence[EncodedLife]) -> str:
    """Return "<learner> in <world>", omitting either if it differs among `lives`."""
    name_sets = ({life.settings.get(key) for life in lives} for key in ("learner", "world"))
    shared_names = [format_setting(*names) for names in name_sets if len(names) == 1 and all(names)]
    return " in ".join(shared_names) or "Trace"


def _format_condition(condition: dict[str, Any], varied_options: Sequence[str]) -> str:
    return ", ".join(
        format_setting(value) if key in ("learner", "world", "shared_learner") else f"{key} {value}"
        for key in varied_options
        if isinstance(value := condition.get(key), str | int | float)
    )


def _disambiguate_names(names: list[str], groups: Sequence[ConditionGroup]) -> list[str]:
    """Greedily append the fewest proclivities that make `names` distinct."""
    encoder = groups[0].lives[0].encoder
    shared_codes = [
        code
        for code in groups[0].proclivities
        if all(code in group.proclivities for group in groups)
    ]

    def append_proclivity(name: str, group: ConditionGroup, code: int) -> str:
        suffix = f"“{encoder.get_label(code)}” proclivity {group.proclivities[code]:g}"
        return f"{name}, {suffix}".removeprefix(", ")

    for _ in range(MAX_PROCLIVITIES_IN_NAME):
        extensions = (
            [append_proclivity(*pair, code) for pair in zip(names, groups, strict=True)]
            for code in shared_codes
        )
        names = max([names, *extensions], key=lambda candidate: len(set(candidate)))
    return names


def extract_walls(map_rows: Sequence[str] | None) -> list[str]:
    """Return `map_rows` with the agent and the targets replaced by free cells."""
    return [row.translate(WALLS_TRANSLATION) for row in map_rows or ()]


def compute_walls_digest(map_rows: Sequence[str] | None) -> str:
    """Return a short text that is equal for maps with equal walls."""
    return _compute_walls_digest(tuple(map_rows or ()))


@functools.lru_cache(maxsize=16)  # most phases repeat a recent map
def _compute_walls_digest(map_rows: tuple[str, ...]) -> str:
    walls = "\n".join(map_rows).translate(WALLS_TRANSLATION)
    return hashlib.sha256(walls.encode()).hexdigest()[:16]
