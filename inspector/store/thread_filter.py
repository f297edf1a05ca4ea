"""What a store may leave out when threads are being chosen. The exact test is made above it."""

from typing import Any

import msgspec
from msgspec import Struct

from inspector.codec.value import DAMAGE
from inspector.support.times import id_of_time

# More than a float loses of a time.
_SLACK_SECONDS = 0.001
# Past the first and the last time that an id can hold.
_FAR_SECONDS = 1e12
_WORDS = {"true": True, "false": False, "null": None, "none": None}


class ThreadFilter(Struct, frozen=True):
    """A thread must pass every test, and passes one that has several values with any of them."""

    # Each dotted key, with its values as they were typed.
    meta: dict[str, tuple[str, ...]] = {}
    # Of the thread's newest checkpoint, in seconds since 1970: `since <= time < before`.
    since: float | None = None
    before: float | None = None
    statuses: tuple[str, ...] = ()

    @property
    def has_times(self) -> bool:
        return self.since is not None or self.before is not None

    @property
    def id_bounds(self) -> tuple[str, str]:
        """A little wider than the times."""
        since = -_FAR_SECONDS if self.since is None else self.since
        before = _FAR_SECONDS if self.before is None else self.before
        return id_of_time(since - _SLACK_SECONDS), id_of_time(before + _SLACK_SECONDS)


def stored_values(typed: str) -> list[Any]:
    """What may be stored where this was typed. A command line cannot tell the number `4711` from the text."""
    if typed.lower() in _WORDS:
        return [typed, _WORDS[typed.lower()]]
    try:
        value = msgspec.json.decode(typed)
    except (*DAMAGE, RecursionError):
        return [typed]
    return [typed] if isinstance(value, str | bool) or value is None else [typed, value]
