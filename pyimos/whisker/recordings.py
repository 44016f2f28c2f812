"""Loading and validating recordings from files or arrays. Samples are read in blocks."""

import dataclasses
import functools
import os
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from pyimos.core.arrays import Float32Array
from pyimos.core.errors import InputError, format_value, validate_number
from pyimos.core.files import PathLike
from pyimos.core.input_directory import escape_surrogates, find_files, warn_skipped_file
from pyimos.whisker.audio_files import (
    AUDIO_SUFFIXES,
    MAX_DURATION_HOURS,
    AudioFile,
    average_channels,
)
from pyimos.whisker.spectrogram import WINDOW_SECONDS
from pyimos.whisker.table_files import TABLE_SUFFIXES, Columns, orient_samples, read_columns
from pyimos.whisker.table_signals import extract_signal

RECORDING_SUFFIXES = AUDIO_SUFFIXES | TABLE_SUFFIXES
MAX_RATE_HZ = 1_000_000
MAX_CHANNELS = 128
MIN_SAMPLES = 32
_BLOCK_SECONDS = 10
_MAX_BLOCK_VALUES = 1 << 21
_MAX_AMPLITUDE = 1e12


class ReadOptions(NamedTuple):
    """What a consumer of recordings requires. The defaults suit the paper's spectrogram."""

    is_full_signal: bool = False  # whether compressed audio keeps its rate and its channels
    is_for_spectrogram: bool = True  # which averages the channels, and has a minimum duration
    columns: tuple[str, ...] = ()  # of a table; by default, all that hold samples

    @property
    def min_rate(self) -> int:
        return 100 if self.is_for_spectrogram else 10


SPECTROGRAM_OPTIONS = ReadOptions()
FULL_SIGNAL_OPTIONS = ReadOptions(is_full_signal=True, is_for_spectrogram=False)


