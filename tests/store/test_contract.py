"""What every store owes the layers above. A new store joins by a branch in `opened` and a name in KINDS."""

import json
import re
from collections import Counter
from contextlib import ExitStack, closing, contextmanager
from itertools import groupby
from typing import Any, NamedTuple

import msgspec
import pytest
from check import compare
from langgraph.checkpoint.memory import InMemorySaver
from make_corpus import SCENARIOS, fan_out
from more_scenarios import MORE
from record import Stored, expectation

from inspector import Inspector
from inspector.analysis.size.scan import SizeScan
from inspector.codec.plain import to_plain
from inspector.export.compaction import Compaction
from inspector.export.retention import Policy
from inspector.history.database import Database
from inspector.store.joining import as_texts
from inspector.store.opening import open_store
from inspector.store.protocol import Key, Store
from inspector.store.usage import Usage
from tests.helpers import on, run_values, saver_at, sql
from tests.store.conftest import Database as Postgres
from tests.store.minimal import MinimalStore

KINDS = ["file", "borrowed", "postgres", "memory", "minimal", "mongodb", "any saver"]
# They cannot list writes that have no checkpoint, or tell stored sizes.
BLIND = ("minimal", "any saver")
RUNNABLE = [(run, status) for run, status in (*SCENARIOS, *MORE) if run.__name__ != "deep_agent"]
ABSENT = Key("nobody", "", "00000000-0000-6000-8000-000000000000")


class Subject(NamedTuple):
    kind: str
    store: Store
    saver: Any
    runs: dict


@contextmanager
def opened(request, folder):
    with ExitStack() as stack:
        kind = request.param
        if kind == "postgres":
            database = Postgres(request.getfixturevalue("server"))
            saver, db = stack.enter_context(database.saver()), database.url
        elif kind in ("mongodb", "any saver"):
            database = request.getfixturevalue("mongod").database(re.sub(r"\W", "", folder.name) + kind[:3])
            saver = database.saver()
            db = database.url if kind == "mongodb" else saver
        elif kind == "memory":
            saver = db = InMemorySaver()
        else:
            saver = stack.enter_context(saver_at(folder / "a.db"))
            saver.setup()
            db = {"file": folder / "a.db", "borrowed": saver, "minimal": MinimalStore(saver.conn)}[kind]
        yield Subject(kind, stack.enter_context(closing(open_store(db))), saver, {})


@pytest.fixture(scope="module", params=KINDS)
def full(request, tmp_path_factory):
    """Holds the corpus's scenarios. No test changes it."""
    with opened(request, tmp_path_factory.mktemp("contract")) as subject:
        for run, status in RUNNABLE:
            subject.runs[run.__name__] = run(subject.saver, on(run.__name__) | {"recursion_limit": 25}), status
        before = everything_in(subject.saver)
        yield subject
        assert everything_in(subject.saver) == before


def everything_in(saver):
    return sorted(repr((each.config, each.checkpoint, each.metadata, each.pending_writes)) for each in saver.list(None))


@pytest.fixture(params=KINDS)
def empty(request, tmp_path):
    with opened(request, tmp_path) as subject:
        yield subject


class Defaults(Store):
    """Another store's six members, and none of its overrides."""

    name = "defaults"

    def __init__(self, store):
        self._store = store

    def threads(self, newest=None):
        return self._store.threads(newest)

    def links(self, thread_id):
        return self._store.links(thread_id)

    def checkpoints(self, keys):
        return self._store.checkpoints(keys)

    def writes(self, key):
        return self._store.writes(key)

    def close(self):
        self._store.close()


def keys_of(store, thread_id=None):
    ids = [thread_id] if thread_id else sorted(row.thread_id for row in store.threads())
    return [Key(thread, link.ns, link.checkpoint_id) for thread in ids for link in store.links(thread)]


def config_of(key):
    return on(key.thread_id, checkpoint_ns=key.ns, checkpoint_id=key.checkpoint_id)


