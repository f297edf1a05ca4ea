"""One value, in full."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content

from inspector.render.entries import Entry
from inspector.render.safe import safe
from inspector.render.text import wrap, wrap_styled
from inspector.support.cancel import stop_if_cancelled
from inspector.support.units import count, format_size
from inspector.tui.screens.base import BaseScreen
from inspector.tui.widgets.text_view import TextView

_FRAME = 4  # borders, gutter and scrollbar
_REPORT_EVERY = 5000


class ViewerScreen(BaseScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "copy", "Copy the value", id="viewer-copy"),
        Binding("Y", "copy_path", "Copy its path", id="viewer-copy-path"),
        Binding("v", "switch", "Raw text, or formatted", id="viewer-raw"),
        Binding("q,enter", "leave", "Close", id="viewer-close"),
    ]
    ALWAYS_HINTED: ClassVar = [("?", "help"), ("esc", "back")]

    def __init__(self, entry: Entry, is_raw: bool = False) -> None:
        super().__init__()
        self._entry = entry
        self._width = 0
        self._is_raw = is_raw
        self._has_two_views = False
        self.view = TextView(self.jobs, "text")
        self.view.border_title = Content(safe(entry.title))

    def compose(self) -> ComposeResult:
        yield self.view
        yield self.footer

    def hints(self) -> list[tuple[str, str]]:
        other = [("v", "formatted" if self._is_raw else "raw text")] * self._has_two_views
        return [("j/k", "scroll"), *other, ("g/G", "ends"), ("/", "search"), ("y", "copy"), ("Y", "path")]

    def on_resize(self) -> None:
        if self._width != (width := max(self.app.size.width - _FRAME, 10)):
            self._width = width
            self._read()

    def action_switch(self) -> None:
        if self._has_two_views:
            self._is_raw = not self._is_raw
            self._read()

    def _read(self) -> None:
        width, is_raw = self._width, self._is_raw
        self.jobs.run(
            "wrap", lambda: self._wrapped(width, is_raw), self._show, label="decoding", on_cancel=self.go_back
        )

    def _wrapped(self, width: int, is_raw: bool) -> list[str | Text]:
        lines: list[str | Text] = []
        formatted = self._entry.formatted(width)
        self._has_two_views = formatted is not None
        for part in self._entry.in_full() if is_raw or formatted is None else formatted:
            for wrapped in wrap(part, width) if isinstance(part, str) else wrap_styled(part, width):
                lines.append(wrapped)
                if len(lines) % _REPORT_EVERY == 0:
                    stop_if_cancelled()
                    self.jobs.report(f"{len(lines):,} lines")
        return lines

    def _show(self, lines: list[str | Text]) -> None:
        self.view.set_items(lines, self.view.cursor * len(lines) // max(len(self.view.items), 1))
        value = self._entry.value
        size = f" · {format_size(value.size)}" if value and value.size else ""
        self.view.border_subtitle = count(len(lines), "line") + size
        self.show_footer()

    def action_copy(self) -> None:
        self.copy_entry(self._entry)

    def action_copy_path(self) -> None:
        self.copy_path(self._entry.path)
