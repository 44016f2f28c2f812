"""Changing the interactions of any learner, whether or not it has an `interactions` attribute."""

from typing import Any

from pyimos.core.errors import InputError
from pyimos.core.interactions import Interactions


def get_current_interactions(learner: object, default: Interactions) -> Interactions:
    """Return `learner.interactions`, or else `default`, which the caller maintains for it."""
    interactions = getattr(learner, "interactions", None)
    return interactions if isinstance(interactions, Interactions) else default


def declare_interaction(
    learner: object, interactions: Interactions, action: str, outcome: str, proclivity: float
) -> None:
    """Declare an interaction in both `learner` and `interactions`."""
    if (action, outcome) not in interactions.proclivities:
        _get_method(learner, "declare", "add an interaction")(action, outcome, proclivity)
    interactions.declare(action, outcome, proclivity)


def revalue_interaction(
    learner: object, interactions: Interactions, action: str, outcome: str, proclivity: float
) -> None:
    """Change a proclivity in both `learner` and `interactions`."""
    if interactions.proclivities.get((action, outcome)) != proclivity:
        _get_method(learner, "revalue", "change a proclivity")(action, outcome, proclivity)
        interactions.revalue(action, outcome, proclivity)


def _get_method(learner: object, method_name: str, operation: str) -> Any:
    if not hasattr(learner, method_name):
        raise InputError(
            f"{type(learner).__name__} cannot {operation} after construction: "
            f"it has no {method_name}() method."
        )
    return getattr(learner, method_name)
