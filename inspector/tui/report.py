"""What a results screen shows."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from inspector.render.entries import Entry


class Report(NamedTuple):
    title: str
    # The one thread that it is about, if there is just one.
    thread_id: str | None
    # Runs in a job, and again on each refresh. Given a width, it yields entries, and None whenever it has worked
    # without finding one.
    produce: Callable[[int], Iterable[Entry | None]]
    # With a noun, the entries are counted.
    noun: str = ""
    if_none: str = ""
