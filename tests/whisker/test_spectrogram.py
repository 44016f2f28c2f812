import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import resample_poly

from pyimos.whisker.spectrogram import PAPER_BAND, iterate_windows, resample_blocks
from tests.support.whisker import (
    SAMPLE_RATES,
    SPLIT_FRACTIONS,
    compute_spectrogram,
    make_noise,
    split_signal,
)


@given(SAMPLE_RATES, SPLIT_FRACTIONS)
def test_resample_blocks_matches_resample_poly(rate, fractions):
    signal = make_noise(rate // 2 + 7)
    resampled = np.concatenate(list(resample_blocks(split_signal(signal, fractions), rate)))
    np.testing.assert_allclose(resampled, resample_poly(signal, 4000, rate), atol=1e-6)


@given(st.floats(16, 512), SAMPLE_RATES.filter(lambda rate: rate > 1000))
def test_spectrogram_detects_tones_between_bins(hz, rate):
    tone = np.sin(2 * np.pi * hz * np.arange(rate // 2) / rate)
    magnitudes = compute_spectrogram(tone, rate).mean(axis=0)
    assert abs(np.log2(PAPER_BAND.frequencies_hz[magnitudes.argmax()] / hz)) < 0.08
    assert 0.34 < magnitudes.max() < 0.51


@given(st.integers(1, 60), SPLIT_FRACTIONS)
def test_windows_are_flattened_frequency_by_time(hop, fractions):
    columns = make_noise(130 * 64).reshape(130, 64)
    expected = [columns[start : start + 25].T.ravel() for start in range(0, 106, hop)]
    windows = np.concatenate(list(iterate_windows(split_signal(columns, fractions), hop)))
    assert np.array_equal(windows, expected)
