"""Recognising a row such as "Total", in a file where its other cells are valid data."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pyimos.traces.csv_dialect import SUMMARY_LABEL_REGEX

_NON_TEXT_REGEX = r"(?i)^([^\pL]*(e[-+]?\d+)?|true|false)$"


def find_summary_names(chunks: list[pa.Array], keys: Any) -> list[str]:
    """Return the labels of summary rows in a column of names, such as a lists file's reporters.

    `keys` has the run numbers, then the steps. A real name has a row for every run.
    """
    names, runs = pa.chunked_array(chunks, pa.string()), keys[0]
    has_several_keys = (keys[:2] != keys[:2, :1]).any()
    is_keyword = _match(names, f"{SUMMARY_LABEL_REGEX}|^$") & has_several_keys
    is_sum = (2 * runs == runs.sum()) & (len(runs) > 2)
    return _select_unrepeated(names, is_keyword | is_sum)


def find_summary_values(chunks: list[pa.Array], keys: list[Any], is_resaved: bool) -> list[str]:
    """Return the labels of summary rows in a parameter's column.

    "total" may be a real value, so the row's step must also be the sum of the others, or the
    file be resaved with no other text in the column. Each array of `keys` has the run numbers,
    the steps and each row's index into the values.
    """
    values = pa.chunked_array(chunks, pa.string())
    if not (is_keyword := _match(values, f"{SUMMARY_LABEL_REGEX}|^$")).any() or is_keyword.all():
        return []
    has_other_text = not _match(values, _NON_TEXT_REGEX)[~is_keyword].all()
    _, steps, indices = np.hstack(keys)
    values, is_keyword = values.take(indices), is_keyword[indices]
    other_steps = steps[~is_keyword]
    is_sum = (steps == other_steps.sum()) & (steps > other_steps.max())
    is_misfit = _match(values, ".") & (is_resaved and not has_other_text)
    return _select_unrepeated(values, is_keyword & (is_sum | is_misfit))


def _match(cells: pa.ChunkedArray, pattern: str) -> Any:
    return np.array(pc.match_substring_regex(cells, pattern), bool)


def _select_unrepeated(labels: pa.ChunkedArray, mask: Any) -> list[str]:
    counts = labels.value_counts()
    unrepeated = counts.field("values").filter(pc.equal(counts.field("counts"), 1))
    return sorted(set(labels.filter(mask).to_pylist()).intersection(unrepeated.to_pylist()))
