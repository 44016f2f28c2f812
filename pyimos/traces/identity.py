"""Deterministic identifiers for lives."""

from __future__ import annotations

import hashlib
import re
from typing import TYPE_CHECKING

import msgspec

from pyimos.traces.settings import LifeSettings, encode_settings

if TYPE_CHECKING:
    import pyarrow as pa

BATCH_ROWS = 2**16  # affects the digest
CONDITION_KEYS = ("learner", "shared_learner", "world", "learner_options", "world_options")
LIFE_ID_REGEX = re.compile(r"L[0-9a-f-]+\.(?P<learner>[\w-]+)\.(?P<options_digest>[0-9a-f]{6})")


def compute_life_id(table: pa.Table, settings: object) -> str:
    """Return a digest of a life's steps and `settings`.

    The same seed gives the same identifier in any process, and different lives never share one.
    """
    digest = hashlib.sha256(encode_settings(settings))
    steps = table.select(["action", "outcome", "proclivity"])
    for start in range(0, len(steps), BATCH_ROWS):
        digest.update(encode_settings(steps.slice(start, BATCH_ROWS).to_pydict()))
    # The prefix stops spreadsheets from parsing an identifier such as 1234e5 as a number.
    return "L" + digest.hexdigest()[:15]


def format_condition_suffix(settings: LifeSettings) -> str:
    """Return the end of a life's identifier, which is equal for lives with equal options.

    `pandas.concat` drops `attrs`, so this is all that then tells the conditions apart.
    """
    options = msgspec.json.encode([settings.get(key) for key in CONDITION_KEYS], order="sorted")
    learner = re.sub(r"[^\w-]", "_", str(settings.get("learner")))
    return f".{learner}.{hashlib.sha256(options).hexdigest()[:6]}"


def parse_life_id(life_id: object) -> LifeSettings:
    """Return the `learner` and the `options_digest` in `life_id`, or {} if it has none."""
    match = LIFE_ID_REGEX.match(str(life_id))
    return match.groupdict() if match else {}


def build_life_column(table: pa.Table) -> pa.Array:
    """Return a `life` column for a `table` that lacks one, with a life per run and agent."""
    import pyarrow as pa
    import pyarrow.compute as pc

    parts = [table[name].cast("string") for name in ("run", "agent") if name in table.column_names]
    prefix = pa.repeat(compute_life_id(table, None), len(table))
    return pc.binary_join_element_wise(prefix, *parts, "-", null_handling="replace")
