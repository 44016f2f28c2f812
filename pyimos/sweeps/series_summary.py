"""Reducing a sweep's series to what its report needs, in memory that does not grow with them."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from pyimos.analysis.time_series import SeriesStatistics, summarize_series
from pyimos.sweeps.directory import SERIES_COLUMN
from pyimos.sweeps.messages import STATUS_OK
from pyimos.sweeps.series import STEP_COLUMN, open_series_file
from pyimos.traces.columns import TEXT_TYPE, concatenate_tables

MAX_CHART_ROWS = 200_000
MAX_CHART_LIVES = 5_000
MAX_BATCH_ROWS = 100_000


class SeriesSummary(NamedTuple):
    table: pd.DataFrame | None  # evenly spaced rows, for charts; `run` is the index of a life
    statistics: SeriesStatistics | None  # of every row, by life


def summarize_stored_series(directory: Path, results: pd.DataFrame) -> SeriesSummary:
    """Summarize the series of the finished lives in `results`, a frame from `read_sweep`."""
    if SERIES_COLUMN not in results:
        return SeriesSummary(None, None)
    paths = results.loc[results["status"] == STATUS_OK, SERIES_COLUMN].dropna()
    if paths.empty:
        return SeriesSummary(None, None)
    charted_paths = paths.sample(min(len(paths), MAX_CHART_LIVES), random_state=0)
    row_count = 0
    for path in charted_paths:
        with open_series_file(directory / path) as file:
            row_count += file.metadata.num_rows
    stride = -(-row_count // MAX_CHART_ROWS)
    chart_batches, statistics = [], defaultdict(list)
    for batch in _read_batches(directory, paths):
        metrics = [name for name in batch.columns if name not in ("run", STEP_COLUMN)]
        for response, values in summarize_series(batch, metrics).items():
            statistics[response].append(values)
        is_on_grid = batch.groupby("run").cumcount() % stride == 0
        chart_batches.append(batch[is_on_grid & batch["run"].isin(charted_paths.index)])
    return SeriesSummary(
        pd.concat(chart_batches, ignore_index=True),
        {response: pd.concat(parts) for response, parts in statistics.items()},
    )


def _read_batches(directory: Path, paths: "pd.Series[str]") -> Iterator[pd.DataFrame]:
    """Yield long tables of whole lives, without the metrics that are text."""
    tables: list[pa.Table] = []
    row_count = 0
    for index, (run, path) in enumerate(paths.items(), 1):
        with open_series_file(directory / path) as file:
            names = [field.name for field in file.schema_arrow if field.type != TEXT_TYPE]
            table = file.read([name for name in names if name != "run"], use_threads=False)
        tables.append(table.append_column("run", pa.array(np.full(len(table), run))))
        row_count += len(table)
        if row_count >= MAX_BATCH_ROWS or index == len(paths):
            yield concatenate_tables(tables).to_pandas()
            tables, row_count = [], 0
