"""The file as a tree of shares, as ncdu shows a disk. At every level the shares add up to the one above."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeAlias

from inspector.analysis.size.memory import (
    MOST_LISTED,
    MemorySizes,
    measured_memory,
    memory_detail,
    memory_sizes,
    whole_size,
)
from inspector.analysis.size.parts import (
    MOST_WRITES_LISTED,
    Part,
    part_detail,
    scan_nodes,
    scan_parts,
    scan_writes,
    stored_at,
)
from inspector.analysis.size.scan import OVERHEADS, SizeScan, ThreadSize, parts_of
from inspector.codec.channels import SENDS, START
from inspector.codec.value import Value
from inspector.history.database import Database
from inspector.store.long_term import LongTermMemory, MemoryUsage, usage_of
from inspector.store.sqlite.recording_usage import Content
from inspector.store.usage import ChannelUsage, Usage
from inspector.support.keys import Key
from inspector.support.pacing import Pace
from inspector.support.paths import Path, format_path
from inspector.support.units import count

# For the channels that LangGraph adds and that can be large.
CHANNEL_NOTES = {START: "the input of each graph and subagent run", SENDS: "Sends, such as tool calls"}
# A level yields its shares as they fill in, and last when they are complete.
Level: TypeAlias = "Callable[[], Iterator[list[SizeNode]]]"


class Place(NamedTuple):
    """Somewhere in the history to go to or to plot. `group` names a subgraph without ids; None is the outermost."""

    thread_id: str
    group: str | None = None
    path: Path = ()
    key: Key | None = None


class SizeNode(NamedTuple):
    name: str
    bytes: int
    repeated_bytes: int = 0
    detail: str = ""
    # Bytes that are no one's data: keys, headers, free pages and the like.
    is_overhead: bool = False
    inside: Level | None = None
    place: Place | None = None
    # One stored value, which Enter goes to, rather than a sum, which Enter opens.
    is_single: bool = False
    # What compression takes off on disk, where that is known.
    compressed_away: int | None = None

    @classmethod
    def of(cls, name: str, size: ThreadSize | ChannelUsage, **more: Any) -> SizeNode:
        return cls(name, size.bytes, size.repeated_bytes, compressed_away=size.compressed_away, **more)


class SizeTree:
    def __init__(self, database: Database, describe: Callable[[Value], str]) -> None:
        self._database = database
        self._describe = describe
        self.scan = SizeScan(database.store, channels_by_thread=True)
        self._nodes: dict[str, Counter[str]] | None = None

    def by_thread(self) -> Iterator[list[SizeNode]]:
        for scan in self._scanned():
            threads = [self._thread_share(size) for size in scan.threads]
            # What is left of the recording once each thread has had its own.
            shared = scan.recorded - scan.recording.owned() if scan.recorded and scan.recording else None
            yield [*threads, *_recording(shared, "what is no one thread's"), *self._file_overheads(scan)]

    def by_channel(self) -> Iterator[list[SizeNode]]:
        for scan in self._scanned():
            channels = [
                SizeNode.of(
                    name, usage, detail=CHANNEL_NOTES.get(name, ""), inside=partial(self._threads_holding, name)
                )
                for name, usage in scan.total.channels.items()
            ]
            yield [
                *channels,
                *_overheads(parts_of(scan.total)),
                *_recording(scan.recorded),
                *self._file_overheads(scan),
            ]

    def by_node(self) -> Iterator[list[SizeNode]]:
        """Write rows only: a checkpoint belongs to no one node."""
        nodes: dict[str, Counter[str]] = {}
        for nodes in scan_nodes(self._database.each_thread()) if self._nodes is None else [self._nodes]:
            yield [
                SizeNode(
                    node,
                    channels.total(),
                    detail=", ".join(name for name, size in channels.most_common(3) if size),
                    inside=partial(self._node, node, channels.copy()),
                )
                for node, channels in nodes.items()
            ]
        self._nodes = nodes

    def thread(self, thread_id: str) -> Iterator[list[SizeNode]]:
        for scan in _paced(SizeScan(self._database.store, thread_id)):
            groups = scan.namespaces
            if len(groups) == 1:
                shares = self._channels(next(iter(groups.values())))
            else:
                shares = [self._group_share(usage) for usage in groups.values()]
            yield shares + _recording(scan.recorded)

    def channel(self, thread_id: str, group: str, name: str, usage: ChannelUsage) -> Iterator[list[SizeNode]]:
        inside = partial(self._writes, thread_id, group, name, None, usage.write_bytes)
        writes = SizeNode(
            "write rows",
            usage.write_bytes,
            0,
            "what the nodes returned",
            True,
            inside,
            Place(thread_id, group, (name,)),
        )
        for shares in self.value(thread_id, group, (name,), usage.repeated_bytes):
            yield [*shares, writes] if usage.write_bytes else shares

    def value(self, thread_id: str, group: str, path: Path, repeated: int = 0) -> Iterator[list[SizeNode]]:
        thread = self._database.thread(thread_id)
        for found in scan_parts(thread, group, path, self._describe):
            paths = Counter(part.path for part in found.parts)
            shares = [self._part_share(part, group, paths[part.path] > 1) for part in found.parts]
            rest = found.bytes - sum(share.bytes for share in shares)
            if shares:
                yield shares + _framing(rest)
            elif found.key:
                place = Place(thread_id, group, path, found.key)
                yield [
                    SizeNode(
                        format_path(path), rest, min(repeated, rest), found.description, place=place, is_single=True
                    )
                ]
            else:
                yield []

    def _scanned(self) -> Iterator[SizeScan]:
        """One scan serves both views. One that was cancelled starts again."""
        if not self.scan.is_complete:
            self.scan = SizeScan(self._database.store, channels_by_thread=True)
            yield from _paced(self.scan)
        else:
            yield self.scan

    def _file_overheads(self, scan: SizeScan) -> list[SizeNode]:
        parts = scan.breakdown()
        sizes, memory = dict(scan.tables), []
        if scan.is_complete and (found := self._memory):
            size = sum(sizes.pop(name, 0) for name in found.memory.tables) or whole_size(found.total)
            inside = partial(_in_memory, found.memory, found.total, size)
            memory = [SizeNode("long-term memory", size, detail=memory_detail(found.total), inside=inside)]
        tables = [*memory, *(SizeNode(f"table {name}", size, is_overhead=True) for name, size in sizes.items())]
        return tables + _overheads({name: parts[name] for name in ("indexes_and_overhead", "free_pages", "wal")})

    @cached_property
    def _memory(self) -> MemorySizes | None:
        return measured_memory(self._database.store)[0]

    def _thread_share(self, size: ThreadSize) -> SizeNode:
        return SizeNode.of(
            size.thread_id, size, inside=partial(self.thread, size.thread_id), place=Place(size.thread_id)
        )

    def _group_share(self, usage: Usage) -> SizeNode:
        repeated = sum(channel.repeated_bytes for channel in usage.channels.values())
        detail = ("subgraph, " if usage.ns else "") + count(usage.checkpoints, "step")
        place = Place(usage.thread_id, usage.ns)
        return SizeNode(
            usage.ns or "root graph",
            usage.bytes,
            repeated,
            detail,
            inside=lambda: iter([self._channels(usage)]),
            place=place,
            compressed_away=usage.compressed_away,
        )

    def _channels(self, usage: Usage) -> list[SizeNode]:
        shares = [self._channel_share(name, usage, name) for name in usage.channels]
        return shares + _overheads(parts_of(usage))

    def _channel_share(self, label: str, usage: Usage, name: str) -> SizeNode:
        channel = usage.channels[name]
        inside = partial(self.channel, usage.thread_id, usage.ns, name, channel)
        place = Place(usage.thread_id, usage.ns, (name,))
        return SizeNode.of(label, channel, detail=CHANNEL_NOTES.get(name, ""), inside=inside, place=place)

    def _threads_holding(self, name: str) -> Iterator[list[SizeNode]]:
        yield [
            SizeNode.of(
                size.thread_id,
                size,
                inside=partial(self._channel_in, size.thread_id, name),
                place=Place(size.thread_id, None, (name,)),
            )
            for size in self.scan.threads_holding(name)
        ]

    def _channel_in(self, thread_id: str, name: str) -> Iterator[list[SizeNode]]:
        groups = [
            usage
            for usage in SizeScan(self._database.store, thread_id).run().namespaces.values()
            if name in usage.channels
        ]
        if len(groups) == 1:
            yield from self.channel(thread_id, groups[0].ns, name, groups[0].channels[name])
        else:
            yield [self._channel_share(usage.ns or "root graph", usage, name) for usage in groups]

    def _part_share(self, part: Part, group: str, shares_its_path: bool) -> SizeNode:
        is_item = isinstance(part.path[-1], int)
        place = Place(part.key.thread_id, group, part.path, part.key)
        if is_item:
            inside = partial(self._inside_item, place, part.copies)
        else:
            inside = partial(self.value, place.thread_id, group, part.path, part.repeated_bytes)
        detail = part_detail(part.copies, part.step, part.description, shares_its_path)
        return SizeNode(
            format_path(part.path[-1:]), part.bytes, part.repeated_bytes, detail, False,
            inside if part.has_parts else None, place, is_item or not part.has_parts,
        )  # fmt: skip

    def _inside_item(self, place: Place, copies: int) -> Iterator[list[SizeNode]]:
        """An item's bytes are the same in every copy, so one copy tells all."""
        assert place.key is not None
        value = stored_at(self._database.thread(place.thread_id), place.key, place.path)
        named: Iterable[tuple[str | int, Value]] = [*enumerate(value.items), *value.fields.items()] if value else ()
        shares = []
        for name, part in named:
            inner = place._replace(path=(*place.path, name))
            inside = partial(self._inside_item, inner, copies) if part.has_parts else None
            sizes = part.size * copies, part.size * (copies - 1)
            shares.append(SizeNode(format_path((name,)), *sizes, self._describe(part), False, inside, inner, True))
        yield shares + _framing((value.size * copies if value else 0) - sum(share.bytes for share in shares))

    def _node(self, node: str, channels: Counter[str]) -> Iterator[list[SizeNode]]:
        yield [
            SizeNode(name, size, inside=partial(self._writes, None, None, name, node, size))
            for name, size in channels.items()
        ]

    def _writes(
        self, thread_id: str | None, group: str | None, channel: str, node: str | None, total: int
    ) -> Iterator[list[SizeNode]]:
        threads = self._database.each_thread() if thread_id is None else [self._database.thread(thread_id)]
        for writes in scan_writes(threads, group, channel, node, self._describe):
            shares = [
                SizeNode(
                    write.node if thread_id else write.key.thread_id,
                    write.bytes,
                    0,
                    write.description,
                    place=Place(write.key.thread_id, group, (channel,), write.key),
                    is_single=True,
                )
                for write in writes
            ]
            rest = total - sum(share.bytes for share in shares)
            name = "smaller writes" if len(writes) == MOST_WRITES_LISTED else "other writes"
            yield [*shares, SizeNode(name, rest, is_overhead=True)] if rest > 0 else shares


