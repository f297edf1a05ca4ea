"""The application's Stores. What the run puts or deletes hides the application's item of that key."""

from __future__ import annotations

import copy
import json
from collections.abc import Iterable, Sequence
from typing import Any

from langgraph.store.base import BaseStore, GetOp, ListNamespacesOp, PutOp, SearchOp
from langgraph.store.memory import InMemoryStore

from .diverting import Diverted
from .layer import ITEM, Layer, Written, owner_of

# The log's name for the graph's own Store, wherever that keeps its items.
_GRAPHS = "graph"


class _OwnMemory(InMemoryStore):
    is_replays_own = True


class _Changes:
    """Of one Store."""

    def __init__(self, store: Any) -> None:
        self.store, self.items = store, _OwnMemory()
        self.puts: dict[tuple[tuple[str, ...], str], PutOp] = {}
        # Items are embedded only once a search needs that, since it may cost a request.
        self.unembedded: dict[tuple[tuple[str, ...], str], PutOp] = {}
        index, self.embedded = getattr(store, "index_config", None), None
        if index and (embed := getattr(store, "embeddings", None)):
            fields = index.get("fields") or index.get("text_fields")
            fields = [fields] if isinstance(fields, str) else fields
            self.embedded = _OwnMemory(index={"dims": index.get("dims"), "embed": embed, "fields": fields})

    def apply(self, op: PutOp) -> None:
        self.items.batch([op])
        self.puts[op.namespace, op.key] = self.unembedded[op.namespace, op.key] = op


