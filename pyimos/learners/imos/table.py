"""IMOS's schemas as a data frame."""

from functools import cache

import pandas as pd

from pyimos.learners.imos.memory import SchemaMemory
from pyimos.learners.imos.schemas import Act, format_act

COLUMN_TYPES = {
    "pre": "str",
    "post": "str",
    "length": "int64",
    "weight": "int64",
    "value": "float64",
    "reliable": "bool",
    "failing_value": "float64",
    "pre_schema": "Int64",
    "post_schema": "Int64",
}


def build_schema_table(memory: SchemaMemory) -> pd.DataFrame:
    scale = 10**memory.decimal_places
    get_label = cache(format_act)
    rows = [
        (
            get_label(schema.pre),
            get_label(schema.post),
            schema.length,
            schema.weight,
            schema.success.value / scale,
            schema.success.is_reliable,
            None if schema.failure is None else schema.failure.value / scale,
            _get_composite_index(schema.pre),
            _get_composite_index(schema.post),
        )
        for schema in memory.composite_schemas
    ]
    table = (
        pd.DataFrame(rows, columns=list(COLUMN_TYPES)).astype(COLUMN_TYPES).rename_axis("schema")
    )
    return table.sort_values("weight", ascending=False, kind="stable")


def _get_composite_index(act: Act) -> int | None:
    return act.schema.index if act.schema.length > 1 else None
