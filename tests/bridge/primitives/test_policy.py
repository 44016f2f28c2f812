import gc
from types import SimpleNamespace

import pytest

from pyimos import InputError
from pyimos_bridge import NetLogoError
from pyimos_bridge.primitives.policy import describe_policy
from tests.support.policies import train_driver


def test_policy_lists_rules_and_sensors_without_drawing_a_random_number(model, tmp_path):
    train_driver().learner.save(tmp_path / "driver.imos")
    model.command('imos:load "driver.imos" random-seed 1 set result random 1e9 random-seed 1')
    rows = model.report('(imos:policy [ "speed" "gap" ])')
    assert sorted(row[:5] for row in rows[:2]) == [
        ["if", "gap <= 2", "choose", ["brake"], "share"],
        ["if", "gap > 2", "choose", ["accelerate"], "share"],
    ]
    assert rows[2:] == [["sensor", "gap", "importance", 1], ["sensor", "speed", "importance", 0]]
    assert model.report("last imos:policy") == ["sensor", "observation[0]", "importance", 0]
    assert model.report("result = random 1e9")
    with pytest.raises(NetLogoError, match="sensor_names has length 1"):
        model.report('(imos:policy [ "speed" ])')


def test_policy_is_empty_before_the_first_decision(model):
    model.command('imos:share-learner "all" create-turtles 1 [ imos:create "fitted-q" [] ]')
    assert model.report("list imos:policy [ imos:policy ] of turtle 0") == [[], []]


def test_garbage_collection_resumes_after_an_error():
    agent = SimpleNamespace(require_learner=lambda: None, learner_instance=train_driver().learner)
    with pytest.raises(InputError, match="sensor_names must be a list"):
        describe_policy(agent, [1.0, 2.0])
    assert gc.isenabled()
