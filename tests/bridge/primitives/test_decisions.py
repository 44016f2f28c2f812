"""The observation-first primitives, in NetLogo."""

import pytest

import pyimos
from pyimos.analysis.conditions import group_by_condition
from pyimos.analysis.lives import split_lives
from pyimos_bridge import NetLogoError
from tests.support.netlogo import write_model

SHARE = 'imos:share-learner "all"'
SHARE_Q_LEARNING = f'imos:create "q-learning" [] {SHARE}'
CHOICES = "map [ cue -> imos:choose-action cue [ 0 1 ] ] [ 0 1 1 0 1 0 ]"
DECIDE = (
    "let cue random 2 set action imos:choose-action cue [ 0 1 ] "
    "imos:add-reward ifelse-value action = cue [ 1 ] [ 0 ]"
)
FATAL_CHOICE = '__ignore imos:choose-action 0 [ "a" ] imos:add-reward -5 die'
LIVES = "map [ t -> [ (list who action imos:age imos:satisfaction) ] of t ] sort turtles"


def build_turnover_code(tick_count):
    """Return code in which turtles decide, die and are replaced."""
    return (
        f"repeat {tick_count} [ foreach sort turtles [ t -> ask t [ {SHARE} {DECIDE} "
        f"if random 8 = 0 [ hatch 1 [ {SHARE} ] die ] ] ] tick ]"
    )


def test_shared_learner_is_trained_saved_loaded_and_frozen(model, tmp_path):
    model.command("create-turtles 5")
    model.command(f"repeat 60 [ ask turtles [ {SHARE} {DECIDE} imos:end-episode ] ]")
    model.command('ask turtle 0 [ imos:save "all.imos" ] clear-all')
    model.command(f'imos:load "all.imos" {SHARE} imos:set-learning false')
    model.command(f"create-turtles 1 [ {SHARE} ]")
    assert model.report(f"[ {CHOICES} ] of turtle 0") == [0, 1, 1, 0, 1, 0]
    assert type(pyimos.load(tmp_path / "all.imos")) is pyimos.FittedQ


def test_frozen_shared_random_stays_random(model):
    model.command(f'imos:create "random" [] {SHARE} imos:set-learning false')
    model.command(f"create-turtles 1 [ {SHARE} ]")
    assert set(model.report("[ n-values 40 [ imos:choose-action 0 [ 0 1 ] ] ] of turtle 0")) == {
        0,
        1,
    }


def test_choice_is_reported_unchanged(model):
    model.command('imos:create "reactive" []')
    actions = ["1", 1, True, 0.1, 'é "x"']
    code = 'map [ a -> imos:choose-action 0 (list a) ] [ "1" 1 true 0.1 "é \\"x\\"" ]'
    assert [(type(a) is bool, a) for a in model.report(code)] == [(a is True, a) for a in actions]


def test_only_new_learner_draws_random_number(model):
    model.command("random-seed 5 __ignore imos:choose-action 0 [ 0 1 ]")
    model.command(f"{SHARE} repeat 9 [ {SHARE} __ignore imos:choose-action 0 [ 0 1 ] ]")
    number = model.report("random-float 1")
    model.command('random-seed 5 imos:create "random" []')
    assert model.report("random-float 1") == number


def test_share_learner_rejoins_after_create(model):
    model.command(f"{SHARE_Q_LEARNING} __ignore imos:choose-action 0 [ 0 ] {SHARE}")
    model.command(f'imos:create "q-learning" [] {SHARE}')
    assert model.report("list imos:schema-count imos:age") == [1, 0]


def test_monitors_do_not_change_run(model):
    results = []
    for monitor_code in ("", "__ignore imos:learner-count"):
        model.command(f"random-seed 2 setup 0 {SHARE_Q_LEARNING} create-turtles 6")
        model.command(build_turnover_code(40).replace("] ] tick", f"] {monitor_code} ] tick"))
        results.append(model.report(LIVES))
    assert results[0] == results[1]


def test_default_learner_repeats_run_on_both_transports(hosts, one_netlogo, tmp_path):
    path, results = write_model(tmp_path, "turtles-own [ action ]"), []
    for transport in ("jpype", "pipe"):
        model = hosts(one_netlogo).open_untracked(path, transport=transport)
        model.command(f"random-seed 3 reset-ticks create-turtles 6 {build_turnover_code(30)}")
        results.append(model.report(LIVES))
        model.close()
    assert results[0] == results[1]


