"""What is pruned, what is left and named, and what is refused."""

import shutil
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.postgres import ShallowPostgresSaver
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.sqlite import SqliteSaver

from inspector import Inspector, InspectorError
from tests.export.test_compaction import SCENARIOS
from tests.helpers import CORPUS, HOSTILE, has_controls, on, run_values, saver_at, sql, write_values
from tests.releases import needs_current
from tests.store.pruning.conftest import SEEDS, OnPostgres, OnSqlite
from tests.store.pruning.histories import graph_on

APPLY = ("--keep-last", 1, "--apply", "--no-backup")
KEY = "0123456789abcdef"


def test_a_report_changes_no_byte_and_leaves_no_file(db, lgi, backup):
    before = write_values(db, 1, 2).read_bytes()
    out = lgi("prune", db, "--keep-last", 1, "--backup", backup).out
    assert all(words in out for words in ("Would delete 3 of 4 checkpoints", "VACUUM", "blocks", "Nothing was changed"))
    assert (db.read_bytes(), list(db.parent.iterdir())) == (before, [db])
    assert f"lgi prune {db} --undo {backup}" in lgi("prune", db, "--keep-last", 1, "--apply", "--backup", backup).out
    assert sorted(db.parent.iterdir()) == [db, backup]
    assert "Put back 3 checkpoints in 1 thread" in lgi("prune", db, "--undo", backup).out


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("", "Say what to keep"),
        ("--keep-last 0 --apply --no-backup", "every thread"),
        ("--keep-last 1 --apply", "--no-backup"),
        ("--keep-last 1 --apply --no-backup --backup b", "not both"),
        ("--older-than 6M --apply --no-backup", "minutes or months"),
        ("--keep-last 0 --before 6M --apply --no-backup", "minutes or months"),
        ("--older-than 30 --apply --no-backup", "a number and a unit"),
        ("--keep-last 0 --thread use --apply --no-backup", "Did you mean 'user-12'"),
        ("--keep-last 0 --meta tennant=a --apply --no-backup", "metadata key"),
        ("--undo b --keep-last 1", "whole backup"),
        ("--keep-last 1 --force", "add --apply"),
    ],
)
def test_a_doubtful_command_is_refused(db, lgi, options, words):
    before = write_values(db, 1, 2, thread="user-12").read_bytes()
    lgi("prune", db, *options.split()).refused(words)
    assert db.read_bytes() == before


def test_an_age_keeps_what_is_newer(db, lgi):
    report = lgi("prune", write_values(db, 1, 2), "--older-than", "6m", "--apply", "--no-backup", "--json").json
    assert (report["checkpoints_kept"], report["warnings"]) == (4, ["'6m' is minutes. For months, write 6mo."])
    assert Inspector(db).prune(older_than=timedelta(0)).checkpoints_kept == 1


def test_selectors_choose_the_threads(seeded, lgi):
    chosen = ["--meta", "tenant=odd", "--status", "done,interrupted"]
    found = lgi("threads", seeded.address, *chosen, "--json").json
    others = {f"t{seed}" for seed in SEEDS} - {thread["thread_id"] for thread in found}
    before = [seeded.rows(thread_id) for thread_id in others]
    result = lgi("prune", seeded.address, *chosen, "--keep-last", 0, "--apply", "--no-backup", "--json")
    assert (result.json["threads"], result.json["threads_kept"]) == (len(found), 0)
    assert "still waiting for an answer" in result.err
    assert {row[0] for rows in seeded.rows().values() for row in rows} == others
    assert [seeded.rows(thread_id) for thread_id in others] == before


@pytest.mark.parametrize("source", sorted((CORPUS / "data").glob("*.sqlite")), ids=lambda path: path.stem)
def test_every_release_is_left_with_the_rows_that_compact_keeps(db, lgi, source, backup, tmp_path):
    database, copy = OnSqlite(shutil.copyfile(source, db)), OnSqlite(tmp_path / "copy.sqlite")
    before, schema = database.rows(), sql(db, "SELECT sql FROM sqlite_master")
    lgi("compact", db, "--keep-last", 1, "--out", copy.path)
    assert lgi("prune", db, "--keep-last", 1, "--apply", "--backup", backup, "--json").json["skipped"] == []
    assert database.rows() == copy.rows() != before
    lgi("prune", db, "--undo", backup)
    assert (database.rows(), sql(db, "SELECT sql FROM sqlite_master")) == (before, schema)


def test_old_sends_stay_with_the_parent_that_holds_them(pg):
    database = OnPostgres(pg)
    with pg.saver() as saver:
        graph = graph_on(saver, has_deltas=False)
        graph.invoke({"moves": ["note", "fan"]}, on("t"), interrupt_before=["worker"])
        as_format_3 = "jsonb_set(checkpoint, '{v}', '3') #- '{channel_versions,__pregel_tasks}'"
        pg.sql(f"UPDATE checkpoints SET checkpoint = {as_format_3}")
        assert graph.get_state(on("t")).next == ("worker",) * 3
        Inspector(database.address).prune(keep_last=1, apply=True, no_backup=True)
        assert database.count("t") == 2
        assert graph.get_state(on("t")).next == ("worker",) * 3


