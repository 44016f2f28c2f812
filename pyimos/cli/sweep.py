"""`pyimos sweep`."""

from pathlib import Path

import click

MAX_NOTE_COUNT = 3


@click.command()
@click.argument("experiment", metavar="EXPERIMENT.toml", type=click.Path(path_type=Path))
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="The output directory.  [default: runs/EXPERIMENT]",
)
@click.option("--workers", type=int, help="The number of processes.  [default: one per core]")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
@click.option("--retry", is_flag=True, help="Also rerun the lives that failed.")
def sweep(
    experiment: Path, out: Path | None, workers: int | None, scheduler: str | None, retry: bool
) -> None:
    """Run every life of an experiment file.

    Repeating the command resumes the sweep, and runs only the missing lives. An example file:

    \b
      world = "corridor"
      steps = 3000
      seeds = 100
      [vary]
      threshold = [3, 5, 8]
      noise = [0, 0.05]
    """
    from pyimos.sweeps.directory import REPORT_FILE_NAME, RESULTS_FILE_NAME
    from pyimos.sweeps.messages import STATUS_OK
    from pyimos.sweeps.scheduler import sweep as run_sweep

    try:
        results = run_sweep(experiment, out, workers=workers, scheduler=scheduler, retry=retry)
    except KeyboardInterrupt as interrupt:
        interrupt.add_note("The finished lives are saved. Run the same command to resume.")
        raise

    from pyimos.sweeps.report import format_sweep_summary
    from pyimos.sweeps.series_summary import summarize_stored_series

    output_directory = Path(results.attrs["folder"])
    click.echo(format_sweep_summary(results, *summarize_stored_series(output_directory, results)))
    notes = results.loc[(results["status"] == STATUS_OK) & (results["message"] != ""), "message"]
    if len(notes):
        click.echo("\nSome finished lives have a message.")
    for note, life_count in notes.value_counts().head(MAX_NOTE_COUNT).items():
        click.echo(f"  {life_count:,} × {note}")
    click.echo("\nFiles")
    for file_name in (RESULTS_FILE_NAME, REPORT_FILE_NAME):
        click.echo(f"  {output_directory / file_name}")
    if not (results["status"] == STATUS_OK).any():
        raise click.ClickException("Every life failed.")
