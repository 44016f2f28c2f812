"""The row of a trained sparse code, which the studies of the 2004 paper share."""

from typing import Any

import numpy as np
import pandas as pd

from pyimos.core.arrays import Float32Array
from pyimos.experiments.whisker_learning import measure_filters
from pyimos.whisker.sparse_coder import SparseCoder
from pyimos.whisker.spectrogram import PAPER_HOP

QUICK_HOP = 3 * PAPER_HOP


def get_seeds(quick: bool) -> range:
    return range(1 if quick else 10)


def score_coder(
    condition: str, seed: int, coder: SparseCoder, test_windows: Float32Array
) -> dict[str, Any]:
    """Return the row of the fitted `coder`, measured on `test_windows`."""
    return build_code_row(condition, seed, *measure_filters(coder, coder.components_, test_windows))


def build_code_row(
    condition: str, seed: int, measures: dict[Any, Any], neurons: pd.DataFrame
) -> dict[str, Any]:
    """Return a row with the `measures` of a code and statistics over its `neurons`."""
    return {
        "condition": condition,
        "seed": seed,
        **measures,
        "time_ms": neurons["time_ms"].mean(),
        "octaves": neurons["octaves"].mean(),
        "localised": np.mean((neurons["time_ms"] < 80) & (neurons["octaves"] < 1)),
        "single_peak": neurons["kind"].isin(["A", "B"]).mean(),
        "changing": neurons["kind"].isin(["C", "D"]).mean(),
    }
