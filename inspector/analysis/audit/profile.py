"""One pass over a thread, gathering what the audit's rules ask about each channel."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from inspector.analysis.paths import Path
from inspector.codec.messages import is_transcript
from inspector.codec.repeats import repeated_bytes
from inspector.codec.value import Fields, Items, Opaque, Value
from inspector.history.channels import SENDS, START, is_bookkeeping
from inspector.history.namespaces import without_ids
from inspector.history.thread import Thread
from inspector.store.protocol import Key
from inspector.support.cache import Cache
from inspector.support.cancel import stop_if_cancelled

# Content is followed in pieces: a text, or a structure small enough to take whole. Smaller pieces match by chance.
_SMALLEST_PIECE = 100
_LARGEST_WHOLE_STRUCTURE = 4000
_MOST_PIECES_REMEMBERED = 300_000
_BASE64 = re.compile(r"(?:data:[\w/.+=;-]*base64,)?(?=.*[A-Z])(?=.*[a-z])[A-Za-z0-9+/_=\r\n-]{900,}", re.DOTALL)


class Point(NamedTuple):
    key: Key
    step: int | None
    size: int
    is_new: bool


class Media(NamedTuple):
    key: Key
    step: int | None
    path: Path


@dataclass
class ChannelProfile:
    """Of one channel in one graph. The runs of a subgraph count together."""

    group: str
    name: str
    points: list[Point] = field(default_factory=list)
    kind: type | None = None
    holds_messages: bool = False
    # Bytes that a changed value shares with the one before, and for an object, by field.
    kept_bytes: int = 0
    kept_fields: Counter[str] = field(default_factory=Counter)
    write_bytes: int = 0
    writes: int = 0
    # How many times each piece is stored in checkpoints, and in write rows.
    pieces: Counter[bytes] = field(default_factory=Counter)
    written_pieces: Counter[bytes] = field(default_factory=Counter)

    @property
    def checkpoint_bytes(self) -> int:
        return sum(point.size for point in self.points)

    @property
    def changes(self) -> list[Point]:
        return [point for point in self.points if point.is_new]

    @property
    def largest(self) -> Point:
        return max(self.points, key=lambda point: point.size)


class ThreadProfile:
    def __init__(self, thread: Thread) -> None:
        self.thread = thread
        self.channels: dict[tuple[str, str], ChannelProfile] = {}
        self.checkpoints: Counter[str] = Counter()
        self.piece_sizes: dict[bytes, int] = {}
        # Where each piece of media first appears in each channel.
        self.media: dict[tuple[str | int, bytes], Media] = {}
        # The state channel that each piece was first stored in.
        self.homes: dict[bytes, ChannelProfile] = {}
        self._pieces: Cache[tuple[bytes, object], list[bytes]] = Cache(_MOST_PIECES_REMEMBERED)
        # Outer graphs first, so that what a subgraph hands up has its home there and counts as copied into it.
        for ns in sorted(thread.trees, key=lambda ns: (ns != thread.top, ns.count("|"))):
            for checkpoint_id in thread.trees[ns].ids:
                stop_if_cancelled()
                self._read(thread.key(ns, checkpoint_id), without_ids(ns))

    def bytes_of(self, pieces: Counter[bytes]) -> int:
        return sum(self.piece_sizes[digest] * copies for digest, copies in pieces.items())

    def _channel(self, group: str, name: str) -> ChannelProfile:
        if (group, name) not in self.channels:
            self.channels[group, name] = ChannelProfile(group, name)
        return self.channels[group, name]

    def _read(self, key: Key, group: str) -> None:
        thread, parent = self.thread, self.thread.parent(key)
        checkpoint = thread.checkpoint(key)
        before = thread.checkpoint(parent).body.channels if parent else {}
        step, stored = checkpoint.metadata.step, dict(checkpoint.body.channels)
        if checkpoint.body.pending_sends:
            stored[SENDS] = checkpoint.body.pending_sends
        self.checkpoints[group] += 1
        for name, value in stored.items():
            if is_bookkeeping(name) and name not in (START, SENDS):
                continue
            channel, old = self._channel(group, name), before.get(name)
            is_new = old is None or not old.same_bytes(value)
            channel.points.append(Point(key, step, value.size, is_new))
            pieces = self._pieces_of(value, Media(key, step, (name,)))
            channel.pieces.update(pieces)
            if is_new:
                _note_change(channel, old, value)
                if not is_bookkeeping(name):
                    self.homes.update(dict.fromkeys(set(pieces).difference(self.homes), channel))
        for write in thread.writes(key):
            if write.channel == SENDS or not is_bookkeeping(write.channel):
                channel = self._channel(group, write.channel)
                channel.write_bytes += write.size
                channel.writes += 1
                pieces = self._pieces_of(write.value, None)
                channel.written_pieces.update(pieces)
                if write.channel in checkpoint.metadata.delta_channels:  # which has no stored value to be its home
                    self.homes.update(dict.fromkeys(set(pieces).difference(self.homes), channel))

    def _pieces_of(self, value: Value, at: Media | None) -> list[bytes]:
        size = value.size
        if size < _SMALLEST_PIECE:
            return []
        digest = value.digest
        if size > _LARGEST_WHOLE_STRUCTURE and (known := self._pieces.get((digest, at and at.path[0]))) is not None:
            return known
        pieces: list[bytes] = []
        shape = value.open() if size > _LARGEST_WHOLE_STRUCTURE and not value.is_text else None
        parts = (
            enumerate(shape.items)
            if isinstance(shape, Items)
            else shape.fields.items()
            if isinstance(shape, Fields)
            else ()
        )
        for name, part in parts:
            if part.size > _LARGEST_WHOLE_STRUCTURE:
                pieces += self._pieces_of(part, at and at._replace(path=(*at.path, name)))
            elif part.size >= _SMALLEST_PIECE:
                pieces.append(part.digest)
                self.piece_sizes[part.digest] = part.size
        if not pieces:
            pieces, self.piece_sizes[digest] = [digest], size
            if at and size > _LARGEST_WHOLE_STRUCTURE and (at.path[0], digest) not in self.media and _is_media(value):
                self.media[at.path[0], digest] = at
        return self._pieces.put((digest, at and at.path[0]), pieces, len(pieces) + 5)


def _note_change(channel: ChannelProfile, old: Value | None, value: Value) -> None:
    if value.size < _SMALLEST_PIECE or value.is_text:
        return
    if channel.kind is None:
        channel.kind, channel.holds_messages = type(value.shape), is_transcript(value)
    if old is not None and not old.is_text:
        channel.kept_bytes += repeated_bytes(old, value)
        if channel.kind is Fields:
            for name in value.fields.keys() & old.fields.keys():
                channel.kept_fields[name] += repeated_bytes(old.fields[name], value.fields[name])


def _is_media(value: Value) -> bool:
    start = value.text_start(1000)
    if start is not None:
        return _BASE64.fullmatch(start) is not None
    shape = value.shape
    return isinstance(shape, Opaque) and shape.type_name == "bytes"
