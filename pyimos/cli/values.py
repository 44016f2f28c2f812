"""Parsing NAME=VALUE arguments."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from pyimos.core.errors import InputError

# These have their own flag or argument, so --set rejects them.
RESERVED_OPTION_NAMES = {"seed", "engine", "learner", "world", "steps", "freeze"}


def parse_assignments(
    assignments: Iterable[str], flag: str, metavar: str = "NAME=VALUE"
) -> dict[str, Any]:
    """Parse NAME=VALUE strings into a dict. Errors refer to `flag` and its `metavar`."""
    values = {}
    for assignment in assignments:
        # Both a label and a path may contain "=": split at the last one only before a number.
        name, separator, value = assignment.rpartition("=")
        if not isinstance(_parse_value(value), int | float):
            name, separator, value = assignment.partition("=")
        if not separator or not name:
            raise InputError(f"{flag} takes {metavar}, not {assignment!r}.")
        values[name.strip()] = _parse_value(value.strip())
    return values


def parse_life_options(
    world: str, learner: str, options: Iterable[str], proclivities: Sequence[str]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Convert --set and --proclivity to the options of `learner` and those of `world`."""
    from pyimos.experiments.factories import split_options

    option_values = {
        name.replace("-", "_"): value for name, value in parse_assignments(options, "--set").items()
    }
    if reserved_names := option_values.keys() & RESERVED_OPTION_NAMES:
        name = min(reserved_names)
        usage = "the argument WORLD" if name == "world" else f"--{name}"
        raise InputError(f"Pass {name} as {usage}, not with --set.")
    learner_options, world_options = split_options(world, learner, option_values)
    if proclivities:
        world_options["proclivities"] = parse_assignments(
            proclivities, "--proclivity", "LABEL=VALUE"
        )
    return learner_options, world_options


def parse_change(assignments: Iterable[str]) -> dict[str, Any]:
    """Convert the --change `assignments` to the arguments of `Life.change`."""
    change: dict[str, Any] = {}
    for assignment in assignments:
        if assignment.startswith("map="):
            change["map"] = assignment.removeprefix("map=")
        else:
            change.setdefault("proclivities", {}).update(
                parse_assignments([assignment], "--change")
            )
    return change


def _parse_value(text: str) -> Any:
    """Parse `text` as a number or as JSON, or return it unchanged if it is neither."""
    for parse in (int, float, json.loads):
        try:
            return parse(text)
        except (ValueError, RecursionError):
            continue
    return text
