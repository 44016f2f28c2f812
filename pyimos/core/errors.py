"""User-facing exceptions, their messages, and validation of numeric parameters."""

import difflib
import math
import reprlib
import traceback
from collections.abc import Iterable
from numbers import Real
from pathlib import Path
from typing import Any

from pyimos.core.operating_system import is_file_in_use

FILE_IN_USE_HINT = "If another program has the file open, close it."


class PyimosError(Exception):
    """Base class of errors whose message names the cause.

    The command line prints the message without a traceback.
    """


class InputError(PyimosError, ValueError):
    """An argument or an input file is invalid."""


def get_user_message(error: BaseException) -> str | None:
    """Return the message of an error that the user can correct, or None for a bug."""
    if isinstance(error, OSError) and error.filename:
        hint = f" {FILE_IN_USE_HINT}" if is_file_in_use(error) else ""
        return f"{error.filename}: {error.strerror}.{hint}"
    return str(error) if isinstance(error, PyimosError | OSError) else None


def format_exception(error: BaseException) -> str:
    """Return the user message of `error` or, for a bug, its type, text and source location."""
    if message := get_user_message(error):
        return message
    message = f"{type(error).__name__}: {error}"
    if frames := traceback.extract_tb(error.__traceback__):
        frame = frames[-1]
        message += f" ({format_source_location(frame.filename, frame.lineno, frame.name)})"
    return message


def format_source_location(file_name: str, line_number: object, function_name: str) -> str:
    """Return "function, line N of file.py", omitting a placeholder file name such as <stdin>."""
    suffix = "" if file_name.startswith("<") else f" of {Path(file_name).name}"
    return f"{function_name}, line {line_number}{suffix}"


def format_value(value: object) -> str:
    """Return `repr(value)`, truncated for an error message."""
    formatter = reprlib.Repr()
    formatter.maxstring = formatter.maxother = 80
    return formatter.repr(value)


def make_unknown_name_error(category: str, name: object, valid_names: Iterable[str]) -> InputError:
    """Return the error for a `name` outside `valid_names`, suggesting the closest match."""
    names = list(valid_names)
    matches = difflib.get_close_matches(str(name).lower()[:200], names, n=1, cutoff=0.5)
    hint = f" Did you mean {matches[0]!r}?" if matches else ""
    choices = f"Choose from: {', '.join(names)}." if names else "There are none to choose from."
    return InputError(f"Unknown {category} {format_value(name)}.{hint} {choices}")


def make_version_error(source: object, version: int, max_version: int) -> InputError:
    """Return the error for a `source` whose format `version` exceeds `max_version`."""
    return InputError(
        f"{source} has format version {version}, and this pyimos reads up to {max_version}. "
        "Upgrade pyimos."
    )


def validate_number(name: str, value: Any, low: float, high: float) -> float:
    """Return `value` as a float in [`low`, `high`]. Errors refer to the parameter `name`."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise InputError(f"{name} must be a number, not {format_value(value)}.")
    number: Any = value
    if number != number:
        raise InputError(f"{name} must be a number, not NaN.")
    if not low <= number <= high:
        raise InputError(f"{name} must be from {low:,} to {high:,}, not {format_value(value)}.")
    return float(number)


def validate_integer(name: str, value: Any, low: int, high: int) -> int:
    """Return `value` as an int in [`low`, `high`]. An integral float such as 5.0 is accepted."""
    validate_number(name, value, low, high)
    if value != math.floor(value):
        raise InputError(f"{name} must be an integer, not {format_value(value)}.")
    return int(value)
