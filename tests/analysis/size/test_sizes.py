import os
import shutil
import sqlite3
from collections import ChainMap, Counter, deque
from contextlib import closing, nullcontext
from typing import Annotated, TypedDict

import make_corpus
import pytest
from langgraph.checkpoint.memory import InMemorySaver

from inspector import Inspector
from inspector.analysis.size.parts import scan_series
from inspector.analysis.size.tree import SizeTree
from inspector.history.database import Database
from inspector.render.plots import channel_plot
from inspector.render.sizes import describe
from inspector.store.opening import open_store
from inspector.store.sqlite import scan
from tests.helpers import (
    CORPUS,
    Box,
    hand_down,
    id_of_step,
    on,
    run_values,
    saver_at,
    sql,
    stored,
    thread_in,
    write_scenario,
    write_values,
)
from tests.releases import delta_channel

RECORDED = sorted((CORPUS / "data").glob("*.sqlite"))


def channel(sizes, name):
    return next(entry for entry in sizes.channels if entry.channel == name)


@pytest.mark.parametrize("source", RECORDED, ids=lambda path: path.stem)
@pytest.mark.parametrize("rows_a_read", [3, 2000])
def test_figures_are_the_stored_bytes_and_add_up_to_the_file(db, source, rows_a_read, monkeypatch):
    monkeypatch.setattr(scan, "_MOST_ROWS", rows_a_read)
    shutil.copyfile(source, db)
    inspector = Inspector(db)
    sizes = inspector.sizes()
    assert sum(sizes.breakdown.values()) == sizes.file_bytes == os.path.getsize(db)

    by_thread = Counter(
        dict(sql(db, "SELECT thread_id, sum(length(checkpoint) + length(metadata)) FROM checkpoints GROUP BY 1"))
    )
    by_thread.update(dict(sql(db, "SELECT thread_id, sum(length(value)) FROM writes GROUP BY 1")))
    assert sorted((thread.thread_id, thread.bytes) for thread in sizes.threads) == sorted(by_thread.items())
    assert all(sum(inspector.sizes(name).breakdown.values()) == size for name, size in by_thread.items())

    in_checkpoints = Counter()
    for thread in Database(open_store(db)).each_thread():
        for key in (key for ns in thread.trees for key in thread.newest_first(ns)):
            in_checkpoints.update(thread.outline(key).sizes)
    in_writes = Counter(dict(sql(db, "SELECT channel, sum(length(value)) FROM writes GROUP BY 1")))
    assert {c.channel: (c.checkpoint_bytes, c.write_bytes) for c in sizes.channels} == {
        name: (in_checkpoints[name], in_writes[name]) for name in {*in_checkpoints, *in_writes}
    }


def test_free_pages_other_tables_orphans_and_the_wal_are_counted(db):
    write_values(write_values(db, "x" * 200_000, thread="gone"), "kept")
    sql(db, "DELETE FROM checkpoints WHERE thread_id = 'gone'")
    sql(db, 'CREATE TABLE "my ""notes""" (text, data)')
    sql(db, 'INSERT INTO "my ""notes""" VALUES (?, ?)', "東京", bytes(5000))
    with saver_at(db) as saver:
        run_values(saver, "in the wal", thread="live")
        sizes = Inspector(db).sizes()
        assert sum(sizes.breakdown.values()) == sizes.file_bytes == os.path.getsize(db) + os.path.getsize(f"{db}-wal")
        assert sizes.breakdown["wal"] > 0
        assert sizes.breakdown["free_pages"] == 4096 * saver.conn.execute("PRAGMA freelist_count").fetchone()[0] > 0
    assert sizes.breakdown["other_tables"] == 5006
    assert sizes.threads[0].thread_id == "gone"


def test_the_overhead_is_what_sqlite_says_of_its_pages(demo):
    with closing(sqlite3.connect(f"file:{demo}?immutable=1", uri=True)) as connection:
        try:
            (in_pages,) = connection.execute("SELECT sum(pgsize) FROM dbstat").fetchone()
        except sqlite3.OperationalError:
            pytest.skip("this SQLite has no dbstat")
    parts = Inspector(demo).sizes().breakdown
    assert sum(parts.values()) - parts["free_pages"] - parts["wal"] == in_pages


