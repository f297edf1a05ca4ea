"""What is particular to MongoDB. The contract covers the rest."""

import json
import socket
import time
from pathlib import Path

import pytest
from langgraph.store.mongodb import MongoDBStore
from make_corpus import fan_out

from inspector import Inspector
from inspector.api.source import open_source
from inspector.api.threads import ThreadFeed
from inspector.codec.plain import to_plain
from inspector.store.long_term import LongTermMemory
from inspector.store.mongodb import changes, queries
from inspector.store.mongodb.address import parse_address
from inspector.store.opening import open_store
from sample_graphs.demo import run_samples
from tests.helpers import on, run_values
from tests.memory.items import read_by_langgraph
from tests.store.mongodb.server import READER_PASSWORD


def test_every_command_works_for_a_reader_and_changes_nothing(mongo, lgi, db):
    run_samples(mongo.saver())
    before, chat = mongo.digest(), "support-chat"
    commands = [["threads"], ["sizes"], ["audit"], ["search", "parcel"], ["doctor"], ["export", "--out", db]]
    commands += [[name, chat] for name in ("history", "show", "diff", "stats", "calls")] + [["blame", chat, "messages"]]
    for name, *rest in commands:
        result = lgi(name, mongo.url, *rest, "--json")
        assert (result.status, READER_PASSWORD in result.out + result.err) == (name == "doctor", False)
    graph = "sample_graphs.research_team:build"
    resumed = lgi("replay", mongo.url, "research-w", "--graph", graph, "--resume", "yes", "--json")
    assert resumed.json["status"] == "done", resumed.err
    assert Inspector(db).show(chat).values == Inspector(mongo.url).show(chat).values
    assert mongo.digest() == before


def test_what_is_wrong_with_an_address_is_named(mongo, lgi, monkeypatch):
    host = mongo.server.host
    lgi("threads", mongo.url).refused("has no collection 'checkpoints'", "Check the database's name")
    assert mongo.own.list_collection_names() == []
    run_values(mongo.saver(checkpoint_collection_name="steps", writes_collection_name="rows"), "a")
    lgi("threads", mongo.url).refused("It has 'rows', 'steps'")
    names = "?checkpoint_collection_name=steps&writes_collection_name=rows"
    assert len(lgi("threads", mongo.url + names, "--json").json) == 1
    wrong = lgi("threads", mongo.url.replace(READER_PASSWORD, "p@ss/w?rd"))
    wrong.refused("refused the login")
    assert "p@ss" not in wrong.err
    lgi("threads", f"mongodb://{host}/{mongo.name}").refused("role `read`")
    lgi("threads", f"{mongo.url}?tlss=true").refused("Check the URL")
    lgi("threads", f"mongodb://reader:{READER_PASSWORD}/db").refused("not a MongoDB address")
    monkeypatch.setenv("LGI_MONGODB_PASSWORD", READER_PASSWORD)
    assert lgi("threads", f"mongodb://reader@{host}/{mongo.name}{names}").status == 0
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        lgi("threads", f"mongodb://127.0.0.1:{closed.getsockname()[1]}/?serverSelectionTimeoutMS=50").refused(
            "Cannot reach"
        )


@pytest.mark.parametrize(
    ("typed", "shown", "database"),
    [
        ("mongodb://h", "mongodb://h/", None),
        (" MONGODB+SRV://u:p%40@c.example/app/?w=1 ", "mongodb+srv://u@c.example/app?w=1", "app"),
        (
            "mongodb://u:a@b@h:1,[::1]:2/?db_name=x&appName=me@home",
            "mongodb://u@h:1,[::1]:2/?db_name=x&appName=me@home",
            "x",
        ),
        ("mongodb://h/d?tlsCertificateKeyFilePassword=p&tls=true", "mongodb://h/d?tls=true", "d"),
    ],
)
def test_spellings(typed, shown, database):
    assert (parse_address(typed).shown, parse_address(typed).database) == (shown, database)


