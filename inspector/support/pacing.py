"""Letting a long loop show its results as it goes."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from inspector.support.cancel import stop_if_cancelled

T = TypeVar("T")
_SECONDS = 0.15
# Takes what is being done, how many are done, and how many there are.
Progress = Callable[[str, int, int], None]


def unwatched(doing: str, done: int, total: int) -> None:
    """The progress of work that nobody follows."""


_follower: ContextVar[Progress] = ContextVar("progress", default=unwatched)


@contextmanager
def followed_by(progress: Progress) -> Iterator[None]:
    """For work that is rarely long, and too far down to be handed its `Progress`."""
    token = _follower.set(progress)
    try:
        yield
    finally:
        _follower.reset(token)


def report_progress(doing: str, done: int, total: int) -> None:
    _follower.get()(doing, done, total)


def counting(items: Iterable[T], total: int, doing: str, progress: Progress) -> Iterator[T]:
    for done, item in enumerate(items):
        progress(doing, done, total)
        yield item


class Pace:
    def __init__(self) -> None:
        self._last = self._started = time.monotonic()

    def is_due(self) -> bool:
        """True a few times a second at first, and less often later, when results take longer to gather."""
        stop_if_cancelled()
        now = time.monotonic()
        if now - self._last < max(_SECONDS, min((now - self._started) / 10, 1)):
            return False
        self._last = now
        return True
