"""Converting and formatting the values of parameters and metrics."""

from typing import Any

import numpy as np
import pandas as pd

MAX_VALUE_CHARACTERS = 80
AVERAGEABLE_TYPES = ("floating", "integer", "mixed-integer-float", "boolean")


def can_average(values: "pd.Series[Any]") -> bool:
    """Return whether `values` are numbers or booleans."""
    return pd.api.types.infer_dtype(values) in AVERAGEABLE_TYPES


def to_finite_floats(values: "pd.Series[Any]") -> "pd.Series[float]":
    """Convert `values` to floats, with NaN in place of infinities."""
    floats = values.astype("float64")
    return floats.where(np.isfinite(floats))


def format_parameter_value(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    text = f"{value:.12g}" if isinstance(value, float) else str(value)
    return text if len(text) <= MAX_VALUE_CHARACTERS else text[: MAX_VALUE_CHARACTERS - 1] + "…"