A, B, C = "a" * 100, "b" * 100, "c" * 100
ITEM = stored(A).size


@pytest.mark.parametrize(
    ("values", "repeated"),
    [
        ([A, B, A], 0),
        ([A, A, A], 2 * ITEM),
        ([[A], [A, B], [A, B, C]], 3 * ITEM),
        ([[A] * 15, [A] * 16], 15 * ITEM),  # the list's header grows
        ([[A, B], [B, C]], ITEM),
        ([{"big": A, "n": 1}, {"big": A, "n": 2}], ITEM),
        ([{"log": [A]}, {"log": [A, B]}], ITEM),
    ],
)
def test_repeats_are_told_from_new_bytes(db, values, repeated):
    assert channel(Inspector(write_values(db, *values)).sizes(), "value").repeated_bytes == repeated


def test_a_fork_is_compared_with_its_parent_and_not_the_row_before(db):
    with saver_at(db) as saver:
        graph = run_values(saver, A, B)
        graph.update_state(
            {"configurable": {"thread_id": "t", "checkpoint_ns": "", "checkpoint_id": id_of_step(db, 1)}}, {"other": 1}
        )
    assert channel(Inspector(db).sizes(), "value").repeated_bytes == ITEM


def test_an_unreadable_row_is_counted_as_such(db):
    write_values(db, A, B)
    sql(db, "UPDATE checkpoints SET checkpoint = x'c1c1c1' WHERE checkpoint_id = ?", id_of_step(db, 1))
    sizes = Inspector(db).sizes()
    assert (sizes.breakdown["unreadable"], channel(sizes, "value").checkpoint_bytes) == (3, ITEM)


def last(level):
    return deque(level(), maxlen=1)[0]


@pytest.mark.parametrize("source", ["demo", "langgraph-1.3.6", "langgraph-0.1.19", "langgraphjs-1.7"])
def test_every_level_of_the_drill_adds_up_to_the_one_above(demo, source):
    path = demo if source == "demo" else CORPUS / f"data/{source}.sqlite"
    tree = SizeTree(Database(open_store(path)), describe)
    sizes = Inspector(path).sizes()

    def check(level, expected, trail):
        shares = last(level)
        assert sum(share.bytes for share in shares) == expected, trail
        assert all(0 <= share.repeated_bytes <= share.bytes for share in shares), trail
        return 1 + max((check(s.inside, s.bytes, (*trail, s.name)) for s in shares if s.inside), default=0)

    assert check(tree.by_thread, sizes.file_bytes, ()) >= 5
    assert check(tree.by_channel, sizes.file_bytes, ()) >= 5
    assert check(tree.by_node, sizes.breakdown["writes"], ()) == 3


def test_the_command_lists_parts_and_nodes(db, lgi):
    write_scenario(db, make_corpus.chat)
    result = lgi("sizes", db, "t", "--path", "messages", "--nodes", "--json").json
    assert result.keys() == {"file_bytes", "breakdown", "channels", "threads", "namespaces", "parts", "nodes"}
    assert {row["node"] for row in result["nodes"]} == {"__start__", "model", "tools", "tidy"}
    first = next(part for part in result["parts"] if "Weather?" in part["preview"])
    assert (first["path"], first["copies"], first["checkpoint_id"]) == ("messages[0]", 8, id_of_step(db, 0))
    assert "by channel" in lgi("sizes", db).out
    lgi("sizes", db, "t", "--path", "mesages").refused("Did you mean 'messages'")
    lgi("sizes", db, "--path", "messages").refused("Name it")


@pytest.mark.parametrize(
    ("values", "repeated"),
    [([A, A + B, A + B + C], 300), ([A + B, A + C], 100), ([A + B, A], 100), ([A, "a" * 20 + B], 0)],
)
def test_the_start_that_a_text_keeps_is_repeated(db, values, repeated):
    assert channel(Inspector(write_values(db, *values)).sizes(), "value").repeated_bytes == repeated


