"""Decoding audio files with libsndfile or, where that fails, with FFmpeg."""

import os
import shutil
import subprocess
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from pyimos.core.arrays import Float32Array
from pyimos.core.errors import InputError, PyimosError
from pyimos.core.temporary_directory import get_shared_temporary_directory
from pyimos.whisker.audio_integrity import (
    find_stale_wav_size_offset,
    has_ffmpeg_skipped_audio,
    has_missing_mp3_frames,
    is_shorter_than_declared,
)
from pyimos.whisker.spectrogram import SAMPLE_RATE, resample_blocks

# The suffixes of formats that libsndfile lacks, with FFmpeg's name for the container.
FFMPEG_CONTAINERS = {
    **dict.fromkeys([".m4a", ".3gp", ".3ga"], "mov"),
    ".aac": "aac",
    ".amr": "amr",
    ".webm": "matroska",
    ".wma": "asf",
}
AUDIO_SUFFIXES = {
    *(".wav", ".wave", ".w64", ".rf64", ".flac", ".aif", ".aiff", ".aifc", ".au", ".caf"),
    *(".mp3", ".ogg", ".oga", ".opus", *FFMPEG_CONTAINERS),
}
MAX_DURATION_HOURS = 100
_PCM_BIT_DEPTHS = {"PCM_U8": 8, "PCM_S8": 8, "PCM_16": 16, "PCM_24": 24, "PCM_32": 32}
_BLOCK_FRAMES = 1 << 18
_UNKNOWN_FRAME_COUNT = 2**63 - 1
# The part of an MPEG file that may be left unread, to allow for trailing tags.
_MAX_UNREAD_FRACTION = 0.02
_MAX_UNREAD_BYTES = 4096


class _SequentialSoundFile(soundfile.SoundFile):  # type: ignore[misc]
    """A SoundFile that does not seek after each read.

    A seek discards the MP3 decoder's bit reservoir, which corrupts the samples that follow.
    """

    def seekable(self) -> bool:
        return False

    def has_random_access(self) -> bool:
        is_mpeg = self.subtype.startswith("MPEG")
        return bool(super().seekable() and not is_mpeg and self.frames != _UNKNOWN_FRAME_COUNT)


