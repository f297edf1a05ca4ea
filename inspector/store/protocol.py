"""What the layers above may ask of a database, whatever its kind."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from msgspec import Struct

from inspector.codec.checkpoint import Body, CheckpointHeader, Metadata
from inspector.codec.value import Value
from inspector.store.advice import Advice, Waste
from inspector.store.capabilities import Capabilities
from inspector.store.usage import Orphans, Space, Usage
from inspector.support.errors import InspectorError
from inspector.support.keys import Key

ROOT = ""
GONE = "the row is no longer in the database"
# A read ends at about this size, so that memory stays flat and no writer waits to clean up behind it.
BATCH_BYTES = 4_000_000


class ThreadRow(NamedTuple):
    """What the index alone says of a thread. `ns` is the root namespace, or the outermost one if there is no root."""

    thread_id: str
    checkpoints: int
    ns: str
    first_id: str
    head_id: str
    newest_id: str
    newest_ns: str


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


class Write(Struct, frozen=True):
    task_id: str
    task_path: str
    index: int
    channel: str
    value: Value
    size: int
    # Orders the writes of one checkpoint by when they were made.
    serial: int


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


# A thread's id, and the stored bytes of one of its writes.
ScannedWrite = tuple[str, bytes]
# Takes a blob's column (`checkpoint`, `metadata`, or `value:` and a write's channel), its type and its bytes.
Rewrite = Callable[[str, str | None, bytes], bytes]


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


class ThreadRows(Protocol):
    """What it takes to read a thread."""

    def links(self, thread_id: str) -> list[Link]:
        """Every checkpoint of a thread, by namespace and then by id."""

    def checkpoints(self, keys: Sequence[Key]) -> Iterator[Checkpoint]:
        """One for each key. A row that is damaged or gone has a body with a `problem`."""

    def writes(self, key: Key) -> list[Write]:
        """What the tasks that started from a checkpoint wrote, in the order LangGraph applies it."""

    def task_starts(self, thread_id: str) -> dict[str, str]:
        """The id of each task that left a row, to the id of the checkpoint it started from."""

    def write_sizes(self, thread_id: str) -> dict[Key, int]:
        """The bytes of write rows by checkpoint, whether or not that checkpoint exists."""

    def orphans(self, thread_id: str) -> Iterator[Orphans]: ...


class Store(ThreadRows, Protocol):
    """Read-only and thread-safe. Every read is short, and none raises for one bad row."""

    @property
    def name(self) -> str:
        """How the user would name the database. It never holds a password."""

    @property
    def short_name(self) -> str: ...

    @property
    def advice(self) -> Advice: ...

    @property
    def capabilities(self) -> Capabilities: ...

    def size(self) -> int:
        """Bytes on disk."""

    def threads(self, newest: int | None = None) -> list[ThreadRow]:
        """In no set order. With `newest`, all but that many of the newest may be left out."""

    def thread_ids(self, prefix: str, most: int) -> list[str]:
        """Ids that start with `prefix`, in order. One that equals it may come alone."""

    def read_ahead(self, thread_ids: Iterable[str]) -> Iterator[tuple[str, ThreadRows]]:
        """Each id in its turn, with where to read that thread: this store, or rows that came with their neighbours."""

    def headers(self, keys: Sequence[Key]) -> list[CheckpointHeader | None]:
        """One for each of a few hundred keys, in one read. None where a row is large or unusual."""

    def heads(self, keys: Sequence[Key]) -> Iterator[tuple[Checkpoint, list[Write]]]:
        """Each with its writes. Values that do not bear on how a run stands may be left unread."""

    def inputs(self, keys: Sequence[Key]) -> Iterator[Checkpoint]:
        """For a preview: long texts may be cut, and large values left unread."""

    def usage(self, thread_id: str | None = None) -> Iterator[list[Usage]]:
        """Of one thread or all, in batches. All of a thread's pieces come before the next thread's."""

    def space(self) -> Space: ...

    def waste(self) -> Iterator[Waste]: ...

    def other_tables(self) -> dict[str, int]:
        """The bytes in each table that is not LangGraph's checkpointer's."""

    def orphans(self, thread_id: str | None = None) -> Iterator[Orphans]: ...

    def threads_with_errors(self) -> set[str]:
        """Those in which a task failed, at any step."""

    def scan(self, thread_id: str | None = None) -> Iterator[ScannedCheckpoint]:
        """Every checkpoint, by thread, namespace and id."""

    def scan_writes(self, thread_id: str | None = None) -> Iterator[ScannedWrite]:
        """Every write, in no set order. In a damaged file, some may come twice."""

    def is_in_use(self) -> bool:
        """Whether an application may have it open."""

    def copy_to(self, path: str, other_tables: bool, rewrite: Rewrite | None = None) -> Copy: ...

    def is_stored_at(self, path: str) -> bool:
        """Whether writing to `path` would touch the database."""

    def mark(self) -> Any:
        """This moment in the life of the database, for `changes_since`."""

    def changes_since(self, mark: Any, thread_id: str | None = None) -> set[str] | None:
        """The threads with rows written since. None if nothing has changed, or if `thread_id` surely has not."""

    def follow(self) -> Follower: ...

    def release(self) -> None:
        """Let go of whatever a writer would notice, until the next read."""

    def close(self) -> None: ...


def refuse_source(store: Store, out: str) -> None:
    if store.is_stored_at(out):
        raise InspectorError(f"{out} is the source, which lgi never changes. Give --out another name.")
