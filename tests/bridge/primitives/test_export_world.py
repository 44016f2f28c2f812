"""NetLogo's export-world and import-world, with learners in the model."""

import pytest

import pyimos
from pyimos_bridge import literal
from tests.support.paths import DATA_DIRECTORY


def test_export_and_import_preserve_learners_of_every_agent_type(model):
    model.command("setup 3 create-ants 1 [ start-learner [] ]")
    model.command("repeat 120 [ go ] ask turtle 1 [ die ]")
    model.command("ask patch 1 2 [ imos:init 2 3 declare-interactions ]")
    model.command('imos:create "reactive" [] declare-interactions')
    model.command(
        "ask turtle 0 [ create-link-with turtle 2 [ imos:init 1 1 ] ] set result imos:start"
    )
    model.command('export-world "world.csv"')
    state_reporter = (
        "(list collect-actions 100 sort [ imos:satisfaction ] of turtles imos:learner-count "
        'imos:next-action "t" [ imos:interactions ] of patch 1 2)'
    )
    expected_state = model.report(state_reporter)
    model.command('setup 7 import-world "world.csv"')
    assert model.report(state_reporter) == expected_state
    assert expected_state[2] == 6


def test_import_reads_stored_format_1_world(model):
    model.command(f"import-world {literal(str(DATA_DIRECTORY / 'format_1' / 'world.csv'))}")
    lives = model.report("map [ t -> [ list imos:age imos:satisfaction ] of t ] sort turtles")
    model.command("resize-world -7 7 -7 7")  # restores the bounds of the shared model
    assert lives == [[40, 0.75], [40, 0.65], [0, 0]]


def test_import_reads_stored_format_2_world_with_shared_learner(model):
    model.command(f"import-world {literal(str(DATA_DIRECTORY / 'format_2' / 'world.csv'))}")
    assert model.report("[ imos:age ] of turtles") == [20, 20]
    model.command("ask turtle 0 [ imos:set-learning false ]")
    choices = '[ map [ cue -> imos:choose-action cue [ "a" "b" ] ] [ "b" "a" ] ] of turtle 1'
    assert model.report(choices) == ["b", "a"]


@pytest.mark.parametrize("commands", ["", "clear-all", 'import-world "world.csv"'])
def test_recording_continues_after_import(commands, model, tmp_path):
    model.command('setup 1 imos:record "traces" repeat 5 [ go ] export-world "world.csv"')
    model.command(f'{commands} import-world "world.csv" repeat 10 [ go ] clear-all')
    trace = pyimos.read_trace(tmp_path / "traces").sort_values("step")
    assert trace["step"].tolist() == list(range(1, 16))
    assert trace["tick"].tolist() == list(range(15))


def test_import_does_not_start_recording(model, tmp_path):
    model.command('setup 1 imos:record "traces" repeat 5 [ go ] export-world "world.csv"')
    model.command('setup 1 import-world "world.csv" repeat 10 [ go ] clear-all')
    assert len(pyimos.read_trace(tmp_path / "traces")) == 5
