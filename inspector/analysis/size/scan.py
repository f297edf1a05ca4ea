"""Where a database's bytes are: by kind, by channel and by thread."""

from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from inspector.analysis.scan import Scan
from inspector.history.namespaces import without_ids
from inspector.store.protocol import Store
from inspector.store.sqlite.recording_usage import TABLES, Content, RecordingUsage
from inspector.store.usage import Space, Usage

# Each kind of byte that is not a channel's, and how it reads. With `channel_values` and `writes`, they make the file.
OVERHEADS = {
    "checkpoint_bookkeeping": "checkpoint bookkeeping",
    "unreadable": "unreadable checkpoints",
    "metadata": "metadata",
    "recording": "the recording's tables",
    "other_tables": "other tables",
    "indexes_and_overhead": "indexes, keys and page overhead",
    "free_pages": "free pages",
    "wal": "write-ahead log",
}


class ThreadSize(NamedTuple):
    thread_id: str
    bytes: int
    repeated_bytes: int
    compressed_away: int

    @property
    def disk_bytes(self) -> int:
        return self.bytes - self.compressed_away

    def plus(self, size: int, repeated: int, compressed_away: int) -> "ThreadSize":
        return ThreadSize(
            self.thread_id, self.bytes + size, self.repeated_bytes + repeated, self.compressed_away + compressed_away
        )


class SizeScan(Scan):
    """Totals that fill in as `scan` is consumed. It keeps a few numbers for each thread, and nothing for each row."""

    def __init__(
        self,
        store: Store,
        thread_id: str | None = None,
        channels_by_thread: bool = False,
        among: Sequence[str] | None = None,
    ) -> None:
        """Of one thread, of those `among`, or of the whole database."""
        self._among = among
        self.is_whole = thread_id is None and among is None
        self._store = store
        self.thread_id = thread_id
        self.total = Usage("", "", {})
        self.threads: list[ThreadSize] = []
        # Of one thread only. The runs of a subgraph count together, under its node names.
        self.namespaces: dict[str, Usage] = {}
        self.tables: dict[str, int] = {}
        # Of a recording's own tables: the bytes in this scan's scope, and whose they are.
        self.recorded: Counter[Content] | None = None
        self.recording: RecordingUsage | None = None
        self.space = Space(0, 0, 0, 0)
        self.is_complete = False
        self.changed_meanwhile = False
        self._by_channel: dict[str, array[int]] | None = {} if channels_by_thread else None

    def scan(self) -> Iterator[float]:
        mark, self.space = self._store.mark(), self._store.space()
        among = self._among
        for batch in self._store.usage(self.thread_id) if among is None else self._store.usage_of(among):
            for piece in batch:
                self._add(piece)
            yield self._share_done
        if self.is_whole:
            self.tables = self._store.other_tables()
        if recording := self._store.recording:
            usage = RecordingUsage(recording)
            yield from (self._share_done for _ in usage.scan())
            self._add_recording(usage)
        if self._store.capabilities.disk_usage:
            self.space = self._store.space()
        elif self.is_whole:  # the rows are all there is, so bytes written meanwhile must not pass for overhead
            self.space = Space(self.total.disk_bytes, 0, self.total.disk_bytes, 0)
        self.is_complete = True
        written = self._store.changes_since(mark, self.thread_id)
        self.changed_meanwhile = written is not None and (among is None or not written.isdisjoint(among))
        yield 1

    @property
    def _share_done(self) -> float:
        if self._among is not None:
            return min(len(self.threads) / max(len(self._among), 1), 1)
        return min(self.total.disk_bytes / max(self.space.page_bytes - self.space.free_bytes, 1), 1)

    @property
    def repeated_bytes(self) -> int:
        return sum(channel.repeated_bytes for channel in self.total.channels.values())

    def breakdown(self) -> dict[str, int]:
        """Less `total.compressed_away`, it adds up to the file or, for some threads, to those on disk."""
        parts = parts_of(self.total)
        if self.recorded is not None:
            parts["recording"] = self.recorded.total()
        if self.is_whole:
            space, tables = self.space, sum(self.tables.values())
            rest = space.page_bytes - space.free_bytes - self.total.disk_bytes - tables - parts.get("recording", 0)
            parts["other_tables"] = tables
            parts["indexes_and_overhead"] = max(rest, 0) if self.is_complete else 0
            parts["free_pages"] = space.free_bytes
            # Pages that are only in the log are counted above, for what they hold.
            parts["wal"] = max(space.file_bytes - space.page_bytes, 0)
        return parts

    def threads_holding(self, channel: str) -> list[ThreadSize]:
        assert self._by_channel is not None
        numbers = self._by_channel.get(channel, array("q"))[:]
        sums: dict[int, ThreadSize] = {}
        for place, *sizes in zip(*(numbers[start::4] for start in range(4)), strict=True):
            known = sums.get(place)
            sums[place] = known.plus(*sizes) if known else ThreadSize(self.threads[place].thread_id, *sizes)
        return list(sums.values())

    def _add_recording(self, usage: RecordingUsage) -> None:
        self.recording, own = usage, dict(usage.by_thread)
        if self.is_whole:
            self.recorded = usage.whole({name: self.tables.pop(name) for name in TABLES if name in self.tables})
        else:
            ids = self._among or () if self.thread_id is None else [self.thread_id]
            own = {thread_id: own.get(thread_id, Counter()) for thread_id in ids}
            self.recorded = sum(own.values(), Counter())
        self.threads[:] = [size.plus(own.pop(size.thread_id, Counter()).total(), 0, 0) for size in self.threads]
        self.threads += (ThreadSize(thread_id, sizes.total(), 0, 0) for thread_id, sizes in own.items())

    def _add(self, piece: Usage) -> None:
        self.total.add(piece)
        size, repeated = piece.bytes, sum([channel.repeated_bytes for channel in piece.channels.values()])
        threads = self.threads
        if threads and threads[-1].thread_id == piece.thread_id:
            threads[-1] = threads[-1].plus(size, repeated, piece.compressed_away)
        else:
            threads.append(ThreadSize(piece.thread_id, size, repeated, piece.compressed_away))
        if self.thread_id is not None:
            name = without_ids(piece.ns)
            self.namespaces.setdefault(name, Usage(piece.thread_id, name, {})).add(piece)
        if self._by_channel is not None:
            for name, channel in piece.channels.items():
                numbers = self._by_channel.setdefault(name, array("q"))
                numbers.extend((len(threads) - 1, channel.bytes, channel.repeated_bytes, channel.compressed_away))


def parts_of(usage: Usage) -> dict[str, int]:
    values = sum(channel.checkpoint_bytes for channel in usage.channels.values())
    return {
        "channel_values": values,
        "writes": usage.write_bytes,
        "checkpoint_bookkeeping": usage.blob_bytes - values - usage.unreadable_bytes,
        "unreadable": usage.unreadable_bytes,
        "metadata": usage.metadata_bytes,
    }
