import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import closing, suppress
from datetime import datetime
from typing import Annotated, TypedDict

import make_corpus
import more_scenarios
import pytest
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.types import Command
from record import plain

from inspector import Inspector
from inspector.export import compaction, retention
from inspector.history.database import Database
from inspector.store.opening import open_store
from tests.helpers import CORPUS, on, run_values, saver_at, sql, write_scenario, write_values
from tests.releases import delta_channel, needs_current

SCENARIOS = [pair for pair in (*make_corpus.SCENARIOS, *more_scenarios.MORE) if pair[0].__name__ != "deep_agent"]


@pytest.fixture
def out(tmp_path):
    return tmp_path / "small.sqlite"


def counts(path):
    return {thread.thread_id: thread.checkpoints for thread in Inspector(path).threads()}


def without_message_ids(value):
    if isinstance(value, dict):
        return {key: without_message_ids(inner) for key, inner in value.items() if key != "id"}
    return [without_message_ids(item) for item in value] if isinstance(value, list) else value


def carry_on(graph, path, name):
    """What LangGraph sees at the head, and the state after answering or retrying and then after another input."""
    with saver_at(path) as saver:
        graph, config = graph.copy(update={"checkpointer": saver}), {**on("t"), "recursion_limit": 8}
        state = graph.get_state(config, subgraphs=True)
        seen = [
            plain(state.values),
            state.next,
            [(task.id, task.result, getattr(task.state, "values", None)) for task in state.tasks],
        ]
        answers = {interrupt.id: "answer" for interrupt in state.interrupts}
        again = more_scenarios.turns(1)[0] if "delta" in name else {"log": ["again"]}
        for given in (Command(resume=answers) if answers else None, again):
            with suppress(ValueError, KeyError, TypeError, AttributeError, RecursionError):
                graph.invoke(given, config)
            seen.append(without_message_ids(plain(graph.get_state(config).values)))
    return seen


@pytest.mark.parametrize("scenario", [pair[0] for pair in SCENARIOS], ids=lambda scenario: scenario.__name__)
def test_langgraph_carries_on_from_a_compacted_thread_as_from_the_original(db, out, lgi, scenario):
    with saver_at(db) as saver:
        graph = scenario(saver, on("t"))
    assert lgi("compact", db, "--keep-last", 1, "--out", out).status == 0
    assert counts(out)["t"] < counts(db)["t"] or "delta" in scenario.__name__ or "exit" in scenario.__name__
    assert carry_on(graph, out, scenario.__name__) == carry_on(graph, db, scenario.__name__)


@needs_current
def test_a_paused_subgraph_resumes_without_running_again(db, out, lgi):
    with saver_at(db) as saver:
        graph = make_corpus.nested_subgraphs(saver, on("t"))
    lgi("compact", db, "--keep-last", 1, "--out", out)
    assert counts(out) == {"t": 3}
    with saver_at(out) as saver:
        assert graph.copy(update={"checkpointer": saver}).invoke(Command(resume="yes"), on("t"))["answer"] == "yes"
    assert sql(out, "SELECT count(*) FROM writes WHERE task_path LIKE '%draft' OR task_path LIKE '%research'") == [(0,)]


@needs_current
def test_a_delta_channel_keeps_its_ancestors_back_to_a_snapshot_and_no_further(db, out, lgi):
    report = lgi("compact", write_scenario(db, make_corpus.delta_chat), "--keep-last", 1, "--out", out, "--json").json
    assert (report["checkpoints"], report["checkpoints_kept"], report["checkpoints_needed"]) == (10, 4, 3)


@needs_current
def test_verification_refuses_a_copy_that_lost_something(db, out, lgi, monkeypatch):
    write_scenario(db, make_corpus.delta_chat)
    monkeypatch.setattr(compaction, "kept_checkpoints", lambda thread, _: retention.Kept({thread.head()}, set()))
    lgi("compact", db, "--keep-last", 1, "--out", out).refused("would not read the same")
    assert os.listdir(db.parent) == [db.name]


