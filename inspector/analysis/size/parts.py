"""Inside a channel: what each message or field costs over a whole thread, and what each node wrote."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import count

from msgspec import Struct

from inspector.codec.channels import START
from inspector.codec.inherited import Inheritance, takes_input
from inspector.codec.repeats import repeated_bytes
from inspector.codec.value import Fields, Items, Value
from inspector.history.namespaces import node_name, without_ids
from inspector.history.task import Task
from inspector.history.thread import Thread
from inspector.store.protocol import Write
from inspector.support.cache import Cache
from inspector.support.cancel import stop_if_cancelled
from inspector.support.keys import Key
from inspector.support.pacing import Pace
from inspector.support.paths import Path

MOST_WRITES_LISTED = 1000


class Part(Struct):
    """A list item, known by its bytes wherever it moves, or a field, known by its name."""

    path: Path
    # Where an item first appears, or where a field is largest.
    key: Key
    size: int
    has_parts: bool
    description: str
    bytes: int = 0
    repeated_bytes: int = 0
    copies: int = 0
    # Of `key`, for an item. Trimming a list gives one index to several items.
    step: int | None = None


def part_detail(copies: int, step: int | None, description: str, shares_its_path: bool) -> str:
    since = f"from step {step}  " if shares_its_path and step is not None else ""
    return f"×{copies:,}  {since}{description}"


class Parts(Struct):
    """`bytes` is that of the whole value, which also holds keys and headers."""

    parts: list[Part]
    bytes: int
    # Where the value is largest, and what it holds there.
    key: Key | None
    description: str


def keys_in(thread: Thread, group: str) -> list[Key]:
    """Oldest first, for every run of the subgraph that `group` names without ids."""
    return [key for key in thread.oldest_first() if without_ids(key.ns) == group]


def stored_at(thread: Thread, key: Key, path: Path) -> Value | None:
    return _inside(thread.checkpoint(key).body.channels.get(str(path[0])), path[1:])


def _inside(value: Value | None, path: Path) -> Value | None:
    for step in path:
        if value is None:
            break
        if isinstance(step, int):
            value = value.items[step] if step < len(value.items) else None
        else:
            value = value.fields.get(step)
    return value


class _Callers:
    def __init__(self, thread: Thread) -> None:
        self._thread = thread
        self._last: Cache[Key, Inheritance] = Cache(1)

    @cached_property
    def _starts(self) -> dict[tuple[str, str], Key]:
        runs = ((self._thread.key(ns, at), run) for (ns, at), its in self._thread.runs.items() if at for run in its)
        return {(run.ns, checkpoint_id): start for start, run in runs for checkpoint_id in run.checkpoint_ids}

    def of(self, key: Key) -> Inheritance | None:
        """What a subgraph's caller held, if this checkpoint is one that takes its input."""
        thread, start, parent = self._thread, self._starts.get((key.ns, key.checkpoint_id)), self._thread.parent(key)
        if start is None or not takes_input(
            thread.outline(key).sizes, thread.outline(parent).sizes if parent else None
        ):
            return None
        return self._last.get(start) or self._last.put(start, Inheritance(thread.checkpoint(start).body.channels))


def _handed(caller: Inheritance, path: Path) -> Value | None:
    """The caller's value at the same path. A subgraph's input has the caller's channels as its fields."""
    path = path[1:] if path[0] == START else path
    return _inside(caller.channels.get(str(path[0])), path[1:]) if path else None


