"""Finding where a text first appeared."""

from collections.abc import Callable, Iterator
from itertools import groupby
from typing import NamedTuple

from msgspec.structs import replace

from inspector.analysis.memory import search_memory
from inspector.analysis.provenance import search as provenance
from inspector.api.records import CallName, Hit
from inspector.api.selection import EVERY_THREAD, Selector, chosen_rows
from inspector.api.source import Source
from inspector.codec.channels import START
from inspector.history.thread import Thread
from inspector.history.unreadable import Skipped, unreadable_rows
from inspector.store.long_term import LongTermMemory, MemoryItem, left_out
from inspector.store.recorded import skipped_warning
from inspector.support.errors import InspectorError
from inspector.support.pacing import Progress, unwatched
from inspector.support.paths import format_path


class HitView(NamedTuple):
    hit: provenance.Hit
    # If it is in long-term memory, and so in no thread.
    item: MemoryItem | None = None

    @property
    def is_a_nodes_write(self) -> bool:
        return self.hit.where == "state" and any(node != START for node in self.hit.nodes)

    def record(self) -> Hit:
        hit = self.hit
        place = (*hit.key, hit.step, hit.where, format_path(hit.path))
        found = Hit(*place, hit.nodes, hit.tool, hit.excerpt[1], "".join(hit.excerpt), hit.call and CallName(*hit.call))
        return replace(found, namespace=list(self.item.namespace), key=self.item.key) if self.item else found


def search(
    source: Source,
    text: str,
    thread: str | None = None,
    regex: bool = False,
    match_case: bool = False,
    progress: Progress = unwatched,
    warn: Callable[[str], object] = lambda _: None,
    selector: Selector = EVERY_THREAD,
) -> Iterator[HitView | None]:
    """Newest thread first, and then the Store. None comes between them, so that a caller can show what it has."""
    query = provenance.Query(text, regex, match_case)
    rows, recording = chosen_rows(source, thread, selector, progress), source.database.store.recording
    threads, is_whole = source.each_thread(thread, progress, rows), thread is None and rows is None
    if rows == []:
        warn(selector.nothing_found)

    skipped = Skipped()

    def noting_skips() -> Iterator[Thread]:
        for each in threads:
            yield each
            skipped.add(unreadable_rows(each))

    def hits() -> Iterator[HitView | None]:
        recorded = provenance.RecordedSearch(recording, query) if recording else None
        yield from (HitView(hit) if hit else None for hit in provenance.search(noting_skips(), query, recorded))
        for warning in skipped.sentences():
            warn(warning)
        if recorded:
            yield from map(HitView, recorded.without_checkpoints() if is_whole else ())
            for warning in skipped_warning(recorded.skipped):
                warn(warning)
        try:
            if is_whole and (memory := source.database.store.long_term_memory):
                yield from (found and HitView(*found) for found in search_memory(memory, query))
        except InspectorError as error:
            warn(left_out(error))

    return hits()


def items_holding(memory: LongTermMemory, text: str, regex: bool) -> Iterator[MemoryItem]:
    items = (found[1] for found in search_memory(memory, provenance.Query(text, regex)) if found)
    return (item for item, _ in groupby(items))
