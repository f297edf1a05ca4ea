"""Values of each kind, rows that are damaged, and copies into SQLite."""

import json
import os
import sqlite3
from contextlib import closing

import pytest
from langgraph.checkpoint.postgres import ShallowPostgresSaver
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.types import Command
from make_corpus import approval_builder, fan_out, nested_subgraphs
from more_scenarios import delta_graph, turns
from msgspec.structs import replace

from inspector import InspectorError
from inspector.codec import limits
from inspector.codec.plain import to_plain
from inspector.export.exporting import export_thread
from inspector.history.database import Database
from inspector.history.summary import summarise
from inspector.store.opening import open_store
from inspector.support.keys import Key
from sample_graphs.demo import run_samples
from tests.helpers import HOSTILE, has_controls, on, run_values, saver_at
from tests.releases import needs_current
from tests.store.postgres.relay import relayed
from tests.store.postgres.server import READER_PASSWORD

KEY = "0123456789abcdef"
INLINE = [None, True, 0, -33, 200, 70_000, -(2**40), 2**63, 1.0, 0.25, 1e30, "", "é" * 20, "x" * 300, "y" * 70_000]
BLOBS = [b"", b"\x00" * 300, b"\xff" * 70_000, [], {"a": 1}, ["z" * 20_000]]


def test_sums_in_sql_equal_the_sizes_of_the_values_read(pg, lgi):
    with pg.saver() as saver:
        run_values(saver, *INLINE, *BLOBS)
    history = lgi("history", pg.url, "t", "--values", "--json").json[::-1][2:]
    assert [step["values"]["value"] for step in history[: len(INLINE)]] == INLINE
    assert [step["values"]["value"] for step in history[-3:]] == BLOBS[-3:]
    channels = {row["channel"]: row for row in lgi("sizes", pg.url, "--json").json["channels"]}
    assert channels["value"]["checkpoint_bytes"] == sum(step["sizes"]["value"] for step in history)


def test_stored_text_stays_text(pg, lgi):
    thread = f"{HOSTILE} %s %(x)s '; DROP TABLE checkpoints; -- {{a,b}} \\"
    with pg.saver() as saver:
        run_values(saver, HOSTILE, [HOSTILE], thread=thread)
    for args in (["threads"], ["history", thread], ["show", thread[:-3]], ["sizes", thread], ["search", "INST"]):
        result = lgi(args[0], pg.url, *args[1:])
        assert result.status == 0
        assert "DROP TABLE" in result.out or "INST" in result.out or "n2" in result.out
        assert not has_controls(result.out)
    lgi("history", pg.url, "%").refused("There is no thread")


@pytest.mark.parametrize(
    "damage",
    ["'7'", "'[1]'", "'null'", "checkpoint || '{\"channel_values\": 5}'", "checkpoint || '{\"channel_versions\": 5}'"],
)
def test_a_damaged_row_costs_only_itself(pg, lgi, db, damage):
    with pg.saver() as saver:
        run_values(saver, [1], [2], [3])
        run_values(saver, [1], [2], thread="head")
    pg.sql(f"UPDATE checkpoints SET checkpoint = {damage}, metadata = '\"x\"' WHERE metadata ->> 'step' = '2'")
    history = lgi("history", pg.url, "t", "--values", "--json").json
    assert [(step.get("values") or {}).get("value") for step in history[:3]] == [[3], None, [1]]
    assert {row["thread_id"]: row["status"] for row in lgi("threads", pg.url, "--json").json}["t"] == "done"
    for command in ("threads", "sizes", "audit"):
        assert lgi(command, pg.url).status == 0
    assert lgi("doctor", pg.url).status in (0, 1)
    assert lgi("compact", pg.url, "--keep-last", 9, "--out", db).status == 0
    assert lgi("show", db, "t", "--json").json["values"]["value"] == [3]


def test_a_damaged_or_oversized_blob_costs_only_its_channel(pg, lgi, db, monkeypatch):
    with pg.saver() as saver:
        run_values(saver, [1], ["x" * 2_000_000])
    pg.sql("UPDATE checkpoint_blobs SET blob = '\\xc1c1' WHERE channel = 'value' AND length(blob) < 10")
    monkeypatch.setattr(limits, "max_value_bytes", lambda: 1_000_000)
    assert "damaged" in lgi("show", pg.url, "t", 1).out
    with relayed(pg) as relay:
        shown = lgi("show", relay.url, "t").out
    assert "over the limit of 1.0 MB" in shown
    assert "given" in shown
    assert relay.received < 100_000
    lgi("export", pg.url, "t", "--out", db).refused("cannot be copied whole", "over the limit")
    assert not db.exists()


