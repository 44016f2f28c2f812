"""Results in compressed files, archives and workbooks."""

import bz2
import csv
import gzip
import io
import lzma
import shutil
from contextlib import suppress

import pandas as pd
import pytest
from openpyxl import Workbook

from pyimos import BehaviorSpaceWarning, InputError, read_behaviorspace
from tests.support.behaviorspace_layouts import EXPECTED_FRAME, SPREADSHEET_CSV, TABLE_CSV
from tests.support.report_inputs import invoke_cli, read_lead

pytestmark = pytest.mark.filterwarnings("error::pyimos.BehaviorSpaceWarning")

COMPRESSORS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress}
ARCHIVE_FORMATS = {"zip": "zip", "tar.gz": "gztar"}
SUFFIXES = [*COMPRESSORS, *ARCHIVE_FORMATS, "xlsx"]


def convert_cell(text):
    with suppress(ValueError):
        return float(text)
    return {"true": True, "false": False, "": None}.get(text, text)


def write_container(directory, suffix, *texts):
    """Write `texts` as the members or sheets of one file. A compressed file has the last."""
    path = directory / f"results.{suffix}"
    if suffix in COMPRESSORS:
        path.write_bytes(COMPRESSORS[suffix](texts[-1].encode()))
    elif suffix in ARCHIVE_FORMATS:
        (directory / "members").mkdir()
        for index, text in enumerate(texts):
            (directory / "members" / f"part{index}.csv").write_bytes(text.encode())
        shutil.make_archive(directory / "results", ARCHIVE_FORMATS[suffix], directory, "members")
    else:
        workbook = Workbook()
        for index, text in enumerate(texts):
            sheet = workbook.create_sheet(f"part{index}")
            for row in csv.reader(io.StringIO(text)):
                sheet.append([*map(convert_cell, row)])
        workbook.save(path)
    return path


@pytest.mark.parametrize("text", [TABLE_CSV, SPREADSHEET_CSV], ids=["table", "spreadsheet"])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_container_reads_like_csv(tmp_path, suffix, text):
    path = write_container(tmp_path, suffix, "notes,on the results\n", text)
    pd.testing.assert_frame_equal(read_behaviorspace(path), EXPECTED_FRAME)
    assert invoke_cli("report", path, "--out", tmp_path / "a.html").exit_code == 0
    assert read_lead(tmp_path / "a.html").startswith(f"{EXPECTED_FRAME['run'].nunique()} runs")


@pytest.mark.parametrize("suffix", ["zip", "xlsx"])
def test_second_set_of_results_is_named_in_warning(tmp_path, suffix):
    with pytest.warns(BehaviorSpaceWarning, match=r"Skipped 1 later sheet.*part\d"):
        read_behaviorspace(write_container(tmp_path, suffix, TABLE_CSV, TABLE_CSV))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_container_without_results_is_rejected(tmp_path, suffix):
    path = write_container(tmp_path, suffix, "a,b\n", "1,2\n")
    with pytest.raises(InputError, match="BehaviorSpace"):
        read_behaviorspace(path)
    path.write_bytes(path.read_bytes()[:20])
    assert f"Cannot read {path}" in invoke_cli("report", path).stderr
