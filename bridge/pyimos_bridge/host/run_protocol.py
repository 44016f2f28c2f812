"""The description of a model's run, which needs no JVM."""

from typing import NamedTuple

DIMENSION_NAMES = (
    *("min-pxcor", "max-pxcor", "min-pycor", "max-pycor"),
    *("world-width", "world-height"),
)


class RunProtocol(NamedTuple):
    name: str  # the value of behaviorspace-experiment-name
    code: dict[str, str]  # by the keys of `stored_experiments.CODE_TAGS`
    metrics: dict[str, str]  # reporters by column name
    every: int | str | None  # the steps between recorded rows, or a condition for recording one
    update_plots: bool
