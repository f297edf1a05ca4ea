"""The threads of a source that a selector chooses. Every command that takes selectors starts here."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

from inspector.api.selector import EVERY_THREAD, Selector, Selectors, parse_terms, selector_of
from inspector.api.source import Source
from inspector.history.database import newest_first
from inspector.history.metadata import ABSENT, dotted_keys, spelled, thread_metadata, value_at
from inspector.history.summary import Summary, summarise, with_next
from inspector.store.protocol import Store, ThreadRow
from inspector.support.errors import InspectorError, did_you_mean, listing
from inspector.support.pacing import Progress, counting, unwatched
from inspector.support.times import parse_time, time_of_id

__all__ = [
    "EVERY_THREAD", "MetadataKey", "Selector", "Selectors", "chosen_rows", "dotted_keys", "metadata_keys",
    "metadata_of", "metadata_text", "parse_terms", "refuse_unknown_keys", "select_threads", "selector_of",
    "unknown_key",
]  # fmt: skip

_BATCH = 300
_LONGEST_EXAMPLE = 40
_MOST_KEYS_LISTED = 12


def select_threads(
    source: Source, selector: Selector, limit: int | None = None, progress: Progress = unwatched
) -> list[ThreadRow]:
    """Newest first. A metadata key that no thread has is refused, with the nearest that exist."""
    if selector.needs_summary:
        summaries = candidate_summaries(source, selector, limit, progress)
        return [summary.row for summary in islice(filter(selector.takes_summary, summaries), limit)]
    return list(islice(chain.from_iterable(_candidates(source, selector, limit, progress)), limit))


def candidate_summaries(source: Source, selector: Selector, limit: int | None, progress: Progress) -> Iterator[Summary]:
    """Of the threads that pass every test but `takes_summary`, newest first. They are read as they are asked for."""
    for batch in _candidates(source, selector, limit, progress):
        for summary in summarise(store := source.database.store, batch, previews=False):
            yield with_next(store, summary) if selector.next else summary


def chosen_rows(
    source: Source, thread: object, selector: Selector, progress: Progress = unwatched
) -> list[ThreadRow] | None:
    """For a command that also takes one THREAD, or else covers everything. None if there is no selector."""
    if selector and thread is not None:
        raise InspectorError("A THREAD and selectors both choose threads. Give one or the other.")
    return select_threads(source, selector, progress=progress) if selector else None


def _candidates(source: Source, selector: Selector, limit: int | None, progress: Progress) -> Iterator[list[ThreadRow]]:
    store, has_any = source.database.store, False
    done = total = 0
    for page in _pages(source, selector, limit):
        rows = [row for row in page if selector.takes_time(_updated(store, row))] if selector.has_times else page
        total += len(rows)
        for start in range(0, len(rows), _BATCH):
            progress("threads", done + start, total)
            batch = rows[start : start + _BATCH]
            if selector.meta:
                found = zip(batch, thread_metadata(store, batch, selector.meta), strict=True)
                batch = [row for row, metadata in found if selector.takes_metadata(metadata)]
            has_any = has_any or bool(batch)
            yield batch
        done = total
    if not has_any:
        refuse_unknown_keys(source, selector.meta, progress)


def _pages(source: Source, selector: Selector, limit: int | None) -> Iterator[list[ThreadRow]]:
    """Newest first. A store lists its newest threads quickly, and those often fill a first page."""
    database, newest = source.database, []
    if not selector:
        yield database.threads(limit)
        return
    if limit is not None and selector.before is None:
        most = max(_BATCH, limit)
        yield (newest := database.threads(most))
        if len(newest) < most or not selector.takes_time(_updated(database.store, newest[-1])):
            return
    seen = {row.thread_id for row in newest}
    for page in database.store.candidates(selector):
        yield newest_first([row for row in page if row.thread_id not in seen])


def _updated(store: Store, row: ThreadRow) -> float | None:
    """LangGraph's ids hold their time. Others take a read."""
    time = time_of_id(row.newest_id)
    return parse_time(next(summarise(store, [row], previews=False)).updated_at) if time is None else time


def metadata_of(
    source: Source, rows: Sequence[ThreadRow], only: Collection[str] | None = None
) -> Iterator[dict[str, Any]]:
    """One for each row, to be shown. LangGraph copies a config's API keys there too, so credentials are masked."""
    mask: Callable[[Any], Any] | None = None
    for metadata in thread_metadata(source.database.store, rows, only):
        if metadata and mask is None:  # its patterns take a while to compile
            from inspector.analysis.secrets.masking import without_credentials as mask
        yield mask(metadata) if mask and metadata else metadata


def metadata_text(metadata: dict[str, Any], key: str) -> str | None:
    """The value at a dotted key, as it is typed after `KEY=`. None if the thread has no such key."""
    value = value_at(metadata, key)
    return None if value is ABSENT else spelled(value)


class MetadataKey(NamedTuple):
    name: str
    threads: int
    examples: list[str]


def metadata_keys(source: Source, rows: Sequence[ThreadRow]) -> list[MetadataKey]:
    """The commonest first."""
    values: dict[str, Counter[str]] = {}
    for metadata in metadata_of(source, rows):
        for key in set(dotted_keys(metadata)):
            values.setdefault(key, Counter())[(metadata_text(metadata, key) or "")[:_LONGEST_EXAMPLE]] += 1
    keys = (MetadataKey(key, seen.total(), [text for text, _ in seen.most_common(8)]) for key, seen in values.items())
    return sorted(keys, key=lambda key: (-key.threads, key.name))


def refuse_unknown_keys(source: Source, keys: Iterable[str], progress: Progress = unwatched) -> None:
    """It reads until it has seen each key, so it is slow only when it raises."""
    missing, known = list(keys), Counter[str]()
    for most in (_BATCH, None) if missing else ():
        rows = source.database.threads(most)
        for metadata in counting(thread_metadata(source.database.store, rows), len(rows), "metadata keys", progress):
            if not (missing := [key for key in missing if value_at(metadata, key) is ABSENT]):
                return
            known.update(dotted_keys(metadata))
        if rows and (most is None or len(rows) < most):
            raise InspectorError(unknown_key(missing[0], [key for key, _ in known.most_common()]))


def unknown_key(key: str, known: Sequence[str]) -> str:
    others = f" The keys are {listing(known, _MOST_KEYS_LISTED)}."
    none = " No thread has any: pass config={'metadata': {...}} when you run the graph."
    return f"No thread has the metadata key '{key}'.{did_you_mean(key, known) or (others if known else none)}"
