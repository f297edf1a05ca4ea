"""Sizes and advice for a layout that shares blobs, and how little crosses the wire."""

import random

from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph
from make_corpus import chain

from inspector.analysis.size.tree import SizeTree
from inspector.history.database import Database
from inspector.store.opening import open_store
from inspector.store.postgres import ranges
from tests.helpers import Box, hand_down, on, run_values
from tests.store.postgres.relay import relayed

DOCUMENT = random.Random(1).randbytes(500_000).hex(" ")[:1_000_000]


def carry(saver, thread, document):
    """One value, kept through six steps that change another."""
    nodes = {f"n{step}": (lambda _, step=step: {"other": step}) for step in range(6)}
    chain(Box, **nodes).compile(checkpointer=saver).invoke({"value": document}, on(thread))


def chat(saver, thread, steps):
    builder = StateGraph(MessagesState)
    builder.add_node("reply", lambda state: {"messages": [AIMessage("word " * 40)]})
    builder.add_edge(START, "reply")
    builder.add_conditional_edges("reply", lambda state: "reply" if len(state["messages"]) < steps else "__end__")
    builder.compile(checkpointer=saver).invoke({"messages": []}, on(thread))


def channel(sizes, name):
    return next(row for row in sizes["channels"] if row["channel"] == name)


def rules(lgi, pg):
    return {(finding["rule"], finding["thread_id"]): finding for finding in lgi("audit", pg.url, "--json").json}


def test_a_shared_blob_counts_once_and_a_bare_text_in_every_row(pg, lgi):
    with pg.saver() as saver:
        carry(saver, "wrapped", {"text": DOCUMENT})
        carry(saver, "bare", DOCUMENT)
    wrapped, bare = (channel(lgi("sizes", pg.url, name, "--json").json, "value") for name in ("wrapped", "bare"))
    assert (wrapped["checkpoint_bytes"], wrapped["repeated_bytes"]) == (1_000_011, 0)
    assert (bare["checkpoint_bytes"], bare["repeated_bytes"]) == (7 * 1_000_005, 6 * 1_000_005)
    parts = lgi("sizes", pg.url, "wrapped", "--path", "value", "--json").json["parts"]
    assert sum(part["bytes"] for part in parts) == wrapped["checkpoint_bytes"] + wrapped["write_bytes"]

    found = rules(lgi, pg)
    assert [rule for rule, thread in found if thread == "wrapped"] == []
    assert "wrap it in a dict" in found["carried-value", "bare"]["fix"]
    assert "SQLite" not in str(found)
    over = lgi("audit", pg.url, "--max-thread", "4MB", "--json").json
    assert [finding["thread_id"] for finding in over if finding["rule"] == "max-thread"] == ["bare"]


def test_the_parts_add_up_to_the_tables_on_disk(pg, lgi, monkeypatch):
    with pg.saver() as saver:
        for number in range(5):
            chat(saver, f"chat-{number}", 40)
    sizes = lgi("sizes", pg.url, "--json").json
    total = "SELECT sum(pg_total_relation_size(name)) FROM unnest(%s::regclass[]) name"
    on_disk = pg.sql(total, ["checkpoints", "checkpoint_blobs", "checkpoint_writes"])[0][0]
    assert sum(sizes["breakdown"].values()) == sizes["file_bytes"] == on_disk
    messages = channel(sizes, "messages")
    logical, disk = pg.sql(
        "SELECT sum(length(blob)), sum(least(length(blob), pg_column_size(blob))) FROM (SELECT channel, blob FROM "
        "checkpoint_blobs UNION ALL SELECT channel, blob FROM checkpoint_writes) each WHERE channel = 'messages'"
    )[0]
    assert (messages["checkpoint_bytes"] + messages["write_bytes"], messages["disk_bytes"]) == (logical, disk)
    assert disk < logical / 3
    assert "on disk" in lgi("sizes", pg.url).out
    monkeypatch.setattr(ranges, "_FIRST_RANGE_ROWS", 1)
    assert lgi("sizes", pg.url, "--json").json["threads"] == sizes["threads"]


def test_a_growing_list_reads_as_it_does_from_sqlite(pg, lgi, db):
    with pg.saver() as saver:
        chat(saver, "t", 40)
    assert lgi("export", pg.url, "t", "--out", db).status == 0
    served, copied = (channel(lgi("sizes", source, "--json").json, "messages") for source in (pg.url, db))
    assert served | {"disk_bytes": 0} == copied | {"disk_bytes": 0}
    finding = rules(lgi, pg)["growing-list", "t"]
    assert "before compression" in finding["message"]
    assert finding["saving_bytes"] == lgi("audit", db, "--json").json[0]["saving_bytes"]


