"""Progress and warnings on stderr."""

import math
import os
import stat
import sys
import time
from collections.abc import Iterable
from typing import Self

from inspector.render.safe import safe

_QUIET_SECONDS = 0.5
_ERASE_LINE = "\r\x1b[K"


def warn(*messages: str) -> None:
    for message in messages:
        sys.stdout.flush()
        print(f"lgi: {safe(message)}", file=sys.stderr)


def log(text: str) -> None:
    """The graph's prints."""
    print(safe(text), file=sys.stderr)


def _is_piped() -> bool:
    try:
        return stat.S_ISFIFO(os.fstat(sys.stdout.fileno()).st_mode)
    except (OSError, ValueError):
        return False


class Progress:
    """A line on a terminal, shown once the work has proved slow, and erased at the end. Ctrl+C stops the work."""

    def __init__(self, output_streams: bool = False) -> None:
        """Output that streams to a terminal is its own progress, and so may be what a pipe passes on."""
        is_wanted = sys.stderr.isatty() and not (output_streams and (sys.stdout.isatty() or _is_piped()))
        self._due = time.monotonic() + _QUIET_SECONDS if is_wanted else math.inf
        self._is_shown = False

    def count(self, doing: str, done: int, total: int) -> None:
        """A `total` of 0 is unknown."""
        if time.monotonic() > self._due:
            self._show(f"{doing}: {done:,}" + f" of {total:,}" * bool(total))

    def count_to_end(self, doing: str, done: int, total: int) -> None:
        """For work that may come between two prints, and so erases its own line."""
        if done < total:
            self.count(doing, done, total)
        else:
            self.__exit__()
            self._is_shown = False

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
        self.erase()

    def erase(self) -> None:
        if self._is_shown:
            print(_ERASE_LINE, end="", file=sys.stderr, flush=True)
        self._is_shown = False
