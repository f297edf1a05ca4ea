"""Listing threads a page at a time, and following a database that others write."""

import pytest
from langgraph.checkpoint.postgres import PostgresSaver, ShallowPostgresSaver
from make_corpus import error

from inspector.store.opening import open_store
from inspector.store.postgres import changes, threads
from inspector.store.postgres.server import TooSlow
from tests.helpers import on, run_values
from tests.store.postgres.server import READER_PASSWORD
from tests.tui.driver import opened

NAMES = [f"{letter}-{number}" for number in range(6) for letter in "aBc"]


@pytest.fixture
def small_pages(monkeypatch):
    for name, value in {"_FIRST_PAGE": 3, "_SWEPT_ROWS": 5, "_LISTING_SECONDS": 0, "_SWEEP_SHARE": 1e9}.items():
        monkeypatch.setattr(changes, name, value)


@pytest.fixture
def many(new_database):
    database = new_database("TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en-US'")
    with database.saver() as saver:
        for name in NAMES:
            run_values(saver, name, thread=name)
    return database


def settled(follower):
    """The rows at the end, and every thread that was said to have changed."""
    news = [found for _ in range(60) if (found := follower.look(None))]
    return {row.thread_id for row in news[-1].rows}, {thread for found in news for thread in found.touched or ()}


def test_the_newest_threads_are_exact_wherever_their_rows_lie(many, lgi, monkeypatch):
    newest = NAMES[::-1]
    assert [row["thread_id"] for row in lgi("threads", many.url, "--limit", 4, "--json").json] == newest[:4]
    many.sql("CLUSTER checkpoints USING checkpoints_pkey")
    monkeypatch.setattr(threads, "from_page", lambda _: "thread_id > 'c'")
    assert [row["thread_id"] for row in lgi("threads", many.url, "--limit", 4, "--json").json] == newest[:4]
    assert [row["thread_id"] for row in lgi("threads", many.url, "--json").json] == newest
    lgi("show", many.url, "B-").refused("Several threads start with 'B-'")


def test_the_first_page_is_the_newest_and_the_rest_follow(many, small_pages):
    follower = open_store(many.url).follow()
    first = follower.look("a-0")
    assert ({row.thread_id for row in first.rows}, first.is_complete) == ({*NAMES[-3:], "a-0"}, False)
    assert settled(follower)[0] == set(NAMES)
    assert follower.look(None) is None


def test_a_table_too_large_to_filter_quickly_starts_with_its_last_pages(many, small_pages, monkeypatch):
    def too_slow(*_):
        raise TooSlow

    monkeypatch.setattr(changes, "newest_threads", too_slow)
    follower = open_store(many.url).follow()
    assert {row.thread_id for row in follower.look(None).rows} == set(NAMES[-3:])
    assert settled(follower)[0] == set(NAMES)


def test_the_sweep_finds_deletions_and_rows_outside_the_last_pages(many, small_pages, monkeypatch):
    follower = open_store(many.url).follow()
    settled(follower)
    monkeypatch.setattr(changes, "from_page", lambda _: "false")
    with many.saver() as saver:
        run_values(saver, 1, thread="new")
        saver.delete_thread("B-2")
        saver.put_writes(saver.get_tuple(on("c-1")).config, [("__error__", "late")], "task")
    assert settled(follower) == ({*NAMES, "new"} - {"B-2"}, {"new", "B-2", "c-1"})


def test_only_writes_to_the_tables_count_as_changes(many):
    store = open_store(many.url)
    mark = store.mark()
    many.sql("CREATE TABLE unrelated AS SELECT 1")
    assert store.changes_since(mark) is None
    with many.saver() as saver:
        run_values(saver, 2, thread="a-1")
    assert (store.changes_since(mark), store.changes_since(mark, "a-2")) == ({"a-1"}, None)


def test_partitioned_tables_are_read(many, lgi):
    many.sql(
        "ALTER TABLE checkpoints RENAME TO old;"
        "CREATE TABLE checkpoints (LIKE old INCLUDING ALL) PARTITION BY HASH (thread_id);"
        "CREATE TABLE even PARTITION OF checkpoints FOR VALUES WITH (MODULUS 2, REMAINDER 0);"
        "CREATE TABLE odd PARTITION OF checkpoints FOR VALUES WITH (MODULUS 2, REMAINDER 1);"
        "INSERT INTO checkpoints SELECT * FROM old"
    )
    assert [row["thread_id"] for row in lgi("threads", many.url, "--limit", 1, "--json").json] == NAMES[-1:]
    assert lgi("show", many.url, "a-3", "--json").json["values"]["value"] == "a-3"
    sizes = lgi("sizes", many.url, "--json").json
    assert sum(sizes["breakdown"].values()) == sizes["file_bytes"]
    follower = open_store(many.url).follow()
    follower.look(None)
    with many.saver() as saver:
        run_values(saver, 1, thread="new")
    assert "new" in follower.look(None).touched


@pytest.mark.parametrize("kind", [PostgresSaver, ShallowPostgresSaver])
async def test_the_tui_follows_and_outlives_a_restart_of_the_server(pg, kind):
    with pg.saver(kind) as saver:
        run_values(saver, "first")
    async with opened(pg.url) as ui:
        assert f"reader@127.0.0.1:{pg.server.port}/{pg.name}" in ui.text("#header")
        assert "first" in ui.text("#details")
        with pg.saver(kind) as saver:
            run_values(saver, "second")
            await ui.until(lambda: "second" in ui.text("#details"))
        pg.server.stop()
        try:
            await ui.until(lambda: "Cannot reach" in ui.text("#header"))
            assert READER_PASSWORD not in ui.text("#header")
        finally:
            pg.server.start()
        with pg.saver(kind) as saver:
            run_values(saver, "third")
            error(saver, on("broken"))
            await ui.until(lambda: "third" in ui.text("#details") and "broken" in ui.text("#threads"))
            assert "read-only" in ui.text("#header")
            saver.conn.execute("DELETE FROM checkpoints WHERE thread_id = 't'")
        await ui.until(lambda: "broken" in ui.text("#timeline"))


async def test_the_size_screen_shows_bytes_on_disk(pg_demo):
    async with opened(pg_demo.url) as ui:
        await ui.press("S")
        assert ui.lines("SizeList")[1].split()[1:4] == ["size", "on", "disk"]
        assert "document-in-state" in ui.cursor("SizeList")
