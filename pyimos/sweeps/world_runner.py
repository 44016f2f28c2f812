"""The sweep runner for lives in built-in worlds, map files and custom worlds."""

import math
from collections.abc import Callable
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any

from pyimos.core.errors import InputError, format_value, make_unknown_name_error, validate_integer
from pyimos.core.satisfaction import count_last_third_steps
from pyimos.experiments.engines import ENGINES
from pyimos.experiments.factories import (
    get_learner_option_names,
    get_world_option_names,
    is_learner_file,
    route_option,
)
from pyimos.experiments.life import MAX_STEPS, Life, validate_freeze
from pyimos.learners.registry import get_learner_name
from pyimos.learners.serialization import load
from pyimos.sweeps.experiment import Experiment, Settings, validate_table
from pyimos.sweeps.job_bundle import REGISTRIES, JobBundle
from pyimos.sweeps.runner import (
    DEFAULT_STEPS,
    SweepRunner,
    make_unknown_key_error,
    normalize_option_name,
)
from pyimos.traces.columns import COLUMNS, to_frame
from pyimos.traces.recorder import Recorder
from pyimos.worlds.catalog import WORLDS
from pyimos.worlds.episodes import EPISODE_COLUMNS, EpisodeStep
from pyimos.worlds.eyes import FEATURES
from pyimos.worlds.map_files import list_built_in_maps
from pyimos.worlds.rooms import Room

RUNNER_SELECTION_KEYS = ("world", "model", "netlogo", "gaze")
UNPREFIXED_KEYS = ("world", "learner", "freeze", "steps", "engine", "changes", "proclivities")
STEP_INDEX, OUTCOME_INDEX, PROCLIVITY_INDEX = map(
    list(COLUMNS).index, ("step", "outcome", "proclivity")
)
REACHED_SYMBOL = next(symbol for symbol, feature in FEATURES.items() if feature == "reached")


