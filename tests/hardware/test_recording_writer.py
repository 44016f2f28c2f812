import pytest

from pyimos.core.errors import InputError
from pyimos.senses.rigs import Take
from pyimos_hardware.recording_writer import write_take


def test_write_take_does_not_overwrite_metadata(tmp_path):
    take = Take(tmp_path / "take.wav")
    (tmp_path / "take.json").touch()
    with pytest.raises(InputError, match="already exists"):
        write_take(take, iter([]), {}, lambda: None)
