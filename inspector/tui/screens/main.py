"""The four panes, and the flow between them: a thread, then a step, then its details."""

from functools import partial
from typing import Any, ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical

from inspector.history.database import Database
from inspector.history.thread import Thread
from inspector.render.channels import channel_sizes
from inspector.render.documents import copied_text
from inspector.render.text import line
from inspector.store.protocol import StoreChanges, ThreadRow
from inspector.support.errors import InspectorError
from inspector.support.keys import Key
from inspector.support.paths import Path
from inspector.support.units import format_size
from inspector.tui.screens.base import BaseScreen
from inspector.tui.tabs import Selection, Tab
from inspector.tui.watcher import Watcher
from inspector.tui.widgets.bar import Bar
from inspector.tui.widgets.channel_list import ChannelList
from inspector.tui.widgets.detail_pane import DetailPane, Page
from inspector.tui.widgets.line_list import LineList
from inspector.tui.widgets.pins import Pins, pin_lines
from inspector.tui.widgets.thread_list import ThreadList
from inspector.tui.widgets.timeline_list import TimelineList

_ROOM_FOR_PANES = (60, 14)
_NO_THREADS = "This database has no threads yet. Run a graph that saves to it, and they will appear here."


class MainScreen(BaseScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("J", "step(1)", "Step forward in time", id="step-forward"),
        Binding("K", "step(-1)", "Step back in time", id="step-back"),
        Binding("F", "follow", "Follow the last step, into a running subgraph", id="follow"),
        Binding("right_square_bracket", "cycle_tab(1)", "Next tab", id="next-tab"),
        Binding("left_square_bracket", "cycle_tab(-1)", "Previous tab", id="previous-tab"),
        Binding("m", "mark", "Mark this step to compare with, or unmark", id="mark"),
        Binding("s", "status", "Filter the threads by status", id="status"),
        Binding("b", "bookkeeping", "Show or hide bookkeeping channels", id="bookkeeping"),
        Binding("y", "copy", "Copy the value or the id", id="copy"),
        Binding("Y", "copy_path", "Copy the field's path", id="copy-path"),
        Binding("plus", "maximise", "Maximise this pane, or restore it", id="maximise"),
        Binding("tab", "cycle_pane(1)", "Next pane", id="next-pane", priority=True),
        Binding("shift+tab", "cycle_pane(-1)", "Previous pane", id="previous-pane", priority=True),
        Binding("1", "pane(0)", "Go to Threads", id="threads", priority=True),
        Binding("2", "pane(1)", "Go to Timeline", id="timeline", priority=True),
        Binding("3", "pane(2)", "Go to Channels", id="channels", priority=True),
        Binding("4", "pane(3)", "Go to the details", id="details", priority=True),
    ]
    AUTO_FOCUS = "#timeline"

    def __init__(self, database: Database, thread_id: str | None = None, owns_database: bool = False) -> None:
        super().__init__(after_job=database.store.release)
        self.database = database
        self.header = Bar("header")
        self.threads = ThreadList(database, self.jobs)
        self.timeline = TimelineList(self.jobs)
        self.channels = ChannelList(self.jobs)
        self.details = DetailPane(self.jobs)
        self.pins = Pins()
        self.panes: list[LineList[Any]] = [self.threads, self.timeline, self.channels, self.details]
        self._first_thread = thread_id
        self._owns_database = owns_database
        self._watcher = Watcher(database)
        self._has_news = False
        # Where to go once its thread is listed.
        self._awaited: tuple[str, Key | None, Path] | None = None
        self._open_row: ThreadRow | None = None
        self.marked: tuple[Thread, Key] | None = None
        self._bookkeeping = False
        self._is_maximised = False
        self.file_bytes = 0
        self._trouble = ""
        self.standing = "read-only"

    def compose(self) -> ComposeResult:
        yield self.header
        with Horizontal(id="panes"):
            yield Vertical(self.threads, self.channels, id="left")
            yield Vertical(self.timeline, self.pins, self.details, id="right")
        yield self.footer

    def on_mount(self) -> None:
        self._show_header()
        self._watch()

    def on_resize(self) -> None:
        self.lay_out_panes()

    def on_unmount(self) -> None:
        if self._owns_database:
            self.database.store.close()

    def tick(self) -> None:
        super().tick()
        # While the last news is still being shown, more would only cancel that work.
        if self.is_current and not self.jobs.is_running("watch", "timeline", "details"):
            self._watch()

    def _watch(self) -> None:
        wanted = self._awaited[0] if self._awaited else self._first_thread
        self.jobs.run(
            "watch",
            partial(self._watcher.look, wanted or (self._open_row.thread_id if self._open_row else None)),
            self._take_news,
            label=None if self._has_news or self._trouble else "reading the threads",
            failed=self._lost,
            on_cancel=self._watch_afresh,
        )

    def _watch_afresh(self) -> None:
        self._watcher = Watcher(self.database)

    def _take_news(self, news: StoreChanges | None) -> None:
        if news is not None:
            self._has_news, self.file_bytes = True, self._watcher.size
            self.threads.show(news, self._first_thread)
            self._first_thread = None
            row, was = self.threads.current, self._open_row
            if awaited := self._awaited:
                self._awaited = None
                self.go_to(*awaited)
            elif not news.rows:
                self._thread_chosen()
            elif row and was and row.thread_id == was.thread_id:
                if row != was or news.touched is None or row.thread_id in news.touched:
                    self._open_row = row
                    load = partial(self.database.thread, row.thread_id)
                    is_shown = self.timeline.thread and self.timeline.thread.id == row.thread_id
                    (self.timeline.update if is_shown else self.timeline.open)(load)
            elif was and all(other.thread_id != was.thread_id for other in news.rows):
                self.notify("The thread that was open has been deleted.", severity="warning")
        self._trouble = ""
        self._show_header()

    def _lost(self, error: InspectorError) -> None:
        self._trouble = str(error)
        self._show_header()

    @on(LineList.Moved, "#threads")
    def _thread_chosen(self) -> None:
        row = self._open_row = self.threads.current
        self.details.forget_places()
        if row is None:
            self.timeline.clear(
                _NO_THREADS if self.threads.is_complete and not self.threads.rows else "No thread is selected."
            )
        else:
            self.timeline.open(partial(self.database.thread, row.thread_id))

    @on(LineList.Moved, "#timeline")
    @on(DetailPane.Outdated)
    def show_step(self) -> None:
        thread, row = self.timeline.thread, self.timeline.current
        self._show_header()
        if thread is None or row is None:
            self.jobs.cancel("details")
            self._show_nothing("")
            return
        selection = Selection(thread, row, self.marked, self._bookkeeping)
        make_page, pinned = self.details.plan(selection), self.pins.trackers

        def read() -> Page:
            sizes = channel_sizes(thread, row.key, selection.bookkeeping)
            self.jobs.send(partial(self.channels.show, sizes, "None to show at this step."))  # a diff may take longer
            if pinned:
                self.jobs.send(partial(self.pins.show_lines, pin_lines(pinned, thread, row.key)))
            return make_page()

        self.jobs.run(
            "details",
            read,
            self.details.show,
            label="reading the step",
            failed=lambda error: self._show_nothing(str(error)),
            on_cancel=partial(self._show_nothing, "Cancelled. Choose a step or a tab to read again."),
        )

    def _show_nothing(self, notice: str) -> None:
        self.details.show(Page([], ""), notice)
        self.channels.show([])

    def _show_header(self) -> None:
        if self._trouble:
            self.header.show(line(("lgi  ", "strong"), (self._trouble, "bad")))
            return
        facts = "".join(
            f" · {fact}" for fact in (self.file_bytes and format_size(self.file_bytes), self.standing) if fact
        )
        mode = "◆ comparing with the mark" if self.marked else "following" if self.timeline.is_following else ""
        self.header.show(
            line(("lgi  ", "strong"), self.database.short_name, (facts, "dim")),
            (mode, "warning" if self.marked else "dim"),
        )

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
        self.timeline.open(partial(self.database.thread, thread_id), key)
        if path:
            self.details.reveal("State", path)
        self.action_pane(self.panes.index(self.details if path else self.timeline))

    @on(ChannelList.Opened)
    def _channel_opened(self, event: ChannelList.Opened) -> None:
        self.details.reveal("State", (event.channel,))
        self.action_pane(self.panes.index(self.details))

    def search_typed(self, pane: LineList[Any], text: str) -> None:
        if pane is self.threads:
            self.threads.filter(text, self.threads.status_filter)
        else:
            super().search_typed(pane, text)

    def search_entered(self, pane: LineList[Any], text: str) -> None:
        if pane is self.threads:
            self.search_typed(pane, text)
        else:
            super().search_entered(pane, text)

    def go_back(self) -> None:
        if self.threads.is_filtered and (self.pane is self.threads or not self.threads.items):
            self.threads.filter("", None)
        elif self.pane and self.pane.sought:
            self.search_typed(self.pane, "")
        elif self._is_maximised:
            self.action_maximise()
        elif self.pane in (self.details, self.channels):
            self.set_focus(self.timeline)
        elif self.marked:
            self._set_mark(None)
        elif self.pane is self.timeline:
            self.set_focus(self.threads)
        elif self._owns_database:
            self.app.pop_screen()

    def action_step(self, direction: int) -> None:
        self.timeline.step(direction)

    def action_follow(self) -> None:
        self.timeline.follow()

    def action_tab(self, tab: Tab) -> None:
        self.details.action_tab(tab)

    def action_cycle_tab(self, direction: int) -> None:
        self.details.cycle_tab(direction)

    def action_status(self) -> None:
        self.threads.cycle_status()

    def action_mark(self) -> None:
        thread, row = self.timeline.thread, self.timeline.current
        if thread and row:
            self._set_mark(None if self.timeline.marked == row.key else (thread, row.key))

    def _set_mark(self, marked: tuple[Thread, Key] | None) -> None:
        self.marked = marked
        self.timeline.marked = marked[1] if marked else None
        self.timeline.refresh()
        self.details.action_tab("Diff" if marked else self.details.tab)

    def action_bookkeeping(self) -> None:
        self._bookkeeping = not self._bookkeeping
        self.channels.border_title = "3 Channels · all" if self._bookkeeping else "3 Channels"
        self.show_step()

    def action_copy(self) -> None:
        thread, row, channel = self.timeline.thread, self.timeline.current, self.channels.current
        if thread is None or row is None:
            return
        if self.pane is self.threads:
            self.copy("the thread's id", lambda: thread.id)
        elif self.pane is self.timeline:
            self.copy("the checkpoint's id", lambda: row.key.checkpoint_id)
        elif self.pane is self.details and self.details.current:
            self.copy_entry(self.details.current.entry)
        elif self.pane is self.channels and channel:
            self.copy(channel.name, lambda: copied_text(thread.channels(row.key)[channel.name]))

    @property
    def field(self) -> Path | None:
        """The field under the cursor."""
        if self.pane is self.channels:
            return (self.channels.current.name,) if self.channels.current else None
        return self.details.current.entry.path if self.details.current else None

    def action_copy_path(self) -> None:
        self.copy_path(self.field)

    def action_pane(self, place: int) -> None:
        self.lay_out_panes(self.panes[place])
        self.set_focus(self.panes[place])

    def action_cycle_pane(self, direction: int) -> None:
        if self.cycle_search_scope(direction):
            return
        place = self.panes.index(self.pane) if self.pane in self.panes else 0
        self.action_pane((place + direction) % len(self.panes))

    def action_maximise(self) -> None:
        self._is_maximised = not self._is_maximised
        self.lay_out_panes()

    def lay_out_panes(self, chosen: LineList[Any] | None = None) -> None:
        chosen = chosen or self.pane or self.timeline
        alone = (
            self._is_maximised or self.app.size.width < _ROOM_FOR_PANES[0] or self.app.size.height < _ROOM_FOR_PANES[1]
        )
        self.set_class(alone, "-maximised")
        for pane in self.panes:
            pane.display = not alone or pane is chosen
        self.pins.display = bool(self.pins.trackers) and self.details.display
        for column in self.query(Vertical):
            column.display = any(pane.display for pane in column.children)
