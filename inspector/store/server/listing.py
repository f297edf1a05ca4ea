"""The server's own records of its threads. None of this reads a history."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import quote

import msgspec
from msgspec import Raw, Struct

from inspector.codec.json import JsonValue
from inspector.codec.value import DAMAGE, Value
from inspector.store.records import ROOT, ThreadRecord, ThreadRow, error_text
from inspector.store.server.client import Client, Failure
from inspector.support.pacing import report_progress
from inspector.support.times import id_of_time, parse_time
from inspector.support.units import count

LARGEST_PAGE = 1000
# Aegra's limit, and enough where every thread comes with its values.
_PLAIN_PAGE = 100
_WITH_VALUES_AT_ONCE = 25
_LIGHT = ["thread_id", "created_at", "updated_at", "metadata", "status", "interrupts"]
# A thread's two times are read from the clock one after the other.
_SAME_MOMENT_SECONDS = 0.05
_NULL = Raw(b"null")


class Entry(Struct, frozen=True):
    thread_id: str
    created_at: str | None = None
    updated_at: str | None = None
    status: str | None = None
    metadata: Raw = _NULL
    interrupts: Raw = _NULL

    @property
    def stamp(self) -> tuple[str | None, str | None]:
        """It stays the same while a run goes on."""
        return self.updated_at, self.status

    @property
    def is_busy(self) -> bool:
        return self.status == "busy"

    @property
    def time(self) -> float:
        return parse_time(self.updated_at or self.created_at) or 0

    @property
    def graph(self) -> str | None:
        return JsonValue(self.metadata).text_field("graph_id")

    def row(self) -> ThreadRow:
        return ThreadRow(self.thread_id, 0, ROOT, "", "", id_of_time(self.time), ROOT)


class _Details(Struct):
    thread_id: str
    values: Raw = _NULL
    error: Raw = _NULL
    extracted: dict[str, Raw] | None = None


def thread_path(thread_id: str) -> str:
    return f"/threads/{quote(thread_id, safe='', errors='replace')}"


class Listing:
    def __init__(self, client: Client) -> None:
        self._client = client
        # True once the server has refused to select and sort.
        self._is_plain = False
        self._can_extract = True
        # As last seen.
        self.entries: dict[str, Entry] = {}
        # Why the last whole listing may lack threads.
        self.gap: str | None = None
        self._errors: dict[str, tuple[object, str | None]] = {}

    def newest(self, most: int) -> tuple[list[Entry], bool]:
        """Those last updated, and whether they are all that there are."""
        found: dict[str, Entry] = {}
        for page in self._pages("updated_at", "desc", min(most, LARGEST_PAGE)):
            found |= {entry.thread_id: entry for entry in self._having_run(page)}
            if len(found) >= most:
                return list(found.values()), False
        return list(found.values()), True

    @property
    def can_sort(self) -> bool:
        return not self._is_plain

    def every_page(self) -> Iterator[list[Entry]]:
        """By creation, since a thread that is updated meanwhile would move between the pages."""
        total, seen = self.total(), 0
        for page in self._pages("created_at", "asc", LARGEST_PAGE, total or 0):
            seen += len(page)
            report_progress("threads", seen, max(total or 0, seen))
            yield self._having_run(page)
        report_progress("threads", seen, seen)
        lacking = min(total, self.total() or 0) - seen if total and seen < total else 0
        self.gap = f"The server counts {count(lacking, 'thread')} that it did not list." if lacking > 0 else None

    def matching(self, since: float | None, metadata: dict[str, Any] | None) -> Iterator[Entry]:
        """At least those that have this metadata, and were updated since then."""
        only = {"metadata": metadata} if metadata else {}
        order = ("created_at", "asc") if since is None else ("updated_at", "desc")
        for page in self._pages(*order, LARGEST_PAGE if since is None else _PLAIN_PAGE, only=only):
            yield from self._having_run(page)
            if since is not None and self.can_sort and page[-1].time < since:
                return

    def total(self) -> int | None:
        with suppress(Failure):  # older servers cannot count
            return self._client.post("/threads/count", int, {})
        return None

    def check(self) -> None:
        self._page("updated_at", "desc", 1, 0)

    def entry(self, thread_id: str) -> Entry | None:
        """As it is now."""
        found = [entry for raw in self._by_ids([thread_id], {"select": _LIGHT}) if (entry := _entry(raw))]
        self.entries.pop(thread_id, None)
        self.entries |= {entry.thread_id: entry for entry in found}
        return self.entries.get(thread_id)

    def records(self, thread_ids: Sequence[str]) -> dict[str, ThreadRecord]:
        entries = [entry for each in thread_ids if (entry := self.entries.get(each) or self.entry(each))]
        failed = {entry.thread_id: entry.stamp for entry in entries if entry.status == "error"}
        # An error cannot be selected, so it comes only with the thread's values.
        for details in self._details([id_ for id_ in failed if self._errors.get(id_, [None])[0] != failed[id_]], {}):
            self._errors[details.thread_id] = failed[details.thread_id], error_text(JsonValue(details.error))
        return {
            entry.thread_id: ThreadRecord(
                JsonValue(entry.metadata),
                entry.status,
                self._errors.get(entry.thread_id, (None, None))[1] if entry.thread_id in failed else None,
                entry.created_at,
                entry.updated_at,
                has_questions=JsonValue(entry.interrupts).has_parts,
            )
            for entry in entries
        }

    def openings(self, thread_ids: Sequence[str]) -> dict[str, dict[str, Value]]:
        """Each thread's first message, if that is the user's, or else its latest values."""
        found: dict[str, dict[str, Value]] = {}
        first = {"select": ["thread_id"], "extract": {"first": "values.messages[0]"}}
        for details in self._details(thread_ids, first) if self._can_extract and not self._is_plain else ():
            self._can_extract = details.extracted is not None
            message = JsonValue((details.extracted or {}).get("first", _NULL).copy())
            if message.text_field("type") == "human":
                found[details.thread_id] = {"messages": message}
        for details in self._details([each for each in thread_ids if each not in found], _VALUES):
            values = JsonValue(details.values)
            found[details.thread_id] = values.fields or {"result": values}
        return found

    def _having_run(self, entries: list[Entry]) -> list[Entry]:
        """A thread with no graph has no history. One that was never updated has none either, unless it is a copy."""
        entries = [entry for entry in entries if entry.graph or entry.status != "idle"]
        new = [entry.thread_id for entry in entries if _is_untouched(entry)]
        empty = {each.thread_id for each in self._details(new, _VALUES) if bytes(each.values) in (b"null", b"{}")}
        return [entry for entry in entries if entry.thread_id not in empty]

    def _pages(
        self, sort_by: str, order: str, size: int, expected: int = 0, only: dict[str, Any] | None = None
    ) -> Iterator[list[Entry]]:
        """Only an empty page is the end, since a server may give fewer than it is asked for."""
        seen, offset = set[str](), 0
        while True:
            try:
                page = self._page(sort_by, order, size, offset, **only or {})
                if not page and offset < expected:
                    page = self._page(sort_by, order, size, offset)
            except Failure as failure:
                if not failure.may_be_size or size == 1:
                    raise
                size = max(size // 10, 1)
                continue
            entries = [entry for raw in page if (entry := _entry(raw)) and entry.thread_id not in seen]
            if not entries:
                return
            offset += len(page)
            seen.update(entry.thread_id for entry in entries)
            self.entries.update((entry.thread_id, entry) for entry in entries)
            yield entries

    def _page(self, sort_by: str, order: str, size: int, offset: int, **only: Any) -> list[Raw]:
        if not self._is_plain:
            try:
                sorting = {"sort_by": sort_by, "sort_order": order}
                return self._search(limit=size, offset=offset, select=_LIGHT, **sorting, **only)
            except Failure as failure:
                if not failure.is_unsupported:
                    raise
        page = self._search(limit=min(size, _PLAIN_PAGE), offset=offset, **only)
        self._is_plain = True
        return page

    def _search(self, **body: Any) -> list[Raw]:
        return self._client.post("/threads/search", list[Raw], body)

    def _details(self, thread_ids: Sequence[str], options: dict[str, Any]) -> Iterator[_Details]:
        """A thread that cannot be asked for is left out."""
        for start in range(0, len(thread_ids), _WITH_VALUES_AT_ONCE):
            batch = thread_ids[start : start + _WITH_VALUES_AT_ONCE]
            for raw in self._by_ids(batch, options, is_lenient=True):
                with suppress(*DAMAGE, RecursionError):
                    if (details := msgspec.json.decode(raw, type=_Details)).thread_id in batch:
                        yield details

    def _by_ids(self, thread_ids: Sequence[str], options: dict[str, Any], is_lenient: bool = False) -> list[Raw]:
        """In one search, or else one by one: older servers ignore `ids`, and one bad thread fails them all."""
        if not self._is_plain:
            with suppress(Failure):
                page = self._search(ids=thread_ids, limit=len(thread_ids), **options)
                if all(JsonValue(raw).text_field("thread_id") in thread_ids for raw in page):
                    return page
        found = []
        for thread_id in thread_ids:
            try:
                found.append(self._client.get(thread_path(thread_id), Raw))
            except Failure as failure:
                if not (is_lenient or failure.is_unsupported or failure.status == 404):
                    raise
        return found


_VALUES = {"select": ["thread_id", "values"]}


def _entry(raw: Raw) -> Entry | None:
    try:
        entry = msgspec.json.decode(raw, type=Entry)
    except (*DAMAGE, RecursionError):
        return None
    # Copied, so that the page, which may hold every thread's values, is not kept.
    return msgspec.structs.replace(entry, metadata=entry.metadata.copy(), interrupts=entry.interrupts.copy())


def _is_untouched(entry: Entry) -> bool:
    created_at = parse_time(entry.created_at) if entry.status == "idle" and entry.updated_at else None
    return created_at is not None and entry.time - created_at < _SAME_MOMENT_SECONDS
