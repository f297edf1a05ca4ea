import json
import shutil
import signal
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from inspector.cli.main import run
from sample_graphs.demo import record_demo, write_demo
from tests.releases import IS_CURRENT

# These need packages that cannot be installed beside the lowest versions, such as langchain and deepagents.
_NEED_CURRENT = [
    "*/test_*agents*.py",
    "*/offline/test_in_the_tui.py",
    "mcp/*",
    "*/prices/*",
    "*/totals/*",
    "*/test_mongodb.py",
]
collect_ignore_glob = [] if IS_CURRENT else _NEED_CURRENT
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=200, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
pytest.register_assert_rewrite("tests.helpers")


@pytest.fixture(autouse=True, scope="session")
def state_folder(tmp_path_factory):
    """For the whole session, since a fixture that makes a recording writes there too."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.getbasetemp() / "state"))
        patch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.getbasetemp() / "config"))
        yield


@pytest.fixture(autouse=True, scope="session")
def interruptible():
    """A shell starts a background job with Ctrl+C ignored, which the programs under test would inherit."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in ("LANGGRAPH_AES_KEY", "NO_COLOR", "DISPLAY", "WAYLAND_DISPLAY", "TEXTUAL_THEME"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The samples' database. Tests that change it take `demo_copy`."""
    path = tmp_path_factory.mktemp("demo") / "demo.sqlite"
    write_demo(str(path))
    return path


@pytest.fixture(scope="session")
def recorded_demo(tmp_path_factory):
    """The same samples as a recording, which is what `lgi demo` makes. Copy it to change it."""
    path = tmp_path_factory.mktemp("recorded") / "demo.sqlite"
    record_demo(str(path))
    return path


@pytest.fixture
def demo_copy(demo, tmp_path):
    return shutil.copyfile(demo, tmp_path / "demo.sqlite")


@pytest.fixture
def db(tmp_path):
    """A path with no file yet."""
    return tmp_path / "agent.sqlite"


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        def refuse(constant):
            raise AssertionError(f"{constant} is not JSON")

        return json.loads(self.out, parse_constant=refuse)

    def refused(self, *words):
        """One message on stderr that holds these words, nothing on stdout, and exit 2."""
        assert (self.status, self.out) == (2, "")
        assert "Traceback" not in self.err
        assert sum(row.startswith("lgi: ") for row in self.err.splitlines()) == 1
        for word in words:
            assert word in self.err


@pytest.fixture
def lgi(capfd):
    def call(*args):
        capfd.readouterr()
        status = run([str(arg) for arg in args])
        return Result(status, *capfd.readouterr())

    return call


class Fleet(NamedTuple):
    path: object
    replies: list


@pytest.fixture(scope="session")
def fleet(tmp_path_factory):
    """Several tenants' threads, and the replies that their models made. No test changes it."""
    from tests.fleet import serve
    from tests.helpers import saver_at

    path = tmp_path_factory.mktemp("fleet") / "fleet.sqlite"
    with saver_at(path) as saver:
        return Fleet(path, serve(saver))
