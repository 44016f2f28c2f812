"""Saving the files of a gaze, and loading them to resume a camera run."""

from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from pyimos.core.errors import InputError
from pyimos.core.files import read_bytes_limited, write_atomically
from pyimos.core.output_directory import OutputDirectory
from pyimos.core.output_manifest import is_report
from pyimos.core.versioned_json import VersionedDocument, decode_versioned_json, wrap_decode_errors
from pyimos.learners import serialization
from pyimos.vision.filtered_views import write_view
from pyimos.vision.invariance import Invariance
from pyimos.vision.result import GazeResult, LearnerHistory
from pyimos.vision.scores import find_doubtful_rows

TRACE_FILE_NAME = "trace.parquet"
TABLE_FILE_NAME = "table.csv"
LEARNER_FILE_NAME = "learner.imos"
HISTORY_FILE_NAME = "history.json"
REPORT_FILE_NAME = "report.html"
VIEW_FILE_NAME = "view.png"
# The trace is replaced first, so that a crash never leaves a history that is ahead of it.
DATA_FILE_NAMES = (TRACE_FILE_NAME, TABLE_FILE_NAME, LEARNER_FILE_NAME, HISTORY_FILE_NAME)
GAZE_FILE_NAMES = (*DATA_FILE_NAMES, REPORT_FILE_NAME, VIEW_FILE_NAME)
FORMAT_NAME = "pyimos-gaze"
FORMAT_VERSION = 1


class _GazeHistoryDocument(VersionedDocument):
    settings: Any = None
    learners: Any = None


def save_gaze(
    output: OutputDirectory,
    trace: pd.DataFrame,
    history: LearnerHistory,
    view: NDArray[np.uint8] | None = None,
) -> None:
    """Commit the DATA_FILE_NAMES, and a camera's `view`, to `output`."""
    with output.stage_files() as directory:
        learner = history[max(history)]
        with write_atomically(directory / TRACE_FILE_NAME) as temporary_path:
            trace.to_parquet(temporary_path, compression="zstd", use_dictionary=False)
        states = {step: checkpoint.state() for step, checkpoint in history.items()}
        document = _GazeHistoryDocument(FORMAT_NAME, FORMAT_VERSION, trace.attrs, states)
        with write_atomically(directory / HISTORY_FILE_NAME) as temporary_path:
            temporary_path.write_bytes(msgspec.json.encode(document))
        learner.save(directory / LEARNER_FILE_NAME)
        with write_atomically(directory / TABLE_FILE_NAME) as temporary_path:
            table = _build_table(learner).assign(doubtful=find_doubtful_rows(learner, trace))
            table.to_csv(temporary_path)
        if view is not None:
            write_view(directory / VIEW_FILE_NAME, view)


def save_gaze_report(output: OutputDirectory, result: GazeResult) -> None:
    with output.stage_files() as directory:
        result.report(directory / REPORT_FILE_NAME)


def is_file_of_gaze(path: Path, learner: Invariance) -> bool:
    """Return whether `path` belongs to the loaded camera run whose last checkpoint is `learner`."""
    try:
        if path.name == TABLE_FILE_NAME:
            actual, expected = pd.read_csv(path), _build_table(learner).reset_index()
            return list(actual) == [*expected, "doubtful"] and np.allclose(
                actual[expected.columns].astype(float), expected.astype(float)
            )
        if path.name == LEARNER_FILE_NAME:
            saved_learner = serialization.load(path)
            return isinstance(saved_learner, Invariance) and saved_learner.steps == learner.steps
    except ValueError:
        return False
    # `load_gaze` has read the trace and the history, and every checkpoint writes the view.
    return path.name != REPORT_FILE_NAME or is_report(path)


def _build_table(learner: Invariance) -> pd.DataFrame:
    angles = [f"{action * 180 / learner.sensors:g}" for action in range(learner.actions)]
    edges = pd.Index(angles[: learner.sensors], name="edge")
    table = pd.DataFrame(learner.table, edges, [f"move_{angle}" for angle in angles])
    return table.assign(visits=learner.visits)


def load_gaze(directory: Path) -> tuple[pd.DataFrame, LearnerHistory]:
    """Return the saved trace, truncated to the last checkpoint, and the history."""
    path, description = directory / HISTORY_FILE_NAME, "a gaze history"
    if not path.is_file():
        raise InputError(f"There is no gaze to resume in {directory}: it has no {path.name}.")
    data = read_bytes_limited(path, serialization.MAX_BYTES, description)
    document = decode_versioned_json(
        data, _GazeHistoryDocument, FORMAT_NAME, FORMAT_VERSION, path, description
    )
    with wrap_decode_errors(f"The gaze in {directory}", AttributeError, pa.ArrowException):
        history = {
            int(step): Invariance.from_state(state) for step, state in document.learners.items()
        }
        trace = pd.read_parquet(directory / TRACE_FILE_NAME).head(max(history))
        trace.attrs = dict(document.settings)
        if min(history) != 0 or len(trace) != max(history):
            raise ValueError(f"{TRACE_FILE_NAME} and {HISTORY_FILE_NAME} cover different steps")
    return trace, history
