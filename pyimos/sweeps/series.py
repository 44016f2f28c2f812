"""The metrics that a life records while it runs: writing them in a worker, and reading them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.parquet as pq

from pyimos.core.errors import InputError
from pyimos.core.files import PathLike
from pyimos.sweeps.directory import SERIES_COLUMN, build_column
from pyimos.sweeps.runner import encode_measure
from pyimos.traces.columns import concatenate_tables

if TYPE_CHECKING:
    import pandas as pd

STEP_COLUMN = "step"
MAX_PENDING_ROWS = 50_000  # Python objects take several times the memory of Arrow's columns


class SeriesBuilder:
    """Collects the rows of one life."""

    def __init__(self, metric_names: Iterable[str]) -> None:
        names = (f"{name} (metric)" if name == STEP_COLUMN else name for name in metric_names)
        self._column_names = [STEP_COLUMN, *names]
        self._pending_rows: list[tuple[Any, ...]] = []
        self._tables: list[pa.Table] = []

    def add_row(self, step: int, values: list[Any]) -> None:
        self._pending_rows.append((step, *values))
        if len(self._pending_rows) >= MAX_PENDING_ROWS:
            self._convert_pending_rows()

    def encode_parquet(self) -> bytes | None:
        """Return the rows as a Parquet file, or None if there is none."""
        self._convert_pending_rows()
        if not self._tables:
            return None
        sink = pa.BufferOutputStream()
        table = concatenate_tables(self._tables)
        pq.write_table(table, sink, compression="zstd", write_page_checksum=True)
        return bytes(sink.getvalue())

    def _convert_pending_rows(self) -> None:
        if self._pending_rows:
            columns = [
                build_column(
                    [cell if type(cell) is float else encode_measure(cell) for cell in cells]
                )
                for cells in zip(*self._pending_rows, strict=True)
            ]
            self._tables.append(pa.table(columns, self._column_names))
            self._pending_rows = []


def read_sweep_series(directory: PathLike, lives: pd.DataFrame | None = None) -> pd.DataFrame:
    """Read the metrics that a sweep of a model has recorded with the key ``every``.

    Parameters
    ----------
    directory : str or path
        The sweep's output directory.
    lives : pandas.DataFrame, optional
        Some rows of `read_sweep`. By default, every life whose status is "ok".

    Returns
    -------
    pandas.DataFrame
        One row per life and recorded step. The columns are `seed`, the varied settings, `step`
        and the metrics. A metric with the name of another column has the suffix " (metric)".

    Raises
    ------
    InputError
        If no such life has a series, or a series is missing or corrupt.
    """
    from pyimos.sweeps.messages import STATUS_OK
    from pyimos.sweeps.reading import read_sweep

    directory = Path(directory).expanduser()
    results = read_sweep(directory)
    key_names = ["seed", *results.attrs["varied"]]
    lives = results[results["status"] == STATUS_OK] if lives is None else lives
    if SERIES_COLUMN not in lives or (lives := lives.dropna(subset=[SERIES_COLUMN])).empty:
        raise InputError(
            f"These lives of the sweep in {directory} have no series. "
            "Set every = 1 in [netlogo] to record the metrics at every step."
        )
    tables = []
    for relative_path in lives[SERIES_COLUMN]:
        with open_series_file(directory / relative_path) as file:
            tables.append(file.read(use_threads=False))
    series: pd.DataFrame = concatenate_tables(tables).to_pandas()
    series = series.rename(columns={name: f"{name} (metric)" for name in key_names})
    for name in reversed(key_names):
        series.insert(0, name, lives[name].repeat(list(map(len, tables))).array)
    return series


@contextmanager
def open_series_file(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            yield file
    except (pa.ArrowException, OSError) as error:
        raise InputError(
            f"{path} cannot be read: {error}. Delete it, and the sweep will rerun its life."
        ) from error
