"""Parsing the labels of the built-in worlds, and formatting them in the paper's notation."""

import re
from typing import Any, NamedTuple

import msgspec

from pyimos.core.errors import InputError, format_value
from pyimos.worlds.mazes import TOUCH_DIRECTIONS

MOVE = ">"
OUTCOME_REGEX = re.compile(r"([tf])(?:([ *+xo])\|([ *+xo]))?")

Intention = list[tuple[str, str | None]]


class ParsedOutcome(NamedTuple):
    touch: str  # t or f
    left: str  # the left eye's symbol, or a space
    right: str


def parse_outcome(outcome: str) -> ParsedOutcome | None:
    """Split an `outcome` of the built-in worlds, or return None for any other."""
    match = OUTCOME_REGEX.fullmatch(outcome)
    return ParsedOutcome(*match.groups(" ")) if match else None


def parse_intention(text: Any) -> Intention:
    """Parse a cell of the column `intention`. A missing value gives an empty list."""
    if not isinstance(text, str):
        return []
    try:
        return msgspec.json.decode(text, type=Intention)
    except msgspec.DecodeError as error:
        raise InputError(
            f"intention must be a JSON list of [action, outcome] pairs, not {format_value(text)}."
        ) from error


def format_label(action: str, outcome: str) -> str:
    """Join an interaction as ``>t``, or as ``go:quiet`` where the boundary would be unclear."""
    is_symbol = len(action) == 1 and not action.isdigit()
    is_clear = outcome[:1] in ("", ":") or (
        is_symbol and (not outcome[1:] or parse_outcome(outcome))
    )
    return action + outcome if is_clear else f"{action}:{outcome}"


def format_interaction(action: str, outcome: str) -> str:
    """Format an interaction as in Fig. 4, in square brackets if it touched or hit a wall."""
    if not parse_outcome(outcome):
        return f"({action} {outcome})"
    has_wall = outcome[0] == ("t" if action in TOUCH_DIRECTIONS else "f")
    return f"[{action}{outcome[1:]}]" if has_wall else f"({action}{outcome[1:]})"
