import pytest
import soundfile

import pyimos


@pytest.fixture(scope="session")
def recordings_directory(tmp_path_factory):
    """One recording of each of three textures, at different gains."""
    directory = tmp_path_factory.mktemp("recordings")
    for attenuation, texture in enumerate(["leather", "wood", "wool"], 1):
        (directory / texture).mkdir()
        signal = pyimos.simulate_whisker(texture) / attenuation
        soundfile.write(directory / texture / "a.wav", signal, 4000)
    return directory
