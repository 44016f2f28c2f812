"""`pyimos.reproduce`: running the studies of the papers in parallel."""

import time
import warnings
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import closing, nullcontext

from joblib import cpu_count
from sklearn.utils.parallel import Parallel, delayed

from pyimos.core.errors import InputError, format_exception, format_value, validate_integer
from pyimos.core.files import PathLike
from pyimos.core.output_directory import OutputDirectory
from pyimos.papers.catalog import Paper, PaperNames, find_papers, require_extras
from pyimos.papers.claims import Study
from pyimos.papers.evaluation import StudyOutput, StudyResult, evaluate_claim, run_study
from pyimos.papers.result import REPORT_FILE_NAME, Reproduction, prepare_output_directory

MAX_WORKERS = 256
# More workers would only wait for the longest study, and each loads its own copy of the libraries.
MAX_DEFAULT_WORKERS = 6


def reproduce(
    paper: PaperNames = None,
    *,
    quick: bool = False,
    out: PathLike | None = None,
    overwrite: bool = False,
    workers: int | None = None,
    progress: Callable[[StudyResult], object] | None = None,
) -> Reproduction:
    """Measure the claims of the papers, and decide each verdict by the claim's rule.

    A claim whose measurement raises an exception gets the verdict "error", and the other claims
    are still measured. On Ctrl-C, the completed studies are written to `out`.

    Parameters
    ----------
    paper : str, int or iterable of these, optional
        A year, an author or a topic, such as 2012, "Choe" or "whisker", in any letter case.
        By default all three papers.
    quick : bool, default False
        Use small samples, to check that every study runs. The verdicts are then unreliable.
    out : str or path-like, optional
        The directory for the report and the data files. By default nothing is written.
    overwrite : bool, default False
        Replace an earlier run in `out`, once this run has succeeded.
    workers : int, optional
        The number of worker processes. By default one per core, up to 6.
    progress : callable, optional
        Called with the result of each study when it completes.

    Returns
    -------
    Reproduction
        The verdicts, the estimates and the runs from which they were computed.

    Raises
    ------
    InputError
        If an argument is invalid, or `out` has an earlier run and `overwrite` is False, or a
        conflicting user file.
    PyimosError
        If the 2007 paper is selected and the extra `papers` is not installed.
    """
    papers = find_papers(paper)
    require_extras(papers)
    if not isinstance(quick, bool):
        raise InputError(f"quick must be True or False, not {format_value(quick)}.")
    output = None if out is None else prepare_output_directory(out, overwrite=overwrite)
    return reproduce_papers(papers, quick, workers, progress, output)


def reproduce_papers(
    papers: Sequence[Paper],
    quick: bool,
    workers: int | None,
    progress: Callable[[StudyResult], object] | None,
    output_directory: OutputDirectory | None,
) -> Reproduction:
    """Run the studies of `papers`, and write the completed ones to `output_directory`, if any."""
    with output_directory or nullcontext():
        reproduction = _run_studies(papers, quick, workers, progress, output_directory)
        if reproduction.faults and output_directory:
            output_directory.mark_failed()
    if output_directory:
        reproduction.page = output_directory.path / REPORT_FILE_NAME
    return reproduction


def _run_studies(
    papers: Sequence[Paper],
    quick: bool,
    workers: int | None,
    progress: Callable[[StudyResult], object] | None,
    output_directory: OutputDirectory | None,
) -> Reproduction:
    if workers is None:
        workers = min(cpu_count(), MAX_DEFAULT_WORKERS)
    workers = validate_integer("workers", workers, 1, MAX_WORKERS)
    start_time = time.perf_counter()
    schedule = {study.key: (paper, study) for paper in papers for study in paper.load_studies()}
    results: dict[str, StudyResult] = {}

    def finalize_reproduction() -> Reproduction:
        reproduction = Reproduction(
            sections=[results[key] for key in schedule if key in results],
            quick=quick,
            seconds=time.perf_counter() - start_time,
            unfinished=[study.title for key, (_, study) in schedule.items() if key not in results],
        )
        if output_directory:
            reproduction.write_files(output_directory)
        return reproduction

    studies = [study for _, study in schedule.values()]
    try:
        with closing(_iterate_study_outputs(studies, quick, workers)) as outputs:
            for output in outputs:
                paper, study = schedule[output.study_key]
                claim_results = [evaluate_claim(claim, output) for claim in study.claims]
                results[study.key] = StudyResult(paper, study, output, claim_results)
                if progress:
                    progress(results[study.key])
    except BaseException as error:
        if output_directory and results:
            finalize_reproduction()
            error.add_note(f"The report has {len(results)} of {len(schedule)} studies.")
        raise
    return finalize_reproduction()


def _iterate_study_outputs(
    studies: Sequence[Study], quick: bool, worker_count: int
) -> Generator[StudyOutput, None, None]:
    """Yield outputs in order of completion. If a worker dies, each pending study gets an error."""
    longest_first = sorted(studies, key=lambda study: -study.estimated_seconds)
    pending_studies = {study.key: study for study in longest_first}
    jobs = [delayed(run_study)(study, quick) for study in pending_studies.values()]
    parallel = Parallel(min(worker_count, len(jobs)), batch_size=1, return_as="generator_unordered")
    outputs = parallel(jobs)
    try:
        for output in outputs:
            del pending_studies[output.study_key]
            yield output
    except BrokenExecutor as error:
        yield from (StudyOutput(key, error=format_exception(error)) for key in pending_studies)
    finally:
        with warnings.catch_warnings(action="ignore"):  # joblib warns about cancelled jobs
            outputs.close()
