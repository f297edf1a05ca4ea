"""Backups, and putting them back into a database that has changed."""

import shutil
import stat
from pathlib import Path

import pytest

from inspector import Inspector
from tests.helpers import on, run_values, sql, write_values
from tests.releases import needs_current
from tests.store.pruning.conftest import OnPostgres, OnSqlite
from tests.store.pruning.histories import graph_on

STORED = Path(__file__).parent / "stored"


@pytest.fixture
def prune(empty, lgi, backup):
    def call(*options, into=backup):
        result = lgi("prune", empty.address, *(options or ("--keep-last", 1)), "--apply", "--backup", into, "--json")
        assert result.status == 0, result.err
        return result.json

    return call


@pytest.fixture
def undo(empty, lgi, backup):
    def call(file=backup):
        return {
            each["thread_id"]: each["reason"]
            for each in lgi("prune", empty.address, "--undo", file, "--json").json["skipped"]
        }

    return call


def test_a_thread_that_the_application_deleted_does_not_come_back(empty, prune, undo):
    with empty.saver() as saver:
        for thread_id in ("erased", "reused", "kept"):
            run_values(saver, ["private"], [2], thread=thread_id)
        before = empty.rows("kept")
        prune()
        saver.delete_thread("erased")
        saver.delete_thread("reused")
        run_values(saver, [3], thread="reused")
    reused = empty.rows("reused")
    assert undo() == {"erased": "deleted", "reused": "deleted"}
    assert (empty.rows("kept"), empty.rows("reused"), any(empty.rows("erased").values())) == (before, reused, False)


def test_a_dropped_thread_that_started_again_gets_its_past_unless_that_would_change_it(empty, prune, undo):
    with empty.saver() as saver:
        graph = graph_on(saver)
        graph.invoke({"moves": ["note"]}, on("plain"))
        graph.invoke({"moves": ["remember"]}, on("remembers"))
        prune("--keep-last", 0, "--thread", "*")
        for thread_id in ("plain", "remembers"):
            graph.invoke({"moves": ["profile"], "log": []}, on(thread_id))
        state, rows = graph.get_state(on("plain")), empty.rows("remembers")
        assert undo() == {"remembers": "restarted"}
        assert (graph.get_state(on("plain")), empty.count("plain"), empty.rows("remembers")) == (state, 8, rows)


@pytest.mark.parametrize("order", [(0, 1), (1, 0), (0, 0)], ids=["oldest first", "newest first", "one file"])
def test_two_prunes_are_undone_in_either_order(empty, prune, undo, tmp_path, order):
    files = [tmp_path / f"backup-{number}" for number in (0, max(order))]
    with empty.saver() as saver:
        graph, past = graph_on(saver, has_deltas=False), {}
        for file in files:
            graph.invoke({"moves": ["note", "profile", "note"]}, on("t"))
            past |= {state.metadata["step"]: state.values for state in graph.get_state_history(on("t"))}
            prune(into=file)
        for number in order:
            assert undo(files[number]) == {}
            found = {state.metadata["step"]: state.values for state in graph.get_state_history(on("t"))}
            assert found.items() <= past.items()  # even with a blob that the other prune took
        assert found == past


def test_a_backup_of_another_database_is_refused(empty, prune, lgi, backup, tmp_path, request):
    with empty.saver() as saver:
        run_values(saver, [1], [2])
    prune("--keep-last", 0, "--thread", "t")
    other = OnSqlite(tmp_path / "other.sqlite") if empty.kind == "sqlite" else OnPostgres(request.getfixturevalue("pg"))
    with other.saver() as saver:
        run_values(saver, [3], thread="u")
    rows, saved = other.rows(), backup.read_bytes()
    lgi("prune", other.address, "--undo", backup).refused("is a backup of", "--force")
    lgi("prune", other.address, "--keep-last", 1, "--apply", "--backup", backup).refused("of another database")
    assert (other.rows(), backup.read_bytes()) == (rows, saved)
    assert lgi("prune", other.address, "--undo", backup, "--force", "--json").json["checkpoints"] == 4


