import pytest

from inspector.tui.replay_settings import ReplaySettings
from sample_graphs.demo import GRAPHS


@pytest.fixture(autouse=True)
def trace(tmp_path_factory, monkeypatch):
    """The names of the nodes that have really run since the file was written."""
    path = tmp_path_factory.mktemp("trace") / "trace"
    path.touch()
    monkeypatch.setenv("TRACE", str(path))
    return lambda: path.read_text().splitlines()


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run.sqlite"


@pytest.fixture
def settings(tmp_path):
    return ReplaySettings(graphs_by_thread=GRAPHS, folder=str(tmp_path))
