"""The shipped models in real NetLogo, and their parity with the embedded worlds."""

import re
from types import SimpleNamespace
from xml.etree import ElementTree

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import pyimos
from pyimos.worlds.map_files import read_map
from pyimos_bridge import NetLogoError, literal, model_path
from pyimos_bridge.adapters.model_bindings import get_model_binding
from pyimos_bridge.host.model_copies import copy_models
from pyimos_bridge.host.model_files import list_model_names
from pyimos_bridge.host.stored_experiments import list_experiment_names
from tests.support.netlogo import MODEL_SECTION_SEPARATOR, run_stock_experiment

HEADINGS = [
    "WHAT IS IT?",
    "HOW IT WORKS",
    "HOW TO USE IT",
    "THINGS TO NOTICE",
    "THINGS TO TRY",
    "EXTENDING THE MODEL",
    "CREDITS AND REFERENCES",
]
OCCLUDED_MAP = ["#########", "#+..#...#", "#.#...#+#", "#...#...#", "##.....^#", "#########"]
for_each_model = pytest.mark.parametrize("name", list_model_names())


@for_each_model
def test_model_has_info_tab_and_experiments(name):
    info = model_path(name).read_text(encoding="utf-8").split(MODEL_SECTION_SEPARATOR)[2]
    assert [line for line in re.findall(r"^## (.*)", info, re.M) if line in HEADINGS] == HEADINGS
    experiments = list_experiment_names(model_path(name))
    assert experiments
    assert all(experiment in info for experiment in experiments)


@for_each_model
def test_model_state_is_equal_over_both_transports(name, host):
    states = []
    for transport in ("jpype", "pipe"):
        model = host.open(name, transport=transport)
        model.command("random-seed 3 setup repeat 20 [ go ]")
        assert model.report("ticks > 0 and imos:learner-count > 0")
        poses = "map [ each -> [ (list xcor ycor heading) ] of each ] sort turtles"
        states.append(model.report(poses))
    assert states[0] == states[1]


@for_each_model
def test_model_runs_under_stock_headless_script(name, netlogo, home, tmp_path):
    copy_models(tmp_path)
    path = tmp_path / f"{name}.nlogo"
    # The model's first experiment, cut to one short run of each setting.
    text = re.sub(r'repetitions="\d+"', 'repetitions="1"', path.read_text(encoding="utf-8"))
    text = text.replace("<go>repeat 100 ", "<go>repeat 1 ")
    path.write_text(re.sub(r'timeLimit steps="\d+"', 'timeLimit steps="5"', text), encoding="utf-8")
    table, errors = run_stock_experiment(
        netlogo, path, list_experiment_names(path)[0], "--threads", "1"
    )
    assert "error" not in errors.lower()
    results = pyimos.read_behaviorspace(table)
    assert (results.groupby("run")["step"].max() == 5).all()
    assert results.notna().all(axis=None)


def test_copied_models_use_netlogo_format_and_behave_equally(netlogo, host, tmp_path):
    assert copy_models(tmp_path, netlogo) == copy_models(tmp_path, netlogo) == []
    copies = sorted(tmp_path.glob("*.nlogox" if netlogo.release >= (7,) else "*.nlogo"))
    assert [copy.stem for copy in copies] == list_model_names()
    for copy in copies:
        assert list_experiment_names(copy) == list_experiment_names(model_path(copy.stem))
    histories = []
    for model in map(host.open, ["open-space", tmp_path / f"open-space{copies[0].suffix}"]):
        model.command("random-seed 3 setup repeat 50 [ go ]")
        histories.append(model.report("history"))
    assert histories[0] == histories[1]


def test_maze_saves_map_and_learner_for_python(host, tmp_path):
    rows, learner = tmp_path / "rows.txt", tmp_path / "learner.imos"
    rows.write_text("an earlier file")
    model = host.open("maze")
    model.command('set maze "small-loop" setup repeat 200 [ go ] set brush 0 brush-wall patch 0 0')
    model.command(f"save-map {literal(str(rows))} save-learner {literal(str(learner))}")
    world = pyimos.make_world("small-loop", map=rows)
    assert [world.x, world.y, world.heading] == model.report(
        "[(list xcor ycor heading)] of turtle 0"
    )
    assert read_map(rows).is_free(0, 0) != read_map("small-loop").is_free(0, 0)
    assert pyimos.load(learner).state() == model.learner().state()


def test_maze_save_map_before_setup_keeps_existing_file(host, tmp_path):
    path = tmp_path / "rows.txt"
    path.write_text("an earlier file")
    with pytest.raises(NetLogoError, match="Press SETUP first"):
        host.open("maze").command(f"save-map {literal(str(path))}")
    assert path.read_text() == "an earlier file"