@pytest.mark.parametrize("source", sorted((CORPUS / "data").glob("*.sqlite")), ids=lambda path: path.stem)
def test_every_release_keeps_its_schema_and_its_rows_byte_for_byte(db, out, lgi, source):
    shutil.copyfile(source, db)
    assert lgi("compact", db, "--keep-last", 2, "--out", out).status == 0
    assert db.read_bytes() == source.read_bytes()
    for query in ("SELECT sql FROM sqlite_master", "PRAGMA integrity_check"):
        assert sql(out, query) == sql(db, query)
    for table in ("checkpoints", "writes"):
        assert set() < set(sql(out, f"SELECT * FROM {table}")) < set(sql(db, f"SELECT * FROM {table}"))
    assert Inspector(out).threads() != Inspector(db).threads()
    assert [(t.thread_id, t.status) for t in Inspector(out).threads()] == [
        (t.thread_id, t.status) for t in Inspector(db).threads()
    ]


def test_the_files_other_tables_come_along_and_nothing_in_them_runs(db, out, lgi):
    write_values(db, "a", "b")
    for statement in (
        'CREATE TABLE "odd ""name""" (id INTEGER PRIMARY KEY AUTOINCREMENT, text, twice AS (id * 2))',
        'INSERT INTO "odd ""name""" (id, text) VALUES (7, CAST(x\'ff\' AS TEXT)), (9, 1.5)',
        'DELETE FROM "odd ""name""" WHERE id = 9',
        "CREATE TABLE store (key PRIMARY KEY, value) WITHOUT ROWID",
        "INSERT INTO store VALUES ('k', x'00')",
        "CREATE INDEX by_value ON store (value)",
        "CREATE VIEW keys AS SELECT key FROM store",
        "CREATE TRIGGER logs AFTER INSERT ON checkpoints BEGIN INSERT INTO store VALUES (random(), 0); END",
        "CREATE VIRTUAL TABLE notes USING fts5(body)",
        "INSERT INTO notes VALUES ('heat pumps')",
        "PRAGMA user_version = 4",
    ):
        sql(db, statement)
    db.chmod(0o600)
    assert lgi("compact", db, "--keep-last", 1, "--out", out).status == 0
    for query in (
        'SELECT id, hex(text), twice FROM "odd ""name"""',
        "SELECT * FROM sqlite_sequence",
        "SELECT * FROM keys",
        "SELECT * FROM notes('pumps')",
        "SELECT type, name, sql FROM sqlite_master ORDER BY name",
        "PRAGMA user_version",
        "PRAGMA integrity_check",
    ):
        assert sql(out, query) == sql(db, query) != []
    assert out.stat().st_mode & 0o777 == 0o600


def test_a_thread_filter_copies_the_other_threads_whole(demo, out, lgi):
    lgi("compact", demo, "--keep-last", 2, "--thread", "document-*", "--thread", "pipe", "--out", out)
    assert counts(out) == counts(demo) | {"document-in-state": 2, "document-by-id": 2, "pipeline": 2}
    lgi("compact", demo, "--keep-last", 0, "--thread", "pipeline", "--out", out, "--force")
    assert counts(demo).keys() - counts(out).keys() == {"pipeline"}
    lgi("compact", demo, "--keep-last", 1, "--thread", "x*", "--dry-run").refused("No thread matches")


def test_older_than_spares_what_is_recent(db, out, lgi):
    shutil.copyfile(CORPUS / "data/langgraph-1.3.6.sqlite", db)
    old = "1ef"
    for table, column in (
        ("checkpoints", "checkpoint_id"),
        ("checkpoints", "parent_checkpoint_id"),
        ("writes", "checkpoint_id"),
    ):
        sql(db, f"UPDATE {table} SET {column} = ? || substr({column}, 4)", old)  # back to 2024
    write_values(db, "a", "b", thread="recent")
    lgi("compact", db, "--older-than", "2 weeks", "--out", out)
    assert counts(out).items() >= {("recent", 4), ("pipeline", 1)}
    lgi("compact", db, "--older-than", "30d", "--keep-last", 0, "--out", out, "--force")
    assert counts(out) == {"recent": 4}


