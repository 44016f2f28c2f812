"""Finding a Java runtime for a NetLogo installation, preferring the one that NetLogo bundles."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pyimos_bridge.errors import NetLogoNotFound
from pyimos_bridge.installation.discovery import Installation
from pyimos_bridge.operating_system import (
    BUNDLED_RUNTIME_DIRECTORIES,
    JVM_LIBRARY_PATHS,
    find_executable,
    get_python_architecture,
)

# CPU architecture -> its machine code in ELF, Mach-O and PE headers.
ARCHITECTURE_CODES = {
    "x86_64": (0x3E, 0x01000007, 0x8664),
    "arm64": (0xB7, 0x0100000C, 0xAA64),
    "x86": (0x03, 0x07, 0x14C),
}


@dataclass(frozen=True)
class JavaRuntime:
    home: Path
    library: Path  # the JVM's shared library

    def __str__(self) -> str:
        return f"Java {self.version or '(version unknown)'} in {self.home}"

    @property
    def executable(self) -> Path | None:
        """The path of `java`, which the runtime bundled with NetLogo lacks before 7.0.4."""
        return find_executable(self.home / "bin", "java")

    @property
    def version(self) -> int | None:
        release_file = self.home / "release"
        text = release_file.read_text("utf-8", "replace") if release_file.is_file() else ""
        match = re.search(r'JAVA_VERSION="(?:1\.)?(\d+)', text)
        return int(match[1]) if match else None

    @property
    def architecture(self) -> str | None:
        with self.library.open("rb") as file:
            header = file.read(4096)
        if header.startswith(b"MZ"):  # PE
            offset = int.from_bytes(header[60:64], "little") + 4
            code_bytes = header[offset : offset + 2]
        else:  # ELF or Mach-O
            code_bytes = header[18:20] if header.startswith(b"\x7fELF") else header[4:8]
        code = int.from_bytes(code_bytes, "little")
        return next((name for name, codes in ARCHITECTURE_CODES.items() if code in codes), None)

    def describe_incompatibility(self, netlogo: Installation, *, in_process: bool) -> str | None:
        """Return why this runtime cannot run `netlogo`, or None if it can."""
        if self.version is not None and self.version < netlogo.java_needed:
            return f"is too old: NetLogo {netlogo.version} needs Java {netlogo.java_needed}"
        if not in_process:
            return None if self.executable else "has no java executable"
        required = get_python_architecture()
        if required in ARCHITECTURE_CODES and self.architecture not in (None, required):
            return f"is built for {self.architecture}, and this Python for {required}"
        return None


def find_java(
    netlogo: Installation, *, in_process: bool, search_system: bool = True
) -> JavaRuntime:
    """Return a runtime to load into this process or, unless `in_process`, to run as a child.

    The candidates are NetLogo's own, those of JAVA_HOME and PATH and, if `search_system`, the one
    that JPype finds in the system's standard locations.
    """
    rejection_messages = {}
    for home in _iterate_java_homes(netlogo, search_system):
        for library in filter(Path.is_file, (home / path for path in JVM_LIBRARY_PATHS)):
            java = JavaRuntime(home, library)
            reason = java.describe_incompatibility(netlogo, in_process=in_process)
            if reason is None:
                return java
            rejection_messages[home] = f" {java} {reason}."
    raise NetLogoNotFound(
        f"No Java that can run NetLogo {netlogo.version} was found in its directory, in JAVA_HOME "
        f"or on PATH.{''.join(rejection_messages.values())} "
        f"Install Java {max(netlogo.java_needed, 17)} or later for {get_python_architecture()}, "
        "and set JAVA_HOME to its directory."
    )


def _iterate_java_homes(netlogo: Installation, search_system: bool) -> Iterator[Path]:
    yield from (netlogo.home / path for path in BUNDLED_RUNTIME_DIRECTORIES)
    if java_home := os.environ.get("JAVA_HOME"):
        yield Path(java_home)
    if executable := shutil.which("java"):
        yield Path(executable).resolve().parent.parent
    if search_system:
        yield from _list_system_java_homes()


def _list_system_java_homes() -> list[Path]:
    """List the directories that may be the home of the Java that JPype finds."""
    import jpype

    try:
        path = Path(os.fsdecode(jpype.getDefaultJVMPath()))
    # Without a Java, macOS's java_home fails. A registry key can outlive its library.
    except (ValueError, OSError, subprocess.CalledProcessError):
        return []
    # The path is the JVM's library or, on macOS, the home itself, its lib/libjli.dylib, or
    # MacOS/libjli.dylib beside Home.
    return [home for parent in (path, *path.parents[:3]) for home in (parent, parent / "Home")]
