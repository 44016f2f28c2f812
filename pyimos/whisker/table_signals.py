"""Finding the channels and the sample rate among the columns of a table."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pyimos.core.arrays import Float32Array
from pyimos.core.errors import InputError
from pyimos.whisker.table_files import Columns, orient_samples

_UNIT_SECONDS = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1.0),
    **dict.fromkeys(["ms", "msec", "millis", "milliseconds"], 1e-3),
    **dict.fromkeys(["us", "µs", "μs", "usec", "micros", "microseconds"], 1e-6),
    **dict.fromkeys(["ns", "nanos", "nanoseconds"], 1e-9),
}
_TIME_WORDS = {"time", "times", "timestamp", "timestamps", "datetime", "elapsed"}
_RATE_PATTERN = re.compile(r"(?i)fs|sr|(sampl(e|ing)[ _]?)?(rate|freq(uency)?)([ _(]+hz\)?)?")
_LABEL_PATTERN = re.compile(r"(?i)(label|class|target|texture|material|surface)([ _]?id)?")
_MAX_UNITLESS_STEP = 0.1  # a longer step between unitless times is unlikely to be in seconds
_PAUSE_STEPS = 20
_RATE_REMEDY = "Pass the rate in Hz (--rate or rate=)"


class TableSignal(NamedTuple):
    samples: Float32Array  # (samples, channels)
    rate: float
    column_names: tuple[str, ...]  # empty unless several named columns hold the channels


def extract_signal(
    columns: Columns, source: object, rate: float | None, selection: Sequence[str]
) -> TableSignal:
    """Return the signal in `columns`. `rate` applies if they state none.

    `selection` names or numbers the columns that hold the channels. By default those are all the
    numeric columns, other than times, counters and labels.
    """
    series = {name: values for name, values in columns.items() if values.size > 1}
    time_names = [name for name, values in series.items() if _is_time(name, values)]
    channels = _select_channels(series, time_names, source, selection)
    arrays = [orient_samples(values) for values in channels.values() if values.ndim <= 2]
    has_matrix = any(array.shape[1] > 1 for array in arrays)
    is_ambiguous = len(arrays) > 1 and has_matrix and not selection
    if is_ambiguous or len(arrays) < len(channels) or len({len(array) for array in arrays}) > 1:
        shapes = ", ".join(f"{name} {values.shape}" for name, values in channels.items())
        raise InputError(
            f"{source} does not hold one signal of (samples, channels): it has {shapes}. "
            "Name the variables to use (--columns or columns=), and save one recording per file."
        )
    if has_matrix and len(arrays) == 1:
        arrays = [arrays[0][:, [not _is_counter(channel) for channel in arrays[0].T]]]
    with np.errstate(over="ignore"):
        samples = np.concatenate(arrays, axis=1, dtype=np.float32)
    if (invalid_rows := np.flatnonzero(~np.isfinite(samples).all(axis=1))).size:
        raise InputError(
            f"{source} has a missing or infinite value in sample {invalid_rows[0] + 1:,}. "
            "Fill it in, or select other columns (--columns or columns=)."
        )
    # A constant is a setting or a dead sensor, and could reveal the label.
    samples[:, np.ptp(samples, axis=0) == 0] = 0
    names = tuple(name for name in channels if isinstance(name, str))
    stated_rate = _find_stated_rate(columns, time_names, source, is_required=rate is None)
    return TableSignal(samples, stated_rate or rate or 0, names if len(names) > 1 else ())


def _select_channels(
    series: Columns, time_names: list[str | int], source: object, selection: Sequence[str]
) -> Columns:
    numeric = {name: values for name, values in series.items() if values.dtype.kind in "iuf"}
    keys = {str(name): name for name in numeric}
    is_unnamed = all(isinstance(name, int) for name in numeric)
    if selection and not (is_unnamed and not all(map(str.isdecimal, selection))):
        if missing := [name for name in selection if name not in keys]:
            raise InputError(
                f"{source} has no numeric column {missing[0]!r}. It has: {', '.join(keys)}."
            )
        return {keys[name]: numeric[keys[name]] for name in selection}
    channels = {
        name: values
        for name, values in numeric.items()
        if not (
            name in time_names
            or _is_counter(values)
            or _LABEL_PATTERN.fullmatch(str(name))
            or (_RATE_PATTERN.fullmatch(str(name)) and not np.ptp(values))
        )
    }
    if not channels:
        raise InputError(f"{source} has no column of samples, apart from times and labels.")
    return channels


def _split_words(name: str | int) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)).lower())


def _is_time(name: str | int, values: NDArray[Any]) -> bool:
    if values.ndim != 1:
        return False
    words = _split_words(name)
    has_time_word = bool(_TIME_WORDS.intersection(words))
    if values.dtype.kind not in "iuf":
        return has_time_word
    rising_fraction = float((values[1:] >= values[:-1]).mean())
    if has_time_word:
        return rising_fraction > 0.9  # the name may also stand for a signal in the time domain
    return rising_fraction == 1 and bool(words) and {*words} <= {"t", *_UNIT_SECONDS}


def _is_counter(values: NDArray[Any]) -> bool:
    """Return whether `values` rise steadily, as row numbers and unnamed, rounded times do."""
    if values.ndim != 1:
        return False
    return bool((values[1:] >= values[:-1]).all() and (values[1:] > values[:-1]).mean() > 0.25)


def _find_stated_rate(
    columns: Columns, time_names: list[str | int], source: object, *, is_required: bool
) -> float | None:
    for name, values in columns.items():
        is_number = values.size and values.dtype.kind in "iuf" and not np.ptp(values)
        if is_number and _RATE_PATTERN.fullmatch(str(name)):
            return float(values.flat[0])
    errors = []
    for name in time_names:
        try:
            return _measure_rate(columns[name], name, source)
        except InputError as error:
            errors.append(error)
    if not is_required:
        return None
    if errors:
        raise errors[0]
    raise InputError(
        f"{source} has no sample rate. {_RATE_REMEDY}, or add a column named time, in seconds, "
        "or a variable named fs."
    )


def _measure_rate(times: NDArray[Any], name: str | int, source: object) -> float:
    unit = next((_UNIT_SECONDS[word] for word in _split_words(name) if word in _UNIT_SECONDS), None)
    if times.dtype.kind not in "iuf":
        dates = pd.to_datetime(pd.Series(times), format="ISO8601", errors="coerce", utc=True)
        times, unit = (dates - dates.min()).dt.total_seconds().to_numpy(), 1
    steps = np.diff(times.astype(np.float64))
    if not ((steps >= 0).all() and np.isfinite(steps).all() and steps.any()):
        raise InputError(
            f"Column {name!r} of {source} must have increasing numbers or ISO 8601 times, with "
            "none missing. "
            f"{_RATE_REMEDY}, and save one recording per file."
        )
    # Rounded or batched times repeat, and a pause in logging must not lower the rate.
    mean_step = float(steps[steps <= _PAUSE_STEPS * np.median(steps[steps > 0])].mean())
    if unit is None and mean_step > _MAX_UNITLESS_STEP * 1.001:
        raise InputError(
            f"Column {name!r} of {source} advances by {mean_step:.4g} per sample, in an unknown "
            f"unit. {_RATE_REMEDY}, or put the unit in its name, as in time_ms."
        )
    return float(f"{1 / (mean_step * (unit or 1)):.6g}")
