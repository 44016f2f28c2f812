"""A whisker sensor for agents: each whisk of a texture yields a cluster number."""

import functools
import itertools
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pyimos.core.arrays import Float32Array
from pyimos.core.errors import (
    InputError,
    PyimosError,
    format_value,
    make_unknown_name_error,
    validate_integer,
)
from pyimos.core.files import PathLike
from pyimos.core.numerics import make_numpy_generator
from pyimos.core.random_streams import choose_uniformly, make_random_stream
from pyimos.senses.rigs import Rig, open_rig
from pyimos.whisker.band_features import MIN_SEGMENT_SAMPLES
from pyimos.whisker.examples import ExampleSet, load_examples
from pyimos.whisker.recordings import (
    FULL_SIGNAL_OPTIONS,
    Recording,
    RecordingsByTexture,
    find_recording_files,
    wrap_samples,
)
from pyimos.whisker.simulator import add_noise_and_normalize, simulate_whisker
from pyimos.whisker.spectrogram import SAMPLE_RATE, WINDOW_SECONDS, resample_blocks
from pyimos.whisker.texture_classifier import TextureClassifier
from pyimos.whisker.whisk_clusters import WhiskClusters

SIMULATED_TEXTURES = ("sandpaper", "leather", "wool", "corduroy")
WHISK_SECONDS = 1
TRAINING_WHISK_COUNT = 240
MAX_CLUSTERS = 50


class _Whisk(NamedTuple):
    recording: Recording  # with all its channels and bandwidth
    signal: Float32Array  # mono at `SAMPLE_RATE`, with fresh noise, at a constant level


class WhiskerSensor:
    """Acquires whisk signals, and assigns each to a cluster, regardless of its level.

    With `recordings` and no `clusters`, this uses the labels: a whisk's cluster is the texture that
    a `TextureClassifier` predicts. That is fitted to half of the recordings, and the other half is
    replayed. Otherwise the clusters are fitted to unlabelled whisks.

    Parameters
    ----------
    recordings : str or Path, optional
        A directory with a subdirectory for each texture. A whisk is a random second of a
        recording. By default, whisks are simulated.
    rig : mapping, optional
        Options for `open_rig`, to record each whisk live. Requires `recordings`.
    clusters : int, optional
        The number of clusters to fit without labels, from 2 to 50. By default, there is one for
        each texture.
    shuffled : bool, default False
        Replace each requested texture by a random one of those requested so far. This control
        preserves the distribution of signals, but makes them uninformative.
    seed : int, default 0
        Seed for the signals and the shuffling.

    Attributes
    ----------
    signal, activity : ndarray
        The samples, and each neuron's mean absolute activity, of the latest whisk.
    """

    def __init__(
        self,
        *,
        recordings: PathLike | None = None,
        rig: Mapping[str, Any] | None = None,
        clusters: int | None = None,
        shuffled: bool = False,
        seed: int = 0,
    ) -> None:
        if not isinstance(shuffled, bool):
            raise InputError(f"shuffled must be true or false, not {format_value(shuffled)}.")
        if not isinstance(recordings, str | Path | None):
            raise InputError(f"recordings must be a directory, not {format_value(recordings)}.")
        if rig is not None and not isinstance(rig, Mapping):
            raise InputError(
                f'rig must be a mapping of options, such as {{"hz": 4}}, not {format_value(rig)}.'
            )
        if rig is not None and recordings is None:
            raise InputError("rig requires recordings made with that rig, to fit the clusters.")
        # A custom rig may present textures without the option wheel.
        if (
            shuffled
            and rig is not None
            and rig.get("kind", "whisker") == "whisker"
            and rig.get("wheel") is None
        ):
            raise InputError(
                "shuffled requires the rig option wheel, since a rig without one cannot present "
                "the shuffled texture. Set wheel, or omit rig to shuffle the recordings."
            )
        if clusters is not None:
            clusters = validate_integer("clusters", clusters, 2, MAX_CLUSTERS)
        self.recordings, self.rig_options, self.shuffled = recordings, rig, shuffled
        cache_key = None if recordings is None else _make_cache_key(recordings)
        self._source, self.clusters, self._classifier = _fit_sensor(
            cache_key, clusters, has_rig=rig is not None
        )
        self.textures = self._source.textures
        self._requested_textures: list[str] = []
        self._shuffle_stream = make_random_stream("shuffled whisks", seed)
        self._generator = make_numpy_generator("whisks", seed)
        self._exit_stack = ExitStack()
        self._rig: Rig | None = None
        self.signal = self.activity = np.empty(0, np.float32)

    def __len__(self) -> int:
        return len(self.textures if self._classifier else self.clusters.centroids)

    def whisk_texture(self, texture: str) -> int:
        """Acquire a new signal of `texture`, and return its 1-based cluster number."""
        if texture not in self.textures:
            raise make_unknown_name_error("texture", texture, self.textures)
        if self.shuffled:
            self._requested_textures.append(texture)
            texture = choose_uniformly(self._shuffle_stream, self._requested_textures)
        if rig := self.connect_rig():
            recording, self.signal = self._record_whisk(rig, texture)
        else:
            recording, self.signal = self._source.sample_whisk(texture, self._generator)
        self.activity = self.clusters.compute_mean_activity(self.signal)
        if self._classifier is None:
            return self.clusters.assign_cluster(self.activity)
        # A silent excerpt has no texture, so its outcome is random.
        blocks = recording.iterate_channel_blocks()
        predicted, _ = next(self._classifier.stream(blocks, recording.rate), (None, 0))
        if predicted is None:
            return int(self._generator.integers(len(self))) + 1
        return self.textures.index(predicted) + 1

    def connect_rig(self) -> Rig | None:
        """Return the rig, if any. It is opened on first use, since access is exclusive."""
        if self._rig is None and self.rig_options is not None:
            self._rig = self._exit_stack.enter_context(open_rig(**self.rig_options))
        return self._rig

    def close(self) -> None:
        self._rig = None
        self._exit_stack.close()

    def _record_whisk(self, rig: Rig, texture: str) -> _Whisk:
        rig.present(self.textures.index(texture), len(self.textures))
        samples = np.concatenate(list(rig.listen(WHISK_SECONDS)))
        if not np.ptp(samples):
            raise PyimosError("The rig's microphone is silent. Check its connection and gain.")
        return _make_whisk(wrap_samples(samples[:, None], rig.rate, "The whisk"), self._generator)


