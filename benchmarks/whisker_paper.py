"""Evaluate the whisker code, its controls and texture classification on recorded audio.

    python benchmarks/whisker_paper.py [DIRECTORY]...

Each DIRECTORY contains one recording of each surface. The default is the environment variable
PYIMOS_RECORDINGS, separated as in PATH. `pyimos reproduce whisker` covers the simulator.
"""

import os
import sys

import pandas as pd
from joblib import Parallel, delayed

from pyimos import WhiskerCode
from pyimos.experiments.whisker_learning import study_code
from pyimos.whisker.classification import study_textures
from pyimos.whisker.recordings import load_recordings, sum_seconds

SEEDS = range(5)
SEGMENT_SECONDS = 3


def print_table(title, table):
    print(f"\n{title}\n{table.round(3).to_string()}")


def run_studies(jobs):
    """Call `study_code` with each dict in `jobs`. Nothing is timed, so all cores are used."""
    return Parallel(-1)(delayed(study_code)(**job) for job in jobs)


def evaluate_directory(directory):
    print(f"\n{directory}")
    recordings = load_recordings(directory)
    studies = run_studies({"signals": recordings, "code": WhiskerCode(seed=seed)} for seed in SEEDS)
    print_table("Mean of 5 seeds", sum(study.measures for study in studies) / len(studies))
    print_table("Kinds", sum(study.kinds() for study in studies) / len(studies))
    print(
        f"Minimum gain {min(study.gain for study in studies):.3f}, "
        f"maximum correlation {max(study.correlation for study in studies):.2f}"
    )
    if sum_seconds(recordings) < 60:
        return
    studies = run_studies(
        {"signals": recordings, "code": WhiskerCode.paper(seed=seed)} for seed in SEEDS
    )
    print_table("The paper's settings", sum(study.measures for study in studies) / len(studies))

    studies = run_studies(
        {"signals": [other for other in recordings if other != held_out], "held_out": held_out}
        for held_out in recordings
    )
    rows = {
        study.held_out[0].name: {"gain": study.gain, "correlation": study.correlation}
        for study in studies
    }
    print_table("Leave one surface out", pd.DataFrame(rows).T)

    min_seconds = min(recording.seconds for recording in recordings)
    starts = range(0, int(min_seconds) - 1, SEGMENT_SECONDS)
    segments = {
        recording.name: [
            recording.slice_seconds(start, start + SEGMENT_SECONDS) for start in starts
        ]
        for recording in recordings
    }
    for features in ("spectrum", "code"):
        study = study_textures(segments, features=features)
        print(f"Classified by {features}: {study.accuracy:.0%} of {len(study.predictions)}")


if __name__ == "__main__":
    directories = sys.argv[1:] or os.environ.get("PYIMOS_RECORDINGS", "").split(os.pathsep)
    if not any(directories):
        print("Skipped: pass directories of recordings, or set PYIMOS_RECORDINGS.")
    for directory in filter(None, directories):
        evaluate_directory(directory)
