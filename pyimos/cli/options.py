"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def combine_decorators(*decorators: Decorator) -> Decorator:
    """Return a decorator that is equivalent to stacking `decorators` from top to bottom."""

    def apply_decorators(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply_decorators


add_output_options = combine_decorators(
    click.option(
        "--out",
        type=click.Path(file_okay=False, path_type=Path),
        help="The output directory.  [default: a new one in runs/]",
    ),
    click.option("--overwrite", is_flag=True, help="Replace an earlier run in --out on success."),
)


add_life_options = combine_decorators(
    click.option(
        "--learner",
        default="imos",
        show_default=True,
        help="imos, planner, fitted-q, q-learning, random, reactive, an installed learner, or a "
        "saved learner file.",
    ),
    click.option("--freeze", is_flag=True, help="Let the saved learner act without learning."),
    click.option(
        "--set",
        "options",
        multiple=True,
        metavar="NAME=VALUE",
        help="An option of the learner or the world, such as threshold=3, noise=0.05 or map=FILE.",
    ),
    click.option(
        "--proclivity",
        "proclivities",
        multiple=True,
        metavar="LABEL=VALUE",
        help="Override a proclivity, as in '>f=-3' or closer=5.",
    ),
)


def _split_names(context: click.Context, option: click.Parameter, text: str | None) -> Any:
    return None if text is None else [name.strip() for name in text.split(",")]


add_sensors_option = click.option(
    "--sensors",
    "sensor_names",
    metavar="NAME,...",
    callback=_split_names,
    help="A name for each sensor in the learner's observations, in order.",
)


def drop_unset_options(options: dict[str, Any]) -> dict[str, Any]:
    """Remove the options that are None, so that the called function's defaults apply."""
    return {name: value for name, value in options.items() if value is not None}
