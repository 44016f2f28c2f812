import pytest
from click.testing import CliRunner

from pyimos import InputError, distill_policy
from pyimos.cli.main import main
from pyimos_bridge import format_reporter, literal
from tests.support.netlogo import write_model
from tests.support.policies import ScriptedValues, train_driver

CODE_LIKE_TEXT = 'a" ] die ; \\\nend é'


def make_mixed_observation(random):
    label = random.choice([CODE_LIKE_TEXT, "", "b"])
    return random.random() < 0.5, label, random.gauss(-1e-7, 1e-7), random.random(), random.random()


def get_mixed_values(observation):
    is_hungry, label, scent, left, right = observation
    values = {CODE_LIKE_TEXT: 2.0 * (label == CODE_LIKE_TEXT), -45.0: left, 0.5: right}
    return values | ({True: 3.0 * (scent > -1e-7) * is_hungry} if int(left * 1e4) % 3 else {})


def test_reporter_chooses_as_the_tree_without_the_extension(host, tmp_path):
    learner = ScriptedValues(make_mixed_observation, get_mixed_values)
    policy = distill_policy(learner, ["color", CODE_LIKE_TEXT, "scent\rdie", "left", "right"])
    assert all(policy.importance.values())
    scalar_learner = ScriptedValues(lambda r: (r.random(),), lambda o: {1.0: o[0], 2.0: 0.5})
    code = format_reporter(policy) + format_reporter(distill_policy(scalar_learner), "choose-one")
    path = write_model(tmp_path, "globals [ ranking action scent ]\n" + code)
    path.write_text(path.read_text("utf-8").replace("extensions [ imos ]", ""), "utf-8")
    model = host.open(path)
    cases = [sample[:2] for sample in learner.sample_decisions(200, seed=1)]
    choices = model.report(f"map [ c -> choose-action first c last c ] {literal(cases)}")
    assert choices == [policy.choose_action(*case) for case in cases]
    assert model.report("map [ o -> choose-one o [ 1 2 ] ] [ 0.9 [ 0.9 ] 0.1 ]") == [1, 1, 2]
    assert model.report('choose-one 0 [ "unseen" ]') == "unseen"


@pytest.mark.parametrize("name", ["", "two words", "a\n", "a]", "1", "End", "actions", None])
def test_invalid_reporter_name(name):
    with pytest.raises(InputError, match=r"^name "):
        format_reporter(distill_policy(train_driver().learner), name)


@pytest.fixture
def export(tmp_path):
    train_driver().learner.save(tmp_path / "driver.imos")
    command = ["netlogo", "policy", tmp_path / "driver.imos"]
    return lambda *options: CliRunner().invoke(main, list(map(str, [*command, *options])))


def test_command_prints_the_reporter(export):
    output = export("--name", "drive", "--sensors", "speed, gap").stdout
    assert "to-report drive [ observation actions ]" in output
    assert "ifelse item 1 observation > 2 [  ; gap > 2" in output
    assert "ifelse" not in export("--leaves", 1).stdout


def test_command_writes_to_out_what_it_would_print(export, tmp_path):
    assert export("--out", tmp_path / "policy.nls").exit_code == 0
    assert (tmp_path / "policy.nls").read_text() == export().stdout
