"""The files and user code that are sent to the workers, and their digests."""

import hashlib
import re
import sys
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from pyimos.core.errors import InputError
from pyimos.core.registry import Registry
from pyimos.learners.registry import LEARNERS
from pyimos.sweeps.code_fingerprint import pickle_code
from pyimos.sweeps.module_dependencies import VERSION_PREFIX, ModuleDependencies
from pyimos.worlds.catalog import GYM_PREFIX, WORLDS

MAX_BUNDLE_BYTES = 1000 * 10**6
REGISTRIES = {registry.category: registry for registry in (LEARNERS, WORLDS)}
# Matches the start of a path that `JobBundle.pack_path` returns.
PACKED_PATH_PREFIX_PATTERN = re.compile(r"files[/\\][0-9a-f]{16}[/\\]")


def compute_digest(data: object) -> str:
    """Return 16 hexadecimal digits of the SHA-256 of `data`, which is bytes or JSON data."""
    encoded = data if isinstance(data, bytes) else msgspec.json.encode(data, order="sorted")
    return hashlib.sha256(encoded).hexdigest()[:16]


class JobBundle:
    """A snapshot of an experiment's files and code, so that later edits do not affect the sweep.

    Attributes
    ----------
    base_directory : Path
        The directory against which relative paths are resolved.
    files : dict
        File contents, by path relative to a worker's working directory.
    pickled_code : dict
        The user's classes and functions, by (category, name).
    modules : ModuleDependencies
        The modules that they import.
    named_files : set of str
        Absolute paths that lives may read. Workers digest these files, and do not get copies.
    runs_user_code : bool
        Whether the workers must record which other files the lives read.
    digests : dict
        The digest of each item, by a description such as "the file map.txt". The descriptions
        are stored in sweep.json and are part of the condition IDs, so they must not change.
    """

    def __init__(self, base_directory: Path) -> None:
        self.base_directory = base_directory
        self.files: dict[str, bytes] = {}
        self.pickled_code: dict[tuple[str, str], bytes] = {}
        self.digests: dict[str, str] = {}
        self.modules = ModuleDependencies()
        self.named_files: set[str] = set()
        self.runs_user_code = False
        self._code_digests: dict[tuple[str, str], str] = {}
        self._remaining_bytes = MAX_BUNDLE_BYTES

    def resolve_path(self, name: str) -> Path:
        return self.base_directory / (Path(name).expanduser() if name.startswith("~/") else name)

    def is_file(self, name: object) -> bool:
        try:
            return isinstance(name, str) and self.resolve_path(name).is_file()
        except OSError:  # the string is too long for a file name
            return False

    def glob_files(self, pattern: str) -> list[Path]:
        """List the files that match `pattern`, or are under a directory that matches it."""
        anchor = Path(pattern).anchor
        relative_pattern = Path(pattern).relative_to(anchor)
        if not relative_pattern.parts or ".." in relative_pattern.parts:
            raise InputError(
                f"files must list paths under {self.base_directory} or absolute paths, "
                f"not {pattern!r}."
            )
        matches = Path(anchor or self.base_directory).glob(pattern[len(anchor) :])
        paths = [path for match in matches for path in (match, *match.rglob("*"))]
        if not (file_paths := sorted(filter(Path.is_file, paths))):
            raise InputError(f"No file in {self.base_directory} matches {pattern!r}.")
        return file_paths

    def read_file(self, path: Path) -> bytes:
        """Read `path`, and count its size against `MAX_BUNDLE_BYTES`."""
        self._remaining_bytes -= path.stat().st_size
        if self._remaining_bytes < 0:
            raise InputError(
                f"With {path}, the experiment's files exceed the limit of "
                f"{MAX_BUNDLE_BYTES // 10**6:,} MB."
            )
        return path.read_bytes()

    def add_file(self, relative_path: str, data: bytes, name: str) -> None:
        """Add a file at a relative path in every worker, and record its digest under `name`."""
        self.files[relative_path] = data
        self.record_digest(name, data)

    def record_digest(self, name: str, data: bytes) -> None:
        self.digests[f"the file {name}"] = compute_digest(data)

    def pack_path(self, name: str, member_paths: list[Path] | None = None) -> str:
        """Add the file `name`, or the `member_paths` of the directory `name`.

        Return its path in a worker, which contains the digest of the contents.
        """
        path = self.resolve_path(name)
        real_path = path.resolve()
        if member_paths is None:
            description = f"the file {name}"
            contents = {real_path.name: self.read_file(real_path)}
        else:
            description = f"the folder {name}"
            contents = {
                f"{real_path.name}/{member.relative_to(path).as_posix()}": self.read_file(member)
                for member in member_paths
            }
        digest = compute_digest({key: compute_digest(data) for key, data in contents.items()})
        self.digests[description] = digest
        self.files |= {f"files/{digest}/{key}": data for key, data in contents.items()}
        return f"files/{digest}/{real_path.name}"

    def pack_file_references(self, value: Any) -> Any:
        """Apply `pack_path` to each string in `value` that names an existing file with a suffix."""
        if isinstance(value, dict):
            return {key: self.pack_file_references(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.pack_file_references(item) for item in value]
        return self.pack_path(value) if self.is_file(value) and Path(value).suffix else value

    def pack_factory(self, registry: Registry, name: str) -> str:
        """Add a custom learner or world and return its digest, or return "" for any other name."""
        if name.startswith(GYM_PREFIX):  # in "gym:module:id", the module registers the environment
            return self._pack_imports({"gymnasium", *name.split(":")[1:-1]}, "")
        if name in registry.built_in or name not in registry.list_names():
            return ""
        return self.pack_code(registry.category, name, registry.get_factory(name))

    def pack_code(self, category: str, name: str, code: Any) -> str:
        """Add the class or function `code`, and return a digest of it and its imports."""
        key = category, name
        if key not in self.pickled_code:
            pickled = pickle_code(code, f"The {category} {name}")
            self.pickled_code[key] = pickled.data
            self.named_files.update(filter(self.is_file, pickled.absolute_paths))
            root = code.func if isinstance(code, partial) else code
            root_package = str(getattr(root, "__module__", "")).partition(".")[0]
            # The imports come first, because a new version may also change the pickle.
            imports_digest = self._pack_imports(pickled.module_names, root_package)
            code_digest = compute_digest(pickled.digest)
            self.digests[f"the code of the {category} {name}"] = code_digest
            self._code_digests[key] = compute_digest([code_digest, imports_digest])
        return self._code_digests[key]

    def _pack_imports(self, module_names: set[str], root_package: str) -> str:
        self.runs_user_code = True
        digests = {f"{VERSION_PREFIX}Python": "{}.{}".format(*sys.version_info)}
        digests |= self.modules.compute_digests(module_names, root_package)
        self.digests |= digests
        return compute_digest(digests)
