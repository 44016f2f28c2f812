"""Signals, Hypothesis strategies and a classifier data set for the whisker tests."""

import numpy as np
import soundfile
from hypothesis import strategies as st
from scipy.signal import butter, resample_poly, sosfilt

from pyimos import simulate_whisker
from pyimos.whisker.spectrogram import iterate_spectrogram_columns
from tests.support.operating_system import IS_WINDOWS

SAMPLE_RATES = st.sampled_from([1000, 4000, 4096, 8000, 11025, 44100, 48000])
SPLIT_FRACTIONS = st.lists(st.floats(0, 1), max_size=12)
# Directory names that require escaping in CSV, HTML and Matplotlib text.
SANDPAPER_NAME = "&$sand$" if IS_WINDOWS else "<b>$sand$"  # Windows allows no < in a name
TEXTURE_LABELS = {"wool": "=wool", "sandpaper": SANDPAPER_NAME, "leather": "leather"}


def make_noise(sample_count):
    return np.random.default_rng(0).normal(0, 0.1, sample_count).astype(np.float32)


def split_signal(signal, fractions):
    return np.split(signal, sorted(int(fraction * len(signal)) for fraction in fractions))


def compute_spectrogram(signal, rate):
    return np.concatenate(list(iterate_spectrogram_columns([signal], rate)))


def write_texture_examples(directory):
    """Write three takes of each texture, in different formats and at different gains."""
    takes = [("a.wav", 44100, "PCM_16", 2), ("b.flac", 8000, "PCM_24", 1), ("c.wav", 4000, None, 3)]
    for texture, label in TEXTURE_LABELS.items():
        (directory / label).mkdir()
        for seed, (name, rate, subtype, channel_count) in enumerate(takes):
            signal = resample_poly(simulate_whisker(texture, 4, seed=seed), rate, 4000)
            samples = np.tile(signal[:, None], channel_count) / (1 + seed)
            soundfile.write(directory / label / name, samples, rate, subtype)
    return directory


def make_band_noise(band_hz, rate, seconds, seed):
    """Return white noise plus a band of noise that is much louder."""
    white, source = np.random.default_rng(seed).normal(size=(2, round(seconds * rate)))
    band = sosfilt(butter(4, band_hz, "bandpass", fs=rate, output="sos"), source)
    return 0.01 * white + 0.1 * band / band.std()


def write_audio(path, samples, rate):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate)