def digests(channels):
    return {name: value.digest for name, value in channels.items()}


def facts(writes):
    return [(write.task_id, write.index, write.channel, write.value.digest) for write in writes]


def totals(store, thread_id=None):
    found = {}
    for piece in (piece for batch in store.usage(thread_id) for piece in batch):
        found.setdefault((piece.thread_id, piece.ns), Usage(piece.thread_id, piece.ns, {})).add(piece)
    return found


def test_six_members_are_enough():
    assert Store.__abstractmethods__ == {"name", "threads", "links", "checkpoints", "writes", "close"}


def test_every_snapshot_is_what_langgraph_reports(full):
    rows, namespaces = {}, {}
    for saved in list(full.saver.list(None)):
        values, place = saved.checkpoint["channel_values"], saved.config["configurable"]
        sizes = {name: full.saver.serde.dumps_typed(value)[1] or b"." for name, value in values.items()}
        rows[saved.checkpoint["id"]] = Stored(saved.checkpoint["v"], sizes)
        namespaces.setdefault(place["thread_id"], set()).add(place["checkpoint_ns"])
    expected = {name: expectation(*run, name, namespaces[name], rows) for name, run in full.runs.items()}
    inspector = Inspector(full.store)

    def run(command, thread=None, _option=None, ns=None, _values=None):
        found = inspector.threads() if command == "threads" else list(inspector.history(thread, ns=ns, values=True))
        return json.loads(msgspec.json.encode(found))

    matched, total, faults = compare(run, json.loads(json.dumps(expected)))
    assert faults == []
    assert matched == total > 100


def test_threads_links_and_checkpoints_agree(full):
    store = full.store
    assert {row.thread_id for row in store.threads()} == set(full.runs)
    assert max(store.threads(), key=lambda row: row.newest_id) in store.threads(newest=1)
    for row in store.threads():
        links, keys = store.links(row.thread_id), keys_of(store, row.thread_id)
        root = [key.checkpoint_id for key in keys if key.ns == ""]
        newest = max(keys, key=lambda key: key.checkpoint_id)
        assert keys == sorted(keys)
        assert row[1:] == (len(keys), "", root[0], root[-1], newest.checkpoint_id, newest.ns)
        read = [(found.key, found.parent_id, found.size, found.body.problem) for found in store.checkpoints(keys)]
        assert read == [(key, link.parent_id, link.size, None) for key, link in zip(keys, links, strict=True)]


def test_what_is_absent_is_no_error(full):
    store, present = full.store, keys_of(full.store, "fan_out")[0]
    assert [bool(found.body.problem) for found in store.checkpoints([ABSENT, present, ABSENT])] == [True, False, True]
    assert store.links("nobody") == store.writes(ABSENT) == store.thread_ids("nobody", 5) == []
    assert store.task_starts("nobody") == store.write_sizes("nobody") == totals(store, "nobody") == {}
    assert [*store.scan("nobody"), *store.scan_writes("nobody"), *store.orphans("nobody"), *store.checkpoints([])] == []


def test_reading_agrees_with_the_defaults(full):
    store, defaults = full.store, Defaults(full.store)
    for prefix, most in (("", 1000), ("", 2), ("f", 10)):
        assert store.thread_ids(prefix, most) == defaults.thread_ids(prefix, most) != []
    assert store.threads_with_errors() == defaults.threads_with_errors() != set()
    assert sorted(store.control_writes()) == sorted(defaults.control_writes()) != []
    assert sorted(store.control_writes("fan_out")) == sorted(defaults.control_writes("fan_out")) != []
    ids = sorted(full.runs)
    ahead = list(store.read_ahead(ids))
    assert [thread for thread, _ in ahead] == ids
    for thread, rows in ahead:
        keys = keys_of(store, thread)
        assert [link.added_size for link in rows.links(thread)] == [link.added_size for link in store.links(thread)]
        assert [facts(rows.writes(key)) for key in keys] == [facts(store.writes(key)) for key in keys]
        assert rows.task_starts(thread) == store.task_starts(thread) == defaults.task_starts(thread)
        assert rows.write_sizes(thread) == store.write_sizes(thread) == defaults.write_sizes(thread)
        assert list(rows.orphans(thread)) == list(store.orphans(thread))


