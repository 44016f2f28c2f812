"""Finding NetLogo installations."""

import os
import re
import zipfile
from dataclasses import dataclass
from pathlib import Path

from pyimos.core.files import PathLike
from pyimos_bridge import operating_system
from pyimos_bridge.errors import NetLogoNotFound, UnsupportedNetLogo

MIN_RELEASE = (6, 4)
DOWNLOAD_HINT = "Install NetLogo 6.4 or later from netlogo.org"
# Disable NetLogo's network requests for its extension list and its announcements.
OFFLINE_JAVA_OPTIONS = (
    "-Dnetlogo.libraries.disabled=true",
    "-Dnetlogo.announcements.disabled=true",
)
MIN_JAVA_VERSION = 11
CLASS_FILE_VERSION_OFFSET = 44  # a class file's major version minus its Java version


@dataclass(frozen=True)
class Installation:
    """A NetLogo installation, as returned by `find_netlogo`.

    Attributes
    ----------
    home : Path
        The installation directory.
    jar : Path
        NetLogo's main jar, from which the three versions are read.
    version : str
        The NetLogo version, such as "6.4.0".
    api_version : str
        The version of NetLogo's extension API.
    java_needed : int
        The minimum major version of Java that can run it.
    """

    home: Path
    jar: Path
    version: str
    api_version: str
    java_needed: int

    def __str__(self) -> str:
        return f"NetLogo {self.version} in {self.home}"

    @property
    def release(self) -> tuple[int, ...]:
        """The version as a tuple of integers, such as (6, 4, 0)."""
        return tuple(int(part) for part in re.findall(r"\d+", self.version.partition("-")[0]))

    @property
    def user_extensions(self) -> Path:
        """The per-user extensions directory of this NetLogo version."""
        if self.release >= (7, 1):
            version_directory = f"extensions/{self.api_version}"
        else:
            version_directory = ".".join(map(str, self.release[:2]))
        return operating_system.get_user_data_directory() / version_directory / "extensions"

    @property
    def console_launcher(self) -> Path | None:
        """The native launcher of an official installation."""
        names = operating_system.CONSOLE_LAUNCHER_NAMES
        launchers = (operating_system.find_executable(self.home, name) for name in names)
        return next(filter(None, launchers), None)

    @property
    def launch_options(self) -> list[str]:
        """The JVM options of NetLogo's launch scripts."""
        packages = ("java.base/java.lang", "java.desktop/sun.awt", "java.desktop/sun.java2d")
        home = Path(operating_system.format_java_path(self.home / "extensions")).parent
        return [
            "-XX:MaxRAMPercentage=50",
            "-Dfile.encoding=UTF-8",
            f"-Dnetlogo.docs.dir={home}",
            f"-Dnetlogo.extensions.dir={home / 'extensions'}",
            f"-Dnetlogo.models.dir={home / 'models'}",
            *(f"--add-exports={package}=ALL-UNNAMED" for package in packages),
        ]

    @property
    def java_options(self) -> list[str]:
        """The JVM options of NetLogo's launch scripts, with its network requests disabled."""
        return [*self.launch_options, *OFFLINE_JAVA_OPTIONS]


def find_netlogo(wanted: PathLike | Installation | None = None) -> Installation:
    """Find a NetLogo installation by version or by directory.

    Parameters
    ----------
    wanted : str, path-like or Installation, optional
        A version prefix such as "6.4", or an installation directory. The default is the
        installation in ``NETLOGO_HOME`` if that is set, and otherwise the newest release.

    Returns
    -------
    Installation
        The newest installation that matches `wanted`.

    Raises
    ------
    NetLogoNotFound
        If no installation matches, or it is older than NetLogo 6.4.
    """
    if isinstance(wanted, Installation):
        return require_supported_version(wanted)
    if wanted is not None and not re.fullmatch(r"\d+(\.\d+)*", os.fspath(wanted)):
        installation = _require_installation(Path(wanted), "The requested directory")
        return require_supported_version(installation)
    installations = list_installations()
    for installation in installations:
        if wanted is None or f"{installation.version}.".startswith((f"{wanted}.", f"{wanted}-")):
            return require_supported_version(installation)
    descriptions = "; ".join(map(str, installations))
    raise NetLogoNotFound(f"NetLogo {wanted} was not found. Found: {descriptions}.")


def require_supported_version(netlogo: Installation) -> Installation:
    """Return `netlogo` unless it is too old. Its API version does not tell: 6.2 has 6.4's."""
    if netlogo.release < MIN_RELEASE:
        raise UnsupportedNetLogo(f"{netlogo} is too old. {DOWNLOAD_HINT}.")
    return netlogo


def list_installations() -> list[Installation]:
    """List the installations in order of preference, or only NETLOGO_HOME's if that is set."""
    if netlogo_home := os.environ.get("NETLOGO_HOME"):
        return [_require_installation(Path(netlogo_home), "NETLOGO_HOME")]
    search_directories = operating_system.list_search_directories()
    homes = [home for parent in search_directories for home in parent.glob("[Nn]et[Ll]ogo*")]
    if script := operating_system.find_headless_script():
        homes.append(Path(script).resolve().parent)
    unique_homes = dict.fromkeys(home.resolve() for home in homes)
    # Newest first, with prereleases after every supported release.
    installations = sorted(
        filter(None, map(read_installation, unique_homes)),
        key=lambda installation: (
            installation.release >= MIN_RELEASE,
            "-" not in installation.version,
            installation.release,
        ),
    )[::-1]
    if not installations:
        raise NetLogoNotFound(
            "NetLogo was not found. Searched for a directory named NetLogo* in "
            f"{', '.join(map(str, search_directories))}, and for netlogo-headless on PATH. "
            f"{DOWNLOAD_HINT}, or set NETLOGO_HOME to its directory."
        )
    return installations


def read_installation(home: Path) -> Installation | None:
    """Read the versions from the NetLogo jar in `home`, or return None if there is no such jar."""
    patterns = (f"{name}/[Nn]et[Ll]ogo*.jar" for name in operating_system.JAR_DIRECTORIES)
    for jar in sorted(jar for pattern in patterns for jar in home.glob(pattern)):
        try:
            with zipfile.ZipFile(jar) as archive:
                version_line = archive.read("version.txt").decode().splitlines()[0]
                api_class = archive.read("org/nlogo/api/APIVersion$.class")
        except (OSError, KeyError, zipfile.BadZipFile):
            continue
        # The API version is the only string constant of the class that has the form N.N.
        if api_match := re.search(rb"\x01\x00[\x03-\x08](\d+\.\d+)", api_class):
            java_version = int.from_bytes(api_class[6:8]) - CLASS_FILE_VERSION_OFFSET
            return Installation(
                home,
                jar,
                version=version_line.split()[-1],
                api_version=api_match[1].decode(),
                java_needed=max(java_version, MIN_JAVA_VERSION),
            )
    return None


def _require_installation(home: Path, source_description: str) -> Installation:
    installation = read_installation(home.expanduser().resolve())
    if installation is None:
        raise NetLogoNotFound(
            f"NetLogo was not found. {source_description} is {home}, which has no NetLogo jar in "
            f"lib/app or app. {DOWNLOAD_HINT}, and specify the directory that contains "
            "netlogo-headless."
        )
    return installation
