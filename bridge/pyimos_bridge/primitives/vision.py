"""Primitives that apply edge filters to images and cameras."""

from typing import TYPE_CHECKING, Any

from pyimos_bridge.primitives.options import parse_options
from pyimos_bridge.primitives.registry import register_primitive
from pyimos_bridge.state.agent import Agent
from pyimos_bridge.state.workspace_state import WorkspaceState

if TYPE_CHECKING:
    from pyimos_bridge.state.vision_resources import VisionResources

RESOURCE_KEY = "vision"


@register_primitive("sample-picture", "string", reports="string", uses_state=True)
def get_sample_path(state: WorkspaceState, agent: Agent, name: str) -> str:
    return str(_get_vision_resources(state).get_sample_path(name))


@register_primitive(
    "picture-size",
    "path",
    "list",
    reports="list",
    default_input_count=1,
    min_input_count=1,
    uses_state=True,
)
def get_image_size(
    state: WorkspaceState, agent: Agent, path: str, option_pairs: list[Any] | None = None
) -> tuple[int, int]:
    retina = _get_vision_resources(state).load_retina(path, parse_options(option_pairs or []))
    return retina.width, retina.height


@register_primitive(
    "picture-responses",
    "path",
    "number",
    "number",
    "list",
    reports="list",
    default_input_count=3,
    min_input_count=3,
    uses_state=True,
)
def compute_image_responses(
    state: WorkspaceState,
    agent: Agent,
    path: str,
    x: float,
    y: float,
    option_pairs: list[Any] | None = None,
) -> Any:
    retina = _get_vision_resources(state).load_retina(path, parse_options(option_pairs or []))
    return retina.responses(x, y)


@register_primitive(
    "picture-view",
    "path",
    "boolean",
    "list",
    reports="string",
    default_input_count=2,
    min_input_count=2,
    uses_state=True,
)
def write_image_view(
    state: WorkspaceState,
    agent: Agent,
    path: str,
    filtered: bool,
    option_pairs: list[Any] | None = None,
) -> str:
    resources = _get_vision_resources(state)
    return str(resources.write_image_view(path, filtered, parse_options(option_pairs or [])))


@register_primitive("open-camera", "string", "list", uses_state=True)
def open_camera(state: WorkspaceState, agent: Agent, source: str, option_pairs: list[Any]) -> None:
    _get_vision_resources(state).open_camera(source, parse_options(option_pairs))


@register_primitive("close-camera", uses_state=True)
def close_camera(state: WorkspaceState, agent: Agent) -> None:
    _get_vision_resources(state).close_camera()


@register_primitive("move-camera", "number", "number", reports="boolean", uses_state=True)
def move_camera(state: WorkspaceState, agent: Agent, dx: float, dy: float) -> bool:
    eye, _ = _get_vision_resources(state).camera
    return eye.move(dx, dy)


@register_primitive("camera-responses", reports="list", uses_state=True)
def compute_camera_responses(state: WorkspaceState, agent: Agent) -> Any:
    eye, filters = _get_vision_resources(state).camera
    return filters.compute_center_responses(eye.window)


@register_primitive("camera-view", reports="string", uses_state=True)
def write_camera_view(state: WorkspaceState, agent: Agent) -> str:
    return str(_get_vision_resources(state).write_camera_view())


def _get_vision_resources(state: WorkspaceState) -> "VisionResources":
    if RESOURCE_KEY not in state.resources:
        from pyimos_bridge.state.vision_resources import VisionResources

        state.resources[RESOURCE_KEY] = VisionResources()
    resources: VisionResources = state.resources[RESOURCE_KEY]
    return resources
