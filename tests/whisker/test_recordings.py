import numpy as np
import pytest
import soundfile

from pyimos import InputError, WhiskerCode
from pyimos.core import input_directory
from pyimos.whisker.recordings import load_recordings
from tests.support.operating_system import requires_symlinks
from tests.support.whisker import make_noise


def test_invalid_file_in_directory_is_skipped_with_warning(tmp_path, monkeypatch):
    soundfile.write(tmp_path / "valid.wav", make_noise(4000), 4000)
    soundfile.write(tmp_path / "silent.wav", np.zeros(4000), 4000)
    with pytest.warns(input_directory.SkippedFileWarning, match="silent.wav is silent"):
        assert len(load_recordings(tmp_path)) == 1
    monkeypatch.setattr(input_directory, "MAX_FILES", 1)
    with pytest.raises(InputError, match="the limit"):
        load_recordings(tmp_path)


@requires_symlinks
def test_hidden_duplicate_and_non_audio_files_are_ignored(tmp_path):
    (tmp_path / "inner").mkdir()
    soundfile.write(tmp_path / "inner/a.flac", make_noise(4000), 4000)
    (tmp_path / "inner/loop").symlink_to(tmp_path)
    for name in ("._a.wav", "notes.txt"):
        (tmp_path / name).write_text("not audio")
    recordings = load_recordings([tmp_path, tmp_path / "inner/../inner/a.flac"])
    assert [recording.name for recording in recordings] == [str(tmp_path / "inner/a.flac")]


def make_wav_writer(samples, subtype=None):
    return lambda path: soundfile.write(path, samples, 4000, subtype)


def write_truncated_flac(path):
    soundfile.write(path, make_noise(400_000), 4000, format="FLAC")
    path.write_bytes(path.read_bytes()[:300_000])


@pytest.mark.parametrize(
    ("create_file", "message"),
    [
        (make_wav_writer(np.zeros(8000)), "is silent"),
        (make_wav_writer(np.int16(900 + np.arange(8000) % 3)), "is silent"),
        (make_wav_writer(np.outer(make_noise(8000), [1, -1])), "cancel out"),
        (make_wav_writer(make_noise(400)), "too short"),
        (make_wav_writer(make_noise(0)), "too short"),
        (make_wav_writer(make_noise(8000)), "too little data"),
        (make_wav_writer(np.r_[make_noise(99_000), np.nan], "FLOAT"), "NaN"),
        (lambda path: path.write_text("time,volts\n0,1\n"), "not audio"),
        (lambda path: path.touch(), "is empty"),
        (write_truncated_flac, "is truncated"),
        (lambda path: path.mkdir(), "no audio files"),
        (lambda path: None, "no file"),
    ],
)
def test_invalid_file_error_names_file_and_cause(tmp_path, create_file, message):
    create_file(tmp_path / "invalid.wav")
    with pytest.raises(InputError, match=message) as error:
        WhiskerCode().fit([tmp_path / "invalid.wav"])
    assert "invalid.wav" in str(error.value)


@pytest.mark.parametrize(
    ("signals", "rate", "message"),
    [
        ([make_noise(9000)], None, "rate is required"),
        ([make_noise(9000), np.zeros(9000)], 4000, "Signal 2 is silent"),
        ([make_noise(9000).reshape(-1, 2, 2)], 4000, "1-D array"),
        ([], 4000, "no recordings"),
        ([make_noise(9000)], 44.1, "rate must be from"),
    ],
)
def test_invalid_arrays_are_rejected(signals, rate, message):
    with pytest.raises(InputError, match=message):
        WhiskerCode().fit(signals, rate)