def scan_parts(thread: Thread, group: str, path: Path, describe: Callable[[Value], str]) -> Iterator[Parts]:
    """The parts of the value at `path`, over every checkpoint. Yields the totals so far as it goes, and at the end."""
    items: dict[bytes, Part] = {}
    fields: dict[str, Part] = {}
    copies: Counter[bytes] = Counter()
    whole, pace = 0, Pace()
    callers = _Callers(thread)
    # Items whose first copy here is already a second one.
    inherited: set[bytes] = set()
    largest: tuple[int, Key | None, str] = (-1, None, "")

    def totals() -> Parts:
        for digest, part in items.items():
            part.copies = copies[digest]
            part.bytes, part.repeated_bytes = part.size * part.copies, part.size * (part.copies - 1)
            part.repeated_bytes += part.size * (digest in inherited)
        return Parts([*items.values(), *fields.values()], whole, *largest[1:])

    for key in keys_in(thread, group):
        value = None if path[0] in thread.link(key).shared else stored_at(thread, key, path)
        if value is None:
            continue
        whole += value.size
        shape = value.open() if not value.is_text else None
        if value.size > largest[0] and not (items or fields):
            largest = (value.size, key, describe(value))
        caller = callers.of(key) if group else None
        handed = _handed(caller, path) if caller else None
        if isinstance(shape, Items):
            if handed and not handed.is_text:
                inherited.update({item.digest for item in handed.items} - items.keys())
            digests = [item.digest for item in shape.items]
            copies.update(digests)
            for index, digest in enumerate(digests if len(copies) > len(items) else ()):
                if digest not in items:
                    item = shape.items[index]
                    items[digest] = Part((*path, index), key, item.size, item.has_parts, describe(item))
                    items[digest].step = thread.checkpoint(key).metadata.step
        elif isinstance(shape, Fields):
            parent = thread.parent(key)
            before = parent and stored_at(thread, parent, path)
            for name, field in shape.fields.items():
                part = fields.setdefault(name, Part((*path, name), key, -1, False, ""))
                if field.size > part.size:
                    part.key, part.size, part.has_parts = key, field.size, field.has_parts
                    part.description = describe(field)
                part.bytes += field.size
                part.copies += 1
                earlier = (each.fields.get(name) for each in (before, handed) if each)
                repeats = [repeated_bytes(old, field) for old in earlier if old]
                if caller and path == (START,):
                    repeats.append(caller.bytes_in(name, field))
                part.repeated_bytes += max(repeats, default=0)
        if pace.is_due():
            yield totals()
    yield totals()


def written_parts(thread: Thread, group: str, path: Path, describe: Callable[[Value], str]) -> Parts:
    """The same for the write rows. An item's place in a write is not its place in the channel, so it has no index."""
    parts: dict[str | bytes, Part] = {}
    seen: set[tuple[str | bytes, bytes]] = set()
    whole = 0
    for key in keys_in(thread, group):
        stop_if_cancelled()
        for row in thread.writes(key):
            value = _inside(row.value, path[1:]) if row.channel == path[0] else None
            if value is None:
                continue
            whole += row.size if len(path) == 1 else value.size
            shape = value.open() if not value.is_text else None
            named: Iterable[tuple[str | bytes, Value]]
            if isinstance(shape, Fields) and shape.type_name is None:
                named = shape.fields.items()
            else:
                named = [(item.digest, item) for item in (shape.items if isinstance(shape, Items) else [value])]
            for name, inner in named:
                if name not in parts:
                    where, result = (*path, name) if isinstance(name, str) else path, thread.children(key) or [key]
                    parts[name] = Part(where, result[0], inner.size, inner.has_parts, describe(inner))
                    parts[name].step = None if isinstance(name, str) else thread.outline(result[0]).step
                part = parts[name]
                part.bytes += inner.size
                part.copies += 1
                part.repeated_bytes += inner.size if (name, inner.digest) in seen else 0
                seen.add((name, inner.digest))
    return Parts(list(parts.values()), whole, None, "")


def written(threads: Iterable[Thread], group: str | None = None) -> Iterator[tuple[Thread, Key, Task, Write]]:
    """Every write row whose checkpoint exists, with its task and the checkpoint that task started from."""
    for thread in threads:
        for ns, tree in thread.trees.items():
            for checkpoint_id in tree.ids if group in (None, without_ids(ns)) else ():
                stop_if_cancelled()
                key = thread.key(ns, checkpoint_id)
                for task in thread.snapshot(key).tasks if thread.writes(key) else ():
                    for row in task.rows:
                        yield thread, key, task, row


