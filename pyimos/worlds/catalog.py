"""The registry of worlds."""

import os
from functools import partial
from pathlib import Path
from typing import Any

from pyimos.core.errors import InputError, format_value, make_unknown_name_error
from pyimos.core.files import PathLike
from pyimos.core.registry import Factory, Registry, validate_options
from pyimos.worlds.map_files import is_one_row, read_map
from pyimos.worlds.protocol import World

GYM_PREFIX = "gym:"
POMDP_SUFFIX = ".pomdp"


WORLDS = Registry(
    "world",
    "pyimos.worlds",
    {
        "simple-loop": "pyimos.worlds.mazes:SimpleLoop",
        "corridor": "pyimos.worlds.mazes:Corridor",
        "small-loop": "pyimos.worlds.mazes:SmallLoop",
        "open-space": "pyimos.worlds.rooms:OpenSpace",
        "continuous": "pyimos.worlds.rooms:Continuous",
        "textures": "pyimos.whisker.textures_world:Textures",
        "alternate": "pyimos.worlds.sequences:Alternate",
        "second-in-a-row": "pyimos.worlds.sequences:SecondInARow",
        "third-in-a-row": "pyimos.worlds.sequences:ThirdInARow",
    },
    prefixes={GYM_PREFIX: "pyimos.gym.world:make_world_factory"},
)


def register_world(name: str, kind: Factory) -> None:
    """Make a world available by name in this process.

    For the command line, use the entry point group ``pyimos.worlds`` instead.

    Parameters
    ----------
    name : str
        Any name but a built-in world's.
    kind : callable
        Called as ``kind(seed=seed, **options)`` to create the world.
    """
    WORLDS.register(name, kind)


def make_world(world: PathLike, *, seed: int = 0, **options: Any) -> World:
    """Create a world from its name, a map or a POMDP file.

    Parameters
    ----------
    world : str or path
        A world's name, a map, or a ``.pomdp`` file. A map with a target gets the rules of
        ``open-space``, and any other those of ``corridor``.
    seed : int, default 0
        Seeds the noise and the targets.
    **options
        The world's options, such as ``map`` and ``noise``.

    Returns
    -------
    World
        Step it with ``enact(action)``, or pass it to `pyimos.run`.
    """
    name, factory, implied_options = resolve_world(world)
    if implied_options.keys() & options.keys():
        raise InputError(
            f"world is a map, {format_value(world)}, so the option map is not allowed. "
            "To pass map, give a world's name."
        )
    validate_options(name, factory, options, positional_count=0)
    instance: World = factory(seed=seed, **implied_options, **options)
    return instance


def resolve_world(world: PathLike) -> tuple[str, Factory, dict[str, Any]]:
    """Return the name and factory of the world whose rules apply, and the options of a map."""
    if isinstance(world, str):
        if world in WORLDS.built_in or world.startswith(GYM_PREFIX) or world in WORLDS.list_names():
            return world, WORLDS.get_factory(world), {}
        if not _is_map_source(world):
            raise make_unknown_name_error("world", world, WORLDS.list_names())
    if isinstance(world, str | os.PathLike) and os.fspath(world).lower().endswith(POMDP_SUFFIX):
        from pyimos.worlds.pomdp import PomdpWorld  # NumPy is slow to import

        return "POMDP", partial(PomdpWorld, world), {}
    grid = read_map(world)
    name = "open-space" if grid.targets else "corridor"
    return name, WORLDS.get_factory(name), {"map": grid.rows}


def _is_map_source(text: str) -> bool:
    if "\n" in text or is_one_row(text):
        return True
    path = Path(text)
    return bool(path.suffix) or len(path.parts) > 1 or path.is_file()
