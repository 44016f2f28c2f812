"""`pyimos assess`."""

from pathlib import Path

import click

from pyimos.cli.options import add_life_options, add_output_options
from pyimos.cli.values import parse_change, parse_life_options
from pyimos.core.files import sanitize_file_name


@click.command()
@click.argument("world")
@add_life_options
@click.option("--steps", default=3000, show_default=True, help="The steps before the change.")
@click.option("--seeds", default=10, show_default=True, help="The number of lives; b.5 needs 6.")
@click.option(
    "--change",
    "changes",
    multiple=True,
    metavar="NAME=VALUE",
    help="The temporary change for b.3: a map (map=FILE) or a proclivity ('>f=-3').  "
    "[default: another map, in a maze or a room]",
)
@add_output_options
def assess(
    world: str,
    learner: str,
    freeze: bool,
    options: tuple[str, ...],
    proclivities: tuple[str, ...],
    steps: int,
    seeds: int,
    changes: tuple[str, ...],
    out: Path | None,
    overwrite: bool,
) -> None:
    """Run what all seven criteria need, and report on them.

    It runs a life per seed in a world that changes and changes back, and a control life of random
    actions. WORLD is as for `pyimos run`.
    """
    from tqdm import tqdm

    from pyimos.analysis.criteria.table import criteria
    from pyimos.cli.summary import format_assessment_summary
    from pyimos.core.output_directory import OutputDirectory
    from pyimos.experiments.protocols import run_assessment
    from pyimos.experiments.run_directory import ASSESSMENT_FILE_NAMES, save_assessment

    learner_options, world_options = parse_life_options(world, learner, options, proclivities)
    name = sanitize_file_name(f"{Path(world).stem}-{Path(learner).stem}-assessment")
    with OutputDirectory(
        out, Path("runs", name), ASSESSMENT_FILE_NAMES, overwrite=overwrite
    ) as output:
        with tqdm(total=seeds, unit=" lives", leave=False, disable=None) as progress_bar:
            trace, control = run_assessment(
                world,
                learner,
                steps,
                seeds,
                change=parse_change(changes) or None,
                freeze=freeze,
                learner_options=learner_options,
                world_options=world_options,
                progress=progress_bar.update,
            )
        save_assessment(output, trace, control)
    verdicts = criteria(trace, control=control)
    click.echo(format_assessment_summary(trace, verdicts, output.list_files()))
