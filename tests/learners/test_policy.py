import numpy as np
import pytest

import pyimos
from pyimos import InputError, distill_policy
from pyimos.learners.policy import INTERACTIVE_LIMITS, fit_policy
from pyimos.learners.policy_conditions import list_conditions
from pyimos.learners.serialization import serialize_learner
from tests.support.policies import ScriptedValues, train_driver


def get_actions_by_condition(policy):
    return {rule.condition: rule.actions for rule in policy.rules}


def draw_numbers(count):
    return lambda random: tuple(random.random() for _ in range(count))


@pytest.mark.parametrize("kind", ["q-learning", "fitted-q"])
def test_get_policy_gives_rules_and_importance_and_leaves_the_learner_unchanged(kind):
    agent = train_driver(kind)
    state = serialize_learner(agent.learner)
    frame = agent.get_policy(["speed", "gap"])
    assert dict(frame[["condition", "action"]].values) == {
        "gap > 2": "accelerate",
        "gap <= 2": "brake",
    }
    assert frame["share"].sum() == pytest.approx(1)
    assert frame.attrs["importance"] == {"gap": 1, "speed": 0}
    assert frame.attrs["agreement"] == frame.attrs["retained_advantage"] == 1
    assert serialize_learner(agent.learner) == state


def test_split_minimises_regret_not_label_error():
    def get_values(observation):
        is_dangerous, is_even = observation
        return {"go": -100 if is_dangerous else 0.01 if is_even else -0.01, "stop": 0}

    learner = ScriptedValues(lambda r: (r.random() < 0.05, r.random() < 0.7), get_values)
    policy = distill_policy(learner, ["danger", "even"], max_leaves=2)
    assert get_actions_by_condition(policy) == {"danger": ["stop"], "not danger": ["go"]}
    assert policy.agreement < 0.8 < 0.99 < policy.retained_advantage


def test_comparisons_find_the_largest_sensor():
    learner = ScriptedValues(draw_numbers(4), lambda values: dict(enumerate(values)))
    policy = distill_policy(learner)
    assert (len(policy.rules), policy.agreement) == (8, 1)
    assert policy.choose_action([10, 30, 40, -5], range(4)) == 2


def test_comparison_is_found_among_many_sensors():
    learner = ScriptedValues(draw_numbers(100), lambda values: {"a": values[90], "b": values[7]})
    assert distill_policy(learner).rules[0].condition.split()[::2] == [
        "observation[7]",
        "observation[90]",
    ]


def test_exclusive_or_is_found_although_no_single_split_saves_regret():
    def get_values(observation):
        return {"a": -3 * (observation[2] != observation[4]), "b": -0.5}

    learner = ScriptedValues(lambda r: tuple(r.random() < 0.5 for _ in range(6)), get_values)
    policy = distill_policy(learner, list("uvwxyz"))
    assert (len(policy.rules), policy.agreement) == (4, 1)
    assert {name for name, share in policy.importance.items() if share} == {"w", "y"}


def test_leaf_ranks_actions_by_preference_when_availability_varies():
    def get_values(observation):
        values = {"walk": 0}
        values |= {"run": 1} if observation[0] < 0.5 else {"fall": -50}
        return values | ({"eat": 1.1} if observation[0] < 0.1 else {})

    policy = distill_policy(ScriptedValues(draw_numbers(1), get_values))
    assert get_actions_by_condition(policy) == {"always": ["eat", "run", "walk"]}
    assert policy.choose_action(0.9, ["walk", "run"]) == "run"
    assert policy.choose_action(0.9, ["unseen"]) == "unseen"


def test_conditions_omit_redundant_terms():
    numbers = ScriptedValues(
        lambda r: (float(r.randrange(4)),), lambda o: {a: -abs(a - o[0]) for a in range(4)}
    )
    rules = get_actions_by_condition(distill_policy(numbers, ["x"]))
    assert (rules["x <= 0"], rules["x > 2"], len(rules)) == ([0], [3], 4)
    strings = ScriptedValues(
        lambda r: (r.choice("aaabbc"),), lambda o: {a: float(a == o[0]) for a in "abc"}
    )
    assert get_actions_by_condition(distill_policy(strings, ["x"])) == {
        'x = "a"': ["a"],
        'x = "b"': ["b"],
        'x != "a" and x != "b"': ["c"],
    }