class WorldSweepRunner(SweepRunner):
    """Runs a `Life` for each task.

    A normalized key is one of `UNPREFIXED_KEYS`, or has the prefix "learner.", "world." or
    "proclivities.".
    """

    def __init__(self, experiment: Experiment, bundle: JobBundle) -> None:
        self.defaults = {"learner": "imos", "steps": DEFAULT_STEPS, "engine": "python"}
        self.shared = {}
        values_by_key = {
            normalize_option_name(key): values for key, values in experiment.list_values().items()
        }
        self._engine_names = values_by_key.get("engine", [])
        self._warmed_up_keys: set[tuple[str, str]] = set()
        # By owner and factory name: the accepted options, or None if any option is accepted.
        self._option_names: dict[str, dict[str, list[str] | None]] = {"learner": {}, "world": {}}
        self._learner_files: set[str] = set()
        for name in _validate_names("learner", values_by_key.get("learner", ["imos"])):
            if is_learner_file(name, bundle.base_directory):
                self._learner_files.add(name)
                self._option_names["learner"][name] = []
            else:
                self._option_names["learner"][name] = get_learner_option_names(name)
        for name in _validate_names("world", values_by_key.get("world", [])):
            is_map_file = name not in WORLDS.list_names() and bundle.is_file(name)
            world = bundle.resolve_path(name) if is_map_file else name
            self._option_names["world"][name] = get_world_option_names(world)
        if not self._option_names["world"]:
            for key in values_by_key:
                if get_close_matches(key, RUNNER_SELECTION_KEYS, cutoff=0.7):
                    raise make_unknown_name_error("key", key, RUNNER_SELECTION_KEYS)
            raise InputError(
                'The experiment names nothing to run. Add a world, as in world = "corridor", a '
                'NetLogo model, as in model = "mine.nlogo", or a [gaze] table.'
            )

    def normalize_key(self, raw_key: str) -> str:
        prefix, separator, label = raw_key.partition("proclivities.")
        if separator and normalize_option_name(prefix) in ("", "world."):
            return separator + label  # a label is case-sensitive
        key = normalize_option_name(raw_key).replace("world.proclivities", "proclivities")
        if key in UNPREFIXED_KEYS:
            return key
        names_by_owner = {
            owner: [name for names in names_by_factory.values() for name in names or ()]
            for owner, names_by_factory in self._option_names.items()
        }
        if route := route_option(key, names_by_owner):
            owner, name = route
            if name in names_by_owner[owner] or None in self._option_names[owner].values():
                return f"{owner}.{name}"
        has_prefix = bool(key.rpartition(".")[0])
        valid_keys = [
            f"{owner}.{name}" if has_prefix else name
            for owner, names in names_by_owner.items()
            for name in names
        ]
        raise make_unknown_key_error(raw_key, [*valid_keys, *UNPREFIXED_KEYS])

    def pack_setting(self, key: str, value: Any, bundle: JobBundle) -> Any:
        if key == "steps":
            return validate_integer("steps", value, 1, MAX_STEPS)
        if key == "freeze":
            return validate_freeze(value)
        if key == "learner" and value in self._learner_files:
            # A worker needs the code of a custom class to load the file.
            kind = get_learner_name(load(bundle.resolve_path(value)))
            code = bundle.pack_factory(REGISTRIES[key], kind)
            return {"name": value, "file": bundle.pack_path(value), "code": code}
        if key == "engine":
            ENGINES.get_factory(str(value))  # raises for an unknown engine
        elif key in ("learner", "world"):
            registry = REGISTRIES[key]
            is_map_file = value not in registry.list_names() and bundle.is_file(value)
            # These keys are part of the condition ID.
            return {
                "name": value,
                "place": bundle.pack_path(value) if is_map_file else value,
                "code": bundle.pack_factory(registry, value),
            }
        elif key == "world.map" and bundle.is_file(value):
            return value if value in list_built_in_maps() else bundle.pack_path(value)
        elif key == "world.recordings" and isinstance(value, str):
            from pyimos.whisker.recordings import find_recording_files

            return bundle.pack_path(value, find_recording_files(bundle.resolve_path(value)))
        elif key in ("changes", "proclivities"):
            validate_table(key, value)
        return bundle.pack_file_references(value)

    def select_applicable_settings(self, settings: Settings) -> Settings:
        def is_applicable(key: str) -> bool:
            if key == "freeze":
                # Without any learner file it is kept, so that `Life` reports the mistake.
                return "file" in settings["learner"] or not self._learner_files
            owner, separator, name = key.partition(".")
            if not separator or owner not in self._option_names:
                return True
            accepted_names = self._option_names[owner][settings[owner]["name"]]
            return accepted_names is None or name in accepted_names

        return {key: value for key, value in settings.items() if is_applicable(key)}

    def open(self) -> dict[str, str]:
        versions: dict[str, str] = {}
        for name in self._engine_names:
            if hasattr(engine := ENGINES.get_factory(name), "versions"):
                versions |= engine.versions()
        return versions

    def get_warm_up(self, settings: Settings) -> Callable[[], object] | None:
        key = settings["engine"], settings["world"]["name"]
        if settings["world"]["code"] or key in self._warmed_up_keys:
            return None
        self._warmed_up_keys.add(key)
        # Creating a life starts its engine, such as NetLogo, and loads its world's kernels.
        world_settings = {
            name: value
            for name, value in settings.items()
            if not name.startswith(("learner.", "freeze"))
        }
        return partial(self.validate_settings, world_settings | {"learner": {"name": "random"}})

    def validate_settings(self, settings: Settings) -> None:
        with _create_life(settings, 0) as life:
            life.checked_changes(_parse_changes(settings), settings["steps"])

    def run_task(self, settings: Settings, seed: int, trace_path: Path | None) -> Settings:
        step_count, needs_trace = settings["steps"], bool(trace_path or self.measure)
        recorder = _SatisfactionRecorder(step_count, keeps_rows=needs_trace)
        with _create_life(settings, seed, recorder) as life:
            life.run(step_count, changes=_parse_changes(settings))
            measures = recorder.compute_measures(has_targets=isinstance(life.world, Room))
            if (schema_count := getattr(life.learner, "schema_count", None)) is not None:
                measures["schemas"] = schema_count
            if needs_trace:
                from pyimos.traces.files import write_table

                table, settings_by_life = life.table()
                if trace_path:
                    write_table(table, settings_by_life, trace_path)
                if self.measure:
                    measures |= self.measure(to_frame(table, settings_by_life))
        return measures


