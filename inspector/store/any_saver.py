"""The Store for a saver that lgi knows nothing of. It is asked for its rows, here or in the user's own Python."""

import base64
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol, TypeVar

from inspector.codec.blobs import read_blob
from inspector.inprocess.past import Stored
from inspector.inprocess.saved_rows import ListedGraph, RowOutline, SavedRow, SaverFailed
from inspector.store.held import BlobRow, checkpoint_at, saved_of, writes_of
from inspector.store.protocol import Checkpoint, Key, Link, Store, ThreadRow, Write, thread_rows
from inspector.store.records import Alert, Saved, WriteRow
from inspector.support.cache import Cache
from inspector.support.cancel import stop_if_cancelled
from inspector.support.errors import InspectorError, without_passwords

T = TypeVar("T")
_ROW_BYTES = 32_000_000
_OUTLINES = 50
_MOST_KEYS = 200
# Redis's saver stops there, and does not say so.
_SILENT_LIMIT = 10_000
_NONE_LISTED = Alert("none listed", "The saver listed no thread. Some cannot: if it holds any, name the THREAD.")
_MAY_BE_CUT = Alert("may be cut", f"The saver listed exactly {_SILENT_LIMIT:,} checkpoints, so it may hold more.")
_Rows = tuple[BlobRow | None, list[WriteRow]]


class Reader(Protocol):
    """Each raises `SaverFailed`."""

    def threads(self) -> list[ListedGraph]: ...

    def outline(self, thread_id: str) -> list[RowOutline]: ...

    def rows(self, keys: list[list[str]]) -> list[SavedRow | None]: ...


def open_any_saver(saver: Any) -> "AnySaverStore":
    from inspector.inprocess.savers import SaverReader

    return AnySaverStore(SaverReader(saver), f"the {type(saver).__name__}")


class AnySaverStore(Store):
    """A saver lists threads only by reading every row, so the list is kept until `mark` is asked for."""

    def __init__(
        self, reader: Reader, name: str, address: tuple[str, ...] = (), close: Callable[[], None] = lambda: None
    ) -> None:
        self._reader, self._name, self._address, self._close = reader, name, address, close
        self._turn = threading.RLock()
        self._listed: dict[str, ThreadRow] | None = None
        self._alert: Alert | None = None
        # Those that were asked for by their ids, which is all that shows of a saver that cannot list.
        self._named: dict[str, ThreadRow] = {}
        self._outlines: Cache[str, list[RowOutline]] = Cache(_OUTLINES)
        self._rows: Cache[Key, _Rows] = Cache(_ROW_BYTES, at_least=2)

    @property
    def name(self) -> str:
        return self._name

    @property
    def address(self) -> tuple[str, ...]:
        return self._address

    @property
    def alert(self) -> Alert | None:
        return self._alert

    def threads(self, newest: int | None = None) -> list[ThreadRow]:
        with self._turn:
            if self._listed is None:
                try:
                    self._listed = thread_rows(self._asked(self._reader.threads))
                except InspectorError:
                    if not self._named:
                        raise
                    self._listed = {}
                total = sum(row.checkpoints for row in self._listed.values())
                self._alert = _MAY_BE_CUT if total == _SILENT_LIMIT else None if total or self._named else _NONE_LISTED
            return list((self._listed or self._named).values())

    def thread_ids(self, prefix: str, most: int) -> list[str]:
        if prefix and self.links(prefix):
            return [prefix]
        try:
            return super().thread_ids(prefix, most)
        except InspectorError:
            raise InspectorError(
                f"There is no thread '{prefix}' in {self.name}, which cannot list its threads. Give the whole id."
            ) from None

    def links(self, thread_id: str) -> list[Link]:
        rows = self._outline(thread_id)
        return [Link(*row[:5], serial=row.size) for row in rows]

    def checkpoints(self, keys: Sequence[Key]) -> Iterator[Checkpoint]:
        return (checkpoint_at(key, row) for key, (row, _) in zip(keys, self._read(keys), strict=True))

    def writes(self, key: Key) -> list[Write]:
        return writes_of(next(self._read([key]))[1])

    def close(self) -> None:
        self._close()

    def task_starts(self, thread_id: str) -> dict[str, str]:
        return {task_id: row.checkpoint_id for row in self._outline(thread_id) for task_id in row.task_ids}

    def write_sizes(self, thread_id: str) -> dict[Key, int]:
        return {Key(thread_id, *row[:2]): row.write_size for row in self._outline(thread_id) if row.task_ids}

    def saved(self, keys: Sequence[Key]) -> Iterator[Saved]:
        return (saved_of(*rows) for rows in self._read(keys))

    def mark(self) -> None:
        with self._turn:
            self._listed = None
            self._outlines.clear()
            self._rows.clear()

    def changes_since(self, mark: None, thread_id: str | None = None) -> None:
        """A saver does not tell."""

    def _outline(self, thread_id: str) -> list[RowOutline]:
        with self._turn:
            if (rows := self._outlines.get(thread_id)) is None:
                rows = sorted(self._asked(lambda: self._reader.outline(thread_id)), key=lambda row: row[:2])
                graphs: dict[str, list[str]] = {}
                for row in rows:
                    graphs.setdefault(row.ns, []).append(row.checkpoint_id)
                self._named.pop(thread_id, None)
                self._named |= thread_rows((thread_id, len(ids), ns, ids[0], ids[-1]) for ns, ids in graphs.items())
                self._outlines.put(thread_id, rows)
            return rows

    def _read(self, keys: Sequence[Key]) -> Iterator[_Rows]:
        for place, key in enumerate(keys):
            with self._turn:
                if (rows := self._rows.get(key)) is None:
                    ahead = (each for each in keys[place + 1 : place + _MOST_KEYS] if self._rows.get(each) is None)
                    rows = self._fetch([key, *ahead])
            yield rows

    def _fetch(self, keys: list[Key]) -> _Rows:
        """Gives the first."""
        found = list(map(_rows_of, keys, self._asked(lambda: self._reader.rows(list(map(list, keys))))))
        for key, (row, writes) in zip(keys, found, strict=False):
            self._rows.put(key, (row, writes), 500 + (row.size if row else 0) + sum(each.size for each in writes))
        return found[0]

    def _asked(self, ask: Callable[[], T]) -> T:
        stop_if_cancelled()
        try:
            return ask()
        except SaverFailed as failure:
            raise InspectorError(without_passwords(str(failure), [str(failure)])) from None


def _rows_of(key: Key, row: SavedRow | None) -> _Rows:
    if row is None:
        return None, []
    metadata, apart = (
        read_blob(*_typed(row.metadata)),
        {name: read_blob(*_typed(each)) for name, each in row.apart.items()},
    )
    writes = [
        WriteRow(write.task_id, "", write.position, write.channel, tag, len(data), data)
        for write in row.writes
        for tag, data in [_typed(write.value)]
    ]
    return BlobRow(key, row.parent_id, *_typed(row.checkpoint), metadata, len(_typed(row.metadata)[1]), apart), writes


def _typed(stored: Stored) -> tuple[str, bytes]:
    return stored.tag, base64.b64decode(stored.base64)
