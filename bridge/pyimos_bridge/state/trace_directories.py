"""Unique trace paths, so that parallel runs and repeated experiments never overwrite a file."""

from pathlib import Path

from pyimos.core.files import iterate_numbered_paths, sanitize_file_name


def reserve_trace_path(directory: Path, stem: str) -> Path:
    """Create an empty `stem`.parquet, or a numbered variant if it exists, and return its path."""
    directory.mkdir(parents=True, exist_ok=True)
    candidates = iterate_numbered_paths(directory / sanitize_file_name(stem))
    while True:
        path = Path(f"{next(candidates)}.parquet")
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            continue
        return path


def claim_experiment_directory(
    parent: Path, experiment: str, run_number: int, process_token: str
) -> Path:
    """Return the directory of this execution of `experiment`, in which run numbers are unique.

    The runs of one execution are separate processes that share only NetLogo's `process_token`.
    A hidden marker directory named after the token holds one file per claimed run number. If
    `run_number` is already claimed, the experiment has been restarted and gets a new directory.
    """
    marker_name = f".netlogo-{sanitize_file_name(process_token)}"
    while True:
        latest_marked_directory = None
        candidates = iterate_numbered_paths(parent / sanitize_file_name(experiment))
        while (candidate := next(candidates)).exists():
            if (candidate / marker_name).is_dir():
                latest_marked_directory = candidate
        if latest_marked_directory is not None:
            try:
                (latest_marked_directory / marker_name / str(run_number)).touch(exist_ok=False)
                return latest_marked_directory
            except FileExistsError:
                pass
        _create_marked_directory(candidate, marker_name)


def _create_marked_directory(path: Path, marker_name: str) -> None:
    """Create `path` and its marker atomically, unless another process creates `path` first."""
    from pyimos.core.temporary_directory import TemporaryDirectory  # filelock is slow to import

    with TemporaryDirectory(path.parent) as temporary_directory:
        (temporary_directory / path.name / marker_name).mkdir(parents=True)
        try:
            (temporary_directory / path.name).rename(path)
        except OSError:
            if not path.exists():
                raise
