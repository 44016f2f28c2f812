import pyimos


def test_reactive_tries_every_action_then_selects_highest_mean():
    learner = pyimos.Reactive([("a", "t", 1), ("b", "t", 3), ("c", "t", 2)])
    actions = [learner.start(), *(learner.step("t") for _ in range(40))]
    assert set(actions) == set("abc")
    assert set(actions[-10:]) == {"b"}
    learner.revalue("c", "t", 9)
    assert [learner.step("t") for _ in range(20)][-5:] == ["c"] * 5
