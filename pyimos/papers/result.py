"""The result of `pyimos.reproduce`, as data frames and as files."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from pyimos.core.files import PathLike, write_atomically
from pyimos.core.output_directory import OutputDirectory
from pyimos.papers.catalog import PAPERS, Paper
from pyimos.papers.claims import Claim, ClaimVerdict
from pyimos.papers.evaluation import StudyResult
from pyimos.reports.page import write_page
from pyimos.version import __version__

FORMAT_VERSION = 1
REPORT_FILE_NAME = "report.html"
CLAIMS_FILE_NAME = "claims.csv"
MEASURES_FILE_NAME = "measures.csv"
RUNS_FILE_TEMPLATE = "runs-{study_key}.parquet"
MEASURE_COLUMNS = ["paper", "claim", "measure", "value", "low", "high", "n", "in_paper", "quick"]


def prepare_output_directory(
    path: PathLike | None, default_name: str = "reproduce", *, overwrite: bool = False
) -> OutputDirectory:
    """Validate the directory `path` or, if it is None, create runs/`default_name`.

    A file of any paper, selected or not, counts as an earlier run.
    """
    runs_file_names = [
        RUNS_FILE_TEMPLATE.format(study_key=study.key)
        for paper in PAPERS
        for study in paper.load_studies()
        if study.run
    ]
    return OutputDirectory(
        path,
        Path("runs", default_name),
        (REPORT_FILE_NAME, CLAIMS_FILE_NAME, MEASURES_FILE_NAME, *runs_file_names),
        overwrite=overwrite,
    )


def count_verdicts(study_results: Iterable[StudyResult]) -> dict[ClaimVerdict, int]:
    """Return the number of claims with each verdict, omitting zero counts."""
    counts = Counter(
        claim_result.verdict for result in study_results for claim_result in result.claim_results
    )
    return {verdict: counts[verdict] for verdict in ClaimVerdict if counts[verdict]}


def format_verdict_counts(study_results: Iterable[StudyResult]) -> str:
    counts = count_verdicts(study_results)
    return ", ".join(f"{verdict}: {count}" for verdict, count in counts.items())


@dataclass(repr=False)
class Reproduction:
    """The result of `pyimos.reproduce`.

    Attributes
    ----------
    sections : list
        The result of each completed study, in the order of the report.
    quick : bool
        Whether the samples were too small for reliable verdicts.
    seconds : float
        The wall-clock time of the studies.
    unfinished : list of str
        The titles of the studies that had not completed at Ctrl-C.
    page : pathlib.Path or None
        The path of the HTML report, or None if it has not been written.
    """

    sections: list[StudyResult]
    quick: bool
    seconds: float
    unfinished: list[str]
    page: Path | None = None

    @property
    def claims(self) -> pd.DataFrame:
        """A table with a row per claim, indexed by claim key, with its `rule` and `verdict`."""
        rows = [
            {
                "claim": claim.key,
                "paper": paper.year,
                "study": study.key,
                "place": claim.location,
                "text": claim.text,
                "rule": _format_rule(claim),
                "verdict": str(claim_result.verdict),
                "reason": claim_result.untested_reason or None,
                "simulated": study.simulated_device or None,
                "error": claim_result.error,
                "quick": self.quick,
            }
            for paper, study, _, claim_results in self.sections
            for claim, claim_result in zip(study.claims, claim_results, strict=True)
        ]
        return pd.DataFrame(rows).set_index("claim")

    @property
    def measures(self) -> pd.DataFrame:
        """A table with a row per measure, with its 95% interval. Proportions are from 0 to 1."""
        rows = [
            (
                paper.year,
                claim.key,
                measure.label,
                *estimate,
                measure.paper_value or None,
                self.quick,
            )
            for paper, _, _, claim_results in self.sections
            for claim, _, estimates, _ in claim_results
            for measure, estimate in zip(claim.measures, estimates, strict=False)
        ]
        return pd.DataFrame(rows, columns=MEASURE_COLUMNS)

    @property
    def runs(self) -> dict[str, pd.DataFrame]:
        """The table of runs from which each study's measures are computed, by study key."""
        outputs = (result.output for result in self.sections)
        return {output.study_key: output.runs for output in outputs if output.runs is not None}

    @property
    def faults(self) -> list[str]:
        """The distinct error messages of failed measurements and figures."""
        messages = []
        for _, study, output, claim_results in self.sections:
            errors = [claim_result.error for claim_result in claim_results]
            errors += [figure.error for figure in output.figures]
            messages += [f"{study.title}: {error}" for error in errors if error is not None]
        return list(dict.fromkeys(messages))

    def group_by_paper(self) -> dict[Paper, list[StudyResult]]:
        results_by_paper: dict[Paper, list[StudyResult]] = {}
        for result in self.sections:
            results_by_paper.setdefault(result.paper, []).append(result)
        return results_by_paper

    def report(self, path: PathLike) -> Path:
        """Write the report as a self-contained HTML file.

        Parameters
        ----------
        path : str or path-like
            The file to write.

        Returns
        -------
        pathlib.Path
            The path of the file, which is also stored in `page`.
        """
        self.page = write_page(
            path,
            "reproduction.html",
            title="Do the papers' claims hold?",
            reproduction=self,
            count_verdicts=count_verdicts,
            ClaimVerdict=ClaimVerdict,
        )
        return self.page

    def save(self, folder: PathLike, *, overwrite: bool = False) -> None:
        """Write report.html, claims.csv, measures.csv and a runs-STUDY.parquet for each study.

        Parameters
        ----------
        folder : str or path-like
            The output directory, which is created if necessary.
        overwrite : bool, default False
            Replace an earlier run in `folder`.

        Raises
        ------
        InputError
            If `folder` has an earlier run and `overwrite` is False, or a conflicting user file.
        """
        with prepare_output_directory(folder, overwrite=overwrite) as output:
            self.write_files(output)
        self.page = output.path / REPORT_FILE_NAME

    def write_files(self, output: OutputDirectory) -> None:
        # Like `save`, for a directory that was validated before the studies ran.
        tables = {CLAIMS_FILE_NAME: self.claims.reset_index(), MEASURES_FILE_NAME: self.measures}
        with output.stage_files() as directory:
            for file_name, table in tables.items():
                with write_atomically(directory / file_name) as temporary_path:
                    table.to_csv(temporary_path, index=False)
            for study_key, runs in self.runs.items():
                runs.attrs = {"format": FORMAT_VERSION, "pyimos": __version__, "quick": self.quick}
                file_name = RUNS_FILE_TEMPLATE.format(study_key=study_key)
                with write_atomically(directory / file_name) as temporary_path:
                    runs.to_parquet(temporary_path, index=False)
        with output.stage_files() as directory:
            self.report(directory / REPORT_FILE_NAME)

    def __repr__(self) -> str:
        caveat = ", from samples too small to trust" if self.quick else ""
        return f"<Reproduction{caveat}; {format_verdict_counts(self.sections)}>"


def _format_rule(claim: Claim) -> str:
    sentences = []
    for verdict in ClaimVerdict:
        requirements = [
            f"[{measure.label}] is {measure.bounds[verdict].format_range(measure.unit)}"
            for measure in claim.measures
            if verdict in measure.bounds
        ]
        if requirements:
            sentences.append(f"{verdict.capitalize()} if {' and '.join(requirements)}.")
    return " ".join(sentences)
