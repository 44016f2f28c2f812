"""Reading a sweep's directory into a data frame."""

from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pyimos.core.files import PathLike
from pyimos.core.versioned_json import wrap_decode_errors
from pyimos.sweeps.directory import (
    SERIES_COLUMN,
    STANDARD_COLUMNS,
    SweepManifest,
    read_manifest,
    read_parts,
)
from pyimos.sweeps.input_tracker import INPUTS_COLUMN
from pyimos.traces.columns import build_custom_column, concatenate_tables

FILE_COLUMNS = (INPUTS_COLUMN, "outputs", SERIES_COLUMN)  # the files that a life read and wrote


def read_sweep(folder: PathLike) -> pd.DataFrame:
    """Read the finished lives of a sweep, which may still be running.

    Parameters
    ----------
    folder : str or path
        The sweep's output directory.

    Returns
    -------
    pandas.DataFrame
        One row per life, in the experiment's order. The columns are `seed`, the varied settings,
        `status`, the measures, `message`, `seconds` and, if traces were recorded, `file`. `attrs`
        has the keys "sweep" (its name), "varied", "fixed", "measures", "planned" (the number of
        lives) and "versions".

    Raises
    ------
    InputError
        If `folder` contains no sweep, or one that is corrupt or has a newer format.
    """
    directory = Path(folder).expanduser()
    manifest = read_manifest(directory)
    condition_ids = pa.array(list(manifest.conditions), pa.large_string())
    # Replacing the IDs by indexes in each part limits the memory use of a long sweep.
    parts = [
        part.set_column(0, "condition", pc.index_in(part["condition"], condition_ids))
        for part in read_parts(directory)
    ]
    with wrap_decode_errors(f"The sweep in {directory}", pa.ArrowException):
        frame = _build_frame(concatenate_tables(parts) if parts else _make_empty_table(), manifest)
    frame.attrs |= {
        "sweep": manifest.name,
        "varied": list(manifest.columns.values()),
        "fixed": manifest.fixed_settings,
        "planned": len(manifest.conditions) * len(manifest.seed_values),
        "versions": manifest.versions | manifest.libraries,
    }
    return frame


def _make_empty_table() -> pa.Table:
    types = {"condition": "int32", "seed": "int64", "seconds": "float64"}
    return pa.schema(types | dict.fromkeys(("status", "message", "file"), "string")).empty_table()


def _build_frame(table: pa.Table, manifest: SweepManifest) -> pd.DataFrame:
    """Select the latest row of each life in `manifest`, and add the varied settings."""
    seeds = pd.Index(manifest.seed_values)
    condition_indexes = table["condition"].fill_null(-1).to_numpy().astype(np.int64)
    seed_indexes = seeds.get_indexer(pd.Index(table["seed"].to_numpy()))
    life_indexes = condition_indexes * len(seeds) + seed_indexes
    # Newest first, because np.unique returns the first occurrence.
    candidate_rows = np.flatnonzero((condition_indexes >= 0) & (seed_indexes >= 0))[::-1]
    rows = candidate_rows[np.unique(life_indexes[candidate_rows], return_index=True)[1]]

    columns = {"seed": table["seed"].take(rows)}
    for index, name in enumerate(manifest.columns.values()):
        cells = [_encode_setting(values[index]) for values in manifest.conditions.values()]
        columns[name] = build_custom_column(cells).take(condition_indexes[rows])
    columns["status"] = table["status"].take(rows)

    measures = {
        name: table[name].take(rows) for name in table.column_names if name not in STANDARD_COLUMNS
    }
    # The stored column order depends on which lives finished first, so sort by first valid row.
    first_valid_rows = {
        name: pc.index(values.is_valid(), True).as_py()
        for name, values in measures.items()
        if values.null_count < len(rows)
    }
    measure_names = []
    for name in sorted(first_valid_rows, key=first_valid_rows.__getitem__):
        column_name = f"{name} (end)" if name in columns else name
        columns[column_name] = measures[name]
        # A user's numeric measure may have the same name.
        if name not in FILE_COLUMNS or measures[name].type not in (pa.string(), pa.large_string()):
            measure_names.append(column_name)

    columns |= {name: table[name].take(rows) for name in ("message", "seconds")}
    if (trace_paths := table["file"].take(rows)).null_count < len(rows):
        columns["file"] = trace_paths
    frame: pd.DataFrame = pa.table(columns).to_pandas()
    frame.attrs["measures"] = measure_names
    return frame


def _encode_setting(value: Any) -> Any:
    return msgspec.json.encode(value).decode() if isinstance(value, list | dict) else value
