"""A file that was cut short shows what is left of it, says so, and is not changed."""

import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from inspector import Inspector, InspectorError
from inspector.store.sqlite.file import SqliteFile
from tests.helpers import CORPUS, drop_task_path, run_values, saver_at, sql, write_values

PAGE = 4096
TABLES = ("checkpoints", "writes")


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if not path.name.endswith("-shm")}


def cut(source, target, length):
    Path(target).write_bytes(Path(source).read_bytes()[:length])
    return target


def rows_of(path, tables=TABLES):
    """As lgi reads them, by table and rowid."""
    with closing(SqliteFile(path)) as file:
        query = "SELECT rowid, * FROM {}"
        found = {table: file.read(lambda c, table=table: c.execute(query.format(table)).fetchall()) for table in tables}
        return {(table, row[0]): row[1:] for table, rows in found.items() for row in rows}, file.truncation


def is_true_to(row, original):
    """Each cell is the original's, or is lost."""
    return all(cell in (was, None, "") for cell, was in zip(row, original, strict=True))


def chatter(saver, threads, first=0):
    for number in range(first, first + threads):
        run_values(saver, f"text-{number}-" * 9, "x" * (number % 4 * 3000), thread=f"t{number:03}")


@pytest.fixture(scope="module", params=[512, PAGE])
def whole(request, tmp_path_factory):
    """With small pages, its trees have three levels."""
    path = tmp_path_factory.mktemp("whole") / "whole.sqlite"
    with saver_at(path) as saver:
        saver.conn.execute(f"PRAGMA page_size = {request.param}")
        chatter(saver, 40)
    return path


@pytest.fixture(scope="module")
def with_log(tmp_path_factory):
    """As a crash leaves it: old threads in the file, and new ones only in its -wal."""
    folder = tmp_path_factory.mktemp("log")
    with saver_at(folder / "live") as saver:
        chatter(saver, 20)
        saver.conn.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        chatter(saver, 3, first=20)
        for suffix in ("", "-wal"):
            shutil.copyfile(f"{folder}/live{suffix}", f"{folder}/crashed{suffix}")
    return folder / "crashed"


def test_whatever_the_cut_no_row_is_wrong_and_none_that_is_left_is_lost(whole, db):
    original, size = rows_of(whole)[0], whole.stat().st_size
    lengths = sorted([*random.Random(1).sample(range(8 * PAGE, size), 25), *range(8 * PAGE, size, 9 * PAGE), size - 1])
    for length in lengths:
        rows, warning = rows_of(cut(whole, db, length))
        assert "is truncated" in warning
        assert all(is_true_to(row, original[key]) for key, row in rows.items())
        left = db.read_bytes()
        for key in (key for key in original if key[0] == "checkpoints"):  # one in one piece is found by its bytes
            stored = b"".join(cell.encode() if isinstance(cell, str) else cell or b"" for cell in original[key])
            assert stored not in left or rows[key] == original[key]
        assert len(rows) >= 0.8 * len(original) * (length - 6 * PAGE) / size