def test_write_map_with_invalid_rows_keeps_existing_file(host, tmp_path):
    path = tmp_path / "rows.txt"
    path.write_text("an earlier file")
    with pytest.raises(NetLogoError, match="invalid character '!'"):
        host.open("maze").command(f'imos:write-map {literal(str(path))} [ ">." ".!" ]')
    assert path.read_text() == "an earlier file"


def test_maze_optimum_follows_walls_and_proclivities(host):
    model, optima = host.open("maze"), []
    for command, world, proclivities in [
        ("setup", "corridor", {}),
        ('ask turtles [ imos:revalue ">" "t" 4 ]', "corridor", {">t": 4}),
        ("set brush true foreach sort patches brush-wall", "corridor", {">t": 4}),
        ('change-map imos:world-map "simple-loop"', "corridor", {">t": 4}),
        ('set maze "small-loop" setup', "small-loop", {}),
    ]:
        model.command(f'{command} ask turtles [ imos:interaction "<" "t" -1 ]')
        optima.append(model.report("optimum"))
        rows = model.report("maze-rows")
        assert optima[-1] == pyimos.optimum(world, map=rows, proclivities=proclivities)
    assert len(set(optima)) == len(optima)


@pytest.mark.parametrize("name", ["maze", "colony"])
def test_every_kind_in_learner_chooser_runs(name, host):
    text = model_path(name).read_text(encoding="utf-8")
    kinds = re.search(r"^learner\nlearner\n(.*)", text, re.M)[1].split()
    assert {'"fitted-q"', '"q-learning"'} < set(kinds)
    model = host.open(name)
    before, after = ("set population 3", "") if name == "colony" else ("", "show-schemas")
    for kind in kinds:
        model.command(f"set learner {kind} {before} setup repeat 30 [ go ] {after}")
        trace = model.trace()
        assert pyimos.life_settings(trace, trace["life"].iloc[0])["learner"] == kind.strip('"')


def test_foragers_loaded_and_frozen_learner_approaches_rule(host, tmp_path):
    model = host.open("foragers")
    trained = literal(str(tmp_path / "trained.imos"))
    model.command(f"random-seed 1 setup show-policy repeat 400 [ go ] save-learner {trained}")
    model.command(f"set learning? false load-learner {trained}")
    policy = model.report("(imos:policy sensor-names)")
    model.command("repeat 100 [ go ] show-policy")
    assert model.report("mean-reward rule-followers 100 > mean-reward wanderers 100 + 0.1")
    assert model.report("relative-gain") > 70
    assert model.report("(imos:policy sensor-names)") == policy != []


def test_maze_experiments_reset_files_that_override_their_variables():
    text = model_path("maze").read_text(encoding="utf-8")
    for experiment in ElementTree.fromstring(text[text.index("<experiments>") :].split("@#$")[0]):
        values = {
            value_set.get("variable"): [value.get("value") for value in value_set]
            for value_set in experiment.iter("enumeratedValueSet")
        }
        assert values["learner-file"] == ['""']
        assert len(values["maze"]) == 1 or values["map-file"] == ['""']


@pytest.mark.parametrize("world", ["open-space", "continuous"])
@pytest.mark.parametrize("engine", ["python", "netlogo"])
def test_new_targets_avoid_enclosed_region(world, engine, host):
    rows = ["#########", "#>..#...#", "#.+.#...#", "#...#...#", "#########"]
    trace = host.call_function(pyimos.run, world, "random", 1500, engine=engine, map=rows)
    assert trace["target_x"].nunique() > 1
    assert trace["target_x"].max() < 4


def test_textures_choose_recordings_replaces_simulator_but_not_rig(host):
    model = host.open("textures")
    for source, directory, expected in [
        ("simulator", False, "simulator"),
        ("simulator", "floors", "recordings"),
        ("rig", "floors", "rig"),
    ]:
        model.command(f"set source {literal(source)} use-recordings {literal(directory)}")
        assert model.report("source") == expected


@pytest.mark.parametrize("name", ["maze", "open-space", "continuous", "colony", "foragers"])
def test_experiment_variables_and_metrics_evaluate(name, host):
    model, text = host.open(name), model_path(name).read_text(encoding="utf-8")
    model.command("setup repeat 3 [ go ]")
    for variable in set(re.findall(r'variable="([^"]+)"', text)):
        assert model.report(variable) is not None
    for metric in set(re.findall(r"<metric>(.*)</metric>", text)):
        assert isinstance(model.report(metric), float | str | bool)


@pytest.mark.parametrize("world", ["corridor", "simple-loop", "small-loop"])
def test_maze_trace_is_equal_on_both_engines(world, host):
    changes = {1000: {"map": "small-loop"}, 1500: {"proclivities": {">f": -2.5}}}
    changes |= {2000: {"map": ["." * 12] * 11 + ["<" + "." * 11]}, 2200: {"map": ["." * 12] * 12}}
    for options in ({}, {"changes": changes, "threshold": 2}):
        netlogo_trace = host.call_function(pyimos.run, world, seed=4, engine="netlogo", **options)
        python_trace = pyimos.run(world, seed=4, **options)
        assert_frame_equal(
            netlogo_trace.drop(columns="life"), python_trace.drop(columns="life"), check_exact=True
        )
        assert netlogo_trace.attrs["phases"] == python_trace.attrs["phases"]