def test_a_dry_run_writes_nothing_and_predicts_the_rows(demo, out, lgi):
    planned = lgi("compact", demo, "--keep-last", 2, "--dry-run", "--out", out, "--json").json
    assert (planned["out_bytes"], out.exists()) == (None, False)
    lgi("compact", demo, "--keep-last", 2, "--out", out)
    assert planned["checkpoints_kept"] == sum(counts(out).values())
    assert planned["row_bytes_kept"] == sum(thread.bytes for thread in Inspector(out).sizes().threads)


def test_it_never_overwrites_unasked_and_never_the_source(demo_copy, out, lgi):
    before = demo_copy.read_bytes()
    out.write_text("mine")
    lgi("compact", demo_copy, "--keep-last", 1, "--out", out).refused("already exists", "--force")
    assert out.read_text() == "mine"
    os.link(demo_copy, link := out.with_name("link"))
    for target in (demo_copy, link, f"{demo_copy}-wal"):
        lgi("compact", demo_copy, "--keep-last", 1, "--out", target, "--force").refused("is the source")
    assert demo_copy.read_bytes() == before
    for flags, advice in (
        (["--keep-last", 1], "--out"),
        (["--dry-run"], "what to keep"),
        (["--dry-run", "--keep-last", 0], "every thread"),
        (["--dry-run", "--keep-last", -1], "range"),
        (["--dry-run", "--older-than", "30"], "length of time"),
    ):
        lgi("compact", demo_copy, *flags).refused(advice)


@needs_current
def test_encrypted_rows_compact_without_the_key_unless_a_delta_channel_is_in_doubt(db, out, lgi):
    with saver_at(db, serde=EncryptedSerializer.from_pycryptodome_aes(key=b"k" * 16)) as saver:
        run_values(saver, "a", "b")
        make_corpus.delta_chat(saver, on("delta"))
    assert "LANGGRAPH_AES_KEY" in lgi("compact", db, "--keep-last", 1, "--out", out).err
    assert counts(out) == {"t": 1, "delta": 10}


def test_rows_in_the_wal_are_copied_and_a_writer_is_mentioned(db, out, lgi, monkeypatch):
    with saver_at(db) as saver:
        run_values(saver, "a", "b")
        plan = compaction.kept_checkpoints
        monkeypatch.setattr(compaction, "kept_checkpoints", lambda *args: run_values(saver, "c") and plan(*args))
        assert "written to meanwhile" in lgi("compact", db, "--keep-last", 1, "--out", out).err
    assert Inspector(out).value("t", "value") == "b"


def compact_in_a_process(source, out, preamble):
    script = f"import sys\nfrom inspector.cli.main import run\n{preamble}\nsys.exit(run(sys.argv[1:]))"
    command = [sys.executable, "-B", "-c", script, "compact", source, "--keep-last", "9", "--out", out, "--force"]
    return subprocess.run(command, capture_output=True, text=True)


def test_a_full_disk_leaves_nothing_and_spares_the_old_output(demo, out):
    out.write_text("old")
    limit = "import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))"
    done = compact_in_a_process(demo, out, limit)
    assert (done.returncode, "Free some space" in done.stderr) == (2, True), done.stderr
    assert (os.listdir(out.parent), out.read_text()) == ([out.name], "old")


def test_a_kill_leaves_nothing(demo, out):
    kill = "import os, inspector.store.sqlite.copy as c\nc.SqliteCopy.finish = lambda _: os.kill(os.getpid(), 9)"
    assert compact_in_a_process(demo, out, kill).returncode == -signal.SIGKILL
    assert not out.exists()
    for _ in range(500):
        if not os.listdir(out.parent):
            break
        time.sleep(0.02)
    assert os.listdir(out.parent) == []


