"""Reading any saver through `list` and `get_tuple`, or their async forms, with its objects left as bytes."""

from __future__ import annotations

import asyncio
import base64
import copy
import json
from collections import Counter
from collections.abc import Awaitable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import ormsgpack
from langgraph.checkpoint.base import WRITES_IDX_MAP
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from .past import Stored
from .saved_rows import ListedGraph, RowOutline, SavedRow, SavedWrite, SaverFailed

_REPLY_BYTES = 4_000_000
_SERIALIZER = JsonPlusSerializer()
_END = object()


class _Unopened:
    """What the saver is handed in place of a value that only running it would open."""

    def __init__(self, tag: str, data: bytes) -> None:
        self.tag, self.data = tag, data


class _Encoded(NamedTuple):
    checkpoint: tuple[str, bytes]
    apart: dict[str, tuple[str, bytes]]
    metadata: tuple[str, bytes]
    writes: list[tuple[str, str, tuple[str, bytes]]]

    @property
    def sizes(self) -> tuple[int, int, int]:
        size = sum(len(data) for _, data in (self.checkpoint, *self.apart.values()))
        return size, len(self.metadata[1]), sum(len(data) for _, _, (_, data) in self.writes)


class SaverReader:
    def __init__(self, saver: Any, loop: asyncio.AbstractEventLoop | None = None) -> None:
        """`loop` is the one that an async saver was made on. It must be turning, in another thread."""
        self._saver, self._name = copy.copy(saver), type(saver).__name__  # the application may be using the original
        self._loop = loop or getattr(saver, "loop", None)
        for field in ("serde", "jsonplus_serde"):
            if hasattr(saver, field):
                setattr(self._saver, field, _inert(getattr(saver, field)))

    def threads(self) -> list[ListedGraph]:
        found: dict[tuple[str, str], ListedGraph] = {}
        with self._asking("list its threads", "Name the THREAD."):
            for saved in self._listed(None):
                thread_id, ns, id_ = _place(saved)
                _, count, _, first, last = found.get((thread_id, ns)) or (thread_id, 0, ns, id_, id_)
                found[thread_id, ns] = ListedGraph(thread_id, count + 1, ns, min(first, id_), max(last, id_))
        return list(found.values())

    def outline(self, thread_id: str) -> list[RowOutline]:
        with self._asking("list a thread"):
            return [
                RowOutline(*_place(saved)[1:], _parent_id(saved), *row.sizes, [write[0] for write in row.writes])
                for saved in self._listed({"configurable": {"thread_id": thread_id}})
                if _place(saved)[0] == thread_id
                for row in [_encoded(saved)]
            ]

    def rows(self, keys: list[list[str]]) -> list[SavedRow | None]:
        """For the first key, and for as many of the next as one reply carries."""
        found: list[SavedRow | None] = []
        room = _REPLY_BYTES
        for key in keys:
            config = {"configurable": dict(zip(("thread_id", "checkpoint_ns", "checkpoint_id"), key, strict=True))}
            with self._asking("read a checkpoint"):
                try:
                    saved = self._saver.get_tuple(config)
                except NotImplementedError:
                    saved = self._awaited(self._saver.aget_tuple(config))
                row = _encoded(saved) if saved and _place(saved)[2] == key[2] else None
            found.append(row and _sent(saved, row))
            if (room := room - sum(row.sizes if row else ())) < 0:
                break
        return found

    def _listed(self, config: Any) -> Iterator[Any]:
        with suppress(NotImplementedError):
            yield from self._saver.list(config)
            return
        if self._loop is None or not self._loop.is_running():  # one loop must serve the whole listing

            async def whole() -> list[Any]:
                return [saved async for saved in self._saver.alist(config)]

            yield from self._awaited(whole())
            return
        listing = self._saver.alist(config)
        while (saved := self._awaited(anext(listing, _END))) is not _END:
            yield saved

    def _awaited(self, work: Awaitable[Any]) -> Any:
        async def wait() -> Any:
            return await work

        with suppress(RuntimeError):
            if asyncio.get_running_loop() is self._loop:
                raise asyncio.InvalidStateError
        if self._loop and self._loop.is_running():
            return asyncio.run_coroutine_threadsafe(wait(), self._loop).result()
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(asyncio.run, wait()).result()

    @contextmanager
    def _asking(
        self, what: str, advice: str = "Check that it is set up, and can reach its database."
    ) -> Iterator[None]:
        try:
            yield
        except asyncio.InvalidStateError:
            raise SaverFailed(
                f"The {self._name} cannot be read from its own event loop. Use asyncio.to_thread."
            ) from None
        except Exception as error:
            raise SaverFailed(f"The {self._name} could not {what} ({error!r:.300}). {advice}") from None


