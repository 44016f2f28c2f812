"""The sweep runner for NetLogo models, which opens one workspace per worker."""

from __future__ import annotations

import os
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pyimos.core.errors import InputError, format_value, make_unknown_name_error, validate_integer
from pyimos.experiments.life import MAX_STEPS
from pyimos.sweeps.experiment import Experiment, Settings
from pyimos.sweeps.job_bundle import REGISTRIES, JobBundle
from pyimos.sweeps.overlay import get_overlay_path
from pyimos.sweeps.runner import DEFAULT_STEPS, LifeDetails, SweepRunner, make_unknown_key_error
from pyimos_bridge.adapters import model_settings
from pyimos_bridge.adapters.model_settings import VARIABLE_PREFIX
from pyimos_bridge.errors import CompileError
from pyimos_bridge.host.literals import literal
from pyimos_bridge.host.model_files import is_bundled_model
from pyimos_bridge.host.model_source import collect_includes
from pyimos_bridge.host.run_protocol import DIMENSION_NAMES
from pyimos_bridge.host.stored_experiments import read_stored_experiment
from pyimos_bridge.state.run_proclivities import RunProclivities

if TYPE_CHECKING:
    from pyimos_bridge.host.model_run import ModelRun
    from pyimos_bridge.host.workspace import NetLogo

MAX_LATE_STEPS = 1_000_000


