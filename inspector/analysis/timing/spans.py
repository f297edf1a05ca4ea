"""A stretch of work, and a clock that leaves out the waits between such stretches."""

from bisect import bisect_right
from collections.abc import Hashable, Iterable, Iterator
from itertools import accumulate
from typing import Literal, NamedTuple

from inspector.support.keys import Key


class Span(NamedTuple):
    id: Hashable
    kind: Literal["task", "model", "tool", "store", "wait"]
    name: str
    start: float
    # None if the file does not say.
    end: float | None
    # As docs/formats.md lists them. None while it runs.
    outcome: str | None
    # The step that it made or, failing that, the one that it started from.
    key: Key
    task_id: str | None = None
    inside: tuple["Span", ...] = ()
    # If it ran beside others and only their common end is known.
    is_upper_bound: bool = False


def all_of(spans: Iterable[Span]) -> Iterator[Span]:
    for span in spans:
        yield span
        yield from all_of(span.inside)


class Clock:
    """Seconds of work since the first span began. An hour's wait for an answer would leave no bar to see."""

    def __init__(self, spans: list[Span]) -> None:
        every = list(all_of(spans))
        self._zero = min((span.start for span in every), default=0.0)
        self._waits: list[tuple[float, float]] = []
        for start, end in sorted((span.start, span.end or span.start) for span in every if span.kind == "wait"):
            if self._waits and start <= self._waits[-1][1]:
                earlier = self._waits.pop()
                start, end = earlier[0], max(earlier[1], end)
            self._waits.append((start, end))
        self._waited = [0.0, *accumulate(end - start for start, end in self._waits)]
        self.total = max((self.at(max(span.end or 0, span.start)) for span in every), default=0.0)

    def at(self, moment: float) -> float:
        begun = bisect_right(self._waits, moment, key=lambda wait: wait[0])
        still_to_wait = max(self._waits[begun - 1][1] - moment, 0) if begun else 0
        return max(moment - self._zero - self._waited[begun] + still_to_wait, 0)

    def seconds(self, span: Span) -> float | None:
        return None if span.end is None else max(self.at(span.end) - self.at(span.start), 0)
