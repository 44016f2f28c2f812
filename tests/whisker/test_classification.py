import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import resample_poly
from scipy.stats import binomtest

from pyimos import InputError, simulate_whisker
from pyimos.whisker.classification import study_textures
from pyimos.whisker.reports import format_accuracy
from tests.support.whisker import write_audio


def test_single_recording_is_split_across_folds():
    study = study_textures({name: simulate_whisker(name) for name in ("wool", "wood")}, 4000)
    assert study.accuracy == 1 and study.predictions["fold"].value_counts().tolist() == [2] * 5
    assert "For wool, wood those are segments" in format_accuracy(study)


def test_cross_validation_excludes_test_recording_from_training():
    # Each recording has a unique tone and an arbitrary label, so only leakage gives high accuracy.
    generator = np.random.default_rng(0)
    tones = [np.sin(2 * np.pi * hz * np.arange(20_000) / 4000) for hz in 64 * 1.14 ** np.arange(16)]
    signals = [tone + generator.normal(0, 0.1, len(tone)) for tone in tones]
    groups = {"a": signals[::2], "b": signals[1::2]}
    study = study_textures(groups, 4000)
    assert study.accuracy < 0.7
    assert study.compute_confusion_matrix().sum(axis=1).tolist() == [8, 8]
    assert set(study.classifier.predict(groups["a"], 4000)["predicted"]) == {"a"}


def test_copies_share_fold_in_any_format_gain_rate_or_trim(tmp_path):
    for index in range(8):
        signal = np.random.default_rng(index).normal(0, 0.1, 8000)
        directory = tmp_path / "ab"[index % 2] / str(index)
        write_audio(directory / "a.wav", signal, 8000)
        write_audio(directory / "b.flac", signal[1001:] / 3, 8000)
        write_audio(directory / "c.mp3", resample_poly(signal, 2, 1), 16_000)
    study = study_textures(tmp_path)
    takes = study.predictions.groupby(lambda row: Path(study.predictions["recording"][row]).parent)
    assert takes["fold"].nunique().tolist() == [1] * 8 and study.copy_count == 16
    low, high = study.accuracy_interval
    assert low < 0.5 < high and "not clearly above chance" in format_accuracy(study)


def test_takes_with_common_hum_and_onset_are_not_copies():
    common = np.sin(np.arange(4000) / 9) + 5 * (np.arange(4000) > 1000)
    takes = list(common + np.random.default_rng(0).normal(0, 0.01, (6, 4000)))
    assert study_textures({"a": takes[:3], "b": takes[3:]}, 4000).copy_count == 0


def test_interval_is_exact_binomial_and_imbalance_is_reported():
    groups = {
        texture: [simulate_whisker(texture, 1, seed=seed) for seed in range(count)]
        for texture, count in {"wool": 8, "wood": 2}.items()
    }
    study = study_textures(groups, 4000)
    assert study.accuracy_interval == pytest.approx(binomtest(10, 10).proportion_ci())
    assert "is 80.0%" in format_accuracy(study) and "chance is 50.0%" in format_accuracy(study)


def write_split(directory):
    for seed, split in enumerate(["train", "train", "Test"]):
        for texture in ("wool", "wood"):
            signal = simulate_whisker(texture, 1, seed=seed)
            write_audio(directory / split / texture / f"{seed}.wav", signal, 4000)


def test_test_directory_is_held_out_without_copies_of_training_files(tmp_path):
    write_split(tmp_path)
    shutil.copy(tmp_path / "train/wool/0.wav", tmp_path / "Test/wool")
    with pytest.warns(UserWarning, match="0.wav is a copy of the training recording"):
        study = study_textures(tmp_path)
    assert [Path(name).name for name in study.predictions["recording"]] == ["2.wav"] * 2
    assert study.classifier.textures_ == ["wood", "wool"] and study.accuracy == 1


def test_test_texture_without_training_recordings_is_refused(tmp_path):
    write_split(tmp_path)
    (tmp_path / "Test/wood").rename(tmp_path / "Test/oak")
    with pytest.raises(InputError, match="test recordings of oak, but no training"):
        study_textures(tmp_path)
