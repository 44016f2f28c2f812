import pytest

from pyimos.traces.csv_dialect import find_header_row


def has_step_column(cells):
    return "step" in cells


@pytest.mark.parametrize("delimiter", ",;\t|")
def test_header_row_is_found_below_title(delimiter):
    header_line = f"run{delimiter}step\r\n".encode()
    prefix = b"Title\r\n" + header_line + f"1{delimiter}2\r\n".encode()
    header = find_header_row(prefix, has_step_column)
    assert header.names == ["run", "step"]
    assert header.dialect.delimiter == delimiter
    assert prefix[header.start : header.end] == header_line


def test_header_row_excludes_byte_order_mark():
    header = find_header_row("\ufeffstep, x\n".encode(), has_step_column)
    assert (header.names, header.start) == (["step", "x"], 3)
    assert header.dialect.has_leading_spaces
    assert not header.dialect.has_trailing_spaces


def test_missing_header_row_gives_none():
    assert find_header_row(b"a,b\n1,2\n", has_step_column) is None
