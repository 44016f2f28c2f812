"""The gaze model and the vision and invariance primitives, in a real NetLogo."""

import cv2
import numpy as np
import pytest

import pyimos
from pyimos_bridge import NetLogoError, literal
from tests.support.netlogo import write_model
from tests.support.vision import generate_stripes, generate_texture, make_fast_rig

CUSTOM_SENSORS_CODE = """
turtles-own [ action ]
to-report sensor-values report list (cos (xcor * 97)) (cos (ycor * 97)) end
to train-and-hatch
  create-turtles 1 [
    imos:create "invariance" [ [ "sensors" 2 ] [ "actions" 4 ] ]
    repeat 400 [
      set action imos:sense sensor-values
      set heading action * 90
      if not can-move? 1 [ home set action imos:sense-afresh sensor-values set heading action * 90 ]
      forward 1
    ]
    hatch 1 [ imos:inherit myself ]
  ]
end
"""


@pytest.fixture
def oldest_host(hosts, one_netlogo):
    yield hosts(one_netlogo)
    hosts(one_netlogo).close_models()


def test_gaze_model_learns_table_and_follows_edges_when_frozen(host):
    model = host.open("gaze")
    model.command("random-seed 1 set trail? false setup repeat 500 [ go ]")
    assert model.report("rows-right") == 4
    assert model.report("mean-reward") < 0.2
    table = model.report("table")
    model.command("set learning? false repeat 400 [ go ]")
    assert model.report("mean-reward") > 0.5
    assert np.array_equal(model.report("table"), table)


def test_gaze_model_learns_from_image_file_and_resumes_after_import(oldest_host, tmp_path):
    image_path, world_literal = tmp_path / "ça 1.png", literal(str(tmp_path / "world.csv"))
    image_path.write_bytes(cv2.imencode(".png", generate_stripes(45))[1])
    model = oldest_host.open("gaze")
    model.set("file", str(image_path))
    model.command('set scene "file" set filtered? true set trail? false setup repeat 300 [ go ]')
    assert np.argmax(model.report("item 1 table")) in (1, 5)
    assert 1 not in list(model.report("doubtful-rows"))
    responses = model.report(f"imos:picture-responses {literal(str(image_path))} 30.2 71")
    assert list(responses) == pytest.approx(pyimos.Retina(image_path).responses(30.2, 71))
    model.command(f"export-world {world_literal} repeat 20 [ go ]")
    expected_table = model.report("table")
    model.command(f"import-world {world_literal} repeat 20 [ go ]")
    assert np.array_equal(model.report("table"), expected_table)


def test_gaze_model_moves_camera_and_clear_all_centers_it(oldest_host):
    model = oldest_host.open("gaze", transport="pipe")
    with make_fast_rig(generate_texture(600)) as rig:
        model.set("camera", rig.address)
        model.command('set scene "camera" set mount "rig" set geometry? true random-seed 1')
        model.command("setup repeat 80 [ go ]")
        assert model.report("rows-right") == 4
        assert rig.max_angles.min() > 1
        model.command("clear-all")
        assert not rig.angles.any()


def test_invariance_learner_uses_custom_sensors_and_rejects_invalid_calls(oldest_host, tmp_path):
    model = oldest_host.open(write_model(tmp_path, CUSTOM_SENSORS_CODE))
    model.command("resize-world -30 30 -30 30 random-seed 1 train-and-hatch")
    # Moves north and south preserve xcor, and moves east and west preserve ycor.
    table = np.array(model.report("[ imos:reward-table ] of turtle 1"))
    assert (table.argmax(axis=1) % 2).tolist() == [0, 1]
    for reporter, expected_message in [
        ("[ imos:sense [ 1 ] ] of turtle 0", "list of 2 numbers"),
        ("imos:sense [ 1 2 ]", "has no invariance learner"),
        ('imos:picture-size "no-such.png"', "no image file"),
        ('(imos:picture-size "a.png" [ [ "size" 3 ] ])', "Unknown picture option"),
        ("imos:camera-responses", "No camera is open"),
    ]:
        with pytest.raises(NetLogoError, match=expected_message):
            model.report(reporter)
