import os
from pathlib import Path

from pyimos_bridge import model_path, run_experiment
from pyimos_bridge.host import model_files
from pyimos_bridge.host.model_files import list_model_names
from tests.support.bridge_commands import invoke_cli


def test_models_command_works_without_netlogo_and_preserves_modified_files(home, monkeypatch):
    monkeypatch.setenv("NETLOGO_HOME", str(home))  # an empty directory
    invoke_cli("netlogo", "models", "copies")
    assert {path.stem for path in Path("copies").glob("*.nlogo")} == set(list_model_names())
    Path("copies/maze.nlogo").write_text("modified")
    assert "maze.nlogo differs" in invoke_cli("netlogo", "models", "copies").stdout
    assert Path("copies/maze.nlogo").read_text() == "modified"


def test_bundled_experiments_read_and_write_in_working_directory(home, netlogo, monkeypatch):
    # A short copy of the experiments stands in for the installed package.
    text = model_path("foragers").read_text(encoding="utf-8").replace("repeat 100", "repeat 1")
    package = Path("package").resolve()
    package.mkdir()
    (package / "foragers.nlogo").write_text(text, encoding="utf-8")
    package_files = sorted(package.iterdir())
    monkeypatch.setattr(model_files, "get_models_directory", lambda: package)
    (working_directory := home / "<a> & é").mkdir()
    monkeypatch.chdir(working_directory)
    for name in ("train", "evaluate"):
        run_experiment("foragers", name, threads=1, traces=False, netlogo=netlogo)
    assert len(list(working_directory.glob("trained-*.imos"))) == 5
    assert sorted(package.iterdir()) == package_files


def test_hosted_bundled_model_writes_in_working_directory(host, tmp_path):
    original_directory = host.call_function(os.getcwd)
    host.call_function(os.chdir, tmp_path)
    model = host.open("maze")
    host.call_function(os.chdir, original_directory)
    model.command('set record-trace? true setup go save-learner "a.imos" export-world "a.csv"')
    assert {path.name for path in tmp_path.iterdir()} == {"a.imos", "a.csv", "traces"}
