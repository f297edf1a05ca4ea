"""A list with a cursor that draws only the lines in view, however many items it has."""

import re
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Generic, TypeVar

from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from inspector.render.text import line, wrap
from inspector.support.cancel import stop_if_cancelled
from inspector.tui.jobs import Jobs
from inspector.tui.widgets.styled import Styled

T = TypeVar("T")
_MARGIN = 1
GUTTER = 1


class LineList(ScrollView, Styled, Generic[T], can_focus=True, inherit_bindings=False):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j,down", "move(1)", "Down", id="down"),
        Binding("k,up", "move(-1)", "Up", id="up"),
        Binding("pagedown,ctrl+f", "page(1)", "Page down", id="page-down"),
        Binding("pageup,ctrl+b", "page(-1)", "Page up", id="page-up"),
        Binding("ctrl+d", "page(0.5)", "Half a page down", id="half-down"),
        Binding("ctrl+u", "page(-0.5)", "Half a page up", id="half-up"),
        Binding("g,home", "first", "First row", id="first"),
        Binding("G,end", "last", "Last row", id="last"),
    ]
    COMPONENT_CLASSES: ClassVar[set[str]] = {"role--cursor"}
    ALLOW_SELECT = False
    # The footer's hints while this list has the focus.
    HINTS: ClassVar[list[tuple[str, str]]] = []
    ITEM_HEIGHT = 1
    HEADING_HEIGHT = 0

    class Moved(Message):
        """The user put the cursor on another item."""

        def __init__(self, source: "LineList[Any]") -> None:
            super().__init__()
            self.source = source

        @property
        def control(self) -> "LineList[Any]":
            return self.source

    def __init__(self, jobs: Jobs, id: str) -> None:
        super().__init__(id=id)
        self.jobs = jobs
        self.items: Sequence[T] = ()
        self.cursor = 0
        self.moves = 0
        self.empty_notice = ""
        self.sought = ""

    def draw(self, item: T, part: int, width: int) -> Text:
        """Line `part` of an item. Runs on the UI thread, so it reads nothing."""
        raise NotImplementedError

    def draw_heading(self, width: int) -> Text:
        return Text()

    def searchable(self) -> Callable[[T], str]:
        """Gives the text to search in an item. That runs in a job, so it may read."""
        return lambda item: self.draw(item, 0, 1000).plain

    def hints(self) -> list[tuple[str, str]]:
        """For the footer, the most useful first. Each key is named as it is by default."""
        return self.HINTS

    def view_changed(self) -> None:
        """Other items may be in view now."""

    def cursor_moved(self) -> None:
        self.post_message(self.Moved(self))

    def action_open(self) -> None:
        """Enter, or a double click."""

    @property
    def current(self) -> T | None:
        return self.items[self.cursor] if self.items else None

    @property
    def line_width(self) -> int:
        return max(self.scrollable_content_region.width - GUTTER, 1)

    @property
    def page_size(self) -> int:
        return max((self.scrollable_content_region.height - self.HEADING_HEIGHT) // self.ITEM_HEIGHT, 1)

    @property
    def top(self) -> int:
        return self.scroll_offset.y // self.ITEM_HEIGHT

    def in_view(self, pages_around: int = 0) -> Sequence[T]:
        extra = pages_around * self.page_size
        return self.items[max(self.top - extra, 0) : self.top + self.page_size + 1 + extra]

    def set_items(self, items: Sequence[T], cursor: int = 0, hold_place: bool = False) -> None:
        """With `hold_place`, the cursor stays on its line of the screen even if its index has changed."""
        top = self.scroll_offset.y + (cursor - self.cursor) * self.ITEM_HEIGHT if hold_place else 0
        self.items = items
        self.cursor = max(min(cursor, len(items) - 1), 0)
        self.virtual_size = Size(0, len(items) * self.ITEM_HEIGHT + self.HEADING_HEIGHT)
        self._scroll_lines(top)
        if not hold_place:
            self.reveal_cursor()
        self.refresh()
        self.view_changed()

    def move_to(self, index: int) -> None:
        index = max(min(index, len(self.items) - 1), 0)
        moved, self.cursor = index != self.cursor, index
        self.reveal_cursor()
        if moved:
            self.moves += 1
            self.refresh()
            self.cursor_moved()

    def reveal_cursor(self) -> None:
        room = self.scrollable_content_region.height - self.HEADING_HEIGHT
        if room > 0:
            margin = _MARGIN * self.ITEM_HEIGHT if room >= 4 * self.ITEM_HEIGHT else 0
            first = self.cursor * self.ITEM_HEIGHT
            self._scroll_lines(min(max(self.scroll_offset.y, first + self.ITEM_HEIGHT + margin - room), first - margin))

    def reveal_below(self, last: int) -> None:
        """Bring the items from the cursor to `last` into view, as far as they fit."""
        self._scroll_lines(max(self.top, min(last + 1 - self.page_size, self.cursor)) * self.ITEM_HEIGHT)

    def search_typed(self, text: str) -> None:
        self.sought = text
        self.refresh()

    def search_entered(self, text: str) -> None:
        self.find(text, 1, skip=0)

    def find(self, sought: str, direction: int, skip: int = 1) -> None:
        """Go to the next item that holds `sought`, wrapping round."""
        self.sought = sought
        self.refresh()
        items, start, text_of, needle = self.items, self.cursor, self.searchable(), sought.casefold()

        def search() -> int | None:
            for distance in range(skip, len(items) + skip):
                stop_if_cancelled()
                if distance % 200 == 0:
                    self.jobs.report(f"searching, {distance:,} of {len(items):,}")
                index = (start + direction * distance) % len(items)
                if needle in text_of(items[index]).casefold():
                    return index
            return None

        def found(index: int | None) -> None:
            if index is None:
                self.notify("No row here holds that text.", severity="warning", timeout=2)
            elif self.items is items:
                self.move_to(index)

        if sought:
            self.jobs.run("find", search, found, label="searching")

    def render_line(self, y: int) -> Strip:
        width = self.line_width
        if not self.items:
            notice = list(wrap(self.empty_notice, width))
            return self.strip(line(" ", (notice[y] if y < len(notice) else "", "dim")), width + GUTTER)
        if y < self.HEADING_HEIGHT:
            return self.strip(line(" ", self.draw_heading(width)), width + GUTTER)
        index, part = divmod(self.scroll_offset.y + y - self.HEADING_HEIGHT, self.ITEM_HEIGHT)
        if index >= len(self.items):
            return Strip.blank(width + GUTTER, self.rich_style)
        # The bar in the gutter shows the cursor where there is no colour.
        text = line(("▌" if index == self.cursor else " ", "bar"), self.draw(self.items[index], part, width))
        for match in re.finditer(re.escape(self.sought), text.plain, re.IGNORECASE) if self.sought else ():
            text.stylize("match", *match.span())
        return self.strip(text, width + GUTTER, self.cursor_style if index == self.cursor else None)

    @property
    def cursor_style(self) -> Style:
        return self.get_component_rich_style("role--cursor")

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self.vertical_scrollbar.position = new_value  # Textual skips this until the bar has been laid out
        self.view_changed()

    def on_resize(self) -> None:
        self.reveal_cursor()
        self.view_changed()

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is None or offset.y < self.HEADING_HEIGHT:
            return
        index = (self.scroll_offset.y + offset.y - self.HEADING_HEIGHT) // self.ITEM_HEIGHT
        if event.chain > 1:  # the first click may have scrolled the list, so the place is not looked at again
            if event.chain == 2 and not self._is_fold_mark(offset.x):
                self.action_open()
        elif index < len(self.items):
            self.move_to(index)
            if self._is_fold_mark(offset.x):
                self.action_toggle_fold()

    def action_toggle_fold(self) -> None:
        """Space, or a click on a fold mark."""

    def action_move(self, distance: int) -> None:
        self.move_to(self.cursor + distance)

    def action_page(self, pages: float) -> None:
        self.move_to(self.cursor + round(pages * self.page_size))

    def action_first(self) -> None:
        self.move_to(0)

    def action_last(self) -> None:
        self.move_to(len(self.items) - 1)

    def _is_fold_mark(self, x: int) -> bool:
        if self.current is None:
            return False
        text = self.draw(self.current, 0, self.line_width).plain
        return any(mark in text[max(x - GUTTER - 1, 0) : x - GUTTER + 2] for mark in "▸▾")

    def _scroll_lines(self, top: int) -> None:
        lowest = max(self.virtual_size.height - self.scrollable_content_region.height, 0)
        self.scroll_to(y=max(min(top, lowest), 0), animate=False, force=True, immediate=True)
