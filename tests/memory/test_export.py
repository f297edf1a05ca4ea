"""A whole source's export takes its long-term memory along. `check_every_command` tries that on each source."""

from datetime import UTC, datetime, timedelta

import pytest
from langgraph.store.memory import InMemoryStore
from langgraph.store.sqlite import SqliteStore

from inspector import Inspector
from inspector.export import long_term
from tests.helpers import sql, write_values
from tests.memory.items import ITEMS, SECRET, fill, read_by_langgraph
from tests.releases import needs_current

PASSWORD, OF_A_THREAD = "q8Zr2LmX0pTw7Yc4", "n5Vb1KdS9eRu3Hj6"


@pytest.fixture
def store(db):
    write_values(db, {"password": OF_A_THREAD, "email": "ada@example.test", "said": f"it is {PASSWORD}"})
    with SqliteStore.from_conn_string(str(db), ttl={"refresh_on_read": True}) as made:
        fill(made, ttl=60)
        yield made


@pytest.fixture
def out(tmp_path):
    return tmp_path / "copy.sqlite"


@needs_current
def test_times_are_kept_and_langgraph_can_go_on(store, db, out, lgi):
    sql(db, "UPDATE store SET created_at = '2025-01-02 03:04:05'")
    said = lgi("export", db, "--out", out).err
    assert ["with 5 items of the Store" in said, "2 values that may be a secret" in said] == [True, True]
    assert lgi("store", out, "--json").json == lgi("store", db, "--json").json
    assert sql(out, "SELECT name, upper(type) FROM pragma_table_info('store')") == sql(
        db, "SELECT name, upper(type) FROM pragma_table_info('store')"
    )
    with SqliteStore.from_conn_string(str(out), ttl={"refresh_on_read": True}) as copy:
        assert copy.get(("users", "ada"), "profile").created_at == datetime(2025, 1, 2, 3, 4, 5)
        assert [item.key for item in copy.search(("users",), filter={"city": "Oslo"})] == ["profile"]
        copy.put(("users", "bo"), "profile", {})
        assert copy.sweep_ttl() == 0
    soonest = datetime.fromisoformat(sql(out, "SELECT min(expires_at) FROM store")[0][0]).replace(tzinfo=UTC)
    assert timedelta(minutes=50) < soonest - datetime.now(UTC) <= timedelta(minutes=60)


@pytest.mark.parametrize("few", [0, 200])
def test_a_secret_is_masked_wherever_it_stands(store, db, out, lgi, monkeypatch, few):
    monkeypatch.setattr(long_term, "_FEW_SECRETS", few)
    store.put(("a",), "prose", {"text": f"try {PASSWORD} or {OF_A_THREAD}", SECRET: 1})
    store.put(("sessions", SECRET), SECRET, {"n": 1})
    store.put(("sessions", SECRET), f"{SECRET}X", {"n": 2})
    store.put(("z",), "login", {"password": PASSWORD})
    result = lgi("export", db, "--out", out, "--redact", "--json").json
    assert (result["store_items"], result["masked"]) == (9, 4)
    assert [text for text in (SECRET, PASSWORD, OF_A_THREAD) if text.encode() in out.read_bytes()] == []
    copied = read_by_langgraph(out)
    assert (len(copied), copied[("a",), "prose"]["text"]) == (9, "try [REDACTED] or [REDACTED]")
    assert copied[("users", "ada"), "profile"] == ITEMS[("users", "ada"), "profile"]


def test_too_many_secrets_to_look_for_in_the_threads_are_said(store, db, out, lgi, monkeypatch):
    monkeypatch.setattr(long_term, "MOST_SHARED", 1)
    store.put(("z",), "login", {"password": PASSWORD})
    assert "1 secret of the Store's may stand unmasked" in lgi("export", db, "--out", out, "--redact").err
    assert read_by_langgraph(out)[("z",), "login"] == {"password": "[REDACTED]"}


def test_one_thread_or_a_masked_path_leaves_the_store_out(store, db, out, lgi):
    assert "The Store is left out" in lgi("export", db, "--out", out, "--redact-path", "value.email").err
    assert b"window" not in out.read_bytes()
    lgi("export", db, "t", "--out", out, "--force")
    assert b"window" not in out.read_bytes()


def test_a_damaged_item_costs_only_itself(store, db, out, lgi):
    sql(db, "UPDATE store SET value = '{\"cut' WHERE key = 'n1'")
    assert "Left out 1 item of the Store" in lgi("export", db, "--out", out).err
    assert len(read_by_langgraph(out)) == len(ITEMS) - 1


def test_embeddings_are_said_to_be_left_out(out):
    in_memory = InMemoryStore(index={"dims": 2, "embed": lambda texts: [[1.0, 2.0] for _ in texts]})
    fill(in_memory)
    assert "The embeddings of 5 items are not copied" in Inspector(in_memory).export(None, out).warnings[0]
    assert read_by_langgraph(out) == ITEMS
