"""The primitives that record traces, in a real NetLogo."""

import pyimos
from pyimos_bridge import literal


def test_clear_all_writes_trace_with_custom_columns_and_phases(model, tmp_path):
    model.command('imos:record "traces" imos:trace-columns ["load" ["weather" "result"]]')
    model.command('set result "dry" create-turtles 1 [ start-learner [] ]')
    model.command("create-ants 1 [ set load 2.5 set xcor 3 start-learner [] ] repeat 10 [ go ]")
    model.command('ask ant 1 [ imos:revalue "a" "t" 4 ] go imos:trace-map ["#."] go clear-all')
    trace = pyimos.read_trace(tmp_path / "traces")
    turtle_rows, ant_rows = (trace[trace["agent"] == who] for who in (0, 1))
    assert turtle_rows["phase"].tolist() == [1] * 11 + [2]
    assert ant_rows["phase"].tolist() == [1] * 10 + [2, 3]
    last_row = ant_rows[["x", "load", "weather", "tick", "step"]].iloc[-1]
    assert last_row.tolist() == [3, 2.5, "dry", 11, 12]
    assert turtle_rows["load"].isna().all()
    assert trace["life"].nunique() == 2
    settings = pyimos.life_settings(trace, ant_rows["life"].iloc[0])
    assert settings["phases"][-1]["map"] == ["#."]
    learner = pyimos.Imos(settings["interactions"], seed=settings["learner_seed"])
    replayed_actions = [learner.start(), *map(learner.step, ant_rows["outcome"][:9])]
    assert replayed_actions == ant_rows["action"][:10].tolist()


def test_each_run_writes_separate_file(model, tmp_path):
    for step_count in (3, 4):
        model.command(f'setup 1 imos:record "traces" repeat {step_count} [ go ]')
        path = model.report("imos:write-trace")
        assert len(pyimos.read_trace(path)) == step_count
        model.command("go")
    model.command("clear-all")
    assert pyimos.read_trace(tmp_path / "traces").groupby("file").size().tolist() == [5, 4]


def test_labels_with_special_characters_round_trip_through_trace_and_export(model):
    labels = ['say "hi"', "two\nlines\r", "back\\slash", "日本語 😀", "] die [", "", "\t=1+1"]
    model.command(f'imos:record "t" imos:create "random" [] set result {literal(labels)}')
    model.command("foreach result [ name -> imos:interaction name name 1 ]")
    actions = model.report("n-values 80 [ first imos:step imos:start 0 ]")
    assert set(actions) == set(labels)
    trace = pyimos.read_trace(model.report("imos:write-trace"))
    assert trace["outcome"][1:].tolist() == actions[:-1]
    model.command('export-world "world.csv" import-world "world.csv"')
    assert [action for action, _, _ in model.report("imos:interactions")] == labels