@pytest.mark.parametrize("values", [([A], [A, B]), (A, A), ({"a": A}, {"a": B})])
def test_the_parts_add_up_to_their_channel(db, lgi, values):
    parts = lgi("sizes", write_values(db, *values), "t", "--path", "value", "--json").json["parts"]
    usage = channel(Inspector(db).sizes(), "value")
    assert sum(part["bytes"] for part in parts) == usage.checkpoint_bytes + usage.write_bytes
    assert [part["bytes"] for part in parts if part["kind"] == "writes"] == [usage.write_bytes]
    said = lgi("sizes", db, "t", "--path", "value").out
    assert ("(write rows)" in said, "the root graph only" in said) == (True, True)


def test_a_delta_channel_without_a_snapshot_lists_its_write_rows(db, lgi):
    class State(TypedDict):
        files: Annotated[dict, delta_channel(lambda files, writes: files | dict(ChainMap(*reversed(writes))))]

    builder = make_corpus.chain(State, one=lambda _: {"files": {"a": A}}, two=lambda _: {"files": {"a": A, "b": B}})
    with saver_at(db) as saver:
        builder.compile(checkpointer=saver).invoke({}, on("t"))
    parts = lgi("sizes", db, "t", "--path", "files", "--json").json["parts"]
    assert [(part["kind"], part["path"], part["bytes"], part["repeated_bytes"]) for part in parts] == [
        ("written", "files.a", 2 * ITEM, ITEM),
        ("written", "files.b", ITEM, 0),
        ("framing", "files", channel(Inspector(db).sizes(), "files").write_bytes - 3 * ITEM, 0),
    ]


def test_the_plot_of_several_runs_counts_them_and_its_note_fits(db):
    inner = make_corpus.chain(Box, one=lambda _: {"value": A}).compile()
    with saver_at(db) as saver:
        for _ in range(2):
            make_corpus.chain(Box, inner=inner).compile(checkpointer=saver).invoke({}, on("t"))
    series = deque(scan_series(thread_in(db), "inner"), maxlen=1)[0]
    assert channel_plot(series, "value", 76, 5)[-1].plain.strip() == "2 runs end to end, 6 steps in all"
    assert len(channel_plot(series, "absent", 76, 5)[0].plain) <= 76


@pytest.mark.parametrize("value", ["word " * 2000, {"text": "word " * 2000}, ["a" * 5000, "b" * 5000]], ids=type)
@pytest.mark.parametrize("in_memory", [False, True])
def test_a_value_that_subgraphs_take_from_their_caller_is_new_only_once(db, value, in_memory):
    with nullcontext(InMemorySaver()) if in_memory else saver_at(db) as saver:
        hand_down(saver, value)
    sizes, size = Inspector(saver if in_memory else db).sizes(), stored(value).size
    held, given = channel(sizes, "value"), channel(sizes, "__start__")
    assert held.checkpoint_bytes - held.repeated_bytes == size
    assert given.checkpoint_bytes > 4 * size
    assert size < given.checkpoint_bytes - given.repeated_bytes < size + 100


def test_the_parts_of_a_subgraphs_value_are_stored_again_too(db, lgi):
    with saver_at(db) as saver:
        hand_down(saver, ["a" * 5000, "b" * 5000])
    for path in ("value", "__start__"):
        parts = lgi("sizes", db, "t", "--ns", "first", "--path", path, "--json").json["parts"]
        large = [part for part in parts if part["kind"] == "stored" and part["bytes"] > 5000]
        assert large
        assert [part["repeated_bytes"] for part in large] == [part["bytes"] for part in large]


def test_a_subgraph_inherits_under_another_name_but_not_what_its_node_made(db):
    inner = make_corpus.chain(Box, leaf=lambda _: {}).compile()

    def call(state):
        inner.invoke({"other": state["value"]})
        inner.invoke({"other": "new " * 1000})

    with saver_at(db) as saver:
        make_corpus.chain(Box, call=call).compile(saver).invoke({"value": "word " * 2000}, on("t"))
    other = channel(Inspector(db).sizes(), "other")
    assert other.checkpoint_bytes - other.repeated_bytes == stored("new " * 1000).size
