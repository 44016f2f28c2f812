import shutil
import subprocess

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import resample_poly

from pyimos import InputError, PyimosError, simulate_whisker
from pyimos.whisker.recordings import load_recordings
from pyimos.whisker.spectrogram import resample_blocks
from pyimos.whisker.whisker_code import gather_windows
from tests.support.whisker import make_noise

requires_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="FFmpeg is not installed")


def read_at_4000_hz(recording):
    return np.concatenate(list(resample_blocks(recording.iterate_blocks(), recording.rate)))


@pytest.mark.parametrize("file_name", ["a.mp3", "misnamed.wav", "misnamed.m4a"])
def test_mp3_blocks_and_slices_match_single_read(tmp_path, monkeypatch, file_name):
    monkeypatch.setenv("PATH", "")  # MP3 must not require FFmpeg
    signal = resample_poly(simulate_whisker("wood", 12), 24000, 4000)
    soundfile.write(tmp_path / "a.mp3", signal, 24000)
    expected = resample_poly(soundfile.read(tmp_path / "a.mp3")[0], 4000, 24000)
    (recording,) = load_recordings((tmp_path / "a.mp3").rename(tmp_path / file_name))
    np.testing.assert_allclose(read_at_4000_hz(recording), expected, atol=1e-5)
    excerpt = read_at_4000_hz(recording.slice_seconds(3, 4))
    np.testing.assert_allclose(excerpt, expected[12000:16000], atol=1e-5)


@requires_ffmpeg
@pytest.mark.parametrize(
    ("file_name", "options"),
    [("-a: b.m4a", "-ac 2"), ("a.webm", ""), ("no header.mp3", "-q:a 0 -write_xing 0")],
)
def test_ffmpeg_fallback_decodes_or_is_reported_missing(file_name, options, home, monkeypatch):
    # With a loud first frame, libsndfile greatly underestimates the length of a headerless MP3.
    signal = np.r_[4 * make_noise(24_000), 0.1 * np.sin(np.arange(9 * 24_000) * 2 * np.pi / 120)]
    soundfile.write("source.wav", signal, 24_000)
    command = ["ffmpeg", "-v", "error", "-i", "source.wav", *options.split(), home / file_name]
    subprocess.run(command, check=True)
    (recording,) = load_recordings(home)
    assert recording.seconds == pytest.approx(10, abs=0.1)
    assert np.abs(np.fft.rfft(recording.slice_seconds(5, 6).read_samples())).argmax() == 200
    monkeypatch.setenv("PATH", "")
    with pytest.raises(PyimosError, match="FFmpeg"):
        load_recordings(home)


@requires_ffmpeg
def test_concatenated_mp3_is_not_truncated_to_first_stream(tmp_path, monkeypatch):
    path = tmp_path / "concatenated.mp3"
    soundfile.write(path, make_noise(5 * 24_000), 24_000)
    path.write_bytes(2 * path.read_bytes())
    (recording,) = load_recordings(path)
    assert recording.seconds == pytest.approx(10, abs=0.2)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match="cannot be decoded to its end"):
        load_recordings(path)


@pytest.mark.parametrize("suffix", ["wav", "flac", "mp3"])
@settings(max_examples=15)
@given(offset=st.integers(0, 60), byte=st.integers(0, 255))
def test_corrupt_header_gives_finite_samples_or_input_error(
    suffix, offset, byte, tmp_path, monkeypatch
):
    monkeypatch.setenv("PATH", "")  # FFmpeg is slow to start
    path = tmp_path / f"modified.{suffix}"
    soundfile.write(path, make_noise(8000), 8000)
    data = bytearray(path.read_bytes())
    data[offset] = byte
    path.write_bytes(data)
    try:
        assert np.isfinite(gather_windows(load_recordings(path))).all()
    except InputError as error:
        assert path.name in str(error)


def encode_with_ffmpeg(path, options=""):
    soundfile.write(path.with_name(".source.wav"), make_noise(4 * 24_000), 24_000)
    command = ["ffmpeg", "-v", "error", "-i", path.with_name(".source.wav"), *options.split(), path]
    subprocess.run(command, check=True)


def truncate_file(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])


