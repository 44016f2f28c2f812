import json

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from scipy.signal import resample_poly

from pyimos import InputError, WhiskerCode, simulate_whisker
from pyimos.whisker import whisker_code
from pyimos.whisker.recordings import load_recordings
from pyimos.whisker.simulator import TEXTURES
from pyimos.whisker.whisker_code import gather_windows
from tests.support.whisker import (
    SAMPLE_RATES,
    SPLIT_FRACTIONS,
    compute_spectrogram,
    make_band_noise,
    make_noise,
    split_signal,
)


@pytest.fixture(scope="module")
def fitted_code():
    return WhiskerCode(8).fit([simulate_whisker(texture, 5) for texture in TEXTURES], rate=4000)


def test_window_count_for_four_minutes_matches_paper(fitted_code):
    assert fitted_code.transform(make_noise(240 * 4000), rate=4000).shape == (1598, 8)


def test_gather_windows_does_not_span_recordings():
    signal = make_noise(4000)
    windows = gather_windows(load_recordings([signal, 1000 * signal], 4000))
    np.testing.assert_allclose(windows[32:], 1000 * windows[:32], atol=1e-3)


def test_gather_windows_subsamples_long_recordings(monkeypatch):
    monkeypatch.setattr(whisker_code, "MAX_WINDOWS", 3000)
    assert 1500 < len(gather_windows(load_recordings(make_noise(70 * 1000), 1000))) <= 3000


def test_activity_is_inner_product_of_field_and_centred_window(fitted_code):
    signal = simulate_whisker("wood", 1, seed=3)
    window = compute_spectrogram(signal, 4000)[15:40].T
    expected = (fitted_code.fields_ * (window - fitted_code.mean_)).sum(axis=(1, 2))
    assert fitted_code.fields_.shape == (8, 64, 25)
    np.testing.assert_allclose(fitted_code.transform(signal, rate=4000)[1], expected, atol=1e-3)


def test_transform_ignores_dc_offset(fitted_code):
    signal = simulate_whisker("wood", 1)
    expected = fitted_code.transform(signal, 4000)
    np.testing.assert_allclose(fitted_code.transform(signal + 0.3, 4000), expected, atol=1e-3)


def test_transform_requires_fit():
    with pytest.raises(InputError, match="Call fit first"):
        WhiskerCode().transform(simulate_whisker("wool", 1), 4000)


@settings(max_examples=12)
@given(SAMPLE_RATES, SPLIT_FRACTIONS)
def test_stream_matches_transform_of_file(fitted_code, tmp_path, rate, fractions):
    signal = make_noise(rate)
    soundfile.write(tmp_path / "a.wav", signal, rate, "FLOAT")
    activity = np.concatenate(list(fitted_code.stream(split_signal(signal, fractions), rate)))
    np.testing.assert_allclose(activity, fitted_code.transform(tmp_path / "a.wav"), atol=1e-3)


@pytest.mark.parametrize(
    ("file_name", "rate", "subtype", "channel_count", "tolerance"),
    [
        ("a.wav", 8000, "PCM_U8", 1, 0.25),
        ("b.WAV", 44100, "PCM_16", 2, 0.02),
        ("ü 雪.wav", 96000, "PCM_24", 6, 0.02),
        ("d.wav", 22050, "PCM_32", 1, 0.02),
        ("e.wav", 44101, "DOUBLE", 2, 0.02),
        ("f.flac", 48000, "PCM_24", 2, 0.02),
        ("g.flac", 11025, "PCM_16", 1, 0.02),
    ],
)
def test_transform_is_independent_of_rate_bit_depth_and_channels(
    fitted_code, tmp_path, file_name, rate, subtype, channel_count, tolerance
):
    signal = simulate_whisker("wood", 2)
    samples = np.tile(resample_poly(signal, rate, 4000)[:, None], channel_count)
    soundfile.write(tmp_path / file_name, samples, rate, subtype)
    expected = fitted_code.transform(signal, 4000)
    actual = fitted_code.transform(tmp_path / file_name)
    assert np.std(actual - expected) < tolerance * expected.std()


def test_save_and_load_round_trip(fitted_code, tmp_path):
    fitted_code.save(tmp_path / "code.json")
    loaded_code = WhiskerCode.load(tmp_path / "code.json")
    signal = make_noise(4000)
    assert repr(loaded_code) == repr(fitted_code)
    assert np.array_equal(loaded_code.transform(signal, 4000), fitted_code.transform(signal, 4000))
    assert loaded_code.localisedness().equals(fitted_code.localisedness())


@pytest.mark.parametrize(
    ("corrupt_document", "message"),
    [
        (lambda document: json.dumps(document)[:5000], "is truncated"),
        (
            lambda document: json.dumps(document | {"state": document["state"] | {"mean": [[1]]}}),
            "is corrupt: field 'mean'",
        ),
        (
            lambda document: json.dumps(document).replace('"hop"', '"hip"'),
            "is corrupt: field 'options'",
        ),
        (lambda document: "{}", "not a whisker code"),
    ],
)
def test_load_rejects_invalid_file(fitted_code, tmp_path, corrupt_document, message):
    path = tmp_path / "code.json"
    fitted_code.save(path)
    path.write_text(corrupt_document(json.loads(path.read_text())))
    with pytest.raises(InputError, match=message):
        WhiskerCode.load(path)


def test_band_option_covers_high_frequencies_and_round_trips(tmp_path):
    envelope = np.repeat(np.random.default_rng(0).random(120) < 0.2, 800)
    signal = make_band_noise((4500, 5500), 16_000, 6, 0) * (envelope + 0.01)
    code = WhiskerCode(4, band=(100, 6400)).fit(signal, 16_000)
    assert 4500 < code.band.frequencies_hz[code.mean_.mean(axis=1).argmax()] < 5500
    assert code.localisedness()["peak_hz"].between(3000, 6400).all()
    code.save(tmp_path / "code.json")
    loaded = WhiskerCode.load(tmp_path / "code.json")
    assert np.array_equal(loaded.transform(signal, 16_000), code.transform(signal, 16_000))
    with pytest.raises(InputError, match="nothing above 2,000 Hz"):
        code.fit(signal, 4000)
    with pytest.raises(InputError, match="band's highest frequency"):
        WhiskerCode(band=(100, 150))