@needs_current
def test_a_delta_channel_is_kept_behind_edits_that_do_not_name_it(db, lgi):
    with saver_at(db) as saver:
        graph = graph_on(saver)
        graph.invoke({"moves": ["note", "note"]}, on("t"))
        for _ in range(3):
            graph.update_state(on("t"), {"log": ["edited"]}, as_node="note")
        unlisted = "CAST(json_remove(CAST(metadata AS TEXT), '$.counters_since_delta_snapshot') AS BLOB)"
        sql(db, f"UPDATE checkpoints SET metadata = {unlisted} WHERE CAST(metadata AS TEXT) LIKE '%\"update\"%'")
        assert lgi("prune", db, *APPLY, "--json").json["checkpoints_needed"] > 3
        assert graph.get_state(on("t")).values["notes"] == [0, 1]


def test_a_thread_that_cannot_be_read_is_left_and_named(empty, lgi, monkeypatch):
    with empty.saver(serde=EncryptedSerializer.from_pycryptodome_aes(key=KEY.encode())) as saver:
        run_values(saver, [1], [2], thread="encrypted")
    with empty.saver() as saver:
        for thread_id in ("sound", HOSTILE):
            run_values(saver, [1], [2], thread=thread_id)
        graph_on(saver, has_deltas=False).invoke({"moves": ["ask"]}, on("question"))
        head = saver.get_tuple(on("sound"))
        saver.put(on("future", checkpoint_ns=""), {**head.checkpoint, "id": "1"}, {}, {})
        saver.put(on("future", checkpoint_ns=""), {**head.checkpoint, "v": 5}, {}, {})
    table, column = ("checkpoints", "checkpoint") if empty.kind == "sqlite" else ("checkpoint_blobs", "blob")
    empty.sql(f"UPDATE {table} SET {column} = %s WHERE thread_id = %s", b"\xc1", HOSTILE)
    empty.sql(f"UPDATE {empty.tables[-1]} SET type = 'unheard-of' WHERE thread_id = 'question'")
    left = sorted(["encrypted", HOSTILE, "question", "future"])
    before = list(map(empty.rows, left))
    for keep in (1, 0):
        result = lgi("prune", empty.address, *APPLY[2:], "--keep-last", keep, "--thread", "*", "--json")
        assert [(each["thread_id"], each["reason"]) for each in result.json["skipped"]] == [
            (thread_id, "unreadable") for thread_id in left
        ]
        assert (list(map(empty.rows, left)), empty.count("sound"), has_controls(result.err)) == (before, keep, False)
    monkeypatch.setenv("LANGGRAPH_AES_KEY", KEY)
    lgi("prune", empty.address, *APPLY)
    assert empty.count("encrypted") == 1


def test_a_row_that_a_backup_would_change_stays(db, lgi, backup):
    write_values(db, 1, 2)
    sql(db, "UPDATE checkpoints SET metadata = CAST(x'7bff7d' AS TEXT) WHERE parent_checkpoint_id IS NULL")
    report = lgi("prune", db, "--keep-last", 1, "--apply", "--backup", backup, "--json").json
    assert (report["checkpoints_kept"], report["skipped"][0]["reason"]) == (4, "unreadable")


def test_orphaned_writes_go_and_come_back_and_other_columns_with_them(empty, lgi, backup):
    with empty.saver() as saver:
        for thread_id in ("t", "only writes"):
            run_values(saver, [1], [2], thread=thread_id)
    empty.sql("DELETE FROM checkpoints WHERE thread_id = 'only writes' OR parent_checkpoint_id IS NULL")
    empty.sql("ALTER TABLE checkpoints ADD COLUMN \"made at\" timestamptz DEFAULT '2026-02-03 04:05:06.789+00'")
    empty.sql("UPDATE checkpoints SET \"made at\" = '2026-03-04 05:06:07.891+00'")
    before = empty.rows()
    lgi("prune", empty.address, "--keep-last", 1, "--apply", "--backup", backup)
    assert empty.rows()[empty.tables[-1]] == []
    lgi("prune", empty.address, "--undo", backup)
    assert empty.rows() == before


