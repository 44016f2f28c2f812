"""Applying a life's seed to an existing learner."""

from typing import Any


def reseed_learner(learner: Any, seed: int) -> None:
    """Start a new random stream from `seed`, if `learner` supports that.

    The seed that `learner` already has continues its stream exactly.
    """
    if seed != getattr(learner, "seed", None) and hasattr(learner, "reseed"):
        learner.reseed(seed)