def test_threshold_tolerates_rounding_error_in_a_sensor():
    learner = ScriptedValues(
        lambda r: (r.randrange(6) / 10,), lambda o: {"slow": 0.5, "fast": o[0] > 0.3}
    )
    assert distill_policy(learner).choose_action(0.1 + 0.2, ["fast", "slow"]) == "slow"


@pytest.mark.parametrize("max_leaves", [1, 5])
def test_max_leaves_bounds_the_rules(max_leaves):
    learner = ScriptedValues(draw_numbers(5), lambda values: dict(enumerate(values)))
    assert len(distill_policy(learner, max_leaves=max_leaves).rules) == max_leaves


def test_interactive_limits_count_sensors_and_all_actions():
    learner = ScriptedValues(draw_numbers(20), lambda values: {int(100 * values[0]): 0})
    assert fit_policy(learner, limits=INTERACTIVE_LIMITS).sample_count == 12_000 // 120


def test_sensors_of_different_scales_are_not_compared():
    columns = [np.arange(9.0), np.arange(9.0)[::-1], np.arange(9.0) * 100]
    conditions = list_conditions(columns, np.zeros((9, 2)), 300)
    assert [c.sensors for c in conditions if c.kind == "above_sensor"] == [(0, 1), (1, 0)]


def test_q_learning_samples_observations_in_proportion_to_their_frequency():
    agent = pyimos.Agent("q-learning")
    for label in "a" * 30 + "b" * 10 + "c" * 60:
        agent.choose_action(label, [0])
    labels = [sample.observation[0] for sample in agent.learner.sample_decisions(10)]
    assert "".join(labels) == "aaabcccccc"


def test_true_and_one_are_distinct_actions():
    agent = pyimos.Agent("q-learning", exploration=1)
    for _ in range(20):
        agent.add_reward(float(agent.choose_action([], [1, True]) is True))
        agent.end_episode()
    assert distill_policy(agent.learner).choose_action([], [1, True]) is True


def test_equal_values_give_a_random_policy():
    policy = distill_policy(ScriptedValues(draw_numbers(1), lambda _: {"a": 0, "b": 0}))
    assert policy.to_frame()[["condition", "action"]].values.tolist() == [["always", None]]
    assert {policy.choose_action(0, ["a", "b"]) for _ in range(20)} == {"a", "b"}


@pytest.mark.parametrize("learner", [pyimos.FittedQ(), pyimos.QLearning(), object()])
def test_learner_without_decisions_has_no_policy(learner):
    assert fit_policy(learner) is None
    with pytest.raises(InputError, match="has made no decision from an observation"):
        distill_policy(learner)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sensor_names": ["a"]}, "sensor_names has length 1, but .* length 2"),
        ({"sensor_names": "ab"}, "sensor_names must be a list"),
        ({"sensor_names": ["a", 1]}, "sensor_names must be a list"),
        ({"sensor_names": ["a", "a"]}, "sensor_names repeats 'a'"),
        ({"max_leaves": 0}, "max_leaves must be from 1 to 128, not 0"),
    ],
)
def test_invalid_option(options, message):
    with pytest.raises(InputError, match=message):
        distill_policy(train_driver().learner, **options)


def test_choose_action_refuses_another_observation_length():
    with pytest.raises(InputError, match="observation has 1 sensors"):
        distill_policy(train_driver().learner).choose_action(1, ["brake"])


def test_adapted_learner_has_the_policy_of_its_choices():
    frame = train_driver("reactive").get_policy(["speed", "gap"])
    assert next(iter(frame.attrs["importance"])) == "gap"
    assert frame.attrs["agreement"] == 1


def test_random_learner_has_one_rule_for_any_action():
    frame = train_driver("random").get_policy()
    assert frame[["condition", "action"]].values.tolist() == [["always", None]]
