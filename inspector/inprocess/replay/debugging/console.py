"""pdb's stdin and stdout, which lead to lgi."""

from __future__ import annotations

import io
import os
import queue
import sys
from collections.abc import Callable
from contextlib import suppress

from ...protocol import Event
from ...terminal_messages import LOG_MARK, Asked, Completed, Completing, Interrupt, Keystrokes, Said, Typed


class RemoteConsole(io.TextIOBase):
    def __init__(self, send: Callable[[Event], None]) -> None:
        self._send = send
        self._log = os.dup(2)
        self._typed: queue.Queue[Typed | Completing] = queue.Queue()
        self._unended = ""
        self.is_reading = False
        self.complete: Callable[[str, int, int], list[str]] = lambda *_: []
        self.interrupt: Callable[[], None] = lambda: None

    def receive(self, keys: Keystrokes) -> None:
        """In the thread that listens to lgi."""
        if isinstance(keys, Interrupt):
            self.interrupt()
        else:
            self._typed.put(keys)

    def write(self, text: str) -> int:
        lines, newline, self._unended = (self._unended + text).rpartition("\n")
        if newline:
            self._send_in_order(Said(lines))
        return len(text)

    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        """What has been written of a line is its prompt."""
        prompt, self._unended, self.is_reading = self._unended, "", True
        try:
            self._send_in_order(Asked(prompt))
            while isinstance(typed := self._typed.get(), Completing):
                self._send(Completed(self.complete(typed.line, typed.start, typed.end)))
        finally:
            self.is_reading = False
        if typed.is_interrupted:
            raise KeyboardInterrupt
        return "" if typed.line is None else f"{typed.line}\n"

    def close(self) -> None:
        """`exit()` closes stdin, and pdb goes on."""

    def _send_in_order(self, event: Event) -> None:
        """After what the program has printed, which reaches lgi by another pipe."""
        with suppress(Exception):
            sys.stdout.flush()
        os.write(self._log, LOG_MARK)
        self._send(event)
