"""Converting between Python values and NetLogo literals."""

import math
import re
from collections.abc import Iterable
from numbers import Real
from typing import Any

from pyimos.core.errors import InputError, format_value

STRING_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"})
ESCAPED_CHARACTERS = {escape: chr(code) for code, escape in STRING_ESCAPES.items()}
TOKEN_PATTERN = re.compile(r'"(?:\\.|[^"\\])*"|[\[\]]|[^\s\[\]]+')
NUMBER_PATTERN = re.compile(r"-?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
CONSTANTS = {"true": True, "false": False, "nobody": None}


def literal(value: object) -> str:
    """Format a Python value as a NetLogo literal.

    Parameters
    ----------
    value : str, bool, float, None or iterable
        None becomes ``nobody``, and an iterable or array becomes a list. A string is quoted and
        escaped, so NetLogo never runs its content as code.

    Returns
    -------
    str
        NetLogo source code that evaluates to `value`.

    Raises
    ------
    InputError
        If NetLogo has no equivalent of `value`, as for NaN, infinity, bytes or a dict.
    """
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, str):
        return f'"{value.translate(STRING_ESCAPES)}"'
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Real) and math.isfinite(value):
        return repr(float(value)).replace("e+", "e")
    if value is None:
        return "nobody"
    if isinstance(value, Iterable) and not isinstance(value, dict | bytes):
        return f"[{' '.join(map(literal, value))}]"
    raise InputError(f"{format_value(value)} cannot be converted to a NetLogo value.")


def parse_literals(code: str) -> list[Any]:
    """Return the values of a sequence of NetLogo literals, or raise InputError."""
    open_lists: list[list[Any]] = [[]]
    for token in TOKEN_PATTERN.findall(code):
        if token == "[":
            open_lists.append([])
        elif token == "]" and len(open_lists) > 1:
            closed_list = open_lists.pop()
            open_lists[-1].append(closed_list)
        else:
            open_lists[-1].append(_parse_scalar(token))
    if len(open_lists) > 1:
        raise InputError(f"{format_value(code)} has no closing bracket.")
    return open_lists[0]


def _parse_scalar(token: str) -> Any:
    if len(token) > 1 and token[0] == token[-1] == '"':
        return re.sub(r"\\.", lambda match: ESCAPED_CHARACTERS.get(match[0], match[0]), token[1:-1])
    if NUMBER_PATTERN.fullmatch(token):
        return float(token)
    if token.lower() not in CONSTANTS:
        raise InputError(f"{format_value(token)} is not a number, a string, true, false or nobody.")
    return CONSTANTS[token.lower()]