def test_every_level_of_the_size_tree_adds_up(pg_demo):
    def check(level, total):
        shares = list(level())[-1]
        assert sum(share.bytes for share in shares) == total or (not shares and not total)
        for share in shares:
            if share.inside:
                check(share.inside, share.bytes)

    threads = list(SizeTree(Database(open_store(pg_demo.url)), str).by_thread())[-1]
    assert len(threads) == 9
    for share in threads[:-1]:
        check(share.inside, share.bytes)


def test_what_careless_pruning_leaves_is_found(pg, lgi):
    with pg.saver() as saver:
        run_values(saver, *([DOCUMENT[step:]] for step in range(8)))
    assert {rule for rule, _ in rules(lgi, pg)}.isdisjoint({"unused-blobs", "orphaned-writes", "table-bloat"})
    pg.sql("DELETE FROM checkpoints WHERE (metadata ->> 'step')::int < 8")
    found = rules(lgi, pg)
    assert "8 rows of checkpoint_blobs" in found["unused-blobs", None]["message"]
    assert "Delete them from checkpoint_writes" in found["orphaned-writes", "t"]["fix"]

    pg.sql("DELETE FROM checkpoint_writes")
    predicted, before = rules(lgi, pg)["table-bloat", None]["saving_bytes"], lgi("sizes", pg.url, "--json").json
    pg.sql("VACUUM FULL")
    assert predicted < before["file_bytes"] - lgi("sizes", pg.url, "--json").json["file_bytes"] < 2 * predicted
    assert ("table-bloat", None) not in rules(lgi, pg)


def test_listing_and_sizing_move_no_values(pg, lgi):
    with pg.saver() as saver:
        carry(saver, "bare", DOCUMENT)
        stopped = chain(Box, load=lambda _: {"value": [DOCUMENT], "other": DOCUMENT}, use=lambda _: {})
        stopped.compile(checkpointer=saver, interrupt_before=["use"]).invoke({"other": "go"}, on("stopped"))
    with relayed(pg) as relay:
        listed = lgi("threads", relay.url).out
        assert lgi("sizes", relay.url).status == 0
    assert "unfinished" in listed
    assert "(1.0 MB of input)" in listed
    assert relay.received < 40_000


def test_a_long_history_takes_few_round_trips_and_moves_a_shared_blob_once(pg, lgi):
    with pg.saver() as saver:
        chat(saver, "chat", 200)
        carry(saver, "wrapped", {"text": DOCUMENT})
    with relayed(pg) as relay:
        assert len(lgi("history", relay.url, "chat", "--json").json) == 202
        assert relay.transactions < 25
        relay.received = 0
        assert len(lgi("history", relay.url, "wrapped", "--json").json) == 8
        assert relay.received < 3_200_000  # the input, its write row, and the channel


def test_rows_that_compress_well_are_not_fetched_twice(pg, lgi):
    nodes = {f"n{step}": (lambda _, step=step: {"other": step}) for step in range(30)}
    with pg.saver() as saver:
        chain(Box, **nodes).compile(checkpointer=saver).invoke({"value": "ab" * 1_000_000}, on("t"))
    with relayed(pg) as relay:
        assert len(lgi("history", relay.url, "t", "--json").json) == 32
        assert relay.received < 35 * 2_000_000
        relay.received = 0
        assert lgi("show", relay.url, "t", "--path", "other", "--json").json == 29
        assert relay.received < 3 * 2_000_000


def test_a_value_that_subgraphs_take_from_their_caller_is_new_only_once(pg, lgi):
    values = {"short": ("word " * 20, 102), "bare": (DOCUMENT, 1_000_005), "wrapped": ({"text": DOCUMENT}, 1_000_011)}
    for thread, (value, size) in values.items():
        with pg.saver() as saver:
            hand_down(saver, value, thread)
        sizes = lgi("sizes", pg.url, thread, "--json").json
        held, given = channel(sizes, "value"), channel(sizes, "__start__")
        assert held["checkpoint_bytes"] >= 4 * size
        assert held["checkpoint_bytes"] - held["repeated_bytes"] == size
        assert given["repeated_bytes"] == 3 * size
