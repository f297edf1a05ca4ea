"""Sizes for browsing: a tree whose levels are measured as they are entered, and each thread's sizes over time."""

from collections.abc import Iterator

from inspector.analysis.size.parts import Series, scan_series
from inspector.analysis.size.scan import OVERHEADS
from inspector.analysis.size.tree import Level, Place, SizeNode, SizeTree
from inspector.api.sizes import Describe
from inspector.api.source import Source
from inspector.history.namespaces import without_ids
from inspector.support.cache import Cache

__all__ = ["Level", "Place", "SizeBrowser", "SizeNode"]

_SERIES_KEPT = 8
_EXPLANATIONS = {
    "checkpoint bookkeeping": "Each checkpoint's id, channel names, and the versions that tell what runs next.",
    "metadata": "Each checkpoint's step and source, and whatever the run's config added.",
    OVERHEADS["recording"]: "What the recorder adds to checkpoints. A value that several threads use is no thread's.",
    "free pages": "Left by deleted rows. SQLite reuses them, and VACUUM gives them back.",
    "write-ahead log": "The -wal file, less the pages that are only there, which count for what they hold.",
    "unreadable checkpoints": "Encrypted, pickled or damaged rows, whose channels cannot be told apart.",
    "keys and headers": "The names of fields, the names of classes, and the lengths of lists.",
}


class SizeBrowser:
    def __init__(self, source: Source, describe: Describe) -> None:
        tree = SizeTree(source.database, describe)
        self.roots: dict[str, Level] = {"Threads": tree.by_thread, "Channels": tree.by_channel, "Nodes": tree.by_node}
        self.caveats = source.lacks("exact_sizes", "disk_usage")
        self._database = source.database
        self._series: Cache[tuple[str, str | None], Series] = Cache(_SERIES_KEPT)

    def explanation(self, node: SizeNode) -> str:
        """Of bytes that are no one's data."""
        known = {**_EXPLANATIONS, OVERHEADS["indexes_and_overhead"]: self._database.store.advice.overhead}
        return known.get(node.name, "") if node.is_overhead else ""

    def series(self, place: Place) -> Series | None:
        """As much as `read_series` has read. This reads nothing."""
        return self._series.get((place.thread_id, place.group))

    def has_whole_series(self, place: Place) -> bool:
        series = self.series(place)
        return series is not None and len(series.steps) == series.expected

    def read_series(self, place: Place) -> Iterator[None]:
        """Yields whenever `series` has more to give."""
        thread = self._database.thread(place.thread_id)
        for series in scan_series(thread, without_ids(thread.top) if place.group is None else place.group):
            self._series.put((place.thread_id, place.group), series)
            yield
