"""What is to go from one thread, in an order that leaves it whole after every transaction."""

import time
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple, TypeVar

from inspector.codec.channels import FORMAT_WITH_OWN_SENDS
from inspector.export.heads import exact_fingerprint, resumed_from
from inspector.export.recorded_retention import kept_rows
from inspector.export.retention import Kept, Policy, incomplete_channels, kept_checkpoints, kept_orphans
from inspector.history.thread import Thread
from inspector.history.unreadable import unreadable_rows
from inspector.store.editing import HeldBlob, Removal
from inspector.store.protocol import Link, Store
from inspector.store.recorded import RecordedRows
from inspector.support.keys import Key
from inspector.support.times import time_of_id

T = TypeVar("T")
# Of one transaction, which on SQLite holds up every writer.
MOST_BYTES = 8_000_000
MOST_KEYS = 1000
# A thread with work left and a checkpoint this fresh is taken to be running.
RUNNING_SECONDS = 600
_NEWEST_KNOWN_FORMAT = FORMAT_WITH_OWN_SENDS


class Left(NamedTuple):
    """A thread that stays as it is."""

    # `running`, `moved`, `unreadable` or `unverified`; for an undo, `deleted`, `restarted` or `damaged`.
    reason: str
    detail: str | None = None


class Cut(NamedTuple):
    """What one transaction takes from a thread."""

    removal: Removal
    checkpoints: int
    freed_bytes: int
    # Its share of one transaction, with the check of its thread.
    cost: float
    # Whether nothing of the thread is left.
    is_last: bool


@dataclass
class Plan:
    thread_id: str
    head: Key | None
    newest_id: str
    checkpoints: int
    row_bytes: int
    # What goes, with its bytes.
    going: dict[Key, int] = field(default_factory=dict)
    orphans: set[Key] = field(default_factory=set)
    recorded: RecordedRows | None = None
    # What the head needs. If the whole thread goes, these go together and last, so no older step is ever its head.
    staying: dict[Key, Link] = field(default_factory=dict)
    goes_whole: bool = False
    is_waiting: bool = False
    needed: int = 0
    # Ancestors that stay only to be rebuilt from, and in which a DeltaChannel is incomplete.
    incomplete: int = 0
    left: Left | None = None
    fingerprint: bytes = b""
    check_cost: float = 0
    stamp: Hashable = None

    @property
    def last_keys(self) -> list[Key]:
        return list(self.staying) if self.goes_whole else []

    @property
    def first_keys(self) -> list[Key]:
        """Newest first, so that every checkpoint that is still there has its ancestors."""
        return sorted(self.going.keys() - self.last_keys, key=lambda key: (key.checkpoint_id, key.ns), reverse=True)

    def cuts(self, of_first: Sequence[HeldBlob], of_last: Sequence[HeldBlob]) -> list[Cut]:
        """From the blobs that `first_keys` hold, and those that `last_keys` do."""
        held: dict[Key, list[HeldBlob]] = {}
        for blob in of_first:
            if not (blob.is_shared and self.goes_whole):
                held.setdefault(blob.holder, []).append(blob)
        for blob in of_last:
            held.setdefault(blob.holder, []).append(blob._replace(is_shared=False))
        groups = list(in_cuts(self.first_keys, self.going))
        if len(groups) == 1:
            groups[0] += self.last_keys
        elif self.last_keys or (self.recorded and not groups):
            groups.append(self.last_keys)
        return [self._cut(keys, held, keys is groups[0], keys is groups[-1]) for keys in groups]

    def _cut(self, keys: list[Key], held: dict[Key, list[HeldBlob]], is_first: bool, is_final: bool) -> Cut:
        blobs = [blob for key in keys for blob in held.get(key, ())]
        size = sum(self.going[key] for key in keys)
        freed = size - sum(blob.size for blob in blobs if blob.is_shared and blob.is_charged)
        # A recording's rows go first: which step they belong to can be told only while the steps are there.
        removal = Removal(keys, blobs, self.recorded if is_first else None)
        cost = max(size / MOST_BYTES, len(keys) / MOST_KEYS) + self.check_cost
        return Cut(removal, len(set(keys) - self.orphans), freed, cost, self.goes_whole and is_final)


