"""The interface between a sweep and what it runs: a world, a gaze or a NetLogo model."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from pyimos.core.errors import InputError, make_unknown_name_error
from pyimos.core.json_values import to_builtin
from pyimos.core.registry import Registry
from pyimos.sweeps.experiment import RESERVED_KEYS, Experiment, Settings
from pyimos.sweeps.job_bundle import JobBundle

RUNNERS = Registry(
    "sweep runner",
    "pyimos.sweeps",
    {
        "world": "pyimos.sweeps.world_runner:WorldSweepRunner",
        "gaze": "pyimos.sweeps.gaze_runner:GazeSweepRunner",
    },
)
DEFAULT_STEPS = 3000


class LifeDetails(NamedTuple):
    """What a life yields besides its measures, even if it has failed."""

    message: str = ""  # for a life that has not failed
    series_parquet: bytes | None = None


class SweepRunner:
    """The base class of the objects that run a sweep's tasks.

    A runner is constructed in the main process from an `Experiment` and a `JobBundle`. It is then
    pickled to each worker, which calls `open`, `validate_settings` and `run_task`.

    Attributes
    ----------
    defaults : dict
        The values of the settings that an experiment may omit.
    shared : dict
        Other JSON data that affects every life.
    working_subdirectory : str
        The destination of the experiment's `files`, relative to a worker's working directory.
    source_directory : Path or None
        The directory that a worker's `Overlay` mirrors, if the lives run a model.
    prepare_path : callable
        In a worker with an overlay, the function to call with each path before a life uses it.
    seed_bits : int
        The width of the signed integers that the runner accepts as seeds.
    measure : callable or None
        The user's function from a trace to additional columns. It is set in the worker.
    """

    defaults: Settings
    shared: Settings
    working_subdirectory = "."
    source_directory: Path | None = None
    prepare_path: Callable[[str], None]
    seed_bits = 64
    measure: Callable[[Any], Settings] | None = None

    def normalize_key(self, raw_key: str) -> str:
        """Return the canonical key of a setting, such as "learner.threshold" for "Threshold"."""
        raise NotImplementedError

    def pack_setting(self, key: str, value: Any, bundle: JobBundle) -> Any:
        """Return `value` as a worker receives it, and add the files that it names to the bundle.

        The result is part of the condition ID, so changing its form invalidates stored sweeps.
        """
        return bundle.pack_file_references(value)

    def select_applicable_settings(self, settings: Settings) -> Settings:
        """Remove the settings that do not apply to this combination of packed values."""
        return settings

    def open(self) -> dict[str, str]:
        """Initialize the worker, and return the versions of the external programs that it uses."""
        return {}

    def get_warm_up(self, settings: Settings) -> Callable[[], object] | None:
        """Return a function that loads what a life needs once per worker, unless it is loaded.

        It runs no user code, and does not count against the life's timeout.
        """
        return None

    def validate_settings(self, settings: Settings) -> None:
        """Raise the error that `run_task` would raise for invalid `settings`, without a run."""
        raise NotImplementedError

    def run_task(self, settings: Settings, seed: int, trace_path: Path | None) -> Settings:
        """Run one life and return its measures. Write its trace if a path is given."""
        raise NotImplementedError

    def pop_details(self) -> LifeDetails:
        """Return the details of the life that `run_task` has just run."""
        return LifeDetails()


def create_runner(experiment: Experiment, bundle: JobBundle) -> SweepRunner:
    """Create the runner that the keys of `experiment` select."""
    worlds = experiment.values.get("world", ())
    has_model = (
        experiment.netlogo is not None
        or "model" in experiment.values
        or any(str(world).lower().endswith((".nlogo", ".nlogox")) for world in worlds)
    )
    if has_model and experiment.has_gaze_table:
        raise InputError("The experiment has both a NetLogo model and a [gaze] table. Keep one.")
    name = "netlogo" if has_model else "gaze" if experiment.has_gaze_table else "world"
    runner: SweepRunner = RUNNERS.get_factory(name)(experiment, bundle)
    return runner


def encode_measure(value: Any) -> Any:
    """Return a number, a string or None unchanged, a path as a string, and the rest as JSON."""
    value = to_builtin(value)
    if isinstance(value, str | int | float | None):
        return value
    return msgspec.json.encode(value, enc_hook=str).decode()


def normalize_option_name(name: str) -> str:
    return name.strip().lower().replace("-", "_")


def make_unknown_key_error(key: str, valid_keys: Iterable[str]) -> InputError:
    return make_unknown_name_error("key", key, dict.fromkeys([*valid_keys, *RESERVED_KEYS]))
