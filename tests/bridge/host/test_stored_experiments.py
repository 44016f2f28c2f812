"""Reading a model's own experiments, and planning a sweep from one. These start no NetLogo."""

import random

import pytest

import pyimos
from pyimos.sweeps.experiment import read_experiment
from pyimos.sweeps.plan import SweepPlan
from pyimos_bridge import literal
from pyimos_bridge.adapters.model_settings import RunNumbering
from pyimos_bridge.host.literals import parse_literals
from pyimos_bridge.host.stored_experiments import read_stored_experiment
from tests.support.netlogo import write_model
from tests.support.paths import DATA_DIRECTORY

EXPERIMENT_XML = """
<experiment name="e" repetitions="3" runMetricsEveryStep="false">
  <setup>setup</setup><go>go</go><metric>ticks</metric>
  <enumeratedValueSet variable="Label"><value value="&quot;a b&quot;"/></enumeratedValueSet>
  <steppedValueSet variable="rate" first="0.1" step="0.1" last="0.3"/>
  <enumeratedValueSet variable="wrap?"><value value="true"/><value value="false"/>
  </enumeratedValueSet>
</experiment>"""


def build_plan(directory, xml=EXPERIMENT_XML, **settings):
    model = write_model(directory, "", experiments=[xml])
    return SweepPlan(
        read_experiment({"model": model, "netlogo": {"experiment": "e"}, **settings}), None
    )


def test_parse_literals_inverts_literal():
    generator = random.Random(0)

    def draw_value(depth):
        text = "".join(generator.choices('a "\\\n\t[];é', k=generator.randrange(5)))
        number = generator.uniform(-1, 1) * 10.0 ** generator.randrange(-30, 30)
        items = [draw_value(depth - 1) for _ in range(generator.randrange(3))] if depth else []
        return generator.choice([text, number, items, True, False, None])

    values = [draw_value(3) for _ in range(300)]
    assert parse_literals(" ".join(map(literal, values))) == values


def test_plan_takes_values_and_repetitions_from_experiment(tmp_path):
    plan = build_plan(tmp_path)
    assert plan.values == {
        "model.rate": [0.1, 0.2, 0.3],
        "model.wrap?": [True, False],
        "model.label": ["a b"],
    }
    assert list(plan.columns.values()) == ["rate", "wrap?"]
    assert (len(plan.conditions), list(plan.experiment.seeds)) == (6, [0, 1, 2])


def test_experiment_file_overrides_stored_experiment(tmp_path):
    plan = build_plan(tmp_path, seeds=2, steps=5, RATE=0.5, vary={"label": ["x", "y"]})
    rows = [plan.get_column_values(condition) for condition in plan.conditions]
    assert rows == [[True, "x"], [True, "y"], [False, "x"], [False, "y"]]
    assert (plan.values["model.rate"], plan.values["steps"]) == ([0.5], [5])
    assert list(plan.experiment.seeds) == [0, 1]


def test_random_seed_variable_becomes_seeds(tmp_path):
    seeds_xml = '<steppedValueSet variable="random-seed" first="5" step="2" last="9"/></experiment>'
    plan = build_plan(tmp_path, EXPERIMENT_XML.replace("</experiment>", seeds_xml))
    assert (len(plan.conditions), plan.experiment.seeds) == (6, [5, 7, 9])
    assert build_plan(tmp_path, vary={"random-seed": [4, 2]}).experiment.seeds == [4, 2]
    with pytest.raises(pyimos.InputError, match="both random-seed and seeds"):
        build_plan(tmp_path, seeds=2, vary={"random-seed": [4, 2]})


def test_run_numbers_are_distinct_beyond_stored_repetitions(tmp_path):
    stored = read_stored_experiment(write_model(tmp_path, "", experiments=[EXPERIMENT_XML]), "e")
    numbering = RunNumbering(stored)
    numbers = [
        numbering.find_run_number(row, seed) for row in stored.combinations for seed in range(7)
    ]
    assert sorted(numbers) == list(range(1, 43))


def test_nlogox_experiment_is_read():
    stored = read_stored_experiment(DATA_DIRECTORY / "small.nlogox", "e")
    assert (stored.steps, stored.repetitions, stored.every) == (9, 2, None)
    assert (stored.metrics, stored.code["go"]) == (["imos:satisfaction"], "go")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('name="e"', 'name="ee"', "Did you mean 'ee'"),
        ('last="0.3"', 'last="1e9"', "the limit is 100,000"),
        ('last="0.3"', 'last="x"', "'e' of model.nlogo cannot be used"),
        ('value="true"', 'value="[1"', "no closing bracket"),
        ("</go>", "", "invalid XML"),
    ],
)
def test_invalid_stored_experiment_is_refused(old, new, message, tmp_path):
    with pytest.raises(pyimos.InputError, match=message):
        build_plan(tmp_path, EXPERIMENT_XML.replace(old, new))
