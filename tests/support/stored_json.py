"""Corrupting the JSON documents of format version 1."""

import json

from hypothesis import strategies as st

DELETE = "delete"
REPLACEMENTS = [DELETE, None, "x", -1, 0.5, 1e300, 2**70, [], {}]


def write_newer_version(source_path, path):
    path.write_text(json.dumps(json.loads(source_path.read_text()) | {"version": 99}))


def write_corrupt_copy(source_path, path, data):
    """Delete or replace one payload value at any depth. `data` is from `st.data()`."""
    document = parent = json.loads(source_path.read_text())
    key = data.draw(st.sampled_from([key for key in document if key not in ("format", "version")]))
    while isinstance(child := parent[key], dict | list) and child and data.draw(st.integers(0, 3)):
        parent = child
        key = data.draw(st.sampled_from(list(child) if isinstance(child, dict) else [0, -1]))
    parent[key] = data.draw(st.sampled_from(REPLACEMENTS))
    if parent[key] == DELETE:
        del parent[key]
    path.write_text(json.dumps(document))
