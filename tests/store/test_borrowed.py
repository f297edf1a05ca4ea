"""Copying from a SqliteSaver's own connection, which is its application's too."""

import sqlite3
from contextlib import closing

import pytest
from langgraph.checkpoint.sqlite import SqliteSaver

from inspector import Inspector, InspectorError
from inspector.export.compaction import Compaction
from inspector.export.retention import Policy
from inspector.history.database import Database
from inspector.store.opening import open_store
from tests.helpers import run_values, saver_at, sql


def compact(saver, out, replace=False):
    return Compaction(Database(open_store(saver)), Policy(keep_last=1), (), lambda *_: None).write(str(out), replace)


@pytest.mark.parametrize("encoding", ["UTF-8", "UTF-16le"])
def test_the_connection_keeps_its_settings_and_its_open_transaction(db, encoding):
    with closing(sqlite3.connect(":memory:", check_same_thread=False, detect_types=sqlite3.PARSE_DECLTYPES)) as own:
        own.execute(f"PRAGMA encoding = '{encoding}'")
        own.execute("CREATE TABLE orders (total CHECK (total > 0), day DATE)")
        run_values(saver := SqliteSaver(own), "a", "b")
        own.execute("INSERT INTO orders (rowid, total, day) VALUES (7, 5, 'no date')")
        assert compact(saver, db).warnings == []
        with pytest.raises(sqlite3.IntegrityError):
            own.execute("INSERT INTO orders (total) VALUES (-1)")
        own.rollback()
        assert own.execute("SELECT count(*) FROM orders").fetchall() == [(0,)]
    assert sql(db, "SELECT rowid, * FROM orders") == [(7, 5, "no date")]
    assert db.stat().st_mode & 0o777 == 0o600
    with Inspector(db) as copy:
        assert copy.value("t", "value") == "b"


def test_the_savers_file_is_never_replaced(db):
    with saver_at(db) as saver:
        run_values(saver, "a")
        saver.conn.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        (link := db.with_name("link.db")).symlink_to(db)
        for out in (db, link, f"{db}-wal"):
            with pytest.raises(InspectorError, match="is the source"):
                compact(saver, out, replace=True)
