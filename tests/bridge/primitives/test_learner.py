"""The primitives that create, step, copy, save and load a learner, in a real NetLogo."""

import json

import pytest

import pyimos
from pyimos_bridge import NetLogoError, literal
from tests.support.paths import DATA_DIRECTORY


def test_2011_primitives_replay_recorded_lives(model):
    paths = sorted(DATA_DIRECTORY.glob("imos_lives/*.json"))
    assert paths
    for path in paths:
        life = json.loads(path.read_text())
        inputs = (life[key] for key in ("threshold", "max_length", "interactions", "steps"))
        replies = model.report(f"replay-life {' '.join(map(literal, inputs))}")
        assert [action for action, _ in replies[:-1]] == [step[0] for step in life["steps"]]
        expected_labels = [action + outcome for action, outcome, _ in life["steps"]]
        assert [label for _, label in replies] == ["", *expected_labels]


def test_turtles_have_independent_learners(model):
    def collect_actions(turtle_1_outcome):
        """Return the actions of turtle 0, and those of turtle 1."""
        model.command('clear-all create-turtles 2 [ start-learner [["seed" 4]] ]')
        step_0 = '[ imos:next-action item (i mod 3) ["t" "t" "f"] ] of turtle 0'
        step_1 = f'[ imos:next-action "{turtle_1_outcome}" ] of turtle 1'
        action_pairs = model.report(f"n-values 200 [ i -> list {step_0} {step_1} ]")
        return list(zip(*action_pairs, strict=True))

    first_run, second_run = collect_actions("t"), collect_actions("f")
    assert first_run[0] == second_run[0]
    assert first_run[1] != second_run[1]


def test_random_seed_reproduces_run_and_init_draws_no_random_number(model):
    def collect_actions(seed):
        model.command(f"random-seed {seed} setup 3")
        return model.report("collect-actions 50")

    assert collect_actions(5) == collect_actions(5) != collect_actions(6)
    model.command("random-seed 1 set result random 1e9 random-seed 1 imos:init 5 4")
    assert model.report("result = random 1e9")


def test_step_all_matches_individual_steps(model):
    states = []
    for procedure in ("go", "go-agentset"):
        model.command(f"random-seed 2 setup 20 repeat 100 [ {procedure} ]")
        states.append(
            model.report("map [ t -> [ list action imos:satisfaction ] of t ] sort turtles")
        )
    assert states[0] == states[1]
    model.command('ask turtles [ set outcome ["new" 7] ] imos:step-all turtles outcome action')
    assert model.report("remove-duplicates [ imos:recent-satisfaction 1 ] of turtles") == [7]


def test_step_all_failure_keeps_actions_synchronized_with_learners(model):
    model.command('setup 30 repeat 5 [ go ] ask turtle 20 [ set outcome "odd" ]')
    with pytest.raises(NetLogoError, match=r"'odd' is undeclared.*\(turtle 20\)"):
        model.command("imos:step-all turtles outcome action")
    assert model.report("all? turtles [ action = imos:start ]")
    assert model.report("[ imos:age ] of turtle 19 - [ imos:age ] of turtle 20") == 1


def test_save_and_resume_use_python_learner_format(model, tmp_path):
    model.command('setup 1 repeat 100 [ go ] ask turtle 0 [ imos:save "a b/é.imos" ]')
    learner = pyimos.load(tmp_path / "a b" / "é.imos")
    model.command('setup 1 ask turtle 0 [ imos:resume "a b/é.imos" ]')
    assert model.report("[ imos:start ] of turtle 0") == learner.start()
    actions = model.report('[ n-values 50 [ imos:next-action "f" ] ] of turtle 0')
    assert actions == [learner.step("f") for _ in range(50)]


def test_inherit_makes_independent_copy(model):
    def report_schemas(who):
        return model.report(f"[ imos:strongest-schemas 1000 ] of turtle {who}")

    model.command("setup 1 repeat 100 [ go ] ask turtle 0 [ hatch 2 ]")
    model.command("ask turtle 1 [ imos:inherit turtle 0 set action imos:start ]")
    parent_schemas = report_schemas(0)
    assert report_schemas(1) == parent_schemas != []
    model.command('ask turtle 1 [ repeat 20 [ set action imos:next-action "f" ] ]')
    assert report_schemas(0) == parent_schemas != report_schemas(1)
    assert not model.report("[ imos:has-learner? ] of turtle 2")


def test_turtle_with_reused_who_number_has_no_learner(model):
    model.command("setup 2 clear-turtles create-turtles 1")
    assert model.report("list imos:learner-count [ imos:has-learner? ] of turtle 0") == [0, False]


@pytest.mark.parametrize("creation", ['imos:create "imos" []', "imos:init 5 4"])
def test_monitors_use_proclivity_given_with_known_outcome(model, creation):
    model.command(
        f'{creation} imos:interaction "a" "x" 1 set result imos:start '
        'foreach [ 1 50 50 50 ] [ r -> set result (imos:next-action "x" r) ]'
    )
    assert model.report("list imos:satisfaction imos:recent-satisfaction 2") == [37.75, 50]


def test_conflicting_declaration_is_error_except_after_init(model):
    declarations = 'imos:interaction "a" "x" 1 imos:interaction "a" "x" 2'
    model.command(f"imos:init 5 4 {declarations} set result imos:start {declarations}")
    assert model.report("imos:interactions") == [["a", "x", 1]]
    with pytest.raises(NetLogoError, match="revalue"):
        model.command(f'imos:create "imos" [] {declarations}')


def test_load_takes_netlogo_seed_and_resume_keeps_saved_stream(model):
    model.command('imos:create "random" [] declare-interactions imos:save "random.imos"')

    def list_actions(primitive, seed):
        model.command(f'random-seed {seed} {primitive} "random.imos" set result imos:start')
        return tuple(model.report('n-values 40 [ imos:next-action "t" ]'))

    assert len({list_actions("imos:load", seed) for seed in (1, 2, 3, 3)}) == 3
    assert len({list_actions("imos:resume", seed) for seed in (1, 2, 3)}) == 1
