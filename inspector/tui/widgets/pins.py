"""Fields that stay in view while stepping."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from rich.text import Text

from inspector.render.previews import preview
from inspector.render.text import fit, line
from inspector.support.paths import format_path
from inspector.tui.selection import Reading, Selected
from inspector.tui.widgets.panel import Panel

if TYPE_CHECKING:
    from inspector.api import blame

MOST_PINS = 4


class Pins(Panel):
    def __init__(self) -> None:
        super().__init__("pins")
        self.border_title = "Pinned"
        self.display = False
        self.fields: list[blame.Field] = []

    def toggle(self, field: "blame.Field") -> None:
        others = [pinned for pinned in self.fields if not pinned.is_same(field)]
        self.fields = others if len(others) < len(self.fields) else [*others, field][-MOST_PINS:]
        self.styles.height = len(self.fields) + 2

    def plan(self, selected: Selected) -> Reading | None:
        fields = self.fields

        def read() -> Callable[[], None]:
            return partial(self._show_lines, [_pin_line(field.at(selected.step)) for field in fields])

        return read if fields else None

    def show_nothing(self, notice: str) -> None:
        self._show_lines([])

    def _show_lines(self, lines: list[Text]) -> None:
        self.show(lambda width, _: (fit(text, width) for text in lines))


def _pin_line(reading: "blame.Reading") -> Text:
    shown = line(("not at this step", "dim")) if reading.value is None else preview(reading.value)
    return line(("~ " if reading.is_changed else "  ", "warning"), (format_path(reading.path), "key"), "  ", shown)
