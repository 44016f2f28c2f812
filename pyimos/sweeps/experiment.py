"""Parsing an experiment from a TOML file or a dict."""

import itertools
import math
import os
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Any

from pyimos.core.errors import (
    InputError,
    format_value,
    make_unknown_name_error,
    validate_integer,
    validate_number,
)
from pyimos.core.files import PathLike, read_text_limited
from pyimos.core.json_values import to_builtin
from pyimos.core.random_streams import validate_seed

MAX_EXPERIMENT_BYTES = 10 * 10**6
MAX_LIVES = 5_000_000
MAX_CONDITIONS = 100_000
MAX_NESTING_DEPTH = 20
DEFAULT_SEED_COUNT = 10
TABLE_NAMES = ("set", "vary", "sample", "netlogo", "gaze")
# These configure the sweep. Any other top-level key is a setting of its lives.
RESERVED_KEYS = ("name", "seeds", "traces", "timeout", "files", *TABLE_NAMES)
# These also apply inside a table, because a line appended to a TOML file joins its last table.
HOISTED_KEYS = ("seed", "seeds", "traces", "timeout")
# A table under one of these keys holds several settings. Any other table is one setting's value.
NAMESPACE_KEYS = ("learner", "world", "model", "gaze", "proclivities")
RANGE_KEYS = ("from", "to", "by")

Settings = dict[str, Any]


@dataclass
class Experiment:
    """A parsed experiment. The keys of its settings are not yet normalized."""

    name: str
    base_directory: Path  # for relative paths
    values: dict[str, list[Any]]  # by setting; a fixed setting has one value
    varied: list[str]  # the keys of [vary]
    seeds: Sequence[int]
    has_default_seeds: bool
    traces: bool
    timeout: float | None  # seconds per life
    files: list[str]  # glob patterns
    netlogo: Settings | None  # the table [netlogo]
    sample: Settings | None  # the table [sample]
    has_gaze_table: bool
    # Each is a list of combinations, whose settings vary together and are not in `values`.
    designs: list[list[Settings]] = field(default_factory=list)

    def list_values(self) -> dict[str, list[Any]]:
        """Return `values`, with those of the designs' settings."""
        design_values: dict[str, list[Any]] = {}
        for combination in itertools.chain(*self.designs):
            for key, value in combination.items():
                design_values.setdefault(key, []).append(value)
        return design_values | self.values

    def count_combinations(self) -> int:
        return math.prod(map(len, [*self.values.values(), *self.designs]))


def read_experiment(source: PathLike | Mapping[str, Any]) -> Experiment:
    """Parse `source`, which is the path of a TOML file or a dict with the same keys."""
    if isinstance(source, Mapping):
        return _parse_experiment(_to_json_data(source), "sweep", Path.cwd())
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"experiment must be a TOML file or a dict, not {format_value(source)}.")
    path = Path(source).expanduser()
    if not path.is_file():
        raise InputError(f"There is no experiment file {path}.")
    return _parse_experiment(_to_json_data(_read_toml(path)), path.stem, path.absolute().parent)


def _read_toml(path: Path) -> Settings:
    text = read_text_limited(path, MAX_EXPERIMENT_BYTES, "an experiment")
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        line = _find_error_line(text, error)
        suffix = f": {format_value(line)}" if line else ""
        raise InputError(f"{path} is not valid TOML: {error}{suffix}.") from error


def _find_error_line(text: str, error: Exception) -> str:
    """Return the line of `text` that tomllib's `error` refers to, or "" if it has no position."""
    if not isinstance(error, tomllib.TOMLDecodeError):
        return ""
    # Before Python 3.14 the position is only in the message: a line, or the end of the document.
    match = re.search(r"\(at line (\d+), column \d+\)$", str(error))
    line = text.split("\n")[int(match[1]) - 1] if match else text.rstrip(" \t\r\n").split("\n")[-1]
    return line.strip(" \t\r")  # other whitespace, such as a no-break space, may be the error


