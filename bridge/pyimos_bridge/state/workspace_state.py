"""The state that the primitives of one NetLogo workspace share."""

from pathlib import Path
from typing import Any

from pyimos_bridge.state.agent import Agent
from pyimos_bridge.state.recording import RunInfo, TraceRecording


class WorkspaceState:
    """The agents, trace recording, resources and watched variables of one workspace.

    `record` records every run in memory. `trace_directory` also writes every run there.
    """

    def __init__(self, *, record: bool = False, trace_directory: Path | None = None) -> None:
        self.agents: dict[int, Agent] = {}  # by the key that the extension assigned
        self.shared_learners: dict[str, Any] = {}  # by name
        self._dead_agents: list[Agent] = []  # whose episodes have yet to be ended
        # Objects that primitives have opened, such as devices. clear-all closes and removes them.
        self.resources: dict[str, Any] = {}
        # A new list of watched variables, until a reply has carried it to NetLogo.
        self.pending_watched_variables: list[str] | None = None
        self.recording = TraceRecording(trace_directory)
        self._directory_before_clear: Path | None = None
        self._always_record = record or trace_directory is not None
        self._restart_recording(enabled=self._always_record)

    def add_agent(self, key: int, who: int, name: str) -> None:
        self.agents[key] = Agent(self.recording, who, name)

    def remove_agent(self, key: int) -> None:
        agent = self.agents.pop(key, None)
        if agent is not None and agent.has_pending_decision:
            self._dead_agents.append(agent)

    def end_dead_episodes(self) -> None:
        """End the episodes of removed agents, in an order that is independent of their removal."""
        dead_agents, self._dead_agents = self._dead_agents, []
        for agent in sorted(dead_agents, key=lambda agent: (agent.who, agent.name)):
            agent.end_episode()

    def find_shared_name(self, learner: Any) -> str | None:
        """Return the first name under which `learner` is shared, or None."""
        return next((name for name, item in self.shared_learners.items() if item is learner), None)

    def watch_variables(self, variable_names: list[str]) -> None:
        """Make NetLogo send the values of `variable_names` with every subsequent step."""
        self.pending_watched_variables = variable_names

    def record_to_directory(self, output_directory: Path) -> None:
        self.recording.set_output_directory(output_directory)
        if not self.recording.is_enabled:
            self._restart_recording(enabled=True)

    def resume_recording(self) -> None:
        """Record to the directory that was set before clear-all, which import-world calls."""
        if self._directory_before_clear is not None:
            self.record_to_directory(self._directory_before_clear)

    def set_trace_columns(self, column_variables: dict[str, str]) -> None:
        self.recording.set_columns(column_variables)
        if self.recording.is_enabled:
            self.watch_variables(list(column_variables.values()))

    def set_trace_map(self, map_rows: list[str]) -> None:
        if map_rows != self.recording.map_rows:
            self.recording.map_rows = map_rows
            for agent in self.agents.values():
                if agent.log is not None:
                    agent.log.set_map(map_rows)

    def begin_run(self, run: RunInfo) -> None:
        """Write the previous run's trace and start a new one. A model need not call clear-all."""
        self.end_dead_episodes()
        self.recording.flush()
        self.recording.set_run(run)
        self._restart_recording(enabled=self.recording.is_enabled)

    def finish_run(self) -> None:
        """Write the run's trace, and close every resource."""
        try:
            self.end_dead_episodes()
            self.recording.flush()
        finally:
            while self.resources:
                _, resource = self.resources.popitem()
                if hasattr(resource, "close"):
                    resource.close()

    def clear_all(self) -> None:
        self.finish_run()
        if self.agents or self.recording.output_directory:  # false for a repeated clear-all
            self._directory_before_clear = self.recording.output_directory
        self.agents.clear()
        self.shared_learners.clear()
        self.recording.reset_settings()
        self._restart_recording(enabled=self._always_record)

    def _restart_recording(self, *, enabled: bool) -> None:
        recording = self.recording
        recording.start_new_trace(enabled=enabled)
        self.watch_variables(list(recording.column_variables.values()) if enabled else [])
        for agent in self.agents.values():
            if agent.log is not None:
                recording.attach_log(agent.log, agent.who, agent.name)
