"""The threads. Statuses, previews and metadata are read for the rows in view, or for all to filter or sort by them."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, ClassVar, NamedTuple

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.content import Content

from inspector.api.selection import metadata_of
from inspector.api.source import Source
from inspector.api.threads import STATUSES, Status, Summary, ThreadRow, ThreadUpdate, summaries_of
from inspector.render.safe import safe
from inspector.render.text import between, fit, line, width_of
from inspector.render.threads import age, status_mark, thread_preview
from inspector.support.errors import InspectorError
from inspector.support.keys import Key
from inspector.support.pacing import Pace
from inspector.support.times import time_of_id
from inspector.support.units import count
from inspector.tui.jobs import Jobs
from inspector.tui.thread_table import NEWEST, ThreadTable
from inspector.tui.widgets.line_list import LineList

_BATCH = 500
_AGES_REDRAWN_SECONDS = 5
_ROOM_FOR_AGO = 28
_ROOM_FOR_STEPS = 10
_NARROWEST_CELL, _WIDEST_CELL = 4, 36


class _Facts(NamedTuple):
    """By thread."""

    summaries: dict[str, Summary]
    metadata: dict[str, dict[str, Any]]


class ThreadList(LineList[ThreadRow]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,l,right", "open", "Go to the timeline", id="open-thread"),
        Binding("comma", "sort", "Sort: by time, steps, id, status, or a column", id="sort-threads"),
        Binding("C", "columns", "Choose metadata to show as columns", id="thread-columns"),
    ]
    HINTS: ClassVar = [
        ("j/k", "move"),
        ("enter", "open"),
        ("/", "filter"),
        ("s", "status"),
        (",", "sort"),
        ("C", "columns"),
        ("tab", "pane"),
        ("y", "copy id"),
    ]
    ITEM_HEIGHT = 2

    def __init__(self, source: Source, jobs: Jobs) -> None:
        super().__init__(jobs, "threads")
        self.border_title = "1 Threads"
        self.empty_notice = "Reading…"
        self.table = ThreadTable()
        self.is_complete = False
        self.flagged: dict[str, set[Key]] = {}
        self._source = source
        self._scan_stopped = False
        # What the running scan reads, and for which times.
        self._scanned_for: object = None
        # After a sort the cursor keeps to the top, while the order settles, until `moves` is another number.
        self._sorted_at: int | None = None
        # The widest value that each column has shown.
        self._widest: dict[str, int] = {}

    def on_mount(self) -> None:
        self.set_interval(_AGES_REDRAWN_SECONDS, self.refresh)

    @property
    def rows(self) -> list[ThreadRow]:
        return self.table.rows

    @property
    def text_filter(self) -> str:
        return self.table.text

    @property
    def is_filtered(self) -> bool:
        return bool(self.table.text or self.table.status)

    def show(self, update: ThreadUpdate, select: str | None = None) -> None:
        rows, touched, self.is_complete, _ = update
        self.table.update(rows, touched)
        self._list(select)
        if not self._scan_stopped and not self.jobs.is_running("filter"):
            self._scan()

    def filter(self, text: str, status: Status | None) -> None:
        if text != self.table.text:
            self.table.filter(text)
        self.table.status, self.sought = status, self.table.phrase
        self._arrange()

    def search_typed(self, text: str) -> None:
        with suppress(InspectorError):  # half a term, such as `since:2`
            self.filter(text, self.table.status)

    def search_entered(self, text: str) -> None:
        try:
            self.filter(text, self.table.status)
        except InspectorError as error:
            self.notify(safe(str(error)), severity="warning", markup=False, timeout=10)
        else:
            for note in self.table.selector.notes:
                self.notify(note, markup=False)

    def select(self, thread_id: str) -> None:
        if all(row.thread_id != thread_id for row in self.items):
            self.filter("", None)
        self._list(thread_id)

    def cycle_status(self) -> None:
        order = (None, *STATUSES, None)
        self.filter(self.table.text, order[order.index(self.table.status) + 1])

    def action_sort(self) -> None:
        self.table.order, self._sorted_at = self.table.next_order(), self.moves
        self._arrange()

    def action_columns(self) -> None:
        from inspector.tui.screens.columns import ColumnsScreen

        if self.screen is self.app.screen:
            self.app.push_screen(ColumnsScreen(self._source, self.items or self.rows, self.table.columns, self._show))

    def _show(self, columns: list[str]) -> None:
        table = self.table
        table.columns, self.HEADING_HEIGHT = columns, int(bool(columns))
        if table.order.is_by_column and table.order.label not in columns:
            table.order = NEWEST
        self._arrange()

    def action_open(self) -> None:
        self.screen.query_one("#timeline").focus()

    def draw(self, item: ThreadRow, part: int, width: int) -> Text:
        summary = self.table.summaries.of.get(item.thread_id)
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
        absent = ("-" if item.thread_id in self.table.metadata.of else "", "dim")
        cells = [absent if cell is None else (" ".join(cell[:200].split()), "key") for cell in self.table.cells(item)]
        first = self._in_columns(cells, width) if cells else ""
        has_room = not first or width - width_of(str(first)) > _ROOM_FOR_STEPS
        return fit(line(first, (f"  {steps}", "dim"), preview) if has_room else first, width)

    def draw_heading(self, width: int) -> Text:
        return fit(self._in_columns([(key, "dim") for key in self.table.columns], width), width)

    def _in_columns(self, cells: list[tuple[str, str]], width: int) -> Text:
        """The widest columns give way first."""
        widths = [max(min(width_of(key), _WIDEST_CELL), self._widest.get(key, 1)) for key in self.table.columns]
        while sum(widths) + 2 * len(widths) > width and max(widths) > _NARROWEST_CELL:
            widths[widths.index(max(widths))] -= 1
        return line(*(part for cell, room in zip(cells, widths, strict=True) for part in ("  ", fit(cell, room))))

    def searchable(self) -> Callable[[ThreadRow], str]:
        return self.table.words

    def view_changed(self) -> None:
        table, rows = self.table, self.in_view(pages_around=1)
        for row in rows if table.columns else ():
            for key, cell in zip(table.columns, table.cells(row), strict=True):
                self._widest[key] = max(width_of((cell or "")[:_WIDEST_CELL]), self._widest.get(key, 1))
        if not self.jobs.is_running("summaries"):
            wanted = table.summaries.unread(rows), table.metadata.unread(rows if table.columns else ())
            if any(wanted):
                self.jobs.run("summaries", partial(self._read, *wanted, bool(table.selector.next)), self._take)

    def _read(self, summaries: list[ThreadRow], metadata: list[ThreadRow], with_next: bool) -> _Facts:
        """In a job."""
        found = zip(metadata, metadata_of(self._source, metadata) if metadata else (), strict=True)
        return _Facts(
            {each.row.thread_id: each for each in summaries_of(self._source, summaries, with_next)},
            {row.thread_id: each for row, each in found},
        )

    def _arrange(self) -> None:
        """After a change of the filter, the order or the columns."""
        selector = self.table.selector
        if self._scanned_for != (scanned_for := (self.table.needs, selector.since, selector.before, not selector.next)):
            self.jobs.cancel("filter")
            self._give_up()
            self._scanned_for = scanned_for
            if selector.next:  # a server's list of threads does not say what is next
                self.table.summaries.doubt(lambda each: each.status != "done" and not each.next)
        self._scan_stopped = False
        if not self.jobs.is_running("filter"):
            self._scan()
        self._list()

    def _give_up(self) -> None:
        self.table.summaries.give_up()
        self.table.metadata.give_up()

    def _scan(self) -> None:
        table, with_next = self.table, bool(self.table.selector.next)
        rows = table.in_time() if any(table.needs) else []
        summaries = table.summaries.unread(rows if table.needs[0] else ())
        metadata = table.metadata.unread(rows if table.needs[1] else ())
        total = max(len(summaries), len(metadata))

        def scan() -> _Facts:
            pace, facts = Pace(), _Facts({}, {})
            for start in range(0, total, _BATCH):
                self.jobs.report(f"reading, {start:,} of {total:,} threads")
                more = self._read(summaries[start : start + _BATCH], metadata[start : start + _BATCH], with_next)
                facts.summaries.update(more.summaries)
                facts.metadata.update(more.metadata)
                if pace.is_due():  # each listing is a pass over every thread
                    self.jobs.send(partial(self._take, facts))
                    facts = _Facts({}, {})
            return facts

        def ended(facts: _Facts) -> None:
            self._take(facts)
            if table.rows is not read_of:  # written to meanwhile
                self._scan()

        def stopped() -> None:
            self._scan_stopped = True
            self._give_up()
            self._list()

        if total:
            read_of = table.rows
            self.jobs.run("filter", scan, ended, label="reading threads", on_cancel=stopped)
            self._describe()

    def _take(self, facts: _Facts) -> None:
        self.table.summaries.take(facts.summaries)
        self.table.metadata.take(facts.metadata)
        if any(self.table.needs):
            self._list()
        self.refresh()
        self.view_changed()

    def _list(self, select: str | None = None) -> None:
        before, rows = self.current, self.table.listed()
        keeps_to_top = self._sorted_at == self.moves and not select
        if not (keeps_to_top and self.jobs.is_running("filter")):
            self._sorted_at = None
        wanted = select or (before.thread_id if before and not keeps_to_top else None)
        place = next((index for index, row in enumerate(rows) if row.thread_id == wanted), None) if wanted else None
        # At the very top the list does not follow its cursor down, so that a new thread comes into view.
        at_top = self.scroll_offset.y == 0 and (place or 0) < self.page_size
        self.set_items(rows, place or 0, hold_place=place is not None and not select and not at_top)
        self._describe()
        if (self.current and self.current.thread_id) != (before and before.thread_id):
            self.cursor_moved()

    def _describe(self) -> None:
        table, is_reading = self.table, self.jobs.is_running("filter")
        terms = " ".join(filter(None, [table.status, table.text and f"/{table.text}"]))
        shown = f"{len(self.items):,}{'+' * (self._scan_stopped or is_reading)} of " if terms else ""
        order = "" if table.order == NEWEST else f"{'by ' * table.order.is_by_column}{table.order.label} · "
        self.border_title = Content(safe(f"1 {terms or 'Threads'}"))
        self.border_subtitle = Content(safe(f"{order}{shown}{len(self.rows):,}{'' if self.is_complete else ' so far'}"))
        if not self.rows:
            self.empty_notice = "No threads yet." if self.is_complete else "Reading…"
        elif is_reading:
            self.empty_notice = "Looking…"
        elif not self.items:
            self.empty_notice = f"{table.unknown_key() or 'No thread matches.'} Esc clears the filter."
        self.refresh()