class _SatisfactionRecorder(Recorder):
    """Accumulates a life's measures step by step, and stores the rows only if `keeps_rows`."""

    def __init__(self, step_count: int, *, keeps_rows: bool) -> None:
        super().__init__()
        self._planned_step_count = step_count
        self._keeps_rows = keeps_rows
        self._late_step_count = count_last_third_steps(step_count)
        self._last_early_step = step_count - self._late_step_count
        self._early_proclivity_sum = self._late_proclivity_sum = 0.0
        self._late_target_count = 0
        self._late_episode_count = 0
        self._episode_return = self._late_return_sum = 0.0

    def add_row(self, row: tuple[Any, ...]) -> None:
        if row[STEP_INDEX] <= self._last_early_step:
            self._early_proclivity_sum += row[PROCLIVITY_INDEX]
        else:
            self._late_proclivity_sum += row[PROCLIVITY_INDEX]
            self._late_target_count += REACHED_SYMBOL in row[OUTCOME_INDEX]
        if self.custom_columns == EPISODE_COLUMNS:
            state = row[len(COLUMNS) : len(COLUMNS) + len(EPISODE_COLUMNS)]
            self._add_episode_step(row[STEP_INDEX], EpisodeStep(*state))
        if self._keeps_rows:
            super().add_row(row)

    def _add_episode_step(self, step: int, result: EpisodeStep) -> None:
        self._episode_return += result.reward
        if result.terminated or result.truncated:
            if step > self._last_early_step:
                self._late_episode_count += 1
                self._late_return_sum += self._episode_return
            self._episode_return = 0.0

    def compute_measures(self, *, has_targets: bool) -> Settings:
        proclivity_sum = self._early_proclivity_sum + self._late_proclivity_sum
        measures: Settings = {
            "satisfaction": self._late_proclivity_sum / self._late_step_count,
            "life_satisfaction": proclivity_sum / self._planned_step_count,
            **({"targets": self._late_target_count} if has_targets else {}),
        }
        if self.custom_columns == EPISODE_COLUMNS:
            episode_count = self._late_episode_count or math.nan
            measures["episode_return"] = self._late_return_sum / episode_count
        return measures


def _validate_names(key: str, values: list[Any]) -> list[str]:
    for value in values:
        if not isinstance(value, str):
            hint = " To try several, put the list under [vary]." if isinstance(value, list) else ""
            raise InputError(f"{key} must be a name, not {format_value(value)}.{hint}")
    return values


def _create_life(settings: Settings, seed: int, recorder: Recorder | None = None) -> Life:
    values_by_prefix: dict[str, Settings] = {
        "learner": {},
        "world": {},
        "proclivities": dict(settings.get("proclivities", {})),
    }
    for key, value in settings.items():
        prefix, separator, name = key.partition(".")
        if separator:
            values_by_prefix[prefix][name] = value
    return Life(
        settings["world"]["place"],
        settings["learner"].get("file", settings["learner"]["name"]),
        seed=seed,
        engine=settings["engine"],
        freeze=settings.get("freeze", False),
        learner_options=values_by_prefix["learner"],
        world_options={
            **values_by_prefix["world"],
            "proclivities": values_by_prefix["proclivities"],
        },
        recorder=recorder,
    )


def _parse_changes(settings: Settings) -> dict[Any, Any]:
    """Return the setting "changes" with integer keys, since TOML keys are strings."""
    changes = settings.get("changes", {})
    return {int(step) if step.isdecimal() else step: change for step, change in changes.items()}
