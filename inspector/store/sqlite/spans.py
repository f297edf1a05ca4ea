"""Ranges of thread ids, so that a long pass over a file can be shared among processes."""

from itertools import pairwise
from typing import NamedTuple, TypeAlias

from inspector.store.sqlite.reader import DamagedPages, Reader

# Below this, a pass is over before another Python has started.
SMALLEST_SHARED_BYTES = 40_000_000
_PARTS = 40
_MOST_THREADS = 500


class Span(NamedTuple):
    """The ids above `after`, up to and with `last`. None is no bound."""

    after: str | None = None
    last: str | None = None

    def condition(self, is_past_start: bool = False) -> tuple[str, list[str]]:
        """A read that goes on from a row leaves out the start, or SQLite might seek there again."""
        after = None if is_past_start else self.after
        bounds = {test: bound for test, bound in ((">", after), ("<=", self.last)) if bound is not None}
        tests = ["typeof(thread_id) = 'text'", *(f"thread_id {test} ?" for test in bounds)]
        return " AND ".join(tests), list(bounds.values())


# One thread, or a span of them. None is all.
Scope: TypeAlias = str | Span | None


def even_spans(reader: Reader) -> list[Span]:
    """Together they hold every id, in order. There is only one if the file is small, or its index is damaged."""
    if not reader.schema.has_checkpoints or reader.source.size() < SMALLEST_SHARED_BYTES:
        return [Span()]
    try:
        ids = reader.rows(f"SELECT DISTINCT thread_id FROM checkpoints WHERE {Span().condition()[0]} ORDER BY 1")
    except DamagedPages:
        return [Span()]
    step = min(len(ids) // _PARTS + 1, _MOST_THREADS)
    # An id that is not UTF-8 does not compare as it was read.
    ends = [end for (end,) in ids[step - 1 : -1 : step] if end.isprintable() and "\ufffd" not in end]
    return [Span(*bounds) for bounds in pairwise([None, *ends, None])]
