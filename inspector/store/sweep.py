"""Some of a store's threads, as a pass over all their rows reads them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

from inspector.codec.checkpoint import CheckpointHeader
from inspector.store.records import (
    Checkpoint,
    ControlWrites,
    ScannedCheckpoint,
    ScannedWrite,
    ThreadRow,
    ThreadRows,
    Write,
)
from inspector.store.usage import Orphans
from inspector.support.keys import Key

if TYPE_CHECKING:
    from inspector.store.protocol import Store


class Sweep:
    """Each method is the store's own, for these threads alone. This one asks the store, a thread at a time."""

    def __init__(self, store: "Store", rows: Sequence[ThreadRow] | None, thread_ids: Sequence[str] = ()) -> None:
        """With None for `rows`, it is the whole store. `thread_ids` can name a thread that has no row."""
        self._store, self._rows = store, rows
        self._scopes: Sequence[str | None] = [None] if rows is None else thread_ids or [row.thread_id for row in rows]

    def threads(self) -> Sequence[ThreadRow]:
        return self._store.threads() if self._rows is None else self._rows

    def headers(self, keys: Sequence[Key]) -> list[CheckpointHeader | None]:
        return self._store.headers(keys)

    def heads(self, keys: Sequence[Key]) -> Iterator[tuple[Checkpoint, list[Write]]]:
        return self._store.heads(keys)

    def read_ahead(self, thread_ids: Iterable[str]) -> Iterator[tuple[str, ThreadRows]]:
        return self._store.read_ahead(thread_ids)

    def threads_with_errors(self) -> set[str]:
        """Those that an index shows, even where the rows are damaged. `scan_writes` shows any others."""
        return self._store.threads_with_errors() if self._rows is None else set()

    def orphans(self) -> Iterable[Orphans]:
        return chain.from_iterable(map(self._store.orphans, self._scopes))

    def control_writes(self) -> Iterable[ControlWrites]:
        return chain.from_iterable(map(self._store.control_writes, self._scopes))

    def scan_writes(self) -> Iterable[ScannedWrite]:
        return chain.from_iterable(map(self._store.scan_writes, self._scopes))

    def scan(self) -> Iterable[ScannedCheckpoint]:
        return chain.from_iterable(map(self._store.scan, self._scopes))


class Split(NamedTuple):
    """A pass, in parts for other processes."""

    # What opens the store there, with any password.
    db: str
    schema: str | None
    # Each is for that store's `sweeps_of`.
    parts: Iterable[bytes]
    # By default they wait for a server part of the time. Each takes some 70 MB.
    processes: int = 3
    # Nothing is waited for, so the process that shares the parts out takes some too.
    is_local: bool = False
