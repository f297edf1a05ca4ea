import pytest

from inspector.store.server import client, following
from inspector.store.server.address import HEADERS_VARIABLE, KEY_VARIABLES
from tests.store.server.stand_in import stand_in


@pytest.fixture(autouse=True)
def no_keys_and_no_pauses(monkeypatch):
    for name in (*KEY_VARIABLES, HEADERS_VARIABLE, client.TIMEOUT_VARIABLE):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(client, "PAUSES", (0, 0, 0))
    monkeypatch.setattr(following, "ROUND_SECONDS", 0)


@pytest.fixture
def api():
    """With the threads `a` and `b`, of three checkpoints each."""
    with stand_in() as server:
        server.add("a")
        server.add("b")
        yield server
