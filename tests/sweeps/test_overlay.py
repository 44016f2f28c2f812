"""A worker's overlay of a model's directory, and the verification of what a life saw."""

import random
from pathlib import Path

import pytest

from pyimos.sweeps.input_tracker import InputTracker
from pyimos.sweeps.input_verifier import InputVerifier
from pyimos.sweeps.messages import SweepTask, TaskResult
from pyimos.sweeps.overlay import Overlay, get_overlay_path
from tests.support.operating_system import requires_symlinks

FILES = {"model/a.txt": "a", "model/data/b.txt": "b", "model/data/deep/c.txt": "c", "d.txt": "d"}
NAMES = [
    *("a.txt", "data/b.txt", "data/deep/c.txt", "../d.txt", "data/../a.txt"),
    *("new.txt", "data/new.txt", "../new.txt"),
]


def write_files(directory, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)


def read_files(directory):
    paths = filter(Path.is_file, directory.rglob("*"))
    return {path.relative_to(directory).as_posix(): path.read_text() for path in paths}


def apply_operations(operations, directory, prepare_path):
    """Use files as a model would, and return what it read."""
    texts = []
    for operation, name in operations:
        prepare_path(str(path := directory / name))
        if operation == "append" and path.parent.is_dir():
            with path.open("a") as file:
                file.write("+")
        elif operation == "delete":
            path.unlink(missing_ok=True)
        texts.append(path.read_text() if path.exists() else None)
    return texts


@pytest.fixture
def create_overlay(tmp_path, monkeypatch):
    (tmp_path / "worker/work").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "worker/work")

    def build_overlay(source_directory):
        files = {f"{get_overlay_path(source_directory)}/model.nlogo": b""}
        overlay = Overlay(files, source_directory, InputTracker(tmp_path / "worker"))
        return overlay, Path(get_overlay_path(source_directory)).absolute()

    return build_overlay


def run_life(overlay, directory, verifier, operations):
    """Run `operations` as a sweep would, and return what they read and the result."""
    outcome = SweepTask({}, 0)
    while isinstance(task := outcome, SweepTask):
        with overlay.record_access(task.supplied_entries) as access:
            texts = apply_operations(operations, directory, overlay.prepare_path)
        result = TaskResult("ok", "", 0, {}, None, overlay.collect_output_files())
        outcome = verifier.verify_result(task, result._replace(resolved_digests=access.resolved))
    return texts, outcome


@pytest.mark.parametrize(
    "worker_files",
    [FILES, {}, {"model/a.txt": "stale", "model/new.txt": "stray", "model/data/new.txt": "stray"}],
    ids=["shared", "empty", "different"],
)
def test_each_life_sees_files_as_in_place_and_changes_none(worker_files, create_overlay, tmp_path):
    write_files(tmp_path / "project", FILES)
    write_files(tmp_path / "disk", worker_files)
    overlay, directory = create_overlay(tmp_path / "disk/model")
    verifier, generator = InputVerifier(tmp_path / "project/model"), random.Random(0)
    for index in range(40):
        operations = [
            (generator.choice(["read", "append", "delete"]), generator.choice(NAMES))
            for _ in range(6)
        ]
        write_files(in_place := tmp_path / f"reference/{index}", FILES)
        expected_texts = apply_operations(operations, in_place / "model", lambda _: None)
        texts, result = run_life(overlay, directory, verifier, operations)
        assert (result.status, texts) == ("ok", expected_texts)
        assert result.output_files == {
            name.removeprefix("model/") if "/" in name else f"__parent__/{name}": text.encode()
            for name, text in read_files(in_place).items()
            if text != FILES.get(name)
        }
    assert read_files(tmp_path / "project") == FILES
    assert read_files(tmp_path / "disk") == worker_files


@requires_symlinks
def test_files_are_readable_without_being_resolved(create_overlay, tmp_path):
    write_files(tmp_path / "project", FILES)
    _, directory = create_overlay(tmp_path / "project/model")
    assert [(directory / name).read_text() for name in NAMES[:4]] == list("abcd")


def test_file_edited_during_sweep_fails_life(create_overlay, tmp_path):
    write_files(tmp_path / "project", FILES)
    overlay, directory = create_overlay(tmp_path / "project/model")
    verifier = InputVerifier(tmp_path / "project/model")
    run_life(overlay, directory, verifier, [("append", "a.txt")])
    (tmp_path / "project/model/a.txt").write_text("edited")
    _, result = run_life(overlay, directory, verifier, [("read", "a.txt")])
    assert result.status == "error"
    assert result.message.startswith("a.txt has changed since the sweep started")
