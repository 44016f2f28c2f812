"""Installing the extension in a directory that a stock NetLogo searches."""

import sys
from pathlib import Path

from pyimos.core.errors import InputError
from pyimos.core.files import iterate_numbered_paths
from pyimos.core.operating_system import is_file_in_use
from pyimos_bridge.installation.discovery import Installation
from pyimos_bridge.installation.jar import (
    compute_protocol_version,
    get_jar_path,
    read_jar_metadata,
    write_jar,
)


def install_extension(
    netlogo: Installation, extensions_directory: Path | None = None
) -> tuple[Path, Path | None]:
    """Write the jar for `netlogo` and this Python, by default to the user's extensions directory.

    Return the jar's path, and the backup path of a third-party imos.jar if one was replaced.
    """
    extensions_directory = extensions_directory or netlogo.user_extensions
    jar = get_jar_path(extensions_directory)
    backup_path = None
    try:
        if jar.exists() and read_jar_metadata(jar) is None:
            candidates = iterate_numbered_paths(jar.with_suffix(".old"))
            backup_path = next(path for path in candidates if not path.exists())
            jar.rename(backup_path)
        write_jar(extensions_directory, netlogo.api_version)
    except OSError as error:
        if not (is_file_in_use(error) and jar.exists()):
            raise
        recorded_python = (read_jar_metadata(jar) or {}).get("python")
        if recorded_python != sys.executable or not is_jar_up_to_date(jar, netlogo):
            raise InputError(
                f"{jar} is in use or read-only. Close NetLogo, and run the command again."
            ) from error
    return jar, backup_path


def list_jar_search_paths(netlogo: Installation, model: Path | None = None) -> list[Path]:
    """List the paths at which NetLogo looks for the extension, in search order."""
    directories = [netlogo.home / "extensions", netlogo.user_extensions]
    if model:
        directories.insert(0, model.parent)
    return list(map(get_jar_path, directories))


def find_active_jar(netlogo: Installation, model: Path | None = None) -> Path | None:
    """Return the jar that NetLogo would load for `model`, or None."""
    return next(filter(Path.exists, list_jar_search_paths(netlogo, model)), None)


def is_user_jar(jar: Path, netlogo: Installation) -> bool:
    """Return whether `jar` is the one that `install_extension` writes by default."""
    return jar == get_jar_path(netlogo.user_extensions)


def is_jar_up_to_date(jar: Path, netlogo: Installation) -> bool:
    metadata = read_jar_metadata(jar) or {}
    expected_versions = compute_protocol_version(), netlogo.api_version
    return (metadata.get("protocol"), metadata.get("api")) == expected_versions


def ensure_installed(netlogo: Installation, model: Path | None = None) -> Path:
    """Return the jar that `model` will load, installing it first if it is missing or outdated."""
    jar = find_active_jar(netlogo, model)
    if jar is not None and is_jar_up_to_date(jar, netlogo):
        return jar
    if jar is not None and not is_user_jar(jar, netlogo):
        raise InputError(
            f"NetLogo would load {jar}, which does not match this version of pyimos. Remove it, "
            f"or replace it with `pyimos netlogo install --to {jar.parents[1]}`."
        )
    return install_extension(netlogo)[0]