@pytest.mark.parametrize("keep", [1, 4, 7, 100])
def test_ancestors_with_an_incomplete_delta_channel_are_warned_of(db, out, lgi, keep):
    class State(TypedDict):
        slow: Annotated[list, delta_channel(lambda log, writes: sum(writes, log), snapshot_frequency=5)]
        fast: Annotated[list, delta_channel(lambda log, writes: sum(writes, log), snapshot_frequency=3)]

    builder = make_corpus.chain(State, add=lambda _: {"slow": [1], "fast": [2]})

    def history(path):
        with saver_at(path) as saver:
            states = builder.compile(checkpointer=saver).get_state_history(on("t"))
            return {state.metadata["step"]: state.values for state in states}

    with saver_at(db) as saver:
        for _ in range(8):
            builder.compile(checkpointer=saver).invoke({}, on("t"))
    warnings = lgi("compact", db, "--keep-last", keep, "--out", out, "--json").json["warnings"]
    whole = history(db)
    wrong = sum(values != whole[step] for step, values in history(out).items())
    assert wrong or keep > 1
    assert [f"incomplete in {wrong} ancestor" in warning for warning in warnings] == [True] * bool(wrong)


def test_a_dry_run_refuses_the_source_as_its_output(db, lgi):
    lgi("compact", write_values(db, 1), "--keep-last", 1, "--dry-run", "--out", db).refused("is the source")


@pytest.mark.parametrize("parent_is_pruned", [False, True])
def test_sends_that_an_old_checkpoint_reads_from_its_parents_writes_are_kept(db, tmp_path, lgi, parent_is_pruned):
    with saver_at(db) as saver:
        make_corpus.fan_out(saver, on("t"))
        head = saver.get_tuple(on("t"))
        del head.checkpoint["channel_values"]["__pregel_tasks"]
        saver.put(head.parent_config, head.checkpoint | {"v": 1}, head.metadata, {})
    if parent_is_pruned:
        sql(db, "DELETE FROM checkpoints WHERE checkpoint_id = ?", head.parent_config["configurable"]["checkpoint_id"])
        assert lgi("audit", db, "--json").json == []
    assert lgi("compact", db, "--keep-last", 1, "--out", tmp_path / "small").status == 0
    assert sql(tmp_path / "small", "SELECT count(*) FROM writes WHERE channel = '__pregel_tasks'") == [(3,)]


@pytest.mark.parametrize("deleted", ["a", "c"], ids=["once planned", "before it is read"])
def test_a_thread_deleted_meanwhile_costs_only_itself(db, out, deleted):
    for thread in "abc":
        write_values(db, 1, thread=thread)

    def progress(stage, done, _):
        if (stage, done) == ("copying", 1):
            with saver_at(db) as saver:
                saver.delete_thread(deleted)

    with closing(open_store(db)) as store:
        job = compaction.Compaction(Database(store), retention.Policy(1, None), [], progress)
        report = job.write(str(out), replace=False)
    assert (set(counts(out)), report.threads_kept) == (set("abc") - {deleted}, 2)
    assert "1 thread deleted from the source" in report.warnings[-1]


def test_a_thread_whose_id_is_not_text_is_never_dropped_silently(db, out, lgi):
    write_values(write_values(db, 1), 2, thread="bad")
    for table in ("checkpoints", "writes"):
        sql(db, f"UPDATE {table} SET thread_id = CAST(x'62ff' AS TEXT) WHERE thread_id = 'bad'")
    lgi("compact", db, "--keep-last", 1, "--out", out).refused("not valid text")


@pytest.mark.parametrize(
    ("age", "seconds", "is_doubted"), [("6M", 360, True), ("6m", 360, False), ("6mo", 180 * 86400, False)]
)
def test_an_age_is_shown_as_a_date_and_a_capital_m_is_doubted(demo, lgi, age, seconds, is_doubted):
    started = time.time()
    report = lgi("compact", demo, "--older-than", age, "--dry-run", "--json").json
    cutoff = datetime.fromisoformat(report["cutoff"])
    assert started - 1 <= cutoff.timestamp() + seconds <= time.time()
    result = lgi("compact", demo, "--older-than", age, "--dry-run")
    assert re.search(r"\d{4}-\d\d-\d\d \d\d:\d\d", result.out)
    assert ("was read as minutes. For months, write 6mo" in result.err) == is_doubted