def test_imos_learns_corridor_on_netlogo_engine(host):
    trace = host.call_function(pyimos.run, "corridor", engine="netlogo")
    assert trace["proclivity"].tail(1000).mean() > trace["proclivity"].head(100).mean() + 1
    assert not ((trace["action"] == ">") & (trace["outcome"] == "f")).tail(1000).any()


@pytest.mark.parametrize(
    ("world", "learner", "options"),
    [
        ("corridor", "imos", {}),
        ("open-space", "imos", {}),
        ("open-space", "random", {"map": OCCLUDED_MAP}),
        ("continuous", "imos", {}),
        ("continuous", "random", {"map": OCCLUDED_MAP, "turn": 25, "stride": 0.35, "reach": 0.7}),
    ],
)
def test_python_world_replays_netlogo_trace_from_recorded_draws(world, learner, options, host):
    changes = {
        1500: {"proclivities": {">f": -3} | ({} if world == "corridor" else {"closer": 7.5})}
    }
    options = {"noise": 0.02, **options}
    netlogo_trace = host.call_function(
        pyimos.run, world, learner, engine="netlogo", changes=changes, **options
    )

    life = pyimos.Life(world, learner, **options)
    life.world._noise_stream = SimpleNamespace(random=iter(1.0 - netlogo_trace["flipped"]).__next__)
    if world != "corridor":
        targets = netlogo_trace[["target_x", "target_y"]].to_numpy()
        life.world.sample_target_cell = lambda: tuple(map(int, targets[life.steps]))
        assert netlogo_trace["outcome"].str.contains("x").sum() >= 3
    python_trace = life.run(3000, changes=changes).trace()
    assert netlogo_trace["flipped"].any()
    assert_frame_equal(
        netlogo_trace.drop(columns="life"), python_trace.drop(columns="life"), check_exact=True
    )


@pytest.mark.parametrize("world", ["corridor", "open-space", "continuous"])
def test_model_defaults_match_python_world(world, host):
    embedded = pyimos.make_world(world)
    binding = get_model_binding(embedded)
    model = host.open(binding.model)
    widgets = binding.widgets(embedded)
    if world != "corridor":
        default_sliders = model.report("sliders")
        model.command("set closer 0 set bump 0 use-paper-proclivities")
        assert model.report("sliders") == default_sliders
    assert {name: model.report(name) for name in widgets} == widgets
    model.command("setup go")
    assert model.trace().attrs["phases"][0]["map"] == read_map(world).rows
    assert model.trace().attrs["parameters"]["threshold"] == 5
    assert model.learner().options == pyimos.Imos(embedded.interactions).options


def test_slider_revalues_running_learner(host):
    model = host.open("open-space")
    model.command("random-seed 1 setup repeat 500 [ go ] set closer 2 repeat 500 [ go ]")
    approach_steps = model.trace().query("action == '>' and outcome == 't+|+'")
    assert approach_steps.groupby("phase")["proclivity"].unique().map(list).tolist() == [[20], [4]]


def test_strategy_reporter_matches_trace_analysis(host):
    model = host.open("open-space")
    names = []
    for seed in range(4):
        model.command(f"random-seed {seed} setup repeat 2000 [ go ]")
        names.append(model.report("strategy"))
        assert pyimos.strategies(model.trace())["strategy"].tolist() == names[-1:]
    assert set(names) != {"none"}


@pytest.mark.parametrize(("name", "steps"), [("template", 600), ("colony", 400)])
def test_template_and_colony_satisfaction_rises(name, steps, host):
    model = host.open(name)
    selection = "set population 60 set selection? true" if name == "colony" else ""
    model.command(f"random-seed 1 {selection} setup repeat {steps} [ go ]")
    trace = model.trace()
    by_time = trace.groupby(pd.cut(trace["tick"], [-1, 20, steps / 2, steps]), observed=True)
    early, _, late = by_time["proclivity"].mean()
    assert late > max(early, 0) + 0.5
    assert trace["life"].nunique() == (60 + 39 if name == "colony" else 1)


def test_tutorial_code_equals_template_model():
    tutorial = (
        model_path("template").parents[1] / "docs" / "tutorials/custom-world.md"
    ).read_text()
    built = "\n".join(re.findall(r"```netlogo\n(.*?)```", tutorial, re.S))
    code = model_path("template").read_text(encoding="utf-8").split(MODEL_SECTION_SEPARATOR)[0]
    assert built.split() == code.split()
