"""The NetLogo model of each built-in world, and the widget values that match its options."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from pyimos.core.errors import InputError
from pyimos_bridge.host.literals import literal

ROOM_SLIDERS = {
    "move": (">", "t"),
    "bump": (">", "f"),
    "right-to-free": ("v", "t"),
    "right-to-wall": ("v", "f"),
    "left-to-free": ("^", "t"),
    "left-to-wall": ("^", "f"),
}


class ModelBinding(NamedTuple):
    """A model with maps.nls, `setup-with rows`, `change-map rows`, `go`, and `action`."""

    model: str
    widgets: Callable[[Any], dict[str, Any]]
    post_revalue_command: str = ""


def _get_maze_widgets(world: Any) -> dict[str, Any]:
    return {"maze": world.MAP, "noise": world.noise}


def _get_room_widgets(world: Any) -> dict[str, Any]:
    sliders = {name: world.compute_proclivity(*pair) for name, pair in ROOM_SLIDERS.items()}
    return {**sliders, **world.features, "noise": world.noise}


def _get_continuous_widgets(world: Any) -> dict[str, Any]:
    eyes = world.eyes
    motion = {"turn-angle": world.turn, "stride": world.stride, "reach": eyes.reach}
    return {
        **_get_room_widgets(world),
        **motion,
        "eye-span": eyes.span,
        "eye-overlap": eyes.overlap,
    }


def _get_textures_widgets(world: Any) -> dict[str, Any]:
    sensor = world.sensor
    rig = sensor.rig_options
    source = "simulator" if not sensor.recordings else "recordings" if rig is None else "rig"
    return {
        "source": source,
        "recordings": str(Path(sensor.recordings or "").expanduser().absolute()),
        "rig-options": literal([list(pair) for pair in (rig or {}).items() if pair[1] is not None]),
        "hazard-texture": world.hazard,
        "clusters": len(sensor),
        "shuffled?": sensor.shuffled,
        "noise": world.noise,
    }


# Keyed by qualified class name, since a user's subclass has rules that the model lacks.
MODEL_BINDINGS = {
    "pyimos.worlds.mazes.SimpleLoop": ModelBinding("maze", _get_maze_widgets),
    "pyimos.worlds.mazes.Corridor": ModelBinding("maze", _get_maze_widgets),
    "pyimos.worlds.mazes.SmallLoop": ModelBinding("maze", _get_maze_widgets),
    "pyimos.worlds.rooms.OpenSpace": ModelBinding(
        "open-space", _get_room_widgets, "accept-sliders"
    ),
    "pyimos.worlds.rooms.Continuous": ModelBinding(
        "continuous", _get_continuous_widgets, "accept-sliders"
    ),
    "pyimos.whisker.textures_world.Textures": ModelBinding("textures", _get_textures_widgets),
}


def get_model_binding(world: object) -> ModelBinding:
    world_class = type(world)
    binding = MODEL_BINDINGS.get(f"{world_class.__module__}.{world_class.__qualname__}")
    if binding is None:
        raise InputError(
            f"The world {world_class.__name__} has no NetLogo model. "
            "Run it with the python engine, or "
            "open a model of your own with pyimos_bridge.NetLogo."
        )
    return binding
