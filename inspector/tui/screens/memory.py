"""Long-term memory: the Store as a tree, or those of its items that hold a text."""

from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from inspector.api.memory import MemoryView, memory_in
from inspector.api.search import items_holding
from inspector.api.source import Source
from inspector.render.entries import Entry, Row, flatten
from inspector.render.memory import ItemEntry, MoreEntry, NamespaceEntry, memory_entries, usage_summary
from inspector.support.errors import InspectorError
from inspector.support.units import count
from inspector.tui.screens.base import BaseScreen
from inspector.tui.widgets.line_list import LineList
from inspector.tui.widgets.outline_list import OutlineList, nearest
from inspector.tui.widgets.report_header import ReportHeader

_TITLE = "Long-term memory"
_EVERY_ITEM = "all items"
_MOST_FOUND = 2000
# The rows, what to say below them, and what to say if there are none.
_Page = tuple[list[Row], str, str]


class MemoryList(OutlineList):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "open", "Open a namespace, or read an item in full", id="open-memory")
    ]
    HINTS: ClassVar = [("j/k", "move"), ("enter", "open"), ("h/l", "fold"), ("/", "search"), ("y", "copy")]

    def action_open(self) -> None:
        row = self.current
        if row and isinstance(row.entry, MoreEntry | NamespaceEntry):
            self.action_fold(not row.is_open)
        else:
            self.action_read()

    def action_fold(self, is_open: bool) -> None:
        row, rows, place, folds = self.current, self.items, self.cursor, dict(self.folds)
        if not (row and is_open and isinstance(more := row.entry, MoreEntry)):
            super().action_fold(is_open)
            return

        def show(page: list[Row]) -> None:
            if self.items is rows:
                self.set_items([*rows[:place], *page, *rows[place + 1 :]], self.cursor, hold_place=True)

        self.jobs.run("fold", lambda: list(flatten(more.next_page, folds, row.address[:-1])), show, label="reading")


class MemoryScreen(BaseScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("r", "reload", "Read it again", id="reload-memory"),
        Binding("y", "copy", "Copy the value, or the namespace", id="copy-memory"),
    ]
    ALWAYS_HINTED: ClassVar = [("?", "help"), ("esc", "back")]

    def __init__(self, source: Source) -> None:
        super().__init__(after_job=source.release)
        self._source = source
        # The text that the items shown hold, and whether it is a regular expression.
        self._sought: tuple[str, bool] | None = None
        self._said: set[str] = set()
        self.header = ReportHeader(_TITLE, source, self.jobs)
        self.memory = MemoryList(self.jobs, "memory")

    def compose(self) -> ComposeResult:
        yield self.header
        yield self.memory
        yield self.footer

    def on_mount(self) -> None:
        self.action_reload()

    def on_screen_resume(self) -> None:
        self.header.check()

    def search_scopes(self, pane: LineList[Any]) -> list[str]:
        return [_EVERY_ITEM, "rows"]

    def search_values(self, scope: str, text: str, is_regex: bool) -> None:
        self._sought = text, is_regex
        self.action_reload()

    def go_back(self) -> None:
        if self._sought:
            self._sought = None
            self.action_reload()
        else:
            self.leave()

    def action_copy(self) -> None:
        if self.memory.current:
            self.copy_entry(self.memory.current.entry)

    def action_reload(self) -> None:
        sought, folds, was_at = self._sought, dict(self.memory.folds), self.memory.current
        make: Callable[[MemoryView], tuple[list[Entry], str, str]] = partial(_found, *sought) if sought else _tree

        def read() -> _Page:
            self.header.note_the_moment()
            view = memory_in(self._source)
            self.jobs.send(partial(self._say, list(view.memory.notes)))
            entries, caption, notice = make(view)
            return list(flatten(entries, folds)), caption, notice

        def show(page: _Page) -> None:
            rows, self.memory.border_subtitle, self.memory.empty_notice = page
            self.memory.set_items(rows, nearest(rows, was_at.address) if was_at else 0)

        def stopped(why: str | InspectorError) -> None:
            show(([], "", str(why)))

        self.header.start_over()
        self.header.show_title(f"{_TITLE} · {sought[0]}" if sought else _TITLE)
        self.memory.sought = sought[0] if sought and not sought[1] else ""
        self.jobs.cancel("fold")
        stopped("Reading…")
        cancelled = partial(stopped, "Cancelled. Press r to read it again.")
        self.jobs.run("memory", read, show, label="reading", failed=stopped, on_cancel=cancelled)

    def _say(self, notes: list[str]) -> None:
        for note in notes:
            if note not in self._said:
                self._said.add(note)
                self.warn(note, seconds=8)


def _tree(view: MemoryView) -> tuple[list[Entry], str, str]:
    usage = view.memory.usage()
    return memory_entries(view.memory, usage), usage_summary(usage) if usage.items else "", view.if_empty


def _found(text: str, is_regex: bool, view: MemoryView) -> tuple[list[Entry], str, str]:
    items = islice(items_holding(view.memory, text, is_regex), _MOST_FOUND)
    entries: list[Entry] = [ItemEntry(item, with_namespace=True) for item in items]
    most = ", the most shown; `lgi search` lists all" * (len(entries) == _MOST_FOUND)
    return entries, count(len(entries), "item") + most, "No item holds that text. Esc goes back to the tree."
