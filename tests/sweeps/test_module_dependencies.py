"""Finding the modules that user code imports, and sending them to the workers."""

import importlib
import shutil
import sys

import numpy as np
import pytest

from pyimos.sweeps.executors import open_local_executor
from pyimos.sweeps.experiment import read_experiment
from pyimos.sweeps.messages import SweepTask
from pyimos.sweeps.plan import SweepPlan

SOURCES = {
    "lab/__init__.py": "",
    "lab/measures.py": "def measure(trace):\n from .nested import rates\n return rates.get()",
    "lab/nested/rates.py": "import numpy, lab_base\ndef get(): return {'rate': lab_base.RATE}",
    "lab_base.py": "RATE = 1",
}


@pytest.fixture
def import_measure(monkeypatch):
    def write_and_import(directory):
        for name, source in SOURCES.items():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).write_text(source)
        monkeypatch.syspath_prepend(directory)
        return importlib.import_module("lab.measures").measure

    yield write_and_import
    del sys.modules["lab"], sys.modules["lab.measures"]


def build_plan(measure):
    return SweepPlan(read_experiment({"world": "corridor", "steps": 5}), measure)


@pytest.mark.parametrize(
    ("directory_name", "description"),
    [("project", "the module lab_base"), ("site-packages", "the package lab_base")],
)
def test_condition_id_changes_with_transitive_import(
    directory_name, description, import_measure, tmp_path
):
    measure = import_measure(tmp_path / directory_name)
    old_plan = build_plan(measure)
    (tmp_path / directory_name / "lab_base.py").write_text("RATE = 2")
    new_plan = build_plan(measure)
    assert list(dict(new_plan.digests.items() - old_plan.digests.items())) == [description]
    assert new_plan.compute_condition_ids({}) != old_plan.compute_condition_ids({})
    assert new_plan.digests["the version of numpy"] == np.__version__


def test_module_imported_in_function_reaches_worker_without_its_file(import_measure, tmp_path):
    plan = build_plan(import_measure(tmp_path / "project"))
    shutil.rmtree(tmp_path / "project")
    with open_local_executor(plan.job, 1) as executor:
        reply = executor.submit_batch([SweepTask(plan.conditions[0].settings, 0)]).result()
    (result,) = reply.results
    assert (result.message, result.measures.get("rate")) == ("", 1)
    assert "input_digests" not in result.measures