def test_a_copy_of_the_database_takes_its_backup(empty, prune, lgi, backup, tmp_path):
    with empty.saver() as saver:
        run_values(saver, [1], [2])
    before = empty.rows()
    prune()
    moved = empty.copy(tmp_path)
    assert lgi("prune", moved.address, "--undo", backup).status == 0
    assert moved.rows() == before


def test_the_backup_is_private_and_holds_no_password(empty, prune, backup):
    with empty.saver() as saver:
        run_values(saver, [1], [2])
    assert "owner-pw" not in str(prune())
    assert (stat.S_IMODE(backup.stat().st_mode), b"owner-pw" in backup.read_bytes()) == (0o600, False)


def test_a_damaged_part_costs_only_its_thread(empty, prune, undo, backup):
    with empty.saver() as saver:
        for thread_id in "abc":
            run_values(saver, [1], [2], thread=thread_id)
    before = empty.rows("c")
    prune()
    sql(backup, "UPDATE pieces SET data = CAST(replace(data, 'loop', 'pool') AS BLOB) WHERE part_id = 1")
    sql(backup, "DELETE FROM pieces WHERE part_id = 2 AND position = 1")
    assert undo() == {"a": "damaged", "b": "damaged"}
    assert (empty.count("a"), empty.count("b"), empty.rows("c")) == (1, 1, before)


def test_what_is_no_backup_is_refused_and_left_as_it_is(db, lgi, tmp_path, backup):
    write_values(db, 1, 2)
    (tmp_path / "notes.txt").write_text("mine" * 100)
    (tmp_path / "empty").touch()
    for other in (tmp_path / "notes.txt", tmp_path / "empty", write_values(tmp_path / "other.sqlite", 1)):
        before = other.read_bytes(), db.read_bytes()
        lgi("prune", db, "--undo", other).refused("is not a backup")
        lgi("prune", db, "--keep-last", 1, "--apply", "--backup", other).refused("is not a backup")
        assert (other.read_bytes(), db.read_bytes()) == before
    lgi("prune", db, "--undo", backup).refused("is not a file")
    for own in (db, f"{db}-wal"):
        lgi("prune", db, "--keep-last", 1, "--apply", "--backup", own).refused("the database itself")
        lgi("prune", db, "--undo", own).refused("the database itself")
    lgi("prune", db, "--keep-last", 1, "--apply", "--backup", tmp_path / "absent" / "b").refused("Cannot write")
    lgi("prune", db, "--keep-last", 1, "--apply", "--backup", backup)
    sql(backup, "UPDATE lgi_backup SET version = 2")
    lgi("prune", db, "--undo", backup).refused("format version 2", "Upgrade")


def test_nothing_is_deleted_while_the_backup_cannot_be_written(db, lgi, backup):
    write_values(db, 1, 2)
    lgi("prune", db, "--keep-last", 9, "--apply", "--backup", backup)
    sql(backup, "CREATE TRIGGER full BEFORE INSERT ON pieces BEGIN SELECT raise(ABORT, 'disk is full'); END")
    lgi("prune", db, "--keep-last", 1, "--apply", "--backup", backup).refused("disk is full", "Every thread is whole")
    assert sql(db, "SELECT count(*) FROM checkpoints") == [(4,)]


def test_a_backup_fits_only_its_own_kind(pg, lgi, backup):
    with pg.saver() as saver:
        run_values(saver, 1)
    shutil.copyfile(STORED / "version-1.sqlite.lgi-backup", backup)
    lgi("prune", pg.server.url(pg.name), "--undo", backup, "--force").refused("do not fit Postgres")


@needs_current
def test_a_backup_of_format_version_1_still_goes_back(empty, backup):
    """The stored files are never made again. Each is of `histories.write_history(saver, "t1", 3)`, dropped whole."""
    shutil.copyfile(STORED / f"version-1.{empty.kind}.lgi-backup", backup)
    with empty.saver() as saver:
        run_values(saver, 1)
        with Inspector(empty.address) as db:
            report = db.undo_prune(backup, force=True)
            assert (report.threads, report.skipped, report.checkpoints) == (1, [], empty.count("t1"))
            assert db.value("t1", "profile") == {"seen": 0, "name": "Ann"}
            assert db.value("t1", "notes")[0] == 0
    assert sql(backup, "SELECT count(*) > 1 FROM parts") == [(1,)]