def corrupt_middle(path):
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 2)
        file.write(bytes(1000))


@pytest.mark.parametrize(
    ("suffix", "damage_file"),
    [
        *(
            (suffix, truncate_file)
            for suffix in ["wav", "w64", "rf64", "aiff", "au", "flac", "mp3"]
        ),
        *((suffix, corrupt_middle) for suffix in ["flac", "mp3", "ogg"]),
    ],
)
def test_damaged_file_is_refused_or_skipped_by_name(suffix, damage_file, tmp_path):
    path = tmp_path / f"damaged.{suffix}"
    for output_path in (path, tmp_path / f"intact.{suffix}"):
        soundfile.write(output_path, make_noise(30 * 8000), 8000)
    damage_file(path)
    with pytest.raises(InputError, match=f"{path.name} is truncated or corrupt"):
        load_recordings(path)
    with pytest.warns(UserWarning, match=path.name):
        (recording,) = load_recordings(tmp_path)
    assert recording.seconds == 30


@requires_ffmpeg
@pytest.mark.parametrize(
    ("file_name", "options", "damage_file"),
    [
        ("a.m4a", "-movflags faststart", truncate_file),
        ("a.webm", "", truncate_file),
        ("a.mp3", "-write_xing 0", corrupt_middle),
    ],
)
def test_damaged_ffmpeg_output_is_refused(file_name, options, damage_file, tmp_path):
    encode_with_ffmpeg(tmp_path / file_name, options)
    damage_file(tmp_path / file_name)
    with pytest.raises(InputError, match="is truncated or corrupt"):
        load_recordings(tmp_path / file_name)


@settings(max_examples=15)
@given(
    rate=st.sampled_from([8000, 11_025, 22_050, 32_000, 44_100, 48_000]),
    mode=st.sampled_from(["CONSTANT", "VARIABLE"]),
    level=st.floats(0, 0.9),
)
def test_intact_tagged_mp3_is_read_whole(rate, mode, level, tmp_path):
    path = tmp_path / "a.mp3"
    soundfile.write(path, make_noise(2 * rate), rate, bitrate_mode=mode, compression_level=level)
    path.write_bytes(path.read_bytes() + b"TAG" + bytes(125))
    assert load_recordings(path)[0].seconds == pytest.approx(2.1, abs=0.11)


@pytest.mark.parametrize("size", [0, 2000, 0x7FFF_0000, 0x7FFF_F000, 0x8000_0000, 0xFFFF_FFFF])
def test_streamed_wav_with_placeholder_size_is_read_whole(size, tmp_path):
    path = tmp_path / "streamed.wav"
    soundfile.write(path, make_noise(8000), 8000)
    data = bytearray(path.read_bytes())
    data[4:8] = data[40:44] = size.to_bytes(4, "little")
    path.write_bytes(data)
    assert load_recordings(path)[0].seconds == 1


def test_streamed_flac_without_length_is_read_whole(tmp_path):
    path = tmp_path / "streamed.flac"
    soundfile.write(path, make_noise(8000), 8000)
    data = bytearray(path.read_bytes())
    data[22:26] = bytes(4)  # the frame count in STREAMINFO
    path.write_bytes(data)
    assert load_recordings(path)[0].seconds == 1


def test_wav_of_recorder_killed_within_block_is_read_to_last_whole_block(tmp_path):
    path = tmp_path / "killed.wav"
    soundfile.write(path, make_noise(8000), 8000, "PCM_24")
    path.write_bytes(path.read_bytes() + b"\1" * 1000)  # the header is updated after the samples
    assert load_recordings(path)[0].seconds == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("subtype", ["GSM610", "G721_32", "NMS_ADPCM_16"])
def test_codec_that_cannot_seek_is_sliced_correctly(subtype, tmp_path):
    path = tmp_path / "a.wav"
    soundfile.write(path, make_noise(3 * 8000), 8000, subtype)
    expected = resample_poly(soundfile.read(path, frames=3 * 8000)[0], 4000, 8000)
    excerpt = read_at_4000_hz(load_recordings(path)[0].slice_seconds(1, 2))
    np.testing.assert_allclose(excerpt, expected[4000:8000], atol=1e-5)
