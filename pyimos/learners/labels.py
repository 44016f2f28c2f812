"""Observations and actions as text, for outcome learners and traces."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pyimos.learners.observations import Observation, Scalar

END_LABEL = "(end)"
# A number with up to 16 digits before the point, as `format_scalar` writes it, or a boolean.
_LITERAL = r"-?(?:0|[1-9][0-9]{0,15})(?:\.[0-9]+)?(?:e-[0-9]+)?|true|false"
_ITEM = rf'{_LITERAL}|"(?:[^"\\\x00-\x1f]|\\["\\bfnrt]|\\u[0-9a-f]{{4}})*"'
_LIST = rf"\[(?:(?:{_ITEM})(?: (?:{_ITEM}))+)?\]"


def round_observation(observation: Observation) -> Observation:
    """Round each non-integer to one significant digit, and to at most one decimal."""
    return tuple(
        [
            (round(value, 1) if abs(value) < 1 else float(f"{value:.0e}"))
            if type(value) is float and not value.is_integer()
            else value
            for value in observation
        ]
    )


def format_scalar(value: Scalar) -> str:
    """Return `value` as NetLogo prints it."""
    if type(value) is float:
        return str(int(value)) if value.is_integer() else repr(value)
    if isinstance(value, bool):
        return "true" if value else "false"
    return str(value)


def format_observation(observation: Observation) -> str:
    """Return a single sensor's value, or else a NetLogo list such as ``[0.5 "wall" true]``."""
    if len(observation) == 1:
        return format_scalar(observation[0])
    items = [
        json.dumps(value, ensure_ascii=False) if isinstance(value, str) else format_scalar(value)
        for value in observation
    ]
    return f"[{' '.join(items)}]"


def parse_observations(texts: Sequence[str]) -> list[Observation]:
    """Invert `format_observation`.

    A single string sensor has no quotes. So if any text is no literal, all single sensors are
    read as strings.
    """
    is_list = [re.fullmatch(_LIST, text) is not None for text in texts]
    has_literals = all(
        is_item_list or re.fullmatch(_LITERAL, text)
        for text, is_item_list in zip(texts, is_list, strict=True)
    )
    return [
        tuple(json.loads(item, parse_int=float) for item in re.findall(_ITEM, text))
        if is_item_list or has_literals
        else (text,)
        for text, is_item_list in zip(texts, is_list, strict=True)
    ]
