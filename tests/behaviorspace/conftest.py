import pytest

from pyimos import read_behaviorspace


@pytest.fixture(params=[2**22, 100], ids=["one-block", "many-blocks"])
def read_results(tmp_path, monkeypatch, request):
    """Return a function that writes text or bytes to a file, and reads it."""
    monkeypatch.setattr("pyimos.behaviorspace.rows.BLOCK_BYTES", request.param)
    monkeypatch.setattr("pyimos.behaviorspace.layouts.BLOCK_BYTES", request.param)
    monkeypatch.setattr("pyimos.behaviorspace.layouts.BATCH_CELLS", request.param // 10)

    def read_content(content, /, **options):
        path = tmp_path / "results.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_behaviorspace(path, **options)

    return read_content
