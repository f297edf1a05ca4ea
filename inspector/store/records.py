"""What a store gives the layers above, whatever its kind."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from operator import attrgetter, itemgetter
from typing import NamedTuple, Protocol, TypeVar

from msgspec import Struct

from inspector.codec.checkpoint import Body, Metadata, read_metadata
from inspector.codec.json import JsonValue
from inspector.codec.pickled import unpickled
from inspector.codec.value import Encoded, Value
from inspector.store.usage import Orphans
from inspector.support.keys import Key

T = TypeVar("T")
ROOT = ""
GONE = "the row is no longer in the database"
# A read ends at about this size, so that memory stays flat and no writer waits to clean up behind it.
BATCH_BYTES = 4_000_000
# Of a checkpoint's writes.
APPLIED_ORDER = attrgetter("task_path", "task_id", "index")


class ThreadRow(NamedTuple):
    """What the index alone says of a thread. `ns` is the root namespace, or the outermost one if there is no root.

    Without `capabilities.stored_rows` it names and counts no checkpoint, and `newest_id` only holds a time.
    """

    thread_id: str
    checkpoints: int
    ns: str
    first_id: str
    head_id: str
    newest_id: str
    newest_ns: str


class ThreadRecord(NamedTuple):
    """What a LangGraph server keeps of a thread, beside its checkpoints."""

    metadata: Value
    # In its words: `idle`, `busy`, `interrupted` or `error`.
    status: str | None
    # Of the last run.
    error: str | None
    created_at: str | None
    updated_at: str | None
    # Whether an `interrupted` one waits for an answer, and not at a breakpoint.
    has_questions: bool = False

    @property
    def graph(self) -> str | None:
        return self.metadata.text_field("graph_id")


def error_text(error: Value) -> str | None:
    """A server stores `{error, message}`."""
    return error.text or ": ".join(filter(None, map(error.text_field, ("error", "message")))) or None


class Alert(NamedTuple):
    """Why what shows may not be all that there is."""

    # For a header.
    word: str
    text: str


def thread_rows(namespaces: Iterable[tuple[str, int, str, str, str]]) -> dict[str, ThreadRow]:
    """From each namespace's thread, number of checkpoints, name, and first and last id."""
    threads: dict[str, ThreadRow] = {}
    for thread_id, count, ns, first_id, head_id in namespaces:
        row = ThreadRow(thread_id, count, ns, first_id, head_id, head_id, ns)
        other = threads.get(thread_id)
        threads[thread_id] = row if other is None else _combined(other, row)
    return threads


def _combined(one: ThreadRow, other: ThreadRow) -> ThreadRow:
    outer = max(one, other, key=lambda row: (row.ns == ROOT, -row.ns.count("|"), row.head_id))
    newest = max(one, other, key=lambda row: row.newest_id)
    total = one.checkpoints + other.checkpoints
    return outer._replace(checkpoints=total, newest_id=newest.newest_id, newest_ns=newest.newest_ns)


class Link(Struct, frozen=True, gc=False):
    """A checkpoint's place in the tree, read without its blobs."""

    ns: str
    checkpoint_id: str
    parent_id: str | None
    size: int
    metadata_size: int
    # Changes when an id is put again.
    serial: int
    # The channels whose stored value is an earlier checkpoint's too, and their part of `size`.
    shared: tuple[str, ...] = ()
    shared_size: int = 0

    @property
    def added_size(self) -> int:
        """What the checkpoint and its metadata add to the database."""
        return self.size - self.shared_size + self.metadata_size


class Checkpoint(Struct, frozen=True):
    key: Key
    parent_id: str | None
    size: int
    body: Body
    metadata: Metadata


def missing_checkpoint(key: Key, problem: str = GONE) -> Checkpoint:
    return Checkpoint(key, None, 0, Body(problem=problem), read_metadata(None))


class Write(Struct, frozen=True):
    task_id: str
    task_path: str
    index: int
    channel: str
    value: Value
    size: int
    # Orders the writes of one checkpoint by when they were made.
    serial: int


class WriteRow(NamedTuple):
    """A write as it is stored."""

    task_id: str
    task_path: str
    position: int
    channel: str
    type: str | None
    size: int
    # None if it has not been read.
    data: bytes | None


def in_applied_order(rows: Iterable[WriteRow], value_of: Callable[[WriteRow], Value]) -> list[Write]:
    """From rows in the order they were written."""
    writes = [
        Write(row.task_id, row.task_path or "", row.position, row.channel, value_of(row), row.size or 0, serial)
        for serial, row in enumerate(rows)
    ]
    return sorted(writes, key=APPLIED_ORDER)