def test_death_ends_episode_before_save(model, tmp_path):
    model.command(f'imos:create "q-learning" [ [ "rate" 1 ] ] {SHARE} create-turtles 3')
    model.command(f'ask turtles [ {SHARE} __ignore imos:choose-action who [ "a" ] ]')
    model.command("ask turtle 0 [ imos:add-reward -5 die ] tick")
    model.command('ask turtle 1 [ __ignore imos:choose-action 9 [ "a" ] ]')
    model.command('ask turtle 2 [ imos:add-reward -7 die ] imos:save "all.imos"')
    samples = pyimos.load(tmp_path / "all.imos").sample_decisions(10)
    values = {sample.observation[0]: sample.values[0] for sample in samples}
    assert values == {0: -5, 1: 0, 2: -7, 9: 0}


@pytest.mark.parametrize(
    "code", ["imos:set-learning false", "ask turtle 1 [ imos:inherit turtle 2 ]"]
)
def test_death_ends_episode_before_freezing_or_copying(model, tmp_path, code):
    model.command(f'imos:create "q-learning" [ [ "rate" 1 ] ] {SHARE}')
    model.command(f"create-turtles 3 [ {SHARE} ] ask turtle 0 [ {FATAL_CHOICE} ] {code}")
    model.command('ask turtle 1 [ imos:save "all.imos" ]')
    assert pyimos.load(tmp_path / "all.imos").sample_decisions(1)[0].values == [-5]


def test_default_learner_avoids_action_that_was_fatal_just_before_freezing(model):
    model.command(f"{SHARE} create-turtles 20 [ {SHARE} ]")
    model.command('ask turtles [ if imos:choose-action 0 [ "a" "b" ] = "b" [ imos:end-episode ] ]')
    model.command("ask turtles with [ imos:age = 0 ] [ imos:add-reward -5 die ]")
    model.command("imos:set-learning false")
    assert model.report('n-values 20 [ imos:choose-action 0 [ "a" "b" ] ]') == ["b"] * 20


@pytest.mark.parametrize("ending", ["clear-all", "close"])
def test_trace_has_last_deaths_and_no_pending_decision(host, transport, tmp_path, ending):
    model = host.open(write_model(tmp_path, ""), transport=transport)
    model.command(f'imos:record "traces" {SHARE_Q_LEARNING} create-turtles 2 [ {SHARE} ]')
    model.command('ask turtle 0 [ __ignore imos:choose-action 0 [ "b" ] ]')
    model.command(f"ask turtle 1 [ {FATAL_CHOICE} ]")
    if ending == "close":
        model.close()
    else:
        model.command(ending)
    rows = pyimos.read_trace(tmp_path / "traces")[["agent", "outcome", "proclivity"]]
    assert rows.to_numpy().tolist() == [[1, "(end)", -5]]


def test_death_is_learned_by_next_tick(model):
    model.command(f'imos:create "q-learning" [ [ "rate" 1 ] [ "exploration" 0 ] ] {SHARE}')
    model.command(f"create-turtles 100 [ {SHARE} ]")
    model.command('ask turtle 0 [ __ignore imos:choose-action 0 [ "a" ] imos:add-reward -1 die ]')
    model.command("tick")
    assert model.report('n-values 20 [ imos:choose-action 0 [ "a" "b" ] ]') == ["b"] * 20


def test_export_and_import_preserve_sharing_and_pending_episodes(model):
    model.command(f'{SHARE_Q_LEARNING} imos:share-learner "alias" create-turtles 6')
    model.command('ask patch 0 0 [ imos:create "imos" [] ]')
    patch_code = "ask patch 0 0 [ imos:add-reward imos:choose-action (ticks mod 3) [ -1 0 1 ] ]"
    run_code = build_turnover_code(20).replace("] tick", f"] {patch_code} tick")
    state_reporter = f"list ({LIVES}) ([ list imos:satisfaction imos:schema-count ] of patch 0 0)"
    model.command(f'{run_code} export-world "world.csv" {run_code}')
    expected_state = model.report(state_reporter)
    model.command(f'setup 1 import-world "world.csv" {run_code}')
    assert model.report(state_reporter) == expected_state
    model.command('imos:create "random" [] imos:share-learner "alias"')
    assert model.report("imos:schema-count") == 2


def test_inherited_learner_is_copy_with_new_episode(model):
    model.command(f'create-turtles 1 [ imos:create "imos" [] repeat 30 [ {DECIDE} ] ]')
    model.command("ask turtle 0 [ hatch 1 [ imos:inherit myself imos:add-reward 9 ] ]")
    assert model.report("[ imos:schema-count ] of turtle 1") > 0
    model.command("ask turtle 1 [ repeat 3 [ __ignore imos:choose-action 0 [ 0 1 ] ] ]")
    assert [life[2] for life in model.report(LIVES)] == [29, 2]
    assert model.report("[ imos:satisfaction ] of turtle 1") == 0


