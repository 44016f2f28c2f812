"""Reporters of the built-in worlds' maps and proclivities, so that models do not duplicate them."""

from pathlib import Path
from typing import Any

from pyimos.core.errors import InputError
from pyimos.core.files import write_atomically
from pyimos.core.interactions import Interactions
from pyimos.worlds.catalog import WORLDS, make_world
from pyimos.worlds.map_files import list_built_in_maps, read_map
from pyimos_bridge.primitives.registry import register_primitive
from pyimos_bridge.state.agent import Agent


@register_primitive("world-map", "string", reports="list")
def get_world_map(agent: Agent, name: str) -> list[str]:
    rows = (
        read_map(name).rows
        if name in list_built_in_maps()
        else getattr(_make_registered_world(name), "map_rows", None)
    )
    if rows is None:
        raise InputError(f"The world {name!r} has no map.")
    return list(rows)


@register_primitive("read-map", "path", reports="list")
def read_map_file(agent: Agent, path: str) -> list[str]:
    return read_map(path).rows


@register_primitive("write-map", "path", "list")
def write_map_file(agent: Agent, path: str, rows: list[Any]) -> None:
    text = "".join(f"{row}\n" for row in read_map(rows).rows)
    with write_atomically(Path(path)) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8")


@register_primitive("optimum", "string", "list", "list", reports="number")
def compute_optimum(agent: Agent, name: str, rows: list[Any], interactions: list[Any]) -> float:
    from pyimos.worlds.optimum import optimum

    known_keys = Interactions(_make_registered_world(name).interactions).proclivities
    # A model can declare further interactions, which the built-in maze never produces.
    proclivities = {
        key: proclivity
        for key, proclivity in Interactions(interactions).proclivities.items()
        if key in known_keys
    }
    return optimum(name, map=rows, proclivities=proclivities)


@register_primitive("world-interactions", "string", reports="list")
def list_world_interactions(agent: Agent, name: str) -> list[Any]:
    return list(_make_registered_world(name).interactions)


@register_primitive("world-features", "string", reports="list")
def list_world_features(agent: Agent, name: str) -> list[Any]:
    return list(getattr(_make_registered_world(name), "features", {}).items())


def _make_registered_world(name: str) -> Any:
    WORLDS.get_factory(name)  # rejects unregistered names, which make_world may read as paths
    return make_world(name)
