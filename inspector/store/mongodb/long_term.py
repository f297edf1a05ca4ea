"""The collection of MongoDBStore. A TTL index there counts from `updated_at`, which these reads leave alone."""

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import bson
import msgspec
from msgspec import Raw

from inspector.codec.msgpack import MsgpackValue
from inspector.store.long_term import LongTermMemory, MemoryItem, MemoryUsage, Namespace, summed
from inspector.store.mongodb.connection import Connection, Document
from inspector.store.mongodb.documents import size_of

_VECTOR = "embedding"
_IS_AN_ITEM = {"namespace.0": {"$type": "string"}, "key": {"$type": "string"}}


class MongoMemory(LongTermMemory):
    def __init__(self, connection: Connection, collection: str) -> None:
        self._connection, self._collection = connection, collection

    def items(self, prefix: Namespace = ()) -> Iterator[MemoryItem]:
        return self._items(_under(prefix))

    def items_in(self, namespace: Namespace) -> Iterator[MemoryItem]:
        return self._items({**_IS_AN_ITEM, "namespace": list(namespace)})

    def item(self, namespace: Namespace, key: str) -> MemoryItem | None:
        return next(self._items({"namespace": list(namespace), "key": key}), None) if namespace else None

    def children(self, prefix: Namespace = ()) -> Iterator[MemoryUsage]:
        where = {**_under(prefix), f"namespace.{len(prefix)}": {"$type": "string"}}
        found = self._sums(where, {"$arrayElemAt": ["$namespace", len(prefix)]})
        return (MemoryUsage((*prefix, label), *figures) for label, *figures in sorted(found))

    def usage(self, prefix: Namespace = ()) -> MemoryUsage:
        return summed(prefix, (MemoryUsage(prefix, *figures) for _, *figures in self._sums(_under(prefix), None)))

    @cached_property
    def _lifetime(self) -> float | None:
        indexes = self._connection.indexes(self._collection)
        return next((each.get("expireAfterSeconds") for each in indexes if "updated_at" in each["key"]), None)

    def _items(self, where: Document) -> Iterator[MemoryItem]:
        for each in self._connection.find(self._collection, where, batch_size=200):
            stored, updated_at = each.get("value"), _seconds(each.get("updated_at"))
            value = MsgpackValue(Raw(msgspec.msgpack.encode(_plain(stored))))
            expires_at = updated_at + self._lifetime if updated_at and self._lifetime is not None else None
            size = len(bson.encode(stored)) if isinstance(stored, dict) else 0
            vector_size = len(bson.encode({"": each[_VECTOR]})) if _VECTOR in each else 0
            times = _seconds(each.get("created_at")), updated_at, expires_at
            yield MemoryItem(tuple(map(str, each["namespace"])), each["key"], value, size, *times, vector_size)

    def _sums(self, where: Document, by: Document | None) -> list[tuple[Any, ...]]:
        vector = {
            "$cond": [
                {"$eq": [{"$type": f"${_VECTOR}"}, "missing"]},
                0,
                {"$subtract": [{"$bsonSize": {"v": f"${_VECTOR}"}}, 1]},
            ]
        }
        oldest = {"$subtract": ["$$NOW", 1000 * (self._lifetime or 0)]}
        is_expired = {"$and": [self._lifetime is not None, "$updated_at", {"$lt": ["$updated_at", oldest]}]}
        sums = {"items": 1, "size": size_of("$value"), "vectors": vector, "expired": {"$toInt": is_expired}}
        group = {
            "_id": by,
            "updated_at": {"$max": "$updated_at"},
            **{name: {"$sum": part} for name, part in sums.items()},
        }
        found = self._connection.aggregate(self._collection, [{"$match": where}, {"$group": group}])
        return [(each["_id"], *(each[name] for name in sums), _seconds(each["updated_at"])) for each in found]


def _under(prefix: Namespace) -> Document:
    return {**_IS_AN_ITEM, **{f"namespace.{place}": label for place, label in enumerate(prefix)}}


def _seconds(moment: object) -> float | None:
    return moment.replace(tzinfo=UTC).timestamp() if isinstance(moment, datetime) else None


def _plain(part: object) -> object:
    if isinstance(part, dict):
        return {name: _plain(inner) for name, inner in part.items()}
    if isinstance(part, list):
        return list(map(_plain, part))
    if isinstance(part, datetime):
        return part.replace(tzinfo=UTC).isoformat()
    kind: Any = next((each for each in (bool, int, float, bytes) if isinstance(part, each)), str)
    return None if part is None else kind(part)