class ModelRunner(SweepRunner):
    """Runs the model of an experiment file, as configured by its [netlogo] table."""

    seed_bits = 32
    source_directory: Path
    _model: NetLogo

    def __init__(self, experiment: Experiment, bundle: JobBundle) -> None:
        table = model_settings.read_netlogo_table(experiment)
        path = model_settings.pop_model_path(experiment, table, bundle)
        model_settings.apply_seed_variable(experiment)
        stored = self._numbering = None
        self._stored_keys: set[str] = set()
        self.defaults = {"steps": DEFAULT_STEPS}
        if "experiment" in table:
            stored = read_stored_experiment(path, table["experiment"])
            self._stored_keys = model_settings.apply_stored_values(experiment, stored)
            self._numbering = model_settings.RunNumbering(stored)
            self.defaults = {"steps": stored.steps} if stored.steps else {}
        self._protocol = protocol = model_settings.build_protocol(table, stored)
        self._requested_netlogo = None if "version" not in table else str(table["version"])
        self._writes_traces = experiment.traces
        self._details = LifeDetails()
        options = {"experiment": protocol.name, **protocol.code, "every": protocol.every}
        self.shared = {
            "model": path.name,
            **{key: value for key, value in options.items() if value},
            "metrics": protocol.metrics,
            "update_plots": protocol.update_plots,
        }
        self._pack_model(path, bundle)

    def normalize_key(self, key: str) -> str:
        return model_settings.normalize_model_key(key)

    def pack_setting(self, key: str, value: Any, bundle: JobBundle) -> Any:
        if key == "steps":
            return validate_integer("steps", value, 0, MAX_STEPS)
        literal(value)  # rejects a value that NetLogo cannot represent
        if not isinstance(value, str):
            return {"value": value}
        factories = [bundle.pack_factory(registry, value) for registry in REGISTRIES.values()]
        is_packed = key not in self._stored_keys and self._is_foreign_path(value, bundle)
        packed_path = bundle.pack_file_references(value) if is_packed else value
        return {
            "value": value,
            "code": factories,
            "file": packed_path if packed_path != value else None,
        }

    def open(self) -> dict[str, str]:
        from pyimos_bridge.host.model_run import observe_paths
        from pyimos_bridge.host.workspace import NetLogo

        record = self._writes_traces or self.measure is not None
        self._model = NetLogo(self._model_path, netlogo=self._requested_netlogo, record=record)
        self._model.call(partial(observe_paths, observer=self.prepare_path))
        self._widget_choices = self._model.widgets()
        return {"NetLogo": self._model.installation.version}

    def validate_settings(self, settings: Settings) -> None:
        run, values = self._run, _unpack_values(settings)
        for name, value in values.items():
            if name not in (*run.global_names, *DIMENSION_NAMES):
                raise make_unknown_key_error(name, [*run.global_names, *DIMENSION_NAMES, "steps"])
            if (choices := self._widget_choices.get(name)) and value not in choices:
                raise make_unknown_name_error(f"value of {name}", value, map(str, choices))
        self._model.call(lambda _: run.reset())
        self._model.call(lambda _: run.set_variables(values))

    def run_task(self, settings: Settings, seed: int, trace_path: Path | None) -> Settings:
        model, run = self._model, self._run
        try:
            model.call(lambda _: run.reset())
            # After clear-all, which may complete decisions of a previous run that failed.
            proclivities = model.session.recording.proclivities = RunProclivities(MAX_LATE_STEPS)
            measures = self._run_model(settings, seed)
            model.agents()  # completes the decisions of dead agents
            if (satisfaction := proclivities.compute_late_mean()) is not None:
                measures.setdefault("satisfaction", satisfaction)
            if (ticks := model.ticks) is not None:
                measures.setdefault("ticks", ticks)
            model.call(lambda _: run.finish())
        finally:
            model.call(lambda workspace: workspace.fileManager().closeAllFiles())
            model.session.state.finish_run()  # a trace from imos:record is an output of this run
        if trace_path or self.measure:
            from pyimos.traces.files import write_trace

            trace = model.trace()
            if trace_path:
                write_trace(trace, trace_path)
            if self.measure:
                measures |= self.measure(trace)
        return measures

    def pop_details(self) -> LifeDetails:
        details, self._details = self._details, LifeDetails()
        return details

    @cached_property
    def _run(self) -> ModelRun:
        from pyimos_bridge.host.model_run import ModelRun

        try:
            return self._model.call(
                partial(ModelRun, model=self._model.path, protocol=self._protocol)
            )
        except CompileError as error:
            message = str(error)
            for word in message.split():
                if message.startswith(f"Nothing named {word} has been defined"):
                    defined_names = self._model.names()
                    message = str(make_unknown_name_error("name", word.lower(), defined_names))
            raise InputError(
                f"NetLogo cannot compile {format_value(error.key)}: {message}"
            ) from error

    def _run_model(self, settings: Settings, seed: int) -> Settings:
        """Run `setup` and every step, and return the final metrics."""
        run, values, series = self._run, _unpack_values(settings), None
        if self._protocol.every:
            from pyimos.sweeps.series import SeriesBuilder  # pyarrow is slow to import

            series = SeriesBuilder(self._protocol.metrics)
        run_number = self._numbering and self._numbering.find_run_number(values, seed)
        try:
            # Many models use the run number as their random seed.
            self._model.call(lambda _: run.start(values, seed, run_number or seed + 1))
            metrics = self._model.call(lambda _: run.run_steps(settings.get("steps"), series))
        finally:
            errors = (
                f"The metric {name} failed: {text}" for name, text in run.metric_errors.items()
            )
            self._details = LifeDetails(
                " ".join(errors), series.encode_parquet() if series else None
            )
        return dict(zip(self._protocol.metrics, metrics, strict=True))

    def _is_foreign_path(self, name: str, bundle: JobBundle) -> bool:
        """Return whether the overlay would not give the model the file that `name` refers to."""
        has_other_base = bundle.base_directory.resolve() != self.source_directory
        return has_other_base or name.startswith("~/") or Path(name).is_absolute()

    def _pack_model(self, model: Path, bundle: JobBundle) -> None:
        """Add the files that compiling `model` needs. A worker's overlay provides the rest."""
        is_bundled = is_bundled_model(model)
        self.source_directory = bundle.base_directory.resolve() if is_bundled else model.parent
        self.working_subdirectory = get_overlay_path(self.source_directory)
        self._model_path = f"{self.working_subdirectory}/{model.name}"
        data = bundle.read_file(model)
        sources = {Path(model.name): data} | collect_includes(model, data, bundle.read_file)
        for path, content in (sources | _read_local_extensions(model, bundle)).items():
            if path.is_absolute():
                bundle.record_digest(str(path), content)
            else:
                source_path = Path(os.path.normpath(self.source_directory / path))
                bundle.add_file(get_overlay_path(source_path), content, path.as_posix())
        code = "\n".join([*self._protocol.code.values(), *self._protocol.metrics.values()])
        for registry in REGISTRIES.values():
            for name in registry.list_names():
                if any(f'"{name}"'.encode() in text for text in (code.encode(), *sources.values())):
                    bundle.pack_factory(registry, name)


def _read_local_extensions(model: Path, bundle: JobBundle) -> dict[Path, bytes]:
    """Return the files of the extensions in the model's directory, by relative path."""
    return {
        path.relative_to(model.parent): bundle.read_file(path)
        for jar in model.parent.glob("*/*.jar")
        if jar.stem == jar.parent.name != "imos"
        for path in filter(Path.is_file, jar.parent.rglob("*"))
    }


def _unpack_values(settings: Settings) -> Settings:
    """Return the value of each of the model's variables in `settings`, by its name."""
    return {
        key.removeprefix(VARIABLE_PREFIX): (
            str(Path(packed["file"]).absolute()) if packed.get("file") else packed["value"]
        )
        for key, packed in settings.items()
        if key != "steps"
    }
