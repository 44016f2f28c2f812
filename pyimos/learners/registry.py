"""The registry of learner factories."""

from collections.abc import Iterable, Mapping
from typing import Any

from pyimos.core.interactions import Interaction
from pyimos.core.registry import Factory, Registry, validate_options
from pyimos.learners.protocol import Learner

LEARNERS = Registry(
    "learner",
    "pyimos.learners",
    {
        "imos": "pyimos.learners.imos.learner:Imos",
        "planner": "pyimos.learners.planner.learner:Planner",
        "fitted-q": "pyimos.learners.fitted_q.learner:FittedQ",
        "q-learning": "pyimos.learners.q_learning:QLearning",
        "random": "pyimos.learners.controls:Random",
        "reactive": "pyimos.learners.controls:Reactive",
        "invariance": "pyimos.vision.invariance:Invariance",
    },
)


def register_learner(name: str, kind: Factory) -> None:
    """Make a learner class available by name in this process.

    To make it available to the command line and NetLogo too, list it under the entry point group
    ``pyimos.learners`` of an installed package instead.

    Parameters
    ----------
    name : str
        The name to use wherever a learner is selected.
    kind : callable
        A class or factory that is called as ``kind(interactions, seed=seed, **options)``.

    Raises
    ------
    InputError
        If `name` is that of a built-in learner.
    """
    LEARNERS.register(name, kind)


def takes_vectors(learner_or_factory: object) -> bool:
    """Return whether a learner takes sensor vectors, and so is constructed without interactions."""
    return getattr(learner_or_factory, "takes_vectors", False)


def takes_observations(learner_or_factory: object) -> bool:
    """Return whether a learner works behind `Agent` without an adapter."""
    return hasattr(learner_or_factory, "select_action") and hasattr(
        learner_or_factory, "close_episode"
    )


def is_adapter(learner: object) -> bool:
    """Return whether `learner` is an `OutcomeAdapter`, without importing that class."""
    return getattr(learner, "is_adapter", False)


def get_learner_name(learner: Any) -> str:
    """Return the registered name of a learner's class, or else the class's own name."""
    if is_adapter(learner):
        return str(learner.kind)
    return LEARNERS.find_name(type(learner)) or type(learner).__name__


def get_learner_factory(name: str, options: Iterable[str]) -> Factory:
    """Return the factory for `name`, after checking that it accepts the option names `options`."""
    factory = LEARNERS.get_factory(name)
    validate_options(name, factory, options, positional_count=0 if takes_vectors(factory) else 1)
    return factory


def make_learner(
    name: str, interactions: Iterable[Interaction], seed: int, options: Mapping[str, Any]
) -> Learner:
    learner: Learner = get_learner_factory(name, options)(list(interactions), seed=seed, **options)
    return learner
