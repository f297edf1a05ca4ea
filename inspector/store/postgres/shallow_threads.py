"""Threads of the shallow saver, which overwrites its one checkpoint at every step.

A second read may find the row gone, so a thread is read whole, at one moment, as it is opened.
"""

from inspector.store.postgres.rows import Row, Rows
from inspector.store.records import Link, WriteRow
from inspector.support.cache import Cache
from inspector.support.keys import Key

# More than a batch of a compaction, whose threads are opened before any is copied.
_KEPT_BYTES = 80_000_000


class ShallowThreads:
    def __init__(self, rows: Rows) -> None:
        self._reader = rows
        self._kept: Cache[Key, tuple[Row, list[WriteRow]]] = Cache(_KEPT_BYTES, at_least=8)

    def __contains__(self, key: Key) -> bool:
        return self._kept.get(key) is not None

    def links(self, thread_id: str) -> list[Link]:
        links = []
        for row, writes in self._reader.whole_thread(thread_id):
            self._kept.put(row.key, (row, writes), 4000 + row.size + sum(write.size or 0 for write in writes))
            links.append(Link(row.key.ns, row.key.checkpoint_id, None, row.size, row.metadata_size, 0))
        return sorted(links, key=lambda link: link.ns)

    def row(self, key: Key) -> Row | None:
        kept = self._kept.get(key)
        return kept[0] if kept else None

    def writes(self, key: Key) -> list[WriteRow]:
        kept = self._kept.get(key)
        return kept[1] if kept else []
