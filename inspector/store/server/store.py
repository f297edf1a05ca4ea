"""The Store for a LangGraph server. Threads are listed from its records, and a history is fetched when it is opened."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from inspector.codec.channels import CONTROL_WRITES
from inspector.codec.checkpoint import Body, read_metadata
from inspector.codec.value import Value
from inspector.store.advice import GENERAL_ADVICE, Advice
from inspector.store.capabilities import Capabilities
from inspector.store.joining import saved_from
from inspector.store.listed_items import ListedItems
from inspector.store.polling import changed_threads
from inspector.store.protocol import Store
from inspector.store.records import (
    Alert,
    Checkpoint,
    Follower,
    Link,
    Saved,
    ThreadRecord,
    ThreadRow,
    Write,
    missing_checkpoint,
)
from inspector.store.server.address import address_of
from inspector.store.server.client import Client, Failure
from inspector.store.server.following import NEWEST, ServerFollower
from inspector.store.server.headers import WithHeaders
from inspector.store.server.listing import Listing
from inspector.store.server.long_term import ServerMemory
from inspector.store.server.rows import Row
from inspector.store.server.threads import Threads
from inspector.store.thread_filter import ThreadFilter, stored_values
from inspector.store.usage import Orphans, Space, Usage
from inspector.support.errors import InspectorError, listing
from inspector.support.keys import Key
from inspector.support.pacing import report_progress
from inspector.support.units import count

_ADVICE = replace(
    GENERAL_ADVICE,
    copy_caveat="The new file is SQLite, rebuilt from the server's JSON. The server is no smaller for it.",
)
_PREVIEWS_AT_ONCE = 100


class ServerStore(Store):
    capabilities = Capabilities(exact_sizes=False, following=True, disk_usage=False, stored_rows=False)

    def __init__(self, db: str | WithHeaders) -> None:
        self._client = Client(address_of(db))
        self._listing = Listing(self._client)
        self._threads = Threads(self._client, self._listing)
        self._memory, self._memory_gap = ServerMemory(self._client), ""
        self._listed = ListedItems()
        # Kept until the next `mark`, so that the passes of one command list the threads once.
        self._every_row: list[ThreadRow] | None = None
        try:
            self._listing.check()
        except BaseException as error:
            self.close()
            if isinstance(error, Failure) and error.status in (404, 405):
                raise InspectorError(
                    f"{error.reason} to a search for threads, so it is no LangGraph server. Give the address that "
                    "LangGraph's SDK takes, such as http://127.0.0.1:2024."
                ) from None
            raise

    @property
    def name(self) -> str:
        return self._client.url

    @property
    def short_name(self) -> str:
        return self.name.partition("://")[2]

    @property
    def advice(self) -> Advice:
        return replace(_ADVICE, partial_view=self.alert.text if self.alert else None)

    @property
    def alert(self) -> Alert | None:
        failures, gaps, sentences = dict(self._threads.failures), dict(self._threads.gaps), [self._listing.gap]
        sentences += [self._memory_gap, "A malformed item of the Store was skipped." * self._memory.has_skipped]
        if failures:
            which, why = listing(list(failures), 2), next(iter(failures.values()))
            sentences.append(f"Skipped {count(len(failures), 'thread')} ({which}): {why}")
        if gaps:
            thread_id, gap = next(iter(gaps.items()))
            others = f" Parts of {count(len(gaps) - 1, 'other thread')} are too." if len(gaps) > 1 else ""
            sentences.append(f"Of the thread '{thread_id}', {gap}.{others}")
        return Alert("incomplete", " ".join(filter(None, sentences))) if any(sentences) else None

    @property
    def long_term_memory(self) -> ServerMemory | None:
        """A server may have no Store, or keep it from a user who may read threads."""
        try:
            self._memory.check()
        except Failure as failure:
            self._memory_gap = "" if failure.status == 404 else f"The Store is left out: {failure}"
            return None
        self._memory_gap = ""
        return self._memory

    @property
    def location(self) -> str | None:
        return self._listed.remote_location(lambda: self.long_term_memory)

    def close(self) -> None:
        self._listed.close()
        self._client.close()

    # Listing.

    def threads(self, newest: int | None = None) -> list[ThreadRow]:
        if newest is not None and self._every_row is None and self._listing.can_sort:
            return [entry.row() for entry in self._listing.newest(newest)[0]]
        if self._every_row is None:
            self._every_row = [entry.row() for page in self._listing.every_page() for entry in page]
        return list(self._every_row)

    def candidates(self, wanted: ThreadFilter) -> Iterable[list[ThreadRow]]:
        """A search compares types too, so there is one for each thing that the typed value may be."""
        key = next((key for key in wanted.meta if "." not in key and key.isprintable()), None)
        values = [value for typed in wanted.meta.get(key or "", ()) for value in stored_values(typed)]
        if key is None or not all(str(value).isprintable() for value in values):
            searches: list[dict[str, Any] | None] = [None]
        else:
            searches = [{key: value} for value in values]
        if searches == [None] and wanted.since is None:
            return [self.threads()]
        found = (entry for metadata in searches for entry in self._listing.matching(wanted.since, metadata))
        return [list({entry.thread_id: entry.row() for entry in found}.values())]

    def thread_ids(self, prefix: str, most: int) -> list[str]:
        return [prefix] if prefix and self._listing.entry(prefix) else super().thread_ids(prefix, most)

    def thread_records(self, thread_ids: Sequence[str]) -> Mapping[str, ThreadRecord]:
        return self._listing.records(thread_ids)

    def metadata(self, keys: Sequence[Key]) -> Iterable[Value]:
        """A listed row names no checkpoint, and its record has the thread's."""
        named = iter(super().metadata([key for key in keys if key.checkpoint_id]))
        return [next(named) if key.checkpoint_id else read_metadata(None).value for key in keys]

    def next_nodes(self, thread_id: str) -> tuple[str, ...]:
        return self._threads.next_nodes(thread_id)

    def inputs(self, keys: Sequence[Key]) -> Iterator[Checkpoint]:
        """A listed row names no checkpoint. Its preview is made from the values in the thread's record."""
        for start in range(0, len(keys), _PREVIEWS_AT_ONCE):
            batch = keys[start : start + _PREVIEWS_AT_ONCE]
            openings = self._listing.openings([key.thread_id for key in batch if not key.checkpoint_id])
            for key in batch:
                latest = Checkpoint(key, None, 0, Body(channels=openings.get(key.thread_id, {})), read_metadata(None))
                yield next(self.checkpoints([key])) if key.checkpoint_id else latest

    # Reading threads.

    def links(self, thread_id: str) -> list[Link]:
        return [row.link for row in self._threads.rows(thread_id).values()]

    def why_unread(self, thread_id: str) -> str | None:
        return self._threads.failures.get(thread_id)

    def checkpoints(self, keys: Sequence[Key]) -> Iterator[Checkpoint]:
        return (row.checkpoint(key) if (row := self._row(key)) else missing_checkpoint(key) for key in keys)

    def writes(self, key: Key) -> list[Write]:
        return row.writes() if (row := self._row(key)) else []

    def orphans(self, thread_id: str | None = None) -> Iterator[Orphans]:
        """A history has only the writes of its own checkpoints."""
        return iter(())

    def write_keys(self, thread_id: str | None = None) -> Iterable[Key]:
        return (Key(thread, *place) for thread in self._in_turn(thread_id) for place in self._threads.rows(thread))

    def usage(self, thread_id: str | None = None) -> Iterator[list[Usage]]:
        """A thread at a time, so that none is fetched twice."""
        return (batch for thread in self._scope(thread_id) for batch in Store.usage(self, thread))

    def space(self) -> Space:
        """Not known until every thread has been fetched, which one thread's sizes must not wait for."""
        return Space(0, 0, 0, 0)

    # Following.

    def mark(self) -> Any:
        self._every_row = None
        self._threads.doubt()
        return self.stamps()

    def stamps(self) -> Mapping[str, object]:
        """Of the last updated threads only. A running one's is never equal, since its record hides its steps."""
        return {each.thread_id: object() if each.is_busy else each.stamp for each in self._listing.newest(NEWEST)[0]}

    def changes_since(self, mark: Any, thread_id: str | None = None) -> set[str] | None:
        now = self.stamps()
        # In a full page, a thread that is missing may only have been pushed out.
        changed = {each for each in changed_threads(mark, now) if each in now or len(now) < NEWEST}
        return changed if changed and (thread_id is None or thread_id in changed) else None

    def follow(self) -> Follower:
        return ServerFollower(self._listing, self._threads)

    # Copying.

    def saved(self, keys: Sequence[Key]) -> Iterator[Saved]:
        """Where a finished task led is not known. If a resume took its result, the run would silently end there."""
        thread_id, parents = None, set[tuple[str, str | None]]()
        for key, checkpoint in zip(keys, self.checkpoints(keys), strict=True):
            if key.thread_id != thread_id:
                thread_id, parents = key.thread_id, {(link.ns, link.parent_id) for link in self.links(key.thread_id)}
            writes = self.writes(key)
            yield saved_from(checkpoint, [w for w in writes if key[1:] in parents or w.channel in CONTROL_WRITES])

    def _row(self, key: Key) -> Row | None:
        return self._threads.rows(key.thread_id).get(key[1:])

    def _in_turn(self, thread_id: str | None) -> Iterator[str]:
        thread_ids = self._scope(thread_id)
        for done, each in enumerate(thread_ids, 1):
            yield each
            report_progress("threads from the server", done, len(thread_ids))
