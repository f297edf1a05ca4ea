import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from inspector import Inspector
from inspector.codec.blobs import decrypt_with_environment_key
from inspector.store.discovery import find_databases
from inspector.store.sqlite.file import SqliteFile
from inspector.store.sqlite.reader import Reader
from inspector.support.cancel import Cancelled, cancellable
from tests.helpers import drop_task_path, run_values, saver_at, sql, write_values

NOBODY = 65534


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if not path.name.endswith("-shm")}


def thread_ids(path):
    with Inspector(path) as inspector:
        return sorted(thread.thread_id for thread in inspector.threads())


def copy_while_open(folder, target):
    """A database whose rows are all still in its -wal, as after a crash."""
    with saver_at(folder / "live.sqlite") as saver:
        run_values(saver, "a")
        for suffix in ("", "-wal"):
            shutil.copyfile(f"{folder}/live.sqlite{suffix}", f"{target}{suffix}")


def test_looking_changes_nothing_and_leaves_nothing(db, lgi):
    write_values(db, "a")
    drop_task_path(db)
    before = files_in(db.parent), db.stat().st_mtime_ns
    for command in (["threads", db], ["history", db, "t"], ["show", db, "t"], ["diff", db, "t"]):
        assert lgi(*command).status == 0
    assert (files_in(db.parent), db.stat().st_mtime_ns) == before
    assert os.listdir(db.parent) == [db.name]


def test_a_missing_path_is_not_created_and_near_names_are_offered(db, lgi):
    write_values(db, "a")
    lgi("threads", db.with_name("agnet.sqlite")).refused("does not exist", "agent.sqlite")
    assert os.listdir(db.parent) == [db.name]


def test_what_is_not_a_checkpoint_database_is_refused(db, lgi, tmp_path, demo):
    lgi("threads", tmp_path).refused("is a folder")
    lgi("threads", os.devnull).refused("not a regular file")
    for data, words in (
        (b"just text " * 99, "not a SQLite"),
        (b"", "no tables"),
        (demo.read_bytes()[:9000], "truncated"),
    ):
        db.write_bytes(data)
        lgi("threads", db).refused(words)
    db.unlink()
    sql(db, "CREATE TABLE orders (id)")
    lgi("threads", db).refused("no 'checkpoints' table", "orders")
    sql(db, "CREATE VIEW checkpoints AS SELECT 1 AS thread_id, 2 AS checkpoint_id, 3 AS checkpoint")
    lgi("threads", db).refused("no 'checkpoints' table")
    sql(db, "DROP VIEW checkpoints")
    sql(db, "CREATE TABLE checkpoints (lap, time)")
    lgi("threads", db).refused("LangGraph's columns")


def test_a_database_with_no_rows_is_an_empty_list(db, lgi):
    with saver_at(db) as saver:
        saver.setup()
    assert lgi("threads", db, "--json")[:2] == (0, "[]\n")
    assert "no threads yet" in lgi("threads", db).err


@pytest.mark.parametrize(
    "name", ["a?mode=rw.db", "50% #1.db", "東京 [x].sqlite", "file:x", "it's", "a\nb", "\udcff.db"]
)
def test_odd_file_names(db, name):
    assert thread_ids(write_values(db, "a").rename(db.with_name(name))) == ["t"]


def test_rows_only_in_the_wal_are_read_and_left_there(db, tmp_path_factory, lgi):
    copy_while_open(tmp_path_factory.mktemp("live"), db)
    link = tmp_path_factory.mktemp("links") / "link.db"
    link.symlink_to(db)
    before = files_in(db.parent)
    assert thread_ids(db) == thread_ids(link) == ["t"]
    assert files_in(db.parent) == before
    lgi("threads", f"{db}-wal").refused("side file")


@pytest.mark.parametrize("in_wal", [False, True])
def test_a_folder_that_cannot_be_written(tmp_path, in_wal):
    script = f"""
import os, shutil, subprocess, sys, tempfile, urllib.parse  # now, since Python may be where only root can read
from inspector import Inspector
if os.geteuid() == 0:  # root may write anywhere
    os.setuid({NOBODY})
assert not os.access(os.path.dirname(sys.argv[1]), os.W_OK)
print(Inspector(sys.argv[1]).value("t", "value"))
"""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        copy_while_open(tmp_path, folder / "a.db") if in_wal else write_values(folder / "a.db", "a")
        folder.chmod(0o555)
        done = subprocess.run([sys.executable, "-c", script, folder / "a.db"], capture_output=True, text=True)
        folder.chmod(0o755)
    assert (done.stdout, done.stderr) == ("a\n", "")


@pytest.mark.parametrize("mode", ["journal_mode = WAL", "journal_mode = DELETE", "locking_mode = EXCLUSIVE"])
def test_a_writers_lock_shows_what_was_committed(db, mode):
    write_values(db, "a")
    with closing(sqlite3.connect(db, isolation_level=None)) as writer:
        writer.execute(f"PRAGMA {mode}")
        writer.execute("BEGIN EXCLUSIVE")
        writer.execute("UPDATE checkpoints SET thread_id = 'uncommitted'")
        assert thread_ids(db) == ["t"]
        writer.execute("COMMIT")
    assert thread_ids(db) == ["uncommitted"]


def test_a_writer_that_comes_and_goes_is_seen(db):
    with Inspector(write_values(db, "a")) as inspector:
        assert len(inspector.threads()) == 1
        write_values(db, "b", thread="closed")
        assert len(inspector.threads()) == 2
        with saver_at(db) as saver:
            run_values(saver, "c", thread="open")
            assert len(inspector.threads()) == 3
            assert saver.conn.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 0  # no reader holds it up


def test_closing_does_not_drop_the_locks_of_a_writer_in_the_same_process(db):
    inspector = Inspector(write_values(db, "a"))
    with saver_at(db) as saver:
        run_values(saver, "b", thread="second")
        inspector.close()
        # A process that believes itself the last one out would delete the -wal from under the writer.
        script = "import sqlite3, sys; c = sqlite3.connect(sys.argv[1]); c.execute('SELECT 1 FROM writes'); c.close()"
        subprocess.run([sys.executable, "-c", script, db], check=True)
        assert Path(f"{db}-wal").exists()


def test_sql_is_cancelled_midway(db):
    reader = Reader(SqliteFile(write_values(db, "a")), decrypt_with_environment_key)
    asked = iter([False, True])
    with cancellable(lambda: next(asked, True)), pytest.raises(Cancelled):
        reader.rows("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n")


def test_an_id_that_is_not_utf8_costs_only_its_thread(db):
    write_values(write_values(db, "a"), "b", thread="bad")
    sql(db, "UPDATE checkpoints SET thread_id = CAST(x'ff' AS TEXT) WHERE thread_id = 'bad'")
    assert [(t.thread_id, t.status) for t in Inspector(db).threads()] == [("\ufffd", "unknown"), ("t", "done")]


def test_databases_are_found_by_their_tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("deep/er", "node_modules", ".state"):
        (tmp_path / folder).mkdir(parents=True)
        write_values(tmp_path / folder / "memory", "a")
    sql(tmp_path / "other.sqlite", "CREATE TABLE orders (id)")
    assert [found.path for found in find_databases(".")] == [".state/memory", "deep/er/memory"]
