"""Arithmetic on 8 float32 lanes, for loops that are too short for LLVM to vectorize.

The lanes stay in registers, and their sums are independent, so the processor overlaps them. The
order of every sum is explicit. These functions are for kernels, and do no bounds checking.
"""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from pyimos.core.arrays import Float32Array
from pyimos.core.jit import compile_kernel

LANE_COUNT = 8


class Lanes(NamedTuple):
    """In a kernel, ``+`` and ``*`` apply to each lane."""

    a: np.float32
    b: np.float32
    c: np.float32
    d: np.float32
    e: np.float32
    f: np.float32
    g: np.float32
    h: np.float32


def pad_to_lanes(count: int) -> int:
    """Round `count` up to a multiple of LANE_COUNT."""
    return -(-count // LANE_COUNT) * LANE_COUNT


@compile_kernel
def _locate_lane(indices: Any, lane: int) -> Any:
    # An unsigned index needs no test for a negative value.
    return indices[:-1] + (np.uintp(indices[-1] + lane),)  # noqa: RUF005


@compile_kernel
def load_lanes(array: Float32Array, indices: Any) -> Any:
    """Return the elements of `array` that start at the tuple `indices`."""
    return Lanes(
        array[_locate_lane(indices, 0)],
        array[_locate_lane(indices, 1)],
        array[_locate_lane(indices, 2)],
        array[_locate_lane(indices, 3)],
        array[_locate_lane(indices, 4)],
        array[_locate_lane(indices, 5)],
        array[_locate_lane(indices, 6)],
        array[_locate_lane(indices, 7)],
    )


@compile_kernel
def store_lanes(array: Float32Array, indices: Any, lanes: Lanes) -> None:
    """Write `lanes` to the elements of `array` that start at the tuple `indices`."""
    for lane in range(LANE_COUNT):
        array[_locate_lane(indices, lane)] = lanes[lane]


@compile_kernel
def fill_lanes(number: Any) -> Any:
    """Return `number` in every lane."""
    value = np.float32(number)
    return Lanes(value, value, value, value, value, value, value, value)


@compile_kernel
def sum_lanes(lanes: Lanes) -> Any:
    """Return the sum of the lanes, added pairwise."""
    a, b, c, d, e, f, g, h = lanes
    return ((a + e) + (c + g)) + ((b + f) + (d + h))


def _register_operator(python_operator: Any, apply: Callable[[Any, Any], Any]) -> None:
    def apply_to_lanes(x, y):  # type: ignore[no-untyped-def]
        return Lanes(
            apply(x.a, y.a),
            apply(x.b, y.b),
            apply(x.c, y.c),
            apply(x.d, y.d),
            apply(x.e, y.e),
            apply(x.f, y.f),
            apply(x.g, y.g),
            apply(x.h, y.h),
        )

    def select_implementation(x, y):  # type: ignore[no-untyped-def]
        return apply_to_lanes if x == y and getattr(x, "instance_class", None) is Lanes else None

    overload(python_operator, jit_options={"forceinline": True})(select_implementation)


_register_operator(operator.add, operator.add)
_register_operator(operator.iadd, operator.add)
_register_operator(operator.mul, operator.mul)
