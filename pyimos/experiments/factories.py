"""Building the world and the learner of a life, and routing options to them."""

import os
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pyimos.core.errors import InputError, format_value, make_unknown_name_error
from pyimos.core.files import PathLike
from pyimos.core.interactions import Interactions
from pyimos.core.registry import get_option_names
from pyimos.learners.interaction_updates import declare_interaction
from pyimos.learners.protocol import Learner
from pyimos.learners.registry import LEARNERS, get_learner_name, make_learner, takes_vectors
from pyimos.learners.serialization import load
from pyimos.worlds.catalog import make_world, resolve_world
from pyimos.worlds.protocol import World

Options = dict[str, Any]


def is_learner_file(learner: object, base_directory: Path = Path()) -> bool:
    """Return whether `learner` is the path of a saved learner, as opposed to a name or object."""
    if not isinstance(learner, str):
        return isinstance(learner, os.PathLike)
    if learner in LEARNERS.built_in or learner in LEARNERS.list_names():
        return False
    return bool(Path(learner).suffix) or (base_directory / learner).is_file()


def get_learner_option_names(learner: str) -> list[str] | None:
    """List the options of the registered `learner`, or None if it accepts any."""
    return get_option_names(LEARNERS.get_factory(learner), positional_count=1)


def get_world_option_names(world: PathLike) -> list[str] | None:
    """List the options of `world`, a name or a map, or None if it accepts any."""
    return get_option_names(resolve_world(world)[1], positional_count=0)


def route_option(key: str, names_by_owner: Mapping[str, Collection[str]]) -> tuple[str, str] | None:
    """Return the owner ("learner" or "world") and the unprefixed name of the option `key`.

    A prefix, as in "world.noise", selects the owner without validating the name. Otherwise the
    owner is the one that lists `key` in `names_by_owner`, and the result is None if neither does.
    """
    prefix, _, name = key.rpartition(".")
    if prefix in names_by_owner:
        return prefix, name
    owners = [owner for owner, names in names_by_owner.items() if key in names]
    if len(owners) > 1:
        raise InputError(
            f"Both the learner and the world have the option {key}. "
            f"Use learner.{key} or world.{key}."
        )
    return (owners[0], name) if owners else None


def split_options(world: Any, learner: Any, options: Mapping[str, Any]) -> tuple[Options, Options]:
    """Split `options` into those of `learner` and those of `world`, using `route_option`."""
    if not options:
        return {}, {}
    names_by_owner: dict[str, list[str]] = {"learner": [], "world": ["proclivities"]}
    if isinstance(learner, str) and not is_learner_file(learner):
        names_by_owner["learner"] += get_learner_option_names(learner) or ()
    if isinstance(world, str | os.PathLike):
        names_by_owner["world"] += get_world_option_names(world) or ()
    options_by_owner: dict[str, Options] = {"learner": {}, "world": {}}
    for key, value in options.items():
        if (route := route_option(key, names_by_owner)) is None:
            valid_names = dict.fromkeys(names_by_owner["learner"] + names_by_owner["world"])
            raise make_unknown_name_error("option", key, valid_names)
        owner, name = route
        options_by_owner[owner][name] = value
    return options_by_owner["learner"], options_by_owner["world"]


def build_world(world: Any, seed: int, options: Options) -> World:
    """Return the world for a name, a map, a Gymnasium environment or a world object."""
    if isinstance(world, str | os.PathLike):
        return make_world(world, seed=seed, **options)
    # An environment implies that Gymnasium is imported, so other worlds need not load it.
    gymnasium = sys.modules.get("gymnasium")
    if gymnasium is not None and isinstance(world, gymnasium.Env | gymnasium.vector.VectorEnv):
        from pyimos.gym.world import GymWorld

        return GymWorld(world, seed=seed, **options)
    _validate_instance("world", world, ("interactions", "enact"), options)
    instance: World = world
    return instance


def build_learner(learner: Any, interactions: Interactions, seed: int, options: Options) -> Learner:
    """Return the learner for a name, a file or an object, in a world with `interactions`."""
    if is_learner_file(learner):
        learner = load(learner)
        if getattr(learner, "frozen", False):
            learner.thaw()  # as in `pyimos gaze`, only the caller's `freeze` stops the learning
    if takes_vectors(LEARNERS.get_factory(learner) if isinstance(learner, str) else learner):
        raise InputError(
            "This learner takes sensor vectors, not outcomes, so it cannot run in a world. "
            "Use it through pyimos gaze, or call its step() with lists of numbers."
        )
    if isinstance(learner, str):
        return make_learner(learner, interactions, seed, options)
    _validate_instance("learner", learner, ("start", "step"), options)
    learner_interactions = getattr(learner, "interactions", None)
    if isinstance(learner_interactions, Interactions) and (
        extra_actions := learner_interactions.outcomes.keys() - interactions.outcomes.keys()
    ):
        raise InputError(f"The learner has actions that this world lacks: {sorted(extra_actions)}.")
    if isinstance(learner_interactions, Interactions) and not learner_interactions:
        for interaction in interactions:  # a learner such as FittedQ() is constructed without any
            declare_interaction(learner, learner_interactions, *interaction)
    instance: Learner = learner
    return instance


@contextmanager
def freeze_temporarily(learner: Any) -> Iterator[None]:
    """Stop `learner` from updating and exploring, and restore its mode afterwards."""
    if not hasattr(learner, "freeze"):
        raise InputError(
            f"The learner {get_learner_name(learner)} cannot be frozen: it has no freeze() method. "
            "Omit freeze, or train fitted-q or q-learning."
        )
    was_frozen = getattr(learner, "frozen", False)
    learner.freeze()
    try:
        yield
    finally:
        if not was_frozen and hasattr(learner, "thaw"):
            learner.thaw()


def _validate_instance(
    parameter_name: str, value: object, required_members: tuple[str, str], options: Options
) -> None:
    if isinstance(value, type):
        raise InputError(f"{parameter_name} is the class {value.__name__}. Pass an instance of it.")
    if missing_members := [name for name in required_members if not hasattr(value, name)]:
        raise InputError(
            f"{parameter_name} must be a name or an object with {' and '.join(required_members)}; "
            f"{format_value(value)} has no {missing_members[0]}."
        )
    if options:
        raise InputError(
            f"{parameter_name} is already an instance, so the option {next(iter(options))} "
            "cannot be applied to it."
        )
