"""The keys, taken from the bindings of the screen below, and what the marks mean."""

from collections.abc import Iterator
from typing import Any, ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.dom import DOMNode
from textual.keys import format_key
from textual.screen import Screen

from inspector.render.text import line, wrap
from inspector.render.threads import INFERRED_DONE, STATUS_MARKS
from inspector.tui.screens.base import BaseScreen
from inspector.tui.widgets.line_list import LineList
from inspector.tui.widgets.text_view import TextView

_KEY_WIDTH = 16
_KEY_NAMES = {"enter": "enter", "escape": "esc", "pagedown": "pgdn", "pageup": "pgup"}
_MARKS = (
    (STATUS_MARKS["done"], "Done"),
    (STATUS_MARKS["failed"], "Failed: a task raised an error"),
    (STATUS_MARKS["interrupted"], "Interrupted: waiting for an answer"),
    (STATUS_MARKS["unfinished"], "Unfinished: work is left, with no error. It may be running now"),
    (STATUS_MARKS["pending"], "A task that is due and has not finished"),
    (("✓?", "good"), f"Probably done. {INFERRED_DONE}"),
    (("○", "dim"), "A step that changed no state"),
    (("f()", "node"), "A call to the tool f. f(name) ran the subagent of that name"),
    (("!", "bad"), "A row that cannot be read"),
    (("▲", "warning"), "The doctor has found something here; D says what"),
    (("◆", "warning"), "The marked step, which Diff compares with"),
    (("≈", "warning"), "Inferred from writes, and not stored in the checkpoint"),
    (("⋯", "dim"), "Several supersteps, of which only the last was saved"),
    (("size", "dim"), "The checkpoint's stored bytes, without its writes; Δ is the change"),
    (("took", "dim"), "Time since the parent, with any wait for an answer or a retry"),
)


def own_bindings(node: DOMNode, stop_at: type = DOMNode) -> Iterator[Binding]:
    """The bindings that lgi's own classes declare for a node, down to the class `stop_at`."""
    for kind in type(node).__mro__:
        if kind is stop_at:
            return
        if kind.__module__.startswith("inspector."):
            yield from (binding for binding in vars(kind).get("BINDINGS", ()) if binding.description)


class HelpScreen(BaseScreen):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("q,question_mark", "app.pop_screen", "Close", id="help-close")]
    ALWAYS_HINTED: ClassVar = [("esc", "back")]

    def __init__(self, below: Screen[Any]) -> None:
        super().__init__()
        self._below = below
        self._focused_below = below.focused
        self.view = TextView(self.jobs, "text")
        self.view.border_title = "Help"

    def compose(self) -> ComposeResult:
        yield self.view
        yield self.footer

    def hints(self) -> list[tuple[str, str]]:
        return [("j/k", "scroll"), ("/", "search")]

    def on_resize(self) -> None:
        self.view.set_items(list(self._lines(max(self.app.size.width - _KEY_WIDTH - 7, 10))))

    def go_back(self) -> None:
        self.app.pop_screen()

    def _lines(self, width: int) -> Iterator[Text]:
        pane = self._focused_below
        sections = {
            "In this pane": list(own_bindings(pane, stop_at=LineList)) if pane else [],
            "Anywhere": [*own_bindings(self._below), *own_bindings(self.app)],
            "Moving": [binding for binding in LineList.BINDINGS if isinstance(binding, Binding)],
        }
        for title, bindings in sections.items():
            if bindings:
                yield line((title, "strong"))
                for binding in bindings:
                    keys = " ".join(_KEY_NAMES.get(key) or format_key(key) for key in binding.key.split(","))
                    yield line((f"  {keys:<{_KEY_WIDTH}}", "key"), binding.description)
                yield line("")
        yield line(("Marks", "strong"))
        for (mark, role), meaning in _MARKS:
            for number, part in enumerate(wrap(meaning, width)):
                yield line((f"  {'' if number else mark:<{_KEY_WIDTH}}", role), part)
        yield line("")
        yield line(("Mouse: click to select, double-click to open, click ▸ or a tab, scroll.", "dim"))
