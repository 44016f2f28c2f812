"""Primitives that configure and write the trace."""

from pathlib import Path
from typing import Any

from pyimos.core.errors import InputError, format_value
from pyimos.traces.columns import validate_custom_columns
from pyimos_bridge.primitives.registry import register_primitive
from pyimos_bridge.state.agent import Agent
from pyimos_bridge.state.recording import DEFAULT_COLUMN_VARIABLES
from pyimos_bridge.state.workspace_state import WorkspaceState


@register_primitive("record", "path", uses_state=True)
def start_recording(state: WorkspaceState, agent: Agent, output_directory: str) -> None:
    state.record_to_directory(Path(output_directory).expanduser().absolute())


@register_primitive("write-trace", reports="string", uses_state=True, ends_dead_episodes=True)
def write_trace(state: WorkspaceState, agent: Agent) -> str:
    return str(state.recording.write_trace())


@register_primitive("trace-columns", "list", uses_state=True)
def set_trace_columns(state: WorkspaceState, agent: Agent, columns: list[Any]) -> None:
    pairs = [[column, column] if isinstance(column, str) else column for column in columns]
    for pair in pairs:
        if not (isinstance(pair, list) and list(map(type, pair)) == [str, str]):
            raise InputError(
                'A trace column must be a variable name such as "energy", or a pair '
                f'["column" "variable"], not {format_value(pair)}.'
            )
    validate_custom_columns(column_name for column_name, _ in pairs)
    state.set_trace_columns(DEFAULT_COLUMN_VARIABLES | dict(pairs))


@register_primitive("trace-map", "list", uses_state=True)
def set_trace_map(state: WorkspaceState, agent: Agent, rows: list[Any]) -> None:
    if not all(isinstance(row, str) for row in rows):
        raise InputError(f"rows must be a list of strings, not {format_value(rows)}.")
    state.set_trace_map(rows)
