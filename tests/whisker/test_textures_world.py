import numpy as np
import pandas as pd
import pytest

import pyimos
from pyimos.whisker.touch import SIMULATED_TEXTURES


@pytest.fixture
def model(hosts, one_netlogo):
    yield hosts(one_netlogo).open("textures")
    hosts(one_netlogo).close_models()


def test_hazard_texture_occurs_exactly_before_pits():
    trace = pyimos.run("textures", learner="random", steps=600)
    moves = trace.assign(texture_ahead=trace["texture"].shift()).iloc[1:].query("action == '>'")
    assert ((moves["texture_ahead"] == "sandpaper") == (moves["outcome"] == "f")).all()
    assert set(moves["texture_ahead"]) == set(SIMULATED_TEXTURES)


def test_true_whisks_outperform_shuffled_whisks():
    def measure_lives(shuffled):
        trace = pd.concat(
            pyimos.run("textures", steps=1200, seed=seed, shuffled=shuffled) for seed in range(2)
        )
        is_fall = trace["outcome"][trace["action"] == ">"] == "f"
        return is_fall.mean(), (~is_fall).sum(), trace["proclivity"][trace["step"] > 800].mean()

    fall_rates, move_counts, satisfactions = np.transpose(
        [measure_lives(shuffled=False), measure_lives(shuffled=True)]
    )
    assert fall_rates[0] <= fall_rates[1] / 2 and move_counts[0] >= move_counts[1]
    assert satisfactions[0] > satisfactions[1]


def test_options_set_hazard_map_and_proclivities(recordings_directory):
    world = pyimos.make_world(
        "textures", recordings=recordings_directory, hazard="wood", map=">.", proclivities={"~2": 3}
    )
    assert [world.enact(">"), world.get_texture_ahead(), world.enact(">")] == ["t", "wood", "f"]
    proclivities = [proclivity for action, _, proclivity in world.interactions if action == "~"]
    assert proclivities == [-1, 3, -1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hazard": "sandpapr"}, "Did you mean 'sandpaper'"),
        ({"clusters": 1}, "from 2 to"),
        ({"shuffled": "no"}, "true or false"),
        ({"rig": {}}, "rig requires recordings"),
    ],
)
def test_invalid_options_are_rejected(options, message):
    with pytest.raises(pyimos.InputError, match=message):
        pyimos.make_world("textures", **options)


@pytest.mark.parametrize("source", ["simulator", "recordings"])
def test_netlogo_model_matches_embedded_world(hosts, one_netlogo, recordings_directory, source):
    options = {}
    if source == "recordings":
        options = {"recordings": str(recordings_directory), "hazard": "wool"}
    trace = hosts(one_netlogo).call_function(
        pyimos.run, "textures", learner="random", steps=200, engine="netlogo", **options
    )
    world = pyimos.make_world("textures", **options)
    python_rows = [(world.enact(action), *world.observe()) for action in trace["action"]]
    netlogo_rows = trace[["outcome", *world.columns]].itertuples(index=False, name=None)
    whisk_matches = []
    for action, expected, actual in zip(trace["action"], python_rows, netlogo_rows, strict=True):
        assert actual[1:] == expected[1:]
        if action == "~":
            whisk_matches.append(actual[0] == expected[0])
        else:
            assert actual[0] == expected[0]
    assert np.mean(whisk_matches) > 0.9  # the engines draw independent whisks


def test_true_whisks_outperform_shuffled_whisks_in_netlogo(model):
    results = []
    for shuffled in (False, True):
        model.set("shuffled?", shuffled)
        model.command("random-seed 1 setup repeat 1200 [ go ] show-clusters")
        results.append(model.report("(list falls-per-move moves satisfaction 500)"))
    fall_rates, move_counts, satisfactions = np.transpose(results)
    assert fall_rates[0] <= fall_rates[1] / 2 and move_counts[0] >= move_counts[1]
    assert satisfactions[0] > satisfactions[1]
    lengths = model.report("list length imos:whisker-signal length imos:whisker-activity")
    assert lengths == [4000, 32]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ('clear-all show imos:whisk "wool"', "has no whisker"),
        ('setup show imos:whisk "wol"', "Did you mean 'wool'"),
        ('imos:simulate-whisker [["rig" []]]', "Unknown whisker option"),
        ('set source "recordings" setup', "Choose a directory"),
        ('imos:connect-whisker "{directory}" [["hz" 99]] []', "hz must be from"),
    ],
)
def test_netlogo_errors_name_cause(model, recordings_directory, command, message):
    with pytest.raises(Exception, match=message):
        model.command(command.format(directory=recordings_directory.as_posix()))