def test_an_exported_thread_resumes_on_a_laptop(pg, lgi, db):
    with pg.saver() as saver:
        graph = nested_subgraphs(saver, on("t"))
        run_values(saver, 1, thread="another")
        assert lgi("export", pg.url, "t", "--out", db).status == 0
        expected = graph.invoke(Command(resume="yes"), on("t"))
    assert os.stat(db).st_mode & 0o777 == 0o600
    assert [row["thread_id"] for row in lgi("threads", db, "--json").json] == ["t"]
    with saver_at(db) as saver:
        assert graph.copy(update={"checkpointer": saver}).invoke(Command(resume="yes"), on("t")) == expected


@needs_current
def test_a_compacted_delta_thread_resumes(pg, lgi, db):
    with pg.saver() as saver:
        graph = delta_graph(4).compile(checkpointer=saver)
        *earlier, last = turns(8)
        for given in earlier:
            graph.invoke(given, on("t"))
        result = lgi("compact", pg.url, "--keep-last", 1, "--out", db, "--json")
        before = graph.get_state(on("t")).values
    assert result.json["checkpoints_kept"] < result.json["checkpoints"]
    assert "The server is no smaller" in result.json["warnings"][-1]
    with saver_at(db) as saver:
        copy = graph.copy(update={"checkpointer": saver})
        assert copy.get_state(on("t")).values == before
        assert len(copy.invoke(last, on("t"))["messages"]) >= len(before["messages"])


def test_one_command_replays_a_production_thread(pg_demo, lgi, db):
    before = pg_demo.sql("SELECT count(*) FROM checkpoints")
    graph = ["--graph", "sample_graphs.research_team:build"]
    result = lgi("replay", pg_demo.url, "research-failed", *graph, "--set", "sources[2]=forums", "--out", db)
    assert result.status == 0
    assert [row["status"] for row in lgi("threads", db, "--json").json] == ["interrupted"]
    assert lgi("history", pg_demo.url, "research-failed", *graph).status == 0
    assert pg_demo.sql("SELECT count(*) FROM checkpoints") == before
    assert READER_PASSWORD not in result.out + result.err


@pytest.mark.parametrize("extension", ["sqlite", "json", "html"])
def test_an_export_holds_no_password_and_masks_inline_values(pg, lgi, tmp_path, extension):
    secret = "sk-" + "A1b2C3d4" * 4
    with pg.saver() as saver:
        run_values(saver, 4111222233334444, secret, [secret])
    out = tmp_path / f"t.{extension}"
    assert lgi("export", pg.url, "t", "--out", out, "--redact-path", "value").status == 0
    hidden = [secret.encode(), b"4111222233334444", (4111222233334444).to_bytes(8), READER_PASSWORD.encode()]
    assert [text for text in hidden if text in out.read_bytes()] == []


def test_encrypted_blobs_open_and_are_copied_encrypted(pg, lgi, db, monkeypatch):
    serde = EncryptedSerializer.from_pycryptodome_aes(key=KEY.encode())
    with pg.saver(serde=serde) as saver:
        approval_builder().compile(checkpointer=saver).invoke({"log": ["classified"]}, on("t"))
        fan_out(saver, on("sends"))
    statuses = {row["thread_id"]: row["status"] for row in lgi("threads", pg.url, "--json").json}
    assert statuses == {"t": "interrupted", "sends": "unknown"}
    assert "LANGGRAPH_AES_KEY" in lgi("show", pg.url, "t").out
    lgi("export", pg.url, "t", "--out", db).refused("LANGGRAPH_AES_KEY")

    monkeypatch.setenv("LANGGRAPH_AES_KEY", KEY)
    assert lgi("threads", pg.url, "--status", "failed", "--json").json[0]["thread_id"] == "sends"
    assert lgi("export", pg.url, "t", "--out", db).status == 0
    assert b"classified" not in db.read_bytes()
    with saver_at(db, serde=serde) as saver:
        ended = approval_builder().compile(checkpointer=saver).invoke(Command(resume="yes"), on("t"))
    assert ended == {"log": ["classified", "draft"], "answer": "yes"}


def test_a_pickle_shows_beside_its_neighbours(pg, lgi, db):
    with pg.saver(serde=JsonPlusSerializer(pickle_fallback=True)) as saver:
        run_values(saver, sqlite3.Error)
    shown = lgi("show", pg.url, "t").out
    assert "sqlite3.Error" in shown
    assert "given" in shown
    lgi("export", pg.url, "t", "--out", db).refused("'value' is a pickle")
    assert lgi("export", pg.url, "t", "--out", db.with_suffix(".json")).status == 0
    assert json.loads(db.with_suffix(".json").read_text())


def test_a_shallow_thread_is_read_and_copied_as_it_stood_when_opened(pg, lgi, db):
    with pg.saver(ShallowPostgresSaver) as saver:
        run_values(saver, ["first" * 5000])
        database = Database(open_store(pg.url))
        listed, thread = database.threads(), database.thread("t")
        run_values(saver, ["second" * 5000])
    assert [summary.status for summary in summarise(database.store, listed)] == ["done"]
    assert to_plain(thread.state(thread.head()).values["value"]) == ["first" * 5000]
    export_thread(database, thread, str(db), None, None, False, lambda *_: None)
    assert lgi("show", db, "t", "--json").json["values"]["value"] == ["first" * 5000]