def scan_nodes(threads: Iterable[Thread]) -> Iterator[dict[str, Counter[str]]]:
    """The bytes that each node wrote to each channel, so far and then in all."""
    nodes: dict[str, Counter[str]] = {}
    pace = Pace()
    for _, key, task, row in written(threads):
        nodes.setdefault(node_name(key, task.name), Counter())[row.channel] += row.size
        if pace.is_due():
            yield nodes
    yield nodes


class OneWrite(Struct, frozen=True):
    # The checkpoint that holds its result, or the one it started from if the step never ended.
    key: Key
    node: str
    bytes: int
    description: str


def scan_writes(
    threads: Iterable[Thread], group: str | None, channel: str, node: str | None, describe: Callable[[Value], str]
) -> Iterator[list[OneWrite]]:
    """The largest writes to a channel."""
    largest: list[tuple[int, int, OneWrite]] = []
    order, pace = count(), Pace()
    for thread, key, task, row in written(threads, group):
        is_wanted = row.channel == channel and node in (None, node_name(key, task.name))
        if is_wanted and (len(largest) < MOST_WRITES_LISTED or row.size > largest[0][0]):
            write = OneWrite(next(iter(thread.children(key)), key), task.name, row.size, describe(row.value))
            heapq.heappush(largest, (row.size, -next(order), write))
            if len(largest) > MOST_WRITES_LISTED:
                heapq.heappop(largest)
        if pace.is_due():
            yield [entry[2] for entry in largest]
    yield [entry[2] for entry in sorted(largest, reverse=True)]


class Series(Struct, frozen=True):
    """Each channel's stored size at each checkpoint, oldest first."""

    steps: list[int | None]
    sizes: dict[str, list[int]]
    expected: int
    # Each run of a subgraph numbers its steps from the start.
    runs: int = 1
    # Of each DeltaChannel, which `sizes` holds only at its snapshots: the bytes that each step wrote to it.
    writes: dict[str, list[int]] = {}

    @property
    def lines(self) -> dict[str, list[int]]:
        """All there is to plot, by its label."""
        stored = {f"{name} (snapshots)" if name in self.writes else name: sizes for name, sizes in self.sizes.items()}
        return stored | {f"{name} (writes)": sizes for name, sizes in self.writes.items()}


def scan_series(thread: Thread, group: str) -> Iterator[Series]:
    keys, pace = keys_in(thread, group), Pace()
    runs = len({key.ns for key in keys})
    steps: list[int | None] = []
    sizes: dict[str, list[int]] = {}
    writes: dict[str, list[int]] = {}
    deltas: set[str] = set()
    for place, key in enumerate(keys):
        outline = thread.outline(key)
        steps.append(outline.step)
        for name, size in outline.sizes.items():
            if name not in sizes:
                sizes[name] = [0] * len(keys)
            sizes[name][place] = size
        deltas.update(outline.delta_channels)
        for row in _writes_shown_at(thread, key) if deltas else ():
            if row.channel in deltas:
                if row.channel not in writes:
                    writes[row.channel] = [0] * len(keys)
                writes[row.channel][place] += row.size
        if pace.is_due():
            yield Series(steps[:], dict(sizes), len(keys), runs, dict(writes))
    yield Series(steps, sizes, len(keys), runs, writes)


def _writes_shown_at(thread: Thread, key: Key) -> Iterator[Write]:
    """Each row once: at the first checkpoint that followed it or, if none did, at the one it started from."""
    parent = thread.parent(key)
    if parent and thread.children(parent)[0] == key:
        yield from thread.writes(parent)
    if not thread.children(key):
        yield from thread.writes(key)
