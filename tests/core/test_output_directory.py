import errno
import itertools
import shutil
from pathlib import Path

import pytest

from pyimos import InputError
from pyimos.core.output_directory import OutputDirectory
from tests.support.operating_system import requires_symlinks
from tests.support.paths import DATA_DIRECTORY

pytestmark = pytest.mark.usefixtures("home")


def open_output(path="out", **options):
    return OutputDirectory(path, Path("runs", "default"), ["a", "b", "c"], **options)


def write_run(output, text, names="ab"):
    with output, output.stage_files() as directory:
        for name in names:
            (directory / name).write_text(text)


def read_run(directory="out"):
    return {path.name: path.read_text() for path in Path(directory).glob("[abc]")}


def test_concurrent_runs_with_same_directory_keep_separate_files():
    first, second = open_output(), open_output()
    write_run(first, "first")
    with pytest.warns(UserWarning, match="changed during the run"):
        write_run(second, "second")
    assert (read_run()["a"], read_run(second.path)["a"]) == ("first", "second")


def test_file_created_during_run_is_kept():
    output = open_output(overwrite=True)
    Path("out/b").write_text("user")
    with pytest.warns(UserWarning, match="out-partial"):
        write_run(output, "new")
    assert read_run() == {"b": "user"}


@requires_symlinks
def test_symbolic_link_to_earlier_output_is_refused():
    write_run(open_output(), "old")
    Path("out/a").rename("moved")
    Path("out/a").symlink_to("../moved")
    with pytest.raises(InputError, match="will not be replaced"):
        open_output(overwrite=True)


def test_input_is_refused_even_if_it_is_earlier_output():
    write_run(open_output(), "old")
    with pytest.raises(InputError, match="both an input and an output"):
        open_output(overwrite=True, inputs=[Path("out/../out/a")])


@pytest.mark.parametrize("failing_call", range(6))
def test_failed_rename_leaves_earlier_run_whole(failing_call, monkeypatch):
    write_run(open_output(), "old")
    rename, call_counter = Path.rename, itertools.count()

    def rename_with_fault(source, destination):
        if next(call_counter) == failing_call:
            raise OSError(errno.EIO, "Fault", str(source))
        return rename(source, destination)

    monkeypatch.setattr(Path, "rename", rename_with_fault)
    with pytest.raises(OSError, match="Fault"):
        write_run(open_output(overwrite=True), "new", "ac")
    assert read_run() == {"a": "old", "b": "old"}
    write_run(open_output(overwrite=True), "new", "ac")
    assert read_run() == {"a": "new", "c": "new"}


def test_failed_run_in_working_directory_is_saved_in_subdirectory():
    write_run(open_output("."), "old")
    with pytest.raises(ZeroDivisionError), open_output(".", overwrite=True) as output:
        with output.stage_files() as directory:
            (directory / "a").write_text("new")
        raise ZeroDivisionError
    assert (read_run(".")["a"], read_run("partial")) == ("old", {"a": "new"})


def test_format_1_manifest_is_readable():
    shutil.copytree(DATA_DIRECTORY / "format_2" / "output", "out")
    write_run(open_output(overwrite=True), "new", "b")
    assert read_run() == {"b": "new"}
