"""One pass over a thread, gathering what the audit's rules ask about each channel."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from inspector.codec.channels import SENDS, START, is_bookkeeping
from inspector.codec.messages import is_transcript, role_of
from inspector.codec.repeats import repeated_bytes
from inspector.codec.value import Fields, Items, Opaque, Scalar, Value
from inspector.history.namespaces import without_ids
from inspector.history.thread import Thread
from inspector.store.advice import Advice
from inspector.support.cache import Cache
from inspector.support.cancel import stop_if_cancelled
from inspector.support.keys import Key
from inspector.support.paths import Path

# Content is followed in pieces: a text, or a structure small enough to take whole. Smaller pieces match by chance.
_SMALLEST_PIECE = 100
_LARGEST_WHOLE_STRUCTURE = 4000
_LARGE_RESULT = 2000
_MOST_PIECES_REMEMBERED = 300_000
_BASE64 = re.compile(r"(?:data:[\w/.+=;-]*base64,)?(?=.*[A-Z])(?=.*[a-z])[A-Za-z0-9+/_=\r\n-]{900,}", re.DOTALL)


class Point(NamedTuple):
    key: Key
    step: int | None
    size: int
    is_new: bool
    # True if the checkpoint only refers to a value that an earlier one stored.
    is_shared: bool = False
    # True if a task wrote the channel in the step that led here, even with the value it had.
    is_written: bool = False

    @property
    def stored(self) -> int:
        return 0 if self.is_shared else self.size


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
    # New bytes that no write row holds, as under durability="exit".
    unwritten_bytes: int = 0
    is_delta: bool = False
    # Of a DeltaChannel: each stored value, with the writes that its run had made by then.
    snapshots: list[tuple[Point, int]] = field(default_factory=list)
    # Content of write rows that an earlier write of the same run held.
    bytes_written_again: int = 0
    largest_write: Point | None = None
    # Of the channel of Sends: the most Sends that hold each piece in one checkpoint.
    most_sends: Counter[bytes] = field(default_factory=Counter)
    # Of a list of messages: the size of each large result, by its tool and its call's id.
    tool_results: dict[str, dict[str | None, int]] = field(default_factory=dict)

    @property
    def checkpoint_bytes(self) -> int:
        return sum(point.stored for point in self.points)

    @property
    def changes(self) -> list[Point]:
        return [point for point in self.points if point.is_new]

    @property
    def largest(self) -> Point:
        """Its largest stored value or, if no checkpoint stores it, its largest write."""
        return max(self.points or filter(None, [self.largest_write]), key=lambda point: point.size)

    @property
    def rewritten_bytes(self) -> int:
        """What the write rows hold beyond what was new, when nodes return the whole value for a small change."""
        new = sum(point.size for point in self.changes) - self.kept_bytes
        return self.write_bytes - new if self.write_bytes > 2 * new else 0

    def holds(self, digest: bytes) -> bool:
        return digest in self.pieces or digest in self.written_pieces


class ThreadProfile:
    def __init__(self, thread: Thread, layout: Advice) -> None:
        self.thread = thread
        self.layout = layout
        self.channels: dict[tuple[str, str], ChannelProfile] = {}
        self.checkpoints: Counter[str] = Counter()
        # By graph: its runs' namespaces, and the library that built it if that was an agent's.
        self.runs: dict[str, list[str]] = {}
        self.builders: dict[str, str] = {}
        self.piece_sizes: dict[bytes, int] = {}
        # Where each piece of media first appears in each channel.
        self.media: dict[tuple[str | int, bytes], Media] = {}
        # The state channel that each piece was first stored in.
        self.homes: dict[bytes, ChannelProfile] = {}
        self._pieces: Cache[tuple[bytes, object], list[bytes]] = Cache(_MOST_PIECES_REMEMBERED)
        # Of the run being read, by channel.
        self._writes: Counter[str] = Counter()
        self._written: set[tuple[str, bytes]] = set()
        # Outer graphs first, so that what a subgraph hands up has its home there and counts as copied into it.
        for ns in sorted(thread.trees, key=lambda ns: (ns != thread.top, ns.count("|"))):
            self._writes.clear()
            self._written.clear()
            for checkpoint_id in thread.trees[ns].ids:
                stop_if_cancelled()
                self._read(thread.key(ns, checkpoint_id), without_ids(ns))
            self.runs.setdefault(without_ids(ns), []).append(ns)
            head = thread.checkpoint(thread.head(ns))
            # A graph of the user's inherits this metadata from an agent that calls it, but not the agent's nodes.
            if "model" in head.body.versions_seen and (builder := head.metadata.value.text_field("ls_integration")):
                self.builders[without_ids(ns)] = builder

    def bytes_of(self, pieces: Counter[bytes]) -> int:
        return sum(self.piece_sizes[digest] * copies for digest, copies in pieces.items())

    def writers(self, channel: ChannelProfile, at: Point) -> list[str]:
        tasks = self.thread.step(at.key).tasks
        return [task.name for task in tasks if any(row.channel == channel.name for row in task.rows)]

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
        for name in checkpoint.metadata.delta_channels:
            self._channel(group, name).is_delta = True
        written = {write.channel for write in thread.writes(parent)} if parent else set()
        for name, value in stored.items():
            if is_bookkeeping(name) and name not in (START, SENDS):
                continue
            channel, old = self._channel(group, name), before.get(name)
            is_new = old is None or not old.same_bytes(value)
            is_shared = name in thread.link(key).shared
            channel.points.append(Point(key, step, value.size, is_new and not is_shared, is_shared, name in written))
            if is_shared:
                continue
            pieces = self._pieces_of(value, Media(key, step, (name,)))
            channel.pieces.update(pieces)
            if channel.is_delta:
                channel.snapshots.append((channel.points[-1], self._writes[name]))
            if name == SENDS:
                channel.most_sends |= Counter(pieces)
            if is_new:
                kept = _note_change(channel, old, value)
                channel.unwritten_bytes += 0 if name in written else value.size - kept
                if not is_bookkeeping(name):
                    self.homes.update(dict.fromkeys(set(pieces).difference(self.homes), channel))
        for write in thread.writes(key):
            if write.channel == SENDS or not is_bookkeeping(write.channel):
                self._read_write(self._channel(group, write.channel), write.value, Point(key, step, write.size, True))

    def _read_write(self, channel: ChannelProfile, value: Value, at: Point) -> None:
        channel.write_bytes += at.size
        channel.writes += 1
        self._writes[channel.name] += 1
        if channel.largest_write is None or at.size > channel.largest_write.size:
            channel.largest_write = at
        if channel.holds_messages and at.size >= _LARGE_RESULT:
            _note_results(channel, value)
        pieces = self._pieces_of(value, None)
        channel.written_pieces.update(pieces)
        if channel.is_delta:  # which has no stored value to be its home
            self.homes.update(dict.fromkeys(set(pieces).difference(self.homes), channel))
            again = (digest for digest in pieces if (channel.name, digest) in self._written)
            channel.bytes_written_again += sum(self.piece_sizes[digest] for digest in again)
            self._written.update((channel.name, digest) for digest in pieces)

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


def _note_change(channel: ChannelProfile, old: Value | None, value: Value) -> int:
    """Returns the bytes kept from `old`."""
    if value.size < _SMALLEST_PIECE:
        return 0
    if channel.kind in (None, Scalar):
        channel.kind = Scalar if value.is_text else type(value.shape)
        channel.holds_messages = not value.is_text and is_transcript(value)
    if old is None:
        return 0
    kept = repeated_bytes(old, value)
    channel.kept_bytes += kept
    if channel.kind is Fields and not (old.is_text or value.is_text):
        for name in value.fields.keys() & old.fields.keys():
            channel.kept_fields[name] += repeated_bytes(old.fields[name], value.fields[name])
    return kept


def _note_results(channel: ChannelProfile, written: Value) -> None:
    for message in [] if written.is_text else written.items or [written]:
        if message.size >= _LARGE_RESULT and not message.is_text and role_of(message) == "tool":
            results = channel.tool_results.setdefault(message.text_field("name") or "?", {})
            results[message.text_field("tool_call_id")] = message.size


def _is_media(value: Value) -> bool:
    start = value.text_start(1000)
    if start is not None:
        return _BASE64.fullmatch(start) is not None
    shape = value.shape
    return isinstance(shape, Opaque) and shape.type_name == "bytes"
