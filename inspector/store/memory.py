"""The Store for LangGraph's InMemorySaver, read from the bytes in its three maps.

They are defaultdicts, in which `[key]` would add an entry, and a graph may be writing to them from another thread.
So a map is read only with `get`, or copied first with `dict` or `list`, which no other thread can interrupt.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw
from msgspec.structs import replace

from inspector.codec.blobs import read_blob, unreadable
from inspector.codec.checkpoint import Body, metadata_of, read_body
from inspector.codec.msgpack import MsgpackValue
from inspector.codec.pickles.parts import Latin1
from inspector.codec.value import Built, Items, Value
from inspector.store.channel_blobs import channel_value, checked, links_of, scheduling_problem
from inspector.store.cipher import Cipher, cipher_of
from inspector.store.protocol import Capabilities, Checkpoint, Key, Link, Store, ThreadRow, Write, thread_rows
from inspector.store.records import Saved, WriteRow, in_applied_order, missing_checkpoint
from inspector.store.transcripts import Transcripts

_Typed = tuple[str, bytes]
_DAMAGED: _Typed = ("msgpack", b"")
_NOT_SAVED = "its row is missing, as when a dev server has not yet saved it"


class _Row(NamedTuple):
    envelope: _Typed
    metadata: _Typed
    parent_id: str | None
    # Without its values, which are in `blobs`.
    body: Body
    blobs: dict[str, _Typed]
    # The channels that have a version, and no entry in the saver's blobs.
    lacking: list[str]
    # For each TranscriptChannel, its messages' names and blobs.
    messages: dict[str, list[tuple[str, _Typed]]]


class MemoryStore(Store):
    capabilities = Capabilities(exact_sizes=True, following=True, disk_usage=False)

    def __init__(self, saver: Any) -> None:
        self._saver = saver
        self._cipher = cipher_of(saver)
        self._write_index: tuple[object, dict[str, list[Key]]] = (None, {})

    @property
    def name(self) -> str:
        return "the InMemorySaver"

    @property
    def address(self) -> tuple[str, ...]:
        return ()

    @property
    def cipher(self) -> Cipher:
        return self._cipher

    def threads(self, newest: int | None = None) -> list[ThreadRow]:
        namespaces = (
            (thread_id, len(rows), ns, min(rows), max(rows))
            for thread_id in list(self._saver.storage)
            for ns, rows in self._namespaces(thread_id).items()
        )
        return list(thread_rows(namespaces).values())

    def links(self, thread_id: str) -> list[Link]:
        keys = sorted(Key(thread_id, ns, id_) for ns, rows in self._namespaces(thread_id).items() for id_ in rows)
        measured, extra, seen = [], [], set[tuple[str, str]]()
        for key in keys:
            if row := self._row(key):
                blobs = [(name, str(row.body.versions[name]), len(data)) for name, (_, data) in row.blobs.items()]
                sizes = len(row.envelope[1]), len(row.metadata[1]), blobs
                serial = hash((row.envelope, row.metadata, len(row.lacking), *map(len, row.messages.values())))
                measured.append((key.ns, key.checkpoint_id, serial, row.parent_id, sizes))
                # A message is stored once, by the first checkpoint that has it.
                entries = {(key.ns, name): len(blob[1]) for each in row.messages.values() for name, blob in each}
                extra.append((sum(entries.values()), sum(entries[name] for name in entries.keys() & seen)))
                seen.update(entries)
        return [
            replace(link, size=link.size + size, shared_size=link.shared_size + shared) if size else link
            for link, (size, shared) in zip(links_of(measured), extra, strict=True)
        ]

    def checkpoints(self, keys: Sequence[Key]) -> Iterator[Checkpoint]:
        return (self._checkpoint(key, row) if (row := self._row(key)) else missing_checkpoint(key) for key in keys)

    def writes(self, key: Key) -> list[Write]:
        return in_applied_order(self._write_rows(key), lambda row: read_blob(row.type, row.data, self._cipher.decrypt))

    def close(self) -> None:
        """The maps are the saver's."""

    def write_keys(self, thread_id: str | None = None) -> list[Key]:
        """The saver keeps all threads' writes in one map, so an index saves a pass over it for each thread."""
        writes, state = self._saver.writes, object()
        with suppress(RuntimeError):  # it grew between two calls
            state = len(writes), next(reversed(writes), None)
        indexed, index = self._write_index
        if indexed != state:
            index = {}
            for key in sorted(Key(*key) for key in list(writes) if all(isinstance(part, str) for part in key)):
                index.setdefault(key.thread_id, []).append(key)
            self._write_index = state, index
        return [key for keys in index.values() for key in keys] if thread_id is None else index.get(thread_id, [])

    def stamps(self) -> Mapping[str, object]:
        """The rows themselves, which compare at once while they are the same objects."""
        stamps: dict[str, list[object]] = {
            thread_id: [rows] for thread_id in list(self._saver.storage) if (rows := self._namespaces(thread_id))
        }
        for key in self.write_keys():
            if written := dict(self._saver.writes.get(key, ())):
                stamps.setdefault(key.thread_id, []).append(written)
        return stamps

    def saved(self, keys: Sequence[Key]) -> Iterator[Saved]:
        for key in keys:
            row, writes = self._row(key), self._write_rows(key)
            if row is None:
                yield Saved(None, writes)
            else:
                envelope = read_blob(*row.envelope, self._cipher.decrypt)
                yield Saved(self._checkpoint(key, row), writes, envelope, is_encrypted="+" in row.envelope[0])

    def _namespaces(self, thread_id: object) -> dict[str, dict[str, object]]:
        """`get_state` leaves empty entries for whatever it was asked, and never finds an id that is not a text."""
        namespaces = dict(self._saver.storage.get(thread_id, ())) if isinstance(thread_id, str) else {}
        return {ns: rows for ns, live in namespaces.items() if (rows := dict(live))}

    def _stored(self, key: Key) -> Any:
        return self._saver.storage.get(key.thread_id, {}).get(key.ns, {}).get(key.checkpoint_id)

    def _row(self, key: Key) -> _Row | None:
        if (stored := self._stored(key)) is None:
            return None
        envelope, metadata, parent_id = _parts(stored, 3)
        body = read_body(read_blob(*_typed(envelope), self._cipher.decrypt))
        found = {name: self._saver.blobs.get((*key[:2], name, version)) for name, version in body.versions.items()}
        blobs = {name: typed for name, blob in found.items() if blob and (typed := _typed(blob))[0] != "empty"}
        if self._stored(key) is None:  # `delete_thread` takes the blobs last, so some may have gone
            return None
        # Until early 2025 the values were in the checkpoint itself.
        lacking = [] if body.channels else [name for name, blob in found.items() if blob is None]
        parent = parent_id if isinstance(parent_id, str) and parent_id else None
        return _Row(_typed(envelope), _typed(metadata), parent, body, blobs, lacking, self._messages(key, blobs))

    def _messages(self, key: Key, blobs: dict[str, _Typed]) -> dict[str, list[tuple[str, _Typed]]]:
        if not getattr(self._saver, "transcripts", None):
            return {}
        kept = Transcripts(self._saver.transcripts, self._saver.transcript_entries)
        pointed = (
            (name, kept.pointed_at(*key[:2], read_blob(*blob, self._cipher.decrypt))) for name, blob in blobs.items()
        )
        return {
            name: [(each, _typed(blob)) for each, blob in entries] for name, entries in pointed if entries is not None
        }

    def _checkpoint(self, key: Key, row: _Row) -> Checkpoint:
        decrypt = self._cipher.decrypt
        values = {name: checked(channel_value(*blob, decrypt)) for name, blob in row.blobs.items()}
        values |= dict.fromkeys(row.lacking, unreadable(_NOT_SAVED))
        messages = {
            name: [checked(read_blob(*blob, decrypt)) for _, blob in each] for name, each in row.messages.items()
        }
        values |= {name: _listed(items) for name, items in messages.items()}
        problem = scheduling_problem(values)
        body = Body(problem=problem) if problem else replace(row.body, channels=row.body.channels | values)
        size = len(row.envelope[1]) + sum(len(data) for _, data in row.blobs.values())
        size += sum(len(blob[1]) for each in row.messages.values() for _, blob in each)
        return Checkpoint(key, row.parent_id, size, body, metadata_of(read_blob(*row.metadata, decrypt)))

    def _write_rows(self, key: Key) -> list[WriteRow]:
        rows = []
        for place, stored in dict(self._saver.writes.get(key, ())).items():
            task_id, index = _parts(place, 2)
            if not (isinstance(task_id, str) and isinstance(index, int)):
                continue
            _, channel, value, task_path = _parts(stored, 4)
            tag, data = _typed(value)
            path, name = task_path if isinstance(task_path, str) else "", channel if isinstance(channel, str) else "?"
            rows.append(WriteRow(task_id, path, index, name, tag, len(data), data))
        return rows


def _listed(items: list[Value]) -> Value:
    raws = [item.raw for item in items if isinstance(item, MsgpackValue)]
    return MsgpackValue(Raw(msgspec.msgpack.encode(raws))) if len(raws) == len(items) else Built(Items(items))


def _parts(stored: object, count: int) -> tuple[Any, ...]:
    return stored if isinstance(stored, tuple) and len(stored) == count else (None,) * count


def _typed(stored: object) -> _Typed:
    tag, data = _parts(stored, 2)
    return (tag, bytes(data)) if isinstance(tag, str) and isinstance(data, bytes | bytearray | Latin1) else _DAMAGED
