"""Primitives that whisk a texture and report its cluster index."""

from typing import TYPE_CHECKING, Any

from pyimos.core.errors import InputError, make_unknown_name_error
from pyimos_bridge.primitives.options import parse_options
from pyimos_bridge.primitives.registry import register_primitive
from pyimos_bridge.state.agent import Agent
from pyimos_bridge.state.workspace_state import WorkspaceState

if TYPE_CHECKING:
    from pyimos.whisker.touch import WhiskerSensor

RESOURCE_KEY = "whisker"
OPTION_NAMES = ("clusters", "shuffled", "seed")


@register_primitive("simulate-whisker", "list", uses_state=True, uses_seed=True)
def simulate_whisker(
    state: WorkspaceState, agent: Agent, default_seed: int, option_pairs: list[Any]
) -> None:
    _open_sensor(state, default_seed, option_pairs)


@register_primitive("replay-whisker", "path", "list", uses_state=True, uses_seed=True)
def replay_whisker(
    state: WorkspaceState,
    agent: Agent,
    default_seed: int,
    recordings_directory: str,
    option_pairs: list[Any],
) -> None:
    _open_sensor(state, default_seed, option_pairs, recordings=recordings_directory)


@register_primitive("connect-whisker", "path", "list", "list", uses_state=True, uses_seed=True)
def connect_whisker(
    state: WorkspaceState,
    agent: Agent,
    default_seed: int,
    recordings_directory: str,
    rig_option_pairs: list[Any],
    option_pairs: list[Any],
) -> None:
    rig = parse_options(rig_option_pairs)
    _open_sensor(state, default_seed, option_pairs, recordings=recordings_directory, rig=rig)


@register_primitive("whisk", "string", reports="number", uses_state=True)
def whisk_texture(state: WorkspaceState, agent: Agent, texture: str) -> int:
    return _get_sensor(state).whisk_texture(texture)


@register_primitive("whisker-textures", reports="list", uses_state=True)
def list_textures(state: WorkspaceState, agent: Agent) -> list[str]:
    return list(_get_sensor(state).textures)


@register_primitive("whisker-clusters", reports="number", uses_state=True)
def get_cluster_count(state: WorkspaceState, agent: Agent) -> int:
    return len(_get_sensor(state))


@register_primitive("whisker-signal", reports="list", uses_state=True)
def get_signal(state: WorkspaceState, agent: Agent) -> Any:
    return _get_sensor(state).signal


@register_primitive("whisker-activity", reports="list", uses_state=True)
def get_activity(state: WorkspaceState, agent: Agent) -> Any:
    return _get_sensor(state).activity


def _open_sensor(
    state: WorkspaceState, default_seed: int, option_pairs: list[Any], **source_options: Any
) -> None:
    from pyimos.whisker.touch import WhiskerSensor

    options: dict[str, Any] = {"seed": default_seed} | parse_options(option_pairs)
    if unknown_names := options.keys() - OPTION_NAMES:
        raise make_unknown_name_error("whisker option", min(unknown_names), OPTION_NAMES)
    sensor = WhiskerSensor(**source_options, **options)
    if previous_sensor := state.resources.pop(RESOURCE_KEY, None):
        previous_sensor.close()
    sensor.connect_rig()
    state.resources[RESOURCE_KEY] = sensor


def _get_sensor(state: WorkspaceState) -> "WhiskerSensor":
    if RESOURCE_KEY not in state.resources:
        raise InputError(
            "The model has no whisker. After clear-all, call imos:simulate-whisker, "
            "imos:replay-whisker or imos:connect-whisker."
        )
    sensor: WhiskerSensor = state.resources[RESOURCE_KEY]
    return sensor
