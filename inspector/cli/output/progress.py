"""Progress and warnings on stderr."""

import math
import sys
import time
from collections.abc import Iterable, Iterator
from typing import Self, TypeVar

from inspector.render.safe import safe

T = TypeVar("T")
_QUIET_SECONDS = 0.5
_ERASE_LINE = "\r\x1b[K"


def warn(message: str) -> None:
    sys.stdout.flush()
    print(f"lgi: {safe(message)}", file=sys.stderr)


class Progress:
    """A line on a terminal, shown once the work has proved slow, and erased at the end. Ctrl+C stops the work."""

    def __init__(self) -> None:
        self._due = time.monotonic() + _QUIET_SECONDS if sys.stderr.isatty() else math.inf
        self._is_shown = False

    def count(self, doing: str, done: int, total: int) -> None:
        if time.monotonic() > self._due:
            self._show(f"{doing}: {done:,} of {total:,}")

    def follow(self, doing: str, shares: Iterable[float]) -> None:
        """Consume a scan that yields the share done."""
        for share in shares:
            if time.monotonic() > self._due:
                self._show(f"{doing}: {share:.0%}")

    def _show(self, text: str) -> None:
        print(_ERASE_LINE + text, end="", file=sys.stderr, flush=True)
        self._due, self._is_shown = time.monotonic() + 0.1, True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        if self._is_shown:
            print(_ERASE_LINE, end="", file=sys.stderr, flush=True)


def with_progress(items: Iterable[T], total: int, noun: str) -> Iterator[T]:
    with Progress() as progress:
        for done, item in enumerate(items):
            progress.count(noun, done, total)
            yield item


def with_progress_if_redirected(items: Iterable[T], total: int, noun: str) -> Iterable[T]:
    """For output that streams: on a terminal, the output is its own progress."""
    return items if sys.stdout.isatty() else with_progress(items, total, noun)
