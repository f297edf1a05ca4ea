"""Taking rows out of a source and putting them back. Only `lgi prune` does, and only some stores can."""

from abc import ABC, abstractmethod
from collections.abc import Container, Hashable, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, NamedTuple

from inspector.store.recorded import RecordedRows, Row
from inspector.support.keys import Key

if TYPE_CHECKING:
    from inspector.store.protocol import Store


class Contended(Exception):
    """The application is changing the same rows. The transaction was rolled back."""


class HeldBlob(NamedTuple):
    """A value that is stored apart from the checkpoints that hold it, some of which are to go."""

    # The oldest of those, which goes last.
    holder: Key
    channel: str
    version: str
    size: int
    # Whether a checkpoint that stays holds it too. It then stays, and is only copied to the backup.
    is_shared: bool
    # Whether it counts in the holder's `Link.added_size`, and not in that of an older one that stays.
    is_charged: bool


class Removal(NamedTuple):
    """Rows of one thread."""

    # Each checkpoint with its writes, or writes alone.
    keys: Sequence[Key] = ()
    blobs: Sequence[HeldBlob] = ()
    recorded: RecordedRows | None = None
    # Of a recording's values, which belong to no one thread.
    value_ids: Sequence[int] = ()


class Rows(NamedTuple):
    """As they are stored, in the order they were written. A cell is None, a number, text or bytes."""

    table: str
    columns: list[str]
    rows: list[Sequence[Any]]


class Editor(ABC):
    """Until `open`, it has changed and locked nothing. Inside `transaction`, every method is part of that."""

    # `SQLite` or `Postgres`. Rows go back only into the kind that they came from.
    kind: str
    # Whether the Sends of a checkpoint before format 4 are joined to it from its parent's writes as it is read.
    joins_sends = False

    @abstractmethod
    def space_advice(self) -> str:
        """What becomes of the room that deleted rows leave."""

    def blobs(self, keys: Sequence[Key]) -> list[HeldBlob]:
        """Those that these checkpoints hold. One that none holds is left alone: its checkpoint may be on its way."""
        return []

    def unused_values(self, going: Container[Row]) -> dict[int, int]:
        """By id, the size of each value of a recording that no row leads to, but for those `going`."""
        return {}

    @abstractmethod
    def open(self) -> None:
        """Raises `InspectorError` if the database cannot be written, or not without side effects."""

    @abstractmethod
    def place(self) -> str:
        """Equal for the same tables in the same database, whoever connects. It holds no password."""

    @abstractmethod
    def stamps(self, thread_ids: Sequence[str]) -> dict[str, Hashable]:
        """For each thread with any row, something that is unequal once a saver has added, replaced or deleted one."""

    @abstractmethod
    def present(self, keys: Sequence[Key]) -> set[Key]:
        """Those of these checkpoints that exist."""

    @abstractmethod
    def read(self, removals: Sequence[Removal]) -> list[list[Rows] | None]:
        """For each, its rows. None if they cannot be read exactly as they are stored."""

    @abstractmethod
    def transaction(self) -> "AbstractContextManager[Store]":
        """Gives the database as the transaction sees it. Any exception rolls it back. May raise `Contended`."""

    @abstractmethod
    def delete(self, removals: Sequence[Removal]) -> int:
        """Gives how many checkpoints went."""

    @abstractmethod
    def insert(self, tables: Sequence[Rows]) -> dict[str, int]:
        """A row that is there is left as it is. Gives how many each table gained."""

    def would_clash(self, tables: Sequence[Rows]) -> bool:
        """Whether a thread that has started again could take these rows for its own."""
        return False

    @abstractmethod
    def close(self) -> None: ...
