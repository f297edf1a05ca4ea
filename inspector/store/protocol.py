"""What the layers above may ask of a database, whatever its kind."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

from msgspec import Struct

from inspector.codec.checkpoint import Body, Glance, Metadata
from inspector.codec.value import Value
from inspector.store.usage import Orphans, Space, Usage

ROOT = ""


class Key(NamedTuple):
    thread_id: str
    ns: str
    checkpoint_id: str


class ThreadRow(NamedTuple):
    """What the index alone says of a thread. `ns` is the root namespace, or the outermost one if there is no root."""

    thread_id: str
    checkpoints: int
    ns: str
    first_id: str
    head_id: str
    newest_id: str
    newest_ns: str


class Link(Struct, frozen=True, gc=False):
    """A checkpoint's place in the tree, read without its blobs."""

    ns: str
    checkpoint_id: str
    parent_id: str | None
    size: int
    metadata_size: int
    # Grows as rows are written, so it changes when an id is put again.
    serial: int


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


class Mark(NamedTuple):
    """A moment in the life of a database. Marks differ if it changed between them."""

    # Differs if the database was replaced, so that nothing read before can be trusted.
    identity: Hashable
    state: Hashable
    last_checkpoint: int
    last_write: int


class Copy(Protocol):
    """A new SQLite database, being filled with a store's rows."""

    def add(self, keys: Sequence[Key]) -> list[Key]:
        """Copy these checkpoints and their writes. Returns those that are too damaged to copy."""

    def finish(self) -> None: ...


class Store(Protocol):
    """Read-only and thread-safe. Every read is short, and none raises for one bad row."""

    @property
    def name(self) -> str:
        """How the user would name the database."""

    def size(self) -> int:
        """Bytes on disk."""

    def threads(self) -> list[ThreadRow]: ...

    def thread_ids(self, prefix: str, most: int) -> list[str]:
        """Ids that start with `prefix`, in order."""

    def links(self, thread_id: str) -> list[Link]:
        """Every checkpoint of a thread, by namespace and then by id."""

    def checkpoints(self, keys: Sequence[Key]) -> Iterator[Checkpoint]:
        """One for each key. A row that is damaged or gone has a body with a `problem`."""

    def glances(self, keys: Sequence[Key]) -> list[Glance | None]:
        """One for each of a few hundred keys, in one read. None where a row is large or unusual."""

    def writes(self, key: Key) -> list[Write]:
        """What the tasks that started from a checkpoint wrote, in the order LangGraph applies it."""

    def task_starts(self, thread_id: str) -> dict[str, str]:
        """The id of each task that left a row, to the id of the checkpoint it started from."""

    def write_sizes(self, thread_id: str) -> dict[Key, int]:
        """The bytes of write rows by checkpoint, whether or not that checkpoint exists."""

    def usage(self, thread_id: str | None = None) -> Iterator[list[Usage]]:
        """Of one thread or all, in batches. All of a thread's pieces come before the next thread's."""

    def space(self) -> Space: ...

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

    def mark(self) -> Mark: ...

    def threads_written_since(self, mark: Mark) -> set[str]: ...

    def rest(self) -> None:
        """Let go of whatever a writer would notice, until the next read."""

    def close(self) -> None: ...