def _to_json_data(value: Any, depth: int = 0) -> Any:
    """Convert `value` recursively to dicts, lists and finite scalars."""
    value = to_builtin(value)
    if depth > MAX_NESTING_DEPTH:
        raise InputError(f"The experiment is nested more than {MAX_NESTING_DEPTH} levels deep.")
    if isinstance(value, Mapping):
        # The key of a proclivity may be (action, outcome).
        return {
            "".join(key) if isinstance(key, tuple) else str(key): _to_json_data(item, depth + 1)
            for key, item in value.items()
        }
    if isinstance(value, range | list | tuple):
        if len(value) > MAX_LIVES:
            raise make_size_limit_error(len(value), "values in one list", MAX_LIVES)
        return [_to_json_data(item, depth + 1) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        raise InputError(f"The numbers in an experiment must be finite, not {value}.")
    if value is None or isinstance(value, str | int | float):
        return value
    raise InputError(
        "The values in an experiment must be strings, numbers, lists or tables, not "
        f"{format_value(value)}. Refer to a custom learner or world by name, after calling "
        "pyimos.register_learner or pyimos.register_world."
    )


def _parse_experiment(document: Settings, default_name: str, base_directory: Path) -> Experiment:
    root = build_unique_dict((key.strip().lower(), value) for key, value in document.items())
    for table_name in TABLE_NAMES:
        table = validate_table(table_name, root.get(table_name, {}))
        for key in [key for key in table if key.lower() in HOISTED_KEYS]:
            root = build_unique_dict([*root.items(), (key.lower(), table.pop(key))])
    varied_values = {
        key: expand_values(key, value) for key, value in flatten_table(root.pop("vary", {}))
    }
    if "seed" in root:
        if "seeds" in root:
            raise InputError("The experiment has both seed and seeds. Keep only seeds.")
        seed = root.pop("seed")
        root["seeds"] = seed if isinstance(seed, list | dict) else [seed]

    sweep_options = {key: root.pop(key) for key in RESERVED_KEYS if key in root}
    fixed_values = [
        (key, [value])
        for table in (root, sweep_options.get("set", {}), sweep_options.get("gaze", {}))
        for key, value in flatten_table(table)
    ]
    values = build_unique_dict([*fixed_values, *varied_values.items()])
    if not isinstance(traces := sweep_options.get("traces", False), bool):
        raise InputError(f"traces must be true or false, not {format_value(traces)}.")
    timeout = sweep_options.get("timeout")
    return Experiment(
        name=str(sweep_options.get("name", default_name)),
        base_directory=base_directory,
        values=values,
        varied=list(varied_values),
        seeds=parse_seeds(sweep_options.get("seeds", DEFAULT_SEED_COUNT)),
        has_default_seeds="seeds" not in sweep_options,
        traces=traces,
        timeout=None if timeout is None else validate_number("timeout", timeout, 0.1, 10**7),
        files=validate_string_list("files", sweep_options.get("files", [])),
        netlogo=sweep_options.get("netlogo"),
        sample=sweep_options.get("sample"),
        has_gaze_table="gaze" in sweep_options,
    )


def build_unique_dict(pairs: Iterable[tuple[str, Any]]) -> Settings:
    """Return `dict(pairs)`, or raise InputError for a duplicate key."""
    table = {}
    for key, value in pairs:
        if key in table:
            raise InputError(
                f"The experiment sets {key} twice. Set it once: fixed, or under [vary] or [sample]."
            )
        table[key] = value
    return table


def validate_table(key: str, value: object) -> Settings:
    if not isinstance(value, dict):
        raise InputError(f"{key} must be a table, headed [{key}], not {format_value(value)}.")
    return value


def validate_string_list(key: str, value: object) -> list[str]:
    """Return `value` as a list of strings. A single string becomes a list of one."""
    items = [value] if isinstance(value, str) else value
    if not (isinstance(items, list) and all(isinstance(item, str) for item in items)):
        raise InputError(f"{key} must be a list of quoted strings, not {format_value(value)}.")
    return items


def flatten_table(table: Settings, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield the items of `table`, expanding the tables under `NAMESPACE_KEYS` to dotted keys."""
    for key, value in table.items():
        if isinstance(value, dict) and key.lower().rpartition(".")[2] in NAMESPACE_KEYS:
            yield from flatten_table(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def expand_values(key: str, value: Any) -> list[Any]:
    """Convert a range table, a list or a scalar to a non-empty list."""
    if isinstance(value, dict):
        return list(expand_range(key, value, MAX_CONDITIONS))
    if value == []:
        raise InputError(f"{key} has no values, so there is no life to run.")
    return value if isinstance(value, list) else [value]


def expand_range(key: str, range_table: Settings, max_count: int) -> Sequence[Any]:
    """Return the values of ``{from, to, by}``, including the end."""
    fields = {"by": 1} | {name.lower(): value for name, value in range_table.items()}
    for name in fields.keys() - set(RANGE_KEYS):
        raise make_unknown_name_error(f"key in the range of {key}:", name, RANGE_KEYS)
    for name in RANGE_KEYS:
        validate_number(f'"{name}" in the range of {key}', fields.get(name), -(10**18), 10**18)
    # Decimal arithmetic makes 3 × 0.1 equal to the literal 0.3.
    start, end, step = (Decimal(str(fields[name])) for name in RANGE_KEYS)
    if not step or (end - start) / step < 0:
        raise InputError(f"The range of {key} never reaches {end} from {start} by {step}.")
    if (count := int((end - start) / step) + 1) > max_count:
        raise make_size_limit_error(count, f"values of {key}", max_count)
    if start == int(start) and step == int(step):
        return range(int(start), int(start + count * step), int(step))
    return [float(start + index * step) for index in range(count)]


def parse_seeds(seeds: Any) -> Sequence[int]:
    """Convert a range table, a list or a count to distinct seeds."""
    if isinstance(seeds, dict):
        seeds = expand_range("seeds", seeds, MAX_LIVES)
        if isinstance(seeds, range):
            return seeds
    if isinstance(seeds, list):
        return list(dict.fromkeys(map(validate_seed, expand_values("seeds", seeds))))
    if isinstance(seeds, int) and seeds > MAX_LIVES:
        raise make_size_limit_error(seeds, "seeds", MAX_LIVES)
    return range(validate_integer("seeds", seeds, 1, MAX_LIVES))


def make_size_limit_error(count: int, description: str, max_count: int) -> InputError:
    return InputError(
        f"The experiment has {count:,} {description}, and the limit is {max_count:,}. "
        "Split it into several experiments."
    )
