"""Finding, digesting and snapshotting the modules that the user's code imports."""

import ast
import hashlib
import importlib.abc
import importlib.util
import itertools
import os
import pkgutil
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from importlib import metadata
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from typing import NamedTuple

PYIMOS_PACKAGES = ("pyimos", "pyimos_bridge", "pyimos_hardware")
VERSION_PREFIX = "the version of "


class ModuleSource(NamedTuple):
    path: str
    source: bytes
    search_locations: list[str] | None  # None unless it is a package


@cache
def is_installed_path(path: str) -> bool:
    """Return whether `path` belongs to the standard library or an installed package."""
    is_in_site = not {"site-packages", "dist-packages"}.isdisjoint(Path(path).parts)
    return is_in_site or Path(path).is_relative_to(sysconfig.get_path("stdlib"))


def is_user_module(name: str, module: object) -> bool:
    """Return whether `module`, loaded as `name`, is uninstalled or editable Python source."""
    namespace = getattr(module, "__dict__", {})  # `getattr` would trigger a lazy module
    path = str(namespace.get("__file__"))
    return (
        namespace.get("__name__") == name
        # Wherever cloudpickle is installed, it cannot pickle itself by value.
        and name.partition(".")[0] not in (*PYIMOS_PACKAGES, "cloudpickle")
        and path.endswith(".py")
        and not is_installed_path(path)
    )


def expand_import(name: str, members: Iterable[str], package: str | None) -> list[str]:
    """List the absolute names that ``from name import members`` may load in `package`."""
    try:
        absolute_name = importlib.util.resolve_name(name, package)
    except ImportError:  # the statement fails in the worker too
        return []
    return [absolute_name, *(f"{absolute_name}.{member}" for member in members)]


class ModuleDependencies:
    """The transitive imports of the user's code, which are found without executing them.

    Attributes
    ----------
    sources : dict
        The uninstalled and editable modules found so far, by name.
    """

    def __init__(self) -> None:
        self.sources: dict[str, ModuleSource] = {}

    def compute_digests(self, module_names: Iterable[str], root_package: str) -> dict[str, str]:
        """Return a digest or a version for each dependency, by description.

        A package from an index is identified by its version, unless it is `root_package`.
        """
        digests = {}
        pending_names, visited_names = list(module_names), set()
        while pending_names:
            name = pending_names.pop()
            package = name.partition(".")[0]
            if name in visited_names or package in ("", "__main__", *PYIMOS_PACKAGES):
                continue
            visited_names.add(name)
            pending_names.append(name.rpartition(".")[0])
            spec = _find_spec(name)
            if not spec or not (locations := _list_locations(spec)):
                continue
            if not is_installed_path(locations[0]):
                digests[f"the module {name}"] = self._add_module(spec, pending_names)
            elif name == package and name not in sys.stdlib_module_names:
                distributions = list(map(metadata.distribution, self._distributions.get(name, ())))
                digests |= {VERSION_PREFIX + item.name: item.version for item in distributions}
                if name == root_package or not any(map(_is_from_index, distributions)):
                    digests[f"the package {name}"] = _digest_package(locations, pending_names)
        return dict(sorted(digests.items()))

    @cached_property
    def _distributions(self) -> dict[str, list[str]]:
        return dict(metadata.packages_distributions())

    def _add_module(self, spec: ModuleSpec, pending_names: list[str]) -> str:
        """Snapshot a module, append its imports to `pending_names`, and return its digest."""
        locations = spec.submodule_search_locations
        path = spec.origin or str(Path(_list_locations(spec)[0], "__init__.py"))
        data = Path(path).read_bytes() if Path(path).is_file() else b""
        if path.endswith(".py"):
            module = ModuleSource(path, data, None if locations is None else list(locations))
            tree = _parse_source(self.sources.setdefault(spec.name, module).source)
            pending_names.extend(_iterate_imports(tree, spec.parent))
            # The syntax tree omits comments. `__file__` may select other data in a copied project.
            data = ast.dump(tree).encode() + (os.fsencode(path) if b"__file__" in data else b"")
        return hashlib.sha256(data).hexdigest()[:16]


def _find_spec(name: str) -> ModuleSpec | None:
    """Like `importlib.util.find_spec`, but without importing the parent packages."""
    parent_name = name.rpartition(".")[0]
    if not parent_name:
        with suppress(ImportError, ValueError):
            return importlib.util.find_spec(name)
    elif parent := _find_spec(parent_name):
        for location in parent.submodule_search_locations or ():
            if (finder := pkgutil.get_importer(location)) and (spec := finder.find_spec(name)):
                return spec
    return None


def _list_locations(spec: ModuleSpec) -> list[str]:
    """List the directories of a package, the file of a module, or nothing for a built-in."""
    origins = [spec.origin] if spec.has_location and spec.origin else []
    return list(spec.submodule_search_locations or origins)


def _is_from_index(distribution: metadata.Distribution) -> bool:
    # Conda packages keep the direct_url.json of their build.
    is_from_conda = (distribution.read_text("INSTALLER") or "").strip() == "conda"
    return is_from_conda or distribution.read_text("direct_url.json") is None


def _digest_package(locations: list[str], pending_names: list[str]) -> str:
    """Digest every file of an installed package, and append its imports to `pending_names`."""
    sha256 = hashlib.sha256()
    for root in map(Path, locations):
        for path in sorted(itertools.chain([root], root.rglob("*"))):
            if path.is_file() and "__pycache__" not in path.parts:
                data = path.read_bytes()
                name = path.relative_to(root).as_posix()
                sha256.update(os.fsencode(name) + hashlib.sha256(data).digest())
                if path.suffix == ".py":
                    pending_names.extend(_iterate_imports(_parse_source(data), None))
    return sha256.hexdigest()[:16]


def _parse_source(source: bytes) -> ast.AST:
    try:
        return ast.parse(source)
    except (SyntaxError, ValueError):  # a life reports it, if it imports the module
        return ast.Constant(source)


def _iterate_imports(tree: ast.AST, package: str | None) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            members = (alias.name for alias in node.names)
            yield from expand_import("." * node.level + (node.module or ""), members, package)


class SnapshotImporter(importlib.abc.SourceLoader):
    """Imports modules from `sources`, so that a worker neither needs nor reads their files."""

    def __init__(self, sources: dict[str, ModuleSource]) -> None:
        self._sources = sources

    def find_spec(self, fullname: str, path: object, target: object = None) -> ModuleSpec | None:
        if not (module := self._sources.get(fullname)):
            return None
        return importlib.util.spec_from_file_location(
            fullname, module.path, loader=self, submodule_search_locations=module.search_locations
        )

    def get_filename(self, fullname: str) -> str:
        return self._sources[fullname].path

    def get_data(self, path: str) -> bytes:
        sources = (module.source for module in self._sources.values() if module.path == path)
        source = next(sources, None)
        return Path(path).read_bytes() if source is None else source

    def get_resource_reader(self, fullname: str) -> object:
        """Let `importlib.resources` read the files beside the original module."""
        return SourceFileLoader(fullname, self.get_filename(fullname)).get_resource_reader(fullname)
