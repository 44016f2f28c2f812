"""Converting the values of spaces to labels and to sensors."""

import math
from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

import numpy as np
from gymnasium import spaces

from pyimos.core.errors import InputError
from pyimos.learners.observations import Scalar

MAX_ACTIONS = 1000
MAX_VALUE_SIZE = 1000

DISCRETIZING_WRAPPERS = {
    "action": "gymnasium.wrappers.DiscretizeAction",
    "observation": "gymnasium.wrappers.DiscretizeObservation",
}


def make_labeller(space: spaces.Space[Any], role: str) -> Callable[[Any], str]:
    """Return a function that formats a value of `space` as comma-separated numbers."""
    if isinstance(space, spaces.Discrete):
        return lambda value: str(int(value))
    if isinstance(space, spaces.Tuple | spaces.Dict):
        labellers = {
            key: make_labeller(subspace, role) for key, subspace in _get_subspaces(space).items()
        }
        return lambda value: ",".join([label(value[key]) for key, label in labellers.items()])
    is_supported_box = role == "observation" and isinstance(space, spaces.Box)
    if not (_is_integer_array(space) or is_supported_box):
        description = "continuous" if isinstance(space, spaces.Box) else "not discrete"
        raise InputError(
            f"The environment's {role}s are {description}: it has a {type(space).__name__} "
            "space. A learner needs Discrete, MultiDiscrete or MultiBinary, or a Tuple or Dict of "
            "them. "
            f"Wrap the environment, as in {DISCRETIZING_WRAPPERS[role]}, and pass that object."
        )
    if (size := math.prod(space.shape or ())) > MAX_VALUE_SIZE:
        raise InputError(
            f"An {role} of the environment has {size:,} numbers, and a label holds up to "
            f"{MAX_VALUE_SIZE:,}. Wrap the environment so that it has fewer."
        )
    if is_continuous(space):
        # A NumPy scalar prints the shortest decimal for its precision.
        return lambda value: ",".join(map(str, np.asarray(value).flat))
    return lambda value: ",".join(map(str, np.asarray(value, int).ravel().tolist()))


def is_continuous(space: spaces.Space[Any]) -> bool:
    """Return whether `space` is, or contains, a floating-point Box."""
    if isinstance(space, spaces.Tuple | spaces.Dict):
        return any(map(is_continuous, _get_subspaces(space).values()))
    return isinstance(space, spaces.Box) and not _is_integer_array(space)


def flatten_observation(space: spaces.Space[Any], value: Any) -> list[Scalar]:
    """Return `value` as sensors: numbers for a Box, booleans for bits and otherwise categories."""
    if isinstance(space, spaces.Tuple | spaces.Dict):
        return [
            sensor
            for key, subspace in _get_subspaces(space).items()
            for sensor in flatten_observation(subspace, value[key])
        ]
    if isinstance(space, spaces.Box | spaces.MultiBinary):
        sensor_type = float if isinstance(space, spaces.Box) else bool
        sensors: list[Scalar] = np.asarray(value, sensor_type).ravel().tolist()
        return sensors
    return list(map(str, np.asarray(value, int).ravel().tolist()))


def enumerate_actions(space: spaces.Space[Any]) -> dict[str, Any]:
    """Return every action in `space`, keyed by its label."""
    label = make_labeller(space, "action")
    return {label(action): action for action in _enumerate_values(space)}


def _enumerate_values(space: Any) -> list[Any]:
    if isinstance(space, spaces.Discrete):
        return [
            value for (value,) in _list_combinations([_make_bounded_range(space.start, space.n)])
        ]
    if isinstance(space, spaces.Tuple | spaces.Dict):
        subspaces = _get_subspaces(space)
        values = _list_combinations(
            [_enumerate_values(subspace) for subspace in subspaces.values()]
        )
        if isinstance(space, spaces.Tuple):
            return values
        return [dict(zip(subspaces, value, strict=True)) for value in values]
    if isinstance(space, spaces.MultiDiscrete):
        ranges = list(map(_make_bounded_range, space.start.flat, space.nvec.flat))
    elif isinstance(space, spaces.MultiBinary):
        ranges = [range(2)] * math.prod(space.shape)
    else:
        bounds = zip(space.low.flat, space.high.flat, strict=True)
        ranges = [_make_bounded_range(low, int(high) - int(low) + 1) for low, high in bounds]
    return [
        np.array(value, space.dtype).reshape(space.shape) for value in _list_combinations(ranges)
    ]


def _make_bounded_range(start: Any, count: Any) -> range:
    return range(int(start), int(start) + min(int(count), MAX_ACTIONS + 1))


def _list_combinations(choices: Sequence[Sequence[Any]]) -> list[tuple[Any, ...]]:
    if math.prod(map(len, choices)) > MAX_ACTIONS:
        raise InputError(f"The environment has more than the limit of {MAX_ACTIONS:,} actions.")
    return list(product(*choices))


def _get_subspaces(space: Any) -> dict[Any, spaces.Space[Any]]:
    return dict(space.spaces if isinstance(space, spaces.Dict) else enumerate(space.spaces))


def _is_integer_array(space: spaces.Space[Any]) -> bool:
    if isinstance(space, spaces.Box):
        return np.dtype(space.dtype).kind in "biu"
    return isinstance(space, spaces.MultiDiscrete | spaces.MultiBinary)