class DivertedStore(Diverted):
    # The last three only where a class does not send them through `batch`, as LangGraph's do.
    reads = ("batch", "get")
    writes = ("put", "delete")

    @classmethod
    def is_read(cls, name: str, *args: Any, **kwargs: Any) -> bool:
        ops = next(iter([*args, *kwargs.values()]), None)
        is_listed = name == "batch" and isinstance(ops, list)
        return name == "get" or (is_listed and not any(isinstance(op, PutOp) for op in ops or ()))

    @classmethod
    def takes(cls, name: str, method: Any) -> bool:
        if name == "batch":
            return True
        names = getattr(getattr(method, "__code__", None), "co_names", ())
        is_langgraphs = str(getattr(method, "__module__", "")).startswith("langgraph.store.base")
        return not is_langgraphs and not {
            "super",
            "batch",
            "abatch",
        } & {*names}

    @classmethod
    def leaves(cls, theirs: Any, name: str, layer: Layer) -> bool:
        is_in_memory = type(theirs) is InMemoryStore or getattr(theirs, "is_stand_in", False) is True
        if layer.plan is None and is_in_memory:  # the code fills it as it is loaded
            return True
        # A wrapper's writes are caught at the Store inside it.
        return name in cls.writes and any(isinstance(e, BaseStore) for e in getattr(theirs, "__dict__", {}).values())

    async def batch(self, ops: Iterable[Any]) -> list[Any]:
        """Reads see what was there before the batch, as in LangGraph's Stores."""
        ops, changes = list(ops), await self._changes()
        results = [None if isinstance(op, PutOp) else await self._answer(op, changes) for op in ops]
        for op in ops:
            if isinstance(op, PutOp):
                self._put(op._replace(namespace=tuple(op.namespace), value=self._stored(op.value)), changes)
        return results

    async def get(self, namespace: tuple[str, ...], key: str, **options: Any) -> Any:
        changes = await self._changes()
        if (tuple(namespace), key) in changes.puts:
            return changes.items.get(tuple(namespace), key)
        return await self.read("get", namespace, key, **options)

    async def put(self, namespace: tuple[str, ...], key: str, value: Any, index: Any = None, **_: Any) -> None:
        await self.batch([PutOp(namespace, key, value, index)])

    async def delete(self, namespace: tuple[str, ...], key: str) -> None:
        await self.batch([PutOp(namespace, key, None)])

    async def _changes(self) -> _Changes:
        if getattr(self.theirs, "is_setup", True) is False:  # an async one's owner is known once it has connected
            await self._ask(GetOp(("lgi",), "", False))
        layer, key = self.layer, ("store", owner_of(self.theirs))
        with layer.lock:
            if key not in layer.kept:
                changes = layer.kept[key] = _Changes(self.theirs)
                loaded = layer.loading and layer.loading.kept.get(key)
                carried = [_op_of(row) for row in layer.carried if row.owner == self._logged_owner]
                for op in [*(loaded.puts.values() if loaded else ()), *carried]:
                    changes.apply(op)
            found: _Changes = layer.kept[key]
            return found

    @property
    def _logged_owner(self) -> str:
        owner, own = owner_of(self.theirs), getattr(self.layer.graph, "store", None)
        return _GRAPHS if own is not None and owner_of(own) == owner else owner

    def _stored(self, value: Any) -> Any:
        """As the Store would give it back, or refuse it."""
        kinds = {kind.__name__ for kind in type(self.theirs).__mro__}
        if value is None or kinds.isdisjoint(("BaseSqliteStore", "BasePostgresStore")):
            return None if value is None else dict(value)
        import orjson  # which both of those need

        order = _in_jsonb_order if "BasePostgresStore" in kinds else dict
        return json.loads(orjson.dumps(dict(value)), object_pairs_hook=order)

    def _put(self, op: PutOp, changes: _Changes) -> None:
        with self.layer.lock:
            changes.apply(op)
            if self.layer.plan:
                value = None if op.value is None else _json_of(op.value)
                self.layer.log(ITEM, self._logged_owner, ".".join(op.namespace), op.key, value)

    async def _ask(self, op: Any) -> Any:
        return (await self.read("batch", [op]) or [None])[0]

    async def _answer(self, op: Any, changes: _Changes) -> Any:
        if isinstance(op, ListNamespacesOp):
            return await self._namespaces(op, changes)
        op = op._replace(refresh_ttl=False)  # which would be a write
        if isinstance(op, SearchOp):
            return await self._search(op, changes)
        if (tuple(op.namespace), op.key) in changes.puts:
            return self._copied(changes.items.get(tuple(op.namespace), op.key))
        return await self._ask(op)

    def _copied(self, found: Any) -> Any:
        return found if isinstance(self.theirs, InMemoryStore) else copy.deepcopy(found)

    async def _search(self, op: SearchOp, changes: _Changes) -> list[Any]:
        prefix, end = tuple(op.namespace_prefix), op.offset + op.limit
        hidden = {key for key in list(changes.puts) if key[0][: len(prefix)] == prefix}
        if not hidden:
            return await self._ask(op) or []
        theirs = await self._ask(op._replace(offset=0, limit=end + len(hidden))) or []
        own = await self._own_matches(op._replace(namespace_prefix=prefix, offset=0, limit=len(hidden)), changes)
        found = [*own[::-1], *(item for item in theirs if (item.namespace, item.key) not in hidden)]
        if op.query and changes.embedded:
            found.sort(key=lambda item: float("inf") if item.score is None else -item.score)
        elif isinstance(self.theirs, InMemoryStore):  # oldest first, a namespace at a time
            places = {key: place for place, key in enumerate(dict.fromkeys((e.namespace, e.key) for e in theirs + own))}
            groups = {name: place for place, name in enumerate(dict.fromkeys(name for name, _ in places))}
            found.sort(key=lambda item: (groups[item.namespace], places[item.namespace, item.key]))
        else:  # newest first
            found[: len(own)] = sorted(found[: len(own)], key=lambda item: item.updated_at, reverse=True)
        return found[op.offset : end]

    async def _own_matches(self, op: SearchOp, changes: _Changes) -> list[Any]:
        if not (op.query and changes.embedded):
            with self.layer.lock:
                return list(self._copied(changes.items.batch([op])[0]))
        with self.layer.lock:
            puts = dict(changes.unembedded)
        for ops in ([put._replace(value=None) for put in puts.values()], [*puts.values()], [op]):
            results: Any = await changes.embedded.abatch(ops) if self.is_async else changes.embedded.batch(ops)
        with self.layer.lock:
            changes.unembedded = {key: put for key, put in changes.unembedded.items() if puts.get(key) is not put}
        return list(self._copied(results[0]))

    async def _namespaces(self, op: ListNamespacesOp, changes: _Changes) -> list[tuple[str, ...]]:
        puts, end = list(changes.puts.values()), op.offset + op.limit
        if not puts:
            return await self._ask(op) or []
        deleted = {put.namespace for put in puts if put.value is None}
        theirs = await self._ask(op._replace(offset=0, limit=end + len(deleted))) or []
        names = {tuple(name) for name in theirs}
        for name in names & {each[: op.max_depth] for each in deleted}:
            left = await self._search(SearchOp(name, limit=len(puts) + 100, refresh_ttl=False), changes)
            if not isinstance(self.theirs, InMemoryStore) and all(e.namespace[: op.max_depth] != name for e in left):
                names.remove(name)
        own = _OwnMemory()
        own.batch([put for put in puts if put.value is not None])
        listed: Any = own.batch([op._replace(offset=0, limit=end)])[0]
        return sorted({*names, *listed})[op.offset : end]


def _in_jsonb_order(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """It shows once an item is put into a prompt."""
    return dict(sorted(pairs, key=lambda pair: (len(pair[0].encode()), pair[0].encode())))


def _op_of(row: Written) -> PutOp:
    return PutOp(tuple(row.name.split(".")), row.key, None if row.value is None else json.loads(row.value))


def _json_of(value: Any) -> bytes:
    """A Store in memory holds any object."""
    try:
        return json.dumps(value, default=_plain, allow_nan=False).encode()
    except (TypeError, ValueError, RecursionError):  # a key that is no text, or a cycle
        return json.dumps({"value": repr(value)}).encode()


def _plain(value: Any) -> Sequence[Any] | dict[str, Any] | str:
    if hasattr(value, "model_dump"):
        return dict(value.model_dump())
    return list(value) if isinstance(value, set | frozenset | tuple) else repr(value)
