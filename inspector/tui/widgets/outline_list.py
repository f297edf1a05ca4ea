"""A list of entries that fold."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType

from inspector.render.entries import INDENT, Address, Entry, Row, flatten
from inspector.render.text import between
from inspector.tui.jobs import Jobs
from inspector.tui.screens.viewer import ViewerScreen
from inspector.tui.widgets.line_list import GUTTER, LineList

_SCROLLBAR = 1


class OutlineList(LineList[Row]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("l,right", "fold(True)", "Unfold", id="unfold"),
        Binding("h,left", "fold(False)", "Fold, or go to the parent", id="fold"),
        Binding("space", "toggle_fold", "Fold or unfold", id="toggle"),
    ]

    def __init__(self, jobs: Jobs, id: str) -> None:
        super().__init__(jobs, id)
        self.folds: dict[Address, bool] = {}

    @property
    def entry_width(self) -> int:
        """Leaves room for the scrollbar even when there is none, so that its coming rewraps nothing."""
        return max(self.size.width - GUTTER - _SCROLLBAR - INDENT, 16)

    @property
    def top_entry(self) -> Entry | None:
        """The outermost entry that holds the cursor."""
        rows = (self.items[place] for place in range(self.cursor if self.items else -1, -1, -1))
        return next((row.entry for row in rows if len(row.address) == 1), None)

    def draw(self, item: Row, part: int, width: int) -> Text:
        return between(item.label, item.entry.note, width)

    def searchable(self) -> Callable[[Row], str]:
        return lambda row: f"{row.label.plain}\n{row.hidden_text}"

    def action_fold(self, is_open: bool) -> None:
        row = self.current
        if row is None:
            return
        if row.entry.can_open and is_open != row.is_open:
            self.cursor_moved()
            self._refold(row, is_open)
        elif is_open and row.is_open:
            self.action_move(1)
        elif not is_open and len(row.address) > 1:
            self.move_to(nearest(self.items, row.address[:-1]))

    def action_toggle_fold(self) -> None:
        if self.current and self.current.entry.can_open:
            self.action_fold(not self.current.is_open)

    def action_read(self) -> None:
        if self.current:
            self.app.push_screen(ViewerScreen(self.current.entry))

    def _refold(self, row: Row, is_open: bool) -> None:
        self.folds[row.address] = is_open
        folds, place, depth = dict(self.folds), self.cursor, len(row.address)

        def show(inside: list[Row]) -> None:
            rows = self.items
            if place < len(rows) and rows[place] is row:
                end = next((n for n in range(place + 1, len(rows)) if len(rows[n].address) <= depth), len(rows))
                cursor = self.cursor + (len(inside) - (end - place) if self.cursor >= end else 0)
                self.set_items([*rows[:place], *inside, *rows[end:]], cursor, hold_place=True)
                self.reveal_below(place + len(inside) - 1)

        def refolded() -> list[Row]:
            return list(flatten([row.entry], folds, row.address[:-1]))

        if is_open and row.entry.is_heavy:
            self.jobs.run("fold", refolded, show, label="opening")
        else:
            show(refolded())


def nearest(rows: Sequence[Row], address: Address) -> int:
    """The row at an address or, failing that, the closest one above it in the outline."""
    best, depth = 0, 0
    for place, row in enumerate(rows):
        if len(row.address) > depth and address[: len(row.address)] == row.address:
            best, depth = place, len(row.address)
    return best
