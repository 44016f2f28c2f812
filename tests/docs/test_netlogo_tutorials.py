"""The sheep and maze tutorials, followed by the scripts that give their figures."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import pyimos
from tests.support.paths import PROJECT_DIRECTORY

BENCHMARKS = PROJECT_DIRECTORY / "benchmarks"

pytestmark = pytest.mark.usefixtures("home")


def run_tutorial(script, netlogo, *options):
    command = [sys.executable, BENCHMARKS / script, "--netlogo", netlogo.home, *options]
    process = subprocess.run(command, capture_output=True, text=True, timeout=250)
    assert process.returncode == 0, process.stderr
    if process.stdout.startswith("Skipped"):
        pytest.skip(process.stdout.strip())
    return process.stdout


def test_sheep_tutorial_compares_policies_in_library_model(netlogo):
    output = run_tutorial("netlogo_sheep.py", netlogo, "--repetitions=1", "--steps=30", "--out=.")
    grass = pyimos.read_behaviorspace("policies/table.csv").groupby("policy")["count grass"].last()
    assert list(grass.index) == ["learned", "original", "random", "rule"]
    assert all(policy in output for policy in grass.index)
    assert Path("policies.png").exists()
    assert max(grass["learned"], grass["rule"]) < min(grass["original"], grass["random"])
    # Only the condition with a learner leaves a trace.
    assert pyimos.read_trace("policies/traces")["run"].nunique() == 1


def test_maze_tutorial_learners_readapt_to_new_walls(one_netlogo):
    pattern = r"(\w+), phase (\d): .* step (\d+), late (\S+), optimum (\S+)"
    rows = re.findall(pattern, run_tutorial("netlogo_maze.py", one_netlogo))
    results = {
        (learner, int(phase)): list(map(float, figures)) for learner, phase, *figures in rows
    }
    assert sorted(results) == [("imos", 1), ("imos", 2), ("planner", 1), ("planner", 2)]
    (_, late, best), (_, late_after, best_after) = results["planner", 1], results["planner", 2]
    assert best != best_after
    assert late > 0.9 * best
    assert late_after > 0.9 * best_after
    assert results["imos", 2][1] > 2
