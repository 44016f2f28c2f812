import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import resample_poly

from pyimos import InputError, TextureClassifier, simulate_whisker
from pyimos.whisker import kernel_ridge
from tests.support.whisker import (
    SPLIT_FRACTIONS,
    TEXTURE_LABELS,
    make_band_noise,
    make_noise,
    split_signal,
    write_audio,
    write_texture_examples,
)


def test_classifier_with_code_features_round_trips(tmp_path):
    classifier = TextureClassifier("code").fit(write_texture_examples(tmp_path))
    classifier.save(tmp_path / "classifier.json")
    signals = [simulate_whisker(texture, 3, seed=9) for texture in TEXTURE_LABELS]
    predictions = TextureClassifier.load(tmp_path / "classifier.json").predict(signals, 4000)
    assert predictions.equals(classifier.predict(signals, 4000))
    assert list(predictions["predicted"]) == list(TEXTURE_LABELS.values())
    assert list(classifier.stream([np.zeros(5000)], 4000)) == [(None, 0)]


def test_predict_requires_fit():
    with pytest.raises(InputError, match="Call fit first"):
        TextureClassifier().predict(simulate_whisker("wool", 1), 4000)


def make_high_frequency_signal(label, seed, rate=22_050, seconds=1):
    return make_band_noise([(3000, 4000), (7000, 8000)][label], rate, seconds, 2 * seed + label)


def make_three_axis_signal(label, seed):
    signal = np.random.default_rng([seed, label]).normal(0, 0.01, (2000, 3))
    signal[:, label] = make_band_noise((100, 200), 2000, 1, 2 * seed + label)
    return signal


def make_force_signal(label, seed):
    """Return noise on offsets that differ only in the ratio of tangential to normal force."""
    generator = np.random.default_rng([seed, label])
    offsets = generator.uniform(1, 2) * np.array([0.3 + 0.3 * label, 0, 1])
    return offsets + generator.normal(0, 0.02, (generator.integers(60, 400), 3))


def make_opposite_channels(label, seed):
    return np.outer(make_high_frequency_signal(label, seed), [1, -1])


def make_short_signal(label, seed):
    return make_high_frequency_signal(label, seed, seconds=0.02 * (1 + seed % 3))


def fit_two_classes(make_signal, rate, counts=(2, 2)):
    examples = {
        label: [make_signal(label, seed) for seed in range(count)]
        for label, count in enumerate(counts)
    }
    return TextureClassifier().fit(examples, rate)


@pytest.mark.parametrize("counts", [(2, 2), (20, 2)])
@pytest.mark.parametrize(
    ("make_signal", "rate"),
    [
        (make_high_frequency_signal, 22_050),
        (make_three_axis_signal, 2000),
        (make_force_signal, 50),
        (make_opposite_channels, 22_050),
        (make_short_signal, 22_050),
    ],
)
def test_bands_separate_classes_after_round_trip(make_signal, rate, counts, tmp_path):
    classifier = fit_two_classes(make_signal, rate, counts)
    classifier.save(tmp_path / "classifier.json")
    signals = [make_signal(label, seed) for label in (0, 1) for seed in range(50, 55)]
    predictions = TextureClassifier.load(tmp_path / "classifier.json").predict(signals, rate)
    assert predictions.equals(classifier.predict(signals, rate))
    assert "".join(predictions["predicted"]) == "0000011111"


@settings(max_examples=10)
@given(exponent=st.integers(-9, 9))
def test_votes_ignore_gain(exponent):
    classifier, signal = fit_two_classes(make_force_signal, 50), make_force_signal(1, 9)
    votes = classifier.predict([signal, signal * 10.0**exponent], 50)["vote"]
    assert votes[1] == pytest.approx(votes[0], abs=1e-3)


def test_new_offset_and_higher_rate_do_not_change_prediction():
    classifier = fit_two_classes(make_high_frequency_signal, 22_050)
    signals = [make_high_frequency_signal(label, 9, 48_000) + 5 for label in (0, 1)]
    assert classifier.predict(signals, 48_000)["predicted"].tolist() == ["0", "1"]


@settings(max_examples=10)
@given(fractions=SPLIT_FRACTIONS)
def test_stream_labels_each_second_for_any_block_sizes(fractions):
    classifier = fit_two_classes(make_three_axis_signal, 2000)
    seconds = [make_three_axis_signal(1, 8), np.ones((2000, 3)), make_three_axis_signal(0, 9)]
    results = classifier.stream(split_signal(np.concatenate(seconds), fractions), 2000)
    assert [texture for texture, _ in results] == ["1", None, "0"]


def test_columns_are_matched_by_name():
    def make_table(label, seed):
        return pd.DataFrame(make_three_axis_signal(label, seed), columns=["x", "y", "z"])

    classifier = fit_two_classes(make_table, 2000)
    assert classifier.predict(make_table(0, 9)[["y", "x", "z"]], 2000)["predicted"][0] == "0"
    with pytest.raises(InputError, match="has the columns x, y, z, but Signal 1 has y, x, z"):
        classifier.fit({"a": make_table(0, 1), "b": make_table(1, 1)[["y", "x", "z"]]}, 2000)


def test_missing_channels_or_bandwidth_are_refused():
    classifier, signal = fit_two_classes(make_three_axis_signal, 2000), make_three_axis_signal(0, 9)
    with pytest.raises(InputError, match=r"has 1 channel at 2,000 Hz, but .* 3 channels"):
        classifier.predict(signal[:, 0], 2000)
    with pytest.raises(InputError, match="has 3 channels at 500 Hz"):
        classifier.predict(signal, 500)
    with pytest.raises(InputError, match="has 3 channels, but Signal 1 has 2"):
        classifier.fit({"a": signal, "b": signal[:, :2]}, 2000)


def test_stereo_classifier_falls_back_for_low_rate_mono(tmp_path):
    for texture in ("wool", "wood"):
        channels = [resample_poly(simulate_whisker(texture, 3, seed=seed), 4, 1) for seed in (0, 1)]
        write_audio(tmp_path / texture / "a.mp3", np.column_stack(channels), 16_000)
    classifier = TextureClassifier().fit(tmp_path)
    assert classifier.describe_input() == "2 channels at 16,000 Hz"
    with pytest.warns(UserWarning, match="from 1 channel at 4,000 Hz"):
        predictions = classifier.predict(simulate_whisker("wool", 2, seed=9), 4000)
    assert predictions["predicted"][0] == "wool"


def test_centers_are_limited_without_losing_small_class(monkeypatch):
    monkeypatch.setattr(kernel_ridge, "MAX_CENTERS", 20)
    labels = np.repeat([0, 1, 2], [2500, 4, 100])
    rows = (np.eye(3)[labels] + make_noise(3 * len(labels)).reshape(-1, 3)).astype(np.float32)
    model = kernel_ridge.KernelRidge.fit(rows, labels, 3)
    assert len(model.centers) == 20
    assert (model.predict_probabilities(rows).argmax(axis=1) == labels).all()
