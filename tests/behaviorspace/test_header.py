import gzip
import json
import subprocess
import sys

import pytest
from pandas.testing import assert_frame_equal

from pyimos import InputError, read_behaviorspace
from pyimos.behaviorspace import is_behaviorspace
from tests.support.behaviorspace_layouts import (
    COLUMN_NAMES,
    EXPECTED_FRAME,
    SPREADSHEET_CSV,
    TABLE_CSV,
    for_each_layout,
    resave_csv,
    wrap_lines,
)

pytestmark = pytest.mark.filterwarnings("error::pyimos.BehaviorSpaceWarning")


def test_attrs_contain_metadata(read_results):
    assert json.loads(json.dumps(read_results(TABLE_CSV).attrs)) == {
        "format": "table",
        "netlogo_version": "6.4.0",
        "model": "model.nlogo",
        "experiment": "trial",
        "time": "2024-01-02T10:20:30.456+01:00",
        "world": {"min-pxcor": -16, "max-pxcor": 16, "min-pycor": -8, "max-pycor": 8},
        "parameters": COLUMN_NAMES[0],
        "metrics": COLUMN_NAMES[1],
        "dropped": [],
        "unfinished": [],
    }


RESAVE_FUNCTIONS = {
    "excel": resave_csv,
    "european": lambda text: resave_csv(text, ";", decimal=","),
    "quoted-decimal-commas": lambda text: resave_csv(text, ",", decimal=","),
    "tabs": lambda text: resave_csv(text, "\t"),
    "old-mac": lambda text: resave_csv(text, end="\r").rstrip("\r"),
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "no-final-newline": str.rstrip,
    "empty-rows": lambda text: text.replace("\n", "\n\n,,\n"),
    "title": lambda text: f'My 5" results\n\n{text}',
    "no-header": lambda text: text.split("\n", 6)[6],
    "moved-right": lambda text: resave_csv(text, edit=lambda rows: [["", *row] for row in rows]),
    "wrapped": wrap_lines,
}


@for_each_layout
@pytest.mark.parametrize("variant", RESAVE_FUNCTIONS)
def test_resaved_file_gives_equal_frame(read_results, text, variant):
    assert_frame_equal(read_results(RESAVE_FUNCTIONS[variant](text)), EXPECTED_FRAME)


def test_other_encodings_and_gzip_are_read(read_results, tmp_path):
    for encoding in ("cp1252", "utf-16"):
        assert_frame_equal(
            read_results(TABLE_CSV.encode(encoding), encoding=encoding), EXPECTED_FRAME
        )
    path = tmp_path / "results.csv.gz"
    path.write_bytes(gzip.compress(TABLE_CSV.encode()))
    assert_frame_equal(read_behaviorspace(path), EXPECTED_FRAME)
    with pytest.raises(InputError, match="No such file"):
        read_behaviorspace(tmp_path / "absent.csv")


def test_is_behaviorspace_detects_files_without_heavy_imports(tmp_path):
    path = tmp_path / "file"
    assert not is_behaviorspace(path)
    assert not is_behaviorspace(tmp_path)
    for text, expected in [
        (SPREADSHEET_CSV, True),
        (wrap_lines(TABLE_CSV), True),
        ("life,step\n", False),
        ("", False),
    ]:
        path.write_text(text, encoding="utf-8")
        assert is_behaviorspace(path) is expected
    code = (
        "import sys; from pyimos.behaviorspace import is_behaviorspace;"
        "is_behaviorspace('x'); print({'numpy', 'pandas', 'pyarrow'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
