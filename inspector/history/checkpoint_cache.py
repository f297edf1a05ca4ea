"""Recently read checkpoints, shared by every view of a database."""

import threading
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import TypeAlias
from weakref import WeakValueDictionary

from msgspec.structs import replace

from inspector.codec.value import Encoded, Value
from inspector.history.outline import Outline, outline_of
from inspector.store.protocol import Checkpoint, Link, ThreadRows
from inspector.support.cache import Cache
from inspector.support.keys import Key

_CHECKPOINT_BYTES = 24_000_000
# Rows read only for their outline are soon dropped, so that a long pass reuses memory that is still warm.
_OUTLINED_BYTES = 1_000_000
_OUTLINE_BYTES = 24_000_000
# A row this large is taken apart, so that checkpoints which carry the same large value hold one copy of it.
_SHARE_ABOVE_BYTES = 2_000_000
_RowVersion: TypeAlias = tuple[Key, int, int]


class CheckpointCache:
    def __init__(self, store: ThreadRows) -> None:
        self._store = store
        self._checkpoints: Cache[_RowVersion, Checkpoint] = Cache(_CHECKPOINT_BYTES, at_least=3)
        self._outlined: Cache[_RowVersion, Checkpoint] = Cache(_OUTLINED_BYTES, at_least=2)
        self._outlines: Cache[_RowVersion, Outline] = Cache(_OUTLINE_BYTES)
        self._shared: WeakValueDictionary[bytes, Value] = WeakValueDictionary()
        self._reading = threading.Lock()

    def checkpoint(self, key: Key, link: Link) -> Checkpoint:
        version = (key, link.serial, link.size)
        if known := self._checkpoints.get(version):
            return known
        with self._reading:  # so that two panes which want one large row read it once
            if known := self._checkpoints.get(version):
                return known
            checkpoint = self._outlined.get(version) or next(self._store.checkpoints([key]))
            weight = checkpoint.size
            if checkpoint.size > _SHARE_ABOVE_BYTES and not checkpoint.body.problem:
                checkpoint, weight = self._sharing(checkpoint)
            return self._checkpoints.put(version, checkpoint, 4000 + weight + checkpoint.metadata.value.size)

    def outline(self, key: Key, link: Link) -> Outline:
        version = (key, link.serial, link.size)
        if known := self._outlines.get(version):
            return known
        if link.size > _SHARE_ABOVE_BYTES:
            checkpoint = self.checkpoint(key, link)
        elif cached := self._checkpoints.get(version):
            checkpoint = cached
        else:
            checkpoint = next(self._store.checkpoints([key]))
            self._keep_briefly(version, checkpoint)
        return self.remember(outline_of(checkpoint), link)

    def remember(self, outline: Outline, link: Link) -> Outline:
        return self._outlines.put((outline.key, link.serial, link.size), outline, outline_weight(outline))

    def outlines(self, rows: Sequence[tuple[Key, Link]]) -> Iterator[Outline]:
        """As `outline`, with several to a read."""
        unread = {
            key: link
            for key, link in rows
            if link.size <= _SHARE_ABOVE_BYTES
            and not (self._outlines.get(version := (key, link.serial, link.size)) or self._checkpoints.get(version))
        }
        # The caller may want the values next, and the last of them are still in reach then.
        sizes = accumulate(link.size for link in reversed(unread.values()))
        kept = {key for key, size in zip(reversed(unread), sizes, strict=True) if size <= _OUTLINED_BYTES}
        read = self._store.reduced(list(unread), lambda each: (outline_of(each), each if each.key in kept else None))
        for key, link in rows:
            if unread.pop(key, None) is None:
                yield self.outline(key, link)
                continue
            version, (outline, checkpoint) = (key, link.serial, link.size), next(read)
            if checkpoint:
                self._keep_briefly(version, checkpoint)
            yield self.remember(outline, link)

    def clear(self) -> None:
        self._checkpoints.clear()
        self._outlined.clear()
        self._outlines.clear()

    def _keep_briefly(self, version: _RowVersion, checkpoint: Checkpoint) -> None:
        self._outlined.put(version, checkpoint, 4000 + checkpoint.size + checkpoint.metadata.value.size)

    def _sharing(self, checkpoint: Checkpoint) -> tuple[Checkpoint, int]:
        channels: dict[str, Value] = {}
        weight = 0
        for name, value in checkpoint.body.channels.items():
            shared = self._shared.get(value.digest)
            if shared is None or type(shared) is not type(value):
                shared = self._shared[value.digest] = _detached(value)
                weight += min(value.size, _CHECKPOINT_BYTES // 3)
            channels[name] = shared
        sends = checkpoint.body.pending_sends
        body = replace(checkpoint.body, channels=channels, pending_sends=sends and _detached(sends))
        return replace(checkpoint, body=body), weight + (sends.size if sends else 0)


def outline_weight(outline: Outline) -> int:
    entries = len(outline.versions) + 2 * len(outline.sizes) + sum(map(len, outline.versions_seen.values()))
    return 1500 + 250 * (entries + len(outline.short_values))


def _detached(value: Value) -> Value:
    return value.detached() if isinstance(value, Encoded) else value
