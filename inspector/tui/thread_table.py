"""Which threads are listed, and in what order. It goes by what has been read so far, and reads nothing itself."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from inspector.api.selection import EVERY_THREAD, Selector, dotted_keys, metadata_text, parse_terms, unknown_key
from inspector.api.threads import STATUSES, Status, Summary, ThreadRow
from inspector.render.threads import thread_preview
from inspector.support.times import time_of_id

T = TypeVar("T")


class Order(NamedTuple):
    label: str
    is_by_column: bool = False


NEWEST, OLDEST, LONGEST, BY_ID, BY_STATUS = _ORDERS = (
    Order("newest first"),
    Order("oldest first"),
    Order("most steps first"),
    Order("by id"),
    Order("by status"),
)


class Known(Generic[T]):
    """One fact of each thread. A stale one is still shown until it has been read again."""

    def __init__(self) -> None:
        self.of: dict[str, T] = {}
        self._stale: set[str] = set()
        self._being_read: set[str] = set()

    def update(self, ids: dict[str, ThreadRow], changed: Iterable[str]) -> None:
        self.of = {id_: fact for id_, fact in self.of.items() if id_ in ids}
        self._stale = self._stale.union(changed) & self.of.keys()

    def unread(self, rows: Sequence[ThreadRow]) -> list[ThreadRow]:
        """Rows to read now. One that is written to during the read is marked stale again."""
        unread = [row for row in rows if row.thread_id not in self.of or row.thread_id in self._stale]
        taken = self._stale.intersection(row.thread_id for row in unread)
        self._stale -= taken
        self._being_read |= taken
        return unread

    def take(self, facts: dict[str, T]) -> None:
        self.of.update(facts)
        self._being_read.difference_update(facts)

    def doubt(self, is_doubtful: Callable[[T], bool]) -> None:
        self._stale.update(id_ for id_, fact in self.of.items() if is_doubtful(fact))

    def give_up(self) -> None:
        """A read was cancelled."""
        self._stale |= self._being_read


class ThreadTable:
    def __init__(self) -> None:
        # Newest first.
        self.rows: list[ThreadRow] = []
        self.summaries: Known[Summary] = Known()
        self.metadata: Known[dict[str, Any]] = Known()
        self.selector: Selector = EVERY_THREAD
        # What was typed, and the part of it that is no term.
        self.text = self.phrase = ""
        self.status: Status | None = None
        self.order = NEWEST
        self.columns: list[str] = []

    def update(self, rows: list[ThreadRow], touched: set[str] | None) -> None:
        if self.summaries.of or self.metadata.of:
            by_id = {row.thread_id: row for row in rows}
            changed = (row.thread_id for row in self.rows if by_id.get(row.thread_id) != row)
            stale = by_id.keys() if touched is None else touched.union(changed)
            self.summaries.update(by_id, stale)
            self.metadata.update(by_id, stale)
        self.rows = rows

    def filter(self, text: str) -> None:
        """A term that cannot be read raises, and changes nothing."""
        self.selector, words = parse_terms(text)
        self.text, self.phrase = text, " ".join(words)

    def next_order(self) -> Order:
        orders = [*_ORDERS, *(Order(key, is_by_column=True) for key in self.columns)]
        return orders[(orders.index(self.order) + 1) % len(orders)]

    @property
    def needs(self) -> tuple[bool, bool]:
        """Whether the list takes every thread's summary, and every thread's metadata."""
        summaries = self.phrase or self.status or self.selector.needs_summary or self.order == BY_STATUS
        return bool(summaries), bool(self.selector.meta or self.order.is_by_column or (self.phrase and self.columns))

    def in_time(self) -> list[ThreadRow]:
        """Only these need be read."""
        takes = self.selector.takes_time
        return [row for row in self.rows if takes(time_of_id(row.newest_id))] if self.selector.has_times else self.rows

    def listed(self) -> list[ThreadRow]:
        rows, selector, summaries, metadata = self.in_time(), self.selector, self.summaries.of, self.metadata.of
        if selector.meta:
            rows = [row for row in rows if (found := metadata.get(row.thread_id)) and selector.takes_metadata(found)]
        if selector.needs_summary:
            rows = [row for row in rows if (s := summaries.get(row.thread_id)) and selector.takes_summary(s)]
        if self.status:
            rows = [row for row in rows if (s := summaries.get(row.thread_id)) and s.status == self.status]
        if needle := self.phrase.casefold():
            rows = [row for row in rows if needle in self.words(row).casefold()]
        return rows if self.order == NEWEST else rows[::-1] if self.order == OLDEST else sorted(rows, key=self._rank())

    def words(self, row: ThreadRow) -> str:
        summary = self.summaries.of.get(row.thread_id)
        cells = filter(None, self.cells(row)) if self.columns else ()
        return "\n".join((row.thread_id, thread_preview(summary)[0] if summary else "", *cells))

    def cells(self, row: ThreadRow) -> list[str | None]:
        metadata = self.metadata.of.get(row.thread_id, {})
        return [metadata_text(metadata, key) for key in self.columns]

    def unknown_key(self) -> str | None:
        """Says so if the filter names a key that no thread has, once all have been read."""
        if not self.selector.meta or len(self.metadata.of) < len(self.rows):
            return None
        every = self.metadata.of.values()
        for key in self.selector.meta:
            if all(metadata_text(metadata, key) is None for metadata in every):
                known = Counter(name for metadata in every for name in dotted_keys(metadata))
                return unknown_key(key, [name for name, _ in known.most_common()])
        return None

    def _rank(self) -> Callable[[ThreadRow], Any]:
        summaries, metadata, key = self.summaries.of, self.metadata.of, self.order.label
        if self.order.is_by_column:
            return lambda row: _by_value(metadata_text(metadata.get(row.thread_id, {}), key))
        if self.order == BY_STATUS:
            return lambda row: STATUSES.index(s.status) if (s := summaries.get(row.thread_id)) else len(STATUSES)
        return (lambda row: -row.checkpoints) if self.order == LONGEST else (lambda row: row.thread_id.casefold())


def _by_value(text: str | None) -> tuple[int, float, str]:
    """Numbers by their size, then texts, then the threads that lack the key."""
    if text is None:
        return 2, 0, ""
    is_number = text.isascii() and text.removeprefix("-").replace(".", "", 1).isdigit()
    return (0, float(text), "") if is_number else (1, 0, text.casefold())
