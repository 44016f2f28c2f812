"""Latin hypercube and Sobol samples over the ranges of the table [sample]."""

import math
from collections.abc import Callable
from typing import Any

from pyimos.core.errors import (
    InputError,
    format_value,
    make_unknown_name_error,
    validate_integer,
    validate_number,
)
from pyimos.sweeps.experiment import (
    MAX_CONDITIONS,
    Settings,
    build_unique_dict,
    expand_values,
    flatten_table,
)

METHODS = ("latin-hypercube", "sobol")
OPTION_KEYS = ("method", "points", "design_seed")
INTERVAL_KEYS = ("from", "to", "log")
MAX_DIMENSIONS = 100
# A last bit may differ between computers, and a value is part of its condition's ID.
SIGNIFICANT_DIGITS = 12


def draw_sample(table: Settings) -> list[Settings]:
    """Return one combination of values for each point of the design that `table` describes."""
    ranges = build_unique_dict(flatten_table(table))
    options = {key.lower(): ranges.pop(key) for key in list(ranges) if key.lower() in OPTION_KEYS}
    method = str(options.get("method", METHODS[0])).lower()
    if method not in METHODS:
        raise make_unknown_name_error("method of [sample]", method, METHODS)
    if "points" not in options or not 1 <= len(ranges) <= MAX_DIMENSIONS:
        raise InputError(
            f"[sample] needs points and 1 to {MAX_DIMENSIONS} ranges, as in points = 64 and "
            "noise = { from = 0, to = 0.1 }."
        )
    point_count = validate_integer("points", options["points"], 1, MAX_CONDITIONS)
    seed = validate_integer("design_seed", options.get("design_seed", 0), 0, 2**32 - 1)
    scales = {key: _build_scale(key, value) for key, value in ranges.items()}
    # The order of the keys in the file must not change the design.
    sorted_keys = sorted(ranges, key=str.lower)
    unit_points = _draw_unit_points(method, len(ranges), point_count, seed)
    points = (dict(zip(sorted_keys, point, strict=True)) for point in unit_points)
    return [{key: scale(point[key]) for key, scale in scales.items()} for point in points]


def _draw_unit_points(method: str, dimensions: int, point_count: int, seed: int) -> Any:
    from scipy.stats import qmc

    if method == "sobol":
        # A prefix of the sequence, so that raising `points` keeps the earlier points.
        exponent = (point_count - 1).bit_length()
        return qmc.Sobol(dimensions, seed=seed).random_base2(exponent)[:point_count].tolist()
    return qmc.LatinHypercube(dimensions, seed=seed).random(point_count).tolist()


def _build_scale(key: str, value: Any) -> Callable[[float], Any]:
    """Return the function from [0, 1) to the values of the setting `key`."""
    if not isinstance(value, list | dict):
        raise InputError(
            f"{key} in [sample] must be a range or a list, not {format_value(value)}. "
            f"The other keys of [sample] are {', '.join(OPTION_KEYS)}."
        )
    fields = {name.lower(): item for name, item in value.items()} if isinstance(value, dict) else {}
    if isinstance(value, list) or "by" in fields:
        choices = expand_values(key, value)
        return lambda fraction: choices[min(int(fraction * len(choices)), len(choices) - 1)]
    for name in fields.keys() - set(INTERVAL_KEYS):
        raise make_unknown_name_error(f"key in the range of {key}:", name, [*INTERVAL_KEYS, "by"])
    low, high = (
        validate_number(f'"{name}" in the range of {key}', fields.get(name), -(10**18), 10**18)
        for name in ("from", "to")
    )
    if not isinstance(is_logarithmic := fields.get("log", False), bool):
        raise InputError(f'"log" in the range of {key} must be true or false.')
    if low >= high or (is_logarithmic and low <= 0):
        bounds = "0 < from < to" if is_logarithmic else "from < to"
        raise InputError(f"The range of {key} needs {bounds}, not from {low:g} to {high:g}.")

    def scale(fraction: float) -> float:
        if is_logarithmic:
            number = low * math.pow(high / low, fraction)
        else:
            number = low + fraction * (high - low)
        return min(max(float(f"{number:.{SIGNIFICANT_DIGITS}g}"), low), high)

    return scale