@dataclasses.dataclass(frozen=True)
class Recording:
    """Samples `start` to `stop` of one signal."""

    name: str
    source_id: Hashable  # equal for all slices of one file or array
    rate: float
    start: int
    stop: int
    channel_count: int
    # Takes the start, the stop and the block size, and yields (samples, channels).
    _read_blocks: Callable[[int, int, int], Iterator[Float32Array]] = dataclasses.field(repr=False)
    is_audio: bool = False  # from an audio file, whose channels may be averaged
    column_names: tuple[str, ...] = ()

    @property
    def seconds(self) -> float:
        return (self.stop - self.start) / self.rate

    def slice_seconds(self, begin: float, end: float) -> Self:
        """Return the slice from `begin` to `end`, in seconds from the start of this recording."""
        start, stop = (
            min(self.start + round(time * self.rate), self.stop) for time in (begin, end)
        )
        return dataclasses.replace(self, start=start, stop=stop)

    def iterate_blocks(self) -> Iterator[Float32Array]:
        """Yield 1-D blocks of the mean of the channels."""
        return map(average_channels, self.iterate_channel_blocks())

    def iterate_channel_blocks(self) -> Iterator[Float32Array]:
        """Yield blocks of shape (samples, channels)."""
        block_size = min(round(_BLOCK_SECONDS * self.rate), _MAX_BLOCK_VALUES // self.channel_count)
        for block in self._read_blocks(self.start, self.stop, block_size):
            if not np.abs(block).max() < _MAX_AMPLITUDE:
                raise InputError(
                    f"{self.name} has samples that are NaN, infinite or at least "
                    f"{_MAX_AMPLITUDE:g} in magnitude."
                )
            yield block

    def read_samples(self) -> Float32Array:
        return np.concatenate(list(self.iterate_blocks()))


# A file, a directory, an array, a DataFrame or a Recording, or a list of these.
Signals = Any
RecordingsByTexture = dict[str, list[Recording]]


def load_recordings(
    signals: Signals, rate: float | None = None, options: ReadOptions = SPECTROGRAM_OPTIONS
) -> list[Recording]:
    """Open and validate all `signals`. `rate` is the sample rate of any that state none.

    An invalid file in a directory is skipped with a warning.
    """
    recordings = []
    visited_paths: set[Path] = set()
    for number, signal in enumerate(_list_signals(signals), 1):
        if isinstance(signal, Recording):
            recordings.append(signal)
        elif isinstance(signal, str | os.PathLike):
            recordings += load_files(
                Path(signal).expanduser(), visited_paths, rate, options
            ).values()
        else:
            recordings.append(make_recording(signal, rate, f"Signal {number}", options))
    if not recordings:
        raise InputError("There are no recordings: the list of signals is empty.")
    return recordings


def load_single_recording(signal: Signals, rate: float | None, options: ReadOptions) -> Recording:
    recordings = load_recordings(signal, rate, options)
    if len(recordings) > 1:
        raise InputError(f"signal must be a single recording, not {len(recordings)}.")
    return recordings[0]


def find_recording_files(path: PathLike) -> list[Path]:
    """Return `[path]` for a file, or the visible audio files and tables under a directory."""
    path = Path(path).expanduser()
    if not path.exists():
        raise InputError(f"There is no file or directory {path}.")
    if not path.is_dir():
        return [path]
    if files := find_files(path, RECORDING_SUFFIXES):
        return files
    raise InputError(
        f"{path} contains no audio files or tables, such as WAV, FLAC, MP3, M4A, CSV, NPY or MAT."
    )


def make_recording(
    signal: Any, rate: float | None, name: str, options: ReadOptions = SPECTROGRAM_OPTIONS
) -> Recording:
    """Validate a DataFrame, or an array whose longer axis is time, which is not copied."""
    if isinstance(signal, pd.DataFrame):
        columns: Columns = {str(key): values.to_numpy() for key, values in signal.items()}
        return _load_table(columns, name, id(signal), rate, options)
    try:
        samples = np.asarray(signal)
    except ValueError:  # rows of unequal length
        samples = np.empty(())
    if samples.ndim not in (1, 2) or samples.dtype.kind not in "iuf":
        raise InputError(
            f"{name} must be a file, a 1-D array of numbers or an array of (samples, channels), "
            f"not {format_value(signal)}."
        )
    recording = wrap_samples(orient_samples(samples), validate_rate(rate, options), name)
    _validate_recording(recording, options)
    return dataclasses.replace(recording, source_id=id(samples))


def wrap_samples(samples: Any, rate: float, name: str) -> Recording:
    """Wrap an array of shape (samples, channels), without validation."""
    read_blocks = functools.partial(_iterate_array_blocks, samples)
    return Recording(name, id(samples), rate, 0, len(samples), samples.shape[1], read_blocks)


def find_overlapping(
    recordings: Iterable[Recording], references: Iterable[Recording]
) -> list[Recording]:
    """Return the `recordings` that have samples in common with any of `references`."""
    references_by_source = defaultdict(list)
    for reference in references:
        references_by_source[reference.source_id].append(reference)
    return [
        recording
        for recording in recordings
        if any(
            recording.start < reference.stop and reference.start < recording.stop
            for reference in references_by_source[recording.source_id]
        )
    ]


def sum_seconds(recordings: Iterable[Recording]) -> float:
    return sum(recording.seconds for recording in recordings)


def validate_rate(rate: float | None, options: ReadOptions = SPECTROGRAM_OPTIONS) -> float:
    if rate is None:
        raise InputError("rate is required for an array. Pass its sample rate, such as rate=44100.")
    return validate_number("rate", rate, options.min_rate, MAX_RATE_HZ)


def format_recording_names(recordings: Sequence[Recording]) -> str:
    """Join the first three distinct names, for an error message."""
    names = list(dict.fromkeys(recording.name for recording in recordings))
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def load_files(
    input_path: Path, visited_paths: set[Path], rate: float | None, options: ReadOptions
) -> dict[Path, Recording]:
    """Load the files at `input_path` that are not in `visited_paths`, and add them to that set."""
    recordings, errors = {}, []
    rate = None if rate is None else validate_rate(rate, options)
    for path in find_recording_files(input_path):
        # A duplicate could end up in both the training set and the test set.
        if path.resolve() not in visited_paths:
            visited_paths.add(path.resolve())
            try:
                recordings[path] = _load_file(path, rate, options)
            except InputError as error:
                errors.append(error)
    if errors and not recordings:
        raise errors[0]
    for reason in errors:
        warn_skipped_file(escape_surrogates(reason))
    return recordings


def _load_file(path: Path, rate: float | None, options: ReadOptions) -> Recording:
    name = escape_surrogates(path)
    if path.suffix.lower() in TABLE_SUFFIXES:
        return _load_table(read_columns(path), name, path.resolve(), rate, options)
    audio = AudioFile(path, is_full_signal=options.is_full_signal)
    recording = Recording(
        name,
        path.resolve(),
        audio.sample_rate,
        0,
        audio.frame_count,
        audio.channel_count,
        audio.iterate_blocks,
        is_audio=True,
    )
    _validate_recording(recording, options, audio.quantization_step)
    return recording


def _load_table(
    columns: Columns, name: str, source_id: Hashable, rate: float | None, options: ReadOptions
) -> Recording:
    signal = extract_signal(columns, name, rate, options.columns)
    recording = dataclasses.replace(
        wrap_samples(signal.samples, signal.rate, name),
        source_id=source_id,
        column_names=signal.column_names,
    )
    _validate_recording(recording, options)
    return recording


def _list_signals(signals: Signals) -> list[Any]:
    if isinstance(signals, str | os.PathLike | Recording) or not isinstance(signals, Iterable):
        return [signals]
    if hasattr(signals, "shape"):
        # Audio libraries return (samples, channels), which is one signal and not many short ones.
        shape = signals.shape
        is_single_signal = len(shape) < 2 or (len(shape) == 2 and shape[0] > shape[1])
        is_single_signal = is_single_signal or isinstance(signals, pd.DataFrame)
        return [signals] if is_single_signal else list(signals)
    items = list(signals)
    return [items] if items and isinstance(items[0], int | float | np.number) else items


def _validate_recording(
    recording: Recording, options: ReadOptions, quantization_step: float = 0
) -> None:
    name = recording.name
    validate_number(f"The sample rate of {name}", recording.rate, options.min_rate, MAX_RATE_HZ)
    min_seconds = WINDOW_SECONDS if options.is_for_spectrogram else MIN_SAMPLES / recording.rate
    if recording.seconds < min_seconds:
        raise InputError(
            f"{name} is too short: its duration is {recording.seconds:.3g} s, "
            f"and one window requires {min_seconds:.3g} s."
        )
    if recording.seconds > MAX_DURATION_HOURS * 3600:
        raise InputError(f"{name} reports a duration over {MAX_DURATION_HOURS} hours, the limit.")
    if not 1 <= recording.channel_count <= MAX_CHANNELS:
        raise InputError(
            f"{name} has {recording.channel_count:,} channels, and the limit is {MAX_CHANNELS}. "
            "Save one recording per file, with a column for each channel."
        )
    if _is_silent(recording.iterate_channel_blocks(), quantization_step):
        raise InputError(f"{name} is silent. Check the sensor and its gain.")
    if options.is_for_spectrogram and _is_silent(recording.iterate_blocks(), quantization_step):
        raise InputError(f"The channels of {name} cancel out. Save a single channel.")


def _is_silent(blocks: Iterable[Float32Array], quantization_step: float) -> bool:
    """Return whether every channel is constant, apart from dither of ±`quantization_step`."""
    minimum, maximum = np.float32(np.inf), np.float32(-np.inf)
    for block in blocks:
        minimum = np.minimum(minimum, block.min(axis=0))
        maximum = np.maximum(maximum, block.max(axis=0))
        if np.any(maximum - minimum > 2 * quantization_step):
            return False
    return True


def _iterate_array_blocks(
    samples: Any, start: int, stop: int, block_size: int
) -> Iterator[Float32Array]:
    for offset in range(start, stop, block_size):
        yield samples[offset : min(offset + block_size, stop)].astype(np.float32, copy=False)
