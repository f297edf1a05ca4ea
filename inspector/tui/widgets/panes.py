"""The main screen's panes, and the flow between them: a thread, then a step, then its details."""

from functools import partial
from typing import Any

from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from inspector.api.source import Source
from inspector.api.threads import ThreadRow, ThreadUpdate
from inspector.support.keys import Key
from inspector.support.paths import Path
from inspector.tui.jobs import Jobs
from inspector.tui.selection import Selection
from inspector.tui.widgets.channel_list import ChannelList
from inspector.tui.widgets.detail_pane import DetailPane
from inspector.tui.widgets.line_list import LineList
from inspector.tui.widgets.pins import Pins
from inspector.tui.widgets.thread_list import ThreadList
from inspector.tui.widgets.timeline_list import TimelineList

_ROOM_FOR_ALL = (60, 14)
_ROOM_FOR_THREE_COLUMNS = 160
_NO_THREADS = (
    "This database has no threads yet. Run a graph that saves to it, and they will appear here. "
    "M shows its long-term memory."
)


class Panes(Horizontal):
    def __init__(self, source: Source, selection: Selection, jobs: Jobs, first_thread: str | None) -> None:
        super().__init__(id="panes")
        self.threads = ThreadList(source, jobs)
        self.timeline = TimelineList(selection, jobs)
        self.channels = ChannelList(jobs)
        self.details = DetailPane(selection, jobs)
        self.pins = Pins()
        self.in_order: list[LineList[Any]] = [self.threads, self.timeline, self.channels, self.details]
        self.inspected = Vertical(self.pins, self.details, id="inspected")
        self.is_zoomed = False
        selection.feed(self.channels, self.pins, self.details)
        self._source = source
        self._first_thread = first_thread
        # Where to go once its thread is listed.
        self._awaited: tuple[str, Key | None, Path] | None = None
        self._open_row: ThreadRow | None = None

    def compose(self) -> ComposeResult:
        yield Vertical(self.threads, self.channels, id="left")
        yield Vertical(self.timeline, self.inspected, id="right")

    @property
    def wanted_thread(self) -> str | None:
        """The one that is open, or is to be opened."""
        wanted = self._awaited[0] if self._awaited else self._first_thread
        return wanted or (self._open_row.thread_id if self._open_row else None)

    def show_threads(self, update: ThreadUpdate) -> None:
        self.threads.show(update, self._first_thread)
        self._first_thread = None
        row, was = self.threads.current, self._open_row
        if awaited := self._awaited:
            self._awaited = None
            self.go_to(*awaited)
        elif not update.rows:
            self._thread_chosen()
        elif row and was and row.thread_id == was.thread_id:
            if row != was or update.touched is None or row.thread_id in update.touched:
                self._open_row = row
                is_shown = self.timeline.thread and self.timeline.thread.id == row.thread_id
                show = self.timeline.update if is_shown else self.timeline.open
                show(partial(self._source.thread_with_id, row.thread_id))
        elif was and all(other.thread_id != was.thread_id for other in update.rows):
            self.notify("The thread that was open has been deleted.", severity="warning")

    def go_to(self, thread_id: str, key: Key | None, path: Path) -> None:
        if all(row.thread_id != thread_id for row in self.threads.rows):
            if self.threads.is_complete:
                self.notify("That thread has no checkpoint to show.", severity="warning")
            else:
                self._awaited = (thread_id, key, path)
            return
        with self.threads.prevent(LineList.Moved):
            self.threads.select(thread_id)
        self._open_row = self.threads.current
        self.timeline.open(partial(self._source.thread_with_id, thread_id), key)
        if path:
            self.details.reveal("State", path)
        self.choose(self.details if path else self.timeline)

    @on(LineList.Moved, "#threads")
    def _thread_chosen(self) -> None:
        row = self._open_row = self.threads.current
        self.details.forget_places()
        if row is None:
            is_empty = self.threads.is_complete and not self.threads.rows
            self.timeline.clear(_NO_THREADS if is_empty else "No thread is selected.")
        else:
            self.timeline.open(partial(self._source.thread_with_id, row.thread_id))

    @on(ChannelList.Opened)
    def _channel_opened(self, event: ChannelList.Opened) -> None:
        self.details.reveal("State", (event.channel,))
        self.choose(self.details)

    def choose(self, pane: LineList[Any]) -> None:
        self.lay_out(pane)
        self.screen.set_focus(pane)

    def lay_out(self, chosen: LineList[Any] | None) -> None:
        """`chosen` is the one that shows when there is room for only one."""
        width, height = self.app.size
        is_alone = self.is_zoomed or width < _ROOM_FOR_ALL[0] or height < _ROOM_FOR_ALL[1]
        self.set_class(is_alone, "-maximised")
        self.details.is_wide = width >= _ROOM_FOR_THREE_COLUMNS
        self.set_class(self.details.is_wide and not is_alone, "-wide")
        for pane in self.in_order:
            pane.display = not is_alone or pane is (chosen or self.timeline)
        self.pins.display = bool(self.pins.fields) and self.details.display
        for column in (self.inspected, *self.children):
            column.display = any(pane.display for pane in column.children)
