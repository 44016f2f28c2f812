from collections import Counter

import numpy as np
import pytest

from pyimos import InputError
from pyimos.whisker.simulator import TARGET_RMS
from pyimos.whisker.touch import SIMULATED_TEXTURES, WhiskerSensor
from tests.support.whisker import make_band_noise, write_audio


def count_modal_cluster(sensor, texture):
    """Return the most frequent cluster in 20 whisks, and its count."""
    return Counter(sensor.whisk_texture(texture) for _ in range(20)).most_common(1)[0]


@pytest.mark.parametrize("source", ["simulator", "recordings"])
def test_whisks_are_distinct_normalized_and_clustered_by_texture(recordings_directory, source):
    sensor = WhiskerSensor(recordings=recordings_directory if source == "recordings" else None)
    modes = [count_modal_cluster(sensor, texture) for texture in sensor.textures]
    clusters, counts = zip(*modes, strict=True)
    assert sorted(clusters) == list(range(1, len(sensor.textures) + 1)) and min(counts) >= 17
    signals = []
    for texture in 2 * list(sensor.textures):
        sensor.whisk_texture(texture)
        signals.append(sensor.signal)
    assert len({signal.tobytes() for signal in signals}) == len(signals)
    assert np.sqrt(np.mean(np.square(signals), axis=1)) == pytest.approx(TARGET_RMS, rel=1e-4)


def test_shuffled_whisks_are_independent_of_texture():
    sensor = WhiskerSensor(shuffled=True)
    texture_indices = np.random.default_rng(0).integers(4, size=250)
    clusters = [sensor.whisk_texture(SIMULATED_TEXTURES[index]) for index in texture_indices]
    assert np.mean(clusters == texture_indices + 1) == pytest.approx(0.25, abs=0.08)


def test_shuffled_rig_without_wheel_is_refused(tmp_path):
    with pytest.raises(InputError, match="shuffled requires the rig option wheel"):
        WhiskerSensor(recordings=tmp_path, rig={}, shuffled=True)


def test_labels_separate_textures_above_code_band_unless_clusters_is_set(tmp_path):
    for seed, band_hz in enumerate([(3000, 4000), (5000, 6000), (7000, 7500)]):
        write_audio(
            tmp_path / str(seed) / "a.wav", make_band_noise(band_hz, 16_000, 4, seed), 16_000
        )
    sensor = WhiskerSensor(recordings=tmp_path)
    assert [count_modal_cluster(sensor, name) for name in "012"] == [(1, 20), (2, 20), (3, 20)]
    assert len(WhiskerSensor(recordings=tmp_path, clusters=2)) == 2


def test_replayed_whisks_are_not_in_training_set(tmp_path):
    # The textures exchange their signals half way, so only a held-out whisk is always wrong.
    halves = [make_band_noise(band_hz, 4000, 2, 0) for band_hz in [(50, 100), (800, 900)]]
    write_audio(tmp_path / "a/1.wav", np.concatenate(halves), 4000)
    write_audio(tmp_path / "b/1.wav", np.concatenate(halves[::-1]), 4000)
    assert count_modal_cluster(WhiskerSensor(recordings=tmp_path), "a") == (2, 20)
