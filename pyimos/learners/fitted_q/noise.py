"""Random numbers for compiled loops, which are equal on every platform and library version."""

from random import Random

import numpy as np

from pyimos.core.arrays import Float32Array, Int64Array
from pyimos.core.jit import compile_kernel


def _draw_noise(count: int) -> Float32Array:
    """Return nearly normal numbers, each from the sum of four uniform ones."""
    random = Random(0)
    uniforms = np.array([int(random.random() * 2**20) for _ in range(4 * count)]) / 2**20
    return np.array((uniforms.reshape(count, 4).sum(axis=1) - 2) * np.sqrt(3), np.float32)


NOISE = _draw_noise(2**13)  # saved learners depend on these values


@compile_kernel
def read_noise(stream: int, index: int) -> float:
    """Return item `index` of a sequence of normal numbers that depends only on `stream`."""
    stride = 2 * (stream // len(NOISE)) + 1
    return float(NOISE[(stream + stride * index) % len(NOISE)])


@compile_kernel
def draw_integers(seed: float, count: int, stop: int) -> Int64Array:
    """Return `count` integers below `stop`, from a 48-bit linear congruential generator.

    `seed` is in [0, 1).
    """
    state, integers = int(seed * 2**48), np.empty(count, np.int64)
    for index in range(count):
        state = (state * 0x5DEECE66D + 11) & (2**48 - 1)
        integers[index] = ((state >> 24) * stop) >> 24
    return integers