def _paced(scan: SizeScan) -> Iterator[SizeScan]:
    pace = Pace()
    for _ in scan.scan():
        if scan.is_complete or pace.is_due():
            yield scan


def _in_memory(memory: LongTermMemory, usage: MemoryUsage, size: int) -> Iterator[list[SizeNode]]:
    """The largest of a namespace's own namespaces and items."""
    shares = []
    for child in memory_sizes(memory, usage.namespace).largest:
        inside = partial(_in_memory, memory, child, whole_size(child))
        shares.append(SizeNode(f"{child.namespace[-1]}/", whole_size(child), 0, memory_detail(child), inside=inside))
    items = memory.items_in(usage.namespace) if usage.namespace else ()
    own = (SizeNode(item.key, whole_size(usage_of(item)), 0, "expired" * item.is_expired) for item in items)
    shares += heapq.nlargest(MOST_LISTED, own, key=lambda share: share.bytes)
    rest = {"smaller ones": whole_size(usage) - sum(share.bytes for share in shares)}
    rest["keys, times and encoding"] = size - whole_size(usage)
    yield [*shares, *(SizeNode(name, part, is_overhead=True) for name, part in rest.items() if part > 0)]


def _overheads(parts: dict[str, int]) -> list[SizeNode]:
    return [
        SizeNode(OVERHEADS[name], size, is_overhead=True) for name, size in parts.items() if size and name in OVERHEADS
    ]


def recorded_shares(sizes: Mapping[Content, int]) -> list[SizeNode]:
    return [SizeNode(content.holds, size, detail=content.table) for content, size in sizes.items()]


def _recording(sizes: Counter[Content] | None, detail: str = "prompts, replies, calls and errors") -> list[SizeNode]:
    if not sizes:
        return []
    return [SizeNode(OVERHEADS["recording"], sizes.total(), 0, detail, True, lambda: iter([recorded_shares(sizes)]))]


def _framing(size: int) -> list[SizeNode]:
    return [SizeNode("keys and headers", size, is_overhead=True)] if size else []
