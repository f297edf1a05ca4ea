"""The base class of every store. A new store imports what it needs from here."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from inspector.codec.channels import ERROR, INPUT_TASK_ID, INTERRUPT, SENDS
from inspector.codec.checkpoint import CheckpointHeader
from inspector.codec.value import Value
from inspector.store.advice import GENERAL_ADVICE, Advice, Waste
from inspector.store.capabilities import Capabilities
from inspector.store.cipher import ENVIRONMENT_CIPHER, Cipher
from inspector.store.polling import PollingFollower, changed_threads
from inspector.store.records import (
    ROOT,
    Alert,
    Checkpoint,
    ControlWrites,
    Copy,
    Follower,
    Link,
    Rewrite,
    Saved,
    ScannedCheckpoint,
    ScannedWrite,
    StoreChanges,
    ThreadLog,
    ThreadRecord,
    ThreadRow,
    ThreadRows,
    Write,
    missing_checkpoint,
    scanned,
    scanned_write,
    thread_rows,
)
from inspector.store.sweep import Split, Sweep
from inspector.store.thread_filter import ThreadFilter
from inspector.store.usage import Orphans, Space, Usage
from inspector.support.cancel import stop_if_cancelled
from inspector.support.errors import InspectorError
from inspector.support.keys import Key

if TYPE_CHECKING:
    from inspector.store.editing import Editor
    from inspector.store.long_term import LongTermMemory
    from inspector.store.sqlite.recording import Recording

__all__ = [
    "ROOT",
    "Capabilities",
    "Checkpoint",
    "Follower",
    "Key",
    "Link",
    "Rewrite",
    "ScannedCheckpoint",
    "ScannedWrite",
    "Store",
    "StoreChanges",
    "ThreadRecord",
    "ThreadRow",
    "ThreadRows",
    "Write",
    "missing_checkpoint",
    "refuse_source",
    "thread_rows",
]

_SWEPT_TOGETHER = 50


class Store(ThreadRows):
    """Read-only and thread-safe. Every read is short, and none raises for one bad row.

    A subclass writes the six abstract members. The rest are worked out from those in linear time, and are overridden
    where a database knows a quicker way, or knows more.
    """

    @property
    @abstractmethod
    def name(self) -> str:
        """How the user would name the database: for a file, its path. It never holds a password."""

    @abstractmethod
    def threads(self, newest: int | None = None) -> list[ThreadRow]:
        """In no set order. With `newest`, all but that many of the newest may be left out."""

    @abstractmethod
    def links(self, thread_id: str) -> list[Link]:
        """Every checkpoint of a thread, by namespace and then by id. Empty if there is no such thread."""

    @abstractmethod
    def checkpoints(self, keys: Sequence[Key]) -> Iterator[Checkpoint]:
        """One for each key. A damaged row has a body with a `problem`, and an absent one is a `missing_checkpoint`."""

    @abstractmethod
    def writes(self, key: Key) -> list[Write]:
        """What the tasks that started from a checkpoint wrote, by task path, task id and index."""

    @abstractmethod
    def close(self) -> None: ...

    # What a store says of itself.

    @property
    def short_name(self) -> str:
        return self.name

    @property
    def address(self) -> tuple[str, ...]:
        """The DB argument and the options that open it again, with no password. Empty if no command line can."""
        return (self.name,)

    @property
    def is_local(self) -> bool:
        """Whether a read waits for no server, and so stops at once when it is cancelled."""
        return False

    @property
    def shared_file(self) -> str | None:
        """A path that another process would read just as this one does, if there is a core for that process."""
        return None

    @property
    def capabilities(self) -> Capabilities:
        """Nothing is promised until a store says so."""
        return Capabilities(exact_sizes=False, following=False, disk_usage=False)

    @property
    def advice(self) -> Advice:
        return GENERAL_ADVICE

    @property
    def truncation(self) -> str | None:
        """Says so if the last read found the database cut short. Asking reads nothing."""
        return None

    @property
    def alert(self) -> Alert | None:
        """As of the last read. Asking reads nothing."""
        return Alert("truncated file", self.truncation) if self.truncation else None

    @property
    def cipher(self) -> Cipher:
        return ENVIRONMENT_CIPHER

    @property
    def recording(self) -> "Recording | None":
        """The calls, attempts and invocations, if the recorder made this database."""
        return None

    @property
    def long_term_memory(self) -> "LongTermMemory | None":
        """LangGraph's Store, if this source has one that lgi can read. Asking may read, so a UI thread does not."""
        return None

    @property
    def location(self) -> str | None:
        """Where a graph's process looks for LangGraph's Store: a path, a URL with its password, or `items://PATH`."""
        return None

    def is_in_use(self) -> bool:
        """Whether an application may have it open."""
        return True

    def is_stored_at(self, path: str) -> bool:
        """Whether writing to `path` would touch the database. A store that reads files has to override this."""
        return False

    def refresh(self) -> None:
        """Notice a change of layout, before a new round of reads."""
        return

    def release(self) -> None:
        """Let go of whatever a writer would notice, until the next read."""
        return

    # Reading threads.

    def thread_ids(self, prefix: str, most: int) -> list[str]:
        """Ids that start with `prefix`, in order. One that equals it may come alone."""
        return sorted(row.thread_id for row in self.threads() if row.thread_id.startswith(prefix))[:most]

    def candidates(self, wanted: ThreadFilter) -> Iterable[list[ThreadRow]]:
        """Every thread that passes, and any others. They may come in pages, each older than the last."""
        return [self.threads()]

    def thread_records(self, thread_ids: Sequence[str]) -> Mapping[str, ThreadRecord]:
        """For each of a few hundred ids that a LangGraph server has a record of. That need have no checkpoint."""
        return {}

    def next_nodes(self, thread_id: str) -> tuple[str, ...]:
        """Without `capabilities.stored_rows`, what a thread's last state schedules, which its record does not say."""
        return ()

    def why_unread(self, thread_id: str) -> str | None:
        """In sentences, if `links` gave nothing of a thread that is there. Passes skip it, and `alert` says so."""
        return None

    def read_ahead(self, thread_ids: Iterable[str]) -> Iterator[tuple[str, ThreadRows]]:
        """Each id in its turn, with where to read that thread: this store, or rows that came with their neighbours."""
        return ((thread_id, self) for thread_id in thread_ids)

    def headers(self, keys: Sequence[Key]) -> list[CheckpointHeader | None]:
        """One for each of a few hundred keys, in one read. None where it takes `heads` to tell."""
        return [None] * len(keys)

    def metadata(self, keys: Sequence[Key]) -> Iterable[Value]:
        """One for each of a few hundred keys. `writes`, which is large, may be left out."""
        return (checkpoint.metadata.value for checkpoint, _ in self.heads(keys))

    def heads(self, keys: Sequence[Key]) -> Iterator[tuple[Checkpoint, list[Write]]]:
        """Each with its writes. Values that do not bear on how a run stands may be left unread."""
        return ((checkpoint, self.writes(checkpoint.key)) for checkpoint in self.checkpoints(keys))

    def logs(self, thread_ids: Sequence[str]) -> list[ThreadLog | None]:
        """One for each of a few hundred ids. None where the thread has to be read a step at a time."""
        return [None] * len(thread_ids)

    def inputs(self, keys: Sequence[Key]) -> Iterator[Checkpoint]:
        """For a preview: long texts may be cut, and large values left unread."""
        return self.checkpoints(keys)

    def scan(self, thread_id: str | None = None) -> Iterator[ScannedCheckpoint]:
        """Every checkpoint, by thread, namespace and id."""
        for thread in self._scope(thread_id):
            links = self.links(thread)
            keys = [Key(thread, link.ns, link.checkpoint_id) for link in links]
            for link, checkpoint in zip(links, self.checkpoints(keys), strict=True):
                stop_if_cancelled()
                size, metadata = link.size - link.shared_size, checkpoint.metadata.value.stored
                yield scanned(replace(checkpoint, parent_id=link.parent_id), size, metadata)

    def sweeps(self, rows: Sequence[ThreadRow] | None = None) -> Iterable[Sweep]:
        """These threads or all, in parts, for a pass that reads both their checkpoints and their writes."""
        if rows is None:
            return [Sweep(self, None)]
        return (Sweep(self, rows[start : start + _SWEPT_TOGETHER]) for start in range(0, len(rows), _SWEPT_TOGETHER))

    def split(self, rows: Sequence[ThreadRow] | None = None) -> Split | None:
        """The same pass for several processes, if it is long enough to gain from that."""
        return None

    def sweeps_of(self, part: bytes) -> Iterable[Sweep]:
        """Only a store that overrides `split` is asked."""
        raise NotImplementedError

    # Reading writes.

    def write_keys(self, thread_id: str | None = None) -> Iterable[Key]:
        """Where the methods below look for writes, in order. Only a store that lists its own shows orphaned ones."""
        return (
            Key(thread, link.ns, link.checkpoint_id) for thread in self._scope(thread_id) for link in self.links(thread)
        )

    def task_starts(self, thread_id: str) -> dict[str, str]:
        """The id of each task that left a row, to the id of the checkpoint it started from."""
        return {write.task_id: key.checkpoint_id for key, writes in self._written(thread_id) for write in writes}

    def write_sizes(self, thread_id: str) -> dict[Key, int]:
        """The bytes of write rows by checkpoint, whether or not that checkpoint exists."""
        return {key: sum(write.size for write in writes) for key, writes in self._written(thread_id)}

    def orphans(self, thread_id: str | None = None) -> Iterator[Orphans]:
        """Write rows whose checkpoint is not in the database."""
        thread, present = None, set[tuple[str, str]]()
        for key in self.write_keys(thread_id):
            if key.thread_id != thread:
                thread, present = key.thread_id, {(link.ns, link.checkpoint_id) for link in self.links(key.thread_id)}
            if key[1:] not in present and (writes := self.writes(key)):
                holds_sends = any(write.channel == SENDS for write in writes)
                yield Orphans(*key, len(writes), sum(write.size for write in writes), holds_sends)

    def threads_with_errors(self) -> set[str]:
        """Those in which a task failed, at any step."""
        return {key.thread_id for key, writes in self._written(None) for write in writes if write.channel == ERROR}

    def control_writes(self, thread_id: str | None = None) -> Iterator[ControlWrites]:
        """Counts of the writes that steer a run: routes, questions and all of a Command's. A thread's come together."""
        for thread, written in groupby(self._written(thread_id), lambda each: each[0].thread_id):
            steps, rows = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
            for key, writes in written:
                steering = [
                    (key.ns, write.channel)
                    for write in writes
                    if write.channel.startswith("branch:")
                    or write.channel == INTERRUPT
                    or write.task_id == INPUT_TASK_ID
                ]
                steps.update(set(steering))
                rows.update(steering)
            yield from ((thread, *place, steps[place], rows[place]) for place in steps)

    def scan_writes(self, thread_id: str | None = None) -> Iterator[ScannedWrite]:
        """Every write, in no set order. In a damaged file, some may come twice."""
        return (
            scanned_write(key.thread_id, key.checkpoint_id, write.channel, write.value)
            for key, writes in self._written(thread_id)
            for write in writes
        )

    # Measuring.

    def size(self) -> int:
        """Bytes on disk. Without `capabilities.disk_usage`, those of the checkpoints, metadata and writes."""
        written = sum(write.size for _, writes in self._written(None) for write in writes)
        return written + sum(link.added_size for thread in self._scope(None) for link in self.links(thread))

    def space(self) -> Space:
        size = self.size()
        return Space(file_bytes=size, log_bytes=0, page_bytes=size, free_bytes=0)

    def usage(self, thread_id: str | None = None) -> Iterator[list[Usage]]:
        """Of one thread or all, in batches. All of a thread's pieces come before the next thread's."""
        from inspector.store.measuring import thread_usage

        written: dict[str, list[Key]] = {thread: [] for thread in self._scope(thread_id)}
        for key in self.write_keys(thread_id):
            written.setdefault(key.thread_id, []).append(key)
        return (thread_usage(self, thread, keys) for thread, keys in written.items())

    def usage_of(self, thread_ids: Sequence[str]) -> Iterator[list[Usage]]:
        return (batch for thread_id in thread_ids for batch in self.usage(thread_id))

    def waste(self) -> Iterator[Waste]:
        return iter(())

    def other_tables(self) -> dict[str, int]:
        """The bytes that `size` counts in each table that is not LangGraph's checkpointer's."""
        return {}

    # Following.

    def stamps(self) -> Mapping[str, object]:
        """For each thread, something that is unequal once the thread has changed.

        These miss a write that comes with no new checkpoint, such as an error, so they are too little to follow by.
        """
        return {row.thread_id: row for row in self.threads()}

    def mark(self) -> Any:
        """This moment in the life of the database, for `changes_since`."""
        return self.stamps()

    def changes_since(self, mark: Any, thread_id: str | None = None) -> set[str] | None:
        """The threads with rows written since. None if nothing has changed, or if `thread_id` surely has not."""
        changed = changed_threads(mark, self.stamps())
        return changed if changed and (thread_id is None or thread_id in changed) else None

    def follow(self) -> Follower:
        """Without `capabilities.following`, only the first look finds anything."""
        return PollingFollower(self.stamps if self.capabilities.following else dict, self.threads)

    # Copying.

    def saved(self, keys: Sequence[Key]) -> Iterator[Saved]:
        """One for each key, to be copied. These are made from what was read, so what was decrypted stays so."""
        from inspector.store.joining import saved_from

        return (saved_from(checkpoint, self.writes(checkpoint.key)) for checkpoint in self.checkpoints(keys))

    def copy_to(self, path: str, other_tables: bool, rewrite: Rewrite | None = None) -> Copy:
        from inspector.store.writer import SqliteWriter

        return SqliteWriter(self, path, rewrite)

    # Pruning.

    def editor(self) -> "Editor":
        """A store that cannot be pruned says why, in one line."""
        raise InspectorError(
            f"{self.name} cannot be pruned, since lgi can check and delete in one transaction only in a SQLite file "
            "or at a postgresql:// URL. `lgi compact` writes a smaller copy."
        )

    def _scope(self, thread_id: str | None) -> list[str]:
        return sorted(row.thread_id for row in self.threads()) if thread_id is None else [thread_id]

    def _written(self, thread_id: str | None) -> Iterator[tuple[Key, list[Write]]]:
        for key in self.write_keys(thread_id):
            stop_if_cancelled()
            if writes := self.writes(key):
                yield key, writes


def refuse_source(store: Store, out: str) -> None:
    if store.is_stored_at(out):
        raise InspectorError(f"{out} is the source, which lgi never changes. Give --out another name.")
