"""The planner in the NetLogo models."""

import pandas as pd
import pytest

from pyimos.analysis.machines import MachineGraph
from pyimos.learners.planner.transition import TRANSITION_COLUMNS


def test_maze_model_reports_machine_and_prints_plan(host, tmp_path):
    model, output_path = host.open("maze"), tmp_path / "output.txt"
    export_command = f'show-schemas export-output "{output_path.as_posix()}"'
    model.command('random-seed 1 set maze "simple-loop" set learner "planner" setup')
    model.command(f"repeat 50 [ go ] {export_command}")
    assert "no plan while it explores" in output_path.read_text()
    model.command("repeat 2950 [ go ]")
    table = model.learner().machine()
    reported = pd.DataFrame(
        model.report("[ imos:machine ] of turtle 0"), columns=TRANSITION_COLUMNS
    )
    pd.testing.assert_frame_equal(
        reported, table[list(TRANSITION_COLUMNS)].reset_index(drop=True), check_dtype=False
    )
    assert model.report("[ imos:machine-state ] of turtle 0") == table.attrs["state"]
    assert model.report("satisfaction 600") > 0.98 * 3

    model.command(export_command)
    printed = " ".join(output_path.read_text().split())
    for transition in MachineGraph(table).cycle:
        assert f"({transition.state}) {transition.label} ({transition.next_state})" in printed

    model.command('set learner "imos" setup go')
    assert model.report("[ list imos:machine imos:machine-state ] of turtle 0") == [[], -1]


@pytest.mark.parametrize("name", ["open-space", "continuous", "textures"])
def test_planner_runs_in_other_models(name, host):
    model = host.open(name)
    model.command('random-seed 1 set learner "planner" setup repeat 200 [ go ] show-schemas')
    assert model.trace().attrs["learner"] == "planner"
    assert model.report("[ intention-text ] of turtle 0")
