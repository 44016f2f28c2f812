"""Everything in the bridge that differs between Linux, macOS and Windows.

The paths follow NetLogo's packaging scripts.
"""

import ctypes
import locale
import os
import platform
import select
import shutil
import signal
import sys
import sysconfig
import time
from pathlib import Path

# Each is relative to NetLogo's directory. `Java` is macOS's before NetLogo 6.3.
JAR_DIRECTORIES = ("lib/app", "app", "Java")
BUNDLED_RUNTIME_DIRECTORIES = ("lib/runtime", "runtime/Contents/Home", "runtime")
CONSOLE_LAUNCHER_NAMES = ("NetLogo_Console", "NetLogo Console")
# Relative to Java's home.
JVM_LIBRARY_PATHS = ("lib/server/libjvm.so", "lib/server/libjvm.dylib", "bin/server/jvm.dll")

ARCHITECTURE_ALIASES = {"amd64": "x86_64", "aarch64": "arm64", "i686": "x86", "win32": "x86"}
MAX_WINDOWS_PATH_LENGTH = 2**15
PARENT_POLL_SECONDS = 1


def list_search_directories() -> list[Path]:
    """List the directories that may contain a NetLogo installation."""
    user_home = Path.home()
    if sys.platform == "win32":
        variable_names = ("ProgramW6432", "ProgramFiles", "ProgramFiles(x86)")
        directories = [Path(os.environ[name]) for name in variable_names if name in os.environ]
    elif sys.platform == "darwin":
        directories = [Path("/Applications"), user_home / "Applications"]
    else:
        directories = [
            *map(Path, ("/opt", "/usr/local", "/usr/local/share", "/usr/share")),
            *(user_home / name for name in ("opt", "Applications", ".local/share")),
        ]
    return list(dict.fromkeys([*directories, user_home]))


def get_user_data_directory() -> Path:
    """Return the directory in which every NetLogo version keeps this user's files."""
    if sys.platform == "win32":
        directory = Path(os.environ["APPDATA"], "NetLogo")
    elif sys.platform == "darwin":
        directory = Path.home() / "Library" / "Application Support" / "NetLogo"
    else:
        directory = Path.home() / ".netlogo"
    return directory


def find_executable(directory: Path, name: str) -> Path | None:
    """Return the program `name` in `directory`. On Windows, `shutil.which` also searches "."."""
    path = directory / (f"{name}.exe" if sys.platform == "win32" else name)
    return path if path.is_file() and os.access(path, os.X_OK) else None


def find_headless_script() -> str | None:
    return shutil.which(f"netlogo-headless.{'bat' if sys.platform == 'win32' else 'sh'}")


def get_python_architecture() -> str:
    """Return this interpreter's architecture, which under emulation is not the processor's."""
    is_windows = sys.platform == "win32"
    name = sysconfig.get_platform().removeprefix("win-") if is_windows else platform.machine()
    return ARCHITECTURE_ALIASES.get(name.lower(), name.lower())


def has_display() -> bool:
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY"))


def build_locale_environment() -> dict[str, str]:
    """Return the variables that make Java decode arguments and paths as UTF-8, as Python does.

    In the C locale, which is common in containers and on clusters, Java would use ASCII.
    """
    is_c_locale = locale.setlocale(locale.LC_CTYPE).partition(".")[0] in ("C", "POSIX")
    return {"LC_ALL": "C.UTF-8"} if is_c_locale and sys.platform == "linux" else {}


def list_user_home_options() -> list[str]:
    """List the JVM options with which NetLogo finds `get_user_data_directory`."""
    # Java ignores HOME. On Windows, NetLogo reads APPDATA itself.
    return [] if sys.platform == "win32" else [f"-Duser.home={Path.home()}"]


def format_java_path(path: Path) -> str:
    """Return the existing `path` in a form that survives Java's command line.

    Windows' Java reads that in the system's code page, so a directory whose name is not ASCII is
    given by its 8.3 alias, where the disk has one.
    """
    if sys.platform == "win32" and not str(path.parent).isascii():
        buffer = ctypes.create_unicode_buffer(MAX_WINDOWS_PATH_LENGTH)
        if ctypes.windll.kernel32.GetShortPathNameW(str(path.parent), buffer, len(buffer)):
            return str(Path(buffer.value, path.name))
    return str(path)


def can_load_java_agent(jar: Path) -> bool:
    """Return False if `jar` is outside Windows' code page. Java expands an agent's 8.3 alias."""
    try:
        str(jar).encode("mbcs" if sys.platform == "win32" else "utf-8", "surrogateescape")
    except UnicodeError:
        return False
    return True


def is_pipe_known_empty(pipe_descriptor: int) -> bool:
    """Return whether a read would block, or False on Windows, whose `select` takes only sockets."""
    return sys.platform != "win32" and not select.select([pipe_descriptor], (), (), 0)[0]


def ignore_ctrl_c() -> None:
    # `terminate_main_thread` needs a handler on Windows.
    handler = (lambda *_: None) if sys.platform == "win32" else signal.SIG_IGN
    signal.signal(signal.SIGINT, handler)


def wait_until_orphaned(input_descriptor: int) -> None:
    """Return once the parent has exited or, on Windows, has closed the pipe `input_descriptor`.

    Windows has no SIGTERM, and never changes a process's parent ID.
    """
    if sys.platform == "win32":
        import msvcrt

        handle = ctypes.c_void_p(msvcrt.get_osfhandle(input_descriptor))
        while ctypes.windll.kernel32.PeekNamedPipe(handle, None, 0, None, None, None):
            time.sleep(PARENT_POLL_SECONDS)
    else:
        parent_pid = os.getppid()
        while os.getppid() == parent_pid:
            time.sleep(PARENT_POLL_SECONDS)


def terminate_main_thread() -> None:
    """Run the SIGTERM handler, even if the main thread is asleep. It needs `ignore_ctrl_c`."""
    if sys.platform == "win32":
        signal.raise_signal(signal.SIGTERM)
        signal.raise_signal(signal.SIGINT)  # only this one ends `time.sleep`
    else:
        os.kill(os.getpid(), signal.SIGTERM)
