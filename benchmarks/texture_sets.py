"""Public sets of real recordings, read from clones of their repositories, and the baseline."""

import itertools
from typing import NamedTuple

import numpy as np
import pandas as pd
import soundfile
from scipy.signal import welch
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

CLIP_SECONDS = 3


class Clip(NamedTuple):
    samples: np.ndarray  # (samples, channels)
    texture: str
    group: str  # clips of one group are never split between training and test


def read_stane(directory):
    """Five printed surfaces, each one recording. A group is 12 consecutive seconds."""
    clips = []
    for path in sorted(directory.glob("summerschool2015/datasets/stane/*.wav")):
        samples, _ = soundfile.read(path, always_2d=True)
        for index, clip in enumerate(np.array_split(samples, 60 // CLIP_SECONDS)):
            clips.append(Clip(clip, path.stem, f"{path.stem} {index // 4}"))
    return clips, 4096


def read_boreal(directory):
    """Five terrains under a robot's six-axis IMU: up to six clips from each run, its group."""
    clips, length = [], CLIP_SECONDS * 100
    for path in sorted(directory.glob("BorealTC/data/borealtc/*/imu_*.csv")):
        if path.parent.name == "MIXED":
            continue
        samples = pd.read_csv(path)[["wx", "wy", "wz", "ax", "ay", "az"]].to_numpy()
        clip_count = min(6, len(samples) // length - 2)
        for start in np.linspace(length, len(samples) - 2 * length, clip_count).astype(int):
            clips.append(Clip(samples[start : start + length], path.parent.name, str(path)))
    return clips, 100


def read_knocks(directory):
    """Knocks on three materials, a second each."""
    paths = directory.glob("2025-Spring-NYCU-AI-Capstone-Project-1/Data/processed/*/*/*.wav")
    return [
        Clip(soundfile.read(path, always_2d=True)[0], path.parent.name, str(path))
        for path in sorted(paths)
    ], 44100


def read_biotac(directory):
    """The first 15 slides of a fingertip over each of 20 materials, with all 44 columns."""
    clips = []
    for path in sorted(directory.glob("BioTac_slide_20_50/raw_data/*/*_bio.csv")):
        if int(path.stem.split("_")[1]) <= 15:
            samples = pd.read_csv(path, index_col=False).drop(columns="timestamp").to_numpy(float)
            clips.append(Clip(samples, path.parent.name, str(path)))
    return clips, 100


def read_fabrics(directory):
    """The first slide of 16 taxels over seven fabrics at each force and velocity."""
    return [
        Clip(pd.read_csv(path).iloc[:, 3:].to_numpy(float), path.stem.split("_")[0], str(path))
        for path in sorted(directory.glob("FabricSlide/data/fabric/*_0.csv"))
    ], 32


READERS = {
    "stane": read_stane,
    "boreal": read_boreal,
    "knocks": read_knocks,
    "biotac": read_biotac,
    "fabrics": read_fabrics,
}


def make_folds(clips):
    """Return (training indices, test indices) for five folds."""
    _, textures, groups = zip(*clips, strict=True)
    return list(
        StratifiedGroupKFold(5, shuffle=True, random_state=0).split(clips, textures, groups)
    )


def draw_two_examples(clips, draw_count):
    """Return splits that train on two random clips of each texture from a fold's training set."""
    generator, folds = np.random.default_rng(0), make_folds(clips)
    textures = np.array([clip.texture for clip in clips])
    splits = []
    for draw in range(draw_count):
        training, test = folds[draw % len(folds)]
        pairs = [
            generator.choice(training[textures[training] == texture], 2, replace=False)
            for texture in np.unique(textures)
        ]
        splits.append((np.concatenate(pairs), test))
    return splits


def list_baseline_settings(rate):
    """Return (Welch frame length, band count) pairs, of which the best is reported."""
    frame_lengths = (256, 1024) if rate > 1000 else (32, 128)
    return list(itertools.product(frame_lengths, (16, 48)))


def compute_baseline_features(clips, frame_length, band_count):
    """Return each channel's log Welch spectrum in logarithmic bands."""
    frame_length = min(frame_length, *(len(clip.samples) for clip in clips))
    edges = np.unique(np.geomspace(1, frame_length // 2 + 1, band_count + 1).round())
    rows = []
    for clip in clips:
        _, power = welch(clip.samples, nperseg=frame_length, axis=0)
        rows.append(np.log(np.add.reduceat(power, edges[:-1].astype(int)) + 1e-20).ravel())
    return np.array(rows)


def make_baseline():
    return make_pipeline(StandardScaler(), LogisticRegression(max_iter=2000))
