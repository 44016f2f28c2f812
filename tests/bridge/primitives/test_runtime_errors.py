"""Failures of primitives become NetLogo runtime errors, and leave the learners intact."""

import pytest

from pyimos_bridge import NetLogoError
from tests.support.paths import DATA_DIRECTORY


def test_too_deeply_nested_input_does_not_lose_agent_creation_event(model):
    nested_list = "reduce [ [ inner n ] -> (list inner) ] range 1100"
    with pytest.raises(NetLogoError, match="nested about 100 deep"):
        model.command(f'create-turtles 1 [ imos:create "imos" {nested_list} ]')
    model.command("ask turtles [ start-learner [] ]")
    assert model.report("imos:learner-count") == 1


def test_print_and_exception_in_learner_do_not_break_protocol(model):
    model.command(
        'imos:create "fault-injecting" [] imos:interaction "a" "t" 0 set result imos:start'
    )
    assert model.report('(imos:next-action "print" 0)') == "a"
    with pytest.raises(NetLogoError, match=r"ZeroDivisionError: .* line \d+ of my_learners.py"):
        model.report('(imos:next-action "raise" 0)')
    assert model.report("imos:interactions")[0] == ["a", "t", 0]


def test_invalid_calls_raise_runtime_errors_and_preserve_learner(model, tmp_path):
    learner_bytes = (DATA_DIRECTORY / "format_1" / "imos.imos").read_bytes()
    (tmp_path / "partial.imos").write_bytes(learner_bytes[:300])
    (tmp_path / "invalid.txt").write_text("###\n#^o\n")
    (tmp_path / "empty.txt").write_text("###\n#.#\n")
    model.command("setup 1 repeat 20 [ go ]")
    for code, expected_message in [
        ('show imos:next-action "odd"', "undeclared and has no proclivity"),
        ('show (imos:step "odd")', "undeclared and has no proclivity"),
        ('show (imos:step "t" 1 2)', "at most 2 inputs"),
        ('imos:revalue "a" "t" 1e99', "must be from"),
        ('imos:load "partial.imos"', "partial.imos is truncated"),
        ('imos:load "invalid.txt"', "not a pyimos learner file"),
        ('imos:load "missing.imos"', "missing.imos: No such file"),
        ('show imos:world-map "coridor"', "Did you mean 'corridor'"),
        ('show imos:read-map "invalid.txt"', "character 'o' in line 2"),
        ('show imos:read-map "empty.txt"', "no agent"),
        ("imos:init -1 4", "threshold must be from 0"),
        ('imos:create "imso" []', "Did you mean 'imos'"),
        ('imos:create "imos" [["treshold" 3]]', "Did you mean 'threshold'"),
        ('imos:create "imos" ["ties" "first"]', "options must be a list of pairs"),
        ("show imos:recent-satisfaction -5", "steps must be from 1"),
        ("ask patch-here [ show imos:start ]", "has no learner"),
        ("ask patch-here [ imos:init 5 4 show imos:start ]", "has no interaction"),
        ("imos:step-all turtles outcom action", "no variable of its own named OUTCOM"),
        ("imos:step-all turtles outcome acton", "no variable of its own named ACTON"),
        ("show imos:write-trace", "Call imos:record first"),
        ('imos:record "partial.imos/traces"', "partial.imos"),
        ('imos:trace-columns ["step"]', "already has a column"),
        ('imos:record "t" imos:trace-columns ["lode"] show imos:step "t" 1', "no agent has"),
    ]:
        model.command(f"carefully [ ask turtle 0 [ {code} ] ] [ set result error-message ]")
        assert expected_message in model.report("result"), code
    assert model.report("[ imos:age ] of turtle 0") == 20
