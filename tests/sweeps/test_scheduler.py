"""Running a sweep from Python."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import pyimos
from pyimos.sweeps.experiment import read_experiment
from pyimos.sweeps.plan import SweepPlan
from tests.support.paths import DOCS_DIRECTORY
from tests.support.sweeps import SMALL_EXPERIMENT, run_sweep

CUSTOM_LEARNER_SCRIPT = """
import pyimos, policy
class ConstantLearner(pyimos.BaseLearner):
    def choose(self): return policy.get_action()
    def learn(self, *interaction):
        print("debug output")
        with open("log.txt", "a") as log: log.write("x")
pyimos.register_learner("constant", ConstantLearner)
experiment = dict(world="alternate", learner="constant", steps=3, seeds=2, files=["*.cfg"])
count_actions = lambda trace: {"count": (trace["action"] == "a").sum()}
print(list(pyimos.sweep(experiment, "out", workers=1, measure=count_actions)["count"]))
"""


@pytest.mark.parametrize(
    ("vary", "message"),
    [
        ({"ties": ["first", "randon"]}, "Did you mean 'random'"),
        ({"proclivities": {">ff": [1]}}, "Did you mean '>f'"),
    ],
)
def test_invalid_value_is_rejected_before_directory_is_created(vary, message, tmp_path):
    with pytest.raises(pyimos.InputError, match=message):
        run_sweep(SMALL_EXPERIMENT | {"vary": vary}, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_script_without_main_guard_sweeps_custom_learner(tmp_path):
    (tmp_path / "policy.py").write_text("def get_action(): return open('a.cfg').read()")
    (tmp_path / "a.cfg").write_text("a")
    (tmp_path / "script.py").write_text(CUSTOM_LEARNER_SCRIPT)

    def run_script():
        command = [sys.executable, "-B", "script.py"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert run_script().stdout == "[3, 3]\n"
    output_paths = pyimos.read_sweep(tmp_path / "out")["outputs"]
    logs = [(tmp_path / "out" / path / "log.txt").read_text() for path in output_paths]
    assert logs == ["xxx"] * 2
    (tmp_path / "policy.py").write_text("def get_action(): return 'b'")
    assert "the code of the learner constant has changed" in run_script().stderr


def test_path_returned_by_measure_is_stored_without_quotes(tmp_path):
    results = pyimos.sweep(
        SMALL_EXPERIMENT, tmp_path / "out", workers=1, measure=lambda _: {"path": Path("a.txt")}
    )
    assert set(results["path"]) == {"a.txt"}


def test_sweep_guide_examples_run(home):
    guide = (DOCS_DIRECTORY / "guides/sweeps.md").read_text(encoding="utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", guide, re.S)), {"__name__": "example"})
    assert pyimos.read_sweep("runs/bumps")["bumps"].min() > 0
    # The second example of a model needs NetLogo's Models Library.
    model_guide = (DOCS_DIRECTORY / "guides/model-sweeps.md").read_text(encoding="utf-8")
    experiments = map(
        tomllib.loads, re.findall(r"```toml\n(.*?)```", guide + model_guide, re.S)[:-1]
    )
    plans = [SweepPlan(read_experiment(experiment), None) for experiment in experiments]
    assert [len(plan.conditions) for plan in plans] == [6, 18, 64, 4, 6]


def write_file_and_measure_outputs(trace):
    Path("log.txt").write_text("text")
    return {"outputs": 7}


def test_measure_named_outputs_keeps_path_of_output_files(tmp_path):
    experiment = {"world": "alternate", "steps": 3, "seeds": 1}
    pyimos.sweep(experiment, tmp_path / "out", workers=1, measure=write_file_and_measure_outputs)
    row = pyimos.read_sweep(tmp_path / "out").iloc[0]
    assert (tmp_path / "out" / row["outputs"] / "log.txt").read_text() == "text"
    assert row["outputs (end)"] == 7
