"""The conditions on sensors that a policy's tree can test."""

import itertools
import json
import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from pyimos.learners.observations import Observation, Scalar

MAX_CONDITIONS_PER_SENSOR = 48
MAX_SCALE_RATIO = 10  # beyond it, two sensors are unlikely to measure the same quantity


class Condition(NamedTuple):
    """A test of the sensor with the index `sensor`.

    Its `kind` is "true" for a boolean, "equals" for the string `operand`, "above" for the
    threshold `operand`, or "above_sensor" for the sensor with the index `operand`.
    """

    kind: Literal["true", "equals", "above", "above_sensor"]
    sensor: int
    operand: Any = None

    @property
    def sensors(self) -> tuple[int, ...]:
        return (self.sensor, self.operand) if self.kind == "above_sensor" else (self.sensor,)

    def evaluate(self, values: Sequence[Any]) -> Any:
        """Test an observation, or many if `values` has an array for each sensor."""
        value = values[self.sensor]
        if self.kind == "true":
            return value
        if self.kind == "equals":
            return value == self.operand
        return value > (self.operand if self.kind == "above" else values[self.operand])

    def format_text(self, sensor_names: Sequence[str], *, is_met: bool = True) -> str:
        name = sensor_names[self.sensor]
        if self.kind == "true":
            return name if is_met else f"not {name}"
        if self.kind == "equals":
            return f"{name} {'=' if is_met else '!='} {format_scalar(self.operand)}"
        operand = format_scalar(self.operand) if self.kind == "above" else None
        return f"{name} {'>' if is_met else '<='} {operand or sensor_names[self.operand]}"


def format_scalar(value: Scalar) -> str:
    """Return a string in quotes, a boolean in lower case, or a number without a final ".0"."""
    return json.dumps(value, ensure_ascii=False).removesuffix(".0")


def format_conjunction(path: Sequence[tuple[Condition, bool]], sensor_names: Sequence[str]) -> str:
    """Join the (condition, is_met) pairs from the root to a leaf, without redundant ones."""
    terms = [
        condition.format_text(sensor_names, is_met=is_met)
        for index, (condition, is_met) in enumerate(path)
        if not any(_is_implied(condition, is_met, *later) for later in path[index + 1 :])
    ]
    return " and ".join(terms) or "always"


def _is_implied(condition: Condition, is_met: bool, later: Condition, is_later_met: bool) -> bool:
    if condition.kind != later.kind:
        return False
    if condition.kind == "above_sensor":
        return is_later_met and not is_met and condition.sensors == later.sensors[::-1]
    if condition.sensor != later.sensor:
        return False
    if condition.kind == "equals":
        return is_later_met and not is_met
    return is_met == is_later_met and (later.operand > condition.operand) == is_met


def build_columns(observations: Sequence[Observation]) -> list[Any]:
    """Return an array of the values of each sensor."""
    return [
        np.array(values, object if type(values[0]) is str else None)
        for values in zip(*observations, strict=True)
    ]


def list_conditions(columns: Sequence[Any], regrets: Any, max_count: int) -> list[Condition]:
    """Return about `max_count` candidates at most, with tests of a single sensor first.

    `regrets`, by sample and action, selects the sensors to compare if there are too many pairs.
    """
    count_per_sensor = min(MAX_CONDITIONS_PER_SENSOR, max_count * 2 // 3 // max(1, len(columns)))
    conditions: list[Condition] = []
    numeric_sensors = []
    for sensor, column in enumerate(columns):
        if column.dtype == bool:
            conditions.append(Condition("true", sensor))
        elif column.dtype == object:
            counts = Counter(column.tolist()).most_common(max_count // len(columns))
            conditions += [Condition("equals", sensor, value) for value, _ in counts]
        elif thresholds := _list_thresholds(column, count_per_sensor):
            conditions += [Condition("above", sensor, threshold) for threshold in thresholds]
            numeric_sensors.append(sensor)
    max_compared_count = math.isqrt(max_count // 3)
    if len(numeric_sensors) > max_compared_count:
        values = np.array([columns[sensor] for sensor in numeric_sensors])
        values -= values.mean(axis=1, keepdims=True)
        values /= np.abs(values).max(axis=1, keepdims=True)  # so that no square underflows
        relevance = np.square(values @ regrets).sum(axis=1) / np.square(values).sum(axis=1)
        indices = np.argsort(-relevance, kind="stable")[:max_compared_count]
        numeric_sensors = sorted(numeric_sensors[index] for index in indices)
    scales = {sensor: columns[sensor].std() for sensor in numeric_sensors}
    return conditions + [
        Condition("above_sensor", *pair)
        for pair in itertools.permutations(numeric_sensors, 2)
        if max(scales[i] for i in pair) <= MAX_SCALE_RATIO * min(scales[i] for i in pair)
    ]


def _list_thresholds(column: Any, max_count: int) -> list[float]:
    values = np.unique(column)
    if len(values) > max_count + 1:
        # Quantiles of the distinct values also resolve the ranges that are rarely observed.
        fractions = np.linspace(0, 1, max(2, max_count // 2) + 1)
        frequent_values = np.sort(column)[(fractions * (len(column) - 1)).astype(int)]
        fractions = (fractions[1:] + fractions[:-1]) / 2
        values = np.union1d(frequent_values, values[(fractions * len(values)).astype(int)])
    return [_round_between(low, high) for low, high in itertools.pairwise(values.tolist())]


def _round_between(low: float, high: float) -> float:
    """Return a number with few digits that `high` exceeds and `low` does not."""
    if low < 0 < high:
        return 0.0
    if low.is_integer() and high == low + 1:
        return low + 0.0  # without a negative zero
    midpoint = (low + high) / 2
    min_digits = -math.floor(math.log10(high - low)) - 1
    candidates = (round(midpoint, digits) for digits in range(min_digits, min_digits + 3))
    return next((value for value in candidates if low < value < high), low)
