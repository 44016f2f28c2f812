"""Reproducible array computation: seeded generators and a thread limit."""

import functools
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from pyimos.core.random_streams import make_random_stream


def make_numpy_generator(stream_name: str, seed: int) -> np.random.Generator:
    """Return a generator seeded from `make_random_stream(stream_name, seed)`."""
    return np.random.default_rng(make_random_stream(stream_name, seed).getrandbits(64))


def limit_to_one_thread() -> AbstractContextManager[object]:
    """Limit BLAS and OpenMP to one thread.

    Small matrix products gain little from threads, and stall for seconds under CPU contention.
    """
    limiter: AbstractContextManager[object] = _get_threadpool_controller().limit(limits=1)
    return limiter


@functools.cache
def _get_threadpool_controller() -> Any:
    return ThreadpoolController()
