"""Recording the trace of one run of a model."""

import functools
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from pyimos.core.errors import InputError
from pyimos.traces.log import BaseLog
from pyimos.traces.recorder import Recorder
from pyimos_bridge.state.run_proclivities import RunProclivities
from pyimos_bridge.state.trace_directories import claim_experiment_directory, reserve_trace_path

# Trace column -> the NetLogo variable that it records.
DEFAULT_COLUMN_VARIABLES = {"x": "xcor", "y": "ycor", "heading": "heading", "tick": "ticks"}


class RunInfo(NamedTuple):
    number: int = 0  # behaviorspace-run-number, which is 0 outside BehaviorSpace
    experiment: str = ""
    model: str = ""
    widget_values: dict[str, Any] | None = None  # at the run's first primitive call


class TraceRecording:
    """The current run's trace and its output file. Disabled until `start_new_trace` enables it.

    `forced_directory`, if not None, overrides the directory that a model sets.
    """

    def __init__(self, forced_directory: Path | None) -> None:
        self.run = RunInfo()
        self.process_token = ""  # identifies the NetLogo process, which parallel runs share
        self.recorder: Recorder | None = None
        self.proclivities: RunProclivities | None = None  # set by a caller that needs them
        self._forced_directory = forced_directory
        self._experiment_directories: dict[Path, Path] = {}  # by output directory
        self._trace_path: Path | None = None
        self._written_row_count = 0
        self.reset_settings()

    @property
    def is_enabled(self) -> bool:
        return self.recorder is not None

    @property
    def output_directory(self) -> Path | None:
        return self._output_directory

    def reset_settings(self) -> None:
        """Restore the default columns, map and output directory."""
        self.column_variables = DEFAULT_COLUMN_VARIABLES
        self.map_rows: list[str] | None = None
        self._output_directory = self._forced_directory

    def start_new_trace(self, *, enabled: bool) -> None:
        """Discard the recorded rows. Logs must be attached again."""
        self._trace_path, self._written_row_count = None, 0
        self.recorder = Recorder(tuple(self.column_variables)) if enabled else None
        if enabled:
            _load_recorder_libraries()

    def attach_log(self, log: BaseLog, who: int, agent_name: str) -> None:
        """Record the subsequent steps of `log`, if recording is enabled."""
        if self.recorder is not None:
            settings = {
                "engine": "netlogo",
                "world": self.run.model,
                "experiment": self.run.experiment,
                "run": self.run.number,
                "agent": agent_name,
                "parameters": self.run.widget_values or {},
            }
            log.start_recording(self.recorder, self.run.number, who, settings)

    def set_output_directory(self, directory: Path) -> None:
        directory = self._forced_directory or directory
        directory.mkdir(parents=True, exist_ok=True)
        # Fail now, not at the end of the run, if the directory is not writable.
        tempfile.TemporaryFile(dir=directory).close()
        if directory != self._output_directory:
            self._output_directory = directory
            self._trace_path, self._written_row_count = None, 0

    def set_columns(self, column_variables: dict[str, str]) -> None:
        self.column_variables = column_variables
        if self.recorder is not None:
            self.recorder.set_custom_columns(tuple(column_variables))

    def set_run(self, run: RunInfo) -> None:
        if (run.number, run.experiment) != (self.run.number, self.run.experiment):
            self._experiment_directories.clear()
        self.run = run

    def flush(self) -> None:
        """Write the trace if it has an output directory and unwritten rows."""
        if (
            self._output_directory is not None
            and self.recorder is not None
            and len(self.recorder) > self._written_row_count
        ):
            self.write_trace()

    def write_trace(self) -> Path:
        """Write all rows to the run's file, replacing its earlier content, and return its path."""
        from pyimos.traces.files import write_table

        if self._output_directory is None or self.recorder is None:
            raise InputError("The trace has no output directory. Call imos:record first.")
        table, settings_by_life = self.recorder.build_table_and_settings()
        if self._trace_path is None:
            self._trace_path = self._reserve_path(self._output_directory)
        write_table(table, settings_by_life, self._trace_path)
        self._written_row_count = len(table)
        return self._trace_path

    def _reserve_path(self, directory: Path) -> Path:
        run = self.run
        if not run.number:
            return reserve_trace_path(directory, Path(run.model).stem or "trace")
        if self._forced_directory is None:
            if directory not in self._experiment_directories:
                self._experiment_directories[directory] = claim_experiment_directory(
                    directory, run.experiment, run.number, self.process_token
                )
            directory = self._experiment_directories[directory]
        return reserve_trace_path(directory, f"run-{run.number:05}")


@functools.cache
def _load_recorder_libraries() -> None:
    """Import Arrow now, because the first batch of rows would otherwise pause the run for it."""
    Recorder().build_table_and_settings()
