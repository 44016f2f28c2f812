"""Seeded random streams."""

from collections.abc import Sequence
from random import Random
from typing import TypeVar

from pyimos.core.errors import validate_integer

T = TypeVar("T")


def validate_seed(seed: object) -> int:
    return validate_integer("seed", seed, -(2**63), 2**64 - 1)


def make_random_stream(stream_name: str, seed: int) -> Random:
    """Return a stream that is independent of other names' streams with the same `seed`.

    `stream_name` is part of the seed, so changing it changes every seeded result.
    """
    return Random(f"{stream_name} {validate_seed(seed)}")


def choose_uniformly(random: Random, choices: Sequence[T]) -> T:
    # Of Random's methods, only random() is guaranteed reproducible across Python versions.
    return choices[int(random.random() * len(choices))]
