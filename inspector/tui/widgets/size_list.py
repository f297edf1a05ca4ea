"""One level of the size tree, largest first."""

from collections.abc import Callable
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType

from inspector.api.size_tree import SizeNode
from inspector.render.sizes import size_heading, size_line
from inspector.render.text import fit
from inspector.tui.widgets.line_list import LineList


class SizeList(LineList[SizeNode]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "open", "Go deeper or, on a single value, go to its step", id="open-node"),
        Binding("l,right", "screen.deeper", "Go deeper", id="deeper"),
        Binding("h,left,backspace", "screen.up", "Go up", id="up-a-level"),
    ]
    HINTS: ClassVar = [
        ("enter", "open"),
        ("h/l", "up/deeper"),
        ("o", "go to step"),
        ("[/]", "tab"),
        ("A", "audit"),
        ("/", "search"),
    ]
    HEADING_HEIGHT = 1
    total = 0
    on_disk = False

    def draw_heading(self, width: int) -> Text:
        return size_heading(width, self.on_disk)

    def draw(self, item: SizeNode, part: int, width: int) -> Text:
        return fit(size_line(item, self.items[0].bytes, self.total, width, self.on_disk), width)

    def searchable(self) -> Callable[[SizeNode], str]:
        return lambda node: f"{node.name} {node.detail}"

    def action_open(self) -> None:
        if self.current:
            self.call_next(self.run_action, "screen.go" if self.current.is_single else "screen.deeper")
