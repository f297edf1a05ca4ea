import pytest
from langgraph.store.postgres import PostgresStore

from inspector.store.long_term import LongTermMemory
from inspector.store.opening import open_store
from inspector.store.postgres import long_term
from tests.helpers import run_values
from tests.memory.items import ITEMS, check_every_command, fill


@pytest.fixture
def filled(new_database):
    pg = new_database("TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en-US'")
    with PostgresStore.from_conn_string(pg.server.url(pg.name), ttl={"refresh_on_read": True}) as store:
        store.setup()
        fill(store, ttl=60)
    return pg


@pytest.mark.parametrize("has_threads", [True, False])
def test_every_command_and_no_ttl_is_extended(filled, lgi, has_threads):
    if has_threads:
        with filled.saver() as saver:
            run_values(saver, 1)
    before = filled.sql("SELECT xmin::text, expires_at FROM store")
    check_every_command(lgi, filled.url)
    assert len(lgi("threads", filled.url, "--json").json) == has_threads
    assert filled.sql("SELECT xmin::text, expires_at FROM store") == before


def test_pages_and_sums(filled, monkeypatch):
    monkeypatch.setattr(long_term, "_FIRST_CHILDREN", 2)
    filled.sql(
        "INSERT INTO store (prefix, key, value, expires_at) SELECT 'users.' || (ARRAY['A', 'a-', 'é'])[mod(n, 3) + 1]"
        " || mod(n, 7), n::text, jsonb_build_object('n', n), now() - interval '1 day' FROM generate_series(1, 100) n"
    )
    # As pgvector's type would be, which the test server lacks.
    filled.sql("CREATE TABLE store_vectors AS SELECT prefix, key, ARRAY[1, 2]::float4[] AS embedding FROM store")
    source = open_store(filled.url)
    memory = source.long_term_memory
    total = memory.usage()
    assert (total.items, total.expired, total.vector_size > 8 * total.items) == (100 + len(ITEMS), 100, True)
    for prefix in [(), ("users",), ("users", "ada"), ("users", "a%")]:
        assert memory.usage(prefix) == LongTermMemory.usage(memory, prefix)
        assert list(memory.children(prefix)) == list(LongTermMemory.children(memory, prefix))
    source.close()


def test_a_store_that_may_not_be_read_costs_only_itself(filled, lgi):
    with filled.saver() as saver:
        run_values(saver, "window")
    filled.sql("REVOKE SELECT ON store FROM reader")
    lgi("store", filled.url).refused("Ask for SELECT")
    result = lgi("search", filled.url, "window", "--json")
    assert ({hit["thread_id"] for hit in result.json}, "left out" in result.err) == ({"t"}, True)
    assert lgi("sizes", filled.url).status == 0
