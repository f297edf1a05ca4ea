import pytest


@pytest.fixture(autouse=True)
def trace(tmp_path_factory, monkeypatch):
    """The names of the nodes that have really run since the file was written."""
    path = tmp_path_factory.mktemp("trace") / "trace"
    path.touch()
    monkeypatch.setenv("TRACE", str(path))
    return lambda: path.read_text().splitlines()
