"""The copy through which a locked database is read."""

import os
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from inspector import Inspector
from tests.helpers import run_values, saver_at, sql, write_values

READER = """
import signal, sys
from inspector import Inspector
inspector = Inspector(sys.argv[1])
assert signal.getsignal(signal.SIGTERM) == signal.getsignal(signal.SIGHUP) == signal.SIG_DFL
print(inspector.value("t", "value"), flush=True)
sys.stdin.read()
"""


@pytest.fixture
def scratch(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("scratch")
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", None)
    return folder


@contextmanager
def locked(db):
    with saver_at(db) as saver:
        saver.conn.execute("PRAGMA locking_mode = EXCLUSIVE")
        run_values(saver, "a")
        yield saver


def start_reader(db):
    def with_default_signals():  # which `nohup` would have changed
        signal.signal(signal.SIGHUP, signal.SIG_DFL)

    command, pipe = [sys.executable, "-c", READER, db], subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, start_new_session=True, preexec_fn=with_default_signals)


def wait_until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.01)
    raise AssertionError("it never came true")


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGKILL"])
def test_a_signal_leaves_nothing(db, scratch, name):
    with locked(db), start_reader(db) as reader:
        assert reader.stdout.readline() == b"a\n"
        reader.send_signal(signal.Signals[name])
        assert reader.wait() == -signal.Signals[name]
    assert os.listdir(scratch) == []


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_nor_does_one_that_comes_while_the_copy_is_made(db, scratch, kill):
    with locked(db):
        os.mkfifo(journal := f"{db}-journal")  # `cp` waits at it, with the other files copied
        with start_reader(db) as reader:
            wait_until(lambda: list(scratch.glob("lgi-copy-*/*-wal")))
            kill(reader.pid, signal.SIGTERM)
        os.close(os.open(journal, os.O_RDWR))
        wait_until(lambda: not os.listdir(scratch))


def test_the_copy_follows_the_writer_and_serves_several_threads(db, scratch):
    with locked(db) as saver, Inspector(db) as inspector, ThreadPoolExecutor(4) as pool:
        assert inspector.value("t", "value") == "a"
        run_values(saver, "b", thread="later")
        assert list(pool.map(lambda thread: inspector.value(thread, "value"), ["t", "later"] * 8)) == ["a", "b"] * 8
        assert os.listdir(scratch) == []


def test_a_locked_database_is_exported(db, scratch, lgi):
    with locked(db):
        assert lgi("export", db, "t", "--out", out := db.with_name("copy.db")).status == 0
    assert lgi("show", out, "t", "--json").json == lgi("show", db, "t", "--json").json


def test_a_transaction_that_has_spilled_into_the_file_is_rolled_back_in_the_copy(db, scratch):
    write_values(db, *["x" * 50_000] * 10)
    sql(db, "PRAGMA journal_mode = DELETE")
    with closing(sqlite3.connect(db)) as writer:
        writer.execute("PRAGMA cache_size = 1")
        writer.execute("UPDATE checkpoints SET thread_id = 'uncommitted'")
        with Inspector(db) as inspector:
            assert [(thread.thread_id, thread.checkpoints) for thread in inspector.threads()] == [("t", 12)]
            assert os.listdir(scratch) == []
