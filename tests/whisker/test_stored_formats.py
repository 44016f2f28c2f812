"""Whisker files of every format version still load, and corrupt files raise InputError."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pyimos import InputError, TextureClassifier, WhiskerCode, simulate_whisker
from pyimos.senses.rigs import Take
from pyimos_hardware.recording_writer import write_take
from tests.support.paths import DATA_DIRECTORY
from tests.support.stored_json import write_corrupt_copy, write_newer_version

FORMAT_1_DIRECTORY = DATA_DIRECTORY / "format_1"
FORMAT_2_DIRECTORY = DATA_DIRECTORY / "whisker_format_2"
WOOL_SIGNAL = simulate_whisker("wool", 1, seed=7)

LOADERS = {
    "whisker-code.json": lambda path: WhiskerCode.load(path).transform(WOOL_SIGNAL, 4000),
    "classifier.json": lambda path: TextureClassifier.load(path).predict(WOOL_SIGNAL, 4000),
}


def test_stored_code_computes_same_activity():
    activity = LOADERS["whisker-code.json"](FORMAT_1_DIRECTORY / "whisker-code.json")
    assert activity.ravel() == pytest.approx([-0.06, -0.32, -0.41, 3.15, 0.04], abs=0.01)


def test_stored_code_with_band_computes_same_activity():
    activity = LOADERS["whisker-code.json"](FORMAT_2_DIRECTORY / "whisker-code.json")
    assert activity.ravel() == pytest.approx([-0.24, -0.05, -0.01, 1.6, -0.4], abs=0.01)


def test_stored_band_classifier_computes_same_vote():
    vote = LOADERS["classifier.json"](FORMAT_2_DIRECTORY / "classifier.json")["vote"][0]
    assert vote == pytest.approx(0.993, abs=0.001)


@pytest.mark.parametrize("directory", [FORMAT_1_DIRECTORY, FORMAT_2_DIRECTORY])
def test_stored_classifier_predicts_its_textures(directory):
    classifier = TextureClassifier.load(directory / "classifier.json")
    predictions = classifier.predict([WOOL_SIGNAL, simulate_whisker("wood", 1, seed=7)], 4000)
    assert predictions["predicted"].tolist() == ["wool", "wood"]


def test_recording_metadata_matches_stored_format(tmp_path):
    # No virtual microphone sets PortAudio's overflow flag, so the blocks carry it explicitly.
    blocks = iter([(np.full(500, 0.5, np.float32), overflowed) for overflowed in (False, True)])
    write_take(Take(tmp_path / "take.wav"), blocks, {"rate": 1000}, lambda: None)
    actual = json.loads((tmp_path / "take.json").read_text())
    expected = json.loads((FORMAT_1_DIRECTORY / "take.json").read_text())
    assert actual | {key: expected[key] for key in ("started", "pyimos")} == expected


@pytest.mark.parametrize("file_name", LOADERS)
def test_newer_format_version_is_rejected(file_name, tmp_path):
    write_newer_version(FORMAT_1_DIRECTORY / file_name, tmp_path / file_name)
    with pytest.raises(InputError, match=r"format version 99.*Upgrade"):
        LOADERS[file_name](tmp_path / file_name)


@pytest.mark.parametrize("file_name", LOADERS)
@pytest.mark.parametrize("directory", [FORMAT_1_DIRECTORY, FORMAT_2_DIRECTORY])
@settings(max_examples=30)
@given(data=st.data())
def test_corrupt_file_loads_or_raises_input_error(file_name, directory, tmp_path, data):
    write_corrupt_copy(directory / file_name, tmp_path / file_name, data)
    try:
        LOADERS[file_name](tmp_path / file_name)
    except InputError as error:
        assert str(error).endswith(".")
