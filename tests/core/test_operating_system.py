"""The behavior that differs on Windows, and its confinement to one module per package."""

import re
import subprocess
import sys
import threading

import pytest

from pyimos.core.errors import get_user_message
from pyimos.core.files import sanitize_file_name, write_atomically
from pyimos.core.temporary_directory import TemporaryDirectory
from tests.support.operating_system import requires_windows
from tests.support.paths import PROJECT_DIRECTORY

PLATFORM_TEST_PATTERN = re.compile(
    r"sys\.platform|os\.name\b|platform\.(system|machine)|hasattr\((os|signal)\b"
    r"|start_new_session|preexec_fn|creationflags|getppid"
)


def test_only_operating_system_modules_depend_on_platform():
    paths = {
        path.relative_to(PROJECT_DIRECTORY).as_posix()
        for directory in ("pyimos", "bridge", "hardware")
        for path in (PROJECT_DIRECTORY / directory).rglob("*")
        if path.suffix in (".py", ".java")
        and PLATFORM_TEST_PATTERN.search(path.read_text(encoding="utf-8"))
    }
    packages = ("pyimos/core", "bridge/pyimos_bridge", "hardware/pyimos_hardware")
    assert paths == {f"{package}/operating_system.py" for package in packages}


def test_write_atomically_waits_for_reader(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")
    with write_atomically(path) as temporary_path:
        temporary_path.write_text("new")
        threading.Timer(0.2, path.open().close).start()
    assert path.read_text() == "new"


@requires_windows
def test_file_that_stays_open_is_kept_and_error_says_to_close_it(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")
    with path.open(), pytest.raises(OSError) as error_info, write_atomically(path) as temporary:
        temporary.write_text("new")
    assert re.fullmatch(
        r".*file: .* has the file open, close it\.", get_user_message(error_info.value)
    )
    assert [entry.read_text() for entry in tmp_path.iterdir()] == ["old"]


def test_temporary_directory_with_open_file_is_reclaimed_later(tmp_path):
    directory = TemporaryDirectory(tmp_path)
    with (directory.path / "imos.jar").open("w"):
        directory.close()
    TemporaryDirectory(tmp_path).close()
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("text", ["aux", "CON", "nul.x", "com1", "a:b", "a?", "end."])
def test_sanitized_name_can_be_created(text, tmp_path):
    name = sanitize_file_name(text)
    (tmp_path / name).mkdir()
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_redirected_output_is_utf8(home):
    command = [sys.executable, "-m", "pyimos", "run", "alternate", "--steps", "9", "--out", "Łoś"]
    assert "Łoś" in subprocess.check_output(command, encoding="utf-8")


def test_closed_pipe_does_not_end_run(home):
    command = [sys.executable, "-m", "pyimos", "run", "alternate", "--steps", "9", "--out", "out"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert process.returncode == 0
    assert (home.parent / "out" / "report.html").exists()
