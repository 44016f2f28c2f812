"""One run of a model, step for step as BehaviorSpace performs it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jpype

from pyimos.core.errors import format_value, validate_number
from pyimos_bridge.errors import CompileError, NetLogoError
from pyimos_bridge.host.error_messages import format_code_error
from pyimos_bridge.host.java_values import (
    convert_java_error,
    convert_netlogo_value,
    list_lowercase_names,
)
from pyimos_bridge.host.literals import literal
from pyimos_bridge.host.model_source import remove_comments
from pyimos_bridge.host.run_protocol import DIMENSION_NAMES, RunProtocol

if TYPE_CHECKING:
    from pyimos.sweeps.series import SeriesBuilder

COMMAND_KEYS = ("pre_experiment", "setup", "go", "post_run", "post_experiment")


def observe_paths(workspace: Any, observer: Callable[[str], None]) -> None:
    """Call `observer` with each path that the model resolves, before the model uses it."""
    consumer = jpype.JProxy(
        "java.util.function.Consumer", {"accept": lambda path: observer(str(path))}
    )
    jpype.JClass("imosbridge.FileObserver").install(workspace, consumer)


class ModelRun:
    """Runs a protocol repeatedly in a Java workspace. Use it only inside `NetLogo.call`.

    As in BehaviorSpace, each step is a job of its own, and each reporter draws from a
    copy of the random generator, so that measuring a run does not change it.

    Attributes
    ----------
    global_names : list of str
        The variables that can be set besides `DIMENSION_NAMES`, in lowercase.
    metric_errors : dict
        The first error of each metric that has failed in this run, by column name.
    """

    def __init__(self, workspace: Any, model: Path, protocol: RunProtocol) -> None:
        self._workspace, self._model, self._protocol = workspace, model, protocol
        self._world = workspace.world()
        self._random = self._world.mainRNG()
        self._owner = jpype.JClass("org.nlogo.api.SimpleJobOwner")(
            "BehaviorSpace", self._random, self._world.observer().kind()
        )
        self._number_array_class = jpype.JArray(jpype.JDouble)
        # __experimentstepend makes the job report that `go` has called `stop`.
        code = protocol.code | {
            "go": f"{protocol.code['go']}\n__experimentstepend",
            "every": protocol.every if isinstance(protocol.every, str) else "",
            "reset": "file-close-all clear-all",
        }
        self._commands = {
            key: _compile(workspace.compileCommands, key, code[key])
            for key in (*COMMAND_KEYS, "reset")
        }
        self._conditions = {
            key: self._compile_reporters({key: code[key]})
            for key in ("stop", "every")
            if remove_comments(code[key]).strip()
        }
        self._metrics = self._compile_reporters(protocol.metrics)
        self._saved_directory = workspace.fileManager().prefix()
        self._saved_dimensions = self._world.getDimensions()
        self._saved_values = {
            name: self._world.getObserverVariableByName(name)
            for name in list_lowercase_names(self._world.program().interfaceGlobals())
        }
        self.global_names = list_lowercase_names(self._world.program().globals())
        self.metric_errors: dict[str, str] = {}
        # NetLogo would print an exception of Java or of an extension, and continue the run.
        self._java_errors: list[Any] = []
        handler = jpype.JProxy(
            "org.nlogo.api.Exceptions$Handler", {"handle": self._java_errors.append}
        )
        jpype.JClass("org.nlogo.api.Exceptions").setHandler(handler)
        workspace.setShouldUpdatePlots(protocol.update_plots)
        workspace.behaviorSpaceExperimentName(protocol.name)

    def reset(self) -> None:
        """Restore the state of a newly opened model."""
        self.metric_errors = {}
        self._run_commands("reset")
        self._workspace.fileManager().setPrefix(self._saved_directory)
        self._set_dimensions(self._saved_dimensions)
        for name, value in self._saved_values.items():
            self._world.setObserverVariableByName(name, value)

    def set_variables(self, values: Mapping[str, Any]) -> None:
        """Set global variables and `DIMENSION_NAMES`."""
        dimensions = self._world.getDimensions()
        for name, value in values.items():
            try:
                if name in DIMENSION_NAMES:
                    size = int(validate_number(name, value, -(10**6), 10**6))
                    dimensions = self._world.setDimensionVariable(name, size, dimensions)
                else:
                    java_value = self._workspace.readFromString(literal(value))
                    self._world.setObserverVariableByName(name, java_value)
            except jpype.JException as error:
                reason = f" {error.getMessage()}" if error.getMessage() else ""
                raise NetLogoError(f"{name} cannot be {format_value(value)}.{reason}") from None
        self._set_dimensions(dimensions)

    def start(self, values: Mapping[str, Any], seed: int, run_number: int) -> None:
        """Apply the settings of a run, after `reset`, and run `setup`."""
        self._workspace.seedRNGs(seed)  # also those of plots, which BehaviorSpace leaves unseeded
        self._workspace.behaviorSpaceRunNumber(0)
        self._run_commands("pre_experiment")
        self._workspace.behaviorSpaceRunNumber(run_number)
        self._random.setSeed(jpype.JLong(seed))
        self.set_variables(values)
        self._run_commands("setup")

    def run_steps(self, max_steps: int | None, series: SeriesBuilder | None) -> list[Any]:
        """Run `go` to the end, add each recorded step to `series`, and return the metrics."""
        step, recorded_step, has_stopped = 0, None, False
        while not has_stopped:
            if series and self._is_recorded(step):
                recorded_step, values = step, self._measure()
                series.add_row(step, values)
            if step == max_steps or self._test_condition("stop"):
                break
            has_stopped = self._run_commands("go")
            step += not has_stopped
        # A metric may have side effects, so measure again only if the world may have changed.
        if has_stopped or recorded_step != step:
            values = self._measure()
        if series and recorded_step != step:
            series.add_row(step, values)
        return values

    def finish(self) -> None:
        self._run_commands("post_run")
        self._run_commands("post_experiment")

    def _is_recorded(self, step: int) -> bool:
        every = self._protocol.every
        return step % every == 0 if isinstance(every, int) else self._test_condition("every")

    def _set_dimensions(self, dimensions: Any) -> None:
        if not self._world.equalDimensions(dimensions):
            self._workspace.setDimensions(dimensions)

    def _compile_reporters(self, code_by_key: dict[str, str]) -> Any:
        reporters = jpype.JClass("imosbridge.Reporters")(self._workspace, self._owner)
        for key, code in code_by_key.items():
            _compile(reporters.add, key, code)
        return reporters

    def _run_commands(self, key: str) -> bool:
        """Run the commands `key`, and return whether they have called `stop`."""
        has_stopped = self._workspace.runCompiledCommands(self._owner, self._commands[key])
        error = self._java_errors[0] if self._java_errors else self._workspace.lastLogoException()
        if error is not None:
            raise NetLogoError(self._clear_error(error))
        return bool(has_stopped)

    def _test_condition(self, key: str) -> bool:
        if key not in self._conditions:
            return False
        value = self._conditions[key].evaluate()[0]
        if isinstance(value, Exception):
            raise NetLogoError(self._clear_error(value))
        if not isinstance(value := convert_netlogo_value(value), bool):
            raise NetLogoError(f"{key} must report true or false, not {format_value(value)}.")
        return value

    def _measure(self) -> list[Any]:
        values = self._metrics.evaluate()
        if type(values) is self._number_array_class:
            return memoryview(values).tolist()
        converted_values = []
        for name, value in zip(self._protocol.metrics, values, strict=True):
            has_failed = isinstance(value, Exception)
            if has_failed and name not in self.metric_errors:
                self.metric_errors[name] = self._clear_error(value)
            converted_values.append(None if has_failed else convert_netlogo_value(value))
        self._workspace.clearLastLogoException()
        return converted_values

    def _clear_error(self, error: Any) -> str:
        """Make the workspace usable after `error`, and return its message."""
        self._java_errors.clear()
        self._workspace.clearLastLogoException()
        return format_code_error(convert_java_error(error), self._model)


def _compile(compile_code: Callable[[str], Any], key: str, code: str) -> Any:
    try:
        return compile_code(code)
    except jpype.JException as error:
        raise CompileError(key, str(error.getMessage())) from None