@needs_current
def test_a_thread_pruned_during_its_export_is_refused(pg, db):
    with pg.saver() as saver:
        run_values(saver, [1], [2])
        database = Database(open_store(pg.url))
        thread = database.thread("t")
        saver.prune(["t"])
    with pytest.raises(InspectorError, match="deleted while it was copied"):
        export_thread(database, thread, str(db), None, None, False, lambda *_: None)
    assert not db.exists()


def test_compact_says_which_thread_it_could_not_copy(pg, lgi, db):
    with pg.saver(serde=JsonPlusSerializer(pickle_fallback=True)) as saver:
        run_values(saver, sqlite3.Error, thread="pickled")
        run_values(saver, [1])
    report = lgi("compact", pg.url, "--keep-last", 1, "--out", db, "--json").json
    assert (report["threads_kept"], report["checkpoints_kept"]) == (1, 1)
    assert "Nothing of 1 thread is in the copy: 'pickled'." in report["warnings"]


def test_an_old_checkpoint_takes_its_sends_from_its_pruned_parents_writes(pg, lgi, db):
    with pg.saver() as saver:
        graph = fan_out(saver, on("t"))
        # As format 3 stored it, after a script that kept the last checkpoint alone.
        pg.sql("DELETE FROM checkpoints WHERE metadata ->> 'step' <> '1'")
        pg.sql("DELETE FROM checkpoint_blobs WHERE channel = '__pregel_tasks'")
        pg.sql("UPDATE checkpoints SET checkpoint = checkpoint || '{\"v\": 3}'")
        pg.sql("DELETE FROM checkpoint_writes WHERE channel <> '__pregel_tasks'")
        assert graph.get_state(on("t")).next == ("worker",) * 3
    assert lgi("show", pg.url, "t", "--json").json["next"] == ["worker"] * 3
    assert lgi("audit", pg.url, "--json").json[0]["rule"] == "unused-blobs"
    assert "orphaned-writes" not in lgi("audit", pg.url).out
    assert [finding["rule"] for finding in lgi("doctor", pg.url, "--json").json] == ["unfinished"]
    assert lgi("compact", pg.url, "--keep-last", 1, "--out", db).status == 0
    with saver_at(db) as saver:
        assert graph.copy(update={"checkpointer": saver}).get_state(on("t")).next == ("worker",) * 3


@needs_current
def test_a_delta_channel_on_the_shallow_saver_is_explained(pg, lgi):
    with pg.saver(ShallowPostgresSaver) as saver:
        delta_graph(100).compile(checkpointer=saver).invoke(turns(1)[0], on("t"))
    fixes = {finding["fix"] for finding in lgi("doctor", pg.url, "--json").json if "delta" in finding["rule"]}
    assert [fix for fix in fixes if "shallow saver" in fix] == list(fixes) != []


def test_threads_read_ahead_are_those_read_one_by_one(pg):
    with pg.saver() as saver:
        run_samples(saver)
        run_values(saver, *INLINE, *BLOBS, thread="values")
        run_values(saver, *range(210), thread="too long to hold")
        run_values(saver, [1], [2], thread="pruned")
        run_values(saver, [1], thread="only writes")
    pg.sql("DELETE FROM checkpoints WHERE thread_id = 'pruned' AND metadata ->> 'step' = '0'")
    pg.sql("DELETE FROM checkpoints WHERE thread_id = 'only writes'")

    def read(rows, thread_id):
        links = [replace(link, serial=0) for link in rows.links(thread_id)]
        keys = [Key(thread_id, link.ns, link.checkpoint_id) for link in links]
        sizes = rows.write_sizes(thread_id)
        values = [{name: value.digest for name, value in row.body.channels.items()} for row in rows.checkpoints(keys)]
        writes = {key: [replace(write, value=write.value.digest) for write in rows.writes(key)] for key in sizes}
        return links, values, sizes, writes, rows.task_starts(thread_id), set(rows.orphans(thread_id))

    with closing(open_store(pg.url)) as store:
        ids = [*(row.thread_id for row in store.threads()), "only writes", "absent"]
        ahead = dict(store.read_ahead(ids))
        assert list(ahead) == ids
        assert [thread_id for thread_id in ids if ahead[thread_id] is store] == ["too long to hold"]
        for thread_id in ids:
            assert read(ahead[thread_id], thread_id) == read(store, thread_id), thread_id
        assert len(list(ahead["pruned"].orphans("pruned"))) == 1


def test_a_pass_over_many_threads_takes_few_round_trips(pg, lgi, db):
    with pg.saver() as saver:
        for number in range(120):
            run_values(saver, [f"parcel {number}"], thread=f"t{number}")
    with relayed(pg) as relay:
        assert len(lgi("search", relay.url, "parcel", "--json").json) == 120
        assert lgi("compact", relay.url, "--keep-last", 1, "--out", db, "--json").json["threads_kept"] == 120
        assert relay.transactions < 60
