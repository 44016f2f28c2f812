"""An editable install finds every file, so these check that a wheel would too."""

import ast
import pkgutil
import re
import runpy
import sys
import tomllib
from importlib.metadata import packages_distributions

import pyimos
import pyimos_bridge
from tests.support.paths import PROJECT_DIRECTORY

PYPROJECT = tomllib.loads((PROJECT_DIRECTORY / "pyproject.toml").read_text())
PROJECT, SETUPTOOLS = PYPROJECT["project"], PYPROJECT["tool"]["setuptools"]


def test_package_data_covers_every_file():
    shipped, present = set(), set()
    for name in SETUPTOOLS["packages"]:
        root_package = max(
            (key for key in SETUPTOOLS["package-dir"] if f"{name}.".startswith(f"{key}.")), key=len
        )
        directory = PROJECT_DIRECTORY.joinpath(
            SETUPTOOLS["package-dir"][root_package], *name.removeprefix(root_package).split(".")
        )
        for pattern in ("*.py", *SETUPTOOLS["package-data"]["*"]):
            shipped.update(directory.glob(pattern))
        present.update(path for path in directory.rglob("*.*") if "__pycache__" not in path.parts)
    assert not {path for path in present - shipped if path.suffix != ".parquet"}


def test_public_names_load_and_are_not_shadowed_by_modules():
    for package in (pyimos, pyimos_bridge):
        submodules = {module.name for module in pkgutil.iter_modules(package.__path__)}
        assert submodules.isdisjoint(package.__all__)
        assert all(hasattr(package, name) for name in package.__all__)


def test_entry_points_resolve():
    for group in (PROJECT["scripts"], *PROJECT["entry-points"].values()):
        assert all(callable(pkgutil.resolve_name(target)) for target in group.values())


def iterate_imported_packages():
    for directory in SETUPTOOLS["package-dir"].values():
        for path in (PROJECT_DIRECTORY / directory).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.Import | ast.ImportFrom):
                    yield (getattr(node, "module", None) or node.names[0].name).split(".")[0]


def test_imported_libraries_are_declared_dependencies():
    def normalize_name(requirement):
        return re.match(r"[\w-]+", requirement)[0].lower().replace("_", "-")

    extras = PROJECT["optional-dependencies"]
    extra_requirements = [
        line for name in extras.keys() - {"test", "lint"} for line in extras[name]
    ]
    # dask[distributed] installs distributed.
    declared = {*map(normalize_name, PROJECT["dependencies"] + extra_requirements), "distributed"}
    distributions = packages_distributions()
    libraries = (
        set(iterate_imported_packages())
        - sys.stdlib_module_names
        - SETUPTOOLS["package-dir"].keys()
    )
    assert not {
        name for name in libraries if not declared & {*map(normalize_name, distributions[name])}
    }


def test_markers_select_one_requirement_per_package_on_each_system():
    checker = runpy.run_path(PROJECT_DIRECTORY / ".ci" / "check_wheels.py")
    for system in checker["list_systems"]():
        for python_version in system.python_versions:
            lines = checker["list_requirements"](system, python_version)
            names = [re.match(r"[\w-]+", line)[0] for line in lines]
            assert len(names) == len(set(names)), system
            assert {"numba", "opencv-python-headless", "scikit-image"} <= set(names), system


def test_every_imported_package_is_listed_for_wheel():
    packages = {
        ".".join([root_package, *path.parent.relative_to(PROJECT_DIRECTORY / directory).parts])
        for root_package, directory in SETUPTOOLS["package-dir"].items()
        for path in (PROJECT_DIRECTORY / directory).rglob("__init__.py")
    }
    assert packages == set(SETUPTOOLS["packages"])
