import pytest

import pyimos


def test_run_lives_matches_single_runs_and_keeps_their_settings():
    lives = pyimos.run_lives("corridor", steps=100, seeds=[5, 9], threshold=3)
    for seed, (name, life) in zip([5, 9], lives.groupby("life", sort=False), strict=True):
        expected = pyimos.run("corridor", steps=100, seed=seed, threshold=3)
        assert life["action"].tolist() == expected["action"].tolist()
        assert pyimos.life_settings(lives, name) == pyimos.life_settings(expected)


def test_run_lives_copies_world_and_learner_objects():
    world = pyimos.make_world("corridor")
    learner = pyimos.Imos(world.interactions)
    lives = pyimos.run_lives(world, learner, 200, 3)
    assert learner.action is None
    assert lives.groupby("life")["action"].sum().nunique() == 3


@pytest.mark.parametrize(
    ("world", "change"),
    [
        ("corridor", None),
        ("small-loop", None),
        ("open-space", None),
        ("continuous", {"proclivities": {"closer": -10}}),
        ("alternate", {"proclivities": {"at": -5}}),
    ],
)
def test_run_readaptation_changes_and_restores_world(world, change):
    trace = pyimos.run_readaptation(world, steps=300, away=100, change=change)
    assert trace.groupby("phase").size().tolist() == [300, 100, 200]
    initial, _, restored = pyimos.life_settings(trace)["phases"]
    assert restored["map"] == initial["map"]
    assert all(interaction in restored["interactions"] for interaction in initial["interactions"])
    assert pyimos.criteria(trace)["met"].notna()["b.3"]


def test_assess_runs_protocols_for_all_criteria():
    criteria = pyimos.assess("small-loop", seeds=6, **{"learner.threshold": 5, "noise": 0.01})
    assert criteria.loc[["a.1", "b.1", "b.3", "b.4", "b.5"], "met"].tolist() == [True] * 5
    assert pyimos.assess("alternate", steps=300, seeds=1)["met"].isna()["b.3"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "change must be"),
        ({"change": {"map": "corridor"}}, "no map"),
        ({"change": {"proclivities": {"zz": 1}}}, "Unknown interaction"),
        ({"seeds": []}, "seeds is empty"),
        ({"seeds": 2.5}, "seeds must be an integer"),
    ],
)
def test_run_readaptation_rejects_invalid_arguments(options, message):
    with pytest.raises(pyimos.InputError, match=message):
        pyimos.run_readaptation("alternate", steps=10, **options)
