"""The contract of every learner that takes outcome labels."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

import pyimos
from pyimos.learners.registry import LEARNERS, make_learner
from pyimos.learners.serialization import serialize_learner
from tests.support.random_machines import BINARY_INTERACTIONS, SEEDS, RandomMachine, run_steps


def make_labels_strategy(count):
    return st.lists(st.text(max_size=3), min_size=count, max_size=count, unique=True)


def test_built_in_learner_passes_check_learner(learner_name):
    assert pyimos.check_learner(learner_name) is None  # a failed check raises InputError


@given(seed=SEEDS, actions=make_labels_strategy(4), outcomes=make_labels_strategy(3))
def test_decisions_are_invariant_to_relabeling(learner_name, seed, actions, outcomes):
    action_indices = []
    for world in (RandomMachine(seed), RandomMachine(seed, actions, outcomes)):
        learner = make_learner(learner_name, world.interactions, seed, {})
        action_indices.append(list(map(world.actions.index, run_steps(learner, world, 200))))
    assert action_indices[0] == action_indices[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("new",), "outcome 'new' is undeclared and has no proclivity"),
        (("new", math.nan), "not NaN"),
        (("t", math.nan), "not NaN"),
        (("new", math.inf), "must be from"),
        (("new", "5"), "must be a number"),
        ((1,), "outcome must be a string"),
        ((["t"],), "outcome must be a string"),
    ],
)
def test_invalid_step_raises_and_preserves_state(learner_name, arguments, message):
    learner = make_learner(learner_name, BINARY_INTERACTIONS, 0, {})
    learner.start()
    expected_data = serialize_learner(learner)
    with pytest.raises(pyimos.InputError, match=message):
        learner.step(*arguments)
    assert serialize_learner(learner) == expected_data


@pytest.mark.parametrize(
    ("interactions", "message"),
    [([], "at least one"), ([("a", "t")], r"must be \(action"), (5, "must be a list")],
)
def test_invalid_interactions_raise_before_first_action(learner_name, interactions, message):
    with pytest.raises(pyimos.InputError, match=message):
        LEARNERS.get_factory(learner_name)(interactions).start()


def test_step_before_start_raises(learner_name):
    with pytest.raises(pyimos.InputError, match=r"start\(\) first"):
        make_learner(learner_name, BINARY_INTERACTIONS, 0, {}).step("t")


def test_revalue_rejects_undeclared_interaction(learner_name):
    with pytest.raises(pyimos.InputError, match="Only a declared interaction"):
        make_learner(learner_name, BINARY_INTERACTIONS, 0, {}).revalue("a", "u", 1)


class WinStayLearner(pyimos.BaseLearner):
    """Repeats an action while its proclivity is positive."""

    def __init__(self, interactions, *, seed=0):
        super().__init__(interactions, seed=seed)
        self.repeated_action = None

    def choose(self):
        if self.repeated_action is None:
            return self.random.choice(self.interactions.actions)
        return self.repeated_action

    def learn(self, action, outcome, proclivity):
        self.repeated_action = action if proclivity > 0 else None

    def memory(self):
        return self.repeated_action

    def recall(self, memory):
        self.repeated_action = memory


def test_unregistered_subclass_cannot_be_saved(tmp_path):
    learner = type("UnregisteredLearner", (WinStayLearner,), {})(BINARY_INTERACTIONS)
    with pytest.raises(pyimos.InputError, match="register_learner"):
        learner.save(tmp_path / "learner.imos")


def test_registered_subclass_runs_saves_and_loads_by_name(tmp_path):
    pyimos.register_learner("win-stay", WinStayLearner)
    pyimos.check_learner("win-stay")
    life = pyimos.Life("corridor", "win-stay").run(50)
    assert life.trace().attrs["learner"] == "win-stay"
    assert life.trace()["cycle"].isna().all()
    life.learner.save(tmp_path / "learner.imos")
    assert pyimos.load(tmp_path / "learner.imos").state() == life.learner.state()


class UnseededLearner(WinStayLearner):
    def choose(self):
        self.random.seed()
        return super().choose()


class LabelDependentLearner(WinStayLearner):
    def choose(self):
        return min(self.interactions.actions)


class NoRecallLearner(WinStayLearner):
    step_count = 0

    def choose(self):
        return self.interactions.actions[self.step_count % 3]

    def learn(self, action, outcome, proclivity):
        self.step_count += 1

    def memory(self):
        return self.step_count

    def recall(self, memory):
        pass


class UndeclaredActionLearner(WinStayLearner):
    def choose(self):
        return "fly"


@pytest.mark.parametrize(
    ("factory", "message"),
    [
        (UnseededLearner, "same seed"),
        (LabelDependentLearner, "other labels"),
        (NoRecallLearner, "saved copy"),
        (UndeclaredActionLearner, "not one of its actions"),
        (lambda: None, r"\(interactions, seed=0\)"),
    ],
)
def test_check_learner_reports_contract_violation(factory, message):
    with pytest.raises(pyimos.InputError, match=message):
        pyimos.check_learner(factory)
