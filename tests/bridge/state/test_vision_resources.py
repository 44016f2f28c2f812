"""The cache of a workspace's images."""

import os
from contextlib import closing

import cv2
import numpy as np
import pytest

from pyimos import InputError, Retina
from pyimos_bridge.state.vision_resources import VisionResources
from tests.support.vision import generate_texture


@pytest.mark.parametrize(("new_width", "new_mtime"), [(90, 2), (100, 1)])
def test_load_retina_rereads_file_with_new_mtime_or_size(new_width, new_mtime, tmp_path):
    path, pixels = tmp_path / "a.bmp", np.uint8(generate_texture() * 255)
    path.write_bytes(cv2.imencode(".bmp", pixels[:90, :90])[1])
    os.utime(path, (1, 1))
    with closing(VisionResources()) as resources:
        assert resources.load_retina(str(path), {}) is resources.load_retina(str(path), {})
        path.write_bytes(cv2.imencode(".bmp", pixels[5:95, :new_width])[1])
        os.utime(path, (new_mtime, new_mtime))
        assert np.array_equal(resources.load_retina(str(path), {}).filtered, Retina(path).filtered)
        path.unlink()
        with pytest.raises(InputError, match="no image file"):
            resources.load_retina(str(path), {})
