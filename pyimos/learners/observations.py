"""Validating observations and actions, and encoding them as numbers."""

import functools
import math
from numbers import Real
from typing import Any

import msgspec
import numpy as np

from pyimos.core.errors import InputError, format_value
from pyimos.core.json_values import to_builtin

Scalar = str | float | bool
Observation = tuple[Scalar, ...]

MAX_SENSORS = 256
MAX_ACTIONS = 128  # distinct ones, over a learner's life
MAX_MAGNITUDE = 1e15
MAX_CATEGORIES = 20_000  # per sensor; further strings share one code
_TYPE_NAMES = {str: "string", float: "number", bool: "boolean"}
_FLOAT_TYPE = frozenset([float])


def normalize_observation(observation: Any) -> Observation:
    """Return a scalar or a flat sequence as a tuple of strings, floats and booleans."""
    values = observation if type(observation) is list else to_builtin(observation)
    if not isinstance(values, (list, tuple)):
        return (_normalize_scalar(values, "observation"),)
    if len(values) > MAX_SENSORS:
        raise InputError(f"observation has {len(values):,} sensors. The limit is {MAX_SENSORS}.")
    # The common case needs no loop in Python. A NaN or an infinity propagates to the norm.
    if _FLOAT_TYPE.issuperset(map(type, values)) and math.hypot(*values) <= MAX_MAGNITUDE:
        return tuple(values)
    return tuple([_normalize_scalar(value, index) for index, value in enumerate(values)])


def normalize_actions(actions: Any) -> tuple[Scalar, ...]:
    """Return the available `actions` as a tuple of strings, floats and booleans."""
    values = actions if type(actions) is list else to_builtin(actions)
    if not isinstance(values, (list, tuple, range)):
        raise InputError(f"actions must be a list, not {format_value(actions)}.")
    if not values:
        raise InputError("actions is empty. List at least one available action.")
    if len(values) > MAX_ACTIONS:
        raise InputError(f"actions has {len(values):,} items. The limit is {MAX_ACTIONS}.")
    try:
        return _normalize_action_items(*values)
    except TypeError:  # an unhashable item, for which this raises the InputError
        return _normalize_action_items.__wrapped__(*values)


@functools.lru_cache(maxsize=256, typed=True)  # an agent has few distinct lists of actions
def _normalize_action_items(*values: Any) -> tuple[Scalar, ...]:
    return tuple([_normalize_scalar(value, "An item of actions") for value in values])


def _normalize_scalar(value: Any, source: str | int) -> Scalar:
    """Convert `value`. `source` is its name in an error, or its index in the observation."""
    if type(value) is str or type(value) is bool:
        return value
    if (type(value) is float or type(value) is int) and abs(value) <= MAX_MAGNITUDE:
        return float(value)
    if isinstance(value, np.generic):
        return _normalize_scalar(value.item(), source)
    name = f"observation[{source}]" if isinstance(source, int) else source
    if type(value) not in (float, int) and not isinstance(value, Real):
        raise InputError(f"{name} must be a string, number or boolean, not {format_value(value)}.")
    if not abs(value) <= MAX_MAGNITUDE:
        text = "NaN" if value != value else format_value(value)
        raise InputError(f"{name} must be at most {MAX_MAGNITUDE:g} in magnitude, not {text}.")
    return float(value)


def list_sensor_types(observation: Observation) -> list[str]:
    """Return "string", "number" or "boolean" for each sensor."""
    return [_TYPE_NAMES[type(value)] for value in observation]


def require_sensor_types(observation: Observation, expected_types: list[str]) -> None:
    """Raise InputError if `observation` differs from earlier ones in length or in a type."""
    types = list_sensor_types(observation)
    if types == expected_types:
        return
    if len(types) != len(expected_types):
        raise InputError(
            f"observation has {len(types)} sensors, but earlier ones had {len(expected_types)}. "
            "Keep its length constant."
        )
    index = next(index for index, name in enumerate(types) if name != expected_types[index])
    raise InputError(
        f"observation[{index}] is the {types[index]} {format_value(observation[index])}, but it "
        f"was a {expected_types[index]} earlier. Keep each sensor's type constant."
    )


