"""Loading labelled recordings: a directory for each texture, optionally under train/ and test/."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from pyimos.core.errors import InputError
from pyimos.core.files import PathLike
from pyimos.core.input_directory import escape_surrogates, warn_skipped_file
from pyimos.whisker.recordings import (
    ReadOptions,
    RecordingsByTexture,
    Signals,
    load_files,
    load_recordings,
)
from pyimos.whisker.table_files import TABLE_SUFFIXES

_TRAINING_NAMES = {"train", "training"}
_TEST_NAMES = {"test", "testing", "val", "valid", "validation"}
_LAYOUT_HINT = "Put the recordings of each texture in a subdirectory named after it."


class ExampleSet(NamedTuple):
    training: RecordingsByTexture
    test: RecordingsByTexture  # empty unless the user has set one apart


# A directory or {texture: signals}.
Examples = PathLike | Mapping[str, Signals] | ExampleSet


def load_examples(examples: Examples, rate: float | None, options: ReadOptions) -> ExampleSet:
    if isinstance(examples, ExampleSet):
        return examples
    if not isinstance(examples, Mapping):
        return _load_directory(Path(examples).expanduser(), rate, options)
    if len(examples) < 2:
        raise InputError(f"examples must have at least 2 textures, not {len(examples)}.")
    return ExampleSet(
        {str(name): load_recordings(signals, rate, options) for name, signals in examples.items()},
        {},
    )


def _load_directory(directory: Path, rate: float | None, options: ReadOptions) -> ExampleSet:
    if directory.is_file():
        raise InputError(f"{directory} is a file, not a directory. {_LAYOUT_HINT}")
    recordings = load_files(directory, set(), rate, options)
    parts = {path: path.relative_to(directory).parts for path in recordings}
    for path in recordings:
        is_metadata = len(parts[path]) == 1 and path.suffix.lower() in TABLE_SUFFIXES
        if is_metadata and max(map(len, parts.values())) > 1:
            warn_skipped_file(escape_surrogates(f"{path} belongs to no texture."))
            del parts[path]
    top_names = {names[0].lower() for names in parts.values()}
    has_split = bool(top_names & _TRAINING_NAMES) and top_names <= _TRAINING_NAMES | _TEST_NAMES
    has_split = has_split and max(map(len, parts.values())) > 2
    examples = ExampleSet({}, {})
    for path, names in parts.items():
        texture, *remaining_names = names[has_split:] or names
        if not remaining_names:
            raise InputError(f"{path} belongs to no texture. {_LAYOUT_HINT}")
        is_test = has_split and names[0].lower() in _TEST_NAMES
        groups = examples.test if is_test else examples.training
        groups.setdefault(escape_surrogates(texture), []).append(recordings[path])
    if len(examples.training) < 2:
        raise InputError(
            f"{directory} has only one texture, and at least 2 are required. {_LAYOUT_HINT}"
        )
    if unknown_textures := examples.test.keys() - examples.training.keys():
        raise InputError(
            f"{directory} has test recordings of {min(unknown_textures)}, but no training "
            "recordings. Use the same directory names in both."
        )
    return examples
