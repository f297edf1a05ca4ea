"""Where the bytes are, in a database or in one thread."""

from collections import deque
from collections.abc import Callable, Iterator

from inspector.analysis.scan import Scan
from inspector.analysis.size.memory import MemorySizes, measured_memory
from inspector.analysis.size.scan import SizeScan
from inspector.api.records import (
    ChannelSize,
    NamespaceSize,
    NodeSize,
    PartSize,
    RecordedSize,
    Sizes,
    StoreSize,
    ThreadSize,
)
from inspector.api.selection import EVERY_THREAD, Selector, chosen_rows
from inspector.api.source import Source
from inspector.codec.value import Value
from inspector.store.long_term import MemoryUsage
from inspector.store.recorded import skipped_warning
from inspector.support.errors import InspectorError
from inspector.support.pacing import Progress, unwatched
from inspector.support.units import count

# Gives a value in a few words.
Describe = Callable[[Value], str]
_CHANGED = "The database was written to during the scan, so the figures are not all of one moment."


class Measurement(Scan):
    """Totals that fill in as `scan` is consumed. A path's parts and the nodes' writes are added when asked for."""

    def __init__(
        self,
        source: Source,
        thread: str | None = None,
        path: str | None = None,
        ns: str = "",
        selector: Selector = EVERY_THREAD,
        progress: Progress = unwatched,
    ) -> None:
        if thread is None and path is not None:
            raise InspectorError("--path looks inside one thread. Name it: lgi sizes DB THREAD --path PATH.")
        if ns and path is None:
            raise InspectorError("--ns goes with --path. Without it, each of a thread's subgraphs is listed.")
        self._rows = rows = chosen_rows(source, thread, selector, progress)
        among = None if rows is None else [row.thread_id for row in rows]
        self.totals = SizeScan(source.database.store, None if thread is None else source.thread_id(thread), among=among)
        whose = "" if rows is None else f"{count(len(rows), 'thread')} of "
        self.name = self.totals.thread_id or whose + source.name
        self.parts: list[PartSize] | None = None
        # What the parts add up to, and what they cover.
        self.scope = ""
        self.nodes: list[NodeSize] | None = None
        self.memory: MemorySizes | None = None
        self._left_out = [selector.nothing_found] * (rows == [])
        self._source, self._path, self._ns = source, path, ns

    def scan(self) -> Iterator[float]:
        yield from self.totals.scan()
        if self.totals.is_whole:
            self.memory, self._left_out = measured_memory(self._source.database.store)

    def add_parts(self, describe: Describe) -> None:
        from inspector.api.size_parts import parts_of

        assert self._path is not None
        thread = self._source.thread_with_id(self.totals.thread_id or "")
        self.parts, self.scope = parts_of(thread.history, self.totals, self._ns, self._path, describe)

    def add_nodes(self, progress: Progress = unwatched) -> None:
        from inspector.analysis.size.parts import scan_nodes

        nodes = deque(scan_nodes(self._source.each_thread(self.totals.thread_id, progress, self._rows)), maxlen=1)[0]
        ranked = sorted(nodes.items(), key=lambda item: -item[1].total())
        self.nodes = [NodeSize(node, channels.total()) for node, channels in ranked]

    @property
    def warnings(self) -> list[str]:
        scan = self.totals
        skipped = skipped_warning(scan.recording.skipped if scan.recording else 0) + self._left_out
        return self._source.lacks("exact_sizes", "disk_usage") + [_CHANGED] * scan.changed_meanwhile + skipped

    def record(self) -> Sizes:
        scan = self.totals
        channels = [
            ChannelSize(name, usage.checkpoint_bytes, usage.write_bytes, usage.repeated_bytes, usage.disk_bytes)
            for name, usage in sorted(scan.total.channels.items(), key=lambda item: (-item[1].bytes, item[0]))
        ]
        threads = [
            ThreadSize(size.thread_id, size.bytes, size.repeated_bytes, size.disk_bytes)
            for size in sorted(scan.threads, key=lambda size: -size.bytes)
        ]
        breakdown = scan.breakdown() | ({"compression": -saved} if (saved := scan.total.compressed_away) else {})
        namespaces = [NamespaceSize(name, usage.bytes) for name, usage in scan.namespaces.items()]
        inside = (None if scan.thread_id is None else namespaces, self.parts, self.nodes)
        recorded = (
            None if scan.recorded is None else [RecordedSize(*of, size) for of, size in scan.recorded.most_common()]
        )
        store = _store_size(self.memory.total, list(map(_store_size, self.memory.largest))) if self.memory else None
        return Sizes(scan.space.file_bytes, breakdown, channels, threads, *inside, self.warnings, recorded, store)


def _store_size(usage: MemoryUsage, inside: list[StoreSize] | None = None) -> StoreSize:
    return StoreSize(list(usage.namespace), usage.items, usage.size, usage.vector_size, usage.expired, inside)
