"""Gaze files of format version 1 still load, and corrupt files raise InputError."""

import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pyimos
from pyimos import InputError
from pyimos.vision.camera_gaze import CameraGaze
from pyimos.vision.run_directory import load_gaze
from tests.support.paths import DATA_DIRECTORY
from tests.support.stored_json import write_corrupt_copy, write_newer_version

FORMAT_1_DIRECTORY = DATA_DIRECTORY / "format_1" / "gaze"


def run_stored_learner(path):
    learner = pyimos.load(path)
    learner.start([0, 1])
    return [learner.step([1, value]) for value in range(6)]


def resume_stored_gaze(history_path):
    return CameraGaze(None, {}, load_gaze(history_path.parent))


LOADERS = {"learner.imos": run_stored_learner, "history.json": resume_stored_gaze}


@pytest.fixture
def run_directory(tmp_path):
    return shutil.copytree(FORMAT_1_DIRECTORY, tmp_path / "gaze")


def test_stored_learner_continues_with_same_actions():
    path = FORMAT_1_DIRECTORY / "learner.imos"
    assert run_stored_learner(path) == [1, 1, 2, 2, 2, 2]
    assert pyimos.load(path).table.argmax(axis=1).tolist() == [2, 1]


def test_stored_gaze_resumes():
    run = resume_stored_gaze(FORMAT_1_DIRECTORY / "history.json")
    assert (run.steps, run.filters.orientations) == (60, 2)
    assert run.learner.state() == pyimos.load(FORMAT_1_DIRECTORY / "learner.imos").state()


@pytest.mark.parametrize("file_name", LOADERS)
def test_newer_format_version_is_rejected(file_name, run_directory):
    write_newer_version(FORMAT_1_DIRECTORY / file_name, run_directory / file_name)
    with pytest.raises(InputError, match=r"format version 99.*Upgrade"):
        LOADERS[file_name](run_directory / file_name)


@pytest.mark.parametrize("file_name", LOADERS)
@settings(max_examples=30)
@given(data=st.data())
def test_corrupt_file_loads_or_raises_input_error(file_name, run_directory, data):
    write_corrupt_copy(FORMAT_1_DIRECTORY / file_name, run_directory / file_name, data)
    try:
        LOADERS[file_name](run_directory / file_name)
    except InputError as error:
        assert str(error).endswith(".")