class Planner:
    def __init__(self, store: Store, policy: Policy, is_checked: bool) -> None:
        """Made before lgi opens the database to write, since that looks like an application's use of it."""
        self._store, self._policy, self._is_checked = store, policy, is_checked
        self._running_since = time.time() - (RUNNING_SECONDS if store.is_in_use() else 0)

    def plan(self, thread_id: str, thread: Thread | None) -> Plan:
        sizes = thread.write_sizes() if thread else self._store.write_sizes(thread_id)
        orphans = [key for key in sizes if thread is None or key not in thread]
        keys = thread.oldest_first() if thread else []
        if thread:
            sizes = sizes | {key: sizes.get(key, 0) + thread.link(key).added_size for key in keys}
        newest_id = keys[-1].checkpoint_id if keys else ""
        plan = Plan(thread_id, thread.head() if thread else None, newest_id, len(keys), sum(sizes.values()))
        kept = kept_checkpoints(thread, self._policy) if thread else Kept(set(), set())
        staying = {*kept.chosen, *kept.needed, *kept_orphans(thread, orphans, kept, self._policy)}
        going = {key: size for key, size in sizes.items() if key not in staying}
        recorded = self._recorded(thread_id, thread, kept)
        if kept.doubt:
            plan.left = Left("unreadable", kept.doubt)
        elif (going or recorded) and self._is_running(thread, orphans):
            plan.left = Left("running")
        elif going or recorded:
            plan.going, plan.orphans, plan.recorded = going, set(orphans), recorded
            plan.goes_whole = not kept.chosen
            if thread:
                self._look_over(plan, thread, kept)
        if not plan.left:
            plan.needed = len(kept.needed)
        return plan

    def _look_over(self, plan: Plan, thread: Thread, kept: Kept) -> None:
        if kept.chosen:
            plan.incomplete = len(incomplete_channels(thread, kept))
        else:
            kept = kept_checkpoints(thread, self._policy._replace(keep_last=1))
            plan.is_waiting = _status(thread, thread.head()) == "interrupted"
        plan.staying = {key: thread.link(key) for key in sorted(kept.chosen | kept.needed)}
        heads = resumed_from(thread)
        for row in unreadable_rows(thread, dict.fromkeys(chain(heads, plan.staying))):
            plan.left = Left("unreadable", f"a {row.what} of {thread.step_name(row.key)}: {row.obstacle.reason}")
            return
        if (version := max(thread.outline(key).format_version for key in heads)) > _NEWEST_KNOWN_FORMAT:
            plan.left = Left("unreadable", f"its checkpoints are in format {version}, which is newer than this lgi")
        elif self._is_checked:
            plan.fingerprint = exact_fingerprint(thread)
            read = [*heads, *kept.needed]
            size = sum(thread.link(key).size for key in read)
            plan.check_cost = max(size / MOST_BYTES, (10 * len(read) + len(plan.staying)) / MOST_KEYS)

    def _recorded(self, thread_id: str, thread: Thread | None, kept: Kept) -> RecordedRows | None:
        """The rows that go."""
        if (recording := self._store.recording) is None:
            return None
        rows = recording.rows(thread_id)
        kept_by_table = kept_rows(rows, thread, kept.chosen | kept.needed, self._policy).tables
        staying = set(chain.from_iterable(kept_by_table.values()))
        going = rows.only(lambda row: row not in staying)
        return going if any(going.tables.values()) else None

    def _is_running(self, thread: Thread | None, orphans: list[Key]) -> bool:
        def is_fresh(key: Key) -> bool:
            return (time_of_id(key.checkpoint_id) or 0) > self._running_since

        if thread is None:
            return any(map(is_fresh, orphans))
        head, newest = thread.head(), max(map(thread.head, thread.trees), key=lambda key: key.checkpoint_id)
        # A task's writes, and a subgraph's checkpoints, may be saved before the checkpoint that they started from.
        if any(is_fresh(key) and key.checkpoint_id > newest.checkpoint_id for key in orphans):
            return True
        if not is_fresh(newest):
            return False
        is_ahead = newest != head and _status(thread, head) == "done"
        return is_ahead or "unfinished" in (_status(thread, head), _status(thread, newest))


def in_cuts(items: list[T], sizes: Mapping[T, int]) -> Iterator[list[T]]:
    """As many at a time as one transaction may take."""
    start = size = 0
    for end, item in enumerate(items, 1):
        size += sizes[item]
        if size >= MOST_BYTES or end - start == MOST_KEYS or end == len(items):
            yield items[start:end]
            start, size = end, 0


def _status(thread: Thread, key: Key) -> str:
    return thread.snapshot(key).status
