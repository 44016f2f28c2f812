"""The primitive that describes a learner's policy."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pyimos.core.errors import InputError
from pyimos_bridge.primitives.registry import register_primitive
from pyimos_bridge.state.agent import Agent


@register_primitive("policy", "list", reports="list", default_input_count=0, min_input_count=0)
def describe_policy(agent: Agent, *name_lists: list[Any]) -> list[list[Any]]:
    """Return a row for each rule and then for each sensor, as alternating labels and values."""
    from pyimos.learners.policy import INTERACTIVE_LIMITS, fit_policy

    if len(name_lists) > 1:
        raise InputError(f"Give one list of sensor names, not {len(name_lists)}.")
    agent.require_learner()
    sensor_names = name_lists[0] if name_lists else None
    # The samples are short-lived, but would trigger a full collection as slow as the fit.
    with _suspend_garbage_collection():
        policy = fit_policy(agent.learner_instance, sensor_names, limits=INTERACTIVE_LIMITS)
    if policy is None:  # a monitor evaluates this before the first decision, too
        return []
    return [
        ["if", rule.condition, "choose", rule.actions, "share", round(rule.share, 4)]
        for rule in policy.rules
    ] + [
        ["sensor", name, "importance", round(share, 3)] for name, share in policy.importance.items()
    ]


@contextmanager
def _suspend_garbage_collection() -> Iterator[None]:
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
