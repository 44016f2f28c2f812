"""The command `pyimos reproduce`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from pyimos.cli.options import add_output_options

if TYPE_CHECKING:
    from pyimos.papers.evaluation import StudyResult

PROGRESS_BAR_FORMAT = "{l_bar}{bar}| {n}/{total} claims [{elapsed}]"


@click.command()
@click.argument("paper", nargs=-1)
@click.option("--quick", is_flag=True, help="Use samples too small for verdicts to be trusted.")
@add_output_options
@click.option(
    "--workers",
    type=click.IntRange(min=1),
    help="The number of worker processes.  [default: one per core, up to 6]",
)
def reproduce(
    paper: tuple[str, ...], quick: bool, out: Path | None, overwrite: bool, workers: int | None
) -> None:
    """Measure the papers' claims, and report which hold.

    PAPER is a year, an author or a topic. By default all three papers are run, in a few minutes.

    \b
    2012  georgeon  imos     environment-agnostic agents
    2007  choe      gaze     sensory invariance; needs the extra `papers`
    2004  hafner    whisker  sparse coding, on a simulated whisker
    """
    from pyimos.papers.catalog import PAPERS, find_papers, require_extras

    papers = find_papers(paper or None)
    require_extras(papers)

    from tqdm import tqdm

    from pyimos.papers.claims import ClaimVerdict
    from pyimos.papers.reproduction import reproduce_papers
    from pyimos.papers.result import format_verdict_counts, prepare_output_directory

    name_parts = ["reproduce"]
    if len(papers) < len(PAPERS):
        name_parts += [str(selected_paper.year) for selected_paper in papers]
    if quick:
        name_parts.append("quick")
    claim_count = sum(
        len(study.claims) for selected_paper in papers for study in selected_paper.load_studies()
    )
    directory = prepare_output_directory(out, "-".join(name_parts), overwrite=overwrite)
    click.echo(f"Measuring {claim_count} claims.", err=True)
    with tqdm(
        total=claim_count, leave=False, disable=None, bar_format=PROGRESS_BAR_FORMAT
    ) as progress_bar:

        def report_progress(result: StudyResult) -> None:
            if result.study.run:
                title = f"{result.paper.year} {result.study.title}"
                with progress_bar.external_write_mode():
                    click.echo(f"  {title} ({result.output.seconds:.0f} s)", err=True)
            progress_bar.update(len(result.claim_results))

        reproduction = reproduce_papers(papers, quick, workers, report_progress, directory)
    for selected_paper, study_results in reproduction.group_by_paper().items():
        click.echo(f"\n{selected_paper.citation}\n{_format_verdicts(study_results)}")
        click.echo(f"  {format_verdict_counts(study_results).capitalize()}")
    claims = reproduction.claims
    if len(failed_keys := claims.index[claims["verdict"] == ClaimVerdict.FAILS]):
        click.echo(f"\nThese do not hold: {', '.join(failed_keys)}")
    click.echo()
    if quick:
        click.echo(
            "This was a quick run: its samples are too small for the verdicts to be trusted."
        )
    click.echo(f"Wrote {reproduction.page}, with the data files in the same directory.")
    if reproduction.faults:
        raise click.ClickException("\n  ".join(["Some parts failed.", *reproduction.faults]))


def _format_verdicts(study_results: list[StudyResult]) -> str:
    return "\n".join(
        f"  {claim_result.verdict:<21}  {claim_result.claim.key}"
        + (f" (simulated {study.simulated_device})" if study.simulated_device else "")
        for _, study, _, claim_results in study_results
        for claim_result in claim_results
    )
