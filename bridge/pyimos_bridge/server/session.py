"""Request handling, which both transports share. Link.java defines the request format."""

import sys
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from pyimos.core.errors import PyimosError, format_exception, get_user_message
from pyimos.core.json_values import to_builtin
from pyimos_bridge.errors import PartialFailureError
from pyimos_bridge.installation.jar import compute_protocol_version
from pyimos_bridge.primitives.registry import load_primitives
from pyimos_bridge.server.world_export import export_rows, import_rows
from pyimos_bridge.state.recording import RunInfo
from pyimos_bridge.state.workspace_state import WorkspaceState

# name, caller's key, inputs, values of the watched variables, events since the last request
Request = tuple[str, int | None, list[Any], list[Any] | None, list[list[Any]]]

RUN_ERROR_PREFIX = "imos: error in run "


class Session:
    """Handles the requests of one NetLogo workspace.

    Parameters
    ----------
    record : bool, default False
        Record every step in memory, even if the model does not call ``imos:record``.
    trace_directory : Path, optional
        Write a trace of every run to this directory, overriding ``imos:record``.

    Attributes
    ----------
    state : WorkspaceState
        The state that the primitives read and modify.
    agents : dict of int to Agent
        The agents, by the key that the extension assigned to each.
    recording : TraceRecording
        The trace of the current run.
    """

    def __init__(self, *, record: bool = False, trace_directory: Path | None = None) -> None:
        self.state = state = WorkspaceState(record=record, trace_directory=trace_directory)
        self.agents = state.agents
        self.recording = state.recording
        self._last_failed_run_number = 0
        self._primitives = {
            name: primitive.bind_state(state) for name, primitive in load_primitives().items()
        }
        self._hooks: dict[str, Callable[..., Any]] = {
            "_hello": self._accept_handshake,
            "_clear": state.clear_all,
            "_flush": lambda: None,  # the request only carries events
            "_export": partial(export_rows, state),
            "_import": partial(import_rows, state),
        }
        self._decode_request = msgspec.json.Decoder(Request).decode
        self._encode_reply = msgspec.json.Encoder(enc_hook=_convert_to_encodable).encode

    def handle_request(self, request: bytes | str) -> bytes:
        """Return the JSON reply to `request`. NetLogo raises an error reply as a runtime error."""
        try:
            name, caller_key, inputs, watched_values, events = self._decode_request(request)
            if events:
                self._apply_events(events)
            if caller_key is None:
                result = self._hooks[name](*inputs)
            elif watched_values is None:
                result = self._primitives[name](self.agents[caller_key], *inputs)
            else:
                result = self._primitives[name](self.agents[caller_key], watched_values, *inputs)
            if self.state.pending_watched_variables is None:
                return self._encode_reply((result,))
            return self._build_full_reply(result, None)
        except PartialFailureError as error:
            return self._build_full_reply(error.results, _report_error(error.__cause__ or error))
        except KeyboardInterrupt:  # includes SIGTERM, which is also a SystemExit
            raise
        except (Exception, SystemExit) as error:
            return self._build_full_reply(None, _report_error(error))

    def _build_full_reply(self, result: Any, error_message: str | None) -> bytes:
        """Encode [result, error message, new watched variables]."""
        run_number = self.recording.run.number
        # Headless NetLogo 7.0 discards errors in BehaviorSpace runs, so print each run's first.
        if error_message is not None and run_number not in (0, self._last_failed_run_number):
            self._last_failed_run_number = run_number
            print(f"{RUN_ERROR_PREFIX}{run_number}:", *error_message.splitlines(), file=sys.stderr)
        reply = self._encode_reply((result, error_message, self.state.pending_watched_variables))
        self.state.pending_watched_variables = None
        return reply

    def _apply_events(self, events: list[list[Any]]) -> None:
        new_run = None
        for event in events:
            if event[0] == "call":  # with nearly every decision
                _, name, key, inputs = event
                self._primitives[name](self.agents[key], *inputs)
                continue
            event_type, *fields = event
            if event_type == "born":
                self.state.add_agent(*fields)
            elif event_type == "died":
                for key in fields[0]:
                    self.state.remove_agent(key)
            elif event_type == "end-episodes":
                self.state.end_dead_episodes()
            else:
                run_number, experiment, model, widget_pairs = fields
                widget_values = {name.lower(): value for name, value in widget_pairs}
                new_run = RunInfo(run_number, experiment or "", model or "", widget_values)
        if new_run is not None:
            self.state.begin_run(new_run)

    def _accept_handshake(self, extension_protocol: str, process_token: str) -> None:
        if extension_protocol != compute_protocol_version():
            raise PyimosError(
                f"The imos extension uses protocol {extension_protocol}, but the pyimos of "
                f"{sys.executable} uses {compute_protocol_version()}. "
                "Run `pyimos netlogo install` again, then restart NetLogo."
            )
        self.recording.process_token = process_token


def _convert_to_encodable(value: Any) -> Any:
    if (builtin_value := to_builtin(value)) is value:
        raise TypeError(f"A {type(value).__name__} cannot be converted to a NetLogo value")
    return builtin_value


def _report_error(error: BaseException) -> str:
    """Return the message for NetLogo, with the notes of `error`. Print the traceback of a bug."""
    if get_user_message(error) is None:  # most likely a bug in a custom learner
        traceback.print_exception(error)
    message = " ".join([format_exception(error), *getattr(error, "__notes__", ())])
    return message.encode(errors="replace").decode()
