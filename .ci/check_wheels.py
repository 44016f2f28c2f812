"""Check that pyimos installs from wheels alone on each supported system: python .ci/check_wheels.py

It needs `packaging`, `uv` and the package index. pip takes a package's newest allowed version even
if that has to be compiled, so this resolves with source distributions allowed, and then requires
a wheel of each version. uv resolves, since pip evaluates markers only for its own computer.
"""

import os
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))[
    "project"
]
PYTHON_VERSIONS = [name.split()[-1] for name in PROJECT["classifiers"] if "Python :: 3." in name]
INTEL_MAC_PYTHON_VERSIONS = ["3.11", "3.12", "3.13"]  # those of numba 0.62
DARWIN_RELEASES = {12: "21.6.0", 13: "22.6.0", 14: "23.6.0", 15: "24.6.0", 26: "25.0.0"}  # by macOS


class System(NamedTuple):
    name: str
    uv_platform: str
    sys_platform: str
    platform_machine: str
    platform_release: str
    macos_version: int = 0
    python_versions: list[str] = PYTHON_VERSIONS


def list_systems() -> list[System]:
    systems = [
        System("Linux x86-64", "x86_64-manylinux_2_28", "linux", "x86_64", "6.1.0-21-amd64"),
        System("Linux ARM64", "aarch64-manylinux_2_28", "linux", "aarch64", "6.1.0-21-arm64"),
        System("Windows x86-64", "x86_64-pc-windows-msvc", "win32", "AMD64", "10"),
    ]
    for version, release in DARWIN_RELEASES.items():
        name = f"macOS {version}"
        systems += [
            System(f"{name} ARM64", "aarch64-apple-darwin", "darwin", "arm64", release, version),
            System(
                f"{name} Intel",
                "x86_64-apple-darwin",
                "darwin",
                "x86_64",
                release,
                version,
                INTEL_MAC_PYTHON_VERSIONS,
            ),
        ]
    return systems


def list_requirements(system: System, python_version: str) -> list[str]:
    """Apply the markers of the dependencies and the users' extras. uv has no platform_release."""
    extras = PROJECT["optional-dependencies"]
    lines = PROJECT["dependencies"] + [
        line for name in sorted(extras.keys() - {"test", "lint"}) for line in extras[name]
    ]
    environment = {"python_version": python_version, **system._asdict()}
    return [
        line.partition(";")[0]
        for line in lines
        if (marker := Requirement(line).marker) is None or marker.evaluate(environment)
    ]


def resolve_versions(
    requirements: list[str], system: System, python_version: str, *options: str
) -> list[str]:
    command = [sys.executable, "-m", "uv", "pip", "compile", "-", "--no-header", "--no-annotate"]
    command += ["--python-platform", system.uv_platform, "--python-version", python_version]
    result = subprocess.run(
        [*command, "--no-python-downloads", "--quiet", *options],
        input="\n".join(requirements),
        env={**os.environ, "MACOSX_DEPLOYMENT_TARGET": f"{system.macos_version or 13}.0"},
        capture_output=True,
        encoding="utf-8",
    )
    if result.returncode:
        raise LookupError(" ".join(result.stderr.split()))
    return result.stdout.split()


def describe_failure(system: System, python_version: str) -> str | None:
    try:
        pins = resolve_versions(list_requirements(system, python_version), system, python_version)
        resolve_versions(pins, system, python_version, "--no-deps", "--only-binary", ":all:")
    except LookupError as error:
        return str(error)
    return None


def main() -> None:
    failure_count = 0
    for system in list_systems():
        for python_version in system.python_versions:
            failure = describe_failure(system, python_version)
            failure_count += failure is not None
            print(f"{system.name}, Python {python_version}: {failure or 'wheels'}", flush=True)
    sys.exit(failure_count > 0)


if __name__ == "__main__":
    main()
