"""Detecting missing audio, which decoders skip without an error.

A stream that declares no length can end anywhere, so it never counts as truncated.
"""

import mmap
import re
from collections.abc import Iterator
from pathlib import Path

# The container's size and then the samples' size, in libsndfile's log of a header.
_DECLARED_SIZE = re.compile(r"^ *(?:RIF[FX]|FORM|data|SSND|Data [Ss]ize) *: (\d+)\b", re.MULTILINE)
# What SoX, arecord, GStreamer and FFmpeg declare when they cannot seek back to the header.
_PLACEHOLDER_SIZES = (range(0x7EFF_0000, 0x8001_0000), range(0xFFFF_0000, 1 << 32))
_MIN_64_BIT_PLACEHOLDER_SIZE = 1 << 62
_MAX_WAV_HEADER_BYTES = 1 << 16
_FFMPEG_DURATION = re.compile(r"Duration: (\d+):(\d+):([\d.]+)")
_MAX_CODEC_DELAY_SECONDS = 0.1

# The sync word, Layer III, and a valid version, bit rate and sample rate.
_MP3_HEADER = re.compile(
    rb"\xff[\xe2\xe3\xf2\xf3\xfa\xfb][%s]"
    % re.escape(bytes(byte for byte in range(0x10, 0xF0) if byte & 0x0C != 0x0C))
)
_MPEG1_KILOBIT_RATES = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)
_MPEG2_KILOBIT_RATES = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)
_MPEG1_SAMPLE_RATES = (44_100, 48_000, 32_000)
_MIN_RUN_FRAME_COUNT = 4  # fewer occur by chance in cover art
_XING_FRAME_COUNT = re.compile(rb"\0(?:Xing|Info)\0\0\0[\1\3\5\7\x09\x0b\x0d\x0f](.{4})", re.DOTALL)
_MAX_XING_END_OFFSET = 50
_TAG_SIGNATURES = (b"ID3", b"TAG", b"APETAGEX", b"LYRICSBEGIN")


def is_shorter_than_declared(path: Path, libsndfile_log: str) -> bool:
    """Return whether the header of a WAV, AIFF or similar file declares more than it has."""
    size = int([0, *_DECLARED_SIZE.findall(libsndfile_log)][-1])
    if any(size in placeholders for placeholders in _PLACEHOLDER_SIZES):
        return False
    return path.stat().st_size < size < _MIN_64_BIT_PLACEHOLDER_SIZE


def find_stale_wav_size_offset(path: Path) -> int | None:
    """Return the offset of the data size in a WAV header that omits most of the samples.

    Such a header was written before the samples, by a recorder that never closed the file.
    """
    with path.open("rb") as file:
        header = file.read(_MAX_WAV_HEADER_BYTES)
        if not header.startswith(b"RIFF") or b"data" not in header:
            return None
        offset = header.index(b"data") + 4
        data_size = int.from_bytes(header[offset : offset + 4], "little")
        data_stop = file.seek(offset + 4 + data_size)
        declares_later_chunks = int.from_bytes(header[4:8], "little") > data_stop
        if declares_later_chunks or file.read(16).startswith((*_TAG_SIGNATURES, b"id3 ", b"LIST")):
            return None
    return offset if path.stat().st_size - data_stop > data_size else None


def has_ffmpeg_skipped_audio(ffmpeg_log: str, decoded_seconds: float) -> bool:
    """Return whether FFmpeg both logged an error and decoded less than the file's duration.

    Either alone occurs in valid files: a tag can cause an error, and a video outlast its audio.
    """
    duration = _FFMPEG_DURATION.search(ffmpeg_log)
    if duration is None or "[error]" not in ffmpeg_log:
        return False
    hours, minutes, seconds = map(float, duration.groups())
    return decoded_seconds < 3600 * hours + 60 * minutes + seconds - _MAX_CODEC_DELAY_SECONDS


def has_missing_mp3_frames(path: Path) -> bool:
    """Return whether an MP3 has a gap between frames, or fewer than its Xing header declares."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        previous_stop = None
        for start, stop, frame_count in _iterate_mp3_runs(data):
            # Tags separate concatenated files.
            if previous_stop and not data[previous_stop:start].startswith(_TAG_SIGNATURES):
                return True
            xing = _XING_FRAME_COUNT.search(data[start : start + _MAX_XING_END_OFFSET])
            if xing and frame_count < int.from_bytes(xing[1]):
                return True
            previous_stop = stop
    return False


def _iterate_mp3_runs(data: mmap.mmap) -> Iterator[tuple[int, int, int]]:
    """Yield the start offset, stop offset and frame count of each run of adjacent frames."""
    offset = 0
    while match := _MP3_HEADER.search(data, offset):
        start = stop = match.start()
        frame_count = 0
        while header := _MP3_HEADER.match(data, stop):
            stop += _compute_mp3_frame_size(header[0])
            frame_count += 1
        offset = start + 1
        if frame_count >= _MIN_RUN_FRAME_COUNT:
            yield start, stop, frame_count
            offset = stop


def _compute_mp3_frame_size(header: bytes) -> int:
    version = header[1] >> 3 & 3  # 3 is MPEG-1, 2 is MPEG-2 and 0 is MPEG-2.5
    sample_rate = _MPEG1_SAMPLE_RATES[header[2] >> 2 & 3] // {3: 1, 2: 2, 0: 4}[version]
    kilobit_rate = (_MPEG1_KILOBIT_RATES if version == 3 else _MPEG2_KILOBIT_RATES)[header[2] >> 4]
    sample_count = 1152 if version == 3 else 576
    padding = header[2] >> 1 & 1
    return sample_count * kilobit_rate * 125 // sample_rate + padding
