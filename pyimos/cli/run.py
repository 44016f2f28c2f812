"""`pyimos run`."""

from pathlib import Path
from typing import Any

import click

from pyimos.cli.options import add_life_options, add_output_options
from pyimos.cli.values import parse_change, parse_life_options
from pyimos.core.files import sanitize_file_name


@click.command()
@click.argument("world")
@add_life_options
@click.option("--steps", default=3000, show_default=True, help="The number of steps.")
@click.option(
    "--seed", type=int, help="The random seed.  [default: 0; a saved learner continues its stream]"
)
@click.option("--engine", default="python", show_default=True, help="python or netlogo.")
@add_output_options
@click.option("--csv", is_flag=True, help="Also write the trace as CSV.")
@click.option(
    "--change",
    "changes",
    multiple=True,
    type=(int, str),
    metavar="STEP NAME=VALUE",
    help="After STEP, change the map (map=FILE) or a proclivity ('>f=-3').",
)
def run(
    world: str,
    learner: str,
    freeze: bool,
    steps: int,
    seed: int | None,
    engine: str,
    out: Path | None,
    csv: bool,
    overwrite: bool,
    options: tuple[str, ...],
    proclivities: tuple[str, ...],
    changes: tuple[tuple[int, str], ...],
) -> None:
    """Run one life and save its trace.

    WORLD is a map file, a .pomdp file, one of simple-loop, corridor, small-loop, open-space,
    continuous, textures, alternate, second-in-a-row and third-in-a-row, or a Gymnasium environment
    such as gym:FrozenLake-v1.
    """
    from tqdm import tqdm

    from pyimos.cli.summary import format_run_summary
    from pyimos.core.output_directory import OutputDirectory
    from pyimos.experiments.life import Life, validate_steps
    from pyimos.experiments.run_directory import RUN_FILE_NAMES, save_run

    steps = validate_steps(steps)
    changes_by_step = _parse_changes(changes)
    learner_options, world_options = parse_life_options(world, learner, options, proclivities)

    run_name = sanitize_file_name(f"{Path(world).stem}-{Path(learner).stem}-seed{seed or 0}")
    output = OutputDirectory(out, Path("runs", run_name), RUN_FILE_NAMES, overwrite=overwrite)
    trace = None
    try:
        with (
            output,
            Life(
                world,
                learner,
                seed=seed,
                engine=engine,
                freeze=freeze,
                learner_options=learner_options,
                world_options=world_options,
            ) as life,
        ):
            is_complete = False
            try:
                with tqdm(
                    total=steps, unit=" steps", unit_scale=True, leave=False, disable=None
                ) as progress_bar:
                    life.run(steps, changes=changes_by_step, progress=progress_bar.update)
                is_complete = True
            finally:
                if is_complete or life.steps:
                    trace = save_run(output, life, csv=csv)
    finally:
        if trace is not None:
            click.echo(format_run_summary(trace, output.list_files(), planned_steps=steps))


def _parse_changes(arguments: tuple[tuple[int, str], ...]) -> dict[int, dict[str, Any]]:
    """Convert the --change `arguments` to the `changes` parameter of `Life.run`."""
    return {
        step: parse_change(text for other_step, text in arguments if other_step == step)
        for step, _ in arguments
    }
