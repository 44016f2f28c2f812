"""Finding recordings that are copies of one another, in any format, gain, rate or trim."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.fft
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet
from scipy.ndimage import uniform_filter1d
from scipy.signal.windows import tukey
from sklearn.neighbors import NearestNeighbors

from pyimos.core.arrays import Float32Array
from pyimos.whisker.recordings import Recording
from pyimos.whisker.spectrogram import SAMPLE_RATE, resample_blocks

_EXCERPT_SAMPLES = 1 << 15
_PAIR_BUDGET, _MIN_NEIGHBORS = 10_000, 8
# Lossy codecs lower the correlation of audio. A robot's separate slides can reach 0.8.
_MIN_AUDIO_CORRELATION, _MIN_CORRELATION = 0.6, 0.85
_CHANCE_DEVIATIONS = 7
_SMOOTHING_POINTS = 15


def find_originals(recordings: Sequence[Recording], descriptors: Float32Array) -> list[int]:
    """Return, for each recording, the index of the first one that has the same waveform.

    Waveforms are compared between the nearest neighbours among `descriptors`, which has a row of
    features for each recording. Those are the copies that would inflate an accuracy.
    """
    rate = min(SAMPLE_RATE, *(recording.rate for recording in recordings))
    waveforms = [_read_whitened_excerpt(recording, rate) for recording in recordings]
    points = (descriptors - descriptors.mean(axis=0)) / (descriptors.std(axis=0) + 1e-3)
    neighbor_count = min(len(points), max(_MIN_NEIGHBORS, _PAIR_BUDGET // len(points)))
    neighbors = NearestNeighbors(n_neighbors=neighbor_count).fit(points).kneighbors(points)[1]
    pairs = {(min(i, j), max(i, j)) for i, row in enumerate(neighbors.tolist()) for j in row}
    copies = DisjointSet(range(len(recordings)))
    for i, j in sorted(pairs):
        is_audio = recordings[i].is_audio or recordings[j].is_audio
        threshold = _MIN_AUDIO_CORRELATION if is_audio else _MIN_CORRELATION
        if not copies.connected(i, j) and (
            np.array_equal(descriptors[i], descriptors[j])
            or _is_copy(waveforms[i], waveforms[j], threshold)
        ):
            copies.merge(i, j)
    return [min(copies.subset(index)) for index in range(len(recordings))]


def _read_whitened_excerpt(recording: Recording, rate: float) -> NDArray[np.float16]:
    """Flatten the spectrum and the envelope, which separate takes of one texture share."""
    # Rates from time columns differ slightly, and their samples must stay aligned.
    output_rate = recording.rate if recording.rate < 1.01 * rate else rate
    blocks = recording.slice_seconds(0, _EXCERPT_SAMPLES / rate).iterate_blocks()
    resampled = resample_blocks(blocks, recording.rate, output_rate, keep_offset=True)
    steps = np.diff(np.concatenate(list(resampled)).astype(np.float64))
    spectrum = scipy.fft.rfft(steps * tukey(len(steps), 0.1))
    spectrum /= _smooth_magnitude(spectrum)
    waveform = scipy.fft.irfft(spectrum, len(steps))
    waveform /= _smooth_magnitude(waveform)
    normalized: NDArray[np.float16] = (waveform / (waveform.std() or 1)).astype(np.float16)
    return normalized


def _smooth_magnitude(values: NDArray[Any]) -> NDArray[Any]:
    magnitudes = np.abs(values)
    floor = 1e-9 * magnitudes.max() + 1e-30
    smoothed: NDArray[Any] = uniform_filter1d(magnitudes, _SMOOTHING_POINTS)
    return smoothed.clip(min=floor)


def _is_copy(first: NDArray[Any], second: NDArray[Any], threshold: float) -> bool:
    """Return whether two whitened waveforms correlate, at some lag, far beyond chance."""
    length = scipy.fft.next_fast_len(max(len(first), len(second)), real=True)
    spectra = [scipy.fft.rfft(signal.astype(np.float32), length) for signal in (first, second)]
    overlap = min(len(first), len(second))
    # Twice the length also gives the lags between samples.
    peak = 2 * np.abs(scipy.fft.irfft(spectra[0] * spectra[1].conj(), 2 * length)).max() / overlap
    return bool(peak > np.clip(_CHANCE_DEVIATIONS / np.sqrt(overlap), threshold, 0.95))
