"""The rows of a thread that cannot be read, so that no answer passes over one in silence."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from inspector.codec.soundness import Kind, Obstacle, obstacle_in, obstacle_named, obstacle_of
from inspector.codec.value import Built
from inspector.history.thread import Thread
from inspector.support.cancel import stop_if_cancelled
from inspector.support.errors import listing
from inspector.support.keys import Key
from inspector.support.units import count


class UnreadableRow(NamedTuple):
    key: Key
    # A channel's value is a row of its own only in a store that keeps it apart from its checkpoints.
    what: Literal["checkpoint", "metadata record", "channel value", "write row"]
    obstacle: Obstacle
    channel: str | None = None
    task_id: str | None = None


def unreadable_rows(thread: Thread, keys: Iterable[Key] | None = None) -> Iterator[UnreadableRow]:
    """At these checkpoints, or at all, oldest first."""
    for key in thread.oldest_first() if keys is None else keys:
        stop_if_cancelled()
        if key in thread.sound:
            continue
        outline = thread.outline(key)
        if outline.problem:
            yield UnreadableRow(key, "checkpoint", obstacle_named(outline.problem))
        elif obstacle := obstacle_in(thread.metadata(key)):
            yield UnreadableRow(key, "metadata record", obstacle)
        for name in outline.unopened:
            value = thread.checkpoint(key).body.channels.get(name)
            if name not in thread.link(key).shared and isinstance(value, Built) and (found := obstacle_of(value.shape)):
                yield UnreadableRow(key, "channel value", found, name)
        for write in thread.writes(key):
            if obstacle := obstacle_in(write.value):
                yield UnreadableRow(key, "write row", obstacle, write.channel, write.task_id)


def checked(thread: Thread, keys: Iterable[Key]) -> Iterator[Key]:
    """The same keys, for a long pass. Each is looked over while its rows are at hand, and need not be read again."""
    for key in keys:
        if next(unreadable_rows(thread, [key]), None) is None:
            thread.sound.add(key)
        yield key


class Skipped:
    """A count of such rows, over any number of threads."""

    def __init__(self) -> None:
        self._rows: dict[Kind, Counter[str]] = {}
        self._threads: dict[Kind, dict[str, None]] = {}
        self._reasons: dict[Kind, str] = {}

    def add(self, rows: Iterable[UnreadableRow]) -> "Skipped":
        for row in rows:
            kind, reason = row.obstacle
            self._rows.setdefault(kind, Counter())[row.what] += 1
            self._threads.setdefault(kind, {})[row.key.thread_id] = None
            self._reasons.setdefault(kind, reason)
        return self

    def sentences(self) -> list[str]:
        """One for each kind of obstacle."""
        sentences = []
        for kind, rows in self._rows.items():
            ids = list(self._threads[kind])
            where = f"the thread{'s' * (len(ids) > 1)} {listing(ids, 3)}"
            why = ". `lgi doctor` says where" if kind == "damaged" else f": {self._reasons[kind]}"
            sentences.append(f"Skipped {counted(rows)} of {where}, as {kind}{why}.")
        return sentences


def counted(rows: Counter[str]) -> str:
    *others, last = (count(number, what) for what, number in rows.items())
    return f"{', '.join(others)} and {last}" if others else last
