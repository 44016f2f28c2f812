"""Writing GIFs."""

import pytest
from PIL import Image

import pyimos


@pytest.mark.parametrize("world", ["open-space", "alternate"])
def test_gif_has_one_frame_per_step(world, tmp_path):
    path = pyimos.write_gif(pyimos.run(world, steps=40), tmp_path / "life.gif", 11, 18, fps=5)
    with Image.open(path) as gif:
        assert (gif.n_frames, gif.info["duration"]) == (8, 200)


def test_gif_labels_are_not_parsed_as_mathtext(tmp_path):
    trace = pyimos.run("alternate", steps=3).assign(action=r"$\broken{$")
    with Image.open(pyimos.write_gif(trace, tmp_path / "life.gif")) as gif:
        assert gif.n_frames == 3
