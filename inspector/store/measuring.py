"""Counting a thread's bytes by channel. The inner loop runs for every channel of every checkpoint, on raw bytes."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from typing import TypeAlias

from msgspec import Raw

from inspector.codec.appending import kept_by_appending
from inspector.codec.inherited import Inheritance, outer_namespace, takes_input
from inspector.codec.msgpack import MsgpackValue
from inspector.codec.repeats import SMALLEST_OPENED, kept_of_text, repeated_bytes
from inspector.codec.value import Encoded, Items
from inspector.store.records import Checkpoint, ThreadRows
from inspector.store.usage import ChannelUsage, Usage
from inspector.support.cache import Cache
from inspector.support.cancel import stop_if_cancelled
from inspector.support.keys import Key

# An encoding, and the channels' bytes in it.
RawChannels: TypeAlias = tuple[type[Encoded], dict[str, Raw]]


class Callers:
    """Counts what subgraphs store again of the checkpoints that they started from."""

    def __init__(self, last_before: Callable[[Key], str | None], read: Callable[[Key], RawChannels | None]) -> None:
        """`last_before` gives the id before a key's in its namespace. Ids hold the time, so that is the caller's."""
        self._last_before, self._read = last_before, read
        # Parallel runs share one, and nested ones take turns with it.
        self._known: Cache[Key, Inheritance] = Cache(4)

    def count(self, piece: Usage, checkpoint_id: str, stored: RawChannels, parent: RawChannels | None) -> None:
        """After `count_channels`, for a checkpoint of a subgraph."""
        (kind, channels), before = stored, parent[1] if parent and parent[0] is stored[0] else None
        caller = self._caller(Key(piece.thread_id, piece.ns, checkpoint_id)) if takes_input(channels, before) else None
        if caller is None:
            return
        for name, raw in channels.items():
            if inherited := caller.bytes_in(name, value := kind(raw)):
                counted = repeated_bytes(kind(before[name]), value) if before and name in before else 0
                piece.channels[name].inherited_bytes += max(inherited - counted, 0)

    def _caller(self, key: Key) -> Inheritance | None:
        found = None
        while found is None and key.ns:  # a graph in between may have no checkpoints
            key = Key(key.thread_id, outer_namespace(key.ns), key.checkpoint_id)
            found = self._last_before(key)
        if found is None:
            return None
        if (known := self._known.get(key := Key(key.thread_id, key.ns, found))) is None:
            kind, channels = self._read(key) or (MsgpackValue, {})
            known = self._known.put(key, Inheritance({name: kind(raw) for name, raw in channels.items()}))
        return known


def thread_usage(store: ThreadRows, thread_id: str, write_keys: Iterable[Key]) -> list[Usage]:
    """One piece for each namespace."""
    links = store.links(thread_id)
    keys = [Key(thread_id, link.ns, link.checkpoint_id) for link in links]
    pieces: dict[str, Usage] = {}
    previous: Checkpoint | None = None
    ids: dict[str, list[str]] = {}
    for link in links:
        ids.setdefault(link.ns, []).append(link.checkpoint_id)

    def last_before(key: Key) -> str | None:
        place = bisect_left(ids.get(key.ns, []), key.checkpoint_id)
        return ids[key.ns][place - 1] if place else None

    callers = Callers(last_before, lambda key: _raw(next(store.checkpoints([key])), ()))
    for link, checkpoint in zip(links, store.checkpoints(keys), strict=True):
        stop_if_cancelled()
        piece = pieces.setdefault(link.ns, Usage(thread_id, link.ns, {}))
        piece.checkpoints += 1
        piece.blob_bytes += link.size - link.shared_size
        piece.metadata_bytes += link.metadata_size
        if checkpoint.body.problem:
            piece.unreadable_bytes += link.size - link.shared_size
        else:
            parent_key = Key(thread_id, link.ns, link.parent_id or "")
            if previous is None or previous.key != parent_key:  # a first step, a fork, or the row after a pruned one
                previous = next(store.checkpoints([parent_key])) if link.parent_id else None
            own = _raw(checkpoint, link.shared)
            before = _raw(previous, ()) if previous else None
            count_channels(piece.channels, own, before)
            if link.ns:
                callers.count(piece, link.checkpoint_id, own, before)
            for name in checkpoint.body.channels.keys() - own[1].keys() - set(link.shared):  # such as a pickle
                piece.channels.setdefault(name, ChannelUsage()).checkpoint_bytes += checkpoint.body.channels[name].size
        previous = checkpoint
    for key in write_keys:
        stop_if_cancelled()
        for write in store.writes(key):
            piece = pieces.setdefault(key.ns, Usage(thread_id, key.ns, {}))
            piece.write_bytes += write.size
            piece.channels.setdefault(write.channel, ChannelUsage()).write_bytes += write.size
    return list(pieces.values())


def _raw(checkpoint: Checkpoint, left_out: Collection[str]) -> RawChannels:
    """The channels that are in the checkpoint's main encoding."""
    values = {name: value for name, value in checkpoint.body.channels.items() if isinstance(value, Encoded)}
    kinds = Counter(map(type, values.values()))
    kind = max(kinds, key=kinds.__getitem__, default=MsgpackValue)
    return kind, {name: value.raw for name, value in values.items() if type(value) is kind and name not in left_out}


def count_channels(totals: dict[str, ChannelUsage], stored: RawChannels, parent: RawChannels | None) -> None:
    kind, channels = stored
    before = parent[1] if parent is not None and parent[0] is kind else {}
    for name, raw in channels.items():
        total = totals.get(name)
        if total is None:
            total = totals[name] = ChannelUsage()
        size = len(raw)
        total.checkpoint_bytes += size
        old = before.get(name)
        if old is None:
            continue
        if old == raw:
            total.unchanged_bytes += size
        elif size >= SMALLEST_OPENED:
            if (kept := kept_by_appending(kind, old, raw)) is not None:
                total.kept_item_bytes += kept
            elif (kept := kept_of_text(kind, old, raw)) is not None:
                total.kept_field_bytes += kept
            elif kept := repeated_bytes(kind(old), value := kind(raw)):
                if isinstance(value.open(), Items):
                    total.kept_item_bytes += kept
                else:
                    total.kept_field_bytes += kept
