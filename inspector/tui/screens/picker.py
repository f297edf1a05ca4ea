"""Choosing among the checkpoint databases under the current folder."""

from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from inspector.api.source import DatabaseFile, Source, databases_under, open_source
from inspector.render.text import between, line
from inspector.render.threads import age
from inspector.support.units import format_size
from inspector.tui.messages import Chosen
from inspector.tui.screens.base import BaseScreen
from inspector.tui.widgets.line_list import LineList


class FileList(LineList[DatabaseFile]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter,l,right", "open", "Open the database", id="open-file")]
    HINTS: ClassVar = [("j/k", "move"), ("enter", "open"), ("/", "search")]

    def draw(self, item: DatabaseFile, part: int, width: int) -> Text:
        return between(line(item.path), line((f"{format_size(item.bytes):>8}  {age(item.modified):>8}", "dim")), width)

    def action_open(self) -> None:
        if found := self.current:
            self.jobs.run("open", lambda: open_source(found.path), self._enter, label="opening")

    def _enter(self, source: Source) -> None:
        # A job's callback runs as the screen, and a message stops bubbling when it reaches its sender.
        self.app.post_message(Chosen(source))


class PickerScreen(BaseScreen):
    def __init__(self) -> None:
        super().__init__()
        self.files = FileList(self.jobs, "files")
        self.files.border_title = "Checkpoint databases under this folder"
        self.files.empty_notice = "Looking…"

    def compose(self) -> ComposeResult:
        yield self.files
        yield self.footer

    def on_mount(self) -> None:
        def look() -> None:
            for found in databases_under("."):
                self.jobs.send(partial(self._add, found))

        self.jobs.run("look", look, lambda _: self._ended(), label="looking for databases", on_cancel=self._ended)

    def _add(self, found: DatabaseFile) -> None:
        self.files.set_items([*self.files.items, found], self.files.cursor, hold_place=True)

    def _ended(self) -> None:
        self.files.empty_notice = (
            "None found.\n\n"
            "Record a program: lgi run app.py\n"
            "Name one:         lgi path/to/agent.sqlite\n"
            "Open a server:    lgi http://127.0.0.1:2024, or a postgresql:// URL\n"
            "Try the samples:  lgi demo"
        )
        self.files.refresh()
