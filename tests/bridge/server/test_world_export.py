"""Importing the imos section of a stored world file, without NetLogo."""

import base64
import csv
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.paths import DATA_DIRECTORY
from tests.support.protocol_client import ProtocolClient


def read_stored_rows():
    """Return the imos section of the stored world, as the extension's importWorld sends it."""
    with (DATA_DIRECTORY / "format_1" / "world.csv").open(newline="", encoding="utf-8") as file:
        lines = list(csv.reader(file))
    rows = [line for line in lines[lines.index(["imos"]) + 1 :] if line]
    return [[int(name[-1]) if name != "pyimos" else None, name, payload] for name, payload in rows]


def edit_payload(row, transform):
    return [*row[:2], base64.b64encode(transform(base64.b64decode(row[2]))).decode()]


def test_import_restores_stored_learners():
    client = ProtocolClient()
    assert client.send_request("_import", None, read_stored_rows())[1] is None
    assert [client.send_request("age", key)[0] for key in range(3)] == [40, 40, 0]
    assert client.send_request("schema-count", 0)[0] > 10
    assert all(client.send_request("start", key)[0] in ("a", "b") for key in range(3))


def test_export_writes_keys_of_stored_world():
    def list_keys(payload):
        return list(json.loads(base64.b64decode(payload)))

    client, stored_rows = ProtocolClient(), read_stored_rows()
    client.send_request("_import", None, stored_rows)
    rows, _ = client.send_request("_export", None, [row[:2] for row in stored_rows[1:]])
    expected = {name: list_keys(payload) for _, name, payload in stored_rows}
    assert {name: list_keys(payload) for name, payload in rows} == expected


def test_import_rejects_newer_format_version():
    header, *rows = read_stored_rows()
    header = edit_payload(header, lambda _: b'{"format":"pyimos-world","version":3,"columns":5}')
    _, error_message = ProtocolClient().send_request("_import", None, [header, *rows])
    assert "version 3, and this pyimos reads up to 2" in error_message


@pytest.mark.parametrize("row_index", range(4))
@given(
    fraction=st.floats(0, 1),
    replacement=st.sampled_from([b"", b"-", b"9", b"null", b'"', b"[]", b"]"]),
)
def test_import_of_corrupt_row_never_prints_traceback(row_index, capsys, fraction, replacement):
    def corrupt_byte(data):
        # Favour the start, which holds the structure. The rest is numbers.
        offset = int(fraction**3 * len(data))
        return data[:offset] + replacement + data[offset + 1 :]

    rows = read_stored_rows()
    rows[row_index] = edit_payload(rows[row_index], corrupt_byte)
    ProtocolClient().send_request("_import", None, rows)
    assert "Traceback" not in capsys.readouterr().err
