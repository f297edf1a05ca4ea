"""What is asked of the saver's two collections. The server lists and sums, a range of threads at a time."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from inspector.codec.value import Value, built
from inspector.store.held import BlobRow, HeldThread
from inspector.store.mongodb.connection import Connection, Document
from inspector.store.mongodb.documents import HAS_A_KEY, KEY_FIELDS, key_of, row_of, size_of, write_of
from inspector.store.records import BATCH_BYTES, ThreadRow, WriteRow, thread_rows
from inspector.support.keys import Key
from inspector.support.times import time_of_id

_RANGE_ROWS = 20_000
_MOST_KEYS = 300
# A checkpoint may be stored this long after its id was made.
_LATEST_SECONDS = 60
_NEWEST_FIRST = [("_id", -1)]


class Collections(NamedTuple):
    connection: Connection
    checkpoints: str
    writes: str

    def ranges(self, collection: str, only: str | None = None) -> Iterator[Document]:
        """Conditions for consecutive threads."""
        if only is not None:
            yield {**HAS_A_KEY, "thread_id": only}
            return
        bounds: dict[str, Any] = {"$gte": ""}
        while True:
            options = {"projection": {"_id": 0, "thread_id": 1}, "sort": [("thread_id", 1)], "skip": _RANGE_ROWS}
            ends = list(self.connection.find(collection, {"thread_id": bounds}, limit=1, **options))
            yield {"thread_id": bounds | ({"$lte": ends[0]["thread_id"]} if ends else {})}
            if not ends:
                return
            bounds = {"$gt": ends[0]["thread_id"]}

    def grouped(self, collection: str, where: Document, by: Sequence[str], **sums: Document) -> list[tuple[Any, ...]]:
        """Rows of the texts `by` and then `sums`, in order."""
        group = {"_id": {name: f"${name}" for name in by}, **sums}
        found = self.connection.aggregate(collection, [{"$match": where}, {"$group": group}])
        rows = [(*(each["_id"].get(name) for name in by), *(each[name] for name in sums)) for each in found]
        return sorted(
            (row for row in rows if all(isinstance(part, str) for part in row[: len(by)])),
            key=lambda row: row[: len(by)],
        )

    def threads(self, where: Document) -> dict[str, ThreadRow]:
        ends = {"first": {"$min": "$checkpoint_id"}, "last": {"$max": "$checkpoint_id"}}
        rows = self.grouped(self.checkpoints, where, KEY_FIELDS[:2], count={"$sum": 1}, **ends)
        sound = (row for row in rows if isinstance(row[3], str) and isinstance(row[4], str))
        return thread_rows((thread_id, count, ns, first, last) for thread_id, ns, count, first, last in sound)

    def threads_named(self, ids: Iterable[str]) -> dict[str, ThreadRow]:
        return self.threads({"thread_id": {"$in": list(ids)}})

    def newest_threads(self, most: int) -> dict[str, ThreadRow] | None:
        """No index orders them by time, but `_id` does by arrival. None if those differ, as after an import."""
        times: dict[str, float] = {}
        options = {"projection": {"_id": 0, "thread_id": 1, "checkpoint_id": 1}, "batch_size": 5 * most + 100}
        for document in self.connection.find(self.checkpoints, {}, sort=_NEWEST_FIRST, **options):
            thread_id, checkpoint_id = document.get("thread_id"), document.get("checkpoint_id")
            if isinstance(thread_id, str) and isinstance(checkpoint_id, str) and thread_id not in times:
                times[thread_id] = time_of_id(checkpoint_id) or 0
                if len(times) > most + 20:  # some may have been stored out of turn
                    break
        if any(older > newer + _LATEST_SECONDS for newer, older in pairwise(times.values())):
            return None
        return self.threads_named(times)

    def rows(self, keys: Sequence[Key]) -> Iterator[BlobRow | None]:
        done, most = 0, 8
        while done < len(keys):
            wanted = keys[done : done + most]
            found = {row.key: row for row in map(row_of, self.connection.find(self.checkpoints, _at(wanted)))}
            yield from map(found.get, wanted)
            done += len(wanted)
            most = min(BATCH_BYTES * len(wanted) // (sum(row.size for row in found.values()) + 1) + 1, _MOST_KEYS)

    def metadata(self, keys: Sequence[Key]) -> list[Value]:
        """Without the checkpoints themselves."""
        stored = self.connection.find(self.checkpoints, _at(keys), projection={"checkpoint": 0, "metadata.writes": 0})
        found = {row.key: row.metadata for row in map(row_of, stored)}
        return [found.get(key) or built(None) for key in keys]

    def written(self, keys: Sequence[Key]) -> Iterator[list[WriteRow]]:
        done, most = 0, 8
        while done < len(keys):
            wanted = keys[done : done + most]
            found = self._written(_at(wanted))
            yield from (found.get(key, []) for key in wanted)
            done += len(wanted)
            weight = sum(row.size for rows in found.values() for row in rows)
            most = min(BATCH_BYTES * len(wanted) // (weight + 1) + 1, _MOST_KEYS)

    def weights(self, ids: Sequence[str]) -> dict[str, int]:
        """The bytes of each thread's checkpoints and writes."""
        weights = dict.fromkeys(ids, 0)
        for collection, field in ((self.checkpoints, "$checkpoint"), (self.writes, "$value")):
            sums = {"size": {"$sum": {"$add": [size_of(field), 500]}}}
            for thread_id, size in self.grouped(collection, {"thread_id": {"$in": ids}}, ["thread_id"], **sums):
                weights[thread_id] += size
        return weights

    def held(self, ids: Sequence[str]) -> dict[str, HeldThread]:
        threads, where = {thread_id: HeldThread() for thread_id in ids}, {**HAS_A_KEY, "thread_id": {"$in": ids}}
        for row in map(row_of, self.connection.find(self.checkpoints, where)):
            threads[row.key.thread_id].rows[row.key] = row
        for key, rows in self._written(where).items():
            threads[key.thread_id].written[key] = rows
        return threads

    def last_arrival(self, collection: str) -> Any:
        found = list(self.connection.find(collection, {}, projection={"_id": 1}, sort=_NEWEST_FIRST, limit=1))
        return found[0]["_id"] if found else None

    def statistics(self, collection: str) -> tuple[int, int]:
        """Its documents, and their bytes with its indexes. Neither takes a pass."""
        if collection not in self.connection.collections:
            return 0, 0
        parts = [
            each["storageStats"]
            for each in self.connection.aggregate(collection, [{"$collStats": {"storageStats": {}}}])
        ]
        return sum(each["count"] for each in parts), int(sum(each["size"] + each["totalIndexSize"] for each in parts))

    def _written(self, where: Document) -> dict[Key, list[WriteRow]]:
        found: dict[Key, list[WriteRow]] = {}
        for document in sorted(self.connection.find(self.writes, where), key=lambda each: str(each["_id"])):
            found.setdefault(key_of(document), []).append(write_of(document))
        return found


def _at(keys: Sequence[Key]) -> Document:
    ids: dict[tuple[str, str], list[str]] = {}
    for key in keys:
        ids.setdefault(key[:2], []).append(key.checkpoint_id)
    places = [dict(zip(KEY_FIELDS, (*place, {"$in": each}), strict=True)) for place, each in ids.items()]
    return {"$or": places}
