"""Helpers for the tests of `pyimos netlogo`, `pyimos doctor` and BehaviorSpace experiments."""

from pathlib import Path

import pytest
from click.testing import CliRunner

import pyimos
from pyimos.cli.main import main
from tests.support.netlogo import build_experiment_xml, write_model

MODEL_CODE = """
globals [ action ]
to start-learner [ learner-name ]
  imos:create learner-name []
  foreach ["a" "b"] [ name -> imos:interaction name "t" 1 imos:interaction name "f" -1 ]
  set action imos:start
  reset-ticks
end
to setup
  clear-all
  random-seed behaviorspace-run-number
  start-learner "imos"
end
to go
  set action imos:next-action one-of ["t" "f"]
  tick
end
"""


def write_experiment_model(**experiment_options):
    """Write a model with one experiment, named "e", to the working directory."""
    options = {"runs": 1, "steps": 5, "metrics": ["imos:satisfaction"], **experiment_options}
    return write_model(Path.cwd(), MODEL_CODE, experiments=[build_experiment_xml("e", **options)])


def invoke_cli(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def assert_traces_match_table(table_path, trace_directory, run_count):
    """Assert that each run's mean proclivity equals its imos:satisfaction in the table."""
    table, trace = pyimos.read_behaviorspace(table_path), pyimos.read_trace(trace_directory)
    mean_proclivity = trace.groupby("run")["proclivity"].mean().rename("mean_proclivity")
    joined = table.join(mean_proclivity, on="run")
    assert len(joined) == trace["life"].nunique() == run_count
    assert joined["mean_proclivity"].tolist() == pytest.approx(joined["imos:satisfaction"].tolist())
