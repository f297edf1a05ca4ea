"""Finding where a text first appeared."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from inspector.analysis.provenance import search as provenance
from inspector.api.records import CallName, Hit
from inspector.api.source import Source
from inspector.history.thread import Thread
from inspector.history.unreadable import Skipped, unreadable_rows
from inspector.store.recorded import skipped_warning
from inspector.support.pacing import Progress, unwatched
from inspector.support.paths import format_path


class HitView(NamedTuple):
    hit: provenance.Hit

    def record(self) -> Hit:
        hit = self.hit
        place = (*hit.key, hit.step, hit.where, format_path(hit.path))
        return Hit(*place, hit.nodes, hit.tool, hit.excerpt[1], "".join(hit.excerpt), hit.call and CallName(*hit.call))


def search(
    source: Source,
    text: str,
    thread: str | None = None,
    regex: bool = False,
    match_case: bool = False,
    progress: Progress = unwatched,
    warn: Callable[[str], object] = lambda _: None,
) -> Iterator[HitView | None]:
    """Newest thread first. None marks the end of each, so that a caller can show what it has so far."""
    query = provenance.Query(text, regex, match_case)
    threads, recording = source.each_thread(thread, progress), source.database.store.recording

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
            yield from map(HitView, recorded.without_checkpoints() if thread is None else ())
            for warning in skipped_warning(recorded.skipped):
                warn(warning)

    return hits()
