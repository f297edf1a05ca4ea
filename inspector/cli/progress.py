"""Progress and warnings on stderr."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from inspector.render.safe import safe

T = TypeVar("T")
_QUIET_SECONDS = 0.5
_ERASE_LINE = "\r\x1b[K"


def warn(message: str) -> None:
    sys.stdout.flush()
    print(f"lgi: {safe(message)}", file=sys.stderr)


def with_progress(items: Iterable[T], total: int, noun: str) -> Iterator[T]:
    """Counts on a terminal, once the work has proved slow. Ctrl+C stops it."""
    if not sys.stderr.isatty():
        yield from items
        return
    due = time.monotonic() + _QUIET_SECONDS
    shown = False
    try:
        for done, item in enumerate(items):
            if time.monotonic() > due:
                print(f"{_ERASE_LINE}{done:,} of {total:,} {noun}", end="", file=sys.stderr, flush=True)
                due, shown = time.monotonic() + 0.1, True
            yield item
    finally:
        if shown:
            print(_ERASE_LINE, end="", file=sys.stderr, flush=True)


def with_progress_if_redirected(items: Iterable[T], total: int, noun: str) -> Iterable[T]:
    """For output that streams: on a terminal, the output is its own progress."""
    return items if sys.stdout.isatty() else with_progress(items, total, noun)