class _SimulatedSource:
    textures: Sequence[str] = SIMULATED_TEXTURES

    def sample_whisk(self, texture: str, generator: np.random.Generator) -> _Whisk:
        signal = simulate_whisker(texture, WHISK_SECONDS, seed=int(generator.integers(2**63)))
        return _Whisk(wrap_samples(signal[:, None], SAMPLE_RATE, texture), signal)


class _RecordedSource:
    def __init__(self, groups: RecordingsByTexture) -> None:
        self._groups = groups
        self.textures: Sequence[str] = list(groups)

    def sample_whisk(self, texture: str, generator: np.random.Generator) -> _Whisk:
        group = self._groups[texture]
        recording: Recording = group[generator.integers(len(group))]
        seconds = max(WHISK_SECONDS, MIN_SEGMENT_SAMPLES / recording.rate)
        start = generator.uniform(0, max(0, recording.seconds - seconds))
        return _make_whisk(recording.slice_seconds(start, start + seconds), generator)


def _make_whisk(recording: Recording, generator: np.random.Generator) -> _Whisk:
    samples = recording.read_samples()
    signal = np.concatenate(list(resample_blocks([samples - samples.mean()], recording.rate)))
    # The code requires one window, which is longer than the shortest recording.
    signal = np.resize(signal, max(len(signal), round(WINDOW_SECONDS * SAMPLE_RATE)))
    return _Whisk(recording, add_noise_and_normalize(signal, generator))


def _halve_examples(groups: RecordingsByTexture) -> ExampleSet:
    """Hold out every second recording of each texture, or the second half of its only one."""
    examples = ExampleSet({}, {})
    for texture, group in groups.items():
        if len(group) == 1:
            middle = group[0].seconds / 2
            group = [group[0].slice_seconds(0, middle), group[0].slice_seconds(middle, 2 * middle)]
        examples.training[texture], examples.test[texture] = group[::2], group[1::2]
    return examples


class _RecordingsCacheKey(NamedTuple):
    directory: Path
    modification_times: tuple[tuple[Path, int], ...]  # a changed file invalidates the clusters


def _make_cache_key(directory: PathLike) -> _RecordingsCacheKey:
    times = tuple((path, path.stat().st_mtime_ns) for path in find_recording_files(directory))
    return _RecordingsCacheKey(Path(directory).expanduser().absolute(), times)


class _FittedSensor(NamedTuple):
    source: _SimulatedSource | _RecordedSource
    clusters: WhiskClusters
    classifier: TextureClassifier | None


@functools.lru_cache(maxsize=4)
def _fit_sensor(
    cache_key: _RecordingsCacheKey | None, cluster_count: int | None, *, has_rig: bool
) -> _FittedSensor:
    source: _SimulatedSource | _RecordedSource = _SimulatedSource()
    classifier = None
    if cache_key:
        training, test = load_examples(cache_key.directory, None, FULL_SIGNAL_OPTIONS)
        groups = {texture: group + test.get(texture, []) for texture, group in training.items()}
        if cluster_count is None:
            # Replayed whisks must be new to the classifier, as live ones are.
            training, groups = (groups, groups) if has_rig else _halve_examples(groups)
            classifier = TextureClassifier().fit(training)
        source = _RecordedSource(groups)
    generator = make_numpy_generator("fitting whisks", 0)
    whisk_count = max(TRAINING_WHISK_COUNT, 4 * len(source.textures))
    textures = itertools.islice(itertools.cycle(source.textures), whisk_count)
    signals = [source.sample_whisk(texture, generator).signal for texture in textures]
    clusters = WhiskClusters(signals, cluster_count or min(len(source.textures), MAX_CLUSTERS))
    return _FittedSensor(source, clusters, classifier)