def test_partial_reads_agree_with_whole_ones(full):
    store, keys = full.store, keys_of(full.store)[:200]
    reads = Defaults(store).heads(keys), store.heads(keys), store.inputs(keys), store.headers(keys)
    for (whole, writes), (head, head_writes), preview, header in zip(*reads, strict=True):
        assert whole.key == head.key == preview.key
        assert whole.body.channels.keys() == head.body.channels.keys() == preview.body.channels.keys()
        assert (whole.body.versions_seen, whole.metadata.step) == (head.body.versions_seen, head.metadata.step)
        assert [fact[:3] for fact in facts(writes)] == [fact[:3] for fact in facts(head_writes)]
        if header:
            assert (header.ts, header.channel_values.keys()) == (whole.body.created_at, whole.body.channels.keys())
    assert list(store.reduced(keys, lambda checkpoint: checkpoint.key)) == keys
    assert [*map(facts, store.writes_of(keys))] == [facts(store.writes(key)) for key in keys]


@pytest.mark.parametrize("thread", [None, "fan_out"])
def test_scans_agree_with_the_defaults(full, thread):
    def scanned(store):
        rows = store.scan(thread)
        return [
            (row.thread_id, row.ns, row.checkpoint_id, row.parent_id, row.metadata, digests(row.channels))
            for row in rows
        ]

    assert scanned(full.store) == scanned(Defaults(full.store))
    assert [row[:3] for row in scanned(full.store)] == keys_of(full.store, thread)
    assert Counter(full.store.scan_writes(thread)) == Counter(Defaults(full.store).scan_writes(thread)) != Counter()


@pytest.mark.parametrize("thread", [None, "fan_out"])
def test_usage_agrees_with_the_defaults(full, thread):
    def measured(store):
        # Only the server knows what it compresses, and it compares values in SQL, which finds fewer repeats.
        return (
            totals(store, thread)
            if full.kind != "postgres"
            else {
                place: (usage.checkpoints, usage.bytes, {name: part.bytes for name, part in usage.channels.items()})
                for place, usage in totals(store, thread).items()
            }
        )

    assert measured(full.store) == measured(Defaults(full.store)) != {}
    in_turn = [name for name, _ in groupby(piece.thread_id for batch in full.store.usage(thread) for piece in batch)]
    assert len(in_turn) == len(set(in_turn))


def test_sizes_add_up_and_claim_no_disk_that_is_not_there(full):
    store = full.store
    scan = SizeScan(store).run()
    parts = scan.breakdown()
    assert min(parts.values()) >= 0
    assert sum(parts.values()) - scan.total.compressed_away == pytest.approx(store.size(), rel=0.01)
    assert store.capabilities.disk_usage == (full.kind in ("file", "borrowed", "postgres", "mongodb"))
    assert (store.capabilities.lacks("disk_usage") is None) == store.capabilities.disk_usage
    if not store.capabilities.disk_usage:
        assert parts["indexes_and_overhead"] == parts["free_pages"] == parts["wal"] == 0
        assert store.size() == scan.total.bytes
    assert store.capabilities.exact_sizes == (full.kind not in BLIND)


