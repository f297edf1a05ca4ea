"""Collecting cyclic garbage by the clock.

Python's collector counts objects, and not bytes. A view that follows a busy graph drops a few small cycles a second,
and each holds a thread's cached values.
"""

import gc
import time

_SHORTEST_PAUSE_SECONDS = 2
_SHARE_OF_TIME = 0.02
_OBJECTS_WORTH_IT = 5000


class Collector:
    def __init__(self) -> None:
        self._due = time.monotonic() + _SHORTEST_PAUSE_SECONDS

    def tick(self) -> None:
        started = time.monotonic()
        new_objects, *younger_passes = gc.get_count()
        if started > self._due and (new_objects > _OBJECTS_WORTH_IT or any(younger_passes)):
            gc.collect()
            self._due = started + max((time.monotonic() - started) / _SHARE_OF_TIME, _SHORTEST_PAUSE_SECONDS)
