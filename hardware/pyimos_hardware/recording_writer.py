"""Writing a recording incrementally, so that the file is valid however the process ends."""

from __future__ import annotations

import itertools
import json
import wave
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import TYPE_CHECKING, Any

import numpy as np

from pyimos.core.errors import InputError
from pyimos.core.files import name_file_in_errors, write_atomically
from pyimos.core.signals import defer_interrupt
from pyimos.senses.rigs import Take
from pyimos.version import __version__

if TYPE_CHECKING:
    from pyimos.core.arrays import Float32Array

CLIPPING_LEVEL = 0.999
_FULL_SCALE = 2**23


def write_take(
    take: Take,
    blocks: Iterator[tuple[Float32Array, bool]],
    settings: dict[str, Any],
    progress: Callable[[], object],
) -> None:
    """Write `blocks` as 24-bit WAV, and `settings` to a JSON file with the same stem.

    Each block comes with a dropout flag. Existing files are never overwritten.
    """
    metadata_path = take.path.with_suffix(".json")
    if existing_paths := [path for path in (take.path, metadata_path) if path.exists()]:
        raise InputError(f"{existing_paths[0]} already exists. Choose another name.")
    start_time = datetime.now().astimezone().isoformat(timespec="seconds")

    def write_metadata() -> None:
        statistics = {
            name: value for name, value in vars(take).items() if name not in ("path", "level")
        }
        header = {"format": "pyimos recording", "version": 1, "pyimos": __version__}
        with write_atomically(metadata_path) as temporary_path:
            metadata = header | settings | {"started": start_time} | statistics
            temporary_path.write_text(json.dumps(metadata, indent=2), encoding="utf-8")

    first_block = next(blocks)  # a microphone that fails to open leaves no file
    take.path.parent.mkdir(parents=True, exist_ok=True)
    # `wave` updates the header after every block, so it is correct even after SIGKILL.
    with (
        name_file_in_errors(take.path),
        take.path.open("xb") as file,
        wave.open(file, "wb") as writer,
    ):
        writer.setparams((1, 3, settings["rate"], 0, "NONE", ""))
        write_metadata()
        try:
            for block, has_dropout in itertools.chain([first_block], blocks):
                with defer_interrupt():
                    writer.writeframes(_encode_pcm24(block))
                    file.flush()
                    if has_dropout:
                        take.dropouts_at.append(round(take.seconds, 3))
                    take.seconds = writer.getnframes() / settings["rate"]
                    take.level = float(np.abs(block).max())
                    take.peak = max(take.peak, take.level)
                    take.clipped_samples += int(np.count_nonzero(np.abs(block) >= CLIPPING_LEVEL))
                progress()
            take.complete = True
        finally:
            write_metadata()


def _encode_pcm24(block: Float32Array) -> bytes:
    integers = np.rint(block * _FULL_SCALE).clip(-_FULL_SCALE, _FULL_SCALE - 1).astype("<i4")
    return integers.view(np.uint8).reshape(-1, 4)[:, :3].tobytes()
