"""Letting a long loop show its results as it goes."""

import time
from collections.abc import Callable

from inspector.support.cancel import stop_if_cancelled

_SECONDS = 0.15
# Takes what is being done, how many are done, and how many there are.
Progress = Callable[[str, int, int], None]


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