@pytest.mark.parametrize("by_default", [False, True])
def test_langgraph_reads_a_copy_as_it_reads_the_original(full, db, by_default):
    store, keys = Defaults(full.store) if by_default else full.store, keys_of(full.store)
    writer = store.copy_to(str(db), other_tables=False)
    assert writer.add(keys[:50]) == writer.add(keys[40:]) == {}
    writer.finish()
    with saver_at(db) as copy:
        for key in keys:
            saved, copied = full.saver.get_tuple(config_of(key)), copy.get_tuple(config_of(key))
            if by_default or full.kind == "minimal":  # a hint, without which LangGraph looks at every channel
                saved.checkpoint.pop("updated_channels", None)
            seen = {node: as_texts(versions) for node, versions in saved.checkpoint["versions_seen"].items()}
            saved.checkpoint.update(channel_versions=as_texts(saved.checkpoint["channel_versions"]), versions_seen=seen)
            assert (copied.checkpoint, copied.parent_config) == (saved.checkpoint, saved.parent_config)
            assert json.dumps(copied.metadata, sort_keys=True) == json.dumps(saved.metadata, sort_keys=True)
            assert sorted(map(repr, copied.pending_writes)) == sorted(map(repr, saved.pending_writes))
    with closing(open_store(db)) as new:
        for original, copied in zip(store.checkpoints(keys), new.checkpoints(keys), strict=True):
            assert digests(copied.body.channels) == digests(original.body.channels)
            assert sorted(facts(new.writes(copied.key))) == sorted(facts(store.writes(original.key)))


def test_a_compacted_copy_keeps_every_threads_state(full, db):
    report = Compaction(Database(full.store), Policy(keep_last=1), (), lambda *_: None).write(str(db), False)
    assert report.threads_kept == len(full.runs)
    assert report.checkpoints_kept == sql(db, "SELECT count(*) FROM checkpoints")[0][0] < report.checkpoints
    original = Inspector(full.store)
    with Inspector(db) as copy:
        for thread in full.runs:
            assert copy.show(thread).values == original.show(thread).values


def test_a_rewrite_reaches_every_blob(empty, db):
    run_values(empty.saver, ["secret"])
    writer = empty.store.copy_to(str(db), False, lambda _column, _tag, blob: blob.replace(b"secret", b"******"))
    assert writer.add(keys_of(empty.store)) == {}
    writer.finish()
    assert b"secret" not in db.read_bytes()
    with Inspector(db) as copy:
        assert copy.value("t", "value") == ["******"]


def test_a_store_with_no_threads(empty):
    inspector = Inspector(empty.store)
    assert inspector.threads() == inspector.audit() == inspector.doctor() == inspector.sizes().threads == []


def test_orphaned_writes_are_found_by_a_store_that_can_list_them(empty):
    run_values(empty.saver, "a")
    lost = [ABSENT, ABSENT._replace(thread_id="t")]
    for key in lost:
        empty.saver.put_writes(config_of(key), [("value", "x" * 9), ("other", "y")], "task")
    found = [msgspec.structs.astuple(orphans) for orphans in empty.store.orphans()]
    if empty.kind in BLIND:
        assert found == []
    else:
        assert sorted(found) == [(*key, 2, 12, False) for key in lost]
        assert [to_plain(write.value) for write in empty.store.writes(ABSENT)] == ["x" * 9, "y"]
        assert totals(empty.store)["nobody", ""].write_bytes == empty.store.write_sizes("t")[lost[1]] == 12


def test_changes_are_noticed_as_far_as_the_store_says(empty):
    store = empty.store
    run_values(empty.saver, "a")
    follower, mark = store.follow(), store.mark()
    first = follower.look(None)
    assert ([row.thread_id for row in first.rows], first.touched) == (["t"], None)
    assert store.changes_since(mark) is None
    fan_out(empty.saver, on("later"))
    if empty.kind == "any saver":
        assert store.changes_since(mark) is follower.look("later") is None
        return
    assert store.changes_since(mark) == {"later"}
    changes = follower.look("later")
    if not store.capabilities.following:
        assert changes is None
        return
    assert changes.touched == {"later"}
    assert "later" in [row.thread_id for row in changes.rows]
    mark = store.mark()
    empty.saver.put_writes(config_of(keys_of(store, "t")[-1]), [("__error__", "late")], "task")
    assert store.changes_since(mark) == {"t"}
    assert "t" in follower.look("t").touched