def _inert(serde: Any) -> Any:
    """A wrapper, such as the one that decrypts, keeps its work. The serializer inside it makes no object."""
    twin = copy.copy(serde)
    if hasattr(getattr(serde, "serde", None), "loads_typed"):
        twin.serde = _inert(serde.serde)
    else:
        vars(twin).update(loads_typed=_loads_typed, loads=json.loads)
    return twin


def _loads_typed(typed: tuple[str, bytes]) -> Any:
    tag, data = typed
    with suppress(ValueError, TypeError, RecursionError):
        if tag == "msgpack":
            return ormsgpack.unpackb(data, ext_hook=ormsgpack.Ext, option=ormsgpack.OPT_NON_STR_KEYS)
        if tag == "json":
            return json.loads(data)
    return None if tag == "null" else bytes(data) if tag in ("bytes", "bytearray") else _Unopened(tag, bytes(data))


def _typed(value: Any) -> tuple[str, bytes]:
    if isinstance(value, _Unopened):
        return value.tag, value.data
    try:
        typed = _SERIALIZER.dumps_typed(value)
    except Exception:
        return f"a {type(value).__name__}", b"?"
    if b"\xa2lc" in typed[1]:  # LangChain's wrappers stand for objects only in JSON
        with suppress(TypeError, ValueError):
            return "json", json.dumps(value).encode()
    return typed


def _encoded(saved: Any) -> _Encoded:
    checkpoint, apart = saved.checkpoint, {}
    if isinstance(checkpoint, dict) and isinstance(values := checkpoint.get("channel_values"), dict):
        apart = {name: _typed(value) for name, value in values.items() if isinstance(value, _Unopened)}
        checkpoint = {**checkpoint, "channel_values": {k: v for k, v in values.items() if k not in apart}}
    metadata = saved.metadata
    if isinstance(metadata, dict):
        metadata = {name: part for name, part in metadata.items() if not isinstance(part, _Unopened)}
    writes = [(str(task_id), str(channel), _typed(value)) for task_id, channel, value, *_ in saved.pending_writes or ()]
    return _Encoded(_typed(checkpoint), apart, _typed(metadata), writes)


def _sent(saved: Any, row: _Encoded) -> SavedRow:
    def stored(typed: tuple[str, bytes]) -> Stored:
        return Stored(typed[0], base64.b64encode(typed[1]).decode())

    writes, counts = [], Counter[str]()
    for task_id, channel, typed in row.writes:
        writes.append(SavedWrite(task_id, WRITES_IDX_MAP.get(channel, counts[task_id]), channel, stored(typed)))
        counts[task_id] += channel not in WRITES_IDX_MAP
    apart = {name: stored(typed) for name, typed in row.apart.items()}
    return SavedRow(_parent_id(saved), stored(row.checkpoint), apart, stored(row.metadata), writes)


def _place(saved: Any) -> tuple[str, str, str]:
    place = saved.config["configurable"]
    return str(place["thread_id"]), str(place.get("checkpoint_ns") or ""), str(place["checkpoint_id"])


def _parent_id(saved: Any) -> str | None:
    return str(((saved.parent_config or {}).get("configurable") or {}).get("checkpoint_id") or "") or None