def test_a_bad_document_costs_only_itself(mongo, lgi):
    run_values(mongo.saver(), "a", "b")
    stored = list(mongo.own.checkpoints.find())
    mongo.own.checkpoints.update_one({"_id": stored[1]["_id"]}, {"$set": {"checkpoint": 7, "metadata": {"step": [1]}}})
    mongo.own.checkpoints.insert_many([{"thread_id": 5}, {"thread_id": "t"}])
    mongo.own.checkpoint_writes.insert_one({"thread_id": "t", "value": "x"})
    assert len(lgi("history", mongo.url, "t", "--json").json) == len(stored)
    assert "damaged" in {finding["rule"] for finding in lgi("doctor", mongo.url, "--json").json}
    assert lgi("sizes", mongo.url).status == 0


def test_metadata_as_javascript_and_older_releases_store_it(mongo):
    run_values(mongo.saver(), "a")
    first, second, *_ = mongo.own.checkpoints.find()
    whole, leaves = json.dumps({"step": 41, "source": "loop"}).encode(), {"step": b"42", "source": b'"loop"'}
    for document, metadata in ((first, whole), (second, leaves)):
        mongo.own.checkpoints.update_one({"_id": document["_id"]}, {"$set": {"metadata": metadata}})
    assert {41, 42} < {snapshot.step for snapshot in Inspector(mongo.url).history("t")}


def test_many_threads_are_listed_in_ranges_and_followed(mongo, monkeypatch):
    monkeypatch.setattr(queries, "_RANGE_ROWS", 10)
    monkeypatch.setattr(changes, "_FIRST_PAGE", 2)
    saver, ids = mongo.saver(), [f"t{number:02}" for number in range(30)]
    for thread_id in reversed(ids):
        run_values(saver, "a", thread=thread_id)
    source = open_source(mongo.url)
    assert [row.thread_id for row in source.database.threads()] == ids
    assert [row.thread_id for row in source.database.threads(3)] == ids[:3]
    feed = ThreadFeed(source)

    def listed(wanted):
        deadline = time.monotonic() + 60
        while not ((update := feed.look(None)) and update.is_complete and len(update.rows) == wanted):
            assert time.monotonic() < deadline
        return update

    assert not feed.look(None).is_complete
    listed(30)
    fan_out(saver, on("new"))
    assert listed(31).rows[0].thread_id == "new"
    saver.delete_thread("t07")
    assert listed(30).touched == {"t07"}


def test_long_term_memory_is_read_without_extending_a_ttl(mongo, db):
    store = MongoDBStore(mongo.own["persistent-store"], ttl_config={"default_ttl": 600, "refresh_on_read": True})
    for namespace, key in (
        (("users", "ada"), "a"),
        (("users", "ada"), "b"),
        (("users", "ada-b", "deep"), "c"),
        (("users",), "d"),
    ):
        store.put(namespace, key, {"name": key})
    before, memory = mongo.digest(), open_store(mongo.url).long_term_memory
    item = memory.item(("users", "ada"), "b")
    assert (to_plain(item.value), item.expires_at - item.updated_at) == ({"name": "b"}, 600)
    assert [each.key for each in memory.items_in(("users",))] == ["d"]
    for prefix in ((), ("users",), ("users", "ada-b"), ("nobody",)):
        assert list(memory.children(prefix)) == list(LongTermMemory.children(memory, prefix))
        assert memory.usage(prefix) == LongTermMemory.usage(memory, prefix)
    assert Inspector(mongo.url).export(None, db).store_items == 4
    assert read_by_langgraph(db)[("users", "ada"), "b"] == {"name": "b"}
    source = open_store(mongo.url)
    assert len(Path(source.location.removeprefix("items://")).read_text().splitlines()) == 4
    source.close()
    assert (memory.usage().items, mongo.digest()) == (4, before)
