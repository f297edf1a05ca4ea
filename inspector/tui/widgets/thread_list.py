"""The threads, newest first. Statuses and previews are read for the rows in view, or for all when filtering."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.content import Content

from inspector.api.source import Source
from inspector.api.threads import STATUSES, Status, Summary, ThreadRow, ThreadUpdate, summaries_of
from inspector.render.safe import safe
from inspector.render.text import between, fit, line
from inspector.render.threads import age, status_mark, thread_preview
from inspector.support.keys import Key
from inspector.support.times import time_of_id
from inspector.support.units import count
from inspector.tui.jobs import Jobs
from inspector.tui.widgets.line_list import LineList

_BATCH = 500
_ROOM_FOR_AGO = 28


class ThreadList(LineList[ThreadRow]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,l,right", "open", "Go to the timeline", id="open-thread"),
    ]
    HINTS: ClassVar = [
        ("j/k", "move"),
        ("enter", "open"),
        ("/", "filter"),
        ("s", "status"),
        ("tab", "pane"),
        ("y", "copy id"),
    ]
    ITEM_HEIGHT = 2

    def __init__(self, source: Source, jobs: Jobs) -> None:
        super().__init__(jobs, "threads")
        self.border_title = "1 Threads"
        self.empty_notice = "Reading…"
        self.rows: list[ThreadRow] = []
        self.is_complete = False
        self.summaries: dict[str, Summary] = {}
        self.flagged: dict[str, set[Key]] = {}
        self.text_filter = ""
        self.status_filter: Status | None = None
        self._source = source
        self._stale: set[str] = set()
        self._scan_stopped = False

    @property
    def is_filtered(self) -> bool:
        return bool(self.text_filter or self.status_filter)

    def show(self, update: ThreadUpdate, select: str | None = None) -> None:
        rows, touched, self.is_complete, _ = update
        self.rows = rows
        by_id = {row.thread_id: row for row in rows} if self.summaries else {}
        self.summaries = {id_: summary for id_, summary in self.summaries.items() if id_ in by_id}
        self._stale &= self.summaries.keys()
        self._stale.update(
            id_
            for id_, summary in self.summaries.items()
            if touched is None or id_ in touched or summary.row != by_id[id_]
        )
        self._list(select)
        if self.is_filtered and not self._scan_stopped and not self.jobs.is_running("filter"):
            self._scan()

    def filter(self, text: str, status: Status | None) -> None:
        self.text_filter, self.status_filter, self.sought = text, status, text
        self._scan_stopped = False
        self._list()
        if not self.is_filtered:
            self.jobs.cancel("filter")
        elif not self.jobs.is_running("filter"):
            self._scan()

    def search_typed(self, text: str) -> None:
        self.filter(text, self.status_filter)

    def search_entered(self, text: str) -> None:
        self.search_typed(text)

    def select(self, thread_id: str) -> None:
        if all(row.thread_id != thread_id for row in self.items):
            self.filter("", None)
        self._list(thread_id)

    def cycle_status(self) -> None:
        order = (None, *STATUSES, None)
        self.filter(self.text_filter, order[order.index(self.status_filter) + 1])

    def action_open(self) -> None:
        self.screen.query_one("#timeline").focus()

    def draw(self, item: ThreadRow, part: int, width: int) -> Text:
        summary = self.summaries.get(item.thread_id)
        if part == 0:
            when = age(time_of_id(item.newest_id))
            name = line(
                status_mark(summary) if summary else ("· ", "dim"),
                ("▲ " if item.thread_id in self.flagged else "", "warning"),
                (item.thread_id[:300], "strong"),
            )
            return between(name, line((when if width >= _ROOM_FOR_AGO else when.removesuffix(" ago"), "dim")), width)
        preview = thread_preview(summary) if summary else ("", "")
        steps = f"{count(item.checkpoints, 'step')}{' · ' if preview[0] else ''}" if item.checkpoints else ""
        return fit(line((f"  {steps}", "dim"), preview), width)

    def searchable(self) -> Callable[[ThreadRow], str]:
        return self._words

    def view_changed(self) -> None:
        if not self.jobs.is_running("summaries") and (wanted := self._unread(self.in_view(pages_around=1))):
            self.jobs.run("summaries", partial(summaries_of, self._source, wanted), self._take)

    def _unread(self, rows: Sequence[ThreadRow]) -> list[ThreadRow]:
        """Rows to read now. One that is written to during the read is marked stale again."""
        unread = [row for row in rows if row.thread_id not in self.summaries or row.thread_id in self._stale]
        self._stale.difference_update(row.thread_id for row in unread)
        return unread

    def _scan(self) -> None:
        rows = self._unread(self.rows)

        def scan() -> None:
            for start in range(0, len(rows), _BATCH):
                self.jobs.report(f"filtering, {start:,} of {len(rows):,} threads")
                self.jobs.send(partial(self._take, summaries_of(self._source, rows[start : start + _BATCH])))

        def stopped() -> None:
            self._scan_stopped = True
            self._list()

        if rows:
            self.jobs.run("filter", scan, lambda _: self._list(), label="filtering", on_cancel=stopped)
            self._describe()

    def _take(self, summaries: list[Summary]) -> None:
        self.summaries.update({summary.row.thread_id: summary for summary in summaries})
        if self.is_filtered:
            self._list()
        self.refresh()
        self.view_changed()

    def _words(self, row: ThreadRow) -> str:
        summary = self.summaries.get(row.thread_id)
        return f"{row.thread_id}\n{thread_preview(summary)[0] if summary else ''}"

    def _list(self, select: str | None = None) -> None:
        before = self.current
        rows, needle = self.rows, self.text_filter.casefold()
        if self.status_filter:
            rows = [row for row in rows if (s := self.summaries.get(row.thread_id)) and s.status == self.status_filter]
        if needle:
            rows = [row for row in rows if needle in self._words(row).casefold()]
        wanted = select or (before.thread_id if before else None)
        place = next((index for index, row in enumerate(rows) if row.thread_id == wanted), None) if wanted else None
        # At the very top the list does not follow its cursor down, so that a new thread comes into view.
        at_top = self.scroll_offset.y == 0 and (place or 0) < self.page_size
        self.set_items(rows, place or 0, hold_place=place is not None and not select and not at_top)
        self._describe()
        if (self.current and self.current.thread_id) != (before and before.thread_id):
            self.cursor_moved()

    def _describe(self) -> None:
        terms = " ".join(filter(None, [self.status_filter, self.text_filter and f"/{self.text_filter}"]))
        shown = (
            f"{len(self.items):,}{'+' if self._scan_stopped or self.jobs.is_running('filter') else ''} of "
            if terms
            else ""
        )
        self.border_title = Content(safe(f"1 {terms or 'Threads'}"))
        self.border_subtitle = f"{shown}{len(self.rows):,}{'' if self.is_complete else ' so far'}"
        if not self.rows:
            self.empty_notice = "No threads yet." if self.is_complete else "Reading…"
        elif self.jobs.is_running("filter"):
            self.empty_notice = "Looking…"
        else:
            self.empty_notice = "No thread matches. Esc clears the filter."
        self.refresh()