class AudioFile:
    """Random access to the samples of an audio file.

    A codec that cannot seek exactly, such as MP3 or GSM, and any file that libsndfile rejects, is
    first transcoded to a temporary file: mono at `SAMPLE_RATE`, unless `is_full_signal`. The
    suffix does not select the decoder, since it does not identify the codec: a WAV file may
    contain MP3.

    Attributes
    ----------
    sample_rate, frame_count, channel_count : int
        Of the signal that `iterate_blocks` yields.
    quantization_step : float
        The difference between adjacent sample values, or 0 unless the samples are integer PCM.
    """

    def __init__(self, path: Path, *, is_full_signal: bool) -> None:
        self._original_path, self._is_full_signal = path, is_full_signal
        self._data_path = path.absolute()
        if not path.stat().st_size:
            raise InputError(f"{path} is empty.")
        if size_offset := find_stale_wav_size_offset(path):
            self._data_path = self._copy_as_unclosed_wav(size_offset)
        try:
            with self._open_reader(_SequentialSoundFile) as reader:
                is_complete = self._is_complete(reader)
                if is_complete and not reader.has_random_access():
                    self._data_path = self._transcode_with_libsndfile(reader)
        except InputError as libsndfile_error:
            self._data_path, is_complete = self._transcode_with_ffmpeg(libsndfile_error)
        if not is_complete:
            raise InputError(
                f"{path} is truncated or corrupt: part of its audio is missing. Copy it again "
                "from its source, or export what remains as WAV from an audio editor."
            )
        with self._open_reader() as reader:
            self.sample_rate: int = reader.samplerate
            self.frame_count: int = reader.frames
            self.channel_count: int = reader.channels
            bit_depth = _PCM_BIT_DEPTHS.get(reader.subtype)
            self.quantization_step = 2.0 ** (1 - bit_depth) if bit_depth else 0.0

    def iterate_blocks(self, start: int, stop: int, block_size: int) -> Iterator[Float32Array]:
        """Yield frames `start` to `stop`, in blocks of shape (frames, channels)."""
        with self._open_reader() as reader:
            reader.seek(start)
            yield from _read_blocks(reader, stop - start, block_size)

    @contextmanager
    def _open_reader(self, reader_class: Any = soundfile.SoundFile) -> Iterator[Any]:
        diagnosis = "is not audio, or is corrupt"
        try:
            # With a descriptor, any file name works, and libsndfile ignores the suffix.
            with (
                self._data_path.open("rb") as file,
                reader_class(file.fileno(), closefd=False) as reader,
            ):
                diagnosis = "is truncated or corrupt"
                yield reader
        except soundfile.LibsndfileError as error:
            raise InputError(f"{self._original_path} {diagnosis}. {error.error_string}") from error

    def _is_complete(self, reader: Any) -> bool:
        if is_shorter_than_declared(self._data_path, reader.extra_info):
            return False
        if reader.subtype == "MPEG_LAYER_III":
            return not has_missing_mp3_frames(self._data_path)
        if reader.format not in ("FLAC", "OGG") or reader.frames == _UNKNOWN_FRAME_COUNT:
            return True
        # These have checksums, which only decoding verifies.
        blocks = _read_blocks(reader, reader.frames, _BLOCK_FRAMES)
        return sum(map(len, blocks)) == reader.frames and "reports a hole" not in reader.extra_info

    def _create_temporary_path(self) -> Path:
        directory = tempfile.mkdtemp(dir=get_shared_temporary_directory())
        weakref.finalize(self, shutil.rmtree, directory, ignore_errors=True)
        return Path(directory, "sound.caf")

    def _copy_as_unclosed_wav(self, size_offset: int) -> Path:
        output_path = Path(shutil.copyfile(self._data_path, self._create_temporary_path()))
        with output_path.open("r+b") as file:
            # With a RIFF size of 8 and a data size of 0, libsndfile reads to the end of the file.
            for offset, size in ((4, 8), (size_offset, 0)):
                file.seek(offset)
                file.write(size.to_bytes(4, "little"))
        return output_path

    def _transcode_with_libsndfile(self, reader: Any) -> Path:
        output_path = self._create_temporary_path()
        blocks = _read_blocks(reader, reader.frames, _BLOCK_FRAMES)
        rate, channel_count = reader.samplerate, reader.channels
        if not self._is_full_signal:
            blocks = resample_blocks(map(average_channels, blocks), rate)
            rate, channel_count = SAMPLE_RATE, 1
        with soundfile.SoundFile(output_path, "w", rate, channel_count, "FLOAT") as writer:
            for block in blocks:
                writer.write(block)
        # libsndfile stops at `reader.frames` without an error. That is an estimate if there is no
        # Xing header, and covers only the first of several concatenated streams. The only sign
        # of the loss is unread input. `reader.name` is the file descriptor.
        file_size = self._data_path.stat().st_size
        unread_bytes = file_size - os.lseek(reader.name, 0, os.SEEK_CUR)
        max_unread_bytes = _MAX_UNREAD_FRACTION * file_size + _MAX_UNREAD_BYTES
        if reader.subtype.startswith("MPEG") and unread_bytes > max_unread_bytes:
            raise InputError(
                f"{self._original_path} cannot be decoded to its end without FFmpeg. "
                "Install FFmpeg, or save the recording as WAV."
            )
        return output_path

    def _transcode_with_ffmpeg(self, libsndfile_error: InputError) -> tuple[Path, bool]:
        """Return the path of the output, and whether it has all of the input's audio."""
        executable = shutil.which("ffmpeg")
        if executable is None:
            if self._original_path.suffix.lower() not in FFMPEG_CONTAINERS:
                raise libsndfile_error
            # An InputError would only skip this format's files in a directory.
            raise PyimosError(
                f"Reading {self._original_path} requires FFmpeg. Install it (apt install ffmpeg, "
                "brew install ffmpeg or winget install ffmpeg), or save the recording as WAV."
            ) from None
        output_path = self._create_temporary_path()
        # Any other format could be a playlist, whose entries FFmpeg would open.
        containers = ",".join({*FFMPEG_CONTAINERS.values(), "caf", "mp3", "ogg", "wav"})
        command = [
            *(executable, "-nostdin", "-format_whitelist", containers),
            *("-i", f"file:{self._data_path}"),
            *(() if self._is_full_signal else ("-ac", "1", "-ar", str(SAMPLE_RATE))),
            *("-vn", "-c:a", "pcm_f32le"),
            *("-t", str(MAX_DURATION_HOURS * 3600 + 1), "-v", "level+info", "-nostats"),
            f"file:{output_path}",
        ]
        result = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if result.returncode:
            raise libsndfile_error
        decoded_seconds = soundfile.info(output_path).duration
        return output_path, not has_ffmpeg_skipped_audio(result.stderr, decoded_seconds)


def average_channels(block: Float32Array) -> Float32Array:
    """Convert a `block` of shape (samples, channels) to one of shape (samples,)."""
    channel_count = block.shape[1]
    if channel_count == 1:
        return block[:, 0]
    return block @ np.full(channel_count, 1 / channel_count, np.float32)


def _read_blocks(reader: Any, frame_count: int, block_size: int) -> Iterator[Float32Array]:
    for offset in range(0, frame_count, block_size):
        block = reader.read(min(block_size, frame_count - offset), "float32", always_2d=True)
        if not len(block):
            return
        yield block
