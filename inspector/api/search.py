"""Finding where a text first appeared."""

from collections.abc import Iterator
from typing import NamedTuple

from inspector.analysis.provenance import search as provenance
from inspector.api.records import Hit
from inspector.api.source import Source
from inspector.support.pacing import Progress, unwatched
from inspector.support.paths import format_path


class HitView(NamedTuple):
    hit: provenance.Hit

    def record(self) -> Hit:
        hit = self.hit
        place = (*hit.key, hit.step, hit.where, format_path(hit.path))
        return Hit(*place, hit.nodes, hit.tool, hit.excerpt[1], "".join(hit.excerpt))


def search(
    source: Source,
    text: str,
    thread: str | None = None,
    regex: bool = False,
    match_case: bool = False,
    progress: Progress = unwatched,
) -> Iterator[HitView | None]:
    """Newest thread first. None marks the end of each, so that a caller can show what it has so far."""
    query = provenance.Query(text, regex, match_case)
    return (HitView(hit) if hit else None for hit in provenance.search(source.each_thread(thread, progress), query))
