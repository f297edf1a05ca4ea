"""What the layers above may ask of a database, whatever its kind."""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple, Protocol

from msgspec import Struct

from inspector.codec.checkpoint import Body, Metadata
from inspector.codec.value import Value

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


class Mark(NamedTuple):
    """A moment in the life of a database. Marks differ if it changed between them."""

    # Differs if the database was replaced, so that nothing read before can be trusted.
    identity: Hashable
    state: Hashable
    last_checkpoint: int
    last_write: int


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

    def writes(self, key: Key) -> list[Write]:
        """What the tasks that started from a checkpoint wrote, in the order LangGraph applies it."""

    def task_starts(self, thread_id: str) -> dict[str, str]:
        """The id of each task that left a row, to the id of the checkpoint it started from."""

    def mark(self) -> Mark: ...

    def threads_written_since(self, mark: Mark) -> set[str]: ...

    def close(self) -> None: ...