class StoredEncoder(msgspec.Struct):
    sensor_types: list[str] | None
    categories: dict[int, list[str]]
    actions: list[Scalar]


class DecisionEncoder:
    """Assigns codes to actions and to the values of string sensors, in order of appearance.

    Attributes
    ----------
    sensor_types : list of str or None
        The type of each sensor, fixed by the first observation.
    categories : dict
        For the index of each string sensor, the code of each value.
    actions : list
        The actions, indexed by code.
    """

    def __init__(self) -> None:
        self.sensor_types: list[str] | None = None
        self.categories: dict[int, dict[str, float]] = {}
        self.actions: list[Scalar] = []
        self._action_codes: dict[tuple[bool, Scalar], int] = {}
        # The results for the latest call, which most calls repeat.
        self._checked_types: tuple[type, ...] | None = None
        self._last_actions: tuple[Scalar, ...] = ()
        self._last_codes: list[int] = []

    def encode_observation(self, observation: Observation, *, can_extend: bool) -> list[float]:
        """Return a number per sensor. A string that gets no code of its own becomes -1."""
        if self.sensor_types is None:
            self.sensor_types = list_sensor_types(observation)
            indices = [index for index, value in enumerate(observation) if type(value) is str]
            self.categories = {index: {} for index in indices}
        if (types := tuple(map(type, observation))) != self._checked_types:
            require_sensor_types(observation, self.sensor_types)
            self._checked_types = types
        features: list[Any] = list(observation)
        for index, codes in self.categories.items():
            if can_extend and len(codes) < MAX_CATEGORIES:
                codes.setdefault(features[index], float(len(codes)))
            features[index] = codes.get(features[index], -1.0)
        return features

    def decode_observations(self, feature_rows: list[list[float]]) -> list[Observation]:
        """Invert `encode_observation`. A string without a code becomes the empty string."""
        labels = {index: [*codes, ""] for index, codes in self.categories.items()}
        is_boolean = [name == "boolean" for name in self.sensor_types or ()]
        return [
            tuple(
                labels[i][int(value)] if i in labels else bool(value) if is_boolean[i] else value
                for i, value in enumerate(row)
            )
            for row in feature_rows
        ]

    def encode_actions(self, actions: tuple[Scalar, ...]) -> list[int]:
        """Return the code of each action, and register those that are new."""
        if actions is not self._last_actions:  # `normalize_actions` returns cached tuples
            self._last_codes, self._last_actions = self._assign_codes(actions), actions
        return self._last_codes.copy()

    def _assign_codes(self, actions: tuple[Scalar, ...]) -> list[int]:
        keys = [(type(action) is bool, action) for action in actions]  # since True == 1
        try:
            return [self._action_codes[key] for key in keys]
        except KeyError:
            new_keys = [key for key in dict.fromkeys(keys) if key not in self._action_codes]
        if len(self.actions) + len(new_keys) > MAX_ACTIONS:
            raise InputError(
                f"With {format_value(new_keys[-1][1])}, the learner would have more than "
                f"{MAX_ACTIONS} distinct actions, the limit. Choose among fixed options, such as "
                "directions, not among values that keep changing."
            )
        for key in new_keys:
            self._action_codes[key] = len(self.actions)
            self.actions.append(key[1])
        return self._assign_codes(actions)

    def export_state(self) -> StoredEncoder:
        categories = {index: list(codes) for index, codes in self.categories.items()}
        return StoredEncoder(self.sensor_types, categories, self.actions)

    def restore_state(self, stored: StoredEncoder) -> None:
        string_indices = [i for i, name in enumerate(stored.sensor_types or ()) if name == "string"]
        if list(stored.categories) != string_indices:
            raise ValueError("stored field 'categories' does not match 'sensor_types'")
        self.sensor_types, self._checked_types = stored.sensor_types, None
        self.categories = {
            index: {label: float(code) for code, label in enumerate(labels)}
            for index, labels in stored.categories.items()
        }
        self.encode_actions(tuple(stored.actions))