class Saved(NamedTuple):
    """What is stored under one key, as a copy needs it."""

    # None where there are only writes.
    checkpoint: Checkpoint | None
    # In the order they were written.
    writes: list[WriteRow]
    # The checkpoint as it is stored, for the fields that a `Body` leaves out. Its values are not used.
    envelope: Value | None = None
    is_encrypted: bool = False
    # Why it cannot be copied.
    problem: str | None = None


class ScannedCheckpoint(Struct, gc=False):
    """A checkpoint as a pass over a whole database sees it."""

    thread_id: str
    ns: str
    checkpoint_id: str
    parent_id: str | None
    size: int
    metadata: bytes
    # None if the row cannot be read.
    channels: Mapping[str, Value] | None
    # The channels that its step wrote, if that is known without `body`.
    updated: Sequence[str] | None
    whole: Body | None

    def body(self) -> Body:
        """With the versions too, which a store may leave unread until now."""
        return self.whole or Body()


def scanned(checkpoint: Checkpoint, size: int, metadata: bytes) -> ScannedCheckpoint:
    body = checkpoint.body
    channels = None if body.problem else body.channels
    return ScannedCheckpoint(*checkpoint.key, checkpoint.parent_id, size, metadata, channels, None, body)


# Of one channel in one namespace of a thread: those three, how many checkpoints have such a write, and how many rows.
ControlWrites = tuple[str, str, str, int, int]

# A write's thread, checkpoint id and channel, and its encoding and bytes after any decryption. The encoding is
# `msgpack`, `json`, `null` or `bytes`, or else says why the value cannot be opened.
ScannedWrite = tuple[str, str, str, str, bytes]
# Takes a blob's column (`checkpoint`, `metadata`, or `value:` and a write's channel), its type and its bytes.
Rewrite = Callable[[str, str | None, bytes], bytes]


def scanned_write(thread_id: str, checkpoint_id: str, channel: str, value: Value) -> ScannedWrite:
    value = unpickled(value)
    if isinstance(value, Encoded):
        encoding = "json" if isinstance(value, JsonValue) else "msgpack"
    else:
        encoding = value.shape.type_name or "null"
    return thread_id, checkpoint_id, channel, encoding, value.stored


class ThreadLog(NamedTuple):
    """A thread without its checkpoints' values, as rows in no set order."""

    # Thread, id, namespace, parent and metadata.
    checkpoints: Sequence[tuple[str, str, str, str | None, bytes]]
    # Thread, checkpoint id, task id, task path, channel, type and bytes. A large value is left out, as None.
    writes: Sequence[tuple[str, str, str, str, str, str | None, bytes | None]]


# Past any of these, a thread has no log, and is read a step at a time.
LOG_ROWS, LOG_BYTES, LOG_VALUE_BYTES = 20_000, 8 * BATCH_BYTES, 200_000


def logs_by_thread(thread_ids: Sequence[str], log: ThreadLog) -> list[ThreadLog | None]:
    """From the rows of several threads, in which each one's come together."""
    checkpoints, writes = ({key: list(rows) for key, rows in groupby(table, itemgetter(0))} for table in log)
    return [
        ThreadLog(checkpoints[each], writes.get(each, ())) if each in checkpoints else None  # type: ignore[arg-type]
        for each in thread_ids
    ]


class StoreChanges(NamedTuple):
    rows: list[ThreadRow]
    # The threads with new rows. None on the first look, and when nothing read before can be trusted.
    touched: set[str] | None
    # False while the rows are only some of the threads, and so may lack the newest.
    is_complete: bool


class Follower(Protocol):
    def look(self, watched: str | None) -> StoreChanges | None:
        """None if nothing has changed since the last look. A change to the `watched` thread is never late."""


class Copy(Protocol):
    """A new SQLite database, being filled with a store's rows."""

    def add(self, keys: Sequence[Key]) -> dict[Key, str]:
        """Copy these checkpoints and their writes. Returns those that cannot be copied, each with the reason."""

    def finish(self) -> None: ...


class ThreadRows(ABC):
    """The part of a `Store` that it takes to read a thread."""

    @abstractmethod
    def links(self, thread_id: str) -> list[Link]: ...

    @abstractmethod
    def checkpoints(self, keys: Sequence[Key]) -> Iterator[Checkpoint]: ...

    @abstractmethod
    def writes(self, key: Key) -> list[Write]: ...

    def reduced(self, keys: Sequence[Key], reduce: Callable[[Checkpoint], T]) -> Iterator[T]:
        """`reduce` may be called inside a read that is then repeated, so it changes nothing."""
        return map(reduce, self.checkpoints(keys))

    def writes_of(self, keys: Sequence[Key]) -> Iterator[list[Write]]:
        return map(self.writes, keys)

    @abstractmethod
    def task_starts(self, thread_id: str) -> dict[str, str]: ...

    @abstractmethod
    def write_sizes(self, thread_id: str) -> dict[Key, int]: ...

    @abstractmethod
    def orphans(self, thread_id: str) -> Iterator[Orphans]: ...