def test_a_saver_is_pruned_through_its_file_and_others_say_why_not(db, lgi):
    with saver_at(db, serde=EncryptedSerializer.from_pycryptodome_aes(key=KEY.encode())) as saver:
        graph = run_values(saver, 1, 2)
        assert Inspector(saver).prune(keep_last=1, apply=True, no_backup=True).checkpoints_kept == 1
        assert [state.values["value"] for state in graph.get_state_history(on("t"))] == [2]
    with closing(sqlite3.connect(":memory:", check_same_thread=False)) as connection:
        for saver in (InMemorySaver(), SqliteSaver(connection)):
            run_values(saver, 1)
            with pytest.raises(InspectorError, match=r"^[^\n]*prune[^\n]*$"):
                Inspector(saver).prune(keep_last=1)


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("CREATE TRIGGER tidy AFTER DELETE ON Checkpoints BEGIN DELETE FROM writes; END", "trigger 'tidy'"),
        ("CREATE TABLE ratings (t, n, c, FOREIGN KEY (t, n, c) REFERENCES checkpoints)", "foreign key"),
    ],
)
def test_on_sqlite_what_a_backup_could_not_undo_is_refused(db, lgi, statement, words):
    sql(write_values(db, 1, 2), statement)
    lgi("prune", db, *APPLY).refused(words)


def test_on_postgres_what_it_cannot_do_safely_is_refused(pg, lgi):
    owner = pg.server.url(pg.name)
    for schema, kind in (("public", {}), ("shallow", {"kind": ShallowPostgresSaver}), ('50% "odd"', {})):
        with pg.saver(schema=schema, **kind) as saver:
            run_values(saver, [1], [2])
    assert "VACUUM FULL" in lgi("prune", pg.url, "--keep-last", 1).out
    lgi("prune", pg.url, *APPLY).refused("GRANT DELETE, INSERT ON")
    lgi("prune", owner, "--schema", "shallow", *APPLY).refused("shallow saver")
    assert lgi("prune", owner, "--schema", '50% "odd"', *APPLY, "--json").json["checkpoints_kept"] == 1
    pg.sql(
        "CREATE TABLE ratings (t text, n text, c text, FOREIGN KEY (t, n, c) REFERENCES checkpoints ON DELETE CASCADE)"
    )
    lgi("prune", owner, *APPLY).refused("foreign key")
    pg.sql("ALTER TABLE checkpoints ENABLE ROW LEVEL SECURITY")
    assert "Row-level security may hide rows that a thread needs" in lgi("prune", pg.url, "--keep-last", 1).err
    assert pg.sql("SELECT count(*) FROM checkpoints") == [(4,)]


def test_on_postgres_every_scenario_reads_the_same(pg):
    def heads():
        states = {name: graph.get_state(on(name), subgraphs=True) for name, graph in graphs.items()}
        return {name: repr((state.values, state.next, state.interrupts)) for name, state in states.items()}

    with pg.saver() as saver:
        graphs = {scenario.__name__: scenario(saver, on(scenario.__name__)) for scenario, *_ in SCENARIOS}
        before = heads()
        with Inspector(pg.server.url(pg.name)) as db:
            report = db.prune(keep_last=1, apply=True, no_backup=True)
        assert (report.skipped, heads()) == ([], before)
    assert report.checkpoints_kept < report.checkpoints / 2


def test_partitioned_tables_are_pruned_and_restored(pg, lgi, backup):
    database = OnPostgres(pg)
    with pg.saver() as saver:
        for table in database.tables:
            pg.sql(f"ALTER TABLE {table} RENAME TO old")
            pg.sql(f"CREATE TABLE {table} (LIKE old INCLUDING ALL) PARTITION BY HASH (thread_id); DROP TABLE old")
            for part in range(2):
                pg.sql(f"CREATE TABLE {table}{part} PARTITION OF {table} FOR VALUES WITH (MODULUS 2, REMAINDER {part})")
        for thread_id in "abcd":
            run_values(saver, [1], [2], thread=thread_id)
    before = database.rows()
    lgi("prune", database.address, "--keep-last", 1, "--thread", "[abc]", "--apply", "--backup", backup)
    assert list(map(database.count, "abcd")) == [1, 1, 1, 4]
    lgi("prune", database.address, "--undo", backup)
    assert database.rows() == before


@pytest.mark.parametrize("setting", ["journal_mode = DELETE", "auto_vacuum = FULL"])
def test_a_file_keeps_its_own_settings(db, lgi, backup, small_transactions, setting):
    database, name = OnSqlite(write_values(db, *range(30))), setting.split()[0]
    with closing(sqlite3.connect(db)) as connection:
        connection.executescript(f"PRAGMA {setting}; VACUUM")
    before = database.rows(), sql(db, f"PRAGMA {name}")
    report = lgi("prune", db, "--keep-last", 1, "--apply", "--backup", backup, "--json").json
    assert report["checkpoints_kept"] == 1
    assert (report["out_bytes"] < report["file_bytes"]) == ("shrinks by itself" in report["space"])
    lgi("prune", db, "--undo", backup)
    assert (database.rows(), sql(db, f"PRAGMA {name}")) == before
