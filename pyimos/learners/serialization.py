"""The serialized form of a learner, used for files and for NetLogo's `export-world` and `hatch`."""

import pkgutil
from pathlib import Path
from typing import Any

import msgspec

from pyimos.core.errors import InputError
from pyimos.core.files import PathLike, read_bytes_limited, write_atomically
from pyimos.core.versioned_json import VersionedDocument, decode_versioned_json, wrap_decode_errors
from pyimos.learners.protocol import Learner
from pyimos.learners.registry import LEARNERS, is_adapter

FORMAT_NAME = "pyimos-learner"
FORMAT_VERSION = 3
MAX_BYTES = 500 * 10**6
# The stored kind of a learner of outcomes behind `Agent`. Its state holds that learner's document.
ADAPTER_KIND = "outcome-adapter"
ADAPTER_CLASS = "pyimos.learners.adapter:OutcomeAdapter"


class _LearnerDocument(VersionedDocument):
    learner_name: str = msgspec.field(default="", name="kind")
    state: Any = None


def _find_kind(learner: object) -> str | None:
    return ADAPTER_KIND if is_adapter(learner) else LEARNERS.find_name(type(learner))


def can_save(learner: object) -> bool:
    """Return whether the class of `learner` is registered and can export its state."""
    is_registered = _find_kind(learner) is not None
    return is_registered and hasattr(learner, "state") and getattr(learner, "has_memory", True)


def serialize_learner(learner: Any) -> bytes:
    class_name = type(learner).__name__
    learner_name = _find_kind(learner)
    if learner_name is None:
        raise InputError(
            f"{class_name} cannot be saved, because the class is not registered. "
            f"Call pyimos.register_learner(name, {class_name}) first."
        )
    if not hasattr(learner, "state"):
        raise InputError(f"{class_name} cannot be saved, because it has no state() method.")
    try:
        document = _LearnerDocument(FORMAT_NAME, FORMAT_VERSION, learner_name, learner.state())
        return msgspec.json.encode(document)
    except TypeError as error:
        raise InputError(f"{class_name}.state() must return plain JSON data: {error}.") from error


def deserialize_learner(data: bytes, source: str = "The saved learner") -> Learner:
    """Construct a learner from `data`. Errors refer to the data as `source`."""
    document = decode_versioned_json(
        data, _LearnerDocument, FORMAT_NAME, FORMAT_VERSION, source, "a pyimos learner file"
    )
    learner_class: Any
    if document.learner_name == ADAPTER_KIND:
        learner_class = pkgutil.resolve_name(ADAPTER_CLASS)
    else:
        learner_class = LEARNERS.get_factory(document.learner_name)
    with wrap_decode_errors(source):
        if document.version == 1 and document.learner_name == "imos":
            migrate_imos_options(document.state["options"], document.state["seed"])
        learner: Learner = learner_class.from_state(document.state)
    return learner


def migrate_imos_options(options: Any, seed: object) -> None:
    """Restore the 2011 rule in format 1 `options` that have the signature of ``imos:init``."""
    if "ties" in options and options["ties"] == "first" and seed == 0:
        options["keep_first_proclivity"] = True


def save_learner(learner: Learner, path: PathLike) -> None:
    data = serialize_learner(learner)
    with write_atomically(Path(path).expanduser()) as temporary_path:
        temporary_path.write_bytes(data)


def is_learner_file(path: Path) -> bool:
    """Return whether `path` has the suffix of a learner file, or begins as one does."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return path.suffix == ".imos" or f'"{FORMAT_NAME}"'.encode() in file.read(40)


def load(path: PathLike) -> Learner:
    """Load a saved learner of any registered class.

    Parameters
    ----------
    path : str or path-like
        A file that a learner's `save` method wrote.

    Returns
    -------
    Learner
        A learner that continues exactly as the saved one would have.

    Raises
    ------
    InputError
        If the file is not a learner file, is corrupt, exceeds 500 MB or has a newer format.
    """
    path = Path(path).expanduser()
    return deserialize_learner(read_bytes_limited(path, MAX_BYTES, "a learner"), str(path))