def test_trace_mixes_interfaces_and_records_deaths(model, tmp_path):
    model.command(f'setup 1 imos:record "traces" {SHARE_Q_LEARNING} repeat 2 [ go ]')
    model.command(
        f'create-turtles 1 [ {SHARE} imos:add-reward 9 __ignore imos:choose-action 0.25 [ "a" ] '
        'imos:add-reward 1 imos:end-episode set xcor 2 __ignore imos:choose-action 1 [ "b" ] '
        'imos:add-reward 2 __ignore imos:choose-action 3.2 [ "c" ] imos:add-reward 3 ]'
    )
    monitors = "(list imos:age imos:satisfaction imos:recent-satisfaction 1)"
    assert model.report(f"[ {monitors} ] of turtle 1") == [2, 1.5, 2]
    model.command("ask turtle 1 [ die ]")
    trace = pyimos.read_trace(model.report("imos:write-trace"))
    columns = ["episode", "observation", "action", "outcome", "proclivity", "x"]
    assert trace.loc[trace["agent"] == 1, columns].to_numpy().tolist() == [
        [1, "0.25", "a", "(end)", 1, 0],
        [2, "1", "b", "3", 2, 2],
        [2, "3.2", "c", "(end)", 3, 2],
    ]
    assert trace.loc[trace["agent"] == 0, "episode"].isna().tolist() == [True, True]
    assert "q-learning" in pyimos.write_report(trace, tmp_path / "report.html").read_text()


def test_report_has_condition_per_shared_learner(model, tmp_path):
    model.command('imos:record "traces"')
    for name, reward in [("fish", 1), ("sharks", 3)]:
        model.command(
            f'create-turtles 2 [ imos:create "random" [] imos:share-learner "{name}" '
            f"repeat 4 [ __ignore imos:choose-action 0 [ 0 ] imos:add-reward {reward} ] ]"
        )
    trace = pyimos.read_trace(model.report("imos:write-trace"))
    html = pyimos.write_report(trace, tmp_path / "report.html").read_text()
    assert "highest with sharks (3.000), and lowest with fish (1.000)" in html


def test_short_lives_with_different_rewards_form_one_condition(model):
    model.command(f'imos:record "traces" {SHARE_Q_LEARNING} create-turtles 6')
    model.command(build_turnover_code(20))
    lives = split_lives(pyimos.read_trace(model.report("imos:write-trace")))
    assert [len(group) for group in group_by_condition(lives).values()] == [len(lives)]


def test_q_learning_is_frozen_with_next_action(model):
    model.command('imos:create "q-learning" [] imos:set-learning false declare-interactions')
    model.command('__ignore imos:start repeat 5 [ __ignore imos:next-action "t" ]')
    assert model.report("list imos:age imos:schema-count") == [5, 0]


CHOOSE = 'imos:create "reactive" [] __ignore imos:choose-action [ 0 0 ] [ 0 ]'
ERRORS = {
    f"{CHOOSE} __ignore imos:choose-action [ 0 0 ] []": "actions is empty",
    f"{CHOOSE} __ignore imos:choose-action [ 0 ] [ 0 ]": "earlier ones had 2",
    f'{CHOOSE} __ignore imos:choose-action [ 0 "0" ] [ 0 ]': "was a number earlier",
    "__ignore imos:choose-action self [ 0 ]": "observation must .* not an agent: .turtle 0",
    "__ignore imos:choose-action turtles [ 0 ]": "not an agentset",
    "__ignore imos:choose-action (list 1 patch-here) [ 0 ]": "Item 1 of observation .* an agent",
    "__ignore imos:choose-action (list nobody) [ 0 ]": "not nobody",
    "__ignore imos:choose-action [ [ 1 ] ] [ 0 ]": "not a list",
    "__ignore imos:choose-action 0 (list self)": "Item 0 of actions .* an agent",
    f"{CHOOSE} imos:add-reward 1e16": "reward must be from",
    f'imos:create "imos" [] {SHARE}': "imos learner cannot be shared",
    f"{CHOOSE} {SHARE}": "reactive learner cannot be shared",
    f"{CHOOSE} __ignore imos:start": "takes observations",
    f'{CHOOSE} __ignore imos:next-action "t"': "takes observations",
    f"{CHOOSE} declare-interactions": "takes observations",
    "start-learner [] __ignore imos:choose-action 0 [ 0 ]": "takes outcomes",
    "start-learner [] imos:set-learning false": "can be frozen only",
    "imos:set-learning false": "has no learner",
}


def test_invalid_use_raises_runtime_error_that_names_cause(model):
    for code, message in ERRORS.items():
        with pytest.raises(NetLogoError, match=message):
            model.command(f"setup 0 create-turtles 1 [ {code} ]")
