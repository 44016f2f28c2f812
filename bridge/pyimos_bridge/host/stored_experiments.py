"""Reading the BehaviorSpace experiments that a model file contains."""

import itertools
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

from pyimos.core.errors import InputError, format_value, make_unknown_name_error
from pyimos.sweeps.experiment import MAX_CONDITIONS, expand_range, make_size_limit_error
from pyimos_bridge.host import model_source
from pyimos_bridge.host.literals import parse_literals

VALUE_SET_TAGS = ("enumeratedValueSet", "steppedValueSet")
# The tag of each piece of code, by its key in the table [netlogo]. "final" is that of NetLogo 6.3.
CODE_TAGS = {
    "pre_experiment": ["preExperiment"],
    "setup": ["setup"],
    "go": ["go"],
    "stop": ["exitCondition"],
    "post_run": ["postRun", "final"],
    "post_experiment": ["postExperiment"],
}


class StoredExperiment(NamedTuple):
    code: dict[str, str]  # by the keys of CODE_TAGS
    metrics: list[str]
    every: int | str | None  # 1 for every step, or the condition under which metrics are recorded
    steps: int | None  # None if there is no time limit
    repetitions: int
    is_sequential: bool  # whether the repetitions of a combination have consecutive run numbers
    combinations: list[dict[str, Any]]  # in BehaviorSpace's order, by lowercase variable name


def list_experiment_names(model: Path) -> list[str]:
    return [element.get("name", "") for element in _read_elements(model)]


def require_experiment(model: Path, name: object) -> None:
    """Raise InputError unless exactly one experiment of `model` is called `name`."""
    names = list_experiment_names(model)
    if name not in names:
        raise make_unknown_name_error(f"experiment of {model.name}", name, names)
    if (count := names.count(str(name))) > 1:
        raise InputError(
            f"{model.name} has {count} experiments with the name {format_value(name)}. "
            "Give each its own name in Tools > BehaviorSpace."
        )


def read_stored_experiment(model: Path, name: object) -> StoredExperiment:
    require_experiment(model, name)
    (element,) = (element for element in _read_elements(model) if element.get("name") == name)
    try:
        return _parse_experiment(element)
    except (InputError, ValueError, KeyError) as error:
        raise InputError(
            f"The experiment {format_value(name)} of {model.name} cannot be used: {error}"
        ) from error


def _read_elements(model: Path) -> list[Element]:
    text = model_source.read_source(model)
    if not model_source.is_xml_model(model):
        text = model_source.get_section(model, text, model_source.EXPERIMENTS_SECTION_INDEX)
    return list(model_source.parse_xml(model, text).iter("experiment")) if text.strip() else []


def _parse_experiment(element: Element) -> StoredExperiment:
    # A .nlogo file has the element timeLimit, and a .nlogox file the attribute.
    time_limits = [child.attrib["steps"] for child in element.findall("timeLimit")]
    metrics = [metric.text or "" for metric in element.iter("metric")]
    is_every_step = element.get("runMetricsEveryStep", "true") == "true"
    return StoredExperiment(
        code={
            key: "".join(element.findtext(tag, "") for tag in tags)
            for key, tags in CODE_TAGS.items()
        },
        metrics=[metric for metric in metrics if model_source.remove_comments(metric).strip()],
        every=1 if is_every_step else element.findtext("runMetricsCondition", "").strip() or None,
        steps=int(time_limits[0] if time_limits else element.get("timeLimit", "0")) or None,
        repetitions=int(element.get("repetitions", "1")),
        is_sequential=element.get("sequentialRunOrder", "true") == "true",
        combinations=_list_combinations(element),
    )


def _list_combinations(element: Element) -> list[dict[str, Any]]:
    constants = _parse_value_sets([*element, *element.findall("constants/*")])
    subexperiments = [_parse_value_sets(child) for child in element.iter("subExperiment")] or [{}]
    names = list(dict.fromkeys(itertools.chain(constants, *subexperiments)))
    if element.get("sequentialRunOrder") == "false":
        names.reverse()  # the first variable then changes fastest
    grids = [
        {name: value_sets[name] for name in names if name in value_sets}
        for value_sets in (constants | subexperiment for subexperiment in subexperiments)
    ]
    if (count := sum(math.prod(map(len, grid.values())) for grid in grids)) > MAX_CONDITIONS:
        raise make_size_limit_error(count, "combinations of values", MAX_CONDITIONS)
    return [
        dict(zip(grid, values, strict=True))
        for grid in grids
        for values in itertools.product(*grid.values())
    ]


def _parse_value_sets(elements: Iterable[Element]) -> dict[str, list[Any]]:
    return {
        element.attrib["variable"].lower(): _parse_values(element)
        for element in elements
        if element.tag in VALUE_SET_TAGS
    }


def _parse_values(element: Element) -> list[Any]:
    if element.tag == "steppedValueSet":
        bounds = {"from": "first", "to": "last", "by": "step"}
        range_table = {key: float(element.attrib[name]) for key, name in bounds.items()}
        return list(expand_range(element.attrib["variable"], range_table, MAX_CONDITIONS))
    values = parse_literals(" ".join(child.attrib["value"] for child in element.iter("value")))
    return [_simplify_number(value) for value in values]


def _simplify_number(value: Any) -> Any:
    """Return 5.0 as 5, as an experiment file would have it."""
    is_integer = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
    return int(value) if is_integer else value
