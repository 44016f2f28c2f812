import csv
import warnings

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyimos import InputError, read_behaviorspace
from tests.support.behaviorspace_layouts import (
    LISTS_CSV,
    OLD_SPREADSHEET_CSV,
    SPREADSHEET_CSV,
    TABLE_CSV,
    format_preamble,
    resave_csv,
    wrap_lines,
)
from tests.support.paths import PROJECT_DIRECTORY

pytestmark = pytest.mark.filterwarnings("error::pyimos.BehaviorSpaceWarning")

SAMPLES_DIRECTORY = PROJECT_DIRECTORY.parent / "shared" / "data" / "behaviorspace"


def list_samples():
    if not SAMPLES_DIRECTORY.is_dir():
        return [pytest.param(None, marks=pytest.mark.skip(reason="The public samples are absent."))]
    with (SAMPLES_DIRECTORY / "SOURCES.tsv").open(encoding="utf-8") as file:
        return [pytest.param(row, id=row["file"]) for row in csv.DictReader(file, delimiter="\t")]


@pytest.mark.parametrize("sample", list_samples())
def test_public_sample_has_expected_runs_and_rows(sample):
    with warnings.catch_warnings(action="ignore"):
        frame = read_behaviorspace(SAMPLES_DIRECTORY / sample["file"])
    assert (frame["run"].nunique(), len(frame)) == (int(sample["runs"]), int(sample["rows"]))
    assert frame.attrs["netlogo_version"] == sample["netlogo_version"]
    assert sample["format"].startswith(frame.attrs["format"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ('"[run number]\nx",1\n', "stray quote"),
        ("a,b\n1,2\n", "not a BehaviorSpace file"),
        (b"PK\x03\x04\0\0", "Save it as CSV"),
        (format_preamble(), "is truncated"),
        (format_preamble() + '"[run number]","[step]","cou', "truncated in its header row"),
        (TABLE_CSV.encode("cp1252"), "encoding='cp1252'"),
        (
            TABLE_CSV.replace('"1200"', '"1200').replace('""b""', "b"),
            "never closed|no row that fits",
        ),
        ("[run number],[step],x\n1,0,2,5\n", "no row that fits"),
        (TABLE_CSV.replace("[step]", "tick"), r"lacks the column \[step\]"),
        (TABLE_CSV.replace("[run number]", "id"), r"no column \[run number\]"),
        (OLD_SPREADSHEET_CSV.replace("[steps]", "length"), r"lacks the row \[steps\]"),
    ],
    ids=range(12),
)
def test_invalid_file_raises_input_error(read_results, text, message):
    with pytest.raises(InputError, match=message):
        read_results(text)


@given(
    st.sampled_from(
        [
            TABLE_CSV,
            SPREADSHEET_CSV,
            OLD_SPREADSHEET_CSV,
            LISTS_CSV,
            resave_csv(SPREADSHEET_CSV),
            wrap_lines(TABLE_CSV),
        ]
    ),
    st.data(),
)
def test_corrupt_file_gives_frame_or_input_error(read_results, text, data):
    start = data.draw(st.integers(0, len(text)))
    patch = data.draw(st.text('",;\n\r 1[-', max_size=3))
    with warnings.catch_warnings(action="ignore"):
        try:
            frame = read_results(
                text[:start] + patch + text[start + data.draw(st.integers(0, 40)) :]
            )
        except InputError:
            return
    assert (frame["step"] >= 0).all()