def test_the_file_is_cut_and_its_log_is_whole(with_log, db):
    original, warning = rows_of(with_log)
    assert warning is None
    shutil.copyfile(f"{with_log}-wal", f"{db}-wal")
    for length in (0, 50, 100, 511, PAGE, PAGE + 1, *range(3 * PAGE, with_log.stat().st_size * 3 // 4, 11_111)):
        before = files_in(cut(with_log, db, length).parent)
        rows, warning = rows_of(db)
        assert "is truncated" in warning
        assert all(is_true_to(row, original[key]) for key, row in rows.items())
        assert any(row[0] == "t022" for row in rows.values())
        assert files_in(db.parent) == before


@pytest.mark.parametrize("is_file_cut", [False, True])
def test_the_log_is_cut(with_log, tmp_path, is_file_cut):
    original, counts = rows_of(with_log)[0], []
    for length in range(1000, Path(f"{with_log}-wal").stat().st_size, 77_777):
        db = cut(with_log, tmp_path / f"{length}.db", 20 * PAGE if is_file_cut else None)
        cut(f"{with_log}-wal", f"{db}-wal", length)
        rows, warning = rows_of(db)
        assert "is truncated" in warning
        assert all(is_true_to(row, original[key]) for key, row in rows.items())
        counts.append(len(rows))
    assert counts[0] < counts[-1]


@pytest.mark.parametrize("length", [16, 100, 2000, PAGE, 2 * PAGE])
def test_a_file_with_no_checkpoint_left_is_refused(whole, db, lgi, length):
    lgi("threads", cut(whole, db, length // 8 if length > 100 else length)).refused()
    lgi("threads", cut(CORPUS / "data/langgraph-1.3.6.sqlite", db, max(length, 100))).refused("truncated")


@pytest.mark.parametrize("path", sorted((CORPUS / "data").glob("*.sqlite")), ids=lambda path: path.stem)
def test_every_release(path, db):
    original = rows_of(path)[0]
    rows = rows_of(cut(path, db, path.stat().st_size * 7 // 8))[0]
    assert len(rows) > len(original) / 3
    assert all(is_true_to(row, original[key]) for key, row in rows.items())


def test_rows_from_before_a_column_was_added(db, tmp_path):
    drop_task_path(write_values(db, *("a" * 900 for _ in range(40))))
    write_values(db, *("b" * 900 for _ in range(40)), thread="later")
    original = rows_of(db)[0]
    rows = rows_of(cut(db, tmp_path / "cut", db.stat().st_size - 9000))[0]
    assert all(rows[key] == row for key, row in original.items() if row[0] == "t" and key in rows)
    assert sum(row[0] == "t" for row in rows.values()) > 100


def test_deleted_rows_stay_deleted(whole, db, tmp_path):
    shutil.copyfile(whole, db)
    with closing(sqlite3.connect(db)) as connection, connection:
        connection.execute("PRAGMA secure_delete = OFF")
        for table in TABLES:
            connection.execute(f"DELETE FROM {table} WHERE thread_id BETWEEN 't005' AND 't015'")
    for tenths in range(3, 10):
        rows, warning = rows_of(cut(db, tmp_path / "cut", db.stat().st_size * tenths // 10))
        assert "deleted may show" in warning or not any("t005" <= row[0] <= "t015" for row in rows.values())


def test_a_definition_in_the_file_runs_nothing(db, tmp_path):
    write_values(db, *("a" * 900 for _ in range(30)))
    sql(db, "CREATE TABLE sums (n, twice AS (abs(n)))")
    sql(db, "CREATE TRIGGER wipe AFTER INSERT ON checkpoints BEGIN DELETE FROM checkpoints; END")
    with closing(SqliteFile(cut(db, tmp_path / "cut", db.stat().st_size - 9000))) as file:
        names = file.read(lambda c: c.execute("SELECT name FROM sqlite_master WHERE sql NOT NULL").fetchall())
    assert sorted(names) == [("checkpoints",), ("writes",)]


@pytest.mark.parametrize("share", [0.3, 0.62, 0.999])
@pytest.mark.parametrize("kind", ["demo", "recorded_demo"])
def test_every_command_works_and_warns(kind, share, request, db, lgi, tmp_path_factory):
    source, out = request.getfixturevalue(kind), tmp_path_factory.mktemp("out")
    before = files_in(cut(source, db, int(source.stat().st_size * share)).parent)
    commands = [["threads"], ["sizes"], ["audit"], ["doctor"], ["search", "the"]]
    commands.append(["compact", "--keep-last", 2, "--out", out / "small"])
    threads = [thread for thread in lgi("threads", db, "--json").json if thread["status"] != "unknown"]
    for number, thread in enumerate(thread["thread_id"] for thread in threads[:3]):
        commands += ([name, thread] for name in ("history", "show", "calls", "stats", "sizes"))
        commands += (["export", thread, "--out", out / f"{number}.{end}"] for end in ("json", "html", "db"))
        commands.append(["compare", thread, threads[-1]["thread_id"]])
    assert threads
    for name, *arguments in commands:
        result = lgi(name, db, *arguments)
        assert (result.status, "is truncated" in result.err) == (name == "doctor", True), (name, result.err)
    assert files_in(db.parent) == before
    assert "truncated" not in lgi("threads", out / "small").err
    sizes = lgi("sizes", db, "--json").json
    assert sum(sizes["breakdown"].values()) == sizes["file_bytes"] == db.stat().st_size


def test_python_warns_and_sees_the_copy_finish(whole, db):
    with pytest.warns(UserWarning, match="is truncated"):
        inspector = Inspector(cut(whole, db, whole.stat().st_size // 2))
    assert 10 < len(inspector.threads()) < 30
    first, *others = inspector.doctor()
    assert (first.rule, first.thread_id) == ("damaged", None)
    assert {found.severity for found in others if found.rule != "damaged"} <= {"info"}
    shutil.copyfile(whole, db)
    assert (len(inspector.threads()), inspector.doctor()) == (40, [])
    cut(whole, db, whole.stat().st_size // 2)
    assert 10 < len(inspector.threads()) < 30


def test_a_run_whose_last_rows_were_cut_off_raises_no_alarm_of_its_own(db, tmp_path, lgi):
    write_values(db, *("a" * 900 for _ in range(40)))
    found = lgi("doctor", cut(db, tmp_path / "cut", db.stat().st_size // 2), "--json").json
    assert {each["rule"] for each in found if each["severity"] != "info"} == {"damaged"}
    assert any("may have been lost" in each["message"] and each["inferred"] for each in found)


def test_changed_bytes_in_a_truncated_file_raise_nothing_else(whole, db):
    rng, data = random.Random(2), whole.read_bytes()[:60_000]
    for _ in range(60):
        changed = bytearray(data)
        for place in (*rng.sample(range(len(data)), 40), rng.randrange(16, 120), rng.randrange(4096)):
            changed[place] = rng.randrange(256)
        db.write_bytes(changed)
        try:
            assert rows_of(db, ["sqlite_master"])
        except (InspectorError, sqlite3.DatabaseError, UnicodeDecodeError):  # which the reader words
            continue
