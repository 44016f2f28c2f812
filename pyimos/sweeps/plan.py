"""Expanding an experiment into its conditions and the job for the workers."""

import itertools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pyimos.core.errors import validate_integer
from pyimos.sweeps.directory import STANDARD_COLUMNS
from pyimos.sweeps.experiment import (
    MAX_CONDITIONS,
    MAX_LIVES,
    Experiment,
    Settings,
    build_unique_dict,
    make_size_limit_error,
)
from pyimos.sweeps.job_bundle import JobBundle, compute_digest
from pyimos.sweeps.messages import SweepJob
from pyimos.sweeps.runner import SweepRunner, create_runner
from pyimos.sweeps.sampling import draw_sample

OWNER_PREFIXES = ("learner", "world", "model")

Axis = list[dict[str, int]]  # for each combination, the index of each of its settings' values


class SweepCondition(NamedTuple):
    settings: Settings  # packed for a worker
    value_indexes: dict[str, int]  # for each of `settings`, an index into `SweepPlan.values`


class SweepPlan:
    """Everything that can be computed before a worker starts.

    Attributes
    ----------
    values : dict
        The distinct, unpacked values of each setting, by normalized key.
    columns : dict
        The column name of each varied setting, by normalized key.
    shared : dict
        Other JSON data that affects every life.
    conditions : list of SweepCondition
        The distinct combinations of values, in the experiment's order.
    digests : dict
        As in `JobBundle`.
    source_directory : Path
        The directory to which the paths that lives have read are relative.
    job : SweepJob
        The data to send to each worker.
    """

    def __init__(self, experiment: Experiment, measure: Callable[..., Any] | None) -> None:
        self.experiment = experiment
        if experiment.sample is not None:
            experiment.designs.append(draw_sample(experiment.sample))
        bundle = JobBundle(experiment.base_directory)
        runner = create_runner(experiment, bundle)
        _validate_size(experiment)
        self.source_directory = runner.source_directory or experiment.base_directory
        seed_bound = 2 ** (runner.seed_bits - 1)
        for seed in (min(experiment.seeds), max(experiment.seeds)):
            validate_integer("Each of seeds", seed, -seed_bound, seed_bound - 2)

        self.values, axes = _build_axes(experiment, runner)
        design_keys = [key for design in experiment.designs for key in _list_keys(design)]
        varied_keys = [*design_keys, *experiment.varied]
        self.columns = _choose_column_names(list(map(runner.normalize_key, varied_keys)))

        for pattern in experiment.files:
            for path in bundle.glob_files(pattern):
                if Path(pattern).is_absolute():
                    bundle.record_digest(str(path), bundle.read_file(path))
                    continue
                relative_path = path.relative_to(experiment.base_directory).as_posix()
                worker_path = f"{runner.working_subdirectory}/{relative_path}"
                bundle.add_file(worker_path, bundle.read_file(path), relative_path)
        if measure is not None:
            bundle.pack_code("function", "measure", measure)
        # The items packed so far affect every life. Those of the settings affect only some.
        self._shared_digests = dict(bundle.digests)
        self.shared = dict(runner.shared)
        if self._shared_digests:
            self.shared["uses"] = ", ".join(sorted(self._shared_digests))

        conditions_by_digest = _build_conditions(self.values, axes, runner, bundle)
        self._settings_digests = list(conditions_by_digest)
        self.conditions = list(conditions_by_digest.values())
        self.digests = bundle.digests
        self.job = SweepJob(
            runner,
            bundle.files,
            bundle.pickled_code,
            experiment.traces,
            experiment.timeout,
            bundle.modules.sources,
            sorted(bundle.named_files),
            bundle.runs_user_code,
        )

    def compute_condition_ids(self, versions: Mapping[str, str]) -> list[str]:
        """Return each condition's ID: a digest of all inputs of its lives except the seed."""
        shared_digest = compute_digest([versions, self.shared, self._shared_digests])
        return [f"c{compute_digest([shared_digest, digest])}" for digest in self._settings_digests]

    def get_column_values(self, condition: SweepCondition) -> list[Any]:
        """Return the value of each of `columns`, or None where it does not apply to `condition`."""
        indexes = condition.value_indexes
        return [self.values[key][indexes[key]] if key in indexes else None for key in self.columns]


def _validate_size(experiment: Experiment) -> None:
    combination_count = experiment.count_combinations()
    if combination_count > MAX_CONDITIONS:
        raise make_size_limit_error(combination_count, "combinations of values", MAX_CONDITIONS)
    if (life_count := combination_count * len(experiment.seeds)) > MAX_LIVES:
        raise make_size_limit_error(life_count, "lives", MAX_LIVES)


def _list_keys(design: list[Settings]) -> list[str]:
    return list(dict.fromkeys(itertools.chain.from_iterable(design)))


def _build_axes(
    experiment: Experiment, runner: SweepRunner
) -> tuple[dict[str, list[Any]], list[Axis]]:
    """Return the distinct values of each setting, and the axes whose product is the conditions."""
    designs = [
        *experiment.designs,
        *([{key: value} for value in values] for key, values in experiment.values.items()),
    ]
    used_keys = {runner.normalize_key(key) for design in designs for key in _list_keys(design)}
    designs += [[{key: value}] for key, value in runner.defaults.items() if key not in used_keys]
    key_values: list[tuple[str, list[Any]]] = []
    axes = []
    for design in designs:
        axis: Axis = [{} for _ in design]
        for raw_key in _list_keys(design):
            key = runner.normalize_key(raw_key)
            indexed_values: dict[str, tuple[int, Any]] = {}  # by digest
            for value_indexes, combination in zip(axis, design, strict=True):
                if raw_key in combination:
                    value = combination[raw_key]
                    digest = compute_digest(_normalize_numbers(value))
                    new_item = len(indexed_values), value
                    value_indexes[key] = indexed_values.setdefault(digest, new_item)[0]
            key_values.append((key, [value for _, value in indexed_values.values()]))
        axes.append(axis)
    return build_unique_dict(key_values), axes


def _build_conditions(
    values_by_key: dict[str, list[Any]], axes: list[Axis], runner: SweepRunner, bundle: JobBundle
) -> dict[str, SweepCondition]:
    """Return the distinct conditions in the Cartesian product of `axes`, by their digest."""
    packed_values = {
        key: [runner.pack_setting(key, value, bundle) for value in values]
        for key, values in values_by_key.items()
    }
    conditions: dict[str, SweepCondition] = {}
    for parts in itertools.product(*axes):
        value_indexes = {key: index for part in parts for key, index in part.items()}
        settings = runner.select_applicable_settings(
            {key: packed_values[key][index] for key, index in value_indexes.items()}
        )
        condition = SweepCondition(settings, {key: value_indexes[key] for key in settings})
        conditions.setdefault(compute_digest(_normalize_numbers(settings)), condition)
    return conditions


def _normalize_numbers(value: Any) -> Any:
    """Convert integral floats to ints, so that 5.0 and 5 have the same digest."""
    if isinstance(value, dict):
        return {key: _normalize_numbers(item) for key, item in value.items()}
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _choose_column_names(keys: list[str]) -> dict[str, str]:
    """Map each key to a column name, which omits the owner prefix where that is unambiguous."""
    key_parts = [key.partition(".") for key in keys]
    short_names = [name if prefix in OWNER_PREFIXES else "" for prefix, _, name in key_parts]
    all_names = [*short_names, *keys, *STANDARD_COLUMNS]
    return {
        key: name if name and all_names.count(name) == 1 else key
        for key, name in zip(keys, short_names, strict=True)
    }
