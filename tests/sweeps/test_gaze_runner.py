import pytest
from PIL import Image

import pyimos
from pyimos.vision.scenes import generate_line_image
from tests.support.sweeps import run_sweep


def test_gaze_sweep_matches_single_gazes_and_detects_edited_image(tmp_path):
    image_path = tmp_path / "images" / "lines.png"
    image_path.parent.mkdir()
    Image.fromarray((generate_line_image() * 255).astype("uint8")).save(image_path)
    vary = {"image": [image_path, image_path.parent], "rule": ["channel", "delta"]}
    experiment = {"gaze": {"orientations": 4}, "steps": 400, "seeds": [1], "vary": vary}
    results = run_sweep(experiment, tmp_path / "out")
    assert list(results["status"]) == ["ok"] * 4
    for row in results.itertuples():
        expected = pyimos.gaze(row.image, 400, orientations=4, rule=row.rule, seed=1, watch=True)
        assert (row.rows_right, row.settled) == (expected.rows["right"].sum(), expected.settled)

    Image.open(image_path).rotate(10).save(image_path)
    with pytest.raises(pyimos.InputError, match=r"lines\.png has changed"):
        run_sweep(experiment, tmp_path / "out")
