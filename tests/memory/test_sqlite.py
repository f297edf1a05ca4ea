import random
import sqlite3
from contextlib import closing

import pytest
from langgraph.store.sqlite import SqliteStore

from inspector.codec.plain import to_plain
from inspector.store.long_term import LongTermMemory
from inspector.store.opening import open_store
from inspector.store.sqlite import long_term
from tests.helpers import sql, write_values

LABELS = ["a", "a-b", "a b", "a/b", "ab", "é", "a%", "*"]


def memory_in(db):
    return open_store(db).long_term_memory


@pytest.mark.parametrize("seed", range(3))
def test_sums_in_sql_are_those_of_the_items(db, seed, monkeypatch):
    monkeypatch.setattr(long_term, "_SUMMED_ROWS", 3)
    dice, put = random.Random(seed), {}
    with SqliteStore.from_conn_string(str(db)) as store:
        store.setup()
        for number in range(60):
            place = tuple(dice.choices(LABELS, k=dice.randint(1, 3))), dice.choice(["", "k", "l", "m.n"])
            put[place] = {"n": "x" * number}
            store.put(*place, put[place], ttl=dice.choice([None, -1, 60]))
    # An index needs SQLite's extensions, which not every Python has.
    sql(db, SqliteStore.VECTOR_MIGRATIONS[0])
    sql(db, "INSERT INTO store_vectors (prefix, key, field_name, embedding) SELECT prefix, key, '$', x'01' FROM store")
    memory = memory_in(db)
    assert {(item.namespace, item.key): to_plain(item.value) for item in memory.items()} == put
    assert memory.usage().vector_size == len(put)
    assert 0 < memory.usage().expired < len(put)
    for prefix in {namespace[:depth] for namespace, _ in put for depth in range(3)}:
        assert len(list(memory.items(prefix))) == sum(namespace[: len(prefix)] == prefix for namespace, _ in put)
        assert memory.usage(prefix) == LongTermMemory.usage(memory, prefix)
        children = sorted(memory.children(prefix), key=lambda child: child.namespace)
        assert children == list(LongTermMemory.children(memory, prefix))


def test_a_file_with_only_a_store_has_no_threads_until_a_saver_comes(db, lgi):
    with SqliteStore.from_conn_string(str(db)) as store:
        store.setup()
        store.put(("users",), "ada", {"n": 1})
    for command in ("threads", "doctor", "audit"):
        assert lgi(command, db, "--json").json == []
    assert lgi("sizes", db, "--json").json["threads"] == []
    lgi("compact", db, "--keep-last", "1", "--out", db.with_name("out.sqlite")).refused("only long-term memory")
    with closing(open_store(db)) as source:
        write_values(db, 1)
        source.refresh()
        assert [row.thread_id for row in source.threads()] == ["t"]


def test_a_bad_row_costs_only_itself(db):
    sql(db, "CREATE TABLE store (prefix text, key text, value text, PRIMARY KEY (prefix, key))")
    with closing(sqlite3.connect(db)) as connection, connection:
        rows = "('a', CAST(x'ff' AS TEXT), '{}'), ('a', 'cut', '{\"a\":'), ('a', 'null', NULL), ('b', 'k', '[1]')"
        connection.execute(f"INSERT INTO store VALUES {rows}")
    found = {item.key: to_plain(item.value) for item in memory_in(db).items()}
    assert [found["cut"]["$type"], found["null"]["$type"], found["\ufffd"], found["k"]] == [
        *["unreadable"] * 2,
        {},
        [1],
    ]
