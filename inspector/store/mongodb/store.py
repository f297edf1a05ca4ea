"""The Store for MongoDBSaver's collections."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from msgspec.structs import replace

from inspector.codec.blobs import read_blob
from inspector.codec.channels import ERROR, INPUT_TASK_ID, INTERRUPT, SENDS
from inspector.codec.checkpoint import CheckpointHeader, read_header
from inspector.codec.value import Value
from inspector.store.advice import GENERAL_ADVICE, Advice
from inspector.store.held import HeldThread, checkpoint_at, saved_of, writes_of
from inspector.store.listed_items import ListedItems
from inspector.store.long_term import LongTermMemory
from inspector.store.measuring import thread_usage
from inspector.store.mongodb import changes
from inspector.store.mongodb.address import parse_address
from inspector.store.mongodb.choosing import candidate_ids
from inspector.store.mongodb.connection import Connection, Document
from inspector.store.mongodb.documents import HAS_A_KEY, KEY_FIELDS, size_of, text, write_of
from inspector.store.mongodb.long_term import MongoMemory
from inspector.store.mongodb.queries import Collections
from inspector.store.protocol import Capabilities, Checkpoint, Follower, Key, Link, Store, ThreadRow, ThreadRows, Write
from inspector.store.records import (
    BATCH_BYTES,
    ControlWrites,
    Saved,
    ScannedCheckpoint,
    ScannedWrite,
    scanned,
    scanned_write,
)
from inspector.store.thread_filter import ThreadFilter
from inspector.store.usage import Orphans, Usage
from inspector.support.cache import Cache

# By default, and as the async saver once named them.
_NAMES = (("checkpoints", "checkpoint_writes"), ("checkpoints_aio", "checkpoint_writes_aio"))
_STORE_NAMES = ("persistent-store", "store")
_THREADS_A_BATCH = 200
_NAMED_TOGETHER = 2000
_THREADS_KEPT_OPEN = 3
_ADVICE = replace(
    GENERAL_ADVICE,
    overhead="Ids, field names and indexes. All sizes are as they are before MongoDB compresses its files.",
    carried_value=" MongoDBSaver stores every channel again at every step, and a checkpoint cannot pass 16 MB.",
)


class MongoStore(Store):
    capabilities = Capabilities(exact_sizes=True, following=True, disk_usage=True)

    def __init__(self, typed: str) -> None:
        self._address = address = parse_address(typed)
        self._connection = connection = Connection(address)
        usual = next((names for names in _NAMES if names[0] in connection.collections), _NAMES[0])
        checkpoints = address.own.get("checkpoint_collection_name", usual[0])
        writes = address.own.get("writes_collection_name", usual[1])
        self._stored = Collections(connection, checkpoints, writes)
        named = address.own.get("store_collection_name")
        memories = [name for name in ([named] if named else _STORE_NAMES) if name in connection.collections]
        self._memory = MongoMemory(connection, memories[0]) if memories else None
        self._listed = ListedItems()
        lacking = [name for name in (checkpoints, writes) if name not in connection.collections]
        # JavaScript's saver makes a collection only when it first writes to it.
        is_usual = lacking == [usual[1]] and checkpoints == usual[0]
        if lacking and not is_usual and not (self._memory and lacking == list(usual)):
            try:
                raise connection.not_found(lacking)
            finally:
                connection.close()
        # None for a thread that is too large to hold. Each is dropped when its links are read again.
        self._opened: Cache[str, list[HeldThread | None]] = Cache(_THREADS_KEPT_OPEN)

    @property
    def name(self) -> str:
        return self._connection.name

    @property
    def short_name(self) -> str:
        return self.name.partition("://")[2]

    @property
    def address(self) -> tuple[str, ...]:
        return (self._address.shown,)

    @property
    def advice(self) -> Advice:
        return _ADVICE

    @property
    def long_term_memory(self) -> LongTermMemory | None:
        return self._memory

    @property
    def location(self) -> str | None:
        return self._listed.remote_location(lambda: self._memory)

    def threads(self, newest: int | None = None) -> list[ThreadRow]:
        stored = self._stored
        if newest is not None and (found := stored.newest_threads(newest)) is not None:
            return list(found.values())
        return [row for where in stored.ranges(stored.checkpoints) for row in stored.threads(where).values()]

    def candidates(self, wanted: ThreadFilter) -> Iterable[list[ThreadRow]]:
        ids = candidate_ids(self._stored, wanted)
        if ids is None:
            return [self.threads()]
        batches = (ids[start : start + _NAMED_TOGETHER] for start in range(0, len(ids), _NAMED_TOGETHER))
        return [[row for batch in batches for row in self._stored.threads_named(batch).values()]]

    def metadata(self, keys: Sequence[Key]) -> Iterable[Value]:
        return self._stored.metadata(keys)

    def thread_ids(self, prefix: str, most: int) -> list[str]:
        """One look-up in the index for each."""
        found: list[str] = []
        prefix = prefix.encode(errors="replace").decode()
        options = {"projection": {"_id": 0, "thread_id": 1}, "sort": [("thread_id", 1)], "limit": 50 * most}
        while len(found) < most:
            bounds = {"$gt": found[-1]} if found else {"$gte": prefix}
            page = self._connection.find(self._stored.checkpoints, {"thread_id": bounds}, **options)
            ids = list(dict.fromkeys(each["thread_id"] for each in page if isinstance(each["thread_id"], str)))
            found += (each for each in ids if each.startswith(prefix))
            if not ids or not ids[-1].startswith(prefix):
                break
        return found[:most]

    def links(self, thread_id: str) -> list[Link]:
        self._opened.put(thread_id, [])
        sizes = {"size": size_of("$checkpoint"), "metadata": size_of("$metadata")}
        shown = {**dict.fromkeys((*KEY_FIELDS, "parent_checkpoint_id"), 1), **sizes}
        stages: list[Document] = [{"$match": {**HAS_A_KEY, "thread_id": thread_id}}, {"$project": shown}]
        links = (
            Link(
                each["checkpoint_ns"],
                each["checkpoint_id"],
                text(each.get("parent_checkpoint_id")),
                each["size"],
                each["metadata"],
                each["size"],
            )
            for each in self._connection.aggregate(self._stored.checkpoints, stages)
        )
        return sorted(links, key=lambda link: (link.ns, link.checkpoint_id))

    def checkpoints(self, keys: Sequence[Key]) -> Iterator[Checkpoint]:
        if len(keys) == 1 and (held := self._held_at(keys[0])):
            return held.checkpoints(keys)
        return map(checkpoint_at, keys, self._stored.rows(keys))

    def writes(self, key: Key) -> list[Write]:
        held = self._held_at(key)
        return held.writes(key) if held else writes_of(next(self._stored.written([key])))

    def close(self) -> None:
        self._listed.close()
        self._connection.close()

    def read_ahead(self, thread_ids: Iterable[str]) -> Iterator[tuple[str, ThreadRows]]:
        remaining = iter(thread_ids)
        while batch := list(islice(remaining, _THREADS_A_BATCH)):
            weights, held = self._stored.weights(batch), dict[str, HeldThread]()
            for place, thread_id in enumerate(batch):
                if thread_id not in held and weights[thread_id] <= BATCH_BYTES:
                    held = self._stored.held(_as_many_as_fit(batch[place:], weights))
                yield thread_id, held.get(thread_id) or self

    def headers(self, keys: Sequence[Key]) -> list[CheckpointHeader | None]:
        return [row and read_header(row.type or "", row.blob) for row in self._stored.rows(keys)]

    def heads(self, keys: Sequence[Key]) -> Iterator[tuple[Checkpoint, list[Write]]]:
        checkpoints = map(checkpoint_at, keys, self._stored.rows(keys))
        return zip(checkpoints, map(writes_of, self._stored.written(keys)), strict=True)

    def scan(self, thread_id: str | None = None) -> Iterator[ScannedCheckpoint]:
        for keys in self._keys(self._stored.checkpoints, thread_id):
            for row in filter(None, self._stored.rows(keys)):
                yield scanned(row.checkpoint(), row.size, row.metadata.stored)

    def write_keys(self, thread_id: str | None = None) -> Iterator[Key]:
        return (key for keys in self._keys(self._stored.writes, thread_id) for key in keys)

    def task_starts(self, thread_id: str) -> dict[str, str]:
        return dict(self._stored.grouped(self._stored.writes, {"thread_id": thread_id}, ["task_id", "checkpoint_id"]))

    def write_sizes(self, thread_id: str) -> dict[Key, int]:
        rows = self._stored.grouped(
            self._stored.writes, {"thread_id": thread_id}, KEY_FIELDS, size={"$sum": size_of("$value")}
        )
        return {Key(*key): size for *key, size in rows}

    def orphans(self, thread_id: str | None = None) -> Iterator[Orphans]:
        stored = self._stored
        for where in stored.ranges(stored.writes, thread_id):
            written = stored.grouped(stored.writes, where, KEY_FIELDS)
            lost = set(written).difference(stored.grouped(stored.checkpoints, where, KEY_FIELDS))
            keys = sorted(map(Key._make, lost))
            for key, rows in zip(keys, stored.written(keys), strict=True):
                yield Orphans(*key, len(rows), sum(row.size for row in rows), any(row.channel == SENDS for row in rows))

    def threads_with_errors(self) -> set[str]:
        stored = self._stored
        spans = ({**where, "idx": -1, "channel": ERROR} for where in stored.ranges(stored.writes))
        return {thread_id for where in spans for (thread_id,) in stored.grouped(stored.writes, where, ["thread_id"])}

    def control_writes(self, thread_id: str | None = None) -> Iterator[ControlWrites]:
        stored = self._stored
        steers = [{"channel": re.compile("^branch:")}, {"channel": INTERRUPT}, {"task_id": INPUT_TASK_ID}]
        for where in stored.ranges(stored.writes, thread_id):
            sums: dict[str, Document] = {"steps": {"$addToSet": "$checkpoint_id"}, "rows": {"$sum": 1}}
            found = stored.grouped(stored.writes, {**where, "$or": steers}, (*KEY_FIELDS[:2], "channel"), **sums)
            yield from ((thread, ns, channel, len(steps), rows) for thread, ns, channel, steps, rows in found)

    def scan_writes(self, thread_id: str | None = None) -> Iterator[ScannedWrite]:
        where = HAS_A_KEY if thread_id is None else {**HAS_A_KEY, "thread_id": thread_id}
        for document in self._connection.find(self._stored.writes, where, batch_size=2000):
            row = write_of(document)
            yield scanned_write(
                document["thread_id"], document["checkpoint_id"], row.channel, read_blob(row.type, row.data)
            )

    def size(self) -> int:
        return sum(self._stored.statistics(name)[1] for name in self._stored[1:])

    def usage(self, thread_id: str | None = None) -> Iterator[list[Usage]]:
        """Channels are inside the blobs, so those are read."""
        stored, ids = self._stored, set[str]()
        for name in stored[1:]:
            for where in stored.ranges(name, thread_id):
                ids.update(each for (each,) in stored.grouped(name, where, ["thread_id"]))
        return self.usage_of(sorted(ids))

    def usage_of(self, thread_ids: Sequence[str]) -> Iterator[list[Usage]]:
        for each, rows in self.read_ahead(thread_ids):
            yield thread_usage(rows, each, sorted(rows.write_sizes(each)))

    def mark(self) -> changes.Mark:
        return changes.mark_of(self._stored)

    def changes_since(self, mark: changes.Mark, thread_id: str | None = None) -> set[str] | None:
        return changes.written_since(self._stored, mark) or None

    def follow(self) -> Follower:
        return changes.MongoFollower(self._stored)

    def saved(self, keys: Sequence[Key]) -> Iterator[Saved]:
        return map(saved_of, self._stored.rows(keys), self._stored.written(keys))

    def _keys(self, collection: str, thread_id: str | None) -> Iterator[list[Key]]:
        for where in self._stored.ranges(collection, thread_id):
            yield list(map(Key._make, self._stored.grouped(collection, where, KEY_FIELDS)))

    def _held_at(self, key: Key) -> HeldThread | None:
        """A server may be far away, so a small thread that is being looked at comes in one read."""
        thread_id, opened = key.thread_id, self._opened.get(key.thread_id)
        if opened == []:
            is_small = self._stored.weights([thread_id])[thread_id] <= BATCH_BYTES
            opened.append(self._stored.held([thread_id])[thread_id] if is_small else None)
        return opened[0] if opened and opened[0] and key in opened[0].rows else None


def _as_many_as_fit(ids: list[str], weights: dict[str, int]) -> list[str]:
    chosen, room = [], BATCH_BYTES
    for thread_id in (each for each in ids if weights[each] <= BATCH_BYTES):
        if (room := room - weights[thread_id]) < 0:
            break
        chosen.append(thread_id)
    return chosen
