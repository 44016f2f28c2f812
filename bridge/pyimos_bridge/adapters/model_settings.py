"""The table [netlogo] of an experiment file, merged with an experiment that the model has."""

from pathlib import Path
from typing import Any

from pyimos.core.errors import InputError, format_value, make_unknown_name_error, validate_integer
from pyimos.experiments.life import MAX_STEPS
from pyimos.sweeps.experiment import (
    Experiment,
    Settings,
    build_unique_dict,
    parse_seeds,
    validate_string_list,
)
from pyimos.sweeps.job_bundle import JobBundle
from pyimos_bridge.host.literals import literal
from pyimos_bridge.host.model_files import model_path
from pyimos_bridge.host.run_protocol import RunProtocol
from pyimos_bridge.host.stored_experiments import CODE_TAGS, StoredExperiment

DEFAULT_CODE = dict.fromkeys(CODE_TAGS, "") | {"setup": "setup", "go": "go"}
NETLOGO_TABLE_KEYS = (
    *("model", "experiment", *DEFAULT_CODE),
    *("metrics", "every", "update_plots", "version"),
)
VARIABLE_PREFIX = "model."
SEED_VARIABLE = "random-seed"


def normalize_model_key(key: str) -> str:
    name = key.strip().lower()
    return name if name == "steps" else VARIABLE_PREFIX + name.removeprefix(VARIABLE_PREFIX)


def read_netlogo_table(experiment: Experiment) -> Settings:
    table = build_unique_dict(
        (key.lower().replace("-", "_"), value) for key, value in (experiment.netlogo or {}).items()
    )
    if "steps" in table:  # a top-level key that was written below the [netlogo] header
        experiment.values = build_unique_dict(
            [*experiment.values.items(), ("steps", [table.pop("steps")])]
        )
    for key in table.keys() - set(NETLOGO_TABLE_KEYS):
        raise make_unknown_name_error("key of [netlogo]", key, NETLOGO_TABLE_KEYS)
    return table


def pop_model_path(experiment: Experiment, netlogo_table: Settings, bundle: JobBundle) -> Path:
    """Remove the keys "model" and "world" from `experiment`, and return the model's path."""
    names = [netlogo_table["model"]] if "model" in netlogo_table else []
    for key in ("model", "world"):
        if key in experiment.varied:
            raise InputError(
                f"{key} cannot be varied, since a sweep runs one NetLogo model. "
                "Write one experiment for each model."
            )
        names += experiment.values.pop(key, [])
    if len(names) != 1 or not isinstance(names[0], str):
        raise InputError(
            f'model must be specified exactly once, as in model = "mine.nlogo", '
            f"not {format_value(names)}."
        )
    path = bundle.resolve_path(names[0])
    return model_path(path if path.is_file() else names[0])


def build_protocol(table: Settings, stored: StoredExperiment | None) -> RunProtocol:
    """Return the protocol of `stored` or the default one, overridden by the keys of `table`."""
    defaults = stored.code if stored else DEFAULT_CODE
    code = {key: table.get(key, default) for key, default in defaults.items()}
    for key, value in code.items():
        if not isinstance(value, str):
            raise InputError(f"{key} must be a string of NetLogo code, not {format_value(value)}.")
    every = table.get("every", stored and stored.every)
    if not isinstance(every, str | None):
        every = validate_integer("every", every, 0, MAX_STEPS)
    if not isinstance(update_plots := table.get("update_plots", True), bool):
        raise InputError(f"update_plots must be true or false, not {format_value(update_plots)}.")
    metrics = _parse_metrics(table.get("metrics", stored.metrics if stored else []))
    if every and not metrics and "every" in table:
        raise InputError('every needs metrics to record, as in metrics = ["count turtles"].')
    every = every if every and metrics else None
    return RunProtocol(table.get("experiment", ""), code, metrics, every, update_plots)


def apply_seed_variable(experiment: Experiment) -> None:
    """Treat BehaviorSpace's variable random-seed as the key "seeds"."""
    for key in list(experiment.values):
        if normalize_model_key(key) == VARIABLE_PREFIX + SEED_VARIABLE:
            if not experiment.has_default_seeds:
                raise InputError(f"The experiment has both {key} and seeds. Keep only seeds.")
            experiment.seeds = parse_seeds(experiment.values.pop(key))
            experiment.has_default_seeds = False
            experiment.varied = [name for name in experiment.varied if name != key]


def apply_stored_values(experiment: Experiment, stored: StoredExperiment) -> set[str]:
    """Add the variables and seeds of `stored` that `experiment` lacks, and return their keys."""
    if experiment.has_default_seeds:
        seeds = [row[SEED_VARIABLE] for row in stored.combinations if SEED_VARIABLE in row]
        experiment.seeds = parse_seeds(seeds or stored.repetitions)
    taken_keys = {*map(normalize_model_key, experiment.list_values()), "model.random-seed"}
    design = [
        {key: value for name, value in row.items() if (key := f"model.{name}") not in taken_keys}
        for row in stored.combinations
    ]
    if not design:
        raise InputError("The model's experiment has a variable without values.")
    stored_keys = list(dict.fromkeys(key for row in design for key in row))
    for key in stored_keys:
        if all(key in row and literal(row[key]) == literal(design[0][key]) for row in design):
            experiment.values[key] = [design[0][key]]
    distinct_rows = {
        _get_combination_key(row): {key: row[key] for key in row if key not in experiment.values}
        for row in design
    }
    experiment.designs.insert(0, list(distinct_rows.values()))
    return set(stored_keys)


class RunNumbering:
    """Gives each life the behaviorspace-run-number that it has in a model's own experiment."""

    def __init__(self, stored: StoredExperiment) -> None:
        self._names = {name for row in stored.combinations for name in row}
        self._repetitions, self._is_sequential = stored.repetitions, stored.is_sequential
        self._combination_count = len(stored.combinations)
        self._indexes: dict[object, int] = {
            _get_combination_key(row): index
            for index, row in reversed(list(enumerate(stored.combinations)))
        }

    def find_run_number(self, values: Settings, seed: int) -> int | None:
        """Return None if the experiment has no such combination of `values`."""
        combination = {
            name: value
            for name, value in (values | {SEED_VARIABLE: seed}).items()
            if name in self._names
        }
        if (index := self._indexes.get(_get_combination_key(combination))) is None:
            return None
        repetition: int = 0 if SEED_VARIABLE in self._names else seed
        if self._is_sequential and 0 <= repetition < self._repetitions:
            return index * self._repetitions + repetition + 1
        # Further repetitions follow the experiment's own, so that every number is distinct.
        return (repetition * self._combination_count + index) % (2**31 - 1) + 1


def _get_combination_key(combination: dict[str, Any]) -> frozenset[tuple[str, str]]:
    return frozenset((name, literal(value)) for name, value in combination.items())


def _parse_metrics(metrics: object) -> dict[str, str]:
    """Return each metric's reporter by column name. In a list, the reporter is also the name."""
    if isinstance(metrics, dict):
        reporters = validate_string_list("metrics", list(metrics.values()))
        return dict(zip(metrics, reporters, strict=True))
    return {reporter: reporter for reporter in validate_string_list("metrics", metrics)}
